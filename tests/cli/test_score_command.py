import gzip
import json
import shutil

import numpy as np
import pytest
from command_line import INPUTS, read_tsv, setwise

from setwise import combined_z_scores, gsva, log_cpm, plage, read_gmt, ssgsea

SETS = read_gmt(INPUTS / "clean.gmt")
CLEAN = "score clean.tsv --sets clean.gmt"


@pytest.mark.parametrize(
    ("flags", "method", "options"),
    [
        ("", gsva, {}),
        ("--kernel none --exponent 0", gsva, {"kernel": "none", "exponent": 0}),
        ("--min-samples-without-kernel 6", gsva, {"kernel": "none"}),
        ("--score-type kuiper --threads 1", gsva, {"score_type": "kuiper"}),
        ("--method ssgsea", ssgsea, {}),
        ("--method ssgsea --no-normalize", ssgsea, {"normalize": False}),
        ("--method zscore --min-size 5", combined_z_scores, {"min_size": 5}),
        ("--method plage --max-size 6", plage, {"max_size": 6}),
    ],
)
def test_scores_equal_the_librarys_to_the_last_bit(flags, method, options):
    expected = method(read_tsv(INPUTS / "clean.tsv").T, SETS, **options).to_frame().T
    scores = setwise(f"{CLEAN} {flags}").scores
    assert scores.index.name == "gene_set"
    assert scores.to_dict("split") == expected.to_dict("split")


@pytest.mark.parametrize(
    ("flags", "prepare", "said"),
    [
        (
            "",
            lambda counts: log_cpm(counts.drop(columns="RARE")),
            "TMM log-CPM of the genes that pass",
        ),
        (
            "--kernel poisson",
            lambda counts: counts.drop(columns="RARE"),
            "counts of the genes that pass",
        ),
        ("--values as-is", lambda counts: counts, "kernel: poisson"),
    ],
)
def test_what_is_scored_of_counts(tmp_path, flags, prepare, said):
    counts = read_tsv(INPUTS / "clean-counts.tsv")
    counts.loc["RARE"] = [0, 1, 0, 2, 0, 0]
    counts.to_csv(path := tmp_path / "counts.csv")
    outcome = setwise(f"score {path} --sets clean.gmt {flags}")
    np.testing.assert_array_equal(outcome.scores.T, gsva(prepare(counts.T), SETS).scores)
    assert said in outcome.err


def test_estimated_counts_are_normalised_on_request(tmp_path):
    counts = read_tsv(INPUTS / "clean-counts.tsv") + 0.5
    counts.to_csv(path := tmp_path / "counts.csv")
    scores = setwise(f"score {path} --sets clean.gmt --values counts").scores
    np.testing.assert_array_equal(scores.T, gsva(log_cpm(counts.T), SETS).scores)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--method gsea", "--method"),
        ("--method plage --kernel none", "--kernel"),
        ("--no-normalize", "--no-normalize"),
        ("--min-size 0", "--min-size"),
        ("--min-size 5 --max-size 4", "--max-size"),
        ("--colour", "--colour"),
    ],
)
def test_bad_usage_exits_with_2(flags, named):
    outcome = setwise(f"{CLEAN} {flags}")
    assert outcome.code == 2
    assert named in outcome.error


def test_the_record_keeps_its_format(tmp_path):
    outcome = setwise(
        f"score clean-counts.tsv --sets odd-names.gmt --min-size 3 -o {tmp_path}/a/s.tsv"
    )
    assert (outcome.code, outcome.out) == (0, "")
    written = json.loads((tmp_path / "a/s.tsv.json").read_text())
    kept = json.loads((INPUTS / "record-format-2.json").read_text())
    assert written.pop("versions").keys() == kept.pop("versions").keys()
    assert len(written.pop("messages")) == len(kept.pop("messages"))
    assert written == kept


def test_a_compressed_file_holds_what_standard_output_gets(tmp_path):
    setwise(f"{CLEAN} -o {tmp_path}/s.tsv.gz")
    assert gzip.decompress((tmp_path / "s.tsv.gz").read_bytes()).decode() == setwise(CLEAN).out


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("values.tsv", "it is an input"),
        ("link.tsv", "it is an input"),
        (".", "a folder"),
        ("values.tsv/scores.tsv", "not a writable folder"),
        ("scores.rds", "use .tsv"),
    ],
)
def test_unfit_outputs_are_refused(tmp_path, output, cause):
    shutil.copy(INPUTS / "clean.tsv", values := tmp_path / "values.tsv")
    (tmp_path / "link.tsv").symlink_to(values)
    assert cause in setwise(f"score {values} --sets clean.gmt -o {tmp_path}/{output}").error
    assert values.read_bytes() == (INPUTS / "clean.tsv").read_bytes()
    assert len(list(tmp_path.iterdir())) == 2


def test_ctrl_c_exits_with_130_and_keeps_the_earlier_result(tmp_path, monkeypatch):
    def interrupted(*_):
        yield b"gene_set"
        raise KeyboardInterrupt

    monkeypatch.setattr("setwise.io.results.matrix_content", interrupted)
    (path := tmp_path / "scores.tsv").write_text("earlier")
    assert setwise(f"{CLEAN} -o {path}").code == 130
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
