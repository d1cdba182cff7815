"""GSVA's empirical ranking, at the cost of a sample's nonzero values.

A zero has the same share of the cohort at or under it in every sample. So the genes are put once
in the order that they have when all are zero; a sample then only moves its nonzero genes. A
*slot* is a place in that order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import choose
from setwise.kernels.jit import kernel
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.network import add_row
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
    by_gene: NDArray[np.uint32],
    cursors: NDArray[np.uint32],
    genes: NDArray[np.int32],
    n_observed: NDArray[np.float64],
    shares: NDArray[np.float64],
) -> None:
    """Take the next count from each gene's run, as a share. Missing values get -1, to rank last."""
    for at in range(len(genes)):
        gene = np.uintp(genes[at])
        shares[at] = by_gene[cursors[gene]]
        cursors[gene] += 1
    for at in range(len(genes)):
        shares[at] = shares[at] / n_observed[np.uintp(genes[at])] if shares[at] else -1.0


@kernel
def find_slots(
    shares: NDArray[np.float64],
    genes: NDArray[np.int32],
    order: NDArray[np.int64],
    offsets: Offsets,
    slot_of: NDArray[np.int32],
    slot_genes: NDArray[np.int32],
    slot_shares: NDArray[np.float64],
    first_slots: NDArray[np.int32],
    moves: NDArray[np.uint32],
) -> None:
    """List each sample's nonzero genes from the top: their own slot, and the one they go before.

    Args:
        shares: A run for each sample, of its nonzero `genes`, with their `order`.
        slot_of: By gene.
        slot_genes: By slot; so is `slot_shares`.
        first_slots: For equal steps of a share from 0 to 1, and one more: the first slot under it.
        moves: Filled, with a row for each value.
    """
    n_steps = len(first_slots) - 2
    for sample in range(len(offsets) - 1):
        start = offsets[sample]
        for ranked in range(np.uintp(start), np.uintp(offsets[sample + 1])):
            at = np.uintp(start + order[ranked])
            share, gene = shares[at], genes[at]
            step = np.intp(max(share, 0.0) * n_steps)
            slot = np.intp(first_slots[np.uintp(step + 1)])
            # The slots of one step are few, but for genes with equal shares.
            width = first_slots[np.uintp(step)] - slot
            while width:
                middle = np.uintp(slot + width // 2)
                other = slot_shares[middle]
                is_before = (other > share) | ((other == share) & (slot_genes[middle] < gene))
                slot = choose(is_before, slot + (width - width // 2), slot)
                width //= 2
            moves[ranked, 0], moves[ranked, 1] = slot_of[np.uintp(gene)], slot


@kernel
def positions_after_moves(moves: NDArray[np.uint32], offsets: Offsets, tile: NDArray[Any]) -> None:
    """Fill a tile, which has a spare row, with the place of each slot's gene in 16 rankings."""
    # At first a row holds its step from the row before.
    flat = tile.ravel()
    for at in range(len(flat)):
        flat[at] = at >= RANK_LANES
    for lane in range(len(offsets) - 1):
        for at in range(np.uintp(offsets[lane]), np.uintp(offsets[lane + 1])):
            tile[np.uintp(moves[at, 0] + 1), lane] -= 1
            tile[moves[at, 1], lane] += 1
    for row in range(1, len(tile)):
        add_row(tile, row - 1, row)

    places = np.empty(len(tile), tile.dtype)
    for lane in range(len(offsets) - 1):
        own = moves[offsets[lane] : offsets[lane + 1]]
        place, later = np.intp(0), np.intp(-1)
        for back in range(len(own)):
            rank = np.uintp(len(own) - 1 - back)
            slot = np.intp(own[rank, 1])
            place = choose(slot == later, place, np.intp(tile[np.uintp(slot), lane])) - 1
            places[rank], later = place, slot
        for at in range(len(own)):
            tile[own[at, 0], lane] = places[at]
