"""GSVA's scoring step alone, from ready rankings: ours, and sorting each set before its walk."""

import numba
import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Job
from benchmarks.scores.workload import Workload
from setwise.engine.blocks import slices
from setwise.kernels.ranking import new_positions
from setwise.kernels.walk import SCORE_TYPES, rank_weights, walk_sets


@numba.njit(error_model="numpy")
def sort_then_walk(
    positions: NDArray[np.int32], members: NDArray[np.int32], offsets: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Visit only a set's members, with no allocation of its own and no division in the loops."""
    n_samples, n_genes = positions.shape
    scores = np.empty((n_samples, len(offsets) - 1))
    scratch = np.empty(n_genes, np.int32)
    for sample in range(n_samples):
        for number in range(len(offsets) - 1):
            start, size = offsets[number], offsets[number + 1] - offsets[number]
            places = scratch[:size]
            total = 0
            for step in range(size):
                places[step] = positions[sample, np.uintp(members[start + step])]
                total += abs(2 * places[step] - n_genes)
            places.sort()

            rise, fall = 1 / total, 1 / (n_genes - size)
            climbed, highest, lowest = 0, 0.0, 0.0
            for step in range(size):
                fallen = (places[step] - step) * fall
                lowest = min(lowest, climbed * rise - fallen)
                climbed += abs(2 * places[step] - n_genes)
                highest = max(highest, climbed * rise - fallen)
            scores[sample, number] = highest + lowest
    return scores


def _rankings_and_sets(
    workload: Workload,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    in_order = np.tile(np.arange(workload.n_genes, dtype=np.int32), (workload.n_samples, 1))
    columns = {gene: column for column, gene in enumerate(workload.genes())}
    sets = workload.sets().values()
    members = np.array([columns[gene] for genes in sets for gene in genes], np.int32)
    offsets = np.cumsum([0, *map(len, sets)])
    return np.random.default_rng(0).permuted(in_order, axis=1), members, offsets


def baseline_job(workload: Workload) -> Job:
    positions, members, offsets = _rankings_and_sets(workload)
    return Job(
        lambda: sort_then_walk(positions, members, offsets),
        warm_up=lambda: sort_then_walk(positions[:1], members, offsets),
    )


def setwise_job(workload: Workload) -> Job:
    positions, members, offsets = _rankings_and_sets(workload)
    n_lanes = new_positions(workload.n_genes).shape[1]
    # Each side gets the rankings in the layout that its ranking step would write.
    tiles = []
    for samples in slices(workload.n_samples, n_lanes):
        tile = new_positions(workload.n_genes)
        tile[:, : samples.stop - samples.start] = positions[samples].T
        tiles.append((samples, tile))
    n_observed = np.full((1, n_lanes), float(workload.n_genes))
    weights, score_type = rank_weights(workload.n_genes, 1), SCORE_TYPES.index("difference")

    def call() -> NDArray[np.float64]:
        scores = np.empty((workload.n_samples, len(offsets) - 1))
        for samples, tile in tiles:
            walk_sets(tile, n_observed, members, offsets, weights, score_type, scores[samples])
        return scores

    return Job(call)
