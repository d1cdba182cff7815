"""What scikit-learn expects an estimator to tell of its input."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.preprocess.baseline import Baseline


class FeaturesIn:
    """The columns as `fit` got them, before any were renamed or merged.

    A cube has none, and a saved file keeps none: then they are the cohort's gene ids.
    """

    gene_ids: Any
    _columns: Any = None

    @property
    def _baseline(self) -> Baseline:
        raise NotImplementedError

    def _keep_columns(self, X: Any) -> None:
        listed = self.gene_ids if np.ndim(self.gene_ids) == 1 and hasattr(X, "shape") else None
        self._columns = getattr(X, "columns", getattr(X, "var_names", listed))

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        names = self._baseline.listed if self._columns is None else self._columns
        return np.array(["" if name is None else str(name) for name in names], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)
