"""The univariate linear model of decoupler (Badia-i-Mompel et al. 2022)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets, SetsOrNames, as_gene_sets
from setwise.data.matching import Match, MatchedSets, SizeRange, compacted, match_sets
from setwise.data.signatures import as_signatures
from setwise.data.summary import is_infinite, refuse_infinite
from setwise.docstrings import SCORING, shared_args
from setwise.engine.lazy import SampleBlocks
from setwise.engine.sample_blocks import Block, Nonzeros, map_samples
from setwise.engine.workers import MEMORY_GB, Workers
from setwise.kernels.regression import (
    FLAT_WEIGHTS,
    mark_nonzero,
    new_tile,
    sample_moments,
    slope_t,
    t_tails,
    weighted_sums,
)
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.scores.finishing import explain_missing
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.scores.scorer import Cohort, Fitted, Learned, Output, Scorer, Values

_NO_SLOPE = "all genes of the data have the same weight in it, so there is no slope"


@dataclass(frozen=True, kw_only=True)
class UlmScorer(Scorer):
    name = "ulm"
    unblurred = ("weights",)

    drop_empty_genes: bool
    pair_sets: bool

    @property
    def needs_logs(self) -> bool:
        return True

    def select_genes(
        self, dataset: Dataset, workers: Workers, blocks: SampleBlocks | None
    ) -> Dataset:
        if self.drop_empty_genes:
            is_seen, where = np.zeros(dataset.n_genes, bool), (dataset.matrix, dataset.columns)
            for _, own in map_samples(_seen, *where, workers, blocks, "Finding empty genes", 1):
                if (is_seen := is_seen | own).all():
                    break
            dataset = dataset.without(~is_seen, "zero or missing in every sample")
        if dataset.n_genes < 3:
            raise ValueError(
                f"ULM needs at least 3 genes with values, and the data has {dataset.n_genes}; "
                "pass all genes, not only those of the sets"
            )
        return dataset

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        ids = set(dataset.gene_ids).union(*dataset.left_out.values())
        sets = as_signatures(as_gene_sets(gene_sets), ids, self.pair_sets, keeps_weights=True)
        return _with_slopes(match_sets(sets, dataset, sizes), dataset.n_genes)

    def learn(self, cohort: Cohort) -> Learned:
        return {"weights": _weights(cohort.match.gene_sets)}

    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        genes, members = compacted(sets.members)
        # The genes of no set share a last row, which is never read.
        row_of = np.full(len(sets.gene_ids), len(genes), np.int32)
        row_of[genes] = np.arange(len(genes))
        weights = learned["weights"].astype(np.float64).reshape(len(members))
        return FittedUlm(self, sets._replace(members=members), row_of, weights)


def _seen(block: Block) -> NDArray[np.bool_]:
    stored = block.stored
    if isinstance(stored, np.ndarray):
        return np.logical_or.reduce((stored > 0) | (stored < 0))[block.columns]
    is_seen = np.zeros(stored.shape[1], bool)
    mark_nonzero(stored.data, stored.indices, is_seen)
    return is_seen[block.columns]


def _weights(sets: GeneSets) -> Values:
    return np.ones(len(sets.members)) if sets.weights is None else sets.weights


def _with_slopes(match: Match, n_genes: int) -> Match:
    """Leave out the sets whose weights are all 0, or are equal and cover every gene."""
    sets = match.gene_sets
    sums, squares = (np.add.reduceat(_weights(sets) ** n, sets.offsets[:-1]) for n in (1, 2))
    return match.without(squares - sums**2 / n_genes <= FLAT_WEIGHTS * squares, _NO_SLOPE)


@dataclass(frozen=True, eq=False)
class FittedUlm(Fitted):
    """The `members` of `sets` are rows of a tile, and `row_of` gives each gene's."""

    scorer: UlmScorer
    sets: MatchedSets
    row_of: NDArray[np.int32]
    weights: Values

    def score(self, block: Block, out: Output) -> None:
        n_genes, tile = len(self.row_of), self._tile(0.0)
        no_gaps = Nonzeros(np.empty(0), np.empty(0, np.int32), np.zeros(2, np.int64))
        of_all_genes = self._weight_sums(no_gaps)
        for samples, nonzeros in block.nonzeros():
            t, moments = out.scores[samples], np.empty((3, len(nonzeros.offsets) - 1))
            sample_moments(nonzeros.values, nonzeros.offsets, n_genes, moments)
            # Only a huge value makes such squares, so other samples are spared the search.
            if not (moments[2] + moments[1] ** 2 < 1e299).all():
                genes = nonzeros.genes[is_infinite(nonzeros.values, nonzeros.values)]
                refuse_infinite(self.sets.gene_ids[np.unique(genes)])
            self._sum(nonzeros, self.weights, 0.0, tile, t)
            is_complete = (moments[0] == n_genes).all()
            sums, squares = of_all_genes if is_complete else self._weight_sums(nonzeros)
            slope_t(moments, sums, squares, t)
            fill_p_values(t, moments[0] - 2, out.p_values[samples])

    def finish(self, out: Output, n_threads: int) -> None:
        explain_missing(
            out.scores,
            n_threads,
            "ULM has no slope in a sample whose values are all equal, such as an empty cell, or "
            "in which a set's genes, or all others, are missing",
        )

    def _tile(self, background: float) -> Values:
        return new_tile(int(self.row_of.max()) + 1, background)

    def _sum(
        self, nonzeros: Nonzeros, weights: Values, background: float, tile: Values, sums: Values
    ) -> None:
        members, offsets, _ = self.sets
        weighted_sums(*nonzeros, self.row_of, members, offsets, weights, background, tile, sums)

    def _weight_sums(self, nonzeros: Nonzeros) -> Values:
        """Give two of samples x sets: the weights of the observed genes, and their squares."""
        is_observed = nonzeros._replace(values=1.0 - np.isnan(nonzeros.values))
        sums = np.empty((2, len(nonzeros.offsets) - 1, len(self.sets.offsets) - 1))
        add = partial(self._sum, is_observed, background=1.0, tile=self._tile(1.0))
        for power in (1, 2):
            add(self.weights**power, sums=sums[power - 1])
        return sums


