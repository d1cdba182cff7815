"""Which columns hold what: the readers' guesses, and the user's word in their place."""

import gzip
import subprocess
import sys
import tracemalloc

import pandas as pd
import pytest
from command_line import INPUTS

import setwise
from setwise import Layout, read_expression, read_gene_sets, read_samples
from setwise.io import guards, text

CLEAN = read_expression(INPUTS / "clean.tsv")
COUNTS = read_expression(INPUTS / "clean-counts.tsv")
SETS = read_gene_sets(INPUTS / "clean.gmt")


@pytest.mark.parametrize(
    "added",
    [
        ["logFC", "AveExpr", "t", "P.Value", "adj.P.Val", "B"],
        ["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"],
        ["logFC", "logCPM", "F", "PValue", "FDR"],
        ["trt_vs_ctl_log2FC", "trt_vs_ctl.padj"],
        ["Detection.Pval", "Detection.Pval.1", "ctl-1.BEAD_STDERR"],
    ],
)
def test_statistics_are_no_samples(saved, added):
    table = CLEAN.T.assign(**dict.fromkeys(added, 0.25))
    assert read_expression(saved(table.to_csv())).equals(CLEAN)
    with pytest.raises(ValueError, match=r"kinds of measurement.*--value-columns"):
        read_expression(saved(table[added].to_csv()))


@pytest.mark.parametrize("names", [["B", "T", "F", "t"], ["a_logFC", "b_logFC"], ["logFC"]])
def test_samples_named_like_statistics_stay(saved, names):
    table = CLEAN.T.iloc[:, : len(names)].set_axis(names, axis=1)
    assert read_expression(saved(table.to_csv())).index.tolist() == names


@pytest.mark.parametrize("known", [(), SETS.vocabulary])
def test_traits_in_a_turned_table_are_no_genes(saved, known):
    table = CLEAN.assign(lib_size=2e7, BMI=22.5, smoking_years=3)
    table.insert(0, "age", range(40, 46))
    read = setwise.read_annotated_expression(saved(table.to_csv()), known_ids=known)
    assert read.to_frame().equals(CLEAN)
    assert read.samples["age"].tolist() == list(range(40, 46))


def test_traits_in_rows_are_no_genes(saved):
    path = saved(CLEAN.assign(Age=range(40, 46)).T.to_csv())
    read = setwise.read_annotated_expression(path)
    assert read.to_frame().equals(CLEAN)
    assert read.samples["Age"].tolist() == list(range(40, 46))
    assert "Age" in read_expression(path, known_ids=["Age"])


def test_fly_genes_are_no_traits(saved):
    genes = ["ase", "Antp", "dpp", "CG1234", "zen"]
    table = CLEAN.iloc[:3, :5].set_axis(genes, axis=1)
    assert read_expression(saved(table.to_csv())).columns.tolist() == genes


@pytest.mark.parametrize("genes", [["TP53", "MYC", "EGFR"], [f"ENSG0000000000{i}" for i in "357"]])
@pytest.mark.parametrize("known", [(), ["CFH"]])
def test_xena_heads_its_genes_sample(saved, genes, known):
    table = CLEAN.T[:3].set_axis([f"TCGA-A{i}-0001-01" for i in range(6)], axis=1)
    path = saved(table.set_axis(genes).to_csv(index_label="sample"))
    assert read_expression(path, known_ids=known).columns.tolist() == genes


@pytest.mark.parametrize("names", [list(COUNTS.index), ["liver", "lung", "gut", "eye", "a", "b"]])
@pytest.mark.parametrize("kind", [int, float])
def test_counts_without_ids_are_refused(saved, names, kind):
    path = saved(COUNTS.set_axis(names).T.astype(kind).to_csv(index=False))
    with pytest.raises(ValueError, match=r"no column of gene ids.*--id-column"):
        read_expression(path)
    assert read_expression(path, layout=Layout(id_column=1)).shape == (5, 30)


@pytest.mark.parametrize("heading", ["gene", "entrez", "", "code"])
def test_entrez_ids_saved_as_floats(saved, heading):
    path = saved(f"{heading},a,b\n7105.0,1.5,2\n64102.0,2.5,3\n8813.0,3.5,4\n")
    assert read_expression(path).columns.tolist() == ["7105", "64102", "8813"]


