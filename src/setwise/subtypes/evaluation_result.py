"""Calls beside the true labels, and what follows from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from setwise.messages import counted
from setwise.subtypes.evaluation_metrics import (
    Estimate,
    areas_under_roc,
    balanced_accuracy,
    proportion,
)
from setwise.subtypes.selection import Codes

NO_CALL = "(no call)"
_PROBABILITY_BINS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well samples that a model did not train on were called.

    A sample without a call counts as wrong, and in an AUC as giving every class the same
    probability. `low` and `high` bound 95% intervals, which take the samples as independent.

    Attributes:
        calls: The table of `SubtypeClassifier.calls`.
        truth: Each sample's label, in the same order.
        classes: The model's labels, then any true label that it does not know.
        cohorts: Each sample's cohort, if they were given.
    """

    calls: pd.DataFrame
    truth: pd.Series
    classes: list[Any]
    cohorts: pd.Series | None = None

    @cached_property
    def has_call(self) -> pd.Series:
        return self.calls["call"].notna().rename("has_call")

    @cached_property
    def is_right(self) -> pd.Series:
        return pd.Series(self._called == self._true, self.calls.index, name="is_right")

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Samples x classes, as the AUC uses them. A class that a model does not know has 0."""
        columns = [f"p_{label}" for label in self.classes]
        known = self.calls.reindex(columns=columns).fillna(0.0).set_axis(self.classes, axis=1)
        return known.where(self.has_call, 1 / len(self.classes), axis=0)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """`estimate`, `low` and `high` for each metric.

        They are `accuracy`, `balanced_accuracy` (the mean recall), `auc` (the mean of each class
        against the rest), `share_called` and `accuracy_of_calls` (of those that have a call).
        """
        is_right, has_call = self.is_right.to_numpy(), self.has_call.to_numpy()
        rows = {
            "accuracy": proportion(is_right),
            "balanced_accuracy": balanced_accuracy(is_right, self._true),
            "auc": self._areas[1],
            "share_called": proportion(has_call),
            "accuracy_of_calls": proportion(is_right[has_call]),
        }
        return pd.DataFrame(rows.values(), pd.Index(rows, name="metric"))

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Counts of true labels (rows) by calls. A last column holds no-calls, if there are any."""
        n_classes = len(self.classes)
        counts = np.zeros((n_classes, n_classes + 1), int)
        np.add.at(counts, (self._true, self._called), 1)
        calls = pd.Index([*self.classes, NO_CALL], name="call")
        table = pd.DataFrame(counts, pd.Index(self.classes, name="truth"), calls)
        return table.iloc[:, :-1] if self.has_call.all() else table

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """`n_samples`, and `recall`, `precision` and `auc`, each with its `_low` and `_high`."""
        is_right = self.is_right.to_numpy()
        rows = [
            {
                "n_samples": np.count_nonzero(self._true == code),
                **_columns("recall", proportion(is_right[self._true == code])),
                **_columns("precision", proportion(is_right[self._called == code])),
                **_columns("auc", area),
            }
            for code, area in enumerate(self._areas[0])
        ]
        return pd.DataFrame(rows, pd.Index(self.classes, name="class"))

    @cached_property
    def by_cohort(self) -> pd.DataFrame | None:
        """`n_samples`, `n_called`, `accuracy`, `low` and `high`; None without cohorts."""
        if self.cohorts is None:
            return None
        cohorts = self.cohorts.to_numpy()
        table = _accuracies(self.is_right, cohorts).rename_axis("cohort")
        table.insert(1, "n_called", self.has_call.groupby(cohorts).sum())
        return table

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The calls in bins of 0.1: `n_samples`, mean `probability`, `accuracy`, `low`, `high`."""
        stated = self.calls["probability"][self.has_call]
        bins = np.minimum(stated.to_numpy() * _PROBABILITY_BINS, _PROBABILITY_BINS - 1).astype(int)
        table = _accuracies(self.is_right[self.has_call], bins)
        table.insert(1, "probability", stated.groupby(bins).mean())
        return table.reset_index(drop=True)

    def to_frame(self) -> pd.DataFrame:
        """Give the calls, led by each sample's cohort, true label and whether the call is right."""
        known = [self.cohorts, self.truth, self.is_right]
        return pd.concat([*(column for column in known if column is not None), self.calls], axis=1)

    def __repr__(self) -> str:
        accuracy = "accuracy {:.3f} ({:.3f} to {:.3f})".format(*proportion(self.is_right.values))
        return (
            f"<Evaluation: {accuracy} in {counted(len(self.calls), 'sample')}, "
            f"{(~self.has_call).sum():,} without a call>"
        )

    @cached_property
    def _true(self) -> Codes:
        return self._codes(self.truth)

    @cached_property
    def _called(self) -> Codes:
        return self._codes(self.calls["call"])

    def _codes(self, labels: pd.Series) -> Codes:
        """Give places among the classes, and -1 for no call."""
        return pd.Index(self.classes, dtype=object).get_indexer(labels.astype(object))

    @cached_property
    def _areas(self) -> tuple[list[Estimate], Estimate]:
        return areas_under_roc(self.probabilities.to_numpy(), self._true)


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def _accuracies(is_right: pd.Series, keys: Any) -> pd.DataFrame:
    rows = {key: (len(own), *proportion(own.to_numpy())) for key, own in is_right.groupby(keys)}
    return pd.DataFrame(rows.values(), list(rows), ["n_samples", "accuracy", "low", "high"])
