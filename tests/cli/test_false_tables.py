"""Tables that would give scores, but meaningless ones."""

import pandas as pd
import pytest
from command_line import INPUTS, read_tsv, setwise

VALUES, COUNTS = read_tsv(INPUTS / "clean.tsv"), read_tsv(INPUTS / "clean-counts.tsv")


@pytest.mark.parametrize(
    ("table", "index", "message"),
    [
        (COUNTS // 500, False, "look like counts"),
        (VALUES.reset_index(drop=True), True, "look like row numbers"),
        (VALUES.reset_index().melt("gene"), False, "is a long table"),
    ],
)
def test_a_table_without_a_row_per_gene_is_refused(tmp_path, table, index, message):
    table.to_csv(tmp_path / "x.csv", index=index)
    assert message in setwise(f"score {tmp_path}/x.csv --sets entrez.gmt --method ssgsea").error


def test_row_numbers_from_earlier_saves_are_no_sample(tmp_path):
    VALUES.reset_index().to_csv(tmp_path / "x.csv")
    pd.read_csv(tmp_path / "x.csv").to_csv(tmp_path / "x.csv")
    clean = setwise("score clean.tsv --sets clean.gmt")
    assert setwise(f"score {tmp_path}/x.csv --sets clean.gmt").out == clean.out


def test_logs_are_not_joined_to_counts(tmp_path):
    VALUES.iloc[:, :3].to_csv(tmp_path / "a.csv")
    COUNTS.iloc[:, 3:].to_csv(tmp_path / "b.csv")
    assert "need one scale" in setwise(f"score {tmp_path}/*.csv --sets clean.gmt").error


def test_unlogged_values_and_missing_scores_are_pointed_out(tmp_path):
    values = COUNTS + 0.5
    values.iloc[0, 0] = None
    values.to_csv(tmp_path / "x.csv")
    messages = setwise(f"score {tmp_path}/x.csv --sets clean.gmt --method zscore").err
    assert "become log2(x + 1)" in messages
    assert "1 of the scores are NA, in the samples 'ctl-1'" in messages


def test_several_files_of_sets_are_all_scored(tmp_path):
    (tmp_path / "more.gmt").write_text("delta\tna\tFGR\tCFH\n")
    scores = setwise(f"score clean.tsv --sets clean.gmt --sets {tmp_path}/more.gmt").scores
    assert list(scores.index) == ["alpha", "beta", "gamma", "delta"]
    (tmp_path / "other.gmt").write_text("alpha\tna\tFGR\tCFH\n")
    clash = setwise(f"score clean.tsv --sets clean.gmt --sets {tmp_path}/other.gmt")
    assert "other genes" in clash.error


def test_a_folder_is_no_output_file(tmp_path):
    assert "not a folder" in setwise(f"score clean.tsv --sets clean.gmt -o {tmp_path}/new/").error
    assert not list(tmp_path.iterdir())
