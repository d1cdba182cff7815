"""The upper tail of a gamma distribution of mean 0, variance 1 and a given skewness.

The signed root of a gamma variable's deviance is nearly normal. What it lacks is so smooth that a
small table holds it, which is several times as fast as the incomplete gamma function.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import inlined, kernel

Values = NDArray[np.float64]

_EXPONENTIAL = 2.0
_LEAST_ROOT, _MOST_ROOT = -8.0, 36.0
_ROOT_STEPS, _SKEWNESS_STEPS = 8, 64
# The normal tail is still a double of full precision here, so no p-value is 0.
_MOST_QUANTILE, _QUANTILE_STEPS = 37.5, 128
_SMALLEST = np.finfo(np.float64).tiny


def upper_tails(z: Values, skewness: Values, tails: Values) -> None:
    """Fill `tails`, which like the others is contiguous. A skewness of NaN gives 1.

    Two bounds keep three moments from promising too much. A negative skewness counts as 0, since
    such a gamma ends where the draws do not. Beyond a skewness of 2 a gamma has nearly all its
    mass below its mean, so the exponential's tail serves: up to a z of 1, then if it is larger.
    """
    from scipy.special import gammaincc

    z, skewness, tails = z.ravel(), skewness.ravel(), tails.ravel()
    _over_mean(z, skewness, tails)
    _log_tails(z, skewness, _corrections(), _log_normal_tails(), np.log(tails, out=tails))
    np.exp(tails, out=tails)
    beyond = np.nonzero((skewness > _EXPONENTIAL) & (z > 1))
    root = 2 / skewness[beyond]
    tails[beyond] = np.maximum(tails[beyond], gammaincc(root**2, root * (root + z[beyond])))


@cache
def _corrections() -> Values:
    """Give roots x skewnesses: the normal quantile of the exact tail, less the root."""
    from scipy.special import gammainc, gammaincc, ndtri

    roots = (
        np.arange(_LEAST_ROOT * _ROOT_STEPS, _MOST_ROOT * _ROOT_STEPS + 2)[:, None] / _ROOT_STEPS
    )
    shapes = np.square(2 * _SKEWNESS_STEPS / np.arange(1, _EXPONENTIAL * _SKEWNESS_STEPS + 2))
    # Newton's method finds the log of the value over the mean, from beyond it.
    half_deviance = np.square(roots) / (2 * shapes)
    reach = half_deviance + np.sqrt(2 * half_deviance)
    logs = np.where(roots > 0, np.log1p(reach), -reach)
    for _ in range(8):
        logs -= (np.expm1(logs) - logs - half_deviance) / np.where(roots, np.expm1(logs), 1)
    low, high = np.split(shapes * np.exp(logs), [int(-_LEAST_ROOT * _ROOT_STEPS)])
    quantiles = np.vstack([ndtri(gammainc(shapes, low)), -ndtri(gammaincc(shapes, high))])
    return np.pad(quantiles - roots, [(0, 0), (1, 0)])


@cache
def _log_normal_tails() -> Values:
    from scipy.special import log_ndtr

    steps = np.arange(_LEAST_ROOT * _QUANTILE_STEPS, _MOST_QUANTILE * _QUANTILE_STEPS + 2)
    return log_ndtr(-steps / _QUANTILE_STEPS)


@inlined
def _clipped(value: float, least: float, most: float) -> float:
    """NaN gives the least, so that no index leaves a table."""
    value = value if value > least else least
    return value if value < most else most


@kernel
def _over_mean(z: Values, skewness: Values, ratios: Values) -> None:
    """Fill in the gamma variable over its mean."""
    for at in range(len(z)):
        ratio = 1 + z[at] * _clipped(skewness[at], 0.0, _EXPONENTIAL) / 2
        ratios[at] = _clipped(ratio, _SMALLEST, np.inf)


@kernel
def _log_tails(
    z: Values, skewness: Values, corrections: Values, log_normal: Values, logs: Values
) -> None:
    """Turn the logs of `_over_mean` into those of the tails."""
    # Short loops, so that the processor works on several elements at once.
    for at in range(len(z)):
        excess = z[at] * _clipped(skewness[at], 0.0, _EXPONENTIAL) / 2
        ratio = 2 * (excess - logs[at]) / (excess * excess)
        logs[at] = z[at] * np.sqrt(ratio if abs(excess) > 1e-4 else 1 - 2 / 3 * excess)
    one = np.uint32(1)
    for at in range(len(z)):
        down = (_clipped(logs[at], _LEAST_ROOT, _MOST_ROOT) - _LEAST_ROOT) * _ROOT_STEPS
        across = _clipped(skewness[at], 0.0, _EXPONENTIAL) * _SKEWNESS_STEPS
        row, column = np.uint32(down), np.uint32(across)
        down, across = down - row, across - column
        left = corrections[row, column] * (1 - down) + corrections[row + one, column] * down
        column += one
        right = corrections[row, column] * (1 - down) + corrections[row + one, column] * down
        logs[at] += left + (right - left) * across
    for at in range(len(z)):
        place = (_clipped(logs[at], _LEAST_ROOT, _MOST_QUANTILE) - _LEAST_ROOT) * _QUANTILE_STEPS
        row = np.uint32(place)
        log = log_normal[row] + (log_normal[row + one] - log_normal[row]) * (place - row)
        logs[at] = np.nan if z[at] != z[at] else log if skewness[at] == skewness[at] else 0.0
