"""`setwise subtypes`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from setwise.cli import options
from setwise.cli.options import option
from setwise.messages import counted, format_list, note

if TYPE_CHECKING:
    from setwise import Subtypes
    from setwise.cli.outputs import ResultFolder


def subtypes(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    output: options.Folder,
    samples: options.Samples = None,
    cohort: options.Cohort = None,
    name: Annotated[
        list[str] | None,
        option(
            "--name",
            "Name a subtype by the sets' levels in their order, as in high,low=PAD-II; may repeat.",
            metavar="LEVELS=NAME",
        ),
    ] = None,
    where: options.Where = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    layout: options.Layout = None,
) -> None:
    """Label samples by which gene sets are high in them, within each cohort."""
    given, names = dict(locals()), _given_names(name or [])
    from setwise.cli.outputs import ResultFolder
    from setwise.workflows.subtypes import discover, load_samples

    folder = ResultFolder(output, given)
    with folder.working():
        dataset, gene_sets = load_samples(expression, sets, **options.reading(given))
        found = discover(dataset, gene_sets, cohort, names)
    _add_subtypes(folder, found, dataset.samples, {"cohort": cohort, "where": where})
    folder.write()


def _given_names(arguments: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for argument in arguments:
        levels, _, name = argument.partition("=")
        if not name:
            raise ValueError(f"--name takes LEVELS=NAME, as in high,low=PAD-II; not {argument!r}")
        if names.setdefault(levels, name) != name:
            raise ValueError(f"--name gives {levels!r} two names")
    return names


def _add_subtypes(
    folder: "ResultFolder", found: "Subtypes", samples: Any, asked: Mapping[str, Any]
) -> None:
    """The table keeps the samples' own columns, so that it can be `--samples` for training."""
    from setwise.cli.outputs import collections_record
    from setwise.data.samples import with_annotations
    from setwise.io.results import png, table_lines
    from setwise.report.figures.subtype_heatmap import plot_subtypes

    own = samples.set_index("sample_id")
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
    record |= collections_record(found.gene_sets)
    folder.add("", files, record, findings)
