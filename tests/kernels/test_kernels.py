"""The pieces under the scorers, on inputs that ordinary data seldom brings."""

import math

import numpy as np
import pytest
from reference_data import read_table
from scipy import sparse, special

import setwise
from setwise.kernels.gaussian import bandwidths_of, gaussian_sums, normal_table
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.leading_axis import leading_weights
from setwise.kernels.network import RUN, sort_lanes
from setwise.kernels.poisson import poisson_sums, poisson_table
from setwise.kernels.ranking import (
    descending_order,
    descending_runs,
    new_positions,
    positions_from_levels,
)


def read_only(array):
    array = np.ascontiguousarray(array)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
def test_the_network_sorts_any_number_of_runs(dtype):
    rng = np.random.default_rng(0)
    for n_runs in [*range(1, 70), 255, 257]:
        tile = rng.integers(np.iinfo(dtype).max, size=(n_runs * RUN, RANK_LANES), dtype=dtype)
        expected = np.sort(tile, axis=0)
        sort_lanes(tile, n_runs)
        np.testing.assert_array_equal(tile, expected)


def test_order_sees_last_bits_signed_zeros_and_infinities():
    rng = np.random.default_rng(1)
    close = 1 + np.arange(40) * np.finfo(float).eps
    pool = np.r_[close, -close, 0.0, -0.0, 5e-324, -5e-324, np.inf, -np.inf, np.nan, -np.nan]
    for width in (1, 2, 64, 65, 3000):
        values = rng.choice(pool, (5, width))
        np.testing.assert_array_equal(descending_order(values), np.argsort(-values, kind="stable"))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spread", [1e-9, 1e-4, 1, 10])
def test_runs_of_any_length_and_range_are_ordered(dtype, spread):
    rng = np.random.default_rng(4)
    offsets = np.cumsum([0, 0, 1, 2, 7, 0, 150, 2047, 2048, 70_000, 3, 0])
    values = rng.lognormal(0, spread, offsets[-1]).astype(dtype)
    for signs in (1, rng.choice([-1, 0, 1, np.nan], len(values)).astype(dtype)):
        expected = [np.argsort(-run, kind="stable") for run in np.split(values * signs, offsets)]
        np.testing.assert_array_equal(descending_runs(values * signs, offsets), np.hstack(expected))


def test_counting_ranks_as_many_genes_as_16_bits_hold():
    levels = np.ones((1 << 16, RANK_LANES), np.uint32)
    levels[-1, 1] = 2
    positions = new_positions(len(levels))
    positions_from_levels(levels, 2, positions)
    np.testing.assert_array_equal(positions[:, 0], np.arange(1 << 16))
    np.testing.assert_array_equal(positions[:, 1], np.roll(np.arange(1 << 16), -1))


@pytest.mark.parametrize("n_samples", [(1 << 16) - 1, 1 << 16])
def test_a_cohort_may_outgrow_counts_of_16_bits(n_samples):
    values = np.random.default_rng(7).normal(size=(n_samples, 6)).round(4)
    sets, genes = {"set": ["a", "c"]}, list("abcdef")
    dense, stored = (
        setwise.gsva(matrix, sets, gene_ids=genes) for matrix in (values, sparse.csr_array(values))
    )
    np.testing.assert_array_equal(dense.scores, stored.scores)


