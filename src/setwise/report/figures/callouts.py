"""Labels in a column beside a plot, each joined to its point."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.report.figures.sheet import FAINT_INK, Sheet
from setwise.report.figures.text import Ruler

LEADER = 14.0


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
