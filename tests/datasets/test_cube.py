import anndata
import numpy as np
import pandas as pd
import pytest
from cells import GENES, SETS, simulated_cells
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from reference_data import DATA
from scipy import sparse

import setwise
from setwise import Cube
from setwise.data import pseudobulk
from setwise.io.stores import read_cube, write_cube


@pytest.fixture
def cells():
    return simulated_cells()


@pytest.fixture
def cube(cells):
    return Cube.from_cells(cells, sample="donor", group="cell_type")


def _or_none(value):
    return None if pd.isna(value) else value


def assert_same(cube, other):
    assert cube.groups == other.groups
    assert_array_equal(cube.counts, other.counts, strict=True)
    assert_array_equal(cube.n_cells, other.n_cells)
    for table in ("samples", "features"):
        assert_frame_equal(
            *(getattr(one, table).astype(object).map(_or_none) for one in (cube, other))
        )


def test_cells_are_summed_by_group_and_sample(cells, cube):
    assert cube.groups == ("B/plasma", "T cell", "rare")
    for place, group in enumerate(cube.groups):
        for row, donor in enumerate(cube.samples["sample_id"]):
            chosen = cells[(cells.obs["cell_type"] == group) & (cells.obs["donor"] == donor)]
            assert_array_equal(cube.counts[place, row], chosen.X.toarray().sum(axis=0))
            assert cube.n_cells[place, row] == chosen.n_obs
    assert list(cube.samples) == ["sample_id", "donor", "group", "age"]
    assert cube.samples["age"].tolist() == [30, 31, 34, 32, 32, 34]
    assert cube.features["feature_id"].tolist() == cells.var_names.tolist()
    assert "3 groups x 6 samples x 120 genes, from 900 cells" in repr(cube)


