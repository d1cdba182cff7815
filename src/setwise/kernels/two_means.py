"""Two-means clustering of the samples, set by set, by Hartigan's method from many starts.

For centred points, the best split has the largest |S|^2 / (n1 n2), where S is the sum of one
cluster. A point changes sides whenever that raises it. Few do, so a block of points is screened at
once in 16-bit integers, and only those within the rounding's bound of a gain are judged in doubles.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import (
    LANES,
    ROUGH_LANES,
    add_product,
    is_below,
    lane_sum,
    lanes_below,
    load,
    look_up,
    spread,
    store,
    store_whole,
    whole_products,
)
from setwise.kernels.scratch import empty, zeros

Array = NDArray[np.float64]
Whole = NDArray[np.int32]

# Rounds of starts go on until this much work is done. Structured data settles quickly and gets
# many; on noise, which is slow, a few already do better than Lloyd's method.
_MOST_ROUNDS, _WORK = 8, 230_000
_WORK_OF_A_VISIT = 8
# A move must gain more than rounding could.
_GAIN = 1 + 1e-12
# Vectors are scaled to at most this length and then rounded, so their products fit 32 bits.
_WHOLE_LENGTH = 32_000


def starting_points(n_samples: int) -> NDArray[np.int64]:
    """Give two places in the visiting order for each round and start. The first is the outlier."""
    seeds = np.random.default_rng(0).integers(n_samples, size=(_MOST_ROUNDS, LANES, 2))
    seeds[0, 0] = 0
    return seeds


def visiting_order(standardised: Array, members: Whole, offsets: Any) -> NDArray[np.int64]:
    """Give each set's samples in an order that their values decide, from the farthest out.

    Their order in the data often follows the classes, which the clustering must not see.
    """
    lengths = np.zeros((len(offsets) - 1, standardised.shape[1]))
    _add_lengths(standardised, members, offsets, lengths)
    return np.argsort(-lengths)


@kernel
def _add_lengths(standardised: Array, members: Whole, offsets: Any, lengths: Array) -> None:
    for index in range(len(lengths)):
        start = offsets[index]
        for place in range(offsets[index + 1] - start):
            gene, tilt = np.uintp(members[np.uintp(start + place)]), 1e-7 / (place + 1.618)
            for sample in range(lengths.shape[1]):
                value = standardised[gene, sample]
                lengths[index, sample] += value * (value + tilt)


@inlined
def _dot(left: Array, one: int, right: Array, other: int) -> float:
    keep_loops_plain()
    total, n_vectors = spread(0.0), left.shape[1] // LANES
    for at in range(n_vectors):
        total = add_product(
            total, load(left, one * n_vectors + at), load(right, other * n_vectors + at)
        )
    return lane_sum(total)


@inlined
def _add(sums: Array, start: int, factor: float, points: Array, point: int) -> None:
    keep_loops_plain()
    n_vectors = points.shape[1] // LANES
    for at in range(n_vectors):
        own, values = start * n_vectors + at, load(points, point * n_vectors + at)
        store(sums, own, add_product(load(sums, own), spread(factor), values))


@inlined
def _round(values: Array, row: int, length: float, whole: Whole, whole_row: int) -> None:
    keep_loops_plain()
    n_vectors, scale = values.shape[1] // LANES, spread(_WHOLE_LENGTH / length)
    for at in range(n_vectors):
        store_whole(whole, whole_row * n_vectors + at, load(values, row * n_vectors + at) * scale)


@inlined
def _pairs(size: int, n_points: int) -> float:
    return max(size * (n_points - size), 1)


@inlined
def _margins(
    products: Any, sides: Any, norms: Any, square: float, middle: float, tilt: float
) -> Any:
    """For each point of a block, by how much its move would pass the hurdle."""
    tilted = products - spread(np.float32(square * tilt))
    return add_product(norms - spread(np.float32(square * middle)), sides, tilted)


@inlined
def _improve(
    points: Array, norms: Array, rough: Any, hurdles: Array, signs: Any, sums: Array, sizes: Any
) -> int:
    """From each start, move points in turn until no move helps. Tell how many visits that took.

    `signs` has a row for each start, with -1 for the points in `sums` and 1 for the others.
    """
    keep_loops_plain()
    longest, tiles, gram, rough_norms = rough
    (n_points, width), n_blocks = points.shape, len(tiles)
    # Twice a rough product is wrong by less than this, for each unit of the sum's length.
    error = 2.1 * longest * math.sqrt(width) / _WHOLE_LENGTH
    whole_sums = empty((LANES, width // 2), np.int32)
    products = empty((LANES, ROUGH_LANES), np.float32)
    # By start: |S|^2, a bound on |S|, and one on how far rough moves have put |S|^2 off.
    states, ends = empty((LANES, 3), np.float64), empty((LANES,), np.int64)
    # Starts wait here with their doubtful points, so that one's move overlaps with another's.
    queue = empty((LANES * (ROUGH_LANES + 1), 2), np.int64)
    for start in range(LANES):
        ends[start] = end = n_points
    block = n_visits = 0
    # A bit for each start.
    unsettled = changed = (1 << LANES) - 1
    while unsettled:
        first, head, tail = block * ROUGH_LANES, np.uintp(0), np.uintp(0)
        while changed:
            start, changed = trailing_zeros(changed), changed & (changed - 1)
            states[start, 0] = square = _dot(sums, start, sums, start)
            states[start, 1], states[start, 2] = math.sqrt(square) + longest, 0.0
            _round(sums, start, states[start, 1], whole_sums, start)
        while unsettled:
            start, unsettled = trailing_zeros(unsettled), unsettled & (unsettled - 1)
            square, length, size = states[start, 0], states[start, 1], np.uintp(sizes[start])
            unit = np.float32(2 * longest / _WHOLE_LENGTH**2 * length)
            own = whole_products(tiles, block, whole_sums, start) * spread(unit)
            store(products, start, own)
            sides = load(signs, start * n_blocks + block)
            middle, tilt = hurdles[size, 0], hurdles[size, 1]
            margins = _margins(own, sides, load(rough_norms, block), square, middle, tilt)
            doubtful = lanes_below(spread(np.float32(-error * length)), margins)
            queue[tail, 0], queue[tail, 1] = start, doubtful
            tail += np.uintp(doubtful != 0)
        while head < tail:
            start, lane = queue[head, 0] & (LANES - 1), trailing_zeros(queue[head, 1])
            head += np.uintp(1)
            square, length, drift = states[start, 0], states[start, 1], states[start, 2]
            row, point, size = start * n_blocks + block, first + lane, sizes[start]
            own, sides = load(products, start), load(signs, row)
            sign = signs[start, np.uintp(point)]
            middle, tilt = hurdles[np.uintp(size), 0], hurdles[np.uintp(size), 1]
            change = sign * products[start, lane] + norms[np.uintp(point)]
            doubt = error * length + drift * (abs(middle) + abs(tilt))
            helps = change - square * (middle + sign * tilt) > doubt
            if not helps:
                # Too close to call in rough numbers.
                square = _dot(sums, start, sums, start)
                change = 2.0 * sign * _dot(points, point, sums, start) + norms[point]
                before, after = _pairs(size, n_points), _pairs(size + np.intp(sign), n_points)
                helps = square * after * _GAIN < (square + change) * before
            if helps:
                _add(sums, start, np.float64(sign), points, point)
                own = add_product(own, load(gram, point), spread(sign))
                store(products, start, own)
                square, size = square + change, size + np.intp(sign)
                drift, length = drift + error * length, length + longest
                states[start, 0], states[start, 1], states[start, 2] = square, length, drift
                signs[start, np.uintp(point)], sizes[start] = -sign, size
                changed |= 1 << start
                ends[start] = n_visits + lane + 1 + n_points
                middle, tilt = hurdles[np.uintp(size), 0], hurdles[np.uintp(size), 1]
                doubt = error * length + drift * (abs(middle) + abs(tilt))
            margins = _margins(own, sides, load(rough_norms, block), square, middle, tilt)
            doubtful = lanes_below(spread(np.float32(-doubt)), margins) & (-2 << lane)
            queue[tail, 0], queue[tail, 1] = start, doubtful
            tail += np.uintp(doubtful != 0)
        n_visits += min(ROUGH_LANES, n_points - first)
        block = block + 1 if block + 1 < n_blocks else 0
        for start in range(LANES):
            unsettled, end = unsettled | (ends[start] > n_visits) << start, max(end, ends[start])
    return end


@inlined
def _start(
    points: Array, norms: Array, seeds: NDArray[np.int64], signs: Any, sums: Array, sizes: Array
) -> None:
    """For each start, sum the points that are nearer to one seed than to the other."""
    keep_loops_plain()
    n_points, width = points.shape
    tile, inside = empty((width, LANES), np.float64), empty((n_points, LANES), np.float64)
    for start in range(LANES):
        near, far = seeds[start, 0], seeds[start, 1]
        # Without a second seed the centre stands in, which can cut off a lone outlier.
        share = 1.0 if far != near else 0.0
        inside[0, start] = (norms[near] - share * norms[far]) / 2
        for gene in range(width):
            tile[gene, start] = points[near, gene] - share * points[far, gene]
    middles, zero = load(inside, 0), spread(0.0)
    for point in range(n_points):
        a = b = c = d = zero
        for quarter in range(width // 4):
            gene = 4 * quarter
            a = add_product(a, load(tile, gene), spread(points[point, gene]))
            b = add_product(b, load(tile, gene + 1), spread(points[point, gene + 1]))
            c = add_product(c, load(tile, gene + 2), spread(points[point, gene + 2]))
            d = add_product(d, load(tile, gene + 3), spread(points[point, gene + 3]))
        store(inside, point, is_below(middles, (a + b) + (c + d)))
    n_vectors = width // LANES
    # Four starts at a time, as eight would not leave AVX2 enough registers.
    for turn in range(2 * n_vectors):
        at, first = turn >> 1, 4 * (turn & 1)
        a = b = c = d = zero
        for point in range(n_points):
            values = load(points, point * n_vectors + at)
            a = add_product(a, values, spread(inside[point, first]))
            b = add_product(b, values, spread(inside[point, first + 1]))
            c = add_product(c, values, spread(inside[point, first + 2]))
            d = add_product(d, values, spread(inside[point, first + 3]))
        store(sums, first * n_vectors + at, a)
        store(sums, (first + 1) * n_vectors + at, b)
        store(sums, (first + 2) * n_vectors + at, c)
        store(sums, (first + 3) * n_vectors + at, d)
    for start in range(LANES):
        size = 0
        for point in range(n_points):
            signs[start, point] = 1 - 2 * inside[point, start]
            size += inside[point, start] > 0
        sizes[start] = size


@inlined
def _gather(standardised: Array, genes: Whole, order: Any, points: Array, norms: Array) -> None:
    """Fill in a row of these genes for each sample, in order, with zeros for whole vectors."""
    keep_loops_plain()
    n_points, width = points.shape
    rows, place_of = empty((2, LANES), np.float64), empty((n_points,), np.int64)
    for point in range(n_points):
        place_of[order[point]] = point
    for first in range(0, width, LANES):
        for lane in range(LANES):
            is_gene = first + lane < len(genes)
            rows[0, lane], rows[1, lane] = genes[(first + lane) * is_gene] * n_points, is_gene
        starts, are_genes = load(rows, 0), load(rows, 1)
        for sample in range(n_points):
            values = look_up(standardised, sample, starts) * are_genes
            store(points, (place_of[sample] * width + first) // LANES, values)
    for point in range(n_points):
        norms[point] = _dot(points, point, points, point)


@inlined
def _roughened(points: Array, norms: Array) -> Any:
    """Give the longest point's length and, by block, the points in whole numbers, twice their
    products with each other, and their norms.
    """
    keep_loops_plain()
    n_points, n_pairs = len(points), points.shape[1] // 2
    n_blocks, longest = (n_points + ROUGH_LANES - 1) // ROUGH_LANES, 1.0
    rough_norms = empty((n_blocks, ROUGH_LANES), np.float32)
    for point in range(n_blocks * ROUGH_LANES):
        norm = norms[point] if point < n_points else -np.inf
        rough_norms[point // ROUGH_LANES, point % ROUGH_LANES], longest = norm, max(longest, norm)
    longest = math.sqrt(longest)
    tiles = empty((n_blocks, n_pairs, ROUGH_LANES), np.int32)
    gram = empty((n_points, ROUGH_LANES), np.float32)
    whole = empty((ROUGH_LANES, n_pairs), np.int32)
    unit = spread(np.float32(2 * (longest / _WHOLE_LENGTH) ** 2))
    for block in range(n_blocks):
        first = block * ROUGH_LANES
        n_lanes = min(ROUGH_LANES, n_points - first)
        for lane in range(n_lanes):
            _round(points, first + lane, longest, whole, lane)
        for pair in range(n_pairs):
            for lane in range(n_lanes):
                tiles[block, pair, lane] = whole[lane, pair]
        for lane in range(n_lanes):
            store(gram, first + lane, whole_products(tiles, block, whole, lane) * unit)
    return longest, tiles, gram, rough_norms


def split_in_two(
    standardised: Array,
    members: Whole,
    offsets: NDArray[np.int64],
    orders: NDArray[np.int64],
    seeds: NDArray[np.int64],
    clusters: NDArray[np.bool_],
) -> None:
    """Fill a row of `clusters` (sets x samples) for each set.

    Args:
        standardised: Genes x samples, each gene with a mean of zero.
        members: The sets' genes, end to end.
        offsets: Where each of the sets at hand starts in `members`, and where the last ends.
        orders: From `visiting_order`.
        seeds: From `starting_points`.
        clusters: True for the samples of one cluster.
    """
    n_samples = standardised.shape[1]
    sizes = np.arange(-1, n_samples + 2)
    pairs = np.maximum(sizes * (n_samples - sizes), 1)
    joined, left = pairs[2:] / pairs[1:-1], pairs[:-2] / pairs[1:-1]
    # By a cluster's size: a move must add more than |S|^2 (middle + sign * tilt) to |S|^2.
    hurdles = np.column_stack([(joined + left) / 2 - 1, (joined - left) / 2])
    _split(standardised, members, offsets, orders, seeds, hurdles, clusters)


@kernel
def _split(
    standardised: Array,
    members: Whole,
    offsets: NDArray[np.int64],
    orders: NDArray[np.int64],
    seeds: NDArray[np.int64],
    hurdles: Array,
    clusters: NDArray[np.bool_],
) -> None:
    keep_loops_plain()
    n_samples = standardised.shape[1]
    n_blocks = (n_samples + ROUGH_LANES - 1) // ROUGH_LANES
    signs = zeros((LANES, n_blocks * ROUGH_LANES), np.float32)
    norms, sizes = empty((n_samples,), np.float64), empty((LANES,), np.int64)
    for index in range(len(offsets) - 1):
        genes, order = members[offsets[index] : offsets[index + 1]], orders[index]
        width = (len(genes) + LANES - 1) // LANES * LANES
        points, sums = empty((n_samples, width), np.float64), empty((LANES, width), np.float64)
        _gather(standardised, genes, order, points, norms)
        rough, best, work = _roughened(points, norms), -1.0, 0
        for turn in range(_MOST_ROUNDS):
            if work > _WORK:
                break
            _start(points, norms, seeds[turn], signs, sums, sizes)
            n_visits = _improve(points, norms, rough, hurdles, signs, sums, sizes)
            work += n_visits * (len(genes) + _WORK_OF_A_VISIT)
            for start in range(LANES):
                gain = _dot(sums, start, sums, start) / _pairs(sizes[start], n_samples)
                if gain > best * _GAIN:
                    best = gain
                    for point in range(n_samples):
                        clusters[index, order[point]] = signs[start, point] < 0
