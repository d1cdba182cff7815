"""Pathway level analysis of gene expression (Tomfohr, Lu and Kepler 2005)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import MatchedSets, SizeRange, compacted
from setwise.data.summary import GeneSummary
from setwise.docstrings import SCORING, shared_args
from setwise.engine.blocks import cached_slices, map_blocks, map_sets
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.leading_axis import leading_weights
from setwise.messages import format_list
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.methods.z_scores import ZScorer
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Cohort, Values


@dataclass(frozen=True, kw_only=True)
class PlageScorer(ZScorer):
    """As z-scores, with each gene weighed by its loading on the set's first principal axis."""

    name = "plage"

    def check(self, dataset: Dataset, summary: GeneSummary) -> None:
        incomplete = summary.n_observed < dataset.n_samples
        if incomplete.any():
            raise ValueError(
                "PLAGE cannot use missing values, which these genes have: "
                f"{format_list(dataset.gene_ids[incomplete])}; drop or impute them, or use GSVA"
            )

    def fitted_bytes(self, cohort: Cohort) -> float:
        n_genes = max(_genes_at_once(cohort), int(cohort.match.gene_sets.sizes.max()))
        return 8 * cohort.dataset.n_samples * n_genes

    def _member_weights(self, cohort: Cohort) -> Values:
        members, offsets, _ = cohort.sets
        # Any start with a pattern, such as all ones, is orthogonal to the axis of some real set.
        start = np.random.default_rng(0).normal(size=np.diff(offsets).max())
        groups = _groups(cohort.sets, _genes_at_once(cohort))
        return np.concatenate(
            [_weights(cohort, members[own[0] : own[-1]], own - own[0], start) for own in groups]
        )


def _genes_at_once(cohort: Cohort) -> int:
    """Values that are sparse or on disk are made dense only as far as the memory allows."""
    n_used = len(compacted(cohort.match.members)[0])
    room = int(cohort.workers.memory / 2 / (8 * cohort.dataset.n_samples))
    return min(n_used, room) if cohort.blocks else n_used


def _groups(sets: MatchedSets, most_genes: int) -> Iterator[NDArray[np.int64]]:
    """Give the offsets of groups of sets that have few enough genes, or are a single set."""
    first, is_held, n_held = 0, np.zeros(len(sets.gene_ids), bool), 0
    if len(compacted(sets.members)[0]) > most_genes:
        for number, genes in enumerate(np.split(sets.members, sets.offsets[1:-1])):
            n_held += int(np.count_nonzero(~is_held[genes]))
            if n_held > most_genes and number > first:
                yield sets.offsets[first : number + 1]
                first, is_held[:], n_held = number, False, len(genes)
            is_held[genes] = True
    yield sets.offsets[first:]


def _weights(cohort: Cohort, members: NDArray[np.int32], offsets: Any, start: Values) -> Values:
    (genes, members), threads = compacted(members), cohort.workers.n_threads
    dataset, summary = cohort.dataset.select(genes).in_memory(cohort.blocks), cohort.summary
    values = np.empty((len(genes), dataset.n_samples))
    mean, sd = summary.mean[genes], summary.sd[genes]

    def standardise(samples: slice) -> None:
        values[:, samples] = ((dataset.sample_block(samples) - mean) / sd).T

    # Slicing a sparse matrix holds the GIL, so its blocks are larger.
    multiple = RANK_LANES * (8 if cohort.blocks else 1)
    map_blocks(standardise, cached_slices(dataset.n_samples, len(genes), multiple), threads)
    weights = np.empty(len(members))
    map_sets(
        lambda _, own: leading_weights(values, members, own, start, weights),
        offsets,
        threads,
        "Fitting sets",
    )
    return weights


@shared_args(SCORING)
def plage(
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
    """Score each set by the first principal component of its standardised genes.

    A set's scores have mean zero and length one, and rise with the mean of its genes. The values
    should be on a log scale. Constant genes are left out and missing values refused. The
    other errors are those of `gsva`.

    Returns:
        The scores, with the settings and what was left out.

    Example:
        >>> setwise.plage(values, sets).scores.shape
        (40, 4)
    """
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(
        PlageScorer(ignore_signs=ignore_signs), dataset, gene_sets, sizes, n_threads, memory_gb
    )
