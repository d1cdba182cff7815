"""What the methods share that need only a sample's own ranking of its genes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import as_gene_sets
from setwise.data.matching import Match, MatchedSets, SizeRange, match_sets
from setwise.data.signatures import as_signatures, half_sizes
from setwise.data.summary import is_infinite, refuse_infinite
from setwise.engine.blocks import slices
from setwise.engine.sample_blocks import Block, Nonzeros
from setwise.kernels.lanes import LANES
from setwise.kernels.ranking import descending_runs
from setwise.kernels.ties import (
    count_below,
    count_down_groups,
    group_equal,
    lead_of_detected,
    spread_groups,
    sum_groups,
)
from setwise.messages import note
from setwise.scores.scorer import Cohort, Learned, Scorer, Values


class Ranks:
    """Each sample's ranking as groups of tied values, end to end. Its first group is its zeros.

    Attributes:
        values: By group; so are `sizes`, which are 0 for missing values, and the genes `below`.
        n_observed: By sample.
    """

    def __init__(self, nonzeros: Nonzeros, n_genes: int) -> None:
        values, self._genes, self._offsets = nonzeros
        self.n_genes, n_samples = n_genes, len(self._offsets) - 1
        table = np.zeros(2 << int(np.diff(self._offsets).max()).bit_length(), np.int32)
        self._group_of = np.empty(len(values), np.int32)
        self._starts = np.zeros(n_samples + 1, np.int64)
        bits = np.empty(len(values) + n_samples, np.uint64)
        sizes = np.empty(len(bits), np.int32)
        found = self._group_of, bits, sizes, self._starts
        group_equal(values.view(np.uint64), self._offsets, n_genes, table, *found)
        self.values = bits[: self._starts[-1]].view(np.float64)
        self.sizes = sizes[: self._starts[-1]]
        self.below, self.n_observed = np.empty_like(self.sizes), np.empty(n_samples, np.int64)
        order = descending_runs(self.values, self._starts)
        count_below(self.values, self.sizes, order, self._starts, self.below, self.n_observed)
        self.tiles = slices(n_samples, LANES)

    @property
    def doubled(self) -> NDArray[np.int32]:
        """By group: twice its average rank from the bottom, or 0 if it is missing."""
        return (2 * self.below + self.sizes + 1) * (self.sizes > 0)

    @property
    def zeros(self) -> NDArray[np.int64]:
        """By sample: the group of its zeros."""
        return self._starts[:-1]

    def leads_over(self, max_rank: int) -> NDArray[np.uint32]:
        """By group: twice its lead over a rank among the detected genes, or 0."""
        leads, groups = np.empty(len(self.sizes), np.uint32), (self.values, self.sizes, self.below)
        lead_of_detected(*groups, self._starts, self.n_observed, max_rank, leads)
        return leads

    def spread(self, by_group: NDArray[Any], samples: slice, tile: NDArray[Any]) -> None:
        """Fill a tile with a row per gene."""
        spread_groups(by_group, *self._of_tile(samples), tile)

    def count_down(self, tops: NDArray[np.uint32], samples: slice, tile: NDArray[Any]) -> None:
        """The same, with 2 less for each further gene of a group. `tops` are used up."""
        count_down_groups(tops, *self._of_tile(samples), tile)

    def sums(
        self, by_group: NDArray[Any], members: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Give samples x sets: the sum of whole numbers of at least 0 over each set's genes."""
        tile, whole = np.empty((self.n_genes, LANES), np.uint32), by_group.astype(np.uint32)
        sums = np.empty((len(self.n_observed), len(offsets) - 1))
        groups = self._group_of, self._genes, self._offsets, self._starts
        sum_groups(whole, *groups, members, offsets, tile, sums)
        return sums

    def _of_tile(self, samples: slice) -> tuple[Any, Any, Any, Any]:
        offsets = self._offsets[samples.start : samples.stop + 1]
        return self._group_of, self._genes, offsets, self._starts[samples]


def ranked(block: Block, gene_ids: NDArray[np.object_]) -> Iterator[tuple[slice, Ranks]]:
    """Rank a few samples at a time, and refuse infinite values."""
    for samples, nonzeros in block.nonzeros():
        ranks = Ranks(nonzeros, len(block.columns))
        if is_infinite(ranks.values, ranks.values).any():
            genes = nonzeros.genes[is_infinite(nonzeros.values, nonzeros.values)]
            refuse_infinite(gene_ids[sorted(set(genes))])
        yield samples, ranks


@dataclass(frozen=True, eq=False)
class SignatureMatch(Match):
    """A match of signatures, with sets x 2: how many up and down genes the data lacks."""

    n_absent: NDArray[np.int64] = field(kw_only=True)


@dataclass(frozen=True, kw_only=True)
class SignatureScorer(Scorer):
    """A method that takes up and down genes in one signature. It learns their `Halves`."""

    pair_sets: bool

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        sets = as_gene_sets(gene_sets)
        if sets.weights is not None and (np.abs(sets.weights) != 1).any():
            note(
                f"{self.method.title} uses only the signs of the genes' weights: a gene with a "
                "negative weight is expected to be down, and any other to be up"
            )
        signatures = as_signatures(sets, set(dataset.gene_ids), self.pair_sets)
        match = match_sets(signatures, dataset, sizes)
        is_kept = pd.Index(list(signatures)).isin(list(match.gene_sets))
        n_absent = half_sizes(signatures)[is_kept] - half_sizes(match.gene_sets)
        return SignatureMatch(**vars(match), n_absent=n_absent)

    def learn(self, cohort: Cohort) -> Learned:
        match = cohort.match
        assert isinstance(match, SignatureMatch)
        members, weights = match.members, match.gene_sets.weights
        if weights is not None:
            members = np.concatenate([members[weights >= 0], members[weights <= 0]])
        n_found = half_sizes(match.gene_sets)
        # Random sets may follow the collection's own, and lack no gene.
        n_absent = np.pad(match.n_absent, [(0, len(n_found) - len(match.n_absent)), (0, 0)])
        return {
            "members": members,
            "offsets": np.r_[0, n_found.T.cumsum()],
            "n_listed": (n_found + n_absent).T.ravel(),
        }


@dataclass(frozen=True, eq=False)
class Halves:
    """The up genes of every signature as `sets`, then the down genes of every one.

    Attributes:
        n_listed: How many genes each half lists, whether the data has them or not.
    """

    sets: MatchedSets
    n_listed: NDArray[Any]

    @classmethod
    def checked(cls, whole: MatchedSets, learned: Learned) -> Halves:
        n_halves = 2 * (len(whole.offsets) - 1)
        sets = MatchedSets.checked(learned["members"], learned["offsets"], whole.gene_ids, n_halves)
        return cls(sets, learned["n_listed"].reshape(n_halves))

    def sums(self, ranks: Ranks, by_group: Any) -> Values:
        return ranks.sums(by_group, self.sets.members, self.sets.offsets)

    def n_present(self, ranks: Ranks) -> Any:
        """How many genes of each half have a value, by sample if that matters."""
        if (ranks.n_observed == ranks.n_genes).all():
            return np.diff(self.sets.offsets)
        return self.sums(ranks, ranks.sizes > 0)
