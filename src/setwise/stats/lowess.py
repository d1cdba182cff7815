"""Robust locally weighted regression (Cleveland 1979), with R's defaults."""

from functools import reduce

import numpy as np

from setwise.stats.least_squares import Array

_ROBUST_ROUNDS = 3
# Points this share of the range apart are fitted, and those between are interpolated.
_SPACING = 0.01


def lowess(x: Array, y: Array, span: float) -> tuple[Array, Array]:
    """Give the corners of the fitted curve, for `numpy.interp`."""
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
