"""From files of values and samples to discovered subtypes, a trained model, calls and a verdict.

Values are neither filtered nor normalised: a model reads each sample's own ranking, and once
localized, the levels that its laboratory gives.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.samples import sample_column
from setwise.messages import counted, format_list, note
from setwise.preprocess.loading import load, load_for_genes
from setwise.subtypes.model import FEWEST_TO_LEARN, Model
from setwise.subtypes.wording import explanation_in_words
from setwise.validation import look_alikes

# scikit-learn takes longer to import than calling a sample does.
if TYPE_CHECKING:
    from setwise.subtypes.classifier import SubtypeClassifier
    from setwise.subtypes.discovery import Subtypes
    from setwise.subtypes.evaluation_result import Evaluation

# Fewer unusual samples than this say nothing of a platform.
_FEWEST_FOR_PLATFORM = 3


def load_samples(
    data: Any, gene_sets: Any = None, panel: Sequence[str] | None = None, **options: Any
) -> tuple[Dataset, GeneSets | None]:
    """Spell the genes as a model's `panel` does, or else as the sets do."""
    if panel is not None:
        return load_for_genes(data, panel, values="as-is", **options), None
    dataset, sets = load(data, gene_sets or {}, values="as-is", **options)
    return dataset, sets or None


def labels_in(dataset: Dataset, name: str | None) -> Any:
    """Give a sample column as text by sample id, or None for no name."""
    if name is None:
        return None
    samples = dataset.samples
    if samples.columns.tolist() == ["sample_id"] and name != "sample_id":
        raise ValueError(f"the column {name!r} needs a sample table: give one with --samples")
    column = sample_column(samples, name).astype(object).set_axis(pd.Index(samples["sample_id"]))
    # Whole numbers are read as floats where some are missing.
    return column.map(
        lambda label: str(label).removesuffix(".0" if isinstance(label, float) else ""),
        na_action="ignore",
    )


def discover(
    dataset: Dataset, gene_sets: Any, cohort: str | None, names: Mapping[str, str]
) -> "Subtypes":
    from setwise.subtypes.discovery import discover_subtypes

    return discover_subtypes(dataset.to_frame(), gene_sets, labels_in(dataset, cohort), names=names)


def train(
    dataset: Dataset, gene_sets: Any, label: str, cohort: str | None, settings: Mapping[str, Any]
) -> "SubtypeClassifier":
    from setwise.subtypes.classifier import SubtypeClassifier

    dataset = _labelled(dataset, label)
    labels = _training_labels(dataset, label)
    model = SubtypeClassifier(gene_sets, **settings).fit(
        dataset.to_frame(), labels, labels_in(dataset, cohort)
    )
    # If these ids were resolved, the same ids in new data must be too.
    model.model_ = replace(model.model_, species=dataset.settings.get("species"))
    note(
        f"trained on {counted(len(model.panel_), 'gene')} in {counted(len(labels), 'sample')} "
        f"({_tally(labels)})"
    )
    return model


def localize(model: "SubtypeClassifier", values: pd.DataFrame) -> "SubtypeClassifier":
    localized = model.localize(values)
    laboratory = localized.model_.laboratory
    assert laboratory is not None
    note(f"localized on {laboratory.n_samples:,} of {counted(len(values), 'sample')}")
    if len(unknown := pd.Index(model.panel_)[pd.isna(laboratory.scale.centres)]):
        note(f"absent or with too few local values, so only ranked: {format_list(unknown)}")
    if laboratory.chance_selected > 0.5:
        note(
            "the samples look mostly of one subtype, so they weigh less; a mixed group does better"
        )
    return localized


def call(model: "Model | SubtypeClassifier", values: pd.DataFrame) -> pd.DataFrame:
    calls = model.calls(values)
    trained = model if isinstance(model, Model) else model.model_
    _describe_calls(calls, trained.laboratory is not None)
    return calls


def explain(model: "Model | SubtypeClassifier", values: pd.DataFrame, sample: str) -> pd.DataFrame:
    if sample not in values.index:
        raise ValueError(f"there is no sample {sample!r}; the data has {format_list(values.index)}")
    table = model.explain(values.loc[[sample]])
    probability = call(model, values.loc[[sample]])["probability"].iloc[0]
    note(
        f"{sample} is called {table.attrs['call']} (probability {probability:.2f}); a weight is "
        f"what a feature adds to the log-odds against {table.attrs['against']}"
    )
    return explanation_in_words(table)


@dataclass(frozen=True, eq=False)
class Assessment:
    """`called_by` says what called the samples. `by_missing` needs one model for them all."""

    called_by: str
    model: "SubtypeClassifier"
    evaluation: "Evaluation"
    by_missing: pd.DataFrame | None = None


