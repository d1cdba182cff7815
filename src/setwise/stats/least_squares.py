"""Least squares for many features that share a design.

The work is done in an orthonormal basis of the design, where the normal equations are well
conditioned whatever the covariates' units.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import cached_slices
from setwise.stats.blocks import BlockCovariance

Array = NDArray[np.float64]

# The share of a direction, or of a contrast, below which it is rounding.
_NEGLIGIBLE = 1e-10
# Entries of all the features' covariances: 16 MB with what they lack.
_MOST_KEPT = 1_000_000


class LeastSquares:
    """Fits samples x features values. NaN or a weight of 0 leaves a value out.

    With a `covariance` of samples in blocks, the fit is by generalised least squares.

    Attributes:
        residual_variance: For each feature, NaN without residual degrees of freedom.
        df_residual: Those degrees of freedom.
    """

    def __init__(
        self,
        values: Array,
        design: Array,
        weights: Array | None = None,
        covariance: BlockCovariance | None = None,
    ) -> None:
        self._basis, self._triangle = np.linalg.qr(design)
        self._covariance = covariance
        if (is_missing := np.isnan(values)).any():
            weights = np.where(is_missing, 0.0, 1.0 if weights is None else weights)
            values = np.where(is_missing, 0.0, values)
        self._weights = weights
        n_features, size = values.shape[1], design.shape[1]
        self._coordinates = np.empty((n_features, size))
        self.df_residual, squares = np.empty((2, n_features))
        is_small = n_features * size * size <= _MOST_KEPT
        self._kept = list(self._blocks()) if is_small else None
        for features, inverse, lost in self._kept or self._blocks():
            block = values[:, features]
            own = None if weights is None else weights[:, features]
            coordinates = self._weighted(block, own).T @ self._basis
            if own is not None:
                coordinates = (inverse @ coordinates[..., None])[..., 0]
            elif covariance is not None:
                coordinates = coordinates @ inverse[0]
            n_used = len(values) if own is None else np.count_nonzero(own, axis=0)
            residuals = block - self._basis @ coordinates.T
            weighted = self._weighted(residuals, own)
            self._coordinates[features] = coordinates
            squares[features] = np.einsum("ij,ij->j", weighted, residuals)
            self.df_residual[features] = n_used - size + np.rint(np.einsum("...ii", lost))
        self.residual_variance = squares / np.where(self.df_residual > 0, self.df_residual, np.nan)

    def _weighted(self, values: Array, weights: Array | None) -> Array:
        if self._covariance is None:
            return values if weights is None else values * weights
        return self._covariance.solve(
            values, np.ones((len(values), 1)) if weights is None else weights
        )

    def _blocks(self) -> Iterator[tuple[slice, Array, Array]]:
        """Give features with their unscaled covariance, and the projection on what they lack.

        These grow with the square of the coefficients, so only small ones are kept.
        """
        n_samples, size = self._basis.shape
        width = n_samples if self._weights is None else max(n_samples, size * size)
        shared = np.eye(size)
        if self._weights is None and self._covariance is not None:
            shared = np.linalg.inv(self._basis.T @ self._weighted(self._basis, None))
        for features in cached_slices(len(self._coordinates), width):
            if self._weights is None:
                yield features, shared[None], np.zeros((1, size, size))
                continue
            weights = self._weights[:, features]
            information, lost = weighted_information(self._basis, weights, self._covariance)
            yield features, np.asarray(np.linalg.inv(information), np.float64), lost

    def fitted(self, features: slice) -> Array:
        return self._basis @ self._coordinates[features].T

    def estimate(self, contrasts: Array, jointly: bool = False) -> tuple[Array, Array]:
        """Give each feature's effects, NaN where its observed samples do not determine them.

        With them come their unscaled variances or, `jointly`, their sum of squares.
        """
        rotated = np.linalg.solve(self._triangle.T, contrasts.T)
        effects = self._coordinates @ rotated
        spread = np.empty(len(effects) if jointly else effects.shape)
        for features, inverse, lost in self._kept or self._blocks():
            own = effects[features]
            in_lost = np.square(lost @ rotated).sum(axis=1) / np.square(rotated).sum(axis=0)
            own += np.where(in_lost > _NEGLIGIBLE, np.nan, 0.0)
            if jointly:
                precision = np.linalg.inv(rotated.T @ inverse @ rotated)
                spread[features] = (own[:, None] @ precision @ own[..., None])[:, 0, 0]
            else:
                spread[features] = ((inverse @ rotated) * rotated).sum(axis=1)
        return effects, spread


def weighted_information(
    basis: Array, weights: Array, covariance: BlockCovariance | None = None
) -> tuple[Array, Array]:
    """Give each feature's information matrix, and the projection on the directions it lacks."""
    information = _gram(basis, weights)
    if covariance is not None:
        information = covariance.information(information, basis, weights)
    lost = np.zeros_like(information)
    if (has_gap := ~weights.all(axis=0)).any():
        shares, directions = np.linalg.eigh(_gram(basis, weights[:, has_gap] > 0))
        lost[has_gap] = (directions * (shares < _NEGLIGIBLE)[:, None]) @ directions.mT
        # Filling the lost directions changes no estimate that does not rest on them.
        scale = np.where(weights.any(axis=0), weights.max(axis=0), 1.0)
        information += lost * scale[:, None, None]
    return information, lost


def _gram(basis: Array, weights: NDArray[Any]) -> Array:
    n_samples, size = basis.shape
    if size > weights.shape[1]:
        return (basis.T * weights.T[:, None]) @ basis
    products = (basis[:, :, None] * basis[:, None]).reshape(n_samples, -1)
    return (weights.T @ products).reshape(-1, size, size)
