"""Linear models against literal formulas, and their errors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import setwise
from setwise import fit_linear_model
from setwise.stats.adjust import benjamini_hochberg

IDS = [f"s{number}" for number in range(12)]
DRUG = ("treatment", "drug", "ctl")
SAMPLES = pd.DataFrame(
    {
        "sample_id": IDS,
        "treatment": ["drug", "ctl"] * 6,
        "donor": np.repeat(list("abcdef"), 2),
        "cell line": np.repeat(["wt", "k-o 1", "k-o 2"], 4),
        "dose": [0, 5, 10] * 4,
        "age": np.arange(12) ** 2 * 1e6,
    }
)


def noise(n_features=50, seed=0):
    rng = np.random.default_rng(seed)
    spreads = np.sqrt(5 / rng.chisquare(5, n_features))
    return pd.DataFrame(rng.normal(size=(12, n_features)) * spreads, IDS).add_prefix("f")


@pytest.mark.parametrize("seed", range(10))
def test_weighted_contrasts_with_gaps_follow_the_formulas(seed):
    rng = np.random.default_rng(seed)
    values, weights = noise(20, seed).to_numpy(copy=True), rng.exponential(size=(12, 20))
    values[rng.random(values.shape) < 0.1] = np.nan
    weights[rng.random(values.shape) < 0.05] = 0
    design, contrasts = rng.normal(size=(12, 4)), rng.normal(size=(2, 4))
    fit = fit_linear_model(values, design, weights=weights)
    t_table, f_table = fit.test(contrasts[0]), fit.test(contrasts)
    for feature, (y, w) in enumerate(zip(values.T, weights.T, strict=True)):
        used = ~np.isnan(y) & (w > 0)
        x, y, w, df = design[used], y[used], w[used], used.sum() - 4
        covariance = np.linalg.inv(x.T * w @ x)
        beta = covariance @ (x.T * w) @ y
        lent = fit.df_prior * fit.variances["prior"][feature]
        variance = (w @ (y - x @ beta) ** 2 + lent) / (df + fit.df_prior)
        effects, spread = contrasts @ beta, contrasts @ covariance @ contrasts.T * variance
        f = effects @ np.linalg.solve(spread, effects) / 2
        assert_allclose(fit.coefficients.loc[feature], beta, rtol=1e-9)
        assert_allclose(t_table["t"][feature], effects[0] / np.sqrt(spread[0, 0]), rtol=1e-9)
        assert_allclose(f_table["p_value"][feature], stats.f.sf(f, 2, df + fit.df_prior), rtol=1e-9)


@pytest.mark.parametrize("contrast", [DRUG, "donor"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_null_data_has_5_percent_of_p_values_under_5_percent(contrast, gaps):
    values = noise(20_000)
    values = values.mask(np.random.default_rng(1).random(values.shape) < gaps)
    p_values = fit_linear_model(values, "~ donor + treatment", SAMPLES).test(contrast)["p_value"]
    assert 0.04 <= (p_values.dropna() < 0.05).mean() <= 0.06


def test_null_counts_have_5_percent_of_p_values_under_5_percent():
    rng = np.random.default_rng(2)
    means = np.outer(rng.uniform(0.5, 2, 12), np.exp(rng.normal(5, 1.5, 10_000)))
    counts = pd.DataFrame(rng.negative_binomial(10, 10 / (10 + means)), IDS).add_prefix("g")
    table = setwise.limma_voom(setwise.Cube.from_bulk(counts, SAMPLES), "~ treatment").test(DRUG)
    assert 0.04 <= (table["p_value"] < 0.05).mean() <= 0.06


def test_every_way_to_ask_gives_level_minus_reference():
    values = noise()
    fit = fit_linear_model(values, "~ treatment", SAMPLES)
    expected = fit.test(DRUG)
    assert list(expected) == [
        *("effect", "ci_low", "ci_high", "mean", "t"),
        *("p_value", "adjusted_p_value", "log_odds"),
    ]
    assert expected.attrs["contrast"] == "treatment: drug minus ctl"
    assert_allclose(expected["effect"], values[::2].mean() - values[1::2].mean())
    assert_allclose(fit.test(("treatment", "ctl", "drug"))["t"], -expected["t"])
    recoded = SAMPLES.astype({"treatment": pd.CategoricalDtype(["unused", "drug", "ctl"])})
    matrix = pd.get_dummies(SAMPLES.set_index("sample_id")["treatment"])
    for design, samples, contrast in [
        ("~ treatment", SAMPLES[::-1], DRUG),
        ("treatment", recoded.set_index("sample_id"), DRUG),
        ("~ factor(treatment)", SAMPLES, DRUG),
        ("~ treatment", SAMPLES, "treatment[T.drug]"),
        ("~ 0 + treatment", SAMPLES, DRUG),
        ("~ 0 + treatment", SAMPLES, "treatment[drug] - treatment[ctl]"),
        (matrix[::-1], None, "drug - ctl"),
        (matrix, None, {"drug": 1, "ctl": -1}),
        (matrix.to_numpy(float), None, [-1, 1]),
    ]:
        assert_frame_equal(fit_linear_model(values, design, samples).test(contrast), expected)
    unlabelled = fit_linear_model(values.to_numpy(), "~ treatment", SAMPLES)
    assert_allclose(unlabelled.test(DRUG), expected)


def test_interactions_are_averaged_or_held():
    values = noise()
    fit = fit_linear_model(values, "~ `cell line` * treatment", SAMPLES)
    means = values.groupby([SAMPLES[name].to_numpy() for name in ("treatment", "cell line")]).mean()
    effects = means.loc["drug"] - means.loc["ctl"]
    averaged = fit.test(DRUG)
    assert_allclose(averaged["effect"], effects.mean())
    assert "averaged over the samples' cell line" in averaged.attrs["contrast"]
    assert_allclose(fit.test(DRUG, at={"cell line": "wt"})["effect"], effects.loc["wt"])
    both = "(cell line[T.wt]:treatment[T.drug] - cell line[T.k-o 2]:treatment[T.drug]) / 2"
    assert_allclose(fit.test(both)["effect"], (effects.loc["wt"] - effects.loc["k-o 2"]) / 2)
    assert_allclose(fit.test("treatment : `cell line`")["F"], fit.test(np.eye(6)[4:])["F"])


def test_a_factor_is_tested_for_differences_however_it_is_coded():
    values = noise() + 100
    tables = [
        fit_linear_model(values, design, SAMPLES).test("dose")
        for design in ("~ C(dose) + age", "~ 0 + C(dose) + age")
    ]
    assert_frame_equal(*tables)


def test_numbered_donors_are_labels_unless_said_otherwise():
    samples = SAMPLES.assign(donor=np.repeat([3, 1, 4, 5, 9, 2], 2))
    expected = fit_linear_model(noise(), "~ donor + treatment", SAMPLES).test(DRUG)
    for design in ("~ donor + treatment", "~ as.factor(donor) + treatment"):
        assert_frame_equal(fit_linear_model(noise(), design, samples).test(DRUG), expected)
    assert fit_linear_model(noise(), "~ I(donor)", samples).design.shape == (12, 2)


def test_unequal_numbers_of_subjects_within_groups():
    samples = SAMPLES.assign(group=["x"] * 8 + ["y"] * 4, number=np.repeat([1, 2, 3, 4, 1, 2], 2))
    values = noise()
    fit = fit_linear_model(values, "~ group + group:C(number) + group:treatment", samples)
    expected = values[8::2].mean() - values[9::2].mean()
    assert_allclose(fit.test(DRUG, at={"group": "y"})["effect"], expected)
    with pytest.raises(ValueError, match="constant within each subject"):
        fit.test(("group", "y", "x"))
    fit = fit_linear_model(values, "~ group + group:C(number)", samples.drop(columns="donor"))
    with pytest.raises(ValueError, match="constant within each subject"):
        fit.test(("group", "y", "x"))


def test_a_contrast_that_needs_an_empty_combination_is_refused():
    samples = SAMPLES.assign(stage=list("uuvvwwuuuuvv"), arm=list("xy" * 3 + "x" * 2 + "y" * 4))
    samples.loc[5, "stage"] = "v"
    with pytest.raises(ValueError, match="no sample has that combination"):
        fit_linear_model(noise(), "~ arm + arm:stage", samples).test(("arm", "y", "x"))


def test_a_coefficient_names_its_baseline():
    fit = fit_linear_model(noise(), "~ `cell line` * treatment", SAMPLES)
    said = fit.test("treatment[T.drug]").attrs["contrast"]
    assert said.endswith("from the baseline cell line = k-o 1 and treatment = ctl")


def test_levels_that_differ_in_case_are_pointed_out():
    samples = SAMPLES.assign(treatment=["Drug", *SAMPLES["treatment"][1:]])
    with pytest.warns(UserWarning, match="'Drug', 'drug'"):
        fit_linear_model(noise(), "~ treatment", samples)


def test_scores_bring_their_samples_and_sizes():
    values = noise(200)
    sets = {f"set{size}": values.columns[size : 2 * size] for size in range(3, 60)}
    scores = setwise.gsva(values, sets)
    table = fit_linear_model(scores, "~ treatment", SAMPLES[::-1], trend="size").test(DRUG)
    sizes = pd.Series(np.sqrt(scores.n_genes), list(sets))[::-1]
    expected = fit_linear_model(scores.to_frame(), "~ treatment", SAMPLES, trend=sizes).test(DRUG)
    assert_frame_equal(table, expected)
    assert list(table.index) == list(sets)


def test_labelled_weights_are_joined():
    values, weights = noise(), noise(seed=1).abs()
    expected = fit_linear_model(values, "~ treatment", SAMPLES, weights=weights.to_numpy())
    fit = fit_linear_model(values, "~ treatment", SAMPLES, weights=weights.iloc[::-1, ::-1])
    assert_frame_equal(fit.test(DRUG), expected.test(DRUG))


def test_numbered_samples_are_joined_by_id_too():
    values, samples = noise(), SAMPLES.assign(sample_id=range(1, 13))
    expected = fit_linear_model(values, "~ treatment", SAMPLES).test(DRUG)
    for index in (range(1, 13), list(map(str, range(1, 13)))):
        fit = fit_linear_model(values.set_axis(index)[::-1], "~ treatment", samples)
        assert_frame_equal(fit.test(DRUG), expected)
        fit = fit_linear_model(values.set_axis(index), "~ treatment", samples[::-1])
        assert_frame_equal(fit.test(DRUG), expected)
        with pytest.raises(ValueError, match="lacks '1'"):
            fit_linear_model(
                values.set_axis(index), "~ dose", samples.assign(sample_id=range(2, 14))
            )


@pytest.mark.parametrize(
    ("design", "change", "message"),
    [
        ("~ `cell line` + donor", {}, "'donor' is confounded with 'cell line'"),
        (
            "~ batch + treatment",
            {"batch": ["x", "y"] * 6},
            "'treatment' is confounded with 'batch'",
        ),
        ("~ donor * treatment", {}, "no residual degrees of freedom"),
        ("~ sample_id + treatment", {}, "no residual degrees of freedom"),
        ("~ a * treatment", {"a": ["x"] * 10 + ["y", "x"]}, "confounded"),
        ("~ rin", {"rin": [*map(str, np.arange(10) / 2), "8", "n.d."]}, "but also 'n.d.'"),
        ("~ s(age, 3)", {}, "no function s"),
        ("~ sex + treatment", {}, "uses 'sex'.*no such column"),
        ("~ log(IDS)", {}, "uses 'IDS'"),
        ("~ age", {"age": [np.nan, *range(11)]}, "'age' is missing for the samples 's0'"),
        ("~ sex", {"sex": ["f", "m"] * 5 + ["f", None]}, "'sex' is missing for the samples 's11'"),
        ("~ sex + treatment", {"sex": "f"}, "'sex' is 'f' in every sample"),
        ("~ log(dose)", {}, "infinite for the samples 's0'"),
        ("y ~ treatment", {}, "one right-hand side"),
        ("~ treatment +", {}, "cannot be read"),
        ("~ treatment + (dose | donor)", {}, "only adds one column as a block"),
        ("~ treatment * (1 | donor)", {}, "only adds one column as a block"),
        ("~ treatment - (1 | donor)", {}, "only adds one column as a block"),
        ("~ treatment + 1 | donor", {}, "in brackets"),
        ("~ treatment + (1 | donor / dose)", {}, "only adds one column as a block"),
        ("~ treatment + (1 | donor) + (1 | dose)", {}, "one block only"),
        ("~ treatment + (1 | patient)", {}, "uses 'patient'.*no such column"),
        ("~ treatment + (1 | pair)", {"pair": [None, *"abbccddeeff"]}, "'pair' is missing"),
        ("~ donor + treatment + (1 | donor)", {}, "already give each block"),
        ("~ treatment", {"sample_id": [f"x{n}" for n in range(12)]}, "lacks 's0'"),
        (np.ones((11, 1)), {}, "11 rows for 12 samples"),
    ],
)
def test_bad_designs(design, change, message):
    with pytest.raises(ValueError, match=message):
        fit_linear_model(noise(), design, SAMPLES.assign(**change))


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        (("treatment", "Drug", "ctl"), "no level 'Drug'; it has 'ctl', 'drug'"),
        (("donor", "a", "b"), "'donor' is not in the design"),
        (("treatment", "ctl", "ctl"), "is zero"),
        (("treatment", "ctl"), "factor, level, reference"),
        ("drug - ctl", r"coefficients 'Intercept', 'treatment\[T.drug\]'"),
        ("Intercept + 1", "no sum or difference"),
        ([0, 1, 0], "2 finite weights"),
    ],
)
def test_bad_contrasts(contrast, message):
    with pytest.raises(ValueError, match=message):
        fit_linear_model(noise(), "~ treatment", SAMPLES).test(contrast)


def test_adjustment_passes_over_nan():
    p_values = np.random.default_rng(0).random(40).round(1) ** 3
    adjusted = benjamini_hochberg([np.nan, *p_values])
    assert_allclose(adjusted, [np.nan, *stats.false_discovery_control(p_values)])
