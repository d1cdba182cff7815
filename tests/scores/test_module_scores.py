"""Module scores against their formula, against drawn controls, and on null data."""

import itertools

import anndata
import dask
import dask.array as da
import literal
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import read_table
from scipy import sparse, stats
from scoring import assert_close, ids, labelled, named_sets, normal_table

import setwise
from setwise.kernels.gamma_tail import upper_tails


def counts(n_cells=40, n_genes=600, seed=0):
    rng = np.random.default_rng(seed)
    return rng.poisson(rng.lognormal(0, 0.5, (n_cells, 1)) * rng.lognormal(-1.5, 1.5, n_genes))


def cells(*shape):
    values = counts(*shape)
    return np.log1p(1e4 * values / values.sum(axis=1, keepdims=True))


def with_gaps(values):
    values = values.copy()
    values[::2][np.random.default_rng(1).random(values[::2].shape) < 0.1] = np.nan
    return values


def drawn(n_genes, sizes):
    rng = np.random.default_rng(2)
    return [rng.choice(n_genes, size, replace=False) for size in sizes]


def weighted(weights):
    sets, genes = np.nonzero(weights)
    names = [f"set{number}" for number in sets]
    return pd.DataFrame({"source": names, "target": ids(genes), "weight": weights[sets, genes]})


def assert_literal(result, *arguments, **options):
    scores, p_values = literal.module_scores(*arguments, **options, with_p_values=True)
    assert_close(result.scores, scores)
    assert_allclose(result.p_values, p_values, rtol=1e-4)


def assert_same(result, expected, rows=slice(None)):
    assert_array_equal(result.scores, expected.scores[rows])
    assert_array_equal(result.p_values, expected.p_values[rows])


SETS = drawn(600, [3, 5, 10, 50, 400])
NAMED = named_sets(SETS)
KINDS = {
    "cells": cells(),
    "gaps": with_gaps(cells()),
    "bulk": np.random.default_rng(0).standard_t(5, (9, 600)) + np.linspace(2, 14, 600),
    "tied means": (counts(5) > 0) / 2,
}


@pytest.mark.parametrize("n_bins", [1, 25, 1000])
@pytest.mark.parametrize("kind", KINDS)
def test_equals_the_formula(kind, n_bins):
    values = KINDS[kind][:12]
    result = setwise.module_scores(labelled(values), named_sets(SETS[1:]), n_bins=n_bins)
    assert_literal(result, values, SETS[1:], n_bins=n_bins)


@pytest.mark.parametrize("kind", ["cells", "gaps"])
def test_weights(kind):
    rng = np.random.default_rng(3)
    weights = rng.normal(size=(3, 600)) * (rng.random((3, 600)) < 0.05)
    weights[0] = np.abs(weights[0])
    result = setwise.module_scores(labelled(KINDS[kind]), weighted(weights))
    assert_literal(result, KINDS[kind], None, weights)


def test_signs_are_weights_of_one():
    table, weights = labelled(cells()), np.zeros((1, 600))
    weights[0, :20], weights[0, 20:30] = 1, -1
    up, down = ids(range(20)), ids(range(20, 30))
    for sets in ({"x": up + [f"{gene}-" for gene in down]}, {"x_UP": up, "x_DN": down}):
        assert_literal(setwise.module_scores(table, sets), cells(), None, weights)
    assert setwise.module_scores(table, sets, pair_sets=False).scores.shape == (40, 2)


def test_the_moments_are_those_of_all_possible_controls():
    values, weights = np.random.default_rng(4).exponential(size=(5, 9)), np.array([2, 1, 0.5])
    result = setwise.module_scores(labelled(values), weighted(weights[None]))
    controls = list(itertools.permutations(range(9), 3))
    sums = (values - values.mean(axis=0))[:, controls] @ weights
    z = stats.zscore(sums, axis=1)[:, 0]
    assert_close(result.scores[:, 0], z)
    tails = list(map(literal.gamma_tail, z, stats.skew(sums, axis=1), strict=True))
    assert_allclose(result.p_values[:, 0], tails, rtol=1e-4)


