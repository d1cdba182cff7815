"""What figures and pages say of a projection: its classes' colours, its sets and its outliers."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.messages import format_list
from setwise.projection.result import Projection
from setwise.report.colors import MISSING_COLOR, PALETTE, level_colors
from setwise.report.ordering import groups
from setwise.report.wording import check_one_set, number

NOISE_WARNING = "The ordinary alpha puts the classes at 0 and 1 even on noise."
_TEST_COLOR, _REFERENCE_COLOR, *_OTHER_COLORS = PALETTE
_NO_CLASS, _RARE_CLASSES = "no class", "rarer classes"
NEITHER = "like neither class"
# In lengths of the axis. So close a sample is like a class, however tight the class is.
_LEAST_REACH = 0.25


def check_projection(projection: Any) -> None:
    if not isinstance(projection, Projection):
        raise TypeError(
            f"projection must be a Projection, as project() gives, not {type(projection).__name__}"
        )
    if not len(projection.gene_sets):
        raise ValueError("the projection has no sets, so there is nothing to draw")


def one_set(projection: Projection, gene_set: str) -> Projection:
    check_projection(projection)
    check_one_set(gene_set)
    return projection.select(gene_set)


def sets_with_same_genes(projection: Projection, names: Iterable[str]) -> list[list[str]]:
    """Group the names by the genes that were projected, keeping their order."""
    sets, alike = projection.gene_sets, dict[bytes, list[str]]()
    members = dict(zip(sets, np.split(sets.members, sets.offsets[1:-1]), strict=True))
    for name in names:
        alike.setdefault(np.sort(members[name]).tobytes(), []).append(name)
    return list(alike.values())


def threshold_labels(projection: Projection) -> list[str]:
    return [f"beta z > {number(threshold)}" for threshold in projection.outlier_thresholds]


def classes_and_colors(projection: Projection, colors: Any) -> tuple[pd.Series, dict[Any, Any]]:
    """Order the classes as the axis does: the reference, any others, then the test class."""
    ends, classes = [projection.reference, projection.test], projection.classes
    others = [level for level in groups(classes)[1] if level not in ends]
    column = classes.astype(object)
    if len(others) >= len(_OTHER_COLORS):
        kept = column[column.isin(others)].value_counts().index[: len(_OTHER_COLORS) - 2]
        column = column.where(column.isin([*ends, *kept]) | column.isna(), _RARE_CLASSES)
        others = [*(level for level in others if level in kept), _RARE_CLASSES]
    default = {ends[0]: _REFERENCE_COLOR, **dict(zip(others, _OTHER_COLORS, strict=False))}
    if column.isna().any():
        column, default[_NO_CLASS] = column.where(column.notna(), _NO_CLASS), MISSING_COLOR
    default[ends[1]] = _TEST_COLOR
    if isinstance(colors, Mapping):
        if unknown := [level for level in colors if not classes.isin([level]).any()]:
            raise ValueError(
                f"colors names {format_list(unknown)}, but the classes are {format_list(default)}"
            )
        colors = {**default, **colors}
    levels = list(default)
    palette = list(default.values()) if colors is None else level_colors(levels, colors)
    column = column.astype(pd.CategoricalDtype(pd.Index(levels, dtype=object)))
    return column.rename(classes.name or "class"), dict(zip(levels, palette, strict=True))


def like_neither(projection: Projection) -> NDArray[np.bool_]:
    """Mark, as samples x sets, those far from both centroids and from every point between them.

    Far is 2 + 2 / genes times a class's median distance from its centroid: distances vary more
    among few genes. Alpha cannot tell, since a sample far off the axis still falls somewhere on it.
    Nor can beta_z, which never exceeds (n - 1) / sqrt(n), and shrinks when outliers are several.
    """
    alpha, to_reference = projection.alpha.to_numpy(), projection.distance_to_reference.to_numpy()
    nearest = np.clip(alpha, 0, 1)
    away = np.sqrt(np.maximum(to_reference**2 - alpha**2 + (alpha - nearest) ** 2, 0))
    sides = {
        projection.reference: projection.distance_to_reference,
        projection.test: projection.distance_to_test,
    }
    own = []
    for level, distances in sides.items():
        is_member = projection.is_in(level)
        n = is_member.sum()
        # A member draws its centroid towards itself. This undoes that, as for a new sample.
        away[is_member] *= n / max(n - 1, 1)
        own.append(distances[is_member] * (n / (n - 1) if n > 1 else np.nan))
    # A small class can be tight by chance, so none counts as tighter than the two together.
    pooled = pd.concat(own).median().to_numpy()
    at_reference, at_test = (np.fmax(each.median().to_numpy(), pooled) for each in own)
    usual = (1 - nearest) * at_reference + nearest * at_test
    return away > np.maximum((2 + 2 / projection.gene_sets.sizes) * usual, _LEAST_REACH)
