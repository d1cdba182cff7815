"""The consensus correlation of samples within blocks (Smyth, Michaud and Scott 2005).

Each feature's two variance components are estimated by REML. With the residual variance profiled
out, the deviance depends only on their ratio, block variance over residual variance.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import cached_slices
from setwise.stats.blocks import Array, BlockCovariance, Blocks
from setwise.stats.least_squares import weighted_information

# Takes a ratio for each feature.
Deviance = Callable[[Array], Array]

# As in limma: the share of estimates dropped at each end, and how far they stay from a singular
# correlation matrix.
_TRIM = 0.15
_MARGIN = 0.01
_GOLDEN = (5**0.5 - 1) / 2
_N_NARROWINGS = 14
# A deviance that changes by less says nothing about the correlation.
_FLAT = 1e-6
# Residuals below this share of the values' squares are rounding.
_ROUNDING = 1e-24


def block_covariance(
    values: Array, design: Array, blocks: Blocks | None, weights: Array | None = None
) -> BlockCovariance | None:
    """Give blocks the trimmed mean of the features' correlations, taken on the atanh scale."""
    if blocks is None:
        return None
    correlations = feature_correlations(values, design, blocks, weights)
    found = np.sort(np.arctanh(correlations[~np.isnan(correlations)]))
    if not len(found):
        raise ValueError(
            "no feature has the replicates to estimate the correlation within blocks; add samples "
            "or drop a term"
        )
    n_dropped = int(_TRIM * len(found))
    return BlockCovariance(blocks, float(np.tanh(found[n_dropped : len(found) - n_dropped].mean())))


def feature_correlations(
    values: Array, design: Array, blocks: Blocks, weights: Array | None = None
) -> Array:
    """Give each feature's estimate, or NaN. A value that is NaN or has no weight is left out."""
    basis, is_observed = np.linalg.qr(design)[0], ~np.isnan(values)
    if weights is not None:
        is_observed &= weights > 0
    is_plain = np.asarray(is_observed.all(axis=0) & (weights is None))
    (n_samples, size), largest = basis.shape, int(blocks.sizes.max())
    correlations = np.full(values.shape[1], np.nan)
    if is_plain.any():
        spectrum = _Spectrum(basis, blocks)
        for features in _batches(is_plain, n_samples):
            correlations[features] = _best(
                spectrum.deviance(values[:, features]), len(features), largest
            )
    is_enough = is_plain & _are_enough(np.ones((n_samples, 1), bool), blocks, size)
    for features in _batches(~is_plain, max(n_samples, size * size)):
        observed = is_observed[:, features]
        own = np.where(observed, 1.0 if weights is None else weights[:, features], 0.0)
        deviance = _own_deviance(np.where(observed, values[:, features], 0.0), own, basis, blocks)
        correlations[features] = _best(deviance, len(features), largest)
        is_enough[features] = _are_enough(observed, blocks, size)
    # In a study too small for any feature to have enough, rough estimates are better than none.
    return np.where(is_enough, correlations, np.nan) if is_enough.any() else correlations


def _batches(is_chosen: NDArray[np.bool_], width: int) -> Iterator[NDArray[np.intp]]:
    chosen = np.flatnonzero(is_chosen)
    return (chosen[part] for part in cached_slices(len(chosen), width))


def _are_enough(is_observed: NDArray[np.bool_], blocks: Blocks, size: int) -> NDArray[np.bool_]:
    """Whether limma would count a feature: it needs spare samples, blocks and repeats."""
    counts = blocks.sums(is_observed)
    n_samples, n_blocks = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    return (n_samples > size + 2) & (n_blocks > 1) & (n_samples > n_blocks + 1)


def _normalized(residuals: Array, values: Array) -> Array:
    """Scale residuals to length 1. Those of an exact fit become 0."""
    squares, total = (np.einsum("ij,ij->j", array, array) for array in (residuals, values))
    return residuals / np.sqrt(np.where(squares > _ROUNDING * total, squares, np.inf))


