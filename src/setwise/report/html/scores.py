"""The view of pathway scores, alone or with a test of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.engine.blocks import cached_slices
from setwise.messages import counted
from setwise.report.colors import (
    BLUE_TO_RED,
    DOWN_COLOR,
    NOT_SIGNIFICANT_COLOR,
    SEQUENTIAL,
    UP_COLOR,
    default_limit,
    is_non_negative,
)
from setwise.report.compared import (
    NOT_CALLED,
    THEME_RULE,
    best_of_themes,
    theme_size_text,
)
from setwise.report.findings import (
    adjusted_p,
    by_significance,
    checked_test,
    is_specific,
    p_name,
    p_text,
    ranking_p,
    score_name,
    scored_samples,
    scores_name,
    tested_factor,
)
from setwise.report.html.cells import clusters_first, embedding_of, marker_methods, markers_of
from setwise.report.html.contrast import by_contrast, gene_columns
from setwise.report.html.headlines import gap_findings, headline_and_findings
from setwise.report.html.left_out import left_out_of, missing_scores
from setwise.report.html.methods import scoring_methods, testing_methods
from setwise.report.html.parts import (
    HEATMAP_ROWS,
    Places,
    evenly_drawn,
    grouping_columns,
    leading_sets,
    naming_columns,
    set_details,
    set_table,
    shown_samples,
    subset_notice,
)
from setwise.report.html.view import (
    Column,
    Heatmap,
    Plot,
    Points,
    Room,
    Scale,
    Style,
    View,
    rounded,
)
from setwise.report.ordering import by_similarity
from setwise.report.wording import number
from setwise.scores.method_table import METHODS
from setwise.scores.result import PathwayScores
from setwise.workflows.comparison import (
    FALSE_DISCOVERY_RATE,
    Comparison,
    stands_out,
)

_SETS_NAMED = 8
_LEAST_WIDTHS = {"Theme": 170, "Leading genes": 330}
_MENUS: dict[str, dict[str, Any]] = {
    "effect": {"neutral": 0},
    "theme": {"menu": "levels"},
    "leading_genes": {"menu": ""},
}
# The label, style and hint of each column of a test, in the order shown.
_TEST_COLUMNS: dict[str, tuple[str, Style, str]] = {
    "effect": ("Effect", "number", "The estimated difference in score"),
    "specific_z": ("Specific z", "number", "The effect against those of random sets of this size"),
    "adjusted_specific_p_value": (
        "Adjusted specific p",
        "p",
        "Over all sets tested; this calls a set",
    ),
    "theme": ("Theme", "text", "The best called set with which this one shares most genes"),
    "leading_genes": ("Leading genes", "text", "The set's most significant genes"),
    "specific_p_value": (
        "Specific p",
        "p",
        "Whether the set differs, and by more than random sets",
    ),
    "ci_low": ("CI low", "number", "The lower end of the effect's confidence interval"),
    "ci_high": ("CI high", "number", "The upper end of the effect's confidence interval"),
    "t": ("t", "number", "The moderated t statistic"),
    "F": ("F", "number", "The moderated F statistic"),
    "p_value": ("p", "p", "Before adjustment"),
    "adjusted_p_value": ("Adjusted p", "p", "Benjamini-Hochberg, over all sets tested"),
}


@dataclass(frozen=True)
class _Ranking:
    """The sets' places, best first by the `rule`; and in that order, their columns."""

    order: Places
    rule: str
    columns: list[Column]
    headline: str
    findings: list[str]


def comparison_view(comparison: Comparison, samples: pd.DataFrame | None, room: Room) -> View:
    view = scores_view(comparison.scores, comparison.table, samples, room, comparison)
    return replace(view, findings=[*view.findings, *gap_findings(comparison)])


