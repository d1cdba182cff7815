import numpy as np
import pytest
from compared import (
    SAMPLES,
    SETS,
    comparison,
    log_values,
    most_shared,
    with_absent_genes,
    with_none_called,
)
from figure_checks import AWKWARD, assert_legible, caption, parts, texts
from matplotlib import colormaps
from matplotlib.colors import to_rgba

from setwise import Comparison, plot_pathway_scores, plot_set_genes, plot_themes, plot_volcano
from setwise.report.figures.dots import size_keys
from setwise.report.findings import p_text
from setwise.report.wording import signed

KINDS = {
    "called": comparison,
    "none called": with_none_called,
    "noise": lambda: comparison(0),
    "F": lambda: comparison(contrast="arm"),
}


def theme_sizes(result):
    return result.table["theme"][result.table["theme"] != ""].value_counts()


def two_groups():
    return Comparison.of_groups({"T": comparison(), "B": comparison(0, seed=1)})


@pytest.mark.parametrize("kind", KINDS)
def test_no_two_sets_in_the_heatmap_share_most_of_their_genes(kind):
    result = KINDS[kind]()
    figure, sizes = plot_pathway_scores(result), theme_sizes(result)
    rows, notes = texts(figure, "row label"), texts(figure, "row note")
    assert len(rows) == 30
    assert most_shared(rows) <= 0.5 < most_shared(result.table.index[:30])
    assert set(rows[: len(sizes)]) == set(sizes.index)
    assert notes[:30] == list(map(p_text, result.table["adjusted_specific_p_value"][rows]))
    assert [note.split()[0] for note in notes[30:]] == [str(sizes.get(row, "not")) for row in rows]
    assert_legible(figure)


@pytest.mark.parametrize("plot", [plot_pathway_scores, plot_themes, plot_volcano])
def test_captions_give_both_counts(plot):
    table = comparison().table
    n_different, n_called = (table.filter(like="adjusted") <= 0.05).sum()
    assert n_called > 1
    assert f"{n_different} differ at adjusted p ≤ 0.05, and {n_called} are called" in caption(
        plot(comparison())
    )
    assert "but none by more than random sets" in caption(plot(with_none_called()))
    assert f"None of {len(SETS)} sets differs" in caption(plot(comparison(0)))


@pytest.mark.parametrize("plot", [plot_pathway_scores, lambda one: plot_set_genes(one, "from0")])
def test_samples_run_from_the_reference_to_the_level_and_then_by_donor(plot):
    shown = SAMPLES.loc[texts(plot(comparison()), "column label")]
    assert list(shown["arm"]) == ["placebo"] * 5 + ["drug"] * 5 + ["low"] * 5
    assert list(shown["donor"]) == list("abcde") * 3


def test_chosen_colours_and_strips_replace_the_defaults():
    genes = plot_set_genes(comparison(), "from0", annotate="ward", colors={"drug": "red"})
    sets = plot_pathway_scores(comparison(), annotate="ward", colors={"arm": {"drug": "red"}})
    for figure in (genes, sets):
        assert texts(figure, "annotation name") == ["arm", "ward"]
        assert tuple(parts(figure, "annotation")[0].get_facecolor()[5]) == to_rgba("red")


def test_the_volcano_colours_the_called_sets_above_all_others():
    figure, table = plot_volcano(comparison()), comparison().table
    called = table[table["theme"] != ""]
    heights = np.concatenate([parts(figure, gid)[0].get_ydata() for gid in ("higher", "lower")])
    assert sorted(heights) == pytest.approx(sorted(-np.log10(called["specific_p_value"])))
    assert heights.min() > parts(figure, "not significant")[0].get_ydata().max()
    assert set(texts(figure, "hit label")) == set(called["theme"])
    assert not parts(plot_volcano(with_none_called()), "higher")


