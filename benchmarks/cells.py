"""Single cells beside pyUCell and scanpy, a million of them from a file, and on Dask."""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import setwise
from benchmarks import report, simulated_cells
from benchmarks.harness import (
    SETWISE,
    Job,
    Measurement,
    installed_version,
    measure,
    measure_process,
)
from benchmarks.simulated_cells import GENES, annotated, signatures

TOOLS = ["pyucell", "scanpy", "anndata", "dask"]
_TARGETS = {"ucell": 15, "ssgsea": 8, "gsva": 3, "singscore": None, "combined_z_scores": None}
_MOST_GB = {"module": 2, "ucell": 4, "gsva": 4}


def ours(method: str, n_cells: int) -> Job:
    score, sets = getattr(setwise, method), setwise.GeneSets(signatures())
    cells = annotated(simulated_cells.logs(n_cells))
    return Job(
        partial(score, cells, sets), lambda result: result.scores, partial(score, cells[:500], sets)
    )


def pyucell(n_cells: int) -> Job:
    from pyucell import compute_ucell_scores

    def score(cells: Any) -> Any:
        compute_ucell_scores(cells, signatures_, n_jobs=1)
        return cells.obs

    cells, signatures_ = annotated(simulated_cells.logs(n_cells)), signatures()
    return Job(partial(score, cells), warm_up=partial(score, cells[:50].copy()))


def peers(is_smoke: bool) -> None:
    n_cells = 500 if is_smoke else 20_000
    report.progress("pyUCell")
    theirs = measure(pyucell, n_cells) if installed_version("pyucell") else None
    runs = {"pyUCell": theirs} if theirs else {}
    for method in _TARGETS:
        report.progress(method)
        runs[method] = measure(ours, method, n_cells)
    rows = [
        {
            "Tool": tool,
            **_pace(run, n_cells),
            **(
                report.speed_up(theirs.wall, run.wall, _TARGETS[tool])
                if theirs and run is not theirs
                else {}
            ),
        }
        for tool, run in runs.items()
    ]
    note = f"Detected genes: {simulated_cells.logs(2000).nnz / 2000:,.0f} a cell."
    if theirs:
        note += (
            f" UCell differs by {np.abs(theirs.result - runs['ucell'].result).max():.1e} at most."
        )
    report.table(f"{n_cells:,} cells in memory, 200 sets of 50 to 200 genes", rows, note)


def scanpy(n_cells: int) -> Job:
    from scanpy.tl import score_genes

    def score(cells: Any) -> Any:
        return [score_genes(cells, genes) or cells.obs["score"] for genes in signatures().values()]

    cells = annotated(simulated_cells.logs(n_cells))
    return Job(partial(score, cells), np.transpose, partial(score, cells[:50].copy()))


def modules(is_smoke: bool) -> None:
    n_cells = 500 if is_smoke else 20_000
    report.progress("module scores")
    own = measure(ours, "module_scores", n_cells)
    rows = [{"Tool": "module_scores", **_pace(own, n_cells)}]
    note = "setwise's time includes a p-value for each score."
    if installed_version("scanpy"):
        report.progress("scanpy")
        theirs = measure(scanpy, n_cells)
        rows[0] |= report.speed_up(theirs.wall, own.wall, 100)
        rows.append({"Tool": "scanpy's score_genes", **_pace(theirs, n_cells)})
        pairs = zip(own.result.T, theirs.result.T, strict=True)
        agreement = np.median([np.corrcoef(*pair)[0, 1] for pair in pairs])
        note += f" The median correlation of a set's scores is {agreement:.2f}."
    report.table(f"Module scores of {n_cells:,} cells in memory, 200 sets", rows, note)


def _pace(run: Measurement, n_cells: int) -> dict[str, object]:
    return {**report.costs(run), "Cells a second": report.figure(n_cells / run.wall)}


