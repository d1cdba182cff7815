"""The view of a survival analysis."""

from dataclasses import replace

import numpy as np
import pandas as pd

from setwise.report.colors import DOWN_COLOR, NOT_SIGNIFICANT_COLOR, UP_COLOR, level_colors
from setwise.report.html.left_out import left_out_of
from setwise.report.html.methods import scoring_methods, software
from setwise.report.html.parts import (
    HEATMAP_ROWS,
    evenly_drawn,
    set_details,
    set_table,
    shown_samples,
    subset_notice,
)
from setwise.report.html.view import (
    CallDetails,
    Column,
    Heatmap,
    Plot,
    Points,
    Room,
    Table,
    View,
    by_reason,
    rounded,
    scale_of_shares,
)
from setwise.report.survived import (
    adjustments,
    best_sets,
    curves_of,
    numbers_at_risk,
    ratio_text,
    set_labels,
    steps,
    stratified,
    subtype_lines,
)
from setwise.report.wording import level_name, number
from setwise.workflows.comparison import differs
from setwise.workflows.survival_result import Survival

_SETS_NAMED, _TIMES_AT_RISK = 5, 6


def survival_view(result: Survival, room: Room) -> View:
    headline, *others = result.findings()
    left_out = result.left_out_samples
    view = View(
        subject="Survival",
        headline=headline,
        findings=[],
        table=Table("set", []),
        figures=[],
        methods=_methods(result),
        settings={name: value for name, value in result.settings.items() if value},
        cautions=[f"{caution[0].upper()}{caution[1:]}." for caution in result.cautions],
        left_out=by_reason("sample", left_out["sample_id"], left_out["reason"]),
    )
    if result.table is None:
        view = replace(view, table=_subtype_table(result.subtypes))
    else:
        view = _with_sets(view, result, room)
    if view.details is None:
        # Like a sample without a call, such a row opens with its own numbers alone.
        blank = np.full((len(view.table.columns[0].values), 1), np.nan, np.float32)
        view = replace(view, details=CallDetails([], blank))
    if result.subtypes is None:
        return view
    return replace(
        view,
        findings=[*view.findings, *(f"{line}." for line in (*others, *subtype_lines(result)))],
        figures=[*view.figures, _curves(result, room), _at_risk(result)],
    )


def _with_sets(view: View, result: Survival, room: Room) -> View:
    table = result.table
    labels = set_labels(result, table)
    columns = [
        Column("Set", "text", labels),
        *([Column("Id", "text", table.index)] if labels != table.index.tolist() else []),
        Column(
            "Hazard ratio",
            "number",
            table["hazard_ratio"],
            "Per SD; above 1 is a higher risk",
            neutral=1,
        ),
        Column("From", "number", table["low"], "The low end of the 95% interval"),
        Column("To", "number", table["high"], "The high end of the 95% interval"),
        Column("p", "p", table["p_value"], "Wald's test"),
        Column("Adjusted p", "p", table["adjusted_p_value"], "Benjamini-Hochberg, over the sets"),
        Column("Concordance", "number", table["concordance"], "Of the whole model; 0.5 is chance"),
        Column("Events", "count", table["n_events"], "Among the samples that have this score"),
        *([Column("Problem", "text", table["problem"])] if (table["problem"] != "").any() else []),
    ]
    n_rows = room.n_rows(columns)
    caption = "Ranked by p-value."
    if n_rows < len(table):
        caption += f" To stay small, this page lists the top {n_rows:,} of {len(table):,} sets."
    view = replace(
        view,
        findings=_set_findings(result),
        table=Table("set", [column.first(n_rows) for column in columns], caption),
        figures=_ratios(result, min(n_rows, HEATMAP_ROWS)),
    )
    if (scores := result.scores) is None:
        return view
    ids = result.outcomes.index
    status = pd.Series(np.where(result.outcomes["is_event"], "event", "censored"))
    groupings = [status.rename(result.settings["event"])]
    drawn = evenly_drawn(len(ids), room.n_samples, groupings)
    rows = pd.Index(scores.samples["sample_id"]).get_indexer(ids[drawn])
    order = np.array(scores.places(table.index[:n_rows], "the table"))
    details = set_details(scores.gene_sets, order, {"Score": scores.scores}, rows, room)
    return replace(
        view,
        table=set_table(columns, n_rows, details, "p-value"),
        samples=shown_samples(ids, groupings, drawn),
        details=details,
        cautions=[*view.cautions, *subset_notice(len(drawn), len(ids))],
        left_out=[*view.left_out, *left_out_of(scores)],
    )


