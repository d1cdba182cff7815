import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import setwise
from setwise import GeneSets, PathwayScorer, load_gene_sets
from setwise.data.gene_sets import Edition, merged
from setwise.data.matching import SizeRange, match_ids
from setwise.knowledge.collections import (
    COLLECTIONS,
    FOLDER,
    is_collection,
    load_for_matching,
    read_packed,
    write_packed,
)
from setwise.knowledge.gene_ids import current_symbols, orthologs
from setwise.messages import collecting_notes
from setwise.report.wording import readable_names

DEFAULT_SIZES = SizeRange.checked(None, None)
GENES = st.sampled_from("ABCDEFG")
WEIGHTED = st.dictionaries(GENES, st.floats(-3, 3), min_size=1)


def values_of(genes, n_samples=12):
    values = np.random.default_rng(0).normal(7, 1, (n_samples, len(genes)))
    return pd.DataFrame(values, [f"s{number}" for number in range(n_samples)], list(genes))


def hallmark_values(species="human"):
    return values_of(load_gene_sets("hallmark", species).vocabulary)


@pytest.mark.parametrize("species", ["human", "mouse"])
@pytest.mark.parametrize("name", COLLECTIONS)
def test_every_collection_has_titles_and_current_symbols(name, species):
    sets = load_gene_sets(name, species)
    (edition,) = sets.collections
    assert (edition.name, edition.species) == (name, species)
    assert edition.release in COLLECTIONS[name].editions.values()
    assert all(title and "://" not in title for title in sets.descriptions.values())
    # NCBI's placeholders are no symbols.
    genes = [gene for gene in sets.vocabulary if not gene.startswith("LOC")]
    symbols = current_symbols(genes, species)
    assert all(symbol in (gene, None) for gene, symbol in zip(genes, symbols, strict=True))
    assert symbols.count(None) < 0.03 * len(genes)


def test_known_sets():
    hallmark, mouse_go = load_gene_sets("hallmark"), load_gene_sets("go-bp", "mouse")
    assert (len(hallmark), len(hallmark["HALLMARK_ADIPOGENESIS"])) == (50, 200)
    assert "Nr3c1" in mouse_go["GO:0071384"]
    assert mouse_go.descriptions["GO:0071384"] == "cellular response to corticosteroid stimulus"
    progeny = load_gene_sets("progeny")
    assert progeny.weights_of("Androgen")["TMPRSS2"] == 11.4906
    assert (len(progeny), progeny.sizes.max()) == (14, 500)


def test_figures_show_titles_of_included_sets_only():
    own = GeneSets({"MY_SET": ["A"]}, {"MY_SET": "A sentence about it"})
    sets = merged([load_gene_sets("hallmark"), own])
    names = ["HALLMARK_TNFA_SIGNALING_VIA_NFKB", "HALLMARK_UV_RESPONSE_DN", "MY_SET"]
    assert readable_names(names, sets) == ["TNFA signaling via NFKB", "UV response down", "MY_SET"]


def test_a_collection_without_a_mouse_edition_goes_through_orthologs():
    with collecting_notes() as notes:
        mouse = load_gene_sets("cell-cycle", "mouse")
    pairs, human = orthologs("human", "mouse"), load_gene_sets("cell-cycle")
    assert mouse["S"] == tuple(pairs[gene] for gene in human["S"] if gene in pairs)
    assert mouse.collections[0].through_orthologs
    assert "one-to-one orthologs" in notes[0]


def test_bad_requests_say_what_to_do():
    with pytest.raises(ValueError, match=r"one of 'hallmark', .*not 'kegg'"):
        load_gene_sets("kegg")
    with pytest.raises(ValueError, match="not 'rat'; bring a GMT"):
        load_gene_sets("hallmark", "rat")
    with pytest.raises(ValueError, match="widen min_size"):
        load_gene_sets("hallmark", min_size=300)
    with pytest.raises(ValueError, match="do not tell the species"):
        setwise.gsva(values_of(["x1", "x2", "x3"]), "hallmark")


def test_a_file_wins_and_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hallmark").touch()
    (tmp_path / "reactome").mkdir()
    assert list(map(is_collection, ["hallmark", "reactome", "other"])) == [False, True, False]


@pytest.mark.parametrize(
    ("limits", "least", "most"),
    [({}, 10, 500), ({"min_size": 5}, 5, 500), ({"max_size": 30}, 10, 30), ({"max_size": 8}, 5, 8)],
)
def test_a_given_limit_replaces_that_of_go(limits, least, most):
    sizes = load_gene_sets("go-bp", **limits).sizes
    assert sizes.min() <= least <= np.quantile(sizes, 0.01)
    assert 0.98 * most <= sizes.max() <= most


