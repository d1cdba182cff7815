"""What the pages say: headlines, placements, what is left out, and the methods."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from compared import CONTRAST, SAMPLES, SETS, comparison, log_values, with_absent_genes
from experiment import SAMPLES as KINDS
from experiment import SETS as KIND_SETS
from experiment import simulated_counts
from reported import Page, classified, contrast_table, given_scores, pipelines, scores

import setwise
from setwise.report.findings import p_text
from setwise.report.wording import condition_name, in_a_row, setting_texts, signed
from setwise.workflows.subtypes import Assessment


def test_the_headline_names_the_best_set_and_its_side():
    table, text = comparison().table, Page(comparison()).text
    best = table.iloc[0]
    p_value = p_text(best["adjusted_specific_p_value"])
    side = "higher" if best["effect"] > 0 else "lower"
    assert (
        f"Findings {best.name} is {side} with drug than with placebo (effect "
        f"{signed(best['effect'])}, adjusted specific p {p_value})"
    ) in text


@pytest.mark.parametrize(
    ("contrast", "words"),
    [
        (("arm", "drug", "placebo"), "raised is higher with drug than with placebo"),
        (("arm", "placebo", "drug"), "raised is lower with placebo than with drug"),
        (("treated", "yes", "no"), "raised is higher with treated = yes than with treated = no"),
        ("dose", "raised is higher with increasing dose"),
        ("arm", "raised differs with arm (adjusted"),
    ],
)
def test_the_side_follows_the_contrast(contrast, words):
    is_treated = SAMPLES["arm"] == "drug"
    samples = SAMPLES.assign(
        treated=np.where(is_treated, "yes", "no"), dose=is_treated + np.linspace(0, 0.1, 15)
    )
    sets = {"raised": SETS["from0"], "flat": SETS["from900"]}
    assert words in Page(setwise.compare(log_values(), sets, contrast, samples=samples)).text


def test_without_a_difference_no_set_leads_the_page():
    assert "Findings arm: drug minus placebo: 0 of" in Page(comparison(0)).text


def test_a_plain_test_gives_effects_and_p_values():
    effect = contrast_table().at["up", "effect"]
    assert (
        f"up is higher (effect {signed(effect)}, adjusted p"
        in Page(scores(), test=contrast_table()).text
    )


def projected(kinds, change=6.0, seed=0):
    """Twelve sets of ten genes. A stray is halfway along the axis, and far off it."""
    along = {"a": 0, "b": 1, "half": 0.5, "stray": 0.5, "as b": 1, "more": 2}
    values = np.random.default_rng(seed).normal(size=(len(kinds), 120))
    values += change * np.array([along[kind] for kind in kinds])[:, None]
    values[np.array(kinds) == "stray"] += np.tile([8, -8], 60)
    frame = pd.DataFrame(values).add_prefix("g").rename("s{}".format)
    sets = {f"set{n}": frame.columns[10 * n :][:10] for n in range(12)}
    classes = [{"a": "well", "b": "ill"}.get(kind, "other") for kind in kinds]
    return setwise.project(frame, sets, classes, reference="well", test="ill")


def test_strays_and_samples_of_a_third_kind_are_placed():
    result = projected(["a", "b"] * 6 + ["half", "stray", "stray", "as b", "more"])
    page, alpha = Page(result), result.alpha.median(axis=1)
    assert "well nor ill in most of the top 12 sets: s13 (in 12), s14 (in 12) and s16" in page.text
    assert (
        f"Labelled other, by median alpha over the top 12 sets: s12 ({alpha['s12']:.2f}) is "
        f"between the two; s15 ({alpha['s15']:.2f}) is near ill; "
    ) in page.text
    assert "are like neither class" in page.text
    assert all("s13, s14" in names for names in page.table()["Like neither"])
    ids = np.array(page.view["samples"]["ids"])
    marks = np.array(page.view["details"]["marks"], bool)
    assert all({"s13", "s14"} <= set(ids[own]) for own in marks)
    assert not any("s12" in ids[own] for own in marks)
    others = page.view["figures"][1]["series"][1]
    assert dict(zip(others["notes"], others["y"], strict=True))["s13"] == 100
    assert "best separates ill from well (held-out accuracy 100%" in page.text
    assert "No set separates" not in page.text


@pytest.mark.parametrize("seed", range(5))
def test_noise_has_no_stray_and_gets_a_caution(seed):
    text = Page(projected(["a", "b"] * 5, change=0, seed=seed)).text
    assert "of the top 12 sets: no sample" in text
    assert "No set separates the two classes significantly" in text
    assert "but not significantly" in text


def test_a_pipeline_counts_its_genes_by_side():
    result = pipelines()["trt", "ctl"]
    calls, text = result.genes["call"].value_counts(), Page(result).text
    assert f"{calls['up']} genes higher and {calls['down']} lower with trt than with ctl" in text
    assert "1 set: more than 30 usable genes too large (40 genes)" in text


def test_left_out_sets_have_their_titles_and_the_limit():
    hallmarks = setwise.load_gene_sets("hallmark")
    values = np.random.default_rng(0).normal(8, 1, (4, len(hallmarks.vocabulary)))
    frame = pd.DataFrame(values, list("abcd"), hallmarks.vocabulary)
    text = Page(setwise.score(frame, "hallmark", min_size=35)).text
    n_genes = len(hallmarks["HALLMARK_NOTCH_SIGNALING"])
    assert f"fewer than 35 usable genes Notch signaling ({n_genes} genes)" in text


def test_missing_scores_are_named_with_their_reason():
    values = np.array([[1, np.nan], [2, 3], [4, 5]])
    text = Page(given_scores(values)).text
    assert "for regulation of the process with the number 0000001 (1 sample); in s0." in text
    assert "both inside and outside the set" in text
    assert "every gene of the set" in Page(given_scores(values, "combined_z_scores")).text


def test_sets_with_gaps_go_by_their_titles():
    result = with_absent_genes()
    sets = setwise.GeneSets(result.scores.gene_sets, {"from1200": "Absent on the drug"})
    titled = replace(result, scores=replace(result.scores, gene_sets=sets))
    assert "follow the groups in Absent on the drug: " in Page(titled).text


def test_the_methods_of_a_comparison_hold_the_whole_question():
    text = Page(comparison()).text
    for words in (
        f"setwise {setwise.__version__}. Values were used as supplied.",
        f"Scores of {len(SETS)} sets (30 genes in the data) were computed in 15 samples",
        "with a Gaussian kernel.",
        "the design ~ donor + arm",
        "drug (n = 5)",
        "(arm: drug minus placebo)",
        "with a trend over their means",
        f"contrast = {', '.join(CONTRAST)}",
    ):
        assert words in text
    assert "at = " not in text and "None" not in text and "voom" not in text


def test_the_methods_name_options_that_are_not_the_defaults():
    result = setwise.score(simulated_counts(), KIND_SETS, kernel="poisson", exponent=0.5)
    text = Page(result).text
    assert "with a Poisson kernel and exponent set to 0.5." in text
    assert "a tenth of the samples" in text and "log-CPM" not in text


def test_the_methods_tell_of_a_reference(tmp_path):
    path = tmp_path / "reference.npz"
    with pytest.warns(UserWarning, match="exact values"):
        setwise.score(log_values(), SETS, save_reference=path, exact_reference=True)
    assert "reference cohort of 15," in Page(setwise.score(log_values()[:2], reference=path)).text


def test_the_methods_of_a_pipeline_hold_every_stage():
    text = Page(pipelines()["trt", "ctl"]).text
    for words in ("log-CPM", "by voom", "Young et al.", "ctl (n = 4) to that of trt (n = 4)"):
        assert words in text
    nothing = setwise.gsepd(
        simulated_counts(change=0), KIND_SETS, ("kind", "trt", "ctl"), samples=KINDS
    )
    assert "V-measure (" not in Page(nothing).text


def test_calls_say_what_the_model_is(tmp_path):
    model, values, _ = classified()
    model.save(tmp_path / "model.json.gz")
    text = Page(model.load(tmp_path / "model.json.gz"), values=values).text
    assert "trained on 60 samples" in text
    assert "cold (n = 20) and hot (n = 20). It reads a panel of 12 genes." in text
    assert "an ensemble of 3 XGBoost models" in text and "more than 50% of the panel" in text
    assert "laboratory" not in text


def test_an_evaluation_names_its_weak_spots():
    model, values, _ = classified()
    values = values.drop("p60")
    labels = pd.Series(model.predict(values), values.index)
    text = Page(setwise.evaluate(model, values, labels)).text
    assert "29 of 29 samples called right" in text
    assert "confusion:" not in text and "worst" not in text

    relabelled = labels.index[labels == "hot"][:3]
    labels[relabelled] = "cold"
    cohorts = np.where(labels.index.isin([*relabelled, labels.index[labels == "hot"][0]]), "w", "e")
    text, n_cold = (
        Page(setwise.evaluate(model, values, labels, cohorts)).text,
        sum(labels == "cold"),
    )
    assert f"3 of the {n_cold} samples labelled cold were called hot, of 3 mistakes in all" in text
    assert "The worst cohort is w, with 25% of 4 samples right (5% to 70%); then e 100%." in text
    assert "The worst class is cold" in text


def test_an_assessment_shows_accuracy_by_missing_genes():
    model, values, labels = classified()
    by_missing = setwise.accuracy_by_missing(model, values, labels, [0, 3, 6], n_repeats=2)
    evaluation = setwise.evaluate(model, values, labels)
    page = Page(Assessment("the saved model", model, evaluation, by_missing))
    none, some, half = (f"{share:.0%}" for share in by_missing["accuracy"])
    assert f"accuracy is {none} with none, {some} with 3 and {half} with 6 hidden" in page.text
    assert "Accuracy is 0% in the 1 sample with genes of the panel missing" in page.text
    assert page.view["figures"][-1]["series"][0]["x"] == [0, 3, 6]
    assert "called by the saved model" in page.text


def test_lists_levels_and_settings_as_text():
    assert [in_a_row("abcd"[:n], 3) for n in range(5)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 1 more",
    ]
    assert [condition_name("day", level) for level in (7.0, "rest")] == ["day = 7", "rest"]
    settings = {"at": {}, "most": None, "seed": 0, "where": {"day": [0, 7]}}
    assert setting_texts(settings) == {"seed": "0", "where": "day: 0, 7"}


def test_the_methods_count_the_calls_and_say_why_some_are_refused():
    model, values, labels = classified()
    text = Page(model, values=values).text
    assert "called for 29 of 30 samples" in text and "training samples got no call" not in text
    rare = setwise.SubtypeClassifier(**model.get_params())
    rare.fit(values[1:], ["rare", *labels[2:]])
    assert "under 4 training samples got no call" in Page(rare, values=values).text
