"""GSVA's empirical estimate for a cohort that is sparse or out of memory.

No worker holds all genes' distributions. Instead each nonzero value is replaced, gene by gene, with
the number of the cohort's values at or under it.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from setwise.data.dataset import Dataset
from setwise.data.summary import band_statistics, summary_of_bands
from setwise.engine.blocks import CACHED_VALUES, slices
from setwise.engine.by_gene import ByGene
from setwise.engine.lazy import even_slices
from setwise.engine.sample_blocks import Block
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.nonzero import Offsets
from setwise.kernels.ranking import descending_runs, new_positions
from setwise.kernels.sparse_ranking import (
    count_within_runs,
    fill_shares,
    find_slots,
    positions_after_moves,
)
from setwise.scores.distributions import Ranking, within
from setwise.scores.scorer import Values

_STEPS = 1 << 16


class CountedCohort:
    """One pass over the genes gives their `summary`, and the counts for each block of samples."""

    def __init__(self, dataset: Dataset, by_gene: ByGene) -> None:
        counts, bands = by_gene.rewrite(partial(_counted, dataset.n_samples), "Sorting genes")
        statistics, zero_counts = zip(*bands, strict=True)
        self.summary = summary_of_bands(statistics, dataset)
        self.zero_counts = np.concatenate(zero_counts)
        self.by_block = [[*pair] for pair in zip(counts, by_gene.starts, strict=True)]


def _counted(n_samples: int, values: Any, offsets: Offsets) -> tuple[Any, Any]:
    statistics = band_statistics(n_samples, values, offsets)
    counts, zero_counts = np.empty(len(values), np.uint32), np.empty(len(offsets) - 1, np.int64)
    for genes in even_slices(offsets, CACHED_VALUES):
        span = slice(offsets[genes.start], offsets[genes.stop])
        own, n_observed = offsets[genes.start : genes.stop + 1] - span.start, statistics[0, genes]
        order = descending_runs(values[span], own)
        count_within_runs(values[span], order, own, n_observed, counts[span], zero_counts[genes])
    return counts, (statistics, zero_counts)


class SparseEstimate:
    """Its tiles have a row for each slot, and `slot_of` gives each gene's."""

    favoured_samples = RANK_LANES

    def __init__(self, zero_shares: Values, n_observed: Values) -> None:
        self._n_observed = n_observed
        slot_genes = np.argsort(-zero_shares, kind="stable").astype(np.int32)
        self.slot_of = np.argsort(slot_genes).astype(np.int32)
        shares = zero_shares[slot_genes]
        steps = np.arange(_STEPS + 2) / _STEPS
        first_slots = np.searchsorted(-shares, -steps, "right").astype(np.int32)
        self._slots = self.slot_of, slot_genes, shares, first_slots

    def rank(self, block: Block) -> Iterator[Ranking]:
        pieces, starts = block.fitted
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
                yield within(samples, tile), positions[:-1], n_missing[tile].tolist()
