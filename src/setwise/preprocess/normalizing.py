"""The values that an analysis starts from: as given, or derived from a cube's counts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.coercion import as_dataset, as_gene_ids, distinct_genes, feature_column
from setwise.data.cube import Cube
from setwise.data.dataset import Dataset
from setwise.data.value_kind import ValueKind
from setwise.engine.lazy import Lazy
from setwise.kernels.nonzero import log_shares
from setwise.messages import counted
from setwise.stats.normalization import kept_genes, log_cpm
from setwise.validation import choice, flag, whole_number

MIN_CELLS = 10


class _Unasked(str):
    """A default that can be told from the same word passed on purpose."""


# A cube's values. Other data is used as it is.
LOG_CPM: str = _Unasked("log_cpm")


def prepare(
    data: Any,
    gene_ids: Any = None,
    sample_ids: Any = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    values: str = LOG_CPM,
    min_cells: int = MIN_CELLS,
    expression_filter: bool = True,
) -> Dataset:
    """Pass any input through the door. `setwise.gsva` describes the arguments."""
    choice("values", values, ("log_cpm", "counts", CELL_LOGS))
    whole_number("min_cells", min_cells, 0)
    flag("expression_filter", expression_filter)
    if not isinstance(data, Cube):
        if (group, min_cells, expression_filter) != (None, MIN_CELLS, True) or values == "counts":
            raise TypeError(
                "group, values, min_cells and expression_filter apply to a Cube; "
                f"other data is used as it is, or with values={CELL_LOGS!r}"
            )
        if not isinstance(data, Dataset):
            data = as_dataset(
                data, gene_ids=gene_ids, sample_ids=sample_ids, layer=layer, merge_genes=merge_genes
            )
        if values == "log_cpm" and values is not LOG_CPM and ValueKind(data.matrix).is_whole:
            raise TypeError(
                "values='log_cpm' normalises a Cube, and these counts would be scored as they are; "
                "pass Cube.from_bulk(counts)"
            )
        return as_cell_logs(data) if values == CELL_LOGS else data
    if sample_ids is not None or layer is not None or values == CELL_LOGS:
        raise TypeError(f"sample_ids, layer and values={CELL_LOGS!r} do not apply to a Cube")
    counts = group_counts(data, group, min_cells, gene_ids, merge_genes)
    counts = expressed(counts, expression_filter)
    counts = as_log_cpm(counts) if values == "log_cpm" else counts
    return replace(counts, settings={**counts.settings, "values": values})


def as_log_cpm(counts: Dataset) -> Dataset:
    return replace(counts, matrix=np.asarray(log_cpm(labelled(counts))), is_integer=False)


def named_genes(cube: Cube, gene_ids: Any, taken: Iterable[str] = ()) -> list[str]:
    """Give every gene a name: without the kind of id asked for its own, unless that is taken."""
    # pandas 3 looks for text among many others ten times faster in objects.
    own = pd.Index(cube.features["feature_id"], dtype=object)
    given = as_gene_ids(feature_column(cube.features, gene_ids, own), (1, len(own)))
    is_spare = own.notna() & ~own.duplicated(keep=False) & ~own.isin([*taken, *given])
    return [
        id_ or (feature if spare else f"(gene {number})")
        for number, (id_, feature, spare) in enumerate(zip(given, own, is_spare, strict=True), 1)
    ]


def group_counts(
    cube: Cube, group: str | None, min_cells: int, gene_ids: Any, merge_genes: str | None
) -> Dataset:
    """Give one group's counts in the samples that have enough cells. Ids may still repeat."""
    place = cube.group_place(group)
    counts, name = cube.counts[place], cube.groups[place]
    reasons = np.where(counts.any(axis=1), "", "no counts").astype(object)
    if cube.n_cells is not None:
        reasons[cube.n_cells[place] < min_cells] = "fewer cells than min_cells"
    is_used = reasons == ""
    if not is_used.any():
        cells = "" if cube.n_cells is None else f" and {counted(min_cells, 'cell')} (min_cells)"
        raise ValueError(f"no sample has counts{cells} in the group {name!r}")
    own = pd.Index(cube.features["feature_id"])
    ids = as_gene_ids(feature_column(cube.features, gene_ids, own), counts.shape)
    counts = counts if is_used.all() else counts[is_used]
    if merge_genes is not None:
        counts, ids = distinct_genes(counts, ids, merge_genes)
    settings = {"group": name, "min_cells": min_cells, "merge_genes": merge_genes}
    left_out = pd.DataFrame({"sample_id": cube.samples["sample_id"], "reason": reasons})
    return Dataset(
        counts,
        ids,
        cube.samples[is_used].reset_index(drop=True),
        np.arange(len(ids)),
        counts.dtype.kind in "iu",
        settings,
        left_out_samples=left_out[~is_used].reset_index(drop=True),
        is_cells=False,
    )


def expressed(counts: Dataset, expression_filter: bool, design: Any = None) -> Dataset:
    """Apply the expression filter. Only then must ids be distinct, as most repeats are silent."""
    if expression_filter:
        counts = without_low_counts(counts, design)
    return compact_counts(counts, expression_filter)


def without_low_counts(counts: Dataset, design: Any = None) -> Dataset:
    return counts.without(~kept_genes(labelled(counts), design), "low expression")


def compact_counts(counts: Dataset, expression_filter: bool) -> Dataset:
    """Store only the genes in use."""
    if counts.n_genes < counts.matrix.shape[1]:
        stored = counts.matrix.take(counts.columns, axis=1)
        counts = replace(counts, matrix=stored, columns=np.arange(counts.n_genes))
    distinct_genes(counts.matrix, counts.gene_ids, None)
    return replace(counts, settings={**counts.settings, "expression_filter": expression_filter})


def labelled(counts: Dataset) -> pd.DataFrame:
    """Name the samples, so that errors can."""
    return pd.DataFrame(counts.matrix, pd.Index(counts.samples["sample_id"]), copy=False)


CELL_LOGS = "log_cp10k"
_USUAL_TOTAL = 10_000.0


def as_cell_logs(counts: Dataset) -> Dataset:
    """Give log(1 + counts per 10,000) in single precision, computed as each block is read."""
    return replace(
        counts,
        matrix=Lazy.of(counts.matrix).then(_logs),
        is_integer=False,
        settings={**counts.settings, "values": CELL_LOGS},
        is_cells=True,
    )


def _logs(counts: Any) -> Any:
    if np.fmin.reduce(counts.data, initial=0) < 0:
        raise ValueError(f"{CELL_LOGS} needs counts, but some values are negative")
    logs = np.empty(counts.nnz, np.float32)
    log_shares(counts.data, counts.indptr.astype(np.int64), _USUAL_TOTAL, logs)
    block = type(counts)((logs, counts.indices, counts.indptr), counts.shape)
    block.has_canonical_format = True
    return block
