"""A cohort's genes and their ranges, and new samples brought into line with them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import is_anndata, with_distinct_genes
from setwise.data.cube import Cube
from setwise.data.dataset import Dataset
from setwise.data.id_mismatch import refuse_mendable
from setwise.data.summary import GeneSummary, is_infinite, refuse_infinite
from setwise.engine.sample_blocks import Block
from setwise.messages import counted, format_list
from setwise.preprocess.gene_ids import merged_genes
from setwise.preprocess.normalizing import (
    AS_IS,
    BULK_SCALES,
    LOG_CPM,
    VALUES,
    cube_counts,
    filtered,
    prepare,
)
from setwise.preprocess.resolving import as_wanted, named
from setwise.stats.counts import as_counts
from setwise.stats.normalization import scaled_logs
from setwise.stats.tmm import TmmReference
from setwise.validation import choice

Values = NDArray[np.float64]
# A sample like the n others is beyond their range in 2 / (n + 1) of the genes, on average. Genes
# move together, so single samples stray well above that.
_LEEWAY_FACTOR, _LEEWAY, _ALWAYS_OUTSIDE = 1.5, 0.15, 0.9


@dataclass(frozen=True, eq=False)
class CountScale:
    """edgeR compares each library with one of the cohort's. That would keep a patient's profile in
    a saved reference, so here it is the cohort's mean library.

    Attributes:
        centre: The geometric mean of the cohort's factors.
        usual_size: The cohort's mean effective library size, which scales the prior count.
    """

    mean_library: NDArray[np.float64]
    centre: float
    usual_size: float

    @classmethod
    def of(cls, counts: NDArray[Any]) -> CountScale:
        sizes = as_counts(counts).sample_totals
        mean_library = (counts / sizes[:, None]).mean(axis=0) * sizes.mean()
        effective = cls(mean_library, 1.0, 1.0)._effective_sizes(counts)
        centre = float(np.exp(np.log(effective / sizes).mean()))
        return cls(mean_library, centre, float(effective.mean() / centre))

    def log_cpm(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """Missing counts stay missing, and so does a whole sample without counts."""
        if (counts < 0).any():
            raise ValueError("the reference was made from counts, but these values are negative")
        return scaled_logs(counts, self._effective_sizes(counts), self.usual_size)

    def _effective_sizes(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        reference = TmmReference(self.mean_library, self.mean_library.sum())
        sizes = [np.nansum(sample) or np.nan for sample in counts]
        return (
            np.array(list(map(reference.factor, counts, sizes, strict=True))) * sizes / self.centre
        )


@dataclass(frozen=True)
class Reading:
    """How an estimator's data is read, alike for its cohort and for new samples."""

    values: str
    gene_ids: Any
    layer: str | None
    merge_genes: str | None
    group: str | None
    min_cells: int
    expression_filter: bool | str = True

    @classmethod
    def of(cls, estimator: Any, values: str | None, data: Any) -> Reading:
        values = values or ("log_cpm" if isinstance(data, Cube) else AS_IS)
        names = "gene_ids", "layer", "merge_genes", "group", "min_cells"
        rule = getattr(estimator, "expression_filter", True)
        options: list[Any] = [*(getattr(estimator, name) for name in names), rule]
        return cls(choice("values", values, VALUES), *options)

    def dataset(self, data: Any) -> Dataset:
        """Counts are not yet filtered or normalised."""
        if isinstance(data, pd.Series):
            data = data.to_frame().T
        # A column of `var` or a list of ids for arrays says nothing about a table that has names.
        has_table = is_anndata(data) or isinstance(data, Cube)
        is_unnamed = not has_table and not isinstance(data, pd.DataFrame)
        fits = has_table if isinstance(self.gene_ids, str) else is_unnamed or _maps(self.gene_ids)
        gene_ids = self.gene_ids if fits else None
        if isinstance(data, Cube):
            return cube_counts(data, self.group, self.min_cells, gene_ids, self.merge_genes)
        layer = self.layer if has_table else None
        values = LOG_CPM if self.values in (AS_IS, *BULK_SCALES) else self.values
        return prepare(data, gene_ids, None, layer, self.merge_genes, values=values)

    def cohort(self, data: Any) -> tuple[Dataset, GenesRead]:
        """Give the values as they are to be used, and how they came from the data."""
        given = self.dataset(data)
        if self.values not in BULK_SCALES:
            return given, GenesRead(given.gene_ids, given.columns, None)
        kept = filtered(given.as_array(), self.expression_filter)
        used, scale = with_distinct_genes(kept.as_array()), None
        if self.values == "log_cpm":
            scale = CountScale.of(counts := used.sample_block(slice(None)))
            used = replace(used, matrix=scale.log_cpm(counts), is_integer=False)
        return used.with_settings(values=self.values), GenesRead(
            given.gene_ids, kept.columns, scale
        )


class GenesRead(NamedTuple):
    listed: NDArray[np.object_]
    read: NDArray[np.int64]
    scale: CountScale | None


