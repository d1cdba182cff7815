"""The view of a projection, alone or as the pipeline's result."""

import numpy as np
from numpy.typing import NDArray

from setwise.messages import counted
from setwise.projection.result import GsepdResult, Projection
from setwise.report.colors import (
    ALPHA_DARKENING,
    ALPHA_RANGE,
)
from setwise.report.findings import p_text
from setwise.report.html.left_out import left_out_of, set_titles
from setwise.report.html.methods import projection_methods
from setwise.report.html.parts import (
    HEATMAP_ROWS,
    Places,
    evenly_drawn,
    leading_sets,
    naming_columns,
    set_details,
    set_table,
    shown_samples,
    subset_notice,
)
from setwise.report.html.placements import placement_findings, placement_plot
from setwise.report.html.view import (
    Column,
    Heatmap,
    LeftOut,
    Plot,
    Room,
    Scale,
    View,
    by_reason,
    rounded,
)
from setwise.report.projected import (
    NEITHER,
    NOISE_WARNING,
    classes_and_colors,
    like_neither,
    sets_with_same_genes,
)
from setwise.report.wording import (
    condition_name,
    in_a_row,
    level_name,
    number,
    percent,
    readable_names,
)
from setwise.workflows.comparison import FALSE_DISCOVERY_RATE, stands_out

_RULE = "how well they separate the two classes"
_HELD_OUT = "Held-out accuracy"
_STRAYS_NAMED = 3


def projection_view(result: GsepdResult | Projection, room: Room) -> View:
    pipeline = result if isinstance(result, GsepdResult) else None
    projection = result.projection if isinstance(result, GsepdResult) else result
    ranked = projection.ranked_sets
    order = projection.alpha.columns.get_indexer(ranked)
    is_neither = like_neither(projection)
    columns = _columns(projection, pipeline, order)
    columns.append(_strays(projection, is_neither[:, order]))
    n_rows, labels = room.n_rows(columns), columns[0].values
    rows = _distinct_rows(projection, ranked[:n_rows])

    classes, palette = classes_and_colors(projection, None)
    drawn = evenly_drawn(len(classes), room.n_samples, [classes])
    alphas = projection.alpha.to_numpy()[np.ix_(drawn, order[rows])]
    drawn = drawn[np.argsort(alphas.sum(axis=1), kind="stable")]
    colors = [palette[level] for level in palette if (classes == level).any()]

    layers = {
        "Alpha": projection.alpha.to_numpy(),
        "Held-out alpha": projection.held_out_alpha.to_numpy(),
        "Beta z": projection.beta_z.to_numpy(),
    }
    differences = projection.axis_shares.drop_duplicates("gene_id").set_index("gene_id")
    details = set_details(
        projection.gene_sets,
        order[:n_rows],
        layers,
        drawn,
        room,
        differences["difference"],
        marks=is_neither,
        mark_label=NEITHER,
    )
    ends = _ends(projection)
    headline, findings = _summary(projection, pipeline), []
    figures: list[Heatmap | Plot] = []
    if rows:
        top = projection.select([ranked[row] for row in rows])
        findings = [f"{headline}.", *placement_findings(top, ends)]
        findings += leading_sets("Best separating", [labels[row] for row in rows])
        headline = _best_set(top, labels[rows[0]])
        figures = [
            _heatmap(top, len(ranked), labels, rows, drawn),
            placement_plot(top, ends, drawn),
        ]
    return View(
        subject="Samples between two conditions",
        headline=headline,
        findings=findings + _verdict(projection),
        table=set_table(columns, n_rows, details, _RULE),
        figures=figures,
        methods=projection_methods(projection, pipeline),
        settings={**result.settings, "outlier_thresholds": projection.outlier_thresholds},
        samples=shown_samples(projection.alpha.index, [classes], drawn, colors),
        details=details,
        cautions=[
            *_doubt(projection),
            *(pipeline.advice if pipeline else []),
            *subset_notice(len(drawn), len(classes)),
        ],
        left_out=_left_out(projection, pipeline),
    )


def _left_out(projection: Projection, pipeline: GsepdResult | None) -> list[LeftOut]:
    sets, undefined = projection.gene_sets, projection.undefined
    titles = readable_names(undefined.index, sets)
    groups = by_reason("set", titles, "no axis, as " + undefined)
    if not pipeline:
        return groups + left_out_of(projection)
    descriptions = pipeline.enrichment["description"].to_dict()
    accounted = [*sets, *projection.left_out_sets["gene_set"]]
    rest = pipeline.enrichment.index.difference(accounted, sort=False)
    limit = pipeline.settings["max_enrichment_p"]
    reason = f"not enriched in differential genes (adjusted p above {limit:g})"
    groups += by_reason("set", set_titles(rest, sets, descriptions), [reason] * len(rest))
    return groups + left_out_of(projection, descriptions)


def _ends(projection: Projection) -> tuple[str, str]:
    factor = projection.classes.name
    return condition_name(factor, projection.reference), condition_name(factor, projection.test)


