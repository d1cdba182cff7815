"""How far effects lie from those of random draws: the competitive half of the specific test."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]
# Fewer draws with an effect tell nothing of their spread.
_FEWEST_DRAWS = 20


class Strata(NamedTuple):
    """Each feature's null is a blend of some strata of draws: its row of `near`, by `shares`.

    `n_terms` is, by stratum, how many independent terms a mean as steady as a draw's would have.
    """

    of_draws: NDArray[np.intp]
    n_terms: Array
    near: NDArray[np.intp]
    shares: Array


class _Null(NamedTuple):
    mean: Array
    covariance: Array
    # The fourth moment of the distances from the mean, over that of a normal distribution.
    kurtosis: float
    squared_distances: Array

    @classmethod
    def of(cls, effects: Array) -> _Null:
        effects, size = effects[np.isfinite(effects).all(axis=1)], effects.shape[1]
        if len(effects) < _FEWEST_DRAWS + size:
            return cls(np.full(size, np.nan), np.eye(size), np.nan, np.zeros(1))
        mean, covariance = effects.mean(axis=0), np.atleast_2d(np.cov(effects.T))
        # Draws that are all alike, as when a set holds every gene, leave nothing to stand out from.
        if not covariance.trace() > 1e-20 * (mean @ mean):
            return cls(np.full(size, np.nan), np.eye(size), np.nan, np.zeros(1))
        covariance += 1e-9 * covariance.trace() * np.eye(size)
        squares = ((effects - mean) * np.linalg.solve(covariance, (effects - mean).T).T).sum(axis=1)
        kurtosis = np.square(squares).mean() / (size * (size + 2))
        return cls(mean, covariance, float(kurtosis), np.sort(squares))


def beyond_draws(effects: Array, drawn: Array, strata: Strata) -> tuple[Array, Array]:
    """Give a z and a two-sided p-value for each feature's effects, against the draws' effects.

    Both arrays have a column for each dimension of the contrast. With several, the z is that of a
    normal deviate as far out. An effect that is weaker than the draws' has a p-value of 1.
    """
    size, n_strata = effects.shape[1], strata.of_draws.max() + 1
    nulls = [_Null.of(drawn[strata.of_draws == stratum]) for stratum in range(n_strata)]

    def blended(by_stratum: list[Array] | list[float] | Array) -> Array:
        return np.einsum("fs,fs...->f...", strata.shares, np.array(by_stratum)[strata.near])

    # A variance falls or rises as a power of the size, so its logarithm is interpolated.
    traces = np.array([null.covariance.trace() for null in nulls])
    shapes = blended([null.covariance / null.covariance.trace() for null in nulls])
    excess = effects - blended([null.mean for null in nulls])
    scaled = np.linalg.solve(shapes, excess[..., None])[..., 0]
    scaled /= np.exp(blended(np.log(traces)))[:, None]
    squares = (scaled * excess).sum(axis=1)

    # A t distribution with the draws' kurtosis: a normal tail is too light for some methods.
    n_draws = np.array([len(null.squared_distances) for null in nulls], np.float64)
    kurtosis = np.array([null.kurtosis for null in nulls])
    kurtosis = _steady_kurtosis(kurtosis, n_draws, strata.n_terms, size)
    df = np.minimum(4 + 2 / np.maximum(blended(kurtosis) - 1, 1e-9), blended(n_draws.clip(5)))
    p_values = special.fdtrc(size, df, squares * df / (size * (df - 2)))
    # Nor may it be smaller than the share of draws that lie as far out.
    as_far = np.zeros(len(squares))
    for side, share in zip(strata.near.T, strata.shares.T, strict=True):
        for stratum in np.unique(side):
            rows, known = side == stratum, nulls[stratum].squared_distances
            as_far[rows] += share[rows] * (1 - known.searchsorted(squares[rows]) / len(known))
    p_values = np.where((scaled * effects).sum(axis=1) > 0, np.maximum(p_values, as_far), 1.0)

    if size == 1:
        return np.sign(excess[:, 0]) * np.sqrt(squares), p_values
    tails = np.maximum(special.chdtrc(size, squares), np.finfo(float).tiny)
    return -special.ndtri(tails / 2) + 0.0, p_values


def _steady_kurtosis(kurtosis: Array, n_draws: Array, n_terms: Array, size: int) -> Array:
    """Fit a + b / n, as for a sum of n terms. A stratum's own estimate is noisy, and sways tails.

    No stratum gets less than its own, but for two standard errors (Mardia 1970).
    """
    is_known = np.isfinite(kurtosis)
    terms = np.column_stack([np.ones(len(n_terms)), 1 / n_terms])
    errors = np.sqrt(8 / (size * (size + 2) * n_draws))
    # The estimate of a heavy tail is the noisier.
    spread = (errors * np.maximum(kurtosis, 1) ** 2)[is_known]
    line = np.linalg.lstsq(terms[is_known] / spread[:, None], kurtosis[is_known] / spread)[0]
    return np.maximum(terms @ line, kurtosis - 2 * errors)
