import gzip
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from setwise import read_annotated_expression, read_expression
from setwise.io.stores import annotated_from_anndata, is_store, opened_anndata

RDS = Path(__file__).parents[1] / "data" / "rds"
COUNTS = np.array([[1, 0, 3], [0, 5, 2]])
SYMBOLS, IDS, CELLS = ["TP53", "NA", "CD3"], ["ENSG1", "ENSG2", "ENSG3"], ["AA-1", "CC-1"]
KINDS = ["Gene Expression", "Gene Expression", "Antibody Capture"]
MTX = "%%MatrixMarket matrix coordinate integer general\n%\n3 2 4\n1 1 1\n3 1 3\n2 2 5\n3 2 2\n"


def write_folder(folder, version=3, prefix="", matrix=MTX):
    rows = zip(IDS, SYMBOLS, *[KINDS] * (version == 3), strict=True)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {
        "matrix.mtx": matrix,
        "features.tsv" if version == 3 else "genes.tsv": "\n".join(map("\t".join, rows)),
        "barcodes.tsv": "\n".join(CELLS),
    }.items():
        if version == 3:
            (folder / f"{prefix}{name}.gz").write_bytes(gzip.compress(text.encode()))
        else:
            (folder / f"{prefix}{name}").write_text(text)
    return folder


def write_hdf5(path, version=3, indices=(0, 2, 1, 2)):
    arrays = {"data": [1, 3, 5, 2], "indices": indices, "indptr": [0, 2, 4], "shape": [3, 2]}
    texts = {"genes": IDS, "gene_names": SYMBOLS}
    if version == 3:
        texts = {"features/id": IDS, "features/name": SYMBOLS, "features/feature_type": KINDS}
    arrays |= {key: np.array(cells, "S") for key, cells in {**texts, "barcodes": CELLS}.items()}
    with h5py.File(path, "w") as file:
        for key, array in arrays.items():
            file[f"{'matrix' if version == 3 else 'hg19'}/{key}"] = array
    return path


def write_store(path, matrix, cells=CELLS):
    obs = pd.DataFrame({"type": pd.Categorical(["T", "B"]), "age": [3, 4]}, cells)
    var = pd.DataFrame({"symbol": SYMBOLS, "n_cells": [7, 8, 9], "entrez": [7157, None, 915]}, IDS)
    adata = anndata.AnnData(matrix, obs, var, layers={"halves": matrix / 2})
    adata.raw = adata[:, :2].copy()
    (adata.write_zarr if path.suffix == ".zarr" else adata.write_h5ad)(path)
    return path


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("form", ["folder", "genome", "prefixed", "hdf5"])
def test_10x(tmp_path, version, form):
    if form == "hdf5":
        path = write_hdf5(tmp_path / "cells.h5", version)
    else:
        folder = tmp_path / "hg19" if form == "genome" else tmp_path
        path = tmp_path
        write_folder(folder, version, "GSM1_ctl." * (form == "prefixed"))
    n_genes = 2 if version == 3 else 3
    read = read_annotated_expression(path)
    assert (read.matrix.format, read.sample_ids, read.gene_ids) == ("csr", CELLS, SYMBOLS[:n_genes])
    assert read.matrix.toarray().tolist() == COUNTS[:, :n_genes].tolist()
    assert list(read_expression(path, known_ids=["ENSG2"])) == IDS[:n_genes]


def test_runs_in_one_folder_are_named_and_joined(tmp_path):
    for prefix in ("ctl_", "trt_"):
        write_folder(tmp_path, 2, prefix)
    with pytest.raises(ValueError, match=r"several matrices.*ctl_matrix.mtx"):
        read_expression(tmp_path)
    read = read_annotated_expression(*sorted(tmp_path.glob("*.mtx")))
    assert read.sample_ids == ["ctl_AA-1", "ctl_CC-1", "trt_AA-1", "trt_CC-1"]
    assert read.samples["run"].tolist() == ["ctl", "ctl", "trt", "trt"]
    assert read.matrix.toarray().tolist() == 2 * COUNTS.tolist()


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (MTX[:-6], "damaged"),
        (MTX[:-2], "damaged"),
        (MTX[:-3], "damaged"),
        (MTX.replace("2 2 5", "2 2 5,5"), "',' among its numbers"),
        (MTX.replace("3 2 4", "4 2 4"), "4 rows, but genes.tsv has 3 lines"),
        (MTX.replace("3 2 4", "3 2 4000000000"), "cut short"),
        (MTX.replace("3 1 3", "9 1 3"), "damaged"),
        (MTX.replace("integer", "real").replace("2 2 5", "2 2 inf"), "'NA', sample 'CC-1'"),
    ],
)
def test_a_damaged_matrix_market_file(tmp_path, matrix, cause):
    with pytest.raises(ValueError, match=cause):
        read_expression(write_folder(tmp_path, 2, matrix=matrix))


