"""A trained model: its training, its calibration and its calls.

scikit-learn takes longer to import than calling samples does, so it is not imported here.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from setwise.data.gene_sets import Edition
from setwise.engine.blocks import thread_count
from setwise.kernels.pairs import KINDS, Array
from setwise.messages import counted, format_list, note
from setwise.subtypes.ensemble import Ensemble, Training, stratified_positions
from setwise.subtypes.imputation import RankModel, masked
from setwise.subtypes.inputs import check_ids, named_table, panel_values, with_panel_ids
from setwise.subtypes.pairs import Codes, Selection
from setwise.validation import real_number

# The weight, in samples, of the prior that the logits are right as they are.
_PRIOR = 2.0
MAX_MISSING = 0.5
_FOLDS, _SUBMODELS_PER_FOLD = 5, 2
_USUAL_SHARE = 0.99


@dataclass(frozen=True, eq=False)
class Calibration:
    """Logits are scaled by exp(sharpness[0] + sharpness[1] * the share missing), then shifted."""

    sharpness: Array
    shifts: Array

    @classmethod
    def fit(cls, logits: Array, shares: Array, codes: Codes, n_samples: int) -> "Calibration":
        """The rows, which may include copies, stand for `n_samples` samples."""
        from scipy.optimize import minimize

        n_rows, n_classes = logits.shape
        # Platt's soft targets keep a few separable samples from giving certainty.
        targets = (np.eye(n_classes)[codes] * n_samples + 1 / n_classes) / (n_samples + 1)
        weight = n_samples / max(n_rows, 1)

        def loss(parameters: Array) -> tuple[float, Array]:
            scaled = logits * np.exp(parameters[0] + parameters[1] * shares)[:, None]
            logs = special.log_softmax(scaled + parameters[2:], axis=1)
            errors = np.exp(logs) - targets
            by_row = (errors * scaled).sum(axis=1)
            slope = np.r_[by_row.sum(), (by_row * shares).sum(), errors.sum(axis=0)]
            value = -weight * (targets * logs).sum() + _PRIOR * (parameters**2).sum() / 2
            return value, weight * slope + _PRIOR * parameters

        best = minimize(loss, np.zeros(2 + n_classes), jac=True, method="L-BFGS-B").x
        return cls(best[:2], best[2:])

    def scale(self, shares: Array) -> Array:
        return np.exp(self.sharpness[0] + self.sharpness[1] * shares)

    def probabilities(self, logits: Array, shares: Array) -> Array:
        return special.softmax(logits * self.scale(shares)[:, None] + self.shifts, axis=1)


class Prediction(NamedTuple):
    """By sample. `probabilities` and `votes` have a column for each class."""

    probabilities: Array
    votes: Array
    shares_missing: Array
    reasons: NDArray[np.object_]


def no_call_reasons(values: Array, max_missing: float) -> NDArray[np.object_]:
    """Why each sample cannot be called, or "" if it can."""
    n_genes, n_observed = values.shape[1], np.count_nonzero(~np.isnan(values), axis=1)
    needed = max(n_genes - int(max_missing * n_genes + 1e-9), 2)
    is_flat = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    reasons = np.where(is_flat, "all its genes have one value", "").astype(object)
    for row in np.flatnonzero(n_observed < needed):
        reasons[row] = f"it has {n_observed[row]} of the {n_genes} genes, and {needed} are needed"
    return reasons


@dataclass(frozen=True, eq=False)
class Model:
    """Calls samples x genes DataFrames, whose genes are matched by name.

    Attributes:
        usual_distance: How far out, by `RankModel`, 99% of unseen training samples lie.
        classes: The labels, in the order of the probabilities.
        max_missing: A sample that lacks a greater share of the panel gets no call.
        species: That of the included tables, if the panel's symbols came through them.
        collections: The included collections that gave the panel.
    """

    ensemble: Ensemble
    calibration: Calibration
    usual_distance: float
    classes: NDArray[Any]
    max_missing: float = MAX_MISSING
    n_threads: int | None = None
    species: str | None = None
    collections: tuple[Edition, ...] = ()

    @property
    def panel(self) -> list[str]:
        return list(self.ensemble.features.panel)

    def with_panel_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        return with_panel_ids(table, self.panel, self.species)

    def probabilities(self, data: Any) -> Array:
        return self.predict_panel(self._panel_values(data)[1]).probabilities

    def predict(self, data: Any) -> NDArray[Any]:
        return self._labels(self.probabilities(data))

    def calls(self, data: Any) -> pd.DataFrame:
        """Give a row per sample; see `SubtypeClassifier.calls`."""
        ids, values = self._panel_values(data)
        probabilities, votes, shares, reasons = self.predict_panel(values)
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        agreement = votes[np.arange(len(votes)), probabilities.argmax(axis=1)]
        labels = self._labels(probabilities)
        distances = self.ensemble.imputer.ranks.complete(values)[1]
        columns = {
            "call": pd.Series(labels, dtype=object if labels.dtype == object else None),
            "probability": first,
            "margin": first - second,
            "agreement": np.where(reasons == "", agreement, np.nan),
            "share_missing": shares,
            "is_unusual": (distances > self.usual_distance) & (reasons == ""),
            "reason": reasons,
            **{f"p_{label}": probabilities[:, place] for place, label in enumerate(self.classes)},
        }
        return pd.DataFrame(columns).set_axis(ids.rename("sample_id"))

    def explain(self, sample: Any) -> pd.DataFrame:
        """Give what decided one sample's call; see `SubtypeClassifier.explain`."""
        _, values = self._panel_values(sample)
        if len(values) != 1:
            raise ValueError(f"explain takes one sample, not {counted(len(values), 'sample')}")
        probabilities, _, shares, reasons = self.predict_panel(values)
        if reasons[0]:
            raise ValueError(f"the sample has no call to explain: {reasons[0]}")
        ensemble = self.ensemble
        first, second = np.argsort(-probabilities[0], kind="stable")[:2]
        features, shape = ensemble.inputs(values)[0], (ensemble.n_submodels, ensemble.n_classes, -1)
        credit = ensemble.forest.contributions(features, shape[0] * shape[1])
        by_class = credit.reshape(shape).mean(axis=0) * self.calibration.scale(shares)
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
        table.attrs = {"call": self.classes[first], "against": self.classes[second]}
        return table

    def predict_panel(self, values: Array) -> Prediction:
        """Take samples x panel."""
        max_missing = real_number("max_missing", self.max_missing, most=1)
        logits = self.ensemble.logits(values, thread_count(self.n_threads))
        shares = np.isnan(values).mean(axis=1)
        # A running sum adds in one order, however many samples there are.
        mean = logits.cumsum(axis=1)[:, -1] / logits.shape[1]
        probabilities = self.calibration.probabilities(mean, shares)
        reasons = no_call_reasons(values, max_missing)
        probabilities[reasons != ""] = np.nan
        votes = (logits.argmax(axis=2)[..., None] == np.arange(logits.shape[2])).mean(axis=1)
        return Prediction(probabilities, votes, shares, reasons)

    def _panel_values(self, data: Any) -> tuple[pd.Index, Array]:
        table = named_table(data)
        if not len(table):
            raise ValueError("there is no sample to call")
        table = self.with_panel_ids(table)
        check_ids(table, self.panel)
        return table.index, panel_values(table, self.panel)

    def _labels(self, probabilities: NDArray[np.float64]) -> NDArray[Any]:
        labels, has_call = self.classes[probabilities.argmax(axis=1)], probabilities[:, 0] >= 0
        if not has_call.all():
            labels = labels.astype(float if labels.dtype.kind in "iuf" else object)
            labels[~has_call] = None
        return labels


