"""GeneSets as an ordered, read-only mapping."""

import pickle

import numpy as np
import pandas as pd
import pytest

from setwise import GeneSets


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
