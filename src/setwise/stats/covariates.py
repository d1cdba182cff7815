"""Whether a column that a design uses is a label or a quantity."""

import re
import warnings

import numpy as np
import pandas as pd

from setwise.data.samples import levels_of, sample_column
from setwise.messages import format_list, note

_LABEL = re.compile(
    r"(.*[\W_])?(animal|batch|block|cage|cohort|donor|individual|lane|line|litter|mouse|pair|patient"
    r"|plate|replicate|rep|run|site|subject)[\W_]?(id|no|number)?",
    re.I,
)
_FRACTION = re.compile(r"-?\d+[.,]\d+")


def formula_of(factor: str) -> str:
    """The design of one column alone."""
    return f"~ `{factor}`"


def bare_names(formula: str) -> set[str]:
    """The names outside calls. Inside C(...), I(...) or log(...), the user has said what one is."""
    outside = re.sub(r"(`[^`]*`)|\w\((?:[^()]|\([^()]*\))*\)", lambda f: f[1] or "(", formula)
    return {word.strip("`") for word in re.findall(r"`[^`]*`|[\w.]+", outside)}


def numbers_labels(name: str, column: pd.Series) -> bool:
    """Whether these are numbered donors, batches or the like. Two numbers fit alike either way."""
    given = column.dropna()
    return bool(_LABEL.fullmatch(name) and given.nunique() > 2 and (given % 1 == 0).all())


def typed(table: pd.DataFrame, formula: str) -> pd.DataFrame:
    """Make factors, with only the levels that occur, of text, truth values and numbered labels."""
    samples, bare = table.copy(), bare_names(formula)
    for name, given in table.items():
        column = given.infer_objects()
        if isinstance(column.dtype, pd.CategoricalDtype):
            samples[name] = column.cat.remove_unused_categories()
        elif column.dtype.kind not in "iuf":
            samples[name] = column.astype(object).mask(column.isin([""])).astype("category")
            if name in bare:
                _check_text(str(name), [str(level) for level in samples[name].cat.categories])
        elif name in bare and numbers_labels(str(name), column):
            # As a quantity, "donor 1, 2, 3" would silently unpair a paired design.
            note(
                f"the numbers in {name!r} are taken as labels (I({name}) takes them as a quantity)"
            )
            samples[name] = column.astype("category")
        else:
            samples[name] = column if isinstance(column.dtype, np.dtype) else column.astype(float)
    return samples


def _check_text(name: str, levels: list[str]) -> None:
    """One "unknown" among ages would give every age a coefficient of its own."""
    n_fractions = sum(bool(_FRACTION.fullmatch(level)) for level in levels)
    words = [level for level in levels if not (level.isdecimal() or _FRACTION.fullmatch(level))]
    is_measured = n_fractions > 2 or (bool(words) and not _LABEL.fullmatch(name))
    if is_measured and len(levels) > max(4 * len(words), 4):
        problem = (
            f"numbers, but also {format_list(words)}"
            if words
            else f"text such as {format_list(levels, 3)}"
        )
        raise ValueError(
            f"{name!r} holds {problem}; make it plain numbers, or write C({name}) in the design "
            "if all are labels"
        )
    spellings = pd.Series(levels, dtype=object)
    if (alike := spellings.str.casefold().str.strip().duplicated(keep=False)).any():
        listed = format_list(spellings[alike])
        message = f"{name!r} has levels that differ only in case or spaces: {listed}"
        warnings.warn(message, stacklevel=6)


_QUANTITY = re.compile(
    r"(age|bmi|height|pmi|rin|weight)[\W_]*(years|months|weeks|days|at.+)?[\W_]*", re.I
)
# Labels repeat; a column with more distinct values than this share of the samples is a measurement.
_MOST_LABELS = 0.7


def with_factors(samples: pd.DataFrame, design: str, tested: str) -> pd.DataFrame:
    """Make a factor of the tested column, and refuse other numbers that may be labels."""
    classes, bare = sample_column(samples, tested), bare_names(design)
    sizes = (f"{level} ({(classes == level).sum():,})" for level in levels_of(classes)[:12])
    note(f"samples by {tested}: {', '.join(sizes)}")
    for name in sorted(bare.intersection(samples.columns) - {tested}):
        numbers = samples[name].dropna()
        if numbers.dtype.kind not in "iuf" or numbers_labels(name, numbers):
            continue
        repeats = 2 < numbers.nunique() <= _MOST_LABELS * len(numbers)
        if repeats and (numbers % 1 == 0).all() and not _QUANTITY.fullmatch(name):
            raise ValueError(
                f"{name!r} holds the numbers {format_list(sorted(set(numbers)))}, which may be "
                "labels or "
                f"a quantity; in the design, write C({name}) for labels or I({name}) for a quantity"
            )
    is_numeric = tested in bare and classes.dtype.kind in "iuf"
    return samples.astype({tested: "category"}) if is_numeric else samples
