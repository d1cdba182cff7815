"""The range of a heatmap's colours."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.validation import real_number

if TYPE_CHECKING:
    from matplotlib.colors import Normalize


def usual_limit(values: NDArray[Any]) -> float | None:
    sizes = np.abs(values.ravel())
    sizes = sizes[sizes > 0]
    # A few extreme cells would otherwise wash out the rest.
    return float(np.quantile(sizes, 0.99, method="higher")) if sizes.size else None


def symmetric_norm(values: pd.DataFrame, limit: float | None = None) -> "Normalize | None":
    from matplotlib.colors import Normalize

    if limit is None:
        limit = usual_limit(values.to_numpy())
    elif real_number("limit", limit) == 0:
        raise ValueError("limit must be above 0")
    return None if limit is None else Normalize(-limit, limit)
