"""Logarithms whose last bits decide ties."""

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel


@kernel
def c_library_log2(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round as R does. On some processors numpy has a log2 of its own, with other last bits."""
    logs = np.empty(len(values))
    for index in range(len(values)):
        logs[index] = np.log2(values[index])
    return logs
