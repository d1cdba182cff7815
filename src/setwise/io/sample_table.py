"""A table with a row per sample, from delimited text or GSEA's CLS format."""

import re
import warnings
from collections.abc import Collection, Sequence, Set
from typing import Any

import pandas as pd

from setwise.data.layout import Layout, as_layout, place_of
from setwise.data.samples import matching_column, spelled_as_known
from setwise.data.spelling import plain_name
from setwise.io.tables.cells import is_id_label, is_word
from setwise.io.tables.columns import counting_columns
from setwise.io.tables.lines import Line, Lines, filled_cells, filled_lines, split_line
from setwise.io.tables.numbers import parse_numbers, typed_column
from setwise.io.tables.table import Table, read_table
from setwise.io.text import PathLike, format_suffix, name_of
from setwise.messages import counted, format_list, note
from setwise.validation import repeated_ids

_CLS_LAYOUT = (
    "a CLS file has a line with the numbers of samples and classes, a line of '#' and the "
    "classes' names, and a line with a label for each sample"
)
_CLS_SIZES = re.compile(r'[\s"]*(\d{1,9})[\s,;]+(\d{1,9})(?:[\s,;]+1)?[\s,;"]*')


def read_samples(
    path: PathLike, known_ids: Collection[str] = (), *, layout: Layout | None = None
) -> pd.DataFrame:
    """Read delimited text, a workbook or a CLS file into a table that starts with `sample_id`.

    Columns of numbers become numbers. Others stay text, as do codes such as "007".

    Args:
        path: The file.
        known_ids: The samples to expect. The column that holds most of them has the ids; without
            them it is `sample_id`, R's row names, or else the likeliest. A CLS file has no ids, so
            it needs these, in the order of the expression file.
        layout: Its `sample_id_column` has the ids, in place of a guess.

    Returns:
        A row per sample.

    Example:
        >>> setwise.read_samples(demo / "airway-samples.tsv").columns.tolist()
        ['sample_id', 'cell_line', 'treatment']
    """
    if format_suffix(path) == ".cls":
        return _read_cls(path, list(known_ids))
    table = read_table(path)
    if not table.rows:
        raise ValueError(f"{table.name} has no rows of samples")
    if repeated := repeated_ids(list(filter(None, table.header))):
        raise ValueError(f"{table.name} has two columns of one name: {format_list(repeated)}")
    cells = [table.column(number) for number in range(len(table.header))]
    known = set(known_ids)
    if (given := as_layout(layout).sample_id_column) is None:
        id_column = _id_column(table, cells, known)
    else:
        id_column = place_of(table.name, table.header, given)
    heading = table.header[id_column]
    if not any(cells[id_column]):
        raise ValueError(f"{table.name} has no sample ids: the column {heading!r} is empty")
    if heading in known and heading not in cells[id_column]:
        raise ValueError(f"{table.name} needs a header, with a row per sample below it")
    if id_column and heading != "sample_id":
        note(f"{table.name}: the sample ids are those of column {heading or id_column + 1!r}")
    columns: dict[str, Any] = {"sample_id": spelled_as_known(table.name, cells[id_column], known)}
    for number, name in enumerate(table.header):
        if name and name != "sample_id":
            is_ids = number == id_column
            columns[name] = cells[number] if is_ids else typed_column(cells[number])
    return pd.DataFrame(columns)


def _id_column(table: Table, cells: Sequence[list[str]], known: Set[str]) -> int:
    header = table.header

    def likelihood(place: int) -> tuple[bool, ...]:
        are_words = any(map(is_word, cells[place]))
        are_distinct = len(set(cells[place])) == len(cells[place])
        return (
            header[place] == "sample_id",
            plain_name(header[place]) == "sampleid",
            # R's row names.
            not header[place] and are_words and are_distinct,
            is_id_label(header[place]),
            # Numbers under no heading may be left from R's numbering of the rows.
            (place == 0 and bool(header[0])) or (place == 1 and are_words and are_distinct),
        )

    likeliest_first = sorted(range(len(cells)), key=likelihood, reverse=True)
    # Row numbers match numbered samples by chance, so they yield to a column headed as ids.
    labelled = [i for i in likeliest_first if is_id_label(header[i]) and known <= set(cells[i])]
    skipped = counting_columns(table) if labelled else set()
    candidates = {i: cells[i] for i in likeliest_first if i not in skipped}
    return matching_column(table.name, header, candidates, known)


