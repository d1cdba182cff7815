"""The view of a classifier's calls."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from setwise.messages import counted, format_list
from setwise.report.html.methods import classifier_methods, software, trained_on
from setwise.report.html.parts import Places, evenly_drawn, shown_samples, subset_notice
from setwise.report.html.view import (
    ROUNDED_BYTES,
    Bars,
    CallDetails,
    Column,
    Heatmap,
    LeftOut,
    Room,
    Table,
    View,
    by_reason,
    rounded,
    scale_of_shares,
)
from setwise.report.wording import level_name, percent
from setwise.subtypes.classifier import SubtypeClassifier
from setwise.subtypes.evaluation_result import NO_CALL
from setwise.subtypes.inputs import as_table
from setwise.subtypes.wording import feature_in_words

# Each explanation walks all the trees.
_MOST_EXPLAINED = 200
_FEATURES_OF_A_KIND, _EXPLANATION_BYTES = 4, 2_000


def calls_view(model: SubtypeClassifier, values: Any, room: Room) -> View:
    given = model.calls(values)
    order = np.argsort(given["probability"].fillna(0).to_numpy(), kind="stable")
    calls, classes = given.iloc[order], model.classes_.tolist()
    table, details = listed_calls(calls, classes, [], "Least confident first", room)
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
        findings=[*_findings(calls), *trained_on(model)],
        table=table,
        figures=[_heatmap(calls, classes, drawn, n_rows)],
        methods=[
            software(),
            f"Subtypes were called for {called.count():,} of {counted(len(calls), 'sample')}.",
            *classifier_methods(model),
        ],
        settings=settings,
        samples=shown_samples(calls.index, [called], drawn, missing=NO_CALL),
        details=replace(details, reasons=reasons),
        cautions=call_cautions(calls) + subset_notice(len(drawn), len(calls)),
        left_out=uncalled(calls)
        + by_reason("gene", absent, ["in the panel, but not in the data"] * len(absent)),
    )


def listed_calls(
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
        Column("Remark", "text", remarks, "Unusual samples are unlike those the model knows"),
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


def call_cautions(calls: pd.DataFrame) -> list[str]:
    unusual, n_uncalled = calls.index[calls["is_unusual"]], calls["call"].isna().sum()
    cautions = [f"No call for {counted(n_uncalled, 'sample')}."] if n_uncalled else []
    if len(unusual):
        cautions.append(f"Unlike the training samples, so less confident: {format_list(unusual)}.")
    return cautions


def uncalled(calls: pd.DataFrame) -> list[LeftOut]:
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
        feature_in_words(feature, kind, value, explanation.attrs["n_bins"])
        for feature, kind, value in zip(top.index, top["kind"], top["value"], strict=True)
    ]
    return Bars(
        "What decided the call",
        f"Blue speaks for {call}, and orange for {against}, the next likeliest. These are the "
        f"strongest of each kind among {counted(len(explanation), 'feature')}, with what each adds "
        "to the log-odds.",
        "number",
        labels,
        rounded(top["weight"]),
    )


def _heatmap(calls: pd.DataFrame, classes: list[Any], drawn: Places, n_rows: int) -> Heatmap:
    return Heatmap(
        "Probability of each class",
        "A column for each sample, by call and then from the most to the least confident.",
        rounded(_probabilities(calls.iloc[drawn], classes).T),
        scale_of_shares("Probability"),
        list(map(level_name, classes)),
        column_links=[row if row < n_rows else None for row in drawn.tolist()],
    )
