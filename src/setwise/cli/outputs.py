"""Scores to standard output, or to a file with its record."""

from collections.abc import Mapping, Sequence
from typing import Any

from setwise.cli.display import print_result
from setwise.data.messages import counted
from setwise.io.atomic import check_outputs, write_atomically
from setwise.io.notes import note
from setwise.io.results import check_tsv_name, record_lines, record_path, tsv_lines
from setwise.scores.result import PathwayScores

_STANDARD_OUTPUT = ("-", "/dev/stdout")


def check_score_output(output: str, inputs: Sequence[str]) -> None:
    if output not in _STANDARD_OUTPUT:
        check_tsv_name(output)
        check_outputs([output, record_path(output)], inputs)


def describe(result: PathwayScores) -> None:
    """Say what was scored, and what was not."""
    n_samples, n_sets = result.scores.shape
    kernel = f" (kernel: {result.settings['kernel']})" if "kernel" in result.settings else ""
    note(
        f"scored {counted(n_sets, 'set')} in {counted(n_samples, 'sample')} by "
        f"{result.method}{kernel}"
    )
    for noun, record in (("genes", result.left_out_genes), ("sets", result.left_out_sets)):
        if len(record):
            reasons = record["reason"].value_counts(sort=False).items()
            note(f"{noun} left out: {', '.join(f'{n:,} ({reason})' for reason, n in reasons)}")


def write_scores(
    result: PathwayScores,
    output: str,
    files: Mapping[str, Any],
    settings: Mapping[str, Any],
    messages: Sequence[str],
) -> None:
    """`files` names the inputs, and `settings` holds those that the result does not know."""
    lines = tsv_lines(result.to_frame().T)
    if output in _STANDARD_OUTPUT:
        print_result(lines)
        return
    record = {
        "method": result.method,
        "settings": {**result.settings, **settings},
        "inputs": files,
        "n_samples": len(result.samples),
        "n_sets": len(result.gene_sets),
        "left_out_sets": _by_reason(result.left_out_sets, "gene_set"),
        "left_out_genes": _by_reason(result.left_out_genes, "gene_id"),
        "messages": messages,
    }
    write_atomically({output: lines, record_path(output): record_lines(record)})
    note(f"wrote {output} and {record_path(output)}")


def _by_reason(left_out: Any, column: str) -> dict[str, list[str]]:
    groups = left_out.groupby("reason", sort=False)[column]
    return {reason: names.dropna().tolist() for reason, names in groups}
