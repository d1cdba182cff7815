"""The fast versions against the literal ones, on seeded awkward data."""

import literal
import numpy as np
import pytest
from scipy import sparse
from scoring import as_is, assert_close, labelled, named_sets

import setwise

every_seed = pytest.mark.parametrize("seed", range(20))


def awkward_values(rng, counts=False, missing=True):
    """Genes of many scales, with tied values, copies, constant genes and perhaps NaN."""
    shape = rng.choice([3, 4, 8, 17, 33, 70]), rng.choice([6, 15, 40, 90])
    if counts:
        means = 10 ** rng.uniform(-0.5, rng.choice([1, 3, 7]), shape[1])
        values = rng.poisson(means * rng.lognormal(0, rng.choice([0, 0.1, 1]), shape)).astype(float)
    else:
        values = rng.normal(rng.normal(0, 3, shape[1]), rng.lognormal(size=shape[1]), shape)
        # A step that is no round number keeps ties off the edges of the table of Phi.
        values = (values / 0.7391).round() * 0.7391 if rng.random() < 0.5 else values
    if missing and rng.random() < 0.5:
        values[rng.random(shape) < rng.choice([0.02, 0.3])] = np.nan
    for gene in rng.integers(shape[1], size=shape[1] // 5):
        values[:, gene] = rng.choice([values[:, rng.integers(shape[1])], np.full(shape[0], 3.0)])
    return values


def without_near_ties(values, kernel):
    """Drop each gene whose rank against an earlier one rounding could decide. Copies stay."""
    estimates = {}
    for gene in literal.varying_genes(values):
        estimate = literal.distribution(values[:, gene], kernel)
        rivals = [kept for kept in estimates if (np.abs(estimates[kept] - estimate) < 1e-10).any()]
        if all(np.array_equal(values[:, gene], values[:, g], equal_nan=True) for g in rivals):
            estimates[gene] = estimate
    return np.delete(values, list(set(literal.varying_genes(values)) - set(estimates)), axis=1)


def random_sets(rng, values):
    """From one gene to all, each with a gene that varies."""
    n_genes, varying = values.shape[1], literal.varying_genes(values)
    sizes = [1, 2, n_genes - 1, n_genes, *rng.integers(1, n_genes + 1, size=6)]
    sets = [rng.permutation(n_genes)[:size] for size in sizes]
    return [genes for genes in sets if np.isin(genes, varying).any()]


def fast(method, values, sets, **options):
    return getattr(setwise, method)(as_is(labelled(values)), named_sets(sets), **options).scores


@every_seed
@pytest.mark.parametrize("kernel", ["gaussian", "poisson", "none"])
def test_gsva(kernel, seed):
    rng = np.random.default_rng(seed)
    values = awkward_values(rng, counts=kernel == "poisson")
    # Without a kernel the estimates are fractions, which tie in any arithmetic.
    values = values if kernel == "none" else without_near_ties(values, kernel)
    sets = random_sets(rng, values)
    options = {"kernel": kernel, "exponent": [1, 0, 0.5, 1, 2.3][seed % 5]}
    above, below = literal.gsva_deviations(values, sets, **options)
    assert_close(fast("gsva", values, sets, **options), above - below)
    assert_close(fast("gsva", values, sets, **options, score_type="kuiper"), above + below)

    larger = fast("gsva", values, sets, **options, score_type="max_deviation")
    assert_close(np.abs(larger), np.maximum(above, below))
    # Between deviations that are equal in exact arithmetic, the literal sums choose by rounding.
    decided = np.abs(above - below) > 1e-12
    assert_close(np.sign(larger[decided]), np.sign(above - below)[decided])
    if options["exponent"] in (0, 1):
        assert not (larger[~decided] > 0).any()


@every_seed
def test_ssgsea(seed):
    rng = np.random.default_rng(seed)
    values = awkward_values(rng, counts=seed % 3 == 0)
    sets = random_sets(rng, values)
    options = {"exponent": [0.25, 0, 0.75, 1, 2][seed % 5], "normalize": seed % 2 == 0}
    found = fast("ssgsea", values, sets, ties="order", **options)
    assert_close(found, literal.ssgsea(values, sets, **options))


@every_seed
def test_combined_z_scores(seed):
    rng = np.random.default_rng(seed)
    values = awkward_values(rng, counts=seed % 3 == 0)
    sets = random_sets(rng, values)
    assert_close(fast("combined_z_scores", values, sets), literal.combined_z_scores(values, sets))


def has_one_leading_axis(values):
    spread = np.linalg.svd(literal.standardized(values[:, literal.varying_genes(values)]))[1]
    return len(spread) == 1 or spread[1] < 0.9999 * spread[0]


@every_seed
def test_plage(seed):
    rng = np.random.default_rng(seed)
    values = awkward_values(rng, counts=seed % 3 == 0, missing=False)
    sets = [genes for genes in random_sets(rng, values) if has_one_leading_axis(values[:, genes])]
    assert_close(fast("plage", values, sets), literal.plage(values, sets))


@pytest.mark.parametrize("n_samples", [5, 70])
def test_gsva_with_sets_of_every_size(n_samples):
    rng = np.random.default_rng(n_samples)
    values = rng.normal(size=(n_samples, 1100))
    sizes = [*range(1, 70), 127, 128, 129, 255, 256, 257, 511, 513, 1024, 1025, 1099]
    sets = [rng.permutation(1100)[:size] for size in sizes]
    expected = literal.gsva(values, sets, kernel="none")
    assert_close(fast("gsva", values, sets, kernel="none"), expected)


def test_plage_of_large_sets_of_noise():
    # The two leading axes are then nearly equal, which is hard on an iterative method.
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 400))
    sets = [rng.permutation(400)[:size] for size in (30, 119, 120, 121, 250, 400)]
    assert_close(fast("plage", values, sets), literal.plage(values, sets))


@pytest.mark.parametrize("method", ["gsva", "combined_z_scores", "plage"])
def test_a_large_offset_costs_no_precision(method):
    rng = np.random.default_rng(0)
    values = rng.integers(10_000, size=(16, 30)).astype(float)
    sets = random_sets(rng, values)
    assert_close(fast(method, values + 2.0**36, sets), getattr(literal, method)(values, sets))


@pytest.mark.parametrize("seed", range(60))
def test_sparse_values_give_the_bits_of_dense_ones(seed):
    rng = np.random.default_rng(seed)
    values = awkward_values(rng, counts=seed % 2)
    values[rng.random(values.shape) < rng.random(values.shape[1]) * (seed % 3) / 2] = 0
    values[rng.integers(len(values))] *= seed % 5 > 0
    sets, table = named_sets(random_sets(rng, values)), labelled(values)
    stored = as_is(sparse.csr_array(values), gene_ids=table.columns)
    memory_gb = 10 ** rng.uniform(-5, -3)
    for method, options in [
        (setwise.gsva, {"kernel": "none"}),
        (setwise.ssgsea, {"normalize": False}),
        (setwise.combined_z_scores, {}),
    ]:
        found = method(stored, sets, memory_gb=memory_gb, **options).scores
        np.testing.assert_array_equal(found, method(as_is(table), sets, **options).scores)


@every_seed
def test_ssgsea_with_average_ties(seed):
    rng = np.random.default_rng(seed)
    values = awkward_values(rng, counts=True)
    sets, options = random_sets(rng, values), {"normalize": False, "ties": "average"}
    assert_close(fast("ssgsea", values, sets, **options), literal.ssgsea(values, sets, **options))
