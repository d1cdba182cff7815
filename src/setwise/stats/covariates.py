"""Whether a column that a design uses is a label or a quantity."""

import re
import warnings

import numpy as np
import pandas as pd

from setwise.data.samples import levels_of, sample_column
from setwise.messages import format_list, note
from setwise.stats.formula import Column, Formula, columns_in, parse_formula, quoted
from setwise.validation import look_alikes

_LABEL_NAME = re.compile(
    r"(.*[\W_])?(animal|batch|block|cage|cohort|donor|individual|lane|line|litter|mouse|pair|patient"
    r"|plate|replicate|rep|run|site|subject)[\W_]?(id|no|number)?",
    re.I,
)
_QUANTITY_NAME = re.compile(
    r"(.*[\W_])?(age|bmi|height|pmi|rin|weight)[\W_]*(years|months|weeks|days|at.+)?[\W_]*", re.I
)
_FRACTION = re.compile(r"-?\d+[.,]\d+")
# Labels repeat; a column with more distinct values than this share of the samples is a measurement.
_MOST_LABELS = 0.7


def formula_of(factor: str) -> str:
    """The design of one column alone, whatever its name."""
    return f"~ {quoted(factor)}"


def _is_numbered_factor(name: str, column: pd.Series) -> bool:
    """Whether these are numbered donors, batches or the like. Two numbers fit alike either way."""
    given = column.dropna()
    return bool(_LABEL_NAME.fullmatch(name) and given.nunique() > 2 and (given % 1 == 0).all())


def infer_factors(table: pd.DataFrame, formula: Formula) -> pd.DataFrame:
    """Make factors, with only the levels that occur, of text, truth values and numbered labels."""
    samples, bare = table.copy(), formula.bare_columns
    for name, given in table.items():
        column = given.infer_objects()
        if isinstance(column.dtype, pd.CategoricalDtype):
            samples[name] = column.cat.remove_unused_categories()
        elif column.dtype.kind not in "iuf":
            samples[name] = column.astype(object).mask(column.isin([""])).astype("category")
            if name in bare:
                _check_levels(str(name), [str(level) for level in samples[name].cat.categories])
        elif name in bare and _is_numbered_factor(str(name), column):
            # As a quantity, "donor 1, 2, 3" would silently unpair a paired design.
            note(
                f"the numbers in {name!r} are taken as labels (I({Column(str(name))}) takes them "
                "as a quantity)"
            )
            samples[name] = column.astype("category")
        else:
            samples[name] = column if isinstance(column.dtype, np.dtype) else column.astype(float)
    return samples


def _check_levels(name: str, levels: list[str]) -> None:
    """One "unknown" among ages would give every age a coefficient of its own."""
    n_fractions = sum(bool(_FRACTION.fullmatch(level)) for level in levels)
    words = [level for level in levels if not (level.isdecimal() or _FRACTION.fullmatch(level))]
    is_measured = n_fractions > 2 or (bool(words) and not _LABEL_NAME.fullmatch(name))
    if is_measured and len(levels) > max(4 * len(words), 4):
        problem = (
            f"numbers, but also {format_list(words)}"
            if words
            else f"text such as {format_list(levels, 3)}"
        )
        raise ValueError(
            f"{name!r} holds {problem}; make it plain numbers, or write C({Column(name)}) in the "
            "design if all are labels"
        )
    if alike := look_alikes(levels):
        message = f"{name!r} has levels that look alike but are kept apart: {format_list(alike)}"
        warnings.warn(message, stacklevel=5)


def require_levels(formula: Formula, name: str) -> None:
    """Refuse to compare levels of a numeric column that the formula computes with."""
    if computed := formula.computed_from(name):
        raise ValueError(
            f"a contrast of levels takes {name!r} as a factor, but {computed[0]} takes it as a "
            f"quantity; write C({Column(name)}) in its place, or test a coefficient"
        )


def with_factors(samples: pd.DataFrame, design: str, tested: str) -> pd.DataFrame:
    """Make a factor of the tested column, and refuse other numbers that may be labels."""
    classes, formula = sample_column(samples, tested), parse_formula(design)
    bare, is_numeric = formula.bare_columns, classes.dtype.kind in "iuf"
    if is_numeric:
        require_levels(formula, tested)
    sizes = (f"{level} ({(classes == level).sum():,})" for level in levels_of(classes)[:12])
    note(f"samples by {tested}: {', '.join(sizes)}")
    refuse_unclear_numbers(samples, bare - {tested})
    return samples.astype({tested: "category"}) if is_numeric and tested in bare else samples


def refuse_unclear_numbers(samples: pd.DataFrame, names: set[str]) -> None:
    for name in sorted(names.intersection(samples.columns)):
        numbers = samples[name].dropna()
        if numbers.dtype.kind not in "iuf" or _is_numbered_factor(name, numbers):
            continue
        repeats = 2 < numbers.nunique() <= _MOST_LABELS * len(numbers)
        if repeats and (numbers % 1 == 0).all() and not _QUANTITY_NAME.fullmatch(name):
            raise ValueError(
                f"{name!r} holds the numbers {format_list(sorted(set(numbers)))}, which may be "
                f"labels or a quantity; in the design, write C({Column(name)}) for labels or "
                f"I({Column(name)}) for a quantity"
            )


def lacking(samples: pd.DataFrame, design: str) -> dict[str, pd.Series]:
    """For each column of a design that has gaps, mark the samples that lack it."""
    formula = parse_formula(design)
    names = sorted({*columns_in(formula.variables), *formula.block}.intersection(samples.columns))
    gaps = {name: samples[name].isna() | samples[name].isin([""]) for name in names}
    return {name: is_gap for name, is_gap in gaps.items() if is_gap.any()}
