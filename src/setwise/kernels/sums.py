"""Scores that are sums over a set's members, for 8 samples at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import kernel
from setwise.kernels.lanes import LANES, least, load, look_up, spread, store
from setwise.kernels.scratch import empty


@kernel
def standardise_dense(
    block: NDArray[np.float64],
    columns: NDArray[np.intp],
    scales: NDArray[np.float64],
    tile: NDArray[np.float64],
) -> None:
    """Fill a tile with some columns of up to 8 samples, standardised.

    `scales` has a row for each gene: its mean, and one over its standard deviation.
    """
    keep_loops_plain()
    starts = empty((1, LANES), np.float64)
    for lane in range(LANES):
        starts[0, lane] = min(lane, len(block) - 1) * block.shape[1]
    rows = load(starts, 0)
    for gene in range(len(scales)):
        values = look_up(block, columns[gene], rows)
        store(tile, gene, (values - spread(scales[gene, 0])) * spread(scales[gene, 1]))


@kernel
def standardise_sparse(
    values: NDArray[Any],
    columns: NDArray[Any],
    starts: NDArray[np.int64],
    gene_of: NDArray[np.int32],
    scales: NDArray[np.float64],
    tile: NDArray[np.float64],
) -> None:
    """The same from CSR arrays. A gene of -1 goes to a spare last row, which `scales` has too."""
    keep_loops_plain()
    for gene in range(len(tile)):
        store(tile, gene, spread((0 - scales[gene, 0]) * scales[gene, 1]))
    for lane in range(len(starts) - 1):
        for at in range(np.uintp(starts[lane]), np.uintp(starts[lane + 1])):
            row = min(np.uintp(gene_of[np.uintp(columns[at])]), np.uintp(len(tile) - 1))
            tile[row, lane] = (values[at] - scales[row, 0]) * scales[row, 1]


@kernel
def weighted_sums(
    tile: NDArray[np.float64],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    weights: NDArray[np.float64],
    scores: NDArray[np.float64],
) -> None:
    """Fill `scores` with each set's sum over a tile, each member with its weight."""
    keep_loops_plain()
    sums = empty((1, LANES), np.float64)
    for index in range(len(offsets) - 1):
        total = spread(0.0)
        for member in range(np.uintp(offsets[index]), np.uintp(offsets[index + 1])):
            total = total + load(tile, members[member]) * spread(weights[member])
        store(sums, 0, total)
        for lane in range(len(scores)):
            scores[lane, index] = sums[0, lane]


@kernel
def place_in_order(
    values: NDArray[np.float64],
    order: NDArray[np.int64],
    is_average: bool,
    rank_weights: NDArray[np.float64],
    heights: NDArray[np.uint32],
    weights: NDArray[np.float64],
    n_observed: NDArray[np.float64],
) -> float:
    """Fill the tiles of `summed_walks` from up to 8 samples and their genes' order from the top.

    Gives the largest magnitude among the values.
    """
    largest = 0.0
    for lane in range(len(values)):
        own, genes, count = values[lane], order[lane], values.shape[1]
        while count and np.isnan(own[genes[count - 1]]):
            count -= 1
            heights[genes[count], lane] = weights[genes[count], lane] = 0
        if count:
            largest = max(largest, own[genes[0]], -own[genes[count - 1]])
        n_observed[0, lane], first = count, 0
        while first < count:
            value, stop = own[np.uintp(genes[np.uintp(first)])], first + 1
            while stop < count and own[np.uintp(genes[np.uintp(stop)])] == value:
                stop += 1
            average = 2 * count + 1 - first - stop
            while first < stop:
                gene = np.uintp(genes[np.uintp(first)])
                heights[gene, lane] = average if is_average else 2 * (count - first)
                weights[gene, lane] = rank_weights[np.uintp(average >> 1)]
                first += 1
    return largest


@kernel
def summed_walks(
    heights: NDArray[np.uint32],
    weights: NDArray[np.float64],
    n_observed: NDArray[np.float64],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    scores: NDArray[np.float64],
) -> None:
    """Fill `scores` with the sum of ssGSEA's walk.

    The tiles hold twice each gene's rank from the bottom and its weight, both 0 if it is missing.
    """
    zero, one, half, observed = spread(0.0), spread(1.0), spread(0.5), load(n_observed, 0)
    all_heights, sums = observed * (observed + one), np.empty((1, LANES))
    for index in range(len(offsets) - 1):
        weighted_heights, total_weight, total_height, size = zero, zero, zero, zero
        for member in range(np.uintp(offsets[index]), np.uintp(offsets[index + 1])):
            height, weight = load(heights, members[member]), load(weights, members[member])
            weighted_heights = weighted_heights + weight * height
            total_weight = total_weight + weight
            total_height = total_height + height
            size = size + least(height, one)
        outside = (all_heights - total_height) / (observed - size)
        store(sums, 0, (weighted_heights / total_weight - outside) * half)
        for lane in range(len(scores)):
            scores[lane, index] = sums[0, lane]
