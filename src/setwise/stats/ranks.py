"""Each sample's ranking of its own genes, as groups of equal values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import slices
from setwise.engine.sample_blocks import Nonzeros
from setwise.kernels.lanes import LANES
from setwise.kernels.ranking import descending_runs
from setwise.kernels.sums import whole_sums
from setwise.kernels.ties import count_below, count_down_groups, group_equal, spread_groups


class Ranks:
    """The groups of all samples, end to end. Each sample's first group is its zeros.

    Attributes:
        values: By group; so are `sizes`, which are 0 for missing values, and the genes `below`.
        n_observed: By sample.
    """

    def __init__(self, nonzeros: Nonzeros, n_genes: int) -> None:
        values, self._genes, self._offsets = nonzeros
        self.n_genes, n_samples = n_genes, len(self._offsets) - 1
        table = np.zeros(2 << int(np.diff(self._offsets).max()).bit_length(), np.int32)
        self._group_of = np.empty(len(values), np.int32)
        self._starts = np.zeros(n_samples + 1, np.int64)
        bits = np.empty(len(values) + n_samples, np.uint64)
        sizes = np.empty(len(bits), np.int32)
        found = self._group_of, bits, sizes, self._starts
        group_equal(values.view(np.uint64), self._offsets, n_genes, table, *found)
        self.values = bits[: self._starts[-1]].view(np.float64)
        self.sizes = sizes[: self._starts[-1]]
        self.below, self.n_observed = np.empty_like(self.sizes), np.empty(n_samples, np.int64)
        order = descending_runs(self.values, self._starts)
        count_below(self.values, self.sizes, order, self._starts, self.below, self.n_observed)
        self.tiles = slices(n_samples, LANES)

    @property
    def doubled(self) -> NDArray[np.int32]:
        """By group: twice its average rank from the bottom, or 0 if it is missing."""
        return (2 * self.below + self.sizes + 1) * (self.sizes > 0)

    @property
    def zeros(self) -> NDArray[np.int64]:
        """By sample: the group of its zeros."""
        return self._starts[:-1]

    def to_groups(self, by_sample: NDArray[Any]) -> NDArray[Any]:
        return by_sample.repeat(np.diff(self._starts))

    def spread(self, by_group: NDArray[Any], samples: slice, tile: NDArray[Any]) -> None:
        """Fill a tile with a row per gene."""
        spread_groups(by_group, *self._of_tile(samples), tile)

    def count_down(self, tops: NDArray[np.uint32], samples: slice, tile: NDArray[Any]) -> None:
        """The same, with 2 less for each further gene of a group. `tops` are used up."""
        count_down_groups(tops, *self._of_tile(samples), tile)

    def sums(
        self, by_group: NDArray[Any], members: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Give samples x sets: the sum of whole numbers of at least 0 over each set's genes."""
        tile, whole = np.empty((self.n_genes, LANES), np.uint32), by_group.astype(np.uint32)
        sums = np.empty((len(self.n_observed), len(offsets) - 1))
        for samples in self.tiles:
            self.spread(whole, samples, tile)
            whole_sums(tile, members, offsets, sums[samples])
        return sums

    def _of_tile(self, samples: slice) -> tuple[Any, Any, Any, Any]:
        offsets = self._offsets[samples.start : samples.stop + 1]
        return self._group_of, self._genes, offsets, self._starts[samples]
