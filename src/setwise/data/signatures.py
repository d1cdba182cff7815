"""Signatures: gene sets that have genes expected to be up, and genes expected to be down."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.messages import format_list, note

_SIGNED = re.compile(r"(.+?)(\+|;[uU]|(-|;[dD]))", re.DOTALL)
_HALF = re.compile(r"(.+)[_.](?:UP|(DN|DOWN))", re.IGNORECASE | re.DOTALL)


def without_sign(gene: str) -> str:
    return signed[1] if (signed := _SIGNED.fullmatch(gene)) else gene


def as_signatures(
    sets: GeneSets, gene_ids: Iterable[str], pair_sets: bool, keeps_weights: bool = False
) -> GeneSets:
    """Turn signs into weights: 1 for up genes, -1 for down genes, 0 for those listed as both.

    A gene is down by its suffix, by its set's, or by a negative weight. An id that is among
    `gene_ids` as it is written has no suffix. Without down genes there are no weights.
    If it `keeps_weights`, those of the sets keep their sizes, and a repeated gene gets their sum.
    """
    signs = _signs(sets.vocabulary.tolist(), gene_ids)
    pairs = _pairs(sets) if pair_sets else {}
    if not signs and not pairs and (keeps_weights or sets.weights is None):
        return sets
    if pairs:
        stems = dict.fromkeys(stem for stem, _ in pairs.values())
        note(f"sets of up and of down genes are paired into the signatures {format_list(stems, 3)}")
    names, is_down_set = zip(*(pairs.get(name, (name, False)) for name in sets), strict=True)
    descriptions: dict[str, str] = {}
    editions = {}
    for name, (own_name, description) in zip(names, sets.descriptions.items(), strict=True):
        if own_name in sets.editions:
            editions[name] = sets.editions[own_name]
            if own_name in pairs:
                # The title of a half ends in "up" or "down".
                description = description.rpartition(" ")[0]
        descriptions.setdefault(name, description)

    plain, is_down = sets.vocabulary.copy(), np.zeros(len(sets.vocabulary), bool)
    for place, sign in signs.items():
        plain[place], is_down[place] = sign[1], bool(sign[3])
    is_down = is_down[sets.members]
    is_down |= np.repeat(is_down_set, sets.sizes)
    if sets.weights is not None:
        is_down |= sets.weights < 0
    genes, vocabulary = pd.factorize(plain)
    owners = pd.factorize(np.array(names, dtype=object))[0].repeat(sets.sizes)
    # A signature lists its up genes first, and each gene once.
    order = np.argsort(2 * owners + is_down, kind="stable")
    entries, distinct = pd.factorize((owners * len(vocabulary) + genes[sets.members])[order])
    has_up, has_down = (np.bincount(entries, side[order]) > 0 for side in (~is_down, is_down))
    members, used = pd.factorize(distinct % len(vocabulary))
    offsets = np.searchsorted(distinct // len(vocabulary), np.arange(len(descriptions) + 1))
    weights = has_up.astype(np.float64) - has_down if has_down.any() else None
    if keeps_weights and sets.weights is not None:
        signed = np.where(is_down, -1, 1) * np.abs(sets.weights)
        weights = np.bincount(entries, signed[order]).astype(np.float64)
    arrays = vocabulary[used], members.astype(np.int32), offsets, weights
    return GeneSets.from_arrays(descriptions, *arrays, sets.source, editions)


def _signs(genes: list[str], gene_ids: Iterable[str]) -> dict[int, re.Match[str]]:
    """By place, for the genes that end in a sign and are not among `gene_ids`."""
    # One search of all ids is much faster than a pattern for each.
    lines = "\n".join(genes) + "\n"
    if ";" not in lines and "+" not in lines and "-\n" not in lines:
        return {}
    signs, known = enumerate(map(_SIGNED.fullmatch, genes)), set(gene_ids)
    return {place: sign for place, sign in signs if sign and sign[0] not in known}


def half_sizes(signatures: GeneSets) -> NDArray[np.int64]:
    """Give sets x 2: the numbers of up and of down genes."""
    if signatures.weights is None:
        return np.column_stack([signatures.sizes, np.zeros_like(signatures.sizes)])
    sides = signatures.weights >= 0, signatures.weights <= 0
    return np.column_stack([np.diff(np.r_[0, side.cumsum()][signatures.offsets]) for side in sides])


def _pairs(names: Collection[str]) -> dict[str, tuple[str, bool]]:
    """For X_UP and X_DN, the name X and which is down. A set that is called X keeps them apart."""
    lines = "\n".join(names).lower() + "\n"
    if "dn\n" not in lines and "down\n" not in lines:
        return {}
    by_stem: dict[str, list[tuple[str, bool]]] = {}
    for half in filter(None, map(_HALF.fullmatch, names)):
        by_stem.setdefault(half[1], []).append((half[0], bool(half[2])))
    return {
        name: (stem, is_down)
        for stem, halves in by_stem.items()
        if sorted(is_down for _, is_down in halves) == [False, True] and stem not in names
        for name, is_down in halves
    }
