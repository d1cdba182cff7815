"""`setwise check`."""

from typing import Annotated

import typer

from setwise.cli import options


def check(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write every set's coverage here."),
    ] = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    samples: options.Samples = None,
) -> None:
    """Tell what the files hold, which method suits them, and how each set is covered."""
    from setwise.cli.checking import run_check

    run_check(expression, sets, output, genes, ignore_case, layer, samples)
