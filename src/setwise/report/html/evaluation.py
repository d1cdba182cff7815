"""The view of a classifier's evaluation."""

import numpy as np
from sklearn.metrics import roc_curve

from setwise.messages import counted
from setwise.report.html.calls import doubts, listed_calls, uncalled
from setwise.report.html.methods import classifier_methods, evaluation_methods
from setwise.report.html.room import Room
from setwise.report.html.samples import evenly_drawn
from setwise.report.html.view import Column, Heatmap, Plot, Points, View, rounded, scale_of_shares
from setwise.report.levels import PALETTE, level_colors, level_name
from setwise.report.wording import interval_text
from setwise.subtypes.evaluation_result import Evaluation

_UNIT, _DIAGONAL = (0, 1), [(0, 0), (1, 1)]
_METRICS = {"balanced_accuracy": "Balanced accuracy", "auc": "Mean AUC"}


def evaluation_view(evaluation: Evaluation, room: Room) -> View:
    order = np.lexsort([evaluation.calls["probability"].fillna(0), evaluation.is_right])
    calls, metrics = evaluation.calls.iloc[order], evaluation.metrics
    known = [
        Column("Right", "text", np.where(evaluation.is_right.iloc[order], "right", "wrong")),
        Column("Label", "text", evaluation.truth.iloc[order].map(level_name)),
    ]
    if evaluation.cohorts is not None:
        known.insert(0, Column("Cohort", "text", evaluation.cohorts.iloc[order].map(level_name)))
    table, details = listed_calls(
        calls, evaluation.classes, known, "Wrong calls first, then the least sure", room
    )
    accuracy = interval_text(*metrics.loc["accuracy"])
    return View(
        subject="Evaluation of a subtype classifier",
        headline=f"Accuracy {accuracy} in {counted(len(calls), 'sample')}, with its 95% interval",
        findings=_findings(evaluation),
        table=table,
        figures=[_confusion(evaluation), _roc(evaluation, room), _calibration(evaluation)],
        methods=classifier_methods() + evaluation_methods(),
        settings={},
        details=details,
        cautions=doubts(calls),
        left_out=uncalled(calls),
    )


def _findings(evaluation: Evaluation) -> list[str]:
    findings = [
        f"{label}: {interval_text(*evaluation.metrics.loc[name])}."
        for name, label in _METRICS.items()
    ]
    parts = {"Recall of": evaluation.by_class[["n_samples", "recall", "recall_low", "recall_high"]]}
    if evaluation.by_cohort is not None:
        parts["Accuracy in"] = evaluation.by_cohort[["n_samples", "accuracy", "low", "high"]]
    for lead, table in parts.items():
        findings += [
            f"{lead} {level_name(name)}: {interval_text(*interval)} in {counted(size, 'sample')}."
            for name, size, *interval in table.itertuples()
            if size
        ]
    return findings


def _confusion(evaluation: Evaluation) -> Heatmap:
    table = evaluation.confusion
    return Heatmap(
        "Labels and calls",
        "A row for each true label and a column for each call, shaded by its share of the row.",
        rounded(table.div(table.sum(axis=1).clip(lower=1), axis=0)),
        scale_of_shares("Share of the label"),
        list(map(level_name, table.index)),
        list(map(level_name, table.columns)),
        cell_texts=[[f"{count:,}" for count in row] for row in table.to_numpy()],
    )


def _roc(evaluation: Evaluation, room: Room) -> Plot:
    areas, series = evaluation.by_class["auc"], []
    for label, color in zip(areas.index, level_colors(list(areas.index), {}), strict=True):
        if not np.isnan(areas[label]):
            x, y, _ = roc_curve(evaluation.truth == label, evaluation.probabilities[label])
            kept = evenly_drawn(len(x), room.n_samples, [])
            name = f"{level_name(label)} (AUC {areas[label]:.3f})"
            corners = rounded(x[kept]), rounded(y[kept])
            series.append(Points(name, color, *corners, has_line=True, has_dots=False))
    caption = "Each class against the rest." if series else "All samples have one label."
    axes = "False positive rate", "True positive rate"
    return Plot("ROC curves", caption, *axes, _UNIT, _UNIT, series, _DIAGONAL)


def _calibration(evaluation: Evaluation) -> Plot:
    bins = evaluation.calibration
    points = Points(
        "Calls in steps of 0.1",
        PALETTE[1],
        rounded(bins["probability"]),
        rounded(bins["accuracy"]),
        notes=[counted(size, "sample") for size in bins["n_samples"]],
        intervals=rounded(bins[["low", "high"]]),
    )
    caption = "Calibrated calls lie on the diagonal. Bars are 95% intervals."
    axes = "Probability of the call", "Share of calls that are right"
    return Plot("Calibration", caption, *axes, _UNIT, _UNIT, [points], _DIAGONAL)
