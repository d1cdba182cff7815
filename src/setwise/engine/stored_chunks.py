"""Whether a matrix on disk is whole.

zarr reads an absent chunk as the fill value, and does not write a chunk that holds nothing else.
So a gap is judged by whether the values that it stands for could be right.
"""

import math
import warnings
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.sparse_structure import check_starts

# A gap is no chance if its genes hold this many values in as many other samples.
_MANY_VALUES, _MANY_GENES = 100, 10
_MOST_GAPS = 1_000_000
_ADVICE = (
    "copy the store again; if it is whole, save it as h5ad or with zarr's write_empty_chunks=True"
)

Chunk = tuple[slice, ...]


def check_stored(matrix: Any) -> None:
    """Check an HDF5 or zarr array, or anndata's sparse matrix on disk. Anything else passes."""
    if hasattr(matrix, "group"):
        _check_sparse(matrix)
    elif len(matrix.shape) == 2:
        _check_dense(matrix)


def check_stored_table(table: Any) -> None:
    """Check `obs` or `var`. Whether a column of numbers had zeros cannot be told."""
    index = table[table.attrs["_index"]]
    _refuse_gaps(index["values"] if hasattr(index, "keys") else index)
    for column in (table[key] for key in table):
        if column.attrs.get("encoding-type") != "categorical":
            continue
        categories, codes = column["categories"], column["codes"]
        if hasattr(categories, "keys") or categories.shape[0] < 2:
            continue
        _refuse_gaps(categories)
        if _chunks(codes)[1] and not np.isin(np.arange(categories.shape[0]), codes[:]).all():
            _warn(codes, "its first category")


def _chunks(array: Any) -> tuple[list[Chunk], list[Chunk]]:
    """Give the chunks that a zarr array in a folder has, and those that it lacks."""
    root = getattr(getattr(array, "store", None), "root", None)
    if root is None:
        return [], []
    folder, sizes = root / array.path, array.shards or array.chunks
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    grid = [range(0, side, size) for side, size in zip(array.shape, sizes, strict=True)]
    if math.prod(map(len, grid)) > len(files) + _MOST_GAPS:
        raise _incomplete(array)
    held: list[Chunk] = []
    gaps: list[Chunk] = []
    for corner in product(*grid):
        key = array.metadata.encode_chunk_key(tuple(np.floor_divide(corner, sizes).tolist()))
        ends = np.minimum(np.add(corner, sizes), array.shape).tolist()
        (held if key in files else gaps).append(tuple(map(slice, corner, ends, strict=True)))
    return held, gaps


def _incomplete(array: Any) -> ValueError:
    return ValueError(f"chunks of {array.path or 'the zarr array'} are missing: {_ADVICE}")


def _refuse_gaps(array: Any) -> None:
    if _chunks(array)[1]:
        raise _incomplete(array)


def _warn(array: Any, reading: str) -> None:
    warnings.warn(
        f"the zarr store has no chunk for a part of {array.path or 'the values'}, which is read as "
        f"{reading}; that is right unless a copy was interrupted",
        stacklevel=2,
    )


def _check_sparse(matrix: Any) -> None:
    data, indices, pointers = (matrix.group[key] for key in ("data", "indices", "indptr"))
    # A sparse matrix does not store a whole chunk of zeros.
    _refuse_gaps(data)
    starts, gaps = pointers[:], _chunks(pointers)[1]
    # Leading rows may be empty. If they were not, the next row has their values too.
    if gaps and data.shape[0] and not _has_sound_first_row(starts, indices, max(matrix.shape)):
        raise _incomplete(pointers)
    check_starts(data, indices, starts, matrix.shape[matrix.format == "csc"])
    # Only a row's first index can be 0.
    for (gap,) in _chunks(indices)[1]:
        if not np.isin(np.arange(gap.start, gap.stop), starts).all():
            raise _incomplete(indices)


def _has_sound_first_row(starts: NDArray[Any], indices: Any, most: int) -> bool:
    length = int(starts[np.argmax(starts > 0)])
    return 0 < length <= most and bool((np.diff(indices[:length].astype(np.int64)) > 0).all())


def _check_dense(array: Any) -> None:
    held, gaps = _chunks(array)
    if not gaps:
        return
    if not held:
        raise _incomplete(array)
    fill = array.fill_value or 0

    def is_filled(chunk: Chunk) -> NDArray[np.bool_]:
        return ~np.isclose(array[chunk], fill, 0, 0, equal_nan=True)

    # Values without any zero, such as an array's intensities, have no chunk of zeros.
    if (first := is_filled(held[0])).all() and first.size >= _MANY_VALUES:
        raise _incomplete(array)
    with_genes = {chunk[1].start: chunk for chunk in reversed(held)}
    for start, samples in {genes.start: samples for samples, genes in reversed(gaps)}.items():
        if start in with_genes:
            expected = is_filled(with_genes[start]).mean(axis=0) * (samples.stop - samples.start)
            if expected.sum() >= _MANY_VALUES and np.count_nonzero(expected) >= _MANY_GENES:
                raise _incomplete(array)
    _warn(array, f"{fill:g}")
