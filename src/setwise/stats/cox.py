"""A Cox model for each column of scores, beside shared covariates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from setwise.data.outcomes import Outcomes
from setwise.engine.blocks import cached_slices, map_blocks
from setwise.kernels import cox
from setwise.kernels.cox import RiskSets, Values
from setwise.stats.adjust import benjamini_hochberg

Z_95 = float(special.ndtri(0.975))
FEWEST_EVENTS = 5
_TOO_FEW, _CONSTANT = 3, 4
_PROBLEMS = {
    cox.FITTED: "",
    cox.CONFOUNDED: "confounded with the covariates or strata",
    cox.UNBOUNDED: "no convergence: the score orders the events perfectly (monotone likelihood)",
    _TOO_FEW: "too few events",
    _CONSTANT: "the score does not vary",
}
# A standard deviation under this share of the mean is rounding error.
_FLAT = 1e-12


def _risk_sets(outcomes: Outcomes) -> tuple[NDArray[np.intp], RiskSets]:
    """Give the order in which the kernels take the samples, and the risk sets in that order."""
    order = np.lexsort([outcomes.is_event, -outcomes.times, outcomes.strata])
    own, n = outcomes.select(order), len(order)
    opens_stratum = np.r_[True, np.diff(own.strata) != 0]
    events = np.flatnonzero(own.is_event)
    ties = np.cumsum(opens_stratum | np.r_[True, np.diff(own.times) != 0])[events]
    first, end = (np.searchsorted(ties, ties, side) for side in ("left", "right"))
    before = np.where(opens_stratum[events[first]], n, events[first] - 1)
    places = np.r_[np.flatnonzero(opens_stratum), n], events, events[end - 1], before
    shares = (np.arange(len(events)) - first) / (end - first)
    return order, RiskSets._make([*(part.astype(np.uint32) for part in places), shares])


def _standardised(rows: Values) -> tuple[Values, Values]:
    """Give the rows with a mean of 0 and an SD of 1, and their SDs. A flat row has 0 for both."""
    means = rows.mean(axis=1, keepdims=True)
    centred = np.subtract(rows, means, order="C")
    sds = np.sqrt(np.einsum("ij,ij->i", centred, centred) / (rows.shape[1] - 1))
    sds[sds <= _FLAT * np.abs(means[:, 0])] = 0
    centred /= np.where(sds > 0, sds, np.inf)[:, None]
    return centred, sds


def _concordances(predictors: Values, risk: RiskSets) -> Values:
    results = np.empty(len(predictors))
    cox.concordances(predictors, np.argsort(predictors), risk, results)
    return results


@dataclass(frozen=True)
class CovariateModel:
    """The model of the covariates alone, from which each set's fit starts."""

    order: NDArray[np.intp]
    risk: RiskSets
    columns: Values
    beta: Values
    states: NDArray[np.int8]
    concordance: float

    @classmethod
    def of(cls, outcomes: Outcomes, covariates: Values) -> CovariateModel:
        order, risk = _risk_sets(outcomes)
        columns, _ = _standardised(covariates[order].T)
        beta, states = np.zeros(len(columns)), np.zeros(len(columns), np.int8)
        predictor = np.zeros((1, len(order)))
        if len(beta):
            cox.fit(columns, risk, beta, states, predictor[0])
        return cls(order, risk, columns, beta, states, float(_concordances(predictor, risk)[0]))

    def with_each(self, scores: Values) -> tuple[Values, NDArray[np.int8]]:
        """For sets x samples in `order`: coefficient, standard error, concordance and SD."""
        scores, sds = _standardised(scores)
        estimates, states = np.empty((len(scores), 2)), np.empty(len(scores), np.int8)
        predictors = np.empty_like(scores)
        cox.fit_sets(scores, self.columns, self.beta, self.risk, estimates, states, predictors)
        states[sds == 0] = _CONSTANT
        return np.column_stack([estimates, _concordances(predictors, self.risk), sds]), states


def has_enough_events(n_events: int, n_covariates: int) -> bool:
    return n_events >= max(FEWEST_EVENTS, n_covariates + 2)


def cox_table(
    scores: NDArray[Any], outcomes: Outcomes, covariates: Values, n_threads: int
) -> pd.DataFrame:
    """Give a row for each column of samples x sets, from the samples that have its score."""
    n_sets, is_known = scores.shape[1], ~np.isnan(scores)
    sharing: dict[bytes, list[int]] = {}
    for index, pattern in enumerate(np.packbits(is_known.T, axis=1)):
        sharing.setdefault(pattern.tobytes(), []).append(index)
    numbers, states = np.full((n_sets, 4), np.nan), np.full(n_sets, _TOO_FEW, np.int8)

    def fit_block(sets: list[int]) -> None:
        rows = np.flatnonzero(is_known[:, sets[0]])
        own = outcomes.select(rows)
        if has_enough_events(own.n_events, covariates.shape[1]):
            model = CovariateModel.of(own, covariates[rows])
            block = scores[:, sets].T.take(rows[model.order], axis=1).astype(np.float64, copy=False)
            numbers[sets], states[sets] = model.with_each(block)

    blocks = [
        sets[part] for sets in sharing.values() for part in cached_slices(len(sets), len(scores))
    ]
    map_blocks(fit_block, blocks, n_threads, "Fitting")
    numbers[states != cox.FITTED, :3] = np.nan
    beta, errors, concordance, sds = numbers.T
    p_values = 2 * special.ndtr(-np.abs(beta / errors))
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp([beta, beta - Z_95 * errors, beta + Z_95 * errors])
    return pd.DataFrame(
        {
            "hazard_ratio": ratio,
            "low": low,
            "high": high,
            "p_value": p_values,
            "adjusted_p_value": benjamini_hochberg(p_values),
            "concordance": concordance,
            "coefficient": beta,
            "standard_error": errors,
            "score_sd": sds,
            "n_samples": is_known.sum(axis=0),
            "n_events": is_known[outcomes.is_event].sum(axis=0),
            "problem": [_PROBLEMS[state] for state in states.tolist()],
        }
    )
