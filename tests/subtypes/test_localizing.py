import gzip

import numpy as np
import pandas as pd
import pytest
from cohorts import QUICK
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA
from sklearn.linear_model import LogisticRegression

from setwise import SubtypeClassifier, evaluate
from setwise.subtypes.calibration import Caution
from setwise.subtypes.laboratory import Scale, _regression
from setwise.subtypes.wording import feature_in_words

GENES = [f"g{number}" for number in range(12)]


def laboratory(seed, size=60, signal=1.5):
    """Each of three subtypes raises four genes, and the platform shifts every gene."""
    rng, codes = np.random.default_rng(seed), np.arange(size) % 3
    values = rng.normal(8, 1, (size, 12)) + rng.normal(0, 1.5, 12)
    values += signal * (np.arange(12) // 4 == codes[:, None])
    return pd.DataFrame(values, columns=GENES).rename(index=f"lab{seed}-{{}}".format), codes


def trained(cohorts=True, signal=1.5):
    values, codes = zip(*(laboratory(seed, signal=signal) for seed in range(5)), strict=True)
    names = np.arange(300) // 60 if cohorts else None
    return SubtypeClassifier(**QUICK).fit(pd.concat(values), np.hstack(codes), names)


NEW, CODES = laboratory(10, 320)
LOCAL, PATIENTS, TRUTH = NEW[:20], NEW[20:], CODES[20:]


@pytest.fixture(scope="module")
def model():
    return trained()


def test_local_samples_mend_the_calls_and_probabilities_hold(model):
    rows = []
    for values, codes in (laboratory(seed, 200) for seed in range(10, 20)):
        selected = model.localize(values[:60][codes[:60] == 0])
        for caller in (model, model.localize(values[:20]), selected):
            calls = caller.calls(values[60:])
            rows.append([(calls["call"] == codes[60:]).mean(), calls["probability"].mean()])
    plain, mixed, one_class = np.reshape(rows, (10, 3, 2)).mean(axis=0)
    assert mixed[0] > max(plain[0] + 0.15, 0.9)
    assert one_class[0] > plain[0] - 0.05
    assert abs(mixed[0] - mixed[1]) < 0.05
    assert abs(plain[0] - plain[1]) < 0.1


def two_classes(seed, size, prevalence):
    rng = np.random.default_rng(seed)
    codes = (rng.random(size) < prevalence).astype(int)
    values = rng.normal(8, 1, (size, 12)) + rng.normal(0, 1, 12)
    return pd.DataFrame(values + 1.5 * (np.arange(12) // 6 == codes[:, None]), columns=GENES), codes


@pytest.mark.parametrize("seed", [0, 20, 40])
def test_two_cohorts_and_five_local_samples_do_no_harm_at_any_prevalence(seed):
    values, codes = zip(two_classes(seed, 100, 0.8), two_classes(seed + 1, 100, 0.5), strict=True)
    table, rows = pd.concat(values, ignore_index=True), []
    model = SubtypeClassifier(**QUICK).fit(table, np.hstack(codes), np.arange(200) // 100)
    for number, prevalence in enumerate(np.linspace(0.3, 0.84, 10)):
        new, truth = two_classes(10 + number, 200, prevalence)
        rows.append([m.score(new[5:], truth[5:]) for m in (model, model.localize(new[:5]))])
    plain, localized = np.mean(rows, axis=0)
    assert localized > plain - 0.01


def test_caution_never_adds_confidence():
    scales = Caution(factor=2, start=1, power=1).scale(np.array([0.5, 2, 4]))
    assert_allclose(scales, [1, 1, 0.5])


def test_noise_gives_no_confidence():
    null, (values, _) = trained(signal=0), laboratory(10, signal=0)
    for caller in (null, null.localize(values[:20])):
        assert caller.calls(values[20:])["probability"].mean() < 0.43


def test_cohorts_change_no_call_and_are_needed(model):
    plain = trained(cohorts=False)
    assert_array_equal(plain.predict(NEW), model.predict(NEW))
    assert plain.calls(NEW)["probability"].mean() > model.calls(NEW)["probability"].mean()
    with pytest.raises(ValueError, match="--cohort"):
        plain.localize(LOCAL)


def test_a_patient_is_called_alone_from_a_file_without_local_values(model, tmp_path):
    localized = model.localize(LOCAL.drop(columns="g3"))
    assert model.model_.laboratory is None
    localized.save(tmp_path / "model")
    loaded, gappy = SubtypeClassifier.load(tmp_path / "model"), PATIENTS.drop(columns=["g0", "g9"])
    expected = localized.predict_proba(gappy)
    assert (expected.argmax(axis=1) == TRUTH).mean() > 0.8
    assert_array_equal(loaded.predict_proba(gappy.iloc[7])[0], expected[7])
    text = gzip.decompress((tmp_path / "model").read_bytes()).decode()
    assert "lab10" not in text
    assert not any(repr(value)[:12] in text for value in LOCAL.to_numpy().ravel().tolist())


def test_a_gene_with_few_values_is_not_kept():
    values = LOCAL.to_numpy().copy()
    values[4:, 0], values[1:, 1] = np.nan, 0
    assert np.flatnonzero(np.isnan(Scale.of(values).centres)).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("local", "message"),
    [(LOCAL[:4], "not 4"), (LOCAL.iloc[[0, 1] * 5], "not 2"), ((2**LOCAL).round(), "counts")],
)
def test_unfit_local_samples_are_refused(model, local, message):
    with pytest.raises(ValueError, match=message):
        model.localize(local)


def test_other_units_fall_back_on_ranks(model):
    calls = model.localize(LOCAL).calls(2**PATIENTS)
    assert calls["is_unusual"].all()
    assert_allclose(calls["p_0"], model.calls(PATIENTS)["p_0"], atol=1e-3)
    assert model.localize(2**LOCAL).score(2**PATIENTS, TRUTH) > 0.85


def test_explanations_add_up(model):
    localized, offsets = model.localize(LOCAL), []
    for _, sample in PATIENTS[TRUTH == 0][:30].iterrows():
        table, (first, second, _) = localized.explain(sample), localized.predict_proba(sample)[0]
        if (table.attrs["call"], table.attrs["against"]) == (0, 1):
            offsets.append(np.log(first / second) - table["weight"].sum())
    assert len(offsets) > 3
    assert np.ptp(offsets) < 0.1


def test_no_sample_is_its_own_local_sample(model, monkeypatch):
    seen = []
    for name in ("localize", "calls"):
        method = getattr(SubtypeClassifier, name)
        monkeypatch.setattr(
            SubtypeClassifier,
            name,
            lambda self, X, method=method: seen.append(set(X.index)) or method(self, X),
        )
    result = evaluate(model, NEW[:22], CODES[:22], n_local=20)
    assert result.calls.index.tolist() == NEW.index[:22].tolist()
    for local, judged in zip(seen[::2], seen[1::2], strict=True):
        assert len(local - judged) == 20


def test_a_class_too_small_to_learn_is_not_called():
    values, codes = laboratory(0, 90, signal=5)
    is_kept = (codes < 2) | (np.arange(90) < 9)
    calls = SubtypeClassifier(**QUICK).fit(values[is_kept], codes[is_kept]).calls(values)
    assert 2 not in calls["call"].tolist()
    assert calls["reason"][codes == 2].str.contains("too few training samples").mean() > 0.5


def test_the_regression_is_scikit_learns():
    values = PATIENTS.to_numpy() - PATIENTS.to_numpy().mean(axis=0)
    expected = LogisticRegression(alpha=20, tol=1e-8).fit(values, TRUTH).coef_.T
    assert_allclose(_regression(values, TRUTH, 3, 20)[0][1:], expected, atol=2e-3)


def test_a_stored_localized_model_opens():
    stored = SubtypeClassifier.load(DATA / "model-format-2-localized.json.gz")
    assert stored.model_.laboratory.n_samples == 20
    assert stored.score(PATIENTS, TRUTH) > 0.85


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (("A > B", "pair", 0), "A is no higher than B"),
        (("A > B", "pair", np.nan), "A or B is missing"),
        (("bin(A)", "bin", 8), "A ranks above about 75% of the panel"),
        (("level(A)", "level", -1.26), "A is 1.3 standard deviations below the laboratory's mean"),
        (("sets(S > T)", "sets", 0.816), "of S are higher than those of T in 82% of their pairs"),
    ],
)
def test_words(row, words):
    assert feature_in_words(*row, n_bins=10).endswith(words)


def test_a_batch_in_other_units_is_pointed_out(model, recwarn):
    localized = model.localize(LOCAL)
    localized.calls(PATIENTS)
    assert not recwarn
    with pytest.warns(UserWarning, match="other units"):
        localized.calls(PATIENTS * np.log(2))
