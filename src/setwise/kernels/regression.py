"""Regressing a sample's values on each set's weights, from its nonzero values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel, reordering_kernel
from setwise.kernels.lanes import LANES, load, spread, store
from setwise.kernels.nonzero import Offsets

Values = NDArray[np.float64]
# Squared deviations under this share of the squares themselves are rounding errors.
_FLAT_VALUES, FLAT_WEIGHTS = 1e-24, 1e-12
# An exact fit has a large t, but a finite one.
_LEAST_UNEXPLAINED = 2.0**-52
# Within these limits, Hill's series gives a p-value to nine digits.
_FEWEST_DEGREES, _MOST_T_SQUARED_PER_DEGREE = 200, 0.1


def new_tile(n_rows: int, value: float) -> Values:
    """Give a tile whose rows are whole cache lines, which halves the lines that are touched."""
    room = np.full((n_rows + 1) * LANES, value)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + n_rows * LANES].reshape(n_rows, LANES)


@kernel
def mark_nonzero(data: NDArray[Any], columns: NDArray[Any], is_seen: NDArray[np.bool_]) -> None:
    """Mark the columns in which a CSR matrix has a value that is neither 0 nor missing."""
    n_marks = 0
    for at in range(len(data)):
        n_marks += abs(data[at]) > 0
    # Mostly every stored value counts, and this loop has half the work.
    if n_marks == len(data):
        for at in range(len(data)):
            is_seen[np.uint32(columns[at])] = True
        return
    for at in range(len(data)):
        is_seen[np.uint32(columns[at])] |= abs(data[at]) > 0


@reordering_kernel
def sample_moments(values: Values, offsets: Offsets, n_genes: int, moments: Values) -> None:
    """Fill rows with each sample's number of observed genes, mean, and squared deviations."""
    for sample in range(len(offsets) - 1):
        own = values[offsets[sample] : offsets[sample + 1]]
        n_missing, total, squares = 0, 0.0, 0.0
        for at in range(len(own)):
            n_missing += own[at] != own[at]
            total += own[at] if own[at] == own[at] else 0.0
        mean = total / (n_genes - n_missing)
        for at in range(len(own)):
            deviation = own[at] - mean
            squares += deviation * deviation if own[at] == own[at] else 0.0
        squares += (n_genes - len(own)) * mean * mean
        moments[0, sample], moments[1, sample] = n_genes - n_missing, mean
        moments[2, sample] = squares


@kernel
def weighted_sums(
    values: Values,
    genes: NDArray[np.int32],
    offsets: Offsets,
    row_of: NDArray[np.int32],
    members: NDArray[np.int32],
    set_offsets: Offsets,
    weights: Values,
    background: float,
    tile: Values,
    sums: Values,
) -> None:
    """Fill samples x sets with the sum of value x weight over each set. A missing value adds 0.

    Args:
        values: A run for each sample, of its `genes`. Other genes have the value `background`.
        row_of: Each gene's row of the tile, to which `members` point.
        tile: Holds `background`, before and after.
    """
    totals = np.empty((1, LANES))
    for first in range(0, len(sums), LANES):
        n_lanes = min(LANES, len(sums) - first)
        for lane in range(n_lanes):
            for at in range(np.uintp(offsets[first + lane]), np.uintp(offsets[first + lane + 1])):
                value = values[at]
                tile[np.uint32(row_of[np.uint32(genes[at])]), lane] = value if value == value else 0
        for index in range(len(set_offsets) - 1):
            total = spread(0.0)
            for member in range(np.uintp(set_offsets[index]), np.uintp(set_offsets[index + 1])):
                total = total + load(tile, np.uint32(members[member])) * spread(weights[member])
            store(totals, 0, total)
            for lane in range(n_lanes):
                sums[first + lane, index] = totals[0, lane]
        for row in range(len(tile)):
            store(tile, row, spread(background))


@kernel
def slope_t(moments: Values, weight_sums: Values, weight_squares: Values, sums: Values) -> None:
    """Turn `sums` into the t of each slope; NaN where the values or the weights are all equal.

    The weights' sums are over the observed genes, with a row for each sample or one for all.
    """
    for sample in range(len(sums)):
        n, mean, squares = moments[0, sample], moments[1, sample], moments[2, sample]
        row = min(sample, len(weight_sums) - 1)
        totals, own_squares, own = weight_sums[row], weight_squares[row], sums[sample]
        varies = n > 2 and squares > _FLAT_VALUES * n * mean * mean
        sd = math.sqrt(squares) if varies else np.nan
        for index in range(len(own)):
            deviations = own_squares[index] - totals[index] * totals[index] / n
            r = (own[index] - mean * totals[index]) / (sd * math.sqrt(deviations))
            t = r * math.sqrt((n - 2) / max((1 - r) * (1 + r), _LEAST_UNEXPLAINED))
            own[index] = t if deviations > FLAT_WEIGHTS * own_squares[index] else np.nan


@inlined
def _small_log1p(x: float) -> float:
    """To the last digits for x up to 0.1. Unlike the library's, this series is vectorised."""
    z = x / (2 + x)
    s = z * z
    return 2 * z * (1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * (1 / 11))))))


@kernel
def t_tails(t: Values, degrees: Values, p_values: Values) -> int:
    """Fill in two-sided p-values, given each row's degrees of freedom. Gives how many are -1.

    Those are beyond the reach of the series, which turns t into a normal deviate (Hill 1970,
    doi:10.1145/355598.355599).
    """
    n_left = 0
    for row in range(len(t)):
        n, own_t, own = degrees[row], t[row], p_values[row]
        b = 48 * (n - 0.5) ** 2
        for at in range(len(own)):
            y = (n - 0.5) * _small_log1p(own_t[at] * own_t[at] / n)
            series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b) + y + 3
            own[at] = (series / b + 1) * math.sqrt(y / 2)
        reach = _MOST_T_SQUARED_PER_DEGREE * n if n >= _FEWEST_DEGREES else -1.0
        for at in range(len(own)):
            is_beyond = own_t[at] * own_t[at] > reach
            own[at] = -1.0 if is_beyond else math.erfc(own[at])
            n_left += is_beyond
    return n_left
