"""singscore (Foroutan et al. 2018)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from setwise.data.matching import SizeRange
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.by_signature import SignatureScorer
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Values
from setwise.validation import choice, flag


class SingScorer(SignatureScorer):
    name = "singscore"

    def __init__(self, ties: str, center: bool, pair_sets: bool) -> None:
        super().__init__(pair_sets)
        self.ties = choice("ties", ties, ("average", "min"))
        self.center = flag("center", center)

    def score(self, block: Block, scores: Values) -> None:
        for samples, ranks in self.ranks(block):
            is_average = self.ties == "average"
            doubled = ranks.doubled if is_average else 2 * (ranks.below + 1) * (ranks.sizes > 0)
            n = np.broadcast_to(self.n_present(ranks), (len(ranks.n_observed), len(self._n_listed)))
            with np.errstate(all="ignore"):
                # The mean rank lies between (n + 1) / 2 and that plus the genes outside the set.
                outside = ranks.n_observed[:, None] - n
                shares = (self.sums(ranks, doubled) / n - (n + 1)) / (2 * outside)
            up, down = np.hsplit(np.where(outside > 0, shares, np.nan), 2)
            has_up, has_down = np.hsplit(n > 0, 2)
            middle = 0.5 * self.center
            total = np.where(has_up, up - middle, 0) + np.where(has_down, 1 - down - middle, 0)
            scores[samples] = np.where(has_up | has_down, total, np.nan)

    def settings(self) -> dict[str, Any]:
        return {"ties": self.ties, "center": self.center, **super().settings()}


def singscore(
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
    neither on the other samples nor on the order of genes. Signs and `pair_sets` are as for
    `ucell`; the other arguments and the errors are those of `gsva`.

    Args:
        ties: Equal values get their "average" rank, or their lowest ("min").
        center: Each half runs from -0.5 to 0.5, instead of from 0 to 1.
    """
    scorer = SingScorer(ties, center, pair_sets)
    sizes = SizeRange.checked(min_size, max_size)
    dataset = prepare(
        data, gene_ids, sample_ids, layer, merge_genes, group, values, min_cells, expression_filter
    )
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
