"""Moderated linear models, as limma fits them."""

import math
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from setwise.messages import counted, note
from setwise.stats.adjust import benjamini_hochberg
from setwise.stats.block_correlation import block_covariance
from setwise.stats.contrasts import Contrast, as_contrast, compared_quantity
from setwise.stats.design import Design
from setwise.stats.formula import block_term
from setwise.stats.least_squares import Array, LeastSquares
from setwise.stats.moderation import log_odds, variance_prior
from setwise.validation import real_number


class LinearFit:
    """One linear model for each feature (set or gene), with variances moderated across them.

    `fit_linear_model` and `limma_voom` make one.

    Args:
        values: The values to fit.
        weights: A precision weight for each, or None.
        trend: A covariate of the prior variance, True for the mean, or False.

    Attributes:
        design: The samples x coefficients matrix.
        samples: A row per sample.
        variables: The columns of `samples` that the formula uses, with its block.
        correlation: The consensus correlation within the blocks of (1|subject), or else None.
        features: The features' names, in the order of the values.
        df_prior: The prior degrees of freedom: how strongly variances are moderated.
        variances: By feature: `df_residual`, and the `residual`, `prior` and `posterior` variance.

    Example:
        >>> setwise.fit_linear_model(scores, "~ treatment").coefficients.shape
        (4, 2)
    """

    def __init__(
        self,
        values: Array,
        features: pd.Index,
        design: Design,
        weights: Array | None = None,
        trend: Array | bool = False,
    ) -> None:
        self._design, self.design, self.samples = design, design.matrix, design.samples
        block = () if design.blocks is None else design.formula.block
        self.variables, self.features = sorted({*design.used, *block}), features
        self._factor_fits: dict[str, LinearFit] = {}
        # Copies, as the caller may change its arrays before a contrast of levels needs a new fit.
        # Weights rule that fit out: voom's, for one, hold only for the design that they came from.
        may_refit = weights is None and any(
            design.is_quantity(name) and design.samples[name].duplicated().any()
            for name in design.formula.bare_columns
        )
        self._inputs = (np.copy(values), copy(trend)) if may_refit else None
        matrix = design.matrix.to_numpy()
        covariance = block_covariance(values, matrix, design.blocks, weights)
        self.correlation = None if covariance is None else covariance.correlation
        _note_blocks(design, self.correlation, features)
        self._fit = LeastSquares(values, matrix, weights, covariance)
        n_observed = len(values) - np.count_nonzero(np.isnan(values), axis=0)
        total = np.sum if (n_observed == len(values)).all() else np.nansum
        self._mean = total(values, axis=0) / np.where(n_observed > 0, n_observed, np.nan)
        df, residual = self._fit.df_residual, self._fit.residual_variance
        if not df.any():
            raise ValueError(
                "no feature has residual degrees of freedom: each is missing in too many samples"
            )
        covariate = (self._mean if trend else None) if isinstance(trend, bool) else trend
        self.df_prior, prior = variance_prior(residual, df, covariate)
        posterior = prior
        if 0 < self.df_prior < math.inf:
            posterior = prior + df / (df + self.df_prior) * np.nan_to_num(residual - prior)
        self.variances = pd.DataFrame(
            {"df_residual": df, "residual": residual, "prior": prior, "posterior": posterior},
            features,
        )

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Features x coefficients. NaN where a feature's observed samples do not determine one."""
        effects, _ = self._fit.estimate(np.eye(self.design.shape[1]))
        return pd.DataFrame(effects, self.features, self.design.columns)

    def test(
        self, contrast: Any, *, at: Mapping[str, Any] | None = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """Test an effect by a moderated t, or a term by a moderated F.

        Args:
            contrast: `(factor, level, reference)` for the level minus the reference; an expression
                over the names of the coefficients, or a weight for each; or the name of a term.
                Levels of a numeric column are compared in a second fit, where it is a factor.
            at: Where the factor interacts with others, their values. By default its effect is
                averaged over the samples. A quantity stays one, and may be held anywhere in range.
            confidence: The level of the interval.

        Returns:
            A row per feature, in the order of the values. For an effect: `effect`, `ci_low`,
            `ci_high`, `mean`, `t`, `p_value`, `adjusted_p_value` (Benjamini-Hochberg) and
            `log_odds`. For a term: `mean`, `F` and the two p-values. `.attrs["contrast"]` says in
            words what was tested, and `.attrs["factor"]` names its sample column, or is None.

        Example:
            >>> setwise.fit_linear_model(scores, "~ treatment").test(contrast)["p_value"].idxmin()
            'RAISED'
        """
        confidence = real_number("confidence", confidence, most=1)
        if self._inputs and (name := compared_quantity(contrast, self._design)):
            return self._with_factor(name, *self._inputs).test(
                contrast, at=at, confidence=confidence
            )
        asked = as_contrast(contrast, self._design, at)
        with np.errstate(divide="ignore", invalid="ignore"):
            columns = self._f_test(asked) if asked.is_term else self._t_test(asked, confidence)
        table = pd.DataFrame(columns, self.features)
        adjusted = benjamini_hochberg(table["p_value"])
        table.insert(list(table).index("p_value") + 1, "adjusted_p_value", adjusted)
        table.attrs["contrast"] = asked.description
        table.attrs["factor"] = asked.factor
        return table

    def _with_factor(self, name: str, values: Array, trend: Array | bool) -> LinearFit:
        if name not in self._factor_fits:
            design = self._design.with_factor(name)
            note(f"to compare its levels, the model is fitted again with {name!r} as a factor")
            self._factor_fits[name] = LinearFit(values, self.features, design, trend=trend)
        return self._factor_fits[name]

    def _t_test(self, contrast: Contrast, confidence: float) -> dict[str, Array]:
        effect, unscaled = (array[:, 0] for array in self._fit.estimate(contrast.weights))
        error = np.sqrt(unscaled * self.variances["posterior"].to_numpy())
        # The total degrees of freedom cannot exceed those of all features pooled.
        df = np.minimum(self._fit.df_residual + self.df_prior, self._fit.df_residual.sum())
        distinct_df, which = np.unique(df, return_inverse=True)
        t, margin = (
            effect / error,
            error * special.stdtrit(distinct_df, (1 + confidence) / 2)[which],
        )
        return {
            "effect": effect,
            "ci_low": effect - margin,
            "ci_high": effect + margin,
            "mean": self._mean,
            "t": t,
            "p_value": 2 * special.stdtr(df, -np.abs(t)),
            "log_odds": log_odds(
                t, df, unscaled, self.variances["prior"].to_numpy(), self.df_prior
            ),
        }

    def _f_test(self, contrast: Contrast) -> dict[str, Array]:
        size, df = len(contrast.weights), self._fit.df_residual + self.df_prior
        _, squares = self._fit.estimate(contrast.weights, jointly=True)
        f = squares / size / self.variances["posterior"].to_numpy()
        is_exact = self.df_prior == math.inf
        p = special.chdtrc(size, size * f) if is_exact else special.fdtrc(size, df, f)
        return {"mean": self._mean, "F": f, "p_value": p}

    def __repr__(self) -> str:
        return (
            f"LinearFit: {counted(len(self.samples), 'sample')} x "
            f"{counted(len(self.features), 'feature')}, df_prior={self.df_prior:.3g}"
            + ("" if self.correlation is None else f", correlation={self.correlation:.3g}")
            + f"\n  coefficients: {', '.join(self.design.columns)}"
        )


def _note_blocks(design: Design, correlation: float | None, features: pd.Index) -> None:
    term = block_term(design.formula.block)
    if design.blocks is not None:
        note(
            f"samples within the {len(design.blocks):,} blocks of {term} have a correlation of "
            f"{correlation:.2f}, the consensus of {counted(len(features), 'feature')}"
        )
    elif design.formula.block:
        note(f"no two samples share a block of {term}, so they are taken as independent")
