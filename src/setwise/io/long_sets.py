"""Gene sets as a table with a row per set and gene, as msigdbr and decoupler give them."""

from setwise.data.gene_sets import GeneSets
from setwise.data.long_sets import (
    GENE_HEADINGS,
    SET_HEADINGS,
    WEIGHT_HEADINGS,
    columns_headed,
    sets_of_columns,
)
from setwise.data.spelling import is_missing
from setwise.io.columns import counting_columns
from setwise.io.gmt import is_description
from setwise.io.lines import Lines, filled_cells
from setwise.io.table import Table, table_of
from setwise.io.table_cells import is_id_label, is_number
from setwise.messages import format_list, note


def is_long(rows: Lines) -> bool:
    """Whether the header says so, or two columns hold pairs that recur."""
    header = filled_cells(rows[0].text)
    if columns_headed(header, SET_HEADINGS) and columns_headed(header, GENE_HEADINGS):
        return True
    if len(header) not in (2, 3):
        return False
    pairs = list(map(filled_cells, rows.texts))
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


def long_table_sets(name: str, rows: Lines) -> GeneSets:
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
        columns = [table.column(i) for i in range(len(table.header))]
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
        if any(table.header[i] in columns[i] for i in candidates):
            table = table.with_header_as_row()
    set_heading, gene_heading = (table.header[i] or i + 1 for i in (sets[0], genes[0]))
    note(f"{table.name}: the sets are in column {set_heading!r}, their genes in {gene_heading!r}")
    return table, (sets[0], genes[0])
