"""Scores that are sums over a set's members, for 8 samples at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import LANES, least, load, spread, store


@kernel
def standardised_sums(
    block: NDArray[np.float64],
    mean: NDArray[np.float64],
    sd: NDArray[np.float64],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    weights: NDArray[np.float64],
    scores: NDArray[np.float64],
) -> None:
    """Fill `scores` with each set's sum of standardised values, each member with its weight."""
    tile, sums = np.zeros((block.shape[1], LANES)), np.empty((1, LANES))
    for gene in range(len(tile)):
        for lane in range(len(block)):
            tile[gene, lane] = (block[lane, gene] - mean[gene]) / sd[gene]
    for index in range(len(offsets) - 1):
        total = spread(0.0)
        for member in range(np.uintp(offsets[index]), np.uintp(offsets[index + 1])):
            total = total + load(tile, members[member]) * spread(weights[member])
        store(sums, 0, total)
        for lane in range(len(block)):
            scores[lane, index] = sums[0, lane]


@kernel
def summed_walks(
    block: NDArray[np.float64],
    order: NDArray[np.int64],
    rank_weights: NDArray[np.float64],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    scores: NDArray[np.float64],
) -> None:
    """Fill `scores` with the sum of ssGSEA's walk, given each sample's genes from the top."""
    n_genes = block.shape[1]
    # A missing gene keeps a height and a weight of 0.
    heights: NDArray[Any] = np.zeros((n_genes, LANES), np.uint32)
    weights, buffer = np.zeros((n_genes, LANES)), np.zeros((2, LANES))
    for lane in range(len(block)):
        values, genes = block[lane], order[lane]
        n_observed = n_genes
        while n_observed and np.isnan(values[genes[n_observed - 1]]):
            n_observed -= 1
        buffer[0, lane] = n_observed
        start = 0
        while start < n_observed:
            end = start + 1
            while end < n_observed and values[genes[end]] == values[genes[start]]:
                end += 1
            # Equal values weigh their average rank, truncated.
            weight = rank_weights[(2 * n_observed - start - end + 1) // 2]
            for place in range(start, end):
                heights[genes[place], lane] = n_observed - place
                weights[genes[place], lane] = weight
            start = end

    zero, one, observed = spread(0.0), spread(1.0), load(buffer, 0)
    all_heights = observed * (observed + one) / spread(2.0)
    for index in range(len(offsets) - 1):
        weighted_heights, total_weight, total_height, size = zero, zero, zero, zero
        for member in range(np.uintp(offsets[index]), np.uintp(offsets[index + 1])):
            height, weight = load(heights, members[member]), load(weights, members[member])
            weighted_heights = weighted_heights + weight * height
            total_weight = total_weight + weight
            total_height = total_height + height
            size = size + least(height, one)
        outside = (all_heights - total_height) / (observed - size)
        store(buffer, 1, weighted_heights / total_weight - outside)
        for lane in range(len(block)):
            scores[lane, index] = buffer[1, lane]
