"""Taking a scorer through its steps, whatever holds the values and whoever does the work."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from setwise.data.dataset import Dataset
from setwise.data.matching import SizeRange
from setwise.data.summary import summarise, varying_genes
from setwise.engine.lazy import Lazy
from setwise.engine.memory import require_memory
from setwise.engine.sample_blocks import Block, map_samples, sample_blocks, workers_for
from setwise.knowledge.named_sets import sets_for
from setwise.messages import counted
from setwise.scores.result import PathwayScores
from setwise.scores.scorer import Cohort, Fitted, Output, Scorer


def run(
    scorer: Scorer,
    dataset: Dataset,
    gene_sets: Any,
    sizes: SizeRange,
    n_threads: int | None,
    memory_gb: float,
) -> PathwayScores:
    cohort = gather(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
    n_samples, n_sets = cohort.result_shape
    fitted = fit(scorer, cohort, 8 * n_samples * scorer.output_width(n_sets))
    out = Output.empty(scorer.method, cohort.result_shape)
    fill(fitted, cohort, out)
    return result_of(fitted, cohort, sizes, out)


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
    if "species" not in dataset.settings:
        gene_sets = sets_for(gene_sets, dataset.gene_ids, sizes)
    if scorer.is_relative and dataset.n_samples == 1:
        raise ValueError(
            f"no gene varies across samples, as there is only one: {scorer.name} needs a cohort or "
            "a saved reference (PathwayScorer, --reference), while ssGSEA (ssgsea) scores a "
            "sample by itself"
        )
    if scorer.needs_logs:
        _refuse_counts_of_cells(scorer, dataset)
    # Settled here, since each selection of genes would look at the values again.
    dataset = replace(dataset, is_cells=dataset.holds_cells)
    if scorer.is_relative and isinstance(dataset.matrix, Lazy):
        # Ids that do not match must not cost a pass over a large file.
        with warnings.catch_warnings(action="ignore"):
            scorer.match(gene_sets, dataset, SizeRange(1, None))
    blocks = sample_blocks(dataset.matrix, workers, scorer.output_width(len(gene_sets)))
    dataset = scorer.select_genes(dataset, workers, blocks)
    summary, from_gene_pass = None, None
    if scorer.is_relative or is_reference:
        if blocks and not is_reference:
            summary, from_gene_pass = scorer.summarise(dataset, blocks)
        else:
            summary = summarise(dataset, workers.n_threads, blocks)
        scorer.check(dataset, summary)
        if scorer.is_relative:
            dataset, summary = varying_genes(dataset, summary)
    match = scorer.match(gene_sets, dataset, sizes)
    return Cohort(dataset, match, workers, blocks, summary, from_gene_pass)


def _refuse_counts_of_cells(scorer: Scorer, dataset: Dataset) -> None:
    """Unless the user said what the values are."""
    if "values" not in dataset.settings and dataset.holds_cells and dataset.kind.is_whole:
        raise ValueError(
            f"these look like raw counts of cells, and {scorer.name} needs log values: pass "
            'values="log_cp10k", or call setwise.score, which normalises them; values="as_is" '
            "scores them as they are"
        )


def fit(scorer: Scorer, cohort: Cohort, result_bytes: float) -> Fitted:
    n_samples, n_sets = cohort.result_shape
    require_memory(
        scorer.fitted_bytes(cohort) + result_bytes,
        f"scoring {counted(n_sets, 'set')} in {counted(n_samples, 'sample')}",
    )
    return scorer.suited_to(cohort.dataset).fit(cohort)


def fill(fitted: Fitted, cohort: Cohort, out: Output) -> None:
    """Score the cohort into `out`, which may be on disk."""
    # Threads write their own rows, which spares a copy that only one of them could make.
    is_shared = cohort.workers.shares_memory and isinstance(out.scores, np.ndarray)
    for samples, part in scored_blocks(fitted, cohort, out if is_shared else None):
        if not is_shared:
            out.put(samples, part)
    fitted.finish(out, cohort.workers.n_threads)


def scored_blocks(
    fitted: Fitted, cohort: Cohort, whole: Output | None = None
) -> Iterator[tuple[slice, Output]]:
    n_sets = len(cohort.match.gene_sets)
    return map_samples(
        partial(_scored, fitted, n_sets, whole),
        cohort.dataset.matrix,
        cohort.dataset.columns,
        cohort.workers,
        cohort.blocks,
        "Scoring",
        fitted.scorer.output_width(n_sets),
        fitted.favoured_samples,
        partial(fitted.scorer.precompute, cohort),
    )


def _scored(fitted: Fitted, n_sets: int, whole: Output | None, block: Block) -> Output:
    shape = block.stored.shape[0], n_sets
    out = Output.empty(fitted.scorer.method, shape) if whole is None else whole.rows(block.samples)
    fitted.score(block, out)
    return out


def result_of(fitted: Fitted, cohort: Cohort, sizes: SizeRange, out: Output) -> PathwayScores:
    dataset, match = cohort.dataset, cohort.match
    return PathwayScores(
        out.scores,
        dataset.samples,
        match.gene_sets,
        fitted.scorer.name,
        {**fitted.settings(), **sizes.settings(), **dataset.settings},
        match.left_out_genes,
        match.left_out_sets,
        dataset.left_out_samples,
        is_cells=dataset.holds_cells,
        p_values=out.p_values,
        embeddings=dataset.embeddings,
    )
