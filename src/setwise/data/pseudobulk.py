"""Summing cells into a cube, a block at a time."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import (
    anndata_matrix,
    as_matrix,
    features_table,
    is_anndata,
    loaded_table,
    raw_as_layer,
    sample_table,
)
from setwise.data.cube import Cube
from setwise.data.samples import chosen_rows, sample_column
from setwise.engine.blocks import map_blocks, reported, slices, thread_count
from setwise.engine.lazy import Lazy, is_dask
from setwise.engine.memory import require_memory
from setwise.engine.sparse_structure import checked, is_sparse
from setwise.engine.stored_chunks import check_stored
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.cell_sums import add_by_cell, add_by_gene, add_dense
from setwise.messages import counted, format_list, note

# Values that are read from disk at a time, counting a sparse matrix's zeros.
BLOCK_VALUES = 1 << 25
# Past this, the sample column most likely names cells.
_LARGEST_CUBE = 1 << 31


def sum_cells(
    adata: Any,
    sample: str | Sequence[str],
    group: str | None,
    where: Mapping[str, Any] | None,
    layer: str | None,
    n_threads: int | None,
) -> Cube:
    if not is_anndata(adata):
        raise TypeError(f"the cells must be an AnnData, not {type(adata).__name__}")
    adata, layer = raw_as_layer(adata, layer)
    matrix, threads = anndata_matrix(adata, layer), thread_count(n_threads)
    if matrix.dtype.kind not in "iuf":
        raise TypeError(f"the values must be counts, not of type {matrix.dtype}")
    check_stored(matrix)
    obs = loaded_table(adata.obs)
    labels = _labels(obs, sample, group)
    is_labelled = labels.notna().all(axis=1).to_numpy()
    if where:
        is_labelled = is_labelled & chosen_rows(obs, where, "cell")
    in_sample, sample_ids = pd.factorize(labels["sample"][is_labelled], sort=True)
    in_group, groups = pd.factorize(labels["group"][is_labelled], sort=True)
    shape = len(groups), len(sample_ids), adata.n_vars
    if np.prod(shape, dtype=float) > _LARGEST_CUBE:
        sizes = " x ".join(map(counted, shape, ("group", "sample", "gene"), strict=True))
        raise ValueError(
            f"a cube of {sizes} is past the limit of {_LARGEST_CUBE:,} counts; "
            f"does {sample!r} name samples, not cells?"
        )
    require_memory(8 * np.prod(shape, dtype=float), "the cube")
    rows = np.full(adata.n_obs, -1)
    rows[is_labelled] = in_group * len(sample_ids) + in_sample
    sums = np.zeros((shape[0] * shape[1], shape[2]), np.int64)
    add = _add_genes if getattr(matrix, "format", None) == "csc" else _add_cells
    add = _add_on_dask if is_dask(matrix) else add
    if not add(matrix, rows, sums, threads):
        # A file that is read one matrix at a time names its others.
        others = adata.uns.get(
            "other_matrices", [*adata.layers, *["raw"] * (adata.raw is not None)]
        )
        advice = f"if raw counts are in {format_list(others, 12)}, name them with --layer (layer=)"
        raise ValueError(
            f"the values in {'X' if layer is None else f'layer {layer!r}'} are not counts (whole "
            f"numbers of at least 0); {advice if len(others) else 'there is no other matrix'}"
        )

    annotations = _constant_columns(obs[is_labelled], in_sample)
    pooled = [
        name
        for name, column in obs.items()
        if name not in annotations
        and column.dtype == "category"
        and _constant_columns(
            obs.loc[is_labelled, [name]], pd.factorize(rows[is_labelled])[0]
        ).empty
    ]
    if pooled:
        note(
            f"{format_list(pooled, 12)} vary within samples, so their cells are summed together; "
            "to keep a condition apart, name the samples by its column too"
        )
    return Cube(
        sums.reshape(shape),
        tuple(map(str, groups)),
        sample_table(sample_ids, shape[1:], annotations),
        features_table(loaded_table(adata.var)),
        np.bincount(rows[is_labelled], minlength=len(sums)).reshape(shape[:2]),
    )


def _sample_names(obs: pd.DataFrame, sample: str | Sequence[str]) -> Any:
    names = [sample] if isinstance(sample, str) else sample
    first, *others = (sample_column(obs, name, "obs") for name in names)
    if not others:
        return first.array
    joined = first.astype("string").str.cat([part.astype("string") for part in others], sep="_")
    if joined.nunique() < len(obs[list(names)].dropna().drop_duplicates()):
        raise ValueError(
            f"joined by '_', the columns {format_list(names)} give two samples one name"
        )
    return joined.array


def _labels(obs: pd.DataFrame, sample: str | Sequence[str], group: str | None) -> pd.DataFrame:
    labels = pd.DataFrame(
        {
            "sample": _sample_names(obs, sample),
            "group": "all" if group is None else sample_column(obs, group, "obs").array,
        }
    )
    n_unlabelled = int(labels.isna().any(axis=1).sum())
    columns = repr(sample) if group is None else f"{sample!r} or {group!r}"
    if n_unlabelled == len(obs):
        raise ValueError(f"no cell can be summed: there is none, or each lacks {columns}")
    if n_unlabelled:
        message = f"left out {counted(n_unlabelled, 'cell')} with no {columns}"
        warnings.warn(message, stacklevel=4)
    return labels


def _constant_columns(obs: pd.DataFrame, in_sample: NDArray[np.intp]) -> pd.DataFrame:
    """Give a row per sample, of the columns that have one value in all of a sample's cells."""
    first_cells = np.unique(in_sample, return_index=True)[1]
    leaders = first_cells[in_sample]

    def is_constant(column: pd.Series) -> bool:
        # Most columns vary within the first few cells already.
        for n_cells in (1000, len(column)):
            codes = pd.factorize(column.iloc[:n_cells])[0]
            if (codes != codes[leaders[:n_cells]]).any():
                return False
        return True

    return obs.iloc[first_cells, [is_constant(column) for _, column in obs.items()]]


