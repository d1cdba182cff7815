"""How ids and headings are spelled, and which column of a table holds the known ids."""

import re
from collections.abc import Iterable, Mapping, Set
from operator import itemgetter

MISSING = frozenset(["", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", ".", "-", "--", "---"])
_PUNCTUATION = re.compile(r"[\W_]")
_VERSIONED = re.compile(r"^(ENS[A-Z]*\d{6,}|[NX][MRP]_\d+)\.\d+")
_NOT_IN_R_NAMES = re.compile(r"[^\w.]")
_STARTS_R_NAME = re.compile(r"[^\W\d_]|\.(?!\d)")


def plain_name(name: str) -> str:
    """Give "geneid" for "Gene ID", "gene_id" and the like."""
    return _PUNCTUATION.sub("", name.lower())


def r_name(name: str) -> str:
    """Give "ctl.1" for "ctl-1" and "X1" for "1", as R does to headings by `make.names`."""
    return _NOT_IN_R_NAMES.sub(".", name if _STARTS_R_NAME.match(name) else f"X{name}")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def without_zero_decimal(cell: str) -> str:
    """pandas writes Entrez ids as "7157.0" when some are missing."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def without_version(gene_id: str) -> str:
    """Drop the version of an Ensembl or RefSeq id. In other ids a dot is part of the name."""
    return _VERSIONED.sub(r"\1", gene_id)


def unversioned(gene_id: str) -> str:
    """As `without_version`, but fast for ids without a dot."""
    return without_version(gene_id) if "." in gene_id else gene_id


def loose(gene_id: str) -> str:
    """A spelling for finding where the ids are; matching them for scores is stricter."""
    return unversioned(gene_id).upper()


def loose_ids(ids: Iterable[str]) -> set[str]:
    """Give ids in `loose` spelling. Most skip the call, which would dominate reading time."""
    return {loose(id_) if "." in id_ else id_.upper() for id_ in ids}


def n_known(ids: Iterable[str], known: Set[str]) -> int:
    """How many distinct ids are among `known`, which are in `loose` spelling."""
    return len(known & loose_ids(ids)) if known else 0


def best_id_column[Key](columns: Mapping[Key, Iterable[str]], known: Set[str]) -> tuple[Key, int]:
    """Give the column that holds most of `known`, the first of equals, and how many it holds.

    `known` is in `loose` spelling.
    """
    return max(((key, n_known(ids, known)) for key, ids in columns.items()), key=itemgetter(1))
