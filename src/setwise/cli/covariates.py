"""The types of a sample table's columns, which a text file does not state."""

import re

import pandas as pd

from setwise.data.samples import levels_of, sample_column
from setwise.io.table_cells import plain_name
from setwise.messages import format_list, note
from setwise.stats.covariates import bare_names, numbers_labels

_QUANTITY = re.compile(r"(age|bmi|height|pmi|rin|weight)(years|months|weeks|days|at.+)?")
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
        if repeats and (numbers % 1 == 0).all() and not _QUANTITY.fullmatch(plain_name(name)):
            raise ValueError(
                f"{name!r} holds the numbers {format_list(sorted(set(numbers)))}, which may be "
                "labels or "
                f"a quantity; in the design, write C({name}) for labels or I({name}) for a quantity"
            )
    is_numeric = tested in bare and classes.dtype.kind in "iuf"
    return samples.astype({tested: "category"}) if is_numeric else samples
