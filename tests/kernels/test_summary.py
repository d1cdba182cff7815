"""Each gene's statistics, against exact arithmetic and from every storage."""

import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from setwise.data.summary import summarise
from setwise.engine.by_gene import ByGene
from setwise.engine.sample_blocks import sample_blocks, workers_for
from setwise.preprocess.normalizing import prepare
from setwise.scores.distributions import CumulativeCounts

rng = np.random.default_rng(0)
NOISE = rng.standard_t(5, (70, 300))
KINDS = {
    "bulk": NOISE + np.linspace(-14, 14, 300),
    "counts": rng.poisson(0.5, NOISE.shape) * 1.0,
    "gaps": NOISE * rng.choice([0, 1, np.nan], NOISE.shape),
    "far from zero": NOISE + np.logspace(3, 8, 300),
    "huge and tiny": NOISE * np.logspace(-140, 140, 300),
    "constant": np.tile(NOISE[0], (70, 1)),
}


def dataset_of(values):
    return prepare(values, [f"g{number}" for number in range(values.shape[1])])


@pytest.mark.parametrize("kind", KINDS)
def test_statistics_are_those_of_exact_arithmetic(kind):
    found = summarise(dataset_of(KINDS[kind]), 1)
    genes = [column[~np.isnan(column)] for column in KINDS[kind].T]
    counted = [(len(g), (g != 0).sum(), (g % 1 != 0).sum(), g.min(), g.max()) for g in genes]
    assert_array_equal(found[:5], np.transpose(counted))
    assert_allclose(found.mean, [statistics.mean(g.tolist()) for g in genes], rtol=3e-16)
    assert_allclose(found.sd, [statistics.stdev(g.tolist()) for g in genes], rtol=1e-13)


@pytest.mark.parametrize("kind", ["bulk", "counts", "gaps", "huge and tiny", "constant"])
def test_neither_order_nor_storage_changes_a_bit(kind):
    expected = summarise(dataset_of(KINDS[kind]), 1)
    assert_array_equal(summarise(dataset_of(np.asfortranarray(KINDS[kind])), 2), expected)
    dataset = dataset_of(sparse.csr_array(KINDS[kind][::-1]))
    blocks = sample_blocks(dataset.matrix, workers_for(dataset.matrix, 2, 1e-4), 1)
    assert_array_equal(summarise(dataset, 2, blocks), expected)
    assert_array_equal(CumulativeCounts.of(dataset, ByGene(blocks)).summary, expected)


def test_a_tall_array_is_read_in_place_band_by_band():
    values = np.random.default_rng(1).normal(np.arange(700), size=(1100, 700))
    found = summarise(dataset_of(values), 2)
    assert_allclose(found[5:], [values.mean(axis=0), values.std(axis=0, ddof=1)], rtol=1e-12)
