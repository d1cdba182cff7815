import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from figure_checks import AWKWARD, assert_legible, caption, noise, parts, scores_of, texts
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb

import setwise
from setwise.report.colors import SEQUENTIAL

CORNERS = np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]])


def cells_of(values, spots=None, method="ucell", **options):
    embeddings = {} if spots is None else {"X_pca": spots[::-1], "X_umap": spots}
    return replace(
        scores_of(values, method=method, **options), is_cells=True, embeddings=embeddings
    )


def corner_colors(figure, gid="scores"):
    """As drawn, in the order of CORNERS."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255
    box = parts(figure, gid)[0].get_window_extent().padded(-5)
    x, y = (box.min + CORNERS * box.size).astype(int).T
    return image[y, x]


def assert_colors(drawn, expected):
    np.testing.assert_allclose(drawn, list(map(to_rgb, expected)), atol=0.01)


def test_cells_lie_where_they_belong_and_overlaps_show_their_mean():
    scores = cells_of([[0], [1], [np.nan], [0], [0.8]], CORNERS[[0, 1, 2, 3, 3]])
    figure = setwise.plot_embedding(scores, "set0")
    assert_colors(corner_colors(figure), [SEQUENTIAL[0], SEQUENTIAL[-1], "#BBBBBB", SEQUENTIAL[2]])
    assert "5 cells on X_umap" in caption(figure) and "Grey" in caption(figure)


def test_an_annotation_is_the_first_panel():
    scores = cells_of(noise(4, 5), CORNERS, "gsva", names=[*"abcd", AWKWARD], kind=[*"xyyx"])
    colors = {"x": "red", "y": "blue"}
    figure = setwise.plot_embedding(scores, scores.gene_sets, annotate="kind", colors=colors)
    assert_colors(corner_colors(figure, "annotation"), ["red", "blue", "blue", "red"])
    assert texts(figure, "panel title")[:2] == ["kind", "a"]
    assert any(tick.startswith("\N{MINUS SIGN}") for tick in texts(figure, "color bar tick"))
    assert_legible(figure)


@pytest.mark.parametrize("form", ["png", "pdf", "svg"])
def test_many_cells_make_a_small_file(form):
    scores, saved = cells_of(noise(50_000, 1), noise(50_000, 2), "ssgsea"), io.BytesIO()
    setwise.plot_embedding(scores, "set0").savefig(saved, format=form)
    assert 20_000 < saved.tell() < 300_000


def test_the_caption_names_the_method():
    figure = setwise.plot_embedding(cells_of(noise(4, 1), CORNERS, "module_scores"), "set0")
    assert caption(figure).startswith("Module scores (z) of 4 cells")


def test_coordinates_of_ones_own():
    scores = cells_of([[0], [1], [0], [0], [1]])
    spots = pd.DataFrame([*CORNERS, [np.nan, 0]], scores.samples["sample_id"])
    figure = setwise.plot_embedding(scores, "set0", spots[::-1])
    assert_colors(corner_colors(figure), [SEQUENTIAL[place] for place in (0, -1, 0, 0)])
    assert "Without coordinates: 1 cell" in caption(figure)
    with pytest.raises(KeyError, match="no embedding"):
        setwise.plot_embedding(scores, "set0")
    with pytest.raises(ValueError, match="each of the 5 cells"):
        setwise.plot_embedding(scores, "set0", CORNERS)


@pytest.mark.parametrize(
    ("method", "scale", "is_signed"),
    [("ucell", "auto", False), ("ucell", "center", True), ("gsva", "auto", True)],
)
def test_non_negative_scores_get_a_scale_from_zero(method, scale, is_signed):
    figure = setwise.plot_pathway_scores(cells_of(abs(noise(60, 3)), method=method), scale=scale)
    assert (texts(figure, "color bar tick")[-1] != "0") == is_signed
    assert "60 cells" in [text.get_text() for text in figure.texts]


@pytest.mark.parametrize("donor", [None, "donor"])
def test_markers_run_down_the_diagonal(donor):
    order, values = np.arange(600), noise(600, 4) / 10
    values[order % 3 == 0, 2] += 1
    values[order % 3 == 1, 0] += 1
    values[:, [1, 3]] = 0
    scores = cells_of(values, kind=np.array(["a", "b", AWKWARD])[order % 3], donor=order % 4)
    figure = setwise.plot_markers(setwise.find_markers(scores, "kind", donor=donor))
    assert texts(figure, "row label") == ["set2", "set0"]
    (dots,) = parts(figure, "dots")
    is_large = [False, True, False, False, False, True]
    assert (dots.get_sizes() > 100).tolist() == is_large
    assert np.greater(dots.get_linewidths(), 1).tolist() == (is_large if donor else [False] * 6)
    assert ("no p-values" in caption(figure)) == (donor is None)
    assert "No set reaches" in caption(figure)
    assert_legible(figure)


def test_markers_of_nothing_are_drawn_as_such():
    markers = setwise.find_markers(cells_of(np.zeros((6, 2)), kind=[*"ababab"]), "kind")
    assert "No set reaches an AUC of 0.55 in 'a', 'b'" in caption(setwise.plot_markers(markers))
    with pytest.raises(ValueError, match="no column 'auc'"):
        setwise.plot_markers(markers.drop(columns="auc"))
