"""The result of `compare`, and its findings in words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from setwise.data.dataset import Dataset
from setwise.messages import counted, format_list

FALSE_DISCOVERY_RATE = 0.05
_GAPS_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. For a cube of several groups, `comparison[group]` is one group's.

    With several groups, the tables are indexed by group first, and `scores` and `fit` are dicts.

    Attributes:
        table: A row per set, by its specific p-value: `description`, `n_genes`, the columns of
            `LinearFit.test`, `specific_z`, `specific_p_value`, `adjusted_specific_p_value`, its
            `theme`, its `leading_genes`, and the `contrast` in words.
        genes: The same test of each gene, the most significant first. Effects are in log2 units.
        scores: The `PathwayScores` that were tested.
        fit: Their `LinearFit`, to test other contrasts.
        observed: Where values are missing, each set's share of observed values at each level of
            the factor; else None. The shares are in `table` too.
        settings: The `design`, `contrast`, `trend`, `at` and `seed` in force.
        notes: What was decided about the data, a sentence each.
        groups: Each group's own comparison, if there are several.

    Example:
        >>> comparison.table.index[0]
        'RAISED'
    """

    table: pd.DataFrame
    genes: pd.DataFrame
    scores: Any
    fit: Any
    settings: Mapping[str, Any]
    observed: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    groups: Mapping[str, Comparison] = field(default_factory=dict)
    _values: Dataset | None = None

    @classmethod
    def of_groups(cls, groups: Mapping[str, Comparison]) -> Comparison:
        """:meta private:"""
        first = next(iter(groups.values()))
        table, genes = (
            pd.concat({name: getattr(own, part) for name, own in groups.items()}, names=["group"])
            for part in ("table", "genes")
        )
        table.attrs = genes.attrs = first.table.attrs
        scores = {name: own.scores for name, own in groups.items()}
        fits = {name: own.fit for name, own in groups.items()}
        return cls(table, genes, scores, fits, first.settings, groups=groups)

    def __getitem__(self, group: str) -> Comparison:
        if group not in self.groups:
            held = format_list(self.groups, 12) or "none"
            raise KeyError(f"the comparison has no group {group!r}; it has {held}")
        return self.groups[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self.groups)

    def by_group(self) -> dict[str | None, Comparison]:
        """Give each group's comparison.

        Returns:
            Group to `Comparison`. Data that has no groups to tell apart is under None.

        Example:
            >>> list(comparison.by_group())
            [None]
        """
        return {name: own for name, own in self.groups.items()} or {None: self}

    def values_of(self, gene_set: str) -> pd.DataFrame:
        """Give one set's values as they were scored.

        Args:
            gene_set: The set's name.

        Returns:
            Samples x genes.

        Example:
            >>> comparison.values_of("RAISED").shape
            (40, 10)
        """
        if self._values is None:
            raise ValueError(f"choose a group first, as in comparison[{next(iter(self.groups))!r}]")
        if gene_set not in self.scores.gene_sets:
            raise KeyError(f"the comparison has no set {gene_set!r}")
        genes = list(self.scores.gene_sets[gene_set])
        is_member = pd.Index(self._values.gene_ids, dtype=object).isin(genes)
        return self._values.select(is_member).to_frame()[genes]

    def findings(self) -> list[str]:
        """Say what was found.

        Returns:
            The headline, then any sets whose genes are observed at some levels only.

        Example:
            >>> headline = comparison.findings()[0]
        """
        if self.groups:
            return [
                f"{name}, {line}" for name, own in self.groups.items() for line in own.findings()
            ]
        lines = [differences_found(self.table)]
        if self.observed is not None:
            wide = self.observed[self.observed["differs_widely"]]
            wide = wide.sort_values("n_only", ascending=False, kind="stable")
            lines += [self._gap(name, wide.loc[name]) for name in wide.index[:_GAPS_NAMED]]
            if len(rest := wide.index[_GAPS_NAMED:]):
                lines.append(f"missing values follow the groups in {format_list(rest, 3)} too")
        return lines

    def _gap(self, name: str, row: pd.Series) -> str:
        shares = row.filter(like="observed_in_").items()
        listed = ", ".join(
            f"{share:.0%} in {key.removeprefix('observed_in_')}" for key, share in shares
        )
        only = ""
        if row["n_only"]:
            genes = counted(self.table.loc[name, "n_genes"], "gene")
            only = f"{row['n_only']:,} of its {genes} are observed in {row['only_in']} only; "
        return f"missing values follow the groups in {name}: {only}observed {listed}"

    def __repr__(self) -> str:
        lines = [f"Comparison in the design {self.settings['design']}"]
        lines += [f"  {line}" for line in self.findings()]
        return "\n".join([*lines, *(f"  - {note}" for note in self.notes)])


def differs(test: pd.DataFrame) -> pd.Series:
    return test["adjusted_p_value"] <= FALSE_DISCOVERY_RATE


def stands_out(test: pd.DataFrame) -> pd.Series:
    """By the specific test, or for a table of `LinearFit.test` by its only one."""
    return test.get("adjusted_specific_p_value", test["adjusted_p_value"]) <= FALSE_DISCOVERY_RATE


def differences_found(test: pd.DataFrame) -> str:
    """Say what was tested, how many sets differ, and how many by more than random sets."""

    def directions(hits: pd.DataFrame) -> str:
        if "effect" not in hits or hits.empty:
            return ""
        return f" ({(hits['effect'] > 0).sum():,} up, {(hits['effect'] < 0).sum():,} down)"

    different, best = test[differs(test)], test[stands_out(test)]
    found = (
        f"{len(different):,} of {counted(len(test), 'set')} differ at an adjusted p up to "
        f"{FALSE_DISCOVERY_RATE}"
    )
    if "specific_z" not in test or different.empty:
        found += directions(different)
    elif best.empty:
        found += ", but none by more than random sets of its size do; the strongest are shown"
    else:
        found += f", and {len(best):,} by more than random sets of their size do{directions(best)}"
        found += f", in {counted(best['theme'].nunique(), 'theme')}" if "theme" in test else ""
    contrast = test.attrs.get("contrast")
    return f"{contrast}: {found}" if contrast else found
