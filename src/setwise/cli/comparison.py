"""The work of `setwise compare`: for each group scores and tests, then the files."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from setwise.cli.inputs import Inputs
from setwise.cli.methods import Method
from setwise.cli.outputs import ResultFolder, describe, score_record
from setwise.data.cube import Cube
from setwise.data.samples import find_level
from setwise.io.atomic import Content
from setwise.io.figures import png
from setwise.io.result_folder import folder_names
from setwise.io.results import table_lines, tsv_lines
from setwise.messages import counted
from setwise.report.figures.pathway_heatmap import plot_pathway_scores
from setwise.report.figures.volcano import plot_volcano
from setwise.report.findings import differences_found, is_significant
from setwise.scores.result import PathwayScores
from setwise.stats.contrasts import as_contrast
from setwise.stats.covariates import with_factors
from setwise.stats.design import as_design
from setwise.stats.linear_model import LinearFit
from setwise.workflows.linear_models import fit_linear_model

_SETS_LISTED = 10


@dataclass(frozen=True)
class Question:
    design: str
    contrast: tuple[str, str, str]
    trend: str
    at: dict[str, str]


@dataclass(frozen=True, eq=False)
class Comparison:
    scores: PathwayScores
    fit: LinearFit
    test: pd.DataFrame

    def shareable_scores(self) -> PathwayScores:
        """A page gets sent on, so of the sample table it holds only what the design names."""
        samples = self.fit.samples[["sample_id", *self.fit.variables]]
        return replace(self.scores, samples=samples.loc[:, ~samples.columns.duplicated()])

    def table(self) -> pd.DataFrame:
        """The tests with what a reader needs beside them, smallest p first."""
        about = {
            "description": list(self.scores.gene_sets.descriptions.values()),
            "n_genes": self.scores.n_genes,
        }
        table = pd.DataFrame(about, self.test.index).join(self.test)
        table["contrast"] = self.test.attrs["contrast"]
        return table.sort_values("p_value", kind="stable").reset_index()


def compare_groups(
    inputs: Inputs,
    method: Method,
    question: Question,
    groups: Sequence[str] | None,
    min_cells: int | None,
) -> Mapping[str | None, Comparison]:
    """Give each group's comparison. Data that has no groups to tell apart is under None."""
    inputs.refuse_cells()
    samples = with_factors(inputs.samples, question.design, question.contrast[0])
    # A mistake in the question is one error, not a reason to skip each group.
    as_contrast(question.contrast, as_design(question.design, samples), question.at)

    def compare(group: str | None) -> Comparison:
        scores = inputs.score(method, group, min_cells)
        describe(scores)
        factor = question.contrast[0]
        scored = samples[factor][samples["sample_id"].isin(scores.samples["sample_id"])]
        for level in question.contrast[1:]:
            if not scored.isin([find_level(samples[factor], level)]).any():
                raise ValueError(f"no sample with {factor} = {level} has enough cells and counts")
        trend = question.trend != "none" and question.trend
        fit = fit_linear_model(scores, question.design, samples, trend=trend)
        return Comparison(scores, fit, fit.test(question.contrast, at=question.at))

    if not isinstance(inputs.data, Cube) or len(inputs.data.groups) == 1:
        return {None: compare(groups[0] if groups else None)}
    comparisons: dict[str | None, Comparison] = {}
    chosen = [inputs.data.groups[inputs.data.group_place(name)] for name in groups or ()]
    for group in chosen or inputs.data.groups:
        try:
            comparisons[group] = compare(group)
        except ValueError as error:
            # Rare cell types often lack samples, which must not cost the others their results.
            reason = f"{group!r} cannot be tested: {error}"
            warnings.warn(reason, stacklevel=2)
    if not comparisons:
        raise ValueError(f"no group can be tested; for example, {reason}")
    return comparisons


def add_comparisons(
    folder: ResultFolder, comparisons: Mapping[str | None, Comparison], question: Question, top: int
) -> None:
    tables = {group: comparison.table() for group, comparison in comparisons.items()}
    is_grouped = None not in tables
    prefixes = [f"{name}/" for name in folder_names(map(str, tables))] if is_grouped else [""]
    for prefix, (group, comparison) in zip(prefixes, comparisons.items(), strict=True):
        files = _files(comparison, question.contrast[0], top, group)
        files["tests.tsv"] = table_lines(tables[group])
        df_prior = comparison.fit.df_prior
        record = {
            **score_record(comparison.scores),
            **asdict(question),
            "tested": comparison.test.attrs["contrast"],
            "df_prior": df_prior if df_prior < float("inf") else None,
        }
        folder.add(prefix, files, record, _findings(group, comparison, tables[group]))
    if is_grouped:
        together = pd.concat(tables, names=["group"]).reset_index(level=0)
        folder.files["tests.tsv"] = table_lines(together)


def _files(comparison: Comparison, factor: str, top: int, group: str | None) -> dict[str, Content]:
    scores, test, samples = comparison.scores, comparison.test, comparison.fit.samples
    others = [name for name in comparison.fit.variables if name != factor]
    heatmap = plot_pathway_scores(
        scores, test, top=top, samples=samples, annotate=others, order_by=factor, title=group
    )
    return {
        "scores.tsv": tsv_lines(scores.to_frame().T),
        "heatmap.png": png(heatmap),
        "volcano.png": png(plot_volcano(test, descriptions=scores.gene_sets, title=group)),
    }


def _findings(group: str | None, comparison: Comparison, table: pd.DataFrame) -> list[str]:
    hits, found = table[is_significant(table)], differences_found(comparison.test)
    n_samples = counted(len(comparison.scores.samples), "sample")
    lines = [found if group is None else f"{group} ({n_samples}), {found}"]
    if len(hits):
        lines.append("  effect  adjusted p  genes  set")
    lines += [
        f"  {hit.effect:+6.2f}  {hit.adjusted_p_value:10.1e}  {hit.n_genes:5}  "
        f"{hit.gene_set} {hit.description}"
        for hit in hits.head(_SETS_LISTED).itertuples()
    ]
    return lines
