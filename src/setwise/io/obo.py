"""OBO files: an ontology's terms, and which lies within which."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from setwise.io.text import PathLike, name_of, opened_text
from setwise.messages import format_list

# A value ends where an unescaped comment or list of modifiers begins.
_TRAILER = re.compile(r"(?<!\s)\s+(?:!.*|\{[^{}=]*=[^{}]*\}\s*(?:!.*)?)$")
_ESCAPE = re.compile(r"\\(.)")
_TAGS = frozenset(
    ["id", "name", "namespace", "alt_id", "is_a", "relationship", "is_obsolete", "replaced_by"]
)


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
        meanings: For every id of the file, alternative and obsolete ones too, the terms in use
            that it stands for.
    """

    release: str
    terms: dict[str, Term]
    meanings: dict[str, list[str]]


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
    meanings = _meanings(every)
    in_use = {id_: term for id_, term in every.items() if not term.is_obsolete}
    for term in in_use.values():
        if absent := [parent for parent in term.parents if parent not in meanings]:
            raise ValueError(
                f"{name} does not define {format_list(absent)}, a parent of {term.id}; is it cut "
                "short?"
            )
        term.parents = [meant for parent in term.parents for meant in meanings[parent]]
    try:
        order = list(TopologicalSorter({t.id: t.parents for t in in_use.values()}).static_order())
    except CycleError as error:
        raise ValueError(
            f"{name} has a cycle of is_a and part_of through {format_list(error.args[1][1:])}; "
            "go-basic.obo has none"
        ) from None
    release = header["data-version"].removeprefix("releases/")
    return Ontology(release, {id_: in_use[id_] for id_ in reversed(order)}, meanings)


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
            _take(term, tag, value)
        elif not start and tag in header:
            header[tag] = value.strip()
    if term:
        yield start, term


def _take(term: Term, tag: str, value: str) -> None:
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


def _meanings(every: dict[str, Term]) -> dict[str, list[str]]:
    by_any_id = every | {id_: term for term in every.values() for id_ in term.alternative_ids}

    def meant(id_: str) -> list[str]:
        found, met = [], [id_]
        # A replacement may have been replaced in its turn, so the list grows on the way.
        for term in map(by_any_id.get, met):
            if term and term.is_obsolete:
                met += [other for other in term.replacements if other not in met]
            elif term:
                found.append(term.id)
        return found

    return {id_: meant(id_) for id_ in by_any_id}
