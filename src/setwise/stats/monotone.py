"""The chance of an event as a monotone function of a covariate."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The curve is in the logit of the covariate's rank. That has no unit and no outliers, and unlike
# the rank it leaves room for the extremes, where a bias is strongest.
_KNOTS = np.arange(-3.0, 4.0)
_BINS_PER_UNIT = 20
# Normal priors on each slope and each change of slope: few events give a straight, gentle curve.
_SLOPE_SD, _BEND_SD = 2.0, 0.5
_MAX_STEPS = 100


def monotone_chances(happened: NDArray[np.bool_], covariate: Floats) -> Floats:
    """Fit each item's chance, rising or falling with the covariate, whichever fits better.

    Items whose covariate is NaN share their own rate. The chances sum to about the events' number.
    """
    is_known = ~np.isnan(covariate)
    rate = happened.mean()
    if rate in (0, 1):
        return np.full(len(happened), rate)
    # As if with one more event of the rarer kind at the overall rate, for they may be very few.
    n_prior = 1 / min(rate, 1 - rate)
    unknown = happened[~is_known]
    chances = np.full(len(happened), (unknown.sum() + n_prior * rate) / (len(unknown) + n_prior))
    known = happened[is_known]
    if known.any() and not known.all():
        chances[is_known] = _fitted(known, _rank_logits(covariate[is_known]))
    elif len(known):
        chances[is_known] = (known.sum() + n_prior * rate) / (len(known) + n_prior)
    return chances


def _rank_logits(values: Floats) -> Floats:
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    below = np.cumsum(counts) - counts / 2
    return np.log(below / (len(values) - below))[level]


def _fitted(happened: NDArray[np.bool_], positions: Floats) -> Floats:
    # Some hundred bins stand for all the items.
    steps = np.rint(positions * _BINS_PER_UNIT).astype(np.intp)
    bins = steps - steps.min()
    trials, events = np.bincount(bins), np.bincount(bins, happened).astype(float)
    centres = (np.arange(len(trials)) + steps.min()) / _BINS_PER_UNIT
    ramps = np.clip(centres[:, None], [-np.inf, *_KNOTS], [*_KNOTS, np.inf])
    ramps -= np.average(ramps, axis=0, weights=trials)
    fits = [_rising_fit(sign * ramps, events, trials) for sign in (1, -1)]
    _, log_odds = min(fits, key=lambda fit: fit[0])
    return _logistic(log_odds)[bins]


def _rising_fit(ramps: Floats, events: Floats, trials: NDArray[np.intp]) -> tuple[float, Floats]:
    """Give loss and log-odds of a logistic regression with no slope below 0 (projected Newton)."""
    design = np.column_stack([np.ones(len(ramps)), ramps])
    slopes = np.eye(design.shape[1])[1:]
    priors = np.vstack([slopes / _SLOPE_SD, np.diff(slopes, axis=0) / _BEND_SD])
    penalty = priors.T @ priors
    floor = np.array([-np.inf, *np.zeros(len(slopes))])

    def loss(terms: Floats) -> float:
        log_odds = design @ terms
        misfit = trials @ np.logaddexp(0, log_odds) - events @ log_odds
        return float(misfit + terms @ penalty @ terms / 2)

    terms = np.zeros(len(floor))
    terms[0] = np.log(events.sum() / (trials - events).sum())
    least = loss(terms)
    for _ in range(_MAX_STEPS):
        chances = _logistic(design @ terms)
        descent = design.T @ (events - trials * chances) - penalty @ terms
        curvature = (design.T * (trials * chances * (1 - chances))) @ design + penalty
        free = (terms > floor) | (descent > 0)
        step = np.zeros(len(terms))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], descent[free])
        if step @ descent < 1e-9:
            break
        while (trial := loss(np.maximum(terms + step, floor))) > least:
            step /= 2
        terms, least = np.maximum(terms + step, floor), trial
    return least, design @ terms


def _logistic(log_odds: Floats) -> Floats:
    # A chance of exactly 0 or 1 would give a set odds of 0 or infinity.
    return 1 / (1 + np.exp(-np.clip(log_odds, -15, 15)))
