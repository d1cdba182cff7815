"""From data and a sample table to the gene sets that differ."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.cube import group_place
from setwise.data.dataset import Dataset
from setwise.data.layout import Layout
from setwise.data.matching import SizeRange
from setwise.data.samples import find_level
from setwise.docstrings import LOADING, shared_args
from setwise.messages import collecting_notes, format_list, note
from setwise.preprocess.gene_ids import with_every_gene_named
from setwise.preprocess.loading import independent_samples, load, without_named
from setwise.scores.method_table import METHODS, OPTION_HELP, with_method_options
from setwise.scores.random_sets import run_against_random_sets
from setwise.scores.result import PathwayScores
from setwise.stats.adjust import benjamini_hochberg
from setwise.stats.contrasts import as_contrast
from setwise.stats.covariates import formula_of, lacking, refuse_unclear_numbers, with_factors
from setwise.stats.design import Design, as_design
from setwise.stats.formula import parse_formula, with_block
from setwise.stats.least_squares import Array, LeastSquares
from setwise.stats.linear_model import LinearFit
from setwise.validation import choice, whole_number
from setwise.workflows.comparison import Comparison, stands_out
from setwise.workflows.drivers import leading_genes, observed_by_level, themes
from setwise.workflows.linear_models import fit_counts, fit_linear_model, fit_logs
from setwise.workflows.method_choice import choose_method
from setwise.workflows.score import chosen_group, describe, on_scale, say_if_a_panel, scale_for


@shared_args(LOADING, OPTION_HELP)
@with_method_options
def compare(
    data: Any,
    gene_sets: Any,
    contrast: Any,
    *,
    samples: Any = None,
    design: str | None = None,
    block: str | None = None,
    at: Mapping[str, Any] | None = None,
    trend: str = "size",
    seed: int = 0,
    method: str = "auto",
    values: str = "auto",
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
    group: str | Iterable[str] | None = None,
    min_cells: int | None = None,
    expression_filter: bool | str = "auto",
    min_size: int | None = None,
    max_size: int | None = None,
    n_threads: int | None = None,
    **options: Any,
) -> Comparison:
    """Score gene sets and test which differ, as `setwise compare` does.

    A set is called if it differs, and by more than random sets of its size do.
    Counts are filtered by the design, so a gene that one condition switches on is kept.

    Args:
        contrast: `(factor, level, reference)` for the level minus the reference, or any other
            contrast of `LinearFit.test`.
        design: A formula over the sample table, such as "~ donor + treatment". By default the
            contrast's column alone.
        block: The column that names the subjects of repeated samples, as `(1|subject)` does.
        at: Where the factor interacts with others, their values.
        trend: Let the prior variance follow the sets' "size", their "mean" score, or "none".
        seed: It fixes the random sets that each set's effect is compared with.
        group: The groups of a cube to compare; all by default. One that cannot be tested gets a
            warning.
        expression_filter: For bulk counts. "auto" keeps the genes that the design's smallest group
            could express; "edger" those that all samples express; "none" keeps every gene.

    Returns:
        The tests of the sets and of the genes, with the scores, the fit and the notes.

    Example:
        >>> paired = "~ donor + treatment"
        >>> setwise.compare(counts, sets, contrast, samples=samples, design=paired).table.index[0]
        'RAISED'
    """
    sizes = SizeRange.checked(min_size, max_size)
    choice("trend", trend, ("none", "size", "mean"))
    seed = whole_number("seed", seed, 0)
    with collecting_notes() as notes:
        dataset, sets = load(
            data,
            gene_sets,
            values=values,
            samples=samples,
            where=where,
            genes=genes,
            species=species,
            orthologs=orthologs,
            sizes=sizes,
            gene_ids=gene_ids,
            sample_ids=sample_ids,
            ignore_case=ignore_case,
            merge_genes=merge_genes,
            layer=layer,
            layout=layout,
        )
        dataset = with_every_gene_named(independent_samples(dataset, values), sets.vocabulary)
        say_if_a_panel(dataset, sets)
        scorer = choose_method(method, dataset, sets, options).new_scorer(options)
        formula = _formula(dataset.samples, design, contrast)
        formula = formula if block is None else with_block(formula, block)
        dataset = _with_covariates(dataset, formula, contrast)
        # A mistake in the question is one error, not a reason to skip each group.
        as_contrast(contrast, as_design(formula, dataset.samples), at)
        settings = {"design": formula, "contrast": contrast, "trend": trend, "at": dict(at or {})}
        settings["seed"] = seed

        def compare_group(name: str | None) -> Comparison:
            given = chosen_group(dataset, name, min_cells)
            _check_levels(contrast, given.samples, dataset.samples)
            model = as_design(formula, given.samples)
            if len(model.matrix) - model.matrix.shape[1] == 1:
                note(
                    f"{len(model.matrix)} samples leave one residual degree of freedom, so the "
                    "p-values rest on the variance that the sets share, and need confirming"
                )
            used = on_scale(given, scale_for(given, options), expression_filter, model.matrix)
            effects_of = partial(_effects, model, as_contrast(contrast, model, at).weights)
            scores, z, p_values = run_against_random_sets(
                scorer, used, sets, sizes, n_threads, effects_of, seed
            )
            describe(scores)
            return _tested(scores, z, p_values, _fit_genes(given, used, model), used, settings)

        if len(dataset.groups) > 1 and not isinstance(group, str):
            found = _of_groups(dataset, group, compare_group)
        else:
            found = compare_group(group if isinstance(group, str | None) else next(iter(group)))
    return replace(found, notes=tuple(notes))


def _is_between_levels(contrast: Any) -> bool:
    return (
        isinstance(contrast, tuple | list) and len(contrast) == 3 and isinstance(contrast[0], str)
    )


def _formula(samples: pd.DataFrame, design: str | None, contrast: Any) -> str:
    if design is not None:
        return design
    if _is_between_levels(contrast):
        return formula_of(contrast[0])
    if not (isinstance(contrast, str) and contrast in samples):
        raise ValueError(
            f"the contrast {contrast!r} is neither (factor, level, reference) nor one of the "
            f"columns {format_list(samples, 12)}, so it needs a design"
        )
    return formula_of(contrast)


def _with_covariates(dataset: Dataset, formula: str, contrast: Any) -> Dataset:
    """Leave out the samples that lack one, and settle which are factors."""
    while gaps := lacking(dataset.samples, formula):
        name, is_gap = next(iter(gaps.items()))
        if is_gap.all():
            raise ValueError(f"no sample has a value for {name!r}")
        dataset = without_named(dataset, is_gap, f"no value for {name}")
    if _is_between_levels(contrast):
        return replace(dataset, samples=with_factors(dataset.samples, formula, contrast[0]))
    tested = {contrast} if isinstance(contrast, str) else set()
    refuse_unclear_numbers(dataset.samples, parse_formula(formula).bare_columns - tested)
    return dataset


def _check_levels(contrast: Any, used: pd.DataFrame, every: pd.DataFrame) -> None:
    if _is_between_levels(contrast):
        factor, *levels = contrast
        for level in levels:
            if not used[factor].isin([find_level(every[factor], level)]).any():
                raise ValueError(f"no sample with {factor} = {level} has enough cells and counts")


def _effects(model: Design, contrast_weights: Array, scores: Array) -> Array:
    return LeastSquares(scores, model.matrix.to_numpy()).estimate(contrast_weights)[0]


def _fit_genes(given: Dataset, used: Dataset, model: Design) -> LinearFit:
    """Counts by voom, and log values with a trend over their means."""
    if given.values == "counts":
        is_used = pd.Index(given.gene_ids, dtype=object).isin(used.gene_ids)
        return fit_counts(given.select(is_used).as_array(), model)
    return fit_logs(used, model)


def _tested(
    scores: PathwayScores,
    z: Array,
    p_against_random: Array,
    gene_fit: LinearFit,
    dataset: Dataset,
    settings: Mapping[str, Any],
) -> Comparison:
    sets, trend = scores.gene_sets, settings["trend"] != "none" and settings["trend"]
    fit = fit_linear_model(scores, settings["design"], trend=trend)
    test, genes = (own.test(settings["contrast"], at=settings["at"]) for own in (fit, gene_fit))
    # The larger of two p-values is valid if either null holds: no change, or none beyond chance.
    specific = np.maximum(test["p_value"].to_numpy(), p_against_random)
    uses_weights = METHODS[scores.method].uses_weights
    columns = {
        "description": list(sets.descriptions.values()),
        "n_genes": scores.n_genes,
        **dict(test.items()),
        "specific_z": z,
        "specific_p_value": specific,
        "adjusted_specific_p_value": benjamini_hochberg(specific),
        "theme": "",
        "leading_genes": leading_genes(sets, test.get("effect"), genes, uses_weights),
    }
    table, observed = pd.DataFrame(columns, test.index), None
    if (factor := test.attrs["factor"]) and fit.samples[factor].dtype == "category":
        observed = observed_by_level(dataset, sets, fit.samples[factor])
        table = table if observed is None else table.join(observed.filter(like="observed_in_"))
    table = table.iloc[np.lexsort([test["p_value"], specific])].assign(
        contrast=test.attrs["contrast"]
    )
    is_called = stands_out(table)
    table.loc[is_called, "theme"] = themes(sets, table.index[is_called])
    table.attrs = test.attrs
    genes = genes.sort_values("p_value", kind="stable")
    return Comparison(table, genes, scores, fit, settings, observed, _values=dataset)


def _of_groups(dataset: Dataset, names: Any, compare_group: Any) -> Comparison:
    chosen = [dataset.groups[group_place(dataset.groups, name)] for name in names or ()]
    groups: dict[str, Comparison] = {}
    for name in chosen or dataset.groups:
        try:
            groups[name] = compare_group(name)
        except ValueError as error:
            # Rare cell types often lack samples, which must not cost the others their results.
            reason = f"{name!r} cannot be tested: {error}"
            warnings.warn(reason, stacklevel=3)
    if not groups:
        raise ValueError(f"no group can be tested; for example, {reason}")
    return Comparison.of_groups(groups)
