"""The heatmap of a projection: alpha by set and sample."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize, to_rgb
from matplotlib.figure import Figure

from setwise.data.samples import sample_column
from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted
from setwise.projection.result import Projection
from setwise.report.colors import (
    ALPHA_DARKENING,
    ALPHA_RANGE,
)
from setwise.report.figures.heatmap import MOST_LABELLED_COLUMNS, Mark, Veil, heatmap
from setwise.report.findings import annotated_samples, p_text
from setwise.report.projected import (
    NEITHER,
    NOISE_WARNING,
    check_projection,
    classes_and_colors,
    like_neither,
    sets_with_same_genes,
    threshold_labels,
)
from setwise.report.wording import (
    level_name,
    listed,
    number,
    percent,
    readable_names,
)
from setwise.validation import flag, whole_number

_MARKERS = ("o", "white"), ("D", "black"), ("^", "white"), ("s", "black")


@shared_args(FIGURES)
def plot_projection(
    projection: Projection,
    *,
    top: int = 30,
    sets: str | Iterable[str] | None = None,
    held_out: bool = False,
    annotate: str | Iterable[str] | None = None,
    samples: pd.DataFrame | None = None,
    colors: Mapping[Any, Any] | None = None,
    descriptions: Any = None,
    title: str | None = None,
) -> Figure:
    """Draw where each sample lies between the two classes, for the sets that separate them best.

    Args:
        projection: The result of `project`.
        top: How many rows to show. Sets with the same genes share one.
        sets: The names of the sets to show, in this order, in place of `top`.
        held_out: Colour the two classes' samples by their held-out alpha.
        annotate: Sample columns to show as coloured strips, besides the classes.
        samples: A table with `sample_id`, joined by id, that adds to `projection.samples`.
        colors: Class to colour. The scale of alpha follows the two classes' colours.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_projection(projection, held_out=True)
    """
    check_projection(projection)
    top, held_out = whole_number("top", top, 1), flag("held_out", held_out)
    rows, caption = _top_rows(projection, top) if sets is None else _named_rows(projection, sets)
    names = [row[0] for row in rows]
    shown, ends = projection.select(names), (projection.reference, projection.test)
    alpha = shown.alpha.copy()
    if held_out:
        in_either = shown.is_in(ends[0]) | shown.is_in(ends[1])
        alpha.loc[in_either] = shown.held_out_alpha.loc[in_either].to_numpy()
        caption.append("The two classes' samples are placed by centroids that leave them out.")
    labels = readable_names(names, shown.gene_sets if descriptions is None else descriptions)
    notes = {
        "held-out accuracy": [percent(share) for share in shown.segregation["held_out_accuracy"]],
        "adj. p": [p_text(p_value) for p_value in shown.segregation["adjusted_p_value"]],
    }
    if any(len(row) > 1 for row in rows):
        duplicates = ["+" + counted(len(row) - 1, "set") if len(row) > 1 else "" for row in rows]
        notes = {"same genes": duplicates, **notes}
    caption += [
        NOISE_WARNING,
        "Held-out accuracy is 50% by chance, and is flattered where sets were chosen on these "
        "samples. The p-value is of an unsupervised clustering; the smallest that these class "
        f"sizes allow, before adjustment, is {p_text(projection.smallest_p_value)}.",
    ]
    palette = classes_and_colors(shown, colors)[1]
    ticks = {value: number(value) for value in sorted([*ALPHA_RANGE, 0.5])}
    return heatmap_by_class(
        shown,
        alpha.T.set_axis(labels),
        samples,
        annotate,
        colors,
        color_label="Held-out alpha" if held_out else "Alpha",
        cmap=_scale(palette[ends[0]], palette[ends[1]]),
        norm=Normalize(*ALPHA_RANGE),
        color_ticks=ticks | {end: f"{end}: {level_name(level)}" for end, level in enumerate(ends)},
        row_notes=pd.DataFrame(notes),
        marks=_outlier_marks(shown),
        veil=Veil(NEITHER, like_neither(shown).T),
        row_noun="set",
        title=title,
        caption=caption,
    )


def _top_rows(projection: Projection, top: int) -> tuple[list[list[str]], list[str]]:
    undefined = set(projection.undefined.index)
    ranked = [name for name in projection.ranked_sets if name not in undefined]
    if not ranked:
        raise ValueError("there is nothing to draw: the two centroids coincide in every set")
    rows = sets_with_same_genes(projection, ranked)[:top]
    n_shown = sum(map(len, rows))
    caption = ["Sets are ranked by how well they separate the classes."]
    if n_shown < len(ranked):
        caption = [
            f"Selected: the {n_shown:,} of {len(ranked):,} projected sets that separate the "
            "classes best."
        ]
    if undefined:
        caption.append(f"Not shown, as the centroids coincide: {counted(len(undefined), 'set')}.")
    return rows, caption


def _named_rows(projection: Projection, sets: Any) -> tuple[list[list[str]], list[str]]:
    if not (names := listed(sets)):
        raise ValueError("sets is empty, so there is nothing to draw")
    named = projection.select(names)
    caption = ["Sets were chosen by name."]
    if len(named.undefined):
        caption.append("A grey row has no axis: its centroids coincide.")
    return sets_with_same_genes(named, names), caption


def _scale(reference_color: Any, test_color: Any) -> Colormap:
    """Each class's own colour is at its centroid, pales towards halfway, and deepens beyond."""
    low, high = np.array(to_rgb(reference_color)), np.array(to_rgb(test_color))
    stops = [ALPHA_DARKENING * low, low, np.full(3, 0.97), high, ALPHA_DARKENING * high]
    return LinearSegmentedColormap.from_list("alpha", np.array(stops), N=257)


def _outlier_marks(projection: Projection) -> list[Mark]:
    exceeded, labels = projection.outliers.to_numpy().T, threshold_labels(projection)
    return [
        Mark(label, exceeded == count, *style, tick=0.5 * count / len(labels))
        for count, (label, style) in enumerate(zip(labels, cycle(_MARKERS)), 1)
    ]


def heatmap_by_class(
    projection: Projection,
    values: pd.DataFrame,
    samples: pd.DataFrame | None,
    annotate: str | Iterable[str] | None,
    colors: Any,
    **options: Any,
) -> Figure:
    """Draw rows x samples under a strip of the classes. `options` are those of `heatmap`."""
    classes, palette = classes_and_colors(projection, colors)
    table, name = annotated_samples(projection.samples, samples), str(classes.name)
    strips = {name: classes.set_axis(table.index)}
    strips |= {other: sample_column(table, other) for other in listed(annotate) if other != name}
    # Samples that have no labels are easier to read as a gradient.
    is_crowded = len(table) > MOST_LABELLED_COLUMNS
    return heatmap(
        values,
        annotations=pd.DataFrame(strips),
        annotation_colors={name: palette},
        order_by=[name],
        cluster_rows=False,
        cluster_columns=False,
        column_ranks=projection.alpha.rank().mean(axis=1).to_numpy() if is_crowded else None,
        column_noun="sample",
        **options,
    )
