"""Writing files whole or not at all."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from setwise.io.text import STANDARD_INPUT, PathLike, compression_of
from setwise.validation import repeated_ids

# A file's chunks, or a function that writes the file at the path it is given.
Content = Iterable[bytes] | Callable[[Path], object]
ZARR_MARKS = (".zgroup", "zarr.json")


_drafts: ContextVar[dict[Path, Path] | None] = ContextVar("drafts", default=None)


@contextmanager
def written_together() -> Iterator[dict[Path, Path]]:
    """Files that are written inside move into place only at its end, when all are whole."""
    if (outer := _drafts.get()) is not None:
        yield outer
        return
    drafts: dict[Path, Path] = {}
    token = _drafts.set(drafts)
    try:
        yield drafts
        for target, draft in drafts.items():
            _move(draft, target)
    finally:
        _drafts.reset(token)
        for draft in drafts.values():
            shutil.rmtree(draft, ignore_errors=True)
            with suppress(OSError):
                draft.unlink()


def write_atomically(files: Mapping[PathLike, Content]) -> None:
    """Write each file beside its place, and move the files into place once all are whole.

    A file is compressed if its name ends in .gz, .bz2 or .xz. Missing folders are made. A name
    that ends in .zarr is a folder, which a function writes.
    """
    check_outputs(files)
    with written_together() as drafts:
        for path, content in files.items():
            # Through a link, the file that it points to is replaced and the link stays.
            target = Path(os.path.realpath(path))
            draft = drafts[target] = target.with_name(f".{secrets.token_hex(6)}.part")
            try:
                _write(draft, content, path)
            except OSError as error:
                if error.filename not in (None, draft, os.fspath(draft)) or not error.errno:
                    raise
                raise OSError(error.errno, error.strerror, os.fspath(path)) from None
            if target.exists():
                shutil.copymode(target, draft)


def is_zarr(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".zarr"


def _move(draft: Path, target: Path) -> None:
    if not target.is_dir():
        draft.replace(target)
        return
    # A folder cannot take another's place in one step.
    earlier = draft.with_suffix(".old")
    try:
        target.replace(earlier)
        draft.replace(target)
    finally:
        if not target.exists():
            earlier.replace(target)
        shutil.rmtree(earlier, ignore_errors=True)


def _write(draft: Path, content: Content, path: PathLike) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    if callable(content) and is_zarr(path):
        content(draft)
        return
    with draft.open("xb") as file:
        if callable(content):
            content(draft)
        else:
            with _packing(file, path) as stream:
                stream.writelines(content)
        file.flush()
        os.fsync(file.fileno())


def _packing(file: BinaryIO, path: PathLike) -> Any:
    compression = compression_of(path)
    if compression is gzip:
        # With neither the draft's name nor the time inside, equal content gives equal files.
        # Digits compress hardly better at higher levels, which take six times as long.
        return gzip.GzipFile("", "wb", 1, file, mtime=0)
    return compression.open(file, "wb") if compression else nullcontext(file)


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that is an input or cannot be written. Call it before the work starts."""
    outputs, sources = list(outputs), []
    if repeated := repeated_ids([os.path.realpath(output) for output in outputs]):
        raise ValueError(f"cannot write two results to {repeated[0]}")
    for source in inputs:
        # A missing input gets its own error when it is read.
        with suppress(OSError, ValueError):
            is_piped = source == STANDARD_INPUT
            sources.append(os.fstat(sys.stdin.fileno()) if is_piped else Path(source).stat())
    for given in outputs:
        output = Path(given)
        if os.fspath(given).endswith(("/", os.sep)) and not is_zarr(output):
            raise ValueError(f"cannot write {given}: name a file, not a folder")
        if output.exists():
            if any(os.path.samestat(output.stat(), source) for source in sources):
                raise ValueError(f"cannot write {output}: it is an input; choose another name")
            if not output.is_file() and not is_zarr(output):
                raise ValueError(f"cannot write {output}: it is a folder or a device")
            if _holds_other_data(output):
                raise ValueError(
                    f"cannot write {output}: it holds data that is no result of setwise, and would "
                    "be replaced as a whole; choose another name"
                )
        if any((parent / mark).exists() for parent in output.parents for mark in ZARR_MARKS):
            raise ValueError(f"cannot write {output}: it would lie inside a zarr store")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"cannot write {output}: {folder} is not a writable folder")


def _holds_other_data(path: Path) -> bool:
    """Whoever names a data set as the output hopes to add to it, not to lose it."""
    if path.is_dir():
        return not (path / "uns" / "setwise" / "method").is_dir()
    if path.suffix.lower() != ".h5ad":
        return False
    import h5py

    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r", locking=False) as file:
        return "uns/setwise" not in file
