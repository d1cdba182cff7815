"""GSVA's empirical ranking, at the cost of a sample's nonzero values.

A zero has the same share of the cohort at or under it in every sample. So the genes are put once
in the order that they have when all are zero; a sample then only moves its nonzero genes. A
*slot* is a place in that order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import choose, keep_loops_plain, prefetch
from setwise.kernels.jit import kernel
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.network import add_row, copy_row
from setwise.kernels.nonzero import Offsets
from setwise.kernels.scratch import empty

# Values whose counts are asked for in advance.
_AHEAD = 24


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
    keep_loops_plain()
    for at in range(len(genes)):
        prefetch(by_gene, cursors[np.uintp(genes[np.uintp(min(at + _AHEAD, len(genes) - 1))])])
        gene = np.uintp(genes[at])
        count = by_gene[cursors[gene]]
        shares[at] = count / n_observed[gene] if count else -1.0
        cursors[gene] += 1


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
    keep_loops_plain()
    n_steps, one = len(first_slots) - 2, np.uintp(1)
    # Searches that go on: the value's rank and place, and how many slots are left.
    searches = empty((len(slot_of) + 1, 3), np.uint32)
    for sample in range(len(offsets) - 1):
        start, n_open = offsets[sample], np.uintp(0)
        for ranked in range(np.uintp(start), np.uintp(offsets[sample + 1])):
            at = np.uintp(start + order[ranked])
            step = np.uintp(np.intp(max(shares[at], 0.0) * n_steps))
            slot = first_slots[step + one]
            moves[ranked, 0], moves[ranked, 1] = slot_of[np.uintp(genes[at])], slot
            width = first_slots[step] - slot
            searches[n_open, 0], searches[n_open, 1], searches[n_open, 2] = ranked, at, width
            n_open += np.uintp(width != 0)
        # They bisect in turns, so that their reads overlap and no branch depends on a value.
        while n_open:
            n_before, n_open = n_open, np.uintp(0)
            for search in range(n_before):
                rank, place, left = searches[search, 0], searches[search, 1], searches[search, 2]
                first, half = np.intp(moves[rank, 1]), np.intp(left) >> 1
                middle, share = np.uintp(first + half), shares[place]
                other, is_earlier = slot_shares[middle], slot_genes[middle] < genes[place]
                is_before = (other > share) | ((other == share) & is_earlier)
                moves[rank, 1] = choose(is_before, first + left - half, first)
                searches[n_open, 0], searches[n_open, 1], searches[n_open, 2] = rank, place, half
                n_open += np.uintp(half != 0)


@kernel
def positions_after_moves(moves: NDArray[np.uint32], offsets: Offsets, tile: NDArray[Any]) -> None:
    """Fill a tile, which has a spare row, with the place of each slot's gene in 16 rankings."""
    # At first a row holds its step from the row before.
    keep_loops_plain()
    for lane in range(RANK_LANES):
        tile[0, lane], tile[1, lane] = 0, 1
    for row in range(2, len(tile)):
        copy_row(tile, 1, tile, row)
    for lane in range(len(offsets) - 1):
        for at in range(np.uintp(offsets[lane]), np.uintp(offsets[lane + 1])):
            tile[np.uintp(moves[at, 0] + 1), lane] -= 1
            tile[moves[at, 1], lane] += 1
    for row in range(1, len(tile)):
        add_row(tile, row - 1, row)

    places = empty((len(tile),), tile.dtype)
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
