"""Empirical Bayes estimates across features (Smyth 2004; the trend is that of Law et al. 2014)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]

# For the log-odds: the assumed share of features with an effect, and the limits of that effect's
# standard deviation. They are limma's defaults.
_SHARE_CHANGED = 0.01
_EFFECT_SD_LIMITS = (0.1, 4.0)


def variance_prior(variances: Array, df: Array, covariate: Array | None) -> tuple[float, Array]:
    """Fit a scaled F distribution by the moments of the log variances.

    Returns:
        The prior's degrees of freedom, and its variance for each feature.
    """
    usable = df > 0
    observed, half_df = variances[usable], df[usable] / 2
    if len(observed) == 1:
        return 0.0, np.full(len(variances), observed[0])
    # A variance of zero has no logarithm.
    observed = np.maximum(observed, 1e-5 * (np.median(observed) or 1.0))
    logs = np.log(observed) - special.digamma(half_df) + np.log(half_df)
    basis = np.ones((len(df), 1)) if covariate is None else _spline_basis(covariate, usable)
    coefficients, _, rank, _ = np.linalg.lstsq(basis[usable], logs)
    centre = basis @ coefficients
    excess = np.square(logs - centre[usable]).sum() / (len(logs) - rank)
    excess -= special.polygamma(1, half_df).mean()
    if excess <= 0:
        return math.inf, np.full(len(df), observed.mean()) if covariate is None else np.exp(centre)
    half_prior = _inverse_trigamma(excess)
    return 2 * half_prior, np.exp(centre + special.digamma(half_prior) - math.log(half_prior))


def _inverse_trigamma(target: float) -> float:
    """Newton's method on 1 / trigamma, which is nearly straight (Smyth 2004, appendix)."""
    root = 0.5 + 1 / target
    for _ in range(100):
        value = special.polygamma(1, root)
        step = value * (1 - value / target) / special.polygamma(2, root)
        root += step
        if -step < 1e-12 * root:
            break
    return float(root)


def _spline_basis(covariate: Array, usable: NDArray[np.bool_]) -> Array:
    """A natural cubic spline with up to four degrees of freedom, and knots at quantiles."""
    known = covariate[usable]
    n_knots = min(1 + sum(len(known) >= least for least in (3, 6, 30)), len(np.unique(known)))
    if n_knots == 1:
        return np.ones((len(covariate), 1))
    # A feature with no values has no mean, and its prior is never used.
    x = (np.nan_to_num(covariate) - known.min()) / np.ptp(known)
    knots = np.unique(np.quantile(x[usable], np.linspace(0, 1, n_knots)))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, slopes[:, :-1] - slopes[:, -1:]])


def log_odds(
    t: Array, df: Array, unscaled_variance: Array, prior_variance: Array, df_prior: float
) -> Array:
    """The B statistic: the posterior log-odds that a feature has an effect."""
    limits = np.square(_EFFECT_SD_LIMITS) / np.median(prior_variance)
    ratio = 1 + _effect_variance(t, df, unscaled_variance, limits) / unscaled_variance
    if df_prior == math.inf:
        evidence = t**2 * (1 - 1 / ratio) / 2
    else:
        evidence = (1 + df) / 2 * np.log((t**2 + df) / (t**2 / ratio + df))
    return special.logit(_SHARE_CHANGED) - np.log(ratio) / 2 + evidence


def _effect_variance(t: Array, df: Array, unscaled_variance: Array, limits: Array) -> float:
    """Match the largest t statistics to their quantiles under a mixture (Smyth 2004, 6.3)."""
    tested = np.flatnonzero(~np.isnan(t))
    if not len(tested):
        return math.nan
    n_top = math.ceil(_SHARE_CHANGED / 2 * len(tested))
    share, most_df = max(n_top / len(tested), _SHARE_CHANGED), df[tested].max()
    tails = special.stdtr(df[tested], -np.abs(t[tested]))
    top = np.lexsort((-np.abs(t[tested]), tails))[:n_top]
    tails, top = tails[top], tested[top]
    # Statistics are compared on the scale of the most degrees of freedom.
    is_rescaled = (df[top] < most_df) & (tails > 0)
    sizes = np.where(is_rescaled, special.stdtrit(most_df, tails), t[top])
    targets = ((np.arange(n_top) + 0.5) / len(tested) - (1 - share) * 2 * tails) / share
    variances, stand_out = np.zeros(n_top), targets > 2 * tails
    quantiles = special.stdtrit(most_df, targets[stand_out] / 2)
    variances[stand_out] = unscaled_variance[top][stand_out] * (
        np.square(sizes[stand_out] / quantiles) - 1
    )
    return float(np.clip(variances, *limits).mean())
