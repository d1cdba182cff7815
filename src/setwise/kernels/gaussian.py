"""Each gene's distribution across a cohort, estimated with a Gaussian kernel.

Last bits decide ties between genes, so the operations keep the order of the formula.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import LANES, greatest, least, load, look_up, spread, store

_STEPS_PER_UNIT = 1000
# From ten on, Phi is 1 in double precision.
_LAST_STEP = 10 * _STEPS_PER_UNIT


@cache
def normal_table() -> NDArray[np.float64]:
    """Phi at the multiples of 0.001 from -10 to 10. GSVA rounds its argument towards zero."""
    arguments = np.arange(_LAST_STEP + 1) / _STEPS_PER_UNIT / math.sqrt(2)
    upper = 1 - np.array([math.erfc(argument) for argument in arguments]) / 2
    return np.concatenate([1 - upper[:0:-1], upper])


@kernel
def gaussian_log_odds(
    block: NDArray[np.float64],
    cohort: NDArray[Any],
    bandwidths: NDArray[np.float64],
    table: NDArray[np.float64],
    log_odds: NDArray[np.float64],
) -> None:
    """Fill `log_odds` for a block of up to 16 samples x genes, given the genes x samples cohort."""
    buffer = np.zeros((2, LANES))
    steps_per_unit, lowest, highest = (
        spread(_STEPS_PER_UNIT),
        spread(-_LAST_STEP),
        spread(_LAST_STEP),
    )
    for gene in range(block.shape[1]):
        for lane in range(len(block)):
            buffer[0, lane] = block[lane, gene]
        values, bandwidth = load(buffer, 0), spread(bandwidths[gene])
        total, n_observed = spread(0.0), 0
        for sample in range(cohort.shape[1]):
            other = cohort[gene, sample]
            if other == other:
                steps = (values - spread(other)) / bandwidth * steps_per_unit
                total = total + look_up(table, _LAST_STEP, least(greatest(steps, lowest), highest))
                n_observed += 1
        store(buffer, 1, total / spread(n_observed))
        for lane in range(len(block)):
            share, value = buffer[1, lane], buffer[0, lane]
            log_odds[lane, gene] = -math.log((1 - share) / share) if value == value else np.nan