def test_random_controls_converge_to_it():
    values, rng = cells(), np.random.default_rng(5)
    values = values[:, literal.varying_genes(values)]
    genes, deviations = rng.choice(values.shape[1], 50, replace=False), values - values.mean(axis=0)
    result = setwise.module_scores(labelled(values), named_sets([genes]))
    bins = literal.expression_bins(values.mean(axis=0))
    is_member = np.isin(range(len(bins)), genes)
    controls = np.tile(is_member, (20_000, 1))
    for bin_ in set(bins):
        controls[:, bins == bin_] = rng.permuted(controls[:, bins == bin_], axis=1)
    own, sums = deviations @ is_member, controls @ deviations.T
    for n_draws in (200, 2000, 20_000):
        z = (own - sums[:n_draws].mean(axis=0)) / sums[:n_draws].std(axis=0)
        assert np.sqrt(np.mean(np.square(z - result.scores[:, 0]))) < 2 / np.sqrt(n_draws)
    assert_allclose(result.p_values[:, 0], (sums >= own).mean(axis=0), atol=0.015)


def test_the_tabled_tail_is_the_gammas():
    rng = np.random.default_rng(6)
    z = np.r_[rng.normal(0, 2, 1500), rng.uniform(0, 30, 500), 0, 0, -1, -50]
    skewness = np.r_[rng.uniform(-0.5, 3, 1500), rng.lognormal(0, 1.5, 500), 0, 2, 2, 1]
    upper_tails(z, skewness, tails := np.empty_like(z))
    expected = np.array(list(map(literal.gamma_tail, z, skewness, strict=True)))
    assert_allclose(tails, expected, rtol=1e-3)
    assert_allclose(tails[expected > 1e-10], expected[expected > 1e-10], rtol=1e-4)


@pytest.mark.parametrize("size", [10, 100])
@pytest.mark.parametrize("kind", ["cells", "gaps", "normal", "airway"])
def test_random_sets_are_null(kind, size):
    if kind == "airway":
        table = read_table("airway/counts.tsv").T
        values = np.log2(table.loc[:, table.min() >= 10].to_numpy())
    else:
        values = normal_table(100, 3000).to_numpy() if kind == "normal" else cells(100, 3000)
    values = with_gaps(values) if kind == "gaps" else values
    sets = named_sets(drawn(values.shape[1], [size] * 2000))
    result = setwise.module_scores(labelled(values), sets)
    assert abs(result.scores.mean()) < 0.02
    assert abs(result.scores.std() - 1) < 0.02
    assert 0.04 < np.mean(result.p_values < 0.05) < 0.06
    assert 0.005 < np.mean(result.p_values < 0.01) < 0.015


def test_a_gene_that_is_not_detected_is_never_significant():
    values = cells(200, 20_000)
    rare = np.flatnonzero(np.isin((values > 0).sum(axis=0), [1, 2]))[:300]
    result = setwise.module_scores(labelled(values), named_sets(rare[:, None]), n_bins=10)
    assert result.p_values[values[:, rare] == 0].min() > 0.05


def test_depth_moves_no_score_and_a_programme_does():
    values = counts(400, 3000)
    values[::2] = np.random.default_rng(0).binomial(values[::2], 0.3)
    values[:40, :50] *= 4
    sets = named_sets([range(50), range(100, 300)])
    scores = setwise.module_scores(labelled(values), sets, values="log_cp10k").scores
    assert scores[:40, 0].mean() > scores[40:, 0].mean() + 1.5
    assert abs(scores[::2, 1].mean() - scores[1::2, 1].mean()) < 0.3


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_genes_and_of_cells_does_not_matter(kind):
    table, sets = labelled(KINDS[kind]), named_sets(SETS[1:])
    expected = setwise.module_scores(table, sets)
    assert_same(setwise.module_scores(table[::-1], sets), expected, slice(None, None, -1))
    shuffled = table.sample(frac=1, axis=1, random_state=0)
    assert_close(setwise.module_scores(shuffled, sets).scores, expected.scores)


