"""What the text of one cell means."""

import re
import unicodedata

from setwise.data.spelling import (
    is_missing,
    plain_name,
)

_NUMBER = re.compile(
    r"[-+\u2212]?(?:(?:\d(?:[\d.,]|['\s]\d{3})*|[.,]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.I
)
# Quotes that are there already count, so that `tidied` restores every name.
_FORMULA = re.compile(r"'*(?:=|[-+@].)", re.S)
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
_ID_LABEL = re.compile(
    r"(ensembl|entrez|ncbi|hgnc|hugo|mgi|external|official|refseq)?"
    r"((gene|geneset|probe|probeset|feature|transcript|sample|row)s?|(target|tracking)(?=id))?"
    r"((id|idref|identifier|name|symbol)s?)?"
)


def composed(text: str) -> str:
    """macOS stores an accent apart from its letter, so that names which look equal are not."""
    return unicodedata.normalize("NFC", text)


def is_id_label(name: str) -> bool:
    """Whether it is a usual heading for a column of ids, such as "gene_id" or "Symbol"."""
    plain = plain_name(name)
    return bool(plain) and _ID_LABEL.fullmatch(plain) is not None


def stored_name(name: object) -> str:
    """Spell a name from a binary file as it would be read from text."""
    return composed(str(name).strip())


def is_number(cell: str) -> bool:
    """Whether it reads as a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def formula_escaped(name: str) -> str:
    """Put a quote before a name that a spreadsheet would run as a formula."""
    return f"'{name}" if _FORMULA.match(name) and not is_number(name) else name


def tidied(cell: str) -> str:
    """Drop stray spaces, and the quote that `formula_escaped` adds."""
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and formula_escaped(cell[1:]) == cell else cell


def as_cell(name: str, delimiter: str = "\t") -> str:
    """Spell a name so that readers of delimited text, spreadsheets too, take it as text."""
    if name.isalnum():
        return name
    cell = formula_escaped(name)
    needs_quotes = _NEEDS_QUOTES.search(cell) or (delimiter != "\t" and {",", ";"} & set(cell))
    return '"{}"'.format(cell.replace('"', '""')) if needs_quotes else cell
