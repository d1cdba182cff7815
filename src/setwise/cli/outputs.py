"""Results to standard output, to a file with its record, or to a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import typer

from setwise.cli.display import print_lines
from setwise.io.atomic import Content, check_outputs
from setwise.io.result_folder import RECORD_NAME, check_folder, write_folder
from setwise.messages import counted, format_list, note
from setwise.preprocess.normalizing import CELL_LOGS
from setwise.scores.result import PathwayScores

if TYPE_CHECKING:
    from setwise.projection.result import Projection

STANDARD_OUTPUT = ("-", "/dev/stdout")


class Page:
    """A run's inputs and messages, and the page of `--report` if a path is given for one."""

    def __init__(self, path: str | None, inputs: Mapping[str, Any]) -> None:
        """`inputs` holds a path, a list of them or None for each kind of input."""
        listed = ([paths] if isinstance(paths, str) else paths or [] for paths in inputs.values())
        self.sources = [source for paths in listed for source in paths]
        self.messages: list[str] = []
        self._path = path
        if path is not None:
            if Path(path).suffix.lower() not in (".html", ".htm"):
                raise typer.BadParameter("the name must end in .html", param_hint="--report")
            check_outputs([path], self.sources)

    def files(self, result: Any, **arguments: Any) -> dict[Any, Content]:
        """The arguments are those of `write_report`."""
        if self._path is None:
            return {}
        from setwise.report.html.write import report_content

        page = report_content(result, messages=self.messages, inputs=self.sources, **arguments)
        return {self._path: page}


class ResultFolder:
    """A folder's files, record and printed findings, gathered and then written all at once."""

    def __init__(
        self, folder: Path, inputs: Mapping[str, Any], ignore_case: bool, report: str | None = None
    ) -> None:
        self._folder, self._page = folder, Page(report, inputs)
        check_folder(folder, self._page.sources)
        self.files: dict[str, Content] = {}
        self.messages = self._page.messages
        self._findings: list[str] = []
        self._page_files: dict[Any, Content] = {}
        self._record: dict[str, Any] = {
            "ignore_case": ignore_case,
            "inputs": inputs,
            "messages": self.messages,
            "results": [],
        }

    def add_page(self, result: Any, **arguments: Any) -> None:
        self._page_files = self._page.files(result, **arguments)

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
        write_folder(self._folder, self.files, self._record, self._page.sources, self._page_files)
        note(f"wrote {format_list(self.files)} to {self._folder}, with the record {RECORD_NAME}")
        print_lines([*self._findings, *(f"The report is {path}" for path in self._page_files)])


def describe(result: PathwayScores, has_scores: bool = True) -> None:
    """Say what was scored, and what was not. Scores that went to disk are not at hand."""
    settings, (n_samples, n_sets) = result.settings, result.scores.shape
    # Only cells come in groups.
    lead = "" if settings.get("group", "bulk") == "bulk" else f"{settings['group']}: "
    if settings.get("expression_filter"):
        kind = "counts" if settings["values"] == "counts" else "TMM log-CPM"
        note(f"scoring the {kind} of the genes that pass the expression filter")
    elif settings.get("values") == CELL_LOGS:
        note("scoring each cell's log(1 + counts per 10,000)")
    kernel = f" (kernel: {settings['kernel']})" if "kernel" in settings else ""
    n_reference = settings.get("reference_samples")
    against = f", against a reference of {counted(n_reference, 'sample')}" if n_reference else ""
    note(
        f"{lead}scored {counted(n_sets, 'set')} in {counted(n_samples, 'sample')} by "
        f"{result.method}{kernel}{against}"
    )
    if has_scores and (is_missing := np.isnan(result.scores)).any():
        ids = result.samples["sample_id"][is_missing.any(axis=1)]
        note(f"{lead}{is_missing.sum():,} of the scores are NA, in the samples {format_list(ids)}")
    for noun, groups in left_out(result).items():
        if groups:
            count = format_list if noun == "samples" else lambda names: f"{len(names):,}"
            counts = (f"{count(names)} ({reason})" for reason, names in groups.items())
            note(f"{lead}{noun} left out: {', '.join(counts)}")


def score_record(result: PathwayScores) -> dict[str, Any]:
    return {
        "method": result.method,
        "settings": {"values": "as-is", **result.settings},
        "n_samples": len(result.samples),
        "n_sets": len(result.gene_sets),
        "left_out": left_out(result),
        **({"outside_the_reference": _outside(result)} if "is_outside" in result.samples else {}),
    }


def _outside(result: PathwayScores) -> list[str]:
    return result.samples["sample_id"][result.samples["is_outside"].eq(True)].tolist()


def left_out(result: "PathwayScores | Projection") -> dict[str, dict[str, list[str]]]:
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
