import numpy as np
import pytest
from figure_checks import AWKWARD, assert_legible, caption, noise, parts, scores_of, table_of, texts

from setwise.report.figures.set_scores import plot_set_scores

SCORES = scores_of(
    [[1], [2], [6], [20], [10], [np.nan], [7]],
    descriptions={"set0": "growth"},
    arm=["a", "a", "a", "b", "b", "b", None],
    donor=["x", "y", "z", "y", "x", "z", "x"],
)


def test_points_and_medians_by_group():
    figure = plot_set_scores(SCORES, "set0", "arm", test=table_of([0.1], -2.5))
    assert [list(line.get_ydata()) for line in parts(figure, "points")] == [
        [1, 2, 6],
        [20, 10],
        [7],
    ]
    assert [line.get_ydata()[0] for line in parts(figure, "median")] == [2, 15, 7]
    labels = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert labels == ["a\nn = 3", "b\nn = 2", "missing\nn = 1"]
    assert texts(figure, "title") == ["growth (set0)"]
    assert "drug minus placebo; effect \N{MINUS SIGN}2.5, adjusted p 0.2" in caption(figure)


def test_lines_join_each_subjects_own_samples():
    (pairs,) = parts(plot_set_scores(SCORES, "set0", "arm", subject="donor"), "pairs")
    assert [line[:, 1].tolist() for line in pairs.get_segments()] == [[1, 10], [2, 20]]


@pytest.mark.parametrize("n_groups", [1, 4, 30])
def test_long_group_names_are_legible(n_groups):
    kinds = [f"{AWKWARD}{number % n_groups}" for number in range(60)]
    scores = scores_of(noise(60, 1), [AWKWARD], **{AWKWARD: kinds})
    assert_legible(plot_set_scores(scores, AWKWARD, AWKWARD))


def test_a_continuous_column_or_an_unscored_set_is_refused():
    scores = scores_of(noise(50, 2) * [1, np.nan], age=noise(50))
    with pytest.raises(ValueError, match="bin a continuous column"):
        plot_set_scores(scores, "set0", "age")
    with pytest.raises(ValueError, match="no score in any sample"):
        plot_set_scores(scores, "set1", "age")
