"""Scores on an embedding of the cells, such as a UMAP."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, Normalize, to_rgba
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import ndimage

from setwise.data.samples import places_by_id, sample_column
from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted, format_list
from setwise.report.colors import BLUE_TO_RED, SEQUENTIAL, color_map, is_non_negative, score_colors
from setwise.report.figures.legends import ColorBar, Legend, draw_legends, strips
from setwise.report.figures.sheet import DPI, GAP, LINE, Sheet
from setwise.report.findings import scores_name
from setwise.report.wording import listed, readable_names
from setwise.scores.result import USUAL_EMBEDDINGS, PathwayScores
from setwise.validation import whole_number

_SIDE, _BAR_WIDTH = 144.0, 52.0
_PIXELS = round(_SIDE / 72 * DPI)
_MOST_PANELS = 48
# Lighter than the grey of a missing value elsewhere, as it may be most of the cells.
_UNSCORED_COLOR = "#BBBBBB"
# Cells at 0 must show on white.
_DIVERGING = (*BLUE_TO_RED[:2], "#EBEBEB", *BLUE_TO_RED[-2:])


@shared_args(FIGURES)
def plot_embedding(
    scores: PathwayScores,
    sets: str | Iterable[str],
    embedding: Any = None,
    *,
    annotate: str | None = None,
    n_columns: int = 3,
    limit: float | None = None,
    colors: Mapping[Any, Any] | None = None,
    descriptions: Any = None,
    title: str | None = None,
) -> Figure:
    """Colour the cells of a UMAP or other embedding by their scores, in a panel for each set.

    Where cells overlap, the colour is their mean score, so their order hides nothing.

    Args:
        scores: The result of a scoring method.
        sets: The names of up to 48 sets.
        embedding: A key of `scores.embeddings`, as "X_umap" or "umap"; an array with a row per
            scored cell; or a DataFrame by cell id. Its first two columns are drawn. By default the
            first there is of the UMAP, t-SNE, spatial coordinates and PCA.
        annotate: A column of `scores.samples`, such as the cell type, to show in a first panel.
        n_columns: How many panels stand side by side.
        limit: The colours of all panels end here. By default each covers 99% of its scores.
        colors: The levels of `annotate` to colours.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_embedding(setwise.score(cells, sets), "RAISED")
    """
    if not isinstance(scores, PathwayScores):
        raise TypeError(f"scores must be PathwayScores, not {type(scores).__name__}")
    names, n_columns = listed(sets), whole_number("n_columns", n_columns, 1)
    if not 0 < len(names) <= _MOST_PANELS:
        raise ValueError(f"name from 1 to {_MOST_PANELS} sets to draw, not {len(names):,}")
    places = scores.places(names, "sets")
    key, spots = _coordinates(scores, embedding)
    is_placed = np.isfinite(spots).all(axis=1)
    if not is_placed.any():
        raise ValueError(f"no {scores.noun} has finite coordinates in {key}")
    canvas, sheet = _Canvas(spots[is_placed]), Sheet()
    labels = readable_names(names, scores.gene_sets if descriptions is None else descriptions)
    labels = sheet.bold.labels([annotate] * (annotate is not None) + labels, _SIDE + GAP, 3)
    heading = max(map(sheet.bold.height, labels)) + 2 * GAP
    corners = []
    for number, label in enumerate(labels):
        row, column = divmod(number, n_columns)
        corners.append((x := column * (_SIDE + _BAR_WIDTH), y := row * (_SIDE + heading + GAP)))
        sheet.text(x, y - GAP / 2, label, down="bottom", ruler=sheet.bold, gid="panel title")

    legends: list[Legend] = []
    if annotate is not None:
        table = sample_column(scores.samples, annotate)[is_placed].to_frame()
        (strip,) = strips(table, {annotate: colors} if colors else {})
        sheet.image(*corners.pop(0), _SIDE, _SIDE, canvas.on_top(strip.rgba), "annotation")
        legends.append(strip.legend)
    by_set, has_gaps = scores.scores[:, places][is_placed].T, False
    from_zero = is_non_negative(scores)
    for (x, y), values in zip(corners, by_set, strict=True):
        known = values[~np.isnan(values)]
        cmap, norm = _scale(scores.method, known, from_zero, limit)
        sheet.image(x, y, _SIDE, _SIDE, canvas.means(values, cmap, norm), "scores")
        beyond = bool((known < norm.vmin).any()), bool((known > norm.vmax).any())
        ColorBar(cmap, norm, None, *beyond).draw(sheet, x + _SIDE + GAP / 2, y + LINE)
        has_gaps |= len(known) < len(values)
    draw_legends(sheet, legends, 0, sheet.bottom)

    caption = [
        f"{scores_name(scores.method)} of {counted(by_set.shape[1], scores.noun)} on {key}.",
        f"Where {scores.noun}s overlap, the colour is their mean.",
        *["Grey is no score."] * has_gaps,
    ]
    if n_unplaced := len(spots) - by_set.shape[1]:
        caption.append(f"Without coordinates: {counted(n_unplaced, scores.noun)}.")
    return sheet.finish(title, caption)


def _coordinates(scores: PathwayScores, embedding: Any) -> tuple[str, NDArray[np.float64]]:
    name, own = "the embedding", scores.embeddings
    if embedding is None or isinstance(embedding, str):
        wanted = [*USUAL_EMBEDDINGS, *own] if embedding is None else [embedding, f"X_{embedding}"]
        if not (found := [key for key in wanted if key in own]):
            held = f"only {format_list(own, 12)}" if own else "no embedding"
            raise KeyError(
                f"the scores have {held}; score an AnnData that has it in obsm, or pass the "
                "coordinates as embedding="
            )
        name, embedding = found[0], own[found[0]]
    elif isinstance(embedding, pd.DataFrame):
        ids = scores.samples["sample_id"].tolist()
        embedding = embedding.iloc[places_by_id(name, embedding.index, ids, scores.noun)]
    spots = np.asarray(embedding)
    if spots.ndim != 2 or len(spots) != len(scores.samples) or spots.shape[1] < 2:
        raise ValueError(
            f"{name} needs two columns and a row for each of the "
            f"{counted(len(scores.samples), scores.noun)} scored, but has the shape {spots.shape}"
        )
    return name, spots[:, :2].astype(np.float64)


def _scale(
    method: str, known: NDArray[np.float64], from_zero: bool, limit: float | None
) -> tuple[Colormap, Normalize]:
    # ssGSEA's zero means nothing.
    if method == "ssgsea" and limit is None and len(known):
        low, high = np.quantile(known, [0.005, 0.995])
        if low < high:
            return color_map(SEQUENTIAL), Normalize(low, high)
    cmap, norm = score_colors(known, from_zero, limit)
    return cmap if from_zero else color_map(_DIVERGING), norm


class _Canvas:
    """The cells as dots on a square of pixels, so that drawing costs the same for any number."""

    def __init__(self, spots: NDArray[np.float64]) -> None:
        radius = float(np.clip(0.3 * _PIXELS / math.sqrt(len(spots)), 0, 4.3))
        reach, low, high = int(radius), spots.min(axis=0), spots.max(axis=0)
        steps = np.arange(-reach, reach + 1)
        self._dot = np.hypot(steps, steps[:, None]) <= radius + 0.25
        # One scale for both axes keeps distances, which matter in tissue.
        scale = (_PIXELS - 2 * reach - 3) / ((high - low).max() or 1)
        x, y = ((spots - (low + high) / 2) * scale + _PIXELS / 2).astype(np.intp).T
        self._pixels = (_PIXELS - 1 - y) * _PIXELS + x
        self._is_covered = self._sums(self._pixels) > 0

    def _sums(self, pixels: NDArray[np.intp], values: Any = None) -> NDArray[np.float64]:
        sums = np.bincount(pixels, values, _PIXELS**2).reshape(_PIXELS, _PIXELS)
        return ndimage.convolve(sums.astype(np.float64), self._dot, mode="constant")

    def means(self, values: NDArray[np.float64], cmap: Colormap, norm: Normalize) -> NDArray[Any]:
        is_known = ~np.isnan(values)
        pixels = self._pixels[is_known]
        counts = self._sums(pixels)
        rgba = cmap(norm(self._sums(pixels, values[is_known]) / np.maximum(counts, 1)))
        rgba[counts == 0] = to_rgba(_UNSCORED_COLOR)
        rgba[~self._is_covered] = 1
        return rgba

    def on_top(self, colors: NDArray[np.float64]) -> NDArray[np.float64]:
        """Levels have no mean. A fixed shuffle decides which cell lies on top."""
        order = np.random.default_rng(0).permutation(len(colors))
        heights = np.zeros(_PIXELS**2, np.int64)
        np.maximum.at(heights, self._pixels[order], np.arange(len(order)))
        top = ndimage.maximum_filter(heights.reshape(_PIXELS, _PIXELS), footprint=self._dot)
        return np.where(self._is_covered[..., None], colors[order[top]], 1)
