from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from cells import GENES, SETS, simulated_cells
from scipy import sparse

import setwise
from setwise.subtypes.inputs import named_table

ODD_SETS = {"T/NK": GENES[:9], "T_NK": GENES[9:20], "_index": GENES[20:30]}


@pytest.fixture
def cells():
    cells, rng = simulated_cells(), np.random.default_rng(0)
    cells.var_names = GENES
    cells.obsm["X_umap"], cells.obsm["X_pca"] = rng.random((900, 2)), rng.random((900, 50))
    cells.obsm["wide"], cells.obsm["sparse"] = np.ones((900, 101)), sparse.eye(900, 3, format="csr")
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield cells


def through_file(adata, path):
    adata.write_h5ad(path)
    return anndata.read_h5ad(path)


def test_without_a_key_nothing_changes(cells):
    before = cells.copy()
    setwise.score(cells, SETS, "ucell").to_anndata().obsm["X_umap"][:] = 0
    assert repr(cells) == repr(before) and cells.obs.equals(before.obs)
    assert (cells.X != before.X).nnz == 0 and (cells.obsm["X_umap"] == before.obsm["X_umap"]).all()


def test_key_added_writes_obs_and_obsm_that_can_be_saved(cells, tmp_path):
    result = setwise.score(cells, ODD_SETS, "ucell", where={"group": "treated"}, key_added="p")
    saved, is_scored = through_file(cells, tmp_path / "a.h5ad"), cells.obs["group"] == "treated"
    assert list(saved.obsm["p"]) == ["T_NK_", "T_NK", "_index_"]
    for table in (saved.obsm["p"], saved.obs[["p_T_NK_", "p_T_NK", "p__index_"]]):
        np.testing.assert_array_equal(table[is_scored], result.scores)
        assert table[~is_scored].isna().all(axis=None)
    assert saved.uns["p"]["method"] == "ucell"
    assert list(through_file(result.to_anndata(), tmp_path / "b.h5ad").var_names) == list(ODD_SETS)

    setwise.score(saved, {"other": GENES[:5]}, "ucell", key_added="p")
    assert list(saved.obs.filter(regex="^p_")) == ["p_other"] and list(saved.obsm["p"]) == ["other"]


def test_many_sets_stay_out_of_obs_unless_named(cells, tmp_path):
    sets, columns = {f"s{n}": GENES[n : n + 9] for n in range(101)}, list(cells.obs)
    result = setwise.score(cells, sets, "ucell", key_added="p")
    assert list(cells.obs) == columns and "too many for obs" in result.notes[-1]
    cells = through_file(cells, tmp_path / "a.h5ad")[::-2].copy()
    replace(result, p_values=result.scores / 2).add_to(cells, "p", sets="s7")
    assert list(cells.obs) == [*columns, "p_s7"]
    np.testing.assert_array_equal(cells.obs["p_s7"], result.scores[::-2, 7])
    np.testing.assert_array_equal(cells.obsm["p_p_values"], result.scores[::-2] / 2)
    result.add_to(cells, "p")
    assert list(cells.obs) == columns and "p_p_values" not in cells.obsm


def test_the_users_own_entries_are_not_replaced(cells):
    result, before = setwise.ucell(cells, {"type": GENES[:9]}), repr(cells)
    for key, message in {"X_umap": "something else", "cell": "'cell_type'", "a/b": "'/'"}.items():
        with pytest.raises(ValueError, match=message):
            result.add_to(cells, key)
    with pytest.raises(ValueError, match="none of these"):
        setwise.ucell(cells.X, SETS, gene_ids=GENES).add_to(cells, "p")
    with pytest.raises(TypeError, match="AnnData only"):
        setwise.score("cells.h5ad", SETS, key_added="p")
    assert repr(cells) == before


@pytest.mark.parametrize("output", [None, "scores.h5ad", "scores.zarr"])
@pytest.mark.parametrize("source", ["object", "raw", "h5ad", "zarr", "on disk"])
def test_embeddings_follow_their_cells(cells, source, output, tmp_path):
    cells.raw = cells
    data, options = cells.raw if source == "raw" else cells, {}
    if source == "zarr":
        cells.write_zarr(data := tmp_path / "cells.zarr")
    elif source in ("h5ad", "on disk"):
        cells.write_h5ad(data := tmp_path / "cells.h5ad")
        options = {"memory_gb": 0.001} if source == "on disk" else {}
    path = output and tmp_path / output
    result = setwise.score(data, SETS, "ucell", where={"donor": "d2"}, stream_to=path, **options)
    read = anndata.read_zarr if output == "scores.zarr" else anndata.read_h5ad
    saved = read(path) if path else result.to_anndata()
    assert set(saved.obsm) == {"X_umap"} if options else set(saved.obsm) == {"X_umap", "X_pca"}
    assert any("'X_pca'] is too large" in note for note in result.notes) == bool(options)
    for key, spots in saved.obsm.items():
        np.testing.assert_array_equal(spots, cells[saved.obs_names].obsm[key])


@pytest.mark.parametrize("is_backed", [False, True])
def test_raw_is_taken_as_data(cells, is_backed, tmp_path):
    whole = cells.copy()
    cells.raw = cells
    cells = cells[:, :30].copy()
    if is_backed:
        cells.write_h5ad(tmp_path / "cells.h5ad")
        cells = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    for scores in (
        lambda data: setwise.score(data, SETS).scores,
        lambda data: setwise.ucell(data, SETS).scores,
        lambda data: setwise.PathwayScorer(SETS, "ucell").fit_transform(data),
        lambda data: setwise.Cube.from_cells(data, sample="donor").counts,
    ):
        np.testing.assert_array_equal(scores(cells.raw), scores(whole))
    result = setwise.score(cells.raw, SETS, "ucell", key_added="p")
    pd.testing.assert_frame_equal(cells.obsm["p"], result.to_frame(), check_names=False)


def test_every_scorer_keeps_embeddings_and_every_reader_takes_raw(cells):
    cells.raw = cells
    scorer = setwise.PathwayScorer(SETS, "ucell").fit(cells)
    for result in (setwise.ucell(cells.raw, SETS), scorer.scores(cells)):
        np.testing.assert_array_equal(result.to_anndata().obsm["X_umap"], cells.obsm["X_umap"])
    assert setwise.log_cpm(cells.raw).equals(setwise.log_cpm(cells))
    assert named_table(cells.raw).equals(pd.DataFrame(cells.X.toarray(), cells.obs_names, GENES))
    assert "120 genes x 900 cells" in setwise.score(cells, SETS, "ucell").notes[0]
