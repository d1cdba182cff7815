"""Walking full binary trees, stored level by level: node i has the children 2i + 1 and 2i + 2."""

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel


@kernel
def add_leaves(
    by_feature: NDArray[np.float32],
    columns: NDArray[np.int32],
    thresholds: NDArray[np.float32],
    missing_right: NDArray[np.bool_],
    values: NDArray[np.float32],
    outputs: NDArray[np.int32],
    totals: NDArray[np.float64],
) -> None:
    """Add each tree's leaf for every sample to its row of `totals` (outputs x samples).

    `by_feature` is features x samples. All samples descend a level together and without branches.
    """
    n_samples = by_feature.shape[1]
    nodes = np.empty(n_samples, np.uint32)
    for tree in range(len(columns)):
        for sample in range(n_samples):
            nodes[sample] = 0
        n_passed = 0
        while n_passed < columns.shape[1]:
            for sample in range(n_samples):
                node = nodes[sample]
                value = by_feature[np.uintp(columns[tree, node]), sample]
                is_missing_right = (value != value) & missing_right[tree, node]
                nodes[sample] = (
                    2 * node + 1 + ((value >= thresholds[tree, node]) | is_missing_right)
                )
            n_passed = 2 * n_passed + 1
        total = totals[outputs[tree]]
        for sample in range(n_samples):
            total[sample] += values[tree, nodes[sample]]
