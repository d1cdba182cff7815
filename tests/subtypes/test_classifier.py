import gzip
import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA
from sklearn.utils.estimator_checks import parametrize_with_checks

from setwise import SubtypeClassifier
from setwise.io import archive
from setwise.subtypes import ensemble
from setwise.subtypes.forest import Forest
from setwise.subtypes.imputation import IMPUTATIONS, Imputer, RankModel, masked, normal_scores

GENES = [f"g<{number}]" for number in range(16)]
SETS = {"first": GENES[:8], "second": GENES[8:]}
QUICK = {"n_submodels": 4, "n_copies": 2, "max_rounds": 25}


def cohort(n_samples, seed=0, signal=1.5):
    """Each of three subtypes raises four genes of its own."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n_samples) % 3
    values = rng.normal(size=(n_samples, 16)) + np.linspace(5, 7, 16)
    values += signal * (np.arange(16) // 4 == codes[:, None])
    ids = [f"patient{number}" for number in range(n_samples)]
    return pd.DataFrame(values, ids, GENES), pd.Series(np.array(["x", "y", "é"])[codes], ids)


TRAIN, NEW = cohort(240), cohort(600, seed=1)
GAPPY = NEW[0].mask(np.random.default_rng(2).random(NEW[0].shape) < 0.2).round(1)[:300]


@pytest.fixture(scope="module")
def model():
    return SubtypeClassifier(SETS, **QUICK).fit(TRAIN[0], TRAIN[1][::-1])


def test_calls_are_right_and_calibrated(model):
    calls = model.calls(NEW[0])
    probabilities = calls[["p_x", "p_y", "p_é"]]
    assert (calls["call"] == NEW[1]).mean() > 0.85
    assert abs((calls["call"] == NEW[1]).mean() - calls["probability"].mean()) < 0.04
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(NEW[0]), model.classes_[probabilities.to_numpy().argmax(1)])
    assert_allclose(calls["margin"], probabilities.max(axis=1) - probabilities.median(axis=1))
    assert calls["agreement"][calls["probability"] > 0.95].min() == 1
    assert calls["is_unusual"].mean() < 0.04


def test_a_panel_chosen_from_noise_gives_no_confidence():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(260, 3000))).add_prefix("g")
    model = SubtypeClassifier(max_genes=20, **QUICK).fit(values[:60], np.arange(60) % 2)
    assert model.calls(values[60:])["probability"].mean() < 0.62


@pytest.mark.parametrize("impute", IMPUTATIONS)
def test_a_sample_decides_its_own_probabilities(impute, tmp_path):
    model = SubtypeClassifier(SETS, impute=impute, n_threads=1, **QUICK).fit(*TRAIN)
    expected = model.predict_proba(GAPPY)
    assert (model.predict(GAPPY) == NEW[1][:300]).mean() > 0.75
    model.save(tmp_path / "model.json.gz")
    others = [
        SubtypeClassifier.load(tmp_path / "model.json.gz").predict_proba(GAPPY),
        SubtypeClassifier(SETS, impute=impute, n_threads=3, **QUICK)
        .fit(*TRAIN)
        .predict_proba(GAPPY),
        model.predict_proba(GAPPY[::-1])[::-1],
        model.predict_proba(GAPPY[GENES[::-1]].assign(extra=99.0, note="text")),
    ]
    # A uniform draw between two values does not follow a curve.
    if impute != "uniform":
        others.append(model.predict_proba(np.exp(GAPPY).mul(np.arange(1, 301), axis=0)))
    for probabilities in others:
        assert_array_equal(probabilities, expected)
    for row in (0, 7, 299):
        assert_array_equal(model.predict_proba(GAPPY.iloc[row].dropna())[0], expected[row])


def test_too_few_genes_give_no_call_and_strange_ranks_a_flag(model):
    samples = NEW[0][:5].copy()
    samples.iloc[0], samples.iloc[1, :9], samples.iloc[2] = np.nan, np.nan, 0
    samples.iloc[3] = [16, 1, 15, 2, 14, 3, 13, 4, 12, 5, 11, 6, 10, 7, 9, 0]
    calls = model.calls(samples)
    assert list(calls["reason"][:3]) == [
        "it has 0 of the 16 genes, and 8 are needed",
        "it has 7 of the 16 genes, and 8 are needed",
        "all its genes have one value",
    ]
    assert list(calls["share_missing"]) == [1, 9 / 16, 0, 0, 0]
    assert list(calls["is_unusual"]) == [False, False, False, True, False]
    assert list(model.predict(samples)[:3]) == [None] * 3
    assert np.isnan(model.predict_proba(samples)[:3]).all()
    with pytest.raises(ValueError, match="transposed"):
        model.predict(samples.T)


@pytest.mark.parametrize("labels", [[10, -3, 7], [0.5, 1.5, 2.5], ["1", "02", "NA"]])
def test_labels_keep_their_type(labels, tmp_path):
    y = np.tile(labels, 80)
    SubtypeClassifier(SETS, **QUICK).fit(TRAIN[0], y).save(tmp_path / "model")
    assert (SubtypeClassifier.load(tmp_path / "model").predict(TRAIN[0]) == y).mean() > 0.85


def test_copies_stay_on_their_samples_side(monkeypatch):
    sides, original = [], ensemble.with_copies
    monkeypatch.setattr(
        ensemble,
        "with_copies",
        lambda values, *rest: sides.append(values) or original(values, *rest),
    )
    SubtypeClassifier(SETS, **{**QUICK, "n_submodels": 1}).fit(*TRAIN)
    fitted, judged = (TRAIN[0][GENES[0]].isin(side[:, 0]) for side in sides)
    assert (fitted != judged).all()
    assert TRAIN[1][fitted].value_counts().tolist() == [56] * 3


def test_explanations_add_up_to_the_log_odds(model):
    called_x = NEW[0][model.predict(NEW[0]) == "x"][:40]
    offsets = []
    for _, sample in called_x.iterrows():
        table = model.explain(sample)
        x, y, _ = model.predict_proba(sample)[0]
        if table.attrs["against"] == "y":
            offsets.append(np.log(x / y) - table["weight"].sum())
        name, pair = next(table[table["kind"] == "pair"].iterrows())
        first, second = name.split(" > ")
        assert pair["value"] == (sample[first] > sample[second])
    assert len(offsets) > 5
    assert np.ptp(offsets) < 1e-9


def test_our_trees_answer_as_xgboosts():
    values = GAPPY.to_numpy(np.float32)
    settings = {"objective": "multi:softprob", "num_class": 3, "max_depth": 4, "base_score": 0.5}
    booster = xgboost.train(settings, xgboost.DMatrix(values[:200], np.arange(200) % 3), 10)
    sums = Forest.of_booster(booster, 4, range(16), range(3)).sums(values, 3)
    margins = booster.inplace_predict(values, predict_type="margin")
    assert_allclose(sums - sums[:, :1], margins - margins[:, :1], atol=1e-5)


def test_regression_gives_the_conditional_mean():
    ranks, values = RankModel.fit(TRAIN[0].to_numpy()), GAPPY.to_numpy()[:20]
    covariance = np.linalg.inv(ranks.precision)
    for scores, filled, distance in zip(
        normal_scores(values), *ranks.complete(values), strict=True
    ):
        known = ~np.isnan(scores)
        solved = np.linalg.solve(covariance[known][:, known], (scores - ranks.mean)[known])
        assert_allclose(filled, ranks.mean + covariance[:, known] @ solved, atol=1e-9)
        assert_allclose(distance, (scores - ranks.mean)[known] @ solved / known.sum())


def test_uniform_draws_lie_within_the_sample():
    rng = np.random.default_rng(0)
    values = masked(NEW[0].to_numpy(), rng)
    filled, _ = Imputer.fit("uniform", values, rng).fill(values)
    low, high = np.nanmin(values, axis=1)[:, None], np.nanmax(values, axis=1)[:, None]
    places = ((filled - low) / (high - low))[np.isnan(values)]
    assert_allclose(np.quantile(places, [0, 0.25, 0.5, 1]), [0, 0.25, 0.5, 1], atol=0.04)
    assert_array_equal(filled[~np.isnan(values)], values[~np.isnan(values)])


def test_format_1_still_opens():
    model = SubtypeClassifier.load(DATA / "model-format-1.json.gz")
    assert (model.panel_, list(model.classes_), model.impute) == (GENES, ["x", "y", "é"], "tree")
    assert model.score(*NEW) > 0.7


def test_format_2_still_opens():
    model = SubtypeClassifier.load(DATA / "model-format-2.json.gz")
    assert [edition.name for edition in model.model_.collections] == ["cell-cycle"]
    sample = pd.Series(np.arange(len(model.panel_)), model.panel_).rename({"CENPU": "MLF1IP"})
    assert "MLF1IP" in sample
    assert model.calls(sample)["share_missing"].item() == 0


def test_a_saved_model_holds_no_sample(model, tmp_path):
    model.save(tmp_path / "model")
    text = gzip.decompress((tmp_path / "model").read_bytes()).decode()
    assert "patient" not in text
    assert not any(repr(value)[:10] in text for value in TRAIN[0].iloc[0].tolist())


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format_version"], 3, "upgrade setwise"),
        (["format"], "other", "is no setwise"),
        (["model", "calibration", "shifts", 0], 1.0, "self-check"),
        (["model", "ensemble", "forest", "columns", 0, 0], 10**6, "damaged"),
        (["model", "ensemble", "forest", "outputs", 0], -1, "damaged"),
        (["model", "ensemble", "used", 0], 10**6, "damaged"),
        (["model", "ensemble", "n_submodels"], 10**9, "damaged"),
        (["model", "ensemble", "features", "selected", 0], "other", "damaged"),
        (["model", "ensemble", "imputer", "ranks", "precision"], [1], "damaged"),
        (["classes"], None, "damaged"),
    ],
)
def test_a_changed_file_is_refused(path, value, message, tmp_path):
    content = part = json.loads(gzip.decompress((DATA / "model-format-1.json.gz").read_bytes()))
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    (tmp_path / "model").write_bytes(gzip.compress(json.dumps(content).encode()))
    with pytest.raises(ValueError, match=message):
        SubtypeClassifier.load(tmp_path / "model")


def test_cut_flipped_and_oversized_files_are_refused(tmp_path, monkeypatch):
    whole = (DATA / "model-format-1.json.gz").read_bytes()
    for content in (b"", whole[:-3], whole[:500] + b"?" + whole[501:], b"\x80\x04pickle"):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            SubtypeClassifier.load(tmp_path / "model")
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="limit"):
        SubtypeClassifier.load(DATA / "model-format-1.json.gz")


@parametrize_with_checks([SubtypeClassifier(n_submodels=2, n_copies=1, max_rounds=3)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
