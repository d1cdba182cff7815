"""Arguments and options that several commands share. Nothing slow may be imported here."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from setwise.scores.method_table import (
    AUTOMATIC,
    METHOD_OPTIONS,
    METHODS,
    Option,
    find_method,
    with_method_options,
)


def option(name: str, help: str, **settings: Any) -> Any:
    if "min" in settings:
        settings["metavar"] = "N"
    return typer.Option(name, help=help, **settings)


ExpressionFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="EXPRESSION",
        help="Tables with genes in rows, joined by gene id (- is standard input); or h5ad, zarr, "
        "10x, rds or a cube.",
    ),
]
SETS = option(
    "--sets",
    "An included collection such as hallmark, or a GMT, GMX, JSON or table; may repeat.",
    metavar="SETS",
)
Sets = Annotated[list[str], SETS]
Genes = Annotated[
    str | None,
    option(
        "--genes",
        "A table that maps the genes' ids to the sets' ids; human or mouse takes the included one.",
        metavar="ID_TABLE",
    ),
]
Species = Annotated[
    str | None,
    option("--species", "human or mouse.  [default: read from the ids]", metavar="NAME"),
]
Orthologs = Annotated[
    bool, option("--orthologs", "Take your human sets to mouse genes, or the reverse.")
]
IgnoreCase = Annotated[bool, option("--ignore-case", "Match ids regardless of letter case.")]
Values = Annotated[
    Literal["auto", "counts", "cells", "unlogged", "intensities", "as-is"],
    option(
        "--values",
        "Bulk counts are filtered and scored as TMM log-CPM, counts of cells as log(1 + counts "
        "per 10,000), TPM and other unlogged values as log2(x + 1), and intensities as log2 with 0 "
        "as missing. auto tells from the values.",
    ),
]
ExpressionFilter = Annotated[
    Literal["auto", "edger", "none"],
    option(
        "--expression-filter",
        "Of bulk counts, auto keeps the genes that the design's smallest group, or else a tenth of "
        "the samples, express; edger those that all samples express.",
    ),
]


Where = Annotated[
    list[tuple[str, str]] | None,
    option("--where", "Use only the samples with this level; may repeat.", metavar="COLUMN LEVEL"),
]
Samples = Annotated[
    str | None,
    option("--samples", "A table with a row per sample. A cube has its own.", metavar="TABLE"),
]
Design = Annotated[
    str | None,
    option("--design", "Such as '~ donor + treatment'.  [default: ~ FACTOR]", metavar="FORMULA"),
]
CONTRAST = option("--contrast", "LEVEL against REFERENCE.", metavar="FACTOR LEVEL REFERENCE")
Top = Annotated[int, option("--top", "How many sets the heatmap shows.", min=1)]
Group = Annotated[str | None, option("--group", "The group of a cube to use.", metavar="NAME")]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Write results here.")]
MinCells = Annotated[
    int | None,
    option("--min-cells", "Leave out a cube's samples with fewer cells.  [default: 10]", min=0),
]
Layer = Annotated[
    str | None,
    option(
        "--layer",
        "The layer of an h5ad or zarr, or raw; an assay in .rds; a 10x genome.",
        metavar="NAME",
    ),
]
# A command's `layout` becomes these flags.
Layout = Any
_LAYOUT_FLAGS = {
    "id_column": Annotated[
        str | None,
        option(
            "--id-column", "The expression table's ids, by heading or number.", metavar="COLUMN"
        ),
    ],
    "value_columns": Annotated[
        list[str] | None,
        option("--value-columns", "Its values, such as '*_tpm'; may repeat.", metavar="PATTERN"),
    ],
    "genes_in": Annotated[
        Literal["rows", "columns"] | None, option("--genes-in", "Which way round it is.")
    ],
    "sample_id_column": Annotated[
        str | None, option("--sample-id-column", "The sample table's ids.", metavar="COLUMN")
    ],
}
ReportFile = Annotated[
    str | None, option("--report", "Also write one page to read or send.", metavar="FILE.html")
]
_WORDS: Any = Literal[tuple(["auto", *(method.word for method in METHODS.values())])]
Method = Annotated[
    _WORDS | None,
    option(
        "--method", "How to score.  [default: auto: gsva; module for cells; ulm for weighted sets]"
    ),
]
MinSize = Annotated[
    int | None,
    option(
        "--min-size",
        "Leave out sets with fewer matched genes.  [default: those that keep fewer than 5, and "
        "under half]",
        min=1,
    ),
]
MaxSize = Annotated[
    int | None, option("--max-size", "Leave out sets with more matched genes.", min=1)
]
Memory = Annotated[
    float,
    typer.Option(
        "--memory",
        metavar="GB",
        min=0.001,
        help="Working memory for large files; the rest goes to scratch files in TMPDIR.",
    ),
]
Scheduler = Annotated[
    str | None,
    option("--scheduler", "Run on this Dask scheduler's workers.", metavar="ADDRESS"),
]
Threads = Annotated[
    int | None, option("--threads", "Never changes a score.  [default: all cores]", min=1)
]


def flag_of(name: str, value: Any = True) -> str:
    return f"--{'no-' if value is False else ''}{name.replace('_', '-')}"


def with_method_flags[Function: Callable[..., Any]](command: Function) -> Function:
    """Give a command that takes `**method_options` a flag for each option of any method."""

    def annotation(name: str, row: Option) -> Any:
        flag = f"{flag_of(name)}/{flag_of(name, False)}" if row.kind is bool else flag_of(name)
        limit = {} if row.least is None else {"min": row.least}
        return Annotated[row.kind | None, option(flag, row.help, **limit)]

    return with_method_options(command, annotation)


def with_layout_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes `layout` a flag for each of its fields."""
    signature = inspect.signature(command)
    if "layout" not in signature.parameters:
        return command

    @wraps(command)
    def with_flags(**given: Any) -> None:
        from setwise.data import layout

        fields = {name: given.pop(name) for name in _LAYOUT_FLAGS}
        command(**given, layout=layout.Layout(**fields))

    listed = []
    for parameter in signature.parameters.values():
        flags = (
            _LAYOUT_FLAGS if parameter.name == "layout" else {parameter.name: parameter.annotation}
        )
        listed += [parameter.replace(name=name, annotation=kind) for name, kind in flags.items()]
    with_flags.__signature__ = signature.replace(parameters=listed)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return with_flags


