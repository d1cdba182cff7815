"""From counts to projected sets: differential genes, enrichment, projection and a ranking."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.blocks import thread_count
from setwise.data.cube import Cube
from setwise.data.gene_sets import GeneSets
from setwise.data.matching import SizeRange
from setwise.data.messages import some
from setwise.data.options import choice, flag, real_number, whole_number
from setwise.data.samples import (
    find_level,
    joined_samples,
    levels_of,
    sample_column,
    with_annotations,
)
from setwise.projection.differential import check_given, in_our_names, pydeseq2_tester, voom_tester
from setwise.projection.enrichment import goseq_each
from setwise.projection.findings import DIRECTIONS, GsepdResult
from setwise.projection.project import OUTLIER_THRESHOLDS, project_expression
from setwise.stats.contrasts import as_contrast
from setwise.stats.design import as_design
from setwise.stats.values import MIN_CELLS, as_log_cpm, expressed, group_counts, named_genes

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
    """Run the pipeline for pairs of conditions, from one fit. Results are by (level, reference).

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
    in_our_ids = partial(_in_our_ids, cube.features["feature_id"], ids)
    kept = group_counts(cube, group, whole_number("min_cells", min_cells, 0), ids, merge_genes)
    classes = sample_column(kept.samples, factor)
    contrasts = _contrasts(classes, pairs)
    model = as_design(settings["design"], kept.samples)
    described = [as_contrast(contrast, model, None).description for contrast in contrasts]
    kept = expressed(kept, flag("expression_filter", expression_filter), model.matrix.to_numpy())
    values = as_log_cpm(kept)
    covariate = _lengths(cube, lengths, in_our_ids)
    settings["length_corrected"] = covariate is not None

    if isinstance(differential, pd.DataFrame):
        if len(contrasts) > 1:
            raise ValueError("a table of differential genes serves one pair of conditions only")
        given = in_our_ids(in_our_names(differential).sort_values("adjusted_p_value"))
        means = [values.stored[classes.isin([level])].mean(axis=0) for level in contrasts[0][1:]]
        check_given(given, pd.Series(means[0] - means[1], kept.gene_ids), max_p, described[0])
    elif differential == "voom":
        test_genes = voom_tester(kept, model)
    else:
        test_genes = pydeseq2_tester(kept, model, threads)

    results = {}
    for contrast, description in zip(contrasts, described, strict=True):
        _, level, reference = contrast
        # Every set of eligible size is projected, so that the adjustment allows for them all.
        everything = project_expression(
            values, sets, factor, reference, level, sizes, threads, outlier_thresholds
        )
        genes = _called(given if is_given else test_genes(contrast), max_p, min_effect)
        enrichment = _enrichment(genes["call"].dropna(), sets, covariate)
        results[level, reference] = GsepdResult.ranked(
            description, genes, enrichment, everything, {**settings, **everything.settings}
        )
    return results


def _contrasts(classes: pd.Series, pairs: Any) -> list[tuple[str, Any, Any]]:
    if pairs is None:
        pairs = [(level, reference) for reference, level in combinations(levels_of(classes), 2)]
    return [
        (str(classes.name), find_level(classes, level), find_level(classes, reference))
        for level, reference in pairs
    ]


def _in_our_ids(own: pd.Series, ids: list[str], table: Any) -> Any:
    """Bring a table by the cube's own ids, or by the sets' kind, to the latter."""
    labels = table.index.astype(str)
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
    if lengths is not None and 2 * calls.index.isin(lengths.dropna().index).sum() < len(calls):
        raise ValueError(
            f"most genes have no length: lengths has {some(lengths.index, 3)}, and the genes "
            f"are {some(calls.index, 3)}"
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
