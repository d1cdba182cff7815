from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from setwise import TSPFeatures
from setwise.subtypes.pairs import ranks_within

# The worked example of the GSClassifier book (Huang et al.), after its imputation; genes in rows.
GENES = [f"Gene{number}" for number in range(1, 8)]
EXAMPLE = pd.DataFrame(
    [
        [0.51, 0.52, 0.60, 0.21, 0.30, 0.40],
        [0.52, 0.54, 0.58, 0.22, 0.31, 0.35],
        [0.53, 0.60, 0.61, 0.2486, 0.29, 0.30],
        [0.21, 0.30, 0.40, 0.51, 0.52, 0.60],
        [0.22, 0.31, 0.35, 0.52, 0.54, 0.58],
        [0.23, 0.29, 0.30, 0.53, 0.51774, 0.61],
        [0.10, 0.12, 0.09, 0.11, 0.12, 0.14],
    ],
    GENES,
).T


def digits(rows):
    return np.array([list(map(int, row)) for row in rows.split()]).T


def test_every_table_of_the_worked_example():
    sets = {"Set1": GENES[:3], "Set2": GENES[3:6]}
    fitted = TSPFeatures(sets, genes=GENES, ptail=0.4).fit(EXAMPLE, [1, 1, 1, 2, 2, 2])
    bins = digits("334122 443222 444211 122344 222443 211434 111111")
    assert_array_equal(fitted.bins(EXAMPLE), bins)
    ranks = [
        [5.0, 5.0, 6.5, 1.5, 3.5, 3.5],
        [6.5, 6.5, 5.0, 3.5, 3.5, 3.5],
        [6.5, 6.5, 6.5, 3.5, 1.5, 1.5],
        [1.5, 3.5, 3.5, 5.0, 6.5, 6.5],
        [3.5, 3.5, 3.5, 6.5, 6.5, 5.0],
        [3.5, 1.5, 1.5, 6.5, 5.0, 6.5],
        [1.5, 1.5, 1.5, 1.5, 1.5, 1.5],
    ]
    assert_array_equal(ranks_within(bins)[1].T, ranks)
    assert_allclose(fitted.rank_differences_.loc[1], np.array([-16, -15, -26, 19, 15, 23, 0]) / 6)
    assert fitted.selected_ == GENES[:6]
    pairs = digits(
        "001001 000011 111000 111000 111000 000011 111000 111000 111000 111000 111000 111000 "
        "001001 011010 011010"
    )
    assert_array_equal(fitted.transform(EXAMPLE), np.hstack([bins[:, :6], pairs, digits("111000")]))
    names = fitted.get_feature_names_out()[[0, 6, 20, 21]]
    assert list(names) == ["bin(Gene1)", "Gene1 > Gene2", "Gene5 > Gene6", "sets(Set1 > Set2)"]


@pytest.mark.parametrize("seed", range(20))
def test_features_follow_their_formulas_with_ties_and_gaps(seed):
    rng = np.random.default_rng(seed)
    genes = [f"g{number}" for number in range(rng.integers(4, 32))]
    values = pd.DataFrame(rng.integers(rng.integers(2, 40), size=(8, len(genes))), columns=genes)
    values = values.mask((rng.random(values.shape) < 0.2) & (values.index > 0)[:, None])
    sets = {"a": genes[:2], "b": genes[1:], "c": genes[-2:]}
    breaks = [0, *np.sort(rng.choice(15, rng.integers(5), replace=False) + 1) / 16, 1]
    found = TSPFeatures(sets, breaks=breaks).fit_transform(values)
    for (_, row), features in zip(values.iterrows(), found, strict=True):
        cuts = np.nanquantile(row, breaks[1:])
        expected = [np.nan if np.isnan(x) else 1 + np.argmax(x <= cuts) for x in row]
        expected += [np.nan if np.isnan(a + b) else a > b for a, b in combinations(row, 2)]
        for first, second in combinations(sets.values(), 2):
            wins = [a > b for a in row[first].dropna() for b in row[second].dropna()]
            expected.append(np.mean(wins) if wins else np.nan)
        assert_array_equal(features, np.array(expected, np.float32))


def test_without_sets_the_data_chooses_the_panel():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2000))).add_prefix("g")
    labels = np.arange(60) % 3
    values["g7"] += 4 * (labels == 0)
    values["g1500"] -= 4 * (labels == 2)
    panel = TSPFeatures(max_genes=6).fit(values, labels).panel_
    assert (len(panel), {"g7", "g1500"} <= set(panel)) == (6, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"genes": [f"g{number}" for number in range(301)]}, "limit is 300"),
        ({"max_genes": 301}, "limited to 300"),
        ({"gene_sets": {str(n): ["g1", "g2"] for n in range(51)}}, "limit is 50"),
        ({"breaks": [0.25, 0.5]}, "rise from 0 to 1"),
        ({"ptail": 0}, "above 0"),
        ({"genes": ["G1", "G2"]}, "letter case"),
        ({"genes": ["g1", "absent"]}, "pairs need two genes"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ValueError, match=message):
        TSPFeatures(**options).fit(pd.DataFrame(np.eye(400)).add_prefix("g"))


@parametrize_with_checks([TSPFeatures()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
