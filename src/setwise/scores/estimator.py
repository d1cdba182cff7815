"""The scoring methods as a scikit-learn transformer."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import SizeRange
from setwise.docstrings import FITTING, SCORING, shared_args
from setwise.engine.workers import MEMORY_GB
from setwise.messages import format_list
from setwise.preprocess.baseline import Baseline, Reading
from setwise.preprocess.features_in import FeaturesIn
from setwise.preprocess.normalizing import MIN_CELLS
from setwise.scores.method_table import (
    METHOD_OPTIONS,
    OPTION_HELP,
    find_method,
    with_method_options,
)
from setwise.scores.reference import Reference
from setwise.scores.reference_file import load_reference, save_reference
from setwise.scores.result import PathwayScores
from setwise.scores.scorer import Scorer
from setwise.scores.walk import Walk


@shared_args(FITTING, SCORING, OPTION_HELP)
class PathwayScorer(FeaturesIn, TransformerMixin, BaseEstimator):
    """Score each sample against a reference cohort alone, so that no other sample changes it.

    X is anything that `gsva` takes, and one sample may be a Series. Genes are matched by name.
    The options are those of the method's function; None stands for its default.

    Args:
        method: The name of a scoring function, such as "gsva" or "ucell".

    Attributes:
        gene_sets_: The sets that are scored, each with the genes that are used.
        values_: How the values are read.
        feature_names_in_: The columns that `fit` got; for a cube or after `load`, the gene ids.
        n_features_in_: Their number.

    Example:
        >>> scorer = setwise.PathwayScorer(sets, "ssgsea").fit(values[:30])
        >>> scorer.transform(values[30:]).shape
        (10, 4)
    """

    @with_method_options
    def __init__(
        self,
        gene_sets: SetsOrNames,
        method: str = "gsva",
        *,
        min_size: int | None = 1,
        max_size: int | None = None,
        values: str | None = None,
        gene_ids: Any = None,
        layer: str | None = None,
        merge_genes: str | None = None,
        group: str | None = None,
        min_cells: int = MIN_CELLS,
        expression_filter: bool | str = True,
        n_threads: int | None = None,
        memory_gb: float = MEMORY_GB,
        **options: Any,
    ) -> None:
        if unknown := [name for name in options if name not in METHOD_OPTIONS]:
            raise TypeError(f"PathwayScorer has no option {format_list(unknown)}")
        for name in METHOD_OPTIONS:
            setattr(self, name, options.get(name))
        self.gene_sets, self.method = gene_sets, method
        self.min_size, self.max_size = min_size, max_size
        self.values, self.gene_ids, self.layer = values, gene_ids, layer
        self.merge_genes, self.group, self.min_cells = merge_genes, group, min_cells
        self.expression_filter = expression_filter
        self.n_threads, self.memory_gb = n_threads, memory_gb

    def fit(self, X: Any, y: Any = None) -> PathwayScorer:
        """Keep the cohort's statistics.

        Args:
            X: The cohort's samples x genes.
            y: Not used.

        Returns:
            This scorer.

        Example:
            >>> scorer = setwise.PathwayScorer(sets).fit(values)
        """
        reading, sizes = (
            Reading.of(self, self.values, X),
            SizeRange.checked(self.min_size, self.max_size),
        )
        self.reference_ = Reference.fit(
            self._new_scorer(),
            reading,
            X,
            self.gene_sets,
            sizes,
            self.n_threads,
            self.memory_gb,
            is_declared=self.values is not None,
        )
        self.values_ = reading.values
        self._keep_columns(X)
        return self

    @property
    def _baseline(self) -> Baseline:
        return self.reference_.baseline

    @property
    def gene_sets_(self) -> Mapping[str, tuple[str, ...]]:
        return self.reference_.gene_sets

    @shared_args(FITTING)
    def transform(self, X: Any) -> NDArray[np.float64]:
        """Score new samples against the cohort.

        Returns:
            Samples x sets.

        Example:
            >>> scorer.transform(values[:2]).shape
            (2, 4)
        """
        return self.scores(X).scores.copy()

    @shared_args(FITTING)
    def scores(self, X: Any) -> PathwayScores:
        """Score new samples against the cohort, and tell how well they fit it.

        Returns:
            The scores with their record. Its `samples` gain `share_missing` of the reference's
            genes, the `share_outside` the cohort's range, and `is_outside`, which suggests other
            units or another platform.

        Example:
            >>> scorer.scores(values[:2]).samples["is_outside"].tolist()
            [False, False]
        """
        dataset = self._read(X)
        return self.reference_.score(dataset, self.n_threads, self.memory_gb)

    def explain(self, sample: Any, gene_set: str) -> Walk:
        """Show how one GSVA or ssGSEA score came about.

        Args:
            sample: One sample's values, such as a Series by gene id.
            gene_set: The set's name.

        Returns:
            The walk, with its leading-edge genes.

        Example:
            >>> scorer.explain(values.loc["s1"], "RAISED").score > 0
            True
        """
        dataset = self._read(sample)
        return self.reference_.walk(dataset, gene_set, self.memory_gb)

    @shared_args(FITTING)
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`.

        Returns:
            The sets' names.

        Example:
            >>> scorer.get_feature_names_out().tolist()
            ['RAISED', 'B', 'C', 'D']
        """
        check_is_fitted(self)
        return np.array(list(self.gene_sets_), dtype=object)

    @shared_args(FITTING)
    def save(self, path: str | os.PathLike[str], exact: bool = False) -> None:
        """Write one file of compressed JSON, with no sample's id and with the values blurred.

        Args:
            exact: Do not blur. The file then gives this scorer's scores to the last bit, and is
                patient data.

        Example:
            >>> scorer.save("cohort.json.gz")
        """
        save_reference(self, path, exact)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> PathwayScorer:
        """Load a scorer that `save` wrote.

        Args:
            path: The file.

        Returns:
            The scorer, ready for new samples.

        Example:
            >>> scorer.save("cohort.json.gz")
            >>> loaded = setwise.PathwayScorer.load("cohort.json.gz")
        """
        return load_reference(path)

    def _new_scorer(self) -> Scorer:
        return find_method(self.method).new_scorer(
            {name: getattr(self, name) for name in METHOD_OPTIONS}
        )

    def _read(self, X: Any) -> Dataset:
        check_is_fitted(self)
        return Reading.of(self, self.values_, X).dataset(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = find_method(self.method).allows_missing
        tags.input_tags.sparse = True
        return tags