@pytest.mark.parametrize("attributes", [[], ["TP53"], ["TP53", "17"]])
def test_htseq_of_several_alignments(saved, attributes):
    rows = [
        ["ENSG00000141510", *attributes, "576", "333"],
        ["ENSG00000136997", *attributes, "5", "3"],
        ["__no_feature", *[""] * len(attributes), "90", "80"],
    ]
    read = read_expression(saved("\n".join(map("\t".join, rows)), "run.counts"))
    assert read.T.to_dict("list") == {"run-1": [576, 5], "run-2": [333, 3]}


def test_gdc_takes_the_strand_or_the_column_named(saved):
    table = pd.read_csv(INPUTS / "gdc" / "ctl-1.tsv", sep="\t", skiprows=1)
    table["stranded_first"] = 1
    path = saved(table.to_csv(sep="\t", index=False), "ab.rna_seq.augmented_star_gene_counts.tsv")
    assert read_expression(path).loc["ab"].tolist() == table["stranded_second"][4:].tolist()
    reordered = saved(table.iloc[:, [0, 5, 3, 4]].rename(columns=str.upper).to_csv())
    assert read_expression(reordered).iloc[0].tolist() == table["stranded_second"][4:].tolist()
    files = sorted((INPUTS / "gdc").iterdir())
    tpm = read_expression(*files, layout=Layout(value_columns="tpm_unstranded"))
    assert tpm.loc["ctl-1"].tolist() == table["tpm_unstranded"][4:].tolist()


def test_a_layout_overrides_each_guess(saved):
    path = saved("name,gene,Length,a_tpm,b_tpm,a_n\nx,G,1,2,3,4\ny,H,5,6,7,8\n")
    read = read_expression(path, layout=Layout(id_column="gene", value_columns=["*_tpm", "3"]))
    assert read["H"].to_dict() == {"Length": 5, "a_tpm": 6, "b_tpm": 7}
    turned = read_expression(path, layout=Layout(genes_in="columns", value_columns="a_*"))
    assert turned.loc["y"].to_dict() == {"a_tpm": 6, "a_n": 8}
    upright = read_expression(INPUTS / "samples-in-rows.csv", layout=Layout(genes_in="rows"))
    assert upright.columns.tolist() == CLEAN.index.tolist()


@pytest.mark.parametrize(
    ("data", "layout", "cause"),
    [
        (INPUTS / "clean.tsv", Layout(id_column="id"), "no column 'id'; it has 'gene'"),
        (INPUTS / "clean.tsv", Layout(id_column="ctl*"), "several columns"),
        (INPUTS / "clean.tsv", Layout(value_columns=9), "no column 9"),
        (INPUTS / "clean.tsv", Layout(value_columns="gene"), "no column of values"),
        (INPUTS / "clean.tsv", Layout(sample_id_column="id"), "needs a sample table"),
        (INPUTS.parent / "cube-format-1.h5ad", Layout(genes_in="rows"), "apply to text tables"),
        (CLEAN, Layout(id_column="gene"), "apply to text tables"),
    ],
)
def test_a_layout_that_does_not_fit(data, layout, cause):
    with pytest.raises(ValueError, match=cause):
        setwise.score(data, SETS, layout=layout)


def test_a_layout_turns_a_dataframe():
    turned = setwise.score(CLEAN.T, SETS, layout=Layout(genes_in="rows"))
    assert turned.to_frame().equals(setwise.score(CLEAN, SETS).to_frame())


@pytest.mark.parametrize(
    ("content", "known", "ids"),
    [
        ('"","SampleName","dex"\n"SRR1","GSM1","a"\n"SRR2","GSM2","b"', [], ["SRR1", "SRR2"]),
        ('"","dex"\n"101","a"\n"205","a"\n"37","b"', [], ["101", "205", "37"]),
        ('"","run","dex"\n"1","x","a"\n"2","y","a"\n"3","z","b"', [], ["x", "y", "z"]),
        ('"","sample"\n"1",3\n"2",1\n"3",2', ["1", "2", "3"], ["3", "1", "2"]),
        ('"","dex"\n"x","a"\n"y","b"', ["x", "y"], ["x", "y"]),
        ('"dex"\n"x" "a"\n"y" "a"\n"z" "b"', [], ["x", "y", "z"]),
        ("id,sample_id\n1,2\n2,1", ["1", "2"], ["2", "1"]),
        ("id,sample\n2,2\n1,1", ["1", "2"], ["2", "1"]),
    ],
)
def test_the_id_column_of_a_sample_table(saved, content, known, ids):
    assert read_samples(saved(content), known)["sample_id"].tolist() == ids


