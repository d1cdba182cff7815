"""The first singular vectors of each set's genes x samples matrix, from its smaller Gram matrix.

BLAS is not used: its threads are shared by the whole process, and can change last bits.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel
from setwise.kernels.lanczos import (
    Vector,
    leading_eigenvector,
    normalise,
    row_combination,
    row_products,
)
from setwise.kernels.lanes import LANES, add_product, aligned, load, spread, store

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
    width = n_tiles * LANES
    tiles = aligned(np.empty((n_tiles + 1, min(depth, _DEPTH), LANES)))
    gram = aligned(np.zeros((n_tiles * width + 1, LANES)))
    for done in range(0, depth, _DEPTH):
        n_rows = min(_DEPTH, depth - done)
        for which in range(n_tiles):
            tile, first = tiles[which], which * LANES
            n_lanes = min(LANES, size - first)
            for row in range(n_rows):
                store(tile, row, spread(0.0))
            if by_gene:
                for lane in range(n_lanes):
                    values = standardised[genes[first + lane], done:]
                    for row in range(n_rows):
                        tile[row, lane] = values[row]
            else:
                for row in range(n_rows):
                    gene = np.uintp(genes[done + row])
                    for lane in range(n_lanes):
                        tile[row, lane] = standardised[gene, np.uintp(first + lane)]
            for other in range(which + 1):
                _add_products(tile, tiles[other], n_rows, gram, which * width + other * LANES)
    for which in range(n_tiles):
        for other in range(which):
            source, target = which * width + other * LANES, other * width + which * LANES
            for line in range(LANES):
                for lane in range(LANES):
                    gram[np.uintp(target + line), lane] = gram[np.uintp(source + lane), line]
    return gram


@inlined
def _add_products(
    tile: NDArray[Any], other: NDArray[Any], n_rows: int, sums: NDArray[Any], first: int
) -> None:
    """Add the products of one tile's lanes with each lane of another to 8 rows of `sums`."""
    a = b = c = d = e = f = g = h = spread(0.0)
    for row in range(n_rows):
        lanes = load(tile, row)
        a = add_product(a, lanes, spread(other[row, 0]))
        b = add_product(b, lanes, spread(other[row, 1]))
        c = add_product(c, lanes, spread(other[row, 2]))
        d = add_product(d, lanes, spread(other[row, 3]))
        e = add_product(e, lanes, spread(other[row, 4]))
        f = add_product(f, lanes, spread(other[row, 5]))
        g = add_product(g, lanes, spread(other[row, 6]))
        h = add_product(h, lanes, spread(other[row, 7]))
    for line, total in enumerate((a, b, c, d, e, f, g, h)):
        store(sums, first + line, load(sums, first + line) + total)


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
