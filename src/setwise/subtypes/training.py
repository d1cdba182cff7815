"""Training a model: its ensemble, then what samples and cohorts that were left out teach."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.kernels.pairs import Array
from setwise.messages import counted, format_list, note
from setwise.subtypes.calibration import Calibration, Caution
from setwise.subtypes.ensemble import Ensemble, Training, stratified_positions
from setwise.subtypes.imputation import RankModel, masked
from setwise.subtypes.inputs import panel_values
from setwise.subtypes.laboratory import (
    FEWEST_LOCAL,
    USUAL_SHARE,
    LeftOut,
    LinearModel,
    Localizer,
)
from setwise.subtypes.model import FEWEST_TO_LEARN, Model, centred, no_call_reasons
from setwise.subtypes.pairs import Codes, Selection

_FOLDS, _SUBMODELS_PER_FOLD = 5, 2
_LEAST_DISTANCE = 1e-6


def train(
    table: pd.DataFrame,
    classes: NDArray[Any],
    codes: Codes,
    cohorts: Codes | None,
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
        cohorts = None if cohorts is None else cohorts[is_usable]
    ensemble, is_left_out = training.run(features, values, codes, n_classes, rng)
    folds = (stratified_positions(codes, rng) * _FOLDS + codes).astype(int) % _FOLDS

    # Each sample as it is and with genes missing, by trees that left it out; NaN if none did.
    means, shares = np.full((2, len(codes), n_classes), np.nan), np.empty((2, len(codes)))
    if selection.genes is None and len(features.panel) < table.shape[1]:
        # The panel has seen every label, so no submodel's left-out samples are new to it.
        for is_held in folds == np.unique(folds)[:, None]:
            small, own = _without(is_held, table, codes, selection, training, rng)
            trials = _with_masked_copy(own[is_held], rng)
            logits = small.logits(trials, training.n_threads).mean(axis=1)
            means[:, is_held] = logits.reshape(2, -1, n_classes)
            shares[:, is_held] = np.isnan(trials).mean(axis=1).reshape(2, -1)
    else:
        trials, weights = _with_masked_copy(values, rng), is_left_out[..., None]
        logits = ensemble.logits(trials, training.n_threads).reshape(2, *is_left_out.shape, -1)
        np.divide((logits * weights).sum(axis=2), weights.sum(axis=1), means, where=weights.any(1))
        shares[:] = np.isnan(trials).mean(axis=1).reshape(2, -1)
    rows = ~np.isnan(means[..., 0])
    truths = np.tile(codes, (2, 1))[rows]
    calibration = Calibration.fit(means[rows], shares[rows], truths, len(codes))
    distances = [
        RankModel.fit(values[folds != fold]).complete(
            _with_masked_copy(values[folds == fold], rng)
        )[1]
        for fold in np.unique(folds)
    ]
    typical, usual = np.quantile(np.hstack(distances), [0.5, USUAL_SHARE]).tolist()
    sizes = np.bincount(codes, minlength=len(classes))
    is_learned = sizes >= FEWEST_TO_LEARN
    # If hardly any class is large enough, the calibration alone says how little is known.
    unlearned = tuple(np.flatnonzero(~is_learned).tolist()) if is_learned.sum() > 1 else ()
    # Without cohorts to tell otherwise, confidence falls only where training samples are rare.
    caution = Caution(start=max(usual, _LEAST_DISTANCE), power=1.0)
    model = Model(ensemble, calibration, usual, classes, caution=caution, unlearned=unlearned)
    model = replace(model, class_sizes=tuple(sizes.tolist()))
    if cohorts is None:
        return model
    start = max(typical, _LEAST_DISTANCE)
    means[rows] = centred(calibration.logits(means[rows], shares[rows]))
    return _for_other_cohorts(model, start, means, table, codes, cohorts, selection, training, rng)


def _with_masked_copy(values: Array, rng: np.random.Generator) -> Array:
    """The samples as they are, then with genes missing."""
    return np.vstack([values, masked(values, rng)])


def _without(
    is_held: NDArray[np.bool_],
    table: pd.DataFrame,
    codes: Codes,
    selection: Selection,
    training: Training,
    rng: Any,
) -> tuple[Ensemble, Array]:
    """Give a small ensemble that has not seen the held samples, and all samples x its panel."""
    features, _ = selection.fit(table[~is_held], codes[~is_held])
    values = panel_values(table, features.panel)
    rows = ~is_held & (no_call_reasons(values, 1) == "")
    small = replace(training, n_submodels=_SUBMODELS_PER_FOLD)
    return small.run(features, values[rows], codes[rows], int(codes.max()) + 1, rng)[0], values


def _for_other_cohorts(
    model: Model,
    start: float,
    at_home: Array,
    table: pd.DataFrame,
    codes: Codes,
    cohorts: Codes,
    selection: Selection,
    training: Training,
    rng: Any,
) -> Model:
    """Learn from left-out cohorts how sure to be in a new one, and how to use its samples.

    Leaving out one of few cohorts leaves trees much worse than the model's own. So one time in as
    many as there are cohorts, the logits `at_home`, of ordinary cross-validation, take their place.
    """
    sizes, n_classes = np.bincount(cohorts), model.ensemble.n_classes
    folds = (np.argsort(np.argsort(-sizes, kind="stable")) % _FOLDS)[cohorts]
    # Half of a cohort plays the local samples, and the other half the patients.
    is_large = sizes >= 2 * FEWEST_LOCAL
    parts, distances = [], []
    for fold in np.unique(folds):
        is_held = folds == fold
        names = [name for name in np.unique(cohorts[is_held]) if is_large[name]]
        if not names or not is_large[cohorts[~is_held]].any() or np.ptp(codes[~is_held]) == 0:
            continue
        ensemble, values = _without(is_held, table, codes, selection, training, rng)
        linear = LinearModel.fit(values[~is_held], codes[~is_held], cohorts[~is_held], n_classes)
        for name in names:
            trials = _with_masked_copy(values[cohorts == name], rng)
            means = ensemble.logits(trials, training.n_threads).mean(axis=1)
            logits = centred(model.calibration.logits(means, np.isnan(trials).mean(axis=1)))
            home = at_home[:, cohorts == name].reshape(logits.shape)
            both = np.array([logits, np.where(np.isnan(home), logits, home)])
            parts.append(LeftOut(trials, both, codes[cohorts == name], linear))
            distances.append(ensemble.imputer.ranks.complete(trials)[1])
    if not parts:
        note(
            f"the cohorts are not used: leaving one out needs two cohorts of {2 * FEWEST_LOCAL} "
            "samples or more, with several classes in them"
        )
        return model
    home_share = 1 / is_large.sum()
    away, home = np.hstack([part.logits for part in parts])
    caution = Caution.fit(
        np.where(rng.random((len(home), 1)) < home_share, home, away),
        np.hstack(distances),
        np.hstack([np.tile(part.codes, 2) for part in parts]),
        start,
    )
    parts = [
        part._replace(logits=part.logits * caution.scale(own)[:, None])
        for part, own in zip(parts, distances, strict=True)
    ]
    linear = LinearModel.fit(panel_values(table, model.panel), codes, cohorts, n_classes)
    return replace(model, caution=caution, localizer=Localizer.fit(linear, parts, home_share, rng))
