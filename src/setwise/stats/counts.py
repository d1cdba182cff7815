"""Checked counts, read in blocks of samples, and values joined to their samples."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import anndata_frame, as_matrix, is_anndata
from setwise.data.samples import places_by_id
from setwise.engine.blocks import cached_slices
from setwise.engine.sparse_structure import is_sparse
from setwise.messages import counted, format_list
from setwise.validation import refuse_masked

_FEWEST_GENES = 2000


@dataclass(frozen=True, eq=False)
class Counts:
    """Samples x genes, finite and not negative. `as_counts` builds one.

    Attributes:
        stored: The user's array, or a CSR matrix. It is never changed.
        sample_ids: A DataFrame's index, or else the row numbers.
        gene_ids: A DataFrame's columns, or else None.
    """

    stored: Any
    sample_ids: pd.Index
    gene_ids: pd.Index | None

    def rows(self, samples: slice) -> NDArray[np.float64]:
        """Some samples as C-ordered doubles, so that storage cannot change the order of a sum."""
        block = self.stored[samples]
        return np.ascontiguousarray(block.toarray() if is_sparse(block) else block, np.float64)

    def blocks(self) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        return ((samples, self.rows(samples)) for samples in cached_slices(*self.stored.shape))

    @cached_property
    def sample_totals(self) -> NDArray[np.float64]:
        return np.concatenate([block.sum(axis=1) for _, block in self.blocks()])

    @cached_property
    def gene_totals(self) -> NDArray[np.float64]:
        return np.sum([block.sum(axis=0) for _, block in self.blocks()], axis=0)

    def library_sizes(self, given: Any) -> NDArray[np.float64]:
        """Check the sizes a user gave; by default they are the samples' totals."""
        return self.sample_totals if given is None else self.positive("library_sizes", given)

    def per_sample(self, name: str, values: Any, ndim: int = 1) -> NDArray[Any]:
        """Give `values` in the order of the samples; a Series or DataFrame is joined by id."""
        refuse_masked(name, values)
        if isinstance(values, dict):
            values = pd.Series(values)
        if isinstance(values, pd.Series | pd.DataFrame):
            values = values.iloc[
                places_by_id(name, values.index, self.sample_ids.tolist(), "sample")
            ]
        # Left to itself, numpy would turn a NaN among strings into the text "nan".
        array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
        if array.ndim != ndim or len(array) != len(self.sample_ids):
            raise ValueError(
                f"{name} must have one {'value' if ndim == 1 else 'row'} per sample, but has shape "
                f"{array.shape} for {counted(len(self.sample_ids), 'sample')}; "
                "counts are samples x genes"
            )
        if (missing := pd.isna(array).reshape(len(array), -1).any(axis=1)).any():
            raise ValueError(
                f"{name} is missing for samples {format_list(self.sample_ids[missing])}"
            )
        return array

    def numbers(self, name: str, values: Any, ndim: int = 1) -> NDArray[np.float64]:
        """As `per_sample`, for finite numbers."""
        array = self.per_sample(name, values, ndim)
        try:
            numbers = array.astype(np.float64)
        except TypeError, ValueError:
            raise TypeError(f"{name} must hold numbers only") from None
        if not np.isfinite(numbers).all():
            raise ValueError(f"{name} must be finite")
        return numbers

    def positive(self, name: str, values: Any) -> NDArray[np.float64]:
        numbers = self.numbers(name, values)
        if (odd := numbers <= 0).any():
            raise ValueError(
                f"{name} must be above 0, but is not for {format_list(self.sample_ids[odd])}"
            )
        return numbers


def as_counts(data: Any) -> Counts:
    """Check a samples x genes array, DataFrame or sparse matrix of counts, whole or not."""
    if isinstance(data, Counts):
        return data
    data = anndata_frame(data) if is_anndata(data) else data
    stored = as_matrix(data)
    # edgeR takes its tables the other way round, and nothing else would go wrong.
    if stored.shape[0] > max(_FEWEST_GENES, 10 * stored.shape[1]):
        warnings.warn(
            f"the counts have {stored.shape[0]:,} rows and {stored.shape[1]:,} columns, and rows "
            "are taken as samples; if they are genes, pass counts.T",
            stacklevel=3,
        )
    if isinstance(data, pd.DataFrame):
        counts = Counts(stored, data.index, data.columns)
    else:
        counts = Counts(stored, pd.RangeIndex(stored.shape[0]), None)

    def refuse(samples: NDArray[np.bool_], problem: str) -> None:
        if samples.any():
            raise ValueError(f"{problem}: {format_list(counts.sample_ids[samples])}")

    # One quick pass finds that all is well, as NaN fails the comparison too.
    if not (stored.data if is_sparse(stored) else stored).min(initial=0) >= 0:
        lowest = np.concatenate([block.min(axis=1) for _, block in counts.blocks()])
        refuse(np.isnan(lowest), "counts cannot be missing, but are NaN in these samples")
        refuse(lowest < 0, "counts cannot be negative (are they log values?), but are in samples")
    refuse(np.isinf(counts.sample_totals), "counts must be finite, but are not in these samples")
    refuse(counts.sample_totals == 0, "these samples have no counts and must be left out")
    return counts
