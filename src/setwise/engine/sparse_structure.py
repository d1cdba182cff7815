"""Whether a sparse matrix's indices fit its shape. Compiled code, SciPy's too, trusts them."""

import sys
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import map_blocks, slices, thread_count

_INDICES_A_JOB = 1 << 22


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def checked(matrix: Any, n_threads: int | None = 1) -> Any:
    """Give back any matrix, unless it is sparse and damaged. This reads each index once."""
    if is_sparse(matrix) and matrix.ndim == 2:
        others = _HAS_SOUND_INDICES.get(matrix.format)
        _require(others(matrix) if others else _compressed(matrix, n_threads))
    return matrix


def from_compressed(data: Any, indices: Any, starts: Any, shape: tuple[int, int]) -> Any:
    """Give the CSR matrix of a file's arrays. SciPy would drop the values past the last start."""
    from scipy import sparse

    check_starts(data, indices, starts, shape[0])
    _require(_are_below(indices, shape[1]))
    return sparse.csr_matrix((data, indices, starts), shape)


def check_starts(data: Any, indices: Any, starts: NDArray[Any], n_lines: int) -> None:
    """All that can be told of a CSR or CSC matrix while its values and indices stay on disk."""
    _require(len(data.shape) == 1 and _starts_fit(data, indices, starts, n_lines))


def _require(is_sound: bool) -> None:
    if not is_sound:
        raise ValueError(
            "the sparse matrix is damaged: its indices do not fit its shape and values; build it "
            "again from its source"
        )


def _starts_fit(data: Any, indices: Any, starts: NDArray[Any], n_lines: int) -> bool:
    return (
        starts.shape == (n_lines + 1,)
        and starts.dtype.kind in "iu"
        and indices.dtype.kind in "iu"
        and starts[0] == 0
        and indices.shape == data.shape[:1] == (starts[-1],)
        and not (starts[1:] < starts[:-1]).any()
    )


def _are_below(indices: NDArray[Any], n_places: int, n_threads: int | None = 1) -> bool:
    if not indices.size or indices.dtype.kind not in "iu":
        return not indices.size
    # Without its sign a negative index is huge, so one pass finds both faults.
    unsigned = indices.view(indices.dtype.str.replace("i", "u"))
    parts = [unsigned[part] for part in slices(len(unsigned), _INDICES_A_JOB)]
    highest = int(max(map_blocks(np.max, parts, thread_count(n_threads))))
    return highest < min(n_places, np.iinfo(indices.dtype).max + 1)


def _compressed(matrix: Any, n_threads: int | None) -> bool:
    block = matrix.data.shape[1:] if matrix.format == "bsr" else (1, 1)
    if matrix.data.ndim != (3 if matrix.format == "bsr" else 1) or 0 in block:
        return False
    sides, rests = np.divmod(matrix.shape, block)
    n_lines, n_places = sides[::-1] if matrix.format == "csc" else sides
    return (
        not rests.any()
        and _starts_fit(matrix.data, matrix.indices, matrix.indptr, n_lines)
        and _are_below(matrix.indices, n_places, n_threads)
    )


def _coordinates(matrix: Any) -> bool:
    return matrix.data.ndim == 1 and all(
        places.shape == matrix.data.shape and _are_below(places, n_places)
        for places, n_places in zip(matrix.coords, matrix.shape, strict=True)
    )


def _diagonals(matrix: Any) -> bool:
    offsets = matrix.offsets
    return (
        matrix.data.ndim == 2
        and offsets.dtype.kind == "i"
        and offsets.shape == matrix.data.shape[:1] == np.unique(offsets).shape
        # A diagonal may lie outside the matrix, but not so far that 32 bits overflow.
        and bool((np.abs(offsets, dtype=float) < 2**30).all())
    )


def _lists(matrix: Any) -> bool:
    return (
        len(matrix.rows) == matrix.shape[0]
        and list(map(len, matrix.rows)) == list(map(len, matrix.data))
        and _are_below(np.array(list(chain.from_iterable(matrix.rows))), matrix.shape[1])
    )


def _keys(matrix: Any) -> bool:
    return all(
        map(_are_below, np.reshape(list(matrix.keys()), (-1, 2)).T, matrix.shape, strict=True)
    )


_HAS_SOUND_INDICES = {
    "coo": _coordinates,
    "dia": _diagonals,
    "lil": _lists,
    "dok": _keys,
}
