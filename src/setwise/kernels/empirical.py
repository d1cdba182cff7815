"""Each gene's empirical distribution across a cohort.

A gene is held as its sorted nonzero values and a count of zeros, so sparse data stays small.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import choose, keep_loops_plain, prefetch
from setwise.kernels.jit import kernel
from setwise.kernels.lanes import RANK_LANES

_TOGETHER = 8


@kernel
def collect_nonzero(values: NDArray[np.float64], collected: NDArray[Any]) -> None:
    """Start each row of `collected` with a column's nonzero values. The rest is left as it was."""
    for gene in range(values.shape[1]):
        count = np.uintp(0)
        for sample in range(values.shape[0]):
            value = values[sample, gene]
            is_kept = abs(value) > 0
            collected[gene, count] = value if is_kept else np.inf
            count += np.uintp(is_kept)


@kernel
def runs_by_gene(values: NDArray[np.float64], runs: NDArray[np.float64]) -> None:
    """Transpose a few rows at a time. Whole columns can fall into a single set of the cache."""
    keep_loops_plain()
    n_samples, n_genes = values.shape
    for first in range(0, n_samples, _TOGETHER):
        for gene in range(n_genes):
            for sample in range(np.uintp(first), np.uintp(min(first + _TOGETHER, n_samples))):
                runs[gene, sample] = values[sample, gene]


@kernel
def _step(ordered: NDArray[Any], at: int, width: int, query: float) -> int:
    return choose(ordered[np.uintp(at + width // 2)] <= query, at + (width - width // 2), at)


@kernel
def _search(
    ordered: NDArray[Any],
    start: int,
    width: int,
    queries: NDArray[np.float64],
    first: int,
    found: NDArray[np.int64],
) -> None:
    """Bisect for eight queries at once and without branches, so that their reads overlap."""
    a = b = c = d = e = f = g = h = start
    asked = queries[first:]
    while width:
        a, b = _step(ordered, a, width, asked[0]), _step(ordered, b, width, asked[1])
        c, d = _step(ordered, c, width, asked[2]), _step(ordered, d, width, asked[3])
        e, f = _step(ordered, e, width, asked[4]), _step(ordered, f, width, asked[5])
        g, h = _step(ordered, g, width, asked[6]), _step(ordered, h, width, asked[7])
        width //= 2
    out = found[first:]
    out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a, b, c, d, e, f, g, h


@kernel
def count_at_most(
    block: NDArray[np.float64],
    ordered: NDArray[Any],
    offsets: NDArray[np.int64],
    n_zeros: NDArray[np.int64],
    counts: NDArray[Any],
) -> bool:
    """Count the cohort's values that are at most each of the block's.

    Args:
        block: Samples x genes.
        ordered: Each gene's sorted nonzero values, end to end.
        offsets: Where each gene starts in `ordered`, and the end.
        n_zeros: Each gene's zeros.
        counts: Filled, as one tile with a row per gene for every 16 samples.

    Returns:
        Whether the block is free of NaN, whose counts mean nothing.
    """
    n_samples, n_genes = block.shape
    queries = np.zeros(n_samples + _TOGETHER)
    found = np.empty(n_samples + _TOGETHER, np.int64)
    askers = np.empty(n_samples, np.uintp)
    is_complete = True
    for gene in range(n_genes):
        # All zeros share the first query.
        n_queries = np.uintp(1)
        for sample in range(n_samples):
            value = block[sample, gene]
            is_complete &= value == value
            is_asked = np.uintp(abs(value) > 0)
            queries[n_queries], askers[sample] = value, n_queries * is_asked
            n_queries += is_asked
        start, width = offsets[gene], offsets[gene + 1] - offsets[gene]
        # The next gene's values arrive from memory while this one's are searched.
        ahead = start + width
        lines_ahead = min(width * _TOGETHER // (8 * np.int64(n_queries)) + 1, 4 * _TOGETHER)
        for first in range(0, np.int64(n_queries), _TOGETHER):
            for _ in range(lines_ahead):
                prefetch(ordered, ahead)
                ahead += 8
            _search(ordered, start, width, queries, first, found)
        for query in range(n_queries):
            found[query] += n_zeros[gene] * (queries[query] >= 0) - start
        for sample in range(n_samples):
            counts[sample // RANK_LANES, gene, sample % RANK_LANES] = found[askers[sample]]
    return is_complete
