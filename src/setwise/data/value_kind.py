"""What kind of expression values these seem to be. Every threshold of that guess stands here."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import cached_slices
from setwise.engine.lazy import Lazy

# No logarithm of an expression value comes near this, but a gene's z-score in one cell can.
UNLOGGED_FROM, _UNSCALED_FROM = 64, 300
# Cells are many, shallow and mostly zeros. A bulk library has over a million reads.
_FEWEST_CELLS, _DEEPEST_CELL = 50, 1_000_000
FEWEST_CELL_GENES = 100
# Without counts to tell the depth by, it takes more zeros than whole annotations give in bulk.
_LEAST_ZEROS, _LEAST_ZEROS_OF_LOGS = 0.6, 0.8
# A few cells must show more: barcodes, or few counts among many genes.
_USUAL_CELL, _FEWEST_SPARSE_GENES = 50_000, 2_000
# A targeted panel has fewer zeros, but then very few counts.
_DEEPEST_PANEL_CELL = 2_000
# The median gene of a billion reads has about 10,000.
_HIGH_MEDIAN_COUNT, _HIGHEST_MEDIAN_COUNT = 10_000, 100_000
# Counts and TPM run down to 0 without a gap. An intensity is well above 0, or was not measured.
_LOW_INTENSITY, _LOW_QUANTILE = 20, 0.01
# In estimated counts, genes without ambiguous reads keep whole numbers.
_LEAST_SHARE_WHOLE = 0.2
# TPM and FPKM sum to about a million at most. Arrays sum to more, but have no zeros.
_HIGHEST_TPM_TOTAL, _LEAST_ZEROS_OF_COUNTS, _FEWEST_EQUAL_TOTALS = 2_000_000, 0.01, 3
# Variable genes are mostly chosen by the 2,000 to 5,000, and imaging panels are no larger.
LARGEST_PANEL = 5_500
# More missing counts suggest a file cut short, or empty cells that stand for zeros.
MOST_GENES_WITH_GAPS = 0.1

_SAMPLES_LOOKED_AT, _GENES_LOOKED_AT = 200, 256
_BARCODE = re.compile("[ACGT]{12}")


def holds_counts(values: NDArray[Any], may_be_missing: bool = False) -> bool:
    """Whether all values are whole numbers of at least 0."""
    flat = values.ravel(order="K")
    # Values that are no counts mostly show it at once.
    for part in (flat[span] for span in [slice(1000), *cached_slices(len(flat), 1)]):
        is_count = (part >= 0) & (part < 2**53)
        if part.dtype.kind == "f":
            is_count &= part == np.floor(part)
        if not (is_count.all() or (may_be_missing and (is_count | np.isnan(part)).all())):
            return False
    return True


def scales_differ(highest: float, highest_elsewhere: float) -> bool:
    """Whether these are plainly logs, and the other values plainly not."""
    return 10 * highest < _UNSCALED_FROM < highest_elsewhere


def _stored_values(matrix: Any) -> NDArray[Any]:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def _sample_totals(matrix: Any) -> NDArray[np.float64]:
    if isinstance(matrix, np.ndarray):
        return np.nansum(matrix, axis=1, dtype=float)
    rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    return np.bincount(rows, np.nan_to_num(matrix.data), matrix.shape[0]).astype(float)


class ValueKind:
    """A look at a samples x genes array or CSR matrix, or at a part of a `Lazy` one.

    Each property is computed when it is first asked for, so that a scorer pays for little.
    """

    def __init__(self, matrix: Any, sample_ids: Sequence[str] = ()) -> None:
        self._source, self._sample_ids = matrix, sample_ids

    @cached_property
    def _matrix(self) -> Any:
        return self._source.peek() if isinstance(self._source, Lazy) else self._source

    @cached_property
    def _stored(self) -> NDArray[Any]:
        return _stored_values(self._matrix)

    @cached_property
    def _some_samples(self) -> Any:
        step = -(-self._matrix.shape[0] // _SAMPLES_LOOKED_AT)
        return self._matrix[::step]

    @cached_property
    def _some_values(self) -> NDArray[Any]:
        """Of evenly spaced samples and genes."""
        part = self._some_samples[:, :: max(self._matrix.shape[1] // _GENES_LOOKED_AT, 1)]
        return part if isinstance(part, np.ndarray) else part.toarray()

    @cached_property
    def _few_samples(self) -> Any:
        return self._some_samples[:: self._some_samples.shape[0] // 16 + 1]

    @cached_property
    def _positive(self) -> NDArray[Any]:
        values = _stored_values(self._few_samples)
        return values[values > 0]

    @cached_property
    def _totals(self) -> NDArray[np.float64]:
        return _sample_totals(self._some_samples)

    @cached_property
    def is_whole(self) -> bool:
        return holds_counts(self._stored, may_be_missing=True)

    @cached_property
    def low(self) -> float:
        return self._extreme(np.fmin)

    @cached_property
    def high(self) -> float:
        return self._extreme(np.fmax)

    def _extreme(self, pick: np.ufunc) -> float:
        if isinstance(self._matrix, np.ndarray):
            return float(pick.reduce(self._matrix, axis=None))
        if 0 < self._stored.size == np.prod(self._matrix.shape):
            return float(pick.reduce(self._stored))
        return float(pick.reduce(self._stored, initial=0))

    @cached_property
    def n_missing(self) -> int:
        is_float = self._stored.dtype.kind == "f"
        return int(np.count_nonzero(np.isnan(self._stored))) if is_float else 0

    @cached_property
    def share_zeros(self) -> float:
        return float((self._some_values == 0).mean())

    @property
    def has_barcodes(self) -> bool:
        ids = self._sample_ids[:_SAMPLES_LOOKED_AT]
        return len(ids) > 0 and all(map(_BARCODE.search, ids))

    @cached_property
    def is_cells(self) -> bool:
        is_many = self._source.shape[0] >= _FEWEST_CELLS
        if not (is_many or self.has_barcodes or self._source.shape[1] >= _FEWEST_SPARSE_GENES):
            return False
        # Every scorer asks this, so it must not read the whole matrix.
        values, few = self._some_values, _stored_values(self._few_samples)
        are_counts = all(holds_counts(part, may_be_missing=True) for part in (values, few))
        if not is_many:
            if self.has_barcodes and self.share_zeros > _LEAST_ZEROS:
                return not are_counts or self.depth < _DEEPEST_CELL
            return (
                are_counts and self.share_zeros > _LEAST_ZEROS_OF_LOGS and self.depth < _USUAL_CELL
            )
        if are_counts:
            is_sparse = self.share_zeros > _LEAST_ZEROS
            return self.depth < (_DEEPEST_CELL if is_sparse else _DEEPEST_PANEL_CELL)
        # Scaling a gene leaves its zeros tied at its lowest value.
        share_lowest = (values == np.fmin.reduce(values, axis=0)).mean()
        return self.has_barcodes or bool(share_lowest > _LEAST_ZEROS_OF_LOGS)

    @cached_property
    def depth(self) -> float:
        """A usual sample's total."""
        return float(np.median(_sample_totals(self._few_samples)))

    @property
    def may_be_counts_of_cells(self) -> bool:
        """Also where there are too few of them to be sure."""
        return self.usual_values == "cells" or (
            (self.is_whole or self.is_unlogged) and self.low >= 0 and self.depth < _DEEPEST_CELL
        )

    @property
    def is_scaled_cells(self) -> bool:
        return self.is_cells and self.low < 0

    @property
    def is_unlogged(self) -> bool:
        return self.high > UNLOGGED_FROM and (self.low >= 0 or self.high > _UNSCALED_FROM)

    @cached_property
    def is_intensities(self) -> bool:
        if not self.is_unlogged or self.low < 0 or not len(self._positive):
            return False
        median = np.median(self._positive)
        has_gap = self.low == 0 and np.quantile(self._positive, _LOW_QUANTILE) >= _LOW_INTENSITY
        if has_gap and (median > _HIGH_MEDIAN_COUNT or not self._has_many_whole):
            return not self._sums_to_a_million
        return bool(median > _HIGHEST_MEDIAN_COUNT)

    @property
    def _has_many_whole(self) -> bool:
        # Arrays are often raised to a floor, which is a whole number too.
        values = self._positive[self._positive > self.low]
        return bool(np.count_nonzero(values == np.floor(values)) > _LEAST_SHARE_WHOLE * len(values))

    @property
    def _sums_to_a_million(self) -> bool:
        # One library may hold a million reads by chance.
        is_chance = self.is_whole and len(self._totals) < _FEWEST_EQUAL_TOTALS
        return bool(np.allclose(self._totals, 1e6, rtol=0.02)) and not is_chance

    @property
    def is_estimated_counts(self) -> bool:
        if self.is_whole or not self.is_unlogged or self.low < 0 or self._sums_to_a_million:
            return False
        is_deep = self.depth > _HIGHEST_TPM_TOTAL
        return self._has_many_whole or bool(is_deep and self.share_zeros > _LEAST_ZEROS_OF_COUNTS)

    @property
    def name(self) -> str:
        return self._verdict[0]

    @property
    def usual_values(self) -> str | None:
        """What `values="auto"` takes them as, or None if no treatment is safe."""
        return self._verdict[1]

    @cached_property
    def _verdict(self) -> tuple[str, str | None]:
        if self.is_scaled_cells:
            return "scaled values of cells", None
        if self.is_cells and (self.is_whole or self.is_unlogged):
            return ("counts of cells" if self.is_whole else "unlogged values of cells"), "cells"
        if self.is_intensities:
            return "intensities", "intensities"
        if (self.is_whole and not self._sums_to_a_million) or self.is_estimated_counts:
            return ("counts" if self.is_whole else "estimated counts"), "counts"
        if not self.is_unlogged:
            return ("log values of cells" if self.is_cells else "log values"), "as-is"
        if self.low < 0:
            return "unlogged values, some of them negative", None
        return ("unlogged TPM or CPM" if self._sums_to_a_million else "unlogged values"), "unlogged"
