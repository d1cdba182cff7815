"""Judging a classifier on samples that it did not train on."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from setwise.docstrings import LABELLED, shared_args
from setwise.engine.blocks import reported
from setwise.messages import format_list
from setwise.subtypes.classifier import SubtypeClassifier
from setwise.subtypes.evaluation_result import Evaluation, proportion
from setwise.subtypes.inputs import (
    as_cohorts,
    as_labels,
    as_table,
    by_sample,
    named_table,
    panel_values,
)
from setwise.subtypes.laboratory import FEWEST_LOCAL
from setwise.validation import real_number, whole_number

_STEPS_OF_MISSING = 8
# A cohort is called in at least so many parts, so that no one draw of local samples decides.
_LOCAL_DRAWS = 10


@shared_args(LABELLED)
def split_samples(
    labels: Any, cohorts: Any = None, *, train_share: float = 0.7, random_state: int = 0
) -> pd.Series:
    """Split samples for training and validation, stratified by label and cohort.

    Each label, and each label within a cohort, is less than one sample from `train_share`.
    Every label has a sample in "train".

    Args:
        labels: Each sample's label.
        cohorts: Each sample's cohort. A Series is joined by sample id.
        train_share: The share of samples to train on.

    Returns:
        "train" or "valid" for each sample.

    Example:
        >>> int((setwise.split_samples(treatment) == "train").sum())
        28
    """
    if real_number("train_share", train_share, most=1) in (0, 1):
        raise ValueError(f"train_share must lie between 0 and 1, not be {train_share}")
    labels = pd.Series(labels)
    codes = pd.factorize(by_sample(labels, labels, "labels", "label"))[0]
    cohort_codes, names = pd.factorize(as_cohorts(cohorts, labels))
    rng, is_train = np.random.default_rng(random_state), np.empty(len(labels), bool)
    for code in np.unique(codes):
        rows = rng.permutation(np.flatnonzero(codes == code))
        rows = rows[np.argsort(rng.permutation(len(names))[cohort_codes[rows]], kind="stable")]
        # Rounding a running total hands each cohort's remainder on to the next.
        totals = np.ceil((train_share * np.arange(len(rows) + 1)).round(9))
        is_train[rows] = np.diff(totals) > 0
    return pd.Series(np.where(is_train, "train", "valid"), labels.index, name="split")


@shared_args(LABELLED)
def evaluate(
    model: SubtypeClassifier,
    X: Any,
    y: Any,
    cohorts: Any = None,
    *,
    n_local: int | None = None,
    random_state: int = 0,
) -> Evaluation:
    """Compare a fitted model's calls with the labels of samples that it did not train on.

    Args:
        cohorts: Each sample's cohort, for the table `by_cohort`.

    Returns:
        The calls, with their accuracy and other measures.

    Example:
        >>> bool(setwise.evaluate(model, values[20:], treatment[20:]).is_right.all())
        True
    """
    calls = (
        model.calls(X)
        if n_local is None
        else _local_calls(model, X, cohorts, n_local, random_state)
    )
    truth, classes = _matched_to_classes(by_sample(y, calls, "y", "label"), model.classes_)
    return Evaluation(
        calls,
        pd.Series(truth, calls.index, name="truth"),
        classes,
        None if cohorts is None else as_cohorts(cohorts, calls),
    )


def _local_calls(
    model: SubtypeClassifier, X: Any, cohorts: Any, n_local: int, seed: int
) -> pd.DataFrame:
    whole_number("n_local", n_local, FEWEST_LOCAL)
    table = model.model_.with_panel_ids(as_table(model, X, is_fitting=False))
    table = table.loc[:, table.columns.isin(model.panel_)]
    names, rng, parts = as_cohorts(cohorts, table), np.random.default_rng(seed), []
    for name in names.unique():
        rows = rng.permutation(np.flatnonzero(names == name))
        if (n_spare := len(rows) - n_local) < 1:
            raise ValueError(
                f"the cohort {format_list([name])} has {len(rows)} samples, so none is left to "
                f"call beside {n_local} local ones; ask for fewer, or leave it out"
            )
        n_parts = min(max(_LOCAL_DRAWS, -(-len(rows) // n_spare)), len(rows))
        for judged in np.array_split(rows, n_parts):
            local = rng.choice(np.setdiff1d(rows, judged), n_local, replace=False)
            calls = model.localize(table.iloc[local]).calls(table.iloc[judged])
            parts.append(calls.set_axis(judged))
    return pd.concat(parts).sort_index().set_axis(table.index.rename("sample_id"))


@shared_args(LABELLED)
def cross_validate_cohorts(
    model: SubtypeClassifier,
    X: Any,
    y: Any,
    cohorts: Any,
    *,
    n_local: int | None = None,
    random_state: int = 0,
) -> Evaluation:
    """Call each cohort with a model trained on the others.

    Args:
        model: It only lends its options.
        cohorts: Each sample's cohort. A Series is joined by sample id.

    Returns:
        The calls of all cohorts, with their accuracy and other measures.

    Example:
        >>> studies = samples["study"].tolist()
        >>> found = setwise.cross_validate_cohorts(model, values, treatment, studies)
        >>> found.by_cohort.index.tolist()
        ['first', 'second']
    """
    table = named_table(X).rename_axis("sample_id")
    classes, codes = as_labels(y, table)
    labels, cohorts = classes[codes], as_cohorts(cohorts, table)
    names = cohorts.unique()
    if len(names) < 2:
        raise ValueError(
            f"leaving a cohort out needs two cohorts, but there is only {format_list(names)}"
        )
    if n_local is not None and len(names) < 3:
        raise ValueError("local samples need three cohorts: two to train on, and one to leave out")
    parts = []
    for name in reported(names, "Leaving cohorts out", len(names)):
        is_held = (cohorts == name).to_numpy()
        others = cohorts[~is_held].to_numpy() if len(names) > 2 else None
        try:
            fitted = clone(model).fit(table[~is_held], labels[~is_held], others)
        except ValueError as error:
            raise ValueError(f"without the cohort {format_list([name])}: {error}") from None
        held, own = table[is_held], cohorts[is_held].to_numpy()
        calls = (
            fitted.calls(held)
            if n_local is None
            else _local_calls(fitted, held, own, n_local, random_state)
        )
        parts.append(calls.set_axis(np.flatnonzero(is_held)))
    calls = pd.concat(parts).sort_index().set_axis(table.index)
    return Evaluation(
        calls, pd.Series(labels, table.index, name="truth"), classes.tolist(), cohorts
    )


@shared_args(LABELLED)
def accuracy_by_missing(
    model: SubtypeClassifier,
    X: Any,
    y: Any,
    n_missing: Iterable[int] | None = None,
    *,
    n_repeats: int = 10,
    random_state: int = 0,
) -> pd.DataFrame:
    """Hide more of each sample's genes at random, and call it again. A refusal counts as wrong.

    Args:
        n_missing: How many of the panel's genes to hide, beyond those that a sample lacks.
            By default, steps from none to the most that the model accepts.
        n_repeats: How often to draw them. The interval counts each sample once.

    Returns:
        `accuracy`, `low`, `high` and `share_called`, indexed by `n_missing`.

    Example:
        >>> table = setwise.accuracy_by_missing(model, values[20:], treatment[20:], [0, 2])
        >>> table.index.tolist()
        [0, 2]
    """
    truth = evaluate(model, X, y).truth.to_numpy(object)
    table = model.model_.with_panel_ids(as_table(model, X, is_fitting=False))
    values = panel_values(table, model.panel_)
    n_genes = values.shape[1]
    if n_missing is None:
        most = int(model.max_missing * n_genes)
        n_missing = np.linspace(0, most, _STEPS_OF_MISSING + 1).round().astype(int)
    counts = sorted({whole_number("n_missing", count, 0) for count in n_missing})
    if not counts or counts[-1] > n_genes:
        raise ValueError(f"n_missing must list numbers from 0 to the panel's {n_genes} genes")
    rng = np.random.default_rng(random_state)
    # Genes that are already missing take the last turns to be hidden.
    turns = [
        (rng.random(values.shape) + np.isnan(values)).argsort(axis=1).argsort(axis=1)
        for _ in range(whole_number("n_repeats", n_repeats, 1))
    ]
    rows = []
    for count in counts:
        # With nothing hidden, every draw is the same.
        trials = (np.where(turn < count, np.nan, values) for turn in turns[: None if count else 1])
        calls = [model.predict(pd.DataFrame(trial, columns=model.panel_)) for trial in trials]
        called = np.array(calls, object)
        rows.append((*proportion((called == truth).mean(axis=0)), pd.notna(called).mean()))
    columns = ["accuracy", "low", "high", "share_called"]
    table = pd.DataFrame(rows, pd.Index(counts, name="n_missing"), columns)
    table.attrs["n_genes"] = n_genes
    return table


def _matched_to_classes(labels: Any, classes: Any) -> tuple[Sequence[Any], list[Any]]:
    """A file gives 1, 1.0 or "1" for one label. Give the labels, and all classes that occur."""
    known, distinct = classes.tolist(), pd.unique(labels).tolist()
    by_text = {str(label).removesuffix(".0"): label for label in known}
    spelled = {
        label: label if label in known else by_text.get(str(label).removesuffix(".0"), label)
        for label in distinct
    }
    unknown = [label for label in spelled.values() if label not in known]
    if len(unknown) == len(distinct):
        raise ValueError(
            f"the model calls {format_list(known)}, but the labels are {format_list(unknown)}"
        )
    if unknown:
        warnings.warn(
            f"the model does not know the labels {format_list(unknown)}, so their samples count as "
            "wrong",
            stacklevel=3,
        )
    return [spelled[label] for label in labels.tolist()], known + unknown
