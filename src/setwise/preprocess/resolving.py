"""Finding the species, and resolving the ids of data and sets through the included tables."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.id_kinds import NUMBERS, SYMBOLS, kind_of, kind_shares, usual_kind
from setwise.data.signatures import without_sign
from setwise.data.spelling import is_missing, without_zero_decimal
from setwise.knowledge import gene_ids as tables
from setwise.knowledge.gene_ids import SPECIES, species_of
from setwise.messages import counted, format_list, note

_WHAT_TO_BRING = (
    "bring gene sets for this species that have the data's kind of id (--sets FILE), or add a "
    "table that maps the data's ids to the sets' (--genes ID_TABLE)"
)
# A kind of id that is common in the sets and all but absent from the data cannot match.
_COMMON, _ABSENT = 0.2, 0.02


def named(ids: Iterable[str | None]) -> list[str]:
    return list(filter(None, ids))


def differ_in_kind(data_ids: Sequence[str], set_ids: Sequence[str]) -> bool:
    """Either side may mix kinds, as a table does that keeps Ensembl ids for nameless genes."""
    ours, theirs = kind_shares(data_ids), kind_shares(set_ids)
    if not ours or not theirs:
        return False
    if any(share >= _COMMON and ours.get(kind, 0) < _ABSENT for kind, share in theirs.items()):
        return True
    if next(iter(ours)) == next(iter(theirs)):
        return False
    n_shared = len(set(map(without_sign, set_ids)).intersection(data_ids))
    return 2 * n_shared < min(len(set_ids), len(data_ids))


def find_species(
    ids: Sequence[str], given: str | None, is_needed: bool, ignore_case: bool = False
) -> str | None:
    """Give the species whose tables apply. Ids that do not tell are an error if one `is_needed`."""
    species = given or species_of(ids) or (species_of(map(str.upper, ids)) if ignore_case else None)
    if species is None:
        if not is_needed:
            return None
        raise ValueError(
            f"the data's ids, such as {format_list(ids[:3])}, are not known as human or mouse "
            "genes. Probes and other ids need a table that maps them to symbols (--genes "
            "ID_TABLE), and another species needs its own gene sets (--sets FILE); if these are "
            "human or mouse genes, say --species"
        )
    if species not in SPECIES:
        subject = f"not {given!r}" if given else f"and the data's genes seem to be of {species}"
        raise ValueError(
            f"the included sets and ids are for human and mouse, {subject}; {_WHAT_TO_BRING}"
        )
    if not given:
        note(f"the genes are {species}, judging by their ids (--species overrides this)")
    return species


def symbols_of(ids: Sequence[str], species: str) -> list[str | None]:
    """As `current_symbols`, but row numbers, probes and a spreadsheet's dates are no Entrez ids."""
    listed = named(ids)
    are_entrez = usual_kind(listed) == NUMBERS and tables.are_entrez_ids(listed, species)
    return tables.current_symbols(
        ids if are_entrez else ["" if id_.isdecimal() else id_ for id_ in ids], species
    )


def data_symbols(ids: Sequence[str], species: str) -> list[str | None]:
    """A table that has a gene's current symbol means another gene by its outdated one."""
    present = set(ids)
    return [
        None if new != old and new in present and kind_of(old) == SYMBOLS else new
        for old, new in zip(ids, symbols_of(ids, species), strict=True)
    ]


def resolved_data(ids: Sequence[str], species: str, ignore_case: bool = False) -> list[str]:
    """Give each gene its current symbol. One that has none keeps its id, and its place in ranks."""
    if ignore_case:
        # In capitals, mouse Pkd1 would be taken for PKD1, which is an outdated symbol of Prkd1.
        ids = tables.in_current_case(ids, species)
    found, kind = data_symbols(ids, species), usual_kind(named(ids))
    lost = [old for old, new in zip(ids, found, strict=True) if new is None]
    if len(lost) == len(ids) and not ignore_case:
        raise ValueError(
            f"the data's {kind}, such as {format_list(named(ids)[:3])}, are not those of {species} "
            "genes in the included table; check the species, or give a table that maps them to "
            "symbols (--genes ID_TABLE)"
        )
    n_known = len(ids) - len(lost)
    if kind == SYMBOLS:
        changes = [
            f"{old} to {new}" for old, new in zip(ids, found, strict=True) if new and new != old
        ]
        outcome = f"knows {n_known:,} of {counted(len(ids), 'gene')}"
        if changes:
            outcome += f", and renames {len(changes):,} ({format_list(changes, 2)})"
    else:
        what = "Entrez ids" if kind == NUMBERS else kind
        outcome = f"maps {n_known:,} of {len(ids):,} {what} to current symbols"
    rest = f"; the other {len(lost):,} keep their ids and stay in the ranking" if lost else ""
    note(f"the included {species} table {outcome}{rest}")
    if unclear := tables.ambiguous(lost, species):
        note(f"ids that name several genes are not mapped: {format_list(unclear)}")
    return [new or old for old, new in zip(ids, found, strict=True)]


def set_symbols(sets: GeneSets, species: str) -> dict[str, str]:
    """Map the sets' ids to current symbols, with their signs. Unknown ids are not listed."""
    ids = sets.vocabulary.tolist()
    stems = list(map(without_sign, ids))
    # A few symbols end like a sign.
    whole = symbols_of(stems, species) if stems == ids else tables.current_symbols(ids, species)
    bare = whole if stems == ids else symbols_of(stems, species)
    return {
        id_: f"{of_stem}{id_[len(stem) :]}" if of_stem else str(of_whole)
        for id_, stem, of_whole, of_stem in zip(ids, stems, whole, bare, strict=True)
        if of_stem or (of_whole and stem != id_)
    }


