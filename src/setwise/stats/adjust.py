"""Adjustment for multiple testing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def benjamini_hochberg(p_values: Any) -> NDArray[np.float64]:
    """Give false discovery rates. A NaN stays one, and is not counted as a test."""
    p = np.asarray(p_values, dtype=np.float64)
    tested = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    scaled = p[tested] * len(tested) / np.arange(1, len(tested) + 1)
    adjusted = np.full(len(p), np.nan)
    adjusted[tested] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
