"""Contrasts: weights on the coefficients, from levels, a term, an expression or numbers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.samples import find_level, levels_of
from setwise.messages import counted, format_list
from setwise.stats.design import Design
from setwise.stats.formula import Column, coded, label, parse_term
from setwise.stats.subjects import check_factor, check_weights


@dataclass(frozen=True, eq=False)
class Contrast:
    """Rows of weights on the coefficients: one for an effect, any number for a term's F test."""

    weights: NDArray[np.float64]
    description: str
    is_term: bool = False
    factor: str | None = None


def compared_quantity(asked: Any, design: Design) -> str | None:
    """Give the column of (factor, level, reference) if the design takes it as a quantity."""
    if not (_names_levels(asked) and len(asked) == 3 and design.is_quantity(asked[0])):
        return None
    return str(asked[0])


def _names_levels(asked: Any) -> bool:
    return isinstance(asked, tuple | list) and len(asked) > 0 and isinstance(asked[0], str)


def as_contrast(asked: Any, design: Design, at: Mapping[str, Any] | None) -> Contrast:
    held = {name: _held_value(design, name, value) for name, value in (at or {}).items()}
    if _names_levels(asked):
        if len(asked) != 3:
            raise ValueError(f"a contrast of levels is (factor, level, reference), not {asked!r}")
        contrast = _between_levels(design, held, *asked)
    elif isinstance(asked, str) and (factor := _factor_named(asked, design)):
        contrast = _among_levels(design, held, factor)
    elif held:
        raise ValueError("at= goes with (factor, level, reference), or with a factor's name")
    elif isinstance(asked, str):
        contrast = _from_text(asked, design)
    else:
        contrast = _from_numbers(asked, design)
    if np.linalg.matrix_rank(contrast.weights) < len(contrast.weights):
        raise ValueError(f"the contrast is zero, or repeats itself: {contrast.description}")
    check_weights(design, contrast.weights, contrast.factor)
    return contrast


def _level(design: Design, factor: str, level: Any) -> Any:
    if design.spec is None:
        raise ValueError(
            "levels can be compared only if the design is a formula; with a matrix, write the "
            f"contrast over its columns: {format_list(design.matrix.columns, 12)}"
        )
    if factor not in design.used:
        raise ValueError(
            f"{factor!r} is not in the design, which uses {format_list(design.used, 12)}"
        )
    return find_level(design.samples[factor], level)


def _held_value(design: Design, name: str, value: Any) -> Any:
    """A quantity can be held anywhere in its range, unless another term makes a factor of it."""
    if not design.is_quantity(name) or Column(name) in map(coded, design.formula.variables):
        return _level(design, name, value)
    low, high = design.samples[name].min(), design.samples[name].max()
    number = pd.to_numeric(str(value), errors="coerce")
    if not low <= number <= high:
        raise ValueError(f"at= needs a number from {low} to {high} for {name!r}, not {value!r}")
    return number


def _require_factor(design: Design, name: str) -> None:
    """A slope gives the difference of two levels only if it is the same model, as for 0 and 1."""
    own, as_factor = design.matrix.to_numpy(), design.with_factor(name).matrix.to_numpy()
    both = np.hstack([own, as_factor])
    if np.linalg.matrix_rank(both / np.linalg.norm(both, axis=0)) > own.shape[1]:
        raise ValueError(
            f"a contrast of levels takes {name!r} as a factor, but it was fitted as a quantity; "
            f"write C({Column(name)}) in the design, or test {name!r} alone for its slope"
        )


def _conditions(design: Design, factor: str, held: dict[str, Any]) -> str:
    """Say what an effect is conditional on, where the design lets that matter."""
    if factor in held:
        raise ValueError(f"at= fixes {factor!r}, which is the factor to test")
    partners = set().union(*(names for names in design.variables.values() if factor in names))
    averaged = sorted(partners - {factor, *held})
    fitted = {name: " on its fitted trend" for name in partners if design.is_quantity(name)}
    return "".join(
        f", at {name} = {value}{fitted.get(name, '')}" for name, value in held.items()
    ) + (f", averaged over the samples' {' and '.join(averaged)}" if averaged else "")


def _differences(design: Design, held: dict[str, Any], factor: str, levels: list[Any]) -> Any:
    """Give the weights for each later level minus the first."""
    check_factor(design, factor)
    rows = design.mean_rows([{**held, factor: level} for level in levels])
    return rows[1:] - rows[0]


def _between_levels(
    design: Design, held: dict[str, Any], factor: str, level: Any, reference: Any
) -> Contrast:
    level, reference = (_level(design, factor, one) for one in (level, reference))
    if design.is_quantity(factor):
        _require_factor(design, factor)
    return Contrast(
        _differences(design, held, factor, [reference, level]),
        f"{factor}: {level} minus {reference}{_conditions(design, factor, held)}",
        factor=factor,
    )