def train(
    table: pd.DataFrame,
    classes: NDArray[Any],
    codes: Codes,
    selection: Selection,
    training: Training,
    rng: Any,
) -> Model:
    n_classes = int(codes.max()) + 1
    features, _ = selection.fit(table, codes)
    values = panel_values(table, features.panel)
    if not (is_usable := no_call_reasons(values, 1) == "").all():
        if len(np.unique(codes[is_usable])) < 2:
            raise ValueError("too few samples have two different values among the panel's genes")
        unusable = table.index[~is_usable]
        note(
            f"{counted(len(unusable), 'sample')} without a ranking are not used: "
            f"{format_list(unusable)}"
        )
        table, values, codes = table[is_usable], values[is_usable], codes[is_usable]
    ensemble, is_left_out = training.run(features, values, codes, n_classes, rng)
    folds = (stratified_positions(codes, rng) * _FOLDS + codes).astype(int) % _FOLDS

    if selection.genes is None and len(features.panel) < table.shape[1]:
        # The panel has seen every label, so no submodel's left-out samples are new to it.
        parts = [
            _cross_validated_logits(table, codes, folds == fold, selection, training, ensemble, rng)
            for fold in np.unique(folds)
        ]
    else:
        trials = _with_masked_copy(values, rng)
        weights = np.tile(is_left_out, (len(trials) // len(values), 1))[..., None]
        sums = (ensemble.logits(trials, training.n_threads) * weights).sum(axis=1)
        rows = weights.any(axis=(1, 2))
        means = sums[rows] / weights[rows].sum(axis=1)
        parts = [(means, np.isnan(trials[rows]).mean(axis=1), np.resize(codes, len(trials))[rows])]
    logits, shares, truths = (np.concatenate(part) for part in zip(*parts, strict=True))
    calibration = Calibration.fit(logits, shares, truths, len(codes))
    distances = [
        RankModel.fit(values[folds != fold]).complete(
            _with_masked_copy(values[folds == fold], rng)
        )[1]
        for fold in np.unique(folds)
    ]
    usual_distance = float(np.quantile(np.hstack(distances), _USUAL_SHARE))
    return Model(ensemble, calibration, usual_distance, classes)


def _with_masked_copy(values: Array, rng: np.random.Generator) -> Array:
    """The samples as they are, then with genes missing."""
    return np.vstack([values, masked(values, rng)])


def _cross_validated_logits(
    table: pd.DataFrame,
    codes: Codes,
    is_held: NDArray[np.bool_],
    selection: Selection,
    training: Training,
    final: Ensemble,
    rng: Any,
) -> tuple[Array, Array, Codes]:
    features, _ = selection.fit(table[~is_held], codes[~is_held])
    values = panel_values(table, features.panel)
    rows = ~is_held & (no_call_reasons(values, 1) == "")
    small = replace(training, n_submodels=_SUBMODELS_PER_FOLD)
    ensemble, _ = small.run(features, values[rows], codes[rows], final.n_classes, rng)
    trials = _with_masked_copy(values[is_held], rng)
    logits = ensemble.logits(trials, training.n_threads).mean(axis=1)
    return logits, np.isnan(trials).mean(axis=1), np.resize(codes[is_held], len(trials))
