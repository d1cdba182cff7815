"""Running the command line inside a test."""

import io
import shlex
from contextlib import chdir, redirect_stderr, redirect_stdout
from glob import glob
from pathlib import Path
from typing import NamedTuple

from reference_data import read_table

from setwise.cli.main import main

INPUTS = Path(__file__).parent / "data" / "inputs"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def scores(self):
        assert self.code == 0, self.err
        return read_tsv(io.StringIO(self.out))

    @property
    def error(self):
        """The one line of a failure."""
        assert self.code and not self.out
        (line,) = (line for line in self.err.splitlines() if line.startswith("error: "))
        assert self.err.endswith(f"{line}\n")
        return line


def read_tsv(source):
    return read_table(source)


def setwise(command):
    """Run a command in the folder of sample inputs, expanding wildcards as a shell does."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with chdir(INPUTS), redirect_stdout(out), redirect_stderr(err):
        words = shlex.split(command)
        code = main([name for word in words for name in sorted(glob(word)) or [word]])  # noqa: PTH207
    return Outcome(code, out.buffer.getvalue().decode(), err.getvalue())
