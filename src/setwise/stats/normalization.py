"""From counts to log2 counts per million, equal to edgeR's."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.engine.memory import require_memory
from setwise.stats.counts import Counts, as_counts
from setwise.stats.tmm import tmm_factors
from setwise.validation import real_number

__all__ = ["filter_by_expression", "log_cpm", "tmm_factors"]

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

    Example:
        >>> setwise.log_cpm(counts).shape
        (40, 300)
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


# A leverage of 1/4 must ask for four samples, whichever way it was rounded.
_SAMPLE_SIZE_ROUNDING = 1e-10
_TOTAL_ROUNDING = 1e-14


def filter_by_expression(
    counts: Any,
    design: Any = None,
    group: Any = None,
    *,
    group_size: float | None = None,
    library_sizes: Any = None,
    min_count: float = 10,
    min_total_count: float = 15,
    large_n: float = 10,
    min_prop: float = 0.7,
) -> Any:
    """Mark the genes with a worthwhile count in enough samples, as edgeR's `filterByExpr` does.

    Enough means as many as the smallest group has, or all samples where no groups are given.
    A Series or DataFrame of values per sample is joined to the counts by its index.

    Args:
        counts: Samples x genes, as an array, a DataFrame or a sparse matrix.
        design: A numeric samples x coefficients matrix. The smallest group then has one over the
            largest leverage for its size. Not used if `group` is given.
        group: A label per sample.
        group_size: Without either, the size to assume for the smallest group.
        library_sizes: A size per sample; by default its total count.
        min_count: A worthwhile count in a library of median size; it is scaled for the others.
        min_total_count: The least total of a gene over all samples.
        large_n: The group size beyond which only a share of further samples is asked for.
        min_prop: That share.

    Returns:
        True for each gene to keep: a Series for a DataFrame, otherwise an array.

    Example:
        >>> int(setwise.filter_by_expression(counts, group=treatment).sum())
        300
    """
    min_count = real_number("min_count", min_count)
    min_total_count = real_number("min_total_count", min_total_count)
    large_n = real_number("large_n", large_n)
    min_prop = real_number("min_prop", min_prop, most=1)
    checked = as_counts(counts)
    sizes = checked.library_sizes(library_sizes)

    enough = _smallest_group(checked, design, group)
    if group_size is not None and design is None and group is None:
        enough = real_number("group_size", group_size)
    if enough > large_n:
        enough = large_n + (enough - large_n) * min_prop
    # The order of operations decides for a count of exactly min_count in the median library.
    least_cpm = min_count / np.median(sizes) * 1e6
    worthwhile = sum(
        np.count_nonzero(block * (1e6 / sizes[samples, None]) >= least_cpm, axis=0)
        for samples, block in checked.blocks()
    )
    keep = checked.gene_totals >= min_total_count - _TOTAL_ROUNDING
    keep &= worthwhile >= enough - _SAMPLE_SIZE_ROUNDING
    return keep if checked.gene_ids is None else pd.Series(keep, checked.gene_ids, name="keep")


def _smallest_group(counts: Counts, design: Any, group: Any) -> float:
    if group is not None:
        return float(np.bincount(pd.factorize(counts.per_sample("group", group))[0]).min())
    if design is not None:
        if np.ndim(design) == 1:
            raise ValueError("design must be a samples x coefficients matrix; labels go in group=")
        return float(1 / _leverages(counts.numbers("design", design, ndim=2)).max())
    return len(counts.sample_ids)


def _leverages(design: NDArray[np.float64]) -> NDArray[np.float64]:
    """The diagonal of the hat matrix, with an intercept whether or not the design has one."""
    columns = np.column_stack([np.ones(len(design)), design[:, design.any(axis=0)]])
    # On one scale, a covariate's unit cannot make another column look redundant.
    basis, spread, _ = np.linalg.svd(columns / np.linalg.norm(columns, axis=0), full_matrices=False)
    return np.square(basis[:, spread > 1e-9 * spread[0]]).sum(axis=1)
