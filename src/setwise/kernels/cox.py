"""Cox models with Efron's ties (Efron 1977), and Harrell's concordance.

Samples are sorted by stratum and from the longest time down, with the censored before the events
of their time. Every risk set is then the start of a stratum, and its sums are running sums.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.jit import kernel, reordering_kernel

Values = NDArray[np.float64]
Places = NDArray[np.uint32]
FITTED, CONFOUNDED, UNBOUNDED = 0, 1, 2
_MOST_STEPS = 60
# Twice the gain in log-likelihood that a step promises. One step after a small gain, none is left.
_NO_GAIN, _SMALL_GAIN = 1e-17, 1e-9
# The columns have unit variance. Information under this much for each event is rounding error.
_NO_INFORMATION = 1e-11
# A coefficient that still moves this far when the likelihood no longer rises has no maximum.
_STILL_MOVING = 1e-4


class RiskSets(NamedTuple):
    """The strata's bounds, and then a value for each event.

    Attributes:
        events: Its place among the samples.
        last: The last sample of its risk set.
        before: The last sample before the events of its time; if none, the number of samples.
        shares: How much of those tied events Efron takes out of its risk set: 0, 1/d, 2/d...
    """

    bounds: Places
    events: Places
    last: Places
    before: Places
    shares: Values


@reordering_kernel
def _dot(first: Values, second: Values) -> float:
    total = 0.0
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@kernel
def _sums_at_risk(values: Values, risk: RiskSets, running: Values, sums: Values) -> None:
    for stratum in range(len(risk.bounds) - 1):
        total = 0.0
        for at in range(np.uintp(risk.bounds[stratum]), np.uintp(risk.bounds[stratum + 1])):
            total += values[at]
            running[at] = total
    running[len(values)] = 0.0
    for event in range(len(sums)):
        share = risk.shares[event]
        sums[event] = (1 - share) * running[risk.last[event]] + share * running[risk.before[event]]


@kernel
def _likelihood(
    columns: Values,
    beta: Values,
    risk: RiskSets,
    predictor: Values,
    gradient: Values,
    information: Values,
) -> float:
    """Give the log partial likelihood, and fill in its gradient and the lower triangle."""
    (n_columns, n), n_events = columns.shape, len(risk.events)
    weights, products, running = np.empty(n), np.empty(n), np.empty(n + 1)
    totals, means, hazards = np.empty(n_events), np.empty((n_columns, n_events)), np.zeros(n + 1)
    predictor[:] = 0.0
    for j in range(n_columns):
        for at in range(n):
            predictor[at] += beta[j] * columns[j, at]
    for at in range(n):
        weights[at] = math.exp(predictor[at])
    _sums_at_risk(weights, risk, running, totals)
    likelihood = 0.0
    for event in range(n_events):
        likelihood += predictor[risk.events[event]] - math.log(totals[event])
        totals[event] = 1 / totals[event]
        hazards[risk.last[event]] += (1 - risk.shares[event]) * totals[event]
        hazards[risk.before[event]] += risk.shares[event] * totals[event]
    # With each sample's expected events, the second moments of all risk sets are one dot product.
    for stratum in range(len(risk.bounds) - 1):
        hazard = 0.0
        for at in range(np.intp(risk.bounds[stratum + 1]) - 1, risk.bounds[stratum] - 1, -1):
            hazard += hazards[at]
            hazards[at] = hazard
    for j in range(n_columns):
        for at in range(n):
            products[at] = weights[at] * columns[j, at]
        _sums_at_risk(products, risk, running, means[j])
        slope = 0.0
        for event in range(n_events):
            means[j, event] *= totals[event]
            slope += columns[j, risk.events[event]] - means[j, event]
        gradient[j] = slope
        for at in range(n):
            products[at] *= hazards[at]
        for k in range(j + 1):
            information[j, k] = _dot(products, columns[k]) - _dot(means[j], means[k])
    return likelihood


@kernel
def _solve(matrix: Values, gradient: Values, least: float, step: Values) -> None:
    """Factor as L D L' in place. A column that adds under `least` gets a pivot and a step of 0."""
    size = len(step)
    for j in range(size):
        step[j] = gradient[j]
        for k in range(j + 1):
            for m in range(k):
                matrix[j, k] -= matrix[j, m] * matrix[k, m] * matrix[m, m]
            if k < j:
                matrix[j, k] = matrix[j, k] / matrix[k, k] if matrix[k, k] else 0.0
                step[j] -= matrix[j, k] * step[k]
        if not matrix[j, j] > least:
            matrix[j, j] = 0.0
    for j in range(size - 1, -1, -1):
        step[j] = step[j] / matrix[j, j] if matrix[j, j] else 0.0
        for k in range(j + 1, size):
            step[j] -= matrix[k, j] * step[k]


