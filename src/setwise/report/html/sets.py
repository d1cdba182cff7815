"""What the views of scores and of projections share: a table of sets, each of which opens."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.report.html.room import INDEX_BYTES, ROUNDED_BYTES, Room
from setwise.report.html.samples import Places
from setwise.report.html.view import Column, LeftOut, SetDetails, Table, by_reason, rounded
from setwise.report.names import readable_names

if TYPE_CHECKING:
    from setwise.projection.result import Projection
    from setwise.scores.result import PathwayScores

HEATMAP_ROWS = 30
_SETS_NAMED = 3


def naming_columns(sets: GeneSets, order: Places) -> list[Column]:
    """Give the sets' labels, their names where these differ, and their sizes."""
    names = np.array(list(sets), dtype=object)[order].tolist()
    labels = readable_names(names, sets)
    return [
        Column("Set", "text", labels),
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
) -> SetDetails:
    """Keep as many sets as fit, in that order. `layers` are all samples x all sets."""
    sizes = sets.sizes[order]
    offsets = np.r_[0, np.cumsum(sizes)]
    places = np.arange(offsets[-1]) + np.repeat(sets.offsets[order] - offsets[:-1], sizes)
    members, used = pd.factorize(sets.members[places])
    genes = sets.vocabulary[used]
    # Genes are numbered as they first occur, so the first sets need only the first genes.
    n_genes = np.r_[0, np.maximum.accumulate(members) + 1][offsets]
    gene_bytes = np.cumsum([0, *(len(gene) + ROUNDED_BYTES for gene in genes)])[n_genes]
    n_sets = room.n_details(
        np.diff(gene_bytes) + INDEX_BYTES * sizes + ROUNDED_BYTES * len(layers) * len(samples)
    )
    kept, genes = np.ix_(samples, order[:n_sets]), genes[: n_genes[n_sets]]
    return SetDetails(
        {label: rounded(values[kept].T) for label, values in layers.items()},
        genes.tolist(),
        members[: offsets[n_sets]],
        offsets[: n_sets + 1],
        None if differences is None else rounded(differences.reindex(genes)),
    )


def set_table(columns: Sequence[Column], n_rows: int, details: SetDetails, ranking: str) -> Table:
    """Keep the first rows, and say what the page lacks. `ranking` tells how they are ordered."""
    n_sets, n_detailed = len(columns[0].values), len(details.offsets) - 1
    caption = f"Ranked by {ranking}. Choose a set to see its samples and genes."
    limits = []
    if n_rows < n_sets:
        limits.append(f"lists the top {n_rows:,} of {n_sets:,} sets")
    if n_detailed < n_rows:
        limits.append(f"holds the samples and genes of the top {n_detailed:,} of {n_sets:,} sets")
    if limits:
        caption += f" To stay small, this page {', and '.join(limits)}."
    return Table("set", [one.first(n_rows) for one in columns], caption)


def left_out_of(result: "PathwayScores | Projection") -> list[LeftOut]:
    records: list[tuple[str, Any, str]] = [
        ("sample", result.left_out_samples, "sample_id"),
        ("set", result.left_out_sets, "gene_set"),
        ("gene", result.left_out_genes, "gene_id"),
    ]
    return [
        group
        for noun, table, key in records
        for group in by_reason(noun, table[key], table["reason"])
    ]
