"""A command's run: its inputs and messages, its report, and its folder of results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from setwise.cli.display import listening, print_lines, showing_progress
from setwise.io.atomic import Content, check_outputs
from setwise.io.result_folder import RECORD_NAME, check_folder, write_folder
from setwise.messages import format_list, note

if TYPE_CHECKING:
    from setwise import GeneSets, PathwayScores
    from setwise.subtypes.model import Model

STANDARD_OUTPUT = ("-", "/dev/stdout")
_INPUTS = (
    "expression",
    "sets",
    "genes",
    "samples",
    "reference",
    "model",
    "lengths",
    "differential",
)


class Run:
    """Made from a command's arguments. It refuses an unfit output before the work starts."""

    def __init__(self, given: Mapping[str, Any], outputs: Sequence[str | None] = ()) -> None:
        inputs = {kind: given[kind] for kind in _INPUTS if kind in given}
        listed = ([paths] if isinstance(paths, str) else paths or [] for paths in inputs.values())
        self.sources = [source for paths in listed for source in paths]
        self.messages: list[str] = []
        self.record = {
            "ignore_case": given.get("ignore_case", False),
            "inputs": inputs,
            "messages": self.messages,
        }
        self._report = given.get("report")
        if self._report and Path(self._report).suffix.lower() not in (".html", ".htm"):
            raise typer.BadParameter("the name must end in .html", param_hint="--report")
        self.outputs = list(filter(None, [*outputs, self._report]))
        check_outputs(self.outputs, self.sources)

    @contextmanager
    def working(self) -> Iterator[None]:
        with listening(self.messages.append), showing_progress("Preparing"):
            yield

    def page(self, result: Any, **arguments: Any) -> dict[Any, Content]:
        """The file of `--report`, if one is asked for. The arguments are `write_report`'s."""
        if not self._report:
            return {}
        from setwise.report.html.write import report_content

        page = report_content(result, messages=self.messages, inputs=self.sources, **arguments)
        return {self._report: page}


class ResultFolder(Run):
    """A folder's files, record and printed findings, gathered and then written all at once."""

    def __init__(self, folder: Path, given: Mapping[str, Any]) -> None:
        super().__init__(given)
        check_folder(folder, self.sources)
        self._folder = folder
        self.files: dict[str, Content] = {}
        self._results: list[dict[str, Any]] = []
        self._findings: list[str] = []
        self._page: dict[Any, Content] = {}

    def add_page(self, result: Any, **arguments: Any) -> None:
        self._page = self.page(result, **arguments)

    def add(
        self,
        prefix: str,
        files: Mapping[str, Content],
        record: Mapping[str, Any],
        findings: Sequence[str],
    ) -> None:
        self.files |= {prefix + name: content for name, content in files.items()}
        self._results.append({"folder": prefix, **record})
        self._findings += findings

    def write(self) -> None:
        record = {**self.record, "results": self._results}
        write_folder(self._folder, self.files, record, self.sources, self._page)
        note(f"wrote {format_list(self.files)} to {self._folder}, with the record {RECORD_NAME}")
        print_lines([*self._findings, *(f"The report is {path}" for path in self._page)])


def collections_record(used: "GeneSets | Model | None") -> dict[str, Any]:
    editions = () if used is None else used.collections
    return {"collections": [edition._asdict() for edition in editions]}


def score_record(result: "PathwayScores") -> dict[str, Any]:
    from setwise.workflows.score import left_out_by_reason

    samples = result.samples
    record = {
        "method": result.method,
        "settings": {"values": "as-is", **result.settings},
        "n_samples": len(samples),
        "n_sets": len(result.gene_sets),
        **collections_record(result.gene_sets),
        "left_out": left_out_by_reason(result),
    }
    if "is_outside" in samples:
        record["outside_the_reference"] = samples["sample_id"][
            samples["is_outside"].eq(True)
        ].tolist()
    return record
