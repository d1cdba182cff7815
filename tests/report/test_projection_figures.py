import numpy as np
import pandas as pd
import pytest
from figure_checks import AWKWARD, assert_legible, caption, noise, parts, pixel_under, texts
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba

from setwise import project
from setwise.report.figures.projection_heatmap import plot_projection
from setwise.report.figures.set_genes import plot_set_genes
from setwise.report.figures.set_projection import plot_set_projection
from setwise.report.projected import like_neither

GENES = [f"g{number}" for number in range(20)]
SETS = {"noise": GENES[10:], "strong": GENES[:10], "twin": GENES[9::-1], "one": ["g0"]}
# Where each kind of sample lies in the first ten genes.
CENTRES = {"a": 0, "b": 8, "half": 4, "stray": 4 + np.tile([9, -9], 5)}


def projected(kinds, classes=None, sets=SETS, ends=("a", "b"), **options):
    values = noise(len(kinds), 20)
    values[:, :10] += [np.broadcast_to(CENTRES[kind], 10) for kind in kinds]
    table = pd.DataFrame(values, [f"s{n}" for n in range(len(kinds))], GENES)
    return project(table, sets, classes or kinds, reference=ends[0], test=ends[1], **options)


@pytest.fixture(scope="module")
def mixed():
    return projected(["b", "a"] * 5 + ["half", "stray"], ["b", "a"] * 5 + ["other", None])


@pytest.fixture(scope="module")
def flat():
    values = pd.DataFrame({"g": [1.0, 2, 1, 2], "h": [1.0, 2, 5, 6]}, list("wxyz"))
    return project(values, {"flat": ["g"], "fine": ["h"]}, list("aabb"), reference="a", test="b")


def test_samples_follow_the_axis_and_twins_share_a_row(mixed):
    figure = plot_projection(mixed.select(["noise", "strong", "twin"]), top=1)
    assert texts(figure, "column label") == [
        f"s{n}" for n in (1, 3, 5, 7, 9, 10, 11, 0, 2, 4, 6, 8)
    ]
    assert texts(figure, "row label") == ["strong"]
    assert texts(figure, "row note") == ["+1 set", "100%", "0.011"]
    assert texts(figure, "legend label")[-4:] == ["a", "other", "no class", "b"]
    for phrase in ("2 of 3 projected sets", "even on noise", "adjustment, is 0.0079"):
        assert phrase in caption(figure)
    assert_legible(figure)


def test_the_scale_has_each_class_colour_at_its_centroid():
    pair = projected(["a", "b", "half"])
    figure = plot_projection(pair, sets="strong", colors={"b": "crimson"})
    assert texts(figure, "color bar tick") == ["1.5", "1: b", "0.5", "0: a", "\N{MINUS SIGN}0.5"]
    cells, strip = (parts(figure, gid)[0].get_facecolor() for gid in ("cells", "annotation"))
    assert cells[[0, 2]] == pytest.approx(strip[[0, 2]], abs=0.01)
    assert tuple(strip[2]) == to_rgba("crimson")
    assert cells[1].min() > 0.7
    assert texts(figure, "row note")[0] == "n/a"


def test_held_out_colours_only_the_two_classes_differently(mixed):
    def colours(held_out):
        figure = plot_projection(mixed, sets="noise", held_out=held_out)
        return parts(figure, "cells")[0].get_facecolor()

    ordinary, held_out = colours(False), colours(True)
    assert (ordinary[5:7] == held_out[5:7]).all()
    # On noise, the reference's samples lose their blue.
    assert held_out[:5, 0].mean() > ordinary[:5, 0].mean() + 0.3


def test_strays_that_mask_each_other_are_veiled_and_a_halfway_sample_is_not():
    result = projected(["a", "b"] * 3 + ["half"] + ["stray"] * 3).select("strong")
    assert not result.outliers.to_numpy().any()
    assert result.alpha["strong"][6:].between(0.3, 0.7).all()
    assert like_neither(result)[:, 0].tolist() == [False] * 7 + [True] * 3
    figure = plot_projection(result)
    assert len(parts(figure, "veil")[0].get_paths()) == 3
    assert pixel_under(figure, "s6", "strong").min() > 0.7
    assert sorted(texts(plot_set_projection(result, "strong"), "hit label")) == ["s7", "s8", "s9"]


def test_a_stray_within_a_class_is_found_and_noise_is_left_alone():
    result = projected(["stray"] + ["a", "b"] * 8, ["a"] + ["a", "b"] * 8)
    assert np.argwhere(like_neither(result.select(["strong", "noise"]))).tolist() == [[0, 0]]


def test_each_outlier_gets_the_mark_of_its_highest_threshold(mixed):
    figure = plot_projection(mixed, sets="strong")
    assert mixed.beta_z.loc["s11", "strong"] > 3
    assert [len(mark.get_xdata()) for mark in parts(figure, "mark")] == [0, 1]
    lower = projected(["a", "b"] * 3, outlier_thresholds=[1.5])
    assert "beta z > 1.5" in texts(plot_projection(lower), "legend label")


