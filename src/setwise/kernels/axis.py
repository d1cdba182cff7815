"""Projection of 8 samples at a time on each set's axis."""

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import kernel
from setwise.kernels.lanes import LANES, load, spread, store
from setwise.kernels.scratch import empty, zeros

Array = NDArray[np.float64]


@kernel
def project_on_axes(
    block: Array,
    origin: Array,
    sd: Array,
    axis: Array,
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    squared_lengths: Array,
    alpha: Array,
    squared_distances: Array,
) -> None:
    """Fill in, as samples x sets, the place along each axis and the squared distance from it.

    `origin` is in the block's units; `axis` and the results are in standard deviations.
    """
    keep_loops_plain()
    tile, results = zeros((block.shape[1], LANES), np.float64), empty((2, LANES), np.float64)
    for row in range(len(tile)):
        for lane in range(len(block)):
            tile[row, lane] = (block[lane, row] - origin[row]) / sd[row]
    for index in range(len(offsets) - 1):
        own = range(np.uintp(offsets[index]), np.uintp(offsets[index + 1]))
        along = squares = spread(0.0)
        for at in own:
            gene = np.uintp(members[at])
            along = along + load(tile, gene) * spread(axis[gene])
        along = along / spread(squared_lengths[index])
        # A second pass, because Pythagoras would lose half the digits near the axis.
        for at in own:
            gene = np.uintp(members[at])
            off_axis = load(tile, gene) - along * spread(axis[gene])
            squares = squares + off_axis * off_axis
        store(results, 0, along)
        store(results, 1, squares)
        for lane in range(len(block)):
            alpha[lane, index], squared_distances[lane, index] = results[0, lane], results[1, lane]
