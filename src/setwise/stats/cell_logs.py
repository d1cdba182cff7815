"""Normalising the counts of cells. Each cell is scaled by itself, and its zeros stay zeros."""

from dataclasses import replace
from typing import Any

import numpy as np

from setwise.data.expression import Expression
from setwise.data.lazy import Lazy
from setwise.kernels.nonzero import log_shares

CELL_LOGS = "log_cp10k"
_USUAL_TOTAL = 10_000.0


def as_cell_logs(counts: Expression) -> Expression:
    """Give log(1 + counts per 10,000) in single precision, computed as each block is read."""
    return replace(
        counts,
        stored=Lazy.of(counts.stored).then(_logs),
        is_integer=False,
        settings={**counts.settings, "values": CELL_LOGS},
    )


def _logs(counts: Any) -> Any:
    if np.fmin.reduce(counts.data, initial=0) < 0:
        raise ValueError(f"{CELL_LOGS} needs counts, but some values are negative")
    logs = np.empty(counts.nnz, np.float32)
    log_shares(counts.data, counts.indptr.astype(np.int64), _USUAL_TOTAL, logs)
    block = type(counts)((logs, counts.indices, counts.indptr), counts.shape)
    block.has_canonical_format = True
    return block
