"""Formulas as data, and contrasts of levels on numeric columns."""

import builtins
import re

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import setwise
from setwise import fit_linear_model
from setwise.stats.covariates import formula_of, with_factors
from setwise.stats.design import as_design
from setwise.stats.formula import label, parse_formula, quoted
from setwise.validation import look_alikes

RNG = np.random.default_rng(0)
IDS = [f"s{number}" for number in range(36)]
SAMPLES = pd.DataFrame(
    {
        "sample_id": IDS,
        "a": np.repeat(["p", "q"], 18),
        "b": ["u", "v"] * 18,
        "time": [0, 2, 24] * 12,
        "x": RNG.uniform(1, 3, 36),
        "age": RNG.integers(20, 80, 36),
    }
)
VALUES = pd.DataFrame(RNG.normal(size=(36, 40)), IDS)
X, AGE = SAMPLES["x"], SAMPLES["age"]
TIME = ("time", 2, 0)


def matrix(formula, samples=SAMPLES):
    return as_design(formula, samples).matrix


def fit(formula, samples=SAMPLES, **options):
    return fit_linear_model(VALUES, formula, samples, **options)


def assert_identical(table, expected):
    assert_frame_equal(table, expected, check_exact=True)
    assert table.attrs == expected.attrs


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("~ (a + b + c)^2", "1 a b c a:b a:c b:c"),
        ("~ (a + b)**9 - a", "1 b a:b"),
        ("~ a * b - b:a - 1", "a b"),
        ("~ -1 + a/b/c", "a a:b a:b:c"),
        ("~ (a + b)/c", "1 a b a:b:c"),
        ("~ b + a %in% b", "1 b b:a"),
        ("~ a %in% b", "1 b:a"),
        ("~ a + (b - a) + 0", "a b"),
        ("~ 0 + a + 1", "1 a"),
        ("a:b*c", "1 c a:b a:b:c"),
    ],
)
def test_operators_expand_as_in_r(formula, expected):
    terms = parse_formula(formula).terms
    assert [":".join(map(label, term)) or "1" for term in terms] == expected.split()


@pytest.mark.parametrize(
    "formula",
    [
        "~ a * b * x",
        "~ 0 + a:b + age",
        "~ a + a:C(time) + a:b",
        "~ (a + b + x)**2",
        "~ a/b + I(age**2) + I((x+1)/(age-2*x))",
        "~ C(a, contr.treatment('q')) * C(time, contr.sum)",
        "~ C(time, contr.poly) + C(b, contr.helmert)",
        "~ log(x) + center(age) + scale(time):a",
        "~ poly(x, 3) + a * bs(age, df=4)",
        "~ poly(x, degree=2, raw=True)",
    ],
)
def test_columns_and_names_are_formulaics(formula):
    expected = pd.DataFrame(model_matrix(formula, SAMPLES)).astype(float)
    assert_frame_equal(matrix(formula).reset_index(drop=True), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        ("I(age^2)", AGE**2),
        ("I(2 * age^2 + 1)", 2 * AGE**2 + 1),
        ("I(-x^2)", -(X**2)),
        ("I(x^-1 * 3)", 3 / X),
        ("I(x^3^2)", X**9),
        ("I(age - x - 1e-1)", AGE - X - 0.1),
        ("I(age^20)", AGE.astype(float) ** 20),
        ("sqrt(log1p(exp(x)))", np.sqrt(np.log1p(np.exp(X)))),
        ("I(log2(x) + log10(age) / log(age, 3))", np.log2(X) + np.log10(3)),
        ("scale(x, scale=FALSE)", X - X.mean()),
    ],
)
def test_arithmetic(variable, expected):
    built = matrix(f"~ 0 + {variable}")
    assert_allclose(built.iloc[:, 0], expected)
    assert_frame_equal(matrix(f"~ 0 + {built.columns[0]}"), built)


