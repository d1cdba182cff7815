"""A table of differential genes, as DESeq2, edgeR or limma users save it."""

from collections.abc import Collection

import pandas as pd

from setwise.data.messages import some
from setwise.io.columns import loose_ids, n_known
from setwise.io.numbers import parse_numbers
from setwise.io.table import read_table
from setwise.io.table_cells import plain_name
from setwise.io.text import PathLike
from setwise.projection.differential import TEST_COLUMNS


def read_differential(path: PathLike, known_ids: Collection[str]) -> pd.DataFrame:
    """Give the fold changes and p-values, indexed by the column that best matches `known_ids`."""
    table = read_table(path)
    usual = {plain_name(name): name for name in sorted(TEST_COLUMNS)}
    header = [
        name if name in TEST_COLUMNS else usual.get(plain_name(name), name) for name in table.header
    ]
    tests = [number for number, name in enumerate(header) if name in TEST_COLUMNS]
    others = [table.column(number) for number in range(len(table.header)) if number not in tests]
    if not (tests and others and table.rows):
        raise ValueError(
            f"{table.name} needs rows of genes with an id, a log2 fold change and an adjusted "
            f"p-value, as DESeq2, edgeR and limma name them; it has {some(table.header, 12)}"
        )
    known = loose_ids(known_ids)
    ids = max(others, key=lambda column: n_known(column, known))
    numbers = parse_numbers(
        table.columns_as_rows(tests),
        lambda row, column: f"{table.name}, gene {ids[row]!r}, {table.header[tests[column]]!r}",
    )
    return pd.DataFrame(numbers, ids, [header[number] for number in tests])
