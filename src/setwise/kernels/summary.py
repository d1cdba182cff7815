"""Statistics of each gene across samples, from a tally that takes its values in any order.

Sums keep what rounding took from them. With twice the digits, their rounded results depend on
neither order nor blocks, and a variance survives the subtraction of the squared mean.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain, prefetch
from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import empty_tile, fused_multiply_add
from setwise.kernels.scratch import zeros

# A row for each gene. Each sum is followed by its rounding error.
Tally = NDArray[np.float64]
_NONZERO, _FRACTIONAL, _LOW, _HIGH, _TOTAL, _SQUARES, _WIDTH = 0, 1, 2, 3, 4, 6, 8
# Their tallies stay in the nearest cache.
GENES_AT_ONCE = 264
# Values whose genes' rows are asked for in advance.
_AHEAD = 16


def new_tally(n_genes: int) -> tuple[Tally, NDArray[np.int64]]:
    """Give an empty tally, and a count of each gene's missing values."""
    tally = empty_tile(n_genes)
    tally[:] = 0
    tally[:, _LOW], tally[:, _HIGH] = np.inf, -np.inf
    return tally, np.zeros(n_genes, np.int64)


def _two_sum(left: Any, right: Any) -> tuple[Any, Any]:
    """Knuth's: the rounded sum and its error."""
    total = left + right
    added = total - left
    return total, (left - (total - added)) + (right - added)


_compiled_two_sum = inlined(_two_sum)


@inlined
def _add(tally: Tally, gene: Any, value: float) -> None:
    """NaN changes nothing."""
    low, high = tally[gene, _LOW], tally[gene, _HIGH]
    tally[gene, _LOW] = value if value < low else low
    tally[gene, _HIGH] = value if value > high else high
    value = value if value == value else 0.0
    tally[gene, _NONZERO] += 1.0 if value != 0 else 0.0
    tally[gene, _FRACTIONAL] += 1.0 if value > np.floor(value) else 0.0
    tally[gene, _TOTAL], error = _compiled_two_sum(tally[gene, _TOTAL], value)
    tally[gene, _TOTAL + 1] += error
    square = value * value
    tally[gene, _SQUARES], error = _compiled_two_sum(tally[gene, _SQUARES], square)
    tally[gene, _SQUARES + 1] += error + fused_multiply_add(value, value, -square)


@kernel
def tally_columns(
    values: NDArray[np.float64], column: int, tally: Tally, n_missing: NDArray[np.int64]
) -> None:
    """Fill an empty tally from samples x genes values, from this column on."""
    for first in range(0, len(tally), GENES_AT_ONCE):
        # Genes side by side let the compiler use vectors.
        own, start = zeros((_WIDTH, GENES_AT_ONCE), np.float64).T, np.uintp(first)
        n_genes = np.uintp(min(GENES_AT_ONCE, len(tally) - first))
        for gene in range(GENES_AT_ONCE):
            own[gene, _LOW], own[gene, _HIGH] = np.inf, -np.inf
        for sample in range(len(values)):
            for at in range(n_genes):
                value = values[sample, np.uintp(column) + start + at]
                _add(own, at, value)
                n_missing[start + at] += value != value
        for at in range(n_genes):
            for part in range(_WIDTH):
                tally[start + at, part] = own[at, part]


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
            tally[gene, column], error = _compiled_two_sum(tally[gene, column], part[gene, column])
            tally[gene, column + 1] += error + part[gene, column + 1]


def _less_product(minuend: Any, left: Any, right: Any) -> Any:
    """Subtract a product with all its digits, which Dekker's halves of the factors keep."""
    (a, b), (c, d) = (_two_halves(factor) for factor in (left, right))
    product = left * right
    return (minuend - product) - ((a * c - product) + a * d + b * c + b * d)


def _two_halves(values: Any) -> tuple[Any, Any]:
    scaled = values * (2.0**27 + 1)
    leading = scaled - (scaled - values)
    return leading, values - leading


def statistics_of(tally: Tally, n_observed: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Give the genes' numbers of nonzero and of fractional values, their minimum, maximum, mean
    and standard deviation. Observed values that were not tallied are zeros.
    """
    n_nonzero, n_fractional, low, high, *sums = tally.T.copy()
    np.minimum(low, 0, out=low, where=n_nonzero < n_observed)
    np.maximum(high, 0, out=high, where=n_nonzero < n_observed)
    with np.errstate(all="ignore"):
        (total, total_error), (squares, squares_error) = _two_sum(*sums[:2]), _two_sum(*sums[2:])
        mean = total / n_observed
        mean_error = (_less_product(total, n_observed, mean) + total_error) / n_observed
        errors = squares_error - mean * total_error - total * mean_error
        # The two ends alone give this much, even if they differ only in their last bits.
        least = np.square(high - low) / 2
        deviations = np.maximum(_less_product(squares, mean, total) + errors, least) * (high > low)
        return [n_nonzero, n_fractional, low, high, mean, np.sqrt(deviations / (n_observed - 1))]