def scores_view(
    scores: PathwayScores,
    test: pd.DataFrame | None,
    samples: pd.DataFrame | None,
    room: Room,
    comparison: Comparison | None = None,
) -> View:
    table = scored_samples(scores, samples)
    n_observed, means, deviations = _moments(scores.scores)
    markers = None
    if test is None:
        ranking, groups = _by_variability(scores, means, deviations), grouping_columns(table)
        if scores.is_cells and groups:
            groups = clusters_first(groups)
            markers = markers_of(scores, groups[0])
            rule = f"how well they mark each {groups[0].name} in turn, distinct sets first"
            ranking = _Ranking(
                markers.order, rule, markers.columns, ranking.headline, markers.findings
            )
    else:
        test = _ranked_test(test)
        ranking = _by_test(scores, test, comparison)
        groups = grouping_columns(table, tested_factor(test))
    n_rows = room.n_rows(ranking.columns)
    theme_sizes, top = None, ranking.order[: min(HEATMAP_ROWS, n_rows)]
    if test is not None and is_specific(test):
        theme_sizes = _theme_rows(scores, test, n_rows)
        top = ranking.order[theme_sizes.index]
    marked = np.empty(0, np.intp) if markers is None else markers.rows[markers.rows < n_rows]
    if len(marked):
        top = ranking.order[marked]

    drawn = evenly_drawn(len(table), room.n_samples, groups)
    values, label = scores.scores[np.ix_(drawn, top)], score_name(scores.method)
    is_relative = scores.method in METHODS and METHODS[scores.method].is_relative
    # Other methods give each set its own baseline, which would hide the differences of a test.
    from_zero = test is None and is_non_negative(scores) and not len(marked)
    listed, shifts = ranking.order[:n_rows], {}
    if len(marked):
        # Or the sets with the widest scores would set the scale for all.
        spreads = np.where(deviations > 0, deviations, 1)
        values, label = (values - means[top]) / spreads[top], "SDs from the set's mean"
        shifts = {"centers": rounded(means[listed]), "spreads": rounded(spreads[listed])}
    elif not (is_relative or from_zero) and len(table) > 1:
        values, label = values - means[top], f"{label} minus the set's mean"
        shifts = {"centers": means[listed].astype(np.float32)}
    alike = by_similarity(values).places
    drawn, values, scale = drawn[alike], values[alike].T, _scale(label, values, from_zero)
    if len(marked):
        heatmap = _marker_heatmap(values, scale, ranking, marked)
    else:
        heatmap = _heatmap(values, scale, scores.noun, ranking, test, theme_sizes)
    figures: list[Heatmap | Plot] = [
        replace(heatmap, centers=shifts.get("centers"), spreads=shifts.get("spreads"))
    ]
    if test is not None and "effect" in test:
        figures.append(_volcano(test, n_rows, theme_sizes))

    layers = {score_name(scores.method): scores.scores}
    genes = gene_columns(comparison) if comparison is not None else []
    details = set_details(scores.gene_sets, listed, layers, drawn, room, gene_columns=genes)
    shown = replace(shown_samples(table.index, groups, drawn), noun=scores.noun)
    if comparison is not None:
        shown = by_contrast(shown, comparison)
    elif scores.is_cells:
        shown = replace(shown, embedding=embedding_of(scores, drawn))
    cautions = subset_notice(len(drawn), len(table), scores.noun)
    cautions += missing_scores(scores, n_observed)
    return View(
        subject="Pathway scores" if test is None else "Pathways that differ",
        headline=ranking.headline,
        findings=ranking.findings,
        table=set_table(ranking.columns, n_rows, details, ranking.rule, scores.noun),
        figures=figures,
        methods=scoring_methods(scores)
        + ([] if markers is None else [marker_methods(groups[0])])
        + ([] if test is None else testing_methods(test, comparison)),
        settings={"method": scores.method, **scores.settings},
        samples=shown,
        details=details,
        cautions=cautions,
        left_out=left_out_of(scores),
    )


