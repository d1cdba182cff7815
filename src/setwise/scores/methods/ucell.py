"""UCell (Andreatta and Carmona 2021)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from setwise.data.dataset import Dataset
from setwise.data.matching import Match, SizeRange
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.by_signature import SignatureScorer
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Values
from setwise.validation import choice, real_number, whole_number


class UCellScorer(SignatureScorer):
    name = "ucell"

    def __init__(
        self, max_rank: int, down_weight: float, absent_genes: str, pair_sets: bool
    ) -> None:
        super().__init__(pair_sets)
        self.max_rank = whole_number("max_rank", max_rank, 2)
        real_number("max_rank", max_rank, 2, 1e9)
        self.down_weight = real_number("down_weight", down_weight)
        self.absent_genes = choice("absent_genes", absent_genes, ("undetected", "skip"))

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        most = min(sizes.max_size or self.max_rank, self.max_rank)
        return super().match(gene_sets, dataset, SizeRange(sizes.min_size, most))

    def score(self, block: Block, scores: Values) -> None:
        for samples, ranks in self.ranks(block):
            # Zeros have no rank, so negative values follow the positive ones directly.
            n_zeros = ranks.to_groups(ranks.sizes[ranks.zeros]) * (ranks.values < 0)
            from_top = 2 * (ranks.to_groups(ranks.n_observed) - n_zeros + 1) - ranks.doubled
            leads = np.maximum(2 * self.max_rank - from_top, 0) * (np.abs(ranks.values) > 0)
            n_present = self.n_present(ranks)
            n = n_present if self.absent_genes == "skip" else self._n_listed
            # 1 - U / its greatest value is the genes' lead over max_rank, as a share of its own.
            most = np.where(n > self.max_rank, np.nan, n * (2.0 * self.max_rank - n - 1))
            up, down = np.hsplit(self.sums(ranks, leads) / np.maximum(most, 1), 2)
            has_genes = sum(np.split(n_present, 2, axis=-1)) > 0
            scores[samples] = np.where(has_genes, (up - self.down_weight * down).clip(0), np.nan)

    def settings(self) -> dict[str, Any]:
        return {
            "max_rank": self.max_rank,
            "down_weight": self.down_weight,
            "absent_genes": self.absent_genes,
            **super().settings(),
        }


def ucell(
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
    max_rank: int = 1500,
    down_weight: float = 1.0,
    absent_genes: str = "undetected",
    pair_sets: bool = True,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each signature from 0 to 1, by how high its genes rank among a cell's detected ones.

    A score depends neither on the other cells, nor on the order of genes, nor on normalisation.
    A gene written "GENE-" or "GENE;d" is expected to be down; "GENE+" and "GENE;u" are up, as are
    plain ids. The other arguments and the errors are those of `gsva`.

    Args:
        max_rank: Genes that rank lower, and zeros, get this rank. Larger sets are left out.
        down_weight: The score is that of the up genes less this much of the down genes', or 0.
        absent_genes: A signature's genes that the data lacks, and missing values, count as
            "undetected", or are taken out of the signature ("skip").
        pair_sets: Score the sets X_UP and X_DN (or X_DOWN) as one signature, X.
    """
    scorer = UCellScorer(max_rank, down_weight, absent_genes, pair_sets)
    sizes = SizeRange.checked(min_size, max_size)
    dataset = prepare(
        data, gene_ids, sample_ids, layer, merge_genes, group, values, min_cells, expression_filter
    )
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