def _factor_named(text: str, design: Design) -> str | None:
    """Give the factor if the text is its column's name, or its own term such as "C(dose)"."""
    for term in design.formula.terms:
        if len(term) == 1 and isinstance(column := coded(term[0]) or term[0], Column):
            is_factor = coded(term[0]) or design.samples[column.name].dtype == "category"
            is_named = column.name in (text, text.strip()) or label(term[0]) == _spelled(text)
            if is_factor and is_named:
                return column.name
    return None


def _among_levels(design: Design, held: dict[str, Any], factor: str) -> Contrast:
    # Differences, because a factor's own columns test something else without an intercept.
    levels = levels_of(design.samples[factor])
    return Contrast(
        _differences(design, held, factor, levels),
        f"any difference among the levels of {factor}{_conditions(design, factor, held)}",
        is_term=True,
        factor=factor,
    )


def _from_text(text: str, design: Design) -> Contrast:
    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    names = list(design.matrix.columns)
    spelled = text if text in names else _spelled(text)
    if spelled in names:
        weights = np.eye(len(names))[[names.index(spelled)]]
        column = text if text in design.used else None
        return Contrast(weights, _with_baselines(spelled, design), factor=column)
    for term, columns in design.terms.items():
        if _variables_of(term) in (_variables_of(text), _variables_of(spelled)):
            used = design.variables.get(term, ())
            column = min(used) if len(used) == 1 else None
            return Contrast(np.eye(len(names))[columns], f"any effect of {term}", True, column)
    try:
        # This parser only adds and scales the names that it is given; it evaluates no Python.
        numbered = [f"#{place}" for place in range(len(names))]
        parsed = LinearConstraints.from_spec(_numbered(text, names), numbered)
        if np.any(parsed.constraint_values) or len(parsed.constraint_matrix) != 1:
            raise ValueError("not one combination of coefficients")
    except FormulaicError, KeyError, ValueError, RuntimeError, SyntaxError, ArithmeticError:
        terms = [term for term in design.terms if term != "1"]
        raise ValueError(
            f"the contrast {text!r} is no sum or difference of the coefficients "
            f"{format_list(names, 12)}"
            + (f", nor one of the terms {format_list(terms, 12)}" if terms else "")
        ) from None
    return Contrast(np.asarray(parsed.constraint_matrix, np.float64), _with_baselines(text, design))


def _with_baselines(text: str, design: Design) -> str:
    """A coefficient such as drug[T.yes] is a difference from the first levels; name those."""
    factors = {
        column.name: variable
        for variable in design.formula.variables
        if isinstance(column := coded(variable) or variable, Column)
        and (coded(variable) or design.samples[column.name].dtype == "category")
    }
    named = {name for name, variable in factors.items() if f"{label(variable)}[T." in text}
    involved = set().union(*(names for names in design.variables.values() if names & named))
    baselines = []
    for name in sorted(involved & set(factors)):
        first = levels_of(design.samples[name])[0]
        baselines.append(f"{name} = {design.learned.get(factors[name], {}).get('baseline', first)}")
    return f"{text}, from the baseline {' and '.join(baselines)}" if baselines else text


def _spelled(text: str) -> str:
    """Spell a term as the design does, such as I(age ** 2) for I(age^2). Other text stays."""
    try:
        return ":".join(map(label, parse_term(text)))
    except ValueError:
        return text


def _variables_of(term: str) -> list[str]:
    return sorted(re.sub(r"[\s`]", "", term).split(":"))


def _numbered(text: str, names: list[str]) -> str:
    """Replace coefficients by their numbers, as their names can hold any sign."""
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf"(`??)(?<![\w.])({longest_first})(?![\w.])\1"
    return re.sub(pattern, lambda found: f"`#{names.index(found[2])}`", text)


def _from_numbers(asked: Any, design: Design) -> Contrast:
    names = design.matrix.columns
    if isinstance(asked, Mapping | pd.Series):
        given = dict(asked)
        if unknown := [name for name in given if name not in names]:
            raise ValueError(
                f"the design has no coefficient {format_list(unknown)}; see "
                f"{format_list(names, 12)}"
            )
        asked = [given.get(name, 0) for name in names]
    weights = np.asarray(asked)
    if weights.dtype.kind not in "iuf" or weights.ndim not in (1, 2):
        raise TypeError(
            "a contrast is (factor, level, reference), a term, an expression over coefficients, "
            f"or a weight for each; not {asked!r}"
        )
    if weights.shape[-1] != len(names) or not np.isfinite(weights).all():
        raise ValueError(
            f"the contrast needs {counted(len(names), 'finite weight')}, for "
            f"{format_list(names, 12)}"
        )
    rows = np.atleast_2d(weights).astype(np.float64)
    described = (
        " ".join(f"{weight:+g} {name}" for weight, name in zip(row, names, strict=True) if weight)
        for row in rows
    )
    return Contrast(rows, "; ".join(described), is_term=weights.ndim == 2)
