"""The work of `setwise subtypes`."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from setwise.cli.outputs import ResultFolder
from setwise.cli.subtype_inputs import Table
from setwise.data.samples import with_annotations
from setwise.io.expression import UNLOGGED_FROM
from setwise.io.figures import png
from setwise.io.results import table_lines
from setwise.messages import counted, format_list, note
from setwise.report.figures.subtype_heatmap import plot_subtypes
from setwise.subtypes.discovery import Subtypes, discover_subtypes


def given_names(arguments: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for argument in arguments:
        levels, _, name = argument.partition("=")
        if not name:
            raise ValueError(f"--name takes LEVELS=NAME, as in high,low=PAD-II; not {argument!r}")
        if names.setdefault(levels, name) != name:
            raise ValueError(f"--name gives {levels!r} two names")
    return names


def discover(data: Table, cohort: str | None, names: Mapping[str, str]) -> Subtypes:
    found = discover_subtypes(data.values, data.gene_sets or {}, data.column(cohort), names=names)
    if (highest := data.values[found.standardized.columns].max(axis=None)) > UNLOGGED_FROM:
        warnings.warn(
            f"the values reach {highest:,.0f}, but clustering expects normalised log values; "
            "take logs of TPM or CPM first",
            stacklevel=2,
        )
    return found


def add_subtypes(
    folder: ResultFolder, found: Subtypes, data: Table, asked: Mapping[str, Any]
) -> None:
    """The table keeps the samples' own columns, so that it can be `--samples` for training."""
    own = data.samples.drop(columns="sample_id")
    labels = found.to_frame().drop(columns="cohort")
    if len(replaced := own.columns.intersection(labels.columns)):
        note(f"in subtypes.tsv, new columns replace the sample table's {format_list(replaced)}")
    files = {
        "subtypes.tsv": table_lines(with_annotations(own, labels).reset_index()),
        "heatmap.png": png(plot_subtypes(found)),
    }
    sizes, cohorts = found.labels.value_counts(), counted(found.cohorts.nunique(), "cohort")
    findings = [
        f"{counted(sizes.sum(), 'sample')} labelled in {cohorts}",
        f"  samples  subtype (levels of {', '.join(found.gene_sets)})",
    ]
    for name in dict.fromkeys(found.names.values()):
        levels = " or ".join(key for key, known in found.names.items() if known == name)
        findings.append(f"  {sizes.get(name, 0):7,}  {name} ({levels})")
    record = {**asked, "names": found.names, "genes": dict(found.gene_sets)}
    folder.add("", files, record, findings)
