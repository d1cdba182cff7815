"""Two classes among the samples, and each set's axis from one's centroid to the other's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.matching import Match, SizeRange, compacted, match_sets, without_signs
from setwise.data.samples import find_level, has_ids, places_by_id, sample_column
from setwise.data.summary import GeneSummary, summarise, varying_genes
from setwise.engine.blocks import cached_slices, map_blocks, slices
from setwise.engine.memory import require_memory
from setwise.kernels.axis import Array, project_on_axes
from setwise.kernels.lanes import LANES
from setwise.knowledge.named_sets import sets_for
from setwise.messages import counted, format_list

# Distances below this many standard deviations are rounding.
_NEGLIGIBLE = 1e-10


@dataclass(frozen=True, eq=False)
class Axes:
    """By gene, the reference's mean, the cohort's spread, and the classes' `difference` in it."""

    origin: Array
    sd: Array
    difference: Array
    members: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @cached_property
    def squared_lengths(self) -> Array:
        """By set, NaN where the centroids coincide."""
        squares = np.add.reduceat(np.square(self.difference)[self.members], self.offsets[:-1])
        return np.where(squares > _NEGLIGIBLE**2, squares, np.nan)

    def of_sets(self, sets: slice) -> Axes:
        offsets = self.offsets[sets.start : sets.stop + 1]
        members = self.members[offsets[0] : offsets[-1]]
        return replace(self, members=members, offsets=offsets - offsets[0])

    def place(self, block: Array, alpha: Array, off_axis: Array) -> None:
        """Fill in a block's place along each axis, and its squared distance from that line."""
        fitted = self.origin, self.sd, self.difference, self.members, self.offsets
        for rows in slices(len(block), LANES):
            project_on_axes(block[rows], *fitted, self.squared_lengths, alpha[rows], off_axis[rows])
        off_axis[off_axis < _NEGLIGIBLE**2] = 0

    def place_all(self, dataset: Dataset, n_threads: int) -> tuple[Array, Array]:
        shape = dataset.n_samples, len(self.offsets) - 1
        alpha, off_axis = np.empty(shape), np.empty(shape)
        map_blocks(
            lambda rows: self.place(dataset.sample_block(rows), alpha[rows], off_axis[rows]),
            cached_slices(dataset.n_samples, dataset.n_genes, LANES),
            n_threads,
            "Projecting",
        )
        return alpha, off_axis

    def beta(self, off_axis: Array) -> Array:
        return np.sqrt(off_axis) / np.diff(self.offsets)

    def squared_distances(self, alpha: Array, off_axis: Array) -> tuple[Array, Array]:
        """To the centroids at 0 and at 1, in squared lengths of the axis."""
        aside = off_axis / self.squared_lengths
        return aside + np.square(alpha), aside + np.square(1 - alpha)


def centre_and_spread(beta: Array) -> tuple[Array, Array]:
    centre, spread = beta.mean(axis=0), beta.std(axis=0, ddof=1)
    # Where all are equally far from the axis, as with one gene, nobody stands out.
    return centre, np.where(spread > _NEGLIGIBLE * centre, spread, np.inf)


def held_out(alpha: Array, squared_distance: Array) -> Array:
    """Give alpha for the samples of the class at 0, from a centroid that leaves each one out.

    `squared_distance` is to their own centroid, in squared lengths of the axis. Leaving a sample
    out moves the centroid straight away from it, so nothing else is needed.
    """
    n_others = len(alpha) - 1
    if not n_others:
        return np.full(alpha.shape, np.nan)
    squared_length = 1 + (2 * alpha + squared_distance / n_others) / n_others
    along = (1 + 1 / n_others) * (alpha + squared_distance / n_others)
    # Found by subtraction, a length of zero keeps more rounding than the others do.
    return along / np.where(squared_length > _NEGLIGIBLE, squared_length, np.nan)


class TwoClasses(NamedTuple):
    """`genes` are the places of the sets' genes in `dataset`, and `by_gene` their values."""

    dataset: Dataset
    summary: GeneSummary
    match: Match
    labels: pd.Series
    levels: tuple[Any, Any]
    genes: NDArray[np.intp]
    by_gene: Array
    axes: Axes

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        gene_sets: Any,
        classes: Any,
        reference: Any,
        test: Any,
        sizes: SizeRange,
        n_threads: int,
    ) -> TwoClasses:
        labels = _by_sample(classes, dataset.samples)
        levels = find_level(labels, reference), find_level(labels, test)
        if levels[0] == levels[1]:
            raise ValueError(f"reference and test must be two classes, but both are {str(test)!r}")
        gene_sets = sets_for(gene_sets, dataset.gene_ids, sizes)
        gene_sets = without_signs(gene_sets, dataset.gene_ids, "a projection")
        dataset, summary = varying_genes(dataset, summarise(dataset, n_threads))
        match = match_sets(gene_sets, dataset, sizes)
        genes, members = compacted(match.members)
        used, sd = dataset.select(genes), summary.sd[genes]
        if (has_gap := summary.n_observed[genes] < used.n_samples).any():
            raise ValueError(
                f"a projection cannot use missing values, which these genes have: "
                f"{format_list(used.gene_ids[has_gap])}; drop or impute them"
            )
        # Two copies of the genes; the six matrices, and half as many again on the way to them.
        needed = 8 * used.n_samples * (2 * used.n_genes + 9 * len(match.gene_sets))
        require_memory(needed, f"projecting {counted(used.n_samples, 'sample')}")
        by_gene = used.by_gene(np.float64, n_threads)
        masks, bands = _masks(labels, levels), cached_slices(*by_gene.shape)
        origin, end = np.hstack(
            map_blocks(
                lambda band: [by_gene[band].compress(mask, axis=1).mean(axis=1) for mask in masks],
                bands,
                n_threads,
            )
        )
        axes = Axes(origin, sd, (end - origin) / sd, members, match.offsets)
        return cls(dataset, summary, match, labels, levels, genes, by_gene, axes)

    @property
    def masks(self) -> list[NDArray[np.bool_]]:
        return _masks(self.labels, self.levels)


def _masks(labels: pd.Series, levels: tuple[Any, Any]) -> list[NDArray[np.bool_]]:
    return [labels.isin([level]).to_numpy() for level in levels]


def _by_sample(classes: Any, samples: pd.DataFrame) -> pd.Series:
    ids = pd.Index(samples["sample_id"])
    if isinstance(classes, str):
        return sample_column(samples, classes).set_axis(ids)
    if isinstance(classes, pd.DataFrame) or not pd.api.types.is_list_like(classes):
        raise TypeError(
            f"classes must be a Series or a column's name, not {type(classes).__name__}"
        )
    labels = pd.Series(classes).rename(getattr(classes, "name", None) or "class")
    is_numbered = ids.tolist() in ([str(n + first) for n in range(len(ids))] for first in (0, 1))
    if has_ids(labels) or (isinstance(classes, pd.Series) and not is_numbered):
        labels = labels.iloc[places_by_id("classes", labels.index, ids.tolist(), "sample")]
    if len(labels) != len(ids):
        raise ValueError(f"classes has {len(labels)} values for {counted(len(ids), 'sample')}")
    return labels.set_axis(ids)
