"""An ordered, read-only collection of gene sets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, count
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.messages import counted, format_list
from setwise.validation import refuse_masked


class GeneSets(Mapping[str, tuple[str, ...]]):
    """A mapping of set name to gene ids that keeps its order and cannot be changed.

    Args:
        sets: Set name to gene ids, all of them strings. A repeated gene is kept once.
        descriptions: Set name to free text, for the sets that have one.
        source: Where the collection comes from, such as a file name.

    Attributes:
        vocabulary: The distinct gene ids, so that matching looks each one up only once.
        members: The genes of all sets, end to end, as indices into `vocabulary`.
        offsets: Set `i` is `members[offsets[i]:offsets[i + 1]]`.
    """

    def __init__(
        self,
        sets: Mapping[str, Iterable[str]],
        descriptions: Mapping[str, str] | None = None,
        source: str | None = None,
    ) -> None:
        if not isinstance(sets, Mapping):
            raise TypeError(
                "gene sets must be a GeneSets or a mapping of set name to gene ids, not "
                f"{type(sets).__name__}; read_gmt() reads them from a file"
            )
        if isinstance(sets, GeneSets):
            descriptions = sets.descriptions if descriptions is None else descriptions
            source = sets.source if source is None else source
        distinct = [_distinct_genes(name, genes) for name, genes in sets.items()]
        offsets = np.cumsum([0, *map(len, distinct)])
        numbers: dict[str, int] = defaultdict(count().__next__)
        members = np.fromiter(map(numbers.__getitem__, chain(*distinct)), np.int32, offsets[-1])
        if odd := [gene for gene in numbers if not isinstance(gene, str)]:
            raise TypeError(
                f"the sets' gene ids must be strings, but these are not: {format_list(odd)}"
            )
        vocabulary = np.array(list(map(str, numbers)), dtype=object)
        self._hold(list(sets), vocabulary, members, offsets, descriptions or {}, source)

    def _hold(
        self,
        names: Sequence[str],
        vocabulary: NDArray[np.object_],
        members: NDArray[np.int32],
        offsets: NDArray[np.int64],
        descriptions: Mapping[str, str],
        source: str | None,
    ) -> None:
        self._numbers = {name: number for number, name in enumerate(names)}
        self._descriptions = {name: descriptions.get(name, "") for name in names}
        self._source = source
        self.vocabulary, self.members, self.offsets = vocabulary, members, offsets
        for array in (vocabulary, members, offsets):
            array.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling drops the arrays' read-only flags."""
        arrays = state["vocabulary"], state["members"], state["offsets"]
        self._hold(list(state["_numbers"]), *arrays, state["_descriptions"], state["_source"])

    def regrouped(
        self,
        names: Sequence[str],
        vocabulary: NDArray[np.object_],
        members: NDArray[np.int32],
        offsets: NDArray[np.int64],
    ) -> "GeneSets":
        """Give some of these sets with other members, keeping descriptions and source."""
        other = object.__new__(GeneSets)
        other._hold(names, vocabulary, members, offsets, self._descriptions, self._source)
        return other

    @property
    def descriptions(self) -> Mapping[str, str]:
        """Set name to description, which is empty for a set without one."""
        return MappingProxyType(self._descriptions)

    @property
    def source(self) -> str | None:
        return self._source

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of genes in each set."""
        sizes = np.diff(self.offsets)
        sizes.flags.writeable = False
        return sizes

    def __getitem__(self, name: str) -> tuple[str, ...]:
        number = self._numbers[name]
        return tuple(self.vocabulary[self.members[self.offsets[number] : self.offsets[number + 1]]])

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        source = f" from {self.source}" if self.source else ""
        return f"<GeneSets: {counted(len(self), 'set')}{source}: {format_list(self, 3)}>"


def _distinct_genes(name: Any, genes: Any) -> dict[str, None]:
    if not isinstance(name, str):
        raise TypeError(f"set names must be strings, not {name!r}")
    if isinstance(genes, str | bytes) or not isinstance(genes, Iterable):
        raise TypeError(f"set {name!r} must be a list of gene ids, not {genes!r}")
    if isinstance(genes, Mapping):
        raise TypeError(f"set {name!r} has weights, which no method uses; pass a list of its genes")
    if isinstance(genes, np.ndarray):
        refuse_masked(f"set {name!r}", genes)
    try:
        # A Python set has another order in every process, and order decides last bits.
        return dict.fromkeys(sorted(genes, key=str) if isinstance(genes, Set) else genes)
    except TypeError:
        raise TypeError(f"set {name!r} must be a flat list of gene ids, as strings") from None
