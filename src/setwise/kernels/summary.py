"""Statistics of each gene across samples."""

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel

N_STATISTICS = 7


@kernel
def summarise_columns(values: NDArray[np.float64], statistics: NDArray[np.float64]) -> None:
    """Fill a row each with the columns' numbers of observed, of nonzero and of fractional values,
    their minimum, maximum, mean and standard deviation. NaN is left out.

    Sums run over the rows in order, so a column's statistics do not depend on its neighbours.
    """
    n_rows, n_columns = values.shape
    n_observed, n_nonzero, n_fractional = statistics[0], statistics[1], statistics[2]
    low, high, mean, sd = statistics[3], statistics[4], statistics[5], statistics[6]
    for column in range(n_columns):
        n_observed[column] = n_nonzero[column] = n_fractional[column] = 0.0
        low[column], high[column], mean[column], sd[column] = np.inf, -np.inf, 0.0, 0.0
    for row in range(n_rows):
        # Short loops, because the compiler vectorises none that writes to many arrays.
        for column in range(n_columns):
            value = values[row, column]
            n_nonzero[column] += abs(value) > 0
            n_fractional[column] += value > np.floor(value)
        for column in range(n_columns):
            value = values[row, column]
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
        for column in range(n_columns):
            value = values[row, column]
            n_observed[column] += value == value
            mean[column] += value if value == value else 0.0
    for column in range(n_columns):
        mean[column] /= n_observed[column]
    for row in range(n_rows):
        for column in range(n_columns):
            deviation = values[row, column] - mean[column]
            sd[column] += deviation * deviation if deviation == deviation else 0.0
    for column in range(n_columns):
        sd[column] = np.sqrt(sd[column] / (n_observed[column] - 1))
