"""Storage, labels and refused input of the expression filter, TMM and log-CPM."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from setwise import filter_by_expression, log_cpm, score, tmm_factors

every_function = pytest.mark.parametrize("function", [filter_by_expression, tmm_factors, log_cpm])


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    values = rng.negative_binomial(1, 0.06, (6, 90)) * rng.uniform(0.5, 1.5, (6, 90))
    return pd.DataFrame(values, list("abcdef"), [f"g{gene}" for gene in range(90)])


@every_function
@pytest.mark.parametrize(
    "store",
    [
        np.ascontiguousarray,
        np.asfortranarray,
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
    ],
)
def test_storage_and_block_size_change_nothing(function, store, counts, monkeypatch):
    expected = function(counts).to_numpy()
    monkeypatch.setattr("setwise.engine.blocks.CACHED_VALUES", 1)
    result = function(store(counts.to_numpy()))
    assert type(result) is np.ndarray
    assert_array_equal(result, expected)


@every_function
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32, np.float64])
def test_read_only_counts_of_any_type(function, dtype, counts):
    whole = counts.to_numpy().round()
    stored = np.array(whole, dtype, order="C")
    stored.flags.writeable = False
    assert_array_equal(function(stored), function(whole))


def test_labelled_counts_give_labelled_results(counts):
    assert filter_by_expression(counts).index.equals(counts.columns)
    assert tmm_factors(counts).index.equals(counts.index)
    assert log_cpm(counts).index.equals(counts.index)
    assert log_cpm(counts).columns.equals(counts.columns)


@pytest.mark.parametrize(
    ("function", "name", "labelled"),
    [
        (filter_by_expression, "group", pd.Series(list("xxxyyyz"))),
        (filter_by_expression, "design", pd.DataFrame({"dose": [0, 0, 0, 1, 1, 1, 9]})),
        (tmm_factors, "library_sizes", pd.Series([2e3, 3e3, 4e3, 5e3, 6e3, 7e3, 8e3])),
        (log_cpm, "factors", pd.Series([0.5, 0.8, 1, 1.2, 1.5, 2, 3])),
    ],
)
def test_values_per_sample_are_joined_by_id(function, name, labelled, counts):
    labelled = labelled.set_axis([*counts.index, "unused"])
    assert function(counts, **{name: labelled[::-1]}).equals(
        function(counts, **{name: labelled.to_numpy()[:6]})
    )
    with pytest.raises(ValueError, match=f"{name} is joined by sample id, but lacks 'c'"):
        function(counts, **{name: labelled.drop("c")})
    with pytest.raises(ValueError, match="more than once: 'a'"):
        function(counts, **{name: labelled.rename(index={"unused": "a"})})
    with pytest.raises(ValueError, match="joined by sample id"):
        function(counts.to_numpy(), **{name: labelled[:6]})


def test_the_reference_of_a_data_frame_is_named_by_id(counts):
    by_row = tmm_factors(counts.to_numpy(), reference=4)
    assert_array_equal(tmm_factors(counts, reference="e"), by_row)


@every_function
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (-1, "negative"), (np.inf, "finite")]
)
def test_values_that_are_no_counts_name_their_sample(function, value, message, counts):
    counts.loc["d", "g5"] = value
    with pytest.raises(ValueError, match=f"{message}.*'d'"):
        function(counts)
    with pytest.raises(ValueError, match=f"{message}.*'3'"):
        function(sparse.csr_array(counts.to_numpy()))


@every_function
def test_an_empty_sample_is_named(function, counts):
    counts.loc["b"] = 0
    with pytest.raises(ValueError, match=r"no counts.*'b'"):
        function(counts)


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (filter_by_expression, {"group": ["x", "y"]}, ValueError, "one value per sample"),
        (filter_by_expression, {"group": [*"xxyyy", np.nan]}, ValueError, "missing.*'f'"),
        (filter_by_expression, {"design": np.ones((2, 6))}, ValueError, "one row per sample"),
        (filter_by_expression, {"design": [["x"]] * 6}, TypeError, "numbers"),
        (filter_by_expression, {"min_prop": 1.5}, ValueError, "min_prop"),
        (tmm_factors, {"reference": "z"}, ValueError, "reference"),
        (tmm_factors, {"sum_trim": 0.6}, ValueError, "sum_trim"),
        (tmm_factors, {"library_sizes": [1.0] * 6}, ValueError, "below the total"),
        (log_cpm, {"factors": [1, 1, 0, 1, 1, 1]}, ValueError, "above 0.*'c'"),
        (log_cpm, {"prior_count": -1}, ValueError, "prior_count"),
    ],
)
def test_bad_options_are_refused(function, options, error, message, counts):
    with pytest.raises(error, match=message):
        function(counts, **options)


def test_filtering_away_every_gene_is_an_error(counts):
    with pytest.raises(ValueError, match="keeps none of the 90 genes"):
        score(counts / 1000, {"all": counts.columns}, values="counts")


def test_filtering_away_all_counts_of_a_sample_is_an_error(counts):
    counts.loc["f"] = 0
    counts["rare"] = [0, 0, 0, 0, 0, 3]
    with pytest.raises(ValueError, match=r"no counts in the genes that .*'f'"):
        score(counts, {"all": counts.columns}, values="counts")
