"""Writing HDF5 on a disk that may fill up."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def created_hdf5(path: Path) -> Iterator[Any]:
    """Give a new file's root. A failed write is raised after a block of values, or on closing."""
    import h5py

    with _DeferringFile(path) as file:

        class Matrix(h5py.Dataset):
            def __setitem__(self, place: Any, values: Any) -> None:
                super().__setitem__(place, values)
                file.raise_failure()

        class Root(h5py.File):
            def create_dataset(self, *arguments: Any, **options: Any) -> Any:
                return Matrix(super().create_dataset(*arguments, **options).id)

        try:
            with Root(file, "w") as root:
                yield root
        finally:
            file.raise_failure()


class _DeferringFile(io.FileIO):
    """Keeps failures from HDF5, which crashes after one.

    It crashes too if it reads back anything but what it wrote, so the rest is kept in memory.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: BaseException | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        start, rest = self.tell(), memoryview(data)
        with self._deferring():
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        if self._failure:
            self._unwritten.append((start, bytes(data)))
        return len(data)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        n_read = super().readinto(view) or 0
        view[n_read:] = bytes(len(view) - n_read)
        for place, data in self._unwritten:
            first, end = max(start, place), min(start + len(view), place + len(data))
            if first < end:
                view[first - start : end - start] = data[first - place : end - place]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            super().truncate(size)
        return size or 0

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        # Ctrl-C too.
        except BaseException as error:
            self._failure = self._failure or error.with_traceback(None)

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure from None
