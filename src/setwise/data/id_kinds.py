"""Which kind of id a list holds, by their spelling alone."""

import re
from collections import Counter
from collections.abc import Sequence

from setwise.data.signatures import without_sign

SYMBOLS, ENSEMBL, UNIPROT = "symbols", "Ensembl ids", "UniProt ids"
NUMBERS = "Entrez ids (or other numbers)"
ACCESSION = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})"
_PATTERNS = {
    ENSEMBL: r"ENS[A-Z]*\d{6,}(?:\.\d+)?(?:_PAR_Y)?",
    "RefSeq ids": r"[NX][MRP]_\d+(?:\.\d+)?",
    NUMBERS: r"\d+",
    "probe ids": r".+_[as]t|ILMN_\d+|A_\d+_P\d+",
    UNIPROT: rf"{ACCESSION}(?:-\d+)?",
}
_KINDS = [SYMBOLS, *_PATTERNS]
_ANY = re.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()))
_IDS_SAMPLED = 500
_MANY_GENES = 1000
# Up to this many samples may have the name of a gene.
NAMESAKES = 10


def kind_of(id_: str) -> str:
    found = _ANY.fullmatch(without_sign(id_) if id_.endswith(tuple("+-udUD")) else id_)
    return _KINDS[found.lastindex or 0] if found else SYMBOLS


def kind_shares(ids: Sequence[str]) -> dict[str, float]:
    """Give each kind's share of the ids, the most common first."""
    sample = ids[:: len(ids) // _IDS_SAMPLED + 1]
    kinds = Counter(map(kind_of, sample))
    # Some symbols, such as P2RY12, are spelled like accessions.
    if 0 < 2 * kinds[UNIPROT] <= len(sample):
        kinds[SYMBOLS] += kinds.pop(UNIPROT)
    return {kind: n / len(sample) for kind, n in kinds.most_common()}


def usual_kind(ids: Sequence[str]) -> str:
    return next(iter(kind_shares(ids)), SYMBOLS)


def are_surely_genes(ids: Sequence[str], n_known_across: int) -> bool:
    """Whether one side of a table names genes, though the other has some known symbols.

    Samples may be called C2, C3 and C5, as genes are.
    """
    kind = usual_kind(ids)
    is_long = len(ids) > _MANY_GENES and n_known_across <= NAMESAKES
    return kind == ENSEMBL or (is_long and kind != SYMBOLS)
