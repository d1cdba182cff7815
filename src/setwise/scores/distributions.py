"""GSVA's first step: where each value lies in its gene's distribution, ranked within the sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.matching import check_runs
from setwise.data.summary import GeneSummary, summary_of
from setwise.engine.blocks import CACHED_VALUES, cached_slices, slices
from setwise.engine.by_gene import ByGene
from setwise.engine.lazy import even_slices, whole_tiles
from setwise.engine.memory import require_memory
from setwise.engine.sample_blocks import Block
from setwise.kernels.empirical import collect_nonzero, count_at_most, runs_by_gene
from setwise.kernels.gaussian import bandwidths_of, gaussian_sums, normal_table
from setwise.kernels.jit import read_only
from setwise.kernels.lanes import LANES, RANK_LANES
from setwise.kernels.nonzero import Offsets
from setwise.kernels.poisson import poisson_sums, poisson_table
from setwise.kernels.ranking import (
    descending_order,
    descending_runs,
    fill_log_odds,
    new_positions,
    positions_from_levels,
    positions_from_order,
)
from setwise.kernels.sparse_ranking import (
    count_within_runs,
    fill_shares,
    find_slots,
    positions_after_moves,
)
from setwise.kernels.summary import new_tally, tally_runs
from setwise.scores.scorer import Learned, Values, tiles

# Up to 16 samples: which they are, a tile of the genes' places, and how many genes each lacks.
Ranking = tuple[slice, NDArray[Any], Sequence[int]]
# The length of the table from a share of the cohort to a slot near it.
_SHARE_STEPS = 1 << 16


@dataclass(frozen=True, eq=False)
class SortedGenes:
    """Each gene's values in a cohort: a run of the nonzero ones in order, and a count of zeros."""

    ordered: NDArray[Any]
    offsets: NDArray[np.int64]
    n_zeros: NDArray[np.int64]

    @classmethod
    def of(cls, dataset: Dataset, summary: GeneSummary, n_threads: int) -> SortedGenes:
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
    def checked(cls, learned: Learned, n_genes: int) -> SortedGenes:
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

    Without the cohort's values as `references`, it ranks only blocks with precomputed sums.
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
        sums = np.empty((dataset.n_samples, dataset.n_genes))

        def add_up(genes: slice, cohort: Values) -> None:
            sums[:, genes] = self._sums(cohort, cohort, genes)

        dataset.map_genes(add_up, n_threads, "Estimating distributions")
        return sums

    def _sums(self, values: Values, cohort: Values, genes: slice) -> Values:
        sums = np.empty(values.shape)
        if self._kernel == "poisson":
            poisson_sums(values, descending_order(values.T), cohort, poisson_table(), sums)
            return sums
        if self._bandwidths is None:
            bandwidths = bandwidths_of(cohort, self._n_observed[genes])
        else:
            bandwidths = self._bandwidths[genes]
        gaussian_sums(values, cohort, values is cohort, bandwidths, normal_table(), sums)
        return sums

    def rank(self, block: Block) -> Iterator[Ranking]:
        for samples, values in block.dense():
            if block.precomputed is not None:
                sums = block.precomputed[samples]
            elif self._kernel == "poisson" and ((values < 0) | (values > np.floor(values))).any():
                raise ValueError(
                    "the reference has the Poisson kernel, so new samples must be counts too"
                )
            else:
                sums = np.hstack(
                    [
                        self._sums(read_only(values[:, genes]), cohort, genes)
                        for genes, cohort in self._bands
                    ]
                )
            for tile in tiles(values, RANK_LANES):
                log_odds = np.empty(values[tile].shape)
                fill_log_odds(values[tile], read_only(sums[tile]), self._n_observed, log_odds)
                yield _ranking(_within(samples, tile), log_odds)


