"""From data and a sample table to the gene sets that differ."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from setwise.data.cube import group_place
from setwise.data.dataset import Dataset
from setwise.data.matching import SizeRange
from setwise.data.samples import find_level
from setwise.engine.workers import MEMORY_GB
from setwise.messages import collecting_notes, counted, format_list
from setwise.preprocess.loading import independent_samples, load
from setwise.scores.method_table import with_method_options
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run
from setwise.stats.contrasts import as_contrast
from setwise.stats.covariates import formula_of, with_factors
from setwise.stats.design import as_design
from setwise.stats.linear_model import LinearFit
from setwise.validation import choice
from setwise.workflows.linear_models import fit_linear_model
from setwise.workflows.score import choose_method, chosen_group, describe, on_scale, scale_for

FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. For a cube of several groups, `comparison[group]` is one group's.

    Attributes:
        table: A row per set, the most significant first: its `description`, `n_genes`, the columns
            of `LinearFit.test`, and the `contrast` in words. With several groups it is indexed by
            group and set.
        scores: The `PathwayScores` that were tested; with several groups, a dict of them.
        fit: The `LinearFit`, to test other contrasts; with several groups, a dict of them.
        settings: The `design`, `contrast`, `trend` and `at` in force.
        notes: What was decided about the data, a sentence each.
        groups: Each group's own comparison, if there are several.
    """

    table: pd.DataFrame
    scores: Any
    fit: Any
    settings: Mapping[str, Any]
    notes: tuple[str, ...] = ()
    groups: Mapping[str, "Comparison"] = field(default_factory=dict)

    def __getitem__(self, group: str) -> "Comparison":
        if group not in self.groups:
            held = format_list(self.groups, 12) or "none"
            raise KeyError(f"the comparison has no group {group!r}; it has {held}")
        return self.groups[group]

    def by_group(self) -> dict[str | None, "Comparison"]:
        """Each group's comparison. Data that has no groups to tell apart is under None."""
        return {name: one for name, one in self.groups.items()} or {None: self}

    def __repr__(self) -> str:
        lines = [f"Comparison of {self.table.attrs['contrast']}, in {self.settings['design']}"]
        for group, one in self.by_group().items():
            n_found = (one.table["adjusted_p_value"] <= FALSE_DISCOVERY_RATE).sum()
            lines.append(
                f"  {f'{group}: ' if group else ''}{n_found:,} of {counted(len(one.table), 'set')} "
                f"differ at an adjusted p up to {FALSE_DISCOVERY_RATE}"
            )
        return "\n".join([*lines, *(f"  - {note}" for note in self.notes)])


@with_method_options
def compare(
    data: Any,
    gene_sets: Any,
    contrast: Any,
    *,
    samples: Any = None,
    design: str | None = None,
    at: Mapping[str, Any] | None = None,
    trend: str = "none",
    method: str = "auto",
    values: str = "auto",
    where: Mapping[str, Any] | None = None,
    genes: Any = None,
    gene_ids: Any = None,
    ignore_case: bool = False,
    merge_genes: str | None = None,
    layer: str | None = None,
    group: str | Iterable[str] | None = None,
    min_cells: int | None = None,
    expression_filter: bool | str = "auto",
    min_size: int | None = None,
    max_size: int | None = None,
    n_threads: int | None = None,
    **options: Any,
) -> Comparison:
    """Score gene sets and test which differ, as `setwise compare` does.

    The arguments not described here are those of `score`. Counts are filtered by the design, so a
    gene that one condition switches on is kept.

    Args:
        contrast: `(factor, level, reference)` for the level minus the reference, or any other
            contrast of `LinearFit.test`.
        design: A formula over the sample table, such as "~ donor + treatment". By default the
            contrast's column alone.
        at: Where the factor interacts with others, their values.
        trend: Let the prior variance follow the sets' "size", their "mean" score, or "none".
        group: The groups of a cube to compare; all by default. One that cannot be tested gets a
            warning.

    Returns:
        The table of tests, with the scores, the fit and the notes.
    """
    sizes = SizeRange.checked(min_size, max_size)
    choice("trend", trend, ("none", "size", "mean"))
    with collecting_notes() as notes:
        dataset, sets = load(
            data,
            gene_sets,
            values=values,
            samples=samples,
            where=where,
            genes=genes,
            gene_ids=gene_ids,
            ignore_case=ignore_case,
            merge_genes=merge_genes,
            layer=layer,
        )
        dataset = independent_samples(dataset, values)
        scorer = choose_method(method, sets).new_scorer(options)
        dataset, formula = _with_design(dataset, design, contrast)
        # A mistake in the question is one error, not a reason to skip each group.
        as_contrast(contrast, as_design(formula, dataset.samples), at)
        settings = {"design": formula, "contrast": contrast, "trend": trend, "at": dict(at or {})}

        def compare_group(name: str | None) -> Comparison:
            own = chosen_group(dataset, name, min_cells)
            _check_levels(contrast, own.samples, dataset.samples)
            model = as_design(formula, own.samples)
            own = on_scale(own, scale_for(own, options), expression_filter, model.matrix)
            scores = run(scorer, own, sets, sizes, n_threads, MEMORY_GB)
            describe(scores)
            fit = fit_linear_model(scores, formula, trend=trend != "none" and trend)
            return Comparison(_table(scores, fit, contrast, at), scores, fit, settings)

        if len(dataset.groups) > 1 and not isinstance(group, str):
            found = _of_groups(dataset, group, compare_group)
        else:
            found = compare_group(group if isinstance(group, str | None) else next(iter(group)))
    return replace(found, notes=tuple(notes))


def _is_between_levels(contrast: Any) -> bool:
    return (
        isinstance(contrast, tuple | list) and len(contrast) == 3 and isinstance(contrast[0], str)
    )


def _with_design(dataset: Dataset, design: str | None, contrast: Any) -> tuple[Dataset, str]:
    if _is_between_levels(contrast):
        formula = design or formula_of(contrast[0])
        return replace(
            dataset, samples=with_factors(dataset.samples, formula, contrast[0])
        ), formula
    if design is None and not (isinstance(contrast, str) and contrast in dataset.samples):
        raise ValueError(
            f"the contrast {contrast!r} is neither (factor, level, reference) nor one of the "
            f"columns {format_list(dataset.samples, 12)}, so it needs a design"
        )
    return dataset, design or formula_of(contrast)


def _check_levels(contrast: Any, used: pd.DataFrame, every: pd.DataFrame) -> None:
    if _is_between_levels(contrast):
        factor, *levels = contrast
        for level in levels:
            if not used[factor].isin([find_level(every[factor], level)]).any():
                raise ValueError(f"no sample with {factor} = {level} has enough cells and counts")


def _table(scores: PathwayScores, fit: LinearFit, contrast: Any, at: Any) -> pd.DataFrame:
    test = fit.test(contrast, at=at)
    about = {"description": list(scores.gene_sets.descriptions.values()), "n_genes": scores.n_genes}
    table = pd.DataFrame(about, test.index).join(test).assign(contrast=test.attrs["contrast"])
    table.attrs = test.attrs
    return table.sort_values("p_value", kind="stable")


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
    first = next(iter(groups.values()))
    table = pd.concat({name: one.table for name, one in groups.items()}, names=["group"])
    table.attrs = first.table.attrs
    scores = {name: one.scores for name, one in groups.items()}
    fits = {name: one.fit for name, one in groups.items()}
    return Comparison(table, scores, fits, first.settings, groups=groups)