class _Spectrum:
    """The eigenvalues of Z'(I - H)Z, for blocks Z and hat matrix H, which complete features share.

    That matrix is the diagonal of the blocks' sizes less a part of the design's rank. Among blocks
    of one size, every direction that the design does not touch has the size as its eigenvalue, so
    only the few others are decomposed.
    """

    def __init__(self, basis: Array, blocks: Blocks) -> None:
        self._basis, self._blocks = basis, blocks
        sums, sizes = blocks.sums(basis), np.unique(blocks.sizes)
        self._alike = [np.flatnonzero(blocks.sizes == size) for size in sizes]
        self._touched = [np.linalg.qr(sums[rows])[0] for rows in self._alike]
        reduced = np.vstack(self._reduced(sums))
        n_blocks, n_touched = np.array([part.shape for part in self._touched]).T
        eigenvalues, self._vectors = np.linalg.eigh(
            np.diag(sizes.repeat(n_touched)) - reduced @ reduced.T
        )
        self._eigenvalues = np.concatenate([eigenvalues, sizes])[:, None]
        self._repeats = np.concatenate([np.ones(len(eigenvalues)), n_blocks - n_touched])

    def _reduced(self, sums: Array) -> list[Array]:
        return [part.T @ sums[rows] for part, rows in zip(self._touched, self._alike, strict=True)]

    def deviance(self, values: Array) -> Deviance:
        residuals = _normalized(values - self._basis @ (self._basis.T @ values), values)
        sums = self._blocks.sums(residuals)
        parts = self._reduced(sums)
        untouched = [
            np.square(sums[rows]).sum(axis=0) - np.square(part).sum(axis=0)
            for rows, part in zip(self._alike, parts, strict=True)
        ]
        squares = np.vstack([np.square(self._vectors.T @ np.vstack(parts)), *untouched])
        df, varies = len(values) - self._basis.shape[1], residuals.any(axis=0)

        def at(ratios: Array) -> Array:
            variances = 1 + ratios * self._eigenvalues
            unexplained = 1 - ratios * (squares / variances).sum(axis=0)
            return varies * (df * np.log(unexplained) + self._repeats @ np.log(variances))

        return at


def _own_deviance(values: Array, weights: Array, basis: Array, blocks: Blocks) -> Deviance:
    """For features with their own weights or gaps, from cross-products summed by block size."""
    information, lost = weighted_information(basis, weights)
    coordinates = np.linalg.solve(information, ((weights * values).T @ basis)[..., None])[..., 0]
    roots, size = np.sqrt(weights), basis.shape[1]
    residuals = _normalized(roots * (values - basis @ coordinates.T), roots * values)
    counts = blocks.sums(weights > 0).T
    df = counts.sum(axis=1) - size + np.rint(np.einsum("...ii", lost))
    varies = residuals.any(axis=0) & (df > 0)

    # The residuals follow the design as a last column, so one Cholesky factor gives both the
    # determinant and the sum of squares.
    independent = np.pad(information, ((0, 0), (0, 1), (0, 1)))
    independent[:, size, size] = 1
    sums = np.hstack([blocks.design_sums(basis, roots), blocks.sums(residuals * varies).T[:, None]])
    sizes = np.flatnonzero(np.bincount(counts.astype(np.intp).ravel()))
    products = np.empty((len(sums), len(sizes), (size + 1) ** 2))
    n_blocks = np.empty(products.shape[:2])
    for place, block_size in enumerate(sizes):
        has_size = counts == block_size
        chosen = has_size.any(axis=0)
        alike = sums if has_size.all() else sums[..., chosen] * has_size[:, None, chosen]
        products[:, place] = (alike @ alike.mT).reshape(len(sums), -1)
        n_blocks[:, place] = has_size.sum(axis=1)

    def at(ratios: Array) -> Array:
        variances = 1 + ratios[:, None] * sizes
        shared = (ratios[:, None] / variances)[:, None] @ products
        factors = np.linalg.cholesky(independent - shared.reshape(independent.shape))
        logs = 2 * np.log(np.einsum("...ii->...i", factors))
        determinants = logs[:, :size].sum(axis=1) + (n_blocks * np.log(variances)).sum(axis=1)
        return varies * (df * logs[:, size] + determinants)

    return at


def _best(deviance: Deviance, n_features: int, largest: int) -> Array:
    """Give the correlations of least deviance, by golden sections and then a parabola.

    The search is over log(1 + ratio * largest block), where balanced blocks give a convex curve.
    """
    limits = np.array([1 / (1 - largest) + _MARGIN, 1 - _MARGIN])
    low, high = np.log1p(largest * limits / (1 - limits))

    def point(place: Array) -> Array:
        return np.stack([place, deviance(np.expm1(place) / largest)])

    a, b, c, d = (
        point(np.full(n_features, low + share * (high - low)))
        for share in (0, 1 - _GOLDEN, _GOLDEN, 1)
    )
    is_flat = np.ptp([a[1], b[1], c[1], d[1]], axis=0) < _FLAT
    for _ in range(_N_NARROWINGS):
        is_left = b[1] < c[1]
        new = point(np.where(is_left, a[0] + c[0] - b[0], b[0] + d[0] - c[0]))
        a, b, c, d = np.where(is_left, [a, new, b, c], [b, c, new, d])
    a, b, c = np.where(b[1] < c[1], [a, b, c], [b, c, d])
    before, after = (b[1] - a[1]) / (b[0] - a[0]), (c[1] - b[1]) / (c[0] - b[0])
    # Without upward curvature the least value is at an end, which the clipping then gives.
    curvature = np.maximum((after - before) / (c[0] - a[0]), 1e-12)
    ratios = np.expm1(np.clip((a[0] + b[0] - before / curvature) / 2, a[0], c[0])) / largest
    return np.where(is_flat, np.nan, ratios / (1 + ratios))
