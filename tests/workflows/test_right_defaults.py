"""Ordinary studies give the right answer with no option, in Python and on the command line."""

import numpy as np
import pandas as pd
import pytest
from cells import SETS, simulated_cells
from command_line import read_tsv
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from reference_data import DATA
from studies import CASES, compared

import setwise
from setwise.data.value_kind import ValueKind

CONTRAST = ("group", "trt", "ctl")


def read_case(name):
    values = setwise.read_expression(CASES / name / "values.tsv.gz")
    return values, setwise.read_gmt(CASES / name / "sets.gmt.gz")


def is_up(result):
    planted = result.table.loc["planted"]
    return planted["effect"] > 0 and planted["adjusted_p_value"] < 0.05


def test_genes_that_a_treatment_switches_on_are_kept(tmp_path):
    result, _ = compared("switched-on", tmp_path)
    assert (result.table.loc["planted", "n_genes"], is_up(result)) == (30, True)
    counts, sets = read_case("switched-on")
    assert len(setwise.score(counts, sets).gene_sets["planted"]) == 30
    assert len(setwise.gsva(setwise.Cube.from_bulk(counts), sets).gene_sets["planted"]) == 30
    assert len(setwise.score(counts, sets, expression_filter="edger").gene_sets["planted"]) == 10


def test_estimated_counts_are_counts(tmp_path):
    result, outcome = compared("estimated-counts", tmp_path)
    assert_frame_equal(
        result.table, compared("estimated-counts", tmp_path, values="counts")[0].table
    )
    assert ("estimated counts" in outcome.err, "warning" in outcome.err) == (True, False)
    assert is_up(result)


@pytest.mark.parametrize(
    ("name", "log", "said"),
    [
        ("unlogged-tpm", lambda values: np.log2(values + 1), "log2(x + 1)"),
        ("intensities", lambda values: np.log2(values.where(values > 0)), "0 as missing"),
    ],
)
def test_unlogged_values_are_logged(name, log, said, tmp_path):
    result, outcome = compared(name, tmp_path)
    values, sets = read_case(name)
    assert_array_equal(result.scores.scores, setwise.gsva(log(values), sets).scores)
    assert (said in outcome.err, said in repr(result)) == (True, True)
    assert "warning" not in outcome.err
    assert (result.scores.left_out_genes.empty, is_up(result)) == (True, True)


def test_a_set_that_lost_nearly_all_its_genes_is_left_out(tmp_path):
    result, _ = compared("shrunken-sets", tmp_path)
    left_out = result.scores.left_out_sets
    assert left_out["gene_set"].tolist() == ["lost0", "lost1", "lost2"]
    assert set(left_out["reason"]) == {"fewer than 5 of its genes remain, and under half"}
    assert result.table.loc["markers", "n_genes"] == 4
    assert "lost0" in compared("shrunken-sets", tmp_path, min_size=1)[0].table.index


def test_a_set_emptied_by_the_filter_says_so():
    counts, sets = read_case("switched-on")
    scores = setwise.score(counts.assign(OFF=0), {**sets, "off": ["OFF"], "absent": ["NOPE"]})
    assert scores.left_out_sets["reason"].tolist() == [
        "its genes were left out (low expression)",
        "no gene matched",
    ]


def test_two_times_are_compared_as_levels(tmp_path):
    design = "~ patient + time"
    result, _ = compared("time-course", tmp_path, ("time", 2, 0), design=design)
    assert result.table.loc["planted", "effect"] == pytest.approx(1, abs=0.1)
    samples = setwise.read_samples(CASES / "time-course" / "samples.csv")
    test = setwise.fit_linear_model(result.scores.to_frame(), design, samples).test(("time", 2, 0))
    assert_allclose(test["effect"], result.table["effect"][test.index], rtol=1e-12)


def test_a_caret_is_a_power(tmp_path):
    result, _ = compared("squared-age", tmp_path, design="~ group + age + I(age^2)")
    expected, _ = compared("squared-age", tmp_path, design="~ group + age + I(age**2)")
    assert_frame_equal(result.table, expected.table)
    assert result.table["adjusted_p_value"].min() > 0.05


def test_airway_keeps_the_genes_that_dexamethasone_switches_on():
    files = [DATA / "airway" / name for name in ("counts.tsv.gz", "genes.tsv.gz")]
    strongest = {"strongest": ["ZBTB16", "ALOX15B", "STEAP4", "PRODH", "KLF15", "FKBP5"]}
    scores = setwise.score(files[0], strongest, genes=files[1])
    assert list(scores.gene_sets["strongest"]) == strongest["strongest"]


