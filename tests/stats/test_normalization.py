"""The expression filter, TMM and log-CPM against edgeR's recorded results."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA, read_table

from setwise import filter_by_expression, log_cpm, tmm_factors
from setwise.stats.counts import as_counts
from setwise.stats.tmm import TmmReference, choose_reference

with gzip.open(DATA / "reference/normalization/corner-cases.jsonl.gz") as lines:
    CORNER_CASES = [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def airway():
    return read_table("airway/counts.tsv").T


@pytest.fixture(scope="module")
def filtered(airway):
    return airway.loc[:, filter_by_expression(airway)]


@pytest.mark.parametrize("column", ["no_design", "group", "design"])
def test_filter_keeps_the_genes_that_edger_keeps(airway, column):
    samples = read_table("airway/samples.tsv")
    options = {
        "no_design": {},
        "group": {"group": samples["treatment"]},
        "design": {"design": pd.get_dummies(samples, drop_first=True).assign(intercept=1)},
    }
    expected = read_table("reference/normalization/airway-kept.tsv")[column]
    keep = filter_by_expression(airway, **options[column])
    assert keep.index[keep].tolist() == expected.index[expected == 1].tolist()


def test_factors_equal_edgers(filtered):
    expected = read_table("reference/normalization/airway-tmm.tsv")["norm.factors"]
    factors = tmm_factors(filtered)
    assert factors.index.tolist() == expected.index.tolist()
    assert_allclose(factors, expected, rtol=1e-9)


def test_filtered_log_cpm_equals_edgers(airway):
    expected = read_table("reference/normalization/airway-log-cpm-every-50th.tsv").T
    values = log_cpm(airway.loc[:, filter_by_expression(airway)])
    assert values.shape == (8, 14224)
    assert_allclose(values.loc[expected.index, expected.columns], expected, rtol=1e-9)


@pytest.mark.parametrize("case", CORNER_CASES, ids=lambda case: case["name"])
def test_corner_case_equals_edger(case):
    counts = np.array(case["counts"])
    assert_array_equal(filter_by_expression(counts, **case["filter_options"]), case["keep"])
    factors = tmm_factors(counts, **case["tmm_options"])
    assert_allclose(factors, case["factors"], rtol=1e-9)
    sizes = case["tmm_options"].get("library_sizes")
    values = log_cpm(counts, factors, library_sizes=sizes, **case["log_cpm_options"])
    assert_allclose(values[:, :3], case["first_log_cpm"], rtol=1e-9)


def test_a_kept_reference_gives_each_sample_its_factor_alone(filtered):
    counts = filtered.to_numpy(float)
    sizes = counts.sum(axis=1)
    row = choose_reference(as_counts(counts), sizes)
    reference = TmmReference(counts[row], sizes[row])
    alone = [reference.factor(sample, sample.sum()) for sample in counts]
    together = tmm_factors(counts)
    assert_allclose(alone, together / together[row], rtol=1e-12)
