"""The subtype classifier and its features, as scikit-learn estimators."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from setwise.data.gene_sets import GeneSets, SetsOrNames
from setwise.docstrings import FITTING, LABELLED, PANEL, shared_args
from setwise.engine.blocks import thread_count
from setwise.subtypes.ensemble import Training
from setwise.subtypes.forest import xgboost
from setwise.subtypes.imputation import IMPUTATIONS
from setwise.subtypes.inputs import (
    as_cohorts,
    as_labels,
    as_table,
    check_ids,
    panel_values,
    with_named_sets,
    with_panel_ids,
)
from setwise.subtypes.model import MAX_MISSING, Model
from setwise.subtypes.model_file import load_model, save_model
from setwise.subtypes.pairs import QUARTILES, Selection
from setwise.subtypes.training import train
from setwise.validation import choice, real_number, whole_number


def _species_of(sets: Any) -> str | None:
    return sets.collections[0].species if isinstance(sets, GeneSets) and sets.collections else None


@shared_args(PANEL)
class SubtypeClassifier(ClassifierMixin, BaseEstimator):
    """Call one sample's subtype from its own ranking of a few genes.

    An ensemble of XGBoost models on the features of `TSPFeatures`.
    X is a samples x genes DataFrame, matched by name; one sample may be a Series.
    NaN and absent columns are missing genes.

    Args:
        breaks: The number of bins for a sample's values, or the quantiles at which they are cut.
            The default, finer than quartiles, called more samples right.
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

    Example:
        >>> model = setwise.SubtypeClassifier(genes=genes[5:15], n_submodels=2, n_copies=1)
        >>> model.fit(values[:20], treatment[:20]).predict(values[20:22]).tolist()
        ['control', 'drug']
    """

    def __init__(
        self,
        gene_sets: SetsOrNames | None = None,
        *,
        genes: Sequence[str] | None = None,
        max_genes: int = 50,
        breaks: Sequence[float] | int = 32,
        ptail: float = 0.5,
        n_submodels: int = 20,
        n_copies: int = 8,
        max_rounds: int = 150,
        impute: str = "regression",
        max_missing: float = MAX_MISSING,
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

    @shared_args(LABELLED)
    def fit(self, X: Any, y: Any, cohorts: Any = None) -> SubtypeClassifier:
        """Train on labelled samples.

        Args:
            cohorts: Each sample's cohort. With them, the probabilities are those of a new cohort,
                and the model can be localized. The calls are the same.

        Returns:
            This classifier.

        Example:
            >>> model.fit(values[:20], treatment[:20]).classes_.tolist()
            ['control', 'drug']
        """
        training = Training(
            whole_number("n_submodels", self.n_submodels, 1),
            whole_number("n_copies", self.n_copies, 0),
            whole_number("max_rounds", self.max_rounds, 1),
            choice("impute", self.impute or "none", IMPUTATIONS),
            thread_count(self.n_threads),
        )
        real_number("max_missing", self.max_missing, most=1)
        xgboost()
        table, sets = with_named_sets(as_table(self, X, is_fitting=True), self.gene_sets)
        selection = Selection.of(self, sets)
        classes, codes = as_labels(y, table)
        if len(classes) < 2:
            raise ValueError(f"training needs two classes, but there is one class: {classes[0]}")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        groups = None if cohorts is None else pd.factorize(as_cohorts(cohorts, table))[0]
        model = train(table, classes, codes, groups, selection, training, rng)
        collections = sets.collections if isinstance(sets, GeneSets) else ()
        self.model_ = replace(model, species=_species_of(sets), collections=collections)
        self.classes_ = classes
        return self

    def localize(self, X: Any) -> SubtypeClassifier:
        """Fit a model that was trained with `cohorts` to one laboratory.

        It also reads how far each gene lies from the local mean, so later samples must be
        normalised as these were. It keeps each gene's mean and spread, and no sample's values.

        Args:
            X: The laboratory's unlabelled samples x genes: 5 at least, best 20.

        Returns:
            A new classifier.

        Example:
            >>> model = model.fit(values[:30], treatment[:30], samples["study"][:30].tolist())
            >>> model.localize(values[30:38]).predict(values[38:]).tolist()
            ['control', 'drug']
        """
        model = self._trained().localize(as_table(self, X, is_fitting=False))
        localized = copy(self)
        localized.model_ = model
        return localized

    @property
    def panel_(self) -> list[str]:
        return self.model_.panel

    @shared_args(LABELLED)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each class's calibrated probability.

        Returns:
            Samples x classes; NaN for a sample that gets no call.

        Example:
            >>> model.predict_proba(values[20:]).shape
            (20, 2)
        """
        return self._trained().probabilities(as_table(self, X, is_fitting=False))

    @shared_args(LABELLED)
    def predict(self, X: Any) -> NDArray[Any]:
        """Call each sample.

        Returns:
            The most probable classes. Without a call it is None, or NaN among numbers.

        Example:
            >>> model.predict(values[20:22]).tolist()
            ['control', 'drug']
        """
        return self._trained().predict(as_table(self, X, is_fitting=False))

    @shared_args(LABELLED)
    def calls(self, X: Any) -> pd.DataFrame:
        """Call each sample, and tell how sure the call is.

        Returns:
            A row per sample: the `call` and its `probability`; the `margin` over the next class;
            the `agreement`, which is the share of submodels that make the same call;
            `share_missing` of the panel; `is_unusual`, if its ranks lie farther out than 99% of the
            training samples' (once localized: if its levels lie that far from the local samples');
            the `reason` if there is no call; and `p_` with each class.

        Example:
            >>> model.calls(values[20:22])["call"].tolist()
            ['control', 'drug']
        """
        return self._trained().calls(as_table(self, X, is_fitting=False))

    def explain(self, sample: Any) -> pd.DataFrame:
        """Give the pairs, bins and set differences that decided one sample's call.

        Args:
            sample: Its values, as a Series by gene id or a table of one row.

        Returns:
            A row per feature, strongest first. `kind` is "pair", "bin" or "sets", and once
            localized also "level": a gene's distance from the local mean, in standard deviations.
            `value` is the feature (for "A > B", 1 if so and 0 if not), and `weight` what it added
            to the log-odds of the call against the next class. `.attrs` names those two classes,
            and gives `n_bins`.

        Example:
            >>> print(model.explain(values.loc["s21"]).attrs["call"])
            drug
        """
        return self._trained().explain(as_table(self, sample, is_fitting=False))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file of compressed JSON, which holds no sample's values.

        Args:
            path: The file to write.

        Example:
            >>> model.save("model.json.gz")
        """
        save_model(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> SubtypeClassifier:
        """Load a classifier that `save` wrote.

        Args:
            path: The file.

        Returns:
            The classifier, ready for new samples.

        Example:
            >>> model.save("model.json.gz")
            >>> loaded = setwise.SubtypeClassifier.load("model.json.gz")
        """
        return load_model(path)

    def _trained(self) -> Model:
        check_is_fitted(self)
        # These two options may be set after training.
        return replace(self.model_, max_missing=self.max_missing, n_threads=self.n_threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        # scikit-learn's test of accuracy has two features, whose ranking is a single bit.
        tags.classifier_tags.poor_score = True
        return tags


@shared_args(PANEL)
class TSPFeatures(TransformerMixin, BaseEstimator):
    """Turn each sample's own ranking of a panel of genes into features.

    They are each selected gene's bin; for every two of those, 1 if the first is higher; and for
    every two sets, the share of their pairs in which the first set's gene is higher. A feature of
    a missing gene is NaN. Genes are matched by name.

    Args:
        breaks: The quantiles, from 0 to 1, at which a sample's values are cut, or a number of bins.

    Attributes:
        panel_: The genes that are read.
        selected_: Those that have features.
        rank_differences_: Classes x panel: the other samples' mean rank of a bin less the class's.

    Example:
        >>> setwise.TSPFeatures(genes=genes[:4]).fit_transform(values).shape
        (40, 10)
    """

    def __init__(
        self,
        gene_sets: SetsOrNames | None = None,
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

    @shared_args(LABELLED)
    def fit(self, X: Any, y: Any = None) -> TSPFeatures:
        """Select the genes that get features.

        Args:
            y: Each sample's label. Without labels, every gene of the panel is selected.

        Returns:
            This transformer.

        Example:
            >>> features = setwise.TSPFeatures(genes=genes[5:15]).fit(values, treatment)
        """
        table, sets = with_named_sets(as_table(self, X, is_fitting=True), self.gene_sets)
        selection = Selection.of(self, sets)
        self._species = _species_of(sets)
        classes, codes = as_labels(np.zeros(len(table), int) if y is None else y, table)
        self._features, differences = selection.fit(table, codes)
        self.panel_, self.selected_ = list(self._features.panel), list(self._features.selected)
        self.rank_differences_ = pd.DataFrame(differences, classes, self.panel_)
        return self

    @shared_args(LABELLED)
    def transform(self, X: Any) -> NDArray[np.float32]:
        """Give the features of each sample.

        Returns:
            Samples x features.

        Example:
            >>> setwise.TSPFeatures(genes=genes[:4]).fit(values).transform(values[:2]).shape
            (2, 10)
        """
        values = self._read(X)[1]
        return self._features.compute(values)

    @shared_args(LABELLED)
    def bins(self, X: Any) -> pd.DataFrame:
        """Give the bins of the whole panel, selected or not.

        Returns:
            Samples x genes.

        Example:
            >>> setwise.TSPFeatures(genes=genes[:4]).fit(values).bins(values).shape
            (40, 4)
        """
        ids, values = self._read(X)
        everything = replace(self._features, selected=self.panel_)
        return pd.DataFrame(
            everything.compute(values, None, slice(len(self.panel_))), ids, self.panel_
        )

    @shared_args(FITTING)
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`.

        Returns:
            The features' names.

        Example:
            >>> setwise.TSPFeatures(genes=genes[:2]).fit(values).get_feature_names_out().tolist()
            ['bin(G0)', 'bin(G1)', 'G0 > G1']
        """
        check_is_fitted(self)
        return np.array(self._features.names(), dtype=object)

    def _read(self, X: Any) -> tuple[pd.Index, NDArray[np.float64]]:
        check_is_fitted(self)
        table = with_panel_ids(as_table(self, X, is_fitting=False), self.panel_, self._species)
        check_ids(table, self.panel_)
        return table.index, panel_values(table, self.panel_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
