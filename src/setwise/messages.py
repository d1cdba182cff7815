"""Phrases for errors and notes, and the logger that says how input was understood."""

import logging
from collections.abc import Iterable


def format_list(items: Iterable[object], most: int = 5) -> str:
    """Name the first few items and count the rest."""
    listed = list(items)
    named = ", ".join(repr(str(item)) for item in listed[:most])
    return f"{named} and {len(listed) - most:,} more" if len(listed) > most else named


def counted(count: int, noun: str) -> str:
    """Give "1 gene" or "1,200 genes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


LOGGER = logging.getLogger("setwise")


def note(message: str) -> None:
    LOGGER.info(message)
