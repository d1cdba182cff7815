"""Each gene's distribution across a cohort, estimated with a Poisson kernel."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanes import (
    LANES,
    count_below,
    greatest,
    is_below,
    least,
    load,
    look_up,
    polynomial,
    spread,
    square_root,
    store,
    times_sign,
)
from setwise.kernels.scratch import empty, zeros

# One number to a row, so that a vector may start at any of them.
Column = NDArray[np.float64]

# From this count on, the expansion below is as exact as a double.
_LARGE = 512
# Up to this count, genes share most pairs of counts, so these are looked up.
_TABULATED = 1536
_WIDEST_BAND = 416
# Distinct counts that are taken at a time, which bounds the memory for a large cohort.
_AT_ONCE = 256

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
    """P(Y <= x) for Y ~ Poisson(y + 1/2), by y and x - y, within the band of y."""
    from scipy.special import pdtr

    table, room = np.empty((_TABULATED, 2 * _WIDEST_BAND)), np.empty((2 * _WIDEST_BAND, 1))
    counts = np.arange(-_WIDEST_BAND, _TABULATED + _WIDEST_BAND, dtype=np.float64)
    for y, row in enumerate(table):
        own = counts[y : y + len(row)]
        _large_count_cdfs(own[:, None], len(row), y + 0.5, room, row[:, None])
        if y < _LARGE:
            small = slice(*own.searchsorted([0, _LARGE]))
            row[small] = pdtr(own[small], y + 0.5)
    return table.ravel()


@inlined
def _normal_tail(z: Any) -> tuple[Any, Any]:
    """The upper tail and the density, by Taylor's series from the nearest point of the grid."""
    z, rounding = least(greatest(z, spread(-_REACH)), spread(_REACH)), spread(1.5 * 2**52)
    place = z * spread(_STEPS) + rounding - rounding
    x = place * spread(1 / _STEPS)
    d = x - z
    # The density's terms are Hermite polynomials times d^n / n!, each from the two before it.
    before, term, density, area = spread(0.0), spread(1.0), spread(1.0), spread(1.0)
    for n in range(1, 7):
        before, term = term, (x * term - d * before) * (d * spread(1 / n))
        density, area = density + term, area + term * spread(1 / (n + 1))
    at_point = look_up(_DENSITIES, len(_GRID) // 2, place)
    return look_up(_TAILS, len(_GRID) // 2, place) + at_point * area * d, at_point * density


@kernel
def _large_count_cdfs(counts: Column, size: int, rate: float, etas: Column, cdfs: Column) -> None:
    """P(Y <= count) for Y ~ Poisson(rate), where one of the two is large. It fills whole vectors.

    Three short loops let the processor overlap their rounds, as it cannot in one long one.
    """
    one, two, n_vectors = spread(1.0), spread(2.0), (size + LANES - 1) // LANES
    for at in range(n_vectors):
        shape = load(counts, at) + one
        gap = spread(rate) - shape
        # This is r - log(1 + r) for r = gap / shape.
        s = gap / (spread(rate) + shape)
        half_square = s * (gap * (one / shape) - two * s * s * polynomial(_ATANH, s * s))
        store(etas, at, times_sign(square_root(two * half_square), gap))
    for at in range(n_vectors):
        shape, eta = load(counts, at) + one, load(etas, at)
        inverse, root = one / shape, square_root(shape)
        terms = polynomial(_C2, eta) + (polynomial(_C3, eta) + spread(_C4) * inverse) * inverse
        terms = polynomial(_C0, eta) + (polynomial(_C1, eta) + terms * inverse) * inverse
        store(cdfs, at, terms * root * inverse)
        store(etas, at, eta * root)
    for at in range(n_vectors):
        tail, density = _normal_tail(load(etas, at))
        store(cdfs, at, tail + density * load(cdfs, at))


@inlined
def _fill_row(counts: Column, size: int, y: float, table: Any, room: Column, row: Column) -> None:
    """P(Y <= count) for descending counts. A vector after the row may be written too."""
    keep_loops_plain()
    # Chernoff's bound puts the tails beyond this band under exp(-45), out of a sum's reach.
    reach, n_above, n_reached = np.floor(9.5 * math.sqrt(y + 1)), 0, 0
    for at in range((size + LANES - 1) // LANES):
        own = load(counts, at)
        n_above += count_below(spread(y + reach + 30), own)
        n_reached += count_below(spread(y - reach - 0.5), own)
        store(row, at, is_below(spread(y), own))
    inside, found, n_inside = counts[n_above:], row[n_above:], n_reached - n_above
    if y < _TABULATED:
        centre, lowest = np.intp(y) * (2 * _WIDEST_BAND - 1) + _WIDEST_BAND, spread(y - reach)
        for at in range((n_inside + LANES - 1) // LANES):
            store(found, at, look_up(table, centre, greatest(load(inside, at), lowest)))
    else:
        _large_count_cdfs(inside, n_inside, y + 0.5, room, found)
    store(row[n_reached:], 0, spread(0.0))


@kernel
def poisson_sums(
    block: NDArray[np.float64],
    order: NDArray[np.int64],
    cohort: NDArray[np.float64],
    table: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    """Sum P(Y <= x), Y ~ Poisson(y + 1/2), over the cohort's observed y, for each x of the block.

    Both are samples x genes. `order` has a row per gene: the block's samples from the top down.
    """
    keep_loops_plain()
    distinct = zeros((len(block) + 2 * LANES, 1), np.float64)
    place_of = empty((len(block),), np.intp)
    # A row for each of the cohort's distinct small counts, after one that the large ones share.
    rows = empty(((min(len(cohort), _TABULATED) + 2) * _AT_ONCE, 1), np.float64)
    room = empty((_AT_ONCE, 1), np.float64)
    row_of, n_rows = zeros((_TABULATED,), np.int64), 1
    for gene in range(block.shape[1]):
        n_distinct, before = 0, np.inf
        for rank in range(len(block)):
            row = np.uintp(order[gene, rank])
            distinct[n_distinct, 0] = value = block[row, gene]
            n_distinct, before = n_distinct + (value < before), value
            place_of[row] = n_distinct - 1
        store(distinct[n_distinct:], 0, spread(-np.inf))
        totals = zeros((n_distinct + LANES, 1), np.float64)
        for first in range(0, n_distinct, _AT_ONCE):
            size, counts, own = min(_AT_ONCE, n_distinct - first), distinct[first:], totals[first:]
            n_vectors, first_row = (size + LANES - 1) // LANES, n_rows
            for other in range(len(cohort)):
                y, start, is_new = cohort[other, gene], 0, True
                if y != y:
                    continue
                if y < _TABULATED:
                    # Rows are never given a number twice, so an earlier turn's is too low.
                    small = np.uintp(y)
                    is_new = row_of[small] < first_row
                    if is_new:
                        row_of[small], n_rows = n_rows, n_rows + 1
                    start = _AT_ONCE // LANES + 1 + (row_of[small] - first_row) * n_vectors
                if is_new:
                    _fill_row(counts, size, y, table, room, rows[start * LANES :])
                for at in range(n_vectors):
                    store(own, at, load(own, at) + load(rows, start + at))
        for sample in range(len(block)):
            sums[sample, gene] = totals[place_of[sample], 0]
