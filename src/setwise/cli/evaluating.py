"""The work of `setwise evaluate`: choose the samples that test a model, then make the files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from setwise.cli.classifying import describe_calls, loaded_model, trained_model, training_labels
from setwise.cli.outputs import ResultFolder
from setwise.cli.subtype_inputs import Sources
from setwise.io.figures import png
from setwise.io.results import table_lines
from setwise.messages import counted
from setwise.report.figures import evaluation_figures as figures
from setwise.subtypes.classifier import SubtypeClassifier
from setwise.subtypes.evaluation import (
    accuracy_by_missing,
    cross_validate_cohorts,
    evaluate,
    split_samples,
)
from setwise.subtypes.evaluation_result import Evaluation


@dataclass(frozen=True, eq=False)
class Assessment:
    """`scheme` says what called the samples. `by_missing` needs one model for them all."""

    scheme: str
    model: SubtypeClassifier
    evaluation: Evaluation
    by_missing: pd.DataFrame | None = None


def assess(
    sources: Sources,
    label: str,
    cohort: str | None,
    leaves_cohorts_out: bool,
    settings: Mapping[str, Any],
) -> Assessment:
    model = None if sources.model is None else loaded_model(sources.model, settings)
    data = sources.read(None if model is None else model.panel_).labelled(label)
    if leaves_cohorts_out:
        model = SubtypeClassifier(data.gene_sets, **settings)
        labels = training_labels(data, label)
        evaluation = cross_validate_cohorts(model, data.values, labels, data.column(cohort))
        describe_calls(evaluation.calls)
        return Assessment("models trained on the other cohorts", model, evaluation)
    scheme, seed = "the saved model", settings.get("random_state", 0)
    if model is None:
        split = split_samples(data.column(label), data.column(cohort), random_state=seed)
        if (is_train := split == "train").all():
            raise ValueError(f"no level of {label!r} has enough samples to hold one back")
        model, data = trained_model(data.only(is_train), label, settings), data.only(~is_train)
        scheme = f"a model trained on the other {is_train.sum():,}"
    labels = data.column(label)
    evaluation = evaluate(model, data.values, labels, data.column(cohort))
    describe_calls(evaluation.calls)
    by_missing = accuracy_by_missing(model, data.values, labels, random_state=seed)
    return Assessment(scheme, model, evaluation, by_missing)


def add_assessment(folder: ResultFolder, assessment: Assessment, asked: Mapping[str, Any]) -> None:
    evaluation, by_missing = assessment.evaluation, assessment.by_missing
    tables = {
        "metrics.tsv": evaluation.metrics,
        "calls.tsv": evaluation.to_frame(),
        "confusion.tsv": evaluation.confusion,
        "by-class.tsv": evaluation.by_class,
        "by-cohort.tsv": evaluation.by_cohort,
        "missing-genes.tsv": by_missing,
    }
    files: dict[str, Any] = {
        name: table_lines(table.reset_index())
        for name, table in tables.items()
        if table is not None
    }
    files["confusion.png"] = png(figures.plot_confusion(evaluation))
    files["roc.png"] = png(figures.plot_roc(evaluation))
    files["calibration.png"] = png(figures.plot_calibration(evaluation))
    if by_missing is not None:
        files["missing-genes.png"] = png(figures.plot_missing_genes(by_missing))
    settings = assessment.model.get_params()
    del settings["gene_sets"]
    record = {**asked, "called_by": assessment.scheme, "settings": settings}
    findings = [
        f"{counted(len(evaluation.calls), 'sample')} called by {assessment.scheme}, "
        "with 95% intervals; a sample without a call counts as wrong",
        *(
            f"  {metric:18} {figures.interval_text(*row)}"
            for metric, row in evaluation.metrics.iterrows()
        ),
    ]
    folder.add("", files, record, findings)
    folder.add_page(evaluation, settings={"called_by": assessment.scheme, **settings})
