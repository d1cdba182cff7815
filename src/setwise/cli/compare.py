"""`setwise compare`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from setwise.cli import options
from setwise.cli.options import option
from setwise.messages import counted

if TYPE_CHECKING:
    from setwise import Comparison
    from setwise.cli.outputs import ResultFolder

_SETS_LISTED, _GENES_LISTED = 10, 4
_GENES_DRAWN = 30


@options.with_method_flags
def compare(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    output: options.Folder,
    contrast: Annotated[tuple[str, str, str] | None, options.CONTRAST] = None,
    test: Annotated[
        str | None,
        option(
            "--test",
            "In place of --contrast: a factor (any difference among its levels), a quantity (its "
            "slope), an interaction such as genotype:treatment, or a sum of coefficients.",
            metavar="TERM",
        ),
    ] = None,
    samples: options.Samples = None,
    design: options.Design = None,
    block: Annotated[
        str | None,
        option("--block", "The subjects of repeated samples, as (1|COLUMN).", metavar="COLUMN"),
    ] = None,
    group: Annotated[
        list[str] | None,
        option("--group", "Only this group of a cube; may repeat.  [default: all]", metavar="NAME"),
    ] = None,
    at: Annotated[
        list[tuple[str, str]] | None,
        option(
            "--at", "With an interaction, test at this level; may repeat.", metavar="FACTOR LEVEL"
        ),
    ] = None,
    trend: Annotated[
        Literal["none", "size", "mean"],
        option("--trend", "Let the prior variance follow the sets' size or mean score."),
    ] = "size",
    seed: Annotated[int, option("--seed", "Fixes the random sets.", min=0)] = 0,
    top: options.Top = 30,
    details: Annotated[int, option("--details", "Draw the genes of the best N themes.", min=0)] = 3,
    report: options.ReportFile = None,
    method: options.Method = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    layout: options.Layout = None,
    where: options.Where = None,
    min_cells: options.MinCells = None,
    expression_filter: options.ExpressionFilter = "auto",
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    threads: options.Threads = None,
    **method_options: Any,
) -> None:
    """Score gene sets, test which differ between conditions, and draw them."""
    given = {**locals(), **method_options}
    if (contrast is None) == (test is None):
        raise typer.BadParameter("give either this or --test", param_hint="--contrast")
    scoring = options.scoring(given)
    from setwise import compare
    from setwise.cli.outputs import ResultFolder

    folder = ResultFolder(output, given)
    with folder.working():
        comparison = compare(
            expression,
            sets,
            contrast or test,
            design=design,
            block=block,
            at=dict(at or []),
            trend=trend,
            seed=seed,
            **options.reading(given),
            **scoring,
        )
    add_comparison(folder, comparison, top, details)
    folder.add_page(comparison)
    folder.write()


def add_comparison(
    folder: "ResultFolder", comparison: "Comparison", top: int, details: int
) -> None:
    from setwise import plot_themes
    from setwise.cli.outputs import score_record
    from setwise.io.result_folder import folder_names
    from setwise.io.results import png, table_lines, tsv_lines

    prefixes = [f"{name}/" for name in folder_names(comparison.groups)] or [""]
    for prefix, (group, own) in zip(prefixes, comparison.by_group().items(), strict=True):
        scores, table, fit = own.scores, own.table, own.fit
        files = {
            "scores.tsv": tsv_lines(scores.to_frame().T),
            "tests.tsv": table_lines(table.reset_index()),
            "genes.tsv": table_lines(own.genes.reset_index()),
            **_figures(group, own, top, details),
        }
        record = {
            **score_record(scores),
            **own.settings,
            "tested": table.attrs["contrast"],
            "df_prior": fit.df_prior if fit.df_prior < float("inf") else None,
        }
        folder.add(prefix, files, record, _findings(group, own))
    if comparison.groups:
        folder.files["tests.tsv"] = table_lines(comparison.table.reset_index())
    folder.files["dotplot.png"] = png(plot_themes(comparison, top=top))


def _figures(group: str | None, comparison: "Comparison", top: int, details: int) -> dict[str, Any]:
    from setwise import plot_pathway_scores, plot_set_genes, plot_volcano
    from setwise.io.result_folder import folder_names
    from setwise.io.results import png
    from setwise.report.compared import leading_themes

    table = comparison.table
    figures = {"heatmap.png": plot_pathway_scores(comparison, top=top, title=group)}
    if "effect" in table:
        figures["volcano.png"] = plot_volcano(comparison, title=group)
    best = leading_themes(comparison.scores.gene_sets, table).index[:details]
    for name, stem in zip(best, folder_names(best), strict=True):
        figures[f"sets/{stem}.genes.png"] = plot_set_genes(comparison, name, top=_GENES_DRAWN)
    return {name: png(figure) for name, figure in figures.items()}


def _findings(group: str | None, comparison: "Comparison") -> list[str]:
    """The headline, and the best set of each theme; without any, the strongest that differ."""
    from setwise.report.compared import leading_themes
    from setwise.report.wording import readable_names

    table, (headline, *gaps) = comparison.table, comparison.findings()
    n_samples = counted(len(comparison.scores.samples), "sample")
    lines = [headline if group is None else f"{group} ({n_samples}), {headline}"]
    sizes = leading_themes(comparison.scores.gene_sets, table).head(_SETS_LISTED)
    shown = table.loc[sizes.index]
    labels = dict(
        zip(shown.index, readable_names(shown.index, comparison.scores.gene_sets), strict=True)
    )
    statistic = "effect" if "effect" in table else "F"
    if len(shown):
        lines.append(f"  {statistic:>6}  specific p  genes  set (p is adjusted)")
    for name, row in shown.iterrows():
        others = f" (and {sizes[name] - 1:,} more)" if sizes[name] > 1 else ""
        leading = " ".join(row["leading_genes"].split()[:_GENES_LISTED])
        lines.append(
            f"  {row[statistic]:{'+' * (statistic == 'effect')}6.2f}  "
            f"{row['adjusted_specific_p_value']:10.2g}  {row['n_genes']:5}  "
            f"{labels[name]}{others}{leading and f': {leading}'}"
        )
    return [*lines, *gaps]
