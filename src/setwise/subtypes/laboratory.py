"""What a few unlabelled samples tell of a laboratory's scale, and how far to trust it.

A linear model reads genes standardised within the laboratory. Its weight against the trees' is
learned by playing the laboratory in each left-out cohort, with mixed and with selected groups.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from setwise.kernels.pairs import Array, complete_rows
from setwise.subtypes.imputation import UNLOGGED
from setwise.subtypes.pairs import Codes

# The mean and spread of fewer samples, or of fewer distinct values, would give the values away.
FEWEST_LOCAL, _FEWEST_VALUES = 5, 3
# A gene's spread is drawn to the median gene's with the weight of so many samples.
_SPREAD_PRIOR = 20
_MOST_DEVIATION, _HARMLESS_SHIFT = 4.0, 0.5
_GENE_PENALTY, _PENALTY = 20.0, 1.0
_GROUP_SIZES, _GROUPS, _JUDGED = (5, 10, 20, 40), 600, 64
# The odds, before seeing them, that the local samples are of one class.
_SELECTED_ODDS = 1 / 3
USUAL_SHARE = 0.99


@dataclass(frozen=True, eq=False)
class Scale:
    """Each gene's mean and spread in one laboratory; NaN where too few samples tell."""

    takes_logs: bool
    centres: Array
    spreads: Array

    @classmethod
    def of(cls, values: Array) -> Scale:
        finite = values[np.isfinite(values)]
        takes_logs = bool(finite.min(initial=0) >= 0 and finite.max(initial=0) > UNLOGGED)
        logs = _logs(values, takes_logs)
        counts = np.count_nonzero(~np.isnan(logs), axis=0)
        n_distinct = 1 + (np.diff(np.sort(logs, axis=0), axis=0) > 0).sum(axis=0)
        is_known = (counts >= FEWEST_LOCAL) & (n_distinct >= _FEWEST_VALUES)
        centres, spreads = np.full((2, values.shape[1]), np.nan)
        if is_known.any():
            logs, counts = logs[:, is_known], counts[is_known]
            own = np.nanstd(logs, axis=0, ddof=1)
            centres[is_known] = np.nanmean(logs, axis=0)
            spreads[is_known] = own + (np.median(own) - own) / (1 + counts / _SPREAD_PRIOR)
        return cls(takes_logs, centres, spreads)

    def standardised(self, values: Array) -> Array:
        return (_logs(values, self.takes_logs) - self.centres) / self.spreads


def _logs(values: Array, takes_logs: bool) -> Array:
    finite = np.where(np.isinf(values), np.nan, values)
    return np.log2(np.maximum(finite, 0) + 1) if takes_logs else finite


def _mean_square(deviations: Array) -> Array:
    n_known = np.count_nonzero(~np.isnan(deviations), axis=1)
    return (np.nan_to_num(deviations) ** 2).cumsum(axis=1)[:, -1] / np.maximum(n_known, 1)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Genes x classes `weights` of standardised genes, whose `precision` fills in missing ones."""

    weights: Array
    precision: Array

    @classmethod
    def fit(cls, values: Array, codes: Codes, cohorts: Codes, n_classes: int) -> LinearModel:
        deviations = np.empty(values.shape)
        for cohort in np.unique(cohorts):
            own = values[cohorts == cohort]
            deviations[cohorts == cohort] = Scale.of(own).standardised(own)
        known = np.nan_to_num(deviations).clip(-_MOST_DEVIATION, _MOST_DEVIATION)
        n_samples, n_genes = known.shape
        covariance = np.einsum("ij,ik->jk", known, known) + n_genes * np.eye(n_genes)
        precision = np.linalg.inv(covariance / (n_samples + n_genes))
        filled = cls(np.empty(0), precision).filled(deviations)
        return cls(_regression(filled, codes, n_classes, _GENE_PENALTY)[0][1:], precision)

    def filled(self, deviations: Array) -> Array:
        filled = np.ascontiguousarray(deviations.clip(-_MOST_DEVIATION, _MOST_DEVIATION))
        complete_rows(filled, self.precision, np.empty(len(filled)))
        return filled

    def logits(self, deviations: Array) -> Array:
        # A running sum adds in one order, however many samples there are.
        return (self.filled(deviations)[..., None] * self.weights).cumsum(axis=1)[:, -1]


@dataclass(frozen=True, eq=False)
class Laboratory:
    """All that a localized model keeps of its local samples.

    Attributes:
        chance_selected: That they were of one class, so that their mean is not the laboratory's.
        weights: Of the trees' logits and the linear model's, then of each times the share missing.
    """

    n_samples: int
    scale: Scale
    chance_selected: float
    weights: Array
    shifts: Array

    def shift_of(self, values: Array) -> float:
        """How far a batch's genes lie from the local means; 0 if chance can explain that."""
        deviations = self.scale.standardised(values)
        n_known = np.count_nonzero(~np.isnan(deviations), axis=0)
        means = np.nansum(deviations, axis=0) / np.where(n_known, n_known, np.nan)
        shift = float(np.sqrt(_mean_square(means[None])[0]))
        by_chance = np.sqrt(1 / len(values) + 1 / self.n_samples)
        return shift if shift > _HARMLESS_SHIFT + 2 * by_chance else 0.0


