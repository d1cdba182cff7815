"""The colours of figures and pages. Pages use them without importing matplotlib."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from setwise.messages import format_list
from setwise.validation import real_number

# Okabe and Ito's colours, then some of Paul Tol's. None is grey, which means missing.
PALETTE = (
    "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#F0E442", "#56B4E9", "#D55E00",
    "#332288", "#999933", "#882255", "#99DDCC", "#117733", "#FFCCCC", "#663300",
)  # fmt: skip
MISSING_COLOR = "#999999"
# ColorBrewer's RdBu, reversed.
BLUE_TO_RED = ("#2166AC", "#67A9CF", "#D1E5F0", "#F7F7F7", "#FDDBC7", "#EF8A62", "#B2182B")
# From a yellow that shows on white, ever darker.
SEQUENTIAL = ("#FBEBB0", "#F9B562", "#EB6A4A", "#B73779", "#6A1C81", "#1D1147")
DOWN_COLOR, UP_COLOR, NOT_SIGNIFICANT_COLOR = BLUE_TO_RED[0], BLUE_TO_RED[-1], "#B0B0B0"
# The scale of alpha runs past both centroids, where a class's colour darkens by this factor.
ALPHA_RANGE, ALPHA_DARKENING = (-0.5, 1.5), 0.68


def level_colors(levels: list[Any], chosen: Any, first: int = 0) -> list[Any]:
    """Take the user's colour for a level, or else the palette's next."""
    if not isinstance(chosen, Mapping):
        raise TypeError(f"colors must map each level to a colour, not be {chosen!r}")
    if chosen:
        from matplotlib.colors import is_color_like

        if odd := [color for color in chosen.values() if not is_color_like(color)]:
            raise ValueError(f"colors holds values that are not colours: {format_list(odd)}")
    return [
        chosen.get(level, PALETTE[(first + place) % len(PALETTE)])
        for place, level in enumerate(levels)
    ]


def with_defaults(chosen: Any, defaults: Mapping[str, Any], columns: list[str]) -> Any:
    """Merge two mappings of column to level to colour, for the columns that are drawn."""
    if not isinstance(chosen := chosen or {}, Mapping):
        return chosen
    own = {name: {**defaults[name], **chosen.get(name, {})} for name in defaults if name in columns}
    return {**chosen, **own}


if TYPE_CHECKING:
    from matplotlib.colors import Colormap, Normalize

    from setwise.scores.result import PathwayScores


def default_limit(values: NDArray[Any]) -> float | None:
    sizes = np.abs(values.ravel())
    sizes = sizes[sizes > 0]
    # A few extreme cells would otherwise wash out the rest.
    return float(np.quantile(sizes, 0.99, method="higher")) if sizes.size else None


def is_non_negative(scores: "PathwayScores") -> bool:
    """Whether the method's scores rise from 0. Another's may be all positive by chance."""
    is_uncentred = scores.method == "singscore" and scores.settings.get("center") is False
    return is_uncentred or scores.method in ("ucell", "aucell")


def color_map(colors: tuple[str, ...]) -> "Colormap":
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("scores", colors)


def score_colors(
    values: Any, from_zero: bool, limit: float | None = None
) -> "tuple[Colormap, Normalize]":
    """A sequential scale from 0, or else one that diverges from it."""
    from matplotlib import colormaps
    from matplotlib.colors import Normalize

    norm = symmetric_norm(values, limit) or Normalize(-1, 1)
    if from_zero:
        return color_map(SEQUENTIAL), Normalize(0, norm.vmax)
    return colormaps["RdBu_r"], norm


def symmetric_norm(values: Any, limit: float | None = None) -> "Normalize | None":
    from matplotlib.colors import Normalize

    if limit is None:
        limit = default_limit(np.asarray(values))
    elif real_number("limit", limit) == 0:
        raise ValueError("limit must be above 0")
    return None if limit is None else Normalize(-limit, limit)
