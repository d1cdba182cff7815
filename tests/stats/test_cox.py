"""Cox models, the log-rank test and curves: against R, their formulas, and null data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference_data import DATA

import setwise
from setwise.data.outcomes import Outcomes
from setwise.stats.cox import cox_table
from setwise.stats.kaplan_meier import log_rank, median_time

pytestmark = pytest.mark.filterwarnings("ignore:too few events", "ignore:.* is missing for")


def read(name, **options):
    return pd.read_csv(DATA / "reference" / "survival" / f"{name}.tsv", sep="\t", **options)


PATIENTS = read("patients").assign(quarters=lambda table: table["days"] // 91)


def as_in_r(scores, **options):
    options = {name: None if value == "none" else value for name, value in options.items()}
    return setwise.survival(scores, PATIENTS, event="relapse", **options)


@pytest.mark.parametrize(
    "case, expected", list(read("cox").groupby(["time", "covariates", "strata"]))
)
def test_cox_models_match_r(case, expected):
    time, covariates, strata = case
    found = as_in_r(read("probes", index_col=0).T, time=time, covariates=covariates, strata=strata)
    expected = expected.set_index("probe").loc[:, "coefficient":]
    assert_allclose(found.table.loc[expected.index, expected.columns], expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("case", list(read("log-rank").itertuples()))
def test_log_rank_matches_r(case):
    test = as_in_r(None, time=case.time, subtype=case.subtype, strata=case.strata).log_rank
    assert_allclose([test.chi_squared, test.p_value], [case.chi_squared, case.p_value], rtol=1e-10)


def test_curves_match_r():
    found = as_in_r(None, time="days", subtype="molecular")
    pd.testing.assert_frame_equal(found.curves, read("curves"), check_dtype=False, rtol=1e-10)
    expected = read("subtypes", index_col=0)
    assert_allclose(found.subtypes.loc[expected.index, expected.columns], expected, rtol=1e-10)


@pytest.mark.parametrize(
    "survival, median", [([0.9, 0.4, 0.1], 4), ([0.5, 0.5, 0.1], 5), ([0.9, 0.8, 0.7], np.nan)]
)
def test_the_median(survival, median):
    assert_allclose(median_time(pd.DataFrame({"time": [2, 4, 8], "survival": survival})), median)


def literal_fit(x, outcomes):
    """Newton's method on Efron's likelihood, one risk set at a time."""
    times, is_event, strata = outcomes.times, outcomes.is_event, outcomes.strata
    beta = np.zeros(x.shape[1])
    for _ in range(15):
        gradient, information = x[is_event].sum(axis=0), 0
        for stratum, time in set(zip(strata[is_event], times[is_event], strict=True)):
            at_risk = (strata == stratum) & (times >= time)
            tied = at_risk & is_event & (times == time)
            for number in range(tied.sum()):
                weights = np.exp(x @ beta) * (at_risk - tied * number / tied.sum())
                gradient = gradient - np.average(x, 0, weights)
                information += np.atleast_2d(np.cov(x.T, aweights=weights, ddof=0))
        beta += np.linalg.solve(information, gradient)
    risk = (x * beta).sum(axis=1)
    pairs = [
        (1 + np.sign(risk[i] - risk[j])) / 2
        for i in np.flatnonzero(is_event)
        for j in np.flatnonzero(strata == strata[i])
        if times[j] > times[i] or (times[j] == times[i] and not is_event[j])
    ]
    return beta[0], np.sqrt(np.linalg.inv(information)[0, 0]), np.mean(pairs)


def random_outcomes(rng, n, n_times, n_strata):
    times = rng.integers(n_times, size=n).astype(float)
    return Outcomes(times, rng.random(n) < 0.6, rng.integers(n_strata, size=n))


@pytest.mark.parametrize("seed", range(18))
def test_the_formulas_hold_with_ties_strata_and_gaps(seed):
    rng, n = np.random.default_rng(seed), 50
    outcomes = random_outcomes(rng, n, rng.choice([1, 4, 1000]), rng.integers(1, 6))
    covariates = rng.normal(50, 10, (n, seed % 3))
    scores = np.column_stack([rng.normal(1e3, 0.1, n), rng.integers(3, size=n)])
    scores[rng.random(n) < 0.2, 1] = np.nan
    table = cox_table(scores, outcomes, covariates, 1)
    for score, (_, row) in zip(scores.T, table.iterrows(), strict=True):
        known = ~np.isnan(score)
        x = np.column_stack([score / score[known].std(ddof=1), covariates])[known]
        found = row[["coefficient", "standard_error", "concordance"]].astype(float)
        assert_allclose(found, literal_fit(x - x.mean(axis=0), outcomes.select(known)), atol=1e-8)


def test_null_p_values_are_uniform_at_any_number_of_threads():
    rng, n = np.random.default_rng(0), 200
    age = rng.normal(size=(n, 1))
    times = np.ceil(rng.exponential(20 * np.exp(-0.7 * age[:, 0])))
    outcomes = Outcomes(times, rng.random(n) < 0.6, rng.integers(2, size=n))
    # The scores go with the outcome, but only through age.
    scores = rng.normal(size=(n, 10_000)) + age
    table = cox_table(scores, outcomes, age, 1)
    assert 0.04 <= (table["p_value"] < 0.05).mean() <= 0.06
    assert table.equals(cox_table(scores, outcomes, age, 3))


def test_null_log_rank_p_values_are_uniform():
    rng = np.random.default_rng(0)
    outcomes = random_outcomes(rng, 200, 50, 2)
    tests = [log_rank(outcomes, rng.integers(3, size=200))[0] for _ in range(4000)]
    assert 0.04 <= np.mean([test.p_value < 0.05 for test in tests]) <= 0.06


@pytest.mark.parametrize("n", [12, 60, 500])
def test_each_set_without_an_estimate_says_why(n):
    rng, times = np.random.default_rng(0), np.arange(n, dtype=float)
    outcomes, age = Outcomes(times, times % 4 < 3, np.zeros(n, int)), rng.normal(size=(n, 1))
    cases = [
        (rng.normal(size=n), ""),
        (-times, "no convergence"),
        (np.sqrt(times), "no convergence"),
        (times < n / 3, "no convergence"),
        (times == 0, "no convergence"),
        (~outcomes.is_event, "no convergence"),
        (np.full(n, 0.1), "the score does not vary"),
        (3 * age[:, 0], "confounded with the covariates or strata"),
        (np.where(times < 5, rng.normal(size=n), np.nan), "too few events"),
        (np.full(n, np.nan), "too few events"),
    ]
    table = cox_table(np.column_stack([score for score, _ in cases]), outcomes, age, 1)
    assert [text.partition(":")[0] for text in table["problem"]] == [text for _, text in cases]
    assert table.loc[1:, "hazard_ratio":"standard_error"].isna().all(axis=None)
    assert table["adjusted_p_value"][0] == table["p_value"][0]


def test_a_strong_or_skewed_score_still_converges():
    rng = np.random.default_rng(0)
    skewed, plain = rng.lognormal(0, 2, 300), rng.normal(size=300)
    for score, effect in (skewed, np.log1p(skewed)), (plain, 6 * plain):
        outcomes = Outcomes(
            rng.exponential(np.exp(-effect)), np.ones(300, bool), np.zeros(300, int)
        )
        row = cox_table(score[:, None], outcomes, np.empty((300, 0)), 1).iloc[0]
        assert row["problem"] == "" and row["low"] > 1
