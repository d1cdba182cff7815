"""singscore (Foroutan et al. 2018)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import MatchedSets, SizeRange
from setwise.docstrings import SCORING, shared_args
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.ranks import Halves, SignatureScorer, ranked
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Fitted, Learned, Output


@dataclass(frozen=True, kw_only=True)
class SingScorer(SignatureScorer):
    name = "singscore"

    ties: str
    center: bool

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        return FittedSingscore(self, Halves.checked(sets, learned))


@dataclass(frozen=True, eq=False)
class FittedSingscore(Fitted):
    scorer: SingScorer
    halves: Halves

    def score(self, block: Block, out: Output) -> None:
        options, halves = self.scorer, self.halves
        for samples, ranks in ranked(block, halves.sets.gene_ids):
            is_average = options.ties == "average"
            doubled = ranks.doubled if is_average else 2 * (ranks.below + 1) * (ranks.sizes > 0)
            shape = len(ranks.n_observed), len(halves.n_listed)
            n = np.broadcast_to(halves.n_present(ranks), shape)
            with np.errstate(all="ignore"):
                # The mean rank lies between (n + 1) / 2 and that plus the genes outside the set.
                outside = ranks.n_observed[:, None] - n
                shares = (halves.sums(ranks, doubled) / n - (n + 1)) / (2 * outside)
            up, down = np.hsplit(np.where(outside > 0, shares, np.nan), 2)
            has_up, has_down = np.hsplit(n > 0, 2)
            middle = 0.5 * options.center
            total = np.where(has_up, up - middle, 0) + np.where(has_down, 1 - down - middle, 0)
            out.scores[samples] = np.where(has_up | has_down, total, np.nan)


@shared_args(SCORING)
def singscore(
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
    ties: str = "average",
    center: bool = True,
    pair_sets: bool = True,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each signature by its genes' mean rank in a sample, scaled to the range it can have.

    Down genes are ranked from the other end, and the two halves' scores are added. A score depends
    neither on the other samples nor on the order of genes. Signs are as for `ucell`, and the
    errors are those of `gsva`.

    Args:
        ties: Equal values get their "average" rank, or their lowest ("min").
        center: Each half runs from -0.5 to 0.5, instead of from 0 to 1.

    Returns:
        The scores, with the settings and what was left out.

    Example:
        >>> setwise.singscore(values, {"MIXED": ["G0", "G1", "G20-"]}).scores.shape
        (40, 1)
    """
    scorer = SingScorer(ties=ties, center=center, pair_sets=pair_sets)
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
