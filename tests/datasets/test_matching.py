"""Matching sets to genes, and samples' ids as text, beside their literal forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from setwise import GeneSets
from setwise.data.coercion import sample_table
from setwise.data.matching import SizeRange, compacted, match_ids

GENES = list("abcdefghij")


@pytest.mark.filterwarnings("ignore:only")
@settings(deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(GENES), unique=True), min_size=1, max_size=6),
    st.permutations([*GENES, None, None, "other"]),
    st.integers(0, 5),
    st.integers(1, 3),
)
def test_matching_is_looking_each_gene_up(listed, order, n_absent, least):
    ids = order[n_absent:]
    sets = {f"s{n}": {g: n + ord(g) for g in genes} for n, genes in enumerate(listed)}
    found = {name: [gene for gene in genes if gene in ids] for name, genes in sets.items()}
    kept = {name: genes for name, genes in found.items() if least <= len(genes) <= 8}
    assume(kept)
    match = match_ids(sets, np.array(ids, dtype=object), SizeRange(least, 8))
    assert {name: list(genes) for name, genes in match.gene_sets.items()} == kept
    assert match.members.tolist() == [ids.index(g) for genes in kept.values() for g in genes]
    assert match.gene_sets.weights.tolist() == [sets[name][g] for name in kept for g in kept[name]]
    assert match.left_out_sets["gene_set"].tolist() == [name for name in sets if name not in kept]
    assert set(match.left_out_genes["gene_id"]) == set().union(*listed) - set(ids)


@settings(deadline=None)
@given(st.lists(st.integers(0, 12), min_size=1))
def test_compacted_members_are_places_among_the_distinct_ones(members):
    genes, places = compacted(np.array(members, np.int32))
    assert genes.tolist() == sorted(set(members))
    assert genes[places].tolist() == members


def test_a_selection_tells_nothing_of_the_other_sets():
    sets = GeneSets({"kept": ["a"], "secret": ["a"]}, {"kept": "Kept", "secret": "Secret"})
    some = sets.selected(np.array([True, False]))
    assert b"ecret" not in pickle.dumps(some)
    assert dict(some.descriptions) == {"kept": "Kept"}
    assert "secret" not in some


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_an_index_of_sample_ids_is_checked_and_copied(dtype):
    index = pd.Index(["a", "b"], dtype=dtype)
    for annotations in None, pd.DataFrame(index=index):
        table = sample_table(index, (2, 1), annotations)
        pd.testing.assert_frame_equal(table, sample_table(["a", "b"], (2, 1), annotations))
        table.loc[0, "sample_id"] = "changed"
        assert index[0] == "a"
    for ids, fault in (["a", None], "missing"), (["a", "a"], "two or more"), (["a"], "1 id for"):
        with pytest.raises(ValueError, match=fault):
            sample_table(pd.Index(ids, dtype=dtype), (2, 1))
