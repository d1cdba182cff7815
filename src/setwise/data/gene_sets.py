"""An ordered, read-only collection of gene sets."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import chain, compress, count, repeat
from numbers import Real
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.long_sets import sets_of_frame
from setwise.messages import counted, format_list
from setwise.validation import refuse_masked

# Set name to gene ids, or the names of included collections.
type SetsOrNames = Mapping[str, Iterable[str]] | str | Sequence[str]


class Edition(NamedTuple):
    """An included collection in one species, as a record or a paper names it.

    Attributes:
        name: The name that loads it, such as "hallmark".
        through_orthologs: Whether these are the human sets, with one-to-one orthologs as genes.
        min_size: The fewest matched genes that its sets need, unless an analysis says otherwise.
    """

    name: str
    title: str
    species: str
    release: str
    citation: str
    through_orthologs: bool = False
    min_size: int = 1


class GeneSets(Mapping[str, tuple[str, ...]]):
    """A mapping of set name to gene ids that keeps its order and cannot be changed.

    Args:
        sets: Set name to gene ids, all of them strings. A repeated gene is kept once. A set
            may map its genes to weights, as in `{"TP53": 1.5}`; genes of the other sets then
            weigh 1. Or a DataFrame with a row per set and gene, headed like `source`, `target`
            and `weight`, `gs_name` and `gene_symbol`, or `set` and `gene`.
        descriptions: Set name to free text, for the sets that have one.
        source: Where the collection comes from, such as a file name.

    Attributes:
        vocabulary: The distinct gene ids, so that matching looks each one up only once.
        members: The genes of all sets, end to end, as indices into `vocabulary`.
        offsets: Set `i` is `members[offsets[i]:offsets[i + 1]]`.
        weights: The weight of each of `members`, or None if no set has weights.

    Example:
        >>> setwise.GeneSets({"P53": ["TP53", "MDM2", "TP53"]})["P53"]
        ('TP53', 'MDM2')
    """

    def __init__(
        self,
        sets: Mapping[str, Iterable[str]] | pd.DataFrame,
        descriptions: Mapping[str, str] | None = None,
        source: str | None = None,
    ) -> None:
        if isinstance(sets, pd.DataFrame):
            sets, described = sets_of_frame(sets)
            descriptions = described if descriptions is None else descriptions
        if not isinstance(sets, Mapping):
            raise TypeError(
                "gene sets must be a GeneSets, a long DataFrame or a mapping of set name to gene "
                f"ids, not {type(sets).__name__}; read_gmt() reads them from a file, and "
                "load_gene_sets() gives an included collection"
            )
        if isinstance(sets, GeneSets):
            descriptions = sets.descriptions if descriptions is None else descriptions
            source = sets.source if source is None else source
        distinct = [_distinct_genes(name, genes) for name, genes in sets.items()]
        offsets = np.cumsum([0, *map(len, distinct)])
        numbers: dict[str, int] = defaultdict(count().__next__)
        members = np.fromiter(map(numbers.__getitem__, chain(*distinct)), np.int32, offsets[-1])
        _require_strings(numbers)
        vocabulary = np.array(list(map(str, numbers)), dtype=object)
        weights = sets.weights if isinstance(sets, GeneSets) else _given_weights(sets, distinct)
        described = {name: descriptions.get(name, "") for name in sets} if descriptions else {}
        about = described, source, sets.editions if isinstance(sets, GeneSets) else {}
        self._hold(list(sets), vocabulary, members, offsets, weights, *about)

    @classmethod
    def from_arrays(
        cls,
        descriptions: Mapping[str, str],
        vocabulary: NDArray[np.object_],
        members: NDArray[np.int32],
        offsets: NDArray[np.int64],
        weights: NDArray[np.float64] | None = None,
        source: str | None = None,
        editions: Mapping[str, Edition] = MappingProxyType({}),
    ) -> GeneSets:
        """Take the attributes as they are, unchecked. The keys of `descriptions` name the sets.

        :meta private:
        """
        sets, about = object.__new__(cls), (descriptions, source, editions)
        sets._hold(list(descriptions), vocabulary, members, offsets, weights, *about)
        return sets

    def _hold(
        self,
        names: Sequence[str],
        vocabulary: NDArray[np.object_],
        members: NDArray[np.int32],
        offsets: NDArray[np.int64],
        weights: NDArray[np.float64] | None,
        descriptions: Mapping[str, str],
        source: str | None,
        editions: Mapping[str, Edition],
    ) -> None:
        self._names, self._source = tuple(names), source
        # These may tell of more sets, and are cut down only for whoever asks.
        self._all_descriptions, self._all_editions = descriptions, editions
        self.vocabulary, self.members, self.offsets = vocabulary, members, offsets
        self.weights = weights
        for array in (vocabulary, members, offsets, weights):
            if array is not None:
                array.flags.writeable = False

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self._names, count()))

    @cached_property
    def _descriptions(self) -> dict[str, str]:
        return dict(zip(self, map(self._all_descriptions.get, self, repeat("")), strict=True))

    @cached_property
    def _editions(self) -> dict[str, Edition]:
        editions = self._all_editions
        return {name: editions[name] for name in self if name in editions} if editions else {}

    def __getstate__(self) -> dict[str, Any]:
        arrays = "vocabulary", "members", "offsets", "weights"
        about = "_numbers", "_descriptions", "_source", "_editions"
        return {name: getattr(self, name) for name in (*arrays, *about)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling drops the arrays' read-only flags."""
        arrays = state["vocabulary"], state["members"], state["offsets"], state.get("weights")
        about = state["_descriptions"], state["_source"], state.get("_editions", {})
        self._hold(list(state["_numbers"]), *arrays, *about)

    def regrouped(
        self,
        names: Sequence[str],
        vocabulary: NDArray[np.object_],
        members: NDArray[np.int32],
        offsets: NDArray[np.int64],
        weights: NDArray[np.float64] | None = None,
    ) -> GeneSets:
        """Give some of these sets with other members and weights. What describes them stays.

        :meta private:
        """
        if weights is not None and len(weights) != len(members):
            raise ValueError(f"there are {len(weights):,} weights for {len(members):,} members")
        other = object.__new__(GeneSets)
        weights = None if weights is None else np.asarray(weights, np.float64)
        about = self._all_descriptions, self._source, self._all_editions
        other._hold(names, vocabulary, members, offsets, weights, *about)
        return other

    def names_of(self, is_marked: NDArray[np.bool_]) -> list[str]:
        """:meta private:"""
        return list(compress(self._names, is_marked.tolist())) if is_marked.any() else []

    def selected(self, is_kept: NDArray[np.bool_]) -> GeneSets:
        """Give the sets that are marked, with all their genes.

        :meta private:
        """
        if is_kept.all():
            return self
        is_member = is_kept.repeat(self.sizes)
        return self.regrouped(
            self.names_of(is_kept),
            self.vocabulary,
            self.members[is_member],
            np.r_[0, self.sizes[is_kept].cumsum()],
            None if self.weights is None else self.weights[is_member],
        )

    def holding(self, genes: Any) -> NDArray[np.bool_]:
        """Mark the sets that have any of these genes.

        :meta private:
        """
        is_among = pd.Index(self.vocabulary, dtype=object).isin(genes)[self.members]
        return np.diff(np.r_[0, is_among.cumsum()][self.offsets]) > 0

    def renamed(self, new_ids: Mapping[str, str | None] | Callable[[str], str | None]) -> GeneSets:
        """Give the same sets with other gene ids.

        Genes of a set that get the same id are kept once, with the mean of their weights.

        Args:
            new_ids: A function or a mapping from old id to new. None or "" drops the gene, and
                an id that the mapping lacks stays as it is.

        Returns:
            New sets.

        Example:
            >>> setwise.GeneSets({"P53": ["p53", "MDM2"]}).renamed({"p53": "TP53"})["P53"]
            ('TP53', 'MDM2')
        """
        old = self.vocabulary.tolist()
        new = list(
            map(new_ids, old) if callable(new_ids) else map(new_ids.get, old, old, strict=True)
        )
        if new == old:
            return self
        if set(map(type, new)) - {str, type(None)}:
            _require_strings(gene for gene in new if gene is not None)
        codes, vocabulary = pd.factorize(np.array([gene or None for gene in new], dtype=object))
        if len(vocabulary) == len(old):
            return self.regrouped(self._names, vocabulary, self.members, self.offsets, self.weights)
        members, weights = codes.astype(np.int32)[self.members], self.weights
        is_kept = members >= 0
        # Only an id that several old ones share can repeat within a set.
        is_shared = (np.bincount(codes + 1)[codes + 1] > 1) & (codes >= 0)
        if len(places := np.flatnonzero(is_shared[self.members])):
            set_numbers = np.searchsorted(self.offsets, places, side="right")
            pairs = set_numbers * len(vocabulary) + members[places]
            _, firsts, groups = np.unique(pairs, return_index=True, return_inverse=True)
            is_kept[np.delete(places, firsts)] = False
            if weights is not None:
                weights = weights.copy()
                weights[places[firsts]] = np.bincount(groups, weights[places]) / np.bincount(groups)
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~is_kept), self.offsets)
        weights = None if weights is None else weights[is_kept]
        return self.regrouped(self._names, vocabulary, members[is_kept], offsets, weights)

    def weights_of(self, name: str) -> dict[str, float]:
        """Give the weights of one set.

        Args:
            name: The set's name.

        Returns:
            Gene id to weight, which is 1 if there are no weights.

        Example:
            >>> setwise.GeneSets({"P53": {"TP53": 1.5}}).weights_of("P53")
            {'TP53': 1.5}
        """
        if self.weights is None:
            return dict.fromkeys(self[name], 1.0)
        return dict(zip(self[name], self.weights[self._span(name)].tolist(), strict=True))

    def _span(self, name: str) -> slice:
        number = self._numbers[name]
        return slice(self.offsets[number], self.offsets[number + 1])

    @property
    def descriptions(self) -> Mapping[str, str]:
        """Set name to description, which is empty for a set without one."""
        return MappingProxyType(self._descriptions)

    @property
    def source(self) -> str | None:
        return self._source

    @property
    def editions(self) -> Mapping[str, Edition]:
        """Set name to where it comes from, for the sets of included collections."""
        return MappingProxyType(self._editions)

    @property
    def collections(self) -> tuple[Edition, ...]:
        """The included collections that these sets come from. The user's own sets have none."""
        return tuple(dict.fromkeys(self._editions.values()))

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The number of genes in each set."""
        sizes = np.diff(self.offsets)
        sizes.flags.writeable = False
        return sizes

    def __getitem__(self, name: str) -> tuple[str, ...]:
        return tuple(self.vocabulary[self.members[self._span(name)]])

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        source = f" from {self.source}" if self.source else ""
        return f"<GeneSets: {counted(len(self), 'set')}{source}: {format_list(self, 3)}>"


def as_gene_sets(sets: Mapping[str, Iterable[str]] | pd.DataFrame) -> GeneSets:
    """Give a GeneSets as it is, and make one of a mapping or a long DataFrame."""
    return sets if isinstance(sets, GeneSets) else GeneSets(sets)


def merged(collections: Sequence[GeneSets]) -> GeneSets:
    """Join collections. A set that recurs is kept once, and genes without weights weigh 1.

    Raises:
        ValueError: One name is given to different sets.
    """
    if len(collections) == 1:
        return collections[0]
    owners: dict[str, GeneSets] = {}
    parts = []
    for sets in collections:
        for name in filter(owners.__contains__, sets):
            _require_same(name, owners[name], sets)
        parts.append(sets.selected(np.array([name not in owners for name in sets], bool)))
        owners |= dict.fromkeys(parts[-1], sets)
    codes, vocabulary = pd.factorize(np.concatenate([part.vocabulary for part in parts]))
    own_codes = np.split(codes.astype(np.int32), np.cumsum([len(p.vocabulary) for p in parts]))
    weights = None
    if any(sets.weights is not None for sets in collections):
        weights = np.concatenate(
            [np.ones(len(part.members)) if part.weights is None else part.weights for part in parts]
        )
    return GeneSets.from_arrays(
        {name: text for part in parts for name, text in part.descriptions.items()},
        vocabulary,
        np.concatenate([own[part.members] for own, part in zip(own_codes, parts, strict=False)]),
        np.r_[0, np.concatenate([part.sizes for part in parts]).cumsum()],
        weights,
        ", ".join(sets.source for sets in collections if sets.source) or None,
        {name: edition for part in parts for name, edition in part.editions.items()},
    )


def _require_same(name: str, first: GeneSets, second: GeneSets) -> None:
    known, genes = first.weights_of(name), second.weights_of(name)
    if known != genes:
        what = "weights" if known.keys() == genes.keys() else "genes"
        raise ValueError(
            f"the set {name!r} has other {what} in {second.source or 'the later sets'} than in "
            f"{first.source or 'the earlier sets'}; rename or remove one"
        )


def _require_strings(genes: Iterable[Any]) -> None:
    if odd := [gene for gene in genes if not isinstance(gene, str)]:
        raise TypeError(
            f"the sets' gene ids must be strings, but these are not: {format_list(odd)}"
        )


def _given_weights(
    sets: Mapping[str, Any], distinct: Sequence[dict[str, None]]
) -> NDArray[np.float64] | None:
    if not any(isinstance(genes, Mapping) and genes for genes in sets.values()):
        return None
    weights: list[float] = []
    for (name, given), genes in zip(sets.items(), distinct, strict=True):
        weights += _checked_weights(name, given) if isinstance(given, Mapping) else [1] * len(genes)
    return np.array(weights, np.float64)


def _checked_weights(name: str, genes: Mapping[str, Any]) -> Iterable[Any]:
    weights = genes.values()
    if not all(issubclass(kind, Real) for kind in set(map(type, weights))):
        gene = next(gene for gene in genes if not isinstance(genes[gene], Real))
        raise TypeError(f"set {name!r} must map genes to numbers, but {gene!r} has {genes[gene]!r}")
    if not all(map(math.isfinite, weights)):
        gene = next(gene for gene in genes if not math.isfinite(genes[gene]))
        raise ValueError(f"set {name!r} needs finite weights, but {gene!r} has {genes[gene]}")
    return weights


def _distinct_genes(name: Any, genes: Any) -> dict[str, None]:
    if not isinstance(name, str):
        raise TypeError(f"set names must be strings, not {name!r}")
    if isinstance(genes, str | bytes) or not isinstance(genes, Iterable):
        raise TypeError(f"set {name!r} must be a list of gene ids, not {genes!r}")
    if isinstance(genes, np.ndarray):
        refuse_masked(f"set {name!r}", genes)
    try:
        # A Python set has another order in every process, and order decides last bits.
        return dict.fromkeys(sorted(genes, key=str) if isinstance(genes, Set) else genes)
    except TypeError:
        raise TypeError(f"set {name!r} must be a flat list of gene ids, as strings") from None
