"""UCell (Andreatta and Carmona 2021)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import Match, MatchedSets, SizeRange
from setwise.data.signatures import half_sizes
from setwise.docstrings import SCORING, shared_args
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.ranks import Halves, SignatureMatch, SignatureScorer, ranked
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Fitted, Learned, Output, Values


@dataclass(frozen=True, kw_only=True)
class UCellScorer(SignatureScorer):
    name = "ucell"

    max_rank: int
    down_weight: float
    absent_genes: str

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        match = super().match(gene_sets, dataset, sizes)
        assert isinstance(match, SignatureMatch)
        counts_absent = self.absent_genes == "undetected"
        n_listed = (half_sizes(match.gene_sets) + counts_absent * match.n_absent).max(axis=1)
        is_large = np.maximum(n_listed, match.gene_sets.sizes) > self.max_rank
        kept = match.without(is_large, f"it lists more genes than max_rank, {self.max_rank:,}")
        return replace(kept, n_absent=match.n_absent[~is_large])

    def dilution(self, match: Match) -> Values:
        assert isinstance(match, SignatureMatch)
        n_found = half_sizes(match.gene_sets)
        n_listed = n_found + match.n_absent * (self.absent_genes != "skip")
        own, full = (self.greatest_lead(n) for n in (n_found, n_listed))
        # Each half counts by its share of the variance, which falls with its size.
        shares = (n_found > 0) / np.maximum(n_found, 1) * [1, self.down_weight**2 + 1e-9]
        return np.sqrt(np.average(np.square(own / np.maximum(full, 1)), axis=1, weights=shares))

    def greatest_lead(self, n_genes: Any) -> Values:
        """Twice the most by which so many genes can lead `max_rank`."""
        most = n_genes * (2.0 * self.max_rank - n_genes - 1)
        return np.where(n_genes > self.max_rank, np.nan, most)

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        return FittedUCell(self, Halves.checked(sets, learned))


@dataclass(frozen=True, eq=False)
class FittedUCell(Fitted):
    scorer: UCellScorer
    halves: Halves

    def score(self, block: Block, out: Output) -> None:
        options, halves = self.scorer, self.halves
        for samples, ranks in ranked(block, halves.sets.gene_ids):
            leads = ranks.leads_over(options.max_rank)
            n_present = halves.n_present(ranks)
            n = n_present if options.absent_genes == "skip" else halves.n_listed
            # 1 - U / its greatest value is the genes' lead over max_rank, as a share of its own.
            most = options.greatest_lead(n)
            up, down = np.hsplit(halves.sums(ranks, leads) / np.maximum(most, 1), 2)
            has_genes = sum(np.split(n_present, 2, axis=-1)) > 0
            out.scores[samples] = np.where(
                has_genes, (up - options.down_weight * down).clip(0), np.nan
            )


@shared_args(SCORING)
def ucell(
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
    A gene written "GENE-" or "GENE;d", or with a negative weight, is expected to be down; "GENE+"
    and "GENE;u" are up, as are plain ids. The errors are those of `gsva`.

    Args:
        max_rank: Genes that rank lower, and zeros, get this rank. Larger sets are left out.
        down_weight: The score is that of the up genes less this much of the down genes', or 0.
        absent_genes: A signature's genes that the data lacks, and missing values, count as
            "undetected", or are taken out of the signature ("skip").

    Returns:
        The scores, with the settings and what was left out.

    Example:
        >>> setwise.ucell(cells, sets, max_rank=100).scores.shape
        (400, 4)
    """
    scorer = UCellScorer(
        max_rank=max_rank, down_weight=down_weight, absent_genes=absent_genes, pair_sets=pair_sets
    )
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