STORES = {
    "csr": lambda matrix: matrix.astype(np.int32),
    "csc": lambda matrix: matrix.tocsc(),
    "dense": lambda matrix: matrix.toarray().astype(np.uint8),
    "fortran": lambda matrix: matrix.toarray(order="F"),
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("is_backed", [False, True])
def test_storage_blocks_and_threads_change_no_sum(
    cells, cube, store, is_backed, tmp_path, monkeypatch
):
    monkeypatch.setattr(pseudobulk, "BLOCK_VALUES", 7000)
    other = anndata.AnnData(STORES[store](cells.X), cells.obs, cells.var)
    if is_backed:
        other.write_h5ad(tmp_path / "cells.h5ad")
        other = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert_same(Cube.from_cells(other, sample="donor", group="cell_type", n_threads=3), cube)


@pytest.mark.parametrize("store", ["csc", "fortran", None])
@pytest.mark.parametrize("odd", [0.5, -1, np.nan, np.inf])
def test_values_that_are_not_counts_are_refused(cells, store, odd):
    cells.layers["counts"] = cells.X.copy()
    cells.X.data[-1] = odd
    cells.X = STORES[store](cells.X) if store else cells.X
    with pytest.raises(ValueError, match=r"not counts.*'counts'"):
        Cube.from_cells(cells, sample="donor")
    assert Cube.from_cells(cells, sample="donor", layer="counts").groups == ("all",)


@pytest.mark.parametrize("store", STORES)
def test_cells_without_a_label_are_left_out(cells, store):
    expected = Cube.from_cells(cells[5:], sample="donor", group="cell_type")
    cells.obs.iloc[:5, 1] = np.nan
    cells = anndata.AnnData(STORES[store](cells.X), cells.obs, cells.var)
    with pytest.warns(UserWarning, match="left out 5 cells"):
        assert_same(Cube.from_cells(cells, sample="donor", group="cell_type"), expected)


def test_samples_named_by_two_columns(cells, cube):
    split = Cube.from_cells(cells, sample=["cell_type", "donor"])
    assert_array_equal(split.to_frame().loc["T cell_d2"], cube.to_frame("T cell").loc["d2"])
    assert {"cell_type", "donor", "age"} <= set(split.samples)


def test_dates_and_mixtures_are_saved_as_text(tmp_path):
    samples = pd.DataFrame({"day": pd.Timestamp("2020-01-02"), "mixed": [1, "a"]}, ["s", "t"])
    cube = Cube.from_bulk(pd.DataFrame({"g": [1, 2]}, ["s", "t"]), samples)
    setwise.write_cube(cube, tmp_path / "cube.h5ad")
    saved = setwise.read_cube(tmp_path / "cube.h5ad").samples
    assert saved.iloc[0].tolist() == ["s", "2020-01-02 00:00:00", "1"]


def test_voom_names_genes_without_a_symbol_by_their_own_id(cube):
    fit = setwise.limma_voom(cube, "~ group", group="T cell", gene_ids=[None, *GENES[1:]])
    assert list(fit.features[:2]) == ["ENSG00000000120", "G1"]


def test_sums_pass_32_bits():
    counts = np.full((90_000, 3), 32_000, np.int32)
    counts[::1000, 1] = 2**31 - 1
    cells = anndata.AnnData(sparse.csr_matrix(counts))
    cells.obs["donor"] = "only"
    cube = Cube.from_cells(cells, sample="donor")
    assert_array_equal(cube.counts[0, 0], counts.sum(axis=0, dtype=np.int64))


def test_a_column_of_cells_for_samples_is_refused_quickly(cells, monkeypatch):
    monkeypatch.setattr(pseudobulk, "_LARGEST_CUBE", 10_000)
    with pytest.raises(ValueError, match="name samples, not cells"):
        Cube.from_cells(cells, sample="depth")
    with pytest.raises(KeyError, match="no column 'patient'"):
        Cube.from_cells(cells, sample="patient")


def test_bulk_samples_are_joined_by_id():
    counts = pd.DataFrame([[1, 2], [3, 4]], ["b", "a"], ["x", "y"])
    samples = pd.DataFrame({"sample_id": ["a", "unused", "b"], "dose": [1, 2, 3]})
    cube = Cube.from_bulk(counts, samples)
    assert cube.samples.to_dict("list") == {"sample_id": ["b", "a"], "dose": [3, 1]}
    assert_array_equal(cube.to_frame(), counts)
    for table, message in [
        (samples[:2], "lacks 'b'.*'unused'"),
        (samples[["dose"]], "needs a column 'sample_id'"),
        (pd.concat([samples, samples]), "more than once"),
    ]:
        with pytest.raises(ValueError, match=message):
            Cube.from_bulk(counts, table)
    with pytest.raises(ValueError, match=r"pass counts\.T"):
        Cube.from_bulk(counts.T, samples)
    with pytest.raises(ValueError, match="cannot be negative"):
        Cube.from_bulk(counts - 2)


def test_selection(cube):
    part = cube.select(groups="T cell", samples=["d4", "d0"])
    assert_array_equal(part.counts, cube.counts[1:2, [4, 0]])
    assert part.samples["age"].tolist() == [32, 30]
    treated = cube.select(samples=cube.samples["group"] == "treated")
    assert_array_equal(treated.n_cells, cube.n_cells[:, 3:])
    shuffled = cube.select(samples=(cube.samples["group"] == "treated")[::-1])
    assert_same(shuffled, treated)
    with pytest.raises(KeyError, match="no group 'NK'"):
        cube.select(groups=["NK"])


def test_a_saved_cube_comes_back_whole(cube, tmp_path):
    bulk = Cube.from_bulk(
        pd.DataFrame([[1.5, 2, 0], [3, 4, 0]], ["007", "NA"], ["x", "é", "z"]),
        pd.DataFrame({"n_cells": [1, 2], "sex": ["f", None]}, ["007", "NA"]),
        pd.DataFrame({"symbol": ["X", None, "X"]}, ["x", "é", "z"]),
    )
    for one in (cube, cube.select(["rare", "T cell"], ["d5", "d1"]), bulk):
        setwise.write_cube(one, tmp_path / "cube.h5ad")
        assert_same(setwise.read_cube(tmp_path / "cube.h5ad"), one)
        assert_same(Cube.from_anndata(one.to_anndata()), one)


def test_format_1_still_opens():
    cube = setwise.read_cube(DATA / "cube-format-1.h5ad")
    assert cube.groups == ("T", "B")
    assert cube.counts.tolist() == [[[0, 1, 2], [3, 4, 5]], [[6, 7, 8], [9, 10, 11]]]
    assert cube.n_cells.tolist() == [[10, 20], [30, 0]]
    assert cube.samples.to_dict("list") == {"sample_id": ["s2", "s1"], "group": ["x", "y"]}
    assert cube.features.to_dict("list") == {"feature_id": list("cab"), "symbol": list("CAB")}


def test_other_anndata_is_refused(cells, cube):
    with pytest.raises(ValueError, match="not a cube"):
        Cube.from_anndata(cells)
    newer = cube.to_anndata()
    newer.uns["setwise"]["format_version"] = 2
    with pytest.raises(ValueError, match="upgrade setwise"):
        Cube.from_anndata(newer)


@pytest.mark.parametrize("method", ["gsva", "ssgsea", "combined_z_scores", "plage"])
@pytest.mark.parametrize("values", ["log_cpm", "counts"])
def test_a_group_scores_as_its_filtered_values(cells, method, values):
    cells.X = cells.X.multiply(np.arange(120) != 50).tocsr()
    cube, score = (
        Cube.from_cells(cells, sample="donor", group="cell_type"),
        getattr(setwise, method),
    )
    least = np.sort(cube.n_cells[1])[1]
    result = score(cube, SETS, group="T cell", gene_ids="symbol", values=values, min_cells=least)

    counts = cube.to_frame("T cell").set_axis(GENES, axis=1)[cube.n_cells[1] >= least]
    counts = counts.loc[:, setwise.filter_by_expression(counts)]
    expected = score(setwise.log_cpm(counts) if values == "log_cpm" else counts, SETS)
    assert_frame_equal(result.to_frame(), expected.to_frame(), check_exact=True)
    assert result.left_out_genes.to_numpy().tolist() == [["G50", "low expression"]]
    assert result.left_out_samples["reason"].tolist() == ["fewer cells than min_cells"]
    assert {"group": "T cell", "values": values}.items() <= result.settings.items()
    assert "age" in result.samples


def test_mistakes_with_a_cube(cube):
    for options, error, message in [
        ({}, ValueError, "several groups"),
        ({"group": "NK"}, KeyError, "no group 'NK'"),
        ({"group": "rare"}, ValueError, "10 cells"),
        ({"group": "T cell", "gene_ids": "name"}, KeyError, "no column 'name'"),
        ({"group": "T cell", "values": "tpm"}, ValueError, "values must be"),
        ({"group": "T cell", "min_cells": -1}, ValueError, "at least 0"),
        ({"group": "T cell"}, ValueError, "another kind of id"),
    ]:
        with pytest.raises(error, match=message):
            setwise.gsva(cube, SETS, **options)
    with pytest.raises(TypeError, match="apply to a Cube"):
        setwise.gsva(cube.to_frame("T cell"), SETS, values="counts")


def test_repeated_symbols_are_refused_or_merged(cube):
    symbols = [*GENES[:-3], "G0", None, ""]
    with pytest.raises(ValueError, match=r"'G0'.*merge_genes='sum'"):
        setwise.gsva(cube, SETS, group="T cell", gene_ids=symbols)
    merged = setwise.gsva(cube, SETS, group="T cell", gene_ids=symbols, merge_genes="sum")
    counts = cube.to_frame("T cell").set_axis(GENES, axis=1)
    counts["G0"] += counts.pop("G117")
    assert_array_equal(merged.scores, setwise.gsva(Cube.from_bulk(counts), SETS).scores)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cells_with_a_column_named_sample_id(cells, tmp_path):
    donors = cells.obs["donor"].astype(str)
    cells.obs["sample_id"] = "library-" + donors
    cells.obs["arm"] = np.where(pd.factorize(donors)[0] % 2, "trt", "ctl")
    cube = Cube.from_cells(cells, sample="donor", group="cell_type")
    write_cube(cube, path := tmp_path / "cube.h5ad")
    write_cube(read_cube(path), path)
    libraries = ("library-" + cube.samples["sample_id"]).tolist()
    assert read_cube(path).samples["obs_sample_id"].tolist() == libraries
    rows = setwise.read_annotated_expression(path).samples
    assert rows["obs_sample_id"].tolist() == libraries * len(cube.groups)
    summed = Cube.from_cells(anndata.read_h5ad(path), sample="obs_sample_id")
    assert_array_equal(summed.counts[0], cube.counts.sum(axis=0))
    options = {"contrast": ("arm", "trt", "ctl")}
    assert_frame_equal(
        setwise.compare(path, SETS, **options).table, setwise.compare(cube, SETS, **options).table
    )