class Blend(NamedTuple):
    """By sample: the logits, the weights that the two models have in them, and if it lies out."""

    logits: Array
    of_trees: Array
    of_genes: Array
    is_unusual: NDArray[np.bool_]


class LeftOut(NamedTuple):
    """A cohort, and the models that did not train on it.

    `values` and the trees' `logits` have its samples, and below them a copy with genes missing.
    `logits` is a pair: of trees that saw none of the cohort, and of trees that saw the rest of it.
    """

    values: Array
    logits: Array
    codes: Codes
    linear: LinearModel


class _Group(NamedTuple):
    """A play of local samples, and of other samples of their cohort to call."""

    is_selected: bool
    signs: Array
    terms: Array
    codes: Codes
    distances: Array


@dataclass(frozen=True, eq=False)
class Localizer:
    """What training learns for `localize`.

    Attributes:
        selection: From the `_signs` of a group to the log-odds that it is of one class.
        weights: Of the `_terms`, with a row for mixed groups and one for selected groups.
        shifts: For each class, likewise.
        usual_distance: The mean square of standardised genes that 99% of samples stay below.
    """

    linear: LinearModel
    selection: Array
    weights: Array
    shifts: Array
    usual_distance: float

    @classmethod
    def fit(
        cls,
        linear: LinearModel,
        cohorts: Sequence[LeftOut],
        home_share: float,
        rng: np.random.Generator,
    ) -> Localizer:
        n_classes, n_samples = linear.weights.shape[1], sum(len(c.codes) for c in cohorts)
        groups = [
            group
            for cohort in cohorts
            for group in _plays(
                cohort, -(-_GROUPS * len(cohort.codes) // n_samples), home_share, rng
            )
        ]
        kinds = np.array([group.is_selected for group in groups])
        signs = np.array([group.signs for group in groups])
        selection = np.diff(_regression(signs, kinds.astype(int), 2, _PENALTY)[0])[:, 0]
        selection[0] += np.log(_SELECTED_ODDS * (~kinds).sum() / max(kinds.sum(), 1))
        fits = []
        for kind in (False, True):
            own = [group for group in groups if group.is_selected == kind] or groups
            terms = np.concatenate([group.terms for group in own])
            codes = np.concatenate([group.codes for group in own])
            # A sample is called in many plays, but is evidence once.
            penalty = _PENALTY * len(codes) / n_samples
            fits.append(_regression(np.empty((len(codes), 0)), codes, n_classes, penalty, terms))
        distances = np.concatenate([group.distances for group in groups if not group.is_selected])
        return cls(
            linear,
            selection,
            np.array([weights for _, weights in fits]),
            np.array([shifts[0] for shifts, _ in fits]),
            float(np.quantile(distances, USUAL_SHARE)),
        )

    def laboratory(self, values: Array, logits: Array) -> Laboratory:
        """Take the local samples x panel, and the trees' logits for them."""
        scale = Scale.of(values)
        signs = _signs(logits, self.linear.logits(scale.standardised(values)))
        chance = float(special.expit(self.selection @ np.r_[1, signs]))
        mixture, fewness = np.array([1 - chance, chance]), FEWEST_LOCAL / len(values)
        by_term = (mixture @ self.weights).reshape(2, -1)
        weights = by_term[0] + fewness * by_term[1]
        shifts = mixture @ self.shifts + weights[-1] * _class_mix(logits)
        return Laboratory(len(values), scale, chance, weights[:-1], shifts)

    def blend(self, laboratory: Laboratory, values: Array, logits: Array) -> Blend:
        """Weigh the trees' logits and the linear model's."""
        deviations = laboratory.scale.standardised(values)
        shares, distances = np.isnan(deviations).mean(axis=1), _mean_square(deviations)
        # A sample far from the local ones is in other units, which only its ranks survive.
        trust = (self.usual_distance / np.maximum(distances, self.usual_distance)) ** 2
        trust[shares == 1] = 0
        weights = laboratory.weights[:2, None] + laboratory.weights[2:, None] * shares
        of_trees, of_genes = trust * weights[0] + 1 - trust, trust * weights[1]
        blended = of_trees[:, None] * logits + of_genes[:, None] * self.linear.logits(deviations)
        return Blend(blended + trust[:, None] * laboratory.shifts, of_trees, of_genes, trust < 1)


N_TERMS = 10


def _class_mix(trees: Array) -> Array:
    """Each class's share of a group beyond an even one, on about the scale of logits."""
    return 4 * (special.softmax(trees, axis=1).mean(axis=0) - 1 / trees.shape[1])


def _terms(trees: Array, genes: Array, shares: Array, local_trees: Array) -> Array:
    """Samples x classes x N_TERMS. The local samples' mix of classes says where their mean lies."""
    place, missing = np.broadcast_to(_class_mix(local_trees), trees.shape), shares[:, None]
    terms = np.stack([trees, genes, trees * missing, genes * missing, place], axis=-1)
    return np.concatenate([terms, terms * FEWEST_LOCAL / len(local_trees)], axis=-1)


def _signs(trees: Array, genes: Array) -> Array:
    """A group of one class varies little in either model, and the trees see that class in it."""
    spreads = [np.log(logits.var(axis=0, ddof=1).mean() + 1e-3) for logits in (trees, genes)]
    shares = special.softmax(trees, axis=1).mean(axis=0)
    signs = np.r_[spreads, np.log(shares + 0.01), 3 * shares.max()]
    fewness = np.sqrt(FEWEST_LOCAL / len(trees))
    return np.r_[signs, fewness, signs * fewness]


def n_signs(n_classes: int) -> int:
    return len(_signs(*np.zeros((2, 2, n_classes))))


def _plays(
    cohort: LeftOut, n_groups: int, home_share: float, rng: np.random.Generator
) -> Iterator[_Group]:
    """Every second group is of one class, if a class is large enough."""
    values, (away, at_home), codes, linear = cohort
    everyone, sizes = np.arange(len(codes)), np.bincount(codes)
    for number in range(n_groups):
        logits = at_home if number < round(home_share * n_groups) else away
        size = min(rng.choice(_GROUP_SIZES), len(codes) // 2)
        large = np.flatnonzero(sizes > FEWEST_LOCAL)
        if is_selected := bool(number % 2 and len(large)):
            pool = everyone[codes == rng.choice(large)]
            local = rng.permutation(pool)[: min(size, len(pool) - 1)]
        else:
            local = rng.permutation(everyone)[:size]
        judged = rng.permutation(np.delete(everyone, local))[:_JUDGED]
        rows = judged + len(codes) * (rng.random(len(judged)) < 0.25)
        scale = Scale.of(values[local])
        deviations = scale.standardised(values[np.r_[local, rows]])
        genes, others = linear.logits(deviations), deviations[len(local) :]
        shares = np.isnan(others).mean(axis=1)
        yield _Group(
            is_selected,
            _signs(logits[local], genes[: len(local)]),
            _terms(logits[rows], genes[len(local) :], shares, logits[local]),
            codes[judged],
            _mean_square(others),
        )


def _regression(
    features: Array, codes: Codes, n_classes: int, penalty: float, terms: Array | None = None
) -> tuple[Array, Array]:
    """Multinomial ridge regression.

    Give a weight for each class and feature, after a row of intercepts; and one for each of the
    `terms` (samples x classes x terms), which all classes share.
    """
    from scipy.optimize import minimize

    design, targets = np.c_[np.ones(len(codes)), features], np.eye(n_classes)[codes]
    shared = np.empty((targets.size, 0)) if terms is None else terms.reshape(targets.size, -1)
    n_own = design.shape[1] * n_classes
    penalties = np.full(n_own + shared.shape[1], penalty)
    penalties[:n_classes] = min(penalty, _PENALTY) if terms is None else penalty

    def loss(weights: Array) -> tuple[float, Array]:
        logits = design @ weights[:n_own].reshape(-1, n_classes)
        logs = special.log_softmax(logits + (shared @ weights[n_own:]).reshape(logits.shape), 1)
        errors = np.exp(logs) - targets
        slope = np.r_[(design.T @ errors).ravel(), errors.ravel() @ shared]
        return penalties @ weights**2 / 2 - (targets * logs).sum(), slope + penalties * weights

    best = minimize(loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B").x
    return best[:n_own].reshape(-1, n_classes), best[n_own:]
