"""The control-gene score of Tirosh et al. 2016, against all possible controls and scaled as a z."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import SetsOrNames, as_gene_sets
from setwise.data.matching import Match, MatchedSets, SizeRange, compacted, match_sets
from setwise.data.signatures import as_signatures
from setwise.data.summary import GeneSummary
from setwise.docstrings import SCORING, shared_args
from setwise.engine.sample_blocks import Block, Entries
from setwise.engine.workers import MEMORY_GB
from setwise.kernels.gamma_tail import upper_tails
from setwise.kernels.lanes import empty_tile
from setwise.kernels.modules import describe_draws, score_modules
from setwise.messages import note
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Cohort, Fitted, Learned, Output, Scorer, Values

# In a smaller bin, scores would hang on which few genes happen to be the controls.
_FEWEST_IN_BIN = 50


@dataclass(frozen=True, kw_only=True)
class ModuleScorer(Scorer):
    name = "module_scores"
    unblurred = ("weights",)

    n_bins: int
    pair_sets: bool

    def check(self, dataset: Dataset, summary: GeneSummary) -> None:
        if (summary.n_observed[summary.varies] < dataset.n_samples).any():
            note(
                "missing values are left out of the sets and their controls, so a set has no "
                "score in a sample that misses all of its genes"
            )

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        # A constant gene is left out, but its id is still no other id with a sign.
        ids = set(dataset.gene_ids).union(*dataset.left_out.values())
        sets = as_signatures(as_gene_sets(gene_sets), ids, self.pair_sets, keeps_weights=True)
        return match_sets(sets, dataset, sizes)

    def learn(self, cohort: Cohort) -> Learned:
        summary, weights = cohort.summary, cohort.match.gene_sets.weights
        # Blurring the means needs the standard deviations.
        learned = {"mean": summary.mean, "sd": summary.sd}
        return learned if weights is None else {**learned, "weights": weights}

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        n_genes, n_members = len(sets.gene_ids), len(sets.members)
        mean = np.array(learned["mean"], np.float64).reshape(n_genes)
        weights = np.array(learned.get("weights", np.ones(n_members)), np.float64)
        controls = Controls(sets, weights.reshape(n_members), mean, _bins(mean, self.n_bins))
        genes, member_rows = compacted(sets.members)
        # The genes of no set share a last row, which is never read.
        rows = np.full(n_genes, len(genes), np.int32)
        rows[genes] = np.arange(len(genes))
        return FittedModules(self, controls, controls.draws([]), rows, member_rows)


def _bins(mean: Values, n_bins: int) -> NDArray[np.int32]:
    """Cut the genes into equal bins by their means. Equal means share a bin."""
    n_bins = max(min(n_bins, len(mean) // _FEWEST_IN_BIN), 1)
    _, places, n_equal = np.unique(mean, return_inverse=True, return_counts=True)
    bins = ((n_equal.cumsum() - n_equal) * n_bins // len(mean))[places]
    # What a large tie leaves of the next bin joins it, if that is under half a bin.
    is_kept = 2 * n_bins * np.bincount(bins) >= len(mean)
    return (is_kept.cumsum(dtype=np.int32) - 1)[bins]


class Draws(NamedTuple):
    """What `describe_draws` fills."""

    at_zero: Values
    expected: Values
    factors: Values


class Controls(NamedTuple):
    """The sets with their members' `weights`, and each gene's `mean` and bin."""

    sets: MatchedSets
    weights: Values
    mean: Values
    bins: NDArray[np.int32]

    def draws(self, missing: Any) -> Draws:
        is_observed = np.ones(len(self.mean), bool)
        is_observed[missing] = False
        members, offsets, _ = self.sets
        n_sets, n_bins = len(offsets) - 1, self.bins.max() + 1
        draws = Draws(np.zeros((n_bins, 4)), np.zeros(n_sets), np.zeros((n_sets, n_bins, 3)))
        describe_draws(self.mean, self.bins, is_observed, members, offsets, self.weights, *draws)
        return draws


@dataclass(frozen=True, eq=False)
class FittedModules(Fitted):
    """`complete` serves samples that miss no gene. Genes and members have `rows` in a tile."""

    controls: Controls
    complete: Draws
    rows: NDArray[np.int32]
    member_rows: NDArray[np.int32]

    def score(self, block: Block, out: Output) -> None:
        sets, weights, mean, bins = self.controls
        genes, members = (mean, bins, self.rows), (self.member_rows, sets.offsets, weights)
        tile = empty_tile(int(self.rows.max()) + 1)
        for samples, entries in block.entries():
            scores, p_values = out.rows(samples)
            skewness = np.empty_like(scores)
            for alike, draws in self._by_missing_genes(entries):
                job: tuple[Any, ...] = (
                    *entries,
                    alike,
                    *genes,
                    *members,
                    *draws,
                    tile,
                    scores,
                    skewness,
                )
                score_modules(*job)
            upper_tails(scores, skewness, p_values)

    def _by_missing_genes(self, entries: Entries) -> Iterator[tuple[NDArray[np.intp], Draws]]:
        """Group the samples that miss the same genes."""
        values, columns, offsets, gene_of = entries
        if not len(gaps := np.flatnonzero(np.isnan(values[: offsets[-1]]))):
            yield np.arange(len(offsets) - 1), self.complete
            return
        groups: dict[bytes, list[int]] = {}
        missing = np.split(gene_of[columns[gaps]], gaps.searchsorted(offsets[1:-1]))
        for sample, genes in enumerate(missing):
            groups.setdefault(genes[genes >= 0].tobytes(), []).append(sample)
        for key, samples in groups.items():
            draws = self.controls.draws(np.frombuffer(key, np.int32)) if key else self.complete
            yield np.array(samples), draws


@shared_args(SCORING)
def module_scores(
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
    n_bins: int = 25,
    pair_sets: bool = True,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each set as a z: how far it stands above control genes of the same mean expression.

    Genes are measured from their means in the cohort, so 0 is the average cell or sample. The
    result's `p_values` are one-sided: the chance that controls score so high in that sample.

    The values should be on a log scale. The sets' weights are used, and "GENE-" has the weight -1.
    Constant genes and missing values are left out, and a set has no score only in a sample that
    misses all of its genes. The errors are those of `gsva`.

    Args:
        n_bins: Controls come from this many bins of mean expression, or from as many as hold 50
            genes each.

    Returns:
        The scores and their `p_values`, with the settings and what was left out.

    Example:
        >>> setwise.module_scores(cells, sets, values="log_cp10k").p_values.shape
        (400, 4)
    """
    scorer = ModuleScorer(n_bins=n_bins, pair_sets=pair_sets)
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
