"""`setwise score` with references, cells and every kind of output; `setwise check`; reports."""

import json

import anndata
import numpy as np
import pytest
from cells import SETS, simulated_cells
from command_line import INPUTS, read_tsv, setwise
from numpy.testing import assert_array_equal

import setwise as library

CLEAN = "clean.tsv --sets clean.gmt"


@pytest.mark.parametrize("values", ["clean.tsv", "clean-counts.tsv"])
@pytest.mark.parametrize("options", ["", "--method ssgsea", "--method plage"])
def test_one_sample_against_a_saved_reference(values, options, tmp_path):
    saving = f"score {values} --sets clean.gmt {options} --save-reference {tmp_path}/r.json.gz"
    cohort = setwise(f"{saving} --exact-reference").scores
    read_tsv(INPUTS / values)[["trt-2"]][::-1].to_csv(tmp_path / "one.csv")
    alone = setwise(f"score {tmp_path}/one.csv --reference {tmp_path}/r.json.gz")
    assert alone.scores.equals(cohort[["trt-2"]])
    assert "against a reference of 6 samples" in alone.err


def test_what_does_not_fit_a_reference_is_refused_or_flagged(tmp_path):
    setwise(f"score {CLEAN} --save-reference {tmp_path}/logs.gz")
    setwise(f"score clean-counts.tsv --sets clean.gmt --save-reference {tmp_path}/counts.gz")
    assert "made from counts" in setwise(f"score clean.tsv --reference {tmp_path}/counts.gz").error
    against = f"score clean-counts.tsv --reference {tmp_path}/logs.gz"
    assert "made from log values" in setwise(against).error
    assert "other units" in setwise(f"{against} --values as-is -o {tmp_path}/s.tsv").err
    assert len(json.loads((tmp_path / "s.tsv.json").read_text())["outside_the_reference"]) == 6
    assert "its own sets and method" in setwise(f"{against} --method gsva").error
    assert "--reference" in setwise("score clean.tsv").error
    assert "it is an input" in setwise(f"{against} -o {tmp_path}/logs.gz").error


def test_a_reference_keeps_its_spelling_of_genes(tmp_path):
    expected = setwise(f"score {CLEAN} --save-reference {tmp_path}/r.gz --exact-reference").scores
    read_tsv(INPUTS / "clean.tsv").rename(index=str.lower).to_csv(tmp_path / "lower.csv")
    command = f"score {tmp_path}/lower.csv --reference {tmp_path}/r.gz"
    assert "--ignore-case" in setwise(command).error
    assert setwise(f"{command} --ignore-case").scores.equals(expected)


@pytest.fixture
def cells(tmp_path):
    simulated_cells().write_h5ad(tmp_path / "cells.h5ad")
    library.write_gmt(SETS, tmp_path / "sets.gmt")
    return f"{tmp_path}/cells.h5ad --sets {tmp_path}/sets.gmt"


@pytest.mark.parametrize("method", ["gsva", "ucell"])
@pytest.mark.parametrize("name", ["s.h5ad", "s.zarr"])
def test_cells_are_normalised_as_cells_in_memory_or_from_disk(cells, method, name, tmp_path):
    score = getattr(library, method)
    expected = score(simulated_cells(), SETS, gene_ids="symbol", values="log_cp10k").scores
    outcome = setwise(f"score {cells} --method {method}")
    assert "counts of cells" in outcome.err
    assert_array_equal(outcome.scores.T, expected)
    assert setwise(f"score {cells} --method {method} --memory 0.001 -o {tmp_path}/{name}").code == 0
    stored = (anndata.read_zarr if "zarr" in name else anndata.read_h5ad)(tmp_path / name)
    assert_array_equal(stored.X, expected)
    assert "cell_type" in stored.obs


def test_cells_are_not_tested_as_samples(cells, tmp_path):
    for command in ("compare", "project"):
        outcome = setwise(f"{command} {cells} --contrast group treated control -o {tmp_path}/out")
        assert "setwise pseudobulk" in outcome.error


def test_signs_survive_a_mapping_of_ids(tmp_path):
    (tmp_path / "signed.gmt").write_text("s\t\tTSPAN6+\tDPM1+\tCFH-\n")
    options = f"--sets {tmp_path}/signed.gmt --method singscore"
    mapped = setwise(f"score entrez.tsv --genes annotated.tsv {options}").scores
    assert mapped.equals(setwise(f"score clean.tsv {options}").scores)


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx", "s.gct", "s.h5ad"])
def test_the_extension_chooses_the_format(name, tmp_path):
    assert setwise(f"score {CLEAN} -o {tmp_path}/{name}").code == 0
    assert_array_equal(library.read_expression(tmp_path / name).T, setwise(f"score {CLEAN}").scores)


def test_a_files_own_sample_table_is_used_and_spare_rows_are_named(tmp_path):
    samples = library.read_annotated_expression(INPUTS / "v1.3.gct").samples
    factor, levels = samples.columns[1], " ".join(map(str, samples.iloc[[-1, 0], 1]))
    command = f"compare v1.3.gct --sets clean.gmt --contrast {factor} {levels} -o {tmp_path}/out"
    assert "of 3 sets differ" in setwise(command).out
    samples.loc[6] = ["lost", *samples.iloc[0, 1:]]
    samples.to_csv(tmp_path / "samples.csv", index=False)
    assert "ignored: 'lost'" in setwise(f"{command} --samples {tmp_path}/samples.csv").err


def test_reports_are_written_with_the_results(tmp_path):
    page = tmp_path / "r.html"
    assert setwise(f"score {CLEAN} --report {page}").scores.shape == (3, 6)
    assert "alpha" in page.read_text()
    assert str(tmp_path) not in page.read_text()
    assert ".html" in setwise(f"score {CLEAN} --report {tmp_path}/r.pdf").error
    assert "two results" in setwise(f"score {CLEAN} --save-reference {page} --report {page}").error