def test_gaussian_arguments_on_a_step_of_the_table_fall_as_in_r():
    table = read_table("reference/gaussian-on-steps.tsv").reset_index().astype(float).to_numpy().T
    values, expected = read_only(table[:9]), table[9:]
    sums = np.empty(values.shape)
    bandwidths = bandwidths_of(values, np.full(values.shape[1], 9.0))
    gaussian_sums(values, values, True, bandwidths, normal_table(), sums)
    np.testing.assert_allclose(special.logit(sums / 9), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("is_cohort", [True, False])
@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_gaussian_sums_have_the_formulas_own_bits(is_cohort, decimals):
    rng = np.random.default_rng(5)
    cohort, others = rng.normal(size=(2, 30, 11)).round(decimals)
    cohort[rng.random(cohort.shape) < 0.1], others[0] = np.nan, 1e140
    # With round values and bandwidths, many arguments fall on a step, or a last bit beside it.
    block, bandwidths = cohort if is_cohort else others, rng.choice([0.1, 0.25, 0.3, 1], 11)
    sums, expected = np.empty(block.shape), np.zeros(block.shape)
    gaussian_sums(*map(read_only, (block, cohort)), is_cohort, bandwidths, normal_table(), sums)
    for y in cohort:
        steps = np.trunc((block - y) / bandwidths / 10 * 10_000).clip(-10_000, 10_000)
        upper = 1 - np.vectorize(math.erfc)(np.abs(steps) * 10 / 10_000 / math.sqrt(2)) / 2
        expected += np.nan_to_num(np.where(steps < 0, 1 - upper, upper))
    np.testing.assert_array_equal(sums[~np.isnan(block)], expected[~np.isnan(block)])


def test_poisson_sums_of_many_repeated_and_missing_counts():
    rng = np.random.default_rng(6)
    counts = rng.negative_binomial(3, 3 / np.array([4, 60, 600, 1500, 9000]), (700, 5)) * 1.0
    counts[rng.random(counts.shape) < 0.05] = np.nan
    block, cohort, sums = read_only(counts[:500]), read_only(counts[100:]), np.empty((500, 5))
    poisson_sums(block, descending_order(block.T), cohort, poisson_table(), sums)
    expected = np.nansum(special.pdtr(block[:, None], cohort + 0.5), axis=1)
    np.testing.assert_allclose(sums[~np.isnan(block)], expected[~np.isnan(block)], atol=1e-11)


@pytest.mark.parametrize("level", [3, 330, 511, 512, 700, 1535, 1536, 30_000])
def test_poisson_probabilities_on_both_sides_of_every_limit(level):
    counts = np.arange(max(level - 13 * level**0.5, 0) // 1, level + 13 * level**0.5 + 40)
    block, sums = read_only(counts[:, None]), np.empty((len(counts), 1))
    cohort = read_only([[float(level)]])
    poisson_sums(block, descending_order(block.T), cohort, poisson_table(), sums)
    np.testing.assert_allclose(sums[:, 0], special.pdtr(counts, level + 0.5), rtol=0, atol=5e-14)


@pytest.mark.parametrize("level", [512, 1536, 30_000, 5_000_000])
def test_small_poisson_probabilities_keep_their_digits(level):
    counts = np.unique(np.round(level - np.linspace(0, 9, 101) * level**0.5))
    block, sums = read_only(counts[:, None]), np.empty((len(counts), 1))
    cohort = read_only([[float(level)]])
    poisson_sums(block, descending_order(block.T), cohort, poisson_table(), sums)
    # The expansion's own error is largest far below a count of 512: 5e-11 of the value.
    np.testing.assert_allclose(sums[:, 0], special.pdtr(counts, level + 0.5), rtol=1e-10)


@pytest.mark.parametrize("shape", [(300, 270), (270, 300), (17, 600), (600, 17), (40, 2)])
@pytest.mark.parametrize("gap", [0.5, 1e-4])
def test_the_leading_axis_is_told_from_a_close_second(shape, gap):
    left, _, right = np.linalg.svd(np.random.default_rng(2).normal(size=shape), full_matrices=False)
    matrix = (left * np.r_[1 + gap, np.linspace(1, 0, min(shape) - 1)]) @ right
    members, weights = np.arange(len(matrix), dtype=np.int32), np.empty(len(matrix))
    start = np.random.default_rng(3).normal(size=len(matrix))
    leading_weights(matrix, members, read_only([0, len(matrix)]), start, weights)
    np.testing.assert_allclose(weights @ matrix, right[0] * np.sign(left[:, 0].sum()), atol=1e-10)
