"""The first singular vectors of each set's genes x samples matrix, from its smaller Gram matrix.

BLAS is not used: its threads are shared by the whole process, and can change last bits.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanczos import (
    Vector,
    leading_eigenvector,
    normalise,
    row_combination,
    row_products,
)
from setwise.kernels.lanes import LANES, add_product, load, look_up, spread, store
from setwise.kernels.scratch import empty, zeros

# Loadings have length one, and what is smaller than this in them is rounding.
_NEGLIGIBLE = 1e-9
# Rows of a tile taken at a time, so that two tiles stay in the cache.
_DEPTH = 256
# Vectors of running sums: as many as leave AVX2 the registers for their terms.
_ABREAST = 6


@kernel
def _gram(standardised: NDArray[Any], genes: NDArray[np.int32], by_gene: bool) -> NDArray[Any]:
    """The products of every two of these genes or, over these genes, of every two samples."""
    keep_loops_plain()
    n_samples = standardised.shape[1]
    size, depth = (len(genes), n_samples) if by_gene else (n_samples, len(genes))
    n_tiles = (size + LANES - 1) // LANES
    width, places = n_tiles * LANES, empty((2, LANES), np.float64)
    tiles = empty((n_tiles, min(depth, _DEPTH), LANES), np.float64)
    gram = zeros((n_tiles * width, LANES), np.float64)
    for done in range(0, depth, _DEPTH):
        n_rows = min(_DEPTH, depth - done)
        for which in range(n_tiles):
            tile, first = tiles[which], which * LANES
            for lane in range(LANES):
                own = min(first + lane, size - 1)
                places[0, lane] = np.intp(genes[own]) * n_samples if by_gene else own
                places[1, lane] = first + lane < size
            lanes, are_used = load(places, 0), load(places, 1)
            for row in range(n_rows):
                origin = done + row if by_gene else genes[done + row] * n_samples
                store(tile, row, look_up(standardised, origin, lanes) * are_used)
            stop = min(first + LANES, size)
            for line in range(0, stop, _ABREAST):
                _add_products(tile, tiles, line, stop, n_rows, gram, which * width)
    for which in range(n_tiles):
        for other in range(which):
            source, target = which * width + other * LANES, other * width + which * LANES
            for line in range(LANES):
                for lane in range(LANES):
                    gram[np.uintp(target + line), lane] = gram[np.uintp(source + lane), line]
    return gram


@inlined
def _add_products(
    tile: NDArray[Any], tiles: NDArray[Any], line: int, stop: int, n_rows: int, sums: Any, at: int
) -> None:
    """Add the products of a tile's lanes with 6 lanes of `tiles`, from `line` up to `stop`."""
    keep_loops_plain()
    of_a, of_b = _lane(tiles, line, stop), _lane(tiles, line + 1, stop)
    of_c, of_d = _lane(tiles, line + 2, stop), _lane(tiles, line + 3, stop)
    of_e, of_f = _lane(tiles, line + 4, stop), _lane(tiles, line + 5, stop)
    a = b = c = d = e = f = spread(0.0)
    for row in range(n_rows):
        lanes = load(tile, row)
        a = add_product(a, lanes, spread(tiles[0, row, of_a]))
        b = add_product(b, lanes, spread(tiles[0, row, of_b]))
        c = add_product(c, lanes, spread(tiles[0, row, of_c]))
        d = add_product(d, lanes, spread(tiles[0, row, of_d]))
        e = add_product(e, lanes, spread(tiles[0, row, of_e]))
        f = add_product(f, lanes, spread(tiles[0, row, of_f]))
    for total in (a, b, c, d, e, f):
        if line < stop:
            store(sums, at + line, load(sums, at + line) + total)
        line += 1


@inlined
def _lane(tiles: NDArray[Any], line: int, stop: int) -> Any:
    """Where a lane starts, counted from the first tile's."""
    line = min(line, stop - 1)
    return np.uintp(line // LANES * tiles.shape[1] * LANES + line % LANES)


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
    start: Vector,
    weights: Vector,
) -> None:
    """Give each member the weight with which a set's rows sum to its first right singular vector.

    Args:
        standardised: Genes x samples.
        members: The sets' genes, end to end.
        offsets: Where each of the sets at hand starts in `members`, and where the last ends.
        start: Numbers without a pattern, as many as the largest set has genes.
        weights: Filled in the places of these sets' members.
    """
    by_sample = np.empty(standardised.shape[1])
    for index in range(len(offsets) - 1):
        genes = members[offsets[index] : offsets[index + 1]]
        loadings = weights[offsets[index] : offsets[index + 1]]
        by_gene = len(genes) <= len(by_sample)
        gram = _gram(standardised, genes, by_gene)
        leading_eigenvector(gram, start, loadings if by_gene else by_sample)
        if not by_gene:
            row_products(standardised, genes, by_sample, loadings)
        normalise(loadings)
        row_combination(standardised, genes, loadings, by_sample)
        factor = _orientation(loadings) / normalise(by_sample)
        for at in range(len(loadings)):
            loadings[at] *= factor
