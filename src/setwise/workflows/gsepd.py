"""From counts to projected sets: differential genes, enrichment, projection and a ranking."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.cube import Cube
from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.matching import SizeRange
from setwise.data.samples import (
    find_level,
    joined_samples,
    levels_of,
    sample_column,
    with_annotations,
)
from setwise.engine.blocks import thread_count
from setwise.messages import format_list, note
from setwise.preprocess.normalizing import (
    MIN_CELLS,
    as_log_cpm,
    compact_counts,
    group_counts,
    labelled,
    named_genes,
)
from setwise.projection.differential import check_given, in_our_names, pydeseq2_test
from setwise.projection.enrichment import goseq_each
from setwise.projection.project import OUTLIER_THRESHOLDS, project_expression
from setwise.projection.result import DIRECTIONS, GsepdResult
from setwise.stats.contrasts import as_contrast
from setwise.stats.design import Design, as_design
from setwise.stats.normalization import kept_genes
from setwise.validation import choice, flag, real_number, whole_number
from setwise.workflows.linear_models import fit_counts

Sets = Mapping[str, Iterable[str]]
TESTS = ("voom", "pydeseq2")


def gsepd(
    counts: Cube | pd.DataFrame, gene_sets: Sets, contrast: Sequence[Any], **options: Any
) -> GsepdResult:
    """Find the sets rich in differential genes, and project every sample on their axes.

    `contrast` is `(factor, level, reference)`. The options are those of `gsepd_pairs`.
    """
    if not isinstance(contrast, tuple | list) or len(contrast) != 3:
        raise TypeError(
            f"contrast must be (factor, level, reference), not {contrast!r}; "
            "gsepd_pairs takes a factor alone"
        )
    factor, level, reference = contrast
    (result,) = gsepd_pairs(counts, gene_sets, factor, [(level, reference)], **options).values()
    return result


def gsepd_pairs(
    counts: Cube | pd.DataFrame,
    gene_sets: Sets,
    factor: str,
    pairs: Iterable[tuple[Any, Any]] | None = None,
    *,
    samples: pd.DataFrame | None = None,
    design: str | None = None,
    differential: str | pd.DataFrame = "voom",
    lengths: Any = None,
    max_p: float = 0.05,
    min_effect: float = 1.0,
    max_enrichment_p: float = 0.05,
    min_size: int = 2,
    max_size: int | None = 30,
    outlier_thresholds: Sequence[float] = OUTLIER_THRESHOLDS,
    gene_ids: Iterable[str | None] | str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    min_cells: int = MIN_CELLS,
    expression_filter: bool = True,
    n_threads: int | None = None,
) -> dict[tuple[Any, Any], GsepdResult]:
    """Run the pipeline for pairs of conditions. Results are by (level, reference).

    The arguments not described here are those of `project`.

    Args:
        counts: A `Cube`, or a samples x genes DataFrame.
        factor: The column of the sample table that holds the conditions.
        pairs: Each as `(level, reference)`. By default every level against each earlier one.
        samples: A table with `sample_id`, joined by id. A cube has its own.
        design: A formula for the differential test; by default the factor alone.
        differential: "voom", "pydeseq2", or for one pair a table from DESeq2, edgeR or limma that
            is indexed by gene id and holds every gene tested.
        lengths: Gene lengths, or another covariate of being called: a Series by gene id, or a
            column of the cube's features. By default their column `length`, if there is one.
        max_p: The adjusted p-value up to which a gene is differential.
        min_effect: The size of log2 fold change from which it is.
        max_enrichment_p: The adjusted p-value up to which a set is enriched.
        min_size: Sets with fewer expressed genes are not projected.
        max_size: Nor are those with more.
    """
    is_given = isinstance(differential, pd.DataFrame)
    settings: dict[str, Any] = {
        "differential": "table" if is_given else choice("differential", differential, TESTS),
        "design": design or f"~ factor(`{factor}`)",
        "max_p": real_number("max_p", max_p, most=1),
        "min_effect": real_number("min_effect", min_effect),
        "max_enrichment_p": real_number("max_enrichment_p", max_enrichment_p, most=1),
    }
    sizes, threads = SizeRange.checked(min_size, max_size), thread_count(n_threads)
    sets = gene_sets if isinstance(gene_sets, GeneSets) else GeneSets(gene_sets)
    cube = counts if isinstance(counts, Cube) else Cube.from_bulk(counts)
    if samples is not None:
        joined = joined_samples(samples, cube.samples["sample_id"].tolist())
        cube = replace(cube, samples=with_annotations(cube.samples, joined))
    ids = named_genes(cube, gene_ids, sets.vocabulary)
    in_our_ids = partial(_in_our_ids, cube.features["feature_id"].tolist(), ids)
    given = group_counts(cube, group, whole_number("min_cells", min_cells, 0), ids, merge_genes)
    classes = sample_column(given.samples, factor)
    contrasts = _contrasts(classes, pairs)
    if is_given and len(contrasts) > 1:
        raise ValueError("a table of differential genes serves one pair of conditions only")
    covariate = _lengths(cube, lengths, in_our_ids)
    settings["length_corrected"] = covariate is not None
    is_filtered = flag("expression_filter", expression_filter)

    results = {}
    for contrast in contrasts:
        _, level, reference = contrast
        is_tested, model = _tested_samples(given.samples, settings["design"], contrast)
        description = as_contrast(contrast, model, None).description
        kept, tested = _filtered(given, is_tested, model, is_filtered)
        values = as_log_cpm(kept)
        if isinstance(differential, pd.DataFrame):
            table = in_our_ids(in_our_names(differential).sort_values("adjusted_p_value"))
            means = [values.matrix[classes.isin([end])].mean(axis=0) for end in (level, reference)]
            check_given(table, pd.Series(means[0] - means[1], kept.gene_ids), max_p, description)
        elif differential == "voom":
            table = fit_counts(tested, model).test(contrast)
        else:
            table = pydeseq2_test(tested, model, contrast, threads)
        # Every set of eligible size is projected, so that the adjustment allows for them all.
        everything = project_expression(
            values, sets, factor, reference, level, sizes, threads, outlier_thresholds
        )
        genes = _called(table, max_p, min_effect)
        enrichment = _enrichment(genes["call"].dropna(), sets, covariate)
        results[level, reference] = GsepdResult.ranked(
            description, genes, enrichment, everything, {**settings, **everything.settings}
        )
    return results


def _tested_samples(
    samples: pd.DataFrame, design: str, contrast: tuple[str, Any, Any]
) -> tuple[NDArray[np.bool_], Design]:
    """The samples that are only to be placed must not decide which genes differ."""
    factor, *levels = contrast
    is_tested = samples[factor].isin(levels).to_numpy()
    if not is_tested.all():
        try:
            return is_tested, as_design(design, samples[is_tested].reset_index(drop=True))
        except ValueError as error:
            reason = error
    model = as_design(design, samples)
    if not is_tested.all():
        note(f"genes are tested on all samples, since for {format_list(levels)} alone {reason}")
    return np.ones_like(is_tested), model


def _filtered(
    counts: Dataset, is_tested: NDArray[np.bool_], model: Design, is_filtered: bool
) -> tuple[Dataset, Dataset]:
    """Give all samples, then the tested ones, in the genes that those express."""

    def tested(every: Dataset) -> Dataset:
        if is_tested.all():
            return every
        return replace(every, matrix=every.matrix[is_tested], samples=every.samples[is_tested])

    if is_filtered:
        is_kept = kept_genes(labelled(tested(counts)), model.matrix.to_numpy())
        counts = counts.without(~is_kept, "low expression")
    counts = compact_counts(counts, is_filtered)
    return counts, tested(counts)


def _contrasts(classes: pd.Series, pairs: Any) -> list[tuple[str, Any, Any]]:
    if pairs is None:
        pairs = [(level, reference) for reference, level in combinations(levels_of(classes), 2)]
    return [
        (str(classes.name), find_level(classes, level), find_level(classes, reference))
        for level, reference in pairs
    ]


def _in_our_ids(own: list[str], ids: list[str], table: Any) -> Any:
    """Bring a table by the cube's own ids, or by the sets' kind, to the latter."""
    labels = table.index.astype(str).astype(object)
    if labels.isin(own).sum() >= labels.isin(ids).sum():
        renamed = dict(zip(own, ids, strict=True))
        labels = pd.Index([renamed.get(label, label) for label in labels])
    return table.set_axis(labels.rename("gene_id"))[~labels.duplicated()]


def _lengths(cube: Cube, lengths: Any, in_our_ids: Callable[..., Any]) -> pd.Series | None:
    if lengths is None and "length" not in cube.features:
        return None
    if lengths is None or isinstance(lengths, str):
        column = sample_column(cube.features, lengths or "length", "the features table")
        lengths = column.set_axis(cube.features["feature_id"])
    if not isinstance(lengths, pd.Series | Mapping):
        raise TypeError(f"lengths must be a Series by gene id, not {type(lengths).__name__}")
    # Of merged genes, the longest draws most of the reads.
    return in_our_ids(pd.Series(lengths, dtype=float).sort_values(ascending=False))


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
