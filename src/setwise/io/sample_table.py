"""A table with a row per sample."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from setwise.data.spelling import best_id_column, plain_name
from setwise.io.cls import read_cls
from setwise.io.column_types import typed_column
from setwise.io.table import read_table
from setwise.io.table_cells import is_id_label, is_word
from setwise.io.text import PathLike, format_suffix
from setwise.messages import format_list, note
from setwise.validation import repeated_ids


def read_samples(path: PathLike, known_ids: Collection[str] = ()) -> pd.DataFrame:
    """Read delimited text, a workbook or a CLS file into a table that starts with `sample_id`.

    Columns of numbers become numbers. Others stay text, as do codes such as "007".

    Args:
        path: The file.
        known_ids: The samples to expect. The column that holds most of them has the ids; without
            them it is `sample_id`, or else the first. A CLS file has no ids, so it needs these, in
            the order of the expression file.
    """
    if format_suffix(path) == ".cls":
        return read_cls(path, list(known_ids))
    table = read_table(path)
    if not table.rows:
        raise ValueError(f"{table.name} has no rows of samples")
    if repeated := repeated_ids(list(filter(None, table.header))):
        raise ValueError(f"{table.name} has two columns of one name: {format_list(repeated)}")
    cells = [table.column(number) for number in range(len(table.header))]
    known = set(known_ids)
    likeliest_first = sorted(
        range(len(cells)),
        key=lambda number: (
            plain_name(table.header[number]) == "sampleid",
            is_id_label(table.header[number]),
            bool(table.header[number]) or any(map(is_word, cells[number])),
        ),
        reverse=True,
    )
    id_column, _ = best_id_column({i: cells[i] for i in likeliest_first}, known, exact=True)
    heading = table.header[id_column]
    if not any(cells[id_column]):
        raise ValueError(f"{table.name} has no sample ids: the column {heading!r} is empty")
    if heading in known and heading not in cells[id_column]:
        raise ValueError(f"{table.name} needs a header, with a row per sample below it")
    if id_column and heading != "sample_id":
        note(f"{table.name}: the sample ids are those of column {heading or id_column + 1!r}")
    columns: dict[str, Any] = {"sample_id": cells[id_column]}
    for number, name in enumerate(table.header):
        if name and name != "sample_id":
            is_ids = number == id_column
            columns[name] = cells[number] if is_ids else typed_column(cells[number])
    return pd.DataFrame(columns)
