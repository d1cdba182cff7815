"""Gene sets as a table with a row per set and gene, as msigdbr and decoupler give them."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence

from setwise.data.gene_sets import GeneSets
from setwise.io.columns import counting_columns
from setwise.io.gmt import is_description
from setwise.io.lines import Lines, filled_cells
from setwise.io.table import Table, table_of
from setwise.io.table_cells import (
    is_id_label,
    is_missing,
    is_number,
    plain_name,
    without_zero_decimal,
)
from setwise.messages import counted, format_list, note

# Headings, the most telling first.
_SET = (
    r"gsname|(gene)?set(name)?|standardname",
    r"(pathway|term|signature|module|regulon)(name)?",
    r"(gs|geneset|set|pathway|term|go)id|go|tf|celltype|cluster",
    r"source",
)
_GENE = (
    r"(gene|hgnc|mgi|target)?symbols?|target(gene)?s?|(external)?genenames?",
    r"(gene|marker|member|feature)s?",
    r"(entrez|ncbi|ensembl)(gene)?(id)?|(gene|feature|probe)id",
)
_DESCRIPTION = (r"(gs|set|term|pathway)?description",)
_WEIGHT = (r"weights?|mor|sign|direction|coef(ficient)?",)
_BETWEEN_GENES = re.compile(r"[,;|]|///")


def is_long(rows: Lines) -> bool:
    """Whether the header says so, or two columns hold pairs that recur."""
    header = filled_cells(rows[0].text)
    if _headed(header, _SET) and _headed(header, _GENE):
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
    table, set_column, gene_column = _with_roles(table_of(name, rows[0], rows.part(1)))
    sets: dict[str, list[str]] = defaultdict(list)
    names, cells = table.column(set_column), table.column(gene_column)
    n_gaps = 0
    for line, set_name, cell in zip(table.row_lines, names, cells, strict=True):
        if cell in ("", "NA") or set_name == "NA":
            n_gaps += 1
        elif not set_name:
            raise ValueError(f"{name}, line {line} has no set name; each row needs one")
        else:
            genes = filter(None, map(str.strip, _BETWEEN_GENES.split(cell)))
            sets[set_name] += map(without_zero_decimal, genes)
    if not sets:
        raise ValueError(f"{name} holds no gene sets: no row has both a set and a gene")
    _warn_of_lookalikes(name, sets)
    if n_gaps:
        note(f"{name}: left out {counted(n_gaps, 'row')} with an empty or NA gene or set")
    for column in _headed(table.header, _WEIGHT)[:1]:
        is_signed = any(cell.startswith("-") for cell in table.column(column))
        both = ": genes of either sign count alike, so consider a set for each" if is_signed else ""
        note(f"{name} gives its genes weights, which are not used{both}")
    descriptions: dict[str, str] = {}
    for column in _headed(table.header, _DESCRIPTION)[:1]:
        described = zip(names, table.column(column), strict=True)
        descriptions = {set_name: text for set_name, text in described if not is_missing(text)}
    return GeneSets(sets, descriptions, name)


def _warn_of_lookalikes(where: str, names: Iterable[str]) -> None:
    """A set "Hypoxia" beside "hypoxia" is mostly a slip, but a regulon of "Myc" may be meant."""
    first: dict[str, str] = {}
    for name in dict.fromkeys(names):
        other = first.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            warnings.warn(
                f"{where} has {format_list([other, name])}, which are kept apart", stacklevel=3
            )
            return


def _headed(header: Sequence[str], patterns: Sequence[str]) -> list[int]:
    names = list(map(plain_name, header))
    return [i for kind in patterns for i, name in enumerate(names) if re.fullmatch(kind, name)]


def _with_roles(table: Table) -> tuple[Table, int, int]:
    """Give the table, whose first line may prove a row, and the columns of sets and of genes."""
    sets, genes = _headed(table.header, _SET), _headed(table.header, _GENE)
    if not (sets and genes):
        columns = [table.column(i) for i in range(len(table.header))]
        skipped = counting_columns(table) | set(_headed(table.header, _WEIGHT))
        open_ = [i for i in range(len(columns)) if i not in skipped]
        if len(open_) != 2:
            raise ValueError(
                f"{table.name} seems to have a row per set and gene, but it is unclear "
                f"which of {format_list(table.header)} they are; head those columns 'set' and "
                "'gene'"
            )
        # Without a heading to go by, the sets are the fewer.
        open_.sort(
            key=lambda i: (
                i not in sets,
                i in genes or is_id_label(table.header[i]),
                not all(map(is_description, columns[i][:20])),
                len(set(columns[i])),
            )
        )
        sets, genes = open_[:1], open_[1:]
        if any(table.header[i] in columns[i] for i in open_):
            table = table.with_header_as_row()
    set_heading, gene_heading = (table.header[i] or i + 1 for i in (sets[0], genes[0]))
    note(f"{table.name}: the sets are in column {set_heading!r}, their genes in {gene_heading!r}")
    return table, sets[0], genes[0]
