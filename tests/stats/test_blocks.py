"""Repeated measures: against limma, against literal formulas, on null data, and the refusals."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from reference_data import DATA
from studies import compared

import setwise
from setwise import fit_linear_model
from setwise.messages import collecting_notes
from setwise.projection.differential import pydeseq2_test
from setwise.stats.block_correlation import feature_correlations
from setwise.stats.blocks import Blocks
from setwise.stats.design import as_design
from setwise.stats.formula import parse_formula, with_block

with gzip.open(DATA / "reference/linear-model/blocks.jsonl.gz") as lines:
    CASES = {case["name"]: case for case in map(json.loads, lines)}
GROUPS = ("group", "old", "young")
BLOCKED = "~ group + visit + (1|subject)"
NESTED = "~ group + group:C(number) + group:visit"
UNEQUAL = [1, 2, 4, 3, 2, 1, 3, 4, 2, 2, 3]


def study(sizes=(2,) * 12, n_old=6, n_features=60, correlation=0.6, seed=0):
    """Null values, and their samples."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    samples = pd.DataFrame(
        {
            "sample_id": [f"s{number}" for number in range(len(subject))],
            "subject": [f"p{number}" for number in subject],
            "group": np.where(subject < n_old, "old", "young"),
            "number": np.where(subject < n_old, subject, subject - n_old) + 1,
            "visit": [f"v{visit}" for size in sizes for visit in range(size)],
            "age": rng.uniform(20, 80, len(sizes))[subject],
        }
    )
    values = correlation**0.5 * rng.normal(size=(len(sizes), n_features))[subject]
    values += (1 - correlation) ** 0.5 * rng.normal(size=values.shape)
    return values * np.sqrt(4 / rng.chisquare(4, n_features)), samples


def literal_fit(y, design, codes, weights, correlation):
    """Coefficients, their unscaled covariance, the residual variance and the REML deviance."""
    kept = ~np.isnan(y) & (weights > 0)
    y, design, codes, weights = y[kept], design[kept], codes[kept], weights[kept]
    matrix = correlation * (codes[:, None] == codes) + (1 - correlation) * np.eye(len(y))
    precision = np.linalg.inv(matrix / np.sqrt(np.outer(weights, weights)))
    unscaled = np.linalg.inv(design.T @ precision @ design)
    coefficients = unscaled @ design.T @ precision @ y
    residuals, df = y - design @ coefficients, len(y) - design.shape[1]
    variance = residuals @ precision @ residuals / df
    determinants = np.linalg.slogdet(precision)[1] + np.linalg.slogdet(unscaled)[1]
    return coefficients, unscaled, variance, df * np.log(variance) - determinants


@pytest.mark.parametrize("name", [name for name in CASES if name != "many gaps"])
def test_as_limma(name):
    case = CASES[name]
    samples = pd.DataFrame({key: case[key] for key in ("subject", "group", "visit", "age")})
    samples.insert(0, "sample_id", [f"s{number}" for number in samples.index])
    values, weights, counts = (
        np.reshape(case[key], (len(samples), -1)) if key in case else None
        for key in ("values", "value_weights", "counts")
    )
    design = with_block(case["formula"], "subject")
    if counts is None:
        fit = fit_linear_model(values, design, samples, weights=weights, trend=case["trend"] == [1])
    else:
        frame = pd.DataFrame(counts, samples["sample_id"]).add_prefix("g")
        cube = setwise.Cube.from_bulk(frame, samples)
        fit = setwise.limma_voom(cube, design, expression_filter=False)
    table = fit.test(("group", 2, 1))
    assert_allclose(fit.correlation, case["correlation"][0], rtol=0, atol=1e-4)
    assert_allclose(table["effect"], case["logFC"], rtol=0, atol=1e-3)
    assert_allclose(table["t"], case["t"], rtol=0, atol=1e-3)
    assert_allclose(table["p_value"], case["P.Value"], rtol=1e-3)
    if "visit_p" in case:
        assert_allclose(fit.test("visit")["p_value"], case["visit_p"], rtol=1e-3)


def test_with_many_gaps_no_estimate_is_less_likely_than_limmas():
    case = CASES["many gaps"]
    values, codes = np.reshape(case["values"], (16, -1)), np.array(case["subject"]) - 1
    design, theirs = np.column_stack([np.ones(16), case["group"]]), np.array(case["correlations"])
    ours = feature_correlations(values, design, Blocks(codes))
    assert np.array_equal(np.isnan(ours), np.isnan(theirs))
    assert np.nanmedian(np.abs(ours - theirs)) < 1e-4
    for place in np.flatnonzero(np.abs(ours - theirs) > 1e-3):
        own, other = (
            literal_fit(values[:, place], design, codes, np.ones(16), found[place])[3]
            for found in (ours, theirs)
        )
        assert own < other


