"""What the figures of a projection share: its classes' order and colours, and its sets."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from setwise.data.samples import sample_column
from setwise.messages import format_list
from setwise.projection.result import Projection
from setwise.report.figures.heatmap import MOST_LABELLED_COLUMNS, heatmap
from setwise.report.levels import MISSING_COLOR, PALETTE, groups, level_colors
from setwise.report.names import check_one_set, listed
from setwise.report.scored import annotated_samples
from setwise.report.wording import number

NOISE_WARNING = "The ordinary alpha puts the classes at 0 and 1 even on noise."
_TEST_COLOR, _REFERENCE_COLOR, *_OTHER_COLORS = PALETTE
_NO_CLASS, _RARE_CLASSES = "no class", "rarer classes"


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
    palette = level_colors(levels, default if colors is None else colors)
    column = column.astype(pd.CategoricalDtype(pd.Index(levels, dtype=object)))
    return column.rename(classes.name or "class"), dict(zip(levels, palette, strict=True))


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
