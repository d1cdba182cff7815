import numpy as np
import pandas as pd
import pytest
from reference_data import DATA, read_table

from setwise import GeneSets, goseq, read_gmt
from setwise.stats.adjust import benjamini_hochberg
from setwise.stats.monotone import monotone_chances

GENES = read_table("reference/goseq/genes.tsv").rename(str)
SETS = read_gmt(DATA / "reference/goseq/sets.gmt.gz")
EXPECTED = read_table("reference/goseq/expected.tsv")
EXACT = read_table("reference/goseq/wallenius-exact.tsv")
CALLED, LENGTHS = GENES["de"] == 1, GENES["length"]
TAILS = pytest.mark.parametrize("tail", ["over", "under"])


@TAILS
def test_given_its_probabilities_we_meet_r(tail):
    table = goseq(CALLED, SETS, probabilities=GENES["pwf"])
    assert table.index.name == "gene_set"
    assert table.index.tolist() == EXPECTED.index.tolist()
    np.testing.assert_array_equal(table[["n_genes", "n_called"]], EXPECTED[["size", "n_de"]])
    np.testing.assert_allclose(table["odds"], EXPECTED["odds"], rtol=1e-12)
    p = table[f"p_{tail}"]
    np.testing.assert_allclose(p, EXPECTED[f"wallenius_{tail}"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(p, EXACT[f"wallenius_{tail}"], rtol=1e-9)
    np.testing.assert_array_equal(table[f"adjusted_p_{tail}"], benjamini_hochberg(p))


@TAILS
def test_our_own_fit_agrees_with_r(tail):
    p = goseq(CALLED, SETS, lengths=LENGTHS)[f"p_{tail}"]
    assert np.corrcoef(np.log(p), np.log(EXPECTED[f"wallenius_{tail}"]))[0, 1] >= 0.99


@TAILS
@pytest.mark.parametrize("lengths", [None, np.full(len(CALLED), 7)])
def test_without_a_varying_covariate_the_test_is_hypergeometric(tail, lengths):
    table = goseq(CALLED, SETS, lengths=lengths)
    np.testing.assert_allclose(table[f"p_{tail}"], EXPECTED[f"hypergeometric_{tail}"], rtol=1e-9)
    np.testing.assert_allclose(table["expected"], table["n_genes"] * CALLED.mean())


@pytest.mark.parametrize(
    "lengths",
    [
        LENGTHS.to_dict(),
        LENGTHS.tolist(),
        LENGTHS.astype("Float64")[::-1],
        pd.concat([LENGTHS, pd.Series([1, 2], ["other", "other"])]),
        np.log(LENGTHS),
        -LENGTHS,
    ],
)
def test_only_the_order_of_the_lengths_matters(lengths):
    expected = goseq(CALLED, SETS, lengths=LENGTHS)
    pd.testing.assert_frame_equal(goseq(CALLED, SETS, lengths=lengths), expected, rtol=1e-6)


def test_the_order_of_the_genes_does_not_matter():
    shuffled = CALLED.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        goseq(shuffled, SETS, lengths=LENGTHS), goseq(CALLED, SETS, lengths=LENGTHS), rtol=1e-9
    )


def test_genes_without_id_or_length_stay_in_the_background():
    called = pd.Series([True, True, False, False, False], ["a", "b", None, None, "c"])
    sets = {"s": ["a", "b", "absent"]}
    assert goseq(called, sets)["p_over"].item() == pytest.approx(1 / 10)
    for lengths in {"a": 9, "c": 1}, [9, None, 3, np.nan, 1]:
        row = goseq(called, sets, lengths=lengths).loc["s"]
        assert row["odds"] > 1
        assert 1 / 10 < row["p_over"] < 1 / 3


@pytest.mark.parametrize("is_called", [False, True])
def test_no_gene_or_every_gene_called_is_a_result(is_called):
    table = goseq(pd.Series(is_called, CALLED.index), SETS, lengths=LENGTHS)
    assert (table.filter(like="p_") == 1).all(axis=None)
    np.testing.assert_array_equal(table["expected"], table["n_genes"] * is_called)


@pytest.mark.parametrize("n_called", [1, 2, 5, len(LENGTHS) - 1])
def test_calls_that_length_separates_give_finite_results(n_called):
    called = LENGTHS.rank(method="first", ascending=False) <= n_called
    table = goseq(called, SETS, lengths=LENGTHS)
    assert np.isfinite(table).all(axis=None)
    assert table["adjusted_p_over"].min() > 0.05


def test_a_set_of_all_genes_and_size_limits():
    sets = {"all": CALLED.index, "one": CALLED.index[:1], "ten": CALLED.index[:10]}
    row = goseq(CALLED, sets, lengths=LENGTHS).loc["all"]
    assert row[["odds", "p_over", "p_under", "expected"]].tolist() == [1, 1, 1, CALLED.sum()]
    assert goseq(CALLED, sets, min_size=2, max_size=10).index.tolist() == ["ten"]


BIASES = {
    "none": lambda z: np.full(len(z), 0.1),
    "few calls": lambda z: 0.003 * np.exp(0.7 * z),
    "rising": lambda z: 1 / (1 + np.exp(2.5 - z)),
    "falling, many calls": lambda z: 1 / (1 + np.exp(0.7 + z)),
    "levelling off": lambda z: 0.3 / (1 + np.exp(-3 * z)),
}


@pytest.mark.parametrize("bias", BIASES)
def test_null_calls_with_a_length_bias_are_calibrated(bias):
    rng = np.random.default_rng(0)
    z = rng.normal(size=4000)
    ids = np.array([f"g{i}" for i in range(len(z))])
    leanings = zip(rng.normal(0, 0.7, 200), rng.integers(10, 500, 200), strict=True)
    sets = GeneSets(
        {
            f"s{i}": ids[np.argsort(leaning * z + rng.normal(size=len(z)))[:size]]
            for i, (leaning, size) in enumerate(leanings)
        }
    )
    calls = [pd.Series(rng.random(len(z)) < BIASES[bias](z), ids) for _ in range(30)]
    p = pd.concat(goseq(called, sets, lengths=z)[["p_over", "p_under"]] for called in calls)
    assert (p < 0.05).mean().max() <= 0.05
    assert (p < 0.005).mean().max() <= 0.005
    # Uncorrected, the same calls look enriched, where there are enough of them to show a bias.
    if bias not in ("none", "few calls"):
        assert (goseq(calls[0], sets)["p_over"] < 0.005).mean() > 0.005


@pytest.mark.parametrize("bias", BIASES)
def test_the_fit_is_monotone_and_near_the_truth(bias):
    rng = np.random.default_rng(1)
    z = np.sort(rng.normal(size=50_000))
    truth = BIASES[bias](z)
    happened = rng.random(len(z)) < truth
    chances = monotone_chances(happened, z)
    assert (np.diff(chances) >= -1e-12).all() or (np.diff(chances) <= 1e-12).all()
    assert chances.sum() == pytest.approx(happened.sum(), rel=1e-4)
    assert np.abs(chances - truth).mean() < 2 * np.sqrt(8 * truth.mean() / len(z))


def test_genes_of_unknown_length_get_their_own_rate():
    covariate = np.r_[np.arange(1000.0), np.full(1000, np.nan)]
    happened = np.r_[np.arange(1000) % 2 == 0, np.arange(1000) % 10 == 0]
    assert monotone_chances(happened, covariate)[-1] == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(
    ("called", "options", "error", "words"),
    [
        (["a"], {}, TypeError, "must be a Series"),
        (CALLED[:0], {}, ValueError, "is empty"),
        (CALLED.reset_index(drop=True), {}, ValueError, "row numbers"),
        (CALLED.rename(int), {}, TypeError, "must be strings"),
        (CALLED.rename("x{}".format), {}, ValueError, "no gene of any set"),
        (pd.concat([CALLED, CALLED[:1]]), {}, ValueError, "more than once: '100008586'"),
        (CALLED.astype("boolean").mask(CALLED), {}, ValueError, "not tested"),
        (GENES["pwf"], {}, TypeError, "True or False"),
        (CALLED, {"lengths": LENGTHS, "probabilities": LENGTHS}, TypeError, "not both"),
        (CALLED, {"lengths": [1, 2]}, ValueError, "2 values for 4,000 genes"),
        (CALLED, {"lengths": "length"}, TypeError, "not str"),
        (CALLED, {"lengths": ["long"] * 4000}, TypeError, "must hold numbers"),
        (CALLED, {"lengths": {"x": 1}}, ValueError, "joined by gene id, but has 'x'"),
        (CALLED, {"lengths": LENGTHS.reset_index(drop=True)}, ValueError, "pass an array"),
        (CALLED, {"lengths": pd.concat([LENGTHS] * 2)}, ValueError, "more than once"),
        (CALLED, {"lengths": LENGTHS * np.nan}, ValueError, "no value"),
        (CALLED, {"probabilities": LENGTHS}, ValueError, "to 1, not 469"),
        (CALLED, {"min_size": 9999}, ValueError, "no set has"),
    ],
)
def test_bad_input_is_refused(called, options, error, words):
    with pytest.raises(error, match=words):
        goseq(called, SETS, **options)
