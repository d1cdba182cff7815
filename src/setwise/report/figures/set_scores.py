"""One set's scores, group by group."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from setwise.data.samples import sample_column
from setwise.docstrings import FIGURES, shared_args
from setwise.report.colors import MISSING_COLOR, level_colors
from setwise.report.figures.points import dot, jitter
from setwise.report.figures.sheet import GAP, INK, LINE, Sheet
from setwise.report.findings import (
    checked_test,
    contrast_of,
    is_specific,
    p_text,
    score_name,
    scored_samples,
)
from setwise.report.ordering import groups
from setwise.report.wording import MISSING, check_one_set, level_name, number, set_title
from setwise.scores.result import PathwayScores

_HEIGHT = 170.0
_MOST_GROUPS = 40
_FEWEST_FOR_QUARTILES = 8


@shared_args(FIGURES)
def plot_set_scores(
    scores: PathwayScores,
    gene_set: str,
    by: str,
    *,
    subject: str | None = None,
    samples: pd.DataFrame | None = None,
    test: pd.DataFrame | None = None,
    colors: Mapping[Any, Any] | None = None,
    title: str | None = None,
) -> Figure:
    """Plot one set's score in every sample, by group, with each group's median.

    Args:
        scores: The result of a scoring method.
        gene_set: The set's name.
        by: The sample column that holds the groups; up to 40 of them.
        subject: A sample column, such as the donor. Lines join a subject across the groups.
        samples: A table with `sample_id`, joined by id, that adds to `scores.samples`.
        test: The table of `fit_linear_model(...).test(...)`, to quote in the caption.
        colors: Group to colour.
        title: By default, the set's description and name.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_set_scores(scores, "RAISED", "treatment", subject="donor")
    """
    table = scored_samples(scores, samples)
    check_one_set(gene_set)
    values = scores.scores[:, scores.places([gene_set], "gene_set")[0]]
    is_scored = ~np.isnan(values)
    if not is_scored.any():
        raise ValueError(f"set {gene_set!r} has no score in any {scores.noun}")
    codes, levels = groups(sample_column(table, by))
    if len(levels) > _MOST_GROUPS:
        raise ValueError(
            f"{by!r} has {len(levels):,} distinct values, and at most {_MOST_GROUPS} groups can be "
            "drawn; bin a continuous column first, as with pandas.qcut"
        )
    names, palette = list(map(level_name, levels)), level_colors(levels, colors or {})
    if codes.max() == len(levels):
        names, palette = [*names, MISSING], [*palette, MISSING_COLOR]
    codes, values, table = codes[is_scored], values[is_scored], table[is_scored]
    sizes = np.bincount(codes, minlength=len(names))

    sheet = Sheet()
    axes = _group_axes(sheet, names, sizes, str(by))
    margin = 0.06 * (np.ptp(values) or 1)
    sheet.y_axis(
        axes, values.min() - margin, values.max() + margin, score_name(scores.method), _HEIGHT
    )
    has_boxes = sizes.max() >= _FEWEST_FOR_QUARTILES
    caption = ["Bars are medians; boxes span the quartiles." if has_boxes else "Bars are medians."]
    positions = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    if subject is None:
        xs = codes + jitter(positions)
    else:
        subjects, known = groups(sample_column(table, subject))
        is_known = subjects < len(known)
        xs = codes + jitter(np.where(is_known, subjects, positions))
        is_joined = is_known & (codes < len(levels))
        _join_subjects(axes, xs[is_joined], values[is_joined], subjects[is_joined])
        caption.append(f"Lines join {scores.noun}s of one {subject}.")
    for code, color in enumerate(palette):
        _draw_group(axes, code, xs[codes == code], values[codes == code], color, int(sizes.max()))
    if n_unscored := np.count_nonzero(~is_scored):
        caption.append(f"{scores.noun.capitalize()}s without a score: {n_unscored:,}.")
    if test is not None:
        caption.append(_quoted(checked_test(test), gene_set))
    return sheet.finish(set_title(gene_set, scores.gene_sets) if title is None else title, caption)


def _group_axes(sheet: Sheet, names: list[str], sizes: Any, by: str) -> Axes:
    def labelled(fitted: list[str], form: str) -> list[str]:
        return [form.format(name, size) for name, size in zip(fitted, sizes, strict=True)]

    labels = labelled(sheet.plain.labels(names, 80, 3), "{}\nn = {:,}")
    is_upright = sheet.plain.widest(labels) * len(labels) > 380
    if is_upright:
        labels = labelled(sheet.plain.labels(names, 130), "{} (n = {:,})")
    wide, tall = sheet.plain.widest(labels), max(map(sheet.plain.height, labels))
    across, down = (tall, wide) if is_upright else (wide, tall)
    width = max(len(names) * (across + 1.5 * GAP), 210)
    axes = sheet.axes(width, _HEIGHT)
    axes.set_xlim(-0.5, len(names) - 0.5)
    sheet.ticks(axes.xaxis, range(len(names)), labels, rotation=90 * is_upright)
    name = sheet.plain.wrapped(by, width)
    sheet.text(width / 2, _HEIGHT + down + LINE, name, "center", "top", gid="x label")
    return axes


def _join_subjects(axes: Axes, xs: Any, values: Any, subjects: Any) -> None:
    """A subject's replicates within a group share an x, and the line goes through their mean."""
    points = pd.DataFrame({"subject": subjects, "x": xs, "y": values})
    means = points.groupby(["subject", "x"], as_index=False).mean().to_numpy()
    steps = np.stack([means[:-1, 1:], means[1:, 1:]], axis=1)[np.diff(means[:, 0]) == 0]
    alpha = 0.7 if len(steps) < 100 else 0.15
    axes.add_collection(
        LineCollection(list(steps), colors="#888888", linewidths=0.6, alpha=alpha, gid="pairs"),
        autolim=False,
    )


def _draw_group(axes: Axes, code: int, xs: Any, values: Any, color: Any, largest: int) -> None:
    if not len(values):
        return
    axes.plot(xs, values, linestyle="", gid="points", **dot(color, largest))
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    left, right = code - 0.28, code + 0.28
    style: dict[str, Any] = {"color": INK, "solid_capstyle": "butt", "zorder": 3}
    axes.plot([left, right], [median, median], linewidth=1.5, gid="median", **style)
    if len(values) >= _FEWEST_FOR_QUARTILES:
        box = [left, right, right, left, left], [low, low, high, high, low]
        axes.plot(*box, linewidth=0.6, gid="quartiles", **style)


def _quoted(test: pd.DataFrame, gene_set: str) -> str:
    if gene_set not in test.index:
        raise KeyError(f"the test has no row for {gene_set!r}")
    row, contrast = test.loc[gene_set], contrast_of(test)
    if np.isnan(row["adjusted_p_value"]):
        return "This set could not be tested."
    effect = f"effect {number(row['effect'], 3)}, " if "effect" in row else ""
    subject = f"Test of {contrast}" if contrast else "Test"
    specific = ""
    if is_specific(test):
        specific = f", adjusted specific p {p_text(row['adjusted_specific_p_value'])}"
    return f"{subject}; {effect}adjusted p {p_text(row['adjusted_p_value'])}{specific}."