def test_only_go_sets_need_ten_matched_genes():
    go, reactome = load_gene_sets("go-cc"), load_gene_sets("reactome")
    sets = merged([go, reactome])
    genes = np.delete(sets.vocabulary, np.s_[::5])
    match = match_ids(sets, genes, DEFAULT_SIZES)
    is_go = np.isin(list(match.gene_sets), list(go))
    assert match.gene_sets.sizes[is_go].min() == 10
    assert match.gene_sets.sizes[~is_go].min() < 10
    assert "fewer than 10 genes, its collection's default" in set(match.left_out_sets["reason"])
    assert match_ids(go, genes, SizeRange.checked(3, None)).gene_sets.sizes.min() < 10


def test_a_given_limit_counts_matched_genes():
    sizes = SizeRange.checked(None, 30)
    sets = load_for_matching("go-cc", "human", sizes)
    kept = match_ids(sets, np.delete(sets.vocabulary, np.s_[::5]), sizes).gene_sets
    assert kept.sizes.max() == 30 < max(len(sets[name]) for name in kept)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(WEIGHTED | st.lists(GENES), min_size=2, max_size=6), st.integers(1, 5))
def test_merging_equals_one_collection(sets, cut):
    named = [(f"set {number}", genes) for number, genes in enumerate(sets)]
    whole = GeneSets(dict(named))
    joined = merged([GeneSets(dict(named[:cut])), GeneSets(dict(named[cut - 1 :]))])
    assert list(joined.items()) == list(whole.items())
    assert all(joined.weights_of(name) == whole.weights_of(name) for name in whole)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.dictionaries(st.text(min_size=1), WEIGHTED, min_size=1))
def test_packing_loses_nothing(tmp_path_factory, sets):
    path = tmp_path_factory.mktemp("packed") / "sets.npz"
    write_packed(GeneSets(sets), path)
    read = read_packed(path, Edition("a", "A", "human", "1", ""))
    assert [(name, read.weights_of(name)) for name in read] == list(sets.items())


def test_matching_keeps_weights():
    sets = GeneSets({"a": {"A": 1, "X": 2, "B": -3}, "gone": {"A": 4}, "b": {"C": 5, "B": 6}})
    kept = match_ids(sets, np.array(list("CBA"), object), SizeRange(2, None)).gene_sets
    assert {name: kept.weights_of(name) for name in kept} == {
        "a": {"A": 1, "B": -3},
        "b": {"C": 5, "B": 6},
    }


def test_the_edition_stays_with_the_sets(tmp_path):
    sets, values = load_gene_sets("hallmark"), hallmark_values()
    PathwayScorer("hallmark").fit(values).save(tmp_path / "reference.json.gz")
    paired = setwise.singscore(values, sets, pair_sets=True).gene_sets
    assert paired.descriptions["HALLMARK_KRAS_SIGNALING"] == "KRAS signaling"
    projection = setwise.project(values, "hallmark", ["a", "b"] * 6, reference="a", test="b")
    for later in (
        GeneSets(sets),
        sets.renamed(str.lower),
        merged([GeneSets({"own": ["A"]}), sets]),
        pickle.loads(pickle.dumps(setwise.gsva(values, sets))).gene_sets,
        PathwayScorer.load(tmp_path / "reference.json.gz").gene_sets_,
        paired,
        projection.select("HALLMARK_HYPOXIA").gene_sets,
    ):
        assert later.collections == sets.collections
    assert GeneSets({"own": ["A"]}).collections == ()


def test_a_named_scorer_spells_the_sets_in_the_ids_of_the_data():
    values = hallmark_values()
    expected = setwise.gsva(values, load_gene_sets("hallmark")).scores
    mixed = values.rename(columns={"TP53": "ENSG00000141510.17", "MYC": "4609", "AARS1": "AARS"})
    assert_array_equal(setwise.gsva(mixed, "hallmark").scores, expected)
    assert_array_equal(setwise.gsva(mixed, load_gene_sets("hallmark")).scores, expected)
    twice = setwise.gsva(mixed.assign(**{"7157": values["MYC"]}), "hallmark").gene_sets
    assert not {"7157", "ENSG00000141510.17"} & set(twice["HALLMARK_P53_PATHWAY"])


def test_named_functions_find_the_mouse_sets():
    values = hallmark_values("mouse")
    editions = setwise.ssgsea(values, ["hallmark", "cell-cycle"]).gene_sets.collections
    assert [edition.species for edition in editions] == ["mouse", "mouse"]
    hypoxia = load_gene_sets("hallmark", "mouse")["HALLMARK_HYPOXIA"]
    called = pd.Series(values.columns.isin(hypoxia), values.columns)
    assert setwise.goseq(called, "hallmark")["p_over"].idxmin() == "HALLMARK_HYPOXIA"


def test_the_credits_cover_every_collection():
    credits = (FOLDER.parent / "CREDITS.md").read_text(encoding="utf-8")
    assert all(("go-*" if name[:3] == "go-" else name) + "." in credits for name in COLLECTIONS)
    assert "trimmed to the 500" in credits