@pytest.mark.parametrize("end", ["", " ", "\r"])
def test_a_matrix_market_file_without_a_final_newline(tmp_path, end):
    table = read_expression(write_folder(tmp_path, 2, matrix=MTX.rstrip() + end))
    assert table.to_numpy().tolist() == COUNTS.tolist()


@pytest.mark.parametrize("number", ["1e+05", "2.5"])
def test_a_number_that_is_not_written_as_the_declared_integer(tmp_path, number):
    path = write_folder(tmp_path, 2, matrix=MTX.replace("2 2 5", f"2 2 {number}"))
    assert read_expression(path).iloc[1].tolist() == [0, float(number), 2]


def write_genomes(folder, form):
    """Two human cells and a mouse's, which has more counts. Both species have a gene C2."""
    genes = {
        "GRCh38": {"ENSG1": "ACTB", "ENSG2": "C2"},
        "mm10": {"ENSMUSG1": "Actb", "ENSMUSG2": "C2"},
    }
    counts, cells = (
        np.array([[9, 4, 0, 1], [1, 0, 50, 60], [3, 8, 0, 0]]),
        np.array(["h1", "m1", "h2"]),
    )
    rows = [
        [f"{genome:_<6}_{name}" for name in pair]
        for genome in genes
        for pair in genes[genome].items()
    ]
    parts = {"matrix": (counts, cells, rows)}
    if form.startswith("v2"):
        parts = {
            "GRCh38": (counts[::2, :2], cells[::2], rows[:2]),
            "mm10": (counts[1:2, 2:], cells[1:2], rows[2:]),
        }
    for key, (values, barcodes, names) in parts.items():
        matrix = sparse.csc_matrix(values.T)
        if form.endswith("h5"):
            places = (
                ["genes", "gene_names"] if key != "matrix" else ["features/id", "features/name"]
            )
            texts = dict(zip(places, np.array(names).T, strict=True), barcodes=barcodes)
            if key == "matrix":
                texts["features/feature_type"] = np.array(KINDS[:1] * 4)
            with h5py.File(folder / "cells.h5", "a") as file:
                for name in ("data", "indices", "indptr", "shape"):
                    file[f"{key}/{name}"] = getattr(matrix, name)
                for name, text in texts.items():
                    file[f"{key}/{name}"] = text.astype("S")
        else:
            (own := folder / key).mkdir()
            mmwrite(own / "matrix.mtx", matrix, symmetry="general")
            (own / "genes.tsv").write_text("\n".join(map("\t".join, names)))
            (own / "barcodes.tsv").write_text("\n".join(barcodes))
    return folder / "cells.h5" if form.endswith("h5") else folder


@pytest.mark.parametrize("form", ["v2", "v2 h5", "v3", "v3 h5"])
def test_one_of_several_genomes_is_read(tmp_path, notes, form):
    path = write_genomes(tmp_path, form)
    human = {"ACTB": {"h1": 9, "h2": 3}, "C2": {"h1": 4, "h2": 8}}
    mouse = {"Actb": {"m1": 50}, "C2": {"m1": 60}}
    assert read_expression(path, known_ids=["ACTB"]).to_dict() == human
    assert "using GRCh38, which matches the sets" in notes.text
    assert ("left out 1 cell with under 10%" in notes.text) == form.startswith("v3")
    assert read_expression(path, known_ids=["Actb"]).to_dict() == mouse
    assert read_expression(path).to_dict() == mouse
    assert read_expression(path, layer="GRCh38").to_dict() == human
    assert list(read_expression(path, known_ids=["ENSG1"])) == ["ENSG1", "ENSG2"]
    with pytest.raises(ValueError, match="no genome 'hg19'; it has 'GRCh38', 'mm10'"):
        read_expression(path, layer="hg19")


