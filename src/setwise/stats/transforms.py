"""The functions that a formula may call. A new one is a row of `FUNCTIONS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.samples import find_level

CODINGS = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly")
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Function:
    """One function of a column.

    Attributes:
        apply: Takes the values, a dictionary and the options. The dictionary keeps what the first
            call learned from the samples, such as a mean or knots, for later calls on other rows.
        usage: The arguments, as an error shows them.
        options: A test of each option's value.
        is_basis: Whether it gives several columns of the design matrix.
    """

    apply: Callable[..., Any]
    usage: str = "(x)"
    options: dict[str, Callable[[Any], bool]] = field(default_factory=dict)
    is_basis: bool = False


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 < value <= _MOST_COLUMNS


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def _elementwise(function: Callable[[Any], Any]) -> Function:
    return Function(lambda values, _: function(values))


def _from_formulaic(name: str) -> Callable[..., Any]:
    def apply(values: Any, state: dict[str, Any], **options: Any) -> Any:
        from formulaic.transforms import TRANSFORMS

        transform: Any = TRANSFORMS[name]
        return transform(values, _state=state, **options)

    return apply


def _factor(values: Any, state: dict[str, Any], contrasts: tuple[Any, ...] = CODINGS[:1]) -> Any:
    from formulaic.transforms import C, ContrastsRegistry

    coding, *baseline = contrasts
    if baseline and not state:
        state["baseline"] = find_level(pd.Series(values), baseline[0])
    return C(values, getattr(ContrastsRegistry, coding.removeprefix("contr."))(*state.values()))


def _log(values: Any, _: dict[str, Any], base: float | None = None) -> Any:
    return np.log(values) if base is None else np.log(values) / np.log(base)


def _poly(values: Any, state: dict[str, Any], degree: int = 1, raw: bool = False) -> Any:
    # Beyond this degree, the orthogonal columns would be rounding errors scaled up.
    if degree >= state.setdefault("n_distinct", len(np.unique(values))):
        raise ValueError(f"the degree must be below the {state['n_distinct']} distinct values")
    return _from_formulaic("poly")(values, state, degree=degree, raw=raw)


def _natural_spline(values: Any, state: dict[str, Any], df: int = 1) -> Any:
    """The curves of R's ns(): knots at quantiles, and 0 at the smallest value."""
    from scipy.interpolate import CubicSpline

    knots = state.setdefault("knots", np.quantile(values, np.linspace(0, 1, df + 1)))
    if not (np.diff(knots) > 0).all():
        raise ValueError("there are too few distinct values for its knots; lower df")
    basis = CubicSpline(knots, np.eye(df + 1), bc_type="natural")(values)
    return {number: basis[:, number] for number in range(1, df + 1)}


_FACTOR = Function(
    _factor,
    "(x), with contr.treatment('baseline'), contr.sum, contr.helmert or contr.poly after x if any",
    {"contrasts": lambda value: isinstance(value, tuple)},
    is_basis=True,
)
_NATURAL_SPLINE = Function(_natural_spline, "(x, df=3)", {"df": _is_count}, is_basis=True)
FUNCTIONS = {
    "C": _FACTOR,
    "factor": _FACTOR,
    "I": _elementwise(lambda values: values),
    "log": Function(_log, "(x, base=2)", {"base": lambda value: type(value) in (int, float)}),
    "log2": _elementwise(np.log2),
    "log10": _elementwise(np.log10),
    "log1p": _elementwise(np.log1p),
    "exp": _elementwise(np.exp),
    "sqrt": _elementwise(np.sqrt),
    "center": Function(_from_formulaic("center")),
    "scale": Function(
        _from_formulaic("scale"),
        "(x, center=TRUE, scale=TRUE)",
        {"center": _is_flag, "scale": _is_flag},
    ),
    "poly": Function(
        _poly, "(x, degree=2, raw=FALSE)", {"degree": _is_count, "raw": _is_flag}, is_basis=True
    ),
    "bs": Function(
        _from_formulaic("bs"),
        "(x, df=4, degree=3)",
        {"df": _is_count, "degree": _is_count},
        is_basis=True,
    ),
    "ns": _NATURAL_SPLINE,
    "cr": _NATURAL_SPLINE,
}