@pytest.mark.parametrize("name", ["switched-on", "intensities", "unlogged-tpm"])
def test_every_form_of_data_gives_the_files_bits(name, tmp_path):
    expected, _ = compared(name, tmp_path)
    values, sets = read_case(name)
    samples = pd.read_csv(CASES / name / "samples.csv")
    annotated = setwise.read_annotated_expression(CASES / name / "values.tsv.gz")
    for data in (values, values.T, values.astype(float), annotated, annotated.to_anndata()):
        result = setwise.compare(data, dict(sets), CONTRAST, samples=samples[::-1])
        assert_frame_equal(result.table, expected.table, check_exact=True)
    assert_array_equal(read_tsv(tmp_path / "scores.tsv").T, expected.scores.scores)


RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(3, 2.5, 8000) * RNG.uniform(1, 2, (6, 1)))
PEAKS = RNG.lognormal(9, 1, (6, 900)) * (RNG.random((6, 900)) > 0.1)


@pytest.mark.parametrize(
    ("matrix", "values"),
    [
        (COUNTS, "counts"),
        (COUNTS * 100, "counts"),
        (COUNTS + 0.3 * (COUNTS % 2), "counts"),
        (COUNTS * RNG.uniform(0.9, 1.1, (6, 1)), "counts"),
        (COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e6, "unlogged"),
        (COUNTS / COUNTS.sum(axis=1, keepdims=True) * 4e5, "unlogged"),
        (RNG.lognormal(3.5, 0.8, (6, 40)).clip(max=200), "unlogged"),
        (RNG.lognormal(6, 1, (6, 9000)), "unlogged"),
        ((COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e6).round(), "unlogged"),
        (RNG.lognormal(3.5, 2, (6, 9000)).clip(min=20), "unlogged"),
        (RNG.poisson(RNG.lognormal(-3, 2, (20, 9000))), "cells"),
        (np.where(np.eye(6, 900), 4, PEAKS), "intensities"),
        (PEAKS, "intensities"),
        ((PEAKS * 1000).round(), "intensities"),
        (np.log2(COUNTS + 0.5), "as-is"),
        (np.log2(PEAKS * 1000 + 1), "as-is"),
        (RNG.normal(size=(6, 900)), "as-is"),
        (RNG.lognormal(6, 1, (6, 900)) - 200, None),
    ],
)
def test_what_values_are_taken_as(matrix, values):
    assert ValueKind(matrix).usual_values == values


@pytest.mark.parametrize("name", ["unlogged-tpm", "intensities", "estimated-counts"])
def test_a_reference_takes_new_samples_as_it_took_its_cohort(name, tmp_path):
    (values, sets), path = read_case(name), tmp_path / "reference.json.gz"
    cohort = setwise.score(values, sets, save_reference=path, exact_reference=True)
    assert_array_equal(setwise.score(values.iloc[[5]], reference=path).scores, cohort.scores[[5]])
    with pytest.raises(ValueError, match="these seem to be log values"):
        setwise.score(np.log2(values + 1), reference=path)


def test_cells_are_not_fitted_as_samples():
    cells = simulated_cells()
    with pytest.raises(ValueError, match="pseudobulk"):
        setwise.compare(cells, SETS, ("group", "treated", "control"))
    for scores in (setwise.score(cells, SETS), setwise.ucell(cells, SETS, gene_ids="symbol")):
        with pytest.raises(ValueError, match=r"Cube\.from_cells"):
            setwise.fit_linear_model(scores, "~ group")
    with pytest.raises(ValueError, match=r"Cube\.from_cells"):
        setwise.fit_linear_model(cells.to_df(), "~ group", cells.obs)
    assert len(setwise.fit_linear_model(scores, "~ group", independent_cells=True).samples) == 900


def test_every_cell_type_of_a_cube_is_compared():
    cube = setwise.Cube.from_cells(simulated_cells(), sample="donor", group="cell_type")
    contrast = ("group", "treated", "control")
    with pytest.warns(UserWarning, match="'rare' cannot be tested"):
        result = setwise.compare(cube, SETS, contrast)
    alone = setwise.compare(cube, SETS, contrast, group="T cell")
    assert list(result.scores) == list(result.fit) == ["B/plasma", "T cell"]
    assert_frame_equal(result.table.loc["T cell"], alone.table)
    assert_frame_equal(result["T cell"].table, alone.table)


def test_a_block_is_the_formulas_random_term(tmp_path):
    contrast, design = ("group", "old", "young"), "~ group + visit"
    blocked, _ = compared("between-subjects", tmp_path, contrast, design=design, block="subject")
    expected, _ = compared("between-subjects", tmp_path, contrast, design=f"{design} + (1|subject)")
    assert_frame_equal(blocked.table, expected.table)
    assert blocked.table["adjusted_p_value"].min() > 0.05
