"""Adding cells' counts into the rows of a table.

Each kernel stops and gives False at a value that is not a count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel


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
    """The same for a CSR matrix."""
    for cell in cells:
        start, end, row = starts[cell], starts[cell + 1], sums[rows[cell]]
        if not _are_counts(values[start:end]):
            return False
        for at in range(np.uintp(start), np.uintp(end)):
            row[np.uintp(genes[at])] += np.int64(values[at])
    return True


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
