"""The subtype classifier, for scikit-learn."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from setwise.engine.blocks import thread_count
from setwise.subtypes.caller import Caller
from setwise.subtypes.ensemble import Training
from setwise.subtypes.forest import xgboost
from setwise.subtypes.gaps import IMPUTATIONS
from setwise.subtypes.inputs import as_labels, as_table
from setwise.subtypes.model import train
from setwise.subtypes.model_file import load_model, save_model
from setwise.subtypes.selection import Selection
from setwise.validation import choice, real_number, whole_number


class SubtypeClassifier(Caller, ClassifierMixin, BaseEstimator):
    """Call one sample's subtype from its own ranking of a few genes, on any platform.

    An ensemble of XGBoost models on the features of `TSPFeatures`, which describes the first five
    arguments. X is a samples x genes DataFrame, matched by name; one sample may be a Series.
    NaN and absent columns are missing genes.

    Args:
        breaks: Finer bins than quartiles by default, which called more samples right.
        n_submodels: Each is fitted on a stratified 70% of the samples, and stopped by the rest.
        n_copies: Extra copies of each sample, with genes masked and shifted, to train on.
        max_rounds: The most rounds of boosting for a submodel.
        impute: How missing genes are estimated: by "regression" on the other genes' ranks, by
            "tree", by a "uniform" draw between the sample's extremes, or "none".
        max_missing: A sample that lacks a greater share of the panel gets no call.
        random_state: It fixes the model, at any number of threads.
        n_threads: By default numba's setting, which is all cores.

    Attributes:
        classes_: The labels, in the order of the probabilities.
        panel_: The genes that are read.
    """

    def __init__(
        self,
        gene_sets: Mapping[str, Iterable[str]] | None = None,
        *,
        genes: Sequence[str] | None = None,
        max_genes: int = 50,
        breaks: Sequence[float] | int = 32,
        ptail: float = 0.5,
        n_submodels: int = 20,
        n_copies: int = 8,
        max_rounds: int = 150,
        impute: str = "regression",
        max_missing: float = 0.5,
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.gene_sets = gene_sets
        self.genes = genes
        self.max_genes = max_genes
        self.breaks = breaks
        self.ptail = ptail
        self.n_submodels = n_submodels
        self.n_copies = n_copies
        self.max_rounds = max_rounds
        self.impute = impute
        self.max_missing = max_missing
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any) -> "SubtypeClassifier":
        """Train on labels of any text or numbers. A Series is joined to the samples by id."""
        selection = Selection.of(self)
        training = Training(
            whole_number("n_submodels", self.n_submodels, 1),
            whole_number("n_copies", self.n_copies, 0),
            whole_number("max_rounds", self.max_rounds, 1),
            choice("impute", self.impute or "none", IMPUTATIONS),
            thread_count(self.n_threads),
        )
        real_number("max_missing", self.max_missing, most=1)
        xgboost()
        table = as_table(self, X, is_fitting=True)
        classes, codes = as_labels(y, table)
        if len(classes) < 2:
            raise ValueError(f"training needs two classes, but there is one class: {classes[0]}")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self.model_ = train(table, codes, selection, training, rng)
        self.classes_ = classes
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file of compressed JSON, which holds no sample's values."""
        save_model(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "SubtypeClassifier":
        return load_model(path)

    def _read(self, X: Any) -> tuple[pd.Index, NDArray[np.float64]]:
        check_is_fitted(self)
        return super()._read(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        # scikit-learn's test of accuracy has two features, whose ranking is a single bit.
        tags.classifier_tags.poor_score = True
        return tags
