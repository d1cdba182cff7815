"""GSVA's empirical ranking, at the cost of a sample's nonzero values.

A zero has the same share of the cohort at or under it in every sample. So the genes are put once
in the order that they have when all are zero; a sample then only moves its nonzero genes. A
*slot* is a place in that order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.nonzero import Offsets


@kernel
def count_within_runs(
    values: NDArray[Any],
    order: NDArray[np.int64],
    offsets: Offsets,
    n_observed: NDArray[np.float64],
    counts: NDArray[np.uint32],
    zero_counts: NDArray[np.int64],
) -> None:
    """Count a gene's values that are at most each of its nonzero ones, and at most 0.

    A missing value gets 0. `order` has each run's places from the top.
    """
    for gene in range(len(offsets) - 1):
        start, stop = offsets[gene], offsets[gene + 1]
        own, places, own_counts = values[start:stop], order[start:stop], counts[start:stop]
        n_present, n_positive = 0, 0
        for at in range(len(own)):
            n_present += own[at] == own[at]
            n_positive += own[at] > 0
        top = int(n_observed[gene])
        zero_counts[gene] = top - n_positive
        before, count = np.nan, 0
        for rank in range(len(own)):
            place = np.uintp(places[rank])
            at_most = (top if rank < n_positive else n_present) - rank
            count = count if own[place] == before else max(at_most, 0)
            own_counts[place], before = count, own[place]


@kernel
def fill_shares(
    counts: NDArray[np.uint32],
    genes: NDArray[np.int32],
    n_observed: NDArray[np.float64],
    shares: NDArray[np.float64],
) -> None:
    """Missing values get -1, which ranks last."""
    for at in range(len(counts)):
        shares[at] = counts[at] / n_observed[np.uintp(genes[at])] if counts[at] else -1.0


@kernel
def positions_among_zeros(
    shares: NDArray[np.float64],
    genes: NDArray[np.int32],
    order: NDArray[np.int64],
    offsets: Offsets,
    slot_of: NDArray[np.int32],
    slot_genes: NDArray[np.int32],
    slot_shares: NDArray[np.float64],
    first_slots: NDArray[np.int32],
    positions: NDArray[Any],
    zeros_before: NDArray[Any],
) -> None:
    """Fill a tile with the place of each slot's gene, for the samples that `offsets` spans.

    Args:
        shares: Each sample's run of the shares of its nonzero `genes`, with their `order`.
        slot_of: By gene.
        slot_genes: By slot; so is `slot_shares`, which ends with minus infinity.
        first_slots: For equal steps of a share from 0 to 1, a slot at or before its own.
        positions: Zeros, with a spare row; so is `zeros_before`, for scratch.
    """
    n_steps = len(first_slots) - 1
    slots = np.empty(offsets[-1] - offsets[0], np.uint32)
    for lane in range(len(offsets) - 1):
        start, slot = offsets[lane], np.uintp(0)
        for ranked in range(np.uintp(start), np.uintp(offsets[lane + 1])):
            at = np.uintp(start + order[ranked])
            share, gene = shares[at], genes[at]
            slot = max(slot, np.uintp(first_slots[np.uintp(max(share, 0.0) * n_steps)]))
            while slot_shares[slot] > share or (
                slot_shares[slot] == share and slot_genes[slot] < gene
            ):
                slot += np.uintp(1)
            slots[ranked - np.uintp(offsets[0])] = slot
            positions[slot, lane] += 1
            zeros_before[np.uintp(slot_of[np.uintp(gene)]), lane] = 1

    n_zeros, n_moved = np.zeros(RANK_LANES, positions.dtype), np.zeros(RANK_LANES, positions.dtype)
    for row in range(len(positions)):
        for lane in range(RANK_LANES):
            n_moved[lane] += positions[row, lane]
            positions[row, lane] = n_zeros[lane] + n_moved[lane]
        for lane in range(RANK_LANES):
            is_moved = zeros_before[row, lane]
            zeros_before[row, lane] = n_zeros[lane]
            n_zeros[lane] += 1 - is_moved

    for lane in range(len(offsets) - 1):
        start = offsets[lane]
        for rank in range(offsets[lane + 1] - start):
            gene = np.uintp(genes[np.uintp(start + order[np.uintp(start + rank)])])
            slot = slots[np.uintp(start + rank - offsets[0])]
            positions[np.uintp(slot_of[gene]), lane] = rank + zeros_before[slot, lane]
