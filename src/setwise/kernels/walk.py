"""GSVA's walk down a ranking, for every set and 16 samples at a time.

The walk's extremes lie just before and after a set's members, so k steps replace all p.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import kernel
from setwise.kernels.lanes import (
    LANES,
    RANK_LANES,
    greatest,
    is_below,
    least,
    load,
    look_up,
    magnitude,
    spread,
    store,
)
from setwise.kernels.network import RUN, copy_row, sort_lanes
from setwise.kernels.ranking import rank_powers
from setwise.kernels.scratch import empty

SCORE_TYPES = ("difference", "kuiper", "max_deviation")


def rank_weights(n_genes: int, exponent: float) -> NDArray[np.float64]:
    """Tabulate |p/2 - r|^exponent by |p - 2r|, up to a factor. Empty when the exponent is 1."""
    return np.empty(0) if exponent == 1 else rank_powers(n_genes, exponent)


@kernel
def walk_sets(
    positions: NDArray[Any],
    n_observed: NDArray[np.float64],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    weights: NDArray[np.float64],
    score_type: int,
    scores: NDArray[np.float64],
) -> None:
    """Fill `scores` (samples x sets) for the samples of one tile.

    Args:
        positions: A tile with a row per gene: its place from the top of each sample's ranking,
            from 0. Missing genes come after the observed ones.
        n_observed: A tile of one row: how many genes each sample ranks.
        members: The sets' genes, end to end.
        offsets: Where each set starts in `members`, and the end.
        weights: From `rank_weights`.
        score_type: An index into SCORE_TYPES.
        scores: A row for each of the first lanes.
    """
    keep_loops_plain()
    largest = 0
    for index in range(len(offsets) - 1):
        largest = max(largest, offsets[index + 1] - offsets[index])
    places = empty((largest + RUN, RANK_LANES), positions.dtype)
    padding = empty((1, RANK_LANES), positions.dtype)
    climbed, extremes = empty((largest, LANES), np.float64), empty((3, LANES), np.float64)
    is_plain = len(weights) == 0
    for lane in range(RANK_LANES):
        padding[0, lane] = len(positions) - 1
        is_plain &= n_observed[0, lane] == len(positions)
    zero, one = spread(0.0), spread(1.0)

    for index in range(len(offsets) - 1):
        start, size = offsets[index], offsets[index + 1] - offsets[index]
        n_runs = (size + RUN - 1) // RUN
        for step in range(size):
            copy_row(positions, members[np.uintp(start + step)], places, step)
        for step in range(size, n_runs * RUN):
            copy_row(padding, 0, places, step)
        sort_lanes(places, n_runs)

        for half in range((len(scores) + LANES - 1) // LANES):
            observed = load(n_observed, half)
            middle = observed * spread(0.5)
            total, outside = zero, observed
            if is_plain:
                outside = observed - spread(size)
                for step in range(size):
                    total = total + magnitude(load(places, 2 * step + half) - middle)
                    store(climbed, step, total)
            else:
                for step in range(size):
                    place = load(places, 2 * step + half)
                    weight, is_present = magnitude(place - middle), is_below(place, observed)
                    if len(weights):
                        weight = look_up(weights, 0, least(weight + weight, observed))
                    total, outside = total + weight * is_present, outside - is_present
                    store(climbed, step, total)

            # Heights are scaled by total * outside. That saves the divisions, and with whole
            # weights it is exact, so that equal deviations above and below zero are found equal.
            above, below, rise, passed = zero, zero, zero, zero
            for step in range(size):
                fall = least(load(places, 2 * step + half) - passed, outside) * total
                below = greatest(below, fall - rise)
                rise = load(climbed, step) * outside
                above = greatest(above, rise - fall)
                passed = passed + one

            store(extremes, 0, above)
            store(extremes, 1, below)
            store(extremes, 2, total * outside)
            for lane in range(min(LANES, len(scores) - half * LANES)):
                up, down, scale = extremes[0, lane], extremes[1, lane], extremes[2, lane]
                if score_type == 0:
                    height = up - down
                elif score_type == 1:
                    height = up + down
                else:
                    height = up if up > down else -down
                scores[half * LANES + lane, index] = height / scale if scale > 0 else np.nan
