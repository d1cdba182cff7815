"""What lies behind a set's test: its leading genes, its theme, and genes that a level lacks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.samples import levels_of
from setwise.kernels.members import highest_members

_MOST_LEADING, _LEADING_P = 8, 0.05
# Sets that share more than this of the smaller one's genes are of one theme.
_MOST_SHARED = 0.5
# The difference between two levels' shares of observed values that is worth a finding.
_WIDE_GAP = 0.25


def leading_genes(
    sets: GeneSets, effects: pd.Series | None, genes: pd.DataFrame, uses_weights: bool
) -> list[str]:
    """Give each set's most significant genes that move with it, as in "FKBP5(+) DUSP1(+)".

    If the method `uses_weights`, a gene with a negative one leads by moving the other way.
    An F test has no `effects`, and its genes no direction.
    """
    tested = genes.reindex(pd.Index(sets.vocabulary, dtype=object))
    statistic = tested["F" if effects is None else "t"].where(tested["p_value"] <= _LEADING_P)
    by_gene = statistic.fillna(0).to_numpy()
    evidence = by_gene[sets.members]
    labels = sets.vocabulary
    if effects is not None:
        evidence *= np.sign(effects.fillna(0).to_numpy()).repeat(sets.sizes)
        if uses_weights and sets.weights is not None:
            evidence *= np.sign(sets.weights)
        labels = labels + np.where(by_gene > 0, "(+)", "(-)").astype(object)
    leaders = np.empty((len(sets), _MOST_LEADING), np.int32)
    highest_members(sets.members, sets.offsets, evidence, leaders)
    return [" ".join(row).rstrip() for row in np.append(labels, "")[leaders].tolist()]


def themes(sets: GeneSets, ranked: Sequence[str]) -> list[str]:
    """Give each of these sets, the best first, the name of the best set of its theme.

    A set joins the theme whose best set shares most genes with it, or starts a theme.
    """
    numbers = pd.Index(list(sets), dtype=object).get_indexer(ranked)
    # Genes x themes, for each theme's best set.
    is_member = np.zeros((len(sets.vocabulary), 16), bool)
    sizes, firsts, found = np.zeros(len(ranked)), list[str](), []
    for name, number in zip(ranked, numbers, strict=True):
        genes, n_themes = sets.members[sets.offsets[number] : sets.offsets[number + 1]], len(firsts)
        n_shared = is_member[genes, :n_themes].sum(axis=0)
        n_shared[n_shared <= _MOST_SHARED * np.minimum(sizes[:n_themes], len(genes))] = 0
        if n_shared.any():
            found.append(firsts[n_shared.argmax()])
            continue
        if n_themes == is_member.shape[1]:
            is_member = np.hstack([is_member, np.zeros_like(is_member)])
        is_member[genes, n_themes], sizes[n_themes] = True, len(genes)
        firsts.append(name)
        found.append(name)
    return found


def observed_by_level(dataset: Dataset, sets: GeneSets, levels: pd.Series) -> pd.DataFrame | None:
    """Give each set's share of observed values at each level, or None if no value is missing.

    `only_in` is the level with most genes that no other level has a value for, `n_only` their
    number, and `differs_widely` whether the shares do.
    """
    if not dataset.kind.n_missing:
        return None
    values = dataset.to_frame()
    is_observed = values.notna().to_numpy()[
        :, values.columns.get_indexer(sets.vocabulary[sets.members])
    ]
    names = levels_of(levels)
    by_member = np.array([is_observed[levels.eq(level).to_numpy()].mean(axis=0) for level in names])
    is_only = (by_member > 0) & ((by_member > 0).sum(axis=0) == 1)
    shares, n_only = (_set_sums(matrix, sets) for matrix in (by_member, is_only.astype(int)))
    shares = shares / sets.sizes
    columns = {f"observed_in_{level}": share for level, share in zip(names, shares, strict=True)}
    return pd.DataFrame(columns, pd.Index(list(sets), name="gene_set")).assign(
        only_in=np.array(names, dtype=object)[n_only.argmax(axis=0)],
        n_only=n_only.max(axis=0),
        differs_widely=np.ptp(shares, axis=0) >= _WIDE_GAP,
    )


def _set_sums(by_member: NDArray[np.number], sets: GeneSets) -> NDArray[np.number]:
    return np.add.reduceat(by_member, sets.offsets[:-1], axis=1)