class EmpiricalEstimate:
    """Each gene's values in the cohort, sorted."""

    def __init__(self, genes: SortedGenes) -> None:
        self._genes, self._n_observed = genes, genes.n_observed
        # Each block reads through the whole cohort, so larger cohorts want larger blocks.
        self.favoured_samples = max(8, int(self._n_observed.max()) // 128) * RANK_LANES

    def rank(self, block: Block) -> Iterator[Ranking]:
        genes, n_observed = self._genes, self._n_observed
        for samples, values in block.dense(self.favoured_samples):
            groups = tiles(values, RANK_LANES)
            counts = np.zeros((len(groups), len(n_observed), RANK_LANES), np.uint32)
            is_complete = count_at_most(values, genes.ordered, genes.offsets, genes.n_zeros, counts)
            for tile, own in zip(groups, counts, strict=True):
                are_missing = None if is_complete else np.isnan(values[tile])
                yield _ranking_of_counts(_within(samples, tile), own, n_observed, are_missing)


class OwnEstimate:
    """The empirical estimate of an array, which ranks only the cohort itself.

    Sorting a gene gives each value the count of those at most it, so no value is searched for.
    """

    favoured_samples = RANK_LANES

    def __init__(self, dataset: Dataset, n_observed: Values, n_threads: int) -> None:
        n_samples, width = dataset.n_samples, whole_tiles(dataset.n_samples)
        self._n_observed, self._is_complete = n_observed, n_observed.min() == n_samples
        shape = width // RANK_LANES, dataset.n_genes, RANK_LANES
        self._counts = np.empty(shape, np.uint16 if n_samples < 1 << 16 else np.uint32)

        def count(genes: slice, block: Values) -> None:
            runs, offsets = np.empty(block.T.shape), np.arange(block.shape[1] + 1) * n_samples
            runs_by_gene(block, runs)
            counts, _ = _counts_at_most(runs.ravel(), offsets, n_observed[genes])
            padded = np.zeros((block.shape[1], width), self._counts.dtype)
            padded[:, :n_samples] = counts.reshape(-1, n_samples)
            self._counts[:, genes] = padded.reshape(len(padded), -1, RANK_LANES).swapaxes(0, 1)

        dataset.map_genes(count, n_threads, "Sorting genes")

    def rank(self, block: Block) -> Iterator[Ranking]:
        first, stop = block.samples.start, block.samples.stop
        # The block may start inside a tile of the counts.
        edges = [first, *range(whole_tiles(first + 1), stop, RANK_LANES), stop]
        for start, end in pairwise(edges):
            tile, (number, lane) = slice(start - first, end - first), divmod(start, RANK_LANES)
            counts = np.roll(self._counts[number], -lane, 1) if lane else self._counts[number]
            are_missing = None if self._is_complete else counts.T[: end - start] == 0
            yield _ranking_of_counts(tile, counts, self._n_observed, are_missing)


@dataclass(frozen=True, eq=False)
class CumulativeCounts:
    """For each nonzero value of a sparse or stored cohort, how many of its gene's are at most it.

    They stand in for the values, so that no worker holds all genes' distributions.

    Attributes:
        summary: It comes of the same pass over the genes.
        at_zero: By gene: that count for a zero.
        by_block: For each block of samples: handles to its counts, and where each gene's start.
    """

    summary: GeneSummary
    at_zero: NDArray[np.int64]
    by_block: list[list[Any]]

    @classmethod
    def of(cls, dataset: Dataset, by_gene: ByGene) -> CumulativeCounts:
        work = partial(_cumulative_counts, dataset.n_samples)
        counts, bands = by_gene.rewrite(work, "Sorting genes")
        tally, n_missing, at_zero = map(np.concatenate, zip(*bands, strict=True))
        summary = summary_of(tally[dataset.columns], n_missing[dataset.columns], dataset)
        by_block = [[*pair] for pair in zip(counts, by_gene.starts, strict=True)]
        return cls(summary, at_zero, by_block)


def _cumulative_counts(n_samples: int, values: Any, offsets: Offsets) -> tuple[Any, Any]:
    tally, n_missing = new_tally(len(offsets) - 1)
    tally_runs(values, offsets, tally, n_missing)
    counts, at_zero = _counts_at_most(values, offsets, (n_samples - n_missing).astype(np.float64))
    return counts, (tally, n_missing, at_zero)


def _counts_at_most(values: Any, offsets: Offsets, n_observed: Values) -> tuple[Any, Any]:
    """For a run of each gene's values, perhaps without its zeros: by value, and for a zero."""
    counts, at_zero = np.empty(len(values), np.uint32), np.empty(len(offsets) - 1, np.int64)
    for genes in even_slices(offsets, CACHED_VALUES):
        span = slice(offsets[genes.start], offsets[genes.stop])
        own = offsets[genes.start : genes.stop + 1] - span.start
        order = descending_runs(values[span], own)
        count_within_runs(values[span], order, own, n_observed[genes], counts[span], at_zero[genes])
    return counts, at_zero


class SparseEstimate:
    """The empirical estimate from `CumulativeCounts`, which ranks only the cohort itself.

    A gene's slot is its rank in a sample of zeros, so only a sample's nonzero genes have to move.
    The tiles have a row for each slot, and `slot_of` gives each gene's.
    """

    favoured_samples = RANK_LANES

    def __init__(self, zero_shares: Values, n_observed: Values) -> None:
        self._n_observed = n_observed
        slot_genes = np.argsort(-zero_shares, kind="stable").astype(np.int32)
        self.slot_of = np.argsort(slot_genes).astype(np.int32)
        shares = zero_shares[slot_genes]
        steps = np.arange(_SHARE_STEPS + 2) / _SHARE_STEPS
        first_slots = np.searchsorted(-shares, -steps, "right").astype(np.int32)
        self._slots = self.slot_of, slot_genes, shares, first_slots

    def rank(self, block: Block) -> Iterator[Ranking]:
        pieces, starts = block.precomputed
        by_gene, cursors = np.concatenate(pieces), starts[block.columns]
        positions = new_positions(len(cursors), spare=1)
        for samples, (_, genes, offsets) in block.nonzeros():
            shares, moves = np.empty(len(genes)), np.empty((len(genes), 2), np.uint32)
            fill_shares(by_gene, cursors, genes, self._n_observed, shares)
            find_slots(
                shares, genes, descending_runs(shares, offsets), offsets, *self._slots, moves
            )
            n_missing = np.diff(np.flatnonzero(shares < 0).searchsorted(offsets))
            for tile in slices(len(offsets) - 1, RANK_LANES):
                positions_after_moves(moves, offsets[tile.start : tile.stop + 1], positions)
                yield _within(samples, tile), positions[:-1], n_missing[tile].tolist()


Estimate = KernelEstimate | EmpiricalEstimate | OwnEstimate | SparseEstimate


def _within(outer: slice, inner: slice) -> slice:
    return slice(outer.start + inner.start, outer.start + inner.stop)


def _ranking_of_counts(
    samples: slice, counts: Any, n_observed: Values, are_missing: Any
) -> Ranking:
    """Rank a tile of counts of the cohort's values. `are_missing` is samples x genes, or None."""
    top = int(n_observed.max())
    # Counts rank as shares do when all have one denominator, and counting them beats a sort
    # until there are far more possible counts than genes.
    if are_missing is None and n_observed.min() == top <= 32 * len(counts):
        positions = new_positions(len(counts))
        positions_from_levels(counts, top, positions)
        return samples, positions, ()
    # Distinct fractions lie far apart, so they rank as their log-odds do.
    shares = np.divide(counts.T[: samples.stop - samples.start], n_observed, order="C")
    if are_missing is not None:
        shares[are_missing] = np.nan
    return _ranking(samples, shares)


def _ranking(samples: slice, statistics: Values) -> Ranking:
    positions = new_positions(statistics.shape[1])
    positions_from_order(descending_order(statistics), positions)
    return samples, positions, [int(np.count_nonzero(np.isnan(row))) for row in statistics]
