"""Linear models for counts, with precision weights from their mean-variance trend.

Law, Chen, Shi and Smyth 2014.
"""

from typing import Any

import numpy as np

from setwise.engine.blocks import cached_slices
from setwise.stats.least_squares import Array, LeastSquares
from setwise.stats.lowess import lowess

SPAN = 0.5


def voom(counts: Any, library_sizes: Array, design: Array, span: float) -> tuple[Array, Array]:
    """Give the log-CPM of samples x genes counts, and a weight for each."""
    log_millions = np.log2((library_sizes + 1) / 1e6)[:, None]
    values = counts + 0.5
    np.log2(values, out=values)
    mean_log_counts = values.mean(axis=0)
    values -= log_millions
    is_seen = counts.any(axis=0)
    if is_seen.sum() < 2:
        raise ValueError("voom needs at least two genes with counts to fit its trend")
    fit = LeastSquares(values, design)
    trend = lowess(mean_log_counts[is_seen], fit.residual_variance[is_seen] ** 0.25, span)
    if not (trend[1] > 0).all():
        raise ValueError("voom cannot fit its trend: the counts do not vary between replicates")
    weights = np.empty(values.shape)
    for genes in cached_slices(*values.shape[::-1]):
        root_sd = np.interp(fit.fitted(genes).T + log_millions.T, *trend)
        weights[:, genes] = 1 / np.square(np.square(root_sd)).T
    return values, weights