@pytest.mark.parametrize("seed", range(6))
def test_fits_follow_the_formulas(seed):
    rng = np.random.default_rng(seed)
    values, samples = study(rng.integers(1, 5, 16), 7, 12, seed=seed)
    order = rng.permutation(len(values))
    values, samples = values[order], samples.iloc[order]
    weights = rng.uniform(0.2, 3, values.shape) * (rng.random(values.shape) > 0.05)
    weights = weights if seed % 2 else None
    if seed % 3:
        values[:, ::2][rng.random((len(values), 6)) < 0.1] = np.nan
    fit = fit_linear_model(values, "~ group + age + (1|subject)", samples, weights=weights)
    design, blocks = fit.design.to_numpy(), Blocks.of(samples[["subject"]])
    found, t = feature_correlations(values, design, blocks, weights), fit.test("age")["t"]
    grid = np.linspace(0.01 - 1 / (blocks.sizes.max() - 1), 0.99, 40)
    for place, y in enumerate(values.T):
        given = y, design, blocks.codes, np.ones(len(y)) if weights is None else weights[:, place]
        coefficients, unscaled, variance, _ = literal_fit(*given, fit.correlation)
        assert_allclose(fit.coefficients.iloc[place], coefficients)
        assert_allclose(fit.variances["residual"][place], variance)
        error = np.sqrt(unscaled[2, 2] * fit.variances["posterior"][place])
        assert_allclose(t[place], coefficients[2] / error)
        least = min(literal_fit(*given, correlation)[3] for correlation in grid)
        assert literal_fit(*given, found[place])[3] < least + 1e-6


@pytest.mark.parametrize("correlation", [0, 0.6])
@pytest.mark.parametrize(("sizes", "n_old"), [([2] * 12, 6), ([2] * 12, 3), (UNEQUAL, 4)])
def test_null_studies_are_calibrated(sizes, n_old, correlation):
    values, samples = study(sizes, n_old, 20_000, correlation)
    fit = fit_linear_model(values, BLOCKED, samples)
    assert abs(fit.correlation - correlation) < 0.03
    for contrast in (GROUPS, "visit"):
        assert 0.04 < (fit.test(contrast)["p_value"] < 0.05).mean() < 0.06


def test_features_without_information_are_passed_over():
    values, samples = study()
    odd = np.column_stack([np.full((24, 3), [0, 7.3, np.nan]), values[:, :2]])
    odd[::2, 3], odd[2:, 4] = np.nan, np.nan
    expected = fit_linear_model(values, BLOCKED, samples).correlation
    fit = fit_linear_model(np.hstack([values, odd]), BLOCKED, samples)
    assert_allclose(fit.correlation, expected)


def test_the_fit_says_its_block():
    values, samples = study()
    with collecting_notes() as notes:
        fit = fit_linear_model(values, BLOCKED, samples)
    assert f"(1|subject) have a correlation of {fit.correlation:.2f}" in notes[0]
    assert fit.variables == ["group", "subject", "visit"]
    assert list(fit.design) == ["Intercept", "group[T.young]", "visit[T.v1]"]
    assert fit_linear_model(values, "~ visit", samples).correlation is None
    same = fit_linear_model(values, "~ (1|group:number) + group + visit", samples)
    assert_frame_equal(same.test(GROUPS), fit.test(GROUPS))


def test_a_refit_as_a_factor_keeps_the_block():
    values, samples = study([3] * 8, 4)
    samples["time"] = [0, 2, 8] * 8
    tables = [
        fit_linear_model(values, f"~ group * {time} + (1|subject)", samples, trend=True).test(
            ("time", 2, 0), at={"group": "old"}
        )
        for time in ("time", "C(time)")
    ]
    assert_frame_equal(*tables)


@pytest.mark.parametrize("name", ["subject", "a b", "1", "x`) + (y", "a|b", "a\\", "a:b", "log"])
def test_any_column_can_be_the_block(name):
    formula = with_block("~ visit - 1", name)
    assert parse_formula(formula).block == (name,)
    assert parse_formula(formula).terms == parse_formula("~ 0 + visit").terms
    assert with_block(formula, name) == formula