def _set_findings(result: Survival) -> list[str]:
    best = best_sets(result, _SETS_NAMED)
    has_hits = differs(best).any()
    shown = best[differs(best)] if has_hits else best.head(1)
    findings = []
    for label, (_, row) in zip(set_labels(result, shown), shown.iterrows(), strict=True):
        side = "higher" if row["hazard_ratio"] > 1 else "lower"
        lead = f"{label}: a {side} risk with a higher score"
        findings.append(
            f"{lead if has_hits else f'The nearest is {label}, which may well be chance'}; hazard "
            f"ratio {ratio_text(row)} per standard deviation, adjusted p "
            f"{number(row['adjusted_p_value'], 2)}."
        )
    if len(best) and (alone := result.covariate_concordance) is not None:
        findings.append(
            f"The covariates alone ({result.settings['covariates']}) tell which of two samples has "
            f"the event first in {alone:.0%} of pairs, and with the top set in "
            f"{best['concordance'].iloc[0]:.0%}. New patients would give less."
        )
    return findings


def _ratios(result: Survival, top: int) -> list[Plot]:
    rows = best_sets(result, top)
    if rows.empty:
        return []
    ends = np.log2(rows[["hazard_ratio", "low", "high"]].clip(1e-6, 1e6).to_numpy())
    is_hit, is_higher = differs(rows).to_numpy(), ends[:, 0] > 0
    kinds = {
        "Higher risk": (is_hit & is_higher, UP_COLOR),
        "Lower risk": (is_hit & ~is_higher, DOWN_COLOR),
        "Not significant": (~is_hit, NOT_SIGNIFICANT_COLOR),
    }
    series = []
    for label, (is_kind, color) in kinds.items():
        if len(own := np.flatnonzero(is_kind)):
            x, y, bars = map(rounded, (own + 1, ends[own, 0], ends[own, 1:]))
            series.append(Points(label, color, x, y, own.tolist(), intervals=bars))
    reach, ranks = float(np.abs(ends).max()), (0, len(rows) + 1)
    caption = (
        "The top sets, with 95% intervals. The axis is log₂: 0 is no effect, and +1 is twice the "
        "hazard for each SD of the score."
    )
    axes = "Rank by p-value", "log₂ hazard ratio"
    guide = [(rank, 0) for rank in ranks]
    return [Plot("Hazard ratios", caption, *axes, ranks, (-reach, reach), series, guide)]


def _subtype_table(subtypes: pd.DataFrame) -> Table:
    columns = [
        Column("Subtype", "text", subtypes.index.map(level_name)),
        Column("Samples", "count", subtypes["n_samples"]),
        Column("Events", "count", subtypes["n_events"]),
        Column("Expected", "number", subtypes["expected_events"], "If subtypes did not differ"),
        Column("Median time", "number", subtypes["median_time"], "Empty if it is not reached"),
    ]
    return Table("subtype", columns)


def _curves(result: Survival, room: Room) -> Plot:
    names, series = result.subtypes.index.tolist(), []
    for name, color, curve in zip(names, level_colors(names, {}), curves_of(result), strict=True):
        x, y = steps(curve)
        kept = evenly_drawn(len(x), room.n_samples, [])
        corners = rounded(x[kept]), rounded(y[kept])
        series.append(Points(level_name(name), color, *corners, has_line=True, has_dots=False))
    axes = str(result.settings["time"]), "Share without an event"
    times = 0, float(result.curves["time"].max())
    caption = f"{result.findings()[-1]}{stratified(result)}."
    return Plot("Kaplan-Meier curves", caption, *axes, times, (0, 1), series)


def _at_risk(result: Survival) -> Heatmap:
    end = result.curves["time"].max() or 1
    step = float(f"{end / _TIMES_AT_RISK:.1g}")
    times = (step * np.arange(end // step + 1)).tolist()
    counts = numbers_at_risk(result, times)
    return Heatmap(
        "Numbers at risk",
        f"The samples still followed, without an event, by {result.settings['time']}.",
        rounded(counts / counts[:, :1]),
        scale_of_shares("Share of the subtype"),
        list(map(level_name, result.subtypes.index)),
        list(map(number, times)),
        cell_texts=[[f"{count:,}" for count in row] for row in counts],
    )


def _methods(result: Survival) -> list[str]:
    settings = result.settings
    sentences = scoring_methods(result.scores) if result.scores else [software()]
    sentences.append(
        f"The analysis used {result.cohort()}. Time was read from the column "
        f"{settings['time']}; an event was {settings['event']} = "
        f"{' or '.join(settings['event_values'])}, and other samples were censored."
    )
    if result.table is not None:
        sentences += [
            f"For each of {result.table['p_value'].count():,} sets, a Cox proportional hazards "
            f"model (Cox 1972) was fitted to the continuous score{adjustments(result)}, with "
            "Efron's (1977) handling of ties. Proportional hazards were assumed, not tested.",
            "Hazard ratios are per standard deviation of the score, with Wald's 95% intervals and "
            "p-values, adjusted over the sets by the method of Benjamini and Hochberg (1995).",
            "Concordance is Harrell's, of the whole model in the samples it was fitted to.",
        ]
    if result.log_rank:
        sentences.append(
            f"The groups of {settings['subtype']} were described by Kaplan-Meier estimates, and "
            f"compared by a log-rank test{stratified(result)} (chi-squared "
            f"{result.log_rank.chi_squared:.2f}, df = {result.log_rank.df})."
        )
    return sentences
