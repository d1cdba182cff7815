"""Counts by group, sample and gene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import as_gene_ids, as_matrix, sample_table
from setwise.data.dataset import Dataset
from setwise.data.samples import joined_samples, joined_table, places_by_id
from setwise.engine.sparse_structure import is_sparse
from setwise.messages import counted, format_list
from setwise.validation import repeated_ids

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """Counts of each gene in each sample, for one group (bulk) or several (cell types).

    Build one with `from_bulk`, `from_cells` or `from_anndata`.

    Attributes:
        counts: Groups x samples x genes, read-only. Integers, unless the counts were estimated.
        groups: The groups' names.
        samples: A row per sample: `sample_id`, then its annotations.
        features: A row per gene: `feature_id`, then its annotations, such as `symbol`.
        n_cells: Groups x samples: how many cells were summed. None for bulk counts.

    Example:
        >>> cube = setwise.Cube.from_bulk(counts, samples)
        >>> cube.counts.shape
        (1, 40, 300)
    """

    counts: NDArray[Any]
    groups: tuple[str, ...]
    samples: pd.DataFrame
    features: pd.DataFrame
    n_cells: NDArray[np.int64] | None = None

    def __post_init__(self) -> None:
        shape = len(self.groups), len(self.samples), len(self.features)
        for name, expected in (("counts", shape), ("n_cells", shape[:2])):
            if getattr(self, name) is not None:
                array = np.asarray(getattr(self, name)).view()
                if array.shape != expected:
                    raise ValueError(f"{name} has shape {array.shape}, but the tables {expected}")
                array.flags.writeable = False
                object.__setattr__(self, name, array)

    @classmethod
    def from_bulk(
        cls,
        counts: pd.DataFrame,
        samples: pd.DataFrame | None = None,
        features: pd.DataFrame | None = None,
        *,
        group: str = "bulk",
    ) -> Cube:
        """Make a cube of one group.

        Args:
            counts: Samples x genes. Estimated counts may be fractional.
            samples: A table with a `sample_id` column, or indexed by it. It is joined by id, and
                rows for other samples are ignored.
            features: The same for genes, with `feature_id`.
            group: The name of the one group.

        Returns:
            The cube.

        Example:
            >>> setwise.Cube.from_bulk(counts, samples, group="liver").groups
            ('liver',)
        """
        if not isinstance(counts, pd.DataFrame):
            raise TypeError(
                f"counts must be a samples x genes DataFrame, not {type(counts).__name__}"
            )
        values = checked_counts(as_matrix(counts), counts.index)
        table = sample_table(counts.index, values.shape)
        if samples is not None:
            if "sample_id" in samples and counts.columns.isin(samples["sample_id"]).all():
                raise ValueError("the counts have samples in columns; pass counts.T")
            table = joined_samples(samples, table["sample_id"].tolist())
        genes = pd.DataFrame({"feature_id": as_gene_ids(counts.columns, values.shape)})
        if features is not None:
            genes = joined_table(features, genes["feature_id"].tolist(), "feature_id", "gene")
        return cls(values[None], (group,), table, genes)

    @classmethod
    def from_cells(
        cls,
        adata: "AnnData",
        *,
        sample: str | Sequence[str],
        group: str | None = None,
        where: Mapping[str, Any] | None = None,
        layer: str | None = None,
        n_threads: int | None = None,
    ) -> Cube:
        """Sum the counts of each sample's cells in each group.

        Cells without a sample or a group are left out, with a warning. The `obs` columns that are
        constant within every sample go to the sample table, and `var` to the features table.

        Args:
            adata: Cells x genes, read in blocks: dense or sparse; in memory, backed or in Dask.
            sample: The column of `obs` that names each cell's sample, or several, such as donor
                and condition.
            group: The column that names its cell type. Without one, the only group is "all".
            where: Sum only some cells, as in `{"tissue": "liver"}`.
            layer: The layer with the raw counts, if they are not in `X`.
            n_threads: By default numba's setting, which is all cores.

        Returns:
            The cube, with its `n_cells`.

        Raises:
            ValueError: The values are not whole numbers of at least 0.
            KeyError: There is no such column or layer.

        Example:
            >>> setwise.Cube.from_cells(cells, sample="donor", group="treatment").counts.shape
            (2, 20, 300)
        """
        from setwise.data.pseudobulk import sum_cells

        return sum_cells(adata, sample, group, where, layer, n_threads)

    @classmethod
    def from_anndata(cls, adata: "AnnData") -> Cube:
        """Undo `to_anndata`.

        Args:
            adata: A row per group and sample, as `to_anndata` gives.

        Returns:
            The cube.

        Example:
            >>> setwise.Cube.from_anndata(cube.to_anndata()).groups
            ('bulk',)
        """
        from setwise.data.cube_format import cube_from_anndata

        return cube_from_anndata(adata)

    def to_anndata(self) -> "AnnData":
        """Give the cube in the form in which it is saved.

        Returns:
            An AnnData with a row per group and sample.

        Example:
            >>> cube.to_anndata().shape
            (40, 300)
        """
        from setwise.data.cube_format import cube_to_anndata

        return cube_to_anndata(self)

    def select(self, groups: Any = None, samples: Any = None) -> Cube:
        """Keep some groups and samples.

        Args:
            groups: A name, a list of names or a mask. By default all.
            samples: The same for sample ids.

        Returns:
            A new cube.

        Example:
            >>> cube.select(samples=["s0", "s1"]).counts.shape
            (1, 2, 300)
        """
        in_groups = _places("group", groups, pd.Index(self.groups))
        in_samples = _places("sample", samples, pd.Index(self.samples["sample_id"]))
        cells = np.ix_(in_groups, in_samples)
        return replace(
            self,
            counts=self.counts[cells],
            groups=tuple(self.groups[place] for place in in_groups),
            samples=self.samples.iloc[in_samples].reset_index(drop=True),
            n_cells=None if self.n_cells is None else self.n_cells[cells],
        )

    def to_dataset(self) -> Dataset:
        """Give all groups, with a row per group and sample.

        :meta private:
        """
        ids = as_gene_ids(self.features["feature_id"], (1, len(self.features)))
        own = {"features": self.features, "groups": self.groups, "n_cells": self.n_cells}
        counts = self.counts.reshape(-1, len(ids))
        return Dataset.of(counts, ids, self.samples, is_cells=False, **own)

    def to_frame(self, group: str | None = None) -> pd.DataFrame:
        """Give a copy of one group's counts.

        Args:
            group: Its name, if the cube has several.

        Returns:
            Samples x genes.

        Example:
            >>> cube.to_frame().shape
            (40, 300)
        """
        return pd.DataFrame(
            self.counts[group_place(self.groups, group)],
            pd.Index(self.samples["sample_id"]),
            pd.Index(self.features["feature_id"]),
            copy=True,
        )

    def __repr__(self) -> str:
        sizes = map(counted, self.counts.shape, ("group", "sample", "gene"), strict=True)
        cells = "" if self.n_cells is None else f", from {counted(self.n_cells.sum(), 'cell')}"
        return (
            f"Cube: {' x '.join(sizes)}{cells}\n  groups: {format_list(self.groups, 12)}\n"
            f"  samples: {format_list(self.samples, 12)}\n  features: "
            f"{format_list(self.features, 12)}"
        )


def group_place(groups: Sequence[str], group: str | None) -> int:
    """Find a group on a cube's first axis. The only group need not be named."""
    if group is None and len(groups) > 1:
        raise ValueError(
            f"the cube has several groups, so name one (--group): {format_list(groups, 12)}"
        )
    return int(_places("group", [groups[0] if group is None else group], groups)[0])


