"""One small data set in the forms that users bring."""

import pytest
from command_line import INPUTS, read_tsv, setwise

GENES = INPUTS.parent / "airway" / "genes.tsv.gz"


@pytest.mark.parametrize(
    ("expression", "sets", "said"),
    [
        ("r-write-table.txt", "clean.gmt", ""),
        ("semicolons.csv", "clean.gmt", ""),
        ("spreadsheet.csv", "clean.gmt", ""),
        ("v1.2.gct", "clean.gmt", ""),
        ("v1.3.gct", "clean.gmt", ""),
        ("series_matrix.txt", "clean.gmt", ""),
        ("samples-in-rows.csv", "clean.gmt", "genes in the header"),
        ("annotated.tsv", "clean.gmt", "not taken as samples: 'ensembl', 'entrez'"),
        ("annotated.tsv", "entrez.gmt", "those of column 'entrez'"),
        ("gtex.gct", "clean.gmt", "those of column 'Description'"),
        ("symbol-bar-entrez.tsv", "clean.gmt", "before the bar"),
        ("symbol-bar-entrez.tsv", "entrez.gmt", "after the bar"),
        ("with-statistics.tsv", "clean.gmt", "not taken as samples: 'AveExpr'"),
        ("detection-p.tsv", "clean.gmt", "not taken as samples: 'ctl-1.Detection Pval'"),
        ("windows-1252.csv", "clean.gmt", "read as Windows-1252"),
        ("clean.tsv", "gene-to-terms.txt", "several sets for a gene"),
        ("annotated.tsv --id-column entrez --genes-in rows", "clean.gmt", "'ensembl', 'symbol'"),
        ("detection-p.tsv --value-columns 'c*Signal' --value-columns 't*Signal'", "clean.gmt", ""),
        ("clean.tsv", "untidy.gmt", ""),
        ("clean.tsv", "no-descriptions.gmt", "no descriptions"),
        ("clean.tsv", "weights.gmt", ""),
        ("clean.tsv", "sets.gmx", ""),
        ("clean.tsv", "sets-long.csv", ""),
        ("entrez.tsv", "entrez.gmt", ""),
        ("odd-names.tsv", "odd-names.gmt", ""),
        ("ensembl-versions.tsv", "ensembl.gmt", "versions such as '.12' are dropped"),
        ("clean.tsv", "ensembl.gmt", "the included human table gives current symbols"),
        ("repeated-gene.tsv", "clean.gmt", "maximum is kept: 'TSPAN6'"),
        ("excel-dates.tsv", "clean.gmt", "'2-Sep', '1-Mar'"),
        ("clean.tsv", "mouse-case.gmt --ignore-case", ""),
        ("ensembl-versions.tsv", f"clean.gmt --genes '{GENES}'", "from 'gene_id' to 'symbol'"),
        ("clean.tsv", "entrez.gmt --genes annotated.tsv", "from 'symbol' to 'entrez'"),
    ],
)
def test_same_as_the_clean_pair(expression, sets, said):
    outcome = setwise(f"score {expression} --sets {sets}")
    assert outcome.scores.equals(setwise("score clean.tsv --sets clean.gmt").scores)
    assert said in outcome.err


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("featurecounts.txt", "'Length'"),
        ("htseq/*", "'__no_feature'"),
        ("star/*", "unstranded"),
        ("gdc/*", "unstranded counts (column 4)"),
        ("htseq-named/*", "'__no_feature'"),
    ],
)
def test_same_as_the_clean_counts(expression, said):
    outcome = setwise(f"score {expression} --sets clean.gmt")
    assert outcome.scores.equals(setwise("score clean-counts.tsv --sets clean.gmt").scores)
    assert outcome.err.count(said) == 1


