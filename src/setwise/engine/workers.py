"""A pool of threads that runs jobs on blocks, and spills their arrays to a scratch file."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import iterate_blocks, thread_count
from setwise.validation import real_number

MEMORY_GB = 2.0
Jobs = Sequence[tuple[Any, ...]]

# The most that a value takes while its block is worked on, in all its forms.
_BYTES_PER_VALUE = 40


@dataclass(frozen=True)
class Later:
    """An argument of a job that is fetched only when the job runs."""

    fetch: Callable[[], Any]


class Workers:
    """Threads of this process. Half of the memory is for blocks in work, half for kept arrays."""

    # Blocks of about this many values work best here, since they stay in the processor's cache.
    favoured_values = 1 << 21
    shares_memory = True

    def __init__(self, n_threads: int | None, memory_gb: float = MEMORY_GB) -> None:
        self.n_threads = thread_count(n_threads)
        self.memory = real_number("memory_gb", memory_gb) * 1e9
        self._free_bytes, self._lock = self.memory / 2, threading.Lock()

    @property
    def most_values(self) -> int:
        """How many values a block may have."""
        return int(min(self.memory / 2 / self.n_threads / _BYTES_PER_VALUE, 1 << 26)) + 1

    def results(
        self, work: Callable[..., Any], jobs: Jobs, task: str, result_bytes: float = 0
    ) -> Iterator[Any]:
        """Give `work(*job)` for each job, in order. `result_bytes` is the size of one result."""

        def run(number: int) -> Any:
            for later in jobs[number + self.n_threads : number + self.n_threads + 1]:
                _read_ahead(list(later))
            return work(*map(_fetched, jobs[number]))

        return iterate_blocks(run, range(len(jobs)), self.n_threads, task)

    def keep(self, work: Callable[..., Any], jobs: Jobs, task: str) -> tuple[list[Any], list[Any]]:
        """Run jobs that each give an array and its metadata. Give handles, and the metadata.

        The arrays stay with the workers: in memory while they fit, then in a scratch file.
        A handle, or its `part`, may be an argument of a later job, alone or in a list.
        """
        scratch = _Scratch()

        def run_and_store(*job: Any) -> tuple[Any, Any]:
            array, metadata = work(*job)
            with self._lock:
                fits = array.nbytes <= self._free_bytes
                self._free_bytes -= array.nbytes * fits
            return (array if fits else scratch.write(array)), metadata

        handles, metadata = zip(*self.results(run_and_store, jobs, task), strict=True)
        return list(handles), list(metadata)

    def release(self, handles: list[Any]) -> None:
        """Empty a list that `keep` gave, once no job needs it."""
        handles.clear()

    def part(self, handle: Any, start: int, stop: int) -> Any:
        """A handle to a slice of a kept array."""
        if isinstance(handle, _Stored):
            first = handle.start + start * handle.dtype.itemsize
            return replace(handle, start=first, length=stop - start)
        return handle[start:stop]

    def later(self, fetch: Callable[..., Any], *arguments: Any) -> Any:
        """A handle to `fetch(*arguments)`, whose arguments may be handles too."""
        return Later(lambda: fetch(*map(_fetched, arguments)))


def _fetched(argument: Any) -> Any:
    if isinstance(argument, list):
        return list(map(_fetched, argument))
    return argument.fetch() if isinstance(argument, Later | _Stored) else argument


def _read_ahead(argument: Any) -> None:
    """A job's pieces lie all over a scratch file, so the system cannot foresee them."""
    if isinstance(argument, list):
        for inner in argument:
            _read_ahead(inner)
    elif isinstance(argument, _Stored) and argument.length and hasattr(os, "posix_fadvise"):
        n_bytes = argument.length * argument.dtype.itemsize
        os.posix_fadvise(argument.scratch.fileno(), argument.start, n_bytes, os.POSIX_FADV_WILLNEED)


class _Scratch:
    """A file without a name, so that the system removes it however the process ends."""

    def __init__(self) -> None:
        self._file: Any = None
        self._lock = threading.Lock()

    def write(self, array: NDArray[Any]) -> _Stored:
        with self._lock:
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="setwise-")  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, 2)
                self._file.write(array.view(np.uint8))
                self._file.flush()
            except OSError as error:
                advice = f"{error.strerror}; set TMPDIR to a folder with room for scratch files"
                raise OSError(error.errno, advice, tempfile.gettempdir()) from None
        return _Stored(self, start, len(array), array.dtype)

    def fileno(self) -> int:
        return self._file.fileno()

    def read(self, start: int, array: NDArray[Any]) -> None:
        with self._lock:
            self._file.seek(start)
            self._file.readinto(array.view(np.uint8))


@dataclass(frozen=True)
class _Stored:
    scratch: _Scratch
    start: int
    length: int
    dtype: np.dtype[Any]

    def fetch(self) -> NDArray[Any]:
        array = np.empty(self.length, self.dtype)
        self.scratch.read(self.start, array)
        return array