def fill_p_values(t: Values, degrees: Values, p_values: Values) -> None:
    """Two-sided, for samples x sets, with each sample's degrees of freedom."""
    if t_tails(t, degrees, p_values):
        from scipy.special import stdtr

        left = np.nonzero(p_values < 0)
        p_values[left] = 2 * stdtr(degrees[left[0]], -np.abs(t[left]))


@shared_args(SCORING)
def ulm(
    data: Any,
    gene_sets: SetsOrNames | pd.DataFrame,
    *,
    gene_ids: Iterable[str | None] | str | None = None,
    sample_ids: Iterable[str] | None = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    values: str = LOG_CPM,
    min_cells: int = MIN_CELLS,
    expression_filter: bool | str = True,
    drop_empty_genes: bool = True,
    pair_sets: bool = True,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> PathwayScores:
    """Score each set by the t of the slope of a sample's values on the set's weights.

    The values should be on a log scale, or be statistics such as log fold changes. The result's
    `p_values` are two-sided and not adjusted. A missing value is left out of its sample's
    regression. The errors are those of `gsva`.

    Args:
        gene_sets: As for `gsva`, or decoupler's `net`, with `source`, `target` and `weight`. Genes
            outside a set weigh 0. In a set without weights they weigh 1, or -1 if written "GENE-".
        drop_empty_genes: Leave out the genes that are zero in every sample, as decoupler does.
            Without this, a score does not depend on the other samples.

    Returns:
        The scores and their `p_values`, with the settings and what was left out.

    Example:
        >>> setwise.ulm(values, {"TF": {"G0": 2.0, "G1": 1.0, "G20": -0.5}}).p_values.shape
        (40, 1)
    """
    scorer = UlmScorer(drop_empty_genes=drop_empty_genes, pair_sets=pair_sets)
    sizes = SizeRange.checked(min_size, max_size)
    of_cubes = group, values, min_cells, expression_filter
    dataset = prepare(data, gene_ids, sample_ids, layer, merge_genes, *of_cubes, n_threads)
    return run(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
