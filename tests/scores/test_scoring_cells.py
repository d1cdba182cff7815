"""What the scorers do by default with data that looks like single cells."""

import logging

import anndata
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scoring import ids, labelled, named_sets

import setwise

COUNTS = np.random.default_rng(0).poisson(0.2, (80, 300))
BULK = np.random.default_rng(0).poisson(5000, (80, 300))
GENES, SETS = ids(range(300)), named_sets([range(20), range(100, 300, 5)])
NEED_LOGS = ["gsva", "combined_z_scores", "plage"]
WAY_OUT = r'raw counts of cells.*values="log_cp10k".*setwise\.score'
STORES = [np.asarray, np.float32, sparse.csr_array, lambda counts: da.from_array(counts, (30, -1))]


@pytest.mark.parametrize("store", STORES)
def test_ssgsea_averages_the_ties_of_cells(store, caplog):
    with caplog.at_level(logging.INFO, "setwise"):
        found = setwise.ssgsea(store(COUNTS), SETS, gene_ids=GENES)
    assert caplog.text.count("averages over ties") == 1
    assert (found.settings["ties"], found.is_cells) == ("average", True)
    assert_array_equal(found.scores, setwise.ssgsea(labelled(COUNTS), SETS, ties="average").scores)


def test_bulk_and_those_who_ask_get_the_rule_of_r(caplog):
    with caplog.at_level(logging.INFO, "setwise"):
        assert setwise.ssgsea(labelled(BULK), SETS).settings["ties"] == "order"
        assert setwise.ssgsea(labelled(COUNTS), SETS, ties="order").settings["ties"] == "order"
    assert "ties" not in caplog.text


def test_streamed_cells(tmp_path):
    path = tmp_path / "scores.h5ad"
    with pytest.raises(ValueError, match=WAY_OUT):
        setwise.stream_scores(labelled(COUNTS), SETS, path)
    setwise.stream_scores(labelled(COUNTS), SETS, path, "ssgsea")
    found = anndata.read_h5ad(path)
    assert found.uns["setwise"]["settings"]["ties"] == "average"
    assert_array_equal(found.X, setwise.ssgsea(labelled(COUNTS), SETS, ties="average").scores)


@pytest.mark.filterwarnings("ignore:.*outside the reference's range")
@pytest.mark.parametrize(("cohort", "ties"), [(COUNTS, "average"), (BULK, "order")])
def test_a_reference_keeps_the_rule_of_its_cohort(cohort, ties, tmp_path):
    setwise.PathwayScorer(SETS, "ssgsea").fit(labelled(cohort)).save(path := tmp_path / "r.json.gz")
    asked = setwise.PathwayScorer(SETS, "ssgsea", ties=ties).fit(labelled(cohort))
    for new in (labelled(COUNTS), labelled(COUNTS[:1])):
        assert setwise.load_reference(path).scores(new).settings["ties"] == ties
        by_default = setwise.PathwayScorer(SETS, "ssgsea").fit(labelled(cohort))
        assert_array_equal(by_default.transform(new), asked.transform(new))


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("method", NEED_LOGS)
def test_raw_counts_of_cells_are_refused(method, store):
    with pytest.raises(ValueError, match=WAY_OUT):
        getattr(setwise, method)(store(COUNTS), SETS, gene_ids=GENES)
    with pytest.raises(ValueError, match=WAY_OUT):
        setwise.PathwayScorer(SETS, method, gene_ids=GENES).fit(store(COUNTS))


@pytest.mark.parametrize("method", NEED_LOGS)
def test_logs_bulk_and_declared_counts_are_scored(method):
    score, counts = getattr(setwise, method), labelled(COUNTS)
    for found in (
        score(counts, SETS, values="log_cp10k").scores,
        score(counts, SETS, values="as_is").scores,
        score(np.log1p(counts), SETS).scores,
        score(labelled(BULK), SETS).scores,
        setwise.PathwayScorer(SETS, method, values="as_is").fit_transform(counts),
    ):
        assert np.isfinite(found).all()


def test_the_poisson_kernel_takes_counts_of_cells():
    assert setwise.gsva(labelled(COUNTS), SETS, kernel="poisson").settings["kernel"] == "poisson"


@pytest.mark.parametrize("ties", ["order", "average"])
def test_ssgsea_ranks_full_arrays_as_it_does_sparse_ones(ties):
    rng = np.random.default_rng(0)
    values = rng.integers(-3, 9, (21, 60)) * rng.choice(
        [1, -1.0, np.nan], (21, 60), p=[0.8, 0.1, 0.1]
    )
    values[5] = np.nan
    genes = [f"g{number}" for number in range(60)]
    sets = {"first": genes[:9], "third": genes[::3]}
    full, thin = (
        setwise.ssgsea(form, sets, gene_ids=genes, ties=ties).scores
        for form in (values, sparse.csr_array(values))
    )
    assert_array_equal(full, thin)
    assert np.isfinite(full).sum() == 40
