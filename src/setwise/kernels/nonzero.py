"""Moving nonzero values between layouts. NaN counts as nonzero.

*Runs* are lists end to end: run `i` is `values[offsets[i]:offsets[i + 1]]`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import kernel
from setwise.kernels.scratch import empty, zeros

Offsets = NDArray[np.int64]
_REMEMBERED_COUNTS = 64


@kernel
def select_dense(
    block: NDArray[np.float64], values: NDArray[np.float64], genes: NDArray[Any], offsets: Offsets
) -> None:
    """Fill in a run of nonzero values and of their genes for each sample. Leave a spare place."""
    count = np.uintp(0)
    for sample in range(block.shape[0]):
        for gene in range(block.shape[1]):
            values[count], genes[count] = block[sample, gene], gene
            count += np.uintp(block[sample, gene] != 0)
        offsets[sample + 1] = count


@kernel
def select_sparse(
    data: NDArray[Any],
    indices: NDArray[Any],
    starts: Offsets,
    gene_of: NDArray[np.int32],
    values: NDArray[np.float64],
    genes: NDArray[np.int32],
    offsets: Offsets,
) -> None:
    """The same from a CSR matrix, of whose columns those with a gene of -1 are not used."""
    count = np.uintp(0)
    for sample in range(len(starts) - 1):
        for at in range(np.uintp(starts[sample]), np.uintp(starts[sample + 1])):
            gene = gene_of[np.uintp(indices[at])]
            values[count], genes[count] = data[at], gene
            count += np.uintp((gene >= 0) & (data[at] != 0))
        offsets[sample + 1] = count


@kernel
def regroup_by_column(
    data: NDArray[Any], indices: NDArray[Any], offsets: Offsets, values: NDArray[Any]
) -> int:
    """Fill in a run of nonzero values for each column, in the order of the rows.

    `offsets` starts as zeros. Gives the number of values.
    """
    keep_loops_plain()
    for at in range(len(data)):
        offsets[np.uintp(indices[at] + 1)] += data[at] != 0
    cursors = empty((len(offsets),), np.uint32)
    for column in range(len(offsets) - 1):
        cursors[column] = offsets[column]
        offsets[column + 1] += offsets[column]
    for at in range(len(data)):
        if data[at] != 0:
            own = np.uintp(indices[at])
            values[cursors[own]] = data[at]
            cursors[own] += 1
    return offsets[-1]


@kernel
def transpose_runs(source: NDArray[Any], lengths: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy a grid of runs, laid out row by row, so that they are laid out column by column."""
    cursors = zeros((len(lengths),), np.int64)
    for row in range(1, len(cursors)):
        cursors[row] = cursors[row - 1]
        for column in range(lengths.shape[1]):
            cursors[row] += lengths[row - 1, column]
    filled = 0
    for column in range(lengths.shape[1]):
        for row in range(len(cursors)):
            origin, destination = source[cursors[row] :], target[filled:]
            for step in range(lengths[row, column]):
                destination[step] = origin[step]
            filled += lengths[row, column]
            cursors[row] += lengths[row, column]


@kernel
def log_shares(counts: NDArray[Any], offsets: Offsets, scale: float, logs: NDArray[Any]) -> None:
    """Fill in log(1 + scale * count / total) for runs of counts. Missing counts stay missing."""
    known = np.empty(_REMEMBERED_COUNTS)
    for run in range(len(offsets) - 1):
        own, own_logs = counts[offsets[run] : offsets[run + 1]], logs[offsets[run] :]
        total = 0.0
        for at in range(len(own)):
            total += own[at] if own[at] > 0 else 0
        factor = scale / total if total else 0.0
        for small in range(_REMEMBERED_COUNTS):
            known[small] = math.log1p(small * factor)
        for at in range(len(own)):
            count = np.float64(own[at])
            is_known = 0 <= count < _REMEMBERED_COUNTS and count == np.floor(count)
            own_logs[at] = known[np.uintp(count)] if is_known else math.log1p(count * factor)
