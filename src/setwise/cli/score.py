"""`setwise score`."""

from typing import Annotated

import typer

from setwise.cli import options
from setwise.cli.options import option


def score(
    expression: options.ExpressionFiles,
    sets: Annotated[list[str] | None, options.SETS] = None,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the scores here (.tsv, .csv, .xlsx, .gct, .h5ad or .zarr) and the settings "
            "to FILE.json.  [default: TSV on standard output]",
            show_default=False,
        ),
    ] = "-",
    report: options.ReportFile = None,
    save_reference: Annotated[
        str | None,
        option(
            "--save-reference", "Keep this cohort to score new samples against.", metavar="FILE"
        ),
    ] = None,
    reference: Annotated[
        str | None,
        option(
            "--reference", "Score against a saved cohort, by its sets and method.", metavar="FILE"
        ),
    ] = None,
    method: options.Method = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    samples: options.Samples = None,
    group: options.Group = None,
    min_cells: options.MinCells = None,
    min_size: options.LeastSize = None,
    max_size: options.MaxSize = None,
    kernel: options.Kernel = None,
    min_samples_without_kernel: options.MinSamplesWithoutKernel = None,
    exponent: options.Exponent = None,
    score_type: options.ScoreType = None,
    normalize: options.Normalize = None,
    ties: options.Ties = None,
    max_rank: options.MaxRank = None,
    down_weight: options.DownWeight = None,
    absent_genes: options.AbsentGenes = None,
    center: options.Center = None,
    pair_sets: options.PairSets = None,
    threads: options.Threads = None,
    memory: options.Memory = 2,
    scheduler: options.Scheduler = None,
) -> None:
    """Score gene sets in every sample, and write a table of sets x samples."""
    arguments = dict(locals())
    from setwise.cli.scoring import run_score

    run_score(arguments)
