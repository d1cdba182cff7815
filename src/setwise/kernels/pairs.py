"""Features of one sample's ranking of a few genes. Each row is worked on by itself."""

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel

Array = NDArray[np.float64]
KINDS = ("bin", "pair", "sets")
BIN, PAIR, SETS = range(3)


@kernel
def count_lower(values: Array, n_lower: Array, n_equal: Array) -> None:
    """For each value, how many in its row are lower, and how many equal. NaN stays NaN."""
    for row in range(values.shape[0]):
        for gene in range(values.shape[1]):
            value, lower, equal = values[row, gene], 0, 0
            for other in range(values.shape[1]):
                lower += values[row, other] < value
                equal += values[row, other] == value
            n_lower[row, gene] = lower if value == value else np.nan
            n_equal[row, gene] = equal


@kernel
def fill_features(
    ranks: Array,
    is_paired: NDArray[np.bool_],
    definitions: NDArray[np.int64],
    breaks: Array,
    members: NDArray[np.int64],
    offsets: NDArray[np.int64],
    features: NDArray[np.float32],
) -> None:
    """Fill samples x features; NaN where the genes are missing.

    Args:
        ranks: Samples x genes: how many genes are lower.
        is_paired: Samples x genes: whether a gene may be used in pairs.
        definitions: A row per feature: BIN, PAIR or SETS, and its genes or sets.
        breaks: The shares at which bins end, without 0 and 1.
        members: The sets' genes, end to end, with `offsets`.
    """
    bin_of = np.empty(ranks.shape[1] + 1, np.float32)
    for row in range(len(ranks)):
        own, n_observed = ranks[row], 0
        for gene in range(len(own)):
            n_observed += own[gene] == own[gene]
        # A value is at most a quantile just when it is at most the sorted value at or below that
        # quantile's place. So bins need ranks only. The margin is for places such as 0.1 * 30.
        passed = 0
        for rank in range(n_observed):
            while passed < len(breaks) and rank > (n_observed - 1) * breaks[passed] + 1e-9:
                passed += 1
            bin_of[rank] = passed + 1
        for index in range(len(definitions)):
            kind = definitions[index, 0]
            a, b = np.uintp(definitions[index, 1]), np.uintp(definitions[index, 2])
            if kind == PAIR:
                is_known = is_paired[row, a] & is_paired[row, b]
                features[row, index] = np.float32(own[a] > own[b]) if is_known else np.nan
            elif kind == BIN:
                features[row, index] = bin_of[int(own[a])] if own[a] == own[a] else np.nan
            else:
                wins = games = 0
                for first in members[offsets[a] : offsets[a + np.uintp(1)]]:
                    for second in members[offsets[b] : offsets[b + np.uintp(1)]]:
                        wins += own[first] > own[second]
                        games += own[first] + own[second] >= 0
                features[row, index] = wins / np.float64(games)


@kernel
def complete_rows(deviations: Array, precision: Array, squared_distances: Array) -> None:
    """Replace each NaN by its expectation given the rest of the row, under a normal model.

    The completed row's squared Mahalanobis distance is that of its observed part.
    """
    size = len(precision)
    gaps, factor, solution = np.empty(size, np.intp), np.empty((size, size)), np.empty(size)
    for row in range(len(deviations)):
        own, n_gaps = deviations[row], 0
        for gene in range(size):
            if np.isnan(own[gene]):
                gaps[n_gaps], own[gene] = gene, 0.0
                n_gaps += 1
        # Cholesky's method on the missing genes' part of the precision matrix.
        for i in range(n_gaps):
            pull = 0.0
            for gene in range(size):
                pull -= precision[gaps[i], gene] * own[gene]
            for j in range(i + 1):
                total = precision[gaps[i], gaps[j]]
                for k in range(j):
                    total -= factor[i, k] * factor[j, k]
                factor[i, j] = np.sqrt(total) if i == j else total / factor[j, j]
            for k in range(i):
                pull -= factor[i, k] * solution[k]
            solution[i] = pull / factor[i, i]
        for i in range(n_gaps - 1, -1, -1):
            for k in range(i + 1, n_gaps):
                solution[i] -= factor[k, i] * solution[k]
            own[gaps[i]] = solution[i] = solution[i] / factor[i, i]
        total = 0.0
        for gene in range(size):
            for other in range(gene):
                total += 2 * precision[gene, other] * own[gene] * own[other]
            total += precision[gene, gene] * own[gene] * own[gene]
        squared_distances[row] = total
