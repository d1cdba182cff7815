"""The work of `setwise score`: a cohort by itself, kept as a reference, or against one."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import typer

import setwise
from setwise.cli.display import listening, print_result, showing_progress
from setwise.cli.inputs import Inputs, load_inputs
from setwise.cli.matched import read_for_genes
from setwise.cli.methods import Method
from setwise.cli.outputs import STANDARD_OUTPUT, Page, describe, score_record
from setwise.cli.sources import Disk
from setwise.data.value_kind import UNLOGGED_FROM, ValueKind
from setwise.io.archive import check_archive_name
from setwise.io.atomic import Content, check_outputs, write_atomically
from setwise.io.result_formats import check_matrix_name, matrix_content
from setwise.io.results import record_lines, record_path, tsv_lines
from setwise.messages import format_list, note
from setwise.scores.method_table import METHOD_OPTIONS
from setwise.scores.reference import Reference
from setwise.scores.reference_file import read_reference, reference_content
from setwise.scores.result import PathwayScores
from setwise.scores.runner import gather
from setwise.scores.streaming import is_store_name, store_content, streamed

# The scores, and files that come of them.
Outcome = tuple[PathwayScores, dict[Any, Content]]
_FIXED_BY_REFERENCE = ("sets", "save_reference", "method", "min_size", "max_size", *METHOD_OPTIONS)


def run_score(arguments: Mapping[str, Any]) -> None:
    given = SimpleNamespace(**arguments)
    _check_choice_of_sets(arguments)
    method, output = Method.among(arguments), given.output
    sources = {name: arguments[name] for name in ("expression", "sets", "genes")}
    sources |= {name: arguments[name] for name in ("samples", "reference") if arguments[name]}
    page = Page(given.report, sources)
    outputs = [] if output in STANDARD_OUTPUT else [output, str(record_path(output))]
    if outputs and not is_store_name(output):
        check_matrix_name(output)
    if given.save_reference:
        check_archive_name(given.save_reference)
    check_outputs(filter(None, [*outputs, given.save_reference, given.report]), page.sources)

    with ExitStack() as opened, listening(page.messages.append), showing_progress("Preparing"):
        disk = Disk(opened, given.memory, given.scheduler)
        result, files = (
            _against_reference(given, disk) if given.reference else _of_cohort(given, method, disk)
        )
        if output not in files:
            describe(result)
        if outputs:
            record = {
                "ignore_case": given.ignore_case,
                "inputs": sources,
                "messages": page.messages,
            }
            files[output] = files.get(output) or _content(output, result)
            files[outputs[1]] = _record(result, record)
        files |= page.files(result)
        write_atomically(files)
    if files:
        note(f"wrote {format_list(files)}")
    if not outputs:
        print_result(tsv_lines(result.to_frame().T))


def _record(result: PathwayScores, about_run: Mapping[str, Any]) -> Iterator[bytes]:
    """Made only when it is written, so that it has the messages of streamed scores too."""
    yield from record_lines({**score_record(result), **about_run})


def _check_choice_of_sets(arguments: Mapping[str, Any]) -> None:
    if not arguments["reference"] and not arguments["sets"]:
        raise typer.BadParameter("give either this or --reference", param_hint="--sets")
    for name in _FIXED_BY_REFERENCE if arguments["reference"] else ():
        if arguments[name] is not None:
            flag = f"--{name.replace('_', '-')}"
            raise typer.BadParameter("a reference has its own sets and method", param_hint=flag)


def _content(output: str, result: PathwayScores) -> Content:
    if is_store_name(output):
        return store_content(output, result)
    return matrix_content(output, result.to_frame().T, result.gene_sets.descriptions)


def _of_cohort(given: Any, method: Method, disk: Disk) -> Outcome:
    inputs = load_inputs(
        given.expression,
        given.sets,
        given.genes,
        given.values,
        given.ignore_case,
        given.samples,
        given.layer,
        disk,
    )
    method = inputs.suited(method)
    if given.save_reference:
        return _kept_as_reference(given, method, inputs)
    if not is_store_name(given.output) or given.report:
        return inputs.score(method, given.group, given.min_cells), {}
    scorer, expression = method.scorer(), inputs.expression(method, given.group, given.min_cells)
    cohort = gather(scorer, expression, inputs.gene_sets, *method.limits)
    record, score_into = streamed(given.output, scorer, cohort, method.sizes)

    def write(draft: Path) -> None:
        score_into(draft)
        describe(record, has_scores=False)

    return record, {given.output: write}


def _kept_as_reference(given: Any, method: Method, inputs: Inputs) -> Outcome:
    scorer = setwise.PathwayScorer(
        inputs.gene_sets,
        method.name,
        **method.options,
        **asdict(method.sizes),
        **inputs.cube_options(given.group, given.min_cells),
        values=inputs.scale(method),
        n_threads=method.n_threads,
        memory_gb=method.memory_gb,
    )
    content = reference_content(scorer.fit(inputs.data), given.save_reference)
    if scorer.values_ == "log_cpm":
        note(
            "TMM compares each library with the cohort's mean, so that the reference holds no "
            "sample's counts; the scores differ a little from those without a reference"
        )
    return scorer.scores(inputs.data), {given.save_reference: content}


def _against_reference(given: Any, disk: Disk) -> Outcome:
    reference, reading, _ = read_reference(given.reference)
    from_counts = reading.values != "as_is"
    treatment: Any = {"as_is": "as-is", "log_cp10k": "cells"}.get(reading.values, "counts")
    matched = read_for_genes(
        given.expression,
        filter(None, reference.baseline.listed),
        genes=given.genes,
        ignore_case=given.ignore_case,
        samples=given.samples,
        layer=given.layer,
        values=treatment,
        disk=disk,
        keeps_gaps=True,
    )
    if given.values == "auto":
        _check_scale(reference, from_counts, matched.kind)
    elif (given.values != "as-is") != from_counts:
        made_from = "counts" if from_counts else "values as they were"
        raise ValueError(f"--values {given.values} does not fit a reference made from {made_from}")
    inputs = Inputs(matched)
    group = given.group or (reading.group if matched.cube else None)
    options = inputs.cube_options(group, given.min_cells)
    data = inputs.data if matched.cube else inputs.unprocessed
    expression = replace(reading, **options, gene_ids=None).dataset(data)
    return reference.score(expression, given.threads, given.memory), {}


def _check_scale(reference: Reference, from_counts: bool, kind: ValueKind) -> None:
    if from_counts and not kind.is_whole:
        raise ValueError(
            f"the reference was made from counts, and these seem to be {kind.name}; "
            "use --values counts for estimated counts"
        )
    is_logged = not from_counts and reference.baseline.high.max() <= UNLOGGED_FROM
    if is_logged and kind.is_unlogged and reference.scorer.is_relative:
        raise ValueError(
            f"the reference was made from log values, and these seem to be {kind.name}; prepare "
            "them as the cohort's were, or insist with --values as-is"
        )