def resolved_sets(
    sets: GeneSets, species: str, data_ids: Collection[str], orthologs: bool
) -> GeneSets:
    """Give the user's sets current symbols; with `orthologs`, those of the data's `species`."""
    own = species_of(map(without_sign, sets.vocabulary))
    own = own if own in SPECIES else species
    # An outdated symbol that the data kept must still match.
    known = set_symbols(sets, own)
    new_ids = {old: new for old, new in known.items() if without_sign(old) not in data_ids}
    n_listed, renamed = len(sets.vocabulary), sets.renamed(new_ids)
    if renamed is not sets:
        note(
            f"the included {own} table gives current symbols to {len(known):,} of the "
            f"{counted(n_listed, 'gene')} of {sets.source or 'the sets'}: "
            f"{n_listed - len(renamed.vocabulary):,} merged, {n_listed - len(known):,} not mapped"
        )
    return _through_orthologs(renamed, own, species) if orthologs and own != species else renamed


def _through_orthologs(sets: GeneSets, source: str, target: str) -> GeneSets:
    pairs, new_ids, n_found = tables.orthologs(source, target), {}, 0
    for id_ in sets.vocabulary:
        stem = id_ if id_ in pairs else without_sign(id_)
        # A gene without an ortholog counts as absent, and must match no other by its spelling.
        new_ids[id_] = pairs.get(stem, f"{stem}({source})") + id_[len(stem) :]
        n_found += stem in pairs
    note(
        f"the {source} sets go through one-to-one {target} orthologs, which {n_found:,} of their "
        f"{counted(len(new_ids), 'gene')} have"
    )
    return sets.renamed(new_ids)


def with_known_ids(dataset: Dataset) -> Dataset:
    """Take another column about the genes, if the included tables know far more of its ids."""
    features = dataset.features
    if features.shape[1] == 1:
        return dataset
    step = dataset.n_genes // 2000 + 1

    def n_known(cells: Sequence[object]) -> int:
        sample = _as_ids(cells[::step])
        species = species_of(sample)
        return len(set(named(symbols_of(sample, species)))) if species in SPECIES else 0

    enough = 1.5 * n_known(dataset.gene_ids.tolist())
    if enough >= dataset.n_genes / step:
        return dataset
    counts = {name: n_known(cells.tolist()) for name, cells in features.items()}
    if counts[best := max(counts, key=counts.__getitem__)] <= enough:
        return dataset
    note(f"column {best!r} has more ids that the included tables know, so it is used instead")
    ids = [id_ or None for id_ in _as_ids(features[best].tolist())]
    return replace(dataset, gene_ids=np.array(ids, dtype=object))


def _as_ids(cells: Sequence[object]) -> list[str]:
    texts = ("" if pd.isna(cell) else str(cell) for cell in cells)
    return ["" if is_missing(text) else without_zero_decimal(text) for text in texts]


def as_wanted(
    ids: Sequence[str], wanted: Sequence[str], species: str | None = None
) -> list[str] | None:
    """Spell new data's ids as a model or a reference does, or give None if they need no change.

    `species` is that of a cohort whose own ids were resolved.
    """
    if species is None and differ_in_kind(named(ids), wanted):
        species = find_species(named(ids), None, is_needed=False)
    if species is None:
        return None
    new_ids = resolved_data(ids, species)
    own = {new: old for old, new in zip(wanted, symbols_of(wanted, species), strict=True) if new}
    kept = set(wanted)
    return [id_ if id_ in kept else own.get(id_, id_) for id_ in new_ids]


def with_outdated_found(
    ids: Sequence[str], wanted: Sequence[str], species: str
) -> list[str] | None:
    """Rename the ids that stand for a wanted symbol which the data lacks; None if none does."""
    if not (lacking := set(wanted).difference(ids)):
        return None
    kept, pairs = set(wanted), zip(ids, symbols_of(ids, species), strict=True)
    renamed = {old: new for old, new in pairs if new and new in lacking and old not in kept}
    # --ignore-case leaves capitals, in which a current symbol may look like an outdated one.
    recased = tables.in_current_case(renamed, species) if renamed else []
    renamed = {old: renamed[old] for old in recased if old in renamed}
    if not renamed:
        return None
    changes = format_list([f"{old} to {new}" for old, new in renamed.items()], 2)
    note(f"the included {species} table renames {counted(len(renamed), 'gene')} ({changes})")
    return [renamed.get(id_, id_) for id_ in ids]


def gain_by_resolving(ids: Sequence[str], sets: GeneSets) -> tuple[str | None, int]:
    """Give the species, and how many more of the sets' genes its table would find in the data."""
    if (species := species_of(ids)) not in SPECIES:
        return None, 0
    present, found = set(ids), set(data_symbols(ids, species))
    known = set_symbols(sets, species)
    return species, sum(old not in present and new in found for old, new in known.items())


def included_lengths(ids: Sequence[str], species: str | None) -> pd.Series | None:
    """Give the genes' lengths by these ids, if they are of human or mouse genes."""
    if (species := species or species_of(ids)) not in SPECIES:
        return None
    lengths = tables.gene_lengths(species).reindex(symbols_of(ids, species))
    return lengths.set_axis(pd.Index(ids, dtype=object)).dropna()