def reading(given: Mapping[str, Any]) -> dict[str, Any]:
    """Of a command's arguments, those that say how its data is read, as the library takes them."""
    names = "samples", "genes", "species", "orthologs", "ignore_case", "layer", "layout", "values"
    return {
        "where": levels(given["where"]),
        **{name: given[name] for name in names if name in given},
    }


def levels(pairs: list[tuple[str, str]] | None) -> dict[str, list[str]]:
    """Levels of one column are alternatives, and all columns must hold."""
    chosen: dict[str, list[str]] = {}
    for column, level in pairs or ():
        chosen.setdefault(column, []).append(level)
    return chosen


def scoring(given: Mapping[str, Any]) -> dict[str, Any]:
    """The same for those that say how it is scored. Options that clash are bad usage."""
    method = given["method"] or "auto"
    own = {name: given[name] for name in METHOD_OPTIONS if given[name] is not None}
    candidates = AUTOMATIC if method == "auto" else [find_method(method)]
    chosen = max(candidates, key=lambda candidate: len(own.keys() & candidate.options.keys()))
    for name in own.keys() - set(chosen.options):
        hint = flag_of(name, own[name])
        raise typer.BadParameter(f"--method {method} has no such option", param_hint=hint)
    if (given["max_size"] or math.inf) < (given["min_size"] or 1):
        raise typer.BadParameter("it is below --min-size", param_hint="--max-size")
    try:
        chosen.new_scorer(own)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    names = "group", "min_cells", "expression_filter", "min_size", "max_size"
    return {
        "method": method,
        "n_threads": given["threads"],
        **{name: given[name] for name in names},
        **own,
    }


Cohort = Annotated[
    str | None, option("--cohort", "The sample column that holds the cohorts.", metavar="COLUMN")
]
