"""How well a split in two agrees with two classes, and how often chance would do as well."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]

# V-measures that are equal on paper, such as those of mirrored tables, differ by less.
_ROUNDING = 1e-12


def agreement(clusters: NDArray[np.bool_], is_test: NDArray[np.bool_]) -> tuple[Array, Array]:
    """Give each row's V-measure against the classes, and its exact permutation p-value.

    Permuting the labels leaves the sizes of clusters and classes as they are, so one cell of the
    2 x 2 table decides the V-measure, and that cell is hypergeometric.
    """
    n_test, n_other = int(is_test.sum()), int((~is_test).sum())
    sizes, shared = clusters.sum(axis=1), clusters.sum(axis=1, where=is_test)
    v_measures, p_values = np.empty((2, len(clusters)))
    for size in np.unique(sizes):
        cells = np.arange(max(size - n_other, 0), min(size, n_test) + 1)
        table = np.array([cells, size - cells, n_test - cells, n_other - size + cells])
        margins = _entropy(np.array([size, len(is_test) - size])) + _entropy(
            np.array([n_test, n_other])
        )
        possible = np.clip(2 - 2 * _entropy(table) / margins, 0, 1)
        log_ways = -special.gammaln(table + 1).sum(axis=0)
        order = np.argsort(-possible)
        tails = np.cumsum(special.softmax(log_ways)[order])
        rows = sizes == size
        v_measures[rows] = possible[shared[rows] - cells[0]]
        p_values[rows] = tails[np.searchsorted(-possible[order], _ROUNDING - v_measures[rows]) - 1]
    return v_measures.round(14), np.clip(p_values, smallest_p_value(n_test, n_other), 1)


def smallest_p_value(n_first: int, n_second: int) -> float:
    """That of a perfect split, which classes of one size reach in two ways. It is never 0."""
    exact = (1 + (n_first == n_second)) / math.comb(n_first + n_second, n_first)
    return max(exact, float(np.finfo(float).tiny))


def _entropy(counts: NDArray[np.int64]) -> Array:
    return special.entr(counts / counts.sum(axis=0)).sum(axis=0)
