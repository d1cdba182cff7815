"""Why a score is high or low: the walk behind it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.messages import format_list


@dataclass(frozen=True, eq=False, repr=False)
class Walk:
    """One sample's genes from the top of its ranking, and one set's running sum along them.

    Attributes:
        steps: A row per observed gene, by `rank` from 1: `gene_id`, its `value`, `is_member`, and
            the `height` of the walk after it.
        gene_set: The set's name.
        description: Its description.
        sample_id: The sample.
        method: "gsva" or "ssgsea".
        score: GSVA takes it from the walk's extremes; ssGSEA from the sum of its heights.

    Example:
        >>> walk = scorer.explain(values.loc["s1"], "RAISED")
        >>> int(walk.steps["is_member"].sum())
        10
    """

    steps: pd.DataFrame
    gene_set: str
    description: str
    sample_id: str
    method: str
    score: float

    @classmethod
    def of(
        cls,
        genes: pd.DataFrame,
        is_member: NDArray[np.bool_],
        weights: NDArray[np.float64],
        ties: NDArray[Any],
        **about: Any,
    ) -> Walk:
        """Genes with equal `ties` share their steps evenly.

        :meta private:
        """
        total = weights[is_member].sum()
        if not total or is_member.all():
            raise ValueError(
                f"{about['gene_set']!r} has no walk in this sample: it needs genes with weight "
                "inside the set, and genes outside"
            )
        moves = pd.Series(np.where(is_member, weights / total, -1 / (~is_member).sum()))
        heights = moves.groupby(ties).transform("mean").cumsum()
        ranks = pd.RangeIndex(1, len(genes) + 1, name="rank")
        return cls(genes.assign(is_member=is_member, height=heights).set_axis(ranks), **about)

    @property
    def peak(self) -> int:
        """The rank at which the walk is farthest from zero."""
        return int(self.steps["height"].abs().idxmax())

    @property
    def leading_edge(self) -> list[str]:
        """The set's genes before a peak or after a trough, the most extreme first."""
        members = self.steps["gene_id"][self.steps["is_member"]]
        is_high = self.steps["height"][self.peak] > 0
        return list(members.loc[: self.peak] if is_high else members.loc[self.peak :][::-1])

    def __repr__(self) -> str:
        return (
            f"Walk of {self.gene_set!r} in {self.sample_id!r}: {self.method} {self.score:.3g}\n"
            f"  leading edge: {format_list(self.leading_edge, 10)}"
        )
