"""GSVA's first step: where each value lies in its gene's distribution, ranked within the sample."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.empirical import collect_nonzero, count_at_most
from setwise.kernels.gaussian import bandwidths_of, gaussian_sums, normal_table
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.poisson import new_memory, poisson_sums, poisson_table
from setwise.kernels.ranking import (
    descending_order,
    fill_log_odds,
    new_positions,
    positions_from_levels,
    positions_from_order,
)
from setwise.scores.runner import Cohort, Values, tiles

Positions = NDArray[Any]


def _positions(statistics: Values) -> Positions:
    positions = new_positions(statistics.shape[1])
    positions_from_order(descending_order(statistics), positions)
    return positions


class KernelEstimate:
    """Each gene's values in the cohort, smoothed by a Gaussian or Poisson kernel."""

    favoured_samples = RANK_LANES

    def __init__(self, cohort: Cohort, kernel: str) -> None:
        self._cohort, self._kernel = cohort, kernel
        self._own_sums = self._sums(None)

    def _sums(self, block: Values | None) -> Values:
        """Sum the kernel over the cohort at each value of a block, or of the cohort itself."""
        expression, n_observed = self._cohort.expression, self._cohort.summary.n_observed
        sums = np.empty((expression.n_samples if block is None else len(block), expression.n_genes))
        is_gaussian = self._kernel == "gaussian"
        if is_gaussian:
            table = normal_table()
        else:
            table, memory = poisson_table(), new_memory()

        def add_up(genes: slice, cohort: Values) -> None:
            values = cohort if block is None else np.ascontiguousarray(block[:, genes])
            part = np.empty(values.shape)
            if is_gaussian:
                bandwidths = bandwidths_of(cohort, n_observed[genes])
                gaussian_sums(values, cohort, block is None, bandwidths, table, part)
            else:
                poisson_sums(values, descending_order(values.T), cohort, table, memory, part)
            sums[:, genes] = part

        expression.map_genes(add_up, self._cohort.n_threads, "Estimating distributions")
        return sums

    def rank(self, block: Values, in_cohort: slice | None) -> Iterator[Positions]:
        """Give a tile of the genes' places for every 16 samples."""
        sums = self._sums(block) if in_cohort is None else self._own_sums[in_cohort]
        for samples in tiles(block, RANK_LANES):
            log_odds = np.empty(block[samples].shape)
            fill_log_odds(block[samples], sums[samples], self._cohort.summary.n_observed, log_odds)
            yield _positions(log_odds)


class EmpiricalEstimate:
    """Each gene's values in the cohort, sorted."""

    def __init__(self, cohort: Cohort) -> None:
        expression, summary = cohort.expression, cohort.summary
        n_nonzero = summary.n_nonzero.astype(np.int64)
        self._n_observed = summary.n_observed
        self._n_zeros = summary.n_observed.astype(np.int64) - n_nonzero
        self._offsets = np.concatenate([[0], np.cumsum(n_nonzero)])
        self._ordered = np.empty(self._offsets[-1], expression.float_type)
        self._top = int(summary.n_observed.max())
        # Counts rank as shares do when all have one denominator, and counting them beats a sort
        # until there are far more possible counts than genes.
        self._may_count = summary.n_observed.min() == self._top <= 2 * expression.n_genes
        # Each block reads through the whole cohort, so larger cohorts want larger blocks.
        self.favoured_samples = max(128, expression.n_samples // 32)

        def sort(genes: slice, block: Values) -> None:
            counts = n_nonzero[genes]
            collected = np.full((len(counts), counts.max() + 1), np.inf, self._ordered.dtype)
            collect_nonzero(block, collected)
            collected.sort(axis=1)
            kept = collected[collected < np.inf]
            self._ordered[self._offsets[genes.start] : self._offsets[genes.stop]] = kept

        expression.map_genes(sort, cohort.n_threads, "Sorting genes")

    def rank(self, block: Values, in_cohort: slice | None) -> Iterator[Positions]:
        """Give a tile of the genes' places for every 16 samples."""
        groups, n_genes = tiles(block, RANK_LANES), block.shape[1]
        counts = np.zeros((len(groups), n_genes, RANK_LANES), np.uint32)
        is_complete = count_at_most(block, self._ordered, self._offsets, self._n_zeros, counts)
        for samples, levels in zip(groups, counts, strict=True):
            if is_complete and self._may_count:
                positions = new_positions(n_genes)
                positions_from_levels(levels, self._top, positions)
                yield positions
            else:
                # Distinct fractions lie far apart, so they rank as their log-odds do.
                values = block[samples]
                shares = np.divide(levels.T[: len(values)], self._n_observed, order="C")
                shares[np.isnan(values)] = np.nan
                yield _positions(shares)
