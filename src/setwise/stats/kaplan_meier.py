"""Kaplan-Meier curves, and the log-rank test of their difference."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from setwise.data.outcomes import Outcomes
from setwise.stats.cox import Z_95

_ROUNDING = 1e-9


class LogRank(NamedTuple):
    chi_squared: float
    df: int
    p_value: float


def n_at_risk(times: NDArray[np.float64], at: ArrayLike) -> NDArray[np.intp]:
    return len(times) - np.searchsorted(np.sort(times), np.asarray(at))


def kaplan_meier(outcomes: Outcomes) -> pd.DataFrame:
    """Give a row for each time, with Greenwood's 95% interval on the log scale."""
    times, places, n_leaving = np.unique(outcomes.times, return_inverse=True, return_counts=True)
    n, events = n_at_risk(outcomes.times, times), np.bincount(places, outcomes.is_event).astype(int)
    survival = np.cumprod(1 - events / n)
    reach = np.exp(Z_95 * np.sqrt(np.cumsum(events / n / np.where(n > events, n - events, np.nan))))
    counts = {"n_at_risk": n, "n_events": events, "n_censored": n_leaving - events}
    interval = {"low": survival / reach, "high": np.minimum(survival * reach, 1)}
    return pd.DataFrame({"time": times, **counts, "survival": survival, **interval})


def median_time(curve: pd.DataFrame) -> float:
    """NaN if the curve stays above a half. Where it rests at a half, the middle of that step."""
    reached, passed = (curve["time"][curve["survival"] < 0.5 + x] for x in (_ROUNDING, -_ROUNDING))
    return float((reached.min() + passed.min()) / 2 if len(passed) else reached.min())


def log_rank(outcomes: Outcomes, groups: NDArray[np.intp]) -> tuple[LogRank, NDArray[np.float64]]:
    """Compare groups, numbered from 0, within strata. Give each one's expected events too."""
    n_groups = groups.max() + 1
    expected, variance = np.zeros(n_groups), np.zeros((n_groups, n_groups))
    for stratum in np.unique(outcomes.strata):
        is_in = outcomes.strata == stratum
        times, events = np.unique(outcomes.times[is_in & outcomes.is_event], return_counts=True)
        at_risk = np.array(
            [n_at_risk(outcomes.times[is_in & (groups == one)], times) for one in range(n_groups)]
        )
        n = at_risk.sum(axis=0)
        shares, spread = at_risk / n, events * (n - events) / np.maximum(n - 1, 1)
        expected += shares @ events
        variance += np.diag(shares @ spread) - (shares * spread) @ shares.T
    # Groups that are never at risk together cannot be compared, and add no degree of freedom.
    sizes, directions = np.linalg.eigh(variance)
    is_compared = sizes > _ROUNDING * max(sizes.max(), 1)
    excess = (np.bincount(groups, outcomes.is_event) - expected) @ directions[:, is_compared]
    statistic, df = float((excess**2 / sizes[is_compared]).sum()), int(is_compared.sum())
    return LogRank(statistic, df, float(special.chdtrc(df, statistic)) if df else np.nan), expected
