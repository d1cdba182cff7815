"""The views of a classifier's calls and of its evaluation."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from setwise.messages import counted, format_list
from setwise.report.colors import PALETTE, level_colors
from setwise.report.html.methods import classifier_methods, evaluation_methods
from setwise.report.html.parts import Places, evenly_drawn, shown_samples, subset_notice
from setwise.report.html.view import (
    ROUNDED_BYTES,
    Bars,
    CallDetails,
    Column,
    Heatmap,
    LeftOut,
    Plot,
    Points,
    Room,
    Table,
    View,
    by_reason,
    rounded,
    scale_of_shares,
)
from setwise.report.wording import interval_text, level_name, number, percent
from setwise.subtypes.classifier import SubtypeClassifier
from setwise.subtypes.evaluation_result import NO_CALL, Evaluation
from setwise.subtypes.inputs import as_table

# Each explanation walks all the trees.
_MOST_EXPLAINED = 200
_FEATURES_OF_A_KIND, _EXPLANATION_BYTES = 6, 1_200
_UNIT, _DIAGONAL = (0, 1), [(0, 0), (1, 1)]
_METRICS = {"balanced_accuracy": "Balanced accuracy", "auc": "Mean AUC"}


def calls_view(model: SubtypeClassifier, values: Any, room: Room) -> View:
    given = model.calls(values)
    order = np.argsort(given["probability"].fillna(0).to_numpy(), kind="stable")
    calls, classes = given.iloc[order], model.classes_.tolist()
    table, details = _listed_calls(calls, classes, [], "Least confident first", room)
    n_rows = len(details.probabilities)

    data = model.model_.with_panel_ids(as_table(model, values, is_fitting=False))
    panel = data.loc[:, data.columns.isin(model.panel_)]
    callable_rows = np.flatnonzero(calls["call"].notna()[:n_rows])
    n_explained = room.n_details(np.full(_MOST_EXPLAINED, _EXPLANATION_BYTES))
    reasons: list[Bars | None] = [None] * n_rows
    for row in callable_rows[:n_explained]:
        reasons[row] = _reasons(model.explain(panel.iloc[[order[row]]]))
    if n_explained < len(callable_rows):
        limit = (
            f" The features that decided a call are given for the {n_explained:,} least confident."
        )
        table = replace(table, caption=table.caption + limit)

    called = calls["call"]
    drawn = evenly_drawn(len(calls), room.n_samples, [called])[::-1]
    absent = [gene for gene in model.panel_ if gene not in panel.columns]
    settings = model.get_params()
    del settings["gene_sets"], settings["genes"], settings["n_threads"]
    return View(
        subject="Subtype calls",
        headline=_headline(calls),
        findings=_findings(calls),
        table=table,
        figures=[_heatmap(calls, classes, drawn, n_rows)],
        methods=[*classifier_methods(), f"The panel has {counted(len(model.panel_), 'gene')}."],
        settings=settings,
        samples=shown_samples(calls.index, [called], drawn, missing=NO_CALL),
        details=replace(details, reasons=reasons),
        cautions=_cautions(calls) + subset_notice(len(drawn), len(calls)),
        left_out=_uncalled(calls)
        + by_reason("gene", absent, ["in the panel, but not in the data"] * len(absent)),
    )


def _listed_calls(
    calls: pd.DataFrame, classes: list[Any], known: list[Column], order: str, room: Room
) -> tuple[Table, CallDetails]:
    """Give as many calls as fit, with the `known` columns. `order` says how they are sorted."""
    remarks = calls["reason"].mask(calls["is_unusual"], "unusual")
    columns = [
        Column("Sample", "text", calls.index),
        *known,
        Column("Call", "text", _call_names(calls)),
        Column("Probability", "percent", calls["probability"], "Of the call, calibrated"),
        Column("Margin", "percent", calls["margin"], "Its probability less the next class's"),
        Column("Agreement", "percent", calls["agreement"], "Submodels that make the same call"),
        Column("Genes missing", "percent", calls["share_missing"], "Of the panel"),
        Column("Remark", "text", remarks, "Unusual samples are unlike the training samples"),
    ]
    n_rows = min(
        room.n_rows(columns), room.n_details(np.full(len(calls), 2 * ROUNDED_BYTES * len(classes)))
    )
    caption = f"{order}. Choose a sample to see more."
    if n_rows < len(calls):
        caption += f" To stay small, this page lists the first {n_rows:,} of {len(calls):,}."
    probabilities = np.ascontiguousarray(_probabilities(calls.iloc[:n_rows], classes), np.float32)
    details = CallDetails(list(map(level_name, classes)), probabilities)
    return Table("sample", [one.first(n_rows) for one in columns], caption), details


def _cautions(calls: pd.DataFrame) -> list[str]:
    unusual, n_uncalled = calls.index[calls["is_unusual"]], calls["call"].isna().sum()
    cautions = [f"No call for {counted(n_uncalled, 'sample')}."] if n_uncalled else []
    if len(unusual):
        cautions.append(f"Unlike the training samples, so less confident: {format_list(unusual)}.")
    return cautions


def _uncalled(calls: pd.DataFrame) -> list[LeftOut]:
    refused = calls["reason"][calls["call"].isna()]
    return by_reason("sample", refused.index, [f"no call, as {reason}" for reason in refused])


def _call_names(calls: pd.DataFrame) -> pd.Series:
    return calls["call"].map(level_name).where(calls["call"].notna(), NO_CALL)


def _probabilities(calls: pd.DataFrame, classes: list[Any]) -> pd.DataFrame:
    """A class that the model does not know has 0, unless the sample has no call."""
    table = calls.reindex(columns=[f"p_{label}" for label in classes]).fillna(0.0)
    table.loc[calls["call"].isna().to_numpy()] = np.nan
    return table


def _headline(calls: pd.DataFrame) -> str:
    names = _call_names(calls)[calls["call"].notna().to_numpy()]
    if len(calls) == len(names) == 1:
        chance = percent(calls["probability"].iloc[0])
        return f"{calls.index[0]} is called {names.iloc[0]}, with a probability of {chance}"
    tally = ", ".join(f"{count:,} {name}" for name, count in names.value_counts().items())
    return f"{len(names):,} of {counted(len(calls), 'sample')} called" + (tally and f": {tally}")


def _findings(calls: pd.DataFrame) -> list[str]:
    chances = calls["probability"].dropna()
    if len(chances) < 2:
        return []
    return [
        f"The calls' median probability is {percent(chances.median())}.",
        f"The least confident is {chances.index[0]}, at {percent(chances.iloc[0])}.",
    ]


def _reasons(explanation: pd.DataFrame) -> Bars:
    call, against = (level_name(explanation.attrs[side]) for side in ("call", "against"))
    top = explanation.groupby("kind").head(_FEATURES_OF_A_KIND)
    labels = [
        f"{feature}: {_reading(kind, value)}"
        for feature, kind, value in zip(top.index, top["kind"], top["value"], strict=True)
    ]
    return Bars(
        "What decided the call",
        f"The strongest of each kind among {counted(len(explanation), 'feature')}, with what each "
        f"adds to the log-odds: blue for {call}, orange for {against}. A pair asks which of two "
        "genes is higher in this sample, and a bin how high one gene ranks.",
        "number",
        labels,
        rounded(top["weight"]),
    )


def _reading(kind: str, value: float) -> str:
    if np.isnan(value):
        return "missing"
    return ("yes" if value else "no") if kind == "pair" else number(value, 3)


def _heatmap(calls: pd.DataFrame, classes: list[Any], drawn: Places, n_rows: int) -> Heatmap:
    return Heatmap(
        "Probability of each class",
        "A column for each sample, by call and then from the most to the least confident.",
        rounded(_probabilities(calls.iloc[drawn], classes).T),
        scale_of_shares("Probability"),
        list(map(level_name, classes)),
        column_links=[row if row < n_rows else None for row in drawn.tolist()],
    )


def evaluation_view(evaluation: Evaluation, room: Room) -> View:
    order = np.lexsort([evaluation.calls["probability"].fillna(0), evaluation.is_right])
    calls, metrics = evaluation.calls.iloc[order], evaluation.metrics
    known = [
        Column("Right", "text", np.where(evaluation.is_right.iloc[order], "right", "wrong")),
        Column("Label", "text", evaluation.truth.iloc[order].map(level_name)),
    ]
    if evaluation.cohorts is not None:
        known.insert(0, Column("Cohort", "text", evaluation.cohorts.iloc[order].map(level_name)))
    table, details = _listed_calls(
        calls, evaluation.classes, known, "Wrong calls first, then the least confident", room
    )
    accuracy = interval_text(*metrics.loc["accuracy"])
    return View(
        subject="Evaluation of a subtype classifier",
        headline=f"Accuracy {accuracy} in {counted(len(calls), 'sample')}, with its 95% interval",
        findings=_evaluation_findings(evaluation),
        table=table,
        figures=[_confusion(evaluation), _roc(evaluation, room), _calibration(evaluation)],
        methods=classifier_methods() + evaluation_methods(),
        settings={},
        details=details,
        cautions=_cautions(calls),
        left_out=_uncalled(calls),
    )


def _evaluation_findings(evaluation: Evaluation) -> list[str]:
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