@pytest.mark.parametrize(
    ("design", "dropped"),
    [(NESTED, []), (NESTED, ["subject"]), ("~ group * visit", []), ("~ group + visit", [])],
)
@pytest.mark.parametrize(
    ("contrast", "at"),
    [
        (GROUPS, None),
        (GROUPS, {"visit": "v1"}),
        ("group", None),
        ("group", {"visit": "v0"}),
        ("group[T.young]", None),
        ("2 * group[T.young]", None),
        ({"group[T.young]": 1}, None),
    ],
)
def test_groups_are_not_tested_against_the_variation_within_subjects(design, dropped, contrast, at):
    values, samples = study(n_old=5)
    samples = samples.drop(columns=dropped)
    with pytest.raises(ValueError, match="variation within subjects") as refusal:
        fit_linear_model(values, design, samples).test(contrast, at=at)
    proposed = re.findall("'(~.*?)'", str(refusal.value))
    assert proposed
    for formula in proposed:
        fit = fit_linear_model(values, formula, samples)
        assert fit.correlation > 0.4
        assert fit.test(contrast, at=at)["p_value"].notna().all()


def test_other_ways_to_compare_subjects_are_refused():
    values, samples = study()
    matrix = np.column_stack([np.ones(24), samples["group"] == "old"])
    pooled = {f"subject[p{number}]": 1 if number < 6 else -1 for number in range(12)}
    unnamed = samples.drop(columns="subject").rename(columns={"number": "k"})
    for design, table, contrast in [
        ("~ age", samples, "age"),
        ("~ group", samples.rename(columns={"subject": "Patient ID"}), GROUPS),
        ("~ group + (1|visit)", samples, GROUPS),
        ("~ group * C(number) + visit", samples, GROUPS),
        ("~ group / C(k) + visit", unnamed, GROUPS),
        ("~ 0 + subject + visit", samples, pooled),
        ("~ group", samples.assign(subject=samples["group"]), GROUPS),
        (matrix, samples, [0, 1]),
    ]:
        with pytest.raises(ValueError, match="variation within subjects"):
            fit_linear_model(values, design, table).test(contrast)


def test_contrasts_within_subjects_need_no_block():
    values, samples = study(n_old=5)
    changes, visits = values[1::2] - values[::2], ("visit", "v1", "v0")
    nested = fit_linear_model(values, NESTED, samples)
    assert_allclose(nested.test(visits, at={"group": "old"})["effect"], changes[:5].mean(axis=0))
    interaction = nested.test("group[old]:visit[T.v1] - group[young]:visit[T.v1]")
    assert_allclose(interaction["effect"], changes[:5].mean(axis=0) - changes[5:].mean(axis=0))
    assert nested.test("group:visit")["F"].notna().all()
    for design in (NESTED, "~ visit", "~ subject + visit"):
        table = fit_linear_model(values, design, samples).test(visits)
        assert_allclose(table["effect"], changes.mean(axis=0))
    paired = fit_linear_model(values, "~ subject + visit", samples)
    for contrast in ("subject", ("subject", "p1", "p0"), "subject[T.p1]"):
        assert paired.test(contrast)["p_value"].notna().all()


def test_samples_can_be_declared_independent():
    values, samples = study()
    fit = fit_linear_model(values, "~ group + (1|sample_id)", samples)
    expected = fit_linear_model(values, "~ group", samples.drop(columns="subject"))
    assert fit.correlation is None
    assert_frame_equal(fit.test(GROUPS), expected.test(GROUPS))


def test_confounded_subjects_are_proposed_as_the_block():
    values, samples = study()
    samples = samples.rename(columns={"subject": "who is", "group": "arm"})
    with pytest.raises(ValueError, match=re.escape("'~ arm + visit + arm:visit + (1|`who is`)'")):
        fit_linear_model(values, "~ `who is` + arm * visit", samples)
    with pytest.raises(ValueError, match=r"drop one of them from the design$"):
        fit_linear_model(values, "~ batch + arm", samples.assign(batch=samples["arm"]))


def test_pydeseq2_refuses_blocks():
    with pytest.raises(ValueError, match="PyDESeq2 cannot fit a block"):
        pydeseq2_test(None, as_design(BLOCKED, study()[1]), GROUPS, 1)


def test_the_null_study_between_subjects(tmp_path):
    result, _ = compared("between-subjects", tmp_path, GROUPS, design=BLOCKED)
    assert result.table["adjusted_p_value"].min() > 0.05


@pytest.mark.parametrize("design", [NESTED, "~ group + visit"])
def test_the_study_between_subjects_is_refused_without_its_block(design):
    case = DATA / "cases/between-subjects"
    files = case / "values.tsv.gz", case / "sets.gmt.gz"
    with pytest.raises(ValueError, match=re.escape(BLOCKED)):
        setwise.compare(*files, GROUPS, samples=case / "samples.csv", design=design)
