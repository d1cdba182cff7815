"""A table with a row per sample."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.door import repeated_ids
from setwise.data.messages import some
from setwise.data.notes import note
from setwise.io.cells import is_id_label, is_number, is_word, plain_name
from setwise.io.numbers import parse_numbers
from setwise.io.table import Table, read_table
from setwise.io.text import PathLike

# Fewer than for values: "none", "null" and "-" are ordinary names of treatments and genotypes.
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>"])
_CODE = re.compile(r"0\d+")


def read_samples(path: PathLike, known_ids: Collection[str] = ()) -> pd.DataFrame:
    """Read delimited text into a table that starts with `sample_id`.

    Columns of numbers become numbers. Others stay text, as do codes such as "007".

    Args:
        path: The file.
        known_ids: The samples to expect. The column that holds most of them has the ids; without
            them it is `sample_id`, or else the first.
    """
    table = read_table(path)
    if not table.rows:
        raise ValueError(f"{table.name} has no rows of samples")
    if repeated := repeated_ids(list(filter(None, table.header))):
        raise ValueError(f"{table.name} has two columns of one name: {some(repeated)}")
    cells = [table.column(number) for number in range(len(table.header))]
    known = set(known_ids)
    id_column = max(
        range(len(cells)),
        key=lambda number: (
            len(known.intersection(cells[number])),
            plain_name(table.header[number]) == "sampleid",
            is_id_label(table.header[number]),
            bool(table.header[number]) or any(map(is_word, cells[number])),
        ),
    )
    heading = table.header[id_column]
    if heading in known and heading not in cells[id_column]:
        raise ValueError(f"{table.name} needs a header, with a row per sample below it")
    if id_column and heading != "sample_id":
        note(f"{table.name}: the sample ids are those of column {heading or id_column + 1!r}")
    columns: dict[str, Any] = {"sample_id": cells[id_column]}
    for number, name in enumerate(table.header):
        if name and name != "sample_id":
            is_ids = number == id_column
            columns[name] = cells[number] if is_ids else _typed(table, name, cells[number])
    return pd.DataFrame(columns)


def _typed(table: Table, name: str, cells: list[str]) -> Any:
    given = [cell for cell in cells if cell not in _MISSING]
    if not given or not all(map(is_number, given)) or any(map(_CODE.fullmatch, given)):
        return [None if cell in _MISSING else cell for cell in cells]
    try:
        numbers = parse_numbers(cells, lambda row, _: f"{table.name}, {name!r}")[:, 0]
    except ValueError:
        # Dates and the like. Whether they can be used is decided when a design names them.
        return [None if cell in _MISSING else cell for cell in cells]
    is_whole = (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if is_whole else numbers
