import numpy as np
import pandas as pd
import pytest
from figure_checks import AWKWARD, assert_legible, caption, noise, parts, pixel_under, texts
from matplotlib import colormaps
from matplotlib.colors import Normalize, TwoSlopeNorm, to_rgba

from setwise.report.colors import MISSING_COLOR
from setwise.report.figures.heatmap import Mark, heatmap
from setwise.report.ordering import MOST_CLUSTERED, by_similarity, groups

VALUES = pd.DataFrame(
    [[-1, 1, -0.9, 0.9], [1, -1, 0.8, np.nan], [-0.8, 0.7, -1, 1]], list("xyz"), list("abcd")
)


def draw(values=VALUES, **options):
    return heatmap(values, color_label="level", **options)


@pytest.mark.parametrize(("column", "row"), ["ax", "bz", "cy", "dy"])
def test_a_cell_has_its_values_colour_beside_its_labels(column, row):
    expected = colormaps["RdBu_r"].with_extremes(bad=MISSING_COLOR)((VALUES[column][row] + 1) / 2)
    assert pixel_under(draw(), column, row) == pytest.approx(expected, abs=0.01)


def test_clustering_joins_similar_rows_and_columns():
    figure = draw()
    assert texts(figure, "row label")[1] != "y"
    assert set(texts(figure, "column label")[:2]) in ({"a", "c"}, {"b", "d"})
    assert len(parts(figure, "column tree")[0].get_segments()) == 3
    assert texts(figure, "legend label") == ["missing"]


def test_the_given_order_can_be_kept():
    figure = draw(cluster_rows=False, cluster_columns=False)
    assert texts(figure, "row label") + texts(figure, "column label") == list("xyzabcd")
    assert not parts(figure, "row tree")


def test_annotations_are_joined_by_id_and_sort_the_columns():
    table = pd.DataFrame({"day": ["d10", None, "d2", "d2"], "n": [0, 0, 2, 1]}, list("dcba"))
    colors = {"day": {"d10": "red"}}
    figure = draw(annotations=table, order_by=["day", "n"], annotation_colors=colors)
    assert texts(figure, "column label") == list("abdc")
    assert not parts(figure, "column tree")
    strip = parts(figure, "annotation")[0].get_facecolor()
    assert list(map(tuple, strip[2:])) == [to_rgba("red"), to_rgba(MISSING_COLOR)]
    keys = dict(zip(texts(figure, "legend label"), parts(figure, "legend key"), strict=True))
    assert to_rgba(keys["d2"].get_color()) == tuple(strip[0])


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        (pd.Series(pd.Categorical(["hi", "lo", None], ["lo", "unused", "hi"])), [1, 0, 2]),
        (pd.Series([10, None, -2], dtype="Int64"), [1, 2, 0]),
        (pd.Series(["b", None, "A"], dtype="string"), [1, 2, 0]),
        (pd.Series([True, False, True]), [1, 0, 1]),
        (pd.Series(["a", 1, None]), [1, 0, 2]),
        (pd.Series([None, None, None]), [0, 0, 0]),
    ],
)
def test_groups_of_any_dtype_put_missing_last(column, codes):
    assert groups(column)[0].tolist() == codes
    figure = draw(VALUES.T.fillna(0), annotations=column.set_axis(list("xyz")).to_frame("kind"))
    assert len(texts(figure, "legend label")) == len(set(codes))


def test_legends_cope_with_many_levels_and_with_numbers():
    table = pd.DataFrame({"donor": [f"d{n % 50}" for n in range(60)], "age": np.arange(60.0)})
    table.loc[0, "age"] = np.nan
    figure = draw(pd.DataFrame(noise(2, 60)), annotations=table)
    assert texts(figure, "legend label")[-2:] == ["37 others", "missing"]
    assert len({key.get_color() for key in parts(figure, "legend key")}) == 15
    assert len(parts(figure, "color bar")) == 2
    assert texts(figure, "column count") == ["60 columns"]
    assert_legible(figure)


def test_marks_and_notes_follow_their_cells():
    figure = draw(
        marks=[Mark("_far", VALUES == 0.7)],
        row_notes=pd.DataFrame({"note": list("XYZ")}),
        norm=TwoSlopeNorm(0.5, -1, 2),
        color_ticks={0: "$ref$", 1: "test"},
    )
    labels = {text.get_text(): text.get_position() for text in figure.texts}
    assert parts(figure, "mark")[0].get_xydata().tolist() == [[labels["b"][0], labels["z"][1]]]
    assert labels["Z"][1] == labels["z"][1]
    assert "_far" in texts(figure, "legend label")
    assert texts(figure, "color bar tick") == ["test", "$ref$"]


@pytest.mark.parametrize("dpi", [72, 100, 300])
def test_long_names_stay_apart_and_inside(dpi):
    names = [f"{AWKWARD}{number}{AWKWARD}" for number in range(12)]
    table = pd.DataFrame({AWKWARD: names}, names)
    figure = draw(pd.DataFrame(noise(12, 12), names, names), annotations=table, title=AWKWARD)
    assert len(set(texts(figure, "row label"))) == 12
    assert_legible(figure, dpi)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (3, 50), (250, 3)])
def test_any_shape_is_legible(shape):
    assert_legible(draw(pd.DataFrame(np.zeros(shape))))


def test_each_of_2000_columns_has_a_pixel():
    figure = draw(pd.DataFrame(noise(3, 2000)), cluster_columns=False)
    (cells,) = parts(figure, "cells")
    corners = cells.get_transform().transform(cells.get_coordinates()[0])
    assert np.diff(corners[:, 0]).min() > 0.999


def test_too_many_to_cluster_are_still_sorted_by_likeness():
    is_high = np.arange(MOST_CLUSTERED + 1) % 2
    values = noise(len(is_high), 3) + 20 * is_high[:, None]
    assert np.count_nonzero(np.diff(is_high[by_similarity(values).places])) == 1
    assert "too many to cluster" in caption(draw(pd.DataFrame(values.T)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": VALUES.iloc[:0]}, "nothing to draw"),
        ({"values": VALUES.fillna(np.inf)}, "infinity"),
        ({"norm": Normalize()}, "vmin"),
        ({"marks": [Mark("far", VALUES.T > 0)]}, "True or False for each"),
        ({"annotations": pd.DataFrame({"kind": [1]}, ["a"])}, "lacks 'b'"),
        ({"annotation_colors": {"kind": {}}}, "colors names 'kind'"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        draw(**options)
