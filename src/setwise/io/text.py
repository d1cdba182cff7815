"""Files, compressed or not, as lines of text or as bytes."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from setwise.engine.memory import require_memory
from setwise.io import guards
from setwise.io.tables.cells import composed
from setwise.io.tables.packed import LINE_END, PackedLines, encoded
from setwise.io.workbook import sheet_lines
from setwise.messages import note

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bgz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods")
OTHER_FORMATS = {
    **dict.fromkeys(WORKBOOKS, "a spreadsheet"),
    **dict.fromkeys([".h5ad", ".h5", ".hdf5", ".loom", ".gctx"], "an HDF5 file"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R data file"),
    **dict.fromkeys([".zip", ".tar", ".tgz"], "an archive"),
    ".json": "a JSON file",
    ".mtx": "a Matrix Market file",
    ".parquet": "a Parquet file",
    ".zarr": "a zarr store",
}
_NOT_TEXT = (
    "is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8, or unpack it if it is compressed"
)
_ENCODINGS = ("utf-8", "utf-16", "cp1252")
_GZIP_START = b"\x1f\x8b"
_WITH_SHEET = re.compile(r"(.+?\.(?:xls[xmb]?|ods)(?:\.gz|\.bz2|\.xz|\.zst)?)#([^/\\]+)", re.I)
_WORKBOOK_STARTS = (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")
_BLOCK = 1 << 20
# Text is held as lines and as rows of a table, and each line may become a few Python objects.
_BYTES_PER_CHARACTER, _BYTES_PER_LINE = 2, 300


def name_of(path: PathLike) -> str:
    """What a message calls a file."""
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


def file_and_sheet(path: PathLike) -> tuple[PathLike, str | None]:
    """Split "book.xlsx#Sheet2". Any other path has no sheet."""
    match = _WITH_SHEET.fullmatch(os.fspath(path))
    return (match[1], match[2]) if match else (path, None)


def compression_of(path: PathLike) -> Any:
    """The module that packs and unpacks such a file, or None."""
    return COMPRESSIONS.get(Path(path).suffix.lower())


def unpacked_path(path: PathLike) -> Path:
    """Give "a.tsv" for "a.tsv.gz"."""
    return Path(path).with_suffix("") if compression_of(path) else Path(path)


def stem_of(path: PathLike, if_piped: str) -> str:
    """Give "a" for "data/a.tsv.gz", and a sheet's own name."""
    file, sheet = file_and_sheet(path)
    return if_piped if path == STANDARD_INPUT else composed(sheet or unpacked_path(file).stem)


def format_suffix(path: PathLike) -> str:
    return unpacked_path(file_and_sheet(path)[0]).suffix.lower()


def is_workbook(path: PathLike) -> bool:
    if format_suffix(path) != ".xls":
        return format_suffix(path) in WORKBOOKS
    # Sequencing services name tab-separated text ".xls", so that a spreadsheet opens it.
    with _opened(file_and_sheet(path)[0]) as stream:
        return stream.read(4) in _WORKBOOK_STARTS


