import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from experiment import SAMPLES, SETS, simulated_counts
from numpy.testing import assert_allclose
from reported import ODD, Page, classified, contrast_table, given_scores, pipelines, scores

import setwise
from setwise.subtypes.wording import explanation_in_words

FOUR_DIGITS = {"rtol": 6e-4}


def test_scores_are_ranked_by_spread_and_open_to_their_samples_and_genes():
    page, frame = Page(scores()), scores().to_frame()
    table, details = page.table(), page.view["details"]
    assert list(table.index) == list(frame.std().sort_values(ascending=False, kind="stable").index)
    assert_allclose(table["SD"], frame.std()[table.index], rtol=1e-6)
    assert_allclose(table["Mean"], frame.mean()[table.index], rtol=1e-6)
    expected = frame.loc[page.view["samples"]["ids"], table.index].T
    assert_allclose(details["layers"]["GSVA score"], expected, **FOUR_DIGITS)
    members = np.split(np.array(details["genes"])[details["members"]], details["offsets"][1:-1])
    assert list(map(tuple, members)) == [scores().gene_sets[name] for name in table.index]
    assert "1 set: none of its genes is in the data unmatched" in page.text
    assert "Haenzelmann" in page.text
    assert f"setwise {setwise.__version__}" in page.text


def test_a_test_gives_the_findings_the_table_and_the_figures():
    test = contrast_table()
    page = Page(scores(), test=test)
    table, (heatmap, volcano) = page.table(), page.view["figures"]
    n_hits = (test["adjusted_p_value"] <= 0.05).sum()
    assert f"kind: trt minus ctl: {n_hits} of 104 sets differ" in page.text
    assert table["p"].is_monotonic_increasing
    assert list(table["Adjusted p"]) == list(test["adjusted_p_value"][table.index])
    assert list(table.index[heatmap["row_links"]]) == heatmap["row_labels"]
    expected = scores().to_frame().loc[page.view["samples"]["ids"], heatmap["row_labels"]].T
    assert_allclose(heatmap["values"], expected, **FOUR_DIGITS)
    _, down, up = volcano["series"]
    assert len(down["x"]) + len(up["x"]) == n_hits
    assert ODD in table.index[down["links"]]
    assert_allclose(up["x"], table["Effect"].iloc[up["links"]], **FOUR_DIGITS)


def test_samples_are_grouped_first_by_the_factor_tested():
    ids = scores().samples["sample_id"]
    more = pd.DataFrame({"sample_id": ids, "batch": ["a", "b", None] * 4, "age": range(12)})
    samples = Page(scores(), test=contrast_table(), samples=more).view["samples"]
    kind, batch = samples["groupings"]
    assert [kind["levels"][code] for code in kind["codes"]] == [id_[:3] for id_ in samples["ids"]]
    assert batch["levels"] == ["a", "b", "missing"]


def test_an_f_test_has_no_volcano():
    page = Page(scores(), test=contrast_table("kind"))
    assert [figure["kind"] for figure in page.view["figures"]] == ["heatmap"]
    assert "moderated F" in page.text


def test_each_cell_type_gets_its_own_test():
    tests = {"B": contrast_table(seed=1), "T": contrast_table()}
    page = Page({"T": scores(), "B": scores(1)}, test=tests)
    assert [page.table(n)["p"].min() for n in (0, 1)] == [tests[k]["p_value"].min() for k in "TB"]


def test_signed_rank_scores_are_cited_and_centred_in_the_heatmap():
    page = Page(given_scores(np.random.default_rng(0).random((5, 4)), "singscore"))
    assert "Foroutan" in page.text
    assert_allclose(np.mean(page.view["figures"][0]["values"], axis=1), 0, atol=1e-4)


@pytest.mark.parametrize(("method", "author"), [("ucell", "Andreatta"), ("aucell", "Aibar")])
def test_non_negative_scores_are_cited_and_drawn_from_zero(method, author):
    values = np.random.default_rng(0).random((5, 4))
    page = Page(given_scores(values, method))
    heatmap = page.view["figures"][0]
    assert author in page.text and heatmap["scale"]["ticks"][0][0] == 0
    assert_allclose(np.sort(heatmap["values"], None), np.sort(values, None), rtol=1e-3)