@pytest.mark.parametrize(
    ("scale", "said"),
    [
        (lambda counts: counts, ["counts, it seems", "Gaussian kernel, on filtered TMM"]),
        (lambda counts: np.log2(counts + 1), ["log values", "the default suits"]),
        (lambda counts: counts / counts.sum() * 1e6, ["unlogged TPM", "on log2(x + 1)"]),
        (lambda counts: counts + 0.5 * (counts % 2), ["estimated counts", "on filtered TMM"]),
        (lambda counts: counts.iloc[:, :1], ["one sample needs"]),
    ],
)
def test_check_tells_the_kind_of_values_and_what_suits_them(scale, said, tmp_path):
    scale(read_tsv(INPUTS / "clean-counts.tsv")).to_csv(tmp_path / "values.csv")
    outcome = setwise(f"check {tmp_path}/values.csv --sets clean.gmt")
    assert [part for part in said if part not in outcome.out] == []


def test_check_tells_how_each_set_is_covered(cells, tmp_path):
    assert "suits: module scores, as the samples are cells" in setwise(f"check {cells}").out
    (tmp_path / "s.gmt").write_text("part\t\tTSPAN6\tDPM1\tCFH\tNOPE\nnone\t\tNADA\n")
    outcome = setwise(f"check clean.tsv --sets {tmp_path}/s.gmt -o {tmp_path}/coverage.tsv")
    assert "       3       4  part  lacks 'NOPE'" in outcome.out
    assert read_tsv(tmp_path / "coverage.tsv")["share_found"].tolist() == [0.75, 0]
    mismatch = setwise("check clean.tsv --sets mouse-case.gmt")
    assert (mismatch.code, "Genes:   30" in mismatch.out) == (1, True)
    assert "letter case" in mismatch.err


def test_scaled_cells_are_recognised_and_raw_is_suggested(cells, tmp_path):
    adata = simulated_cells()
    adata.X = adata.X.multiply(np.random.default_rng(0).random(adata.shape) < 0.15).tocsr()
    adata.raw, values = adata, adata.X.toarray()
    adata.X = (values - values.mean(axis=0)) / values.std(axis=0)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert "scaled values of cells" in setwise(f"check {cells}").out
    assert "--layer" in setwise(f"score {cells} --method ucell").error
    comparing = f"compare {cells} --contrast group treated control -o {tmp_path}/out"
    assert "--layer" in setwise(comparing).error
    assert "pseudobulk" in setwise(f"{comparing} --layer raw").error
    assert setwise(f"score {cells} --method ucell --layer raw").code == 0
    with pytest.warns(UserWarning, match="layer='raw'"):
        library.ucell(adata, SETS, gene_ids="symbol")


def test_ssgsea_averages_the_ties_of_cells_unless_told_otherwise(cells):
    usual, average, order = (
        setwise(f"score {cells} --method ssgsea {ties}").scores
        for ties in ("", "--ties average", "--ties order")
    )
    assert usual.equals(average)
    assert not usual.equals(order)


def test_a_data_set_is_never_replaced_by_a_result(cells, tmp_path):
    simulated_cells().write_h5ad(tmp_path / "other.h5ad")
    simulated_cells().write_zarr(tmp_path / "other.zarr")
    for name in ("other.h5ad", "other.zarr"):
        assert "no result of setwise" in setwise(f"score {cells} -o {tmp_path}/{name}").error
    assert "inside a zarr" in setwise(f"score {cells} -o {tmp_path}/other.zarr/s.zarr").error
    assert anndata.read_h5ad(tmp_path / "other.h5ad").shape == (900, 120)
    assert [setwise(f"score {cells} -o {tmp_path}/s.h5ad").code for _ in range(2)] == [0, 0]


def test_an_id_table_in_which_most_genes_have_no_symbol(tmp_path):
    pairs = read_tsv(INPUTS / "annotated.tsv")[["entrez", "symbol"]]
    known = "".join(f"{row.entrez}\t{row.symbol}\t1\n" for row in pairs.itertuples())
    unknown = "".join(f"{number}\t\t\n" for number in range(900_000, 900_200))
    (tmp_path / "mart.txt").write_text(f"NCBI gene ID\tGene name\tGene version\n{known}{unknown}")
    mapped = setwise(f"score entrez.tsv --sets clean.gmt --genes {tmp_path}/mart.txt")
    assert mapped.scores.equals(setwise(f"score {CLEAN}").scores)


def test_sorted_alignments_are_named_as_their_samples(tmp_path):
    text = (INPUTS / "featurecounts.txt").read_text().replace(".bam", ".markdup.sorted.bam")
    (tmp_path / "counts.txt").write_text(text)
    assert setwise(f"score {tmp_path}/counts.txt --sets clean.gmt").scores.columns[0] == "ctl-1"


def test_a_comparisons_page_holds_only_the_designs_columns(tmp_path):
    rows = "".join(f"{a}-{n},{a},secret{n % 2}\n" for a in ("ctl", "trt") for n in (1, 2, 3))
    (tmp_path / "samples.csv").write_text(f"sample,arm,diagnosis\n{rows}")
    options = f"--samples {tmp_path}/samples.csv --contrast arm trt ctl --report {tmp_path}/r.html"
    assert setwise(f"compare {CLEAN} {options} -o {tmp_path}/out").code == 0
    assert ["secret" in (page := (tmp_path / "r.html").read_text()), '"arm"' in page] == [
        False,
        True,
    ]
