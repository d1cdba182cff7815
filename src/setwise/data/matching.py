"""Matching gene sets to the genes of the data, with a record of what was left out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.id_mismatch import check_overlap
from setwise.data.signatures import as_signatures
from setwise.kernels.jit import read_only
from setwise.kernels.members import keep_found, place_members
from setwise.messages import format_list, note
from setwise.validation import whole_number

# A pathway's name on one or two of its genes would mislead.
_ENOUGH_GENES = 5
SHRUNKEN = f"fewer than {_ENOUGH_GENES} of its genes remain, and under half"


@dataclass(frozen=True)
class SizeRange:
    """How many matched genes a set may have, and whether it may have lost nearly all."""

    min_size: int
    max_size: int | None
    drops_shrunken: bool = False

    @classmethod
    def checked(cls, min_size: Any, max_size: Any) -> SizeRange:
        least = 1 if min_size is None else whole_number("min_size", min_size, 1)
        most = None if max_size is None else whole_number("max_size", max_size, least)
        return cls(least, most, drops_shrunken=min_size is None)

    def settings(self) -> dict[str, Any]:
        shrunken = {"drops_shrunken_sets": True} if self.drops_shrunken else {}
        return {"min_size": self.min_size, "max_size": self.max_size, **shrunken}

    def __str__(self) -> str:
        if self.max_size is None:
            return f"at least {self.min_size}"
        return f"{self.min_size} to {self.max_size}"


@dataclass(frozen=True, eq=False)
class Match:
    """The sets that can be used, each with its genes that are in the data.

    Attributes:
        gene_sets: Those sets.
        members: For each of `gene_sets.members`, its place among the data's genes.
        left_out_genes: `gene_id` and `reason`, for genes of the data and of the sets.
        left_out_sets: `gene_set`, the `n_genes` that matched, and `reason`.
    """

    gene_sets: GeneSets
    members: NDArray[np.int32]
    left_out_genes: pd.DataFrame
    left_out_sets: pd.DataFrame

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.gene_sets.offsets

    def without(self, is_left_out: NDArray[np.bool_], reason: str) -> Self:
        """Leave out more sets, and record why."""
        sets = self.gene_sets
        if not is_left_out.any():
            return self
        if is_left_out.all():
            raise ValueError(f"no set can be scored ({format_list(sets)}): {reason}")
        dropped = _sets_left_out(sets, is_left_out, sets.sizes, reason)
        return replace(
            self,
            gene_sets=sets.selected(~is_left_out),
            members=self.members[~is_left_out.repeat(sets.sizes)],
            left_out_sets=pd.concat([self.left_out_sets, dropped], ignore_index=True),
        )


class MatchedSets(NamedTuple):
    """A run of `members` for each set, as places among `gene_ids`."""

    members: NDArray[np.int32]
    offsets: NDArray[np.int64]
    gene_ids: NDArray[np.object_]

    @classmethod
    def checked(cls, members: Any, offsets: Any, gene_ids: Any, n_sets: int) -> MatchedSets:
        """Compiled code trusts these numbers, and they may come from a file."""
        if not 0 <= members.min(initial=0) <= members.max(initial=0) < len(gene_ids):
            raise ValueError("a set's gene is out of range")
        return cls(members.astype(np.int32), check_runs(offsets, n_sets, len(members)), gene_ids)


def check_runs(offsets: NDArray[Any], n_runs: int, n_values: int) -> NDArray[np.int64]:
    offsets = offsets.astype(np.int64).reshape(n_runs + 1)
    if offsets[0] or offsets[-1] != n_values or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("its lists do not fit their offsets")
    return offsets


def compacted(members: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Give the genes that are in some set, and the members as places among those."""
    one_run, n_genes = np.array([0, len(members)]), members.max() + 1
    placed, _, is_used = _placed(members, one_run, np.arange(n_genes, dtype=np.int32))
    if not is_used.all():
        placed = _placed(members, one_run, np.cumsum(is_used, dtype=np.int32) - 1, placed)[0]
    return np.flatnonzero(is_used), placed


def _placed(
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    places: NDArray[np.int32],
    out: Any = None,
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.bool_]]:
    """Give `places[members]`, how many of each run have one, and which genes are members."""
    placed = np.empty(len(members), np.int32) if out is None else out
    found = np.empty(len(offsets) - 1, np.int64), np.zeros(len(places), bool)
    place_members(read_only(members, np.int32), read_only(offsets), places, placed, *found)
    return placed, *found


