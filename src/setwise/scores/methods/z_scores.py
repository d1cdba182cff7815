"""Combined z-scores (Lee et al. 2008)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import MatchedSets, SizeRange, compacted
from setwise.docstrings import SCORING, shared_args
from setwise.engine.blocks import slices
from setwise.engine.sample_blocks import Block, dense_columns
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.jit import read_only
from setwise.kernels.lanes import LANES, empty_tile
from setwise.kernels.sums import standardise_dense, standardise_sparse, weighted_sums
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Cohort, Fitted, Learned, Output, Scorer, Values


@dataclass(frozen=True, kw_only=True)
class ZScorer(Scorer):
    """A weighted sum of each set's standardised genes."""

    name = "combined_z_scores"

    def learn(self, cohort: Cohort) -> Learned:
        summary, weights = cohort.summary, self._member_weights(cohort)
        return {"mean": summary.mean, "sd": summary.sd, "weights": weights}

    def _member_weights(self, cohort: Cohort) -> Values:
        sizes = cohort.match.gene_sets.sizes
        return np.repeat(1 / np.sqrt(sizes), sizes)

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        mean, sd = (learned[name].reshape(len(sets.gene_ids)) for name in ("mean", "sd"))
        genes, members = compacted(sets.members)
        weights = learned["weights"].reshape(len(members))
        scales = np.zeros((len(genes) + 1, 2))
        scales[:-1, 0], scales[:-1, 1] = mean[genes], 1 / sd[genes]
        return WeightedSums(self, mean, genes, scales, members, sets.offsets, weights)


@dataclass(frozen=True, eq=False)
class WeightedSums(Fitted):
    """Only the `genes` that are in some set are read. The later fields are about those."""

    all_means: Values
    genes: NDArray[np.intp]
    scales: Values
    members: NDArray[np.int32]
    offsets: NDArray[np.int64]
    weights: Values

    @property
    def stand_ins(self) -> Values:
        # One missing value would cost every set that holds the gene its score.
        return self.all_means

    def score(self, block: Block, out: Output) -> None:
        sets = self.members, self.offsets, self.weights
        for samples, tile in self._standardised(replace(block, columns=block.columns[self.genes])):
            weighted_sums(tile, *sets, out.scores[samples])

    def _standardised(self, block: Block) -> Iterator[tuple[slice, Values]]:
        """Give one tile after another, in the same memory."""
        tile = empty_tile(len(self.scales))
        if isinstance(stored := block.stored, np.ndarray):
            for samples in slices(len(stored), LANES):
                values, columns = stored[samples], block.columns
                if values.dtype != np.float64 or not values.flags.c_contiguous:
                    values, columns = dense_columns(values, columns), np.arange(len(columns))
                standardise_dense(read_only(values), columns, self.scales[:-1], tile)
                yield samples, tile
            return
        _, (values, columns, starts, gene_of) = next(block.entries())
        for samples in slices(len(starts) - 1, LANES):
            bounds = starts[samples.start : samples.stop + 1]
            standardise_sparse(values, columns, bounds, gene_of, self.scales, tile)
            yield samples, tile


@shared_args(SCORING)
def combined_z_scores(
    data: Any,
    gene_sets: SetsOrNames,
    *,
    gene_ids: Iterable[str | None] | str | None = None,
    sample_ids: Iterable[str] | None = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    values: str = LOG_CPM,
    min_cells: int = MIN_CELLS,
    expression_filter: bool | str = True,
    ignore_signs: bool = False,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each set by the sum of its genes' z-scores, over the square root of their number.

    The values should be on a log scale. Constant genes are left out, and a set has no score in a
    sample that misses one of its genes. The errors are those of `gsva`.

    Returns:
        The scores, with the settings and what was left out.

    Example:
        >>> setwise.combined_z_scores(values, sets).to_frame().loc["s1"].idxmax()
        'RAISED'
    """
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(ZScorer(ignore_signs=ignore_signs), dataset, gene_sets, sizes, n_threads, memory_gb)