def _summary(projection: Projection, pipeline: GsepdResult | None) -> str:
    (reference, test), n_sets = _ends(projection), len(projection.gene_sets)
    if not pipeline:
        samples = counted(len(projection.samples), "sample")
        return f"{samples} placed between {reference} and {test} in {counted(n_sets, 'set')}"
    up, down = ((pipeline.genes["call"] == call).sum() for call in ("up", "down"))
    return (
        f"{counted(up, 'gene')} higher and {down:,} lower with {test} than with {reference}; "
        f"{n_sets:,} of {counted(pipeline.n_eligible, 'eligible set')} enriched in these"
    )


def _best_set(top: Projection, label: str) -> str:
    (reference, test), best = _ends(top), top.segregation.iloc[0]
    doubt = "" if stands_out(top.segregation).iloc[0] else ", but not significantly"
    return (
        f"{label} best separates {test} from {reference}{doubt} (held-out accuracy "
        f"{percent(best['held_out_accuracy'])}, adjusted p {p_text(best['adjusted_p_value'])})"
    )


def _doubt(projection: Projection) -> list[str]:
    table = projection.segregation
    if table.empty or stands_out(table).any():
        return []
    doubt = (
        "No set separates the two classes significantly: the smallest adjusted p is "
        f"{p_text(table['adjusted_p_value'].min())}. The order of the sets, and where samples lie "
        "in them, may be chance."
    )
    if np.isclose(table["v_measure"], 1).any():
        least = p_text(projection.smallest_p_value)
        doubt += f" With so few samples, even a perfect split has p = {least} before adjustment."
    return [doubt]


def _strays(projection: Projection, is_neither: NDArray[np.bool_]) -> Column:
    ids = projection.alpha.index.astype(str).to_numpy()
    names = [in_a_row(ids[own], _STRAYS_NAMED) for own in is_neither.T]
    return Column(
        "Like neither", "text", names, "Samples far from both classes and all between", menu=""
    )


def _verdict(projection: Projection) -> list[str]:
    table = projection.segregation
    if table["held_out_accuracy"].isna().all():
        return []
    n_exact = np.isclose(table["v_measure"], 1).sum()
    return [
        f"An unsupervised clustering finds the two classes exactly in {n_exact:,} of "
        f"{counted(len(table), 'set')}; {stands_out(table).sum():,} have an adjusted p up to "
        f"{FALSE_DISCOVERY_RATE}.",
        f"Mean held-out accuracy is {percent(table['held_out_accuracy'].mean())}. It is 50% by "
        "chance, and is flattered where the sets were chosen on these samples.",
    ]


def _distinct_rows(projection: Projection, ranked: list[str]) -> list[int]:
    """Give the ranks of the best sets that have an axis and genes of their own."""
    if not ranked:
        return []
    undefined, rank_of = projection.undefined.index, {name: n for n, name in enumerate(ranked)}
    firsts = (names[0] for names in sets_with_same_genes(projection, ranked))
    return [rank_of[name] for name in firsts if name not in undefined][:HEATMAP_ROWS]


def _columns(projection: Projection, pipeline: GsepdResult | None, order: Places) -> list[Column]:
    table = projection.segregation.iloc[order]
    columns = naming_columns(projection.gene_sets, order)
    if pipeline:
        about = pipeline.ranking.loc[table.index]
        # In a menu, "all" is every row.
        lists = about["enriched_in"].astype(str).replace("all", "combined")
        columns += [
            Column(
                "Enriched in",
                "text",
                lists,
                "The differential genes: up, down, or the two combined",
            ),
            Column(
                "Enrichment p", "p", about["enrichment_p"], "Adjusted within that list of genes"
            ),
        ]
    return [
        *columns,
        Column(
            "V-measure",
            "number",
            table["v_measure"],
            "1 if unsupervised clustering finds the classes",
        ),
        Column("Adjusted p", "p", table["adjusted_p_value"], "Of the V-measure"),
        Column(_HELD_OUT, "percent", table["held_out_accuracy"], "50% by chance"),
        Column("Separation", "number", table["separation"], "The axis's length over the scatter"),
    ]


def _heatmap(
    shown: Projection, n_sets: int, labels: list[str], rows: list[int], drawn: Places
) -> Heatmap:
    ends, palette = (shown.reference, shown.test), classes_and_colors(shown, None)[1]
    low, high = (palette[end] for end in ends)
    ticks = {value: number(value) for value in ALPHA_RANGE}
    ticks |= {place: f"{place}: {level_name(end)}" for place, end in enumerate(ends)}
    return Heatmap(
        "Where each sample lies",
        f"The top {len(rows):,} of {counted(n_sets, 'set')} by {_RULE}; sets with the same "
        f"genes are drawn once. {NOISE_WARNING} The smallest p-value that these class sizes allow "
        f"is {p_text(shown.smallest_p_value)}.",
        rounded(shown.alpha.to_numpy()[drawn].T),
        Scale(
            "Alpha", [_darkened(low), low, "#F7F7F7", high, _darkened(high)], sorted(ticks.items())
        ),
        [labels[row] for row in rows],
        row_links=rows,
        notes=Column(_HELD_OUT, "percent", shown.segregation["held_out_accuracy"]),
        marks=np.ascontiguousarray(like_neither(shown)[drawn].T, dtype=np.uint8),
        mark_label=NEITHER,
    )


def _darkened(color: str) -> str:
    return "#" + bytes(round(ALPHA_DARKENING * part) for part in bytes.fromhex(color[1:])).hex()
