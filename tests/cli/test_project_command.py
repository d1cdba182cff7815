import json

import numpy as np
import pandas as pd
import pytest
from command_line import read_tsv, setwise
from experiment import CONTRAST, GENES, SAMPLES, SETS, simulated_counts
from numpy.testing import assert_allclose, assert_array_equal

from setwise import gsepd, write_gmt
from setwise import project as project_values

COUNTS = simulated_counts()
LENGTHS = pd.Series(np.random.default_rng(0).integers(500, 5000, 1000), GENES, name="Length")
PROBES = pd.Series(GENES, [f"probe{number}" for number in range(1000)], name="symbol")


@pytest.fixture
def project(tmp_path):
    write_gmt(SETS, tmp_path / "sets.gmt")
    SAMPLES.to_csv(tmp_path / "samples.csv")

    def run(flags="--contrast kind trt ctl", counts=COUNTS.T):
        counts.to_csv(tmp_path / "counts.csv")
        command = f"project @counts.csv --sets @sets.gmt --samples @samples.csv -o @out {flags}"
        return setwise(f"{command} --details 1".replace("@", f"{tmp_path}/"))

    return run


def test_the_files_hold_the_librarys_result_and_no_stale_one(project, tmp_path):
    out = tmp_path / "out"
    outcome = project(counts=pd.concat([LENGTHS, COUNTS.T], axis=1))
    assert "3 of 103 eligible sets" in outcome.out
    expected = gsepd(COUNTS, SETS, CONTRAST, samples=SAMPLES, lengths=LENGTHS)
    assert_array_equal(read_tsv(out / "alpha.tsv"), expected.projection.alpha.T)
    assert_allclose(read_tsv(out / "ranking.tsv")["enrichment_p"], expected.ranking["enrichment_p"])
    assert len(list(out.glob("**/*.png"))) == 3

    outcome = project(counts=simulated_counts(change=0).T)
    assert (outcome.code, "No gene is differential" in outcome.out) == (0, True)
    assert read_tsv(out / "alpha.tsv").empty
    assert not list(out.glob("**/*.png"))


def test_all_pairs(project, tmp_path):
    assert project("").code == project("--all-pairs kind --contrast kind trt ctl").code == 2
    assert project("--all-pairs kind --top 2").code == 0
    results = json.loads((tmp_path / "out/run.json").read_text())["results"]
    assert [one["folder"] for one in results] == ["mid-vs-ctl/", "trt-vs-ctl/", "trt-vs-mid/"]


@pytest.mark.parametrize("lengths", ["", "--lengths @lengths.csv"])
def test_a_users_tables_follow_the_mapping_of_ids(project, tmp_path, lengths):
    expected = gsepd(COUNTS, SETS, CONTRAST, samples=SAMPLES, lengths=LENGTHS)
    table = expected.genes.set_axis(["log2FoldChange", "pvalue", "padj", "call"], axis=1)
    table.set_axis(PROBES.index).to_csv(tmp_path / "deseq.csv")
    LENGTHS.set_axis(PROBES.index).to_csv(tmp_path / "lengths.csv")
    ids = PROBES.to_frame()
    (ids if lengths else ids.assign(length=LENGTHS.to_numpy())).to_csv(tmp_path / "ids.csv")
    flags = f"--contrast kind trt ctl --genes @ids.csv --differential @deseq.csv {lengths}"
    assert project(flags, COUNTS.T.set_axis(PROBES.index)).code == 0
    written = read_tsv(tmp_path / "out/ranking.tsv")
    assert_allclose(written["enrichment_p"], expected.ranking["enrichment_p"])


@pytest.mark.parametrize("place", ["counts", "ids"])
def test_lengths_with_commas_for_thousands(project, tmp_path, place):
    expected = gsepd(COUNTS, SETS, CONTRAST, samples=SAMPLES, lengths=LENGTHS)
    typed, counts, ids = LENGTHS.map("{:,}".format), COUNTS.T, PROBES.to_frame()
    if place == "counts":
        counts = pd.concat([typed, counts], axis=1)
    else:
        ids["length"] = typed.to_numpy()
    ids.to_csv(tmp_path / "ids.csv")
    flags = "--contrast kind trt ctl --genes @ids.csv"
    assert project(flags, counts.set_axis(PROBES.index)).code == 0
    written = read_tsv(tmp_path / "out/ranking.tsv")
    assert_allclose(written["enrichment_p"], expected.ranking["enrichment_p"])


def test_log_values_are_projected_as_in_python(project, tmp_path):
    logs = np.log2(COUNTS + 1)
    assert "3 of 103 eligible sets" in project(counts=logs.T).out
    assert project("--contrast kind trt ctl --max-enrichment-p 1", logs.T).code == 0
    alpha = read_tsv(tmp_path / "out/alpha.tsv").T
    classes = {"classes": SAMPLES["kind"], "reference": "ctl", "test": "trt"}
    expected = project_values(logs, SETS, **classes, min_size=2, max_size=30).alpha
    assert_array_equal(alpha[expected.columns], expected)
    refusal = project("--contrast kind trt ctl --differential pydeseq2", logs.T).error
    assert "pydeseq2 needs counts" in refusal
