"""The first singular vectors of each set's genes x samples matrix, from its smaller Gram matrix.

BLAS is not used: its threads are shared by the whole process, and can change last bits.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanczos import (
    Vector,
    leading_eigenvector,
    normalise,
    row_combination,
    row_products,
)
from setwise.kernels.lanes import LANES, add_product, load, spread, store

# Loadings have length one, and what is smaller than this in them is rounding.
_NEGLIGIBLE = 1e-9
# Rows of a tile taken at a time, so that two tiles stay in the cache.
_DEPTH = 256


@kernel
def _gram(standardised: NDArray[Any], genes: NDArray[np.int32], by_gene: bool) -> NDArray[Any]:
    """The products of every two of these genes or, over these genes, of every two samples."""
    size, depth = len(genes), standardised.shape[1]
    if not by_gene:
        size, depth = depth, size
    n_tiles = (size + LANES - 1) // LANES
    tiles = np.empty((n_tiles, min(depth, _DEPTH), LANES))
    # Products of the tile's lanes with each earlier line.
    products = np.empty((n_tiles, n_tiles * LANES, LANES))
    for done in range(0, depth, _DEPTH):
        n_rows = min(_DEPTH, depth - done)
        for which in range(n_tiles):
            tile, first = tiles[which], which * LANES
            if by_gene:
                for lane in range(LANES):
                    values = standardised[genes[min(first + lane, size - 1)], done:]
                    for row in range(n_rows):
                        tile[row, lane] = values[row]
            else:
                for row in range(n_rows):
                    gene = np.uintp(genes[done + row])
                    for lane in range(LANES):
                        tile[row, lane] = standardised[gene, np.uintp(min(first + lane, size - 1))]
            _add_products(tiles, which, n_rows, done == 0, products[which])
    gram = np.empty((size, size))
    for line in range(size):
        for other in range(line + 1):
            gram[line, other] = gram[other, line] = products[line // LANES, other, line % LANES]
    return gram


@kernel
def _add_products(
    tiles: NDArray[Any], which: int, n_rows: int, is_first: bool, sums: NDArray[Any]
) -> None:
    """Multiply one tile's lanes with all lines up to its last, four lines at a time."""
    tile = tiles[which]
    for line in range(0, (which + 1) * LANES, 4):
        other, lane = line // LANES, line % LANES
        a = b = c = d = spread(0.0)
        if not is_first:
            a, b = load(sums, line), load(sums, line + 1)
            c, d = load(sums, line + 2), load(sums, line + 3)
        for row in range(n_rows):
            lanes = load(tile, row)
            a = add_product(a, lanes, spread(tiles[other, row, lane]))
            b = add_product(b, lanes, spread(tiles[other, row, lane + 1]))
            c = add_product(c, lanes, spread(tiles[other, row, lane + 2]))
            d = add_product(d, lanes, spread(tiles[other, row, lane + 3]))
        store(sums, line, a)
        store(sums, line + 1, b)
        store(sums, line + 2, c)
        store(sums, line + 3, d)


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
