"""Which samples of a projection are like neither class.

Alpha cannot say: a sample far off the axis still falls somewhere on it. Nor can beta_z, which
never exceeds (n - 1) / sqrt(n), and shrinks when several samples stray together.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.projection.result import Projection

NEITHER = "like neither class"
# In lengths of the axis. So close a sample is like a class, however tight the class is.
_LEAST_REACH = 0.25


def like_neither(projection: Projection) -> NDArray[np.bool_]:
    """Mark, as samples x sets, those far from both centroids and from every point between them.

    Far is 2 + 2 / genes times a class's median distance from its centroid: distances vary more
    among few genes.
    """
    alpha, to_reference = projection.alpha.to_numpy(), projection.distance_to_reference.to_numpy()
    nearest = np.clip(alpha, 0, 1)
    away = np.sqrt(np.maximum(to_reference**2 - alpha**2 + (alpha - nearest) ** 2, 0))
    sides = {
        projection.reference: projection.distance_to_reference,
        projection.test: projection.distance_to_test,
    }
    own = []
    for level, distances in sides.items():
        is_member = projection.is_in(level)
        n = is_member.sum()
        # A member draws its centroid towards itself. This undoes that, as for a new sample.
        away[is_member] *= n / max(n - 1, 1)
        own.append(distances[is_member] * (n / (n - 1) if n > 1 else np.nan))
    # A small class can be tight by chance, so none counts as tighter than the two together.
    pooled = pd.concat(own).median().to_numpy()
    at_reference, at_test = (np.fmax(each.median().to_numpy(), pooled) for each in own)
    usual = (1 - nearest) * at_reference + nearest * at_test
    return away > np.maximum((2 + 2 / projection.gene_sets.sizes) * usual, _LEAST_REACH)
