import numpy as np
import pandas as pd
import pytest
from cohorts import QUICK, SETS, study
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import binomtest
from sklearn import metrics

from setwise import (
    Evaluation,
    SubtypeClassifier,
    accuracy_by_missing,
    cross_validate_cohorts,
    evaluate,
    split_samples,
)
from setwise.subtypes.evaluation_result import balanced_accuracy

VALUES, SAMPLES = study()
TRUTH, COHORTS = SAMPLES["truth"], SAMPLES["cohort"]
NOISY = study(1)[0] + np.random.default_rng(0).normal(0, 2, VALUES.shape)


@pytest.fixture(scope="module")
def model():
    return SubtypeClassifier(SETS, **QUICK).fit(VALUES, TRUTH)


def test_a_split_is_stratified_by_label_and_cohort():
    rng = np.random.default_rng(0)
    labels = pd.Series([*rng.choice(list("abc"), 299, p=[0.7, 0.2, 0.1]), "rare"])
    cohorts = rng.integers(12, size=300)
    is_train = split_samples(labels, cohorts) == "train"
    for keys in labels, [labels, cohorts]:
        groups = is_train.groupby(keys)
        assert (groups.sum() - 0.7 * groups.size()).abs().max() < 1
    assert is_train.iloc[-1]
    assert is_train.equals(split_samples(labels, cohorts) == "train")
    assert not is_train.equals(split_samples(labels, cohorts, random_state=1) == "train")
    with pytest.raises(ValueError, match="between 0 and 1"):
        split_samples(labels, train_share=1)


def test_metrics_agree_with_scikit_learn_and_scipy(model):
    result = evaluate(model, NOISY, TRUTH[::-1], COHORTS[::-1])
    calls, table = model.predict(NOISY), result.metrics
    n_right = int((calls == TRUTH).sum())
    assert 40 < n_right < 115
    wilson = binomtest(n_right, 120).proportion_ci(method="wilson")
    assert_allclose(table.loc["accuracy"], [n_right / 120, *wilson])
    balanced = metrics.balanced_accuracy_score(TRUTH, calls)
    auc = metrics.roc_auc_score(TRUTH, model.predict_proba(NOISY), multi_class="ovr")
    assert_allclose(table["estimate"][["balanced_accuracy", "auc"]], [balanced, auc])
    assert table.loc["auc", "low"] < auc < table.loc["auc", "high"]
    assert_allclose(result.confusion, metrics.confusion_matrix(TRUTH, calls))
    precision, recall, _, sizes = metrics.precision_recall_fscore_support(
        TRUTH, calls, average=None
    )
    assert_allclose(
        result.by_class[["precision", "recall", "n_samples"]].T, [precision, recall, sizes]
    )
    assert_allclose(result.by_cohort["accuracy"], (calls == TRUTH).groupby(COHORTS).mean())
    bins = result.calibration
    assert_allclose(bins["n_samples"] @ bins["accuracy"], n_right)
    assert_allclose(bins["n_samples"] @ bins["probability"], result.calls["probability"].sum())


def test_the_balanced_interval_covers_the_truth_with_a_small_class():
    rng, recalls = np.random.default_rng(0), np.array([0.9, 0.6, 0.95])
    truth = np.repeat([0, 1, 2], [60, 20, 4])
    ends = np.array([balanced_accuracy(rng.random(84) < recalls[truth], truth) for _ in range(500)])
    assert 0.93 < ((ends[:, 1] <= recalls.mean()) & (recalls.mean() <= ends[:, 2])).mean() < 0.995


def test_no_call_counts_as_wrong(model):
    values = study(1)[0]
    values.iloc[:20, :10] = np.nan
    result = evaluate(model, values, TRUTH, COHORTS)
    estimates = result.metrics["estimate"]
    assert_allclose(estimates["accuracy"], estimates["accuracy_of_calls"] * 100 / 120)
    assert_allclose(estimates["share_called"], 100 / 120)
    assert result.confusion["(no call)"].tolist() == [5] * 4
    assert result.by_cohort["n_called"].tolist() == [20, 40, 40]
    assert (result.probabilities.iloc[:20] == 0.25).all(axis=None)
    areas = metrics.roc_auc_score(TRUTH, result.probabilities, multi_class="ovr")
    assert_allclose(estimates["auc"], areas)


def test_without_any_call_or_with_one_label():
    calls = pd.DataFrame({"call": [None] * 2, "probability": np.nan, "p_a": np.nan, "p_b": np.nan})
    result = Evaluation(calls, pd.Series(["a", "a"]), ["a", "b"])
    assert_allclose(result.metrics["estimate"], [0, 0, np.nan, 0, np.nan])
    assert result.calibration.empty


def test_labels_that_the_model_does_not_know(model):
    with pytest.warns(UserWarning, match="does not know the labels 'V'"):
        result = evaluate(model, VALUES, TRUTH.replace("I", "V"))
    assert result.by_class.loc["V", ["n_samples", "recall", "auc"]].tolist() == [30, 0, 0.5]
    with pytest.raises(ValueError, match=r"the model calls 'I'.* but the labels are 'A'"):
        evaluate(model, VALUES, COHORTS)


def test_numbers_match_their_text():
    numbers, values = np.arange(120) % 4, VALUES.copy()
    model = SubtypeClassifier(SETS, **QUICK).fit(VALUES, numbers)
    values.iloc[0] = np.nan
    expected = (model.predict(values) == numbers).tolist()
    assert sum(expected) > 100
    for labels in numbers, numbers.astype(float), numbers.astype(str):
        assert evaluate(model, values, labels).is_right.tolist() == expected


def test_a_cohort_is_called_by_a_model_that_never_saw_it(model):
    order = np.random.default_rng(0).permutation(120)
    values, is_held = VALUES.iloc[order], (COHORTS == "B").iloc[order]
    truth = TRUTH.mask((TRUTH == "I") & (COHORTS == "B"), "only in B")
    result = cross_validate_cohorts(model, values, truth, COHORTS)
    fitted = SubtypeClassifier(SETS, **QUICK).fit(values[~is_held], truth, COHORTS)
    expected = fitted.calls(values[is_held])
    assert_frame_equal(result.calls[is_held][expected.columns], expected)
    assert result.truth.equals(truth.iloc[order].rename("truth"))
    assert result.by_class.loc["only in B", "recall"] == 0
    assert result.by_cohort["n_samples"].tolist() == [40] * 3
    with pytest.raises(ValueError, match="needs two cohorts"):
        cross_validate_cohorts(model, VALUES, TRUTH, ["A"] * 120)


def test_hidden_genes_come_on_top_of_missing_ones(model):
    values = study(1)[0].drop(columns=["g0", "g7"])
    table = accuracy_by_missing(model, values, TRUTH, n_repeats=3)
    assert table.index.tolist() == list(range(7))
    assert table["share_called"].tolist() == [1, 1, 1, 1, 1, 0, 0]
    assert table["accuracy"][5] == 0
    plain = evaluate(model, values, TRUTH).metrics.loc["accuracy"]
    assert_allclose(table.loc[0, ["accuracy", "low", "high"]], plain)
    assert_frame_equal(accuracy_by_missing(model, values, TRUTH, [3], n_repeats=3), table.loc[[3]])
    with pytest.raises(ValueError, match="from 0 to the panel's 12"):
        accuracy_by_missing(model, values, TRUTH, [13])
