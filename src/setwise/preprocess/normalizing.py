"""What is done to values before an analysis: choosing a cube's group, filtering, taking logs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import as_dataset, with_distinct_genes, with_gene_ids
from setwise.data.cube import Cube, checked_counts, group_place
from setwise.data.dataset import Dataset
from setwise.engine.lazy import Lazy
from setwise.kernels.nonzero import log_shares
from setwise.messages import counted, format_list
from setwise.stats.normalization import filter_by_expression, log_cpm
from setwise.validation import choice, flag, whole_number

MIN_CELLS = 10
AS_IS, CELL_LOGS = "as_is", "log_cp10k"
# What users say their values are, and the scale that such values are scored on.
SCALES = {
    "counts": "log_cpm",
    "cells": CELL_LOGS,
    "unlogged": "log2",
    "intensities": "log2_intensities",
    "as-is": AS_IS,
}
# Bulk counts may also be filtered and scored themselves, for the Poisson kernel.
VALUES = (*SCALES.values(), "counts")
BULK_SCALES = ("log_cpm", "counts")
_USUAL_TOTAL = 10_000.0
# Without a design, a gene that is on in this share of the samples is kept.
_SMALLEST_GROUP_SHARE, _SMALLEST_GROUP = 0.1, 2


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
    expression_filter: bool | str = True,
    n_threads: int | None = 1,
) -> Dataset:
    """Validate a scorer's input, and do as it asks. `setwise.gsva` describes the arguments."""
    values = choice("values", AS_IS if values == "as-is" else values, VALUES)
    whole_number("min_cells", min_cells, 0)
    if isinstance(data, Cube):
        if sample_ids is not None or layer is not None or values not in BULK_SCALES:
            raise TypeError(f"sample_ids, layer and values={values!r} do not apply to a Cube")
        counts = cube_counts(data, group, min_cells, gene_ids, merge_genes)
        return normalized(counts, values, expression_filter)
    if (group, min_cells, expression_filter) != (None, MIN_CELLS, True) or values == "counts":
        raise TypeError(
            "group, values, min_cells and expression_filter apply to a Cube; "
            f"other data is used as it is, or with values={CELL_LOGS!r}"
        )
    if not isinstance(data, Dataset):
        data = as_dataset(
            data, gene_ids=gene_ids, sample_ids=sample_ids, layer=layer, n_threads=n_threads
        )
        data = with_distinct_genes(data, merge_genes)
    if values != "log_cpm":
        return normalized(data, values)
    if values is not LOG_CPM and data.kind.is_whole:
        raise TypeError(
            "values='log_cpm' normalises a Cube, and these counts would be scored as they are; "
            "pass Cube.from_bulk(counts), or use setwise.score"
        )
    return data


def cube_counts(
    cube: Cube, group: str | None, min_cells: int, gene_ids: Any, merge_genes: str | None
) -> Dataset:
    """Give one group's counts. Ids may still repeat, as the filter removes most repeats."""
    counts = in_group(with_gene_ids(cube.to_dataset(), gene_ids), group, min_cells)
    return counts if merge_genes is None else with_distinct_genes(counts, merge_genes)


def in_group(dataset: Dataset, group: str | None, min_cells: int | None) -> Dataset:
    """Give one group of counts, in the samples that have enough cells. Other data has no group."""
    if not dataset.groups:
        return dataset
    min_cells = MIN_CELLS if min_cells is None else whole_number("min_cells", min_cells, 0)
    place, n_samples = group_place(dataset.groups, group), dataset.n_samples
    name, counts = dataset.groups[place], dataset.matrix[place * n_samples :][:n_samples]
    is_sparse = np.zeros(n_samples, bool)
    if dataset.n_cells is not None:
        is_sparse = dataset.n_cells[place] < min_cells
    is_empty = ~counts.any(axis=1)
    if (is_sparse | is_empty).all():
        cells = "" if dataset.n_cells is None else f" and {counted(min_cells, 'cell')} (min_cells)"
        raise ValueError(f"no sample has counts{cells} in the group {name!r}")
    merged = dataset.settings.get("merge_genes")
    return (
        replace(dataset, matrix=counts, groups=(), n_cells=None)
        .with_settings(group=name, min_cells=min_cells, merge_genes=merged)
        .without_samples(is_sparse, "fewer cells than min_cells")
        .without_samples(is_empty[~is_sparse], "no counts")
    )


