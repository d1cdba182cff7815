"""The gene sets that were asked for: the user's own, and collections that await the species."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from setwise.data.gene_sets import GeneSets, as_gene_sets, merged
from setwise.data.matching import SizeRange
from setwise.io.gene_sets import read_gene_sets
from setwise.io.text import STANDARD_INPUT
from setwise.knowledge.collections import COLLECTIONS, is_collection, load_for_matching
from setwise.knowledge.gene_ids import symbols
from setwise.messages import format_list
from setwise.preprocess.gene_ids import sought_ids


@dataclass(frozen=True, eq=False)
class SetSources:
    """`parts` are sets, or the names of included collections, in the order given."""

    parts: tuple[GeneSets | str, ...]
    sizes: SizeRange

    @classmethod
    def read(cls, given: Any, sizes: SizeRange) -> SetSources:
        listed = given if isinstance(given, list | tuple) and given else [given]
        return cls(tuple(map(_part, listed)), sizes)

    @property
    def given(self) -> list[GeneSets]:
        return [part for part in self.parts if isinstance(part, GeneSets)]

    @property
    def has_collection(self) -> bool:
        return any(isinstance(part, str) or part.collections for part in self.parts)

    def sought_ids(self) -> list[str]:
        """Readers look for ids regardless of case, so human symbols serve for mouse too."""
        ids = [id_ for sets in self.given for id_ in sought_ids(sets)]
        return [*ids, *symbols("human")] if self.has_collection else ids

    def as_given(self) -> GeneSets:
        return merged(self.given)

    def for_species(self, species: str, resolve: Callable[[GeneSets], GeneSets]) -> GeneSets:
        """Load the collections, whose symbols are current, and `resolve` the other sets."""
        return merged(
            [
                load_for_matching(part, species, self.sizes)
                if isinstance(part, str)
                else resolve(part)
                for part in self.parts
            ]
        )


def _part(given: Any) -> GeneSets | str:
    if is_collection(given):
        return given
    if not isinstance(given, str | os.PathLike):
        return as_gene_sets(given)
    is_word = isinstance(given, str) and Path(given).stem == given != STANDARD_INPUT
    if is_word and not Path(given).exists():
        raise FileNotFoundError(
            f"{given!r} is neither a file nor one of the included collections, which are "
            f"{format_list(COLLECTIONS, len(COLLECTIONS))}"
        )
    return read_gene_sets(given)
