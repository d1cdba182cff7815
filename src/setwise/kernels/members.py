"""Passes over the members of all sets, without temporary arrays of that length."""

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.hints import keep_loops_plain
from setwise.kernels.jit import kernel

Members = NDArray[np.int32]


@kernel
def place_members(
    members: Members,
    offsets: NDArray[np.int64],
    places: Members,
    placed: Members,
    n_found: NDArray[np.int64],
    is_member: NDArray[np.bool_],
) -> None:
    """Give each member its place and mark it. Count each set's places that are not negative."""
    keep_loops_plain()
    for index in range(len(n_found)):
        count = 0
        # Unsigned, so that no index is tested for counting from the end.
        for at in range(np.uint64(offsets[index]), np.uint64(offsets[index + 1])):
            member = np.uint32(members[at])
            place = places[member]
            placed[at], is_member[member] = place, True
            count += place >= 0
        n_found[index] = count


@kernel
def keep_found(
    members: Members,
    offsets: NDArray[np.int64],
    is_kept: NDArray[np.bool_],
    placed: Members,
    kept: Members,
) -> None:
    """Of the kept sets' members that have a place, fill `kept` and move the places to the front.

    `kept` has room for one more, so that no branch depends on a member.
    """
    count = np.uint64(0)
    for index in range(len(is_kept)):
        if is_kept[index]:
            for at in range(np.uint64(offsets[index]), np.uint64(offsets[index + 1])):
                place = placed[at]
                kept[count], placed[count] = members[at], place
                count += np.uint64(place >= 0)


@kernel
def tally_members(
    members: Members,
    offsets: NDArray[np.int64],
    is_marked: NDArray[np.bool_],
    weights: NDArray[np.float64],
    n_marked: NDArray[np.int64],
    sums: NDArray[np.float64],
) -> None:
    """Count each set's marked members, and sum the weights of all its members."""
    for index in range(len(sums)):
        count, total = 0, 0.0
        for member in members[offsets[index] : offsets[index + 1]]:
            count += is_marked[member]
            total += weights[member]
        n_marked[index], sums[index] = count, total


@kernel
def highest_members(
    members: Members, offsets: NDArray[np.int64], values: NDArray[np.float64], highest: Members
) -> None:
    """Fill each set's row with its members of the highest positive values, in order, then -1."""
    best = np.empty(highest.shape[1])
    for index in range(len(highest)):
        best[:], highest[index] = 0, -1
        for member in range(offsets[index], offsets[index + 1]):
            place = len(best)
            while place and values[member] > best[place - 1]:
                if place < len(best):
                    best[place], highest[index, place] = best[place - 1], highest[index, place - 1]
                place -= 1
            if place < len(best):
                best[place], highest[index, place] = values[member], members[member]
