import numpy as np
import pandas as pd
import pytest
from figure_checks import AWKWARD, assert_legible, caption, noise, parts, scores_of, texts

import setwise

MONTHS = np.arange(1.0, 61)
SCORES = scores_of(
    noise(60, 3) + np.outer(MONTHS, [-0.05, 0.1, 0]),
    ["harmful", AWKWARD, "noise"],
    months=MONTHS,
    dead=MONTHS % 5 > 0,
    kind=pd.Categorical(np.where(MONTHS % 2, AWKWARD, "even"), ["even", AWKWARD]),
)


def fitted(**options):
    return setwise.survival(SCORES, time="months", event="dead", **options)


def test_the_forest_shows_the_top_intervals():
    found = fitted()
    figure = setwise.plot_hazard_ratios(found, top=2)
    assert_legible(figure)
    ends = np.array(parts(figure, "intervals")[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(2**ends, found.table[["low", "high"]][:2])
    assert texts(figure, "row label")[1] == "harmful"
    assert "60 samples with 48 events" in caption(figure)


def test_curves_stand_above_their_numbers_at_risk():
    figure = setwise.plot_survival(fitted(subtype="kind"))
    assert_legible(figure)
    assert texts(figure, "row label")[0] == "even"
    assert texts(figure, "at risk")[:4] == ["30", "21", "11", "1"]
    corners = parts(figure, "curve")[0].get_xydata()[:4]
    np.testing.assert_allclose(corners, [[0, 1], [2, 1], [2, 29 / 30], [4, 29 / 30]])
    assert "log-rank p = " in caption(figure)


def test_curves_need_subtypes():
    with pytest.raises(ValueError, match="subtype="):
        setwise.plot_survival(fitted())