@kernel
def fit(
    columns: Values, risk: RiskSets, beta: Values, states: NDArray[np.int8], predictor: Values
) -> float:
    """Move `beta` to the maximum by Newton's method. Give the last one's standard error."""
    size = len(beta)
    gradient, information, step = np.empty(size), np.empty((size, size)), np.zeros(size)
    best, last_gain, states[:] = -np.inf, np.inf, FITTED
    for number in range(_MOST_STEPS):
        likelihood = _likelihood(columns, beta, risk, predictor, gradient, information)
        if not (math.isfinite(likelihood) and likelihood >= best - 1e-10 * abs(best)):
            for j in range(size):
                step[j] /= 2
                beta[j] -= step[j]
            continue
        _solve(information, gradient, _NO_INFORMATION * len(risk.events), step)
        for j in range(size):
            if information[j, j] == 0 and states[j] == FITTED:
                states[j] = UNBOUNDED if number else CONFOUNDED
        gain = _dot(gradient, step)
        if gain < _NO_GAIN or last_gain < _SMALL_GAIN:
            for j in range(size):
                if abs(step[j]) > _STILL_MOVING:
                    states[j] = UNBOUNDED
            return 1 / math.sqrt(information[-1, -1])
        best, last_gain = likelihood, gain
        beta += step
    states[:] = UNBOUNDED
    return np.nan


@kernel
def fit_sets(
    scores: Values,
    covariates: Values,
    start: Values,
    risk: RiskSets,
    estimates: Values,
    states: NDArray[np.int8],
    predictors: Values,
) -> None:
    """Fit each row of `scores` beside the covariates, whose coefficients begin at `start`.

    `estimates` gets a row for each set: its coefficient and the standard error.
    """
    size, n = len(start) + 1, scores.shape[1]
    columns, beta, own = np.empty((size, n)), np.empty(size), np.empty(size, np.int8)
    for j in range(size - 1):
        for at in range(n):
            columns[j, at] = covariates[j, at]
    for index in range(len(scores)):
        for at in range(n):
            columns[-1, at] = scores[index, at]
        for j in range(size):
            beta[j] = start[j] if j < size - 1 else 0.0
        estimates[index, 1] = fit(columns, risk, beta, own, predictors[index])
        estimates[index, 0], states[index] = beta[-1], own[-1]


@kernel
def _count_below(tree: NDArray[np.int32], rank: int) -> int:
    count = 0
    while rank:
        count += tree[np.uintp(rank)]
        rank &= rank - 1
    return count


@kernel
def concordances(
    predictors: Values, orders: NDArray[np.intp], risk: RiskSets, results: Values
) -> None:
    """Of the pairs of an event and a sample of its stratum that outlasted it, give the share in
    which the event has the higher predictor. Equal predictors count half. `orders` sort the rows.
    """
    n = predictors.shape[1]
    ranks, tree, equal = np.empty(n, np.intp), np.empty(n + 1, np.int32), np.empty(n, np.int32)
    for index in range(len(predictors)):
        own, order, rank = predictors[index], orders[index], 0
        for at in range(n):
            rank += at > 0 and own[order[at]] != own[order[at - 1]]
            ranks[order[at]] = rank
        agreeing, n_pairs, stratum, first, added = 0.0, 0, 0, 0, 0
        for event in range(len(risk.events)):
            place = np.intp(risk.events[event])
            if place >= risk.bounds[stratum]:
                while place >= risk.bounds[stratum]:
                    stratum += 1
                first = added = int(np.intp(risk.bounds[stratum - 1]))
                tree[:], equal[:] = 0, 0
            # A Fenwick tree counts the ranks of the samples that outlasted this event.
            while risk.before[event] < n and added <= risk.before[event]:
                equal[ranks[added]] += 1
                node = ranks[added] + 1
                while node <= n:
                    tree[np.uintp(node)] += 1
                    node += node & -node
                added += 1
            agreeing += _count_below(tree, ranks[place]) + equal[ranks[place]] / 2
            n_pairs += added - first
        results[index] = agreeing / n_pairs
