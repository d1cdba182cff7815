"""The command line asks all that Python can, of the samples that are chosen."""

import numpy as np
import pandas as pd
import pytest
from cells import simulated_cells
from command_line import read_tsv, setwise
from numpy.testing import assert_array_equal

import setwise as library

RNG = np.random.default_rng(0)
SAMPLES = pd.DataFrame(
    {
        "sample_id": [f"s{number}" for number in range(24)],
        "arm": ["a", "b", "c"] * 8,
        "sex": ["f"] * 12 + ["m"] * 12,
        "site": ["x", "y"] * 12,
        "age": RNG.uniform(20, 80, 24).round(1),
    }
)
VALUES = pd.DataFrame(RNG.normal(8, 1, (24, 200)), SAMPLES["sample_id"]).add_prefix("G")
VALUES.iloc[:, :20] += SAMPLES[["age"]].to_numpy() / 15
SETS = {f"set{start}": list(VALUES.columns[start : start + 20]) for start in range(0, 200, 20)}


@pytest.fixture
def run(tmp_path):
    VALUES.T.to_csv(tmp_path / "values.csv")
    library.write_gmt(SETS, tmp_path / "sets.gmt")

    def command(flags, samples=SAMPLES, name="compare"):
        samples.to_csv(tmp_path / "samples.csv", index=False)
        words = f"{name} @values.csv --sets @sets.gmt --samples @samples.csv {flags}"
        return setwise(f"{words}{' -o @out' * (name == 'compare')}".replace("@", f"{tmp_path}/"))

    return command


def assert_as_python(folder, contrast, values=VALUES, **options):
    expected = library.compare(values, SETS, contrast, samples=SAMPLES, **options).table
    numbers = expected.select_dtypes("number")
    assert_array_equal(read_tsv(folder / "out/tests.tsv")[numbers.columns], numbers)
    return expected


@pytest.mark.parametrize(
    ("term", "design", "statistic"),
    [
        ("arm", "~ arm + age", "F"),
        ("age", "~ age", "t"),
        ("arm:sex", "~ arm * sex", "F"),
        ("arm[T.b] - arm[T.c]", "~ arm", "t"),
    ],
)
def test_terms(run, tmp_path, term, design, statistic):
    assert run(f"--test '{term}' --design '{design}'").code == 0
    table = assert_as_python(tmp_path, term, design=design)
    assert statistic in table
    assert (table["adjusted_specific_p_value"]["set0"] < 0.05) == (term == "age")


def test_one_question_is_asked(run):
    assert run("").code == run("--test arm --contrast arm a b").code == 2


def test_levels_are_held_and_samples_chosen(run, tmp_path):
    design = "~ arm * sex + arm * site"
    assert run(f"--contrast arm b a --design '{design}' --at sex f --at site x").code == 0
    assert_as_python(tmp_path, ("arm", "b", "a"), design=design, at={"sex": "f", "site": "x"})
    outcome = run("--contrast arm b a --where sex f --where arm a --where arm b")
    assert "using 8 samples with sex = f and arm = a or b" in outcome.err
    assert_as_python(tmp_path, ("arm", "b", "a"), VALUES.iloc[[0, 1, 3, 4, 6, 7, 9, 10]])
    assert run("--where site y", name="score").scores.shape == (10, 12)
    assert "Samples: 12" in run("--where site y", name="check").out


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (SAMPLES.assign(age=SAMPLES["age"].drop(3)), "no value for age"),
        (SAMPLES.assign(arm=SAMPLES["arm"].drop(3)), "no value for arm"),
        (SAMPLES.drop(3), "not in the sample table"),
    ],
)
def test_a_sample_without_its_covariates_is_left_out_and_named(run, tmp_path, samples, reason):
    outcome = run("--contrast arm b a --design '~ age + arm'", samples)
    assert f"samples left out: 's3' ({reason})" in outcome.err
    assert_as_python(tmp_path, ("arm", "b", "a"), VALUES.drop("s3"), design="~ age + arm")


@pytest.mark.parametrize("samples", [SAMPLES[:10], SAMPLES.replace("s3", "S_3")])
def test_a_table_of_other_or_misspelled_samples_is_refused(run, samples):
    assert "is joined by sample id, but lacks" in run("--contrast arm b a", samples).error


def test_cells_are_chosen_from_a_file(tmp_path):
    cells = simulated_cells()
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    chosen, where = cells[cells.obs["group"] == "treated"].copy(), {"group": "treated"}
    command = f"pseudobulk {path} --sample donor --where group treated -o {tmp_path}/cube.h5ad"
    assert setwise(command).code == 0
    expected = library.Cube.from_cells(chosen, sample="donor").counts
    assert_array_equal(library.read_cube(tmp_path / "cube.h5ad").counts, expected)
    sets = {"first": cells.var["symbol"][:10].tolist()}
    from_disk = library.score(path, sets, "ucell", where=where, memory_gb=1e-4)
    assert_array_equal(from_disk.scores, library.score(chosen, sets, "ucell").scores)