@pytest.mark.parametrize("read", [str, pd.read_csv])
def test_two_id_columns_need_a_choice(read):
    data, samples = INPUTS / "numbered-samples.tsv", read(INPUTS / "two-id-columns.csv")
    with pytest.raises(ValueError, match="'id' and 'sample' both match 6 samples, and disagree"):
        setwise.score(data, SETS, samples=samples)
    for column, first in [("id", "drug"), ("sample", "control")]:
        scores = setwise.score(data, SETS, samples=samples, layout=Layout(sample_id_column=column))
        assert scores.samples["treatment"].iloc[0] == first


@pytest.mark.parametrize("is_file", [True, False])
@pytest.mark.parametrize("step", [1, -1])
def test_names_that_r_rewrote_are_matched_and_not_left_out(saved, is_file, step):
    ours, theirs = (["a", "b", "c", "d", "1st", "e-2"], ["a", "b", "c", "d", "X1st", "e.2"])[::step]
    table = pd.DataFrame({"name": theirs, "dose": range(6)})[::-1]
    samples = saved(table.to_csv(index=False)) if is_file else table
    joined = setwise.score(CLEAN.set_axis(ours), SETS, samples=samples).samples
    assert (joined["sample_id"].tolist(), joined["dose"].tolist()) == (ours, list(range(6)))


def test_names_that_r_would_spell_alike_are_refused():
    table = pd.DataFrame({"sample_id": ["a", "b", "c", "d", "1-e", "1 e"]})
    with pytest.raises(ValueError, match=r"lacks 'X1\.e'"):
        setwise.score(CLEAN.set_axis(["a", "b", "c", "d", "X1.e", "X1.e.1"]), SETS, samples=table)


@pytest.mark.parametrize("header", ["", "gene\tterms\n"])
@pytest.mark.parametrize("mark", [";", ",", "; ", ", "])
def test_a_gene_and_its_sets(saved, header, mark):
    rows = [
        "TP53\tGO:0001|GO:0002",
        "MYC\tGO:0002|GO:0003",
        "CFH\t",
        "EGFR\tGO:0001",
        "FGR\tGO:0003",
    ]
    sets = read_gene_sets(saved(header + "\n".join(rows).replace("|", mark)))
    assert {name: set(genes) for name, genes in sets.items()} == {
        "GO:0001": {"TP53", "EGFR"},
        "GO:0002": {"TP53", "MYC"},
        "GO:0003": {"MYC", "FGR"},
    }


def test_a_comma_in_the_name_of_a_set(saved):
    names = ["T cells, resting", "T cells", "B cells, resting", "1,2-diacylglycerol"]
    rows = [f"G{i}\t{name}" for i, name in enumerate(names * 2)]
    assert list(read_gene_sets(saved("\n".join(["gene\tset", *rows])))) == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "Müller", "5°C", "µg", "€", "±", "½", "ÄÖÜ", "a\xa0b"])
@pytest.mark.parametrize("n_above", [0, 40])
def test_encodings_of_short_files_and_across_blocks(saved, monkeypatch, encoding, word, n_above):
    monkeypatch.setattr(text, "_BLOCK", 33)
    lines = ["TP53\t1"] * n_above + [f"id\t{word}", "MYC\t2"] * 4
    assert list(text.read_lines(saved("\r\n".join(lines).encode(encoding)))) == lines


def test_gzip_on_standard_input():
    script = "import setwise; print(setwise.read_expression('-').to_csv(), end='')"
    packed = gzip.compress((INPUTS / "clean.tsv").read_bytes())
    ran = subprocess.run([sys.executable, "-c", script], input=packed, capture_output=True)
    assert ran.stdout.decode().splitlines() == CLEAN.to_csv().splitlines()


def test_too_many_lines_are_refused_before_they_are_split(saved, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 1000)
    lines = [str(number) for number in range(200_000)]
    path = saved("\n".join(lines))
    assert list(text.read_lines(path)) == lines
    monkeypatch.setattr(guards, "MOST_LINES", len(lines) - 1)
    tracemalloc.start()
    with pytest.raises(ValueError, match="lines, which is the limit"):
        text.read_lines(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * path.stat().st_size


def test_a_sheet_above_the_limit_is_not_called_damaged(workbook):
    with pytest.raises(ValueError, match="more than 100,000,000 cells from corner to corner"):
        read_expression(workbook(data=[["gene"], *[[]] * 12_000, [None] * 15_000 + [1]]))
