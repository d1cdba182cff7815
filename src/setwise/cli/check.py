"""`setwise check`."""

from typing import Annotated

import typer

from setwise.cli import options
from setwise.cli.display import print_lines
from setwise.messages import note


def check(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write every set's coverage here."),
    ] = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    layout: options.Layout = None,
    samples: options.Samples = None,
    where: options.Where = None,
) -> None:
    """Tell what the files hold, which method suits them, and how each set is covered."""
    given = dict(locals())
    from setwise import check
    from setwise.cli.outputs import Run
    from setwise.io.atomic import write_atomically
    from setwise.io.results import check_table_name, table_content

    if output:
        check_table_name(output)
    Run(given, [output])
    found = check(expression, sets, **options.reading(given))
    print_lines(found.lines())
    if found.mismatch:
        raise ValueError(found.mismatch)
    if output:
        write_atomically({output: table_content(output, found.coverage.reset_index())})
        note(f"wrote {output}")
