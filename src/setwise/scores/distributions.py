"""GSVA's first step: where each value lies in its gene's distribution, ranked within the sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.matching import check_runs
from setwise.data.summary import GeneSummary
from setwise.engine.blocks import cached_slices
from setwise.engine.memory import require_memory
from setwise.engine.sample_blocks import Block
from setwise.kernels.empirical import collect_nonzero, count_at_most
from setwise.kernels.gaussian import bandwidths_of, gaussian_sums, normal_table
from setwise.kernels.jit import read_only
from setwise.kernels.lanes import LANES, RANK_LANES
from setwise.kernels.poisson import new_memory, poisson_sums, poisson_table
from setwise.kernels.ranking import (
    descending_order,
    fill_log_odds,
    new_positions,
    positions_from_levels,
    positions_from_order,
)
from setwise.scores.scorer import Learned, Values, tiles

# Up to 16 samples: which they are, a tile of the genes' places, and how many genes each lacks.
Ranking = tuple[slice, NDArray[Any], Sequence[int]]


@dataclass(frozen=True, eq=False)
class SortedGenes:
    """Each gene's values in a cohort: a run of the nonzero ones in order, and a count of zeros."""

    ordered: NDArray[Any]
    offsets: NDArray[np.int64]
    n_zeros: NDArray[np.int64]

    @classmethod
    def of(cls, dataset: Dataset, summary: GeneSummary, n_threads: int) -> "SortedGenes":
        n_nonzero = summary.n_nonzero.astype(np.int64)
        offsets = np.concatenate([[0], np.cumsum(n_nonzero)])
        ordered = np.empty(offsets[-1], dataset.float_type)

        def sort(genes: slice, block: Values) -> None:
            counts = n_nonzero[genes]
            collected = np.full((len(counts), counts.max() + 1), np.inf, ordered.dtype)
            collect_nonzero(block, collected)
            collected.sort(axis=1)
            own = ordered[offsets[genes.start] : offsets[genes.stop]]
            if (counts == counts[0]).all():
                own.reshape(len(counts), counts[0])[:] = collected[:, :-1]
            else:
                own[:] = collected[collected < np.inf]

        dataset.map_genes(sort, n_threads, "Sorting genes")
        return cls(ordered, offsets, summary.n_observed.astype(np.int64) - n_nonzero)

    @classmethod
    def checked(cls, learned: Learned, n_genes: int) -> "SortedGenes":
        offsets = check_runs(learned["offsets"], n_genes, len(learned["ordered"]))
        n_zeros = learned["n_zeros"].astype(np.int64).reshape(n_genes)
        if not 0 <= n_zeros.min() <= n_zeros.max() < 2**31:
            raise ValueError("a count of zeros is out of range")
        return cls(learned["ordered"], offsets, n_zeros)

    @property
    def n_observed(self) -> Values:
        return (np.diff(self.offsets) + self.n_zeros).astype(np.float64)

    def dense(self) -> Values:
        """Give a column for each gene: its nonzero values, its zeros, then NaN."""
        require_memory(9 * self.n_observed.max() * len(self.n_zeros), "the reference")
        places = np.arange(self.n_observed.max())
        values = np.where(places < self.n_observed[:, None], 0.0, np.nan)
        values[places < np.diff(self.offsets)[:, None]] = self.ordered
        return values.T