@pytest.mark.parametrize(
    ("expression", "sets", "named"),
    [
        ("clean.tsv", "mouse-case.gmt", ["letter case", "'Tspan6'", "'TSPAN6'", "--ignore-case"]),
        ("clean.tsv", "same-name-twice.gmt", ["'alpha'", "lines 1 and 4"]),
        ("one-sample.tsv", "clean.gmt", ["cohort", "saved reference", "ssGSEA"]),
        ("word-in-cell.tsv", "clean.gmt", ["word-in-cell.tsv", "'CFH'", "'ctl-3'", "'see note'"]),
        ("cut-short.gct", "clean.gmt", ["30 rows declared, 22 found"]),
        ("no-id-column.tsv", "numbered-genes.gmt", ["no column of gene ids", "'ctl-1'"]),
        ("absent.tsv", "clean.gmt", ["absent.tsv: No such file"]),
        ("htseq", "clean.gmt", ["htseq is a folder"]),
        ("-", "-", ["standard input"]),
        ("entrez.tsv", "clean.gmt --genes clean.tsv", ["no column of clean.tsv"]),
    ],
)
def test_refused_with_the_cause(expression, sets, named):
    outcome = setwise(f"score {expression} --sets {sets}")
    assert outcome.code == 1
    assert [part for part in named if part not in outcome.error] == []


def test_two_id_columns_that_disagree(tmp_path):
    command = (
        "compare numbered-samples.tsv --sets clean.gmt --samples two-id-columns.csv "
        f"--contrast treatment drug control -o {tmp_path}"
    )
    assert "choose one with --sample-id-column" in setwise(f"{command}/neither").error
    effects = []
    for column in ("id", "sample"):
        assert setwise(f"{command}/{column} --sample-id-column {column}").code == 0
        effects.append(read_tsv(tmp_path / column / "tests.tsv")["effect"].sort_index())
    assert effects[0].tolist() == pytest.approx((-effects[1]).tolist())


def test_ssgsea_scores_one_sample():
    options = "--sets clean.gmt --method ssgsea --no-normalize"
    alone = setwise(f"score one-sample.tsv {options}").scores
    assert alone.equals(setwise(f"score clean.tsv {options}").scores[["ctl-1"]])


def test_genes_without_one_id_stay_apart_in_the_ranking(tmp_path):
    ids = [line.split("\t")[:3] for line in (INPUTS / "annotated.tsv").read_text().splitlines()[1:]]
    pairs = [f"{entrez}.0,{symbol}" for _, symbol, entrez in ids[:-4]]
    unclear = [f"{ids[-1][2]},NA", f"{ids[-2][2]},NA", f"{ids[-3][2]},BAD", f"{ids[-3][2]},CFH"]
    (table := tmp_path / "ids.csv").write_text("\n".join(pairs + unclear))
    outcome = setwise(f"score entrez.tsv --sets clean.gmt --genes {table}")
    assert outcome.scores.equals(setwise("score clean.tsv --sets clean.gmt").scores)
    assert "maps 26 of 30 genes" in outcome.err
    assert "several ids" in outcome.err


def test_counts_of_one_gene_are_summed_and_nameless_genes_are_not(tmp_path):
    counts = read_tsv(INPUTS / "clean-counts.tsv").rename({"LASP1": "NA", "MAD1L1": "NA"})
    counts.loc["TSPAN6"] -= 7
    (path := tmp_path / "counts.csv").write_text(counts.to_csv() + "TSPAN6" + ",7" * 6)
    outcome = setwise(f"score {path} --sets clean.gmt")
    assert outcome.scores.equals(setwise("score clean-counts.tsv --sets clean.gmt").scores)
    assert "counts are summed: 'TSPAN6'" in outcome.err


def test_a_few_missing_counts_cost_their_genes_and_many_are_refused(tmp_path):
    counts = read_tsv(INPUTS / "clean-counts.tsv").astype("Int64")
    counts[:-1].to_csv(without := tmp_path / "without.csv")
    counts.iloc[-1, 0] = None
    counts.to_csv(path := tmp_path / "gaps.csv")
    outcome = setwise(f"score {path} --sets clean.gmt")
    assert outcome.scores.equals(setwise(f"score {without} --sets clean.gmt").scores)
    assert "warning: counts are missing for 1 gene ('LASP1') in 'ctl-1'" in outcome.err
    counts.iloc[-9:, 0] = None
    counts.to_csv(path)
    assert "write 0 where none was counted" in setwise(f"score {path} --sets clean.gmt").error