def normalized(
    dataset: Dataset, scale: str, expression_filter: bool | str = True, design: Any = None
) -> Dataset:
    """Bring the values to one of `VALUES`. Only bulk counts are filtered."""
    if scale in BULK_SCALES:
        dataset = with_distinct_genes(filtered(dataset, expression_filter, design).as_array())
        dataset = as_log_cpm(dataset) if scale == "log_cpm" else dataset
    elif scale == CELL_LOGS:
        logs = Lazy.of(dataset.matrix).then(_cell_logs)
        dataset = replace(dataset, matrix=logs, is_integer=False, is_cells=True)
    elif scale != AS_IS:
        dataset = _logged(dataset, _log2_plus_1 if scale == "log2" else _log2_of_measured)
    return dataset.with_settings(values="as-is" if scale == AS_IS else scale)


def filtered(
    counts: Dataset, rule: bool | str = True, design: Any = None, among: Any = slice(None)
) -> Dataset:
    """Leave out the genes that too few samples express, judging by the samples `among`.

    `design` is a matrix for those samples. The rule "edger" asks for a gene in all of them.
    """
    if isinstance(rule, str):
        rule = choice("expression_filter", rule, ("auto", "edger", "none"))
    else:
        rule = "auto" if flag("expression_filter", rule) else "none"
    if rule == "none":
        return counts.with_settings(expression_filter=False)
    table = counts.to_frame().iloc[among]
    if rule == "edger":
        is_kept = filter_by_expression(table)
    elif design is not None:
        rule, is_kept = "design", filter_by_expression(table, np.asarray(design))
    else:
        size = min(max(_SMALLEST_GROUP_SHARE * len(table), _SMALLEST_GROUP), len(table))
        rule, is_kept = "tenth", filter_by_expression(table, group_size=size)
    _check_kept(table, is_kept.to_numpy())
    kept = counts.without(~is_kept.to_numpy(), "low expression")
    return kept.with_settings(expression_filter=rule)


def _check_kept(counts: pd.DataFrame, is_kept: NDArray[np.bool_]) -> None:
    if not is_kept.any():
        raise ValueError(
            f"the expression filter keeps none of the {counted(len(is_kept), 'gene')}: none has "
            "about 10 counts in enough samples (--values as-is scores the values as they are)"
        )
    if (is_empty := ~counts.to_numpy().any(axis=1, where=is_kept)).any():
        raise ValueError(
            "these samples have no counts in the genes that the expression filter keeps, and must "
            f"be left out: {format_list(counts.index[is_empty])}"
        )


def as_bulk_counts(dataset: Dataset) -> Dataset:
    """Validate counts, and make them the one group of a cube."""
    dataset = dataset.as_array()
    counts = checked_counts(dataset.matrix, pd.Index(dataset.samples["sample_id"]))
    return replace(dataset, matrix=counts, is_integer=counts.dtype.kind == "i", groups=("bulk",))


def as_log_cpm(counts: Dataset) -> Dataset:
    logs = np.asarray(log_cpm(counts.to_frame()))
    return replace(counts.with_genes(logs, counts.gene_ids), is_integer=False)


def _logged(dataset: Dataset, log: Callable[[Any], Any]) -> Dataset:
    dataset = dataset.as_array()
    return replace(dataset, matrix=log(dataset.matrix.astype(np.float64)), is_integer=False)


def _log2_plus_1(values: NDArray[np.float64]) -> NDArray[np.float64]:
    if (values < 0).any():
        raise ValueError("log2(x + 1) needs values of at least 0, but some are negative")
    return np.log2(np.add(values, 1, out=values), out=values)


def _log2_of_measured(values: NDArray[np.float64]) -> NDArray[np.float64]:
    values[values <= 0] = np.nan
    return np.log2(values, out=values)


def _cell_logs(counts: Any) -> Any:
    """log(1 + counts per 10,000) of a CSR block, in single precision. Zeros stay zeros."""
    if np.fmin.reduce(counts.data, initial=0) < 0:
        raise ValueError(f"{CELL_LOGS} needs counts, but some values are negative")
    logs = np.empty(counts.nnz, np.float32)
    log_shares(counts.data, counts.indptr.astype(np.int64), _USUAL_TOTAL, logs)
    block = type(counts)((logs, counts.indices, counts.indptr), counts.shape)
    block.has_canonical_format = True
    return block
