"""Each gene's distribution across a cohort, estimated with a Gaussian kernel.

Last bits decide ties between genes, so the operations keep the order of the formula.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import (
    LANES,
    add_product,
    greatest,
    least,
    least_halves,
    load,
    look_up_stored,
    magnitude,
    spread,
    store,
    times_sign,
)
from setwise.kernels.scratch import empty, zeros

# GSVA's table has this many steps up to this argument.
_N_STEPS, _REACH = 10_000, 10
# From this step on, Phi is 1 in double precision.
_LAST_STEP = 8300
# Added to a number of steps, this leaves its fraction in a double's low 32 bits, and the whole
# steps above these.
_SHIFT = 2.0**20
# In units of the last of those bits: far more than a product and the formula's quotients differ.
_DOUBT = 4


@cache
def normal_table() -> NDArray[np.float64]:
    """Phi less 1/2, which is exact, at the multiples of 0.001. GSVA rounds towards zero."""
    arguments = np.arange(_LAST_STEP + 1) * _REACH / _N_STEPS / math.sqrt(2)
    return 1 - np.array([math.erfc(argument) for argument in arguments.tolist()]) / 2 - 0.5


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
    keep_loops_plain()
    xs, ys = zeros((len(block), LANES), np.float64), zeros((len(cohort), LANES), np.float64)
    steps = empty((len(block), LANES), np.float64)
    scales, nearest = zeros((1, LANES), np.float64), empty((1, LANES), np.float64)
    half, shift = spread(0.5), spread(_SHIFT + _DOUBT / 2**32)
    lowest, highest = spread(_SHIFT + 0.5), spread(_SHIFT + _LAST_STEP + 0.5)
    for first in range(0, block.shape[1], LANES):
        n_lanes = min(LANES, block.shape[1] - first)
        _fill_tile(block, first, n_lanes, xs)
        _fill_tile(cohort, first, n_lanes, ys)
        for lane in range(n_lanes):
            scales[0, lane] = _N_STEPS / _REACH / bandwidths[first + lane]
        totals = zeros((len(block), LANES), np.float64)
        for other in range(len(cohort)):
            y, scale, start = load(ys, other), load(scales, 0), other + 1 if is_cohort else 0
            fractions = lowest
            for row in range(start, len(block)):
                distance = add_product(shift, magnitude(load(xs, row) - y), scale)
                distance = least(greatest(distance, lowest), highest)
                store(steps, row, distance)
                fractions = least_halves(fractions, distance)
            store(nearest, 0, fractions)
            for lane in range(n_lanes):
                # So near a step, only the formula's own rounding tells the side.
                if np.float64(nearest[0, lane]).view(np.int64) & 2**32 - 1 < 2 * _DOUBT:
                    for row in range(start, len(block)):
                        gap = abs(xs[row, lane] - ys[other, lane])
                        exact = gap / bandwidths[first + lane] / _REACH * _N_STEPS
                        steps[row, lane] = _SHIFT + np.floor(
                            exact if exact < _LAST_STEP else _LAST_STEP
                        )
            own_total = load(totals, other) + half if is_cohort else half
            for row in range(start, len(block)):
                excess = times_sign(look_up_stored(table, steps, row), load(xs, row) - y)
                store(totals, row, load(totals, row) + (half + excess))
                own_total = own_total + (half - excess)
            if is_cohort:
                store(totals, other, own_total)
        for row in range(len(block)):
            for lane in range(n_lanes):
                sums[row, first + lane] = totals[row, lane]


@inlined
def _fill_tile(
    values: NDArray[np.float64], first: int, n_lanes: int, tile: NDArray[np.float64]
) -> None:
    keep_loops_plain()
    for row in range(len(values)):
        for lane in range(n_lanes):
            # At infinity, a missing value adds exactly 0 to every other value's sum.
            value = values[row, first + lane]
            tile[row, lane] = value if value == value else np.inf
