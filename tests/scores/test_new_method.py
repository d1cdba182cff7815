"""One file and one row make a method, and its p-values reach every form of the result."""

import inspect
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError, fields, replace
from importlib import import_module
from pathlib import Path

import anndata
import dask
import dask.array as da
import numpy as np
import pytest
from battery import GENES, N_GENES, N_SAMPLES, SETS
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scoring import labelled, named_sets
from sklearn.base import clone

import setwise
from setwise.io.atomic import write_atomically
from setwise.scores import methods
from setwise.scores.method_table import METHOD_OPTIONS, METHODS, Method, Option
from setwise.scores.streaming import store_content

ROW = Method(
    name="sign_test",
    word="signs",
    scorer="sign_test.SignScorer",
    title="The sign test",
    label="Genes above their means",
    citation="the sign test",
    options={"margin": Option(float, "how far above (default 0).", 0)},
    is_relative=True,
    has_p_values=True,
)
VALUES = np.random.default_rng(0).normal(size=(N_SAMPLES, N_GENES))
NAMED = named_sets(SETS)


@pytest.fixture
def sign_test(monkeypatch):
    folder = str(Path(__file__).parent / "plugged_in")
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, folder])
    monkeypatch.setitem(METHODS, ROW.name, ROW)
    return import_module("setwise.scores.methods.sign_test").sign_test


def assert_literal(scores, p_values, margin=0.0):
    is_above = VALUES.mean(axis=0) + margin < VALUES
    counts = np.transpose([is_above[:, genes].sum(axis=1) for genes in SETS])
    assert_array_equal(scores, counts)
    assert_allclose(p_values, stats.binom.sf(counts - 1, list(map(len, SETS)), 0.5), rtol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, lambda x: da.from_array(x, 20)])
def test_p_values_are_filled_block_by_block(sign_test, store):
    with dask.config.set(scheduler="synchronous"):
        found = sign_test(store(VALUES), NAMED, gene_ids=GENES, n_threads=2, memory_gb=3e-4)
    assert_literal(found.scores, found.p_values)
    assert found.settings["margin"] == 0


def test_p_values_in_the_result(sign_test):
    result = pickle.loads(pickle.dumps(sign_test(labelled(VALUES), NAMED)))
    assert not result.p_values.flags.writeable
    assert "with p_values" in repr(result)
    table, adata = result.table(), result.to_anndata()
    assert_literal(*(table[name].to_numpy().reshape(len(SETS), -1).T for name in table.columns[3:]))
    assert list(table.columns[3:]) == ["score", "p_value"]
    assert_literal(adata.X, adata.layers["p_values"])
    with pytest.raises(ValueError, match="p_values of shape"):
        replace(result, p_values=result.p_values[1:])


def test_other_methods_have_none():
    result = setwise.gsva(labelled(VALUES), NAMED)
    assert result.p_values is None
    assert "p_value" not in result.table()
    assert "p_values" not in result.to_anndata().layers


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_p_values_on_disk(sign_test, suffix, tmp_path):
    streamed, whole = tmp_path / f"streamed.{suffix}", tmp_path / f"whole.{suffix}"
    setwise.stream_scores(labelled(VALUES), NAMED, streamed, "signs", {"margin": 0.5})
    write_atomically({whole: store_content(whole, sign_test(labelled(VALUES), NAMED, margin=0.5))})
    for path in (streamed, whole):
        found = getattr(anndata, f"read_{suffix}")(path)
        assert_literal(found.X, found.layers["p_values"], margin=0.5)


@pytest.mark.usefixtures("sign_test")
def test_p_values_against_a_reference():
    table = labelled(VALUES)
    scorer = setwise.PathwayScorer(NAMED, "sign_test").fit(table)
    found = scorer.scores(table)
    assert_literal(found.scores, found.p_values)
    with pytest.warns(UserWarning, match="lacks 1 of|no score"):
        found = scorer.scores(table.drop(columns=NAMED["set0"]))
    assert np.isnan(found.p_values[:, 0]).all()
    assert np.isfinite(found.p_values[:, 1:]).all()


def test_the_row_checks_the_options(sign_test):
    with pytest.raises(ValueError, match="margin must be a finite number of at least 0"):
        sign_test(labelled(VALUES), NAMED, margin=-1)


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_row_agrees_with_its_file(method):
    scorer = method.new_scorer({})
    assert scorer.method is method
    assert {field.name for field in fields(scorer)} == {*method.options, "ignore_signs"}
    assert set(method.options) <= set(inspect.signature(getattr(setwise, method.name)).parameters)
    for name, default in method.defaults().items():
        shown = f"{default:g}" if isinstance(default, float) else default
        said = "(the default)" if default is True else f"(default {shown}"
        assert said in method.options[name].help


@pytest.mark.parametrize("name", METHODS)
def test_fitting_changes_no_scorer(name):
    reference = setwise.PathwayScorer(NAMED, name).fit(labelled(VALUES)).reference_
    assert set(vars(reference.scorer)) == {*METHODS[name].options, "ignore_signs"}
    for frozen in (reference.scorer, reference.fitted):
        with pytest.raises(FrozenInstanceError):
            frozen.anything = 1


def test_the_estimator_has_every_option_of_the_table():
    scorer = clone(setwise.PathwayScorer(NAMED, "ucell", max_rank=50)).set_params(down_weight=2)
    given = {name: scorer.get_params()[name] for name in METHOD_OPTIONS}
    assert given == {**dict.fromkeys(METHOD_OPTIONS), "max_rank": 50, "down_weight": 2}
    with pytest.raises(TypeError, match="no option 'max_ranks'"):
        setwise.PathwayScorer(NAMED, max_ranks=50)


def test_the_table_imports_nothing_slow():
    code = "import sys, setwise.scores.method_table; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
