"""`setwise score`."""

from typing import Annotated

import typer

from setwise.cli import options
from setwise.cli.display import listening, showing_progress
from setwise.cli.methods import scorer


def score(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the scores here and the settings to FILE.json.  [default: standard output]",
            show_default=False,
        ),
    ] = "-",
    method: options.Method = "gsva",
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    group: options.Group = None,
    min_cells: options.MinCells = None,
    min_size: options.MinSize = 1,
    max_size: options.MaxSize = None,
    kernel: options.Kernel = None,
    min_samples_without_kernel: options.MinSamplesWithoutKernel = None,
    exponent: options.Exponent = None,
    score_type: options.ScoreType = None,
    normalize: options.Normalize = None,
    threads: options.Threads = None,
) -> None:
    """Score gene sets in every sample, and write a TSV of sets x samples."""
    from setwise.cli.inputs import load_inputs
    from setwise.cli.outputs import check_score_output, describe, write_scores

    compute = scorer(method, locals())
    check_score_output(output, [*expression, *sets, *([genes] if genes else [])])
    messages: list[str] = []
    with listening(messages.append), showing_progress("Preparing"):
        inputs = load_inputs(expression, sets, genes, values, ignore_case)
        result = inputs.score(compute, group, min_cells)
        describe(result)
    files = {"expression": expression, "sets": sets, "genes": genes}
    write_scores(
        result, output, {"ignore_case": ignore_case, "inputs": files, "messages": messages}
    )
