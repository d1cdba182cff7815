"""GeneSets as an ordered, read-only mapping."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setwise import GeneSets
from setwise.data.gene_sets import as_gene_sets
from setwise.data.signatures import as_signatures


@pytest.fixture
def sets():
    return GeneSets({"z": ["b", "a", "b"], "empty": [], "a": ["c"]}, {"z": "First"}, "made up")


def test_order_is_kept_and_repeats_are_not(sets):
    assert list(sets.items()) == [("z", ("b", "a")), ("empty", ()), ("a", ("c",))]
    assert (len(sets), sets.sizes.tolist()) == (3, [2, 0, 1])
    assert "z" in sets
    assert sets.get("b") is None


@pytest.mark.parametrize("container", [tuple, set, iter, np.array, pd.Series, pd.Index])
def test_genes_may_come_in_any_container(container):
    assert GeneSets({"s": container(["a", "b", "c"])})["s"] == ("a", "b", "c")


def test_nothing_can_be_changed(sets):
    with pytest.raises(TypeError):
        sets["new"] = ["a"]
    with pytest.raises(TypeError):
        sets.descriptions["z"] = "Other"
    with pytest.raises(AttributeError):
        sets.source = "elsewhere"


def test_later_changes_to_the_mapping_are_not_seen():
    given = {"s": ["a"]}
    sets = GeneSets(given)
    given["s"].append("b")
    given["t"] = ["c"]
    assert dict(sets) == {"s": ("a",)}


@pytest.mark.parametrize("clone", [GeneSets, lambda sets: pickle.loads(pickle.dumps(sets))])
def test_a_copy_keeps_everything(sets, clone):
    other = clone(sets)
    assert list(other.items()) == list(sets.items())
    assert other.descriptions == {"z": "First", "empty": "", "a": ""}
    assert other.source == "made up"
    assert not other.members.flags.writeable


def test_repr_gives_size_and_source(sets):
    assert "3 sets from made up" in repr(sets)


@pytest.mark.parametrize(
    "given", ["sets.gmt", [["a"]], {1: ["a"]}, {"s": "a"}, {"s": 3}, {"s": [1]}, {"s": [["a"]]}]
)
def test_wrong_types_are_refused(given):
    with pytest.raises(TypeError, match="set"):
        GeneSets(given)


@pytest.mark.parametrize("clone", [GeneSets, lambda sets: pickle.loads(pickle.dumps(sets))])
def test_weights_lie_beside_the_members(clone):
    sets = clone(GeneSets({"plain": iter("aba"), "s": {"b": 1.5, "c": np.int8(-2)}}))
    assert dict(sets) == {"plain": ("a", "b"), "s": ("b", "c")}
    assert (sets.weights.tolist(), sets.weights.dtype) == ([1, 1, 1.5, -2], np.float64)
    assert sets.weights_of("s") == {"b": 1.5, "c": -2}
    assert not sets.weights.flags.writeable


def test_without_weights_each_gene_weighs_one(sets):
    assert (sets.weights, sets.weights_of("z")) == (None, {"b": 1, "a": 1})
    assert as_gene_sets(sets) is sets


@pytest.mark.parametrize(
    ("weight", "error"), [(np.nan, ValueError), (np.inf, ValueError), ("1", TypeError)]
)
def test_a_weight_is_a_finite_number(weight, error):
    with pytest.raises(error, match=r"set 's'.*'b' has"):
        GeneSets({"s": {"a": 1, "b": weight}})


def test_regrouped_sets_take_weights(sets):
    arrays = sets.vocabulary, sets.members[:2], sets.offsets[:2]
    assert sets.regrouped(["z"], *arrays, np.array([2.0, 3])).weights_of("z") == {"b": 2, "a": 3}
    with pytest.raises(ValueError, match="1 weights for 2 members"):
        sets.regrouped(["z"], *arrays, np.ones(1))


def test_signatures_of_weighted_sets():
    signatures = as_signatures(GeneSets({"s": {"a+": 2, "b-": 3}}), {"a", "b"}, pair_sets=False)
    assert signatures.weights_of("s") == {"a": 1, "b": -1}


def test_a_long_data_frame():
    columns = {"source": ["s", "t", "s", "s"], "target": [7157, 12, None, 4609]}
    frame = pd.DataFrame(columns | {"weight": [0.1 + 0.2, 1, np.nan, -2]}, [9, 8, 7, 6])
    assert as_gene_sets(frame).weights_of("s") == {"7157": 0.1 + 0.2, "4609": -2}
    with pytest.raises(ValueError, match="row 7: 'NA' in column 'weight'"):
        GeneSets(frame.fillna({"target": 1}))
    sets = GeneSets(pd.DataFrame({"gene_symbol": ["a"], "gs_name": "s", "gs_description": "Text"}))
    assert (dict(sets), sets.descriptions["s"], sets.weights) == ({"s": ("a",)}, "Text", None)
    with pytest.raises(TypeError, match="headed 'set' and 'gene'"):
        GeneSets(pd.DataFrame({"up": ["a"], "down": ["b"]}))


genes = st.sampled_from("abcdef")


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(st.sampled_from("stuv"), st.dictionaries(genes, st.integers(-9, 9))),
    st.dictionaries(genes, st.sampled_from([None, "", "a", "b", "X"])),
)
def test_renaming_equals_a_loop_over_the_genes(mapping, new_ids):
    sets = GeneSets(mapping, dict.fromkeys(mapping, "Text"), "made up")
    for renamed in (sets.renamed(new_ids), sets.renamed(lambda gene: new_ids.get(gene, gene))):
        assert (renamed.descriptions, renamed.source) == (sets.descriptions, "made up")
        assert len(set(renamed.vocabulary)) == len(renamed.vocabulary)
        for name, weights in mapping.items():
            merged = {}
            for gene, weight in weights.items():
                if new := new_ids.get(gene, gene):
                    merged.setdefault(new, []).append(weight)
            assert renamed[name] == tuple(merged)
            assert renamed.weights_of(name) == {gene: np.mean(w) for gene, w in merged.items()}