@pytest.mark.parametrize("df", [1, 2, 4])
def test_natural_splines_span_the_truncated_power_basis(df):
    knots = np.quantile(AGE, np.linspace(0, 1, df + 1))
    cubes = [(AGE - k).clip(lower=0) ** 3 / (knots[-1] - k) for k in knots[:-1]]
    basis = np.column_stack([AGE - knots[0], *(cube - cubes[-1] for cube in cubes[:-1])])
    ours = matrix(f"~ 0 + ns(age, {df})").to_numpy()
    assert ours.shape == basis.shape
    assert_allclose(ours @ np.linalg.lstsq(ours, basis)[0], basis, atol=1e-8)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ np.log(x)", "no function np.log"),
        ("~ print(x)", "no function print"),
        ("~ I(x.mean())", "no function x.mean"),
        ("~ I(x.real)", "uses 'x.real'"),
        ("~ log(x).real", "out of place"),
        ("~ I(x[0])", "out of place"),
        ("~ {x + 1}", "out of place"),
        ("~ I(lambda: x)", "out of place"),
        ("~ I([v for v in x])", "out of place"),
        ("~ `log`(x)", "out of place"),
        ("~ `x", "out of place"),
        ("~ I(x:age)", "out of place"),
        ("~ contr.sum(a)", "out of place"),
        ("~ 'a'", "is text"),
        ("~ I(2)", "uses no column"),
        ("~ 2 * x", "for arithmetic write"),
        ("~ x + x^2", r"write I\(x\^2\)"),
        ("~ (a + b)^x", "whole power"),
        ("~ log()", "a column first"),
        ("~ poly(x, age)", "write poly"),
        ("~ poly(x, 1000000)", "write poly"),
        ("~ poly(time, 3)", "below the 3 distinct"),
        ("~ ns(time, 9)", "lower df"),
        ("~ bs(x, df=1)", "cannot be computed"),
        ("~ scale(x, _state=1)", "write scale"),
        ("~ log(poly(x, 2))", "several columns"),
        ("~ log(a)", "a holds labels"),
        ("~ C(a, contr.treatment('z'))", "no level 'z'"),
        ("~ I(x * 9^9^9^9)", "infinite"),
        ("~ 0", "no terms"),
        ("", "ends where"),
        pytest.param("*".join("abcdefghijklmnopqrst"), "over 1,000 terms", id="crossed"),
        pytest.param("(" * 2000 + "x" + ")" * 2000, "deeply nested", id="nested"),
    ],
)
def test_anything_else_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        matrix(formula)


NAMES = [
    *("cell.type", "cell line", "class", "self", "log", "C", "TRUE", "1", "2", "Intercept", "."),
    *("a`b", "x` + print(1) + `x", "it's", 'a"b', "a\\", "a:b", "{x}", "a|b", "~", "a\nb", "größe"),
    *("log(x)", "as.factor(b)", "__class__", " b"),
]


@pytest.mark.parametrize("name", NAMES)
def test_any_name_is_a_column(name):
    samples = SAMPLES.assign(new=SAMPLES["b"]).rename(columns={"new": name})
    expected = fit("~ b").test(("b", "v", "u"))
    for formula in (formula_of(name), f"~ factor({quoted(name)})"):
        fitted = fit(formula, with_factors(samples, formula, name))
        assert_frame_equal(fitted.test((name, "v", "u")), expected)
        assert_allclose(fitted.test(name)["F"], expected["t"] ** 2)
        assert_allclose(fitted.test(f"2 * {fitted.design.columns[1]}")["t"], expected["t"])
    numbers = samples.drop(columns=name).assign(new=X).rename(columns={"new": name})
    assert_allclose(matrix(formula_of(name), numbers), matrix("~ x"))
    assert_allclose(matrix(f"~ log({quoted(name)})", numbers), matrix("~ log(x)"))


@pytest.mark.parametrize("name", ["log(x)", "x:age", "b[T.v]"])
def test_a_column_named_like_a_coefficient_is_refused(name):
    with pytest.raises(ValueError, match="two columns of one name"):
        matrix(f"~ b + log(x) + x:age + `{name}`", SAMPLES.assign(**{name: AGE**2}))


def test_no_text_is_evaluated(monkeypatch):
    formula = "~ C(a, contr.sum) * poly(x, 2) + I(age^2) + b"
    expected = fit(formula).test(("a", "q", "p"))
    with monkeypatch.context() as patch:
        patch.delattr(builtins, "eval")
        fitted = fit(formula)
        table = fitted.test(("a", "q", "p"))
        for text in ("print(1)", "{print(1)}", "b[T.v].real", "b[T.v] / 0", ""):
            with pytest.raises(ValueError, match="no sum or difference"):
                fitted.test(text)
    assert_identical(table, expected)


def test_random_text_is_read_or_refused():
    rng = np.random.default_rng(1)
    pieces = [*"abx+-*:/^(),=01`'|~ ", "log(", "I(", "C(", "poly(", "%in%", "2", "contr.sum"]
    n_read = 0
    for _ in range(3000):
        try:
            n_read += len(matrix("".join(rng.choice(pieces, rng.integers(1, 7))))) == 36
        except ValueError as error:
            assert re.search("design|confounded", str(error))
    assert n_read > 20


