"""Cells of text to numbers, exact to the last bit."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count, islice
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from setwise.data.spelling import is_missing
from setwise.io.tables.cells import is_number
from setwise.io.tables.lines import sampled_lines

Locate = Callable[[int, int], str]

_PLAIN = b"0123456789.eE+-\t "
# Tabs become commas, and what is no part of a plain number spoils the JSON.
_AS_JSON = bytes(byte if byte in _PLAIN else ord("!") for byte in range(256)).replace(b"\t", b",")
_USUAL_MISSING = frozenset([b"", b"NA", b"NaN", b"nan"])
_SMALL_COUNT = re.compile(r"(?:^|\t) *\d{2,3} *(?:$|\t)")
_DOUBTFUL = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_AMBIGUOUS = (
    "could have decimals or thousands; save the numbers with one decimal mark and without "
    "thousands separators"
)
_CELLS_TO_JUDGE_BY = 20_000
_CELLS_AT_ONCE, _CHARACTERS_AT_ONCE = 4000, 50_000
# By decimal mark, numbers whose digits are in groups of three.
_GROUPED = {
    decimal: re.compile(
        rf"-?[1-9]\d{{0,2}}(?P<mark>[{other}'\s])\d{{3}}(?:(?P=mark)\d{{3}})*(?:[{decimal}]\d+)?"
    )
    for decimal, other in (",.", ".,")
}

# Fewer than for values: "none", "null" and "-" are ordinary names of treatments and genotypes.
_MISSING_IN_SAMPLE_TABLES = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>"])
_CODE = re.compile(r"0\d+")


def parse_numbers(rows: Sequence[str], locate: Locate) -> NDArray[np.float64]:
    """Parse rows of tab-separated cells. `locate(row, column)` names a cell for an error."""
    decimal = _decimal_mark(rows, locate)
    values = np.empty((len(rows), rows[0].count("\t") + 1))
    parser = simdjson.Parser()
    step = _CELLS_AT_ONCE // values.shape[1] + 1
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        if _parse_into(parser, values[start : start + step], "\t".join(part), decimal):
            continue
        for i, row in enumerate(part, start):
            if not _parse_into(parser, values[i], row, decimal):
                for j, cell in enumerate(row.split("\t")):
                    try:
                        values[i, j] = _number(cell, decimal)
                    except ValueError as error:
                        raise ValueError(f"{locate(i, j)}: {cell.strip()!r} {error}") from None
    return values


def _parse_into(
    parser: simdjson.Parser, target: NDArray[np.float64], cells: str, decimal: str
) -> bool:
    """Fill `target` and give True if all numbers are plain. Short chunks stay in the CPU cache."""
    flat, start, n_filled = target.reshape(-1), 0, 0
    while start <= len(cells):
        end = cells.find("\t", start + _CHARACTERS_AT_ONCE)
        end = len(cells) if end < 0 else end
        numbers = _plain_numbers(parser, cells[start:end], decimal)
        if numbers is None or not numbers.size or n_filled + len(numbers) > len(flat):
            return False
        flat[n_filled : n_filled + len(numbers)] = numbers
        start, n_filled = end + 1, n_filled + len(numbers)
    return n_filled == len(flat)


def _plain_numbers(parser: simdjson.Parser, row: str, decimal: str) -> NDArray[np.float64] | None:
    """Read a row as a JSON array: correctly rounded, and with no Python object for a number."""
    if decimal == ",":
        if "." in row:
            return None
        row = row.replace(",", ".")
    text = row.encode()
    numbers = _json_numbers(parser, text)
    if numbers is None and not text.translate(None, _PLAIN + b"NAna"):
        # Missing values are common enough to stay fast.
        cells = text.split(b"\t")
        missing = list(compress(count(), map(_USUAL_MISSING.__contains__, cells)))
        for place in missing:
            cells[place] = b"0"
        if (numbers := _json_numbers(parser, b"\t".join(cells))) is not None:
            numbers[missing] = np.nan
    return numbers


def _json_numbers(parser: simdjson.Parser, cells: bytes) -> NDArray[np.float64] | None:
    try:
        listed: Any = parser.parse(b"[%b]" % cells.translate(_AS_JSON))
    except ValueError:
        return None
    return np.frombuffer(listed.as_buffer(of_type="d"))


def _number(cell: str, decimal: str) -> float:
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if is_missing(text):
        return math.nan
    if _DOUBTFUL.fullmatch(text) and decimal not in text:
        raise ValueError(_AMBIGUOUS)
    if grouped := _GROUPED[decimal].fullmatch(text):
        text = text.replace(grouped["mark"], "")
    try:
        # Python would take "1_000", and a point where the other cells have commas.
        if "_" in text or (decimal == "," and "." in text):
            raise ValueError
        value = float(text.replace(decimal, "."))
    except ValueError:
        like = " with a decimal comma, like the others" if decimal == "," else ""
        raise ValueError(f"is not a number{like}; a missing value is empty or NA") from None
    if math.isinf(value):
        raise ValueError("is infinite; before taking logarithms, add a small count to zeros")
    return value


def _decimal_mark(rows: Sequence[str], locate: Locate) -> str:
    """Decide for the whole table, since "1,234" alone may be a thousand times what it seems."""
    doubtful = None
    for i, j, cell in islice(_marked_cells(rows), _CELLS_TO_JUDGE_BY):
        if _DOUBTFUL.fullmatch(cell):
            doubtful = doubtful or (i, j, cell)
        elif cell.count(last := cell[max(cell.rfind("."), cell.rfind(","))]) == 1:
            return last
    if doubtful is None:
        return "."
    i, j, cell = doubtful
    # Counts in groups of three come with smaller counts; a fixed number of decimals does not.
    if any(map(_SMALL_COUNT.search, sampled_lines(rows))):
        raise ValueError(f"{locate(i, j)}: {cell!r} {_AMBIGUOUS}")
    return cell[-4]


def _marked_cells(rows: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    for i, row in enumerate(rows):
        if "." in row or "," in row:
            for j, cell in enumerate(map(str.strip, row.split("\t"))):
                if ("." in cell or "," in cell) and is_number(cell):
                    yield i, j, cell


def typed_column(cells: list[str]) -> Any:
    """Give numbers if all cells are, except for codes such as "007"; otherwise text and None."""
    texts = [None if cell in _MISSING_IN_SAMPLE_TABLES else cell for cell in cells]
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
