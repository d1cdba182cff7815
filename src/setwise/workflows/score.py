"""From data as users have it to pathway scores."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.layout import Layout
from setwise.data.matching import SizeRange
from setwise.data.value_kind import LARGEST_PANEL, UNLOGGED_FROM
from setwise.docstrings import LOADING, shared_args
from setwise.engine.blocks import thread_count
from setwise.engine.workers import MEMORY_GB
from setwise.io.atomic import check_outputs, write_atomically
from setwise.messages import collecting_notes, counted, format_list, note
from setwise.preprocess.loading import Disk, load, load_for_genes, paths_in
from setwise.preprocess.normalizing import (
    AS_IS,
    BULK_SCALES,
    MIN_CELLS,
    SCALES,
    in_group,
    normalized,
)
from setwise.scores.finishing import has_missing
from setwise.scores.in_anndata import checked_target
from setwise.scores.method_table import OPTION_HELP, with_method_options
from setwise.scores.reference import Reference
from setwise.scores.reference_file import read_reference
from setwise.scores.result import PathwayScores
from setwise.scores.runner import gather, run
from setwise.scores.streaming import is_store_name, streamed
from setwise.workflows.method_choice import choose_method

PathLike = str | os.PathLike[str]


@shared_args(LOADING, OPTION_HELP)
@with_method_options
def score(
    data: Any,
    gene_sets: Any = None,
    method: str = "auto",
    *,
    values: str = "auto",
    samples: Any = None,
    where: Mapping[str, Any] | None = None,
    genes: Any = None,
    species: str | None = None,
    orthologs: bool = False,
    gene_ids: Any = None,
    sample_ids: Any = None,
    ignore_case: bool = False,
    merge_genes: str | None = None,
    layer: str | None = None,
    layout: Layout | None = None,
    group: str | None = None,
    min_cells: int | None = None,
    expression_filter: bool | str = "auto",
    min_size: int | None = None,
    max_size: int | None = None,
    reference: PathLike | None = None,
    save_reference: PathLike | None = None,
    exact_reference: bool = False,
    stream_to: PathLike | None = None,
    key_added: str | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
    scheduler: str | None = None,
    **options: Any,
) -> PathwayScores:
    """Score gene sets in every sample, as `setwise score` does.

    It recognises what the values are, maps and merges gene ids, filters and normalises. The
    result's `notes` say what was decided. The last arguments are the methods' own options, which
    their functions describe.

    Args:
        reference: Score against this saved cohort, by its sets, method and options.
        save_reference: Save the cohort here, to score later samples against.
        exact_reference: Save the cohort's exact values. The file is then patient data.
        stream_to: Write the scores to this .h5ad or .zarr a block at a time. They are then not held
            in memory, and the result's own are NaN.
        key_added: Also put the scores into the AnnData under this name, as `PathwayScores.add_to`
            does. Without it the data is never changed.
        memory_gb: The working memory. A file's matrix above a quarter of it stays on disk.
        scheduler: The address of a Dask scheduler whose workers read the file.

    Returns:
        The scores, with the settings, the notes and what was left out.

    Example:
        >>> scores = setwise.score(demo / "airway-counts.tsv.gz", "hallmark")
        >>> scores.method, scores.scores.shape
        ('gsva', (8, 50))
    """
    if (reference is None) == (gene_sets is None):
        raise TypeError("give either gene_sets or a reference")
    fixed = {
        "save_reference": save_reference,
        "min_size": min_size,
        "max_size": max_size,
        **options,
    }
    fixed["expression_filter"] = None if expression_filter == "auto" else expression_filter
    fixed["method"] = None if method == "auto" else method
    if reference and (given := [name for name, value in fixed.items() if value is not None]):
        raise TypeError(f"a reference has its own sets and method, so no {format_list(given)}")
    if exact_reference and not save_reference:
        raise TypeError("exact_reference goes with save_reference")
    if stream_to and (reference or save_reference or not is_store_name(stream_to)):
        raise ValueError("stream_to takes a name that ends in .h5ad or .zarr, and no reference")
    if key_added is not None:
        checked_target(data, key_added)
        if stream_to or sample_ids is not None:
            raise TypeError("key_added goes with neither stream_to nor sample_ids")
    sizes = SizeRange.checked(min_size, max_size)
    sources = [path for given in (data, gene_sets, genes, samples) for path in paths_in(given)]
    check_outputs(filter(None, [save_reference, stream_to]), sources)

    with ExitStack() as opened, collecting_notes() as notes:
        reading = {"samples": samples, "where": where, "genes": genes, "gene_ids": gene_ids}
        reading |= {
            "ignore_case": ignore_case,
            "merge_genes": merge_genes,
            "sample_ids": sample_ids,
            "layer": layer,
            "layout": layout,
        }
        reading |= {"species": species, "orthologs": orthologs, "n_threads": n_threads}
        reading["disk"] = Disk(opened, memory_gb, scheduler)
        limits = n_threads, memory_gb
        if reference:
            saved, dataset = _read_for_reference(reference, data, values, group, min_cells, reading)
            result = saved.score(dataset, *limits)
        else:
            dataset, sets = load(data, gene_sets, values=values, sizes=sizes, **reading)
            chosen = choose_method(method, dataset, sets, options)
            dataset = chosen_group(dataset, group, min_cells)
            say_if_a_panel(dataset, sets)
            scale = scale_for(dataset, options)
            if save_reference:
                from setwise.scores.estimator import PathwayScorer

                scorer = PathwayScorer(sets, chosen.name, values=scale, group=group, **options)
                scorer.set_params(min_size=min_size, max_size=max_size, n_threads=n_threads)
                scorer.set_params(expression_filter=expression_filter, memory_gb=memory_gb)
                scorer.set_params(min_cells=MIN_CELLS if min_cells is None else min_cells)
                result = _kept_as_reference(scorer, dataset, save_reference, exact_reference)
            else:
                dataset = on_scale(dataset, scale, expression_filter)
                job = chosen.new_scorer(options), dataset, sets, sizes, *limits
                result = _streamed(stream_to, *job) if stream_to else run(*job)
        describe(result, not stream_to, n_threads)
        if key_added is not None:
            result.add_to(data, key_added)
    return replace(result, notes=tuple(notes))


def chosen_group(dataset: Dataset, group: str | None, min_cells: int | None) -> Dataset:
    if min_cells is not None and dataset.n_cells is None:
        raise ValueError("--min-cells applies to a cube of cells")
    if group is not None and not dataset.groups:
        raise ValueError("--group applies to a cube")
    return in_group(dataset, group, min_cells)


def scale_for(dataset: Dataset, options: Mapping[str, Any]) -> str:
    """GSVA's Poisson kernel models the counts themselves."""
    if options.get("kernel") == "poisson" and dataset.values in ("counts", "cells"):
        return "counts" if dataset.values == "counts" else AS_IS
    return SCALES[str(dataset.values)]


