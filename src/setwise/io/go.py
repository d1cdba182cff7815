"""Gene Ontology sets for any organism, from the ontology and an annotation file."""

import warnings
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.io.gaf import EVIDENCE_CODES, GENE_COLUMNS, read_gaf
from setwise.io.obo import Ontology, read_obo
from setwise.io.text import PathLike, name_of
from setwise.messages import counted, format_list, note
from setwise.validation import choice

ASPECTS = {"BP": "biological_process", "MF": "molecular_function", "CC": "cellular_component"}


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
        obo: The ontology, such as go-basic.obo. Either file may end in .gz, .bz2 or .xz.
        gaf: The organism's annotations, in GAF 2.
        aspect: "BP", "MF" or "CC". By default all three.
        genes: The GAF column that names the genes: "symbol", "id" (the database's own), "name",
            or "synonym" (the first one).
        exclude_evidence: Evidence codes whose rows are left out, such as `["IEA"]`.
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
    if unknown := [id_ for id_ in ids if id_ not in ontology.meanings]:
        message = (
            f"{obo} lacks {len(unknown):,} of the {counted(len(ids), 'term')} in {gaf}, such as "
            f"{format_list(unknown[:3])}; use the whole ontology, in a release as new as the "
            "annotations"
        )
        if 2 * len(unknown) > len(ids):
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)
    if retired := [id_ for id_ in ids if ontology.meanings.get(id_) == []]:
        note(f"{gaf}: obsolete terms without a replacement are left out: {format_list(retired)}")


def _propagated(
    annotated: dict[str, set[str]], vocabulary: list[str], ontology: Ontology
) -> dict[str, NDArray[np.int32]]:
    """Give the genes of each term that has some, as places in `vocabulary`."""
    place_of = {gene: place for place, gene in enumerate(vocabulary)}
    gathered: dict[str, set[int]] = defaultdict(set)
    for id_, own in annotated.items():
        for meant in ontology.meanings.get(id_, ()):
            gathered[meant].update(map(place_of.__getitem__, own))
    members = {}
    for id_, term in ontology.terms.items():
        if places := gathered.pop(id_, None):
            members[id_] = np.sort(np.fromiter(places, np.int32, len(places)))
            for parent in term.parents:
                gathered[parent] |= places
    return members
