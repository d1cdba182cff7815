"""Sharing out a page's bytes, so that it can be sent by mail whatever the size of the results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from setwise.report.html.view import Column

# The rest of 10 MB is for the scripts, the prose and what estimates miss.
_PAGE_BYTES = 8_500_000
_TABLE_SHARE, _DETAILS_SHARE = 0.35, 0.45
_MOST_SAMPLES, _HEATMAP_BYTES_PER_SAMPLE = 2_000, 400
# In JSON, with the comma.
ROUNDED_BYTES, INDEX_BYTES = 9, 6
_NUMBER_BYTES = {"count": 6, "number": 12, "percent": 11, "p": 21}


@dataclass(frozen=True)
class Room:
    """What one of a page's `n_views` may hold. Rows come in order of importance."""

    n_views: int

    @property
    def n_samples(self) -> int:
        rest = self._bytes(1 - _TABLE_SHARE - _DETAILS_SHARE)
        return min(_MOST_SAMPLES, max(int(rest / _HEATMAP_BYTES_PER_SAMPLE), 2))

    def n_rows(self, columns: Sequence[Column]) -> int:
        # A row also has a point in a plot.
        costs = np.full(len(columns[0].values), 2 * ROUNDED_BYTES + INDEX_BYTES)
        for column in columns:
            if column.style == "text":
                costs += np.array([len(text.encode()) + 3 for text in column.values], int)
            else:
                costs += _NUMBER_BYTES[column.style]
        return self._n_fitting(costs, _TABLE_SHARE)

    def n_details(self, costs: ArrayLike) -> int:
        """`costs` are each row's bytes."""
        return self._n_fitting(costs, _DETAILS_SHARE)

    def _bytes(self, share: float) -> float:
        return share * _PAGE_BYTES / self.n_views

    def _n_fitting(self, costs: ArrayLike, share: float) -> int:
        return int(np.count_nonzero(np.cumsum(costs) <= self._bytes(share)))
