"""The included tables of human and mouse genes: their ids, orthologs and lengths."""

import gzip
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from types import MappingProxyType

import pandas as pd

from setwise.data.id_kinds import ACCESSION
from setwise.data.spelling import unversioned
from setwise.validation import choice

SPECIES = ("human", "mouse")
_OF_ENSEMBL = {"": "human", "MUS": "mouse", "RNO": "rat", "DAR": "zebrafish"}
_ENSEMBL_GENE = re.compile(r"ENS([A-Z]*)G\d{11}")
_UNIPROT = re.compile(rf"({ACCESSION})(?:-\d+)?")
# Rat and mouse share most symbols, but not these.
_RAT_SYMBOL = re.compile(r"^(?:RGD\d{7}|AABR\d{8}\.\d|RT1-.+|Tp53.*|Mt-[a-z].+|ENSRNOG.+)$", re.M)
_MOUSE_SYMBOL = re.compile(r"^(?:Gm\d+|\w+Rik|H2-.+|Trp53.*|mt-[A-Z].+|ENSMUSG.+)$", re.M)
_IDS_SAMPLED = 2000


def current_symbols(ids: Iterable[str], species: str) -> list[str | None]:
    """Give today's symbol for each id, or None if it names no gene or several.

    An id may be a symbol, current or previous, an Ensembl id with or without its version, an
    Entrez id or, for human, a UniProt accession. A current symbol is never renamed.
    """
    current = symbols(choice("species", species, SPECIES))
    return [id_ if id_ in current else _resolved(id_, species) or None for id_ in ids]


def in_current_case(ids: Iterable[str], species: str) -> list[str]:
    """Give the ids that are current symbols but for their letter case those symbols."""
    current = symbols(species)
    by_capitals = {symbol.upper(): symbol for symbol in sorted(current)}
    return [id_ if id_ in current else by_capitals.get(id_.upper(), id_) for id_ in ids]


def ambiguous(ids: Iterable[str], species: str) -> list[str]:
    """Give the ids that name several genes."""
    return [id_ for id_ in ids if not id_.isdecimal() and _resolved(id_, species) == ""]


def _resolved(id_: str, species: str) -> str | None:
    """Give "" for an id of several genes. Only the tables that an id needs are read."""
    if not id_:
        return None
    if id_.startswith(("ENSG0", "ENSMUSG0")):
        return _table(species, "ensembl").get(unversioned(id_))
    if id_.isdecimal():
        return _table(species, "entrez").get(id_)
    if id_ in symbols(species):
        return id_
    if (symbol := _table(species, "previous").get(id_)) is not None:
        return symbol
    accession = _UNIPROT.fullmatch(id_) if species == "human" else None
    return _table(species, "uniprot").get(accession[1]) if accession else None


@cache
def symbols(species: str) -> frozenset[str]:
    """The current symbols."""
    return frozenset(_cells(f"{species}.symbols"))


@cache
def orthologs(from_species: str, to_species: str) -> Mapping[str, str]:
    """Map current symbols to those of their one-to-one orthologs."""
    if {from_species, to_species} != set(SPECIES):
        raise ValueError(f"orthologs are of human and mouse, not {from_species} and {to_species}")
    cells, first = _cells("orthologs"), SPECIES.index(from_species)
    return MappingProxyType(dict(zip(cells[first::2], cells[1 - first :: 2], strict=True)))


def gene_lengths(species: str) -> pd.Series:
    """Give the length of each gene's merged RefSeq exons, by current symbol."""
    lengths = _table(choice("species", species, SPECIES), "lengths")
    return pd.Series(list(map(float, lengths.values())), list(lengths), name="length")


def species_of(ids: Iterable[str]) -> str | None:
    """Give "human", "mouse", "rat", "zebrafish" or "another species"; None if the ids do not tell.

    Symbols do not tell human from species that borrow its symbols, such as macaque or pig.
    """
    listed = list(filter(None, ids))
    sample = listed[:: len(listed) // _IDS_SAMPLED + 1]
    codes = [found[1] for found in map(_ENSEMBL_GENE.match, sample) if found]
    # Tables of symbols often keep the Ensembl ids of the genes that have no symbol.
    if 20 * len(codes) > len(sample):
        return _OF_ENSEMBL.get(max(sorted(set(codes)), key=codes.count), "another species")
    if 2 * sum(map(str.isdecimal, sample)) > len(sample):
        return next((species for species in SPECIES if are_entrez_ids(sample, species)), None)
    n_known = {}
    for species in SPECIES:
        n_known[species] = sum(map(bool, current_symbols(sample, species)))
        if 2 * n_known[species] > len(sample) and species == "human":
            return species
    best = max(SPECIES, key=n_known.__getitem__)
    if 5 * n_known[best] <= len(sample) or n_known["human"] == n_known["mouse"]:
        return None
    lines = "\n".join(listed)
    is_rat = best == "mouse" and len(_RAT_SYMBOL.findall(lines)) > len(_MOUSE_SYMBOL.findall(lines))
    return "rat" if is_rat else best


def are_entrez_ids(ids: Sequence[str], species: str) -> bool:
    """Most small numbers are Entrez ids. Real ones are known more often than their neighbours."""
    known = _table(species, "entrez")
    numbers = [int(id_) for id_ in ids[:: len(ids) // _IDS_SAMPLED + 1] if id_.isdecimal()]
    n_unknown = sum(str(number) not in known for number in numbers)
    by_chance = sum(str(n + step) not in known for n in numbers for step in (-2, -1, 1, 2)) / 4
    if 10 * n_unknown <= len(numbers) and 2 * n_unknown < by_chance:
        return True
    most = min(len(numbers) / 2, 0.75 * by_chance, by_chance - 2 * math.sqrt(by_chance))
    return n_unknown < most


@cache
def _table(species: str, kind: str) -> dict[str, str]:
    cells = _cells(f"{species}.{kind}")
    return dict(zip(cells[::2], cells[1::2], strict=True))


def _cells(name: str) -> list[str]:
    packed = (files("setwise.knowledge") / "data" / "ids" / f"{name}.tsv.gz").read_bytes()
    return gzip.decompress(packed).decode().replace("\t", "\n").split("\n")[:-1]
