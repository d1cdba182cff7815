"""Taking a scorer through its steps, whatever holds the values and whoever does the work."""

import warnings
from collections.abc import Iterator, Sized
from functools import partial
from typing import Any

import numpy as np

from setwise.data.dataset import Dataset
from setwise.data.matching import SizeRange
from setwise.data.summary import summarise, summarise_by_gene, varying_genes
from setwise.engine.by_gene import ByGene
from setwise.engine.lazy import Lazy
from setwise.engine.memory import require_memory
from setwise.engine.sample_blocks import Block, map_samples, sample_blocks, workers_for
from setwise.messages import counted
from setwise.scores.result import PathwayScores
from setwise.scores.scorer import Cohort, Scorer, Values


def run(
    scorer: Scorer,
    dataset: Dataset,
    gene_sets: Any,
    sizes: SizeRange,
    n_threads: int | None,
    memory_gb: float,
) -> PathwayScores:
    cohort = gather(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
    shape = dataset.n_samples, len(cohort.match.gene_sets)
    fit(scorer, cohort, 8 * shape[0] * shape[1])
    scores = np.empty(shape)
    fill(scorer, cohort, scores)
    return result_of(scorer, cohort, sizes, scores)


def gather(
    scorer: Scorer,
    dataset: Dataset,
    gene_sets: Any,
    sizes: SizeRange,
    n_threads: int | None,
    memory_gb: float,
    is_reference: bool = False,
) -> Cohort:
    """Look at every gene across all samples, if the method needs that, and match the sets."""
    workers = workers_for(dataset.matrix, n_threads, memory_gb)
    if scorer.is_relative and dataset.n_samples == 1:
        raise ValueError(
            f"no gene varies across samples, as there is only one: {scorer.name} needs a cohort or "
            "a saved reference (PathwayScorer, --reference), while ssGSEA (ssgsea) scores a "
            "sample by itself"
        )
    if scorer.is_relative and isinstance(dataset.matrix, Lazy):
        # Ids that do not match must not cost a pass over a large file.
        with warnings.catch_warnings(action="ignore"):
            scorer.match(gene_sets, dataset, SizeRange(1, None))
    n_sets = len(gene_sets) if isinstance(gene_sets, Sized) else 1
    blocks = sample_blocks(dataset.matrix, workers, n_sets)
    summary = None
    if scorer.is_relative or is_reference:
        by_gene = summarise_by_gene if is_reference else scorer.summarise
        summary = (
            by_gene(dataset, ByGene(blocks)) if blocks else summarise(dataset, workers.n_threads)
        )
        scorer.check(dataset, summary)
        if scorer.is_relative:
            dataset, summary = varying_genes(dataset, summary)
    match = scorer.match(gene_sets, dataset, sizes)
    return Cohort(dataset, match, workers, blocks, summary)


def fit(scorer: Scorer, cohort: Cohort, result_bytes: float) -> None:
    sets, n_samples = counted(len(cohort.match.gene_sets), "set"), cohort.dataset.n_samples
    require_memory(
        scorer.fitted_bytes(cohort) + result_bytes,
        f"scoring {sets} in {counted(n_samples, 'sample')}",
    )
    scorer.fit(cohort)


def fill(scorer: Scorer, cohort: Cohort, scores: Any) -> None:
    """Score the cohort into a samples x sets array, which may be on disk."""
    for samples, part in scored_blocks(scorer, cohort):
        scores[samples] = part
    scorer.finish(scores)


def scored_blocks(scorer: Scorer, cohort: Cohort) -> Iterator[tuple[slice, Values]]:
    n_sets = len(cohort.match.gene_sets)
    return map_samples(
        partial(_scored, scorer, n_sets),
        cohort.dataset.matrix,
        cohort.dataset.columns,
        cohort.workers,
        cohort.blocks,
        "Scoring",
        n_sets,
        scorer.favoured_samples,
        scorer.fitted_for,
    )


def _scored(scorer: Scorer, n_sets: int, block: Block) -> Values:
    scores = np.empty((block.stored.shape[0], n_sets))
    scorer.score(block, scores)
    return scores


def result_of(scorer: Scorer, cohort: Cohort, sizes: SizeRange, scores: Values) -> PathwayScores:
    dataset, match = cohort.dataset, cohort.match
    return PathwayScores(
        scores,
        dataset.samples,
        match.gene_sets,
        scorer.name,
        {**scorer.settings(), **sizes.settings(), **dataset.settings},
        match.left_out_genes,
        match.left_out_sets,
        dataset.left_out_samples,
        is_cells=dataset.holds_cells,
    )