def _read_cls(path: PathLike, sample_ids: Sequence[str]) -> pd.DataFrame:
    """Give `sample_id` and `class` or, for a numeric file, a column for each of its profiles."""
    name, lines = name_of(path), filled_lines(path)
    if not sample_ids:
        raise ValueError(f"{name} names no samples; give their ids, in order, as known_ids")
    if len(lines) < 3:
        raise ValueError(f"{name} is too short; {_CLS_LAYOUT}")
    is_numeric = lines[0].text.lower().lstrip('# "').startswith("numeric")
    columns = _profiles(name, lines.part(1)) if is_numeric else {"class": _classes(name, lines)}
    for cells in columns.values():
        if len(cells) != len(sample_ids):
            raise ValueError(
                f"{name} has {counted(len(cells), 'label')} for "
                f"{counted(len(sample_ids), 'sample')}; it goes by the samples' order, so it needs "
                "one for each"
            )
    note(
        f"{name} has no ids, so its labels go by the order of the samples: "
        f"{format_list(sample_ids, 3)}"
    )
    return pd.DataFrame({**columns, "sample_id": sample_ids})[["sample_id", *columns]]


def _words(name: str, line: Line, n_expected: int | None = None) -> list[str]:
    """Between tabs or commas, a name can have spaces."""
    ways = [filled_cells(split_line(name, line, mark).text) for mark in " \t;,"]
    return next((words for words in ways if len(words) == n_expected), ways[0])


def _classes(name: str, lines: Lines) -> list[str]:
    sizes, second = _CLS_SIZES.fullmatch(lines[0].text), lines[1].text.lstrip()
    if not sizes or not second.startswith("#"):
        raise ValueError(f"{name} is not CLS; {_CLS_LAYOUT}")
    n_samples, n_classes = map(int, sizes.groups())
    classes = _words(name, Line(lines[1].number, second[1:]), n_classes)
    labels = [label for line in lines.part(2) for label in _words(name, line, n_samples)]
    met = list(dict.fromkeys(labels))
    for what, declared, found in (
        ("samples", n_samples, len(labels)),
        ("classes", n_classes, len(set(classes))),
        ("classes", n_classes, len(classes)),
        ("kinds of label", n_classes, len(met)),
    ):
        if declared != found:
            raise ValueError(f"{name}: {declared:,} {what} declared, {found:,} found")
    if set(met) == set(classes):
        return labels
    named = dict(zip(met, classes, strict=True))
    if all(map(str.isdecimal, met)) and met != sorted(met, key=lambda label: (len(label), label)):
        warnings.warn(
            f"{name}: the first label met is the first class named, so {met[0]!r} is "
            f"{classes[0]!r}; if you meant otherwise, write the classes' names as the labels",
            stacklevel=4,
        )
    return [named[label] for label in labels]


def _profiles(name: str, lines: Lines) -> dict[str, Any]:
    words: dict[str, list[str]] = {}
    for line in lines:
        if line.text.startswith("#"):
            cells = words.setdefault(line.text[1:].strip(), [])
        elif not words:
            raise ValueError(f"{name}, line {line.number} should be '#' and a profile's name")
        else:
            cells += line.text.split()
    return {
        profile: parse_numbers(cells, lambda row, _: f"{name}, value {row + 1}")[:, 0]
        if cells
        else []
        for profile, cells in words.items()
    }
