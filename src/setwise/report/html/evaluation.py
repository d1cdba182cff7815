"""The view of a classifier's evaluation."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from setwise.messages import counted
from setwise.report.colors import PALETTE, level_colors
from setwise.report.html.calls import call_cautions, listed_calls, uncalled
from setwise.report.html.methods import evaluation_methods
from setwise.report.html.parts import evenly_drawn
from setwise.report.html.view import (
    Column,
    Heatmap,
    Plot,
    Points,
    Room,
    View,
    rounded,
    scale_of_shares,
)
from setwise.report.wording import in_a_row, interval_text, level_name, percent
from setwise.subtypes.evaluation_result import NO_CALL, Evaluation
from setwise.workflows.subtypes import Assessment

_UNIT, _DIAGONAL = (0, 1), [(0, 0), (1, 1)]
_RECALL = {"recall": "accuracy", "recall_low": "low", "recall_high": "high"}
_METRICS = {"balanced_accuracy": "Balanced accuracy", "auc": "Mean AUC"}


def evaluation_view(result: Evaluation | Assessment, room: Room) -> View:
    assessment = result if isinstance(result, Assessment) else None
    evaluation = result.evaluation if isinstance(result, Assessment) else result
    by_missing = assessment.by_missing if assessment else None
    order = np.lexsort([evaluation.calls["probability"].fillna(0), evaluation.is_right])
    calls, metrics = evaluation.calls.iloc[order], evaluation.metrics
    known = [
        Column("Verdict", "text", np.where(evaluation.is_right.iloc[order], "right", "wrong")),
        Column("Label", "text", evaluation.truth.iloc[order].map(level_name)),
    ]
    if evaluation.cohorts is not None:
        known.insert(0, Column("Cohort", "text", evaluation.cohorts.iloc[order].map(level_name)))
    table, details = listed_calls(
        calls, evaluation.classes, known, "Wrong calls first, then the least confident", room
    )
    findings = [
        *([f"The samples were called by {assessment.called_by}."] if assessment else []),
        *_main_confusion(evaluation),
        *_weakest("class", evaluation.by_class.rename(columns=_RECALL)),
        *([] if evaluation.by_cohort is None else _weakest("cohort", evaluation.by_cohort)),
        *_with_missing_genes(evaluation, by_missing),
        *(f"{label}: {interval_text(*metrics.loc[name])}." for name, label in _METRICS.items()),
    ]
    figures: list[Heatmap | Plot] = [
        _confusion(evaluation),
        _roc(evaluation, room),
        _calibration(evaluation),
    ]
    if by_missing is not None:
        figures.append(_missing_genes(by_missing))
    accuracy, low, high = map(percent, metrics.loc["accuracy"])
    return View(
        subject="Evaluation of a subtype classifier",
        headline=f"{evaluation.is_right.sum():,} of {counted(len(calls), 'sample')} called right: "
        f"{accuracy} (95% interval {low} to {high})",
        findings=findings,
        table=table,
        figures=figures,
        methods=evaluation_methods(evaluation, assessment),
        settings={},
        details=details,
        cautions=call_cautions(calls),
        left_out=uncalled(calls),
    )


def _main_confusion(evaluation: Evaluation) -> list[str]:
    table = evaluation.confusion
    mistakes = table.to_numpy() * (1 - np.eye(len(table), table.shape[1], dtype=np.int64))
    if not mistakes.any():
        return []
    row, column = np.unravel_index(mistakes.argmax(), mistakes.shape)
    call = table.columns[column]
    outcome = (
        "got no call"
        if call == NO_CALL
        else f"{'was' if mistakes.max() == 1 else 'were'} called {level_name(call)}"
    )
    return [
        f"The main confusion: {mistakes.max():,} of the {table.iloc[row].sum():,} samples labelled "
        f"{level_name(table.index[row])} {outcome}, of {counted(mistakes.sum(), 'mistake')} in all."
    ]


def _weakest(noun: str, table: pd.DataFrame) -> list[str]:
    """Name the class or cohort that is called worst, and then the others from the worst up."""
    table = table[table["n_samples"] > 0].sort_values("accuracy", kind="stable")
    if len(table) < 2 or table["accuracy"].iloc[0] == 1:
        return []
    worst = table.iloc[0]
    others = (f"{level_name(name)} {percent(own)}" for name, own in table["accuracy"][1:].items())
    return [
        f"The worst {noun} is {level_name(worst.name)}, with {percent(worst['accuracy'])} of "
        f"{counted(int(worst['n_samples']), 'sample')} right ({percent(worst['low'])} to "
        f"{percent(worst['high'])}); then {in_a_row(others)}."
    ]


def _with_missing_genes(evaluation: Evaluation, by_missing: pd.DataFrame | None) -> list[str]:
    lines, has_gaps = [], evaluation.calls["share_missing"].to_numpy() > 0
    if has_gaps.any() and not has_gaps.all():
        lacking, whole = evaluation.is_right[has_gaps], evaluation.is_right[~has_gaps]
        lines.append(
            f"Accuracy is {percent(lacking.mean())} in the {counted(len(lacking), 'sample')} with "
            f"genes of the panel missing, and {percent(whole.mean())} in the others."
        )
    if by_missing is not None and len(by_missing) > 1:
        steps = by_missing["accuracy"].iloc[sorted({0, len(by_missing) // 2, len(by_missing) - 1})]
        accuracies = (f"{percent(share)} with {n or 'none'}" for n, share in steps.items())
        called = by_missing["share_called"].iloc[-1]
        refused = f"; at that point only {percent(called)} get a call" * bool(called < 1)
        lines.append(
            f"When genes are hidden at random, accuracy is {in_a_row(accuracies)} hidden{refused}."
        )
    return lines


def _missing_genes(by_missing: pd.DataFrame) -> Plot:
    points = Points(
        "Accuracy",
        PALETTE[1],
        rounded(by_missing.index),
        rounded(by_missing["accuracy"]),
        notes=[f"{percent(share)} get a call" for share in by_missing["share_called"]],
        intervals=rounded(by_missing[["low", "high"]]),
        has_line=True,
    )
    caption = "Genes are hidden at random, beyond any that a sample lacks. Bars are 95% intervals."
    axes, counts = ("Genes hidden", "Share of samples called right"), (0, int(by_missing.index[-1]))
    return Plot("Accuracy by missing genes", caption, *axes, counts, _UNIT, [points])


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
