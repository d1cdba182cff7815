"""One sheet of a workbook as lines of tab-separated text, which the readers of text take over."""

import datetime
import io
import re
import zipfile
from typing import Any

from setwise.engine.memory import require_memory
from setwise.io import guards
from setwise.io.guards import blaming_file, import_extra
from setwise.io.tables.cells import composed, formula_escaped
from setwise.messages import format_list

_BREAKS = re.compile(r"[\t\r\n]+")
_BYTES_PER_CELL = 80


def sheet_lines(name: str, content: bytes, sheet_name: str | None) -> list[str]:
    """Give a line per row. Without `sheet_name`, only one visible sheet may hold anything."""
    calamine = import_extra("python_calamine", "python-calamine", f"reading {name}")
    _check_unpacked_size(name, content)
    with blaming_file(name, "a workbook"):
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = calamine.SheetVisibleEnum.Visible
        wanted = [
            sheet.name
            for sheet in book.sheets_metadata
            if (sheet.name == sheet_name if sheet_name else sheet.visible == visible)
            and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        sheets = (_sheet(name, book, title) for title in wanted)
        filled = [sheet for sheet in sheets if sheet.start]
    if sheet_name and not wanted:
        raise ValueError(
            f"{name}: there is no such sheet among {format_list(book.sheet_names, 12)}"
        )
    if len(filled) > 1:
        largest = max(filled, key=lambda sheet: sheet.height * sheet.width)
        raise ValueError(
            f"{name} has several sheets ({format_list((sheet.name for sheet in filled), 12)}); "
            f"name one, as in '{name}#{largest.name}'"
        )
    if not filled:
        return []
    (sheet,) = filled
    guards.check_limit(name, sheet.height * sheet.width, guards.MOST_SHEET_CELLS, "cells")
    require_memory(sheet.height * sheet.width * _BYTES_PER_CELL, f"reading {name}")
    # Empty lines on top keep the line numbers of messages equal to the sheet's row numbers.
    rows = sheet.to_python(preserve_errors=True)
    return [""] * sheet.start[0] + ["\t".join(map(_spelled, row)) for row in rows]


def _sheet(name: str, book: Any, title: str) -> Any:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=False)
    except Exception as error:
        if "cell limit" not in str(error).lower():
            raise
        raise ValueError(
            f"{name} has more than {guards.MOST_SHEET_CELLS:,} cells from corner to corner, which "
            "is the limit; delete stray cells, or save it as text"
        ) from None


def _check_unpacked_size(name: str, content: bytes) -> None:
    if not content.startswith(b"PK"):
        return
    with blaming_file(name, "a workbook"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    guards.check_size(name, size)
    guards.check_expansion(name, len(content), size)
    require_memory(2 * size, f"reading {name}")


def _spelled(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # In text, exactly three decimals could be a group of thousands.
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, str):
        text = _BREAKS.sub(" ", composed(cell))
        # A workbook needs no quote before a formula's sign, so one that is there is meant.
        text = formula_escaped(text) if text[:1] == "'" else text
        return '"{}"'.format(text.replace('"', '""')) if '"' in text else text
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ", "seconds")
    # An error, such as #DIV/0!, has its text as its value.
    return str(getattr(cell, "value", cell))
