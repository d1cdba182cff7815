"""Statistics of each gene across samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel

N_STATISTICS = 7


@kernel
def summarise_columns(values: NDArray[np.float64], statistics: NDArray[np.float64]) -> None:
    """Fill a row each with the columns' numbers of observed, of nonzero and of fractional values,
    their minimum, maximum, mean, and the nonzero values' squared deviations. NaN is left out.

    Sums run over the rows in order, so a column's statistics do not depend on its neighbours.
    """
    n_rows, n_columns = values.shape
    n_observed, n_nonzero, n_fractional = statistics[0], statistics[1], statistics[2]
    low, high, mean, squares = statistics[3], statistics[4], statistics[5], statistics[6]
    for column in range(n_columns):
        n_observed[column] = n_nonzero[column] = n_fractional[column] = 0.0
        low[column], high[column], mean[column], squares[column] = np.inf, -np.inf, 0.0, 0.0
    for row in range(n_rows):
        # Short loops, because the compiler vectorises none that writes to many arrays.
        for column in range(n_columns):
            value = values[row, column]
            n_nonzero[column] += abs(value) > 0
            n_fractional[column] += value > np.floor(value)
        for column in range(n_columns):
            value = values[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
        for column in range(n_columns):
            value = values[row, column]
            n_observed[column] += value == value
            mean[column] += value if value == value else 0.0
    for column in range(n_columns):
        mean[column] /= n_observed[column]
    for row in range(n_rows):
        for column in range(n_columns):
            deviation = values[row, column] - mean[column]
            squares[column] += deviation * deviation if abs(values[row, column]) > 0 else 0.0


@kernel
def summarise_runs(
    values: NDArray[Any], offsets: NDArray[np.int64], n_rows: int, statistics: NDArray[np.float64]
) -> None:
    """The same, to the last bit, from each column's nonzero values end to end."""
    for column in range(len(offsets) - 1):
        own = values[offsets[column] : offsets[column + 1]]
        low, high = (0.0, 0.0) if len(own) < n_rows else (np.inf, -np.inf)
        n_missing, n_fractional, total, squares = 0, 0, 0.0, 0.0
        for place in range(len(own)):
            value = np.float64(own[place])
            n_missing += value != value
            n_fractional += value > np.floor(value)
            low, high = value if value < low else low, value if value > high else high
            total += value if value == value else 0.0
        mean = total / (n_rows - n_missing)
        for place in range(len(own)):
            deviation = own[place] - mean
            squares += deviation * deviation if deviation == deviation else 0.0
        found = (n_rows - n_missing, len(own) - n_missing, n_fractional)
        for row in range(3):
            statistics[row, column] = found[row]
        statistics[3, column], statistics[4, column] = low, high
        statistics[5, column], statistics[6, column] = mean, squares


# The columns of a gene's tally. Each sum is followed by what rounding took from it.
NONZERO, FRACTIONAL, LOW, HIGH, TOTAL, SQUARES = 0, 1, 2, 3, 4, 6


@inlined
def _add_exactly(tally: NDArray[np.float64], gene: Any, column: int, value: float) -> None:
    """Knuth's two-sum. With twice the digits, the rounded sum is the same in any order."""
    before = tally[gene, column]
    after = before + value
    added = after - before
    tally[gene, column] = after
    tally[gene, column + 1] += (before - (after - added)) + (value - added)


@kernel
def tally_values(
    values: NDArray[Any],
    columns: NDArray[Any],
    gene_of: NDArray[np.int32],
    tally: NDArray[np.float64],
    n_missing: NDArray[np.int64],
) -> None:
    """Add values to the rows of their columns' genes. A gene of -1 is not in use."""
    for at in range(len(values)):
        value, place = np.float64(values[at]), gene_of[np.uintp(columns[at])]
        if place < 0:
            continue
        gene = np.uintp(place)
        if not abs(value) > 0:
            n_missing[gene] += value != value
            continue
        tally[gene, NONZERO] += 1
        tally[gene, FRACTIONAL] += value > np.floor(value)
        low, high = tally[gene, LOW], tally[gene, HIGH]
        tally[gene, LOW], tally[gene, HIGH] = min(value, low), max(value, high)
        _add_exactly(tally, gene, TOTAL, value)
        _add_exactly(tally, gene, SQUARES, value * value)


@kernel
def merge_tallies(part: NDArray[np.float64], tally: NDArray[np.float64]) -> None:
    for gene in range(len(tally)):
        for column in (NONZERO, FRACTIONAL, TOTAL + 1, SQUARES + 1):
            tally[gene, column] += part[gene, column]
        tally[gene, LOW] = min(part[gene, LOW], tally[gene, LOW])
        tally[gene, HIGH] = max(part[gene, HIGH], tally[gene, HIGH])
        for column in (TOTAL, SQUARES):
            _add_exactly(tally, gene, column, part[gene, column])