@pytest.mark.parametrize(
    ("genes", "expected"),
    [
        (
            ["hg19_ENSG1\thg19_A", "hg19_ENSG2\thg19_ENSG2", "hg19_ENSG3\thg19_Y_RNA"],
            ["A", "ENSG2", "Y_RNA"],
        ),
        (["b_1\tb_1", "b_2\tb_2", "p_1\tp_1"], ["b_1", "b_2", "p_1"]),
        (["b_1\tdnaA", "b_2\tb_2", "p_1\tp_1"], ["dnaA", "b_2", "p_1"]),
        (["gene_1\tgene_A", "gene_2\tgene_B", "gene_3\tgene_C"], ["gene_A", "gene_B", "gene_C"]),
    ],
)
def test_only_a_genome_is_taken_off_a_name(tmp_path, genes, expected):
    (write_folder(tmp_path, 2) / "genes.tsv").write_text("\n".join(genes))
    assert list(read_expression(tmp_path)) == expected


@pytest.mark.parametrize(
    ("genes", "expected"),
    [
        ("E1,TP53\nE2,NA\nE3,CD3", SYMBOLS),
        ('"E1","TP53"\r\n"E2","NA"\r\n"E3","CD3"\r\n', SYMBOLS),
        ("E1;TP53\nE2;a,b\nE3;CD3", ["TP53", "a,b", "CD3"]),
        ("E1,A,Gene Expression\nE2,B,Gene Expression\nE3,C,Antibody Capture", ["A", "B"]),
        ("TP53\nADG1,2\nPIP1;2", ["TP53", "ADG1,2", "PIP1;2"]),
        ("E1\ta,b\nE2\tc,d\nE3\te,f", ["a,b", "c,d", "e,f"]),
    ],
)
def test_a_list_of_genes_with_another_delimiter(tmp_path, genes, expected):
    (write_folder(tmp_path, 2) / "genes.tsv").write_text(genes)
    assert list(read_expression(tmp_path)) == expected


def test_folders_of_samples_are_no_genomes(tmp_path):
    for sample in ("ctl", "trt"):
        write_folder(tmp_path / sample)
    with pytest.raises(ValueError, match="several matrices"):
        read_expression(tmp_path)


def test_indices_outside_the_matrix_are_refused(tmp_path):
    with pytest.raises(ValueError, match="damaged"):
        read_expression(write_hdf5(tmp_path / "cells.h5", indices=(0, 2, 1, 99)))


@pytest.mark.filterwarnings("ignore:.*zarr")
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_a_store(tmp_path, notes, suffix, kind):
    path = write_store(tmp_path / f"cells.{suffix}", kind(COUNTS.astype(np.float32)))
    read = read_annotated_expression(path, known_ids=["TP53", "7", "8", "9"])
    assert getattr(read.matrix, "format", None) == (None if kind is np.array else "csr")
    assert read.to_frame().to_numpy().tolist() == COUNTS.tolist()
    assert (read.gene_ids, read.genes["var_names"].tolist()) == (SYMBOLS, IDS)
    assert "those of column 'symbol'" in notes.text
    assert read.samples.to_dict("list") == {"sample_id": CELLS, "type": ["T", "B"], "age": [3, 4]}
    assert read_expression(path, layer="halves").iloc[0].tolist() == [0.5, 0, 1.5]
    assert list(read_expression(path, layer="raw")) == IDS[:2]
    with pytest.raises(ValueError, match="no matrix 'counts'; it has 'X', 'raw', 'halves'"):
        read_expression(path, layer="counts")

    assert is_store(path)
    with opened_anndata(path) as adata:
        on_disk = annotated_from_anndata(adata, ["7157"])
        assert on_disk.gene_ids == ["7157", "", "915"]
        assert not (isinstance(on_disk.matrix, np.ndarray) or sparse.issparse(on_disk.matrix))
        assert on_disk.matrix[1:2].sum() == 7


def test_a_packed_h5ad_file(tmp_path, saved):
    content = write_store(tmp_path / "a.h5ad", COUNTS).read_bytes()
    table = read_expression(saved(gzip.compress(content), "a.h5ad.gz"))
    assert table.to_numpy().tolist() == COUNTS.tolist()


@pytest.mark.filterwarnings("ignore:Observation names")
def test_repeated_cell_names_propose_the_repair(tmp_path):
    with pytest.raises(ValueError, match="obs_names_make_unique"):
        read_expression(write_store(tmp_path / "a.h5ad", COUNTS, ["a", "a"]))


