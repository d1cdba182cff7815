"""Single-sample gene set enrichment analysis (Barbie et al. 2009)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from setwise.data.matching import SizeRange
from setwise.data.options import flag, real_number
from setwise.kernels.ranking import descending_order, rank_powers
from setwise.kernels.sums import summed_walks
from setwise.scores.result import PathwayScores
from setwise.scores.runner import Cohort, Scorer, Values, run, tiles
from setwise.stats.values import MIN_CELLS, prepare


class SsgseaScorer(Scorer):
    name = "ssgsea"
    is_relative = False

    def __init__(self, exponent: float, normalize: bool) -> None:
        self.exponent = real_number("exponent", exponent)
        self.normalize = flag("normalize", normalize)

    def fit(self, cohort: Cohort) -> None:
        self._members, self._offsets = cohort.match.members, cohort.match.offsets
        self._weights = rank_powers(cohort.expression.n_genes, self.exponent)

    def score(self, block: Values, scores: Values, in_cohort: slice | None = None) -> None:
        for samples in tiles(block):
            values, sets = block[samples], (self._members, self._offsets)
            summed_walks(values, descending_order(values), self._weights, *sets, scores[samples])

    def finish(self, scores: Values) -> None:
        if not self.normalize:
            return
        spread = np.fmax.reduce(scores, axis=None) - np.fmin.reduce(scores, axis=None)
        if spread == 0:
            raise ValueError(
                "normalize would divide by a range of zero, as all scores are equal; "
                "pass normalize=False (--no-normalize)"
            )
        scores /= spread

    def settings(self) -> dict[str, Any]:
        return {"exponent": self.exponent, "normalize": self.normalize}


def ssgsea(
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
    exponent: float = 0.25,
    normalize: bool = True,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
) -> PathwayScores:
    """Score each set by where its genes lie in a sample's own ranking of all genes.

    Constant genes are kept. A missing value leaves its gene out of that sample's ranking.
    The other arguments and the errors are those of `gsva`.

    Args:
        exponent: The power of the rank weights, at least 0.
        normalize: Divide all scores by their range over sets and samples. Without it, a sample's
            scores do not depend on the other samples.
    """
    scorer = SsgseaScorer(exponent, normalize)
    sizes = SizeRange.checked(min_size, max_size)
    expression = prepare(
        data, gene_ids, sample_ids, layer, merge_genes, group, values, min_cells, expression_filter
    )
    return run(scorer, expression, gene_sets, sizes, n_threads)
