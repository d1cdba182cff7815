"""Labels from gene sets: in each cohort, every set splits the samples into high and low."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage, to_tree

from setwise.data.gene_sets import GeneSets, SetsOrNames
from setwise.data.value_kind import ValueKind
from setwise.engine.memory import require_memory
from setwise.messages import counted, format_list, note
from setwise.subtypes.inputs import (
    as_cohorts,
    check_ids,
    named_table,
    panel_values,
    with_named_sets,
)

# Subtypes double with each set.
MOST_SETS = 6
_LEVELS = ("high", "low")


@dataclass(frozen=True, eq=False, repr=False)
class Subtypes:
    """Labels found by `discover_subtypes`. Every table is indexed by sample id.

    Attributes:
        labels: Each sample's subtype; missing if it lacks more than half of a set's genes.
        levels: Samples x sets: "high" or "low".
        cohorts: Each sample's cohort.
        standardized: Samples x genes, as z-scores within the cohort.
        gene_sets: The sets, with the genes that some cohort could use.
        names: From each combination of levels, such as "high,low", to its subtype.

    Example:
        >>> setwise.discover_subtypes(values, {"RAISED": sets["RAISED"]}).labels["s1"]
        'RAISED high'
    """

    labels: pd.Series
    levels: pd.DataFrame
    cohorts: pd.Series
    standardized: pd.DataFrame
    gene_sets: GeneSets
    names: dict[str, str]

    def to_frame(self) -> pd.DataFrame:
        """Give the labels as a table.

        Returns:
            Each sample's cohort, subtype and level in each set.

        Example:
            >>> table = setwise.discover_subtypes(values, {"RAISED": sets["RAISED"]}).to_frame()
        """
        return pd.concat([self.cohorts, self.labels, self.levels.add_suffix("_level")], axis=1)

    def __repr__(self) -> str:
        return (
            f"<Subtypes: {format_list(self.labels.value_counts().index)} in "
            f"{counted(len(self.labels), 'sample')} of {counted(self.cohorts.nunique(), 'cohort')}>"
        )


def discover_subtypes(
    data: Any,
    gene_sets: SetsOrNames,
    cohorts: Any = None,
    *,
    names: Mapping[str, str] | None = None,
) -> Subtypes:
    """Label samples by which gene sets are high in them, within each cohort separately.

    Genes are standardised. For each set, Ward's tree of the samples is cut in two, and the
    cluster with the higher mean is high. A gene that does not vary in a cohort is dropped there,
    and a single missing value counts as the cohort's mean.

    Args:
        data: A samples x genes DataFrame or AnnData of normalised values. Unlogged ones become
            log2(x + 1).
        gene_sets: Up to six sets, or the name of an included collection that has no more.
        cohorts: Each sample's cohort. A Series is joined by sample id.
        names: From the sets' levels, in their order, to a name: `{"high,low": "PAD-II"}`.
            Other subtypes are named like "PIAM high, PIDG low".

    Returns:
        Each sample's subtype, with the levels and the standardised values behind it.

    Example:
        >>> names = {"high": "responder", "low": "other"}
        >>> setwise.discover_subtypes(values, {"RAISED": sets["RAISED"]}, names=names).labels["s1"]
        'responder'
    """
    table, given = with_named_sets(named_table(data).rename_axis("sample_id"), gene_sets)
    sets = GeneSets(given)
    if not 1 <= len(sets) <= MOST_SETS:
        raise ValueError(
            f"subtypes need 1 to {MOST_SETS} sets, since each doubles their number; "
            f"there are {len(sets):,}"
        )
    named, cohorts = _names(list(sets), names or {}), as_cohorts(cohorts, table)
    genes = sets.vocabulary.tolist()
    check_ids(table, genes)
    values = pd.DataFrame(panel_values(table, genes), columns=genes)
    if (is_infinite := np.isinf(values).any()).any():
        raise ValueError(f"the values are infinite for {format_list(values.columns[is_infinite])}")

    scores, levels = [], []
    for cohort, own in values.groupby(cohorts.to_numpy()):
        place = "the data" if len(own) == len(values) else f"the cohort {format_list([cohort])}"
        scores.append(_standardized(_as_logs(own, place), place))
        levels.append(pd.DataFrame({name: _split(scores[-1], sets, name, place) for name in sets}))
    standardized, by_set = (
        pd.concat(parts).reindex(values.index).set_axis(table.index) for parts in (scores, levels)
    )
    combinations = (",".join(map(str, row)) for row in by_set.to_numpy())
    labels = pd.Series(list(map(named.get, combinations)), table.index, name="subtype")
    if len(unlabelled := labels.index[labels.isna()]):
        note(f"no subtype, for lack of more than half of a set's genes: {format_list(unlabelled)}")
    used = sets.renamed(lambda gene: gene if gene in standardized else None)
    return Subtypes(labels, by_set, cohorts, standardized, used, named)


def _as_logs(values: pd.DataFrame, place: str) -> pd.DataFrame:
    """A few high values would decide the clusters. Cohorts may each have their own scale."""
    kind = ValueKind(values.to_numpy())
    if not kind.is_unlogged or kind.low < 0:
        return values
    note(f"the values of {place} reach {kind.high:,.0f}, so they become log2(x + 1)")
    return np.log2(values + 1)


def _names(sets: list[str], given: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise TypeError(f"names must map levels such as 'high,low' to names, not be {given!r}")
    names = {
        ",".join(levels): ", ".join(map(" ".join, zip(sets, levels, strict=True)))
        for levels in product(_LEVELS, repeat=len(sets))
    }
    chosen = {"".join(str(levels).lower().split()): name for levels, name in given.items()}
    if unknown := [levels for levels in chosen if levels not in names]:
        raise ValueError(
            f"a name needs a level for each of {format_list(sets, MOST_SETS)}, as in "
            f"{format_list(names, 2)}; not {format_list(unknown)}"
        )
    return names | chosen


def _standardized(values: pd.DataFrame, place: str) -> pd.DataFrame:
    if len(values) < 3:
        raise ValueError(f"{place} has {counted(len(values), 'sample')}, and clustering needs 3")
    varies = values.max() > values.min()
    if not varies.all():
        note(f"{place} lacks varying values of {format_list(values.columns[~varies])}")
    values = values.loc[:, varies]
    return (values - values.mean()) / values.std()


def _split(scores: pd.DataFrame, sets: GeneSets, name: str, place: str) -> pd.Series:
    own = scores.loc[:, scores.columns.isin(sets[name])]
    own = own[own.isna().mean(axis=1) <= 0.5].fillna(0)
    if len(own) < 2:
        raise ValueError(
            f"{place} has no varying values for the set {name!r}, which has "
            f"{format_list(sets[name], 3)}"
        )
    require_memory(8 * len(own) ** 2, f"clustering {place}")
    branch = to_tree(linkage(own.to_numpy(), "ward")).left.pre_order()
    clusters = np.isin(np.arange(len(own)), branch)
    if np.bincount(clusters).min() == 1:
        warnings.warn(
            f"in {place}, the set {name!r} splits one sample from the other {len(own) - 1}; "
            "it may be an outlier",
            stacklevel=2,
        )
    higher = own.mean(axis=1).groupby(clusters).mean().idxmax()
    return pd.Series(np.where(clusters == higher, *_LEVELS), own.index)
