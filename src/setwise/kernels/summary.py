"""Statistics of each gene across samples, from a tally that takes its values in any order.

Sums keep what rounding took from them. With twice the digits, their rounded results depend on
neither order nor blocks, and a variance survives the subtraction of the squared mean.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain, prefetch
from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import empty_tile, fused_multiply_add
from setwise.kernels.scratch import empty

# A row for each gene. Each sum is followed by its rounding error.
Tally = NDArray[np.float64]
_NONZERO, _FRACTIONAL, _LOW, _HIGH, _TOTAL, _SQUARES, _WIDTH = 0, 1, 2, 3, 4, 6, 8
N_STATISTICS = 7
# Their tallies stay in the nearest cache.
_GENES_AT_ONCE = 264
# Values whose genes' rows are asked for in advance.
_AHEAD = 16


def new_tally(n_genes: int) -> tuple[Tally, NDArray[np.int64]]:
    """Give an empty tally, and a count of each gene's missing values."""
    tally = empty_tile(n_genes)
    tally[:] = 0
    tally[:, _LOW], tally[:, _HIGH] = np.inf, -np.inf
    return tally, np.zeros(n_genes, np.int64)


@inlined
def _two_sum(left: float, right: float) -> tuple[float, float]:
    """Knuth's: the rounded sum and its error."""
    total = left + right
    added = total - left
    return total, (left - (total - added)) + (right - added)


@inlined
def _add(tally: Tally, gene: Any, value: float) -> None:
    """NaN changes nothing."""
    low, high = tally[gene, _LOW], tally[gene, _HIGH]
    tally[gene, _LOW] = value if value < low else low
    tally[gene, _HIGH] = value if value > high else high
    value = value if value == value else 0.0
    tally[gene, _NONZERO] += 1.0 if value != 0 else 0.0
    tally[gene, _FRACTIONAL] += 1.0 if value > np.floor(value) else 0.0
    tally[gene, _TOTAL], error = _two_sum(tally[gene, _TOTAL], value)
    tally[gene, _TOTAL + 1] += error
    square = value * value
    tally[gene, _SQUARES], error = _two_sum(tally[gene, _SQUARES], square)
    tally[gene, _SQUARES + 1] += error + fused_multiply_add(value, value, -square)


@kernel
def tally_columns(values: NDArray[np.float64], tally: Tally, n_missing: NDArray[np.int64]) -> None:
    """Add samples x genes values."""
    # Genes side by side let the compiler use vectors.
    own = empty((_WIDTH, _GENES_AT_ONCE), np.float64).T
    for first in range(0, len(tally), _GENES_AT_ONCE):
        n_genes, missing = min(_GENES_AT_ONCE, len(tally) - first), n_missing[first:]
        _copy(tally[first:], n_genes, own)
        for sample in range(len(values)):
            row = values[sample, first:]
            for gene in range(n_genes):
                _add(own, gene, row[gene])
                missing[gene] += row[gene] != row[gene]
        _copy(own, n_genes, tally[first:])


@inlined
def _copy(source: Tally, n_genes: int, target: Tally) -> None:
    for at in range(n_genes * _WIDTH):
        target[at // _WIDTH, at % _WIDTH] = source[at // _WIDTH, at % _WIDTH]


@kernel
def tally_runs(
    values: NDArray[Any], offsets: NDArray[np.int64], tally: Tally, n_missing: NDArray[np.int64]
) -> None:
    """Add a run of values for each gene."""
    for gene in range(len(tally)):
        for at in range(np.uintp(offsets[gene]), np.uintp(offsets[gene + 1])):
            _add(tally, gene, np.float64(values[at]))
            if values[at] != values[at]:
                n_missing[gene] += 1


@kernel
def tally_values(
    values: NDArray[Any],
    columns: NDArray[Any],
    gene_of: NDArray[np.int32],
    tally: Tally,
    n_missing: NDArray[np.int64],
) -> None:
    """Add values to the rows of their columns' genes. A gene of -1 is not in use."""
    for at in range(len(values)):
        later = columns[np.uintp(min(at + _AHEAD, len(values) - 1))]
        prefetch(tally, gene_of[np.uintp(later)] * _WIDTH)
        value, gene = np.float64(values[at]), gene_of[np.uintp(columns[at])]
        if gene < 0:
            continue
        if value == value:
            _add(tally, np.uintp(gene), value)
        else:
            n_missing[gene] += 1


@kernel
def merge_tallies(part: Tally, tally: Tally) -> None:
    keep_loops_plain()
    for gene in range(len(tally)):
        tally[gene, _NONZERO] += part[gene, _NONZERO]
        tally[gene, _FRACTIONAL] += part[gene, _FRACTIONAL]
        tally[gene, _LOW] = min(part[gene, _LOW], tally[gene, _LOW])
        tally[gene, _HIGH] = max(part[gene, _HIGH], tally[gene, _HIGH])
        for column in (_TOTAL, _SQUARES):
            tally[gene, column], error = _two_sum(tally[gene, column], part[gene, column])
            tally[gene, column + 1] += error + part[gene, column + 1]


@kernel
def fill_statistics(
    tally: Tally, n_missing: NDArray[np.int64], n_samples: int, statistics: NDArray[np.float64]
) -> None:
    """Fill a row each with the genes' numbers of observed, of nonzero and of fractional values,
    their minimum, maximum, mean and standard deviation. Values that were not tallied are zeros.
    """
    keep_loops_plain()
    for gene in range(len(tally)):
        count, low, high = float(n_samples - n_missing[gene]), tally[gene, _LOW], tally[gene, _HIGH]
        if tally[gene, _NONZERO] < count:
            low, high = min(low, 0.0), max(high, 0.0)
        total, total_error = _two_sum(tally[gene, _TOTAL], tally[gene, _TOTAL + 1])
        squares, squares_error = _two_sum(tally[gene, _SQUARES], tally[gene, _SQUARES + 1])
        mean = total / count
        mean_error = (fused_multiply_add(-count, mean, total) + total_error) / count
        errors = squares_error - mean * total_error - total * mean_error
        deviations = fused_multiply_add(-mean, total, squares) + errors
        # The two ends alone give this much, even if they differ only in their last bits.
        deviations = max(deviations, (high - low) * (high - low) / 2) if high > low else 0.0
        statistics[0, gene], statistics[1, gene] = count, tally[gene, _NONZERO]
        statistics[2, gene], statistics[3, gene] = tally[gene, _FRACTIONAL], low
        statistics[4, gene], statistics[5, gene] = high, mean
        statistics[6, gene] = math.sqrt(deviations / (count - 1))
