"""Signatures: gene sets that have genes expected to be up, and genes expected to be down."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from setwise.data.gene_sets import GeneSets
from setwise.messages import format_list, note

_SIGNED = re.compile(r"(.+?)(\+|;[uU]|(-|;[dD]))", re.DOTALL)
_HALF = re.compile(r"(.+)[_.](?:UP|(DN|DOWN))", re.IGNORECASE | re.DOTALL)


def without_sign(gene: str) -> str:
    return signed[1] if (signed := _SIGNED.fullmatch(gene)) else gene


@dataclass(frozen=True, eq=False)
class Signatures:
    """Three collections with the same names: all genes, and the two halves. No id has a sign."""

    whole: GeneSets
    up: GeneSets
    down: GeneSets

    @classmethod
    def of(cls, sets: GeneSets, gene_ids: Collection[str], pair_sets: bool) -> "Signatures":
        """Read the signs. An id that is among `gene_ids` as it is written has none."""
        signs = {
            gene: (signed[1], bool(signed[3]))
            for gene in sets.vocabulary
            if gene not in gene_ids and (signed := _SIGNED.fullmatch(gene))
        }
        pairs = _pairs(sets) if pair_sets else {}
        if not signs and not pairs:
            return cls(sets, sets, GeneSets(dict.fromkeys(sets, ())))
        if pairs:
            stems = dict.fromkeys(stem for stem, _ in pairs.values())
            note(
                "sets of up and of down genes are paired into the signatures "
                f"{format_list(stems, 3)}"
            )
        halves: dict[str, tuple[list[str], list[str]]] = {}
        descriptions: dict[str, str] = {}
        editions = {}
        for own_name, genes in sets.items():
            name, is_down_set = pairs.get(own_name, (own_name, False))
            description = sets.descriptions[own_name]
            if own_name in sets.editions:
                editions[name] = sets.editions[own_name]
                if own_name in pairs:
                    # The title of a half ends in "up" or "down".
                    description = description.rpartition(" ")[0]
            descriptions.setdefault(name, description)
            half = halves.setdefault(name, ([], []))
            for gene, is_down in (signs.get(gene, (gene, False)) for gene in genes):
                half[is_down or is_down_set].append(gene)
        whole = GeneSets({name: up + down for name, (up, down) in halves.items()})
        arrays = whole.vocabulary, whole.members, whole.offsets
        up, down = (GeneSets({name: own[side] for name, own in halves.items()}) for side in (0, 1))
        return cls(
            GeneSets.from_arrays(descriptions, *arrays, None, sets.source, editions), up, down
        )


def _pairs(names: Iterable[str]) -> dict[str, tuple[str, bool]]:
    """For X_UP and X_DN, the name X and which is down. A set that is called X keeps them apart."""
    by_stem: dict[str, list[tuple[str, bool]]] = {}
    for half in filter(None, map(_HALF.fullmatch, names)):
        by_stem.setdefault(half[1], []).append((half[0], bool(half[2])))
    return {
        name: (stem, is_down)
        for stem, halves in by_stem.items()
        if sorted(is_down for _, is_down in halves) == [False, True] and stem not in names
        for name, is_down in halves
    }