@pytest.mark.parametrize("name", ["integers", "fractions", "sparse", "frame", "annotated"])
def test_what_r_saves(name):
    read = read_annotated_expression(RDS / f"{name}.rds", known_ids=["TP53"])
    assert (read.sample_ids, read.gene_ids) == (["a", "b"], ["TP53", "NA", "Mü"])
    assert sparse.issparse(read.matrix) == (name == "sparse")
    expected = np.array([[1, 0, 3], [0, 5, np.nan]]) / (3 if name == "fractions" else 1)
    np.testing.assert_array_equal(read.to_frame(), expected)


def test_whole_numbers_as_row_names_are_ids():
    assert list(read_expression(RDS / "entrez.rds")) == ["7157", "12", "4609"]


def test_known_ids_turn_an_r_matrix_and_choose_its_ids():
    turned = read_expression(RDS / "turned.rds", known_ids=["TP53", "Mü"])
    pd.testing.assert_frame_equal(turned, read_expression(RDS / "integers.rds"))
    read = read_annotated_expression(RDS / "annotated.rds", known_ids=["100000"])
    assert read.gene_ids == ["7157", "NA", "100000"]
    assert read.genes["Length"].tolist() == ["900", "70", "80"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("nameless", "rownames"), ("numbered", "row numbers"), ("list", "class Other")],
)
def test_other_r_objects_are_named(name, cause):
    with pytest.raises(ValueError, match=cause):
        read_expression(RDS / f"{name}.rds")


IN_CONTAINERS = np.array([[1, 0, 3], [0, 5, 2], [7, 0, 4], [0, 6, 8]])
WITH_LOGS = ["experiment", "ranged", "single-cell", "seurat4", "seurat5", "seurat5-split"]


@pytest.mark.parametrize("name", [*WITH_LOGS, "expression-set", "dge-list"])
def test_the_counts_and_tables_of_an_r_container(name):
    read = read_annotated_expression(RDS / f"{name}.rds")
    assert (read.sample_ids, read.gene_ids) == (list("abcd"), ["TP53", "MYC", "JUN"])
    assert read.to_frame().to_numpy().tolist() == IN_CONTAINERS.tolist()
    assert sparse.issparse(read.matrix) == name.startswith("s")
    samples = read.samples.astype(object).where(read.samples.notna(), None)
    assert samples["arm"].tolist() == ["trt", "ctl", "trt", None]
    assert samples["age"].tolist() == [30, None, 50, 60]
    assert samples["smokes"].tolist() == [True, None, False, True]
    assert samples["obs_sample_id"].tolist() == list("pqpq")
    assert list(read_expression(RDS / f"{name}.rds", known_ids=["ENSG2"])) == IDS


@pytest.mark.parametrize("name", WITH_LOGS)
def test_a_layer_names_another_assay(name):
    path, layer = RDS / f"{name}.rds", "data" if "seurat" in name else "logcounts"
    np.testing.assert_allclose(read_expression(path, layer=layer), np.log1p(IN_CONTAINERS))
    with pytest.raises(ValueError, match=r"no matrix 'tpm'; it has '(RNA/)?counts'"):
        read_expression(path, layer="tpm")


def test_seurats_other_assays_and_identities():
    read = read_annotated_expression(RDS / "seurat4.rds", layer="integrated")
    assert read.matrix.toarray().tolist() == (-IN_CONTAINERS[:, :2]).tolist()
    assert read.samples["ident"].tolist() == list("TTBB")


def test_layers_with_different_genes_are_joined_by_name():
    table = read_expression(RDS / "seurat5-merged.rds")
    assert (
        table.loc[list("abcd"), ["TP53", "MYC", "JUN"]].to_numpy().tolist()
        == IN_CONTAINERS.tolist()
    )


@pytest.mark.parametrize(
    ("name", "export"),
    [("delayed", "SummarizedExperiment::assay"), ("seurat4-raw", "GetAssayData")],
)
def test_a_container_that_cannot_be_read_gets_a_line_of_r(name, export):
    with pytest.raises(
        ValueError, match=rf"export its values in R: x <- readRDS.*{export}"
    ) as raised:
        read_expression(RDS / f"{name}.rds")
    assert "damaged" not in str(raised.value)


@pytest.mark.parametrize("name", ["a.h5", "a.h5ad", "a.rds", "a.mtx", "a.zarr"])
def test_a_file_that_is_not_what_its_name_says(saved, name):
    with pytest.raises(ValueError, match=f"{name} is not"):
        read_expression(saved("gene\ta\nTP53\t1\n", name))


def test_text_has_no_layers(saved):
    with pytest.raises(ValueError, match="no layers"):
        read_expression(saved("gene\ta\nTP53\t1\n"), layer="counts")
