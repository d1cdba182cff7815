"""Full disks, killed runs, runs that share an output, and files that must stay."""

import json
import os
import resource
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import zarr
from cells import SETS, simulated_cells
from command_line import setwise as command

import setwise
from setwise.io import drafts
from setwise.io.atomic import write_atomically
from setwise.io.hdf5_writing import created_hdf5
from setwise.io.result_folder import write_folder


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with anndata.settings.override(allow_write_nullable_strings=True):
        simulated_cells().write_h5ad(cells := folder / "cells.h5ad")
    setwise.write_gmt(SETS, sets := folder / "sets.gmt")
    return {
        "scores": f"score {cells} --sets {sets} --method ucell",
        "a cube": f"pseudobulk {cells} --sample donor --group cell_type",
    }


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("kind", "name", "most_bytes"),
    [
        ("scores", "a.h5ad", 2_000),
        ("scores", "a.h5ad", 150_000),
        ("scores", "a.zarr", 50_000),
        ("a cube", "a.h5ad", 20_000),
    ],
)
def test_a_full_disk_gets_one_line_and_loses_nothing(commands, tmp_path, kind, name, most_bytes):
    words = f"{commands[kind]} -o {tmp_path / name}"
    notes, before = command(words).err.splitlines()[:-1], contents(tmp_path)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "setwise", *words.split()],
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        capture_output=True,
        text=True,
    )
    said = [line for line in done.stderr.splitlines() if line not in notes]
    assert (done.returncode, said) == (1, [f"error: {tmp_path / name}: File too large"])
    assert before and contents(tmp_path) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_stops_the_work_at_once():
    n_written = 0
    with pytest.raises(OSError, match="No space"), created_hdf5("/dev/full") as root:
        matrix = root.create_dataset("X", (5, 100_000), "f8")
        for n_written in range(5):
            matrix[n_written] = np.ones(100_000)
    assert n_written == 0


@pytest.mark.parametrize(("first", "second"), [("a cube", "scores"), ("scores", "a cube")])
def test_only_a_result_of_the_same_kind_is_replaced(commands, tmp_path, first, second):
    for _ in range(2):
        assert command(f"{commands[first]} -o {tmp_path}/a.h5ad").code == 0
    before = contents(tmp_path)
    assert f"it holds {first}," in command(f"{commands[second]} -o {tmp_path}/a.h5ad").error
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.json"])
def test_a_read_only_file_stays(commands, tmp_path, name):
    (kept := tmp_path / name).touch(0o444)
    assert "read-only" in command(f"{commands['scores']} -o {tmp_path}/a.tsv").error
    assert contents(tmp_path) == {kept: b""}


def overtaken(monkeypatch, first, second):
    """Start the second run when the first has moved one file, and give it time to finish."""
    move, has_moved = drafts._move, threading.Event()

    def slowly(*paths):
        move(*paths)
        if not has_moved.is_set():
            has_moved.set()
            time.sleep(0.3)

    monkeypatch.setattr(drafts, "_move", slowly)
    with ThreadPoolExecutor(2) as pool:
        for run in [pool.submit(first), pool.submit(second, has_moved)]:
            run.result(60)


def named(name, waits_for):
    assert waits_for is None or waits_for.wait(60)
    yield name.encode()


def test_two_runs_leave_scores_and_record_of_one(tmp_path, monkeypatch):
    scores, record = tmp_path / "a.tsv", tmp_path / "a.tsv.json"

    def run(name, waits_for=None):
        write_atomically({scores: named(name, waits_for), record: named(name, None)})

    overtaken(monkeypatch, partial(run, "first"), partial(run, "second"))
    assert contents(tmp_path) == {scores: b"second", record: b"second"}


def test_two_runs_leave_a_folder_of_one(tmp_path, monkeypatch):
    def run(name, waits_for=None):
        files = {file: named(name, waits_for) for file in ("a.tsv", f"{name}/b.tsv")}
        write_folder(tmp_path, files, {"name": name}, [], {})

    overtaken(monkeypatch, partial(run, "first"), partial(run, "second"))
    found = {str(path.relative_to(tmp_path)): held for path, held in contents(tmp_path).items()}
    assert json.loads(found.pop("run.json"))["name"] == "second"
    assert found == {"a.tsv": b"second", "second": False, "second/b.tsv": b"second"}


HALTING = """
import sys
from setwise.io.atomic import write_atomically
write_atomically({sys.argv[1]: lambda draft: (print(draft, flush=True), input())})
"""


def test_a_killed_runs_draft_is_cleared_and_a_live_runs_is_not(tmp_path):
    words, pipes = [sys.executable, "-c", HALTING, tmp_path / "a"], {"stdin": -1, "stdout": -1}
    with subprocess.Popen(words, text=True, **pipes) as run:
        draft = tmp_path / run.stdout.readline().strip()
        write_atomically({tmp_path / "b": [b""]})
        assert draft.is_file()
        run.kill()
    assert draft.is_file()
    write_atomically({tmp_path / "b": [b""]})
    assert list(contents(tmp_path)) == [tmp_path / "b"]


def test_another_machines_draft_is_cleared_only_after_a_month(tmp_path):
    (hidden := tmp_path / ".setwise-elsewhere-0.part").mkdir()
    (hidden / "in-use").touch()
    for days in (29, 31):
        os.utime(hidden, (time.time() - days * 24 * 3600,) * 2)
        write_atomically({tmp_path / "a": [b""]})
        assert hidden.exists() == (days == 29)


def encodings(node):
    below = [encodings(node[key]) for key in node] if hasattr(node, "keys") else []
    return {node.attrs.get("encoding-type")}.union(*below)


@pytest.mark.parametrize("name", ["scores.h5ad", "scores.zarr", "cube.h5ad"])
def test_text_is_stored_as_anndata_0_10_reads_it(tmp_path, name):
    cells, path = simulated_cells(), tmp_path / name
    cells.obs["site"] = cells.obs["donor"].astype("string").replace("d0", None)
    cells.obs["arm"] = pd.Categorical(cells.obs["group"].astype("string"), ordered=True)
    if name == "cube.h5ad":
        setwise.write_cube(setwise.Cube.from_cells(cells, sample="donor"), path)
    else:
        setwise.stream_scores(cells, SETS, path, "ucell", gene_ids="symbol")
    root = zarr.open_group(path, mode="r") if path.is_dir() else h5py.File(path)
    assert not encodings(root) & {"nullable-string-array", "null"}
    obs = anndata.io.read_elem(root["obs"])
    assert set(obs["site"].dropna()) == {"d1", "d2", "d3", "d4", "d5"}
    assert obs["arm"].cat.ordered
