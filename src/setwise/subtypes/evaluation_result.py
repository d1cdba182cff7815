"""Calls beside the true labels, and the metrics that follow, each with its 95% interval."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from setwise.kernels.pairs import Array
from setwise.messages import counted
from setwise.subtypes.pairs import Codes

_TAILS = (0.025, 0.975)
_DRAWS = 2000
NO_CALL = "(no call)"
_PROBABILITY_BINS = 10


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float


_UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def proportion(outcomes: NDArray[Any]) -> Estimate:
    """The mean of one outcome per sample, from 0 to 1, with Wilson's interval."""
    if not len(outcomes):
        return _UNDEFINED
    share, pull = float(outcomes.mean()), special.ndtri(_TAILS[1]) ** 2 / len(outcomes)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return _around(share, (share + pull / 2 + np.array([-reach, reach])) / (1 + pull))


def balanced_accuracy(is_right: NDArray[np.bool_], truth: Codes) -> Estimate:
    """The mean recall of the classes that occur.

    The recalls' Wilson intervals are combined as variances are. A bootstrap would take three
    right calls out of three for certainty.
    """
    recalls = np.array([proportion(is_right[truth == code]) for code in np.unique(truth)])
    mean = recalls[:, 0].mean()
    below, above = np.linalg.norm(recalls[:, 1:] - recalls[:, :1], axis=0) / len(recalls)
    return _around(mean, np.array([mean - below, mean + above]))


def areas_under_roc(probabilities: Array, truth: Codes) -> tuple[list[Estimate], Estimate]:
    """Give each class's AUC against the rest, and their mean, with a stratified bootstrap."""
    members = {code: np.flatnonzero(truth == code) for code in np.unique(truth)}
    by_class = [_UNDEFINED] * probabilities.shape[1]
    if len(members) < 2:
        return by_class, _UNDEFINED
    levels = {code: np.unique(probabilities[:, code], return_inverse=True)[1] for code in members}

    def areas(rows: NDArray[np.intp]) -> list[float]:
        return [_area(ranks[rows], truth[rows] == code) for code, ranks in levels.items()]

    rng = np.random.default_rng(0)
    resamples = (
        np.concatenate([own[rng.integers(len(own), size=len(own))] for own in members.values()])
        for _ in range(_DRAWS)
    )
    observed, draws = areas(np.arange(len(truth))), np.array(list(map(areas, resamples)))
    for code, area, drawn in zip(members, observed, draws.T, strict=True):
        by_class[code] = _around(area, np.quantile(drawn, _TAILS))
    return by_class, _around(np.mean(observed), np.quantile(draws.mean(axis=1), _TAILS))


def _area(ranks: NDArray[np.intp], is_member: NDArray[np.bool_]) -> float:
    """The chance that a member outranks another sample. A tie counts half."""
    members, others = np.bincount(ranks, is_member), np.bincount(ranks, ~is_member)
    return (members * (others.cumsum() - others / 2)).sum() / (members.sum() * others.sum())


def _around(estimate: Any, ends: Array) -> Estimate:
    low, high = np.clip(ends, 0, 1)
    return Estimate(float(estimate), float(min(low, estimate)), float(max(high, estimate)))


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

    Example:
        >>> evaluation.confusion.to_numpy().tolist()
        [[10, 0], [0, 10]]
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
        """Give the calls as a table.

        Returns:
            The calls, led by each sample's cohort, true label and whether the call is right.

        Example:
            >>> len(evaluation.to_frame())
            20
        """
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
