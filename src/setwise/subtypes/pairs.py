"""Top scoring pairs: the features of a gene panel, and the choice of its genes in training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.kernels.pairs import BIN, PAIR, SETS, Array, count_lower, fill_features
from setwise.messages import counted, format_list, note
from setwise.subtypes.inputs import check_ids, panel_values
from setwise.validation import real_number, whole_number

QUARTILES = (0, 0.25, 0.5, 0.75, 1)
# Pairs grow with the square of these: 300 genes have 44,850.
MOST_GENES, MOST_SETS = 300, 50
Codes = NDArray[np.intp]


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


@dataclass(frozen=True, eq=False)
class Selection:
    """The checked options. Without `genes`, the data chooses them."""

    gene_sets: dict[str, list[str]]
    genes: list[str] | None
    max_genes: int
    breaks: tuple[float, ...]
    ptail: float

    @classmethod
    def of(cls, estimator: Any, gene_sets: Any) -> Selection:
        """`gene_sets` are the estimator's, with any collection loaded."""
        sets = GeneSets({} if gene_sets is None else gene_sets)
        genes = sets.vocabulary[np.unique(sets.members)].tolist() or None
        if estimator.genes is not None:
            genes = list(GeneSets({"genes": estimator.genes})["genes"])
        ptail = real_number("ptail", estimator.ptail, most=0.5)
        if not ptail:
            raise ValueError("ptail must be above 0, and at most 0.5")
        max_genes = whole_number("max_genes", estimator.max_genes, 2)
        if max_genes > MOST_GENES:
            raise ValueError(f"max_genes is limited to {MOST_GENES}: pairs grow with its square")
        lists = {name: list(members) for name, members in sets.items()}
        return cls(lists, genes, max_genes, checked_breaks(estimator.breaks), ptail)

    def fit(self, table: pd.DataFrame, codes: Codes) -> tuple[PairFeatures, Array]:
        """Give the features, and the classes x panel rank differences that selected their genes."""
        panel = (
            _choose_panel(table, codes, self.max_genes)
            if self.genes is None
            else self._observed_panel(table)
        )
        everything = PairFeatures(panel, panel, self.gene_sets, self.breaks)
        bins = everything.compute(panel_values(table, panel), wanted=slice(len(panel)))
        differences = _rank_differences(ranks_within(bins.astype(float))[1], codes)
        low, high = np.quantile(differences, [self.ptail, 1 - self.ptail], axis=1, keepdims=True)
        is_selected = ((differences < low) | (differences > high)).any(axis=0)
        # With one class, or no differences, there is nothing to select by.
        selected = np.array(panel)[is_selected].tolist() if is_selected.sum() > 1 else panel
        return PairFeatures(panel, selected, self.gene_sets, self.breaks), differences

    def _observed_panel(self, table: pd.DataFrame) -> list[str]:
        wanted = self.genes or []
        check_ids(table, wanted)
        present = [gene for gene in wanted if gene in table.columns]
        # Refuse a panel past the limit before any work.
        PairFeatures(present, present, self.gene_sets, self.breaks)
        is_seen = ~np.isnan(panel_values(table, present)).all(axis=0)
        panel = np.array(present, dtype=object)[is_seen].tolist()
        if len(panel) < 2:
            raise ValueError(
                f"pairs need two genes, but the data has {len(panel)} of {format_list(wanted)}; "
                f"its genes are {format_list(table.columns, 3)}"
            )
        if absent := [gene for gene in wanted if gene not in set(panel)]:
            note(
                f"{counted(len(absent), 'gene')} without values left the panel: "
                f"{format_list(absent)}"
            )
        return panel


def _rank_differences(ranks: Array, codes: Codes) -> Array:
    """For each class and gene, the other samples' mean rank less the class's own."""
    is_in = (codes == np.unique(codes)[:, None]).astype(float)
    is_known, known = ~np.isnan(ranks), np.nan_to_num(ranks)
    with np.errstate(invalid="ignore"):
        own, rest = (side @ known / (side @ is_known) for side in (is_in, 1 - is_in))
    return np.nan_to_num(rest - own)


def _choose_panel(table: pd.DataFrame, codes: Codes, max_genes: int) -> list[str]:
    """Let each class in turn pick the gene whose rank is most raised in it, then most lowered."""
    ids = [gene for gene in table.columns if gene]
    if len(ids) < 2:
        raise ValueError(
            f"pairs need two genes, but the data has {len(ids)} (n_features = {len(ids)})"
        )
    if len(ids) <= max_genes:
        return ids
    shares = pd.DataFrame(panel_values(table, ids)).rank(axis=1, pct=True)
    spread = shares.std().fillna(0).to_numpy()
    # The floor keeps a gene that barely moves from winning on a tiny, steady difference.
    effects = _rank_differences(shares.to_numpy(), codes) / (spread + np.median(spread) + 1e-12)
    effects = (effects if effects.any() else spread[None]) * shares.notna().mean().to_numpy()
    # A class too small to learn should not spend the panel.
    is_large = np.unique(codes, return_counts=True)[1] >= 3
    effects = effects[is_large] if len(effects) > 1 and is_large.any() else effects
    rankings = np.argsort(np.vstack([effects, -effects]), axis=1, kind="stable")
    return [ids[place] for place in sorted(pd.unique(rankings.T.ravel())[:max_genes])]
