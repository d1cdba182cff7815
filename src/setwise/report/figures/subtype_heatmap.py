"""The heatmap of discovered subtypes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from setwise.docstrings import FIGURES, shared_args
from setwise.report.colors import symmetric_norm
from setwise.report.figures.heatmap import heatmap
from setwise.report.figures.sheet import Ruler
from setwise.report.ordering import groups
from setwise.subtypes.discovery import Subtypes

_LEVEL_COLORS = {"high": "#333333", "low": "#DDDDDD"}
_SET_WIDTH = 130.0


@shared_args(FIGURES)
def plot_subtypes(
    subtypes: Subtypes,
    *,
    limit: float | None = None,
    colors: Mapping[Any, Any] | None = None,
    title: str | None = None,
) -> Figure:
    """Draw the sets' genes x samples, ordered by subtype and then by cohort.

    Args:
        subtypes: The result of `discover_subtypes`.
        limit: The colours run from minus this to this. By default they cover 99% of the cells.
        colors: Subtype to colour.

    Returns:
        A matplotlib figure.

    Example:
        >>> subtypes = setwise.discover_subtypes(values, {"RAISED": sets["RAISED"]})
        >>> figure = setwise.plot_subtypes(subtypes)
    """
    rows = [(name, gene) for name, genes in subtypes.gene_sets.items() for gene in genes]
    sets, genes = map(list, zip(*rows, strict=True))
    values = subtypes.standardized[genes].T
    annotations = subtypes.to_frame()
    levels = {name: _LEVEL_COLORS for name in annotations.columns[2:]}
    has_cohorts = subtypes.cohorts.nunique() > 1
    shown = ["subtype", *levels, *["cohort"] * has_cohorts]
    by_mean = values.mean().fillna(0).to_numpy()
    return heatmap(
        values,
        color_label=f"z-score{' within the cohort' * has_cohorts}",
        norm=symmetric_norm(values, limit),
        annotations=annotations[shown],
        annotation_colors={"subtype": colors or {}, **levels},
        cluster_rows=False,
        cluster_columns=False,
        order_by=["subtype"],
        column_ranks=np.lexsort([by_mean, groups(subtypes.cohorts)[0]]).argsort().astype(float),
        row_notes=pd.DataFrame({"set": [Ruler().wrapped(name, _SET_WIDTH, 1) for name in sets]}),
        row_noun="gene",
        column_noun="sample",
        title=title,
        caption=[
            f"Each set splits {'each cohort' if has_cohorts else 'the samples'} in two by Ward's "
            "method. The subtypes are made from these genes, so they differ in them even in noise."
        ],
    )