def checked_counts(values: Any, sample_ids: pd.Index) -> NDArray[Any]:
    """Give a dense copy, as integers if all are whole."""
    values = values.toarray() if is_sparse(values) else values
    is_odd = ~((values.min(axis=1) >= 0) & (values.max(axis=1) < 2**53))
    if is_odd.any():
        raise ValueError(
            "counts cannot be negative, missing or infinite, as they are in the samples "
            f"{format_list(sample_ids[is_odd])}; log values are scored directly, without a cube"
        )
    is_whole = values.dtype.kind in "iu" or (values == np.floor(values)).all()
    return values.astype(np.int64 if is_whole else np.float64, order="C")


def _places(noun: str, chosen: Any, names: Any) -> NDArray[np.intp]:
    if chosen is None:
        return np.arange(len(names))
    listed = np.asarray(chosen if pd.api.types.is_list_like(chosen) else [chosen])
    if listed.dtype == bool:
        if len(listed) != len(names):
            raise ValueError(f"the mask has {len(listed)} values for {counted(len(names), noun)}")
        if isinstance(chosen, pd.Series):
            # A mask made from the sample table is labelled by its row numbers.
            labels = names if chosen.index.isin(names).any() else range(len(names))
            listed = listed[places_by_id("the mask", chosen.index, labels, noun)]
        places = np.flatnonzero(listed)
    else:
        wanted = listed.astype(str)
        if repeated := repeated_ids(wanted):
            raise ValueError(f"a {noun} is selected twice: {format_list(repeated)}")
        places = pd.Index(names).get_indexer(wanted)
        if (places < 0).any():
            raise KeyError(
                f"the cube has no {noun} {format_list(wanted[places < 0])}; it has "
                f"{format_list(names, 12)}"
            )
    if not len(places):
        raise ValueError(f"the selection holds no {noun}")
    return places
