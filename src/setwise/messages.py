"""Phrases for errors and notes, and the logger that says how input was understood."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import SupportsIndex


def format_list(items: Iterable[object], most: int = 5) -> str:
    """Name the first few items and count the rest."""
    listed = list(items)
    named = ", ".join(repr(str(item)) for item in listed[:most])
    return f"{named} and {len(listed) - most:,} more" if len(listed) > most else named


def counted(count: SupportsIndex, noun: str) -> str:
    """Give "1 gene" or "1,200 genes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


LOGGER = logging.getLogger("setwise")
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())


def note(message: str) -> None:
    """Say how the input was understood. The command line prints it, and results keep it."""
    LOGGER.info(message)
    for notes in _collectors.get():
        if message not in notes:
            notes.append(message)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    notes: list[str] = []
    token = _collectors.set((*_collectors.get(), notes))
    try:
        yield notes
    finally:
        _collectors.reset(token)
