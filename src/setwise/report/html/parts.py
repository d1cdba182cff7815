"""What several views share: the samples drawn and their groups, and the table of sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.report.colors import MISSING_COLOR, PALETTE
from setwise.report.html.view import (
    INDEX_BYTES,
    ROUNDED_BYTES,
    Column,
    Grouping,
    Room,
    Samples,
    SetDetails,
    Table,
    rounded,
)
from setwise.report.ordering import groups, is_continuous
from setwise.report.wording import MISSING, level_name, readable_names

Places = NDArray[np.intp]
_MOST_GROUPINGS, _MOST_LEVELS = 8, 40
HEATMAP_ROWS = 30
_SETS_NAMED = 3
_NAME_WIDTH = 200
_GENE_VALUE_BYTES, _MARK_BYTES = 17, 2


def grouping_columns(table: pd.DataFrame, first: str | None = None) -> list[pd.Series]:
    """Give the columns that divide the samples into a few groups, led by the one named."""
    columns = (table[name] for name in sorted(table, key=lambda name: name != first))
    usable = (
        column
        for column in columns
        if 1 < column.nunique() <= min(_MOST_LEVELS, len(table) - 1) and not is_continuous(column)
    )
    return list(islice(usable, _MOST_GROUPINGS))


def evenly_drawn(n_samples: int, most: int, columns: Sequence[pd.Series]) -> Places:
    """Step evenly through the samples, group by group, so that each group keeps its share."""
    if n_samples <= most:
        return np.arange(n_samples)
    order = np.argsort(groups(columns[0])[0], kind="stable") if columns else np.arange(n_samples)
    return np.sort(order[np.linspace(0, n_samples - 1, most).round().astype(int)])


def subset_notice(n_shown: int, n_samples: int, noun: str = "sample") -> list[str]:
    notice = (
        f"The figures show {n_shown:,} of the {n_samples:,} {noun}s, drawn evenly. "
        "The findings and the table's numbers use them all."
    )
    return [notice] if n_shown < n_samples else []


def shown_samples(
    ids: pd.Index,
    columns: Sequence[pd.Series],
    places: Places,
    palette: Sequence[str] = PALETTE,
    missing: str = MISSING,
) -> Samples:
    groupings = [_grouping(column.iloc[places], palette, missing) for column in columns]
    return Samples(list(map(str, ids[places])), groupings)


def _grouping(column: pd.Series, palette: Sequence[str], missing: str) -> Grouping:
    codes, levels = groups(column)
    names = list(map(level_name, levels))
    colors = [palette[place % len(palette)] for place in range(len(levels))]
    if column.isna().any():
        names, colors = [*names, missing], [*colors, MISSING_COLOR]
    return Grouping(str(column.name), names, colors, codes.tolist())


def naming_columns(sets: GeneSets, order: Places) -> list[Column]:
    """Give the sets' labels, their names where these differ, and their sizes."""
    names = np.array(list(sets), dtype=object)[order].tolist()
    labels = readable_names(names, sets)
    return [
        Column("Set", "text", labels, least_width=_NAME_WIDTH),
        *([Column("Id", "text", names)] if labels != names else []),
        Column("Genes", "count", sets.sizes[order], "How many of the set's genes were used"),
    ]


def leading_sets(lead: str, labels: Sequence[str]) -> list[str]:
    return [f"{lead}: {'; '.join(labels[:_SETS_NAMED])}."] if len(labels) else []


def set_details(
    sets: GeneSets,
    order: Places,
    layers: Mapping[str, NDArray[np.float64]],
    samples: Places,
    room: Room,
    differences: pd.Series | None = None,
    *,
    gene_columns: Sequence[tuple[Column, pd.Series]] = (),
    marks: NDArray[np.bool_] | None = None,
    mark_label: str = "",
) -> SetDetails:
    """Keep as many sets as fit, in that order. `layers` and `marks` are all samples x all sets.

    Each of `gene_columns` is an empty column, and its values by gene.
    """
    sizes = sets.sizes[order]
    offsets = np.r_[0, np.cumsum(sizes)]
    places = np.arange(offsets[-1]) + np.repeat(sets.offsets[order] - offsets[:-1], sizes)
    members, used = pd.factorize(sets.members[places])
    genes = sets.vocabulary[used]
    # Genes are numbered as they first occur, so the first sets need only the first genes.
    n_genes = np.r_[0, np.maximum.accumulate(members) + 1][offsets]
    per_gene = ROUNDED_BYTES + _GENE_VALUE_BYTES * len(gene_columns)
    gene_bytes = np.cumsum([0, *(len(gene) + per_gene for gene in genes)])[n_genes]
    per_sample = ROUNDED_BYTES * len(layers) + (0 if marks is None else _MARK_BYTES)
    n_sets = room.n_details(np.diff(gene_bytes) + INDEX_BYTES * sizes + per_sample * len(samples))
    kept, genes = np.ix_(samples, order[:n_sets]), genes[: n_genes[n_sets]]
    return SetDetails(
        {label: rounded(values[kept].T) for label, values in layers.items()},
        genes.tolist(),
        members[: offsets[n_sets]],
        offsets[: n_sets + 1],
        None if differences is None else rounded(differences.reindex(genes)),
        [replace(column, values=values.reindex(genes)) for column, values in gene_columns],
        None if marks is None else np.ascontiguousarray(marks[kept].T, dtype=np.uint8),
        mark_label,
    )


def set_table(
    columns: Sequence[Column], n_rows: int, details: SetDetails, ranking: str, noun: str = "sample"
) -> Table:
    """Keep the first rows, and say what the page lacks. `ranking` tells how they are ordered."""
    n_sets, n_detailed = len(columns[0].values), len(details.offsets) - 1
    caption = f"Ranked by {ranking}. Choose a set to see its {noun}s and genes."
    limits = []
    if n_rows < n_sets:
        limits.append(f"lists the top {n_rows:,} of {n_sets:,} sets")
    if n_detailed < n_rows:
        limits.append(f"holds the {noun}s and genes of the top {n_detailed:,} of {n_sets:,} sets")
    if limits:
        caption += f" To stay small, this page {', and '.join(limits)}."
        caption += " A search, a figure or a saved file has no more than that."
    # Long ids would push the results out of sight.
    columns = sorted(columns, key=lambda column: column.label == "Id")
    return Table("set", [one.first(n_rows) for one in columns], caption)
