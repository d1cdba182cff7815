"""Calling samples with a trained model. scikit-learn takes longer to import than that does."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.engine.blocks import thread_count
from setwise.kernels.pairs import KINDS
from setwise.messages import counted
from setwise.subtypes.inputs import as_table, check_ids, panel_values
from setwise.subtypes.model import Judgement, Model
from setwise.validation import real_number


class Caller:
    """The part of `SubtypeClassifier` that a trained model needs."""

    model_: Model
    classes_: NDArray[Any]

    def __init__(self, max_missing: float, n_threads: int | None) -> None:
        self.max_missing, self.n_threads = max_missing, n_threads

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
            ensemble.used_names.copy(),
        )
        table = table[table["weight"] != 0].sort_values("weight", key=abs, ascending=False)
        table.attrs = {"call": self.classes_[first], "against": self.classes_[second]}
        return table

    def _read(self, X: Any) -> tuple[pd.Index, NDArray[np.float64]]:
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
