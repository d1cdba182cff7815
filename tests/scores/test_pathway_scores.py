"""The result of the four methods."""

import copy
import pickle

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scoring import every_method, ids, normal_table

from setwise import GeneSets, gsva, ssgsea

SETS = GeneSets(
    {
        "z/last": ["g7", "absent", "g2", "g19"],
        "small": ["g1"],
        "a first": ids(range(3, 6)),
        "large": ids(range(12)),
        "foreign": ["other"],
    },
    descriptions={"z/last": "Listed first", "small": "Too small"},
    source="made up",
)
SAMPLES = [f"s{row}" for row in range(6)]


@pytest.fixture
def result():
    return gsva(normal_table().assign(g19=1.0), SETS, min_size=2, max_size=5, exponent=0.5)


@every_method
def test_every_method_gives_named_read_only_doubles(method):
    table = normal_table().astype(np.float32)
    result = method(table.to_numpy(), SETS, gene_ids=table.columns)
    assert result.method == method.__name__
    assert result.samples["sample_id"].tolist() == list("123456")
    assert (result.scores.shape, result.scores.dtype) == ((6, 4), np.float64)
    assert not result.scores.flags.writeable
    assert not result.n_genes.flags.writeable


def test_sets_keep_order_and_notes_and_hold_the_genes_used(result):
    assert list(result.gene_sets.items()) == [
        ("z/last", ("g7", "g2")),
        ("a first", ("g3", "g4", "g5")),
    ]
    assert result.n_genes.tolist() == [2, 3]
    assert result.gene_sets.descriptions["z/last"] == "Listed first"
    assert result.gene_sets.source == "made up"


def test_settings_hold_the_options(result):
    options = {"kernel": "gaussian", "exponent": 0.5, "score_type": "difference", "max_size": 5}
    assert options.items() <= result.settings.items()
    settings = ssgsea(normal_table(), SETS, normalize=False).settings
    assert {"exponent": 0.25, "normalize": False, "min_size": 1}.items() <= settings.items()


def test_left_out_genes(result):
    assert list(result.left_out_genes) == ["gene_id", "reason"]
    assert "constant" in result.left_out_genes.set_index("gene_id")["reason"]["g19"]
    assert not result.left_out_genes["gene_id"].isin(["g7", "g2", "g3"]).any()


def test_left_out_sets(result):
    left_out = result.left_out_sets
    assert list(left_out) == ["gene_set", "n_genes", "reason"]
    assert left_out.iloc[:, :2].to_numpy().tolist() == [["small", 1], ["large", 12], ["foreign", 0]]
    assert left_out["reason"][0] != left_out["reason"][1]


def test_table_has_the_rows_of_each_set_together(result):
    table = result.table()
    assert list(table) == ["gene_set", "n_genes", "sample_id", "score"]
    assert table["gene_set"].tolist() == ["z/last"] * 6 + ["a first"] * 6
    assert table["n_genes"].tolist() == [2] * 6 + [3] * 6
    assert table["sample_id"].tolist() == SAMPLES * 2
    assert_array_equal(table["score"], result.scores.T.ravel())


def test_frame_is_a_samples_by_sets_copy(result):
    frame = result.to_frame()
    assert (frame.index.tolist(), frame.columns.tolist()) == (SAMPLES, ["z/last", "a first"])
    assert_array_equal(frame, result.scores)
    frame.iloc[0, 0] = 9
    assert result.scores[0, 0] != 9


def test_anndata_carries_annotations_and_can_be_saved(tmp_path):
    obs = pd.DataFrame({"dose": range(6)}, SAMPLES)
    result = gsva(anndata.AnnData(normal_table(), obs), SETS)
    result.to_anndata().write_h5ad(tmp_path / "scores.h5ad")
    saved = anndata.read_h5ad(tmp_path / "scores.h5ad")
    assert_array_equal(saved.X, result.scores)
    assert saved.obs_names.tolist() == SAMPLES
    assert saved.var_names.tolist() == list(result.gene_sets)
    assert saved.obs["dose"].tolist() == list(range(6))


def test_repr_gives_method_and_size(result):
    assert all(part in repr(result) for part in ("gsva", "6 samples", "2 "))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))])
def test_a_copy_is_equal_and_read_only(result, clone):
    other = clone(result)
    assert other.table().equals(result.table())
    assert other.left_out_sets.equals(result.left_out_sets)
    assert (other.settings, other.gene_sets) == (result.settings, result.gene_sets)
    assert not other.scores.flags.writeable
