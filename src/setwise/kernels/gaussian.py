"""Each gene's distribution across a cohort, estimated with a Gaussian kernel.

Last bits decide ties between genes, so the operations keep the order of the formula.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import LANES, greatest, least, load, look_up, spread, store

# The table has this many steps up to this argument, from which on Phi is 1 in double precision.
_LAST_STEP = 10_000
_LAST_ARGUMENT = 10


@cache
def normal_table() -> NDArray[np.float64]:
    """Phi at the multiples of 0.001 from -10 to 10. GSVA rounds its argument towards zero."""
    arguments = np.arange(_LAST_STEP + 1) * _LAST_ARGUMENT / _LAST_STEP / math.sqrt(2)
    upper = 1 - np.array([math.erfc(argument) for argument in arguments]) / 2
    return np.concatenate([1 - upper[:0:-1], upper])


def bandwidths_of(cohort: NDArray[np.float64], n_observed: NDArray[Any]) -> NDArray[np.float64]:
    """A quarter of each column's standard deviation, with sums in extended precision.

    With few distinct values, arguments of Phi fall exactly on the table's steps, and the last bit
    of the bandwidth picks the side. This rounding picks the side that R does.
    """
    total = np.sum if (n_observed == len(cohort)).all() else np.nansum
    mean = (total(cohort, axis=0, dtype=np.longdouble) / n_observed).astype(np.float64)
    variance = total(np.square(cohort - mean), axis=0, dtype=np.longdouble) / (n_observed - 1)
    return np.sqrt(variance.astype(np.float64)) / 4


@kernel
def gaussian_sums(
    block: NDArray[np.float64],
    cohort: NDArray[np.float64],
    is_cohort: bool,
    bandwidths: NDArray[np.float64],
    table: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    """Sum Phi((x - y) / bandwidth) over the cohort's observed y, for each x of the block.

    Both are samples x genes. If the block is the cohort, one look-up serves both ends of a pair.
    """
    xs, ys = np.zeros((len(block), LANES)), np.zeros((len(cohort), LANES))
    totals, widths = np.empty((len(block), LANES)), np.ones((1, LANES))
    one, reach = spread(1.0), spread(_LAST_ARGUMENT)
    lowest, highest = spread(-_LAST_STEP), spread(_LAST_STEP)
    for first in range(0, block.shape[1], LANES):
        n_lanes = min(LANES, block.shape[1] - first)
        _fill_tile(block, first, n_lanes, xs)
        _fill_tile(cohort, first, n_lanes, ys)
        for lane in range(n_lanes):
            widths[0, lane] = bandwidths[first + lane]
        for row in range(len(block)):
            store(totals, row, spread(0.0))
        bandwidth = load(widths, 0)
        for other in range(len(cohort)):
            y = load(ys, other)
            own_total = load(totals, other) + spread(0.5) if is_cohort else one
            for row in range(other + 1 if is_cohort else 0, len(block)):
                steps = (load(xs, row) - y) / bandwidth / reach * highest
                phi = look_up(table, _LAST_STEP, least(greatest(steps, lowest), highest))
                store(totals, row, load(totals, row) + phi)
                own_total = own_total + (one - phi)
            if is_cohort:
                store(totals, other, own_total)
        for row in range(len(block)):
            for lane in range(n_lanes):
                sums[row, first + lane] = totals[row, lane]


@kernel
def _fill_tile(
    values: NDArray[np.float64], first: int, n_lanes: int, tile: NDArray[np.float64]
) -> None:
    for row in range(len(values)):
        for lane in range(n_lanes):
            # At infinity, a missing value adds exactly 0 to every other value's sum.
            value = values[row, first + lane]
            tile[row, lane] = value if value == value else np.inf
