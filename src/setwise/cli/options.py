"""Arguments and options that several commands share. Nothing slow may be imported here."""

from typing import Annotated, Any, Literal

import typer

MethodName = Literal["gsva", "ssgsea", "zscore", "plage"]
ValuesKind = Literal["auto", "counts", "as-is"]


def _option(name: str, help: str, **settings: Any) -> Any:
    if "min" in settings:
        settings["metavar"] = "N"
    return typer.Option(name, help=help, **settings)


ExpressionFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="EXPRESSION",
        help="Tables with genes in rows, joined by gene id; - is standard input.",
    ),
]
Sets = Annotated[str, _option("--sets", "Gene sets, as a GMT file.", metavar="SETS")]
Genes = Annotated[
    str | None,
    _option("--genes", "A table that maps the genes' ids to the sets' ids.", metavar="ID_TABLE"),
]
IgnoreCase = Annotated[bool, _option("--ignore-case", "Match ids regardless of letter case.")]
Values = Annotated[
    ValuesKind,
    _option(
        "--values",
        "Counts are filtered and scored as TMM log-CPM. auto takes whole numbers of at least 0 "
        "as counts.",
    ),
]
Method = Annotated[MethodName, _option("--method", "How to score.")]
MinSize = Annotated[int, _option("--min-size", "Leave out sets with fewer matched genes.", min=1)]
MaxSize = Annotated[
    int | None, _option("--max-size", "Leave out sets with more matched genes.", min=1)
]
Kernel = Annotated[
    Literal["auto", "gaussian", "poisson", "none"] | None,
    _option(
        "--kernel",
        "GSVA: how a gene's distribution is estimated. poisson scores the counts themselves.  "
        "[default: auto]",
    ),
]
MinSamplesWithoutKernel = Annotated[
    int | None,
    _option(
        "--min-samples-without-kernel",
        "GSVA: the number of samples from which auto means none.  [default: 200]",
        min=1,
    ),
]
Exponent = Annotated[
    float | None,
    _option("--exponent", "The power of the rank weights.  [default: GSVA 1, ssGSEA 0.25]", min=0),
]
ScoreType = Annotated[
    Literal["difference", "kuiper", "max_deviation"] | None,
    _option("--score-type", "GSVA: how the walk's extremes make a score.  [default: difference]"),
]
Normalize = Annotated[
    bool | None,
    _option(
        "--normalize/--no-normalize",
        "ssGSEA: divide by the range of all scores.  [default: normalize]",
    ),
]
Threads = Annotated[
    int | None, _option("--threads", "Never changes a score.  [default: all cores]", min=1)
]