def test_missing_scores_stay_missing():
    values = np.array([[1, np.nan, np.nan], [2, np.nan, 5], [4, np.nan, np.nan]])
    page = Page(given_scores(values))
    assert "Missing: 5 of the 9 scores" in page.text
    assert_allclose(page.table()["Mean"], [7 / 3, np.nan, 5], rtol=1e-6)
    assert page.view["details"]["layers"]["GSVA score"][1] == [None] * 3


def test_a_pipeline_shows_its_ranking_advice_and_axis():
    result = pipelines()["trt", "ctl"]
    page, projection = Page(result), result.projection
    assert all(line in page.text for line in result.advice)
    assert list(page.table().index) == list(result.ranking.index)
    assert f"{result.n_eligible - len(result.ranking)} sets: not enriched" in page.text
    details, ids = page.view["details"], page.view["samples"]["ids"]
    held_out = np.array(details["layers"]["Held-out alpha"], float)
    assert_allclose(held_out, projection.held_out_alpha.loc[ids].T, **FOUR_DIGITS)
    differences = np.array(details["differences"])[details["members"]]
    assert_allclose(differences, projection.axis_shares["difference"], **FOUR_DIGITS)
    assert len({"up", "twin"} & set(page.view["figures"][0]["row_labels"])) == 1


def test_a_pipeline_that_finds_nothing_says_what_to_try():
    counts = simulated_counts(change=0)
    page = Page(setwise.gsepd(counts, SETS, ("kind", "trt", "ctl"), samples=SAMPLES))
    assert "No gene is differential" in page.text
    assert page.table().empty


def test_a_projection_alone_and_several_contrasts():
    assert (
        "12 samples placed between ctl and trt" in Page(pipelines()["trt", "ctl"].projection).text
    )
    page = Page(pipelines())
    assert len(page.views) == 3
    assert "trt vs mid" in page.text


def test_calls_come_least_sure_first_with_their_reasons():
    model, values, _ = classified()
    page, calls = (
        Page(model, values=values.drop(columns="g5")),
        model.calls(values.drop(columns="g5")),
    )
    table, details = page.table(), page.view["details"]
    assert (table.index[0], table["Call"].iloc[0], details["reasons"][0]) == (
        "p60",
        "(no call)",
        None,
    )
    assert table["Probability"][1:].is_monotonic_increasing
    expected = calls.loc[table.index, [f"p_{label}" for label in details["classes"]]]
    assert_allclose(np.array(details["probabilities"], float), expected, rtol=1e-6)
    for sample, bars in zip(table.index[1:], details["reasons"][1:], strict=True):
        explanation = model.explain(values.loc[sample].drop("g5"))
        findings = explanation_in_words(explanation, len(explanation))["finding"]
        assert bars["labels"][0] == findings.iloc[0]
        assert any(" higher than " in label for label in bars["labels"])
        assert not any("bin(" in label for label in bars["labels"])
        expected = explanation.groupby("kind").head(4)["weight"]
        assert_allclose(bars["values"], expected, **FOUR_DIGITS)
    assert "29 of 30 samples called" in page.text
    assert "1 gene: in the panel, but not in the data g5" in page.text


def test_one_sample_is_called_in_the_headline():
    model, values, _ = classified()
    (call,) = model.predict(values.loc[["p63"]])
    assert (
        f"p63 is called {call}, with a probability of" in Page(model, values=values.loc["p63"]).text
    )
    assert "0 of 1 sample called" in Page(model, values=values.loc["p60"]).text


