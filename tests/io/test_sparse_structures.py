"""A damaged sparse matrix gives our error at every way in. A fault here may crash the process."""

import os

import anndata
import dask
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from anndata.experimental import read_elem_lazy
from anndata.io import sparse_dataset
from scipy import sparse

import setwise
from setwise.engine.sparse_structure import checked

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N_TRIES = int(os.environ.get("SETWISE_FUZZ_TRIES", "40"))
COUNTS = np.random.default_rng(0).poisson(2, (12, 30)).astype(np.float32)
GENES = [f"G{number}" for number in range(30)]
SETS = {"a": GENES[:12], "b": GENES[10:25]}
OBS = pd.DataFrame({"donor": list("pqr") * 4, "arm": list("xy") * 6}, list("abcdefghijkl"))
FORMATS = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]
OURS = "the sparse matrix is damaged"


def cells(matrix):
    return anndata.AnnData(matrix, OBS, pd.DataFrame(index=GENES))


def cube_of(adata):
    return setwise.Cube.from_cells(adata, sample="donor")


OF_MATRICES = {
    "gsva": lambda x: setwise.gsva(x, SETS, gene_ids=GENES),
    "ucell": lambda x: setwise.ucell(x, SETS, gene_ids=GENES),
    "plage": lambda x: setwise.plage(x, SETS, gene_ids=GENES),
    "score": lambda x: setwise.score(x, SETS, gene_ids=GENES),
    "project": lambda x: setwise.project(
        x, SETS, OBS["arm"].tolist(), reference="x", test="y", gene_ids=GENES
    ),
    "log_cpm": setwise.log_cpm,
    "classifier": lambda x: setwise.SubtypeClassifier().fit(x, OBS["arm"].tolist()),
}
OF_CELLS = {
    "score": lambda adata: setwise.score(adata, SETS),
    "zscore": lambda adata: setwise.combined_z_scores(adata, SETS),
    "log_cpm": setwise.log_cpm,
    "classifier": lambda adata: setwise.SubtypeClassifier().fit(adata, OBS["arm"].tolist()),
    "cube": cube_of,
}


def built(kind):
    if kind == "bsr":
        return sparse.bsr_matrix(COUNTS, blocksize=(2, 3))
    return sparse.coo_matrix(COUNTS).asformat(kind)


def with_index(kind, index):
    """`index` counts from one past the end."""
    matrix = built(kind)
    index += {"csc": 12, "bsr": 10}.get(kind, 30)
    if kind == "lil":
        matrix.rows[-1][-1] = index
    elif kind == "dok":
        matrix._dict[0, index] = 1
    elif kind == "dia":
        matrix.data = matrix.data[1:]
    else:
        (matrix.col if kind == "coo" else matrix.indices)[-1] = index
    return matrix


def mutated(array, rng):
    array, place = array.copy(), rng.integers(len(array))
    change = rng.integers(8)
    if change < 5:
        array[place] = rng.choice([-1, 0, 1, 10, 12, 30, len(array), 10**6, 2**31 - 1, -(2**31)])
    if change == 5:
        return array[:place]
    if change == 6:
        return np.concatenate([array, array[place:]])
    return array.astype(rng.choice(["i1", "u2", "i8", "f8"])) if change == 7 else array


@pytest.mark.parametrize("kind", FORMATS)
def test_a_sound_matrix_of_any_format_is_read(kind):
    np.testing.assert_array_equal(setwise.log_cpm(built(kind)), setwise.log_cpm(COUNTS))
    assert checked(empty := sparse.coo_matrix((3, 4)).asformat(kind)) is empty


@pytest.mark.parametrize("use", OF_MATRICES)
@pytest.mark.parametrize("kind", FORMATS)
def test_an_index_outside_a_matrix(kind, use):
    for index in (0, 10**9, -(10**6)):
        with pytest.raises(ValueError, match=OURS):
            OF_MATRICES[use](with_index(kind, index))


def stored(matrix, storage, folder):
    """Write the arrays as they are."""
    if storage == "memory":
        return matrix
    if storage == "dask":
        return da.from_delayed(
            dask.delayed(lambda: matrix)(), COUNTS.shape, meta=built(matrix.format)[:0, :0]
        )
    name = f"{len(list(folder.iterdir()))}"
    group = (
        zarr.open_group(folder / name)
        if "zarr" in storage
        else h5py.File(folder / name, "w").create_group("X")
    )
    encoding = {"encoding-type": f"{matrix.format}_matrix", "encoding-version": "0.1.0"}
    group.attrs.update({**encoding, "shape": list(COUNTS.shape)})
    for key in ("data", "indices", "indptr"):
        group[key] = getattr(matrix, key)
    return read_elem_lazy(group) if "lazy" in storage else sparse_dataset(group)


@pytest.mark.parametrize("storage", ["memory", "hdf5", "zarr", "dask", "lazy zarr"])
@pytest.mark.parametrize("kind", ["csr", "csc"])
def test_an_index_outside_an_anndata(tmp_path, kind, storage):
    sound = cube_of(cells(stored(built(kind), storage, tmp_path)))
    assert sound.counts.sum() == COUNTS.sum()
    for index in (0, 10**9):
        adata = cells(stored(with_index(kind, index), storage, tmp_path))
        for use in OF_CELLS.values():
            with pytest.raises(ValueError, match=OURS):
                use(adata)


def test_a_cube_with_a_damaged_matrix():
    adata = cube_of(cells(COUNTS)).to_anndata()
    adata.X = sparse.csr_matrix(adata.X)
    adata.X.indices[-1] = 30
    with pytest.raises(ValueError, match=OURS):
        setwise.Cube.from_anndata(adata)


def test_a_dask_chunk_of_another_shape():
    wider = sparse.csr_matrix(np.tile(COUNTS, 2))
    with pytest.raises(ValueError, match="declares a block of shape"):
        cube_of(cells(stored(wider, "dask", None)))


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "dia"])
def test_any_structure_gives_its_dense_result_or_our_error(kind):
    rng = np.random.default_rng(list(kind.encode()))
    parts = {"coo": ["row", "col"], "dia": ["offsets"]}.get(kind, ["indices", "indptr"])
    for _ in range(N_TRIES):
        matrix, part = built(kind), rng.choice([*parts, *parts, "data"])
        setattr(
            matrix, part, mutated(getattr(matrix, part), rng) if part != "data" else matrix.data[1:]
        )
        try:
            scores = OF_MATRICES["ucell"](matrix).scores
        except ValueError as error:
            assert OURS in str(error)
        else:
            np.testing.assert_allclose(scores, OF_MATRICES["ucell"](matrix.toarray()).scores)


@pytest.mark.parametrize("storage", ["memory", "hdf5", "dask"])
@pytest.mark.parametrize("kind", ["csr", "csc"])
def test_any_structure_keeps_its_counts_or_gives_our_error(tmp_path, kind, storage):
    rng = np.random.default_rng(list(f"{kind}{storage}".encode()))
    for _ in range(N_TRIES // 2):
        matrix, part = built(kind), rng.choice(["indices", "indptr", "data"])
        setattr(
            matrix, part, mutated(getattr(matrix, part), rng) if part != "data" else matrix.data[1:]
        )
        adata = cells(built(kind))
        adata.layers["damaged"] = stored(matrix, storage, tmp_path)
        try:
            cube = setwise.Cube.from_cells(adata, sample="donor", layer="damaged")
            setwise.score(adata, SETS, layer="damaged", method="ucell", values="as-is")
        except ValueError as error:
            assert OURS in str(error)
        else:
            assert cube.counts.sum() == COUNTS.sum()
