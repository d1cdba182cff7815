"""From what an analyst asks to combinations of coefficients."""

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


@dataclass(frozen=True, eq=False)
class Contrast:
    """Rows of weights on the coefficients: one for an effect, any number for a term's F test."""

    weights: NDArray[np.float64]
    description: str
    is_term: bool = False
    factor: str | None = None


def as_contrast(asked: Any, design: Design, at: Mapping[str, Any] | None) -> Contrast:
    held = {name: _level(design, name, value) for name, value in (at or {}).items()}
    is_listed = isinstance(asked, tuple | list) and len(asked) > 0
    if is_listed and isinstance(asked[0], str):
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


def _conditions(design: Design, factor: str, held: dict[str, Any]) -> str:
    """Say what an effect is conditional on, where the design lets that matter."""
    if factor in held:
        raise ValueError(f"at= fixes {factor!r}, which is the factor to test")
    partners = set().union(*(names for names in design.variables.values() if factor in names))
    averaged = sorted(partners - {factor, *held})
    return "".join(f", at {name} = {value}" for name, value in held.items()) + (
        f", averaged over the samples' {' and '.join(averaged)}" if averaged else ""
    )


def _differences(design: Design, held: dict[str, Any], factor: str, levels: list[Any]) -> Any:
    """Each later level less the first."""
    rows = design.mean_rows([{**held, factor: level} for level in levels])
    return rows[1:] - rows[0]


def _between_levels(
    design: Design, held: dict[str, Any], factor: str, level: Any, reference: Any
) -> Contrast:
    level, reference = (_level(design, factor, one) for one in (level, reference))
    return Contrast(
        _differences(design, held, factor, [reference, level]),
        f"{factor}: {level} minus {reference}{_conditions(design, factor, held)}",
        factor=factor,
    )


def _factor_named(text: str, design: Design) -> str | None:
    """Give the factor if the text is its column's name, or its own term such as "C(dose)"."""
    for term, names in design.variables.items():
        if len(names) == 1 and text.strip() in (term, *names):
            (name,) = names
            is_coded = term.startswith(("C(", "factor("))
            if is_coded or (term == name and design.samples[name].dtype == "category"):
                return name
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
    if text in names:
        weights, column = (
            np.eye(len(names))[[names.index(text)]],
            text if text in design.used else None,
        )
        return Contrast(weights, _with_baselines(text, design), factor=column)
    for term, columns in design.terms.items():
        if _parts(term) == _parts(text):
            used = design.variables.get(term, ())
            column = min(used) if len(used) == 1 else None
            return Contrast(np.eye(len(names))[columns], f"any effect of {term}", True, column)
    try:
        parsed = LinearConstraints.from_spec(_quoted(text, names), names)
        if np.any(parsed.constraint_values) or len(parsed.constraint_matrix) != 1:
            raise ValueError("not one combination of coefficients")
    except (FormulaicError, KeyError, ValueError, RuntimeError, SyntaxError):
        terms = [term for term in design.terms if term != "1"]
        raise ValueError(
            f"the contrast {text!r} is no sum or difference of the coefficients "
            f"{format_list(names, 12)}"
            + (f", nor one of the terms {format_list(terms, 12)}" if terms else "")
        ) from None
    return Contrast(np.asarray(parsed.constraint_matrix, np.float64), _with_baselines(text, design))


def _with_baselines(text: str, design: Design) -> str:
    """A coefficient such as drug[T.yes] is a difference from the first levels; name those."""
    named = {name for name in design.used if re.search(rf"{re.escape(name)}\)?\[T\.", text)}
    involved = set().union(*(names for names in design.variables.values() if names & named))
    baselines = [
        f"{name} = {levels_of(design.samples[name])[0]}"
        for name in sorted(involved)
        if name in named or design.samples[name].dtype == "category"
    ]
    return f"{text}, from the baseline {' and '.join(baselines)}" if baselines else text


def _parts(term: str) -> list[str]:
    return sorted(re.sub(r"[\s`]", "", term).split(":"))


def _quoted(text: str, names: list[str]) -> str:
    """Put coefficients in backticks, as their names hold colons, spaces and signs."""
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"`?(?<![\w.])({longest_first})(?![\w.])`?", r"`\1`", text)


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
