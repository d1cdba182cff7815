"""Submodels on stratified subsets, each stopped by the samples that it does not fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.engine.blocks import map_blocks, slices
from setwise.kernels.pairs import PAIR, Array
from setwise.subtypes.forest import Forest, xgboost
from setwise.subtypes.imputation import Imputer, with_copies
from setwise.subtypes.pairs import Codes, PairFeatures

_TRAINED_SHARE, _DEPTH, _PATIENCE = 0.7, 5, 8
# Each submodel sees every bin and set difference, and this many pairs of its own. That varies
# the submodels, and keeps their cost from growing with the square of the panel.
_PAIRS_SEEN = 150
_BOOSTING = {
    "objective": "multi:softprob",
    "max_depth": _DEPTH,
    "eta": 0.15,
    "colsample_bynode": 0.3,
    "max_bin": 64,
    # The same for every class, so it drops out of the probabilities.
    "base_score": 0.5,
    # Threads take whole submodels instead, which no thread count can change.
    "nthread": 1,
}
_SAMPLES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees over the features `used`. Output `submodel * n_classes + class` is a logit."""

    features: PairFeatures
    imputer: Imputer
    used: NDArray[np.int64]
    forest: Forest
    n_submodels: int
    n_classes: int

    @cached_property
    def used_names(self) -> pd.Index:
        """Naming every pair takes longer than explaining a call."""
        return pd.Index(self.features.names(), name="feature")[self.used]

    def inputs(self, values: Array) -> NDArray[np.float32]:
        return self.features.compute(*self.imputer.fill(values), self.used)

    def logits(self, values: Array, n_threads: int) -> Array:
        """From samples x panel to samples x submodels x classes."""
        shape = self.n_submodels, self.n_classes

        def of_block(rows: slice) -> Array:
            return self.forest.sums(self.inputs(values[rows]), shape[0] * shape[1])

        parts = map_blocks(of_block, slices(len(values), _SAMPLES_AT_ONCE), n_threads)
        return np.vstack(parts).reshape(-1, *shape)


@dataclass(frozen=True)
class Training:
    n_submodels: int
    n_copies: int
    max_rounds: int
    impute: str
    n_threads: int

    def run(
        self, features: PairFeatures, values: Array, codes: Codes, n_classes: int, rng: Any
    ) -> tuple[Ensemble, NDArray[np.bool_]]:
        """Give the ensemble, and samples x submodels: which samples each one left out."""
        imputer = Imputer.fit(self.impute, values, rng)
        is_pair = features.definitions[:, 0] == PAIR

        def grow(number_and_rng: tuple[int, np.random.Generator]) -> tuple[Forest, Any]:
            number, own = number_and_rng
            pairs = own.permutation(np.flatnonzero(is_pair))[:_PAIRS_SEEN]
            seen = np.r_[np.flatnonzero(~is_pair), pairs]
            is_left_out = stratified_positions(codes, own) >= _TRAINED_SHARE
            # Copies are made after the split, so a sample's copies share its side.
            training, validation = (
                (
                    features.compute(*imputer.fill(with_copies(values[side], n, own)), seen),
                    np.tile(codes[side], n + 1),
                )
                if side.any()
                else None
                for side, n in ((~is_left_out, self.n_copies), (is_left_out, min(self.n_copies, 2)))
            )
            booster = self._boost(training, validation, n_classes, int(own.integers(2**31)))
            outputs = number * n_classes + np.arange(n_classes)
            return Forest.of_booster(booster, _DEPTH, seen, outputs), is_left_out

        jobs = list(enumerate(rng.spawn(self.n_submodels)))
        forests, left_out = zip(*map_blocks(grow, jobs, self.n_threads, "Training"), strict=True)
        forest = Forest.joined(forests)
        used, columns = np.unique(forest.columns, return_inverse=True)
        forest = replace(forest, columns=columns.reshape(forest.columns.shape).astype(np.int32))
        ensemble = Ensemble(features, imputer, used.astype(np.int64), forest, len(jobs), n_classes)
        return ensemble, np.column_stack(left_out)

    def _boost(self, training: Any, validation: Any, n_classes: int, seed: int) -> Any:
        library = xgboost()
        # A leaf must hold a few samples with their copies, unless there are hardly any.
        least_weight = min(self.n_copies + 1, len(training[1]) / 500)
        settings = {"num_class": n_classes, "seed": seed, "min_child_weight": least_weight}
        data = library.QuantileDMatrix(*training, max_bin=_BOOSTING["max_bin"], nthread=1)
        watched = [(library.DMatrix(*validation, nthread=1), "left_out")] if validation else []
        booster = library.train(
            {**_BOOSTING, **settings},
            data,
            self.max_rounds,
            evals=watched,
            early_stopping_rounds=_PATIENCE if validation else None,
            verbose_eval=False,
        )
        return booster[: booster.best_iteration + 1] if validation else booster


def stratified_positions(codes: Codes, rng: np.random.Generator) -> Array:
    """Give each class's samples, in random order, evenly spaced numbers from 0 to below 1."""
    spaced = np.empty(len(codes))
    for code in np.unique(codes):
        is_in = codes == code
        spaced[is_in] = rng.permutation(is_in.sum()) / is_in.sum()
    return spaced
