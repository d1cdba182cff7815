"""Finding two classes among the samples, and each set's axis between them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.matching import Match, SizeRange, compacted, match_sets
from setwise.data.samples import find_level, has_ids, places_by_id, sample_column
from setwise.data.summary import GeneSummary, summarise, varying_genes
from setwise.engine.memory import require_memory
from setwise.kernels.axis import Array
from setwise.messages import counted, format_list
from setwise.projection.axes import Axes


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
    ) -> "TwoClasses":
        labels = _by_sample(classes, dataset.samples)
        levels = find_level(labels, reference), find_level(labels, test)
        if levels[0] == levels[1]:
            raise ValueError(f"reference and test must be two classes, but both are {str(test)!r}")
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
        origin, end = (by_gene.mean(axis=1, where=mask) for mask in _masks(labels, levels))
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
