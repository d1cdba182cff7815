"""A trained model: how it is trained, and what it says of samples."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.kernels.pairs import Array
from setwise.messages import counted, format_list, note
from setwise.subtypes.calibration import Calibration
from setwise.subtypes.ensemble import Ensemble, Training, turns
from setwise.subtypes.gaps import RankModel, masked
from setwise.subtypes.inputs import panel_values
from setwise.subtypes.selection import Codes, Selection

_FOLDS, _SUBMODELS_PER_FOLD = 5, 2
_USUAL_SHARE = 0.99


class Judgement(NamedTuple):
    """By sample. `probabilities` and `votes` have a column for each class."""

    probabilities: Array
    votes: Array
    shares_missing: Array
    reasons: NDArray[np.object_]


def reasons_against(values: Array, max_missing: float) -> NDArray[np.object_]:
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
    """`usual_distance` is how far out, by `RankModel`, 99% of unseen training samples lie."""

    ensemble: Ensemble
    calibration: Calibration
    usual_distance: float

    def judge(self, values: Array, max_missing: float, n_threads: int) -> Judgement:
        logits, shares = self.ensemble.logits(values, n_threads), np.isnan(values).mean(axis=1)
        # A running sum adds in one order, however many samples there are.
        mean = logits.cumsum(axis=1)[:, -1] / logits.shape[1]
        probabilities = self.calibration.probabilities(mean, shares)
        reasons = reasons_against(values, max_missing)
        probabilities[reasons != ""] = np.nan
        votes = (logits.argmax(axis=2)[..., None] == np.arange(logits.shape[2])).mean(axis=1)
        return Judgement(probabilities, votes, shares, reasons)

    def is_unusual(self, values: Array) -> NDArray[np.bool_]:
        return self.ensemble.imputer.ranks.complete(values)[1] > self.usual_distance


def train(
    table: pd.DataFrame, codes: Codes, selection: Selection, training: Training, rng: Any
) -> Model:
    n_classes = int(codes.max()) + 1
    features, _ = selection.fit(table, codes)
    values = panel_values(table, features.panel)
    if not (is_usable := reasons_against(values, 1) == "").all():
        if len(np.unique(codes[is_usable])) < 2:
            raise ValueError("too few samples have two different values among the panel's genes")
        unusable = table.index[~is_usable]
        note(
            f"{counted(len(unusable), 'sample')} without a ranking are not used: "
            f"{format_list(unusable)}"
        )
        table, values, codes = table[is_usable], values[is_usable], codes[is_usable]
    ensemble, is_left_out = training.run(features, values, codes, n_classes, rng)
    folds = (turns(codes, rng) * _FOLDS + codes).astype(int) % _FOLDS

    if selection.genes is None and len(features.panel) < table.shape[1]:
        # The panel has seen every label, so no submodel's left-out samples are new to it.
        parts = [
            _through_a_new_panel(table, codes, folds == fold, selection, training, ensemble, rng)
            for fold in np.unique(folds)
        ]
    else:
        trials = _trials(values, rng)
        weights = np.tile(is_left_out, (len(trials) // len(values), 1))[..., None]
        sums = (ensemble.logits(trials, training.n_threads) * weights).sum(axis=1)
        rows = weights.any(axis=(1, 2))
        means = sums[rows] / weights[rows].sum(axis=1)
        parts = [(means, np.isnan(trials[rows]).mean(axis=1), np.resize(codes, len(trials))[rows])]
    logits, shares, truths = (np.concatenate(part) for part in zip(*parts, strict=True))
    calibration = Calibration.fit(logits, shares, truths, len(codes))
    distances = [
        RankModel.fit(values[folds != fold]).complete(_trials(values[folds == fold], rng))[1]
        for fold in np.unique(folds)
    ]
    return Model(ensemble, calibration, float(np.quantile(np.hstack(distances), _USUAL_SHARE)))


def _trials(values: Array, rng: np.random.Generator) -> Array:
    """The samples as they are, then with genes missing."""
    return np.vstack([values, masked(values, rng)])


def _through_a_new_panel(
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
    rows = ~is_held & (reasons_against(values, 1) == "")
    small = replace(training, n_submodels=_SUBMODELS_PER_FOLD)
    ensemble, _ = small.run(features, values[rows], codes[rows], final.n_classes, rng)
    trials = _trials(values[is_held], rng)
    logits = ensemble.logits(trials, training.n_threads).mean(axis=1)
    return logits, np.isnan(trials).mean(axis=1), np.resize(codes[is_held], len(trials))
