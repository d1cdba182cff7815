"""`setwise score`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from setwise.cli import options
from setwise.cli.display import print_result
from setwise.cli.options import option
from setwise.messages import format_list, note
from setwise.scores.method_table import METHOD_OPTIONS

_FIXED_BY_REFERENCE = ("sets", "save_reference", "method", "min_size", "max_size", *METHOD_OPTIONS)


@options.with_method_flags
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
    p_values: Annotated[
        str | None,
        option("--p-values", "Also write each score's p-value here (module, ulm).", metavar="FILE"),
    ] = None,
    report: options.ReportFile = None,
    save_reference: Annotated[
        str | None,
        option(
            "--save-reference", "Keep this cohort to score new samples against.", metavar="FILE"
        ),
    ] = None,
    exact_reference: Annotated[
        bool, option("--exact-reference", "Save its exact values. The file is then patient data.")
    ] = False,
    reference: Annotated[
        str | None,
        option(
            "--reference", "Score against a saved cohort, by its sets and method.", metavar="FILE"
        ),
    ] = None,
    method: options.Method = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    layout: options.Layout = None,
    samples: options.Samples = None,
    where: options.Where = None,
    group: options.Group = None,
    min_cells: options.MinCells = None,
    expression_filter: options.ExpressionFilter = "auto",
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    threads: options.Threads = None,
    memory: options.Memory = 2,
    scheduler: options.Scheduler = None,
    **method_options: Any,
) -> None:
    """Score gene sets in every sample, and write a table of sets x samples."""
    given = {**locals(), **method_options}
    _check_choice_of_sets(given)
    scoring = options.scoring(given)
    from setwise import score
    from setwise.cli.outputs import STANDARD_OUTPUT, Run, score_record
    from setwise.io.archive import check_archive_name
    from setwise.io.atomic import write_atomically, written_together
    from setwise.io.results import (
        check_matrix_name,
        matrix_content,
        record_lines,
        record_path,
        tsv_lines,
    )
    from setwise.scores.streaming import is_store_name, store_content

    is_printed, is_store = output in STANDARD_OUTPUT, is_store_name(output)
    if not (is_printed or is_store):
        check_matrix_name(output)
    if p_values:
        check_matrix_name(p_values)
    if save_reference:
        check_archive_name(save_reference)
    outputs = [] if is_printed else [output, str(record_path(output))]
    run = Run(given, [*outputs, p_values, save_reference])
    is_streamed = is_store and not (report or p_values or reference or save_reference)

    with run.working(), written_together():
        result = score(
            expression,
            sets,
            reference=reference,
            save_reference=save_reference,
            exact_reference=exact_reference,
            stream_to=output if is_streamed else None,
            memory_gb=memory,
            scheduler=scheduler,
            **options.reading(given),
            **scoring,
        )
        files = run.page(result)
        if is_store and not is_streamed:
            files[output] = store_content(output, result)
        elif outputs and not is_store:
            table, descriptions = result.to_frame().T, result.gene_sets.descriptions
            files[output] = matrix_content(output, table, descriptions)
        if p_values:
            table = result.to_frame("p_values").T
            files[p_values] = matrix_content(p_values, table, result.gene_sets.descriptions)
        if outputs:
            files[outputs[1]] = record_lines({**score_record(result), **run.record})
        write_atomically(files)
    if run.outputs:
        note(f"wrote {format_list(run.outputs)}")
    if is_printed:
        print_result(tsv_lines(result.to_frame().T))


def _check_choice_of_sets(given: Mapping[str, Any]) -> None:
    if not given["reference"] and not given["sets"]:
        raise typer.BadParameter("give either this or --reference", param_hint="--sets")
    if given["exact_reference"] and not given["save_reference"]:
        raise typer.BadParameter("it needs --save-reference", param_hint="--exact-reference")
    for name in _FIXED_BY_REFERENCE if given["reference"] else ():
        if given[name] is not None:
            flag = options.flag_of(name)
            raise typer.BadParameter("a reference has its own sets and method", param_hint=flag)
