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
    for noun, groups in _left_out(result).items():
        if groups:
            counts = (f"{len(names):,} ({reason})" for reason, names in groups.items())
            note(f"{noun} left out: {', '.join(counts)}")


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
        "left_out": _left_out(result),
        "messages": messages,
    }
    write_atomically({output: lines, record_path(output): record_lines(record)})
    note(f"wrote {output} and {record_path(output)}")


def _left_out(result: PathwayScores) -> dict[str, dict[str, list[str]]]:
    """The names of the genes and of the sets that were not used, by reason."""
    records = {
        "genes": result.left_out_genes.groupby("reason", sort=False)["gene_id"],
        "sets": result.left_out_sets.groupby("reason", sort=False)["gene_set"],
    }
    return {
        noun: {reason: names.fillna("").tolist() for reason, names in groups}
        for noun, groups in records.items()
    }
