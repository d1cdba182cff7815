"""Ties, undefined scores, the choice of kernel, and the deliberate differences from R's GSVA."""

import literal
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scoring import as_is, assert_close, every_method, ids, labelled, named_sets, normal_table

from setwise import combined_z_scores, gsva, plage, ssgsea

SETS = named_sets([[0, 3, 7], [1, 2, 4, 5, 9, 15]])


def identical_genes(n_genes):
    """Every sample walks such genes in their given order."""
    return labelled(np.repeat([[1.0], [2.0], [4.0]], n_genes, axis=1))


@pytest.mark.parametrize("kernel", ["gaussian", "poisson", "none"])
def test_gsva_meets_tied_genes_in_their_order(kernel):
    scores = gsva(identical_genes(5), named_sets([[0], [1], [4]]), kernel=kernel).scores
    assert_close(scores, [[1, 0.5, -1]] * 3)


def test_equal_deviations_give_the_negative_one():
    scores = gsva(identical_genes(5), named_sets([[2]]), score_type="max_deviation").scores
    assert_close(scores, [[-0.5]] * 3)


def test_gsva_has_no_score_for_every_gene_or_for_no_weight():
    # Of four genes, the third from the top has rank p/2.
    sets = named_sets([range(4), [2], [0]])
    assert_close(gsva(identical_genes(4), sets).scores, [[np.nan, np.nan, 1]] * 3)


def test_ssgsea_truncates_average_ranks_and_meets_ties_in_order():
    # The walk meets g3, g1, g2, g0; g2 weighs 2, not 2.5.
    result = ssgsea(labelled([[1, 5, 5, 9]]), named_sets([[2, 3]]), exponent=1, normalize=False)
    assert_close(result.scores, [[(4 * 4 + 2 * 2) / 6 - (3 + 1) / 2]])


@pytest.mark.parametrize(
    ("dtype", "n_samples", "options", "kernel"),
    [
        (float, 199, {}, "gaussian"),
        (int, 199, {}, "poisson"),
        (np.uint8, 6, {}, "poisson"),
        (float, 200, {}, "none"),
        (float, 6, {"min_samples_without_kernel": 6}, "none"),
        (float, 6, {"min_samples_without_kernel": 7}, "gaussian"),
        pytest.param(int, 200, {}, "none", id="many-samples-of-integers-where-R-stops"),
    ],
)
def test_automatic_kernel(dtype, n_samples, options, kernel):
    table = as_is(labelled(np.random.default_rng(0).poisson(9, (n_samples, 20)).astype(dtype)))
    result = gsva(table, SETS, **options)
    assert result.settings["kernel"] == kernel
    assert_array_equal(result.scores, gsva(table, SETS, kernel=kernel).scores)


@pytest.mark.parametrize("value", [-1, 2.5])
def test_poisson_kernel_refuses_what_is_no_count(value):
    table = identical_genes(20)
    table.iloc[1, 12] = value
    with pytest.raises(ValueError, match="counts"):
        gsva(table, SETS, kernel="poisson")


@pytest.mark.parametrize("method", [gsva, combined_z_scores, plage])
def test_constant_genes_go_before_sets_are_matched(method):
    # The mean of six times 0.1 is not 0.1, so a variance would not be zero.
    table = normal_table().assign(g0=0.1)
    assert_array_equal(method(table, SETS).scores, method(table.drop(columns="g0"), SETS).scores)
    assert list(method(table, SETS, min_size=3).gene_sets) == ["set1"]


def test_ssgsea_keeps_constant_genes():
    assert ssgsea(normal_table().assign(g0=0.1), SETS).n_genes.tolist() == [3, 6]


@every_method
def test_sizes_are_counted_after_matching(method):
    sets = {f"of {size}": [*ids(range(size)), "absent", "g0"] for size in (5, 1, 4, 2, 3)}
    result = method(normal_table(), sets, min_size=2, max_size=4)
    assert list(result.gene_sets) == ["of 4", "of 2", "of 3"]


@every_method
def test_genes_without_an_id_are_ranked_but_in_no_set(method):
    table = normal_table()
    gene_ids = [*table.columns[:16], None, np.nan, "", ""]
    result = method(table.to_numpy(), {**SETS, "blank": [""]}, gene_ids=gene_ids)
    assert_array_equal(result.scores, method(table, SETS).scores)


def test_plage_rises_with_the_mean_standardized_expression():
    table = normal_table(9, 30)
    sets = [range(start, start + size) for start in range(10) for size in (3, 8, 20)]
    scores = plage(table, named_sets(sets)).scores
    agreement = (scores * combined_z_scores(table, named_sets(sets)).scores).sum(axis=0)
    assert (agreement > 0).all()
    assert_close(plage(-table, named_sets(sets)).scores, -scores)


@pytest.mark.parametrize("seed", range(5))
def test_plage_follows_the_first_gene_when_loadings_cancel(seed):
    table = normal_table(seed=seed)
    table["g1"] = -3 * table["g0"] + table["g2"] / 10
    expected = literal.plage(table.to_numpy(), [[0, 1], [1, 0]])
    assert (expected[:, 0] @ table["g0"]) > 0 > (expected[:, 1] @ table["g0"])
    assert_close(plage(table, named_sets([[0, 1], [1, 0]])).scores, expected)


def test_plage_of_one_gene_is_that_gene_at_length_one():
    table = normal_table()
    centred = table["g4"] - table["g4"].mean()
    assert_close(plage(table, {"one": ["g4"]}).scores[:, 0], centred / np.linalg.norm(centred))


def test_gsva_walk_with_missing_values_ends_at_zero():
    table = identical_genes(8)
    table.iloc[2, 1:4] = np.nan
    # The four other observed genes come first and must take the walk all the way down.
    assert_close(gsva(table, {"last": ["g7"]}, kernel="none").scores[2], [-1])


@pytest.mark.parametrize("method", [gsva, ssgsea, combined_z_scores])
def test_a_sample_without_values_has_no_scores_and_moves_no_others(method):
    table = normal_table()
    table.loc["s2"] = np.nan
    scores = method(table, SETS).to_frame()
    assert scores.loc["s2"].isna().all()
    assert_close(scores.drop("s2"), method(table.drop("s2"), SETS).scores)


def test_a_missing_value_voids_only_the_z_scores_that_hold_it():
    table = normal_table()
    table.loc["s4", "g9"] = np.nan
    assert np.argwhere(np.isnan(combined_z_scores(table, SETS).scores)).tolist() == [[4, 1]]


def test_ssgsea_normalizes_without_the_set_of_every_gene():
    table = normal_table()
    scores = ssgsea(table, {**SETS, "all": list(table)}).scores
    assert np.isnan(scores[:, 2]).all()
    assert_array_equal(scores[:, :2], ssgsea(table, SETS).scores)
    assert_close(np.ptp(scores[:, :2]), 1)
    assert np.isnan(ssgsea(table, {"all": list(table)}).scores).all()
