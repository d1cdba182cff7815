"""The features as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from setwise.subtypes.inputs import as_labels, as_table, check_ids, panel_values
from setwise.subtypes.pairs import QUARTILES
from setwise.subtypes.selection import Selection


class TSPFeatures(TransformerMixin, BaseEstimator):
    """Turn each sample's own ranking of a panel of genes into features.

    They are each selected gene's bin; for every two of those, 1 if the first is higher; and for
    every two sets, the share of their pairs in which the first set's gene is higher. A feature of
    a missing gene is NaN. Genes are matched by name.

    Args:
        gene_sets: Up to 50 sets, whose genes are the panel.
        genes: Another panel. The limit is 300 genes.
        max_genes: With neither, so many genes are chosen from the training data.
        breaks: The quantiles, from 0 to 1, at which a sample's values are cut, or a number of bins.
        ptail: For each class, select this share of the genes from each end of the rank differences.

    Attributes:
        panel_: The genes that are read.
        selected_: Those that have features.
        rank_differences_: Classes x panel: the other samples' mean rank of a bin less the class's.
    """

    def __init__(
        self,
        gene_sets: Mapping[str, Iterable[str]] | None = None,
        *,
        genes: Sequence[str] | None = None,
        max_genes: int = 50,
        breaks: Sequence[float] | int = QUARTILES,
        ptail: float = 0.5,
    ) -> None:
        self.gene_sets = gene_sets
        self.genes = genes
        self.max_genes = max_genes
        self.breaks = breaks
        self.ptail = ptail

    def fit(self, X: Any, y: Any = None) -> "TSPFeatures":
        """Without labels, every gene of the panel is selected."""
        selection, table = Selection.of(self), as_table(self, X, is_fitting=True)
        classes, codes = as_labels(np.zeros(len(table), int) if y is None else y, table)
        self._features, differences = selection.fit(table, codes)
        self.panel_, self.selected_ = list(self._features.panel), list(self._features.selected)
        self.rank_differences_ = pd.DataFrame(differences, classes, self.panel_)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        values = self._read(X)[1]
        return self._features.compute(values)

    def bins(self, X: Any) -> pd.DataFrame:
        """Give the bins of the whole panel, selected or not."""
        ids, values = self._read(X)
        everything = replace(self._features, selected=self.panel_)
        return pd.DataFrame(
            everything.compute(values, None, slice(len(self.panel_))), ids, self.panel_
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self._features.names(), dtype=object)

    def _read(self, X: Any) -> tuple[pd.Index, NDArray[np.float64]]:
        check_is_fitted(self)
        table = as_table(self, X, is_fitting=False)
        check_ids(table, self.panel_)
        return table.index, panel_values(table, self.panel_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