def _maps(gene_ids: Any) -> bool:
    return isinstance(gene_ids, dict | pd.Series)


@dataclass(frozen=True, eq=False)
class Baseline:
    """What tells how a new sample relates to a cohort, whatever is then computed from it.

    Attributes:
        listed: All genes that the cohort came with.
        read: The places among those of the genes that passed the expression filter, if any.
        scale: How their counts become log-CPM, if they do.
        used: The places among `read` of the genes in use, which range from `low` to `high`.
    """

    listed: NDArray[np.object_]
    read: NDArray[np.int64]
    scale: CountScale | None
    used: NDArray[np.int64]
    low: Values
    high: Values
    n_samples: int

    @classmethod
    def of(cls, genes: GenesRead, used: Dataset, summary: GeneSummary) -> Baseline:
        return cls(*genes, used.columns, summary.low, summary.high, used.n_samples)

    @property
    def gene_ids(self) -> NDArray[np.object_]:
        return self.listed[self.read[self.used]]

    def resolved(self, dataset: Dataset, species: str | None = None) -> Dataset:
        """Give new data the cohort's kind of id. `species` is the cohort's, if it was resolved."""
        if "species" in dataset.settings or np.array_equal(dataset.gene_ids, self.listed):
            return dataset
        ids = as_wanted([id_ or "" for id_ in dataset.gene_ids], named(self.listed), species)
        if ids is None:
            return dataset
        renamed = replace(dataset, gene_ids=np.array([id_ or None for id_ in ids], dtype=object))
        return merged_genes(renamed, "sum" if self.scale or dataset.is_integer else "max")

    def places(self, dataset: Dataset) -> NDArray[np.intp]:
        """Find the genes that are read among new data's, by name; -1 where one is absent."""
        ids, wanted = dataset.gene_ids, self.listed[self.read]
        # Only in the cohort's own list of genes can those without an id be told apart.
        if np.array_equal(ids, self.listed):
            return self.read
        names = pd.Index(ids, dtype=object)
        if len(repeated := names[names.duplicated() & names.isin(wanted) & names.notna()]):
            raise ValueError(
                f"an id names two or more genes: {format_list(repeated)}; pass merge_genes"
            )
        place_of = {id_: place for place, id_ in enumerate(ids) if id_ is not None}
        samples = set(dataset.samples["sample_id"])
        refuse_mendable("reference", list(filter(None, wanted)), list(place_of), samples)
        places = np.array([place_of.get(id_, -1) for id_ in wanted])
        if (places < 0).all():
            raise ValueError(
                f"the data has none of the reference's genes: {format_list(wanted, 3)}"
            )
        return places

    def aligned(
        self, block: Block, places: NDArray[np.intp], size: int
    ) -> Iterator[tuple[slice, Values]]:
        """Give samples x the genes in use, on the cohort's scale, with NaN for absent genes."""
        for samples, given in block.dense(size):
            values = given.take(places, axis=1)
            values[:, places < 0] = np.nan
            refuse_infinite(self.listed[self.read][is_infinite(values, values).any(axis=0)])
            values = self.scale.log_cpm(values) if self.scale else values
            yield samples, values.take(self.used, axis=1)

    def shares(self, values: Values) -> Values:
        """Give two columns: the share of genes missing, and of the others outside the range."""
        n_missing = np.isnan(values).sum(axis=1)
        n_outside = ((values < self.low) | (values > self.high)).sum(axis=1)
        n_observed = np.maximum(len(self.used) - n_missing, 1)
        return np.column_stack([n_missing / len(self.used), n_outside / n_observed])

    def judge(self, samples: pd.DataFrame, shares: Values) -> pd.DataFrame:
        """Add `share_missing`, `share_outside` and `is_outside`, and warn of samples outside."""
        expected = 2 / (self.n_samples + 1)
        is_outside = shares[:, 1] > min(_LEEWAY_FACTOR * expected + _LEEWAY, _ALWAYS_OUTSIDE)
        if is_outside.any():
            warnings.warn(
                f"{format_list(samples['sample_id'][is_outside])}: up to {shares[:, 1].max():.0%} "
                "of the "
                f"genes lie outside the reference's range, where {min(expected, 1):.0%} is usual. "
                "Are the values in other units, or from another platform?",
                stacklevel=4,
            )
        return samples.assign(
            share_missing=shares[:, 0], share_outside=shares[:, 1], is_outside=is_outside
        )

    def absent(self, places: NDArray[np.intp]) -> pd.DataFrame:
        """Give `gene_id` and `reason` for the genes in use that new data lacks, and warn."""
        genes = self.gene_ids[places[self.used] < 0]
        if len(genes):
            warnings.warn(
                f"the data lacks {len(genes):,} of the reference's "
                f"{counted(len(self.used), 'gene')}: {format_list(genes)}",
                stacklevel=4,
            )
        return pd.DataFrame({"gene_id": genes, "reason": "absent from the new data"})