def test_strays_stay_black_among_two_thousand_samples():
    result = projected(["a", "b"] * 950 + ["stray"] * 100)
    figure = plot_projection(result, sets="strong")
    assert_legible(figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    cells = parts(figure, "cells")[0]
    x, y = cells.get_transform().transform(cells.get_coordinates().mean(axis=(0, 1)))
    around = np.asarray(canvas.buffer_rgba())[-int(y), int(x) - 40 : int(x) + 40, :3]
    assert around.max() < 30
    one_set = plot_set_projection(result, "strong")
    assert "Outliers without a label: 88" in caption(one_set)
    assert_legible(one_set)


def test_one_set_shows_centroids_outliers_and_both_alphas(mixed):
    figure = plot_set_projection(mixed, "strong")
    of_a = mixed.is_in("a")
    expected = np.column_stack([mixed.alpha["strong"], mixed.beta["strong"]])[of_a]
    assert parts(figure, "points")[0].get_xydata() == pytest.approx(expected)
    assert [x.get_xydata().tolist() for x in parts(figure, "centroid")] == [[[0, 0]], [[1, 0]]]
    assert texts(figure, "hit label") == ["s11"]
    band = parts(figure, "held_out_alpha")[0]
    to_alpha = band.get_transform() - figure.axes[0].transData
    drawn = to_alpha.transform(band.get_xydata())[:, 0]
    assert drawn == pytest.approx(mixed.held_out_alpha["strong"][of_a].to_numpy())
    assert "same genes: 'twin'" in caption(figure)
    assert "every sample lies on the axis" in caption(plot_set_projection(mixed, "one"))


def test_genes_are_ordered_by_their_share(mixed):
    shares = mixed.axis_shares.query("gene_set == 'noise'").nlargest(3, "share")
    best, *others = shares["gene_id"]
    figure = plot_set_genes(mixed, "noise", top=3, gene_names={best: "TP53"})
    assert texts(figure, "row label") == ["TP53", *others]
    assert texts(figure, "row note")[:3] == [f"{share:.0%}" for share in shares["share"]]
    assert f"3 of 10 genes, with {shares['share'].sum():.0%}" in caption(figure)


def test_annotations_are_joined_by_id(mixed):
    table = pd.DataFrame({"sample_id": mixed.classes.index, "arm": mixed.is_in("a")})[::-1]
    figure = plot_projection(mixed, samples=table, annotate="arm")
    colours = parts(figure, "annotation")[1].get_facecolor()
    assert (colours == colours[0]).all(axis=1).tolist() == [True] * 5 + [False] * 7


@pytest.mark.parametrize("ends", [(AWKWARD, "b"), (2.0, 1.0)])
def test_any_names_and_many_classes_stay_legible(ends):
    classes = [*ends] * 3 + list(range(10, 30))
    result = projected(["a", "b"] * 3 + ["half"] * 20, classes, {AWKWARD: GENES}, ends)
    one_set = [plot(result, AWKWARD) for plot in (plot_set_projection, plot_set_genes)]
    for figure in plot_projection(result), *one_set:
        assert any(label.startswith("rarer classes") for label in texts(figure, "legend label"))
        assert_legible(figure)


def test_a_set_without_an_axis_is_explained(flat):
    figure = plot_projection(flat)
    assert texts(figure, "row label") == ["fine"]
    assert "centroids coincide: 1 set" in caption(figure)
    assert "grey row" in caption(plot_projection(flat, sets="flat"))
    assert "no axis" in caption(plot_set_genes(flat, "flat"))


@pytest.mark.parametrize(
    ("plot", "error", "message"),
    [
        (lambda p: plot_projection(p.alpha), TypeError, "must be a Projection"),
        (lambda p: plot_projection(p.select([])), ValueError, "has no sets"),
        (lambda p: plot_projection(p.select("flat")), ValueError, "coincide in every set"),
        (lambda p: plot_projection(p, sets=[]), ValueError, "sets is empty"),
        (lambda p: plot_projection(p, sets="other"), KeyError, "no set 'other'"),
        (lambda p: plot_projection(p, top=0), ValueError, "top must be at least 1"),
        (lambda p: plot_projection(p, annotate="sex"), KeyError, "no column 'sex'"),
        (lambda p: plot_projection(p, colors={"c": "red"}), ValueError, "the classes are"),
        (lambda p: plot_projection(p, colors={"a": "reed"}), ValueError, "not colours"),
        (lambda p: plot_set_projection(p, "flat"), ValueError, "no axis to draw"),
        (lambda p: plot_set_genes(p, ["fine"]), TypeError, "name of one set"),
    ],
)
def test_bad_input_is_refused(flat, plot, error, message):
    with pytest.raises(error, match=message):
        plot(flat)
