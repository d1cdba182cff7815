"""Linear models against limma's recorded results."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference_data import DATA, read_table

import setwise

FOLDER = "reference/linear-model"
DESIGN = "~ cell_line + treatment"
TREATMENT = ("treatment", "dexamethasone", "untreated")
COLUMNS = {
    "logFC": "effect",
    "CI.L": "ci_low",
    "CI.R": "ci_high",
    "AveExpr": "mean",
    "t": "t",
    "F": "F",
    "P.Value": "p_value",
    "adj.P.Val": "adjusted_p_value",
    "B": "log_odds",
}
with gzip.open(DATA / FOLDER / "corner-cases.jsonl.gz") as lines:
    CASES = {case["name"]: case for case in map(json.loads, lines)}


def assert_as_limma(table, expected, rtol=1e-6):
    shared = [name for name in COLUMNS if name in expected]
    assert len(shared) >= 3
    for name in shared:
        assert_allclose(table[COLUMNS[name]], expected[name], rtol=rtol, atol=1e-14, err_msg=name)


@pytest.fixture(scope="module")
def cube():
    samples = pd.read_csv(DATA / "airway/samples.tsv", sep="\t")
    return setwise.Cube.from_bulk(read_table("airway/counts.tsv").T, samples[::-1])


@pytest.fixture(scope="module")
def scores(cube):
    symbols = pd.read_csv(DATA / "airway/genes.tsv.gz", sep="\t", index_col=0)["symbol"]
    symbols = symbols[setwise.filter_by_expression(cube.to_frame())]
    ids = symbols.mask(symbols.duplicated(keep=False)).reindex(cube.features["feature_id"])
    sets = setwise.read_gmt(DATA / FOLDER / "go-bp-every-20th.gmt.gz")
    return setwise.gsva(
        cube, sets, gene_ids=ids, min_size=10, max_size=500, expression_filter="edger"
    )


def test_counts_become_the_scores_of_r(scores):
    expected = read_table(f"{FOLDER}/airway-gsva.tsv").T
    assert list(scores.gene_sets) == list(expected.columns)
    assert_allclose(scores.scores, expected, rtol=0, atol=1e-8)


def test_treatment_and_prior(scores):
    fit = setwise.fit_linear_model(scores, DESIGN)
    assert_as_limma(fit.test(TREATMENT), read_table(f"{FOLDER}/treatment.tsv"))
    assert_as_limma(fit.test("cell_line"), read_table(f"{FOLDER}/cell-line-f.tsv"))
    prior = json.loads((DATA / FOLDER / "prior.json").read_text())
    assert_allclose(fit.df_prior, prior["df_prior"], rtol=1e-6)
    assert_allclose(fit.variances["prior"], prior["s2_prior"], rtol=1e-6)


def test_trend(scores):
    table = setwise.fit_linear_model(scores, DESIGN, trend=True).test(TREATMENT)
    assert_as_limma(table, read_table(f"{FOLDER}/treatment-trend.tsv"))


def test_voom(cube):
    counts = cube.to_frame()
    kept = setwise.Cube.from_bulk(counts.loc[:, setwise.filter_by_expression(counts)], cube.samples)
    table = setwise.limma_voom(kept, DESIGN, expression_filter=False).test(TREATMENT)
    expected = read_table(f"{FOLDER}/voom-treatment-every-50th.tsv")
    assert_as_limma(table.loc[expected.index], expected)


def test_voom_filters_by_the_design(cube):
    kept = read_table("reference/normalization/airway-kept.tsv")["design"]
    assert list(setwise.limma_voom(cube, DESIGN).features) == list(kept.index[kept == 1])


@pytest.mark.parametrize("name", CASES)
def test_corner_case(name):
    case = CASES[name]
    samples = pd.DataFrame(
        {
            "sample_id": [f"s{number}" for number in range(12)],
            "genotype": np.repeat(["ko", "wt"], 6),
            "treatment": ["ctl", "drug"] * 6,
            "donor": np.repeat(list("abcdef"), 2),
            "age": case["age"],
        }
    )
    if "donor" not in case["formula"]:
        samples = samples.drop(columns="donor")
    values, weights, counts = (
        np.reshape(case[key], (12, -1)) if key in case else None
        for key in ("values", "weights", "counts")
    )
    if counts is None:
        trend = case.get("covariate", case["mean_trend"] == [1])
        fit = setwise.fit_linear_model(
            values, case["formula"], samples, weights=weights, trend=trend
        )
    else:
        frame = pd.DataFrame(counts, samples["sample_id"]).add_prefix("g")
        cube = setwise.Cube.from_bulk(frame, samples)
        fit = setwise.limma_voom(cube, case["formula"], expression_filter=False)

    contrasts = {
        "F": "donor",
        "interaction": "genotype[T.wt]:treatment[T.drug]",
        "covariate": "age",
    }
    contrast = contrasts.get(name.split()[0], ("treatment", "drug", "ctl"))
    at = {"genotype": "ko"} if name == "simple effect" else None
    assert_allclose(fit.df_prior, case["df_prior"][0], rtol=1e-6)
    assert_as_limma(fit.test(contrast, at=at), case)