def test_an_evaluation_shows_wrong_calls_first():
    model, values, labels = classified()
    evaluation = setwise.evaluate(model, values, labels, ["east", "west"] * 15)
    page = Page(evaluation)
    table, (confusion, roc, calibration) = page.table(), page.view["figures"]
    assert f"{evaluation.is_right.sum()} of 30 samples called right" in page.text
    assert set(table.index[: (~evaluation.is_right).sum()]) == set(
        labels.index[~evaluation.is_right]
    )
    assert list(table["Label"]) == list(labels[table.index])
    assert confusion["cell_texts"] == evaluation.confusion.astype(str).to_numpy().tolist()
    areas = [np.trapezoid(curve["y"], curve["x"]) for curve in roc["series"]]
    assert_allclose(areas, evaluation.by_class["auc"], atol=1e-3)
    assert_allclose(
        calibration["series"][0]["y"], evaluation.calibration["accuracy"], **FOUR_DIGITS
    )


def test_names_never_become_markup():
    page = Page({ODD: scores()}, title=ODD, messages=[ODD, f"warning: {ODD}"], settings={ODD: ODD})
    assert "<img" not in page.source
    assert "<!--" not in page.source
    assert page.source.count("</script>") == 2
    assert f"Warning: {ODD}" in page.text
    assert ODD in page.table().index


def test_the_page_names_no_folder_and_no_address(tmp_path):
    counts = tmp_path / "private" / "counts.tsv"
    page = Page(scores(), inputs=[counts], messages=[f"read {counts}"], settings={"table": counts})
    assert "private" not in page.source
    assert "read counts.tsv" in page.text
    assert "default-src &#39;none&#39;" in page.source
    # The one address names the XML of a workbook, and is never asked for.
    assert not re.search(r"https?:(?!//schemas.openxmlformats.org)|url\(", page.source)


def test_the_file_is_written_whole_or_not_at_all(tmp_path):
    path = tmp_path / "new" / "report.html"
    setwise.write_report(path, scores())
    with pytest.raises(KeyError, match="no scores"):
        setwise.write_report(path, scores(), test=contrast_table().rename({"up": "other"}))
    assert path.read_text(encoding="utf-8") == Page(scores()).source
    assert list(path.parent.iterdir()) == [path]


def test_arguments_that_do_not_fit_are_refused():
    with pytest.raises(TypeError, match="not DataFrame"):
        Page(contrast_table())
    with pytest.raises(ValueError, match="no result"):
        Page({})
    with pytest.raises(ValueError, match="the results' keys, 'T'"):
        Page({"T": scores()}, test=contrast_table())
    with pytest.raises(ValueError, match="no use for 'test'"):
        Page(pipelines()["trt", "ctl"], test=contrast_table())
    with pytest.raises(ValueError, match="needs values="):
        Page(setwise.SubtypeClassifier())


def test_pages_of_scores_and_projections_need_no_slow_import():
    code = """
import sys, numpy as np, pandas as pd, setwise
from setwise.report.html.write import report_content
values = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 9)), columns=list("abcdefghi"))
sets = {"one": list("abc"), "two": list("def")}
report_content(setwise.gsva(values, sets))
report_content(setwise.project(values, sets, list("xxxyyy"), reference="x", test="y"))
print({"sklearn", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ("log_cpm", "log-CPM with TMM"),
        ("log_cp10k", "a total of 10,000"),
        ("log2", "log2(x + 1)"),
        ("log2_intensities", "0 taken as missing"),
    ],
)
def test_the_methods_say_how_the_values_were_transformed(values, words):
    given = given_scores(np.eye(3))
    result = setwise.PathwayScores(
        given.scores, given.samples, given.gene_sets, "gsva", {"values": values}
    )
    assert words in Page(result).text
    assert words not in Page(given).text


@pytest.mark.parametrize(
    ("contrast", "factor"),
    [(("arm: x", "b", "a"), "arm: x"), ("arm: x", "arm: x"), ("age", "age"), ([0, 1, 0, 0], None)],
)
def test_the_factor_tested_is_found_whatever_its_name(contrast, factor):
    columns = {"batch": list("uv") * 6, "arm: x": list("aabb") * 3, "age": [1, 2, 4] * 4}
    result = given_scores(np.random.default_rng(0).normal(size=(12, 5)), **columns)
    test = setwise.fit_linear_model(result, "~ batch + `arm: x` + age").test(contrast)
    assert test.attrs["factor"] == factor
    assert Page(result, test=test).view["samples"]["groupings"][0]["name"] == (factor or "batch")
