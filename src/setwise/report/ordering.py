"""The order in which to draw things: a column's levels, and a matrix's rows by similarity."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Batches and doses are often numbers.
_MOST_NUMBERED_GROUPS = 6
# Clustering holds every pair's distance twice: 200 MB at this size.
MOST_CLUSTERED = 5_000


def is_continuous(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and column.nunique() > _MOST_NUMBERED_GROUPS


def _reading_order(level: Any) -> list[Any]:
    parts = re.split(r"(\d+)", str(level).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def groups(column: pd.Series) -> tuple[NDArray[np.intp], list[Any]]:
    """Give each sample's group number, and the levels. Missing values come after the last level.

    A categorical keeps its order, numbers ascend, and text is sorted with "d2" before "d10".
    """
    is_text = column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype)
    codes, levels = pd.factorize(column, sort=not is_text)
    order = list(range(len(levels)))
    if is_text:
        order.sort(key=lambda code: _reading_order(levels[code]))
    return np.append(np.argsort(order), len(order))[codes].astype(np.intp), list(levels[order])


@dataclass(frozen=True)
class Ordering:
    """`places` lists the rows in the order to draw. `tree` is scipy's linkage matrix, if any."""

    places: NDArray[np.intp]
    tree: NDArray[np.float64] | None = None

    def branches(self) -> NDArray[np.float64]:
        """Give four (along, height) corners for each merge, both on a scale of 0 to 1."""
        assert self.tree is not None
        n = len(self.places)
        along, height = ((np.argsort(self.places) + 0.5) / n).tolist(), [0.0] * n
        corners, tallest = [], self.tree[-1, 2] or 1
        for (a, b), distance in zip(self.tree[:, :2].astype(int), self.tree[:, 2], strict=True):
            top = distance / tallest
            corners.append(
                [(along[a], height[a]), (along[a], top), (along[b], top), (along[b], height[b])]
            )
            along.append((along[a] + along[b]) / 2)
            height.append(top)
        return np.array(corners)


def by_similarity(values: NDArray[np.float64]) -> Ordering:
    """Cluster rows by Ward's method, or past the limit sort them on their first principal axis.

    For this purpose only, a missing value counts as its column's mean.
    """
    if len(values) < 3:
        return Ordering(np.arange(len(values)))
    is_known = np.isfinite(values)
    means = np.where(is_known, values, 0).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
    centred = np.where(is_known, values - means, 0)
    if len(values) > MOST_CLUSTERED:
        return Ordering(np.argsort(_first_component(centred), kind="stable"))
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import pdist

    tree = linkage(pdist(centred), "ward")
    return Ordering(leaves_list(tree), tree)


def _first_component(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    """Power iteration needs no square matrix, and a picture needs no more precision."""
    component = centred[:, np.argmax(centred.var(axis=0))]
    for _ in range(30):
        component = centred @ (component @ centred)
        component /= np.linalg.norm(component) or 1
    return component
