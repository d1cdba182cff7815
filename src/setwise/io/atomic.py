"""Writing files whole or not at all."""

import gzip
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from setwise.io.drafts import Drafts
from setwise.io.text import STANDARD_INPUT, PathLike, compression_of
from setwise.validation import repeated_ids

# A file's chunks, or a function that writes the file at the path it is given.
Content = Iterable[bytes] | Callable[[Path], object]
ZARR_MARKS = (".zgroup", "zarr.json")
_BUFFER = 1 << 20

_drafts: ContextVar[Drafts | None] = ContextVar("drafts", default=None)


@contextmanager
def written_together(
    folder: Path | None = None, around_moving: AbstractContextManager[None] | None = None
) -> Iterator[Drafts]:
    """Files that are written inside move into place only at its end, when all are whole.

    No other run's files arrive among them, or during `around_moving`. `folder` is for `Drafts`.
    """
    if (outer := _drafts.get()) is not None:
        yield outer
        return
    with Drafts(folder) as drafts:
        drafts.callback(_drafts.reset, _drafts.set(drafts))
        yield drafts
        with drafts.turn(), around_moving or nullcontext():
            drafts.move()


def write_atomically(files: Mapping[PathLike, Content], is_cube: bool = False) -> None:
    """Write each file beside its place, and move the files into place once all are whole.

    A name that ends in .gz, .bz2, .xz or .zst is compressed. Missing folders are made. A name
    that ends in .zarr is a folder, which a function writes.
    """
    check_outputs(files, is_cube=is_cube)
    with written_together() as drafts:
        for path, content in files.items():
            # Through a link, the file that it points to is replaced and the link stays.
            target = Path(os.path.realpath(path))
            try:
                _write(draft := drafts.new(target), content, path)
            except OSError as error:
                # A draft's name would mean nothing to the user.
                if not error.errno or (error.filename and ".setwise" not in str(error.filename)):
                    raise
                raise OSError(error.errno, error.strerror, os.fspath(path)) from None
            if target.exists():
                shutil.copymode(target, draft)


def is_zarr(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".zarr"


def _write(draft: Path, content: Content, path: PathLike) -> None:
    if callable(content) and is_zarr(path):
        content(draft)
        return
    with draft.open("xb", _BUFFER) as file:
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


def check_outputs(
    outputs: Iterable[PathLike], inputs: Iterable[PathLike] = (), is_cube: bool = False
) -> None:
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
            if other := _other_data_in(output, is_cube):
                raise ValueError(
                    f"cannot write {output}: it holds {other}, and would be replaced as a whole; "
                    "choose another name"
                )
            # Renaming asks only for the folder's permission, and root is allowed everything.
            if not (output.stat().st_mode & 0o222 and os.access(output, os.W_OK)):
                raise ValueError(
                    f"cannot write {output}: it is read-only; choose another name, or remove it"
                )
        if any((parent / mark).exists() for parent in output.parents for mark in ZARR_MARKS):
            raise ValueError(f"cannot write {output}: it would lie inside a zarr store")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"cannot write {output}: {folder} is not a writable folder")


def _other_data_in(path: Path, is_cube: bool) -> str | None:
    """Whoever names a data set as the output hopes to add to it, not to lose it."""
    marks = {"uns/setwise/format": "a cube", "uns/setwise/method": "scores"}
    if path.is_dir():
        found = [kind for mark, kind in marks.items() if (path / mark).is_dir()]
    elif path.suffix.lower() == ".h5ad":
        import h5py

        if not h5py.is_hdf5(path):
            return None
        with h5py.File(path, "r", locking=False) as file:
            found = [kind for mark, kind in marks.items() if mark in file]
    else:
        return None
    held = found[0] if found else "data that is no result of setwise"
    return None if held == ("a cube" if is_cube else "scores") else held
