"""Gene sets from files of any layout."""

import json
import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

from setwise.data.gene_sets import GeneSets, merged
from setwise.data.long_sets import (
    GENE_HEADINGS,
    SET_HEADINGS,
    WEIGHT_HEADINGS,
    columns_headed,
    listed_names,
    sets_of_columns,
)
from setwise.data.spelling import is_missing, without_zero_decimal
from setwise.io.gmt import gmt_sets, is_description, read_gmt
from setwise.io.guards import blaming_file
from setwise.io.tables.cells import composed, is_id_label, is_number, tidied
from setwise.io.tables.columns import counting_columns
from setwise.io.tables.lines import (
    Line,
    Lines,
    filled_cells,
    filled_lines,
    find_delimiter,
    sampled_lines,
)
from setwise.io.tables.table import Table, table_of
from setwise.io.text import PathLike, format_suffix, name_of, read_bytes, stem_of
from setwise.messages import counted, format_list, note

# Not a gene with its weight.
_LIST = re.compile(r".*;.*|.*,(?! ?[-+]?[\d.]+$).*")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]")


def read_gene_sets(*paths: PathLike) -> GeneSets:
    """Read gene sets from one or more files, plain or ending in .gz, .bz2, .xz or .zst.

    A name that ends in .gmt, .gmx or .json (MSigDB's) gives the layout. Any other text file or
    workbook may hold a row per set, a column per set, a row per set and gene (as from msigdbr or
    decoupler), or a plain list, which is one set named after the file. "-" is standard input.
    Weights are kept; if only some files have them, the genes of the others weigh 1.

    Args:
        paths: The files, whose sets are merged.

    Returns:
        The sets, in the files' order.

    Raises:
        ValueError: A file's layout is unclear, or one name is given to different sets.

    Example:
        >>> pd.DataFrame({"set": "P53", "gene": ["TP53", "MDM2"]}).to_csv("sets.csv", index=False)
        >>> setwise.read_gene_sets("sets.csv")["P53"]
        ('TP53', 'MDM2')
    """
    if not paths:
        raise TypeError("name at least one file of gene sets")
    return merged(list(map(_read_file, paths)))


def _read_file(path: PathLike) -> GeneSets:
    name, suffix = name_of(path), format_suffix(path)
    if suffix == ".gmt":
        return read_gmt(path)
    if suffix == ".json":
        return _from_json(name, read_bytes(path))
    lines = filled_lines(path)
    body = lines.without_comments()
    if not body:
        raise ValueError(f"{name} holds no gene sets: it is empty")
    # MSigDB's lists have the set's name, then a line about it.
    if len(lines) > 2 and lines[0] == body[0] and lines[1].text.startswith(("# http", "> ")):
        return _from_list(name, tidied(lines[0].text), lines.texts[2:])
    delimiter = _delimiter(body.texts)
    rows = body.with_tabs(name, delimiter)
    n_titles = next((i for i, row in enumerate(rows.texts) if len(filled_cells(row)) > 1), 0)
    rows = rows.part(n_titles)
    if suffix == ".gmx":
        return _from_columns(name, rows)
    if _is_long(rows):
        return _from_long_table(name, rows)
    if not any("\t" in row.text.strip() for row in rows) or (len(rows) == 1 and delimiter != "\t"):
        cells = [cell for row in rows for cell in filled_cells(row.text)]
        return _from_list(name, stem_of(path, "set"), cells)
    if _has_column_per_set(name, [row.text.rstrip().split("\t") for row in rows]):
        note(f"{name} is read as a column per set")
        return _from_columns(name, rows)
    return gmt_sets(name, rows)


def _delimiter(lines: Sequence[str]) -> str:
    """Sets differ in size, so the lines need not agree on a number of cells."""
    top = "".join(lines[:5])
    if "\t" in lines[0] or top.count("\t") > 1:
        return "\t"
    if "," in top or ";" in top:
        return find_delimiter(lines, ";,")
    return " " if all(" " in line.strip() for line in sampled_lines(lines)) else "\t"


def _from_list(name: str, set_name: str, cells: Sequence[str]) -> GeneSets:
    genes = list(dropwhile(lambda cell: " " in cell or is_id_label(cell), map(tidied, cells)))
    if not genes:
        raise ValueError(f"{name} holds no gene sets: a list needs a gene on each line")
    sets = GeneSets({set_name: map(without_zero_decimal, genes)}, source=name)
    note(f"{name} is read as one set, {set_name!r}, of {counted(sets.sizes[0], 'gene')}")
    return sets


def _from_columns(name: str, rows: Lines) -> GeneSets:
    columns: list[list[str]] = []
    for place, row in enumerate(rows):
        cells = row.text.rstrip().split("\t")
        columns += [[""] * min(place, 2) for _ in cells[len(columns) :]]
        for column, cell in zip(columns, cells, strict=False):
            column.append(cell)
    for column in columns:
        # R fills up the shorter columns.
        while len(column) > 2 and column[-1].strip() in ("", "NA"):
            column.pop()
    lines = [Line(number, "\t".join(column)) for number, column in enumerate(columns, 1)]
    return gmt_sets(name, lines, unit="column")


