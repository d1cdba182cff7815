"""For each command of the manual, the Python call gives the same bits."""

import shutil
from glob import glob
from pathlib import Path

import anndata
import pytest
from command_line import read_tsv
from example_files import write_example_files
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from test_docs import run_command

import setwise

CONTRAST, DESIGN = ("treatment", "drug", "control"), "~ donor + treatment"
QUESTION = f"--design '{DESIGN}' --contrast {' '.join(CONTRAST)}"


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    write_example_files(folder := tmp_path_factory.mktemp("examples"))
    return folder


@pytest.fixture(autouse=True)
def among_the_examples(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))


def assert_holds(path, table):
    numbers = table.select_dtypes("number")
    assert numbers.size
    assert_array_equal(read_tsv(Path(path))[numbers.columns], numbers)


@pytest.mark.parametrize(
    ("data", "flags", "options"),
    [
        ("counts.tsv", "", {}),
        ("log-values.tsv", "--method zscore", {"method": "zscore"}),
        ("star/*.tab", "--genes genes.tsv", {"genes": "genes.tsv"}),
        ("cells.h5ad", "--method ssgsea", {"method": "ssgsea"}),
        ("cells.h5ad", "--method ucell --memory 0.001", {"method": "ucell"}),
        (
            "cells.h5ad",
            "--layer counts --method singscore",
            {"layer": "counts", "method": "singscore"},
        ),
    ],
)
def test_score(data, flags, options):
    run_command(f"setwise score {data} --sets hallmark.gmt {flags} -o s.tsv")
    paths = sorted(glob(data))  # noqa: PTH207
    loaded = anndata.read_h5ad(data) if "h5ad" in data else setwise.read_expression(*paths)
    for given in (paths, loaded):
        assert_holds("s.tsv", setwise.score(given, "hallmark.gmt", **options).to_frame().T)


def test_a_reference(tmp_path):
    run_command("setwise score cohort.tsv --sets hallmark.gmt --save-reference r.gz -o c.tsv")
    run_command("setwise score patient.tsv --reference r.gz -o p.tsv")
    cohort = setwise.score("cohort.tsv", "hallmark.gmt", save_reference="own.gz")
    assert_holds("c.tsv", cohort.to_frame().T)
    assert_holds("p.tsv", setwise.score("patient.tsv", reference="own.gz").to_frame().T)
    patient = setwise.read_expression("patient.tsv")
    assert_holds("p.tsv", setwise.PathwayScorer.load("r.gz").scores(patient).to_frame().T)


def test_compare():
    inputs = "featurecounts.txt --sets hallmark.gmt --samples samples.csv"
    run_command(f"setwise compare {inputs} {QUESTION} -o out")
    counts, sets = setwise.read_expression("featurecounts.txt"), setwise.read_gmt("hallmark.gmt")
    result = setwise.compare(counts, sets, CONTRAST, samples="samples.csv", design=DESIGN)
    assert_holds("out/tests.tsv", result.table)


def test_cell_types():
    sums = "--sample donor --sample treatment --group cell_type"
    run_command(f"setwise pseudobulk cells.h5ad {sums} -o cube.h5ad")
    run_command(f"setwise compare cube.h5ad --sets hallmark.gmt {QUESTION} -o out")
    cells = anndata.read_h5ad("cells.h5ad")
    cube = setwise.Cube.from_cells(cells, sample=["donor", "treatment"], group="cell_type")
    assert_holds(
        "out/tests.tsv", setwise.compare(cube, "hallmark.gmt", CONTRAST, design=DESIGN).table
    )


def test_project():
    inputs = "featurecounts.txt --sets hallmark.gmt --samples samples.csv"
    run_command(f"setwise project {inputs} {QUESTION} --max-size 200 --details 0 -o out")
    options = {"samples": "samples.csv", "design": DESIGN, "max_size": 200}
    result = setwise.gsepd("featurecounts.txt", "hallmark.gmt", CONTRAST, **options)
    assert result.settings["length_corrected"]
    assert_holds("out/ranking.tsv", result.ranking)
    assert_holds("out/alpha.tsv", result.projection.alpha.T)


def test_check(capfd):
    run_command("setwise check log-values.tsv --sets hallmark.gmt -o coverage.tsv")
    found = setwise.check("log-values.tsv", "hallmark.gmt")
    assert capfd.readouterr().out == f"{found!r}\n"
    assert_holds("coverage.tsv", found.coverage)


def test_subtypes():
    inputs = "cohort.tsv --sets pad.gmt --samples patients.tsv"
    run_command(f"setwise subtypes {inputs} --cohort study -o labels")
    run_command(f"setwise train {inputs} --label outcome --submodels 2 -o model.gz")
    run_command("setwise predict patient.tsv --model model.gz -o calls.tsv")
    run_command(
        "setwise evaluate cohort.tsv --samples patients.tsv --label outcome --model model.gz -o out"
    )

    values, sets = setwise.read_expression("cohort.tsv"), setwise.read_gmt("pad.gmt")
    patients = setwise.read_samples("patients.tsv").set_index("sample_id")
    found = setwise.discover_subtypes(values, sets, patients["study"])
    assert read_tsv(Path("labels/subtypes.tsv"))["subtype"].tolist() == found.labels.tolist()
    assert_frame_equal(
        setwise.discover_subtypes(2**values - 1, sets, patients["study"]).to_frame(),
        found.to_frame(),
    )
    model = setwise.SubtypeClassifier(sets, n_submodels=2).fit(values, patients["outcome"])
    assert_holds("calls.tsv", model.calls(setwise.read_expression("patient.tsv")))
    assert_holds("out/metrics.tsv", setwise.evaluate(model, values, patients["outcome"]).metrics)
