"""Each gene's distribution across a cohort, estimated with a Poisson kernel."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel

# Small counts are looked up. Beyond them the expansion below is as exact as a double.
_TABULATED = 512

# Temme's uniform expansion of the incomplete gamma function (DLMF 8.12): the Maclaurin
# coefficients of c0 to c4 in eta.
_C0 = (-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515, -571 / 261273600,
       -281 / 151559100, 163879 / 197522841600)  # fmt: skip
_C1 = (-1 / 540, -1 / 288, 1 / 378, -77 / 77760, 1 / 4860, -1 / 2488320, -2743 / 151559100)
_C2 = (25 / 6048, -139 / 51840, 1 / 1296, 1 / 497664, -6199 / 57736800)
_C3 = (101 / 155520, 571 / 2488320, -54179 / 115473600)
_C4 = -3184811 / 3695155200


@cache
def poisson_table() -> NDArray[np.float64]:
    """P(Y <= x) for Y ~ Poisson(y + 1/2), by x and y."""
    from scipy.special import pdtr

    counts = np.arange(_TABULATED)
    return pdtr(counts[:, None], counts + 0.5)


@kernel
def _series(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for power in range(len(coefficients) - 1, -1, -1):
        total = total * x + coefficients[power]
    return total


@kernel
def large_count_cdf(count: float, rate: float) -> float:
    """P(Y <= count) for Y ~ Poisson(rate), where one of the two is 512 or more."""
    shape = count + 1
    gap = rate - shape
    # Chernoff's bound puts such a tail below exp(-45), too small to move a sum of at least 0.5.
    if gap * gap * 3 > 90 * (max(shape, rate) * 2 + min(shape, rate)):
        return 0.0 if gap > 0 else 1.0
    ratio = gap / shape
    half_square = ratio - math.log1p(ratio)
    eta = math.copysign(math.sqrt(2 * half_square), gap)
    inverse = 1 / shape
    terms = _series(_C2, eta) + (_series(_C3, eta) + _C4 * inverse) * inverse
    terms = _series(_C0, eta) + (_series(_C1, eta) + terms * inverse) * inverse
    remainder = math.exp(-shape * half_square) * terms * math.sqrt(inverse / (2 * math.pi))
    return math.erfc(eta * math.sqrt(shape / 2)) / 2 + remainder


@kernel
def poisson_log_odds(
    block: NDArray[np.float64],
    cohort: NDArray[Any],
    table: NDArray[np.float64],
    log_odds: NDArray[np.float64],
) -> None:
    """Fill `log_odds` for a block of samples x genes, given the genes x samples cohort."""
    for gene in range(block.shape[1]):
        for row in range(len(block)):
            count, total, n_observed = block[row, gene], 0.0, 0
            if count != count:
                log_odds[row, gene] = np.nan
                continue
            for sample in range(cohort.shape[1]):
                other = np.float64(cohort[gene, sample])
                if count < _TABULATED and other < _TABULATED:
                    total += table[np.uintp(np.int64(count)), np.uintp(np.int64(other))]
                elif other == other:
                    total += large_count_cdf(count, other + 0.5)
                n_observed += other == other
            share = total / n_observed
            log_odds[row, gene] = -math.log((1 - share) / share)
