"""Effects against random draws: literal formulas, null data and draws that tell nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from setwise.stats.specificity import Strata, _steady_kurtosis, beyond_draws


def one_stratum(effects, drawn):
    near = np.zeros((len(effects), 1), int)
    return beyond_draws(
        effects, drawn, Strata(np.zeros(len(drawn), int), np.ones(1), near, near + 1.0)
    )


def test_z_and_p_equal_their_formulas():
    drawn = np.random.default_rng(0).standard_t(8, 3000) + 0.5
    effects = np.array([-9, -2, 0.2, 1, 3, 12])
    z, p_values = one_stratum(effects[:, None], drawn[:, None])
    own, others = ((values - drawn.mean()) / drawn.std(ddof=1) for values in (effects, drawn))
    df = 4 + 6 / (np.mean(others**4) - 3)
    tails = 2 * stats.t.sf(np.abs(own) * np.sqrt(df / (df - 2)), df)
    expected = np.maximum(tails, [np.mean(np.abs(others) >= abs(one)) for one in own])
    expected[2] = 1  # It is weaker than the draws.
    assert_allclose(z, own, rtol=1e-6)
    assert_allclose(p_values, expected, rtol=1e-6)


def test_between_strata_the_mean_and_the_log_variance_are_interpolated():
    drawn = np.random.default_rng(1).normal([[1], [2]], [[3], [1]], (2, 500))
    strata = Strata(
        np.arange(2).repeat(500), np.array([4.0, 8]), np.array([[0, 1]]), np.array([[0.25, 0.75]])
    )
    z, _ = beyond_draws(np.array([[7.0]]), drawn.reshape(-1, 1), strata)
    spread = np.prod(drawn.std(axis=1, ddof=1) ** [0.25, 0.75])
    assert_allclose(z, (7 - drawn.mean(axis=1) @ [0.25, 0.75]) / spread, rtol=1e-6)


def test_several_dimensions_go_by_mahalanobis_distance_in_any_basis():
    rng = np.random.default_rng(2)
    drawn, effects = rng.normal(size=(900, 3)), 2 * rng.normal(size=(20, 3))
    basis = rng.normal(size=(3, 3))
    z, p_values = one_stratum(effects, drawn)
    excess = effects - drawn.mean(axis=0)
    squares = np.diag(excess @ np.linalg.inv(np.cov(drawn.T)) @ excess.T)
    assert_allclose(z, stats.norm.isf(stats.chi2.sf(squares, 3) / 2), rtol=1e-6)
    assert_allclose(one_stratum(effects @ basis, drawn @ basis), (z, p_values), rtol=1e-3)


@pytest.mark.parametrize("n_dimensions", [1, 3])
@pytest.mark.parametrize("kind", ["normal", "laplace", "uniform"])
def test_effects_like_the_draws_keep_the_level(kind, n_dimensions):
    draw = getattr(np.random.default_rng(3), kind)
    middle = 0.5 * (kind == "uniform")
    _, p_values = one_stratum(*(draw(size=(n, n_dimensions)) - middle for n in (40_000, 4000)))
    assert (p_values < 0.05).mean() < 0.06
    assert (p_values < 0.001).mean() < 0.002


def test_strata_lend_each_other_their_kurtosis_unless_one_is_apart():
    n_terms, n_draws = 2.0 ** np.arange(12), np.full(12, 400.0)
    true = 1.1 + 2 / n_terms
    noisy = true + 0.08 * (-1) ** np.arange(12)
    assert np.abs(_steady_kurtosis(noisy, n_draws, n_terms, 1) - true)[3:].max() < 0.03
    noisy[8] = 3
    assert _steady_kurtosis(noisy, n_draws, n_terms, 1)[8] == pytest.approx(
        3 - 2 * (8 / 1200) ** 0.5
    )


@pytest.mark.parametrize(
    "drawn", [np.full(99, 0.3), np.zeros(99), np.full(99, np.nan), np.arange(5.0)]
)
def test_nothing_stands_out_from_draws_that_tell_nothing(drawn):
    z, p_values = one_stratum(np.array([[50.0]]), drawn[:, None])
    assert np.isnan(z[0])
    assert p_values[0] == 1
