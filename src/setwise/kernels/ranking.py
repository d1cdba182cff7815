"""Ranking from the highest value down. Equal values keep their order, and NaN comes last."""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import inlined, kernel, read_only
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.network import add_row
from setwise.kernels.scratch import empty, zeros

# A key is a float32's bits. An entry of the sort is a key's leading bits, then a place.
_LARGEST, _MANTISSA, _PLACE_BITS = 2**31 - 1, 23, 31
# The most bits that one pass sorts by: its counts must stay in the cache.
_DIGIT = 11
# Two passes do if they cut each power of two this much finer than the run is long.
_SPARE_BITS = 1
# For each value. Beyond that, insertion is slower than sorting again.
_MOST_MOVES = 8


def descending_order(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Give each row's columns from its highest value to its lowest."""
    offsets = np.arange(len(values) + 1) * values.shape[1]
    return descending_runs(values.ravel(), offsets).reshape(values.shape)


def descending_runs(values: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """The same for runs of any lengths, end to end. Places count from the start of each run.

    A radix sort orders them by their leading bits, and insertion moves the few that these do not
    tell apart. Where those are many, numpy sorts the run again.
    """
    order, in_order = np.empty(len(values), np.int64), np.empty(len(offsets) - 1, bool)
    values = read_only(values)
    _sort_runs(values, offsets, np.diff(offsets).max(initial=0), order, in_order)
    for run in np.flatnonzero(~in_order):
        places = order[offsets[run] : offsets[run + 1]]
        places[:] = places[np.argsort(-values[offsets[run] + places], kind="stable")]
    return order


@kernel
def _sort_runs(
    values: NDArray[Any],
    offsets: NDArray[np.int64],
    longest: int,
    order: NDArray[np.int64],
    in_order: NDArray[np.bool_],
) -> None:
    keys, spare = empty((longest,), np.int32), empty((longest,), np.int64)
    for run in range(len(in_order)):
        own, places = values[offsets[run] : offsets[run + 1]], order[offsets[run] :]
        low, high, gap = np.int32(_LARGEST), np.int32(-_LARGEST), np.uint32(_LARGEST)
        for at in range(len(own)):
            value = np.float32(own[at])
            size = np.int32(np.float32(value).view(np.int32) & _LARGEST)
            key = np.int32(-size if value > 0 else size if value == value else _LARGEST)
            keys[at], low, high = key, key if key < low else low, key if key > high else high
            gap = min(gap, np.uint32(size - 1))
        # A power of two stays between zero and its neighbours, so that leading bits part them.
        unused = max(np.intp(gap) - (1 << _MANTISSA), 0)
        lowest, highest = _closed_up(low, unused), _closed_up(high, unused)
        size_bits, key_bits = 64 - leading_zeros(len(own)), 64 - leading_zeros(highest - lowest)
        digit = min(size_bits, _DIGIT)
        n_passes = 2 if key_bits - _MANTISSA + size_bits + _SPARE_BITS <= 2 * digit else 3
        dropped, mask = max(key_bits - n_passes * digit, 0), (1 << digit) - 1
        cursors = zeros((3, mask + 1), np.uint32)
        source, target = (places, spare) if n_passes == 2 else (spare, places)
        for at in range(len(own)):
            leading = (_closed_up(keys[at], unused) - lowest) >> dropped
            source[at] = leading << _PLACE_BITS | at
            cursors[0, np.uintp(leading & mask)] += 1
            cursors[1, np.uintp(leading >> digit & mask)] += 1
            if n_passes == 3:
                cursors[2, np.uintp(leading >> 2 * digit)] += 1
        for turn in range(n_passes):
            _distribute(source, len(own), _PLACE_BITS + turn * digit, mask, cursors[turn], target)
            source, target = target, source
        in_order[run] = _settle(own, places)


@inlined
def _closed_up(key: Any, unused: Any) -> Any:
    """Leave out the unused keys on both sides of zero, which are most of them."""
    return key - (np.intp(key > 0) - np.intp(key < 0)) * unused


@inlined
def _distribute(source: Any, size: int, shift: int, mask: int, cursors: Any, target: Any) -> None:
    """Copy entries in the order of one digit. `cursors` starts as the counts of its values."""
    keep_loops_plain()
    total = 0
    for digit in range(mask + 1):
        cursors[digit], total = total, total + cursors[digit]
    for at in range(size):
        entry = source[at]
        own = np.uintp(entry >> shift & mask)
        place = cursors[own]
        target[place], cursors[own] = entry, place + 1


@inlined
def _settle(values: NDArray[Any], places: NDArray[np.int64]) -> bool:
    """Cut entries down to places, and sort these by insertion. Tell whether that was finished."""
    keep_loops_plain()
    moves_left, lowest = _MOST_MOVES * len(values), np.inf
    for at in range(len(values)):
        places[at] = place = places[at] & (1 << _PLACE_BITS) - 1
        value = values[np.uintp(place)]
        if value > lowest:
            while at and moves_left > 0 and value > values[np.uintp(places[at - 1])]:
                places[at], at, moves_left = places[at - 1], at - 1, moves_left - 1
            places[at] = place
        else:
            lowest = value
    return moves_left > 0 or len(values) == 0


@kernel
def fill_log_odds(
    values: NDArray[np.float64],
    sums: NDArray[np.float64],
    n_observed: NDArray[np.float64],
    log_odds: NDArray[np.float64],
) -> None:
    """The statistic that GSVA ranks. Its rounding ties some genes whose shares differ."""
    for row in range(values.shape[0]):
        for gene in range(values.shape[1]):
            share = np.nan if np.isnan(values[row, gene]) else sums[row, gene] / n_observed[gene]
            log_odds[row, gene] = -math.log((1 - share) / share)


def rank_powers(n_genes: int, exponent: float) -> NDArray[np.float64]:
    """Tabulate r^exponent for r from 0 to `n_genes`, up to a factor."""
    # Dividing by a power of two keeps whole powers exact, and large ones from overflowing.
    return (np.arange(n_genes + 1) / 2.0 ** n_genes.bit_length()) ** exponent


def new_positions(n_genes: int, spare: int = 0) -> NDArray[Any]:
    """A tile for each gene's place in 16 rankings, in the narrowest type that holds it."""
    return np.zeros((n_genes + spare, RANK_LANES), np.uint16 if n_genes <= 1 << 16 else np.uint32)


@kernel
def positions_from_order(order: NDArray[np.int64], positions: NDArray[Any]) -> None:
    for lane in range(order.shape[0]):
        for place in range(order.shape[1]):
            positions[np.uintp(order[lane, place]), lane] = place


@kernel
def positions_from_levels(levels: NDArray[Any], top: int, positions: NDArray[Any]) -> None:
    """Rank a tile of whole numbers from 0 to `top` by counting, which needs no sort."""
    # A level is counted a row lower than it is read, so that the sums leave it out of its own.
    next_place = zeros((top + 2, RANK_LANES), positions.dtype)
    for gene in range(len(levels)):
        for lane in range(RANK_LANES):
            next_place[levels[gene, lane], lane] += 1
    # A sum that wraps around has passed all genes, so it is never used.
    for level in range(top + 1, 0, -1):
        add_row(next_place, level, level - 1)
    for gene in range(len(levels)):
        for lane in range(RANK_LANES):
            row = np.intp(levels[gene, lane]) + 1
            positions[gene, lane] = next_place[row, lane]
            next_place[row, lane] += 1
