import numpy as np
import pandas as pd
import pytest
from figure_checks import AWKWARD, assert_legible, caption, noise, parts, table_of, texts

from setwise.report.figures.volcano import plot_volcano


def test_only_significant_points_are_coloured_and_labelled():
    test = table_of([1e-4, 1e-3, 0.04, np.nan], [2, -1, 3, np.nan])
    figure = plot_volcano(test, descriptions=pd.Series({"set0": "growth", "set1": np.nan}))
    assert parts(figure, "higher")[0].get_xydata().tolist() == [[2, 4]]
    assert parts(figure, "lower")[0].get_xydata().tolist() == [[-1, 3]]
    assert parts(figure, "not significant")[0].get_xdata().tolist() == [3]
    assert texts(figure, "hit label") == ["set1", "growth"]
    assert texts(figure, "x label") == ["Effect of arm: drug minus placebo"]
    assert "lack of a result: 1" in caption(figure)


def test_noise_stays_low_and_unlabelled():
    figure = plot_volcano(table_of(np.linspace(0.1, 1, 500), noise(500), contrast=None))
    assert figure.axes[0].get_ylim()[1] > 4
    assert not parts(figure, "hit label")
    assert "None of 500" in caption(figure)
    assert_legible(figure)


def test_zero_p_values_are_marked_and_ranked_by_t():
    figure = plot_volcano(table_of([0, 0, 1e-9]).assign(t=[50, 90, 7]), top=1)
    finite, zero = parts(figure, "higher")
    assert zero.get_marker() == "^"
    assert finite.get_ydata()[0] < zero.get_ydata()[0] < figure.axes[0].get_ylim()[1]
    assert texts(figure, "hit label") == ["set1"]


def test_crowded_labels_stay_apart_and_lead_to_their_points():
    names = [f"{AWKWARD * (number % 3)} gene{number}" for number in range(30)]
    test = table_of(10 ** (noise(30)[::-1] - 9), noise(30), names, AWKWARD)
    figure = plot_volcano(test, top=30, title=AWKWARD)
    assert_legible(figure)
    leaders = [(c, line) for c in parts(figure, "leaders") for line in c.get_segments()]
    for label, (collection, line) in zip(parts(figure, "hit label"), leaders, strict=True):
        row = test.iloc[int(label.get_text().rpartition("gene")[2])]
        point = figure.axes[0].transData.transform([row["effect"], -np.log10(row["p_value"])])
        assert collection.get_transform().transform(line[0]) == pytest.approx(point)
        assert line[1, 1] == label.get_position()[1]


def test_an_f_test_is_refused():
    with pytest.raises(ValueError, match="F test"):
        plot_volcano(table_of([0.1]).drop(columns="effect"))
