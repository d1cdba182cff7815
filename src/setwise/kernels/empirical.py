"""Each gene's empirical distribution across a cohort.

A gene is held as its sorted nonzero values and a count of zeros, so sparse data stays small.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import LANES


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
    queries = np.empty(n_samples + 1)
    found = np.empty(n_samples + 1, np.uintp)
    askers = np.empty(n_samples + 1, np.uintp)
    answers = np.empty(n_samples, np.int64)
    is_complete = True
    for gene in range(n_genes):
        # All zeros share the first query.
        queries[0], found[0], n_queries = 0.0, offsets[gene], np.uintp(1)
        for sample in range(n_samples):
            value = block[sample, gene]
            is_complete &= value == value
            queries[n_queries], found[n_queries] = value, offsets[gene]
            askers[sample] = n_queries if value != 0 else np.uintp(0)
            n_queries += np.uintp(value != 0)

        # The searches advance together and without branches, so their reads overlap.
        width = offsets[gene + 1] - offsets[gene]
        while width:
            skip, advance = np.uintp(width // 2), np.uintp(width - width // 2)
            for query in range(n_queries):
                is_passed = np.uintp(ordered[found[query] + skip] <= queries[query])
                found[query] += advance & (np.uintp(0) - is_passed)
            width //= 2

        for sample in range(n_samples):
            query = askers[sample]
            zeros_passed = n_zeros[gene] * (queries[query] >= 0)
            answers[sample] = np.int64(found[query]) - offsets[gene] + zeros_passed
        for sample in range(n_samples):
            counts[sample // LANES, gene, sample % LANES] = answers[sample]
    return is_complete
