"""Numbers, levels and the names of sets as text, for figures and pages alike."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.gene_sets import GeneSets

# GO:0006954, R-HSA-109581 and M12, but not HALLMARK_HYPOXIA, whose description is a sentence.
_ID = re.compile(r"\d{3}|^[A-Za-z]*[-:_.]?\d+$")
_SAYS_NOTHING = re.compile(r"(na|n/a|nan|none|null|\W*|(\w+://|www\.).*)", re.IGNORECASE)
_BARE_LEVEL = re.compile(r"[-+.\d]+|.|yes|no|true|false|high|low|pos(itive)?|neg(ative)?", re.I)
MISSING = "missing"


def one_line(value: object) -> str:
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())


def number(value: float, digits: int = 6) -> str:
    # Adding zero turns -0.0 into 0.0.
    return f"{value + 0.0:.{digits}g}".replace("-", "\N{MINUS SIGN}")


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "\N{MINUS SIGN}")


def percent(share: float) -> str:
    if np.isnan(share):
        return "n/a"
    # Rounding must not make one sample's miss among hundreds a perfect score.
    return "> 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def interval_text(estimate: float, low: float, high: float) -> str:
    return "undefined" if np.isnan(estimate) else f"{estimate:.3f} ({low:.3f} to {high:.3f})"


def listed(names: Any) -> list[Any]:
    if names is None:
        return []
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [names] if is_one else list(dict.fromkeys(names))


def titles_of_ids(descriptions: Mapping[Any, Any], titled: Container[Any] = ()) -> dict[Any, Any]:
    """Keep the descriptions of sets that are named by ids, and of the `titled` ones."""
    return {
        name: text for name, text in descriptions.items() if name in titled or _ID.search(str(name))
    }


def readable_names(names: Iterable[Any], descriptions: Any) -> list[str]:
    """Replace names by their descriptions, adding the name where two would read alike.

    A mapping or Series replaces any name. A `GeneSets` replaces only those that look like ids,
    and those of included collections, whose descriptions are titles.
    """
    names = list(names)
    if isinstance(descriptions, GeneSets):
        own, titled = descriptions.descriptions, descriptions.editions
        descriptions = titles_of_ids({name: own.get(name) for name in names}, titled)
    elif isinstance(descriptions, pd.Series):
        descriptions = descriptions[descriptions.index.isin(names)].dropna().to_dict()
    elif descriptions is None:
        descriptions = {}
    elif not isinstance(descriptions, Mapping):
        raise TypeError(
            "descriptions must be a GeneSets, or a mapping or Series of name to text, not "
            f"{type(descriptions).__name__}"
        )
    texts = [one_line(descriptions.get(name)) for name in names]
    labels = [
        str(name) if _SAYS_NOTHING.fullmatch(text) else text
        for name, text in zip(names, texts, strict=True)
    ]
    counts = Counter(labels)
    return [
        f"{label} ({name})" if counts[label] > 1 and label != str(name) else label
        for name, label in zip(names, labels, strict=True)
    ]


def set_title(gene_set: str, descriptions: Any) -> str:
    (label,) = readable_names([gene_set], descriptions)
    return label if label == gene_set else f"{label} ({gene_set})"


def check_one_set(gene_set: Any) -> None:
    if not isinstance(gene_set, str):
        raise TypeError(f"gene_set must be the name of one set, not {gene_set!r}")


def level_name(level: Any) -> str:
    """A column of whole numbers turns to floats when one is missing."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def in_a_row(texts: Iterable[str], most: int = 12) -> str:
    """Give "a, b and c", and count those beyond the `most`."""
    texts = list(texts)
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def tally(levels: pd.Series) -> str:
    """Give "drug (n = 4) and placebo (n = 5)"."""
    counts = levels.value_counts(sort=False).items()
    return in_a_row(f"{level_name(level)} (n = {count:,})" for level, count in counts if count)


def condition_name(factor: Any, level: Any) -> str:
    """A level such as 7, "B" or "yes" says nothing without its column."""
    name = level_name(level)
    return f"{factor} = {name}" if factor and _BARE_LEVEL.fullmatch(name) else name


def setting_texts(settings: Mapping[str, Any]) -> dict[str, str]:
    """Spell the settings without Python's brackets, and drop those that are not set."""

    def spelled(value: Any) -> str:
        if isinstance(value, Mapping):
            return ", ".join(f"{key}: {spelled(own)}" for key, own in value.items())
        return ", ".join(map(spelled, value)) if isinstance(value, tuple | list) else str(value)

    texts = {name: spelled(value) for name, value in settings.items() if value is not None}
    return {name: text for name, text in texts.items() if text}
