"""Reading pathway scores and the table of their test, and putting the findings in words."""

from typing import Any

import numpy as np
import pandas as pd

from setwise.data.samples import joined_samples, with_annotations
from setwise.messages import format_list
from setwise.report.wording import number
from setwise.scores.method_table import METHODS
from setwise.scores.result import PathwayScores
from setwise.validation import repeated_ids

_NUMBERS = ("effect", "ci_low", "ci_high", "t", "F", "specific_z")
_SPECIFIC_P_VALUES = ["specific_p_value", "adjusted_specific_p_value"]


def checked_test(test: Any) -> pd.DataFrame:
    """Give a copy whose columns of interest are floats with NaN, whatever they were."""
    if not isinstance(test, pd.DataFrame):
        raise TypeError(
            "test must be the DataFrame that fit_linear_model(...).test(...) gives, not "
            f"{type(test).__name__}"
        )
    p_values = ["p_value", "adjusted_p_value"]
    if test.columns.isin(_SPECIFIC_P_VALUES).any():
        p_values += _SPECIFIC_P_VALUES
    if absent := [name for name in p_values if name not in test.columns]:
        raise ValueError(
            f"test has no column {format_list(absent)}; it has {format_list(test.columns, 12)}"
        )
    if repeated := repeated_ids(test.index):
        raise ValueError(
            f"test has more than one row for {format_list(repeated)}; plot one test at a time"
        )
    checked = test.filter(["theme", "leading_genes"]).copy()
    for name in test.columns.intersection([*p_values, *_NUMBERS]):
        try:
            checked[name] = test[name].to_numpy(dtype=float, na_value=np.nan)
        except TypeError, ValueError:
            raise ValueError(f"the test's column {name!r} must hold numbers") from None
        if name in p_values and ((checked[name] < 0) | (checked[name] > 1)).any():
            raise ValueError(f"the test's column {name!r} must lie between 0 and 1")
    checked.attrs = dict(test.attrs)
    return checked


def is_specific(test: pd.DataFrame) -> bool:
    """Whether the table has the test against random sets, which then ranks and calls the sets."""
    return "specific_p_value" in test


def ranking_p(test: pd.DataFrame) -> pd.Series:
    return test["specific_p_value" if is_specific(test) else "p_value"]


def adjusted_p(test: pd.DataFrame) -> pd.Series:
    return test["adjusted_specific_p_value" if is_specific(test) else "adjusted_p_value"]


def p_name(test: pd.DataFrame) -> str:
    return "specific p" if is_specific(test) else "p"


def by_significance(test: pd.DataFrame) -> pd.DataFrame:
    """Sort the tested rows, most significant first. The statistic breaks ties, as at p = 0."""
    tested = test[ranking_p(test).notna()]
    if tested.empty:
        raise ValueError("the test has no p-value to plot")
    # A comparison's ties keep the order in which its themes were named.
    statistics = [-tested[n].abs() for n in ("F", "t") if n in tested and not is_specific(test)]
    return tested.iloc[np.lexsort([*statistics, tested["p_value"], ranking_p(tested)])]


def contrast_of(test: pd.DataFrame) -> str:
    """Say what was tested, or nothing if the table has lost that."""
    return str(test.attrs.get("contrast") or "")


def tested_factor(test: pd.DataFrame) -> str | None:
    """Give the sample column that was tested, if it was one column."""
    return test.attrs.get("factor")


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


def scored_samples(scores: Any, samples: pd.DataFrame | None) -> pd.DataFrame:
    """Give the scores' own sample table, with the columns of `samples` added."""
    if not isinstance(scores, PathwayScores):
        raise TypeError(
            f"scores must be PathwayScores, as gsva() gives, not {type(scores).__name__}"
        )
    return annotated_samples(scores.samples, samples)


def annotated_samples(own: pd.DataFrame, samples: pd.DataFrame | None) -> pd.DataFrame:
    table = own.reset_index(drop=True)
    if samples is not None:
        table = with_annotations(table, joined_samples(samples, list(table["sample_id"])))
    return table.set_axis(pd.Index(list(table["sample_id"])))


def score_name(method: str) -> str:
    return METHODS[method].label if method in METHODS else "Score"


def scores_name(method: str) -> str:
    """The plural, as in "Module scores (z)"."""
    return score_name(method).replace("score", "scores") if method in METHODS else "Scores"
