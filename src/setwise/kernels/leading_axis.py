"""The first left singular vector of each set's genes x samples matrix Z.

Lanczos iteration on Z Z' needs a few passes over the set's rows, where a full decomposition costs
the cube of its size. It runs until the residual is at rounding level.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel, reordering_kernel

Vector = NDArray[np.float64]

_RESIDUAL = 1e-14
_STEPS_BETWEEN_CHECKS = 3
# Loadings have length one, and what is smaller than this in them is rounding.
_NEGLIGIBLE = 1e-9


@reordering_kernel
def _row_products(
    matrix: NDArray[Any], rows: NDArray[np.int32], vector: Vector, products: Vector
) -> None:
    """products = matrix[rows] @ vector, four rows for each pass over the vector."""
    last = len(rows) - 1
    for at in range(0, len(rows), 4):
        second, third, fourth = min(at + 1, last), min(at + 2, last), min(at + 3, last)
        a, b = np.uintp(rows[at]), np.uintp(rows[second])
        c, d = np.uintp(rows[third]), np.uintp(rows[fourth])
        sum_a = sum_b = sum_c = sum_d = 0.0
        for column in range(matrix.shape[1]):
            sum_a += matrix[a, column] * vector[column]
            sum_b += matrix[b, column] * vector[column]
            sum_c += matrix[c, column] * vector[column]
            sum_d += matrix[d, column] * vector[column]
        products[fourth], products[third] = sum_d, sum_c
        products[second], products[at] = sum_b, sum_a


@reordering_kernel
def _row_combination(
    matrix: NDArray[Any], rows: NDArray[np.int32], weights: Vector, total: Vector
) -> None:
    """total = weights @ matrix[rows], four rows for each pass over the total."""
    for column in range(matrix.shape[1]):
        total[column] = 0.0
    in_fours = len(rows) - len(rows) % 4
    for at in range(0, in_fours, 4):
        a, b = np.uintp(rows[at]), np.uintp(rows[at + 1])
        c, d = np.uintp(rows[at + 2]), np.uintp(rows[at + 3])
        of_a, of_b, of_c, of_d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for column in range(matrix.shape[1]):
            first_pair = of_a * matrix[a, column] + of_b * matrix[b, column]
            total[column] += first_pair + of_c * matrix[c, column] + of_d * matrix[d, column]
    for at in range(in_fours, len(rows)):
        a, of_a = np.uintp(rows[at]), weights[at]
        for column in range(matrix.shape[1]):
            total[column] += of_a * matrix[a, column]


@reordering_kernel
def _normalise(vector: Vector) -> float:
    squares = 0.0
    for at in range(len(vector)):
        squares += vector[at] * vector[at]
    length = math.sqrt(squares)
    factor = 1 / length
    for at in range(len(vector)):
        vector[at] *= factor
    return length


@kernel
def _top_of_tridiagonal(diagonal: Vector, beside: Vector, vector: Vector, pivots: Vector) -> float:
    """Give the largest eigenvalue of T, whose entries are positive, and fill in its vector.

    `beside[i]` joins rows i - 1 and i, and `beside[0]` is 0.
    """
    size = len(vector)
    shift = 0.0
    for at in range(size):
        shift = max(shift, diagonal[at] + beside[at] + beside[at + 1])
    # Ostrowski's square root iteration closes in from above, at a cubic rate. The margin keeps
    # shift - T positive definite, so its pivots are stable.
    margin = shift * 4e-15
    shift += margin
    step = 0.0
    while True:
        shift -= step
        inverse = slope = bend = curvature = 0.0
        for at in range(size):
            coupling = beside[at] * beside[at] * inverse
            inverse = 1 / (shift - diagonal[at] - coupling)
            bend = coupling * (bend - 2 * slope * slope) * inverse
            slope = (1 + coupling * slope) * inverse
            curvature += slope * slope - bend
            pivots[at] = inverse
        step = 1 / math.sqrt(curvature) - margin
        if not step > margin:
            break
    for at in range(size):
        vector[at] = 1.0
    for _ in range(3):
        for at in range(1, size):
            vector[at] += beside[at] * pivots[at - 1] * vector[at - 1]
        vector[size - 1] *= pivots[size - 1]
        for at in range(size - 2, -1, -1):
            vector[at] = (vector[at] + beside[at + 1] * vector[at + 1]) * pivots[at]
        _normalise(vector)
    return shift


@kernel
def _orientation(loadings: Vector) -> float:
    """The sign that makes the loadings' sum positive or, if that is zero, the first largest."""
    total = largest = 0.0
    for loading in loadings:
        total += loading
        if abs(loading) > abs(largest) + _NEGLIGIBLE:
            largest = loading
    return math.copysign(1.0, total if abs(total) > _NEGLIGIBLE else largest)


@kernel
def leading_weights(
    standardised: NDArray[Any],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    start_vector: Vector,
    weights: Vector,
) -> None:
    """Give each member the weight with which a set's rows sum to its first right singular vector.

    Args:
        standardised: Genes x samples.
        members: The sets' genes, end to end.
        offsets: Where each of the sets at hand starts in `members`, and where the last ends.
        start_vector: Numbers without a pattern, as many as the largest set has genes.
        weights: Filled in the places of these sets' members.
    """
    n_samples = standardised.shape[1]
    room = min(len(start_vector), n_samples) + 2
    steps = np.empty(room, np.int32)
    by_sample, scratch = np.empty(n_samples), np.empty(len(start_vector))
    diagonal, beside, overlaps, ritz = (
        np.empty(room),
        np.zeros(room),
        np.empty(room),
        np.empty(room),
    )
    for index in range(len(offsets) - 1):
        genes = members[offsets[index] : offsets[index + 1]]
        loadings = weights[offsets[index] : offsets[index + 1]]
        size = len(genes)
        most_steps = min(size, n_samples + 1)
        basis = np.empty((most_steps + 1, size))
        for at in range(size):
            basis[0, at] = start_vector[at]
        _normalise(basis[0])
        for step in range(most_steps):
            steps[step] = step
            taken, following = steps[: step + 1], basis[step + 1]
            _row_combination(standardised, genes, basis[step], by_sample)
            _row_products(standardised, genes, by_sample, following)
            # The three-term recurrence, then once more against every earlier vector.
            diagonal[step] = 0.0
            for earlier in (taken[max(step - 1, 0) :], taken):
                _row_products(basis, earlier, following, overlaps)
                _row_combination(basis, earlier, overlaps, scratch)
                diagonal[step] += overlaps[len(earlier) - 1]
                for at in range(size):
                    following[at] -= scratch[at]
            beside[step + 1] = _normalise(following)
            # The eigenvalue sought is at least n - 1, the squared length of any one row.
            is_last = step + 1 == most_steps or beside[step + 1] <= _RESIDUAL * n_samples
            if is_last or (step + 1) % _STEPS_BETWEEN_CHECKS == 0:
                top = _top_of_tridiagonal(diagonal, beside, ritz[: step + 1], overlaps)
                if is_last or beside[step + 1] * ritz[step] <= _RESIDUAL * top:
                    _row_combination(basis, taken, ritz, loadings)
                    break
        _normalise(loadings)
        _row_combination(standardised, genes, loadings, by_sample)
        factor = _orientation(loadings) / _normalise(by_sample)
        for at in range(size):
            loadings[at] *= factor
