"""Single-sample gene set enrichment analysis (Barbie et al. 2009)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import MatchedSets, SizeRange
from setwise.data.summary import is_infinite, refuse_infinite
from setwise.docstrings import SCORING, shared_args
from setwise.engine.blocks import slices
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.lanes import LANES, empty_tile
from setwise.kernels.ranking import descending_order, rank_powers
from setwise.kernels.sums import place_in_order, summed_walks
from setwise.messages import note
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.finishing import map_rows
from setwise.scores.ranks import Ranks, ranked
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run, scored_blocks
from setwise.scores.scorer import Cohort, Fitted, Learned, Output, Scorer, Values
from setwise.validation import choice


@dataclass(frozen=True, kw_only=True)
class SsgseaScorer(Scorer):
    name = "ssgsea"

    exponent: float
    normalize: bool
    ties: str

    def suited_to(self, dataset: Dataset) -> Self:
        if self.ties != "auto":
            return self
        if not dataset.holds_cells:
            return replace(self, ties="order")
        # R's rule would rank a cell's zeros by the order of the genes.
        note(
            "these look like cells, so ssGSEA averages over ties "
            '(ties="order" or --ties order is R\'s rule)'
        )
        return replace(self, ties="average")

    def learn(self, cohort: Cohort) -> Learned:
        if not self.normalize:
            return {}
        parts = scored_blocks(self.fit(cohort), cohort)
        return {"range": np.array([_range([_ends(part.scores) for _, part in parts])])}

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        choice("ties", self.ties, ("order", "average"))
        weights = rank_powers(len(sets.gene_ids), self.exponent)
        return FittedSsgsea(self, sets, weights, learned["range"].item() if learned else None)

    def fit(self, cohort: Cohort) -> Fitted:
        return self.adopt(cohort.sets, {})


@dataclass(frozen=True, eq=False)
class FittedSsgsea(Fitted):
    """`score_range` is a reference's. Without one, the scores are divided by their own range."""

    scorer: SsgseaScorer
    sets: MatchedSets
    rank_weights: Values
    score_range: float | None

    def score(self, block: Block, out: Output) -> None:
        n_genes, (members, offsets, _) = len(block.columns), self.sets
        tiles = np.empty((n_genes, LANES), np.uint32), empty_tile(n_genes), np.zeros((1, LANES))
        # Both ways give the same tiles. Grouping equal values first pays where most are zeros.
        stored = block.stored
        is_full = isinstance(stored, np.ndarray) and 2 * np.count_nonzero(stored[0]) > n_genes
        for scores in (self._by_sorting if is_full else self._by_groups)(block, out, *tiles):
            summed_walks(*tiles, members, offsets, scores)

    def _by_sorting(self, block: Block, out: Output, *tiles: NDArray[Any]) -> Iterator[Values]:
        """Fill the tiles for 8 samples at a time, and give those samples' rows of the scores."""
        is_average = self.scorer.ties == "average"
        for samples, values in block.dense():
            for tile in slices(len(values), LANES):
                order = descending_order(values[tile])
                largest = place_in_order(values[tile], order, is_average, self.rank_weights, *tiles)
                if is_infinite(np.array(largest), np.array(0.0)):
                    refuse_infinite(self.sets.gene_ids[is_infinite(values, values).any(axis=0)])
                yield out.scores[samples][tile]

    def _by_groups(self, block: Block, out: Output, *tiles: NDArray[Any]) -> Iterator[Values]:
        is_average, (heights, weights, n_observed) = self.scorer.ties == "average", tiles
        for samples, ranks in ranked(block, self.sets.gene_ids):
            tops = 2 * (ranks.below + ranks.sizes) * (ranks.sizes > 0)
            by_group = (ranks.doubled if is_average else tops).astype(np.uint32)
            place = ranks.spread if is_average else ranks.count_down
            group_weights = self._group_weights(ranks)
            for tile in ranks.tiles:
                place(by_group, tile, heights)
                ranks.spread(group_weights, tile, weights)
                n_observed[0, : tile.stop - tile.start] = ranks.n_observed[tile]
                yield out.scores[samples][tile]

    def _group_weights(self, ranks: Ranks) -> Values:
        """Equal values weigh their average rank, truncated."""
        return self.rank_weights.take(ranks.doubled >> 1) * (ranks.sizes > 0)

    def finish(self, out: Output, n_threads: int) -> None:
        if not self.scorer.normalize:
            return
        scores = out.scores
        spread = self.score_range or _range(
            map_rows(lambda samples: _ends(scores[samples]), scores, n_threads)
        )

        def divide(samples: slice) -> None:
            scores[samples] /= spread

        map_rows(divide, scores, n_threads)

    def ranking(self, sample: Block) -> tuple[NDArray[np.intp], Values, NDArray[Any]]:
        values, (_, ranks) = next(sample.dense())[1], next(ranked(sample, self.sets.gene_ids))
        genes = descending_order(values)[0, : ranks.n_observed[0]]
        weights = np.empty((values.size, LANES))
        ranks.spread(self._group_weights(ranks), ranks.tiles[0], weights)
        return (
            genes,
            weights[genes, 0],
            values[0, genes] if self.scorer.ties == "average" else genes,
        )


def _ends(scores: Values) -> tuple[float, float]:
    return np.fmin.reduce(scores, axis=None), np.fmax.reduce(scores, axis=None)


def _range(ends: list[tuple[float, float]]) -> float:
    spread = np.fmax.reduce(ends, axis=None) - np.fmin.reduce(ends, axis=None)
    if spread == 0:
        raise ValueError(
            "normalize would divide by a range of zero, as all scores are equal; "
            "pass normalize=False (--no-normalize)"
        )
    return float(spread)


@shared_args(SCORING)
def ssgsea(
    data: Any,
    gene_sets: SetsOrNames,
    *,
    gene_ids: Iterable[str | None] | str | None = None,
    sample_ids: Iterable[str] | None = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    values: str = LOG_CPM,
    min_cells: int = MIN_CELLS,
    expression_filter: bool | str = True,
    exponent: float = 0.25,
    normalize: bool = True,
    ties: str = "auto",
    ignore_signs: bool = False,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each set by where its genes lie in a sample's own ranking of all genes.

    Constant genes are kept. A missing value leaves its gene out of that sample's ranking.
    The errors are those of `gsva`.

    Args:
        exponent: The power of the rank weights, at least 0.
        normalize: Divide all scores by their range over sets and samples. Without it, a sample's
            scores do not depend on the other samples.
        ties: Equal values are walked in the genes' "order", as in R. "average" gives the mean score
            over all orders, which suits cells: most of their values are tied at zero. "auto"
            takes "average" for data that looks like cells, else "order".

    Returns:
        The scores, with the settings and what was left out.

    Example:
        >>> setwise.ssgsea(values, sets, normalize=False).scores.shape
        (40, 4)
    """
    scorer = SsgseaScorer(
        exponent=exponent, normalize=normalize, ties=ties, ignore_signs=ignore_signs
    )
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