def say_if_a_panel(dataset: Dataset, sets: GeneSets) -> None:
    if dataset.n_genes > LARGEST_PANEL:
        return
    share = pd.Index(sets.vocabulary, dtype=object).isin(dataset.gene_ids).mean()
    if dataset.holds_cells or share < 0.5:
        note(
            f"with {counted(dataset.n_genes, 'gene')}, and {share:.0%} of the sets' own, this "
            "seems to be a panel or only the variable genes: scores then compare a set with those "
            "genes alone, so prefer a matrix of all genes, which --layer raw often is"
        )


def on_scale(dataset: Dataset, scale: str, rule: bool | str, design: Any = None) -> Dataset:
    dataset = normalized(dataset, scale, rule, design)
    if dataset.settings.get("expression_filter"):
        kind = "counts" if scale == "counts" else "TMM log-CPM"
        note(f"scoring the {kind} of the genes that pass the expression filter")
    return dataset


def describe(result: PathwayScores, has_scores: bool = True, n_threads: int | None = 1) -> None:
    """Say what was scored, and what was not."""
    settings, (n_samples, n_sets) = result.settings, result.scores.shape
    # Only cells come in groups.
    lead = "" if settings.get("group", "bulk") == "bulk" else f"{settings['group']}: "
    kernel = f" (kernel: {settings['kernel']})" if "kernel" in settings else ""
    n_reference = settings.get("reference_samples")
    against = f", against a reference of {counted(n_reference, 'sample')}" if n_reference else ""
    samples = counted(n_samples, result.noun)
    note(f"{lead}scored {counted(n_sets, 'set')} in {samples} by {result.method}{kernel}{against}")
    if has_scores and has_missing(result.scores, thread_count(n_threads)):
        is_missing = np.isnan(result.scores)
        ids = format_list(result.samples["sample_id"][is_missing.any(axis=1)])
        note(
            f"{lead}{is_missing.sum():,} of the scores are NA, in the {result.noun}s {ids}: a set "
            "needs observed genes inside and outside it, for z-scores all of its own, and for GSVA "
            "one that does not hold the sample's middle rank"
        )
    for noun, by_reason in left_out_by_reason(result).items():
        count = format_list if noun == "samples" else lambda names: f"{len(names):,}"
        if counts := [f"{count(names)} ({reason})" for reason, names in by_reason.items()]:
            note(f"{lead}{noun} left out: {', '.join(counts)}")