def million(is_smoke: bool) -> None:
    rows, first = [], {}
    for n_cells in (300, 3000) if is_smoke else (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            cells, sets, output = (Path(folder, name) for name in ("x.h5ad", "s.gmt", "s.h5ad"))
            setwise.write_gmt(signatures(), sets)
            for size in (300, n_cells):
                simulated_cells.write_h5ad(cells, size)
                os.sync()
                for method, most_gb in _MOST_GB.items():
                    report.progress(f"{method}, {size:,} cells")
                    command = [SETWISE, "score", cells, "--sets", sets, "--method", method]
                    # The small file is there to compile, and must stay on disk too.
                    memory = ["--memory", "0.001"] if size < 10_000 else []
                    run = measure_process([*map(str, command), "-o", str(output), *memory])
                    if size == n_cells:
                        ratio = run.wall / first.setdefault(method, run.wall)
                        is_met = ratio <= 12 and run.extra_bytes < most_gb * 1e9
                        judged = f"12x and {most_gb} GB, {report.verdict(is_met)}"
                        rows.append(
                            {
                                "Method": method,
                                "Cells": f"{size:,}",
                                "File (GB)": report.figure(cells.stat().st_size / 1e9),
                                "Wall (s)": report.figure(run.wall),
                                "CPU (s)": report.figure(run.cpu),
                                "Peak memory (MB)": report.megabytes(run.extra_bytes),
                                "Time": f"{ratio:.1f}x",
                                "Target": judged * (ratio != 1),
                            }
                        )
    report.table("`setwise score` from h5ad to h5ad, as a whole process", rows)


def _alone(score: Callable[[Any], object], cells: Any) -> None:
    from dask import config

    with config.set(scheduler="synchronous"):
        score(cells)


def on_dask(method: str, path: Path, n_workers: int) -> Job:
    import h5py
    from anndata.experimental import read_elem_lazy
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    client = Client(n_workers=n_workers, **options)
    cells = read_elem_lazy(h5py.File(path)["X"])
    score = partial(getattr(setwise, method), gene_sets=signatures(), gene_ids=GENES)

    # Every worker compiles for the file's own types, by scoring a few of its cells by itself.
    warm_up = partial(client.run, _alone, score, cells[:300])
    return Job(partial(score, cells), lambda result: result.scores, warm_up)


def dask(is_smoke: bool) -> None:
    n_cells, rows = 2000 if is_smoke else 200_000, []
    with tempfile.TemporaryDirectory() as folder:
        simulated_cells.write_h5ad(path := Path(folder, "cells.h5ad"), n_cells)
        os.sync()
        for method in ("ucell", "gsva"):
            report.progress(f"{method} on Dask")
            one, two = (measure(on_dask, method, path, n_workers) for n_workers in (1, 2))
            rows.append(
                {
                    "Method": method,
                    "One worker (s)": report.figure(one.wall),
                    "Two workers (s)": report.figure(two.wall),
                    "Largest difference": np.abs(one.result - two.result).max(),
                    **report.speed_up(one.wall, two.wall, 1.6),
                }
            )
    report.table(f"{n_cells:,} cells from h5ad on a local Dask cluster", rows)


def gene_order(is_smoke: bool) -> None:
    cells, sets = simulated_cells.logs(100 if is_smoke else 2000), signatures()
    shuffled = np.random.default_rng(0).permutation(len(GENES))
    rows = []
    for name, score in {
        "ssgsea": partial(setwise.ssgsea, normalize=False),
        'ssgsea, ties="average"': partial(setwise.ssgsea, normalize=False, ties="average"),
        "gsva": setwise.gsva,
        "ucell": setwise.ucell,
        "singscore": setwise.singscore,
        "module_scores": setwise.module_scores,
    }.items():
        first = score(cells, sets, gene_ids=GENES).scores
        second = score(cells[:, shuffled], sets, gene_ids=np.array(GENES)[shuffled]).scores
        change = np.abs(first - second) / first.std(axis=0)
        rows.append(
            {
                "Method": name,
                "Median change": f"{np.median(change):.2g}",
                "Largest": f"{change.max():.2g}",
                "Correlation of a cell's scores": f"{np.corrcoef(first[0], second[0])[0, 1]:.3f}",
            }
        )
    note = "A change is in standard deviations of the set's scores across cells."
    report.table("What shuffling the genes does to cells' scores", rows, note)


PARTS = {
    "peers": peers,
    "modules": modules,
    "gene-order": gene_order,
    "dask": dask,
    "million": million,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The data is simulated. A million cells need 35 GB in TMPDIR."""


def run(arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        PARTS[part](arguments.smoke)
