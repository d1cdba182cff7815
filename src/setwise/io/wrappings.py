"""Tables inside a wrapping that says how large they are: GCT and GEO series matrices."""

import re
from collections.abc import Sequence

from setwise.io.table import Line, Table, find_table

_GCT_VERSION = re.compile(r'"?#1\.([23])"?[\s,;]*')
_GEO_BEGIN, _GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"


def is_gct(lines: Sequence[Line]) -> bool:
    return len(lines) > 1 and _GCT_VERSION.fullmatch(lines[0].text) is not None


def gct_table(name: str, lines: Sequence[Line]) -> tuple[Table, int]:
    """Give the genes' rows, and how many columns come before the samples."""
    sizes = [int(size) for size in re.findall(r"\d{1,12}", lines[1].text)]
    if len(sizes) not in (2, 4):
        raise ValueError(f"{name}, line {lines[1].number} should give a GCT's rows and columns")
    n_genes, n_samples, n_gene_fields, n_sample_fields = [*sizes, 1, 0][:4]
    table = find_table(name, [*lines[2:3], *lines[3 + n_sample_fields :]])
    n_leading = 1 + n_gene_fields
    for what, declared, found in (
        ("rows", n_genes, len(table.rows)),
        ("samples", n_samples, len(table.header) - n_leading),
    ):
        if declared != found:
            raise ValueError(f"{name}: {declared:,} {what} declared, {found:,} found")
    return table, n_leading


def inside_series_matrix(name: str, lines: Sequence[Line]) -> Sequence[Line]:
    """Give the table's lines of a GEO series matrix, and all lines of any other file."""
    marks = {
        mark: place
        for place, line in enumerate(lines)
        for mark in (_GEO_BEGIN, _GEO_END)
        if line.text.startswith((mark, f'"{mark}'))
    }
    if _GEO_BEGIN not in marks:
        return lines
    if _GEO_END not in marks:
        raise ValueError(f"{name} is cut short: it has no line {_GEO_END}")
    inside = lines[marks[_GEO_BEGIN] + 1 : marks[_GEO_END]]
    if len(inside) < 2:
        raise ValueError(
            f"{name} holds no values; GEO keeps those of sequencing studies in supplementary files"
        )
    return inside
