"""Gene Ontology sets for any organism, from an OBO ontology and a GAF annotation file."""

import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.io.text import PathLike, name_of, opened_text
from setwise.messages import counted, format_list, note
from setwise.validation import choice

ASPECTS = {"BP": "biological_process", "MF": "molecular_function", "CC": "cellular_component"}

# A value ends where an unescaped comment or list of modifiers begins.
_TRAILER = re.compile(r"(?<!\s)\s+(?:!.*|\{[^{}=]*=[^{}]*\}\s*(?:!.*)?)$")
_ESCAPE = re.compile(r"\\(.)")
_TAGS = frozenset(
    ["id", "name", "namespace", "alt_id", "is_a", "relationship", "is_obsolete", "replaced_by"]
)
GENE_COLUMNS = {"symbol": 2, "id": 1, "name": 9, "synonym": 10}
EVIDENCE_CODES = (
    *("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP"),
    *("IBA", "IBD", "IKR", "IRD", "ISS", "ISO", "ISA", "ISM", "IGC", "RCA"),
    *("TAS", "NAS", "IC", "ND", "IEA"),
)
_QUALIFIER, _TERM, _EVIDENCE = 3, 4, 6
# Two more are optional, and editors strip the tabs before them.
_N_REQUIRED = 15


@dataclass
class Term:
    id: str = ""
    name: str = ""
    namespace: str = ""
    is_obsolete: bool = False
    parents: list[str] = field(default_factory=list)
    alternative_ids: list[str] = field(default_factory=list)
    replacements: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Ontology:
    """Terms joined by `is_a` and `part_of`.

    Attributes:
        release: The file's `data-version`, or "".
        terms: The terms in use, by id, each before all its parents.
        current_ids: For every id of the file, alternative and obsolete ones too, the terms in use
            that it stands for.
    """

    release: str
    terms: dict[str, Term]
    current_ids: dict[str, list[str]]


def read_go(
    obo: PathLike,
    gaf: PathLike,
    *,
    aspect: str | None = None,
    genes: str = "symbol",
    exclude_evidence: Iterable[str] = (),
) -> GeneSets:
    """Give a set for each GO term: its own genes, and those of the terms that lie within it.

    Genes pass up over `is_a` and `part_of` only. `NOT` rows are left out. Alternative ids, and
    obsolete terms with a replacement, count for the term in use. Sets are named by GO id and
    described by the term's name; `source` gives the release.

    Args:
        obo: The ontology, such as go-basic.obo. Either file may end in .gz, .bz2, .xz or .zst.
        gaf: The organism's annotations, in GAF 2.
        aspect: "BP", "MF" or "CC". By default all three.
        genes: The GAF column that names the genes: "symbol", "id" (the database's own), "name",
            or "synonym" (the first one).
        exclude_evidence: Evidence codes whose rows are left out, such as `["IEA"]`.

    Returns:
        The sets.

    Example:
        >>> go = setwise.read_go("go-basic.obo", "goa_human.gaf", aspect="BP")
        >>> next(iter(go))
        'GO:0000001'
    """
    namespace = None if aspect is None else ASPECTS[choice("aspect", aspect, ASPECTS)]
    choice("genes", genes, GENE_COLUMNS)
    is_listed = isinstance(exclude_evidence, Iterable) and not isinstance(exclude_evidence, str)
    codes = exclude_evidence if is_listed else [exclude_evidence]
    excluded = {choice("exclude_evidence", code, EVIDENCE_CODES) for code in codes}
    ontology = read_obo(obo)
    annotated = read_gaf(gaf, genes, excluded)
    _report_lost_terms(list(annotated), ontology, name_of(obo), name_of(gaf))

    vocabulary = sorted(set().union(*annotated.values()))
    members = _propagated(annotated, vocabulary, ontology)
    ids = sorted(id_ for id_ in members if namespace in (None, ontology.terms[id_].namespace))
    if not ids:
        raise ValueError(f"{name_of(gaf)} gives no gene to any {namespace or 'current'} term")
    names = {id_: ontology.terms[id_].name for id_ in ids}
    source = f"Gene Ontology {ontology.release or name_of(obo)}, {name_of(gaf)}"
    return GeneSets(dict.fromkeys(ids, ()), names, source).regrouped(
        ids,
        np.array(vocabulary, dtype=object),
        np.concatenate([members[id_] for id_ in ids]),
        np.cumsum([0, *(len(members[id_]) for id_ in ids)]),
    )


def _report_lost_terms(ids: list[str], ontology: Ontology, obo: str, gaf: str) -> None:
    if unknown := [id_ for id_ in ids if id_ not in ontology.current_ids]:
        message = (
            f"{obo} lacks {len(unknown):,} of the {counted(len(ids), 'term')} in {gaf}, such as "
            f"{format_list(unknown[:3])}; use the whole ontology, in a release as new as the "
            "annotations"
        )
        if 2 * len(unknown) > len(ids):
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)
    if retired := [id_ for id_ in ids if ontology.current_ids.get(id_) == []]:
        note(f"{gaf}: obsolete terms without a replacement are left out: {format_list(retired)}")


