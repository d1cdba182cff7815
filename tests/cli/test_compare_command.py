import json

import numpy as np
import pandas as pd
import pytest
from cells import SETS, simulated_cells
from command_line import INPUTS, read_tsv, setwise
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from setwise import Cube, fit_linear_model, gsva, read_cube, read_gmt, read_samples, write_gmt

SAMPLES = pd.DataFrame(
    {
        "sample_id": [f"{kind}-{number}" for kind in ("ctl", "trt") for number in (1, 2, 3)],
        "dose": [0, 0, 0, 10, 10, 10],
        "patient": [1, 2, 3] * 2,
        "x": [1, 2, 3] * 2,
        "age": [31, 40, 62, 35, 47, 50],
    }
)


@pytest.fixture
def compare(tmp_path):
    def run(flags="", samples=SAMPLES, values="clean.tsv"):
        samples.to_csv(tmp_path / "samples.csv", index=False)
        return setwise(
            f"compare {values} --sets clean.gmt --samples {tmp_path}/samples.csv "
            f"--contrast dose 10 0 -o {tmp_path}/out {flags}"
        )

    return run


@pytest.mark.parametrize("values", ["clean.tsv", "clean-counts.tsv"])
def test_numbered_patients_are_paired(compare, tmp_path, values):
    outcome = compare("--design '~ patient + dose'", SAMPLES[::-1], values)
    assert outcome.out.startswith("dose: 10 minus 0: 0 of 3 sets differ")
    table = read_tsv(INPUTS / values).T
    scores = gsva(
        Cube.from_bulk(table) if "counts" in values else table, read_gmt(INPUTS / "clean.gmt")
    )
    expected = fit_linear_model(scores, "~ C(patient) + C(dose)", SAMPLES, trend="size").test(
        ("dose", 10, 0)
    )
    assert_array_equal(read_tsv(tmp_path / "out/scores.tsv"), scores.scores.T)
    written = read_tsv(tmp_path / "out/tests.tsv")
    assert_frame_equal(written[expected.columns], expected.loc[written.index], rtol=1e-12)
    assert set(written["contrast"]) == {"dose: 10 minus 0"}


@pytest.mark.parametrize(
    ("design", "change", "message"),
    [
        ("~ x + dose", {}, "write C(x) for labels or I(x) for a quantity"),
        ("~ sex + dose", {}, "uses 'sex'"),
        ("~ age", {}, "'dose' is not in the design"),
        ("~ age + dose", {"age": [31, 40, 62, 35, 47, "fifty"]}, "numbers, but also 'fifty'"),
        ("~ dose", {"dose": [0, 0, 0, 5, 5, 5]}, "no level '10'"),
        ("~ dose", {"sample_id": SAMPLES["sample_id"].str.upper()}, "lacks 'ctl-1'"),
    ],
)
def test_a_mistake_leaves_nothing(compare, tmp_path, design, change, message):
    assert message in compare(f"--design '{design}'", SAMPLES.assign(**change)).error
    assert not (tmp_path / "out").exists()


def test_a_record_of_another_program_is_kept(compare, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/run.json").write_text('{"files": ["mine"]}')
    assert "not written by setwise" in compare().error


def test_a_folder_of_format_1_is_cleared_of_its_own_files(compare, tmp_path):
    (tmp_path / "out/T_cell").mkdir(parents=True)
    (tmp_path / "out/run.json").write_bytes((INPUTS / "run-format-1.json").read_bytes())
    for name in ("T_cell/scores.tsv", "notes.txt"):
        (tmp_path / "out" / name).touch()
    assert compare("--design '~ I(x) + age + dose'").code == 0
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {
        "notes.txt",
        "run.json",
        "scores.tsv",
        "tests.tsv",
        "genes.tsv",
        "dotplot.png",
        "heatmap.png",
        "volcano.png",
    }


@pytest.fixture
def cube_file(tmp_path):
    cells = simulated_cells()
    cells.raw = cells
    cells.layers["counts"], cells.X = cells.X, cells.X.log1p()
    cells.write_h5ad(tmp_path / "cells.h5ad")
    write_gmt(SETS, tmp_path / "sets.gmt")
    command = f"pseudobulk {tmp_path}/cells.h5ad --sample donor --group cell_type -o {tmp_path}"
    assert "are in 'raw', 'counts', name them with --layer" in setwise(f"{command}/cube.h5ad").error
    assert "is an input" in setwise(f"{command}/cells.h5ad").error
    expected = Cube.from_cells(cells, sample="donor", group="cell_type", layer="counts")
    for layer in ("raw", "counts"):
        assert setwise(f"{command}/cube.h5ad --layer {layer}").code == 0
        assert_array_equal(read_cube(tmp_path / "cube.h5ad").counts, expected.counts)
    return tmp_path / "cube.h5ad"


def test_a_cube_file_is_scored_by_its_matching_ids(cube_file, tmp_path):
    command = f"score {cube_file} --sets {tmp_path}/sets.gmt"
    assert "--group" in setwise(command).error
    expected = gsva(read_cube(cube_file), SETS, group="T cell", gene_ids="symbol")
    assert_array_equal(setwise(f"{command} --group 'T cell'").scores, expected.scores.T)


def test_every_cell_type_is_compared(cube_file, tmp_path):
    outcome = setwise(
        f"compare {cube_file} --sets {tmp_path}/sets.gmt --contrast group treated control "
        f"-o {tmp_path}/out"
    )
    assert "warning: 'rare' cannot be tested" in outcome.err
    tests = read_tsv(tmp_path / "out/tests.tsv")
    best = tests.iloc[np.argmin(tests["p_value"])]
    assert (best.name, best["gene_set"], best["effect"] > 0) == ("T cell", "up", True)
    assert tests.loc["B/plasma", "adjusted_p_value"].min() > 0.05
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert [result["folder"] for result in record["results"]] == ["B_plasma/", "T_cell/"]
    assert all((tmp_path / "out" / name).stat().st_size for name in record["files"])


def test_sample_tables_keep_their_text(tmp_path):
    lines = ["n;Run;code;drug;dose", "1;007;01;none;0,5", "2;8;02;NA;", "3;NA;10;-;2"]
    (tmp_path / "samples.csv").write_text("\n".join(lines))
    table = read_samples(tmp_path / "samples.csv", ["007", "NA"])
    assert table[["sample_id", "code", "drug"]].fillna("?").to_numpy().tolist() == [
        ["007", "01", "none"],
        ["8", "02", "?"],
        ["NA", "10", "-"],
    ]
    assert_array_equal(table["dose"], [0.5, np.nan, 2])
