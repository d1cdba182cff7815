"""What figures, pages and the command line show of a `Survival`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.messages import counted
from setwise.report.wording import level_name, number, one_line, readable_names, titles_of_ids
from setwise.stats.kaplan_meier import n_at_risk
from setwise.workflows.survival_result import Survival


def checked_survival(result: Any, part: str, needed: str) -> Survival:
    if not isinstance(result, Survival):
        raise TypeError(f"this draws the result of setwise.survival, not {type(result).__name__}")
    if getattr(result, part) is None:
        raise ValueError(f"this figure needs a result of setwise.survival with {needed}")
    return result


def set_labels(result: Survival, rows: pd.DataFrame) -> list[str]:
    sets = result.scores.gene_sets if result.scores else titles_of_ids(dict(rows["description"]))
    return readable_names(rows.index, sets)


def best_sets(result: Survival, top: int) -> pd.DataFrame:
    return result.table.dropna(subset="p_value").head(top)


def ratio_text(row: pd.Series) -> str:
    ratio, low, high = (
        f"{value:.2f}" if 0.1 <= value < 1000 else number(value, 2)
        for value in row[["hazard_ratio", "low", "high"]]
    )
    return f"{ratio} ({low} to {high})"


def stratified(result: Survival) -> str:
    strata = result.settings["strata"]
    return f", stratified by {' and '.join(map(str, strata))}" if strata else ""


def adjustments(result: Survival) -> str:
    covariates = result.settings["covariates"]
    return (f", adjusted for {covariates}" if covariates else "") + stratified(result)


def subtype_lines(result: Survival) -> list[str]:
    return [
        f"{one_line(level_name(name))}: {counted(n_events, 'event')} in {counted(n, 'sample')} "
        f"({expected:.1f} expected); median time "
        f"{'not reached' if np.isnan(median) else number(median, 5)}"
        for name, n, n_events, expected, median in result.subtypes.itertuples()
    ]


def curves_of(result: Survival) -> list[pd.DataFrame]:
    return [curve for _, curve in result.curves.groupby("subtype", sort=False)]


def steps(curve: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The corners of a curve, from the start of follow-up to its end."""
    drops = curve[curve["n_events"] > 0]
    times = np.r_[0, drops["time"].repeat(2), curve["time"].iloc[-1]]
    return times, np.r_[1, drops["survival"]].repeat(2)


def numbers_at_risk(result: Survival, times: list[float]) -> NDArray[np.intp]:
    """Subtypes x times."""
    own = result.outcomes
    groups = (own["time"][own["subtype"] == name].to_numpy() for name in result.subtypes.index)
    return np.array([n_at_risk(group, times) for group in groups])
