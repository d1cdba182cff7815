"""The results of a projection, and of the GSEPD pipeline for one pair of conditions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.gene_sets import GeneSets
from setwise.data.matching import SizeRange
from setwise.messages import counted, format_list
from setwise.stats.agreement import smallest_p_value

MATRICES = (
    "alpha",
    "held_out_alpha",
    "beta",
    "beta_z",
    "distance_to_reference",
    "distance_to_test",
)
# Each list of genes that is tested for enrichment, and the calls that put a gene on it.
DIRECTIONS = {"up": ["up"], "down": ["down"], "all": ["up", "down"]}
_USUAL_LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Projection:
    """Where each sample lies between two classes, set by set. The first six are samples x sets.

    Attributes:
        alpha: The place along the axis: 0 at the reference's centroid, 1 at the test class's.
        held_out_alpha: The same from centroids that leave the sample out. NaN for other classes.
        beta: The distance from the axis, divided by the number of genes.
        beta_z: beta, standardised over the samples.
        distance_to_reference: The distance to that centroid, in lengths of the axis.
        distance_to_test: The same for the other centroid.
        segregation: By set: `n_genes`; the `v_measure` of unsupervised two-means clusters, with its
            `p_value` and `adjusted_p_value`; `held_out_accuracy`, averaged over the two classes;
            and `separation`, the axis's length over the classes' scatter about their centroids.
        classes: Each sample's class, by sample id.
        reference: The class at 0.
        test: The class at 1.
        samples: A row per sample: `sample_id`, then any annotations that came with the data.
        gene_sets: The sets projected, each with the genes that were used.
        outlier_thresholds: The values of beta_z that `outliers` counts.
        settings: The other options in force.
        left_out_genes: As for `PathwayScores`.
        left_out_sets: Likewise.
        left_out_samples: Likewise.

    Example:
        >>> projection.alpha.loc[["s0", "s1"], "RAISED"].round(1).tolist()
        [0.0, 1.0]
    """

    alpha: pd.DataFrame
    held_out_alpha: pd.DataFrame
    beta: pd.DataFrame
    beta_z: pd.DataFrame
    distance_to_reference: pd.DataFrame
    distance_to_test: pd.DataFrame
    segregation: pd.DataFrame
    classes: pd.Series
    reference: Any
    test: Any
    samples: pd.DataFrame
    gene_sets: GeneSets
    outlier_thresholds: tuple[float, ...]
    settings: Mapping[str, Any]
    left_out_genes: pd.DataFrame
    left_out_sets: pd.DataFrame
    left_out_samples: pd.DataFrame
    _standardised: pd.DataFrame = field(kw_only=True)

    def is_in(self, level: Any) -> np.ndarray:
        """Mark the samples of a class.

        :meta private:
        """
        return self.classes.isin([level]).to_numpy()

    @property
    def outliers(self) -> pd.DataFrame:
        """Samples x sets: how many of the thresholds beta_z exceeds."""
        exceeded = np.searchsorted(self.outlier_thresholds, self.beta_z.fillna(-np.inf))
        return pd.DataFrame(exceeded, self.alpha.index, self.alpha.columns)

    @property
    def undefined(self) -> pd.Series:
        """The sets that have no axis, and so NaN for their samples, with the reason."""
        names = self.alpha.columns[self.alpha.isna().all()]
        return pd.Series("the two centroids coincide", names, name="reason")

    @property
    def smallest_p_value(self) -> float:
        """What a perfect split gives with these class sizes, before adjustment."""
        return smallest_p_value(*(int(self.is_in(c).sum()) for c in (self.reference, self.test)))

    @property
    def ranked_sets(self) -> list[str]:
        """The sets' names by V-measure, then held-out accuracy, then separation."""
        keys = ["v_measure", "held_out_accuracy", "separation"]
        return self.segregation.sort_values(keys, ascending=False).index.tolist()

    @cached_property
    def axis_shares(self) -> pd.DataFrame:
        """A row per set and gene: the classes' `difference` in standard deviations, and its
        `share` of the axis's squared length.
        """
        sets, values = self.gene_sets, self._standardised
        by_gene = values[self.is_in(self.test)].mean() - values[self.is_in(self.reference)].mean()
        table = pd.DataFrame(
            {
                "gene_set": self.alpha.columns.repeat(sets.sizes),
                "gene_id": sets.vocabulary[sets.members],
                "difference": by_gene.reindex(sets.vocabulary).to_numpy()[sets.members],
            }
        )
        squares = (table["difference"] ** 2).mask(table["gene_set"].isin(self.undefined.index))
        return table.assign(share=squares / squares.groupby(table["gene_set"]).transform("sum"))

    def standardised(self, gene_set: str) -> pd.DataFrame:
        """Give one set's values as they were projected.

        Args:
            gene_set: The set's name.

        Returns:
            Samples x genes.

        Example:
            >>> projection.standardised("RAISED").shape
            (40, 10)
        """
        return self._standardised[list(self.gene_sets[self._known([gene_set])[0]])]

    def select(self, sets: str | Iterable[str]) -> Projection:
        """Keep some sets. Adjusted p-values still allow for all that were tested.

        Args:
            sets: Their names, in the order wanted.

        Returns:
            A new projection.

        Example:
            >>> projection.select(["C", "B"]).alpha.columns.tolist()
            ['C', 'B']
        """
        names = self._known([sets] if isinstance(sets, str) else sets)
        kept = GeneSets({name: self.gene_sets[name] for name in names})
        return replace(
            self,
            segregation=self.segregation.loc[names],
            gene_sets=self.gene_sets.regrouped(names, kept.vocabulary, kept.members, kept.offsets),
            **{matrix: getattr(self, matrix)[names] for matrix in MATRICES},
        )

    def _known(self, sets: Iterable[str]) -> list[str]:
        names = list(dict.fromkeys(sets))
        if unknown := [name for name in names if name not in self.gene_sets]:
            raise KeyError(f"the projection has no set {format_list(unknown)}")
        return names

    def __repr__(self) -> str:
        sides = (f"{c} ({self.is_in(c).sum():,})" for c in (self.reference, self.test))
        lines = [
            f"Projection from {' to '.join(sides)}: {counted(len(self.samples), 'sample')} x "
            f"{counted(len(self.gene_sets), 'set')}",
            f"  the smallest p-value that these classes allow: {self.smallest_p_value:.2g}",
        ]
        if len(self.gene_sets):
            accuracy = self.segregation["held_out_accuracy"].mean()
            lines.append(f"  mean held-out accuracy: {accuracy:.2f} (chance is 0.5)")
        if len(self.undefined):
            lines.append(
                f"  undefined, as the centroids coincide: {format_list(self.undefined.index)}"
            )
        return "\n".join(lines)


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

    Example:
        >>> result = setwise.gsepd(counts, sets, contrast, samples=samples)
        >>> int((result.genes["call"] == "up").sum())
        10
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
    ) -> GsepdResult:
        """:meta private:"""
        adjusted = _adjusted(enrichment)
        least = adjusted.min(axis=1)
        enriched = set(least.index[least <= settings["max_enrichment_p"]])
        names = [name for name in eligible.ranked_sets if name in enriched]
        projection = eligible.select(names)
        firsts: dict[frozenset[str], str] = {}
        duplicates = [
            firsts.setdefault(frozenset(projection.gene_sets[name]), name) for name in names
        ]
        about = {
            "description": enrichment["description"],
            "enriched_in": adjusted.idxmin(axis=1),
            "enrichment_p": least,
        }
        ranking = pd.DataFrame(about).loc[names].join(projection.segregation)
        ranking["same_genes_as"] = [
            "" if first == name else first for name, first in zip(names, duplicates, strict=True)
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
        if not settings["length_corrected"] and settings["differential"] != "limma":
            advice.append("Without gene lengths, enrichment can favour sets of long genes.")
        return advice

    def summary(self) -> str:
        """Count the differential genes and the enriched sets.

        Returns:
            One sentence.

        Example:
            >>> text = setwise.gsepd(counts, sets, contrast, samples=samples).summary()
        """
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