class KernelEstimate:
    """Each gene's values in the cohort, smoothed by a Gaussian or Poisson kernel.

    Without `references`, it ranks only blocks that bring their sums with them.
    """

    favoured_samples = RANK_LANES

    def __init__(
        self,
        kernel: str,
        n_observed: Values,
        references: Values | None = None,
        bandwidths: Values | None = None,
    ) -> None:
        self._kernel, self._n_observed, self._bandwidths = kernel, n_observed, bandwidths
        self._bands = []
        if references is not None:
            bands = cached_slices(len(n_observed), len(references), LANES)
            self._bands = [(genes, read_only(references[:, genes])) for genes in bands]

    def own_sums(self, dataset: Dataset, n_threads: int) -> Values:
        """Sum the kernel over the cohort at each of the cohort's own values."""
        sums, memory = np.empty((dataset.n_samples, dataset.n_genes)), self._memory()

        def add_up(genes: slice, cohort: Values) -> None:
            sums[:, genes] = self._sums(cohort, cohort, genes, memory)

        dataset.map_genes(add_up, n_threads, "Estimating distributions")
        return sums

    def _memory(self) -> Values | None:
        return new_memory() if self._kernel == "poisson" else None

    def _sums(self, values: Values, cohort: Values, genes: slice, memory: Any) -> Values:
        sums = np.empty(values.shape)
        if self._kernel == "poisson":
            poisson_sums(values, descending_order(values.T), cohort, poisson_table(), memory, sums)
            return sums
        if self._bandwidths is None:
            bandwidths = bandwidths_of(cohort, self._n_observed[genes])
        else:
            bandwidths = self._bandwidths[genes]
        gaussian_sums(values, cohort, values is cohort, bandwidths, normal_table(), sums)
        return sums

    def rank(self, block: Block) -> Iterator[Ranking]:
        memory = self._memory() if block.fitted is None else None
        for samples, values in block.dense():
            if block.fitted is not None:
                sums = block.fitted[samples]
            elif self._kernel == "poisson" and ((values < 0) | (values > np.floor(values))).any():
                raise ValueError(
                    "the reference has the Poisson kernel, so new samples must be counts too"
                )
            else:
                sums = np.hstack(
                    [
                        self._sums(read_only(values[:, genes]), cohort, genes, memory)
                        for genes, cohort in self._bands
                    ]
                )
            for tile in tiles(values, RANK_LANES):
                log_odds = np.empty(values[tile].shape)
                fill_log_odds(values[tile], read_only(sums[tile]), self._n_observed, log_odds)
                yield _ranking(within(samples, tile), log_odds)


class EmpiricalEstimate:
    """Each gene's values in the cohort, sorted."""

    def __init__(self, genes: SortedGenes) -> None:
        self._genes, self._n_observed = genes, genes.n_observed
        self._top = int(self._n_observed.max())
        # Counts rank as shares do when all have one denominator, and counting them beats a sort
        # until there are far more possible counts than genes.
        self._may_count = self._n_observed.min() == self._top <= 32 * len(self._n_observed)
        # Each block reads through the whole cohort, so larger cohorts want larger blocks.
        self.favoured_samples = max(8, self._top // 128) * RANK_LANES

    def rank(self, block: Block) -> Iterator[Ranking]:
        genes, n_genes = self._genes, len(self._n_observed)
        for samples, values in block.dense(self.favoured_samples):
            groups = tiles(values, RANK_LANES)
            counts = np.zeros((len(groups), n_genes, RANK_LANES), np.uint32)
            is_complete = count_at_most(values, genes.ordered, genes.offsets, genes.n_zeros, counts)
            for tile, levels in zip(groups, counts, strict=True):
                if is_complete and self._may_count:
                    positions = new_positions(n_genes)
                    positions_from_levels(levels, self._top, positions)
                    yield within(samples, tile), positions, ()
                else:
                    # Distinct fractions lie far apart, so they rank as their log-odds do.
                    shares = np.divide(levels.T[: len(values[tile])], self._n_observed, order="C")
                    shares[np.isnan(values[tile])] = np.nan
                    yield _ranking(within(samples, tile), shares)


def within(outer: slice, inner: slice) -> slice:
    return slice(outer.start + inner.start, outer.start + inner.stop)


def _ranking(samples: slice, statistics: Values) -> Ranking:
    positions = new_positions(statistics.shape[1])
    positions_from_order(descending_order(statistics), positions)
    return samples, positions, [int(np.count_nonzero(np.isnan(row))) for row in statistics]