def test_values_far_from_zero_lose_no_digits():
    table = normal_table(16, 600).round(0)
    assert_allclose(
        setwise.module_scores(table + 2.0**30, NAMED, values="as_is").scores,
        setwise.module_scores(table, NAMED, values="as_is").scores,
        atol=1e-9,
    )


@pytest.mark.parametrize("kind", ["cells", "gaps"])
def test_same_bits_from_any_storage_without_regrouping(kind, tmp_path, monkeypatch):
    monkeypatch.delattr("setwise.engine.workers.Workers.keep")
    values, options = KINDS[kind], {"gene_ids": ids(range(600)), "memory_gb": 1e-4}
    expected = setwise.module_scores(values, NAMED, **options)
    anndata.AnnData(sparse.csr_matrix(values)).write_h5ad(tmp_path / "cells.h5ad")
    stored = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    with dask.config.set(scheduler="synchronous"):
        for matrix in (sparse.csr_array(values), stored.X, da.from_array(values, (7, 250))):
            assert_same(setwise.module_scores(matrix, NAMED, **options), expected)
    stored.file.close()


def test_where_all_draws_are_equal_the_score_is_zero():
    table = normal_table(6, 100)
    result = setwise.module_scores(table, weighted(np.full((1, 100), 0.1)))
    assert (result.scores == 0).all()
    assert (result.p_values == 1).all()
    shifted = labelled(table.to_numpy()[0] + np.array([[0.1], [0.2], [0.3]]))
    result = setwise.module_scores(shifted, named_sets([range(10)]))
    assert (result.scores == 0).all()
    assert (result.p_values == 1).all()


def test_a_missing_score_has_its_reason():
    table = normal_table(6, 100)
    table.iloc[0, :10] = table.iloc[1, :9] = table.iloc[2] = np.nan
    result = setwise.score(table, named_sets([range(10)]), "module", values="as-is")
    for matrix in (result.scores, result.p_values):
        assert np.flatnonzero(np.isnan(matrix)).tolist() == [0, 2]
    assert any("misses all of its genes" in line for line in result.notes)


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e200])
def test_infinite_values_are_refused(value):
    table = normal_table(6, 100)
    table.iloc[2, 70] = value
    with pytest.raises(ValueError, match=r"infinite.*'g70'"):
        setwise.module_scores(table, named_sets([range(10)]))


@pytest.mark.filterwarnings("ignore:.*(lacks|outside)")
def test_a_saved_reference_keeps_weights_and_skips_absent_genes(tmp_path):
    values, weights = cells(200), np.zeros((1, 600))
    weights[0, :40] = np.linspace(-1, 2, 40) + 0.01
    table, fitted = labelled(values), setwise.PathwayScorer(weighted(weights), "module_scores")
    exact = fitted.fit(table).scores(table)
    assert_same(exact, setwise.module_scores(table, weighted(weights)))
    fitted.save(tmp_path / "reference.json.gz")
    loaded = setwise.PathwayScorer.load(tmp_path / "reference.json.gz")
    assert (loaded.reference_.learned["mean"] != fitted.reference_.learned["mean"]).all()
    assert np.corrcoef(loaded.transform(table)[:, 0], exact.scores[:, 0])[0, 1] > 0.99
    absent = ids(range(0, 600, 5))
    batch = loaded.scores(table.drop(columns=absent))
    assert np.isfinite(batch.p_values).all()
    assert_same(loaded.scores(table.assign(**dict.fromkeys(absent, np.nan))), batch)
    assert_same(loaded.scores(table.drop(columns=absent)[7:8]), batch, slice(7, 8))


def test_in_a_comparison():
    table, sets = normal_table(20, 600), named_sets([range(30), *drawn(600, [30] * 20)])
    table.iloc[:10, :30] += 1
    samples = pd.DataFrame({"sample_id": table.index, "arm": ["treated"] * 10 + ["control"] * 10})
    found = setwise.compare(
        table, sets, ("arm", "treated", "control"), samples=samples, method="module"
    )
    assert found.scores.method == "module_scores"
    assert found.table.index[0] == "set0"