def read_lines(path: PathLike) -> PackedLines:
    """Give the lines of a text file without their ends. "-" is standard input.

    A workbook gives its rows, with tabs between the cells. "book.xlsx#Sheet2" names a sheet.
    """
    name = name_of(path)
    if is_workbook(path):
        file, sheet = file_and_sheet(path)
        return PackedLines.of(sheet_lines(name, read_bytes(file), sheet))
    # NumPy asks for large pages, which are several times as fast to fill as a bytearray's.
    data, size, n_lines = np.empty(0, np.uint8), 0, 0
    with _opened_as_text(path) as blocks:
        for text in _within_memory(path, blocks, _BYTES_PER_CHARACTER):
            block = encoded(text if text.endswith("\n") else text + "\n")
            # Lines are only counted at first, so that refusing too many takes little memory.
            codes = np.frombuffer(block, np.uint8)
            n_lines += int(np.count_nonzero(codes == LINE_END))
            guards.check_limit(name, n_lines, guards.MOST_LINES, "lines")
            start, size = size, size + len(block)
            if not start:
                data = np.empty(_size_on_disk(path) + 1, np.uint8)
            if size > len(data):
                data.resize(size + size // 8, refcheck=False)
            data[start:size] = codes
    require_memory(n_lines * _BYTES_PER_LINE, f"reading {name}")
    return PackedLines(data[:size])


def read_bytes(path: PathLike) -> bytes:
    """Give a file's content, unpacked if its name says that it is compressed."""
    with _opened(path) as stream:
        return unpacked_bytes(path, stream)


def unpacked_bytes(path: PathLike, stream: Any) -> bytes:
    """Read to its end a stream that comes from `path`, within the limits."""
    return b"".join(_within_memory(path, _blocks(path, partial(stream.read, _BLOCK)), 2))


@contextmanager
def opened_text(path: PathLike) -> Iterator[Iterable[str]]:
    """Give the lines one at a time and with their ends, for a file too large to hold."""
    with _opened_as_text(path) as blocks:
        yield chain.from_iterable(map(io.StringIO, blocks))


@contextmanager
def _opened_as_text(path: PathLike) -> Iterator[Iterator[str]]:
    """Give whole lines, about a megabyte at a time."""
    name = name_of(path)
    if kind := OTHER_FORMATS.get(format_suffix(path)):
        raise ValueError(f"{name} is {kind}, which cannot be read here; save it as plain text")
    if Path(path).is_dir():
        raise ValueError(f"{name} is a folder; name the text files themselves")
    with _opened(path) as stream:
        # A pipe has no name to say that it is compressed.
        if not compression_of(path) and stream.peek(2).startswith(_GZIP_START):
            stream = gzip.GzipFile(fileobj=stream)
        blocks = _blocks(path, lambda: stream.read(_BLOCK) + stream.readline(guards.LONGEST_LINE))
        yield _whole_lines(name, _decoded(name, blocks))


def _decoded(name: str, blocks: Iterator[bytes]) -> Iterator[str]:
    """The encoding is chosen where it first matters: at the first block that is not ASCII."""
    for block in chain([next(blocks, b"").removeprefix(codecs.BOM_UTF8)], blocks):
        if block.isascii():
            yield block.decode("ascii")
            continue
        import chardet

        encoding = chardet.detect(block, include_encodings=_ENCODINGS, max_bytes=len(block))
        if (found := encoding["encoding"]) is None:
            raise ValueError(f"{name} {_NOT_TEXT}")
        if not found.lower().startswith("utf"):
            note(f"{name} is read as {found} text; if its names look wrong, save it as UTF-8")
        yield from codecs.iterdecode(chain([block], blocks), found)


def _whole_lines(name: str, texts: Iterable[str]) -> Iterator[str]:
    line_ends, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    for text in texts:
        if "\0" in text:
            raise ValueError(f"{name} {_NOT_TEXT}")
        text = rest + line_ends.decode(text)
        # Only the last line of a block can be longer than a block.
        last = text.rfind("\n", 0, -1) + 1
        guards.check_limit(name, len(text) - last, guards.LONGEST_LINE, "characters in a line")
        end = text.rfind("\n") + 1
        if end:
            yield composed(text[:end])
        rest = text[end:]
    if rest:
        yield composed(rest)


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    opener = compression_of(path).open if compression_of(path) else open
    source: Any = path
    options: dict[str, Any] = {}
    if path == STANDARD_INPUT:
        source, options = sys.stdin.fileno(), {"closefd": False}
    with opener(source, "rb", **options) as stream:
        try:
            yield stream
        except UnicodeError:
            raise ValueError(f"{name_of(path)} {_NOT_TEXT}") from None
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
            raise ValueError(f"{name_of(path)} is damaged or cut short: {error}") from None


def _size_on_disk(path: PathLike) -> int:
    """0 for a pipe."""
    return 0 if path == STANDARD_INPUT else Path(path).stat().st_size


def _blocks(path: PathLike, read: Callable[[], bytes]) -> Iterator[bytes]:
    name, on_disk, size = name_of(path), _size_on_disk(path), 0
    while block := read():
        size += len(block)
        guards.check_size(name, size)
        if on_disk:
            guards.check_expansion(name, on_disk, size)
        yield block


def _within_memory(path: PathLike, blocks: Iterable[Any], copies: int) -> Iterator[Any]:
    """Pass on blocks that will be kept, while there is room for the copies still to be made."""
    name, size = name_of(path), 0
    guards.check_size(name, _size_on_disk(path))
    require_memory(copies * _size_on_disk(path), f"reading {name}")
    for block in blocks:
        size += len(block)
        require_memory((copies - 1) * size, f"reading the rest of {name}")
        yield block
