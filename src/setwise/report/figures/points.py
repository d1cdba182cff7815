"""Points of a scatter plot: their style, their jitter and their labels."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.report.figures.sheet import FAINT_INK, Ruler, Sheet

LEADER = 14.0


def dot(color: Any, crowd: int = 1) -> dict[str, Any]:
    """Give the style of a point, which is smaller in a larger crowd."""
    size = 5 if crowd <= 30 else 3.5 if crowd <= 200 else 2
    return {"marker": "o", "color": color, "markersize": size, "markeredgewidth": 0, "alpha": 0.8}


def jitter(positions: NDArray[np.intp]) -> NDArray[np.float64]:
    """Steps of the golden ratio fill a band evenly, and alike in every run."""
    return ((positions * 0.6180339887 + 0.5) % 1 - 0.5) * 0.4


def draw_callouts(
    sheet: Sheet, ruler: Ruler, labels: Any, spots: Any, edge: float, outward: int, height: float
) -> None:
    """Stack the labels right of `edge` if `outward` is 1, or left of it if -1."""
    if not len(labels):
        return
    x, sizes = edge + outward * LEADER, np.array([ruler.height(text) + 2 for text in labels])
    order = np.argsort(spots[:, 1], kind="stable")
    wanted = spots[order, 1]
    # Two leaders that cross are shorter once their labels swap, so swapping untangles them.
    for _ in range(len(labels)):
        ys, before = _stacked(wanted, sizes[order], height), order.copy()
        lengths = np.hypot(spots[:, :1] - x, spots[:, 1:] - ys)
        for a, b in combinations(range(len(order)), 2):
            i, j = order[a], order[b]
            if lengths[i, b] + lengths[j, a] < lengths[i, a] + lengths[j, b] - 1e-6:
                order[a], order[b] = j, i
        if (order == before).all():
            break
    ys = _stacked(wanted, sizes[order], height)
    for y, label in zip(ys, labels[order], strict=True):
        sheet.text(x, y, label, "left" if outward > 0 else "right", ruler=ruler, gid="hit label")
    leaders = [[spot, (x - 2 * outward, y)] for spot, y in zip(spots[order], ys, strict=True)]
    sheet.lines(leaders, "leaders", FAINT_INK, 0.3)


def _stacked(wanted: Any, sizes: Any, height: float) -> NDArray[np.float64]:
    """Move boxes, given from the top down, so that they do not overlap and stay within `height`."""
    above = np.cumsum(sizes) - sizes
    shifts = wanted - sizes / 2 - above
    # Halfway between pushing a crowd down and pushing it up.
    slack = (np.maximum.accumulate(shifts) + np.minimum.accumulate(shifts[::-1])[::-1]) / 2
    return np.clip(slack, 0, height - sizes.sum() - 2) + above + sizes / 2
