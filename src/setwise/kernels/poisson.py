"""Each gene's distribution across a cohort, estimated with a Poisson kernel."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import LANES, multiply_add

# Small counts are looked up. Beyond them the expansion below is as exact as a double.
_TABULATED = 512
# Up to this count, genes share most pairs of counts, so the expansion's values are remembered.
_REMEMBERED = 1536
_WIDEST_BAND = 416

# Temme's uniform expansion of the incomplete gamma function (DLMF 8.12): the Maclaurin
# coefficients of c0 to c4 in eta.
_C0 = (-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515, -571 / 261273600,
       -281 / 151559100, 163879 / 197522841600)  # fmt: skip
_C1 = (-1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860, -1 / 2488320, -2743 / 151559100)
_C2 = (25 / 6048, -139 / 51840, 1 / 1296, 1 / 497664, -6199 / 57736800)
_C3 = (101 / 155520, 571 / 2488320, -54179 / 115473600)
_C4 = -3184811 / 3695155200
# (atanh(s) - s) / s^3 in powers of s^2. Within a count's band, s stays under 0.27.
_ATANH = tuple(1 / odd for odd in range(3, 29, 2))

_REACH, _STEPS = 12.0, 64
_GRID = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS
_TAILS = np.array([math.erfc(z / math.sqrt(2)) / 2 for z in _GRID.tolist()])
_DENSITIES = np.array([math.exp(-z * z / 2) / math.sqrt(2 * math.pi) for z in _GRID.tolist()])


@cache
def poisson_table() -> NDArray[np.float64]:
    """P(Y <= x) for Y ~ Poisson(y + 1/2), by y and x."""
    from scipy.special import pdtr

    counts = np.arange(_TABULATED)
    return pdtr(counts, counts[:, None] + 0.5)


def new_memory() -> NDArray[np.float64]:
    """Room for P(Y <= x) by y and x - y. Threads may share it, as they write equal values."""
    return np.zeros((_REMEMBERED, 2 * _WIDEST_BAND))


@inlined
def _series(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for power in range(len(coefficients) - 1, -1, -1):
        total = multiply_add(total, x, coefficients[power])
    return total


@inlined
def _normal_tail(z: float) -> tuple[float, float]:
    """The upper tail and the density, by Taylor's series from the nearest point of the grid.

    A loop that called erfc or exp would not be vectorised.
    """
    place = np.uint32(np.int32(min(max(z, -_REACH), _REACH) * _STEPS + (_REACH * _STEPS + 0.5)))
    x = place / _STEPS - _REACH
    d = x - min(max(z, -_REACH), _REACH)
    # The density's terms are Hermite polynomials times d^n / n!, each from the two before it.
    before, term, density, area = 0.0, 1.0, 1.0, 1.0
    for n in range(1, 7):
        before, term = term, (x * term - d * before) * (d * (1 / n))
        density, area = density + term, area + term * (1 / (n + 1))
    return _TAILS[place] + _DENSITIES[place] * area * d, _DENSITIES[place] * density


@inlined
def _large_count_cdf(count: float, rate: float) -> float:
    """P(Y <= count) for Y ~ Poisson(rate), where one of the two is 512 or more."""
    shape = count + 1
    gap, inverse = rate - shape, 1 / shape
    # This is r - log(1 + r) for r = gap / shape.
    s = gap / (rate + shape)
    half_square = s * (gap * inverse - 2 * s * s * _series(_ATANH, s * s))
    eta, root = math.copysign(math.sqrt(2 * half_square), gap), math.sqrt(shape)
    terms = _series(_C2, eta) + (_series(_C3, eta) + _C4 * inverse) * inverse
    terms = _series(_C0, eta) + (_series(_C1, eta) + terms * inverse) * inverse
    tail, density = _normal_tail(eta * root)
    return tail + density * terms * root * inverse


@kernel
def poisson_sums(
    block: NDArray[np.float64],
    order: NDArray[np.int64],
    cohort: NDArray[np.float64],
    table: NDArray[np.float64],
    memory: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    """Sum P(Y <= x), Y ~ Poisson(y + 1/2), over the cohort's observed y, for each x of the block.

    Both are samples x genes. `order` has a row per gene: the block's samples from the top down.
    """
    distinct, totals = np.zeros(len(block) + LANES, np.int64), np.zeros(len(block) + LANES)
    place_of = np.zeros(len(block), np.intp)
    for gene in range(block.shape[1]):
        n_distinct = 0
        for row in order[gene]:
            value = block[row, gene]
            if value == value and (n_distinct == 0 or value < distinct[n_distinct - 1]):
                distinct[n_distinct], totals[n_distinct] = value, 0.0
                n_distinct += 1
            place_of[row] = max(n_distinct - 1, 0)
        for other in range(len(cohort)):
            if np.isnan(cohort[other, gene]):
                continue
            y = np.int64(cohort[other, gene])
            # Chernoff's bound puts the tails beyond this band under exp(-45), out of a sum's reach.
            reach = np.int64(9.5 * math.sqrt(y + 1))
            n_above = n_reached = 0
            for place in range(n_distinct):
                n_above += distinct[place] > y + reach + 30
                n_reached += distinct[place] >= y - reach
            for place in range(n_above):
                totals[place] += 1.0
            if y >= _REMEMBERED:
                # Whole vectors, since a few counts left over would take as long as all others.
                counts, own, n_inside = distinct[n_above:], totals[n_above:], n_reached - n_above
                for place in range((n_inside + LANES - 1) // LANES * LANES):
                    is_inside = place < n_inside
                    x = y + (counts[place] - y) * is_inside
                    own[place] += _large_count_cdf(float(x), y + 0.5) * is_inside
                continue
            for place in range(np.uintp(n_above), np.uintp(n_reached)):
                x = distinct[place]
                if max(x, y) < _TABULATED:
                    totals[place] += table[np.uintp(y), np.uintp(x)]
                else:
                    slot = np.uintp(y), np.uintp(x - y + _WIDEST_BAND)
                    if memory[slot] == 0:
                        memory[slot] = _large_count_cdf(float(x), y + 0.5)
                    totals[place] += memory[slot]
        for row in range(len(block)):
            sums[row, gene] = totals[place_of[row]]
