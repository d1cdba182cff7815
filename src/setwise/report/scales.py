"""The range of a heatmap's colours."""

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize

from setwise.data.options import real_number


def symmetric_norm(values: pd.DataFrame, limit: float | None = None) -> Normalize | None:
    if limit is None:
        sizes = np.abs(values.to_numpy().ravel())
        sizes = sizes[sizes > 0]
        if not sizes.size:
            return None
        # A few extreme cells would otherwise wash out the rest.
        limit = float(np.quantile(sizes, 0.99, method="higher"))
    elif real_number("limit", limit) == 0:
        raise ValueError("limit must be above 0")
    return Normalize(-limit, limit)
