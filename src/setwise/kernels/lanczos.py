"""The leading eigenvector of a Gram matrix.

Lanczos iteration needs a few dozen products with the matrix, where a full decomposition costs the
cube of its size. It runs until the residual is at rounding level.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel, reordering_kernel
from setwise.kernels.lanes import LANES, add_product, lane_sum, load, spread, store
from setwise.kernels.scratch import empty, zeros

Vector = NDArray[np.float64]

_RESIDUAL = 1e-14
_FIRST_CHECK = 5


@reordering_kernel
def row_products(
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
def row_combination(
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
def normalise(vector: Vector) -> float:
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
        normalise(vector)
    return shift


@inlined
def _combination(
    tile: NDArray[Any], first: int, stride: int, weights: NDArray[Any], row: int, count: int
) -> Any:
    """Sum every `stride`th vector times a row's weights. `count` is rounded up to fours."""
    a = b = c = d = spread(0.0)
    for quarter in range((count + 3) // 4):
        at, line = 4 * quarter, np.uintp(row)
        place = first + at * stride
        a = add_product(a, load(tile, place), spread(weights[line, at]))
        b = add_product(b, load(tile, place + stride), spread(weights[line, at + 1]))
        c = add_product(c, load(tile, place + 2 * stride), spread(weights[line, at + 2]))
        d = add_product(d, load(tile, place + 3 * stride), spread(weights[line, at + 3]))
    return (a + b) + (c + d)


@inlined
def _dot(basis: NDArray[Any], one: int, other: int) -> float:
    total, n_tiles = spread(0.0), basis.shape[1] // LANES
    for at in range(n_tiles):
        total = add_product(
            total, load(basis, one * n_tiles + at), load(basis, other * n_tiles + at)
        )
    return lane_sum(total)


@kernel
def leading_eigenvector(gram: NDArray[Any], start: Vector, eigenvector: Vector) -> None:
    """Fill `eigenvector`, given a start of at least its size that is not orthogonal to it.

    `gram` is a tile for every 8 columns, end to end, with zeros to fill rows and columns up.
    """
    size = len(eigenvector)
    n_tiles = (size + LANES - 1) // LANES
    width = n_tiles * LANES
    basis, overlaps = zeros((width + 2, width), np.float64), zeros((1, width), np.float64)
    diagonal, beside = empty((size,), np.float64), zeros((size + 1,), np.float64)
    ritz, pivots = empty((size,), np.float64), empty((size,), np.float64)
    for at in range(size):
        basis[0, at] = start[at]
    normalise(basis[0])
    next_check = _FIRST_CHECK
    for step in range(size):
        following = (step + 1) * n_tiles
        for at in range(n_tiles):
            store(basis, following + at, _combination(gram, at * width, 1, basis, step, size))
        # The three-term recurrence, then once more against every earlier vector.
        diagonal[step] = 0.0
        for first in (max(step - 1, 0), 0):
            count = step + 1 - first
            for at in range(count):
                overlaps[0, at] = _dot(basis, first + at, step + 1)
            for at in range(count, (count + 3) // 4 * 4):
                overlaps[0, at] = 0.0
            diagonal[step] += overlaps[0, count - 1]
            for at in range(n_tiles):
                shared = _combination(basis, first * n_tiles + at, n_tiles, overlaps, 0, count)
                store(basis, following + at, load(basis, following + at) - shared)
        beside[step + 1] = length = math.sqrt(_dot(basis, step + 1, step + 1))
        for at in range(following, following + n_tiles):
            store(basis, at, load(basis, at) * spread(1 / length))
        is_last = step + 1 == size or length <= _RESIDUAL * max(gram[0, 0], diagonal[0])
        if is_last or step == next_check:
            top = _top_of_tridiagonal(diagonal, beside, ritz[: step + 1], pivots)
            excess = length * ritz[step] / (_RESIDUAL * top)
            if is_last or excess <= 1:
                for at in range(size):
                    eigenvector[at] = 0.0
                for row in range(step + 1):
                    for at in range(size):
                        eigenvector[at] += ritz[row] * basis[row, at]
                return
            # A check costs several steps, and a step seldom gains more than a digit.
            next_check += 1 + int(math.log10(excess))
