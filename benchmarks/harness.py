"""Measure one call in a process of its own, in Python or R, at a set number of threads."""

import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parent
SETWISE = str(Path(sysconfig.get_path("scripts"), "setwise"))
_THREAD_VARIABLES = [
    *(f"{pool}_NUM_THREADS" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR", "RAYON")),
    "VECLIB_MAXIMUM_THREADS",
]


@dataclass(frozen=True)
class Job:
    """A call with its input made ready.

    Attributes:
        call: What is timed.
        to_array: Turns the call's result into numbers to compare, outside the timing.
        warm_up: A cheaper call that compiles and loads the same code; by default `call` itself.
        input_bytes: The size of the input, where memory is judged against it.
    """

    call: Callable[[], Any]
    to_array: Callable[[Any], NDArray[np.float64]] = np.asarray
    warm_up: Callable[[], Any] | None = None
    input_bytes: int = 0


@dataclass(frozen=True)
class Measurement:
    """Seconds, the peak of memory above what was in use before (NaN if unknown), and the result."""

    wall: float
    cpu: float
    extra_bytes: float
    result: NDArray[np.float64]
    input_bytes: int = 0


class ToolFailed(RuntimeError):
    """A measured process ended with an error."""


def measure(
    prepare: Callable[..., Job], *arguments: Any, threads: int = 1, source: Path | None = None
) -> Measurement:
    """Measure the job that `prepare(*arguments)`, a module's function, makes in a new process.

    `source` is a folder from which to import setwise instead.
    """
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange.pickle")
        exchange.write_bytes(pickle.dumps((prepare, arguments)))
        _run([sys.executable, "-m", "benchmarks.worker", str(exchange)], _pinned(threads, source))
        return pickle.loads(exchange.read_bytes())


def measure_r(
    script: Path, inputs: Mapping[str, NDArray[Any] | str], *arguments: str, threads: int = 1
) -> Measurement:
    """Measure an R script, which sees what `harness.R` defines. Inputs are matrices or text."""
    with tempfile.TemporaryDirectory() as folder:
        for name, given in inputs.items():
            if isinstance(given, str):
                Path(folder, name).write_text(given)
            else:
                np.concatenate([given.shape, given.ravel()], dtype=float).tofile(Path(folder, name))
        command = ["Rscript", str(FOLDER / "harness.R"), str(script), folder, *arguments]
        _run(command, _pinned(threads))
        output = np.fromfile(Path(folder, "output"))
    wall, cpu, extra_bytes, n_rows = output[:4]
    return Measurement(wall, cpu, extra_bytes, output[4:].reshape(int(n_rows), -1))


def time_command(arguments: Sequence[str], variables: Mapping[str, str]) -> float:
    """Give the wall seconds of a whole `setwise` process, with its default threads."""
    environment = {**os.environ, **variables}
    # An ordinary install has its bytecode, without which imports are three times slower.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    _run([SETWISE, *arguments], environment)
    return time.perf_counter() - start


def measure_process(command: Sequence[str], source: Path | None = None) -> Measurement:
    """Measure a whole process on one thread. Its memory is all that it ever held, on Linux."""
    environment = {**_pinned(1, source), "PYTHONDONTWRITEBYTECODE": ""}
    # A process inherits its parent's peak of memory, so a small one must start it.
    launcher = [sys.executable, "-S", str(FOLDER / "launcher.py"), *command]
    ended = subprocess.run(launcher, env=environment, capture_output=True, text=True)
    if ended.returncode:
        raise ToolFailed(f"{command[0]} failed:\n{ended.stderr}")
    wall, cpu, peak = map(float, ended.stdout.split())
    return Measurement(wall, cpu, peak, np.empty(0))


@cache
def installed_version(tool: str) -> str | None:
    """The version of a Python distribution, or of an R package named as in "R GSVA"."""
    if not tool.startswith("R "):
        return next((found.version for found in metadata.distributions(name=tool)), None)
    if shutil.which("Rscript") is None:
        return None
    command = ["Rscript", "-e", f'cat(format(packageVersion("{tool[2:]}")))']
    return subprocess.run(command, capture_output=True, text=True).stdout or None


def _pinned(threads: int, source: Path | None = None) -> dict[str, str]:
    path = {"PYTHONPATH": str(source)} if source else {}
    return {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(threads)), **path}


def _run(command: Sequence[str], environment: Mapping[str, str]) -> None:
    ended = subprocess.run(
        command, env=environment, cwd=FOLDER.parent, capture_output=True, text=True
    )
    if ended.returncode:
        raise ToolFailed(f"{command[0]} ended with status {ended.returncode}:\n{ended.stderr}")
