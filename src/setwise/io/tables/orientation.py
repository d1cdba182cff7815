"""Whether a table of values has its genes in rows or in the header."""

import re
from collections.abc import Sequence, Set

from setwise.data.id_kinds import ENSEMBL, SYMBOLS, are_surely_genes, usual_kind
from setwise.data.spelling import n_known, plain_name
from setwise.io.tables.table import Table

_SYMBOL = re.compile(r"[A-Z][A-Za-z\d]{1,9}(-\w{1,4}|\.\d+)?")
_STEM = re.compile(r"[^\W\d_]*")


def has_genes_in_header(table: Table, text: Set[int], known: Set[str]) -> bool:
    """`text` are the columns that may hold ids."""
    headings = table.header[1:]
    if usual_kind(headings) == ENSEMBL:
        return True
    is_wide = len(headings) > len(table.rows)
    # Numbered samples match Entrez ids by chance.
    in_header = n_known((id_ for id_ in headings if is_wide or not id_.isdigit()), known)
    says_samples = (
        is_wide
        and plain_name(table.header[0]) in ("sample", "samples", "sampleid")
        and not _heads_genes(table.column(0), headings)
    )
    if not (in_header or says_samples):
        return False
    if not says_samples and are_surely_genes(table.column(0), in_header):
        return False
    in_rows = max(n_known(table.column(i), known) for i in text)
    # Samples can be named after the gene that was knocked out in them.
    is_convincing = 10 * in_header >= min(len(headings), len(known)) and (is_wide or in_header > 2)
    return (in_header > 2 * in_rows and is_convincing) or (says_samples and not in_rows)


def _heads_genes(first_column: Sequence[str], headings: Sequence[str]) -> bool:
    """Xena writes "sample" over its genes. A study's samples share a few stems; symbols do not."""
    if usual_kind(first_column) == ENSEMBL:
        return True
    symbols = list(filter(_SYMBOL.fullmatch, first_column))
    return (
        usual_kind(headings) == SYMBOLS
        and 2 * len(symbols) > len(first_column)
        and _n_stems(symbols) > _n_stems(headings)
    )


def _n_stems(ids: Sequence[str]) -> int:
    return len({_STEM.findall(id_)[0] for id_ in ids})
