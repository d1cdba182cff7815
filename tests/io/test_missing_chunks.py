"""zarr stores that lost a chunk, and sound ones that never had it."""

import anndata
import numpy as np
import pandas as pd
import pytest
import zarr
from anndata.io import sparse_dataset, write_elem
from scipy import sparse

import setwise
from setwise.workflows.pseudobulk import pseudobulk

pytestmark = [
    pytest.mark.filterwarnings("error:the zarr store"),
    pytest.mark.filterwarnings("ignore:zarr v3"),
    pytest.mark.parametrize("version", [2, 3, "sharded"]),
]

COUNTS = np.random.default_rng(0).poisson(1, (40, 60))
GENES = [f"G{number}" for number in range(60)]


def written(folder, version, matrix, donors="ab"):
    def stored_in(*sizes):
        if version == "sharded":
            return {"shards": sizes, "chunks": tuple(size // 2 for size in sizes)}
        return {"chunks": sizes, "shards": None}

    path = folder / "cells.zarr"
    root = zarr.open_group(path, mode="w", zarr_format=2 if version == 2 else 3)
    obs = pd.DataFrame(
        {"donor": pd.Categorical(np.repeat(list(donors), 20), list("ab")), "doublet": False}
    )
    tables = {"obs": obs.rename(index="c{}".format), "var": pd.DataFrame(index=GENES)}
    for key, table in tables.items():
        write_elem(root, key, table, dataset_kwargs=stored_in(20))
    chunks = ((20,) if matrix.nnz < 100 else (30,)) if sparse.issparse(matrix) else (20, 20)
    write_elem(root, "X", matrix, dataset_kwargs=stored_in(*chunks))
    return path


def lose(path, array, *chunk):
    (path / array / zarr.open_array(path / array).metadata.encode_chunk_key(chunk)).unlink()


@pytest.mark.parametrize(
    ("kind", "array", "chunk"),
    [
        (np.array, "X", (1, 2)),
        (np.array, "obs/_index", (1,)),
        (np.array, "var/_index", (2,)),
        (np.array, "obs/donor/categories", (0,)),
        (sparse.csr_matrix, "X/data", (3,)),
        (sparse.csr_matrix, "X/indices", (3,)),
        (sparse.csr_matrix, "X/indptr", (0,)),
        (sparse.csc_matrix, "X/indptr", (1,)),
    ],
)
def test_a_lost_chunk_is_an_error(tmp_path, version, kind, array, chunk):
    lose(path := written(tmp_path, version, kind(COUNTS)), array, *chunk)
    for read in (setwise.read_expression, lambda path: pseudobulk(path, sample="donor")):
        with pytest.raises(ValueError, match=r"cells.zarr.*damaged"):
            read(path)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_lost_chunk_of_a_matrix_that_the_user_opened(tmp_path, version, is_sparse):
    path = written(tmp_path, version, sparse.csr_matrix(COUNTS) if is_sparse else COUNTS)
    lose(path, *(("X/data", 1) if is_sparse else ("X", 1, 1)))
    matrix = sparse_dataset(zarr.open(path / "X")) if is_sparse else zarr.open(path / "X")
    with pytest.raises(ValueError, match="are missing: copy the store again"):
        setwise.ucell(matrix, {"set": GENES[:20]}, gene_ids=GENES)
    adata = anndata.AnnData(matrix, pd.DataFrame({"donor": "a"}, GENES[:40]))
    with pytest.raises(ValueError, match="are missing: copy the store again"):
        setwise.Cube.from_cells(adata, sample="donor")


def test_all_chunks_of_some_genes_lost_among_values_without_zeros(tmp_path, version):
    path = written(tmp_path, version, COUNTS + 0.5)
    for row in (0, 1):
        lose(path, "X", row, 2)
    with pytest.raises(ValueError, match="chunks of X are missing"):
        setwise.read_expression(path)


def test_chunks_that_a_sound_sparse_matrix_omits(tmp_path, version):
    counts = np.zeros((40, 60), int)
    counts[21:, 0] = 3
    table = setwise.read_expression(written(tmp_path, version, sparse.csr_matrix(counts)))
    assert table.to_numpy().tolist() == counts.tolist()


def test_a_gap_that_may_be_right_is_named(tmp_path, version):
    counts = COUNTS * (np.arange(60) < 40)
    with pytest.warns(UserWarning, match="part of X, which is read as 0"):
        table = setwise.read_expression(written(tmp_path, version, counts))
    assert table.to_numpy().tolist() == counts.tolist()
    with pytest.warns(UserWarning, match="donor/codes, which is read as its first category"):
        setwise.read_expression(written(tmp_path, version, COUNTS, donors="aa"))
