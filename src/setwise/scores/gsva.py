"""Gene set variation analysis (Haenzelmann, Castelo and Guinney 2013)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from setwise.data.expression import Expression
from setwise.data.matching import SizeRange
from setwise.data.messages import some
from setwise.data.options import choice, real_number, whole_number
from setwise.data.summary import GeneSummary
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.walk import SCORE_TYPES, rank_weights, walk_sets
from setwise.scores.distributions import EmpiricalEstimate, KernelEstimate
from setwise.scores.result import PathwayScores
from setwise.scores.runner import Cohort, Scorer, Values, run, tiles
from setwise.stats.values import MIN_CELLS, prepare

KERNELS = ("auto", "gaussian", "poisson", "none")


class GsvaScorer(Scorer):
    name = "gsva"

    def __init__(
        self, kernel: str, min_samples_without_kernel: int, exponent: float, score_type: str
    ) -> None:
        self.kernel = choice("kernel", kernel, KERNELS)
        self.min_samples_without_kernel = whole_number(
            "min_samples_without_kernel", min_samples_without_kernel, 1
        )
        self.exponent = real_number("exponent", exponent)
        self.score_type = choice("score_type", score_type, SCORE_TYPES)

    def check(self, expression: Expression, summary: GeneSummary) -> None:
        if self._kernel_for(expression) == "poisson" and not summary.is_count.all():
            raise ValueError(
                "the Poisson kernel needs counts (whole numbers of at least 0), but these genes "
                f"have other values: {some(expression.gene_ids[~summary.is_count])}; "
                "use the kernel 'gaussian'"
            )

    def _kernel_for(self, expression: Expression) -> str:
        if self.kernel != "auto":
            return self.kernel
        if expression.n_samples >= self.min_samples_without_kernel:
            return "none"
        return "poisson" if expression.is_integer else "gaussian"

    def fitted_bytes(self, cohort: Cohort) -> float:
        expression = cohort.expression
        if self._kernel_for(expression) == "none":
            return np.dtype(expression.float_type).itemsize * cohort.summary.n_nonzero.sum()
        return 8 * expression.n_samples * expression.n_genes

    def fit(self, cohort: Cohort) -> None:
        self._chosen = kernel = self._kernel_for(cohort.expression)
        self._estimate: EmpiricalEstimate | KernelEstimate = (
            EmpiricalEstimate(cohort) if kernel == "none" else KernelEstimate(cohort, kernel)
        )
        self.favoured_samples = self._estimate.favoured_samples
        self._members, self._offsets = cohort.match.members, cohort.match.offsets
        self._weights = rank_weights(cohort.expression.n_genes, self.exponent)

    def score(self, block: Values, scores: Values, in_cohort: slice | None = None) -> None:
        score_type = SCORE_TYPES.index(self.score_type)
        rankings = self._estimate.rank(block, in_cohort)
        for samples, positions in zip(tiles(block, RANK_LANES), rankings, strict=True):
            n_observed = np.full((1, RANK_LANES), float(block.shape[1]))
            for lane, values in enumerate(block[samples]):
                n_observed[0, lane] -= np.count_nonzero(np.isnan(values))
            sets = self._members, self._offsets
            walk_sets(positions, n_observed, *sets, self._weights, score_type, scores[samples])

    def settings(self) -> dict[str, Any]:
        return {
            "kernel": self._chosen,
            "min_samples_without_kernel": self.min_samples_without_kernel,
            "exponent": self.exponent,
            "score_type": self.score_type,
        }


def gsva(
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
    kernel: str = "auto",
    min_samples_without_kernel: int = 200,
    exponent: float = 1.0,
    score_type: str = "difference",
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
) -> PathwayScores:
    """Score each set by how high or low its genes are in a sample, compared with the cohort.

    Constant genes are left out. A missing value leaves its gene out of that sample's ranking.

    Args:
        data: Samples x genes: an array, a DataFrame, a scipy sparse matrix or an AnnData.
            NaN is a missing value. Or a `Cube` of counts.
        gene_sets: A `GeneSets`, or set name to gene ids. Ids are matched exactly.
        gene_ids: An id per gene (None, NaN or "" where there is none), or a column of an
            AnnData's `var` or a cube's `features`. By default the data's own ids.
        sample_ids: An id per sample. By default the data's own, or "1", "2", ...
        layer: The layer of an AnnData to score instead of `X`.
        merge_genes: Merge genes that share an id by their "sum", "max" or "mean". A cube's counts
            are merged before they are filtered and normalised.
        group: The group of a cube to score, if it has several.
        values: Score a cube's TMM "log_cpm", or its "counts".
        min_cells: Leave out a cube's samples that have fewer cells in the group.
        expression_filter: Score only the genes of a cube that `filter_by_expression` keeps.
        kernel: How a gene's distribution is estimated: "gaussian", "poisson" (for counts) or
            "none". "auto" takes none for a large cohort, else Poisson for an integer dtype,
            else Gaussian.
        min_samples_without_kernel: The size from which "auto" calls a cohort large.
        exponent: The power of the rank weights, at least 0.
        score_type: With the walk's largest deviations above and below zero: their "difference",
            their sum ("kuiper"), or the larger one with its sign ("max_deviation").
        min_size: Sets with fewer matched genes are left out.
        max_size: Sets with more matched genes are left out.
        n_threads: By default numba's setting, which is all cores. It never changes a score.

    Raises:
        TypeError: An argument, a value or an id is of the wrong type, or masked.
        ValueError: The values are infinite or all constant, ids repeat or do not fit the values,
            an option is out of range, or no set is left to score.
        KeyError: The data has no such layer, group or column.
    """
    scorer = GsvaScorer(kernel, min_samples_without_kernel, exponent, score_type)
    sizes = SizeRange.checked(min_size, max_size)
    expression = prepare(
        data, gene_ids, sample_ids, layer, merge_genes, group, values, min_cells, expression_filter
    )
    return run(scorer, expression, gene_sets, sizes, n_threads)
