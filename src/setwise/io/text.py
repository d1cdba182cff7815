"""Text files, compressed or not, as lines."""

import bz2
import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bgz": gzip, ".bz2": bz2, ".xz": lzma}
OTHER_FORMATS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".ods"], "a spreadsheet"),
    **dict.fromkeys([".h5ad", ".h5", ".hdf5", ".loom", ".gctx"], "an HDF5 file"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R data file"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".zst"], "an archive"),
    ".json": "a JSON file",
    ".mtx": "a Matrix Market file",
    ".parquet": "a Parquet file",
    ".zarr": "a zarr store",
}
_NOT_TEXT = "is not UTF-8 text; save it as UTF-8, or unpack it if it is compressed"


def name_of(path: PathLike) -> str:
    """What a message calls a file."""
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


def compression_of(path: PathLike) -> Any:
    """The module that packs and unpacks such a file, or None."""
    return COMPRESSIONS.get(Path(path).suffix.lower())


def unpacked_path(path: PathLike) -> Path:
    """Give "a.tsv" for "a.tsv.gz"."""
    return Path(path).with_suffix("") if compression_of(path) else Path(path)


def format_suffix(path: PathLike) -> str:
    return unpacked_path(path).suffix.lower()


def read_lines(path: PathLike) -> list[str]:
    """Give the lines of a UTF-8 file without their ends. "-" is standard input."""
    with opened_text(path) as stream:
        lines = [line.rstrip("\n") for line in stream]
    if any("\0" in line for line in lines):
        raise ValueError(f"{name_of(path)} {_NOT_TEXT}")
    return lines


@contextmanager
def opened_text(path: PathLike) -> Iterator[Iterable[str]]:
    """Give the lines one at a time and with their ends, for a file too large to hold."""
    name = name_of(path)
    if kind := OTHER_FORMATS.get(format_suffix(path)):
        raise ValueError(f"{name} is {kind}, which setwise does not read; save it as plain text")
    if Path(path).is_dir():
        raise ValueError(f"{name} is a folder; name the text files themselves")
    with _opened(path) as stream:
        try:
            yield stream
        except UnicodeDecodeError:
            raise ValueError(f"{name} {_NOT_TEXT}") from None
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{name} is damaged or cut short: {error}") from None


def _opened(path: PathLike) -> Any:
    if path == STANDARD_INPUT:
        return open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False)
    opener = compression_of(path).open if compression_of(path) else open
    return opener(path, "rt", encoding="utf-8-sig")
