"""Linear models for counts, with precision weights from their mean-variance trend.

Law, Chen, Shi and Smyth 2014.
"""

from functools import reduce
from typing import Any

import numpy as np

from setwise.engine.blocks import cached_slices
from setwise.stats.block_correlation import block_covariance
from setwise.stats.blocks import Blocks
from setwise.stats.least_squares import Array, LeastSquares

SPAN = 0.5
_ROBUST_ROUNDS = 3
# Points this share of the range apart are fitted, and those between are interpolated.
_SPACING = 0.01


def voom(
    counts: Any, library_sizes: Array, design: Array, span: float, blocks: Blocks | None = None
) -> tuple[Array, Array]:
    """Give the log-CPM of samples x genes counts, and a weight for each.

    With blocks, the first weights serve to estimate their correlation, for a second round.
    """
    log_millions = np.log2((library_sizes + 1) / 1e6)[:, None]
    values = counts + 0.5
    np.log2(values, out=values)
    mean_log_counts = values.mean(axis=0)
    values -= log_millions
    is_seen = counts.any(axis=0)
    if is_seen.sum() < 2:
        raise ValueError("voom needs at least two genes with counts to fit its trend")
    weights = np.empty(values.shape)

    def weigh(fit: LeastSquares) -> None:
        trend = lowess(mean_log_counts[is_seen], fit.residual_variance[is_seen] ** 0.25, span)
        if not (trend[1] > 0).all():
            raise ValueError("voom cannot fit its trend: the counts do not vary between replicates")
        for genes in cached_slices(*values.shape[::-1]):
            root_sd = np.interp(fit.fitted(genes).T + log_millions.T, *trend)
            weights[:, genes] = 1 / np.square(np.square(root_sd)).T

    weigh(LeastSquares(values, design))
    if covariance := block_covariance(values, design, blocks, weights):
        weigh(LeastSquares(values, design, covariance=covariance))
    return values, weights


def lowess(x: Array, y: Array, span: float) -> tuple[Array, Array]:
    """Robust locally weighted regression (Cleveland 1979), with R's defaults.

    Gives the corners of the fitted curve, for `numpy.interp`.
    """
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    n_near = min(max(int(span * len(x) + 1e-7), 2), len(x))
    corners = [x[0]]
    while corners[-1] < x[-1]:
        following = x.searchsorted(corners[-1], "right")
        farthest = x.searchsorted(corners[-1] + _SPACING * (x[-1] - x[0]), "right") - 1
        corners.append(x[max(following, farthest)])
    windows = [_window(x, corner, n_near) for corner in corners]

    robustness = np.ones(len(x))
    for _ in range(_ROBUST_ROUNDS + 1):
        curve = np.array([_fit_at(x, y, robustness, *window) for window in windows])
        residuals = np.abs(y - np.interp(x, corners, curve))
        reach = 6 * np.median(residuals)
        if reach <= 1e-7 * residuals.mean():
            break
        robustness = _tapered(residuals / reach, 2)
    return np.array(corners), curve


def _tapered(distances: Array, power: int) -> Array:
    """Bisquare or tricube weights, with R's rounding near both ends."""
    weights = 1 - reduce(np.multiply, [distances] * power)
    tapered = reduce(np.multiply, [weights] * power)
    return np.where(distances <= 0.001, 1.0, np.where(distances <= 0.999, tapered, 0.0))


def _window(x: Array, at: float, n_near: int) -> tuple[float, slice, Array]:
    radius = np.maximum(at - x[: len(x) - n_near + 1], x[n_near - 1 :] - at).min()
    near = slice(x.searchsorted(at - radius), x.searchsorted(at + radius, "right"))
    return at, near, _tapered(np.abs(x[near] - at) / (radius or 1.0), 3)


def _fit_at(x: Array, y: Array, robustness: Array, at: float, near: slice, taper: Array) -> float:
    weights = taper * robustness[near]
    if (total := weights.sum()) <= 0:
        return float(y[x.searchsorted(at)])
    centre, level = weights @ x[near] / total, weights @ y[near] / total
    offsets = x[near] - centre
    weighted = weights * offsets
    spread = weighted @ offsets
    # Points this close together give no slope worth having.
    if spread <= total * (0.001 * (x[-1] - x[0])) ** 2:
        return float(level)
    return float(level + (at - centre) * (weighted @ y[near]) / spread)
