"""`setwise project`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import setwise
from setwise.cli import options
from setwise.cli.options import option

if TYPE_CHECKING:
    from setwise import GsepdResult
    from setwise.cli.outputs import ResultFolder

_SETS_LISTED = 10


def project(
    expression: Annotated[
        list[str],
        typer.Argument(
            metavar="COUNTS", help="Tables of counts or log values with genes in rows, or one cube."
        ),
    ],
    sets: options.Sets,
    output: options.Folder,
    samples: options.Samples = None,
    contrast: Annotated[tuple[str, str, str] | None, options.CONTRAST] = None,
    all_pairs: Annotated[
        str | None,
        option("--all-pairs", "Instead, every pair of this factor's levels.", metavar="FACTOR"),
    ] = None,
    design: options.Design = None,
    differential: Annotated[
        str,
        option(
            "--differential",
            "voom, pydeseq2, or a file of results from DESeq2, edgeR or limma.",
            metavar="TEST",
        ),
    ] = "voom",
    lengths: Annotated[
        str | None,
        option(
            "--lengths",
            "A GTF, a table, or none.  [default: the length column of COUNTS or ID_TABLE, else the "
            "included lengths]",
            metavar="FILE",
        ),
    ] = None,
    max_p: Annotated[
        float, option("--max-p", "A differential gene's largest adjusted p.", min=0, max=1)
    ] = 0.05,
    min_effect: Annotated[
        float, option("--min-effect", "Its least log2 fold change, up or down.", min=0)
    ] = 1.0,
    max_enrichment_p: Annotated[
        float, option("--max-enrichment-p", "An enriched set's largest adjusted p.", min=0, max=1)
    ] = 0.05,
    min_size: Annotated[int, option("--min-size", "Leave out sets with fewer genes.", min=1)] = 2,
    max_size: Annotated[
        int | None,
        option(
            "--max-size",
            "Leave out sets with more genes.  [default: 30, unless few sets are that small]",
            min=1,
        ),
    ] = None,
    outliers: Annotated[
        tuple[float, float], option("--outliers", "Flag beta_z above these.", metavar="Z Z")
    ] = (2, 3),
    top: options.Top = 30,
    details: Annotated[int, option("--details", "Draw the best N sets one by one.", min=0)] = 3,
    report: options.ReportFile = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    layout: options.Layout = None,
    where: options.Where = None,
    group: options.Group = None,
    min_cells: options.MinCells = None,
    expression_filter: options.ExpressionFilter = "auto",
    threads: options.Threads = None,
) -> None:
    """Place each sample between two conditions, in the sets rich in differential genes."""
    given = dict(locals())
    if (contrast is None) == (all_pairs is None):
        raise typer.BadParameter("give either this or --all-pairs", param_hint="--contrast")
    from setwise.cli.outputs import ResultFolder
    from setwise.workflows.gsepd import TESTS, gsepd_pairs

    table = None if differential in TESTS else differential
    folder = ResultFolder(output, {**given, "differential": table})
    with folder.working():
        results = gsepd_pairs(
            expression,
            sets,
            contrast[0] if contrast else str(all_pairs),
            [contrast[1:]] if contrast else None,
            design=design,
            differential=differential,
            lengths=False if lengths == "none" else lengths and Path(lengths),
            max_p=max_p,
            min_effect=min_effect,
            max_enrichment_p=max_enrichment_p,
            min_size=min_size,
            max_size=max_size or "auto",
            outlier_thresholds=outliers,
            group=group,
            min_cells=min_cells,
            expression_filter=expression_filter,
            n_threads=threads,
            **options.reading(given),
        )
    _add_projections(folder, results, top, details, is_nested=contrast is None)
    folder.add_page(results if all_pairs else next(iter(results.values())))
    folder.write()


def _add_projections(
    folder: "ResultFolder",
    results: "Mapping[tuple[Any, Any], GsepdResult]",
    top: int,
    details: int,
    is_nested: bool,
) -> None:
    from setwise.cli.outputs import collections_record
    from setwise.io.result_folder import folder_names
    from setwise.workflows.score import left_out_by_reason

    names = folder_names(f"{level}-vs-{reference}" for level, reference in results)
    for name, result in zip(names, results.values(), strict=True):
        record = {
            "method": "gsepd",
            "tested": result.contrast,
            "settings": result.settings,
            "outlier_thresholds": result.projection.outlier_thresholds,
            "smallest_p_value": result.projection.smallest_p_value,
            **collections_record(result.projection.gene_sets),
            "left_out": left_out_by_reason(result.projection),
            "advice": result.advice,
        }
        files = _tables(result) | _figures(result, top, details)
        folder.add(f"{name}/" if is_nested else "", files, record, _findings(result))


def _tables(result: "GsepdResult") -> dict[str, Any]:
    from setwise.io.results import table_lines, tsv_lines
    from setwise.projection.result import MATRICES

    projection = result.projection
    by_p = result.enrichment.filter(regex="^p_").min(axis=1).sort_values(kind="stable").index
    tables = {
        "ranking": result.ranking,
        "genes": result.genes.sort_values(["adjusted_p_value", "p_value"]),
        "enrichment": result.enrichment.loc[by_p],
        "axis_shares": projection.axis_shares.set_index("gene_set"),
        "outliers": projection.outliers.T,
    }
    return {
        **{f"{name}.tsv": table_lines(table.reset_index()) for name, table in tables.items()},
        **{f"{name}.tsv": tsv_lines(getattr(projection, name).T) for name in MATRICES},
    }


def _figures(result: "GsepdResult", top: int, details: int) -> dict[str, Any]:
    from setwise.io.result_folder import folder_names
    from setwise.io.results import png

    projection, ranking = result.projection, result.ranking
    drawable = ranking.index[ranking["same_genes_as"] == ""].drop(
        projection.undefined.index, "ignore"
    )
    if drawable.empty:
        return {}
    figures = {"alpha.png": png(setwise.plot_projection(projection, top=top))}
    for name, stem in zip(drawable[:details], folder_names(drawable[:details]), strict=True):
        figures[f"sets/{stem}.png"] = png(setwise.plot_set_projection(projection, name))
        figures[f"sets/{stem}.genes.png"] = png(setwise.plot_set_genes(projection, name))
    return figures


def _findings(result: "GsepdResult") -> list[str]:
    best = result.ranking[result.ranking["same_genes_as"] == ""].head(_SETS_LISTED)
    rows = [
        f"  {row.v_measure:9.2f}  {row.adjusted_p_value:10.1e}  {row.held_out_accuracy:8.2f}  "
        f"{row.Index} {row.description}"
        for row in best.itertuples()
    ]
    heading = ["  V-measure  adjusted p  held out  set"] if rows else []
    return [result.summary(), *heading, *rows, *result.advice]