def left_out_by_reason(result: Any) -> dict[str, dict[str, list[str]]]:
    """The names of the genes, sets and samples that scores or a projection did not use."""
    records = {
        "genes": result.left_out_genes.groupby("reason", sort=False)["gene_id"],
        "sets": result.left_out_sets.groupby("reason", sort=False)["gene_set"],
        "samples": result.left_out_samples.groupby("reason", sort=False)["sample_id"],
    }
    return {
        noun: {reason: names.fillna("").tolist() for reason, names in groups}
        for noun, groups in records.items()
    }


def _streamed(
    path: PathLike, scorer: Any, dataset: Dataset, sets: GeneSets, sizes: SizeRange, *limits: Any
) -> PathwayScores:
    record, content = streamed(path, scorer, gather(scorer, dataset, sets, sizes, *limits), sizes)
    write_atomically({Path(path): content})
    return replace(record, scores=np.broadcast_to(np.nan, record.scores.shape))


def _kept_as_reference(scorer: Any, dataset: Dataset, path: PathLike, exact: bool) -> PathwayScores:
    scorer.fit(dataset).save(path, exact=exact)
    if scorer.values_ == "log_cpm":
        note(
            "TMM compares each library with the cohort's mean, so that the reference holds no "
            "sample's counts; the scores differ a little from those without a reference"
        )
    return scorer.scores(dataset)


def _read_for_reference(
    path: PathLike,
    data: Any,
    values: str,
    group: str | None,
    min_cells: int | None,
    options: Mapping[str, Any],
) -> tuple[Reference, Dataset]:
    """Take the values as the cohort's were taken."""
    reference, reading, _ = read_reference(path)
    words = {scale: word for word, scale in SCALES.items()}
    theirs = "counts" if reading.values in BULK_SCALES else words[reading.values]
    wanted = list(filter(None, reference.baseline.listed))
    # If the cohort's ids were resolved, the same ids in new data must be too.
    resolves = "species" in reference.settings
    dataset = load_for_genes(
        data, wanted, values=theirs, keeps_gaps=True, resolves=resolves, **options
    )
    if values == "auto":
        _check_scale(reference, theirs, dataset)
    elif values != theirs:
        raise ValueError(f"--values {values} does not fit a reference made with --values {theirs}")
    dataset = chosen_group(dataset, group or (reading.group if dataset.groups else None), min_cells)
    return reference, reading.dataset(dataset)


def _check_scale(reference: Reference, theirs: str, dataset: Dataset) -> None:
    kind = dataset.kind
    if theirs == "as-is":
        is_logged = reference.baseline.high.max() <= UNLOGGED_FROM
        made_from = "log values"
        fits = not (is_logged and kind.is_unlogged and reference.scorer.needs_logs)
    elif theirs == "cells":
        made_from, fits = "counts of cells", kind.may_be_counts_of_cells
    elif theirs == "counts":
        made_from, fits = "counts", kind.is_whole or kind.is_estimated_counts
    else:
        made_from = "unlogged values" if theirs == "unlogged" else theirs
        fits = kind.usual_values == theirs
    if not fits:
        raise ValueError(
            f"the reference was made from {made_from}, and these seem to be {kind.name}; prepare "
            f"them as the cohort's were, or insist with --values {theirs}"
        )