def _moments(scores: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
    """Give each set's count, mean and standard deviation, without copying a million rows."""
    blocks = [scores[rows] for rows in cached_slices(*scores.shape)]
    counts = np.sum([np.count_nonzero(~np.isnan(block), axis=0) for block in blocks], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = sum(np.nansum(block, axis=0) for block in blocks) / counts
        squares = sum(np.nansum((block - means) ** 2, axis=0) for block in blocks)
        return counts, means, np.sqrt(squares / np.maximum(counts - 1, 0))


def _by_variability(
    scores: PathwayScores, means: NDArray[np.float64], deviations: NDArray[np.float64]
) -> _Ranking:
    n_samples, n_sets = scores.scores.shape
    size = f"{counted(n_sets, 'set')} in {counted(n_samples, scores.noun)}"
    headline = f"{scores_name(scores.method)} of {size}"
    if n_samples == 1:
        order = np.argsort(-np.abs(means), kind="stable")
        columns = [
            *naming_columns(scores.gene_sets, order),
            Column("Score", "number", means[order]),
        ]
        labels = np.array(columns[0].values, dtype=object)
        findings = leading_sets("Highest", labels[means[order] > 0].tolist())
        findings += leading_sets("Lowest", labels[means[order] < 0].tolist())
        return _Ranking(order, "their scores' distance from 0", columns, headline, findings)
    order = np.argsort(-deviations, kind="stable")
    columns = [
        *naming_columns(scores.gene_sets, order),
        Column("Mean", "number", means[order], f"The mean score over all {scores.noun}s"),
        Column("SD", "number", deviations[order], "The scores' standard deviation"),
    ]
    findings = leading_sets("Most variable", columns[0].values)
    return _Ranking(order, "the spread of their scores", columns, headline, findings)


def _ranked_test(given: pd.DataFrame) -> pd.DataFrame:
    test = checked_test(given)
    ranked = by_significance(test).index
    return test.loc[ranked.append(test.index.difference(ranked, sort=False))]


def _by_test(scores: PathwayScores, test: pd.DataFrame, comparison: Comparison | None) -> _Ranking:
    order = np.array(scores.places(test.index, "test"), dtype=np.intp)
    columns = naming_columns(scores.gene_sets, order)
    labels = pd.Series(columns[0].values, test.index, dtype=object)
    shown = test.assign(theme=test["theme"].map(labels)) if "theme" in test else test
    columns += [
        Column(label, style, shown[name], hint, **_MENUS.get(name, {}))
        for name, (label, style, hint) in _TEST_COLUMNS.items()
        if name in test
    ]
    if is_specific(test):
        columns = [
            replace(one, least_width=_LEAST_WIDTHS.get(one.label, one.least_width))
            for one in columns
        ]
    size = counted(len(scores.samples), scores.noun)
    headline, findings = headline_and_findings(scores.gene_sets, test, labels, size, comparison)
    return _Ranking(order, f"{p_name(test)}-value", columns, headline, findings)


def _directions(test: pd.DataFrame) -> dict[str, NDArray[np.bool_]]:
    is_hit = stands_out(test).to_numpy()
    if "effect" not in test:
        return {"different": is_hit}
    effects = test["effect"].to_numpy()
    return {"up": is_hit & (effects > 0), "down": is_hit & (effects < 0)}


def _theme_rows(scores: PathwayScores, test: pd.DataFrame, n_rows: int) -> pd.Series:
    """Give the sizes of the themes to draw, by their best sets' rows in the table."""
    ranked = list(test.index[ranking_p(test).notna()])
    sizes = best_of_themes(scores.gene_sets, ranked, stands_out(test).sum(), HEATMAP_ROWS)
    return sizes.set_axis(test.index.get_indexer(sizes.index)).loc[: n_rows - 1]


def _scale(label: str, values: NDArray[np.float64], from_zero: bool) -> Scale:
    limit = default_limit(values) or 1.0
    ends = (0.0, limit / 2, limit) if from_zero else (-limit, 0.0, limit)
    ticks = [(end, number(end, 2)) for end in ends]
    return Scale(label, SEQUENTIAL if from_zero else BLUE_TO_RED, ticks)


def _heatmap(
    values: NDArray[np.float64],
    scale: Scale,
    noun: str,
    ranking: _Ranking,
    test: pd.DataFrame | None,
    theme_sizes: pd.Series | None,
) -> Heatmap:
    rows = order = by_similarity(values).places
    caption = f"The top {len(rows):,} of {counted(len(ranking.order), 'set')} by {ranking.rule}."
    notes = None
    if test is not None:
        notes = Column("Adjusted p", "p", adjusted_p(test).iloc[rows])
        if theme_sizes is not None:
            order = order[np.argsort(theme_sizes.to_numpy()[order] == 0, kind="stable")]
            rows = theme_sizes.index.to_numpy()[order]
            pairs = zip(adjusted_p(test).iloc[rows], theme_sizes.iloc[order], strict=True)
            texts = [f"{p_text(p_value)}, {theme_size_text(size)}" for p_value, size in pairs]
            notes = Column("Adj. specific p, theme", "text", texts)
            caption = f"The top {counted(len(rows), 'theme')} by {ranking.rule}. {THEME_RULE}"
        caption += " Even on noise, sets chosen by a test would seem to differ."
    return Heatmap(
        "Scores of the top sets",
        f"{caption} Similar sets, and similar {noun}s within a group, are side by side.",
        rounded(values[order]),
        scale,
        [ranking.columns[0].values[row] for row in rows],
        row_links=rows.tolist(),
        notes=notes,
    )


def _marker_heatmap(
    values: NDArray[np.float64], scale: Scale, ranking: _Ranking, rows: Places
) -> Heatmap:
    columns = {column.label: column for column in ranking.columns}
    names, marked = (np.array(columns[one].values, object)[rows] for one in ("Set", "Marker of"))
    return Heatmap(
        "Markers of each group",
        f"Each group's best sets by AUC. {THEME_RULE} Cells get no p-values.",
        rounded(values),
        scale,
        names.tolist(),
        row_links=rows.tolist(),
        notes=Column("Marker of", "text", marked),
    )


def _volcano(test: pd.DataFrame, n_rows: int, theme_sizes: pd.Series | None) -> Plot:
    listed = test.iloc[:n_rows]
    effects = listed["effect"].to_numpy()
    heights = -np.log10(np.maximum(ranking_p(listed).to_numpy(), np.finfo(float).tiny))
    is_drawn = np.isfinite(effects) & np.isfinite(heights)
    up, down = _directions(listed).values()
    kinds = {
        NOT_CALLED if is_specific(test) else "not significant": (
            NOT_SIGNIFICANT_COLOR,
            ~(up | down),
        ),
        "down": (DOWN_COLOR, down),
        "up": (UP_COLOR, up),
    }
    series = []
    for name, (color, is_among) in kinds.items():
        rows = np.flatnonzero(is_among & is_drawn)
        series.append(
            Points(name, color, rounded(effects[rows]), rounded(heights[rows]), rows.tolist())
        )
    reach = float(np.abs(effects[is_drawn]).max(initial=0)) or 1
    # The axis reaches Bonferroni's bound at least, so that noise stays low on it.
    ceiling = float(heights[is_drawn].max(initial=np.log10(len(test) / FALSE_DISCOVERY_RATE)))
    named = np.flatnonzero(up | down)[:_SETS_NAMED]
    if theme_sizes is not None:
        named = theme_sizes.index[theme_sizes > 0].to_numpy()
    which = "each set" if n_rows == len(test) else f"each of the top {n_rows:,} sets only"
    return Plot(
        "Effect and evidence",
        f"A point for {which}, coloured at an adjusted {p_name(test)} up to "
        f"{FALSE_DISCOVERY_RATE}.",
        "Effect",
        f"\N{MINUS SIGN}log10 {p_name(test)}",
        (-reach, reach),
        (0, ceiling),
        series,
        named=named.tolist(),
    )