def test_terms_are_found_however_they_are_spelled():
    fitted = fit("~ age + I(age^2) + as.factor(time) + C(b, contr.treatment('v'))")
    assert_identical(fitted.test("I(age^2)"), fitted.test("I(age ** 2)"))
    assert_identical(fitted.test("as.factor(time)"), fitted.test("time"))
    assert_allclose(fitted.test("age + age")["effect"], 2 * fitted.test("age")["effect"])
    assert fitted.test(fitted.design.columns[-1]).attrs["contrast"].endswith("baseline b = v")


@pytest.mark.parametrize("trend", [False, True, np.arange(40.0)])
@pytest.mark.parametrize("formula", ["~ a + time", "~ 0 + time * a + x"])
def test_levels_of_a_numeric_column_are_those_of_a_factor(formula, trend):
    values = VALUES.copy()
    fitted = fit_linear_model(values, formula, SAMPLES, trend=trend)
    slope = fitted.test("time")
    factor = fit_linear_model(values, formula, SAMPLES.astype({"time": "category"}), trend=trend)
    values.iloc[:] = 0
    for options in ({}, {"at": {"a": "q"}, "confidence": 0.9}):
        assert_identical(fitted.test(TIME, **options), factor.test(TIME, **options))
    assert_identical(fitted.test("time"), slope)


def test_a_rise_at_one_time_is_found_and_null_features_are_not():
    values = pd.DataFrame(np.random.default_rng(2).normal(size=(36, 10_000)), IDS)
    values[0] += 5 * (SAMPLES["time"] == 2).to_numpy()
    values.loc[:, 1:] += 3 * (SAMPLES["time"] == 24).to_numpy()[:, None]
    table = fit_linear_model(values, "~ a + time", SAMPLES).test(TIME)
    assert 4 < table["effect"][0] < 6
    assert 0.04 < (table["p_value"][1:] < 0.05).mean() < 0.06


@pytest.mark.parametrize("formula", ["~ I(time)", "~ time + I(time^2)", "~ poly(time, 2)"])
def test_levels_of_a_computed_quantity_are_refused(formula):
    with pytest.raises(ValueError, match=r"write C\(time\)"):
        fit(formula).test(TIME)
    with pytest.raises(ValueError, match=r"write C\(time\)"):
        with_factors(SAMPLES, formula, "time")


def test_levels_of_a_measurement_are_refused():
    with pytest.raises(ValueError, match=r"for its slope.*no residual degrees"):
        fit("~ x").test(("x", X[0], X[1]))


def test_voom_compares_numbers_only_where_slope_and_factor_are_one_model():
    rng = np.random.default_rng(3)
    counts = pd.DataFrame(rng.poisson(rng.uniform(20, 500, 200), (36, 200)), IDS).add_prefix("g")
    cube = setwise.Cube.from_bulk(counts, SAMPLES.assign(dose=[0, 5] * 18))
    with pytest.raises(ValueError, match=r"write C\(time\)"):
        setwise.limma_voom(cube, "~ time").test(TIME)
    tables = [setwise.limma_voom(cube, f).test(("dose", 5, 0)) for f in ("~ dose", "~ C(dose)")]
    assert_frame_equal(*tables, rtol=1e-8)


def test_a_quantity_is_held_on_its_trend():
    fitted = fit("~ b * age")
    table = fitted.test(("b", "v", "u"), at={"age": "50.5"})
    assert_frame_equal(table, fitted.test("b[T.v] + 50.5 * b[T.v]:age"))
    assert table.attrs["contrast"] == "b: v minus u, at age = 50.5 on its fitted trend"
    for value in (500, "old"):
        with pytest.raises(ValueError, match="needs a number from"):
            fitted.test(("b", "v", "u"), at={"age": value})


@pytest.mark.parametrize("curve", ["scale(age)", "poly(age, 2)", "bs(age, 4)", "ns(age, 3)"])
def test_held_rows_keep_the_samples_centres_and_knots(curve):
    design = as_design(f"~ b * {curve}", SAMPLES)
    row = design.mean_rows([{"b": "v", "age": AGE[1]}])
    assert_allclose(row[0], design.matrix.iloc[1], atol=1e-12)


def test_look_alikes():
    labels = ["Drug", "ctl", "\ufb01t", "drug ", "fit.", "ctl", "5", ".5"]
    assert look_alikes(labels) == ["Drug", "drug ", "\ufb01t", "fit."]
