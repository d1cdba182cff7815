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

import setwise
from setwise.data.blocks import thread_count
from setwise.data.messages import counted
from setwise.data.options import choice, real_number, whole_number
from setwise.kernels.pairs import KINDS
from setwise.subtypes.ensemble import Training
from setwise.subtypes.forest import xgboost
from setwise.subtypes.gaps import IMPUTATIONS
from setwise.subtypes.inputs import as_labels, as_table, check_ids, panel_values
from setwise.subtypes.model import Judgement, Model, train
from setwise.subtypes.selection import Selection


class SubtypeClassifier(ClassifierMixin, BaseEstimator):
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
        self.model_: Model = train(table, codes, selection, training, rng)
        self.classes_ = classes
        return self

    @property
    def panel_(self) -> list[str]:
        return list(self.model_.ensemble.features.panel)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give calibrated samples x classes probabilities; NaN for a sample that gets no call."""
        return self._judge(self._read(X)[1]).probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the most probable class. Without a call it is None, or NaN among numbers."""
        return self._labels(self.predict_proba(X))

    def calls(self, X: Any) -> pd.DataFrame:
        """Give a row per sample.

        Its columns are the `call` and its `probability`; the `margin` over the next class; the
        `agreement`, which is the share of submodels that make the same call; `share_missing` of
        the panel; `is_unusual`, if its ranks lie farther out than 99% of the training samples';
        the `reason` if there is no call; and `p_` with each class.
        """
        ids, values = self._read(X)
        probabilities, votes, shares, reasons = self._judge(values)
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        agreement = votes[np.arange(len(votes)), probabilities.argmax(axis=1)]
        labels = self._labels(probabilities)
        columns = {
            "call": pd.Series(labels, dtype=object if labels.dtype == object else None),
            "probability": first,
            "margin": first - second,
            "agreement": np.where(reasons == "", agreement, np.nan),
            "share_missing": shares,
            "is_unusual": self.model_.is_unusual(values) & (reasons == ""),
            "reason": reasons,
            **{f"p_{label}": probabilities[:, place] for place, label in enumerate(self.classes_)},
        }
        return pd.DataFrame(columns).set_axis(ids.rename("sample_id"))

    def explain(self, sample: Any) -> pd.DataFrame:
        """Give the pairs, bins and set differences that decided one sample's call, strongest first.

        `kind` is "pair", "bin" or "sets". `value` is the feature (for "A > B", 1 if so and 0 if
        not), and `weight` what it added to the log-odds of the call against the next class.
        `.attrs` names those two classes.
        """
        _, values = self._read(sample)
        if len(values) != 1:
            raise ValueError(f"explain takes one sample, not {counted(len(values), 'sample')}")
        probabilities, _, shares, reasons = self._judge(values)
        if reasons[0]:
            raise ValueError(f"the sample has no call to explain: {reasons[0]}")
        ensemble = self.model_.ensemble
        first, second = np.argsort(-probabilities[0], kind="stable")[:2]
        features, shape = ensemble.inputs(values)[0], (ensemble.n_submodels, ensemble.n_classes, -1)
        credit = ensemble.forest.contributions(features, shape[0] * shape[1])
        by_class = credit.reshape(shape).mean(axis=0) * self.model_.calibration.scale(shares)
        kinds = np.array(KINDS)[ensemble.features.definitions[ensemble.used, 0]]
        table = pd.DataFrame(
            {
                "kind": kinds,
                "value": features.astype(float),
                "weight": by_class[first] - by_class[second],
            },
            pd.Index(ensemble.features.names(), name="feature")[ensemble.used],
        )
        table = table[table["weight"] != 0].sort_values("weight", key=abs, ascending=False)
        table.attrs = {"call": self.classes_[first], "against": self.classes_[second]}
        return table

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file of compressed JSON, which holds no sample's values."""
        setwise.save_model(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "SubtypeClassifier":
        return setwise.load_model(path)

    def _read(self, X: Any) -> tuple[pd.Index, NDArray[np.float64]]:
        check_is_fitted(self)
        table = as_table(self, X, is_fitting=False)
        if not len(table):
            raise ValueError("there is no sample to call")
        check_ids(table, self.panel_)
        return table.index, panel_values(table, self.panel_)

    def _judge(self, values: NDArray[np.float64]) -> Judgement:
        max_missing = real_number("max_missing", self.max_missing, most=1)
        return self.model_.judge(values, max_missing, thread_count(self.n_threads))

    def _labels(self, probabilities: NDArray[np.float64]) -> NDArray[Any]:
        labels, has_call = self.classes_[probabilities.argmax(axis=1)], probabilities[:, 0] >= 0
        if not has_call.all():
            labels = labels.astype(float if labels.dtype.kind in "iuf" else object)
            labels[~has_call] = None
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        # scikit-learn's test of accuracy has two features, whose ranking is a single bit.
        tags.classifier_tags.poor_score = True
        return tags
