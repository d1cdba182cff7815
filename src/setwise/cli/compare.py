"""`setwise compare`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from setwise.cli import options
from setwise.cli.options import option
from setwise.messages import counted

if TYPE_CHECKING:
    from setwise import Comparison
    from setwise.cli.outputs import ResultFolder

_SETS_LISTED = 10


@options.with_method_flags
def compare(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    contrast: Annotated[tuple[str, str, str], options.CONTRAST],
    output: options.Folder,
    samples: options.Samples = None,
    design: options.Design = None,
    group: Annotated[
        list[str] | None,
        option("--group", "Only this group of a cube; may repeat.  [default: all]", metavar="NAME"),
    ] = None,
    at: Annotated[
        tuple[str, str] | None,
        option("--at", "With an interaction, test at this level.", metavar="FACTOR LEVEL"),
    ] = None,
    trend: Annotated[
        Literal["none", "size", "mean"],
        option("--trend", "Let the prior variance follow the sets' size or mean score."),
    ] = "none",
    top: options.Top = 30,
    report: options.ReportFile = None,
    method: options.Method = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    where: options.Where = None,
    min_cells: options.MinCells = None,
    expression_filter: options.ExpressionFilter = "auto",
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    threads: options.Threads = None,
    **method_options: Any,
) -> None:
    """Score gene sets, test which differ between two conditions, and draw them."""
    given = {**locals(), **method_options}
    scoring = options.scoring(given)
    from setwise import compare
    from setwise.cli.outputs import ResultFolder

    folder = ResultFolder(output, given)
    with folder.working():
        comparison = compare(
            expression,
            sets,
            contrast,
            design=design,
            at=dict([at] if at else []),
            trend=trend,
            **options.reading(given),
            **scoring,
        )
    add_comparison(folder, comparison, top)
    folder.add_page(comparison)
    folder.write()


def add_comparison(folder: "ResultFolder", comparison: "Comparison", top: int) -> None:
    from setwise import plot_pathway_scores, plot_volcano
    from setwise.cli.outputs import score_record
    from setwise.io.result_folder import folder_names
    from setwise.io.results import png, table_lines, tsv_lines

    prefixes = [f"{name}/" for name in folder_names(comparison.groups)] or [""]
    for prefix, (group, own) in zip(prefixes, comparison.by_group().items(), strict=True):
        scores, table, fit = own.scores, own.table, own.fit
        factor = table.attrs["factor"]
        others = [name for name in fit.variables if name != factor]
        heatmap = plot_pathway_scores(
            scores,
            table,
            top=top,
            samples=fit.samples,
            annotate=others,
            order_by=factor,
            title=group,
        )
        files = {
            "scores.tsv": tsv_lines(scores.to_frame().T),
            "heatmap.png": png(heatmap),
            "volcano.png": png(plot_volcano(table, descriptions=scores.gene_sets, title=group)),
            "tests.tsv": table_lines(table.reset_index()),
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


def _findings(group: str | None, comparison: "Comparison") -> list[str]:
    from setwise.report.findings import differences_found, is_significant

    table = comparison.table
    hits, found = table[is_significant(table)], differences_found(table)
    n_samples = counted(len(comparison.scores.samples), "sample")
    lines = [found if group is None else f"{group} ({n_samples}), {found}"]
    if len(hits):
        lines.append("  effect  adjusted p  genes  set")
    lines += [
        f"  {hit.effect:+6.2f}  {hit.adjusted_p_value:10.1e}  {hit.n_genes:5}  "
        f"{hit.Index} {hit.description}"
        for hit in hits.head(_SETS_LISTED).itertuples()
    ]
    return lines
