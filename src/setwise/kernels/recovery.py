"""Areas under AUCell's recovery curves, from a sample's groups of tied values."""

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.nonzero import Offsets

Values = NDArray[np.float64]


@kernel
def _area(cutoff: float, n_ranks: float) -> float:
    """The sum of max(cutoff - rank, 0) over the ranks from 1 to `n_ranks`."""
    n_counted = max(min(n_ranks, cutoff), 0.0)
    return n_counted * (cutoff - (n_counted + 1) / 2)


@kernel
def group_leads(
    below: NDArray[np.int32],
    sizes: NDArray[np.int32],
    starts: Offsets,
    n_outside: Values,
    flag: float,
    doubled: Values,
    straddling: Values,
) -> None:
    """Fill in twice each group's mean lead over the cut-off, which is a whole number.

    Only one group of a sample can straddle the cut-off, under which lie `n_outside` genes. That
    group gets `flag`, and its lead goes to `straddling`.
    """
    for sample in range(len(straddling)):
        straddling[sample] = 0
        for group in range(starts[sample], starts[sample + 1]):
            room, size = below[group] + sizes[group] - n_outside[sample], float(sizes[group])
            doubled[group] = 2 * _area(room, size) / max(size, 1.0)
            if 0 < room < size:
                straddling[sample], doubled[group] = doubled[group] / 2, flag


@kernel
def recovered_shares(
    sums: Values, flag: float, straddling: Values, cutoffs: Values, sizes: Values, scores: Values
) -> None:
    """Turn the sets' sums of `group_leads` into scores. `sizes` has a row a sample, or one."""
    for sample in range(len(sums)):
        own_sizes, lead, cutoff = (
            sizes[min(sample, len(sizes) - 1)],
            straddling[sample],
            cutoffs[sample],
        )
        for index in range(len(own_sizes)):
            n_straddling = np.floor(sums[sample, index] * (1 / flag))
            area = (sums[sample, index] - flag * n_straddling) / 2 + n_straddling * lead
            scores[sample, index] = area / _area(cutoff, own_sizes[index])
