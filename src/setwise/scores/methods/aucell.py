"""AUCell (Aibar et al. 2017), averaged over all orders of tied genes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import MatchedSets, SizeRange
from setwise.docstrings import SCORING, shared_args
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.recovery import group_leads, recovered_shares
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.finishing import explain_missing
from setwise.scores.ranks import ranked
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Fitted, Learned, Output, Scorer, Values

# Sums of whole numbers are exact and fast. One holds both the doubled area of the genes above the
# cut-off, and in its high bits how many are in the tie that straddles it.
_TILE_BITS = 30


@dataclass(frozen=True, kw_only=True)
class AUCellScorer(Scorer):
    name = "aucell"

    top_share: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.top_share:
            raise ValueError("top_share must be above 0; 0.05 takes the top 5% of the genes")

    def cutoffs(self, n_observed: Any) -> Values:
        """The rank at which the curve ends. Rounded first, or 7% of 100 genes would be 8."""
        return np.ceil((self.top_share * n_observed).round(9)).clip(2)

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        return FittedAUCell(self, sets)


@dataclass(frozen=True, eq=False)
class FittedAUCell(Fitted):
    scorer: AUCellScorer
    sets: MatchedSets

    def score(self, block: Block, out: Output) -> None:
        members, offsets, gene_ids = self.sets
        for samples, ranks in ranked(block, gene_ids):
            cutoffs = self.scorer.cutoffs(ranks.n_observed)
            starts = np.append(ranks.zeros, len(ranks.sizes))
            leads, straddling = np.empty(len(ranks.sizes)), np.empty(len(cutoffs))
            flag = 2.0 ** max(int(cutoffs.max() ** 2).bit_length(), _TILE_BITS)
            groups = ranks.below, ranks.sizes, starts, ranks.n_observed - cutoffs
            group_leads(*groups, flag, leads, straddling)
            sums = partial(ranks.sums, members=members, offsets=offsets)
            if flag == 2**_TILE_BITS:
                packed = sums(leads)
            else:
                packed = sums(leads % flag) + flag * sums(leads == flag)
            is_complete = (ranks.n_observed == ranks.n_genes).all()
            sizes = np.diff(offsets)[None] * 1.0 if is_complete else sums(ranks.sizes > 0)
            recovered_shares(packed, flag, straddling, cutoffs, sizes, out.scores[samples])

    def finish(self, out: Output, n_threads: int) -> None:
        reason = "AUCell has none where all of a set's genes are missing"
        explain_missing(out.scores, n_threads, reason)


@shared_args(SCORING)
def aucell(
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
    top_share: float = 0.05,
    ignore_signs: bool = False,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each set from 0 to 1, by how early a cell's top genes recover its own.

    The score is the mean over all orders of tied genes, zeros included. It depends neither on
    chance, nor on the order of genes, the other cells or normalisation. A missing value is left
    out of its sample's ranking. The errors are those of `gsva`.

    Args:
        top_share: The share of the genes at which the recovery curve ends.

    Returns:
        The scores, with the settings and what was left out.

    Example:
        >>> setwise.aucell(cells, sets, top_share=0.1).scores.shape
        (400, 4)
    """
    scorer, sizes = (
        AUCellScorer(top_share=top_share, ignore_signs=ignore_signs),
        SizeRange.checked(min_size, max_size),
    )
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
