"""Adding cells' counts into the rows of a table.

Each kernel stops and gives False at a value that is not a count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import prefetch
from setwise.kernels.jit import kernel

_LARGEST_SMALL = 2**31 - 1
# Values to a cache line.
_LINE = 16


@kernel
def _are_counts(values: NDArray[Any]) -> bool:
    n_odd = 0
    for at in range(len(values)):
        value = values[at]
        n_odd += (value < 0) | (value >= 2.0**53) | (value != np.floor(value))
    return n_odd == 0


@kernel
def add_dense(
    values: NDArray[Any], cells: NDArray[np.intp], rows: NDArray[np.intp], sums: NDArray[np.int64]
) -> bool:
    """Add each of these cells of a cells x genes array into its row."""
    for cell in cells:
        if not _are_counts(values[cell]):
            return False
        row = sums[rows[cell]]
        for gene in range(values.shape[1]):
            row[gene] += np.int64(values[cell, gene])
    return True


@kernel
def add_by_cell(
    values: NDArray[Any],
    genes: NDArray[Any],
    starts: NDArray[Any],
    cells: NDArray[np.intp],
    rows: NDArray[np.intp],
    sums: NDArray[np.int64],
) -> bool:
    """The same for a CSR matrix, with the cells in the order of their rows.

    Scattered additions are bound by the cache, so a row is gathered in 32 bits while that is safe.
    """
    pending, room = np.zeros(sums.shape[1], np.int32), _LARGEST_SMALL
    small = np.empty(0, np.int32)
    for turn in range(len(cells)):
        cell, following = cells[turn], cells[min(turn + 1, len(cells) - 1)]
        own, places = (
            values[starts[cell] : starts[cell + 1]],
            genes[starts[cell] : starts[cell + 1]],
        )
        row, ahead = sums[rows[cell]], starts[following]
        if len(own) > len(small):
            small = np.empty(2 * len(own), np.int32)
        bound = _narrowed(own, small) * len(own)
        if 0 <= bound <= room:
            room -= bound
            for line in range(len(own) // _LINE):
                prefetch(values, ahead + line * _LINE)
                prefetch(genes, ahead + line * _LINE)
                for at in range(_LINE):
                    pending[np.uint32(places[line * _LINE + at])] += small[line * _LINE + at]
            for at in range(len(own) - len(own) % _LINE, len(own)):
                pending[places[at]] += small[at]
        elif _are_counts(own):
            for at in range(len(own)):
                row[places[at]] += np.int64(own[at])
        else:
            return False
        if room < _LARGEST_SMALL // 2 or following == cell or rows[following] != rows[cell]:
            for gene in range(len(pending)):
                row[gene] += pending[gene]
                pending[gene] = 0
            room = _LARGEST_SMALL
    return True


@kernel
def _narrowed(values: NDArray[Any], small: NDArray[np.int32]) -> int:
    """Copy counts to 32 bits, and give a bound on them; or -1 if not all are counts that fit."""
    fits, bits = True, np.int32(0)
    for at in range(len(values)):
        value = values[at]
        is_in_range = (value >= np.int8(0)) & (value < np.int16(2**15 - 1))
        whole = np.int32(value if is_in_range else np.int8(0))
        fits &= is_in_range & (np.float32(whole) == value)
        small[at] = whole
        bits = np.int32(bits | whole)
    return int(bits) if fits else -1


@kernel
def add_by_gene(
    values: NDArray[Any],
    cells: NDArray[Any],
    starts: NDArray[Any],
    first_gene: int,
    rows: NDArray[np.intp],
    sums: NDArray[np.int64],
) -> bool:
    """The same for some columns of a CSC matrix, and all cells whose row is not negative."""
    # The last place collects the cells without a row.
    column = np.empty(len(sums) + 1, np.int64)
    for gene in range(len(starts) - 1):
        if not _are_counts(values[starts[gene] : starts[gene + 1]]):
            return False
        column[:] = 0
        for at in range(np.uintp(starts[gene]), np.uintp(starts[gene + 1])):
            column[rows[np.uintp(cells[at])]] += np.int64(values[at])
        for row in range(len(sums)):
            sums[row, first_gene + gene] = column[row]
    return True
