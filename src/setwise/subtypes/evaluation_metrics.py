"""Measures of a classifier, each as an estimate with its 95% interval."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from setwise.kernels.pairs import Array
from setwise.subtypes.selection import Codes

_TAILS = (0.025, 0.975)
_DRAWS = 2000


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float


_UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def proportion(outcomes: NDArray[Any]) -> Estimate:
    """The mean of one outcome per sample, from 0 to 1, with Wilson's interval."""
    if not len(outcomes):
        return _UNDEFINED
    share, pull = float(outcomes.mean()), special.ndtri(_TAILS[1]) ** 2 / len(outcomes)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return _around(share, (share + pull / 2 + np.array([-reach, reach])) / (1 + pull))


def balanced_accuracy(is_right: NDArray[np.bool_], truth: Codes) -> Estimate:
    """The mean recall of the classes that occur.

    The recalls' Wilson intervals are combined as variances are. A bootstrap would take three
    right calls out of three for certainty.
    """
    recalls = np.array([proportion(is_right[truth == code]) for code in np.unique(truth)])
    mean = recalls[:, 0].mean()
    below, above = np.linalg.norm(recalls[:, 1:] - recalls[:, :1], axis=0) / len(recalls)
    return _around(mean, np.array([mean - below, mean + above]))


def areas_under_roc(probabilities: Array, truth: Codes) -> tuple[list[Estimate], Estimate]:
    """Give each class's AUC against the rest, and their mean, with a stratified bootstrap."""
    members = {code: np.flatnonzero(truth == code) for code in np.unique(truth)}
    by_class = [_UNDEFINED] * probabilities.shape[1]
    if len(members) < 2:
        return by_class, _UNDEFINED
    levels = {code: np.unique(probabilities[:, code], return_inverse=True)[1] for code in members}

    def areas(rows: NDArray[np.intp]) -> list[float]:
        return [_area(ranks[rows], truth[rows] == code) for code, ranks in levels.items()]

    rng = np.random.default_rng(0)
    resamples = (
        np.concatenate([own[rng.integers(len(own), size=len(own))] for own in members.values()])
        for _ in range(_DRAWS)
    )
    observed, draws = areas(np.arange(len(truth))), np.array(list(map(areas, resamples)))
    for code, area, drawn in zip(members, observed, draws.T, strict=True):
        by_class[code] = _around(area, np.quantile(drawn, _TAILS))
    return by_class, _around(np.mean(observed), np.quantile(draws.mean(axis=1), _TAILS))


def _area(ranks: NDArray[np.intp], is_member: NDArray[np.bool_]) -> float:
    """The chance that a member outranks another sample. A tie counts half."""
    members, others = np.bincount(ranks, is_member), np.bincount(ranks, ~is_member)
    return (members * (others.cumsum() - others / 2)).sum() / (members.sum() * others.sum())


def _around(estimate: Any, ends: Array) -> Estimate:
    low, high = np.clip(ends, 0, 1)
    return Estimate(float(estimate), float(min(low, estimate)), float(max(high, estimate)))
