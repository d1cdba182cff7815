"""Choosing, from training data, the panel and the genes of it that get features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.kernels.pairs import Array
from setwise.messages import counted, format_list, note
from setwise.subtypes.inputs import check_ids, panel_values
from setwise.subtypes.pairs import MOST_GENES, PairFeatures, checked_breaks, ranks_within
from setwise.validation import real_number, whole_number

Codes = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Selection:
    """The checked options. Without `genes`, the data chooses them."""

    gene_sets: dict[str, list[str]]
    genes: list[str] | None
    max_genes: int
    breaks: tuple[float, ...]
    ptail: float

    @classmethod
    def of(cls, estimator: Any) -> "Selection":
        sets = GeneSets({} if estimator.gene_sets is None else estimator.gene_sets)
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
        panel = _chosen(table, codes, self.max_genes) if self.genes is None else self._seen(table)
        everything = PairFeatures(panel, panel, self.gene_sets, self.breaks)
        bins = everything.compute(panel_values(table, panel), wanted=slice(len(panel)))
        differences = _rest_less_class(ranks_within(bins.astype(float))[1], codes)
        low, high = np.quantile(differences, [self.ptail, 1 - self.ptail], axis=1, keepdims=True)
        is_selected = ((differences < low) | (differences > high)).any(axis=0)
        # With one class, or no differences, there is nothing to select by.
        selected = np.array(panel)[is_selected].tolist() if is_selected.sum() > 1 else panel
        return PairFeatures(panel, selected, self.gene_sets, self.breaks), differences

    def _seen(self, table: pd.DataFrame) -> list[str]:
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


def _rest_less_class(ranks: Array, codes: Codes) -> Array:
    """For each class and gene, the other samples' mean rank less the class's own."""
    is_in = (codes == np.unique(codes)[:, None]).astype(float)
    is_known, known = ~np.isnan(ranks), np.nan_to_num(ranks)
    with np.errstate(invalid="ignore"):
        own, rest = (side @ known / (side @ is_known) for side in (is_in, 1 - is_in))
    return np.nan_to_num(rest - own)


def _chosen(table: pd.DataFrame, codes: Codes, max_genes: int) -> list[str]:
    """Let each class in turn pick the gene that ranks most surely higher, then lower, in it."""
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
    merits = _rest_less_class(shares.to_numpy(), codes) / (spread + np.median(spread) + 1e-12)
    merits = (merits if merits.any() else spread[None]) * shares.notna().mean().to_numpy()
    # A class too small to learn should not spend the panel.
    is_large = np.unique(codes, return_counts=True)[1] >= 3
    merits = merits[is_large] if len(merits) > 1 and is_large.any() else merits
    wishes = np.argsort(np.vstack([merits, -merits]), axis=1, kind="stable")
    return [ids[place] for place in sorted(pd.unique(wishes.T.ravel())[:max_genes])]
