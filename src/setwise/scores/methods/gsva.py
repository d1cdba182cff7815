"""Gene set variation analysis (Haenzelmann, Castelo and Guinney 2013)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import MatchedSets, SizeRange
from setwise.data.summary import GeneSummary
from setwise.docstrings import SCORING, shared_args
from setwise.engine.by_gene import ByGene
from setwise.engine.lazy import SampleBlocks
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.gaussian import bandwidths_of
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.walk import SCORE_TYPES, rank_weights, walk_sets
from setwise.messages import format_list
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.distributions import (
    CumulativeCounts,
    EmpiricalEstimate,
    Estimate,
    KernelEstimate,
    OwnEstimate,
    SortedGenes,
    SparseEstimate,
)
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Cohort, Fitted, Learned, Output, Scorer, Values

# Saved references hold a kernel's place in this list.
KERNELS = ("auto", "gaussian", "poisson", "none")


@dataclass(frozen=True, kw_only=True)
class GsvaScorer(Scorer):
    name = "gsva"

    kernel: str
    min_samples_without_kernel: int
    exponent: float
    score_type: str

    @property
    def needs_logs(self) -> bool:
        return self.kernel != "poisson"

    def summarise(self, dataset: Dataset, blocks: SampleBlocks) -> tuple[GeneSummary, Any]:
        if self._kernel_for(dataset) != "none":
            return super().summarise(dataset, blocks)
        counts = CumulativeCounts.of(dataset, ByGene(blocks))
        return counts.summary, counts

    def check(self, dataset: Dataset, summary: GeneSummary) -> None:
        if self._kernel_for(dataset) == "poisson" and not summary.is_count.all():
            raise ValueError(
                "the Poisson kernel needs counts (whole numbers of at least 0), but these genes "
                f"have other values: {format_list(dataset.gene_ids[~summary.is_count])}; "
                "use the kernel 'gaussian'"
            )

    def _kernel_for(self, dataset: Dataset) -> str:
        if self.kernel != "auto":
            return self.kernel
        if dataset.n_samples >= self.min_samples_without_kernel:
            return "none"
        return "poisson" if dataset.is_integer else "gaussian"

    def fitted_bytes(self, cohort: Cohort) -> float:
        dataset = cohort.dataset
        if self._kernel_for(dataset) != "none":
            return 8 * dataset.n_samples * dataset.n_genes
        n_sorted = 0 if cohort.from_gene_pass else cohort.summary.n_nonzero.sum()
        return np.dtype(dataset.float_type).itemsize * n_sorted

    def learn(self, cohort: Cohort) -> Learned:
        dataset, threads = cohort.dataset.in_memory(cohort.blocks), cohort.workers.n_threads
        kernel, summary = self._kernel_for(dataset), cohort.summary
        learned = {"kernel": np.array([KERNELS.index(kernel)])}
        if kernel == "gaussian":
            # Their last bits matter, and depend on the samples' order.
            bandwidths = dataset.map_genes(
                lambda genes, block: bandwidths_of(block, summary.n_observed[genes]), threads
            )
            learned["bandwidths"] = np.concatenate(bandwidths)
        return learned | vars(SortedGenes.of(dataset, summary, threads))

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        n_genes, kernel = len(sets.gene_ids), KERNELS[learned["kernel"].item()]
        genes = SortedGenes.checked(learned, n_genes)
        if kernel == "none":
            return self._with(sets, kernel, EmpiricalEstimate(genes))
        if kernel == "poisson" and not 0 <= genes.ordered.min() <= genes.ordered.max() < 2**62:
            raise ValueError("the Poisson kernel needs counts")
        widths = None if kernel == "poisson" else learned["bandwidths"].reshape(n_genes)
        estimate = KernelEstimate(kernel, genes.n_observed, genes.dense(), widths)
        return self._with(sets, kernel, estimate)

    def fit(self, cohort: Cohort) -> Fitted:
        dataset, sets, n_observed = cohort.dataset, cohort.sets, cohort.summary.n_observed
        if (kernel := self._kernel_for(dataset)) != "none":
            return self._with(sets, kernel, KernelEstimate(kernel, n_observed))
        if counts := cohort.from_gene_pass:
            sparse = SparseEstimate(counts.at_zero[dataset.columns] / n_observed, n_observed)
            return self._with(sets._replace(members=sparse.slot_of[sets.members]), kernel, sparse)
        if 2 * cohort.summary.n_nonzero.sum() < n_observed.sum():
            # All of a gene's zeros share one search, which beats sorting them.
            return super().fit(cohort)
        return self._with(sets, kernel, OwnEstimate(dataset, n_observed, cohort.workers.n_threads))

    def _with(self, sets: MatchedSets, kernel: str, estimate: Estimate) -> Fitted:
        weights = rank_weights(len(sets.gene_ids), self.exponent)
        return FittedGsva(self, kernel, estimate, sets.members, sets.offsets, weights)

    def precompute(self, cohort: Cohort, blocks: Sequence[slice]) -> Sequence[Any]:
        if (kernel := self._kernel_for(cohort.dataset)) != "none":
            estimate = KernelEstimate(kernel, cohort.summary.n_observed)
            values = cohort.dataset.in_memory(cohort.blocks)
            sums = estimate.own_sums(values, cohort.workers.n_threads)
            return [sums[samples] for samples in blocks]
        counts = cohort.from_gene_pass
        return counts.by_block if counts else super().precompute(cohort, blocks)


@dataclass(frozen=True, eq=False)
class FittedGsva(Fitted):
    """`kernel` is the one in force, never "auto"."""

    scorer: GsvaScorer
    kernel: str
    estimate: Estimate
    members: NDArray[np.int32]
    offsets: NDArray[np.int64]
    rank_weights: NDArray[Any]

    @property
    def favoured_samples(self) -> int:
        return self.estimate.favoured_samples

    def score(self, block: Block, out: Output) -> None:
        score_type = SCORE_TYPES.index(self.scorer.score_type)
        sets = self.members, self.offsets
        for samples, positions, n_missing in self.estimate.rank(block):
            observed = np.full((1, RANK_LANES), float(len(positions)))
            observed[0, : len(n_missing)] -= n_missing
            walk_sets(
                positions, observed, *sets, self.rank_weights, score_type, out.scores[samples]
            )

    def ranking(self, sample: Block) -> tuple[NDArray[np.intp], Values, NDArray[Any]]:
        _, positions, n_missing = next(self.estimate.rank(sample))
        places = np.arange(len(positions) - sum(n_missing))
        weights = np.abs(2 * places / len(places) - 1) ** self.scorer.exponent
        return np.argsort(positions[:, 0])[places], weights, places

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "kernel": self.kernel}


@shared_args(SCORING)
def gsva(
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
    kernel: str = "auto",
    min_samples_without_kernel: int = 200,
    exponent: float = 1.0,
    score_type: str = "difference",
    ignore_signs: bool = False,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each set by how high or low its genes are in a sample, compared with the cohort.

    Constant genes are left out. A missing value leaves its gene out of that sample's ranking.

    Args:
        kernel: How a gene's distribution is estimated: "gaussian", "poisson" (for counts) or
            "none". "auto" takes none for a large cohort, else Poisson for an integer dtype, else
            Gaussian.
        min_samples_without_kernel: The size from which "auto" calls a cohort large.
        exponent: The power of the rank weights, at least 0.
        score_type: With the walk's largest deviations above and below zero: their "difference",
            their sum ("kuiper"), or the larger one with its sign ("max_deviation").

    Returns:
        The scores, with the settings and what was left out.

    Raises:
        TypeError: An argument, a value or an id is of the wrong type, or masked.
        ValueError: The values are infinite or all constant, ids repeat or do not fit the values,
            an option is out of range, or no set is left to score. Or they look like raw counts of
            cells, and neither `values` nor the Poisson kernel was asked for.
        KeyError: The data has no such layer, group or column.

    Example:
        >>> setwise.gsva(values, sets).to_frame().loc["s1"].idxmax()
        'RAISED'
    """
    scorer = GsvaScorer(
        kernel=kernel,
        ignore_signs=ignore_signs,
        min_samples_without_kernel=min_samples_without_kernel,
        exponent=exponent,
        score_type=score_type,
    )
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
