"""Module scores from nonzero values: a set's sum against all draws from the same bins of genes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import LANES, add_product, load, spread, store

Values = NDArray[np.float64]
Places = NDArray[np.int32]
Offsets = NDArray[np.int64]

# A sum of squares below this share of what it was subtracted from is rounding error.
_ROUNDING = 1e-13
# A bin's lanes sum 1, d, d², d³, z, z² and z³, where d is a gene's deviation from its mean and z
# what that would be for a zero. The rows mark: d, z, the count, and powers of at least 2 and of 3.
_LANE_MARKS = np.array(
    [
        [0.0, 1, 1, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, 1, 1, 1, 0],
        [1, 0, 0, 0, 0, 0, 0, 0],
        [0, 0, 1, 1, 0, 1, 1, 0],
        [0, 0, 0, 1, 0, 0, 1, 0],
    ]
)


@inlined
def _central_sums(n: float, first: float, second: float, third: float) -> tuple[float, ...]:
    """Give the mean, and the sums of squares and cubes about it, from the sums of powers."""
    mean = first / max(n, 1.0)
    squares = second - mean * first
    if squares <= _ROUNDING * second:
        return mean, 0.0, 0.0
    return mean, squares, third - mean * (3 * second - 2 * mean * first)


@kernel
def describe_draws(
    mean: Values,
    bins: Places,
    is_observed: NDArray[np.bool_],
    members: Places,
    offsets: Offsets,
    weights: Values,
    at_zero: Values,
    expected: Values,
    factors: Values,
) -> None:
    """Fill in what all samples share that observe the same genes. The outputs start as zeros.

    Args:
        at_zero: Bins x 4: the sums of the powers 0 to 3 of the deviations of a sample of zeros.
        expected: By set: its weighted sum of means, or NaN if none of its genes is observed.
        factors: Sets x bins x 3. They turn a bin's mean, sum of squares and sum of cubes into its
            part of the mean, variance and third moment of a draw without replacement.
    """
    for gene in range(len(mean)):
        if is_observed[gene]:
            power = 1.0
            for exponent in range(4):
                at_zero[bins[gene], exponent] += power
                power *= -mean[gene]
    for index in range(len(expected)):
        own, n_observed = factors[index], 0
        for member in range(offsets[index], offsets[index + 1]):
            gene, weight = members[member], weights[member]
            if is_observed[gene]:
                n_observed += 1
                expected[index] += weight * mean[gene]
                own[bins[gene], 0] += weight
                own[bins[gene], 1] += weight * weight
                own[bins[gene], 2] += weight * weight * weight
        if not n_observed:
            expected[index] = np.nan
        for bin_ in range(len(at_zero)):
            n = at_zero[bin_, 0]
            _, squares, cubes = _central_sums(n, own[bin_, 0], own[bin_, 1], own[bin_, 2])
            own[bin_, 1] = squares / max(n - 1, 1.0)
            own[bin_, 2] = cubes * n / ((n - 1) * (n - 2)) if n > 2 else 0.0


@kernel
def _read_sample(
    values: NDArray[Any],
    columns: NDArray[Any],
    gene_of: Places,
    mean: Values,
    bins: Places,
    rows: Places,
    lane: int,
    tile: Values,
    sums: Values,
) -> None:
    """Put one sample's nonzero values in its lane of the tile, and fill each bin's `sums`."""
    marks = _LANE_MARKS
    one, of_value, of_zero, of_count = spread(1.0), load(marks, 0), load(marks, 1), load(marks, 2)
    squared, cubed = load(marks, 3), load(marks, 4)
    of_mean, not_squared, not_cubed = spread(0.0) - of_value - of_zero, one - squared, one - cubed
    for bin_ in range(len(sums)):
        store(sums, bin_, spread(0.0))
    for at in range(len(values)):
        place, value = gene_of[np.uintp(columns[at])], np.float64(values[at])
        if place >= 0 and abs(value) > 0:
            gene = np.uintp(place)
            tile[np.uintp(rows[gene]), np.uintp(lane)] = value
            base = add_product(of_count, spread(value), of_value) + spread(mean[gene]) * of_mean
            powers = add_product(not_squared, base, squared) * add_product(not_cubed, base, cubed)
            store(sums, bins[gene], load(sums, bins[gene]) + base * powers)


@kernel
def _bin_moments(sums: Values, at_zero: Values, lane: int, moments: Values) -> None:
    """Fill a lane with each bin's mean deviation, and its residuals' squares and cubes."""
    for bin_ in range(len(sums)):
        n, first, second, third = at_zero[bin_, 0], sums[bin_, 1], sums[bin_, 2], sums[bin_, 3]
        # Without zeros nothing is subtracted, so values far from 0 lose no digits.
        if sums[bin_, 0] < n:
            first += at_zero[bin_, 1] - sums[bin_, 4]
            second += at_zero[bin_, 2] - sums[bin_, 5]
            third += at_zero[bin_, 3] - sums[bin_, 6]
        centre, squares, cubes = _central_sums(n, first, second, third)
        varies = squares > _ROUNDING**2 * at_zero[bin_, 2]
        moments[3 * bin_, lane] = centre
        moments[3 * bin_ + 1, lane], moments[3 * bin_ + 2, lane] = squares * varies, cubes * varies


@kernel
def score_modules(
    values: NDArray[Any],
    columns: NDArray[Any],
    starts: Offsets,
    gene_of: Places,
    samples: NDArray[np.intp],
    mean: Values,
    bins: Places,
    rows: Places,
    member_rows: Places,
    offsets: Offsets,
    weights: Values,
    at_zero: Values,
    expected: Values,
    factors: Values,
    tile: Values,
    scores: Values,
    skewness: Values,
) -> None:
    """Fill the rows `samples` of `scores`, and of the `skewness` of their draws.

    Each gene has one of the `rows` of the `tile`. Where all draws are equal, the score is 0 and the
    skewness NaN.
    """
    n_bins, zero = len(at_zero), spread(0.0)
    sums, moments = np.empty((n_bins, LANES)), np.zeros((3 * n_bins, LANES))
    found = np.empty((3, LANES))
    for first in range(0, len(samples), LANES):
        abreast = samples[first : first + LANES]
        for row in range(len(tile)):
            store(tile, row, zero)
        for lane in range(len(abreast)):
            own = slice(starts[abreast[lane]], starts[abreast[lane] + 1])
            _read_sample(values[own], columns[own], gene_of, mean, bins, rows, lane, tile, sums)
            _bin_moments(sums, at_zero, lane, moments)
        for index in range(len(expected)):
            total, centre, variance, third = zero, zero, zero, zero
            for member in range(np.uintp(offsets[index]), np.uintp(offsets[index + 1])):
                total = total + load(tile, member_rows[member]) * spread(weights[member])
            for bin_ in range(n_bins):
                centre = centre + load(moments, 3 * bin_) * spread(factors[index, bin_, 0])
                variance = variance + load(moments, 3 * bin_ + 1) * spread(factors[index, bin_, 1])
                third = third + load(moments, 3 * bin_ + 2) * spread(factors[index, bin_, 2])
            store(found, 0, total - spread(expected[index]) - centre)
            store(found, 1, variance)
            store(found, 2, third / variance)
            for lane in range(len(abreast)):
                scale = 1 / np.sqrt(found[1, lane]) if found[1, lane] else 0.0
                scores[abreast[lane], index] = found[0, lane] * scale + 0.0
                skewness[abreast[lane], index] = found[2, lane] * scale
