"""Follow-up times and events, from the columns that users bring."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.messages import format_list, note

# With the bracketed remarks and the '-- of TCGA's tables.
_UNKNOWN = re.compile(
    r"|n/?a|#n/a|nan|null|unknown|missing|not (available|applicable|reported|evaluated)|[.?]|'?--"
    r"|\[(not [a-z ]+|unknown|discrepancy|pending|completed)\]",
    re.I,
)
_ANSWERS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
_EVENT = (
    "dead|deceased|died|death|event|relapsed?|recurred|recurrence|progressed|progression"
    "|recurredprogressed"
)
_NO_EVENT = f"alive|living|censored|diseasefree|progressionfree|remission|no({_EVENT})"
# In a column of such a name, 1 or "yes" may well mean that there was no event.
_REVERSED_NAME = re.compile(r"cens(?!us)|cnsr|alive|living|survived|survivor|remission|free$", re.I)
_THOUSANDS, _WHOLE = re.compile(r"[1-9]\d{0,2}\.\d{3}"), re.compile(r"\d+")
_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_OPTION = "--event-value (event_value=)"


@dataclass(frozen=True)
class Outcomes:
    """Each sample's time, whether it ended in an event, and the number of its stratum."""

    times: NDArray[np.float64]
    is_event: NDArray[np.bool_]
    strata: NDArray[np.intp]

    @property
    def n_events(self) -> int:
        return int(self.is_event.sum())

    def select(self, rows: NDArray[Any]) -> Outcomes:
        return Outcomes(self.times[rows], self.is_event[rows], self.strata[rows])


def without_unknowns(column: pd.Series) -> pd.Series:
    """Make "[Not Available]" and its like missing. If only numbers remain, give numbers."""
    words = [one for one in column.unique() if isinstance(one, str)]
    unknowns = [word for word in words if _UNKNOWN.fullmatch(word.strip())]
    if not unknowns:
        return column
    known = column.astype(object).mask(column.isin(unknowns))
    numbers = pd.to_numeric(known, errors="coerce")
    return numbers if numbers.count() == known.count() else known


def read_times(column: pd.Series) -> pd.Series:
    """Give numbers, with NaN for the unknown. Durations become days."""
    if column.dtype.kind == "m":
        return column / pd.Timedelta(days=1)
    given = without_unknowns(column)
    times = pd.to_numeric(given.astype(str), errors="coerce").astype(float)
    if (is_odd := given.notna() & ~np.isfinite(times)).any():
        raise ValueError(
            f"the times in {column.name!r} must be plain numbers in one unit, counted from the "
            f"start of follow-up, not {format_list(given[is_odd].unique(), 3)}"
        )
    texts = column[given.notna()].map(_spelled)
    if len(texts) and all(map(_DATE.fullmatch, texts)):
        raise ValueError(
            f"{column.name!r} holds dates, such as {texts.iloc[0]}; give the time from the start "
            "of follow-up"
        )
    marked = [text for text in texts if not _WHOLE.fullmatch(text)]
    is_text = not pd.api.types.is_numeric_dtype(column)
    if is_text and 0 < len(marked) < len(texts) and all(map(_THOUSANDS.fullmatch, marked)):
        raise ValueError(
            f"in {column.name!r}, {format_list(marked, 3)} could have decimals or thousands; save "
            "the times without thousands separators"
        )
    return given.astype(float)


def _spelled(value: Any) -> str:
    return str(value).strip().removesuffix(".0")


def _meaning(value: str, trusts_answers: bool) -> bool | None:
    """Whether a value means an event; None if it does not tell."""
    # cBioPortal writes "1:DECEASED".
    code, colon, word = value.casefold().partition(":")
    letters = re.sub(r"[\s_/-]", "", word if colon else code)
    if re.fullmatch(_EVENT, letters):
        return True
    if re.fullmatch(_NO_EVENT, letters):
        return False
    return _ANSWERS.get(code.strip()) if trusts_answers else None


def read_events(column: pd.Series, event_value: Any = None) -> tuple[pd.Series, list[str]]:
    """Give 1 for an event, 0 for censored and NaN for unknown; and the values that are events."""
    name = str(column.name)
    texts = without_unknowns(column).astype(object).map(_spelled, na_action="ignore")
    values = sorted(texts.dropna().unique())
    if not values:
        raise ValueError(f"no sample has a value for {name!r}")
    if event_value is None:
        meanings = {value: _meaning(value, not _REVERSED_NAME.search(name)) for value in values}
        if None in meanings.values():
            raise ValueError(
                f"{name!r} holds {format_list(values, 8)}, which does not tell what an event is; "
                f"name the value or values that mean one with {_OPTION}; the rest are censored"
            )
        events = [value for value in values if meanings[value]]
    else:
        listed = event_value if pd.api.types.is_list_like(event_value) else [event_value]
        asked = {_spelled(value).casefold(): value for value in listed}
        if absent := asked.keys() - {value.casefold() for value in values}:
            raise ValueError(
                f"{_OPTION} names {format_list(asked[key] for key in sorted(absent))}, but "
                f"{name!r} holds {format_list(values, 8)}"
            )
        events = [value for value in values if value.casefold() in asked]
    if not events:
        raise ValueError(f"no sample has an event: {name!r} holds only {format_list(values)}")
    censored = format_list((value for value in values if value not in events), 8)
    note(
        f"in {name!r}, {format_list(events, 8)} means an event, and "
        f"{f'{censored} means' if censored else 'no sample is'} censored"
    )
    return texts.isin(events).astype(float).mask(texts.isna()), events
