"""Reading the table of a statistical test, and putting it in words."""

from typing import Any

import numpy as np
import pandas as pd

from setwise.messages import counted, format_list
from setwise.report.wording import number
from setwise.validation import repeated_ids

FALSE_DISCOVERY_RATE = 0.05


def checked_test(test: Any) -> pd.DataFrame:
    """Give a copy whose columns of interest are floats with NaN, whatever they were."""
    if not isinstance(test, pd.DataFrame):
        raise TypeError(
            "test must be the DataFrame that fit_linear_model(...).test(...) gives, not "
            f"{type(test).__name__}"
        )
    p_values = ["p_value", "adjusted_p_value"]
    if absent := [name for name in p_values if name not in test.columns]:
        raise ValueError(
            f"test has no column {format_list(absent)}; it has {format_list(test.columns, 12)}"
        )
    if repeated := repeated_ids(test.index):
        raise ValueError(
            f"test has more than one row for {format_list(repeated)}; plot one test at a time"
        )
    checked = pd.DataFrame(index=test.index)
    for name in test.columns.intersection([*p_values, "effect", "ci_low", "ci_high", "t", "F"]):
        try:
            checked[name] = test[name].to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            raise ValueError(f"the test's column {name!r} must hold numbers") from None
        if name in p_values and ((checked[name] < 0) | (checked[name] > 1)).any():
            raise ValueError(f"the test's column {name!r} must lie between 0 and 1")
    checked.attrs = dict(test.attrs)
    return checked


def strongest_first(test: pd.DataFrame) -> pd.DataFrame:
    """Sort the rows that have a p-value. The statistic breaks ties, as when p underflows to 0."""
    tested = test[test["p_value"].notna()]
    if tested.empty:
        raise ValueError("the test has no p-value to plot")
    statistics = [-tested[name].abs() for name in ("F", "t") if name in tested]
    return tested.iloc[np.lexsort([*statistics, tested["p_value"]])]


def contrast_of(test: pd.DataFrame) -> str:
    """Say what was tested, or nothing if the table has lost that."""
    return str(test.attrs.get("contrast") or "")


def tested_factor(test: pd.DataFrame) -> str:
    """Give the contrast's subject, which is a sample column if a factor was tested."""
    return contrast_of(test).partition(": ")[0].removeprefix("any difference among the levels of ")


def is_significant(test: pd.DataFrame) -> pd.Series:
    return test["adjusted_p_value"] <= FALSE_DISCOVERY_RATE


def differences_found(test: pd.DataFrame) -> str:
    """Say what was tested, and how many sets differ in each direction."""
    hits = test[is_significant(test)]
    count = (
        f"{len(hits):,} of {counted(len(test), 'set')} differ at an adjusted p up to "
        f"{FALSE_DISCOVERY_RATE}"
    )
    if "effect" in test:
        count += f" ({(hits['effect'] > 0).sum():,} up, {(hits['effect'] < 0).sum():,} down)"
    return f"{contrast_of(test)}: {count}" if contrast_of(test) else count


def p_text(p_value: float) -> str:
    if np.isnan(p_value):
        return "not tested"
    if p_value < 1e-300:
        return "< 1e\N{MINUS SIGN}300"
    # Two digits would round 0.0504 to a significant 0.05.
    if p_value > 0.05 and round(p_value, 3) == 0.05:
        return "> 0.05"
    return (
        number(p_value, 2) if p_value >= 1e-3 else f"{p_value:.1e}".replace("-", "\N{MINUS SIGN}")
    )
