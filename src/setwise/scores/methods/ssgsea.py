"""Single-sample gene set enrichment analysis (Barbie et al. 2009)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.matching import MatchedSets, SizeRange
from setwise.engine.blocks import slices
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.lanes import LANES
from setwise.kernels.ranking import descending_order, rank_powers
from setwise.kernels.sums import summed_walks
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.by_rank import RankScorer
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run, scored_blocks
from setwise.scores.scorer import Cohort, Learned, Values
from setwise.stats.ranks import Ranks
from setwise.validation import choice, flag, real_number

_SCORES_AT_ONCE = 1 << 22


class SsgseaScorer(RankScorer):
    name = "ssgsea"

    def __init__(self, exponent: float, normalize: bool, ties: str) -> None:
        self.exponent = real_number("exponent", exponent)
        self.normalize = flag("normalize", normalize)
        self.ties = choice("ties", ties, ("order", "average"))

    def learn(self, cohort: Cohort) -> Learned:
        if not self.normalize:
            return {}
        self.fit(cohort)
        return {"range": np.array([_range(part for _, part in scored_blocks(self, cohort))])}

    def adopt(self, sets: MatchedSets, learned: Learned) -> None:
        super().adopt(sets, learned)
        self._weights = rank_powers(len(sets.gene_ids), self.exponent)
        self._range = learned["range"].item() if learned else None

    def fit(self, cohort: Cohort) -> None:
        self.adopt(cohort.sets, {})

    def score(self, block: Block, scores: Values) -> None:
        shape, (members, offsets, _) = (len(block.columns), LANES), self._sets
        heights, weights = np.empty(shape, np.uint32), np.empty(shape)
        for samples, ranks in self.ranks(block):
            is_average = self.ties == "average"
            tops = 2 * (ranks.below + ranks.sizes) * (ranks.sizes > 0)
            by_group = (ranks.doubled if is_average else tops).astype(np.uint32)
            place = ranks.spread if is_average else ranks.count_down
            group_weights, own = self._group_weights(ranks), scores[samples]
            for tile in ranks.tiles:
                place(by_group, tile, heights)
                ranks.spread(group_weights, tile, weights)
                n_observed = np.zeros((1, LANES))
                n_observed[0, : tile.stop - tile.start] = ranks.n_observed[tile]
                summed_walks(heights, weights, n_observed, members, offsets, own[tile])

    def _group_weights(self, ranks: Ranks) -> Values:
        """Equal values weigh their average rank, truncated."""
        return self._weights.take(ranks.doubled >> 1) * (ranks.sizes > 0)

    def finish(self, scores: Any) -> None:
        if self.normalize:
            blocks = slices(scores.shape[0], _SCORES_AT_ONCE // scores.shape[1] + 1)
            spread = self._range or _range(scores[samples] for samples in blocks)
            for samples in blocks:
                scores[samples] /= spread

    def ranking(self, sample: Block) -> tuple[NDArray[np.intp], Values, NDArray[Any]]:
        values, (_, ranks) = next(sample.dense())[1], next(self.ranks(sample))
        genes = descending_order(values)[0, : ranks.n_observed[0]]
        weights = np.empty((values.size, LANES))
        ranks.spread(self._group_weights(ranks), ranks.tiles[0], weights)
        return genes, weights[genes, 0], values[0, genes] if self.ties == "average" else genes

    def settings(self) -> dict[str, Any]:
        return {"exponent": self.exponent, "normalize": self.normalize, "ties": self.ties}


def _range(parts: Iterable[Values]) -> float:
    ends = [(np.fmin.reduce(part, axis=None), np.fmax.reduce(part, axis=None)) for part in parts]
    spread = np.fmax.reduce(ends, axis=None) - np.fmin.reduce(ends, axis=None)
    if spread == 0:
        raise ValueError(
            "normalize would divide by a range of zero, as all scores are equal; "
            "pass normalize=False (--no-normalize)"
        )
    return float(spread)


def ssgsea(
    data: Any,
    gene_sets: Mapping[str, Iterable[str]],
    *,
    gene_ids: Iterable[str | None] | str | None = None,
    sample_ids: Iterable[str] | None = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    values: str = LOG_CPM,
    min_cells: int = MIN_CELLS,
    expression_filter: bool = True,
    exponent: float = 0.25,
    normalize: bool = True,
    ties: str = "order",
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each set by where its genes lie in a sample's own ranking of all genes.

    Constant genes are kept. A missing value leaves its gene out of that sample's ranking.
    The other arguments and the errors are those of `gsva`.

    Args:
        exponent: The power of the rank weights, at least 0.
        normalize: Divide all scores by their range over sets and samples. Without it, a sample's
            scores do not depend on the other samples.
        ties: Equal values are walked in the genes' "order", as in R. "average" gives the mean score
            over all orders, which suits cells: most of their values are tied at zero.
    """
    scorer = SsgseaScorer(exponent, normalize, ties)
    sizes = SizeRange.checked(min_size, max_size)
    dataset = prepare(
        data, gene_ids, sample_ids, layer, merge_genes, group, values, min_cells, expression_filter
    )
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
