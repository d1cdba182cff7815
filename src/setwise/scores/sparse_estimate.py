"""GSVA's empirical estimate for a cohort that is sparse or out of memory.

No worker holds all genes' distributions. Instead each nonzero value is replaced, gene by gene, with
the number of the cohort's values at or under it.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.block import Block
from setwise.data.blocks import slices
from setwise.data.by_gene import ByGene
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.nonzero import Offsets, next_of_genes
from setwise.kernels.ranking import descending_runs, new_positions
from setwise.kernels.sparse_ranking import count_within_runs, fill_shares, positions_among_zeros
from setwise.scores.distributions import Ranking, within
from setwise.scores.scorer import Values

_STEPS = 1 << 16


def count_cohort(
    by_gene: ByGene, columns: NDArray[np.intp], n_observed: Values
) -> tuple["SparseEstimate", list[Any]]:
    """Give the estimate, and what it needs with each block of samples."""
    by_column = np.zeros(by_gene.starts.shape[1] - 1)
    by_column[columns] = n_observed
    counts, zero_counts = by_gene.rewrite(partial(_counted, by_column), "Sorting genes")
    estimate = SparseEstimate(np.concatenate(zero_counts)[columns] / n_observed, n_observed)
    return estimate, [[*pair] for pair in zip(counts, by_gene.starts, strict=True)]


def _counted(n_observed: Values, genes: slice, values: Any, offsets: Offsets) -> tuple[Any, Any]:
    counts, zero_counts = np.empty(len(values), np.uint32), np.empty(len(offsets) - 1, np.int64)
    order = descending_runs(values, offsets)
    count_within_runs(values, order, offsets, n_observed[genes], counts, zero_counts)
    return counts, zero_counts


class SparseEstimate:
    """Its tiles have a row for each slot, and `slot_of` gives each gene's."""

    favoured_samples = RANK_LANES

    def __init__(self, zero_shares: Values, n_observed: Values) -> None:
        self._n_observed = n_observed
        slot_genes = np.argsort(-zero_shares, kind="stable").astype(np.int32)
        self.slot_of = np.argsort(slot_genes).astype(np.int32)
        shares = zero_shares[slot_genes]
        first_slots = np.searchsorted(-shares, -np.arange(1, _STEPS + 2) / _STEPS).astype(np.int32)
        self._slots = self.slot_of, slot_genes, np.r_[shares, -np.inf], first_slots

    def rank(self, block: Block) -> Iterator[Ranking]:
        pieces, starts = block.fitted
        by_gene, cursors = np.concatenate(pieces), starts[block.columns]
        for samples, (_, genes, offsets) in block.nonzeros():
            counts, shares = np.empty(len(genes), np.uint32), np.empty(len(genes))
            next_of_genes(by_gene, cursors, genes, counts)
            fill_shares(counts, genes, self._n_observed, shares)
            order = descending_runs(shares, offsets)
            n_missing = np.diff(np.flatnonzero(counts == 0).searchsorted(offsets))
            for tile in slices(len(offsets) - 1, RANK_LANES):
                positions, scratch = (new_positions(len(cursors), spare=1) for _ in range(2))
                own = offsets[tile.start : tile.stop + 1]
                positions_among_zeros(shares, genes, order, own, *self._slots, positions, scratch)
                yield within(samples, tile), positions[:-1], n_missing[tile].tolist()
