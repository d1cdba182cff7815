"""Ranking within samples by groups of equal values.

A cell has thousands of detected genes but a few dozen distinct values, and only those are sorted.
Each sample's groups are a run, whose first is that of its zeros.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import LANES, load, spread, store
from setwise.kernels.nonzero import Offsets
from setwise.kernels.scratch import empty

Numbers = NDArray[np.int32]
# Fibonacci hashing (Knuth, TAOCP vol. 3, 6.4).
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def group_equal(
    bits: NDArray[np.uint64],
    offsets: Offsets,
    n_genes: int,
    table: Numbers,
    group_of: Numbers,
    group_bits: NDArray[np.uint64],
    sizes: Numbers,
    starts: Offsets,
) -> None:
    """Group each run of nonzero values by their bits. `table` is zeros, a power of two long."""
    mask, n_groups = np.uint64(len(table) - 1), 0
    for sample in range(len(offsets) - 1):
        zeros = n_groups
        group_bits[zeros], sizes[zeros] = 0, n_genes - (offsets[sample + 1] - offsets[sample])
        n_groups += 1
        for at in range(np.uintp(offsets[sample]), np.uintp(offsets[sample + 1])):
            key = bits[at]
            slot = (((key ^ (key >> np.uint64(32))) * _GOLDEN) >> np.uint64(36)) & mask
            # Earlier samples' groups have lower numbers, so their slots count as free.
            while table[slot] > zeros and group_bits[np.uintp(table[slot])] != key:
                slot = (slot + np.uint64(1)) & mask
            if table[slot] <= zeros:
                table[slot], group_bits[n_groups], sizes[n_groups] = n_groups, key, 0
                n_groups += 1
            group_of[at] = table[slot]
            sizes[np.uintp(table[slot])] += 1
        starts[sample + 1] = n_groups


@kernel
def count_below(
    values: NDArray[np.float64],
    sizes: Numbers,
    order: NDArray[np.int64],
    starts: Offsets,
    below: Numbers,
    n_observed: NDArray[np.int64],
) -> None:
    """Count the genes under each group, given the groups from the top. NaN's groups get size 0."""
    for sample in range(len(starts) - 1):
        passed = 0
        for at in range(starts[sample + 1] - 1, starts[sample] - 1, -1):
            group = np.uintp(starts[sample] + order[at])
            sizes[group] *= values[group] == values[group]
            below[group] = passed
            passed += sizes[group]
        n_observed[sample] = passed


@kernel
def lead_of_detected(
    values: NDArray[np.float64],
    sizes: Numbers,
    below: Numbers,
    starts: Offsets,
    n_observed: NDArray[np.int64],
    max_rank: int,
    leads: NDArray[np.uint32],
) -> None:
    """Fill in twice the ranks by which each group is ahead of `max_rank`, counted from the top.

    Zeros have no rank, so negative values follow the positive ones directly.
    """
    for sample in range(len(n_observed)):
        n_zeros = sizes[starts[sample]]
        for group in range(np.uintp(starts[sample]), np.uintp(starts[sample + 1])):
            n_ranked = n_observed[sample] - n_zeros * (values[group] < 0)
            lead = 2 * (max_rank - n_ranked + below[group]) + sizes[group] - 1
            leads[group] = lead * ((lead > 0) & (abs(values[group]) > 0))


@kernel
def spread_groups(
    by_group: NDArray[Any],
    group_of: Numbers,
    genes: Numbers,
    offsets: Offsets,
    starts: Offsets,
    tile: NDArray[Any],
) -> None:
    """Give each gene of a tile its group's number, for the samples that `offsets` spans."""
    # Many rows of zeros are copied at a time, as the compiler vectorises no loop over one.
    of_zeros, flat = np.zeros(64 * LANES, tile.dtype), tile.ravel()
    for lane in range(len(offsets) - 1):
        of_zeros[lane::LANES] = by_group[starts[lane]]
    for first in range(0, len(flat), len(of_zeros)):
        rows = flat[first : first + len(of_zeros)]
        for at in range(len(rows)):
            rows[at] = of_zeros[at]
    for lane in range(len(offsets) - 1):
        for at in range(np.uintp(offsets[lane]), np.uintp(offsets[lane + 1])):
            tile[np.uintp(genes[at]), lane] = by_group[np.uintp(group_of[at])]


@kernel
def sum_groups(
    by_group: NDArray[np.uint32],
    group_of: Numbers,
    genes: Numbers,
    offsets: Offsets,
    starts: Offsets,
    members: Numbers,
    set_offsets: Offsets,
    tile: NDArray[np.uint32],
    sums: NDArray[np.float64],
) -> None:
    """Fill the samples x sets `sums` with each set's sum of its genes' groups' numbers."""
    totals = empty((1, LANES), np.float64)
    for first in range(0, len(sums), LANES):
        own, rows = offsets[first : first + LANES + 1], sums[first : first + LANES]
        spread_groups(by_group, group_of, genes, own, starts[first:], tile)
        for index in range(len(set_offsets) - 1):
            total = spread(0.0)
            for member in range(np.uintp(set_offsets[index]), np.uintp(set_offsets[index + 1])):
                total = total + load(tile, members[member])
            store(totals, 0, total)
            for lane in range(len(rows)):
                rows[lane, index] = totals[0, lane]


@kernel
def count_down_groups(
    tops: NDArray[np.uint32],
    group_of: Numbers,
    genes: Numbers,
    offsets: Offsets,
    starts: Offsets,
    tile: NDArray[np.uint32],
) -> None:
    """The same, but a group's number falls by 2 from each gene to the next. It is used up."""
    of_zeros, two = np.zeros(LANES, np.uint32), np.uint32(2)
    flat = tile.ravel()
    for at in range(len(flat)):
        flat[at] = 1
    for lane in range(len(offsets) - 1):
        of_zeros[lane] = tops[starts[lane]]
        for at in range(np.uintp(offsets[lane]), np.uintp(offsets[lane + 1])):
            group = np.uintp(group_of[at])
            tile[np.uintp(genes[at]), lane] = tops[group]
            tops[group] -= min(two, tops[group])
    # All numbers are even, so a 1 still marks a zero.
    for gene in range(len(tile)):
        for lane in range(LANES):
            is_zero = np.uint32(tile[gene, lane] == 1)
            tile[gene, lane] += is_zero * (of_zeros[lane] - np.uint32(1))
            of_zeros[lane] -= two * is_zero
