"""UCell, singscore, and ssGSEA's average ties: the methods for cells."""

from itertools import permutations

import literal
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA, read_table
from scipy import sparse
from scoring import assert_close, ids, labelled, named_sets

import setwise

METHODS = pytest.mark.parametrize("method", [setwise.ucell, setwise.singscore])


def cells(seed, missing=0.0):
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.gamma(0.5, 2, 40), (rng.integers(1, 20), 40)) - 1.0 * (seed % 3 == 0)
    values[rng.random(values.shape) < missing] = np.nan
    up, down = np.split(rng.permutation(40)[: rng.integers(1, 12)], [rng.integers(8)])
    return values, list(up), list(down), {"s": [*ids(up), *(f"{id_}-" for id_ in ids(down))]}


@pytest.mark.parametrize("seed", range(40))
def test_ucell_as_its_formula(seed):
    values, up, down, sets = cells(seed, missing=0.2 * (seed % 2))
    sets["s"] += ["absent+", "lacking;d"]
    for absent_genes in ("undetected", "skip"):
        options = {"max_rank": 12 + seed, "down_weight": 0.5}
        found = setwise.ucell(labelled(values), sets, absent_genes=absent_genes, **options)
        halves = [*up, None], [*down, None]
        expected = literal.ucell(values, *halves, **options, skips=absent_genes == "skip")
        assert_close(found.scores[:, 0], expected)


@pytest.mark.parametrize("seed", range(40))
def test_singscore_as_its_formula(seed):
    values, up, down, sets = cells(seed, missing=0.2 * (seed % 2))
    for options in ({}, {"ties": "min", "center": False}):
        found = setwise.singscore(labelled(values), sets, **options)
        assert_close(found.scores[:, 0], literal.singscore(values, up, down, **options))


@pytest.mark.parametrize(
    ("name", "options"),
    [("default", {}), ("short", {"max_rank": 40, "down_weight": 0.5, "absent_genes": "skip"})],
)
def test_ucell_equals_pyucell(name, options):
    folder = DATA / "reference" / "ucell"
    counts, sets = read_table(folder / "counts.tsv").T, setwise.read_gmt(folder / "signatures.gmt")
    expected = read_table(folder / f"{name}.tsv").T
    assert_allclose(setwise.ucell(counts, sets, **options).to_frame(), expected, atol=1e-6, rtol=0)


@METHODS
def test_every_notation_of_a_signature_is_the_same(method):
    table = labelled(cells(1)[0])
    expected = method(table, {"X": ["g1", "g2", "g3-", "g4-"]}).to_frame()
    for sets in (
        {"X": ["g1+", "g2+", "g3-", "g4-"]},
        {"X": ["g1;u", "g3;d", "g2;u", "g4;d"]},
        {"X_UP": ["g1", "g2"], "X_DN": ["g3", "g4"]},
        {"X_DOWN": ["g3", "g4"], "X_UP": ["g1", "g2"]},
    ):
        assert method(table, sets).to_frame().equals(expected)
    assert not expected.equals(method(table, {"X": ["g1", "g2", "g3", "g4"]}).to_frame())


@METHODS
def test_what_is_not_a_sign_or_a_pair(method):
    table = labelled(cells(1)[0])
    plain = method(table, {"X": ["g1", "g2"]}).scores
    assert_array_equal(
        method(table.rename(columns={"g2": "g2-"}), {"X": ["g1", "g2-"]}).scores, plain
    )
    sets = {"X_UP": ["g1"], "X_DN": ["g3"], "Y_DN": ["g1", "g2"]}
    assert list(method(table, sets).gene_sets) == ["X", "Y_DN"]
    assert_array_equal(method(table, sets).scores[:, 1:], plain)
    assert list(method(table, sets, pair_sets=False).gene_sets) == list(sets)
    assert list(method(table, {**sets, "X": ["g5"]}).gene_sets) == [*sets, "X"]


def test_other_methods_say_that_they_take_no_signs():
    with pytest.raises(ValueError, match=r"down genes, which GSVA would take as up.*ucell"):
        setwise.gsva(labelled(cells(1)[0]), {"X": ["g1+", "g2+", "g3-"]})


def test_ucell_leaves_out_a_set_longer_than_its_ranks():
    result = setwise.ucell(labelled(cells(1)[0]), named_sets([range(5), range(6)]), max_rank=5)
    assert result.left_out_sets["gene_set"].tolist() == ["set1"]


@pytest.mark.parametrize(
    ("method", "options"),
    [("ucell", {}), ("singscore", {}), ("ssgsea", {"ties": "average", "normalize": False})],
)
def test_neither_other_cells_nor_the_order_of_genes_matter(method, options):
    table = labelled(np.random.default_rng(0).poisson(0.5, (20, 60)))
    sets = named_sets([range(3, 30, 2), range(50, 60)])
    expected = getattr(setwise, method)(table, sets, **options).scores
    part = table.iloc[4:9].sample(frac=1, axis=1, random_state=0)
    found = getattr(setwise, method)(sparse.csr_array(part), sets, gene_ids=part.columns, **options)
    assert_array_equal(found.scores, expected[4:9])


def test_average_ties_give_the_mean_over_all_orders_of_genes():
    row, sets = pd.DataFrame([[0, 2, 0, 2, 0, 5]], columns=list("abcdef")), {"s": list("abf")}
    orders = [row[list(order)] for order in permutations(row)][::-1]
    scores = [
        literal.ssgsea(o, [o.columns.get_indexer(sets["s"])], normalize=False) for o in orders
    ]
    found = setwise.ssgsea(row, sets, ties="average", normalize=False)
    assert_close(found.scores, np.mean(scores, axis=0))


@METHODS
def test_infinite_values_are_refused(method):
    table = labelled(cells(1)[0])
    table.iloc[0, 7] = -np.inf
    with pytest.raises(ValueError, match=r"infinite .* 'g7'"):
        method(table, {"X": ["g1"]})
