"""Arguments and options that several commands share. Nothing slow may be imported here."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

MethodName = Literal["gsva", "ssgsea", "zscore", "plage", "ucell", "singscore"]
ValuesKind = Literal["auto", "counts", "cells", "as-is"]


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
SETS = option("--sets", "Gene sets: GMT, GMX, JSON or a table; may repeat.", metavar="SETS")
Sets = Annotated[list[str], SETS]
Genes = Annotated[
    str | None,
    option("--genes", "A table that maps the genes' ids to the sets' ids.", metavar="ID_TABLE"),
]
IgnoreCase = Annotated[bool, option("--ignore-case", "Match ids regardless of letter case.")]
Values = Annotated[
    ValuesKind,
    option(
        "--values",
        "Bulk counts are filtered and scored as TMM log-CPM, counts of cells as log(1 + counts "
        "per 10,000). auto takes whole numbers of at least 0 as one of the two.",
    ),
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
    str | None, option("--layer", "The layer of an h5ad or zarr to use, or raw.", metavar="NAME")
]
ReportFile = Annotated[
    str | None, option("--report", "Also write one page to read or send.", metavar="FILE.html")
]
Method = Annotated[MethodName | None, option("--method", "How to score.  [default: gsva]")]
_MIN_SIZE = "--min-size", "Leave out sets with fewer matched genes."
MinSize = Annotated[int, option(*_MIN_SIZE, min=1)]
LeastSize = Annotated[int | None, option(*_MIN_SIZE, min=1)]
MaxSize = Annotated[
    int | None, option("--max-size", "Leave out sets with more matched genes.", min=1)
]
Kernel = Annotated[
    Literal["auto", "gaussian", "poisson", "none"] | None,
    option(
        "--kernel",
        "GSVA: how a gene's distribution is estimated. poisson scores the counts themselves.  "
        "[default: auto]",
    ),
]
MinSamplesWithoutKernel = Annotated[
    int | None,
    option(
        "--min-samples-without-kernel",
        "GSVA: the number of samples from which auto means none.  [default: 200]",
        min=1,
    ),
]
Exponent = Annotated[
    float | None,
    option("--exponent", "The power of the rank weights.  [default: GSVA 1, ssGSEA 0.25]", min=0),
]
ScoreType = Annotated[
    Literal["difference", "kuiper", "max_deviation"] | None,
    option("--score-type", "GSVA: how the walk's extremes make a score.  [default: difference]"),
]
Normalize = Annotated[
    bool | None,
    option(
        "--normalize/--no-normalize",
        "ssGSEA: divide by the range of all scores.  [default: normalize]",
    ),
]
Ties = Annotated[
    Literal["order", "average", "min"] | None,
    option(
        "--ties",
        "Equal values. ssGSEA: order, as in R, or average, which suits cells. singscore: average "
        "or min.  [default: the first]",
    ),
]
MaxRank = Annotated[
    int | None, option("--max-rank", "UCell: how many ranks count.  [default: 1500]", min=2)
]
DownWeight = Annotated[
    float | None, option("--down-weight", "UCell: the weight of down genes.  [default: 1]", min=0)
]
AbsentGenes = Annotated[
    Literal["undetected", "skip"] | None,
    option("--absent-genes", "UCell: a set's genes that the data lacks.  [default: undetected]"),
]
Center = Annotated[
    bool | None, option("--center/--no-center", "singscore: centre on 0.  [default: center]")
]
PairSets = Annotated[
    bool | None,
    option(
        "--pair-sets/--no-pair-sets",
        "UCell, singscore: score X_UP and X_DN as one signature.  [default: pair-sets]",
    ),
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
