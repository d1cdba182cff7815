"""From the trees' logits to probabilities that hold, at home and in other cohorts."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from setwise.kernels.pairs import Array
from setwise.subtypes.pairs import Codes

# The weight, in samples, of the prior that the logits are right as they are.
_PRIOR = 2.0
# Confidence falls with distance even if the training cohorts lie too close to show it.
_LEAST_POWER = 0.25
_FACTORS = (0.05, 3.0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Logits are scaled by exp(sharpness[0] + sharpness[1] * the share missing), then shifted."""

    sharpness: Array
    shifts: Array

    @classmethod
    def fit(cls, logits: Array, shares: Array, codes: Codes, n_samples: int) -> Calibration:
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

    def logits(self, logits: Array, shares: Array) -> Array:
        return logits * self.scale(shares)[:, None] + self.shifts


@dataclass(frozen=True, eq=False)
class Caution:
    """Logits are scaled by `factor`, and beyond the distance `start` by its ratio to the `power`.

    They never grow, so a factor above 1 only puts off their fall. No call changes.
    """

    factor: float = 1.0
    start: float = 1.0
    power: float = 0.0

    @classmethod
    def fit(cls, logits: Array, distances: Array, codes: Codes, start: float) -> Caution:
        """Take calibrated logits of left-out cohorts. Calls become as sure as they are right."""
        from scipy.optimize import minimize, minimize_scalar

        is_right = logits.argmax(axis=1) == codes

        def confidence(factor: float, power: float) -> Array:
            scale = cls(factor, start, power).scale(distances)
            return special.softmax(logits * scale[:, None], axis=1).max(axis=1)

        def loss(parameters: Array) -> float:
            stated = confidence(*parameters)
            return -np.log(np.where(is_right, stated, 1 - stated) + 1e-9).mean()

        power = minimize(loss, [0.8, 1], bounds=[_FACTORS, (_LEAST_POWER, 4)]).x[1]
        # By that loss, one cohort of confident mistakes would leave all others too unsure.
        factor = minimize_scalar(
            lambda factor: (confidence(factor, power) - is_right).mean() ** 2, bounds=_FACTORS
        ).x
        return cls(float(factor), start, float(power))

    def scale(self, distances: Array) -> Array:
        nearness = self.start / np.maximum(distances, self.start)
        return np.minimum(self.factor * nearness**self.power, 1)
