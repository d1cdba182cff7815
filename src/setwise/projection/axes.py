"""Each set's axis from one class's centroid to the other's: fitted once, then applied to blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.engine.blocks import cached_slices, map_blocks, slices
from setwise.kernels.axis import Array, project_on_axes
from setwise.kernels.lanes import LANES

# Distances below this many standard deviations are rounding.
_NEGLIGIBLE = 1e-10


@dataclass(frozen=True, eq=False)
class Axes:
    """By gene, the reference's mean, the cohort's spread, and the classes' `difference` in it."""

    origin: Array
    sd: Array
    difference: Array
    members: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @cached_property
    def squared_lengths(self) -> Array:
        """By set, NaN where the centroids coincide."""
        squares = np.add.reduceat(np.square(self.difference)[self.members], self.offsets[:-1])
        return np.where(squares > _NEGLIGIBLE**2, squares, np.nan)

    def place(self, block: Array, alpha: Array, off_axis: Array) -> None:
        """Fill in a block's place along each axis, and its squared distance from that line."""
        fitted = self.origin, self.sd, self.difference, self.members, self.offsets
        for rows in slices(len(block), LANES):
            project_on_axes(block[rows], *fitted, self.squared_lengths, alpha[rows], off_axis[rows])
        off_axis[off_axis < _NEGLIGIBLE**2] = 0

    def place_all(self, dataset: Dataset, n_threads: int) -> tuple[Array, Array]:
        shape = dataset.n_samples, len(self.offsets) - 1
        alpha, off_axis = np.empty(shape), np.empty(shape)
        map_blocks(
            lambda rows: self.place(dataset.sample_block(rows), alpha[rows], off_axis[rows]),
            cached_slices(dataset.n_samples, dataset.n_genes, LANES),
            n_threads,
            "Projecting",
        )
        return alpha, off_axis

    def beta(self, off_axis: Array) -> Array:
        return np.sqrt(off_axis) / np.diff(self.offsets)

    def squared_distances(self, alpha: Array, off_axis: Array) -> tuple[Array, Array]:
        """To the centroids at 0 and at 1, in squared lengths of the axis."""
        aside = off_axis / self.squared_lengths
        return aside + np.square(alpha), aside + np.square(1 - alpha)


def centre_and_spread(beta: Array) -> tuple[Array, Array]:
    centre, spread = beta.mean(axis=0), beta.std(axis=0, ddof=1)
    # Where all are equally far from the axis, as with one gene, nobody stands out.
    return centre, np.where(spread > _NEGLIGIBLE * centre, spread, np.inf)


def held_out(alpha: Array, squared_distance: Array) -> Array:
    """Give alpha for the samples of the class at 0, from a centroid that leaves each one out.

    `squared_distance` is to their own centroid, in squared lengths of the axis. Leaving a sample
    out moves the centroid straight away from it, so nothing else is needed.
    """
    n_others = len(alpha) - 1
    if not n_others:
        return np.full(alpha.shape, np.nan)
    squared_length = 1 + (2 * alpha + squared_distance / n_others) / n_others
    along = (1 + 1 / n_others) * (alpha + squared_distance / n_others)
    # Found by subtraction, a length of zero keeps more rounding than the others do.
    return along / np.where(squared_length > _NEGLIGIBLE, squared_length, np.nan)
