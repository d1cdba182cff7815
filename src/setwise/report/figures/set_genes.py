"""The heatmap of one set's genes, in a comparison or a projection."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from setwise.data.samples import sample_column
from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted
from setwise.projection.result import Projection
from setwise.report.colors import symmetric_norm, with_defaults
from setwise.report.compared import NOT_CALLED, one_group, samples_by_contrast
from setwise.report.figures.heatmap import heatmap
from setwise.report.figures.projection_heatmap import heatmap_by_class
from setwise.report.findings import adjusted_p, contrast_of, p_text
from setwise.report.projected import one_set
from setwise.report.wording import (
    check_one_set,
    level_name,
    listed,
    percent,
    readable_names,
    set_title,
    signed,
)
from setwise.validation import whole_number
from setwise.workflows.comparison import FALSE_DISCOVERY_RATE, Comparison, differs, stands_out


@shared_args(FIGURES)
def plot_set_genes(
    projection: Comparison | Projection,
    gene_set: str,
    *,
    top: int = 50,
    annotate: str | Iterable[str] | None = None,
    samples: pd.DataFrame | None = None,
    colors: Mapping[Any, Any] | None = None,
    gene_names: Any = None,
    title: str | None = None,
) -> Figure:
    """Draw one set's standardised genes across the samples.

    Args:
        projection: The result of `compare`, whose genes are ordered by their own test; or of
            `project`, whose genes are ordered by their share of the axis.
        gene_set: The set's name.
        top: How many genes to show at most.
        annotate: Sample columns to show as coloured strips, besides the factor tested or the
            classes. For a comparison, by default the rest of its design.
        samples: A table with `sample_id`, joined by id, that adds to the result's own.
        colors: Level of the factor tested, or class, to colour.
        gene_names: A mapping or Series of gene id to label, such as its symbol.
        title: By default, the set's description and name.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_set_genes(comparison, "RAISED")
    """
    if not isinstance(projection, Comparison | Projection):
        raise TypeError(
            "the result must be a Projection or a Comparison, as project() and compare() give, "
            f"not {type(projection).__name__}"
        )
    check_one_set(gene_set)
    options = gene_set, whole_number("top", top, 1), annotate, samples, colors, gene_names, title
    if isinstance(projection, Comparison):
        return _compared_genes(one_group(projection), *options)
    return _projected_genes(projection, *options)


def _style(values: pd.DataFrame) -> dict[str, Any]:
    return {
        "color_label": "Expression, z-scored by gene",
        # Blue and orange stand for the classes.
        "cmap": "PRGn_r",
        "norm": symmetric_norm(values),
        "row_noun": "gene",
    }


def _compared_genes(
    comparison: Comparison,
    gene_set: str,
    top: int,
    annotate: Any,
    samples: pd.DataFrame | None,
    colors: Any,
    gene_names: Any,
    title: str | None,
) -> Figure:
    every = comparison.values_of(gene_set)
    tests = comparison.genes.reindex(every.columns)
    shown = _most_significant(tests, every.isna().any(), top)
    values = every[shown.index]
    # A constant gene is exactly 0, or its rounding errors would be blown up into a pattern.
    varies = values.max() > values.min()
    values = ((values - values.mean()) * varies / values.std().where(varies, 1)).T

    table, columns, own_colors = samples_by_contrast(comparison, samples)
    if annotate is not None:
        columns = listed([*columns[:1], *listed(annotate)])
    notes = {"adj. p": shown["adjusted_p_value"].map(p_text)}
    if "effect" in shown:
        notes = {"effect (log₂)": shown["effect"].map(signed, "ignore").fillna(""), **notes}
    sets = comparison.scores.gene_sets
    return heatmap(
        values.set_axis(readable_names(values.index, gene_names)),
        annotations=pd.DataFrame(
            {name: sample_column(table, name) for name in columns}, table.index
        ),
        annotation_colors=with_defaults(colors and {columns[0]: colors}, own_colors, columns),
        order_by=columns,
        cluster_rows=False,
        cluster_columns=False,
        row_notes=pd.DataFrame(notes),
        column_noun="sample",
        title=set_title(gene_set, sets) if title is None else title,
        caption=_caption(comparison.table.loc[[gene_set]], tests, shown),
        **_style(values),
    )


def _most_significant(tests: pd.DataFrame, has_gaps: pd.Series, top: int) -> pd.DataFrame:
    """Choose genes by their p-values, and order them by their statistic, so up before down."""
    ranked = tests.sort_values("p_value", kind="stable")
    # A gene that one group lacks has no test, yet may be the finding. Such genes get some rows.
    absent = tests[tests["p_value"].isna() & has_gaps].head(top // 3)
    chosen = pd.concat([ranked.drop(absent.index).head(top - len(absent)), absent])
    return chosen.sort_values("t" if "t" in tests else "F", ascending=False, kind="stable")


def _caption(own: pd.DataFrame, tests: pd.DataFrame, shown: pd.DataFrame) -> list[str]:
    """`own` is the set's row of the comparison's table."""
    hits, call = tests[differs(tests)], "called" if stands_out(own).item() else NOT_CALLED
    directions = ""
    if "effect" in hits and len(hits):
        directions = f" ({(hits['effect'] > 0).sum():,} up, {(hits['effect'] < 0).sum():,} down)"
    caption = [
        f"Test of {contrast_of(own)}.",
        f"The set is {call} (adjusted specific p {p_text(adjusted_p(own).item())}).",
        f"Genes at adjusted p ≤ {FALSE_DISCOVERY_RATE}: "
        f"{len(hits):,} of {len(tests):,}{directions}.",
    ]
    if len(shown) < len(tests):
        caption.append(f"Shown: the {shown['p_value'].count():,} with the smallest p-values.")
    if n_untested := tests["p_value"].isna().sum():
        caption.append(
            f"Missing or constant values leave {counted(n_untested, 'gene')} untested "
            f"({shown['p_value'].isna().sum():,} shown)."
        )
    return caption


def _projected_genes(
    projection: Projection,
    gene_set: str,
    top: int,
    annotate: Any,
    samples: pd.DataFrame | None,
    colors: Any,
    gene_names: Any,
    title: str | None,
) -> Figure:
    shown = one_set(projection, gene_set)
    ranked = shown.axis_shares.sort_values("share", ascending=False, kind="stable")
    genes = ranked.head(top)
    values = shown.standardised(gene_set)[list(genes["gene_id"])].T
    notes = {
        "share of axis": [percent(share) for share in genes["share"]],
        "shift": [signed(shift) for shift in genes["difference"]],
    }
    caption = [
        f"The shift is {level_name(shown.test)} minus {level_name(shown.reference)}, in standard "
        "deviations. A gene's share is its part of the sum of squared shifts."
    ]
    if len(shown.undefined):
        caption.append("This set has no axis: its centroids coincide.")
    if len(genes) < len(ranked):
        caption.append(
            f"Shown: {len(genes):,} of {len(ranked):,} genes, with "
            f"{percent(genes['share'].sum(skipna=False))} of the axis."
        )
    return heatmap_by_class(
        shown,
        values.set_axis(readable_names(values.index, gene_names)),
        samples,
        annotate,
        colors,
        row_notes=pd.DataFrame(notes),
        **_style(values),
        title=set_title(gene_set, shown.gene_sets) if title is None else title,
        caption=caption,
    )
