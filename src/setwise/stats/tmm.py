"""Scaling factors by the trimmed mean of M-values (Robinson and Oshlack 2010)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.kernels.logarithm import c_library_log2
from setwise.messages import format_list
from setwise.stats.counts import Counts, as_counts
from setwise.validation import flag, real_number

# A sample whose log-ratios all stay under this is the reference over again.
_NO_DIFFERENCE = 1e-6


@dataclass(frozen=True, eq=False)
class TmmReference:
    """A reference sample and the options: all that another sample's factor depends on."""

    counts: NDArray[np.float64]
    library_size: float
    log_ratio_trim: float = 0.3
    sum_trim: float = 0.05
    weighted: bool = True
    a_cutoff: float = -1e10

    @cached_property
    def _log_shares(self) -> NDArray[np.float64]:
        return c_library_log2(self.counts / self.library_size)

    def factor(self, counts: NDArray[np.float64], library_size: float) -> float:
        """Give one sample's factor against the reference, not yet centred on a cohort."""
        genes = np.flatnonzero((counts > 0) & (self.counts > 0))
        # Small counts tie often, so the order of operations here decides which genes are trimmed.
        shares = counts[genes] / library_size
        levels = (c_library_log2(shares) + self._log_shares[genes]) / 2
        log_ratios = c_library_log2(shares / (self.counts[genes] / self.library_size))
        if not (high := levels > self.a_cutoff).all():
            genes, levels, log_ratios = genes[high], levels[high], log_ratios[high]
        if np.abs(log_ratios).max(initial=0) < _NO_DIFFERENCE:
            return 1.0

        kept = np.flatnonzero(
            _survives_trim(log_ratios, self.log_ratio_trim) & _survives_trim(levels, self.sum_trim)
        )
        if len(kept) == 0:
            return 1.0
        if not self.weighted:
            return float(2 ** log_ratios[kept].mean())
        variances = _log_share_variance(counts[genes[kept]], library_size)
        variances += _log_share_variance(self.counts[genes[kept]], self.library_size)
        return float(2 ** np.average(log_ratios[kept], weights=1 / variances))


def _log_share_variance(counts: NDArray[np.float64], library_size: float) -> NDArray[np.float64]:
    return (library_size - counts) / library_size / counts


def _survives_trim(values: NDArray[np.float64], trim: float) -> NDArray[np.bool_]:
    """Trim a share from each end. Equal values stay or go together, by their average rank."""
    ordered = np.sort(values)
    first = math.floor(len(values) * trim)
    last = len(values) - 1 - first
    # Only the runs of equal values that hold the two cuts are in doubt.
    cuts = ordered[[first, last]]
    centres = (ordered.searchsorted(cuts, "left") + ordered.searchsorted(cuts, "right") - 1) / 2
    low_stays, high_stays = (first <= centres) & (centres <= last)
    above = values >= cuts[0] if low_stays else values > cuts[0]
    return above & (values <= cuts[1] if high_stays else values < cuts[1])


def choose_reference(counts: Counts, library_sizes: NDArray[np.float64]) -> int:
    """Give the row whose upper quartile, as a share of its library, is nearest to the mean one."""
    seen = counts.gene_totals > 0
    quartiles = [_upper_quartiles(block.compress(seen, axis=1)) for _, block in counts.blocks()]
    shares = np.concatenate(quartiles) / library_sizes
    if np.median(shares) > 0:
        return int(np.abs(shares - math.fsum(shares) / len(shares)).argmin())
    # Quartiles say nothing about mostly empty libraries: take a deep and evenly spread one.
    return int(np.concatenate([np.sqrt(block).sum(1) for _, block in counts.blocks()]).argmax())


def _upper_quartiles(scratch: NDArray[np.float64]) -> NDArray[np.float64]:
    """Interpolate as R does. Sorting in place is several times faster than `np.quantile`."""
    scratch.sort(axis=1)
    position = 0.75 * (scratch.shape[1] - 1)
    below, above = scratch[:, math.floor(position)], scratch[:, math.ceil(position)]
    return below + (position % 1) * (above - below)


def tmm_factors(
    counts: Any,
    *,
    library_sizes: Any = None,
    reference: Any = None,
    log_ratio_trim: float = 0.3,
    sum_trim: float = 0.05,
    weighted: bool = True,
    a_cutoff: float = -1e10,
) -> Any:
    """Give the factors that turn library sizes into effective ones, as `calcNormFactors` does.

    Args:
        counts: Samples x genes, as an array, a DataFrame or a sparse matrix.
        library_sizes: A size per sample; by default its total count. A Series is joined by id.
        reference: The sample that the others are compared with: its id in a DataFrame, otherwise
            its row. By default it is the one with the most typical upper quartile.
        log_ratio_trim: The share of genes trimmed from each end of the log-ratios (M-values).
        sum_trim: The share trimmed from each end of the mean log expression (A-values).
        weighted: Whether to weigh each log-ratio by its precision.
        a_cutoff: Genes with an A-value no higher than this are not used.

    Returns:
        A factor per sample, with a product of 1: a Series for a DataFrame, otherwise an array.

    Example:
        >>> setwise.tmm_factors(counts).round(2).tolist()[:2]
        [1.06, 0.98]
    """
    options = (
        real_number("log_ratio_trim", log_ratio_trim, most=0.5),
        real_number("sum_trim", sum_trim, most=0.5),
        flag("weighted", weighted),
        real_number("a_cutoff", a_cutoff, least=-math.inf),
    )
    checked = as_counts(counts)
    sizes = checked.library_sizes(library_sizes)
    # A count above its library's size would get a negative weight.
    if (small := sizes < checked.sample_totals * (1 - 1e-9)).any():
        raise ValueError(
            f"library_sizes are below the total counts of {format_list(checked.sample_ids[small])}"
        )
    row = choose_reference(checked, sizes) if reference is None else _row_of(checked, reference)
    against = TmmReference(checked.rows(slice(row, row + 1))[0], sizes[row], *options)
    factors = np.empty(len(sizes))
    for samples, block in checked.blocks():
        factors[samples] = list(map(against.factor, block, sizes[samples], strict=True))
    factors /= np.exp(np.log(factors).mean())
    if checked.gene_ids is None:
        return factors
    return pd.Series(factors, checked.sample_ids, name="tmm_factor")


def _row_of(counts: Counts, reference: Any) -> int:
    rows = np.flatnonzero(counts.sample_ids.isin([reference]))
    if len(rows) != 1:
        raise ValueError(
            f"reference must name one of the samples {format_list(counts.sample_ids)}, not "
            f"{reference!r}"
        )
    return int(rows[0])
