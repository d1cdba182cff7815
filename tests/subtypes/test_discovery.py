import numpy as np
import pandas as pd
import pytest
from cohorts import NAMES, SETS, study
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal

from setwise import discover_subtypes

VALUES, SAMPLES = study()


def discovered(values=VALUES, **options):
    return discover_subtypes(values, SETS, SAMPLES["cohort"][::-1], **{"names": NAMES, **options})


def test_planted_subtypes_are_found_despite_cohort_effects():
    found = discovered()
    assert found.labels.tolist() == SAMPLES["truth"].tolist()
    assert found.to_frame().loc["s1"].to_dict() == {
        "cohort": "A",
        "subtype": "II",
        "immune_level": "high",
        "stroma_level": "low",
    }
    assert_allclose(found.standardized.groupby(found.cohorts).std(), 1)
    pooled = discover_subtypes(VALUES, SETS, names=NAMES)
    assert (pooled.labels == SAMPLES["truth"]).mean() < 0.6


def test_the_cut_is_wards():
    values = pd.DataFrame(np.random.default_rng(4).normal(size=(14, 3)), columns=list("abc"))
    scores = ((values - values.mean()) / values.std()).to_numpy()

    def squares(rows):
        return ((scores[rows] - scores[rows].mean(axis=0)) ** 2).sum()

    clusters = [[row] for row in range(len(scores))]
    while len(clusters) > 2:
        pairs = [(a, b) for a in clusters for b in clusters if a < b]
        a, b = min(pairs, key=lambda p: squares(p[0] + p[1]) - squares(p[0]) - squares(p[1]))
        clusters = [*(other for other in clusters if other not in (a, b)), a + b]
    high = max(clusters, key=lambda rows: scores[rows].mean())
    labels = discover_subtypes(values, {"S": ["a", "b", "c"]}).labels
    assert labels.index[labels == "S high"].tolist() == sorted(high)


def test_order_and_other_cohorts_change_nothing():
    own = VALUES[SAMPLES["cohort"] == "B"].iloc[::-1, ::-1]
    assert_series_equal(discovered(own).labels, discovered().labels[own.index])


def test_gaps():
    values = VALUES.copy()
    values.loc[SAMPLES["cohort"] == "A", ["g0", "g1", "g2", "g3"]] = np.nan
    values.loc[SAMPLES["cohort"] == "B", "g7"] = 1.0
    values.loc["s50", "g8"] = np.nan
    values.loc["s90", "g6":"g9"] = np.nan
    found = discovered(values)
    assert found.labels.index[found.labels.isna()].tolist() == ["s90"]
    assert found.labels.drop("s90").tolist() == SAMPLES["truth"].drop("s90").tolist()


def test_unnamed_subtypes_describe_themselves():
    labels = discovered(names={"High, high": "both"}).labels
    assert labels[:2].tolist() == ["both", "immune high, stroma low"]


def test_an_outlier_that_takes_a_cluster_is_reported():
    values = pd.DataFrame({"a": [1, 2, 3, 4, 90], "b": [2, 1, 4, 3, 80]})
    with pytest.warns(UserWarning, match="splits one sample from the other 4"):
        discover_subtypes(values, {"S": ["a", "b"]})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"names": {"high": "x"}}, "a level for each of 'immune', 'stroma'"),
        ({"gene_sets": {str(n): ["g0"] for n in range(7)}}, "1 to 6 sets"),
        ({"gene_sets": {**SETS, "gone": ["zz"]}}, "no varying values for the set 'gone'"),
        ({"cohorts": ["tiny", *["rest"] * 119]}, "cohort 'tiny' has 1 sample"),
        ({"cohorts": [None, *["rest"] * 119]}, "cohort is missing .* 's0'"),
        ({"cohorts": "cohort"}, "each sample's cohort"),
        ({"data": VALUES.T}, "transposed"),
        ({"data": VALUES.assign(g3=-np.inf)}, "infinite for 'g3'"),
        ({"data": VALUES.to_numpy()}, "must be a DataFrame"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        discover_subtypes(**{"data": VALUES, "gene_sets": SETS, **changes})
