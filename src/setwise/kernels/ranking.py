"""Ranking from the highest value down. Equal values keep their order, and NaN comes last."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel, read_only
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.network import add_row

_LARGEST = np.iinfo(np.int64).max


def descending_order(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Give each row's columns from its highest value to its lowest."""
    offsets = np.arange(len(values) + 1) * values.shape[1]
    return descending_runs(values.ravel(), offsets).reshape(values.shape)


def descending_runs(values: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """The same for runs of any lengths, end to end. Places count from the start of each run.

    numpy's vectorised sort is several times faster than any argsort, so the place rides in the
    low bits of the key. The few runs in which those bits mattered are put right afterwards.
    """
    place_bits = (1 << int(np.diff(offsets).max(initial=0)).bit_length()) - 1
    order, in_order = np.empty(len(values), np.int64), np.empty(len(offsets) - 1, bool)
    values = read_only(values)
    _pack(values, offsets, place_bits, order)
    bounds = offsets.tolist()
    for start, stop in pairwise(bounds):
        order[start:stop].sort()
    _unpack(values, offsets, place_bits, order, in_order)
    for run in np.flatnonzero(~in_order):
        places = order[bounds[run] : bounds[run + 1]]
        places[:] = places[np.argsort(-values[bounds[run] + places], kind="stable")]
    return order


@kernel
def _pack(
    values: NDArray[Any], offsets: NDArray[np.int64], place_bits: int, keys: NDArray[np.int64]
) -> None:
    for run in range(len(offsets) - 1):
        own, own_keys = values[offsets[run] : offsets[run + 1]], keys[offsets[run] :]
        for place in range(len(own)):
            # Subtracting from zero also makes -0 and 0 one key.
            negated = np.float64(0.0 - own[place])
            bits = negated.view(np.int64)
            key = bits ^ ((bits >> 63) & _LARGEST) if negated == negated else _LARGEST
            own_keys[place] = (key & ~place_bits) | place


@kernel
def _unpack(
    values: NDArray[Any],
    offsets: NDArray[np.int64],
    place_bits: int,
    keys: NDArray[np.int64],
    in_order: NDArray[np.bool_],
) -> None:
    """Turn keys into places, and tell for each run whether these are in order."""
    for run in range(len(offsets) - 1):
        own, own_keys = values[offsets[run] : offsets[run + 1]], keys[offsets[run] :]
        is_sorted, before = True, np.inf
        for place in range(len(own)):
            own_keys[place] &= place_bits
            value = own[np.uintp(own_keys[place])]
            is_sorted &= not value > before
            before = value
        in_order[run] = is_sorted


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
    next_place = np.zeros((top + 2, RANK_LANES), positions.dtype)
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
