"""Linear models for counts, with precision weights from their mean-variance trend.

Law, Chen, Shi and Smyth 2014.
"""

from typing import Any

import numpy as np
import pandas as pd

from setwise.data.blocks import cached_slices
from setwise.data.cube import Cube
from setwise.data.expression import Expression
from setwise.data.memory import require_memory
from setwise.data.options import flag, real_number, whole_number
from setwise.stats.counts import as_counts
from setwise.stats.design import Design, as_design
from setwise.stats.least_squares import Array, LeastSquares
from setwise.stats.linear_model import LinearFit
from setwise.stats.lowess import lowess
from setwise.stats.tmm import tmm_factors
from setwise.stats.values import MIN_CELLS, expressed, group_counts, labelled, named_genes

SPAN = 0.5


def limma_voom(
    cube: Cube,
    design: Any,
    *,
    group: str | None = None,
    gene_ids: Any = None,
    merge_genes: str | None = None,
    min_cells: int = MIN_CELLS,
    expression_filter: bool = True,
    span: float = SPAN,
) -> LinearFit:
    """Fit each gene of a cube's group: expression filter, TMM, voom, then a moderated model.

    Effects are log2 fold changes. The other arguments are those of `gsva`.

    Args:
        design: A formula over the cube's sample table, or a matrix, as for `fit_linear_model`.
        expression_filter: Keep the genes expressed in as many samples as the design's smallest
            group has, so that a gene which one condition switches off is tested.
        span: The share of genes that each point of the trend is fitted on.
    """
    if not isinstance(cube, Cube):
        raise TypeError(f"limma_voom takes a Cube, not {type(cube).__name__}; see Cube.from_bulk")
    span = real_number("span", span, most=1)
    counts = group_counts(
        cube,
        group,
        whole_number("min_cells", min_cells, 0),
        named_genes(cube, gene_ids),
        merge_genes,
    )
    checked = as_design(design, counts.samples)
    is_filtered = flag("expression_filter", expression_filter)
    return fit_counts(expressed(counts, is_filtered, checked.matrix.to_numpy()), checked, span)


def fit_counts(counts: Expression, design: Design, span: float = SPAN) -> LinearFit:
    require_memory(3 * 8 * counts.stored.size, "voom")
    libraries = as_counts(labelled(counts))
    sizes = libraries.sample_totals * np.asarray(tmm_factors(libraries))
    values, weights = voom(counts.stored, sizes, design.matrix.to_numpy(), span)
    return LinearFit(values, pd.Index(counts.gene_ids, name="gene_id"), design, weights)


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