def _propagated(
    annotated: dict[str, set[str]], vocabulary: list[str], ontology: Ontology
) -> dict[str, NDArray[np.int32]]:
    """Give the genes of each term that has some, as places in `vocabulary`."""
    place_of = {gene: place for place, gene in enumerate(vocabulary)}
    gathered: dict[str, set[int]] = defaultdict(set)
    for id_, own in annotated.items():
        for current in ontology.current_ids.get(id_, ()):
            gathered[current].update(map(place_of.__getitem__, own))
    members = {}
    for id_, term in ontology.terms.items():
        if places := gathered.pop(id_, None):
            members[id_] = np.sort(np.fromiter(places, np.int32, len(places)))
            for parent in term.parents:
                gathered[parent] |= places
    return members


def read_obo(path: PathLike) -> Ontology:
    name, header = name_of(path), {"data-version": "", "default-namespace": ""}
    every: dict[str, Term] = {}
    with opened_text(path) as lines:
        for number, term in _terms(lines, header):
            if not term.id or not (term.name or term.is_obsolete):
                raise ValueError(
                    f"{name}: the term on line {number} lacks its id or name; is it cut short?"
                )
            if every.setdefault(term.id, term) is not term:
                raise ValueError(f"{name}, line {number} defines {term.id} a second time")
    if not every:
        raise ValueError(f"{name} has no [Term]; it should be an OBO file, such as go-basic.obo")
    current_ids = _current_ids(every)
    in_use = {id_: term for id_, term in every.items() if not term.is_obsolete}
    for term in in_use.values():
        if absent := [parent for parent in term.parents if parent not in current_ids]:
            raise ValueError(
                f"{name} does not define {format_list(absent)}, a parent of {term.id}; is it cut "
                "short?"
            )
        term.parents = [current for parent in term.parents for current in current_ids[parent]]
    try:
        order = list(TopologicalSorter({t.id: t.parents for t in in_use.values()}).static_order())
    except CycleError as error:
        raise ValueError(
            f"{name} has a cycle of is_a and part_of through {format_list(error.args[1][1:])}; "
            "go-basic.obo has none"
        ) from None
    release = header["data-version"].removeprefix("releases/")
    return Ontology(release, {id_: in_use[id_] for id_ in reversed(order)}, current_ids)


def _terms(lines: Iterable[str], header: dict[str, str]) -> Iterator[tuple[int, Term]]:
    """Give each term with the line where it starts, and fill in the tags that `header` names."""
    term, start = None, 0
    for number, line in enumerate(lines, 1):
        tag, _, value = line.partition(":")
        tag = tag.strip()
        if tag.startswith("["):
            if term:
                yield start, term
            is_term = tag.startswith("[Term]")
            term, start = Term(namespace=header["default-namespace"]) if is_term else None, number
        elif term and tag in _TAGS and (value := value.strip()):
            _set_tag(term, tag, value)
        elif not start and tag in header:
            header[tag] = value.strip()
    if term:
        yield start, term


def _set_tag(term: Term, tag: str, value: str) -> None:
    word, *rest = value.split(None, 2)
    match tag:
        case "id":
            term.id = word
        case "name":
            term.name = _ESCAPE.sub(r"\1", _TRAILER.sub("", value))
        case "namespace":
            term.namespace = word
        case "is_a":
            term.parents.append(word)
        case "relationship" if word in ("part_of", "BFO:0000050"):
            term.parents.extend(rest[:1])
        case "alt_id":
            term.alternative_ids.append(word)
        case "is_obsolete":
            term.is_obsolete = word == "true"
        case "replaced_by":
            term.replacements.append(word)


def _current_ids(every: dict[str, Term]) -> dict[str, list[str]]:
    by_any_id = every | {id_: term for term in every.values() for id_ in term.alternative_ids}

    def current(id_: str) -> list[str]:
        found, met = [], [id_]
        # A replacement may have been replaced in its turn, so the list grows on the way.
        for term in map(by_any_id.get, met):
            if term and term.is_obsolete:
                met += [other for other in term.replacements if other not in met]
            elif term:
                found.append(term.id)
        return found

    return {id_: current(id_) for id_ in by_any_id}


def read_gaf(path: PathLike, genes: str, excluded: Collection[str]) -> dict[str, set[str]]:
    """Give each term's own genes, without `NOT` rows and those of `excluded` evidence."""
    name, column = name_of(path), GENE_COLUMNS[genes]
    annotated = defaultdict(set)
    with opened_text(path) as lines:
        for number, line in enumerate(lines, 1):
            if line.startswith(("!", "#")) or line.isspace():
                continue
            cells = line.split("\t", _N_REQUIRED)
            if len(cells) < _N_REQUIRED:
                raise ValueError(
                    f"{name}, line {number} has {counted(len(cells), 'column')}, but a GAF file "
                    f"has {_N_REQUIRED} to 17 between tabs; is it cut short, or another format?"
                )
            is_denied = "NOT" in cells[_QUALIFIER].upper().replace("|", " ").split()
            gene = cells[column].partition("|")[0].strip()
            if gene and not is_denied and cells[_EVIDENCE].strip() not in excluded:
                annotated[cells[_TERM].strip()].add(gene)
    if not annotated:
        raise ValueError(
            f"{name} holds no annotation with a gene {genes} (column {column + 1})"
            + (" and evidence that is not excluded" if excluded else "")
        )
    return annotated
