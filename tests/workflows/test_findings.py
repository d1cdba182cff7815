"""The specific test, leading genes, themes and missing values, through `compare`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from studies import compared

import setwise
from setwise import GeneSets
from setwise.data.signatures import as_signatures
from setwise.scores import random_sets
from setwise.scores.method_table import METHODS
from setwise.workflows.drivers import themes

CONTRAST = ("group", "b", "a")
SIGNED = ["ucell", "singscore"]
GENES = np.array([f"g{number}" for number in range(1200)], dtype=object)
IDS = pd.Index([f"s{number}" for number in range(24)], name="sample_id")
SAMPLES = pd.DataFrame(
    {"group": list("ab") * 12, "site": list("xxyyzz") * 4, "dose": np.arange(24.0) % 7}, IDS
)
TREATED = SAMPLES["group"].eq("b").to_numpy(float)
PLANTED = {"planted": GENES[:30].tolist()}
SPECIFIC = ["specific_z", "specific_p_value", "adjusted_specific_p_value"]


def study(pattern=TREATED, background=0.5, planted=1.5):
    """Every gene follows the pattern a little, the first 30 rise with it and the next 30 fall."""
    rng = np.random.default_rng(0)
    changes = rng.normal(0, background, len(GENES))
    changes[:60] = np.repeat([planted, -planted], 30)
    values = rng.normal(8, 0.5, len(GENES)) + rng.normal(0, 0.5, (len(IDS), len(GENES)))
    return pd.DataFrame(values + np.outer(pattern, changes), IDS, GENES)


def drawn(n_sets, is_signed=False, sizes=(5, 100)):
    rng, sets = np.random.default_rng(1), {}
    for number in range(n_sets):
        genes = rng.choice(GENES, rng.integers(*sizes), replace=False)
        genes[: rng.integers(len(genes)) * is_signed] += "-"
        sets[f"random{number}"] = genes.tolist()
    return sets


def compare(values, sets, contrast=CONTRAST, samples=SAMPLES, **options):
    return setwise.compare(values, sets, contrast, samples=samples, values="as-is", **options)


def called(table):
    return table.index[table["adjusted_specific_p_value"] <= 0.05].tolist()


@pytest.mark.parametrize(
    ("method", "is_signed"), [*((m, False) for m in METHODS), *((m, True) for m in SIGNED)]
)
def test_random_sets_differ_but_do_not_stand_out_and_scores_keep_their_bits(method, is_signed):
    values, sets = study(), drawn(2000, is_signed)
    result = compare(values, sets, method=method)
    assert (result.table["adjusted_p_value"] <= 0.05).mean() > 0.15
    assert (result.table["specific_p_value"] < 0.05).mean() <= 0.06
    assert len(called(result.table)) <= 4
    assert_array_equal(
        result.scores.scores, setwise.score(values, sets, method, values="as-is").scores
    )


@pytest.mark.parametrize("method", METHODS)
def test_correlated_sets_are_not_called_when_nothing_differs(method):
    values = study(background=0, planted=0)
    values += np.random.default_rng(2).normal(0, 0.5, (len(IDS), 40)).repeat(30, axis=1)
    sets = {str(number): genes.tolist() for number, genes in enumerate(np.split(GENES, 40))}
    assert not called(compare(values, sets, method=method).table)


def test_random_sets_with_uneven_weights_keep_the_level(monkeypatch):
    rng = np.random.default_rng(6)
    sets = {
        name: dict(zip(genes, rng.lognormal(size=len(genes)) - rng.uniform(0, 2), strict=True))
        for name, genes in drawn(2000).items()
    }
    # The sets' genes rise against the others, so a set's effect goes with the sum of its weights.
    values = study(planted=0).iloc[:, 60:] + TREATED[:, None] / 2
    values = values.join(pd.DataFrame(rng.normal(8, 1, (24, 1000)), IDS).add_prefix("other"))
    monkeypatch.setattr(random_sets, "_POOL_SIZE", 1)
    table = compare(values, sets, method="ulm").table
    assert 0.9 < table["specific_z"].std() < 1.1
    assert (table["specific_p_value"] < 0.05).mean() <= 0.06


def test_z_of_summed_genes_has_a_closed_form():
    values, sets = study() + 0.2 * TREATED[:, None], drawn(60, sizes=(3, 400)) | PLANTED
    table = compare(values, sets, method="zscore").table
    scaled = (values - values.mean()) / values.std()
    by_gene, k = scaled[TREATED == 1].mean() - scaled[TREATED == 0].mean(), table["n_genes"]
    z = (table["effect"] - by_gene.mean() * k**0.5) / (by_gene.std() * (1 - k / len(GENES)) ** 0.5)
    assert_allclose(table["specific_z"], z, rtol=0.04, atol=0.1)
    assert (table["specific_p_value"] >= table["p_value"]).all()
    assert table["specific_p_value"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("pattern", "design", "contrast"),
    [
        (TREATED, "~ site + group", CONTRAST),
        (SAMPLES["site"].eq("y"), "~ site", "site"),
        (SAMPLES["site"].eq("y") * TREATED, "~ site * group", "site:group"),
        (TREATED, "~ group + (1|site)", CONTRAST),
        (SAMPLES["dose"] / 6, "~ dose", "dose"),
    ],
)
def test_every_kind_of_contrast_finds_the_planted_set(pattern, design, contrast):
    table = compare(study(pattern), drawn(100) | PLANTED, contrast, design=design).table
    assert called(table) == ["planted"]
    assert table.loc["planted", "specific_z"] > 4
    assert table["theme"].tolist() == ["planted"] + [""] * 100


@pytest.mark.parametrize("method", ["gsva", "singscore"])
def test_the_order_of_genes_samples_and_sets_changes_nothing(method):
    values, sets = study(), drawn(40) | PLANTED
    shuffled = values.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    first = compare(values, sets, method=method).table
    again = compare(shuffled, dict(reversed(sets.items())), method=method).table
    assert_frame_equal(first, again.loc[first.index], rtol=0.01, atol=0.01)
    other = compare(values, sets, method=method, seed=1).table.loc[first.index]
    assert not other["specific_z"].equals(first["specific_z"])
    assert_allclose(other["specific_z"], first["specific_z"], rtol=0.05, atol=0.05)


@pytest.mark.parametrize("method", ["gsva", "ssgsea", "zscore", *SIGNED])
@pytest.mark.parametrize("others", [{}, drawn(20, sizes=(30, 31)), {"all": GENES.tolist()}])
def test_alone_among_equals_or_beside_a_set_of_every_gene(method, others):
    table = compare(study(), PLANTED | others, method=method).table
    assert called(table) == ["planted"]


def test_sets_of_most_genes_keep_their_null():
    sets = drawn(300, sizes=(500, 1200)) | {"all": GENES.tolist()}
    z = compare(study(), sets, method="zscore").table["specific_z"]
    assert 0.85 < z.std(skipna=False) < 1.15
    assert abs(z["all"]) < 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_genes", [2, 3, 8])
def test_nothing_stands_out_among_a_few_genes(method, n_genes):
    values = study().iloc[:, 60 : 60 + n_genes]
    genes = values.columns.tolist()
    sets = {"one": genes[:1], "most": genes[1:], "all": genes}
    if method == "ulm" and n_genes == 2:
        pytest.skip("a slope needs three genes")
    if method in SIGNED:
        sets["signed"] = [genes[0], *(f"{gene}-" for gene in genes[1:])]
    assert not called(compare(values, sets, method=method).table)


def test_missing_values_leave_z_scores_their_random_sets():
    values = study()
    values.iloc[:, 600:] = values.iloc[:, 600:].mask(
        np.random.default_rng(3).random((24, 600)) < 0.3
    )
    sets = PLANTED | {"gaps": GENES[590:601].tolist(), "no scores": GENES[300:].tolist()}
    table = compare(values, sets, method="zscore").table
    complete = compare(study(), sets, method="zscore").table
    z = complete.loc["planted", "specific_z"]
    assert table.loc["planted", "specific_z"] == pytest.approx(z, rel=0.15)
    assert table.loc["gaps", SPECIFIC].notna().all()
    assert table.loc["no scores", SPECIFIC].isna().all()


def test_sets_with_gaps_in_their_z_scores_keep_the_level():
    values = study()
    values = values.mask(np.random.default_rng(3).random(values.shape) < [0, 0.05] * 600)
    table = compare(values, drawn(3000, sizes=(3, 40)), method="zscore").table
    assert (table["specific_p_value"].dropna() < 0.05).mean() <= 0.06


def test_a_note_counts_the_sets_that_random_ones_cannot_judge():
    values = study()
    values.iloc[:, 30:] = values.iloc[:, 30:].mask(
        np.random.default_rng(3).random((24, 1170)) < 0.3
    )
    result = compare(values, PLANTED, method="zscore")
    assert result.table.loc["planted", "specific_p_value"] == 1
    assert any(note.startswith("1 set cannot stand out") for note in result.notes)


def test_genes_that_the_data_lacks_do_not_weaken_a_ucell_set():
    sets = PLANTED | {"longer": [*PLANTED["planted"], *(f"absent{n}" for n in range(20))]}
    z = compare(study(), sets, method="ucell").table["specific_z"]
    assert z["longer"] == pytest.approx(z["planted"])


@pytest.mark.parametrize("method", SIGNED)
def test_every_way_to_write_a_signature_gives_one_answer(method):
    up, down = GENES[:4].tolist(), GENES[30:33].tolist()
    spellings = [
        {"s": up + [f"{gene}-" for gene in down]},
        {"s": [f"{gene};d" for gene in down] + [f"{gene};u" for gene in up]},
        {"s_UP": up, "s_DN": down},
        {"s": dict.fromkeys(up, 1) | dict.fromkeys(down, -1)},
        {"s": dict.fromkeys(up, 0.2) | dict.fromkeys(down, -7)},
    ]
    results = [compare(study(), sets, method=method) for sets in spellings]
    for result in results:
        assert_frame_equal(result.table, results[0].table, check_exact=True)
    notes = [" ".join(result.notes) for result in results]
    assert ["only the signs" in text for text in notes] == [False] * 4 + [True]
    leading = {f"{gene}(+)" for gene in up} | {f"{gene}(-)" for gene in down}
    assert set(results[0].table.loc["s", "leading_genes"].split()) == leading


listed = st.lists(st.sampled_from(["a", "b", "c", "a-", "b;d", "c+", "d-"]), unique=True)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(st.sampled_from(["s_UP", "t", "s_DN", "u"]), listed, min_size=1))
def test_signs_become_weights_as_in_a_loop(sets):
    halves = {}
    for name, genes in sets.items():
        is_half = name[0] == "s" and {"s_UP", "s_DN"} <= set(sets)
        own = halves.setdefault("s" if is_half else name, ([], []))
        for gene in genes:
            is_down = gene in ("a-", "b;d") or (is_half and name == "s_DN")
            own[is_down].append(gene if gene == "d-" else gene[0])
    signatures = as_signatures(GeneSets(sets), {"d-"}, pair_sets=True)
    assert list(signatures) == list(halves)
    for name, (up, down) in halves.items():
        expected = {gene: (gene in up) - (gene in down) for gene in up + down}
        assert list(signatures.weights_of(name).items()) == list(expected.items())


def test_signs_can_keep_the_sizes_of_weights():
    sets = GeneSets({"s": {"a-": 2, "b": -3, "c+": 0.5}})
    signatures = as_signatures(sets, set(), pair_sets=True, keeps_weights=True)
    assert signatures.weights_of("s") == {"a": -2, "b": -3, "c": 0.5}


def test_the_strata_of_any_signed_collection_are_bounded():
    shapes = np.exp(np.random.default_rng(4).uniform(-1, 8, (5000, 2))).astype(int)
    shapes = shapes[shapes.any(axis=1)]
    steps, near, shares = random_sets._strata(shapes, 20_000)
    assert len(steps) <= 40
    assert_allclose(shares.sum(axis=1), 1)
    assert (steps[near].min(axis=1) <= shapes).all()
    assert (steps[near].max(axis=1) >= shapes).all()


@pytest.mark.parametrize("method", ["gsva", "singscore"])
@pytest.mark.parametrize("contrast", [CONTRAST, "site"])
def test_leading_genes_equal_a_loop(method, contrast):
    rng = np.random.default_rng(5)
    sets = {
        name: dict(zip(genes, rng.normal(size=len(genes)), strict=True))
        for name, genes in drawn(30, sizes=(2, 60)).items()
    }
    values = study(TREATED + SAMPLES["site"].eq("y"))
    options = {} if method in SIGNED else {"ignore_signs": True}
    result = compare(values, sets, contrast, method=method, **options)
    for name, row in result.table.iterrows():
        genes = result.genes.loc[list(sets[name])].query("p_value <= 0.05")
        if contrast == "site":
            expected = genes["F"].nlargest(8).index
        else:
            signs = [np.sign(sets[name][gene]) if method in SIGNED else 1 for gene in genes.index]
            along = genes.loc[genes["t"] * signs * row["effect"] > 0, "t"]
            best = along.abs().nlargest(8).index
            expected = [f"{gene}({'+' if along[gene] > 0 else '-'})" for gene in best]
        assert row["leading_genes"] == " ".join(expected)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sets(st.sampled_from(GENES[:14].tolist()), min_size=1, max_size=7), max_size=25))
def test_themes_equal_a_loop(members):
    members = [*members, *({gene} for gene in GENES[100:120])]
    sets = {str(number): genes for number, genes in enumerate(members)}
    ranked, firsts, expected = list(reversed(sets)), [], []
    for name in ranked:
        shared = {first: len(sets[first] & sets[name]) for first in firsts}
        close = [f for f in firsts if shared[f] > min(len(sets[f]), len(sets[name])) / 2]
        expected.append(max(close, key=shared.get, default=name))
        firsts += [] if close else [name]
    assert themes(GeneSets(sets), ranked) == expected


def test_genes_that_one_group_lacks_are_a_finding(tmp_path):
    result, outcome = compared("absent-in-one-group", tmp_path)
    finding = "in planted: 22 of its 30 genes are observed in ctl only"
    assert finding in result.findings()[1]
    assert finding in outcome.out + outcome.err
    assert result.observed.index[result.observed["differs_widely"]].tolist() == ["planted"]
    observed = result.values_of("planted").notna()
    for level, share in (
        observed.groupby(result.fit.samples["group"].to_numpy()).mean().mean(axis=1).items()
    ):
        assert result.table.loc["planted", f"observed_in_{level}"] == pytest.approx(share)