def assess(
    dataset: Dataset,
    gene_sets: Any,
    label: str,
    cohort: str | None,
    model: "SubtypeClassifier | None",
    leaves_cohorts_out: bool,
    settings: Mapping[str, Any],
    n_local: int | None = None,
) -> Assessment:
    """Judge a model, or without one train on some samples and judge on the others."""
    from setwise.subtypes import evaluation as judging
    from setwise.subtypes.classifier import SubtypeClassifier

    dataset, seed = _labelled(dataset, label), settings.get("random_state", 0)
    local = "" if n_local is None else f", localized on {n_local} other samples of the cohort"
    if leaves_cohorts_out:
        model, labels = SubtypeClassifier(gene_sets, **settings), _training_labels(dataset, label)
        cohorts = labels_in(dataset, cohort)
        evaluation = judging.cross_validate_cohorts(
            model, dataset.to_frame(), labels, cohorts, n_local=n_local, random_state=seed
        )
        _describe_calls(evaluation.calls, is_localized=bool(n_local))
        return Assessment(f"models trained on the other cohorts{local}", model, evaluation)

    called_by = "the saved model"
    if model is None:
        strata = labels_in(dataset, label), labels_in(dataset, cohort)
        if (is_train := judging.split_samples(*strata, random_state=seed) == "train").all():
            raise ValueError(f"no level of {label!r} has enough samples to hold one back")
        model = train(dataset.without_samples(~is_train), gene_sets, label, None, settings)
        dataset = dataset.without_samples(is_train)
        called_by = f"a model trained on the other {is_train.sum():,}"
    values, labels = model.model_.with_panel_ids(dataset.to_frame()), labels_in(dataset, label)
    evaluation = judging.evaluate(
        model, values, labels, labels_in(dataset, cohort), n_local=n_local, random_state=seed
    )
    _describe_calls(evaluation.calls, bool(n_local or model.model_.laboratory))
    if n_local:
        return Assessment(called_by + local, model, evaluation)
    by_missing = judging.accuracy_by_missing(model, values, labels, random_state=seed)
    return Assessment(called_by, model, evaluation, by_missing)


def _labelled(dataset: Dataset, label: str) -> Dataset:
    is_unlabelled = labels_in(dataset, label).isna()
    if is_unlabelled.all():
        raise ValueError(f"no sample has a label in the column {label!r}")
    if len(ids := is_unlabelled.index[is_unlabelled]):
        note(f"left out for lack of a label: {counted(len(ids), 'sample')}, {format_list(ids)}")
    return dataset.without_samples(is_unlabelled)


def _training_labels(dataset: Dataset, label: str) -> pd.Series:
    labels = labels_in(dataset, label)
    sizes = labels.value_counts()
    if (is_rare := sizes < FEWEST_TO_LEARN).mean() > 0.5 and len(sizes) > len(labels) / 3:
        raise ValueError(
            f"the column {label!r} has {counted(len(sizes), 'value')} in "
            f"{counted(len(labels), 'sample')}; training needs several samples of each subtype"
        )
    if alike := look_alikes(sizes.index):
        message = f"these labels look alike, but count as distinct: {format_list(alike)}"
        warnings.warn(message, stacklevel=2)
    if is_rare.any():
        rare = format_list(sizes.index[is_rare])
        warnings.warn(
            f"fewer than {FEWEST_TO_LEARN} samples are too few to learn {rare}", stacklevel=2
        )
    return labels


def _describe_calls(calls: pd.DataFrame, is_localized: bool) -> None:
    """Say what was called, and what was not. To call no sample at all is an error."""
    refused = calls["reason"][calls["call"].isna()]
    if len(refused):
        example = f"{refused.index[0]!r} has none because {refused.iloc[0]}"
        if len(refused) == len(calls):
            raise ValueError(f"no sample can be called: {example}")
        warnings.warn(f"no call for {counted(len(refused), 'sample')}: {example}", stacklevel=2)
    note(f"called {counted(len(calls) - len(refused), 'sample')} ({_tally(calls['call'])})")
    if most_missing := calls["share_missing"].max():
        note(f"samples lack up to {most_missing:.0%} of the model's genes")
    unusual, n_called = calls.index[calls["is_unusual"]], len(calls) - len(refused)
    if is_localized and len(unusual):
        note(
            "far from the local samples, as in other units, so called more by their ranks: "
            f"{format_list(unusual)}"
        )
    elif len(unusual) >= _FEWEST_FOR_PLATFORM and len(unusual) > n_called / 2:
        warnings.warn(
            f"{len(unusual):,} of {n_called:,} samples are unlike the training samples, so this "
            "looks like another platform; `setwise localize` fits the model to it",
            stacklevel=2,
        )
    elif len(unusual):
        note(f"unlike the training samples, so less confident: {format_list(unusual)}")


def _tally(labels: pd.Series) -> str:
    """Give "PAD-I: 12; PAD-II: 30"."""
    return "; ".join(f"{label}: {n:,}" for label, n in labels.value_counts().sort_index().items())
