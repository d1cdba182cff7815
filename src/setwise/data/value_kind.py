"""What kind of expression values these seem to be."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from setwise.data.coercion import is_sparse
from setwise.engine.blocks import cached_slices
from setwise.engine.lazy import Lazy

# No logarithm of an expression value comes near this.
UNLOGGED_FROM = 300
# Cells are many, shallow and mostly zeros. A bulk library has over a million reads.
_FEWEST_CELLS, _DEEPEST_CELL = 50, 1_000_000
# Without counts to tell the depth by, it takes more zeros than whole annotations give in bulk.
_LEAST_ZEROS, _LEAST_ZEROS_OF_LOGS = 0.6, 0.8
# A targeted panel has fewer zeros, but then very few counts.
_DEEPEST_PANEL_CELL = 2_000
_SAMPLES_LOOKED_AT = 200
_BARCODE = re.compile("[ACGT]{12}")


@dataclass(frozen=True)
class ValueKind:
    """`is_whole`, `low`, `high` and `n_missing` hold for all values; the rest are of a sample."""

    is_whole: bool
    low: float
    high: float
    n_missing: int
    share_zeros: float
    median_total: float
    sums_to_a_million: bool
    share_whole: float
    is_many: bool
    # Scaling a gene leaves its zeros tied at its lowest value.
    share_lowest: float
    has_barcodes: bool

    @property
    def is_cells(self) -> bool:
        if not self.is_whole:
            return self.is_many and (self.has_barcodes or self.share_lowest > _LEAST_ZEROS_OF_LOGS)
        deepest = _DEEPEST_CELL if self.share_zeros > _LEAST_ZEROS else _DEEPEST_PANEL_CELL
        return self.is_many and self.median_total < deepest

    @property
    def is_scaled_cells(self) -> bool:
        return self.is_cells and self.low < 0

    @property
    def is_unlogged(self) -> bool:
        return self.high > UNLOGGED_FROM

    @property
    def name(self) -> str:
        if self.is_whole:
            return "counts of cells" if self.is_cells else "counts"
        if self.is_scaled_cells:
            return "scaled values of cells"
        if not self.is_unlogged:
            return "log values of cells" if self.is_cells else "log values"
        if self.sums_to_a_million:
            return "unlogged TPM or CPM"
        # Genes without ambiguous reads keep whole counts.
        return "estimated counts" if self.low >= 0 and self.share_whole > 0.2 else "unlogged values"


def kind_of(matrix: Any, sample_ids: Sequence[str] = ()) -> ValueKind:
    """Look at a samples x genes array or CSR matrix, or at a part of a `Lazy` one."""
    n_samples = matrix.shape[0]
    matrix = matrix.peek() if isinstance(matrix, Lazy) else matrix
    stored = matrix.data if is_sparse(matrix) else matrix.ravel("K")
    low, high = (0.0, 0.0) if is_sparse(matrix) else (np.inf, -np.inf)
    n_missing, is_whole = 0, True
    for part in (stored[rows] for rows in cached_slices(len(stored), 1)):
        low, high = np.fmin(low, np.fmin.reduce(part)), np.fmax(high, np.fmax.reduce(part))
        if part.dtype.kind == "f":
            n_missing += int(np.count_nonzero(np.isnan(part)))
            is_whole = is_whole and not (part > np.floor(part)).any()
    some = matrix[:: -(-matrix.shape[0] // _SAMPLES_LOOKED_AT)]
    some = np.nan_to_num(some.toarray() if is_sparse(some) else some)
    totals, nonzero = some.sum(axis=1, dtype=float), some[some != 0]
    return ValueKind(
        bool(is_whole and low >= 0 and high < 2**53),
        float(low),
        float(high),
        int(n_missing),
        1 - len(nonzero) / some.size,
        float(np.median(totals)),
        bool(np.allclose(totals, 1e6, rtol=0.02)),
        np.count_nonzero(nonzero == np.floor(nonzero)) / max(len(nonzero), 1),
        n_samples >= _FEWEST_CELLS,
        float((some == some.min(axis=0)).mean()),
        bool(sample_ids) and all(map(_BARCODE.search, sample_ids[:_SAMPLES_LOOKED_AT])),
    )
