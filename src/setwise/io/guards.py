"""Guards around the parsers: limits on an input's size, and errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from setwise.engine.memory import require_memory

# Each limit is far above real data, and is listed in docs/formats.md.
# Of any file but HDF5 and zarr, before and after unpacking.
MOST_BYTES = 32_000_000_000
# Tables that are nearly all zeros shrink about 200 times.
MOST_EXPANSION = 500
ANY_EXPANSION_UP_TO = 100_000_000
MOST_LINES = 50_000_000
LONGEST_LINE = 100_000_000
# Of samples, and of genes.
LONGEST_SIDE = 50_000_000
# calamine's own.
MOST_SHEET_CELLS = 100_000_000


def check_limit(name: str, amount: float, most: int, unit: str) -> None:
    if amount > most:
        raise ValueError(f"{name} has more than {most:,} {unit}, which is the limit")


def check_size(name: str, n_bytes: int) -> None:
    check_limit(name, n_bytes, MOST_BYTES, "bytes")


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(ANY_EXPANSION_UP_TO, MOST_EXPANSION * packed_bytes):
        raise ValueError(
            f"{name} unpacks to more than {MOST_EXPANSION} times its size, which is the limit; "
            "if it is sound, unpack it first"
        )


def check_matrix(name: str, shape: tuple[int, ...], n_stored: int, bytes_each: int = 16) -> None:
    """Judge a matrix by what its file declares, before reading it."""
    check_limit(name, max(shape), LONGEST_SIDE, "rows or columns")
    require_memory(n_stored * bytes_each, f"reading {name}")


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
    except KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError, ImportError:
        raise
    except BaseException as error:
        if isinstance(error, ValueError) and str(error).startswith(name):
            raise
        detail = str(error).partition("\n")[0][:200] or type(error).__name__
        raise ValueError(f"{name} is not {kind}, or is damaged: {detail}") from None