def match_sets(gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
    """Match sets to the genes of expression values."""
    sample_ids = dataset.samples["sample_id"]
    return match_ids(gene_sets, dataset.gene_ids, sizes, dataset.left_out, sample_ids)


def match_ids(
    gene_sets: Any,
    gene_ids: NDArray[np.object_],
    sizes: SizeRange,
    left_out: Mapping[str, NDArray[np.object_]] = MappingProxyType({}),
    sample_ids: Collection[str] = (),
) -> Match:
    """Match ids exactly, and keep the sets whose matched genes number within `sizes`.

    The genes `left_out` on the way, by reason, and the `sample_ids` explain a poor match.
    """
    sets = gene_sets if isinstance(gene_sets, GeneSets) else GeneSets(gene_sets)
    if not len(sets.members):
        raise ValueError("no gene of any set is among the genes: the sets are empty")
    places = _places(sets.vocabulary, gene_ids)
    placed, n_found, in_some_set = _placed(sets.members, sets.offsets, places)
    absent = sets.vocabulary[in_some_set & (places < 0)]
    for genes in left_out.values():
        absent = absent[~pd.Index(absent, dtype=object).isin(genes)]
    data_ids = np.concatenate([gene_ids, *left_out.values()]) if left_out else gene_ids
    check_overlap(sets.vocabulary[in_some_set], len(absent), data_ids, sample_ids)

    if not n_found.any():
        why = " or ".join(left_out)
        raise ValueError(f"no gene of any set is among the genes used: all were left out ({why})")
    too_few, too_many = n_found < sizes.min_size, n_found > (sizes.max_size or np.inf)
    is_shrunken = sizes.drops_shrunken & (n_found < np.minimum(_ENOUGH_GENES, sets.sizes / 2))
    usual_least = _usual_least(sets) if sizes.drops_shrunken else np.ones(len(sets), int)
    is_small = n_found < usual_least
    is_kept = ~(too_few | too_many | is_shrunken | is_small)
    if is_shrunken.all():
        raise ValueError(
            f"no set can be scored: of each, {SHRUNKEN}; min_size (--min-size 1) keeps such sets"
        )
    if not is_kept.any():
        sizes = replace(sizes, min_size=max(sizes.min_size, int(usual_least.min())))
        raise ValueError(
            f"no set has {sizes} genes among the genes used (min_size, max_size); "
            f"the sets have {n_found.min()} to {n_found.max()}"
        )

    reasons = {
        f"its genes were left out ({reason})": (n_found == 0) & sets.holding(genes)
        for reason, genes in (left_out.items() if not n_found.all() else ())
    }
    reasons |= {"no gene matched": n_found == 0, "fewer than min_size": too_few}
    for least in np.unique(usual_least[is_small & ~too_few]):
        reasons[f"fewer than {least} genes, its collection's default"] = is_small & (
            usual_least == least
        )
    reasons[SHRUNKEN] = is_shrunken
    reasons["more than max_size"] = too_many
    first = np.argmax([applies[~is_kept] for applies in reasons.values()], axis=0)
    left_out_genes = {**left_out, "not in the data": absent}
    why_left_out = np.array(list(left_out_genes))
    return Match(
        *_found_only(sets, placed, n_found, is_kept),
        pd.DataFrame(
            {
                "gene_id": np.concatenate(list(left_out_genes.values())),
                "reason": why_left_out.repeat(list(map(len, left_out_genes.values()))),
            }
        ),
        _sets_left_out(sets, ~is_kept, n_found, np.array(list(reasons))[first]),
    )


def _places(genes: NDArray[np.object_], among: NDArray[np.object_]) -> NDArray[np.int32]:
    """Give -1 for a gene that is not there."""
    codes, distinct = pd.factorize(np.concatenate([among, genes]))
    # The last entry is that of None, whose code is -1.
    place_of = np.full(len(distinct) + 1, -1, np.int32)
    place_of[codes[: len(among)]] = np.arange(len(among))
    return place_of[codes[len(among) :]]


def _found_only(
    sets: GeneSets,
    placed: NDArray[np.int32],
    n_found: NDArray[np.int64],
    is_kept: NDArray[np.bool_],
) -> tuple[GeneSets, NDArray[np.int32]]:
    """Give the kept sets with the members that have a place, and those places."""
    offsets = np.concatenate([[0], np.cumsum(n_found[is_kept])])
    if offsets[-1] == len(placed) and is_kept.all():
        return sets, placed
    weights = sets.weights
    if weights is not None:
        weights = weights[is_kept.repeat(sets.sizes) & (placed >= 0)]
    members = np.empty(offsets[-1] + 1, np.int32)
    keep_found(sets.members, sets.offsets, is_kept, placed, members)
    kept = sets.regrouped(sets.names_of(is_kept), sets.vocabulary, members[:-1], offsets, weights)
    return kept, placed[: offsets[-1]]


def _sets_left_out(
    sets: GeneSets, is_left_out: NDArray[np.bool_], n_genes: NDArray[np.int64], reason: Any
) -> pd.DataFrame:
    names = np.array(sets.names_of(is_left_out), dtype=object)
    return pd.DataFrame({"gene_set": names, "n_genes": n_genes[is_left_out], "reason": reason})


def _usual_least(sets: GeneSets) -> NDArray[np.int64]:
    editions = sets.editions
    if not editions:
        return np.ones(len(sets), np.int64)
    return np.array([editions[name].min_size if name in editions else 1 for name in sets])


def has_down_genes(signatures: GeneSets, gene_ids: Any) -> bool:
    """Only genes of the data count, since an unknown id may end like a sign by chance."""
    if signatures.weights is None:
        return False
    down = signatures.vocabulary[np.unique(signatures.members[signatures.weights <= 0])]
    return not set(down).isdisjoint(gene_ids)


def without_signs(sets: GeneSets, gene_ids: Any, user: str, refusal: str | None = None) -> GeneSets:
    """Give plain sets to a `user` that reads no signs. With a `refusal`, down genes fail."""
    signatures = as_signatures(sets, gene_ids, pair_sets=False)
    if has_down_genes(signatures, gene_ids):
        if refusal:
            raise ValueError(f"the sets have down genes, which {user} would take as up: {refusal}")
        note(f"the sets have down genes, which {user} takes like the others")
    elif sets.weights is not None:
        note(f"the sets give their genes weights, which are not used by {user}")
    arrays = signatures.vocabulary, signatures.members, signatures.offsets
    return sets if signatures is sets else signatures.regrouped(list(signatures), *arrays)