def _add_cells(matrix: Any, rows: NDArray[np.intp], sums: NDArray[np.int64], threads: int) -> bool:
    # A matrix in memory is used where it lies, in whatever order suits the cache.
    is_at_hand = is_sparse(matrix) or (isinstance(matrix, np.ndarray) and _is_native(matrix))
    size = len(rows) if is_at_hand else BLOCK_VALUES // max(sums.shape[1], 1) + 1
    blocks = slices(len(rows), size)
    for cells in reported(blocks, "Summing cells", len(blocks)):
        block, own = as_matrix(matrix if is_at_hand else matrix[cells]), rows[cells]
        if is_sparse(block):
            add = partial(add_by_cell, block.data, block.indices, block.indptr)
        else:
            add = partial(add_dense, block if _is_native(block) else block.astype(float, "C"))
        # No two threads share a row of the sums.
        order = np.argsort(own)[np.count_nonzero(own < 0) :]
        ordered = own[order]
        shares = np.split(order, ordered.searchsorted(ordered[:: len(order) // threads + 1]))
        if not all(map_blocks(partial(add, rows=own, sums=sums), shares, threads)):
            return False
    return True


def _add_on_dask(
    matrix: Any, rows: NDArray[np.intp], sums: NDArray[np.int64], threads: int
) -> bool:
    lazy = Lazy.of(matrix)
    blocks = lazy.blocks(workers := lazy.workers(threads, MEMORY_GB))
    jobs = [(block, rows[cells]) for block, cells in zip(blocks.handles, blocks.rows, strict=True)]
    largest = sums[: blocks.rows[0].stop].nbytes
    for are_counts, present, part in workers.results(_block_sums, jobs, "Summing cells", largest):
        if not are_counts:
            return False
        sums[present] += part
    return True


def _block_sums(block: Any, rows: NDArray[np.intp]) -> tuple[bool, Any, NDArray[np.int64]]:
    """Sum a block into just those rows of the cube that its cells belong to."""
    present = np.unique(rows[rows >= 0])
    sums = np.zeros((len(present), block.shape[1]), np.int64)
    own = np.where(rows < 0, -1, present.searchsorted(rows))
    return _add_cells(block, own, sums, 1), present, sums


def _is_native(array: NDArray[Any]) -> bool:
    return array.flags.c_contiguous and array.dtype.isnative and array.dtype != np.float16


def _add_genes(matrix: Any, rows: NDArray[np.intp], sums: NDArray[np.int64], threads: int) -> bool:
    checked(matrix)

    def add(genes: slice) -> bool:
        block = matrix if is_sparse(matrix) else checked(matrix[:, genes])
        starts = block.indptr[genes.start : genes.stop + 1] if block is matrix else block.indptr
        return add_by_gene(block.data, block.indices, starts, genes.start, rows, sums)

    blocks = slices(sums.shape[1], BLOCK_VALUES // len(rows) + 1)
    return all(map_blocks(add, blocks, threads if is_sparse(matrix) else 1, "Summing cells"))
