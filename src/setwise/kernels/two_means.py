"""Two-means clustering of the samples, set by set, by Hartigan's method from many starts.

For centred points, the best split has the largest |S|^2 / (n1 n2), where S is the sum of one
cluster. A point changes sides whenever that raises it. Each lane follows a start of its own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import (
    LANES,
    add_product,
    greatest,
    is_any,
    is_below,
    load,
    spread,
    store,
)

Array = NDArray[np.float64]

# Rounds of starts go on until this much work is done. Structured data settles quickly and gets
# many; on noise, which is slow, a few already do better than Lloyd's method.
MOST_ROUNDS, _WORK = 8, 230_000
_WORK_OF_A_VISIT = 8
# A move must gain more than rounding could.
_GAIN = 1 + 1e-12


@inlined
def _products(points: Array, point: int, tile: Array) -> Any:
    """A point's product with the vector in each lane. Four sums hide each other's latency."""
    a = b = c = d = spread(0.0)
    for quarter in range(points.shape[1] // 4):
        gene = 4 * quarter
        a = add_product(a, load(tile, gene), spread(points[np.uintp(point), gene]))
        b = add_product(b, load(tile, gene + 1), spread(points[np.uintp(point), gene + 1]))
        c = add_product(c, load(tile, gene + 2), spread(points[np.uintp(point), gene + 2]))
        d = add_product(d, load(tile, gene + 3), spread(points[np.uintp(point), gene + 3]))
    return (a + b) + (c + d)


@inlined
def _add(points: Array, point: int, factors: Any, tile: Array) -> None:
    for gene in range(points.shape[1]):
        store(tile, gene, add_product(load(tile, gene), factors, spread(points[point, gene])))


@kernel
def _improve(points: Array, norms: Array, inside: Array, sums: Array, gains: Array) -> int:
    """Move points until no move helps, and tell how many were visited.

    `inside` marks one cluster, and `gains` gets the result.
    """
    zero, one, n_points = spread(0.0), spread(1.0), spread(len(points))
    size = square = zero
    for point in range(len(points)):
        size = size + load(inside, point)
    for gene in range(0, len(sums), 4):
        a = b = c = d = zero
        for point in range(len(points)):
            lanes = load(inside, point)
            a = add_product(a, lanes, spread(points[point, np.uintp(gene)]))
            b = add_product(b, lanes, spread(points[point, np.uintp(gene + 1)]))
            c = add_product(c, lanes, spread(points[point, np.uintp(gene + 2)]))
            d = add_product(d, lanes, spread(points[point, np.uintp(gene + 3)]))
        for place, total in enumerate((a, b, c, d)):
            store(sums, gene + place, total)
            square = add_product(square, total, total)
    pairs = greatest(size * (n_points - size), one)
    point = n_settled = n_visits = 0
    while n_settled < len(points):
        sign = one - spread(2.0) * load(inside, point)
        square_change = (sign + sign) * _products(points, point, sums) + spread(norms[point])
        new_pairs = greatest((size + sign) * (n_points - size - sign), one)
        moves = is_below(square * new_pairs * spread(_GAIN), (square + square_change) * pairs)
        n_settled, n_visits = n_settled + 1, n_visits + 1
        if is_any(moves):
            change, n_settled = sign * moves, 0
            _add(points, point, change, sums)
            store(inside, point, load(inside, point) + change)
            size, square = size + change, square + square_change * moves
            pairs = greatest(size * (n_points - size), one)
        point = point + 1 if point + 1 < len(points) else 0
    store(gains, 0, square / pairs)
    return n_visits


@kernel
def _start(
    points: Array, norms: Array, seeds: NDArray[np.int64], inside: Array, tile: Array
) -> None:
    """In each lane, put the points inside that are nearer to one seed than to the other."""
    middles = np.empty((1, LANES))
    for lane in range(LANES):
        near, far = seeds[lane, 0], seeds[lane, 1]
        # Without a second seed the centre stands in, which can cut off a lone outlier.
        share = 1.0 if far != near else 0.0
        middles[0, lane] = (norms[near] - share * norms[far]) / 2
        for gene in range(points.shape[1]):
            tile[gene, lane] = points[near, gene] - share * points[far, gene]
    for point in range(len(points)):
        store(inside, point, is_below(load(middles, 0), _products(points, point, tile)))


@kernel
def split_in_two(
    standardised: Array,
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    draws: NDArray[np.int64],
    clusters: NDArray[np.bool_],
) -> None:
    """Fill a row of `clusters` (sets x samples) for each set.

    Args:
        standardised: Genes x samples, each gene with a mean of zero.
        members: The sets' genes, end to end.
        offsets: Where each of the sets at hand starts in `members`, and where the last ends.
        draws: MOST_ROUNDS x LANES x 2 sample numbers without a pattern.
        clusters: True for the samples of one cluster.
    """
    n_samples = standardised.shape[1]
    inside, gains = np.empty((n_samples, LANES)), np.empty((1, LANES))
    lengths, norms, seeds = np.empty(n_samples), np.empty(n_samples), draws.copy()
    for index in range(len(offsets) - 1):
        genes = members[offsets[index] : offsets[index + 1]]
        # Samples are visited in an order that their values decide. Their order in the data often
        # follows the classes, which the clustering must not see.
        for sample in range(n_samples):
            lengths[sample] = 0.0
        for place in range(len(genes)):
            values, tilt = standardised[genes[place]], 1e-7 / (place + 1.618)
            for sample in range(n_samples):
                lengths[sample] += values[sample] * (values[sample] + tilt)
        order = _from_the_largest(lengths)
        points = np.zeros((n_samples, (len(genes) + 3) // 4 * 4))
        for point in range(n_samples):
            column, norm = np.uintp(order[point]), 0.0
            for place in range(len(genes)):
                points[point, place] = value = standardised[np.uintp(genes[place]), column]
                norm += value * value
            norms[point] = norm
        seeds[0, 0, 0] = seeds[0, 0, 1] = 0
        sums, best, work = np.empty((points.shape[1], LANES)), -1.0, 0
        for turn in range(MOST_ROUNDS):
            if work > _WORK:
                break
            _start(points, norms, seeds[turn], inside, sums)
            work += _improve(points, norms, inside, sums, gains) * (len(genes) + _WORK_OF_A_VISIT)
            for lane in range(LANES):
                if gains[0, lane] > best * _GAIN:
                    best = gains[0, lane]
                    for point in range(n_samples):
                        clusters[index, order[point]] = inside[point, lane] > 0


@kernel
def _from_the_largest(keys: Array) -> NDArray[np.int64]:
    """Shell's sort, which compiles in a tenth of the time of numba's argsort."""
    order, gap = np.empty(len(keys), np.int64), len(keys)
    for at in range(len(keys)):
        order[at] = at
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for at in range(gap, len(keys)):
            moved = order[at]
            while at >= gap and keys[order[at - gap]] < keys[moved]:
                order[at] = order[at - gap]
                at -= gap
            order[at] = moved
    return order
