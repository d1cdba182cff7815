import subprocess
import sys

import matplotlib
import pytest
from figure_checks import assert_legible, noise, scores_of, table_of

from setwise.report.figures.pathway_heatmap import plot_pathway_scores
from setwise.report.figures.set_scores import plot_set_scores
from setwise.report.figures.volcano import plot_volcano

NAME = r"_$\oops$"
SCORES = scores_of(noise(4, 1), [NAME], arm=[NAME, "b"] * 2)
TEST = table_of([0.001], names=[NAME])
each_figure = pytest.mark.parametrize(
    "plot",
    [
        lambda: plot_pathway_scores(SCORES, TEST),
        lambda: plot_volcano(TEST),
        lambda: plot_set_scores(SCORES, NAME, "arm"),
    ],
)


@each_figure
def test_figures_save_and_show_with_text_as_typed(plot, tmp_path):
    settings = dict(matplotlib.rcParams.copy().find_all("^(?!backend)"))
    figure = plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    figure.savefig(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(tmp_path / "figure.svg")
    assert f">{NAME}</text>" in (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert dict(matplotlib.rcParams.find_all("^(?!backend)")) == settings


@each_figure
def test_a_users_style_does_not_break_the_layout(plot):
    style = {"font.size": 20, "font.family": "monospace", "figure.autolayout": True}
    with matplotlib.rc_context({**style, "xtick.labelsize": 30, "xtick.major.pad": 20}):
        assert_legible(plot())


def test_pyplot_is_not_imported():
    code = (
        "import sys, pandas; from setwise.report.figures.heatmap import heatmap;"
        "heatmap(pandas.DataFrame([[1]]), color_label='a')._repr_png_();"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
