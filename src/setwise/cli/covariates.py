"""Whether a column of a design is a label or a quantity, which a text file does not say."""

import re

import pandas as pd

from setwise.data.messages import some
from setwise.data.samples import sample_column
from setwise.io.cells import is_number, plain_name
from setwise.io.notes import note

_LABEL = re.compile(
    r".*(animal|batch|block|cage|cohort|donor|individual|lane|line|litter|mouse|pair|patient|plate"
    r"|replicate|rep|run|site|subject)(id|no|number)?"
)
_QUANTITY = re.compile(r"(age|bmi|height|pmi|rin|weight)(years|months|weeks|days|at.+)?")
# Labels repeat; a column with more distinct values than this share of the samples is a measurement.
_MOST_LABELS = 0.7


def with_factors(samples: pd.DataFrame, design: str, tested: str) -> pd.DataFrame:
    """Make factors of the tested column and of numbered donors or batches; refuse what is unclear.

    Taken as a quantity, "donor 1, 2, 3" would silently unpair a paired design.
    """
    sample_column(samples, tested)
    named = {word.strip("`") for word in re.findall(r"`[^`]*`|[\w.]+", _outside_calls(design))}
    typed = samples.copy()
    for name, column in samples.items():
        if name not in named:
            continue
        given = column.dropna()
        if column.dtype.kind not in "iuf":
            _refuse_stray_text(str(name), given)
        elif name == tested or (given.nunique() > 2 and _is_label(str(name), given)):
            typed[name] = column.astype("category")
    return typed


def _outside_calls(design: str) -> str:
    """Inside C(...), I(...) or log(...) the user has said what a column is."""
    return re.sub(r"(`[^`]*`)|\w\((?:[^()]|\([^()]*\))*\)", lambda found: found[1] or "(", design)


def _is_label(name: str, numbers: pd.Series) -> bool:
    plain, is_whole = plain_name(name), (numbers % 1 == 0).all()
    if is_whole and _LABEL.fullmatch(plain):
        note(f"the numbers in {name!r} are taken as labels (I({name}) takes them as a quantity)")
        return True
    repeats = numbers.nunique() <= _MOST_LABELS * len(numbers)
    if is_whole and repeats and not _QUANTITY.fullmatch(plain):
        raise ValueError(
            f"{name!r} holds the numbers {some(sorted(set(numbers)))}, which may be labels or a "
            f"quantity; in the design, write C({name}) for labels or I({name}) for a quantity"
        )
    return False


def _refuse_stray_text(name: str, given: pd.Series) -> None:
    """One "unknown" among ages would give every age a coefficient of its own."""
    distinct = set(map(str, given))
    words = sorted(value for value in distinct if not is_number(value))
    if words and len(distinct) > max(4 * len(words), _MOST_LABELS * len(given)):
        raise ValueError(
            f"{name!r} holds numbers, but also {some(words)}; correct that, or write C({name}) in "
            "the design if all are labels"
        )
