"""The walk behind one score."""

import numpy as np
from matplotlib.figure import Figure

from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted
from setwise.report.colors import (
    UP_COLOR,
)
from setwise.report.figures.sheet import GAP, INK, LINE, Sheet, round_numbers
from setwise.report.findings import score_name
from setwise.report.wording import number, set_title
from setwise.scores.walk import Walk

_WIDTH, _HEIGHT = 340.0, 190.0
_LEADING, _OTHER = UP_COLOR, "#8A8A8A"
_GENES_NAMED = 25
_FROM = {"gsva": "from the highest and the lowest point", "ssgsea": "from the sum of all heights"}


@shared_args(FIGURES)
def plot_walk(walk: Walk, *, title: str | None = None) -> Figure:
    """Draw a set's running sum along one sample's ranking, with a tick for each of its genes.

    Args:
        walk: The result of `PathwayScorer.explain`.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure = setwise.plot_walk(scorer.explain(values.loc["s1"], "RAISED"))
    """
    steps, edge, sheet = walk.steps, walk.leading_edge, Sheet()
    heights, members = np.r_[0, steps["height"]], steps[steps["is_member"]]
    span = np.ptp(heights)
    axes = sheet.axes(_WIDTH, _HEIGHT)
    axes.set_xlim(-0.01 * len(steps), 1.01 * len(steps))
    floor = heights.min() - 0.2 * span
    sheet.y_axis(axes, floor, heights.max() + 0.05 * span, "Running sum", _HEIGHT)
    ranks = [rank for rank in round_numbers(0, len(steps)) if rank.is_integer()]
    labels = [f"{rank:,.0f}" for rank in ranks]
    sheet.ticks(axes.xaxis, ranks, labels)
    sheet.reserve(0, _HEIGHT, _WIDTH + sheet.plain.widest(labels) / 2, LINE + GAP)
    order = "against the cohort" if walk.method == "gsva" else "in the sample"
    label = f"Genes, from the highest {order} to the lowest"
    sheet.text(_WIDTH / 2, _HEIGHT + LINE + 2 * GAP, label, "center", "top", gid="x label")

    axes.axhline(0, color="#DDDDDD", linewidth=0.6, zorder=0)
    axes.plot(heights, color=INK, linewidth=1, gid="walk")
    axes.vlines(walk.peak, 0, heights[walk.peak], _LEADING, "dashed", linewidth=0.8, gid="peak")
    colors = np.where(members["gene_id"].isin(edge), _LEADING, _OTHER).tolist()
    ends = floor + 0.03 * span, floor + 0.14 * span
    axes.vlines(members.index, *ends, colors, linewidth=0.6, gid="members")

    more = f" and {len(edge) - _GENES_NAMED:,} more" if len(edge) > _GENES_NAMED else ""
    caption = [
        f"Sample {walk.sample_id}: {score_name(walk.method)} {number(walk.score, 3)},",
        f"{_FROM[walk.method]}.",
        "The dashed line is the walk's farthest point from zero.",
        f"Ticks mark the set's {counted(len(members), 'gene')}, and red ones its leading edge: "
        f"{', '.join(edge[:_GENES_NAMED])}{more}.",
    ]
    name = set_title(walk.gene_set, {walk.gene_set: walk.description})
    return sheet.finish(name if title is None else title, caption)