@pytest.mark.parametrize(("kind", "statistic"), [("called", "effect"), ("F", "F")])
def test_a_theme_is_a_dot_at_its_effect(kind, statistic):
    result = KINDS[kind]()
    figure = plot_themes(result, title=AWKWARD)
    shown, (dots,) = result.table.loc[texts(figure, "row label")], parts(figure, "dots")
    assert set(shown.index) == set(theme_sizes(result).index)
    assert shown[statistic].is_monotonic_decreasing
    ticks = parts(figure, "x tick")
    values = [float(tick.get_text().replace("\N{MINUS SIGN}", "-")) for tick in ticks]
    axis = np.polyfit([tick.get_position()[0] for tick in ticks], values, 1)
    assert np.polyval(axis, dots.get_offsets()[:, 0].data) == pytest.approx(list(shown[statistic]))
    # The key's largest dot is of 50 genes, and darker means a smaller p.
    largest = parts(figure, "legend key")[-1].get_markersize()
    assert dots.get_sizes() == pytest.approx(np.pi * largest**2 / 4 * 30 / 50)
    lightness = dots.get_facecolor()[:, 1][np.argsort(shown["adjusted_specific_p_value"].array)]
    assert (np.diff(lightness) >= 0).all()
    assert texts(figure, "legend title") == ["Adjusted specific p", "Genes"]
    assert_legible(figure)


def test_the_dot_plot_says_what_it_leaves_out_and_what_is_not_called():
    assert "the best 2 of" in caption(plot_themes(comparison(), top=2))
    figure = plot_themes(with_none_called(), descriptions=dict.fromkeys(SETS, AWKWARD))
    assert texts(figure, "row note") == ["not called"] * 10
    assert_legible(figure)


def test_groups_are_columns_with_a_rim_where_a_set_is_called():
    both = two_groups()
    figure = plot_themes(both)
    rows, (dots,) = texts(figure, "row label"), parts(figure, "dots")
    assert texts(figure, "column label") == ["T", "B"]
    assert set(rows) == set(theme_sizes(both["T"]).index)
    assert list(np.array(dots.get_linewidths()) > 1) == [True, False] * len(rows)
    red, _, blue, _ = dots.get_facecolor()[::2].T
    assert list(red > blue) == list(both["T"].table["effect"][rows] > 0)
    assert_legible(figure)


@pytest.mark.parametrize("kind", ["none called", "F"])
def test_groups_without_a_call_or_an_effect(kind):
    figure = plot_themes(Comparison.of_groups({"T": KINDS[kind](), AWKWARD: KINDS[kind]()}))
    assert most_shared(texts(figure, "row label")) <= 0.5
    assert_legible(figure)


@pytest.mark.parametrize(("largest", "keys"), [(1, [1]), (30, [2, 10, 50]), (500, [20, 100, 500])])
def test_the_key_of_sizes_covers_the_largest(largest, keys):
    assert list(size_keys(largest)) == keys


def test_a_sets_genes_are_standardised_and_ordered_by_their_test():
    figure = plot_set_genes(comparison(), "from48", top=15)
    tests = comparison().genes.loc[SETS["from48"]].nsmallest(15, "p_value")
    tests = tests.sort_values("t", ascending=False)
    assert texts(figure, "row label") == list(tests.index)
    notes = [*map(signed, tests["effect"]), *map(p_text, tests["adjusted_p_value"])]
    assert texts(figure, "row note") == notes
    values = log_values().loc[texts(figure, "column label"), tests.index]
    z = ((values - values.mean()) / values.std()).T.to_numpy().ravel()
    expected = colormaps["PRGn_r"](z / np.quantile(abs(z), 0.99, method="higher") / 2 + 0.5)
    assert parts(figure, "cells")[0].get_facecolor() == pytest.approx(expected, abs=0.02)
    assert_legible(figure)


def test_genes_that_one_group_lacks_are_shown():
    figure = plot_set_genes(with_absent_genes(), "from1200", top=9)
    assert texts(figure, "row note")[-3:] == ["not tested"] * 3
    assert "22 genes untested (3 shown)" in caption(figure)


def test_the_genes_of_an_f_test_have_no_effect():
    assert texts(plot_set_genes(KINDS["F"](), "from0"), "notes title") == ["adj. p"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot_pathway_scores(two_groups()), ValueError, r"comparison\['T'\]"),
        (lambda: plot_volcano(two_groups()), ValueError, r"comparison\['T'\]"),
        (lambda: plot_set_genes(two_groups(), "from0"), ValueError, r"comparison\['T'\]"),
        (lambda: plot_pathway_scores(comparison(), comparison().table), ValueError, "own test"),
        (lambda: plot_set_genes(comparison(), "other"), KeyError, "no set 'other'"),
        (lambda: plot_themes(comparison().table), TypeError, "must be a Comparison"),
        (lambda: plot_themes(comparison(), top=0), ValueError, "at least 1"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
