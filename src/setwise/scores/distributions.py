"""GSVA's first step: where each value lies in its gene's distribution, ranked within the sample."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.empirical import collect_nonzero, count_at_most
from setwise.kernels.gaussian import gaussian_log_odds, normal_table
from setwise.kernels.lanes import LANES
from setwise.kernels.poisson import poisson_log_odds, poisson_table
from setwise.kernels.ranking import (
    descending_order,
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

    favoured_samples = LANES

    def __init__(self, cohort: Cohort, kernel: str) -> None:
        expression, summary = cohort.expression, cohort.summary
        self._log_odds: Callable[..., None]
        if kernel == "gaussian":
            self._log_odds = partial(
                gaussian_log_odds, bandwidths=summary.sd / 4, table=normal_table()
            )
        else:
            self._log_odds = partial(poisson_log_odds, table=poisson_table())
        self._values = expression.by_gene(expression.float_type, cohort.n_threads)

    def rank(self, block: Values) -> Iterator[Positions]:
        """Give a tile of the genes' places for every 16 samples."""
        for samples in tiles(block):
            log_odds = np.empty(block[samples].shape)
            self._log_odds(block[samples], self._values, log_odds=log_odds)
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

    def rank(self, block: Values) -> Iterator[Positions]:
        """Give a tile of the genes' places for every 16 samples."""
        groups, n_genes = tiles(block), block.shape[1]
        counts = np.zeros((len(groups), n_genes, LANES), np.uint32)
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
