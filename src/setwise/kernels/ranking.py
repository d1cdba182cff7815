"""Ranking from the highest value down. Equal values keep their order, and NaN comes last."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import RANK_LANES

_LARGEST = np.iinfo(np.int64).max


def descending_order(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Give each row's columns from its highest value to its lowest.

    numpy's vectorised sort is several times faster than any argsort, so the column rides in the
    low bits of the key. The few rows in which those bits mattered are put right afterwards.
    """
    column_bits = (1 << values.shape[1].bit_length()) - 1
    order = np.empty(values.shape, np.int64)
    # One array type, so that the kernels compile once.
    values = np.ascontiguousarray(values).view()
    values.flags.writeable = False
    _pack(values, column_bits, order)
    order.sort(axis=1)
    for row, columns in zip(values, order, strict=True):
        if not _unpack(row, column_bits, columns):
            columns[:] = columns[np.argsort(-row[columns], kind="stable")]
    return order


@kernel
def _pack(values: NDArray[np.float64], column_bits: int, keys: NDArray[np.int64]) -> None:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            # Subtracting from zero also makes -0 and 0 one key.
            negated = np.float64(0.0 - values[row, column])
            bits = negated.view(np.int64)
            key = bits ^ ((bits >> 63) & _LARGEST) if negated == negated else _LARGEST
            keys[row, column] = (key & ~column_bits) | column


@kernel
def _unpack(values: NDArray[np.float64], column_bits: int, keys: NDArray[np.int64]) -> bool:
    """Turn keys into columns, and tell whether these are in order."""
    in_order, before = True, np.inf
    for place in range(len(keys)):
        keys[place] &= column_bits
        value = values[np.uintp(keys[place])]
        in_order &= not value > before
        before = value
    return in_order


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


def new_positions(n_genes: int) -> NDArray[Any]:
    """A tile for each gene's place in 16 rankings, in the narrowest type that holds it."""
    return np.zeros((n_genes, RANK_LANES), np.uint16 if n_genes <= 1 << 16 else np.uint32)


@kernel
def positions_from_order(order: NDArray[np.int64], positions: NDArray[Any]) -> None:
    for lane in range(order.shape[0]):
        for place in range(order.shape[1]):
            positions[np.uintp(order[lane, place]), lane] = place


@kernel
def positions_from_levels(levels: NDArray[Any], top: int, positions: NDArray[Any]) -> None:
    """Rank a tile of whole numbers from 0 to `top` by counting, which needs no sort."""
    next_place = np.zeros((top + 1, RANK_LANES), positions.dtype)
    for gene in range(len(levels)):
        for lane in range(RANK_LANES):
            next_place[levels[gene, lane], lane] += 1
    for lane in range(RANK_LANES):
        passed = 0
        for level in range(top, -1, -1):
            # A count that wraps around belongs to the only level in use, so it is never added.
            count = next_place[level, lane]
            next_place[level, lane] = passed
            passed += count
    for gene in range(len(levels)):
        for lane in range(RANK_LANES):
            level = levels[gene, lane]
            positions[gene, lane] = next_place[level, lane]
            next_place[level, lane] += 1
