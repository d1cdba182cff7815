"""Checks of single arguments: TypeError for the wrong type, ValueError for the wrong range."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from setwise.messages import format_list


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def real_number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (math.isfinite(value) and least <= float(value) <= most):
        allowed = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be a finite number {allowed}, not {value}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {format_list(choices, len(choices))}, not {value!r}")


def refuse_masked(name: str, value: Any) -> None:
    """Conversion to an array would drop a mask, and use the values hidden under it."""
    held = value if isinstance(value, list | tuple) else [value]
    if any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, held))):
        raise TypeError(
            f"{name} is or holds a masked array; fill it first, as with .filled(numpy.nan)"
        )


def look_alikes(labels: Iterable[object]) -> list[str]:
    """Give the labels that differ only in case, Unicode form, outer spaces or a final dot.

    Those that look alike stand side by side, in the order given.
    """
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys(map(str, labels)):
        plain = unicodedata.normalize("NFKC", label).casefold().lstrip().rstrip(". \t\r\n")
        spellings.setdefault(plain, []).append(label)
    return [label for alike in spellings.values() if len(alike) > 1 for label in alike]


def repeated_ids(ids: Any) -> list[str]:
    if len(set(ids)) == len(ids):
        return []
    return [id_ for id_, count in Counter(ids).items() if count > 1]
