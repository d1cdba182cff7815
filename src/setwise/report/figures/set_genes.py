"""The genes behind one set's axis."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from setwise.projection.result import Projection
from setwise.report.levels import level_name
from setwise.report.names import readable_names, set_title
from setwise.report.projected import heatmap_by_class, one_set
from setwise.report.scales import symmetric_norm
from setwise.report.wording import percent
from setwise.validation import whole_number


def plot_set_genes(
    projection: Projection,
    gene_set: str,
    *,
    top: int = 50,
    annotate: str | Iterable[str] | None = None,
    samples: pd.DataFrame | None = None,
    colors: Mapping[Any, Any] | None = None,
    gene_names: Any = None,
    title: str | None = None,
) -> Figure:
    """Draw one set's standardised genes, from the largest share of the axis down.

    Args:
        projection: The result of `project`.
        gene_set: The set's name.
        top: How many genes to show at most.
        annotate: Sample columns to show as coloured strips, besides the classes.
        samples: A table with `sample_id`, joined by id, that adds to `projection.samples`.
        colors: Class to colour.
        gene_names: A mapping or Series of gene id to label, such as its symbol.
        title: By default, the set's description and name.
    """
    shown = one_set(projection, gene_set)
    ranked = shown.axis_shares.sort_values("share", ascending=False, kind="stable")
    genes = ranked.head(whole_number("top", top, 1))
    values = shown.standardised(gene_set)[list(genes["gene_id"])].T
    notes = {
        "share of axis": [percent(share) for share in genes["share"]],
        "shift": [f"{shift:+.2f}".replace("-", "\N{MINUS SIGN}") for shift in genes["difference"]],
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
        color_label="Dataset, z-scored by gene",
        # Blue and orange stand for the classes.
        cmap="PRGn_r",
        norm=symmetric_norm(values),
        row_notes=pd.DataFrame(notes),
        row_noun="gene",
        title=set_title(gene_set, shown.gene_sets) if title is None else title,
        caption=caption,
    )
