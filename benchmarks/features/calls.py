"""Timing the Python calls. A part shares one process, since starting one costs more than most."""

import gc
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import report
from benchmarks.features import cases, inputs, workflows
from benchmarks.features.growth import n_compiled
from benchmarks.features.simulated import Simulated
from benchmarks.harness import Job, measure

PARTS = {
    "inputs": (inputs.cases, "Reading, with 20,000 genes"),
    "workflows": (workflows.cases, "Workflows, with all of GO"),
    "scores": (cases.scores, "Scoring"),
    "references": (cases.references, "References, by the size of their cohort"),
    "models": (cases.models, "Linear models and counts"),
    "projection": (cases.projection, "Projection"),
    "subtypes": (cases.subtypes, "Subtypes"),
    "outputs": (cases.outputs, "Figures as PNG, and HTML reports"),
}
_ENOUGH_SECONDS, _MOST_CALLS = 0.2, 5


def _seconds(call: cases.Call, cache: Path) -> float:
    """Give the median CPU time of the calls that compiled nothing."""
    times: list[float] = []
    while len(times) < _MOST_CALLS and sum(times) < _ENOUGH_SECONDS:
        before, start = n_compiled(cache), time.process_time()
        # As in timeit: a collection would charge one call for all the cases' objects.
        gc.disable()
        call()
        seconds = time.process_time() - start
        gc.enable()
        if n_compiled(cache) == before:
            times.append(seconds)
    return median(times)


def _rows(part: str, sets: Path, is_smoke: bool) -> list[report.Row]:
    rows, cache = [], Path(os.environ["NUMBA_CACHE_DIR"])
    with tempfile.TemporaryDirectory() as folder:
        for case in PARTS[part][0](Simulated(sets, is_smoke), Path(folder)):
            usual, larger = case.axis.sizes(is_smoke)
            call = case.prepare(usual)
            call()
            times = _seconds(call, cache), _seconds(case.prepare(larger), cache)
            cells = case.axis.cells(*times, is_smoke)
            rows.append({"Feature": case.name, "Method": case.method, **cells})
    return rows


def _job(part: str, sets: Path, is_smoke: bool) -> Job:
    """The rows are ready before the harness times anything, and go back as its result."""
    rows = _rows(part, sets, is_smoke)
    return Job(lambda: rows)


def _by_method(rows: list[Any]) -> list[report.Row]:
    merged: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        needed = "" if row["Needed"] == "10x" else f" of {row['Needed']}"
        merged[row["Feature"]] |= {
            "Feature": row["Feature"],
            "Usual size": row["Usual size"],
            row["Method"]: f"{row['Usual (s)']}, {row['Growth']}{needed}",
        }
    return list(merged.values())


def run(part: str, sets: Path, is_smoke: bool) -> None:
    report.progress(part)
    rows, title = measure(_job, part, sets, is_smoke).result.tolist(), PARTS[part][1]
    if rows[0]["Method"]:
        note = "Seconds at the usual size, then their growth; 10x is needed unless stated."
        report.table(title, _by_method(rows), note)
    else:
        report.table(title, [{k: v for k, v in row.items() if k != "Method"} for row in rows])
