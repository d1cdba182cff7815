"""Sort every lane of a tile at once, with Batcher's networks of minima and maxima.

Runs of RUN rows are sorted and merged in registers. A network stays a sorting network when its
elements are sorted runs and its comparisons merge two of them (Knuth, TAOCP vol. 3, 5.3.4).
"""

from collections.abc import Iterator
from typing import Any

from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from setwise.kernels.jit import kernel
from setwise.kernels.lanes import RANK_LANES, row_pointer

RUN = 8


def _merging(wires: range) -> Iterator[tuple[int, int]]:
    """The comparisons that merge two sorted halves."""
    if len(wires) == 2:
        yield wires[0], wires[1]
    else:
        yield from _merging(wires[::2])
        yield from _merging(wires[1::2])
        yield from zip(wires[1:-1:2], wires[2::2], strict=True)


def _sorting(wires: range) -> Iterator[tuple[int, int]]:
    if len(wires) > 1:
        yield from _sorting(wires[: len(wires) // 2])
        yield from _sorting(wires[len(wires) // 2 :])
        yield from _merging(wires)


def _in_registers(comparisons: list[tuple[int, int]]) -> Any:
    """Make a function that applies the comparisons to the rows of a tuple of runs."""

    @intrinsic
    def apply(typing: Any, tile: Any, runs: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            pointers = []
            for which in range(len(runs)):
                run = builder.extract_value(arguments[1], which)
                first_row = builder.mul(run, run.type(RUN))
                start = row_pointer(context, builder, tile, arguments[0], first_row, RANK_LANES)
                pointers += [builder.gep(start, [run.type(row)]) for row in range(RUN)]
            rows = [builder.load(pointer, align=1) for pointer in pointers]
            for low, high in comparisons:
                a, b = rows[low], rows[high]
                in_order = builder.icmp_unsigned("<", a, b)
                rows[low] = builder.select(in_order, a, b)
                rows[high] = builder.select(in_order, b, a)
            for row, pointer in zip(rows, pointers, strict=True):
                builder.store(row, pointer, align=1)

        return types.none(tile, runs), emit

    return apply


_sort_run = _in_registers(list(_sorting(range(RUN))))
_merge_runs = _in_registers(list(_merging(range(2 * RUN))))


@intrinsic
def copy_row(typing: Any, source: Any, source_row: Any, target: Any, target_row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        origin = row_pointer(context, builder, source, arguments[0], arguments[1], RANK_LANES)
        destination = row_pointer(context, builder, target, arguments[2], arguments[3], RANK_LANES)
        builder.store(builder.load(origin, align=1), destination, align=1)

    return types.none(source, types.intp, target, types.intp), emit


@intrinsic
def add_row(typing: Any, tile: Any, source_row: Any, target_row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = [
            row_pointer(context, builder, tile, arguments[0], row, RANK_LANES)
            for row in arguments[1:]
        ]
        builder.store(builder.add(*(builder.load(row, align=1) for row in rows)), rows[1], align=1)

    return types.none(tile, types.intp, types.intp), emit


@kernel
def sort_lanes(tile: NDArray[Any], n_runs: int) -> None:
    """Sort the first `n_runs * RUN` rows of a tile of unsigned integers, each lane by itself."""
    for run in range(n_runs):
        _sort_run(tile, (run,))
    top = 1
    while 2 * top < n_runs:
        top *= 2
    bit = top
    while bit:
        distance, side, bound = bit, 0, top
        while distance:
            run = side
            while run + distance < n_runs:
                _merge_runs(tile, (run, run + distance))
                run += 1
                if run & bit != side:
                    run += bit
            distance, side, bound = bound - bit, bit, bound // 2
        bit //= 2
