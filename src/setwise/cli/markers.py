"""`setwise markers`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from setwise.cli import options
from setwise.cli.options import option
from setwise.messages import counted
from setwise.scores.method_table import METHOD_OPTIONS

if TYPE_CHECKING:
    import pandas as pd

_OF_SCORING = ("method", "genes", "species", "layer", "min_size", "max_size", *METHOD_OPTIONS)
_SETS_LISTED = 3


@options.with_method_flags
def markers(
    expression: Annotated[
        list[str],
        typer.Argument(
            metavar="CELLS",
            help="Cells to score with --sets, or the h5ad or zarr that setwise score wrote.",
        ),
    ],
    group: Annotated[
        str, option("--group", "The column that names clusters or cell types.", metavar="COLUMN")
    ],
    output: options.Folder,
    sets: Annotated[list[str] | None, options.SETS] = None,
    donor: Annotated[
        str | None,
        option("--donor", "The column that names donors, for p-values.", metavar="COLUMN"),
    ] = None,
    min_cells: Annotated[
        int,
        option("--min-cells", "The cells that a donor needs in a group, and in the rest.", min=1),
    ] = 10,
    top: Annotated[int, option("--top", "How many sets of each group are drawn.", min=1)] = 5,
    method: options.Method = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    samples: Annotated[
        str | None, option("--samples", "A table with a row per cell.", metavar="TABLE")
    ] = None,
    where: options.Where = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    threads: options.Threads = None,
    memory: options.Memory = 2,
    **method_options: Any,
) -> None:
    """Find the sets that mark each cluster of cells against the rest, and draw them."""
    given = {**locals(), **method_options}
    if not sets:
        _check_saved_scores(given)
    # To the scorers, a group and its fewest cells are a cube's.
    of_cubes = {"group": None, "min_cells": None, "expression_filter": "auto"}
    scoring, reading = options.scoring({**given, **of_cubes}), options.reading(given)
    from setwise import find_markers, plot_markers, score
    from setwise.cli.outputs import ResultFolder, score_record
    from setwise.io.results import png, table_lines

    folder = ResultFolder(output, given)
    testing: dict[str, Any] = {"group": group, "donor": donor, "min_cells": min_cells}
    with folder.working():
        if sets:
            scores = score(expression, sets, memory_gb=memory, **reading, **scoring)
            table = find_markers(scores, n_threads=threads, **testing)
            record, descriptions = score_record(scores), scores.gene_sets
        else:
            chosen = {name: reading[name] for name in ("samples", "where")}
            table = find_markers(expression[0], n_threads=threads, **chosen, **testing)
            record, descriptions = {"method": table.attrs["method"]}, None
    figure = plot_markers(table, top=top, descriptions=descriptions)
    files = {"markers.tsv": table_lines(table), "dotplot.png": png(figure)}
    folder.add("", files, {**record, **testing}, _findings(table, descriptions))
    folder.write()


def _check_saved_scores(given: Mapping[str, Any]) -> None:
    if len(given["expression"]) > 1:
        raise typer.BadParameter("several files must be cells to score", param_hint="--sets")
    used = [name for name in _OF_SCORING if given[name] is not None]
    used += [name for name in ("orthologs", "ignore_case") if given[name]]
    for name in used + ["values"] * (given["values"] != "auto"):
        raise typer.BadParameter("it needs --sets", param_hint=options.flag_of(name))


def _findings(table: "pd.DataFrame", descriptions: Any) -> list[str]:
    from setwise.report.figures.marker_dots import best_markers, marker_labels
    from setwise.report.wording import level_name, one_line

    best = best_markers(table, _SETS_LISTED)
    labels, lines = marker_labels(best, descriptions), []
    for group, n_cells in table.groupby("group", sort=False)["n_cells"].max().items():
        lines.append(f"{one_line(level_name(group))} ({counted(n_cells, 'cell')})")
        own = best[best["group"] == group]
        for _, row in own.iterrows():
            p_value = row.get("adjusted_p_value", float("nan"))
            test = f"  (adjusted p {p_value:.2g})" if p_value >= 0 else ""
            label = one_line(labels[row["gene_set"]])
            lines.append(f"  AUC {row['auc']:.3f}  {row['difference']:+7.3f}  {label}{test}")
        if own.empty:
            lines.append("  no set is clearly higher than in the rest")
    return lines
