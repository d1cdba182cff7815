"""From counts to projected sets: differential genes, enrichment, projection and a ranking."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.layout import Layout
from setwise.data.matching import SizeRange
from setwise.data.samples import (
    find_level,
    levels_of,
)
from setwise.docstrings import LOADING, shared_args
from setwise.engine.blocks import thread_count
from setwise.io.gene_lengths import read_gene_lengths
from setwise.io.tables.numbers import without_thousands
from setwise.messages import format_list, note
from setwise.preprocess.gene_ids import by_matched_id, length_column, with_every_gene_named
from setwise.preprocess.loading import independent_samples, load
from setwise.preprocess.normalizing import SCALES, as_log_cpm, filtered, normalized
from setwise.preprocess.resolving import included_lengths
from setwise.projection.differential import (
    check_given,
    in_our_names,
    pydeseq2_test,
    read_differential,
)
from setwise.projection.enrichment import goseq_each
from setwise.projection.project import OUTLIER_THRESHOLDS, project_expression
from setwise.projection.result import DIRECTIONS, GsepdResult
from setwise.stats.contrasts import as_contrast
from setwise.stats.covariates import formula_of, lacking, with_factors
from setwise.stats.design import Design, as_design
from setwise.validation import choice, real_number
from setwise.workflows.linear_models import fit_counts, fit_logs
from setwise.workflows.score import chosen_group

_USUAL_MAX_SIZE, _FEW_SETS = 30, 0.1
TESTS = ("voom", "pydeseq2")


@shared_args(LOADING)
def gsepd(counts: Any, gene_sets: Any, contrast: Sequence[Any], **options: Any) -> GsepdResult:
    """Find the sets rich in differential genes, and project every sample on their axes.

    Args:
        counts: Bulk counts or other values, as for `gsepd_pairs`.
        contrast: `(factor, level, reference)`.
        options: Those of `gsepd_pairs`, such as `samples` and `design`.

    Returns:
        The tests of the genes, the enrichment, and the projection of the enriched sets.

    Example:
        >>> setwise.gsepd(counts, sets, contrast, samples=samples).ranking.index.tolist()
        ['RAISED']
    """
    if not isinstance(contrast, tuple | list) or len(contrast) != 3:
        raise TypeError(
            f"contrast must be (factor, level, reference), not {contrast!r}; "
            "gsepd_pairs takes a factor alone"
        )
    factor, level, reference = contrast
    (result,) = gsepd_pairs(counts, gene_sets, factor, [(level, reference)], **options).values()
    return result


@shared_args(LOADING)
def gsepd_pairs(
    counts: Any,
    gene_sets: Any,
    factor: str,
    pairs: Iterable[tuple[Any, Any]] | None = None,
    *,
    samples: Any = None,
    design: str | None = None,
    differential: Any = "voom",
    lengths: Any = None,
    max_p: float = 0.05,
    min_effect: float = 1.0,
    max_enrichment_p: float = 0.05,
    min_size: int = 2,
    max_size: int | str | None = "auto",
    outlier_thresholds: Sequence[float] = OUTLIER_THRESHOLDS,
    values: str = "auto",
    where: Mapping[str, Any] | None = None,
    genes: Any = None,
    species: str | None = None,
    orthologs: bool = False,
    gene_ids: Any = None,
    ignore_case: bool = False,
    layer: str | None = None,
    layout: Layout | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    min_cells: int | None = None,
    expression_filter: bool | str = "auto",
    n_threads: int | None = None,
) -> dict[tuple[Any, Any], GsepdResult]:
    """Run the pipeline for pairs of conditions.

    Args:
        counts: Bulk counts in any form that `score` takes, or other values of bulk samples, whose
            genes are tested by limma's trend in place of voom.
        factor: The column of the sample table that holds the conditions.
        pairs: Each as `(level, reference)`. By default every level against each earlier one.
        design: A formula for the differential test; by default the factor alone.
        differential: "voom", "pydeseq2", or for one pair a table from DESeq2, edgeR or limma that
            is indexed by gene id and holds every gene tested, or its path.
        lengths: Gene lengths, or another covariate of being called: a Series by gene id, a column
            about the genes, or the path of a table or GTF file. By default the column `length` of
            the counts or of `genes`, and else the included lengths of human and mouse genes. False
            makes no correction.
        max_p: The adjusted p-value up to which a gene is differential.
        min_effect: The size of log2 fold change from which it is.
        max_enrichment_p: The adjusted p-value up to which a set is enriched.
        min_size: Sets with fewer expressed genes are not projected.
        max_size: Nor are those with more. "auto" is 30, as in rgsepd, or no limit if under a tenth
            of the sets are that small.
        outlier_thresholds: The values of beta_z above which a sample is flagged.
        expression_filter: For bulk counts. "auto" keeps the genes that the design's smallest group
            could express; "edger" those that all samples express; "none" keeps every gene.

    Returns:
        A `GsepdResult` for each `(level, reference)`.

    Example:
        >>> list(setwise.gsepd_pairs(counts, sets, "treatment", samples=samples))
        [('drug', 'control')]
    """
    is_given = not (isinstance(differential, str) and differential in TESTS)
    if isinstance(differential, str) and is_given and not Path(differential).exists():
        choice("differential", differential, (*TESTS, "or the path of a table"))
    settings: dict[str, Any] = {
        "differential": "table" if is_given else differential,
        "design": design or formula_of(factor),
        "max_p": real_number("max_p", max_p, most=1),
        "min_effect": real_number("min_effect", min_effect),
        "max_enrichment_p": real_number("max_enrichment_p", max_enrichment_p, most=1),
    }
    sizes = SizeRange.checked(min_size, _USUAL_MAX_SIZE if max_size == "auto" else max_size)
    threads = thread_count(n_threads)
    dataset, sets = load(
        counts,
        gene_sets,
        values=values,
        samples=samples,
        where=where,
        genes=genes,
        species=species,
        orthologs=orthologs,
        sizes=sizes,
        gene_ids=gene_ids,
        ignore_case=ignore_case,
        merge_genes=merge_genes,
        layer=layer,
        layout=layout,
    )
    if max_size == "auto" and (sets.sizes <= _USUAL_MAX_SIZE).mean() < _FEW_SETS:
        note(f"few sets have {_USUAL_MAX_SIZE} genes or fewer, so sets of any size are projected")
        sizes = replace(sizes, max_size=None)
    dataset = independent_samples(dataset, values)
    are_counts = bool(dataset.groups)
    if not are_counts and not is_given:
        if differential != "voom":
            raise ValueError(
                f"{differential} needs counts, and these seem to be {dataset.kind.name}"
            )
        settings["differential"] = "limma"
    dataset = with_every_gene_named(chosen_group(dataset, group, min_cells), sets.vocabulary)
    dataset = replace(dataset, samples=with_factors(dataset.samples, settings["design"], factor))
    contrasts = _contrasts(dataset.samples[factor], pairs)
    if is_given and len(contrasts) > 1:
        raise ValueError("a table of differential genes serves one pair of conditions only")
    covariate = _lengths(dataset, lengths)
    rule = False if dataset.values == "as-is" else expression_filter

    results = {}
    for contrast in contrasts:
        _, level, reference = contrast
        is_tested, model = _tested_samples(dataset.samples, settings["design"], contrast)
        description = as_contrast(contrast, model, None).description
        if are_counts:
            kept = filtered(dataset, rule, model.matrix, among=is_tested).as_array()
            logs = as_log_cpm(kept)
        else:
            logs = kept = normalized(dataset, SCALES[str(dataset.values)]).as_array()
        tested = kept.without_samples(~is_tested)
        if is_given:
            table = _given_table(differential, logs, contrast, max_p, description)
        elif differential == "voom":
            table = (fit_counts if are_counts else fit_logs)(tested, model).test(contrast)
        else:
            table = pydeseq2_test(tested, model, contrast, threads)
        # Every set of eligible size is projected, so that the adjustment allows for them all.
        everything = project_expression(
            logs, sets, factor, reference, level, sizes, threads, outlier_thresholds
        )
        called = _called(table, max_p, min_effect)
        calls, used = called["call"].dropna(), covariate
        # Only counts favour long genes.
        if covariate is None and lengths is None and are_counts:
            used = _included_lengths(calls.index, dataset.settings.get("species", species))
        settings["length_corrected"] = used is not None
        enrichment = _enrichment(calls, sets, used)
        results[level, reference] = GsepdResult.ranked(
            description, called, enrichment, everything, {**settings, **everything.settings}
        )
    return results


def _known_ids(dataset: Dataset) -> list[str]:
    return [*map(str, dataset.features["feature_id"]), *dataset.gene_ids]


def _given_table(
    given: Any, logs: Dataset, contrast: tuple[str, Any, Any], max_p: float, description: str
) -> pd.DataFrame:
    if not isinstance(given, pd.DataFrame):
        given = read_differential(given, _known_ids(logs))
    table = by_matched_id(logs, in_our_names(given).sort_values("adjusted_p_value"))
    factor, *levels = contrast
    means = [logs.matrix[logs.samples[factor].isin([level])].mean(axis=0) for level in levels]
    check_given(table, pd.Series(means[0] - means[1], logs.gene_ids), max_p, description)
    return table


def _tested_samples(
    samples: pd.DataFrame, design: str, contrast: tuple[str, Any, Any]
) -> tuple[NDArray[np.bool_], Design]:
    """The samples that are only to be placed must not decide which genes differ."""
    factor, *levels = contrast
    is_tested = samples[factor].isin(levels).to_numpy(copy=True)
    for name, is_gap in lacking(samples, design).items():
        if len(ids := samples["sample_id"][is_gap & is_tested]):
            note(f"genes are tested without {format_list(ids)}, for lack of a value for {name}")
        is_tested &= ~is_gap.to_numpy()
    if not is_tested.all():
        try:
            return is_tested, as_design(design, samples[is_tested].reset_index(drop=True))
        except ValueError as error:
            reason = error
    model = as_design(design, samples)
    if not is_tested.all():
        note(f"genes are tested on all samples, since for {format_list(levels)} alone {reason}")
    return np.ones_like(is_tested), model


def _contrasts(classes: pd.Series, pairs: Any) -> list[tuple[str, Any, Any]]:
    if pairs is None:
        pairs = [(level, reference) for reference, level in combinations(levels_of(classes), 2)]
    return [
        (str(classes.name), find_level(classes, level), find_level(classes, reference))
        for level, reference in pairs
    ]


def _lengths(dataset: Dataset, lengths: Any) -> pd.Series | None:
    features = dataset.features
    lengths = length_column(features) if lengths is None else lengths
    if lengths is None or lengths is False:
        return None
    if isinstance(lengths, str) and lengths in features:
        cells = pd.Series(without_thousands(features[lengths]), features["feature_id"])
        lengths = pd.to_numeric(cells, errors="coerce")
    elif isinstance(lengths, str | os.PathLike):
        lengths = read_gene_lengths(lengths, known_ids=_known_ids(dataset))
    if not isinstance(lengths, pd.Series | Mapping):
        raise TypeError(f"lengths must be a Series by gene id, not {type(lengths).__name__}")
    # Of merged genes, the longest draws most of the reads.
    return by_matched_id(dataset, pd.Series(lengths, dtype=float).sort_values(ascending=False))


def _included_lengths(genes: pd.Index, species: str | None) -> pd.Series | None:
    lengths = included_lengths(genes.tolist(), species)
    if lengths is None or 2 * len(lengths) < len(genes):
        return None
    note(
        f"enrichment allows for gene length, by the included lengths of {len(lengths):,} of "
        f"{len(genes):,} genes (--lengths none turns this off)"
    )
    return lengths


def _called(table: pd.DataFrame, max_p: float, min_effect: float) -> pd.DataFrame:
    effect, adjusted = table["effect"], table["adjusted_p_value"]
    is_called = (adjusted <= max_p) & (effect.abs() >= min_effect) & (effect != 0)
    call = pd.Series(np.where(is_called, np.where(effect > 0, "up", "down"), "no"), table.index)
    columns = table[["effect", "p_value", "adjusted_p_value"]]
    return columns.assign(call=call.where(adjusted.notna() & effect.notna()))


def _enrichment(calls: pd.Series, sets: GeneSets, lengths: pd.Series | None) -> pd.DataFrame:
    if lengths is not None and 2 * lengths.reindex(calls.index).count() < len(calls):
        raise ValueError(
            f"most genes have no length: lengths has {format_list(lengths.index, 3)}, and the "
            f"genes are {format_list(calls.index, 3)}"
        )
    columns = {}
    tables = goseq_each([calls.isin(counted) for counted in DIRECTIONS.values()], sets, lengths)
    for direction, table in zip(DIRECTIONS, tables, strict=True):
        columns["n_genes"] = table["n_genes"]
        columns[f"n_{direction}"] = table["n_called"]
        columns[f"p_{direction}"] = table["p_over"]
        columns[f"adjusted_p_{direction}"] = table["adjusted_p_over"]
    descriptions = [sets.descriptions[name] for name in table.index]
    return pd.DataFrame({"description": pd.Series(descriptions, table.index), **columns})
