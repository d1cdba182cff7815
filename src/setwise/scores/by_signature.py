"""What the methods share that take up and down genes in one signature."""

from typing import Any

import numpy as np
import pandas as pd

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.matching import Match, MatchedSets, SizeRange, match_sets
from setwise.data.signatures import Signatures
from setwise.scores.by_rank import RankScorer
from setwise.scores.scorer import Cohort, Learned, Values
from setwise.stats.ranks import Ranks
from setwise.validation import flag


class SignatureScorer(RankScorer):
    """It sums over halves: the up genes of every signature, then the down genes of every one."""

    def __init__(self, pair_sets: bool) -> None:
        self.pair_sets = flag("pair_sets", pair_sets)

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        sets = gene_sets if isinstance(gene_sets, GeneSets) else GeneSets(gene_sets)
        self._signatures = Signatures.of(sets, set(dataset.gene_ids), self.pair_sets)
        return match_sets(self._signatures.whole, dataset, sizes)

    def learn(self, cohort: Cohort) -> Learned:
        signatures, genes = vars(self).pop("_signatures"), cohort.dataset.gene_ids
        place_of = dict(zip(genes.tolist(), range(len(genes)), strict=True))
        is_kept = pd.Index(list(signatures.whole)).isin(list(cohort.match.gene_sets))
        members, n_found, n_listed = [], [], []
        for half in (signatures.up, signatures.down):
            places = np.array([place_of.get(gene, -1) for gene in half.vocabulary], np.int32)
            owners = np.arange(len(half)).repeat(half.sizes)
            is_used = is_kept[owners] & (places[half.members] >= 0)
            members.append(places[half.members[is_used]])
            n_found.append(np.bincount(owners[is_used], minlength=len(half))[is_kept])
            n_listed.append(half.sizes[is_kept])
        return {
            "members": np.concatenate(members),
            "offsets": np.r_[0, np.concatenate(n_found).cumsum()],
            "n_listed": np.concatenate(n_listed),
        }

    def adopt(self, sets: MatchedSets, learned: Learned) -> None:
        n_halves = 2 * (len(sets.offsets) - 1)
        self._sets = MatchedSets.checked(
            learned["members"], learned["offsets"], sets.gene_ids, n_halves
        )
        self._n_listed = learned["n_listed"].reshape(n_halves)

    def sums(self, ranks: Ranks, by_group: Any) -> Values:
        return ranks.sums(by_group, self._sets.members, self._sets.offsets)

    def n_present(self, ranks: Ranks) -> Any:
        """How many genes of each half have a value, by sample if that matters."""
        if (ranks.n_observed == ranks.n_genes).all():
            return np.diff(self._sets.offsets)
        return self.sums(ranks, ranks.sizes > 0)

    def settings(self) -> dict[str, Any]:
        return {"pair_sets": self.pair_sets}