def _has_column_per_set(name: str, grid: Sequence[Sequence[str]]) -> bool:
    """Tell GMX from GMT by where the descriptions are, or else by where the names are."""
    if len(grid) == 1:
        return False
    inner = [cell.strip() for row in grid[1:50] for cell in row[1:50] if cell.strip()]
    if is_id_label(grid[0][0]) or _mostly([bool(_FRACTION.match(cell)) for cell in inner]):
        raise ValueError(
            f"{name} holds no gene sets: it is a table of genes without a column that names sets"
        )
    second_row, second_column = grid[1], [row[1] if row[1:] else "" for row in grid]
    described = [
        all(is_description(cell.strip()) for cell in cells) for cells in (second_row, second_column)
    ]
    gene_traits = set(map(_spelling_traits, inner))
    named = [
        _mostly(
            [_spelling_traits(cell.strip()) not in gene_traits for cell in cells if cell.strip()]
        )
        for cells in (grid[0][1:], [row[0] for row in grid[1:]])
    ]
    # A line cannot lack its name, and no gene can stand under none.
    gapped = [any(not row[0].strip() for row in grid), max(map(len, grid)) > len(grid[0])]
    for by_column, by_row in (described, gapped, named):
        if by_column != by_row:
            return by_column
    raise ValueError(
        f"{name} could have a set in each line or in each column; end its name in .gmt for "
        "lines or .gmx for columns, or give each set the description 'na'"
    )


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _spelling_traits(cell: str) -> tuple[bool, ...]:
    return is_number(cell), cell.isupper(), cell.islower(), "_" in cell, " " in cell


def _from_json(name: str, content: bytes) -> GeneSets:
    """Take MSigDB's {name: {"geneSymbols": [...]}}, or just {name: [...]}."""
    with blaming_file(name, "JSON"):
        # As pairs, because a dict would keep only the last of two sets with one name.
        entries: Any = json.loads(
            composed(content.decode("utf-8-sig")), object_pairs_hook=tuple, parse_int=str
        )
    if not entries or not isinstance(entries, tuple):
        raise ValueError(f"{name} holds no gene sets: it should map each set's name to its genes")
    sets: dict[str, list[str]] = {}
    descriptions = {}
    for set_name, entry in entries:
        fields = dict(entry) if isinstance(entry, tuple) else {"geneSymbols": entry}
        genes = fields.get("geneSymbols")
        if not isinstance(genes, list) or not all(isinstance(gene, str) for gene in genes):
            raise ValueError(f"{name}: {set_name!r} has no list of genes, as under 'geneSymbols'")
        genes = list(filter(None, map(str.strip, genes)))
        if set(sets.setdefault(set_name, genes)) != set(genes):
            raise ValueError(f"{name} gives the name {set_name!r} to different sets")
        descriptions[set_name] = str(fields.get("msigdbURL") or "")
    return GeneSets(sets, descriptions, name)


def _is_long(rows: Lines) -> bool:
    """Whether the header says so, or two columns hold pairs that recur."""
    header = filled_cells(rows[0].text)
    if columns_headed(header, SET_HEADINGS) and columns_headed(header, GENE_HEADINGS):
        return True
    if len(header) not in (2, 3):
        return False
    pairs = list(map(filled_cells, rows.texts))
    if max(map(len, pairs)) == 2 and any(
        map(_LIST.fullmatch, (pair[-1] for pair in pairs if pair))
    ):
        return True
    if len(pairs) < 3 or any(len(pair) > 3 for pair in pairs) or len(header) != len(pairs[-1]):
        return False
    firsts, seconds = ([pair[i] for pair in pairs if pair[1:]] for i in (0, 1))
    names_recur = 2 * len(set(firsts)) <= len(firsts) + 1
    # In a GMT file it is the description that recurs.
    return names_recur or (
        len(header) == 2
        and 2 * len(set(seconds)) <= len(seconds) + 1
        and not any(is_missing(cell) or is_number(cell) for cell in seconds)
    )


def _from_long_table(name: str, rows: Lines) -> GeneSets:
    table, roles = _with_roles(table_of(name, rows[0], rows.part(1)))
    sets, descriptions = sets_of_columns(
        name, table.header, table.column, roles, lambda row: f"{name}, line {table.row_lines[row]}"
    )
    return GeneSets(sets, descriptions, name)


def _with_roles(table: Table) -> tuple[Table, tuple[int, int]]:
    """Give the table, whose first line may prove a row, and the columns of sets and of genes."""
    sets, genes = (
        columns_headed(table.header, SET_HEADINGS),
        columns_headed(table.header, GENE_HEADINGS),
    )
    if not (sets and genes):
        columns = [
            [part for cell in table.column(i) for part in listed_names(cell)]
            for i in range(len(table.header))
        ]
        skipped = counting_columns(table) | set(columns_headed(table.header, WEIGHT_HEADINGS))
        candidates = [i for i in range(len(columns)) if i not in skipped]
        if len(candidates) != 2:
            raise ValueError(
                f"{table.name} seems to have a row per set and gene, but it is unclear "
                f"which of {format_list(table.header)} they are; head those columns 'set' and "
                "'gene'"
            )
        # Without a heading to go by, the sets are the fewer.
        candidates.sort(
            key=lambda i: (
                i not in sets,
                i in genes or is_id_label(table.header[i]),
                not all(map(is_description, columns[i][:20])),
                len(set(columns[i])),
            )
        )
        sets, genes = candidates[:1], candidates[1:]
        first = [listed_names(table.header[i]) for i in candidates]
        if any(
            (len(parts) > 1 and " " not in parts[0]) or set(parts) & set(columns[i])
            for i, parts in zip(candidates, first, strict=True)
        ):
            table = table.with_header_as_row()
    set_heading, gene_heading = (table.header[i] or i + 1 for i in (sets[0], genes[0]))
    note(f"{table.name}: the sets are in column {set_heading!r}, their genes in {gene_heading!r}")
    return table, (sets[0], genes[0])
