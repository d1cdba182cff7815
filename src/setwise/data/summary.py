"""What one pass over the values tells of each gene."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from setwise.data.expression import Expression
from setwise.data.messages import some
from setwise.kernels.summary import N_STATISTICS, summarise_columns

# Squares of larger values overflow.
_LARGEST_VALUE = 1e150


class GeneSummary(NamedTuple):
    """Each gene's statistics across the samples in which it is observed."""

    n_observed: NDArray[np.float64]
    n_nonzero: NDArray[np.float64]
    n_fractional: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    mean: NDArray[np.float64]
    sd: NDArray[np.float64]

    @property
    def varies(self) -> NDArray[np.bool_]:
        return (self.high > self.low) & (self.sd > 0)

    @property
    def is_count(self) -> NDArray[np.bool_]:
        return (self.low >= 0) & (self.n_fractional == 0)

    def select(self, genes: NDArray[np.bool_]) -> "GeneSummary":
        return GeneSummary(*(statistic[genes] for statistic in self))


def summarise(expression: Expression, n_threads: int) -> GeneSummary:
    """Summarise every gene, and refuse infinite values."""

    def of_block(genes: slice, block: NDArray[np.float64]) -> NDArray[np.float64]:
        statistics = np.empty((N_STATISTICS, block.shape[1]))
        summarise_columns(block, statistics)
        return statistics

    summary = GeneSummary(*np.hstack(expression.map_genes(of_block, n_threads)))
    unusable = (summary.high > _LARGEST_VALUE) | (summary.low < -_LARGEST_VALUE)
    if unusable.any():
        raise ValueError(
            f"the values are infinite (or beyond {_LARGEST_VALUE:g}) for the genes "
            f"{some(expression.gene_ids[unusable])}; take logs of zeros with a pseudocount, "
            "and mark a missing value with NaN"
        )
    return summary


def varying_genes(expression: Expression, summary: GeneSummary) -> tuple[Expression, GeneSummary]:
    """Leave out the genes that cannot be standardised."""
    varies = summary.varies
    if not varies.any():
        raise ValueError("no gene varies across samples: every gene is constant")
    is_empty = summary.n_observed == 0
    expression = expression.without(is_empty, "no values").without(~varies[~is_empty], "constant")
    return expression, summary.select(varies)
