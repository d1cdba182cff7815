"""Values on disk or in Dask give the bits that they give in memory."""

import errno
import signal
import tempfile
import time
import tracemalloc
from contextlib import contextmanager, suppress

import anndata
import dask
import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pytest
import zarr
from battery import GENES, SCORERS, SETS, Scorer, every_scorer
from cells import simulated_cells
from distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scoring import labelled, named_sets

import setwise

FORMS = {"dense": np.asarray, "csr": sparse.csr_matrix, "csc": sparse.csc_matrix}
# Blocks of a few samples and bands of a few genes, all of them in scratch files.
LITTLE_MEMORY = 4e-5


def stored(values, form, path):
    adata = anndata.AnnData(FORMS[form](values), var=pd.DataFrame(index=GENES))
    adata.write_zarr(path) if path.suffix == ".zarr" else adata.write_h5ad(path)
    return path


def open_zarr(path):
    matrix = zarr.open_group(path)["X"]
    return anndata.io.sparse_dataset(matrix) if isinstance(matrix, zarr.Group) else matrix


@every_scorer
@pytest.mark.parametrize("form", FORMS)
def test_backed_h5ad(scorer, form, tmp_path):
    values = scorer.values()
    backed = anndata.read_h5ad(stored(values, form, tmp_path / "a.h5ad"), backed="r")
    assert_array_equal(scorer(backed), scorer(values))
    assert_array_equal(scorer(backed, memory_gb=LITTLE_MEMORY, n_threads=2), scorer(values))
    backed.file.close()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scorer", [SCORERS[5], SCORERS[-1]], ids=str)
def test_zarr_and_lazy_anndata(scorer, form, tmp_path):
    path, expected = stored(scorer.values(), form, tmp_path / "a.zarr"), scorer(scorer.values())
    assert_array_equal(scorer(open_zarr(path), memory_gb=3e-4), expected)
    lazy = anndata.experimental.read_elem_lazy(zarr.open_group(path)["X"])
    assert_array_equal(scorer(anndata.AnnData(lazy, var=pd.DataFrame(index=GENES))), expected)


@every_scorer
@pytest.mark.parametrize(
    ("chunks", "form"), [((9, 50), "dense"), ((20, -1), "csr"), ((-1, 30), "csc")]
)
def test_dask_chunks(scorer, chunks, form):
    values = scorer.values()
    array = da.from_array(values, chunks).map_blocks(FORMS[form])
    with dask.config.set(scheduler="synchronous"):
        assert_array_equal(scorer(array, memory_gb=3e-4), scorer(values))


class StopsOnce(WorkerPlugin):
    """Kills the first worker that holds so many results, and is not yet done."""

    def __init__(self, mark, n_tasks):
        self.mark, self.n_left = mark, n_tasks

    def transition(self, key, start, finish, **_):
        self.n_left -= (start, finish) == ("executing", "memory")
        if self.n_left == 0:
            with suppress(FileExistsError):
                self.mark.touch(exist_ok=False)
                psutil.Process().kill()


@contextmanager
def deadline(seconds):
    """Dask waits for ever for a worker that never comes. The alarm repeats, for the clean-up."""
    earlier = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the cluster does not answer"))
    signal.setitimer(signal.ITIMER_REAL, seconds, 30)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with deadline(600), LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def wait_for_workers(client, number):
    while len(client.nthreads()) != number:
        time.sleep(0.05)


def test_a_cluster_of_any_size_and_a_worker_that_is_stopped(client, tmp_path):
    scorer = Scorer("gsva", {"kernel": "none"}, missing=True)
    values = scorer.values()
    array, expected = da.from_array(values, (7, -1)).map_blocks(sparse.csr_matrix), scorer(values)
    assert_array_equal(scorer(array, memory_gb=1e-4), expected)

    for n_tasks in (5, 60):
        client.register_plugin(StopsOnce(mark := tmp_path / str(n_tasks), n_tasks), "stop")
        assert_array_equal(scorer(array, memory_gb=1e-4), expected)
        assert mark.exists()
        # A worker that is still restarting cannot be retired.
        wait_for_workers(client, 2)

    client.cluster.scale(1)
    wait_for_workers(client, 1)
    assert_array_equal(scorer(array), expected)


def test_cubes_and_commands_on_a_cluster(client, tmp_path, capsys, monkeypatch):
    from setwise.cli.main import main

    monkeypatch.chdir(tmp_path)
    cells = simulated_cells()
    cells.obs.loc["cell3", "donor"] = None
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    setwise.write_gmt({"a": list(cells.var["symbol"][:20])}, sets := tmp_path / "sets.gmt")
    on_cluster = ["--scheduler", client.scheduler.address]
    printed = []
    for name, where in (("here", []), ("there", on_cluster)):
        summing = ["--sample", "donor", "--group", "cell_type", "-o", f"{tmp_path}/{name}.h5ad"]
        assert main(["pseudobulk", str(path), *summing, *where]) == 0
        assert main(["score", path.name, "--sets", str(sets), *where]) == 0
        printed.append(capsys.readouterr().out)
    here, there = (setwise.read_cube(tmp_path / f"{name}.h5ad") for name in ("here", "there"))
    assert_array_equal(here.counts, there.counts)
    assert printed[0] == printed[1] != ""


