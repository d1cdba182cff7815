"""The rough screening of points must hide no move that exact arithmetic would make."""

import numpy as np
import pytest

from setwise.kernels import two_means


def gain(points, inside):
    return np.square(points[inside].sum(axis=0)).sum() / max(inside.sum() * (~inside).sum(), 1)


def settled(points, near, far):
    """Hartigan's method as it reads: the split, and the visits that it took."""
    other = points[far] if far != near else 0
    inside = np.square(points - points[near]).sum(axis=1) < np.square(points - other).sum(axis=1)
    n_visits, end = 0, len(points)
    while n_visits < end:
        moved = inside ^ (np.arange(len(points)) == n_visits % len(points))
        n_visits += 1
        if gain(points, moved) > gain(points, inside) * (1 + 1e-12):
            inside, end = moved, n_visits + len(points)
    return inside, n_visits


@pytest.mark.parametrize("shape", [(1, 9), (3, 64), (8, 65), (9, 200), (70, 130), (300, 20)])
@pytest.mark.parametrize("outlier", [1, 1e3])
def test_the_split_is_that_of_hartigans_method_from_the_same_starts(shape, outlier):
    values = np.random.default_rng(shape).standard_t(4, shape)
    # Far outliers leave the other points few bits. Opposite ones keep the centre where it is.
    values[:, 0] *= outlier
    values[:, 1] -= values.sum(axis=1)
    runs = values, np.arange(len(values), dtype=np.int32), np.array([0, len(values)])
    order, seeds = two_means.visiting_order(*runs), two_means.starting_points(shape[1])
    clusters = np.empty((1, shape[1]), bool)
    two_means.split_in_two(*runs, order, seeds, clusters)

    points, splits, work = values.T[order[0]], [], 0
    for pairs in seeds:
        if work <= two_means._WORK:
            found, visits = zip(*(settled(points, *pair) for pair in pairs), strict=True)
            splits += found
            work += max(visits) * (len(values) + two_means._WORK_OF_A_VISIT)
    best, ours = max(splits, key=lambda split: gain(points, split)), clusters[0, order[0]]
    np.testing.assert_array_equal(ours == ours[0], best == best[0])
