"""Combined z-scores (Lee et al. 2008)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from setwise.data.matching import SizeRange
from setwise.kernels.sums import standardised_sums
from setwise.scores.result import PathwayScores
from setwise.scores.runner import Cohort, Scorer, Values, run, tiles
from setwise.stats.values import MIN_CELLS, prepare


class ZScorer(Scorer):
    """A weighted sum of each set's standardised genes."""

    name = "combined_z_scores"

    def fit(self, cohort: Cohort) -> None:
        self.genes, self._members = cohort.match.compacted()
        self._offsets = cohort.match.offsets
        self._mean, self._sd = cohort.summary.mean[self.genes], cohort.summary.sd[self.genes]
        self._weights = self._member_weights(cohort)

    def _member_weights(self, cohort: Cohort) -> Values:
        sizes = cohort.match.gene_sets.sizes
        return np.repeat(1 / np.sqrt(sizes), sizes)

    def score(self, block: Values, scores: Values, in_cohort: slice | None = None) -> None:
        fitted = self._mean, self._sd, self._members, self._offsets, self._weights
        for samples in tiles(block):
            standardised_sums(block[samples], *fitted, scores[samples])


def combined_z_scores(
    data: Any,
    gene_sets: Mapping[str, Iterable[str]],
    *,
    gene_ids: Iterable[str | None] | str | None = None,
    sample_ids: Iterable[str] | None = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    values: str = "log_cpm",
    min_cells: int = MIN_CELLS,
    expression_filter: bool = True,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
) -> PathwayScores:
    """Score each set by the sum of its genes' z-scores, over the square root of their number.

    The values should be on a log scale. Constant genes are left out, and a set has no score in a
    sample that misses one of its genes. The arguments and errors are those of `gsva`.
    """
    sizes = SizeRange.checked(min_size, max_size)
    expression = prepare(
        data, gene_ids, sample_ids, layer, merge_genes, group, values, min_cells, expression_filter
    )
    return run(ZScorer(), expression, gene_sets, sizes, n_threads)
