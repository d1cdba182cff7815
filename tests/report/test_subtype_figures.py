import numpy as np
import pandas as pd
import pytest
from cohorts import NAMES, SETS, study
from figure_checks import AWKWARD, assert_legible, caption, parts, texts
from numpy.testing import assert_allclose

import setwise


def evaluation(classes, n_uncalled=0):
    rng = np.random.default_rng(0)
    codes = np.arange(60) % len(classes)
    weights = rng.random((60, len(classes))) + 0.5 * np.eye(len(classes))[codes]
    shares = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), columns=classes)
    calls = shares.add_prefix("p_").assign(
        call=shares.idxmax(axis=1), probability=shares.max(axis=1)
    )
    calls.iloc[:n_uncalled] = np.nan
    return setwise.Evaluation(calls, pd.Series(np.take(classes, codes)), classes)


@pytest.mark.parametrize(
    "plot", [setwise.plot_confusion, setwise.plot_roc, setwise.plot_calibration]
)
@pytest.mark.parametrize(("classes", "n_uncalled"), [([1, 2], 60), ([AWKWARD, "b", "c"], 4)])
def test_figures_are_legible_and_own_up_to_no_calls(plot, classes, n_uncalled):
    figure = plot(evaluation(classes, n_uncalled), title=AWKWARD)
    assert_legible(figure)
    assert f"Samples without a call ({n_uncalled})" in caption(figure)


def test_figures_show_the_evaluations_numbers():
    result = evaluation(["a", "b", "c"], 4)
    counts = texts(setwise.plot_confusion(result), "count")
    assert list(map(int, counts)) == result.confusion.to_numpy().ravel().tolist()
    curves = parts(setwise.plot_roc(result), "curve")
    areas = [np.trapezoid(curve.get_ydata(), curve.get_xdata()) for curve in curves]
    assert_allclose(areas, result.by_class["auc"])
    (points,) = parts(setwise.plot_calibration(result), "accuracy")
    assert_allclose(points.get_xydata(), result.calibration[["probability", "accuracy"]])


def test_missing_genes():
    columns = {"accuracy": [0.8, 0.4], "low": [0.7, 0.3], "high": [0.9, 0.5]}
    figure = setwise.plot_missing_genes(pd.DataFrame({**columns, "share_called": [1, 0.6]}, [0, 9]))
    assert_legible(figure)
    assert_allclose(parts(figure, "accuracy")[0].get_xydata(), [[0, 0.8], [9, 0.4]])
    assert_allclose(parts(figure, "share called")[0].get_ydata(), [1, 0.6])


def test_the_heatmap_has_each_sets_genes_and_groups_the_subtypes():
    values, samples = study()
    values = values.iloc[:48].copy()
    values.loc["s3", "g0":"g4"] = np.nan
    sets = {"immune": SETS["immune"], AWKWARD: [*SETS["stroma"], "g0", "absent"]}
    found = setwise.discover_subtypes(values, sets, samples["cohort"], names=NAMES)
    figure = setwise.plot_subtypes(found)
    assert_legible(figure)
    assert len(texts(figure, "row label")) == 13
    assert figure.get_figwidth() < 16
    ordered = found.labels[texts(figure, "column label")]
    assert ordered[:-1].is_monotonic_increasing
    assert ordered.index[-1] == "s3"