@pytest.mark.parametrize("name", ["scores.h5ad", "scores.zarr"])
@pytest.mark.parametrize("method", ["gsva", "ssgsea"])
def test_streamed_scores_are_those_in_memory(method, name, tmp_path, monkeypatch):
    monkeypatch.setattr("setwise.scores.finishing._SCORES_AT_ONCE", 50)
    adata = anndata.AnnData(labelled(Scorer(method).values()))
    adata.obs["batch"] = ["a", None, "b"] * 25
    expected = getattr(setwise, method)(adata, named_sets(SETS), exponent=0.5).to_anndata()
    for _ in range(2):
        setwise.stream_scores(adata, named_sets(SETS), tmp_path / name, method, {"exponent": 0.5})
    found = (anndata.read_zarr if "zarr" in name else anndata.read_h5ad)(tmp_path / name)
    assert_array_equal(found.X, expected.X)
    assert found.uns == expected.uns
    assert list(found.obs_names) == list(expected.obs_names)
    assert found.obs["batch"].isna().sum() == 25
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["a.h5ad", "a.zarr"])
def test_streaming_never_replaces_its_input_or_other_data(name, tmp_path):
    path = stored(Scorer("gsva").values(), "csr", tmp_path / name)
    data = open_zarr(path) if "zarr" in name else anndata.read_h5ad(path, backed="r")
    with pytest.raises(ValueError, match="it is an input"):
        setwise.stream_scores(data, named_sets(SETS), path, gene_ids=GENES)
    if "zarr" in name:
        with pytest.raises(ValueError, match="no result of setwise"):
            setwise.stream_scores(data[:], named_sets(SETS), path, gene_ids=GENES)


def test_a_failed_run_leaves_the_earlier_store_and_no_scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    values, path = Scorer("gsva").values(), tmp_path / "s.zarr"
    options = {"gene_ids": GENES, "memory_gb": LITTLE_MEMORY}
    arguments = sparse.csr_array(values), named_sets(SETS), path, "gsva", {"kernel": "none"}
    setwise.stream_scores(*arguments, **options)
    earlier = anndata.read_zarr(path).X

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("setwise.scores.methods.gsva.walk_sets", interrupt)
    with pytest.raises(KeyboardInterrupt):
        setwise.stream_scores(*arguments, **options)
    assert list(tmp_path.iterdir()) == [path]
    assert_array_equal(anndata.read_zarr(path).X, earlier)


def test_a_full_scratch_disk_is_named(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(OSError, match="set TMPDIR"):
        SCORERS[4](sparse.csr_array(SCORERS[4].values()), memory_gb=LITTLE_MEMORY)


@pytest.mark.parametrize("method", ["gsva", "ssgsea", "combined_z_scores", "plage", "ucell"])
def test_sparse_values_are_never_dense_as_a_whole(method):
    values = np.random.default_rng(0).random((4000, 3000))
    cells = sparse.csr_array(np.where(values < 0.01, 100 * values, 0))
    genes = [f"g{number}" for number in range(3000)]
    sets = {f"s{first}": genes[first : first + 100] for first in range(0, 3000, 100)}
    score = getattr(setwise, method)
    score(cells[:300], sets, gene_ids=genes)
    tracemalloc.start()
    score(cells, sets, gene_ids=genes, n_threads=1, memory_gb=0.02)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 3000 * 8 / 3


def test_counts_of_cells_are_scaled_and_logged_in_any_storage(tmp_path):
    counts = SCORERS[2].values()
    counts[5] = 0
    logs = np.log1p(1e4 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    scorer = Scorer("combined_z_scores")
    expected = scorer(counts, values="log_cp10k")
    assert_allclose(expected, scorer(logs), atol=1e-5)
    backed = anndata.read_h5ad(stored(counts, "csc", tmp_path / "a.h5ad"), backed="r")
    assert_array_equal(scorer(backed, values="log_cp10k", memory_gb=LITTLE_MEMORY), expected)
    with pytest.raises(ValueError, match="negative"):
        scorer(counts - 1, values="log_cp10k")


def test_repeated_genes_are_merged_block_by_block(tmp_path):
    values, genes = SCORERS[4].values(), [*GENES[:-3], "g0", "g7", "g0"]
    options = {"gene_ids": genes, "merge_genes": "sum", "kernel": "none", "memory_gb": 1e-4}
    backed = anndata.read_h5ad(stored(values, "csr", tmp_path / "a.h5ad"), backed="r")
    scores = [setwise.gsva(data, named_sets(SETS), **options).scores for data in (values, backed)]
    assert_array_equal(*scores)


@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("index", [-1, 131])
def test_damaged_indices_are_refused(index, part):
    matrix = sparse.csr_array(SCORERS[0].values())
    getattr(matrix, part)[40] = index
    with pytest.raises(ValueError, match="damaged"):
        Scorer("ucell")(matrix)
