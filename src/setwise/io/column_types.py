"""Whether a column that describes samples holds numbers or text."""

import re
from typing import Any

import numpy as np

from setwise.io.numbers import parse_numbers
from setwise.io.table_cells import is_number

# Fewer than for values: "none", "null" and "-" are ordinary names of treatments and genotypes.
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>"])
_CODE = re.compile(r"0\d+")


def typed_column(cells: list[str]) -> Any:
    """Give numbers if all cells are, except for codes such as "007"; otherwise text and None."""
    texts = [None if cell in _MISSING else cell for cell in cells]
    given = list(filter(None, texts))
    if not given or not all(map(is_number, given)) or any(map(_CODE.fullmatch, given)):
        return texts
    try:
        numbers = parse_numbers(cells, lambda row, column: "")[:, 0]
    except ValueError:
        # Dates and the like. Whether they can be used is decided when a design names them.
        return texts
    is_whole = (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if is_whole else numbers
