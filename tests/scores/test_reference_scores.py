"""The fast and the literal versions against scores recorded from R's GSVA."""

import json

import literal
import numpy as np
import pytest
from reference_data import DATA, read_table
from scoring import assert_close, ids

import setwise

FOLDER = DATA / "reference/scores"
CASES = json.loads((FOLDER / "cases.json").read_text())
SETS = {
    name: genes
    for name, _, *genes in map(str.split, (FOLDER / "sets.gmt").read_text().splitlines())
}
every_case = pytest.mark.parametrize(
    "case", CASES, ids=lambda case: f"{case['method']}-{case['expected'][-6:-4]}"
)


def tables(case):
    return [read_table(f"reference/scores/{case[part]}").T for part in ("input", "expected")]


def assert_as_recorded(case, scores, expected):
    if case["method"] == "plage":
        scores = scores * np.sign((scores * expected.to_numpy()).sum(axis=0))
    assert_close(scores, expected)


def test_no_case_is_lost():
    assert len(CASES) == 23


@every_case
def test_scores_equal_rs(case):
    values, expected = tables(case)
    scores = getattr(setwise, case["method"])(values, SETS, **case["options"]).to_frame()
    assert scores.index.tolist() == expected.index.tolist()
    assert scores.columns.tolist() == expected.columns.tolist()
    assert_as_recorded(case, scores.to_numpy(), expected)


@every_case
def test_literal_scores_equal_rs(case):
    values, expected = tables(case)
    sets = [np.flatnonzero(values.columns.isin(SETS[name])) for name in expected.columns]
    options = {name: value for name, value in case["options"].items() if not name.endswith("_size")}
    scores = getattr(literal, case["method"])(values.to_numpy(), sets, **options)
    assert_as_recorded(case, scores, expected)


def test_worked_example():
    values = np.random.default_rng(1).normal(size=(6, 40))
    values[3:, :5] += 2.0
    genes = ids(range(40))
    result = setwise.gsva(values, {"up": genes[:5], "other": genes[20:30]}, gene_ids=genes)
    assert result.scores[:, 0].round(2).tolist() == [-0.54, -0.82, -0.69, 0.78, 0.34, 0.77]
