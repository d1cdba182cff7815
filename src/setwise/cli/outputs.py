"""Results to standard output, to a file with its record, or to a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from setwise.cli.display import print_result
from setwise.data.messages import counted, some
from setwise.data.notes import note
from setwise.io.atomic import Content, check_outputs, write_atomically
from setwise.io.result_folder import RECORD_NAME, check_folder, write_folder
from setwise.io.results import check_tsv_name, record_lines, record_path, tsv_lines
from setwise.projection.result import Projection
from setwise.scores.result import PathwayScores

_STANDARD_OUTPUT = ("-", "/dev/stdout")


class Report:
    """A folder's files, record and printed findings, gathered and then written all at once."""

    def __init__(self, folder: Path, inputs: Mapping[str, Any], ignore_case: bool) -> None:
        """`inputs` holds a path, a list of them or None for each kind of input."""
        self._folder = folder
        listed = ([paths] if isinstance(paths, str) else paths or [] for paths in inputs.values())
        self._sources = [path for paths in listed for path in paths]
        check_folder(folder, self._sources)
        self.files: dict[str, Content] = {}
        self.messages: list[str] = []
        self._findings: list[str] = []
        self._record: dict[str, Any] = {
            "ignore_case": ignore_case,
            "inputs": inputs,
            "messages": self.messages,
            "results": [],
        }

    def add(
        self,
        prefix: str,
        files: Mapping[str, Content],
        record: Mapping[str, Any],
        findings: Sequence[str],
    ) -> None:
        self.files |= {prefix + name: content for name, content in files.items()}
        self._record["results"].append({"folder": prefix, **record})
        self._findings += findings

    def write(self) -> None:
        write_folder(self._folder, self.files, self._record, self._sources)
        note(f"wrote {some(self.files)} to {self._folder}, with the record {RECORD_NAME}")
        print_result(f"{line.rstrip()}\n".encode() for line in self._findings)


def check_score_output(output: str, inputs: Sequence[str]) -> None:
    if output not in _STANDARD_OUTPUT:
        check_tsv_name(output)
        check_outputs([output, record_path(output)], inputs)


def describe(result: PathwayScores) -> None:
    """Say what was scored, and what was not."""
    settings, (n_samples, n_sets) = result.settings, result.scores.shape
    # Only cells come in groups.
    lead = "" if settings.get("group", "bulk") == "bulk" else f"{settings['group']}: "
    if settings.get("expression_filter"):
        kind = "counts" if settings["values"] == "counts" else "TMM log-CPM"
        note(f"scoring the {kind} of the genes that pass the expression filter")
    kernel = f" (kernel: {settings['kernel']})" if "kernel" in settings else ""
    note(
        f"{lead}scored {counted(n_sets, 'set')} in {counted(n_samples, 'sample')} by "
        f"{result.method}{kernel}"
    )
    if (is_missing := np.isnan(result.scores)).any():
        ids = result.samples["sample_id"][is_missing.any(axis=1)]
        note(f"{lead}{is_missing.sum():,} of the scores are NA, in the samples {some(ids)}")
    for noun, groups in left_out(result).items():
        if groups:
            count = some if noun == "samples" else lambda names: f"{len(names):,}"
            counts = (f"{count(names)} ({reason})" for reason, names in groups.items())
            note(f"{lead}{noun} left out: {', '.join(counts)}")


def write_scores(result: PathwayScores, output: str, record: Mapping[str, Any]) -> None:
    """`record` holds what the result does not know of the run."""
    lines = tsv_lines(result.to_frame().T)
    if output in _STANDARD_OUTPUT:
        print_result(lines)
        return
    content = record_lines({**score_record(result), **record})
    write_atomically({output: lines, record_path(output): content})
    note(f"wrote {output} and {record_path(output)}")


def score_record(result: PathwayScores) -> dict[str, Any]:
    return {
        "method": result.method,
        "settings": {"values": "as-is", **result.settings},
        "n_samples": len(result.samples),
        "n_sets": len(result.gene_sets),
        "left_out": left_out(result),
    }


def left_out(result: PathwayScores | Projection) -> dict[str, dict[str, list[str]]]:
    """The names of the genes, sets and samples that were not used, by reason."""
    records = {
        "genes": result.left_out_genes.groupby("reason", sort=False)["gene_id"],
        "sets": result.left_out_sets.groupby("reason", sort=False)["gene_set"],
        "samples": result.left_out_samples.groupby("reason", sort=False)["sample_id"],
    }
    return {
        noun: {reason: names.fillna("").tolist() for reason, names in groups}
        for noun, groups in records.items()
    }
