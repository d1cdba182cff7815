"""Phrases shared by errors and notes."""

from collections.abc import Iterable


def some(items: Iterable[object], most: int = 5) -> str:
    """Name the first few items and count the rest."""
    listed = list(items)
    named = ", ".join(repr(str(item)) for item in listed[:most])
    return f"{named} and {len(listed) - most:,} more" if len(listed) > most else named


def counted(count: int, noun: str) -> str:
    """Give "1 gene" or "1,200 genes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
