from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setwise.kernels.wallenius import wallenius_tails


def urn(n_red, n_white, n_draws, odds):
    """The chance of each number of red balls, drawing one ball at a time."""
    reds = np.arange(n_red + 1)
    chances = (reds == 0).astype(float)
    for draw in range(n_draws):
        red, white = odds * (n_red - reds), np.maximum(n_white - (draw - reds), 0)
        shares = np.divide(chances, red + white, out=np.zeros(len(reds)), where=chances > 0)
        chances = shares * white
        chances[1:] += (shares * red)[:-1]
    return chances


def tails(n_red, n_white, n_draws, odds):
    drawn = np.arange(max(0, n_draws - n_white), min(n_red, n_draws) + 1)
    sizes, all_odds = np.full(len(drawn), n_red), np.full(len(drawn), float(odds))
    at_least, at_most, means = np.empty((3, len(drawn)))
    wallenius_tails(drawn, sizes, all_odds, n_red + n_white, n_draws, at_least, at_most, means)
    return drawn, at_least, at_most, means[0]


def assert_tails_are_those_of(chances, *case):
    drawn, at_least, at_most, _ = tails(*case)
    close = {"rtol": 1e-8, "atol": 1e-290}
    np.testing.assert_allclose(at_least, np.cumsum(chances[::-1])[::-1][drawn], **close)
    np.testing.assert_allclose(at_most, np.cumsum(chances)[drawn], **close)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.integers(1, 150), st.integers(0, 150), st.floats(0, 1), st.floats(-10, 10))
def test_any_small_urn_meets_the_recursion(n_red, n_white, share, log_odds):
    case = n_red, n_white, round(share * (n_red + n_white)), 10**log_odds
    assert_tails_are_those_of(urn(*case), *case)


@pytest.mark.parametrize(
    "case",
    [
        (1, 20000, 1, 3),
        (30, 18000, 5000, 0.2),
        (2000, 16000, 5000, 1.4),
        (2000, 16000, 3, 0.01),
        (9000, 5, 2000, 2),
        (500, 6000, 6499, 0.3),
        (1000, 9000, 1000, 1000),
    ],
)
def test_urns_of_a_genomes_size_meet_the_recursion(case):
    assert_tails_are_those_of(urn(*case), *case)


def test_even_odds_are_hypergeometric_far_into_the_tail():
    chances = [comb(100, x) * comb(9900, 300 - x) / comb(10000, 300) for x in range(101)]
    assert chances[-1] < 1e-150
    assert_tails_are_those_of(np.array(chances), 100, 9900, 300, 1)


def test_the_mean_is_near_the_urns():
    case = 200, 5000, 800, 2.5
    assert tails(*case)[3] == pytest.approx(urn(*case) @ np.arange(201), rel=1e-3)
