"""Cells of text to numbers, exact to the last bit."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from setwise.data.spelling import is_missing
from setwise.io.tables.cells import is_number
from setwise.io.tables.lines import sampled_lines
from setwise.io.tables.packed import Bytes, PackedLines

Locate = Callable[[int, int], str]
Cut = Callable[[PackedLines], PackedLines]

_AS_JSON = bytes.maketrans(b"\t\n,", b",,.")
_USUAL_MISSING = b"NA", b"NaN", b"nan"
# JSON has no NaN, so missing values are parsed as this. The spaces keep it out of other numbers.
_STAND_IN = b" -9e99 "
_SMALL_COUNT = re.compile(r"(?:^|\t) *\d{2,3} *(?:$|\t)")
_DOUBTFUL = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_AMBIGUOUS = (
    "could have decimals or thousands; save the numbers with one decimal mark and without "
    "thousands separators"
)
_CELLS_TO_JUDGE_BY = 20_000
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
    width = rows[0].count("\t") + 1
    return parse_columns(PackedLines.of(rows), range(width), width, locate)


def parse_columns(
    rows: PackedLines, columns: Sequence[int], width: int, locate: Locate
) -> NDArray[np.float64]:
    """The same for some columns, in increasing order, of rows that have `width` cells."""

    def cut(lines: PackedLines) -> PackedLines:
        return lines.cut(columns, width)

    # Whole numbers are read without asking for it.
    decimal = cache(lambda: _decimal_mark(rows, cut, locate))
    values, parser, start = np.empty((len(rows), len(columns))), simdjson.Parser(), 0
    for part in rows.parts():
        cells, stop = cut(part), start + len(part)
        mark = decimal() if cells.holds(b".,") else "."
        if not _parse_into(parser, values[start:stop], cells.data, mark):
            for i, row in enumerate(cells, start):
                if not _parse_into(parser, values[i], cells[i - start : i - start + 1].data, mark):
                    values[i] = _row_numbers(row, decimal(), partial(locate, i))
        start = stop
    return values


def _row_numbers(row: str, decimal: str, locate: Callable[[int], str]) -> list[float]:
    numbers: list[float] = []
    for cell in row.split("\t"):
        try:
            numbers.append(_number(cell, decimal))
        except ValueError as error:
            raise ValueError(f"{locate(len(numbers))}: {cell.strip()!r} {error}") from None
    return numbers


def _parse_into(
    parser: simdjson.Parser, target: NDArray[np.float64], lines: Bytes, decimal: str
) -> bool:
    """Fill `target` and give True if all cells are plain numbers, or missing in a usual way.

    They are read as a JSON array: correctly rounded, and with no Python object for a number.
    """
    text = lines.tobytes()
    # A bracket would start another array, and a comma another cell.
    if b"[" in text or (b"." if decimal == "," else b",") in text:
        return False
    if decimal == "," or b"+" in text or b" " in text:
        listed: Any = b"[%b]" % text[:-1].translate(_AS_JSON)
    else:
        # Tabs and line ends become commas. So would a quote, say, but that gives too many cells.
        listed = np.full(len(lines) + 1, ord(","), np.uint8)
        np.maximum(listed[1:], lines, out=listed[1:])
        listed[0], listed[-1] = b"[]"
    numbers = _json_numbers(parser, listed)
    if numbers is None:
        numbers = _with_missing(parser, bytes(listed[1:-1]))
    if numbers is None or numbers.size != target.size:
        return False
    target[:] = numbers.reshape(target.shape)
    return True


def _with_missing(parser: simdjson.Parser, cells: bytes) -> NDArray[np.float64] | None:
    cells, n_missing = b",%b," % cells, 0
    swaps = [(word, _STAND_IN) for word in _USUAL_MISSING if word[-1] in cells]
    is_comma = np.frombuffer(cells, np.uint8) == ord(",")
    if (is_comma[1:] & is_comma[:-1]).any():
        # Neighbouring empty cells share a comma, so they take two passes.
        swaps += 2 * [(b",,", b",%b," % _STAND_IN)]
    for old, new in swaps:
        length, cells = len(cells), cells.replace(old, new)
        n_missing += (len(cells) - length) // (len(new) - len(old))
    if (numbers := _json_numbers(parser, b"[%b]" % cells[1:-1])) is None:
        return None
    is_missing = numbers == float(_STAND_IN)
    return np.where(is_missing, np.nan, numbers) if is_missing.sum() == n_missing else None


def _json_numbers(parser: simdjson.Parser, listed: Any) -> NDArray[np.float64] | None:
    try:
        parsed: Any = parser.parse(listed)
        return np.frombuffer(parsed.as_buffer(of_type="d"))
    # It is no JSON, holds more than numbers, or has an integer beyond 64 bits.
    except ValueError, TypeError, RuntimeError:
        return None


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


def _decimal_mark(rows: PackedLines, cut: Cut, locate: Locate) -> str:
    """Decide for the whole table, since "1,234" alone may be a thousand times what it seems."""
    doubtful = None
    for i, j, cell in islice(_marked_cells(rows, cut), _CELLS_TO_JUDGE_BY):
        if _DOUBTFUL.fullmatch(cell):
            doubtful = doubtful or (i, j, cell)
        elif cell.count(last := cell[max(cell.rfind("."), cell.rfind(","))]) == 1:
            return last
    if doubtful is None:
        return "."
    i, j, cell = doubtful
    # Counts in groups of three come with smaller counts; a fixed number of decimals does not.
    if any(map(_SMALL_COUNT.search, cut(PackedLines.of(sampled_lines(rows))))):
        raise ValueError(f"{locate(i, j)}: {cell!r} {_AMBIGUOUS}")
    return cell[-4]


def _marked_cells(rows: PackedLines, cut: Cut) -> Iterator[tuple[int, int, str]]:
    for i, row in enumerate(chain.from_iterable(map(cut, rows.parts()))):
        if "." in row or "," in row:
            for j, cell in enumerate(map(str.strip, row.split("\t"))):
                if ("." in cell or "," in cell) and is_number(cell):
                    yield i, j, cell


def without_thousands(cells: Iterable[Any]) -> list[Any]:
    """For lengths, where "2,478" is in thousands unless another cell has a decimal comma."""
    listed = list(cells)
    texts = {cell for cell in listed if isinstance(cell, str) and not cell.isdecimal()}
    plain = {
        cell: cell.replace(grouped["mark"], "")
        for cell in texts
        if (grouped := _GROUPED["."].fullmatch(cell))
    }
    if any("," in cell and is_number(cell) for cell in texts - plain.keys()):
        return listed
    return [plain.get(cell, cell) for cell in listed]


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
