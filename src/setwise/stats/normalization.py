"""From counts to log2 counts per million, equal to edgeR's."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.memory import require_memory
from setwise.data.messages import counted, some
from setwise.data.options import real_number
from setwise.stats.counts import as_counts
from setwise.stats.expression_filter import filter_by_expression
from setwise.stats.tmm import tmm_factors

__all__ = ["filter_by_expression", "kept_genes", "log_cpm", "tmm_factors"]

PRIOR_COUNT = 2


def log_cpm(
    counts: Any, factors: Any = None, *, prior_count: float = PRIOR_COUNT, library_sizes: Any = None
) -> Any:
    """Give log2 counts per million, as edgeR's `cpm(log = TRUE)` does.

    A Series of values per sample is joined to the counts by its index.

    Args:
        counts: Samples x genes, as an array, a DataFrame or a sparse matrix.
        factors: A scaling factor per sample; by default `tmm_factors(counts)`.
        prior_count: What is added to the counts of an average library, so that 0 has a
            logarithm. It is scaled for the other libraries.
        library_sizes: A size per sample; by default its total count.

    Returns:
        Samples x genes: a DataFrame for a DataFrame, otherwise a dense array.
    """
    prior_count = real_number("prior_count", prior_count)
    checked = as_counts(counts)
    sizes = checked.library_sizes(library_sizes)
    if factors is None:
        factors = np.asarray(tmm_factors(checked, library_sizes=sizes))
    effective = sizes * checked.positive("factors", factors)

    require_memory(8 * np.prod(checked.stored.shape, dtype=float), "log-CPM, which is dense,")
    values = np.empty(checked.stored.shape)
    usual = effective.mean()
    for samples, block in checked.blocks():
        values[samples] = scaled_logs(block, effective[samples], usual, prior_count)
    if checked.gene_ids is None:
        return values
    return pd.DataFrame(values, checked.sample_ids, checked.gene_ids, copy=False)


def scaled_logs(
    counts: NDArray[np.float64],
    effective_sizes: NDArray[np.float64],
    usual_size: float,
    prior_count: float = PRIOR_COUNT,
) -> NDArray[np.float64]:
    priors = prior_count * effective_sizes[:, None] / usual_size
    # Without a prior, a count of 0 rightly gives minus infinity.
    with np.errstate(divide="ignore"):
        return np.log2((counts + priors) / ((effective_sizes[:, None] + 2 * priors) / 1e6))


def kept_genes(counts: pd.DataFrame, design: Any = None, group: Any = None) -> NDArray[np.bool_]:
    """Apply the expression filter, and make sure that what it keeps can be normalised."""
    keep = filter_by_expression(counts, design, group).to_numpy()
    if not keep.any():
        raise ValueError(
            f"the expression filter keeps none of the {counted(len(keep), 'gene')}: "
            "none has about 10 counts in enough samples"
        )
    if (empty := ~counts.to_numpy().any(axis=1, where=keep)).any():
        raise ValueError(
            "these samples have no counts in the genes that the expression filter keeps, and must "
            f"be left out: {some(counts.index[empty])}"
        )
    return keep
