"""What the user sees: messages and progress on standard error, results on standard output."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from setwise.messages import LOGGER


def say(message: str) -> None:
    print(" ".join(message.splitlines()), file=sys.stderr)


class _Listener(logging.Handler):
    """Passes each message on once, however many files give rise to it."""

    def __init__(self, receive: Callable[[str], None]) -> None:
        super().__init__()
        self._receive = receive
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._seen:
            self._seen.add(message)
            self._receive(message)


@contextmanager
def listening(receive: Callable[[str], None]) -> Iterator[None]:
    """Call `receive` with each note and, inside `showing_messages`, each warning."""
    listener, level = _Listener(receive), LOGGER.level
    LOGGER.addHandler(listener)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        LOGGER.removeHandler(listener)
        LOGGER.setLevel(level)


@contextmanager
def showing_messages() -> Iterator[None]:
    def show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        # Some libraries force on everyone what is meant for programmers.
        if not issubclass(category, DeprecationWarning):
            LOGGER.warning(f"warning: {message}")

    with listening(say), warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_warning
        yield


@contextmanager
def showing_progress(first_task: str) -> Iterator[None]:
    """Show a bar for the library's work in blocks, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    from setwise.engine.blocks import reporting_progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task(first_task, total=None)

        def advance(task: str, done: int, total: int) -> None:
            progress.update(bar, description=task, completed=done, total=total)

        with reporting_progress(advance):
            yield


def print_lines(lines: Iterable[str]) -> None:
    print_result(f"{line.rstrip()}\n".encode() for line in lines)


def print_result(chunks: Iterable[bytes]) -> None:
    """Write to standard output. A reader that stops early, as `head` does, is no error."""
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes again at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OSError(error.errno, error.strerror, "standard output") from None
