"""What the pipeline found for one pair of conditions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from setwise.data.matching import SizeRange
from setwise.messages import counted
from setwise.projection.result import Projection

# Each list of genes that is tested for enrichment, and the calls that put a gene on it.
DIRECTIONS = {"up": ["up"], "down": ["down"], "all": ["up", "down"]}
_USUAL_LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class GsepdResult:
    """Every stage's result. With nothing enriched, `ranking` and `projection` hold no sets.

    Attributes:
        contrast: In words, what was compared.
        genes: By gene: `effect` (log2), `p_value`, `adjusted_p_value`, and the `call`, which is
            "up", "down", "no", or missing for a gene that was not tested.
        enrichment: By set, of any size: `description`, `n_genes`, and for each of up, down and
            all the number of such genes, the p-value and the adjusted one.
        ranking: The enriched sets of eligible size, best separating first: `description`, the
            list that it is most `enriched_in`, its `enrichment_p` (adjusted), the columns of
            `Projection.segregation`, and `same_genes_as`, which names an earlier, equal set.
        projection: Of those sets, in that order.
        n_eligible: How many sets have an eligible size. The segregation is adjusted for them all.
        settings: The options in force.
    """

    contrast: str
    genes: pd.DataFrame
    enrichment: pd.DataFrame
    ranking: pd.DataFrame
    projection: Projection
    n_eligible: int
    settings: Mapping[str, Any]

    @classmethod
    def ranked(
        cls,
        contrast: str,
        genes: pd.DataFrame,
        enrichment: pd.DataFrame,
        eligible: Projection,
        settings: Mapping[str, Any],
    ) -> "GsepdResult":
        adjusted = _adjusted(enrichment)
        least = adjusted.min(axis=1)
        enriched = set(least.index[least <= settings["max_enrichment_p"]])
        names = [name for name in eligible.ranked_sets if name in enriched]
        projection = eligible.select(names)
        firsts: dict[frozenset[str], str] = {}
        twins = [firsts.setdefault(frozenset(projection.gene_sets[name]), name) for name in names]
        about = {
            "description": enrichment["description"],
            "enriched_in": adjusted.idxmin(axis=1),
            "enrichment_p": least,
        }
        ranking = pd.DataFrame(about).loc[names].join(projection.segregation)
        ranking["same_genes_as"] = [
            "" if twin == name else twin for name, twin in zip(names, twins, strict=True)
        ]
        n_eligible = len(eligible.gene_sets)
        return cls(contrast, genes, enrichment, ranking, projection, n_eligible, settings)

    @property
    def advice(self) -> list[str]:
        """What limits this result, and what to try."""
        settings, advice = self.settings, []
        n_called = self.genes["call"].isin(DIRECTIONS["all"]).sum()
        n_significant = (self.genes["adjusted_p_value"] <= settings["max_p"]).sum()
        n_enriched = (_adjusted(self.enrichment).min(axis=1) <= settings["max_enrichment_p"]).sum()
        everything = "setwise compare and setwise.project need no differential genes"
        if not n_called:
            remedy = (
                f"{n_significant:,} are significant but change less, so lower min_effect"
                if n_significant
                else "check the sample labels, and put donors or batches in the design"
            )
            advice.append(
                f"No gene is differential at an adjusted p of {settings['max_p']:g} and a log2 "
                f"fold change of {settings['min_effect']:g}: {remedy}; {everything}."
            )
        elif not n_enriched:
            advice.append(
                f"No set is enriched in the {counted(n_called, 'differential gene')}. Try other "
                f"sets, or a lower min_effect; {everything}."
            )
        elif self.ranking.empty:
            sizes = SizeRange(settings["min_size"], settings["max_size"])
            advice.append(
                f"None of the {counted(n_enriched, 'enriched set')} has {sizes} expressed genes; "
                "widen min_size and max_size."
            )
        if self.projection.smallest_p_value > _USUAL_LEVEL:
            advice.append(
                f"With so few samples, even a perfect split has p = "
                f"{self.projection.smallest_p_value:.2g}, so no segregation can be significant."
            )
        if not settings["length_corrected"]:
            advice.append("Without gene lengths, enrichment can favour sets of long genes.")
        return advice

    def summary(self) -> str:
        up, down = ((self.genes["call"] == call).sum() for call in ("up", "down"))
        return (
            f"{self.contrast}: {up:,} genes up and {down:,} down; {len(self.ranking):,} of "
            f"{counted(self.n_eligible, 'eligible set')} enriched and projected (smallest possible "
            f"p of segregation: {self.projection.smallest_p_value:.2g})"
        )

    def __repr__(self) -> str:
        return "\n  ".join([f"GsepdResult for {self.summary()}", *self.advice])


def _adjusted(enrichment: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: enrichment[f"adjusted_p_{name}"] for name in DIRECTIONS})
