"""Arguments and options that several commands share. Nothing slow may be imported here."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

MethodName = Literal["gsva", "ssgsea", "zscore", "plage"]
ValuesKind = Literal["auto", "counts", "as-is"]


def option(name: str, help: str, **settings: Any) -> Any:
    if "min" in settings:
        settings["metavar"] = "N"
    return typer.Option(name, help=help, **settings)


ExpressionFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="EXPRESSION",
        help="Tables with genes in rows, joined by gene id (- is standard input), or one cube.",
    ),
]
Sets = Annotated[
    list[str], option("--sets", "Gene sets, as a GMT file; may repeat.", metavar="SETS")
]
Genes = Annotated[
    str | None,
    option("--genes", "A table that maps the genes' ids to the sets' ids.", metavar="ID_TABLE"),
]
IgnoreCase = Annotated[bool, option("--ignore-case", "Match ids regardless of letter case.")]
Values = Annotated[
    ValuesKind,
    option(
        "--values",
        "Counts are filtered and scored as TMM log-CPM. auto takes whole numbers of at least 0 "
        "as counts.",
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
Method = Annotated[MethodName, option("--method", "How to score.")]
MinSize = Annotated[int, option("--min-size", "Leave out sets with fewer matched genes.", min=1)]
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
Threads = Annotated[
    int | None, option("--threads", "Never changes a score.  [default: all cores]", min=1)
]
