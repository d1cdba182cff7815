"""A workbook of one sheet.

It is written directly because xlsxwriter and openpyxl keep only 16 digits, which loses last bits,
and take a Python call for each cell.
"""

import re
import zipfile
from collections.abc import Iterable
from html import escape
from pathlib import Path

from setwise.io.atomic import Content
from setwise.io.text import PathLike

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_576, 16_384, 32_767
NUMBER_START, NUMBER_END, EMPTY_CELL = b"<c><v>", b"</v></c>", b"<c/>"

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"
_SHEET = "xl/worksheets/sheet1.xml"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# What XML cannot hold, and what would be mistaken for the escape of it.
_UNFIT = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# More than this may need the large form of zip, which older programs cannot open.
_CELLS_IN_A_SMALL_ZIP = 40_000_000


def _link(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONS}/{kind}" Target="{target}"/></Relationships>'
    )


_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        '<Override PartName="/xl/workbook.xml" '
        f'ContentType="{_TYPE}officedocument.spreadsheetml.sheet.main+xml"/>'
        f'<Override PartName="/{_SHEET}" '
        f'ContentType="{_TYPE}officedocument.spreadsheetml.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
        '<sheets><sheet name="setwise" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/_rels/workbook.xml.rels": _link("worksheet", "worksheets/sheet1.xml"),
}


def text_cell(text: str) -> bytes:
    """A cell of this type is never taken for a formula, a number or a date."""
    if len(text) > LONGEST_TEXT:
        raise ValueError(
            f"a cell in Excel holds {LONGEST_TEXT:,} characters, and {text[:20]!r}... has "
            f"{len(text):,}; use .tsv or .csv"
        )
    fit = escape(_UNFIT.sub(lambda match: f"_x{ord(match[0]):04X}_", text), quote=False)
    return b'<c t="inlineStr"><is><t xml:space="preserve">%b</t></is></c>' % fit.encode()


def workbook_content(path: PathLike, shape: tuple[int, int], rows: Iterable[bytes]) -> Content:
    """`rows` are each row's cells, end to end, and `shape` counts them all."""
    n_rows, n_columns = shape
    if n_rows > MOST_ROWS or n_columns > MOST_COLUMNS:
        raise ValueError(
            f"cannot write {path}: Excel holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns, "
            f"and the table has {n_rows:,} and {n_columns:,}; use .tsv or .csv"
        )

    def write(draft: Path) -> None:
        is_large = n_rows * n_columns > _CELLS_IN_A_SMALL_ZIP
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            # Unlike `writestr`, `open` records no time, so equal tables give equal files.
            for name, xml in _PARTS.items():
                with archive.open(name, "w") as part:
                    part.write((_DECLARATION + xml).encode())
            with archive.open(_SHEET, "w", force_zip64=is_large) as sheet:
                sheet.write(f'{_DECLARATION}<worksheet xmlns="{_MAIN}"><sheetData>'.encode())
                sheet.writelines(b'<row r="%d">%b</row>' % row for row in enumerate(rows, 1))
                sheet.write(b"</sheetData></worksheet>")

    return write
