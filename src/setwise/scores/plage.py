"""Pathway level analysis of gene expression (Tomfohr, Lu and Kepler 2005)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from setwise.data.blocks import map_sets
from setwise.data.expression import Expression
from setwise.data.matching import SizeRange
from setwise.data.messages import some
from setwise.data.summary import GeneSummary
from setwise.kernels.leading_axis import leading_weights
from setwise.scores.result import PathwayScores
from setwise.scores.runner import Cohort, Values, run
from setwise.scores.z_scores import ZScorer
from setwise.stats.values import MIN_CELLS, prepare


class PlageScorer(ZScorer):
    """As z-scores, with each gene weighed by its loading on the set's first principal axis."""

    name = "plage"

    def check(self, expression: Expression, summary: GeneSummary) -> None:
        incomplete = summary.n_observed < expression.n_samples
        if incomplete.any():
            raise ValueError(
                "PLAGE cannot use missing values, which these genes have: "
                f"{some(expression.gene_ids[incomplete])}; drop or impute them, or use GSVA"
            )

    def fitted_bytes(self, cohort: Cohort) -> float:
        return 8 * cohort.expression.n_samples * len(cohort.match.compacted()[0])

    def _member_weights(self, cohort: Cohort) -> Values:
        standardised = cohort.expression.select(self.genes).by_gene(np.float64, cohort.n_threads)
        standardised -= self._mean[:, None]
        standardised /= self._sd[:, None]
        sizes = cohort.match.gene_sets.sizes
        # Any start with a pattern, such as all ones, is orthogonal to the axis of some real set.
        start = np.random.default_rng(0).normal(size=sizes.max())
        weights = np.empty(len(self._members))
        map_sets(
            lambda _, own: leading_weights(standardised, self._members, own, start, weights),
            self._offsets,
            cohort.n_threads,
            "Fitting sets",
        )
        return weights


def plage(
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
    """Score each set by the first principal component of its standardised genes.

    A set's scores have mean zero and length one, and rise with the mean of its genes. The values
    should be on a log scale. Constant genes are left out and missing values refused. The
    arguments and the other errors are those of `gsva`.
    """
    sizes = SizeRange.checked(min_size, max_size)
    expression = prepare(
        data, gene_ids, sample_ids, layer, merge_genes, group, values, min_cells, expression_filter
    )
    return run(PlageScorer(), expression, gene_sets, sizes, n_threads)
