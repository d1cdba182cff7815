"""One battery for every method and kernel: how data is stored or work is split changes no bit."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import anndata
import literal
import literal_networks
import numpy as np
import pandas as pd
import pytest
from battery import GENES, N_GENES, SETS, every_scorer
from numpy.testing import assert_array_equal
from scipy import sparse
from scoring import assert_close, labelled

pytestmark = every_scorer


@pytest.fixture
def values(scorer):
    return scorer.values()


@pytest.fixture
def expected(scorer, values):
    scores = scorer(values)
    assert np.isfinite(scores).mean() > 0.5
    return scores


def use_small_blocks(monkeypatch, n_samples=7):
    monkeypatch.setattr("setwise.engine.blocks.CACHED_VALUES", 50)
    monkeypatch.setattr("setwise.engine.sample_blocks.CACHED_VALUES", 50)
    monkeypatch.setattr("setwise.engine.workers.Workers.favoured_values", n_samples * N_GENES)
    monkeypatch.setattr("setwise.engine.sample_blocks.MOST_SAMPLES_IN_BLOCK", n_samples)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def untidy_csr(values):
    """Each value is stored as two entries, zeros too, and columns run backwards."""
    n_samples, n_genes = values.shape
    parts = np.stack([values - 1, np.ones_like(values)], axis=2)[:, ::-1].ravel()
    columns = np.tile(np.repeat(np.arange(n_genes)[::-1], 2), n_samples)
    return sparse.csr_array((parts, columns, np.arange(n_samples + 1) * 2 * n_genes))


STORAGES = {
    "Fortran order": np.asfortranarray,
    "strided": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "float32": lambda values: values.astype(np.float32),
    "big-endian": lambda values: values.astype(">f8"),
    "lists": np.ndarray.tolist,
    "DataFrame": labelled,
    "nullable DataFrame": lambda values: labelled(values).astype("Float64"),
    "CSR": sparse.csr_matrix,
    "untidy CSR": untidy_csr,
    "CSC": sparse.csc_array,
    "float32 COO": lambda values: sparse.coo_array(values.astype(np.float32)),
    "AnnData": lambda values: anndata.AnnData(labelled(values)),
}


@pytest.mark.parametrize("storage", STORAGES)
def test_storage(scorer, values, expected, storage):
    assert_array_equal(scorer(STORAGES[storage](values)), expected)


def test_anndata_layer_and_var_column(scorer, values, expected):
    adata = anndata.AnnData(np.zeros_like(values), layers={"wanted": sparse.csr_matrix(values)})
    adata.var["symbol"] = pd.Categorical(GENES)
    assert_array_equal(scorer(adata, layer="wanted", gene_ids="symbol"), expected)


@pytest.mark.parametrize("n_threads", [2, 5, None])
def test_thread_count(scorer, values, expected, n_threads):
    assert_array_equal(scorer(values, n_threads=n_threads), expected)


@pytest.mark.parametrize("n_samples", [1, 7, 33])
def test_block_size(scorer, values, expected, n_samples, monkeypatch):
    use_small_blocks(monkeypatch, n_samples)
    assert_array_equal(scorer(values), expected)
    assert_array_equal(scorer(sparse.csc_array(values), n_threads=3), expected)


def test_input_is_unchanged(scorer, values):
    dense, untidy = values.copy(), untidy_csr(values)
    scorer(dense)
    scorer(untidy)
    assert dense.flags.writeable
    assert_array_equal(dense, values)
    assert_array_equal(untidy.data, untidy_csr(values).data)
    assert_array_equal(untidy.indices, untidy_csr(values).indices)


def test_order_of_sets_and_of_samples(scorer, values, expected):
    assert_close(scorer(values[::-1], SETS[::-1]), expected[::-1, ::-1])


def test_two_callers_at_once(scorer, values, monkeypatch):
    use_small_blocks(monkeypatch)
    inputs, start = [values, values[10:]], Barrier(2)

    def call(data):
        start.wait()
        return scorer(data, n_threads=2)

    with ThreadPoolExecutor(2) as pool:
        for data, scores in zip(inputs, list(pool.map(call, inputs)), strict=True):
            assert_array_equal(scores, scorer(data))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_fork(scorer, values, monkeypatch):
    use_small_blocks(monkeypatch)
    before = scorer(values, n_threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        # The limit only keeps a deadlock from hanging the suite.
        after = pool.apply_async(scorer, [values], {"n_threads": 2}).get(timeout=300)
    assert_array_equal(after, before)


def test_more_genes_than_16_bits_can_rank(scorer):
    rng = np.random.default_rng(1)
    # Copies of a few genes tie exactly, and let the literal version estimate each only once.
    patterns = rng.permuted(np.tile(np.arange(60.0), (4, 1)), axis=1)
    if scorer.missing:
        patterns[0, 0] = np.nan
    values = patterns[:, rng.integers(60, size=67_000)]
    sets = [[0, 66_999], range(65_530, 65_545), rng.permutation(67_000)[:300]]
    if scorer.method != "plage":
        sets.append(range(500, 66_500))
    options = {"max_rank": 67_000} if scorer.method == "ucell" else {}
    if scorer.method in ("ucell", "singscore"):
        by_set = [getattr(literal, scorer.method)(values, genes, [], **options) for genes in sets]
        wanted = np.transpose(by_set)
    elif scorer.method in ("ulm", "aucell"):
        wanted = getattr(literal_networks, scorer.method)(values, sets)
    else:
        wanted = getattr(literal, scorer.method)(values, sets, **scorer.options)
    for storage in (np.asarray, sparse.csr_array):
        assert_close(scorer(storage(values), sets, **options), wanted)
