"""Whether a set's genes split the two classes' samples without being told the classes."""

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import map_sets
from setwise.kernels.lanes import LANES
from setwise.kernels.two_means import MOST_ROUNDS, split_in_two


def two_clusters(
    values: NDArray[np.float64],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    min_variance: float,
    threads: int,
) -> NDArray[np.bool_]:
    """Give sets x samples, true for one of each set's two clusters.

    Genes x samples `values` are standardised in place, over these samples alone. Those that vary
    too little become zeros, as standardising would blow their noise up to a signal's size.
    """
    variance = values.var(axis=1, ddof=1)
    varies = (variance > min_variance) & (np.ptp(values, axis=1) > 0)
    values -= values.mean(axis=1, keepdims=True)
    values *= (varies / np.sqrt(np.where(varies, variance, 1)))[:, None]
    draws = np.random.default_rng(0).integers(values.shape[1], size=(MOST_ROUNDS, LANES, 2))
    clusters = np.empty((len(offsets) - 1, values.shape[1]), bool)
    map_sets(
        lambda sets, own: split_in_two(values, members, own, draws, clusters[sets]),
        offsets,
        threads,
        "Clustering",
    )
    return clusters
