"""Top scoring pairs: binned expression, pair differences and set differences of a gene panel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.pairs import BIN, PAIR, SETS, Array, count_lower, fill_features
from setwise.validation import real_number, whole_number

QUARTILES = (0, 0.25, 0.5, 0.75, 1)
# Pairs grow with the square of these: 300 genes have 44,850.
MOST_GENES, MOST_SETS = 300, 50


def ranks_within(values: Array) -> tuple[Array, Array]:
    """For each value, how many in its sample are lower; and its average rank, from 1."""
    n_lower, n_equal = np.empty((2, *values.shape))
    count_lower(np.array(values, np.float64, order="C"), n_lower, n_equal)
    return n_lower, n_lower + (n_equal + 1) / 2


def checked_breaks(breaks: Any) -> tuple[float, ...]:
    """Give the shares from 0 to 1 at which bins are cut; a number stands for so many equal bins."""
    if np.ndim(breaks) == 0:
        return tuple(np.linspace(0, 1, whole_number("breaks", breaks, 1) + 1).tolist())
    shares = tuple(real_number("breaks", share, most=1) for share in breaks)
    if shares[:1] + shares[-1:] != (0, 1) or any(a >= b for a, b in pairwise(shares)):
        raise ValueError(f"breaks must rise from 0 to 1, as {QUARTILES} does")
    return shares


@dataclass(frozen=True, eq=False)
class PairFeatures:
    """What is computed from a sample, in training and in prediction alike.

    Attributes:
        panel: The genes that are read. Bins are taken over all of them.
        selected: Those that have features.
        gene_sets: Each set's genes. Only the selected ones are used.
        breaks: From `checked_breaks`.
    """

    panel: Sequence[str]
    selected: Sequence[str]
    gene_sets: Mapping[str, Sequence[str]]
    breaks: Sequence[float]

    def __post_init__(self) -> None:
        for noun, given, most in (
            ("genes", self.panel, MOST_GENES),
            ("sets", self.gene_sets, MOST_SETS),
        ):
            if len(given) > most:
                raise ValueError(
                    f"the panel has {len(given):,} {noun}, and the limit is {most}, because pairs "
                    "grow with the square; use fewer, or give no sets and let max_genes choose"
                )

    @cached_property
    def _places(self) -> dict[str, int]:
        in_panel = {gene: place for place, gene in enumerate(self.panel)}
        return {gene: in_panel[gene] for gene in self.selected}

    @cached_property
    def _sets(self) -> dict[str, list[int]]:
        sets = {
            name: [self._places[gene] for gene in genes if gene in self._places]
            for name, genes in self.gene_sets.items()
        }
        return {name: places for name, places in sets.items() if places}

    @cached_property
    def definitions(self) -> NDArray[np.int64]:
        """A row per feature: its kind, and its genes or sets."""
        places = self._places.values()
        rows = [(BIN, place, place) for place in places]
        rows += [(PAIR, *pair) for pair in combinations(places, 2)]
        rows += [(SETS, *pair) for pair in combinations(range(len(self._sets)), 2)]
        return np.array(rows, np.int64)

    def names(self) -> list[str]:
        labels = {BIN: self.panel, PAIR: self.panel, SETS: list(self._sets)}
        forms = {BIN: "bin({})", PAIR: "{} > {}", SETS: "sets({} > {})"}
        return [
            forms[k].format(labels[k][a], labels[k][b]) for k, a, b in self.definitions.tolist()
        ]

    def compute(
        self, values: Array, is_paired: NDArray[np.bool_] | None = None, wanted: Any = slice(None)
    ) -> NDArray[np.float32]:
        """From samples x panel to samples x the features wanted. Only ranks in a row matter."""
        definitions = np.ascontiguousarray(self.definitions[wanted])
        features = np.empty((len(values), len(definitions)), np.float32)
        fill_features(
            ranks_within(values)[0],
            np.ascontiguousarray(~np.isnan(values) if is_paired is None else is_paired),
            definitions,
            np.array(self.breaks[1:-1], np.float64),
            np.array(list(chain(*self._sets.values())), np.int64),
            np.cumsum([0, *map(len, self._sets.values())]),
            features,
        )
        return features
