"""Calling the libraries that parse binary formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def import_extra(module: str, distribution: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(f"{purpose} needs {distribution}: pip install {distribution}") from None


@contextmanager
def blaming_file(name: str, kind: str) -> Iterator[None]:
    """On a damaged file a parser can raise anything, even a Rust panic, which is no Exception."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError, ImportError):
        raise
    except BaseException as error:
        if isinstance(error, ValueError) and str(error).startswith(name):
            raise
        detail = str(error).partition("\n")[0][:200] or type(error).__name__
        raise ValueError(f"{name} is not {kind}, or is damaged: {detail}") from None
