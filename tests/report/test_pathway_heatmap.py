import numpy as np
import pandas as pd
import pytest
from figure_checks import assert_legible, caption, noise, parts, scores_of, table_of, texts
from matplotlib import colormaps

from setwise import fit_linear_model
from setwise.report.figures.pathway_heatmap import plot_pathway_scores

SCORES = scores_of(noise(6, 4) * [1, 100, 0.1, 10], arm=["drug", "placebo"] * 3)
AS_GIVEN = {"cluster_sets": False, "cluster_samples": False}


def test_a_test_chooses_the_sets_and_is_quoted():
    figure = plot_pathway_scores(SCORES, table_of([0.2, np.nan, 0, 0.5]), top=2, **AS_GIVEN)
    assert texts(figure, "row label") == ["set2", "set0"]
    assert texts(figure, "row note") == ["< 1e\N{MINUS SIGN}300", "0.4"]
    assert texts(figure, "annotation name") == ["arm"]
    for phrase in ("2 of 3 sets with the smallest p", "drug minus placebo", "1 set, 1 shown"):
        assert phrase in caption(figure)
    assert_legible(figure)


@pytest.mark.parametrize("contrast", [("arm", "drug", "placebo"), "arm"])
def test_a_fit_of_noise_is_not_passed_off_as_a_finding(contrast):
    scores = scores_of(noise(9, 50), arm=["drug", "placebo", "none"] * 3)
    figure = plot_pathway_scores(scores, fit_linear_model(scores, "~ arm").test(contrast), top=3)
    assert "No set has adjusted p ≤ 0.05" in caption(figure)
    assert "favours the tested groups" in caption(figure)
    assert texts(figure, "annotation name") == ["arm"]


def test_a_p_value_is_not_rounded_to_significance():
    figure = plot_pathway_scores(SCORES, table_of([0.0251], contrast=None))
    assert texts(figure, "row note") == ["> 0.05"]


def test_without_a_test_the_most_variable_sets_are_called_a_selection():
    figure = plot_pathway_scores(SCORES, top=2, **AS_GIVEN)
    assert texts(figure, "row label") == ["set1", "set3"]
    assert "2 of 4 sets with the most variable" in caption(figure)
    assert caption(plot_pathway_scores(SCORES)) == ""


def test_named_sets_and_a_table_joined_by_id():
    table = pd.DataFrame({"sample_id": list(SCORES.samples["sample_id"][::-1]), "day": range(6)})
    figure = plot_pathway_scores(SCORES, sets=["set3", "set0"], samples=table, order_by="day")
    assert texts(figure, "row label") == ["set3", "set0"]
    assert texts(figure, "column label") == list(table["sample_id"])


@pytest.mark.parametrize(
    ("method", "scale", "label", "shown"),
    [
        ("gsva", "auto", "GSVA score", [1, 2, 3]),
        ("ssgsea", "auto", "ssGSEA score minus the set's mean", [-1, 0, 1]),
        ("ssgsea", "none", "ssGSEA score", [1, 2, 3]),
        ("plage", "standardize", "PLAGE score, z-scored by set", [-1, 0, 1]),
    ],
)
def test_the_colour_bar_says_what_is_shown(method, scale, label, shown):
    scores = scores_of([[1], [2], [3]], method=method)
    figure = plot_pathway_scores(scores, scale=scale, limit=4, **AS_GIVEN)
    assert texts(figure, "legend title") == [label]
    expected = colormaps["RdBu_r"](np.array(shown) / 8 + 0.5)
    assert parts(figure, "cells")[0].get_facecolor() == pytest.approx(expected)


def test_a_constant_set_shows_no_pattern():
    figure = plot_pathway_scores(scores_of([[0.1]] * 3), scale="standardize")
    assert (parts(figure, "cells")[0].get_facecolor() == colormaps["RdBu_r"](0.5)).all()


def test_descriptions_replace_ids_when_they_say_something():
    described = {
        "GO:1": "growth", "GO:2": "growth", "GO:3": "na", "GO:4": "https://example.org/4",
        "GO:5": "death", "HALLMARK_HYPOXIA": "Genes up-regulated in low oxygen.",
    }  # fmt: skip
    scores = scores_of(noise(2, 6), list(described), descriptions=described)
    assert texts(plot_pathway_scores(scores, sets=described, **AS_GIVEN), "row label") == [
        "growth (GO:1)", "growth (GO:2)", "GO:3", "GO:4", "death", "HALLMARK_HYPOXIA",
    ]  # fmt: skip
    assert texts(plot_pathway_scores(scores, sets="GO:5", descriptions={}), "row label") == ["GO:5"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scores": SCORES.to_frame()}, TypeError, "must be PathwayScores"),
        ({"sets": ["other"]}, KeyError, "no scores: 'other'"),
        ({"sets": []}, ValueError, "nothing to draw"),
        ({"annotate": "sex"}, KeyError, "no column 'sex'"),
        ({"top": 0}, ValueError, "top must be at least 1"),
        ({"limit": 0}, ValueError, "limit must be above 0"),
        ({"test": table_of([0.1], names=["TP53"])}, KeyError, "test names sets"),
        ({"test": table_of([0.1, 0.2], names=["set0"] * 2)}, ValueError, "more than one row"),
        ({"test": table_of([np.nan])}, ValueError, "no p-value"),
        ({"test": table_of([-1])}, ValueError, "between 0 and 1"),
        ({"test": pd.DataFrame({"p": [1]})}, ValueError, "no column 'p_value'"),
        ({"annotate": "arm", "colors": {"arm": {"drug": "reed"}}}, ValueError, "not colours"),
        ({"scores": scores_of([[1]], method="ssgsea")}, ValueError, "two samples or more"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        plot_pathway_scores(**{"scores": SCORES, **options})
