"""Samples as points."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def dot(color: Any, crowd: int = 1) -> dict[str, Any]:
    """Give the style of a point, which is smaller in a larger crowd."""
    size = 5 if crowd <= 30 else 3.5 if crowd <= 200 else 2
    return {"marker": "o", "color": color, "markersize": size, "markeredgewidth": 0, "alpha": 0.8}


def spread(turns: NDArray[np.intp]) -> NDArray[np.float64]:
    """Steps of the golden ratio fill a band evenly, and alike in every run."""
    return ((turns * 0.6180339887 + 0.5) % 1 - 0.5) * 0.4
