"""This checkout beside that of an earlier release, in CPU seconds on one thread."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import release_calls, report, simulated_cells
from benchmarks.harness import FOLDER, Job, Measurement, measure, measure_process
from benchmarks.scores.workload import Workload
from setwise.scores.method_table import METHODS

TOOLS = ["pandas"]
# The method, the samples, the kind of values, and the speed-up that is aimed at.
_BULK = {
    "GSVA, Gaussian kernel": ("gsva", 150, "normal", 2),
    "GSVA, Poisson kernel": ("gsva", 150, "counts", 2),
    "ssGSEA": ("ssgsea", 1000, "normal", 2),
    "PLAGE": ("plage", 150, "normal", 2.5),
    "z-scores": ("combined_z_scores", 150, "normal", 2),
    "`project` with segregation": ("project", 1000, "normal", 3),
}
_FIRST_RUN = """
import os, tempfile
with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
    import numpy, scipy.sparse, setwise
    counts = numpy.random.default_rng(0).poisson(numpy.geomspace(1, 300, 500), (40, 500))
    logs, genes = numpy.log1p(counts), [str(number) + "g" for number in range(500)]
    cells, sets = scipy.sparse.csr_array(logs), dict(a=genes[:50], b=genes[40:60])
    setwise.{call}, gene_ids=genes)
"""
_FIRST_CALLS = {
    "GSVA, Gaussian kernel": "gsva(logs, sets",
    "GSVA, Poisson kernel": "gsva(counts, sets, kernel='poisson'",
    "GSVA, no kernel": "gsva(logs, sets, kernel='none'",
    "GSVA of cells": "gsva(cells, sets, kernel='none'",
    "ssGSEA": "ssgsea(logs, sets",
    "PLAGE": "plage(logs, sets",
    "z-scores": "combined_z_scores(logs, sets",
    "z-scores of cells": "combined_z_scores(cells, sets",
    "`project`": "project(logs, sets, numpy.arange(40) % 2, reference=0, test=1",
}


def _sources(arguments: argparse.Namespace) -> list[Path]:
    """The earlier release's, then ours."""
    return [arguments.old.resolve() / "src", FOLDER.parent / "src"]


def _both(arguments: argparse.Namespace, prepare: Callable[..., Job], *inputs: Any) -> list[Any]:
    return [measure(prepare, *inputs, source=source) for source in _sources(arguments)]


def _workload(arguments: argparse.Namespace, n_samples: int, kind: str = "normal") -> Workload:
    if arguments.smoke:
        return Workload(arguments.sets[0], 20, n_genes=5000, kind=kind, most_sets=20)
    return Workload(arguments.sets[0], n_samples, kind=kind)


def _row(work: str, old: Measurement, new: Measurement, target: float | None) -> dict[str, object]:
    report.progress(work)
    row: dict[str, object] = {"Work": work, "Earlier (s)": report.figure(old.cpu)}
    row |= {"Now (s)": report.figure(new.cpu), **report.speed_up(old.cpu, new.cpu, target)}
    if new.result.size:
        row["Largest difference"] = f"{np.nanmax(np.abs(old.result - new.result)):.1g}"
    return row


def _at_most(ratio: float, target: float) -> dict[str, object]:
    return {"Ratio": f"{ratio:.2f}x", "Target": f"{target:g}x, {report.verdict(ratio <= target)}"}


def scores(arguments: argparse.Namespace) -> None:
    rows = []
    for work, (method, n_samples, kind, target) in _BULK.items():
        workload = _workload(arguments, n_samples, kind)
        inputs = method, workload.values(), workload.genes(), workload.sets()
        old, new = _both(arguments, release_calls.bulk, *inputs)
        rows.append(_row(f"{work}, {workload.n_samples:,} samples", old, new, target))
    report.table(f"{workload.n_genes:,} genes and {len(workload.sets()):,} sets", rows)


def cells(arguments: argparse.Namespace) -> None:
    matrix, rows = simulated_cells.logs(300 if arguments.smoke else 20_000), []
    for work, method, target in ("GSVA", "gsva", 2), ("z-scores", "combined_z_scores", 4):
        old, new = _both(arguments, release_calls.cells, method, matrix)
        pace = report.figure(matrix.shape[0] / new.cpu)
        rows.append(_row(work, old, new, target) | {"Cells a second": pace})
    report.table(f"{matrix.shape[0]:,} cells in memory, 200 sets", rows)


def growth(arguments: argparse.Namespace) -> None:
    workload, sizes = _workload(arguments, 1), (20, 200) if arguments.smoke else (2000, 20_000)
    inputs = workload.genes(), workload.sets()
    small, large = (measure(release_calls.without_kernel, size, *inputs) for size in sizes)
    row = {
        f"{size:,} (s)": report.figure(run.cpu)
        for size, run in zip(sizes, (small, large), strict=True)
    }
    report.table(
        "GSVA without a kernel at ten times the samples, in this checkout",
        [{**row, **_at_most(large.cpu / small.cpu, 13)}],
    )


def serial(arguments: argparse.Namespace) -> None:
    workload = _workload(arguments, 1000)
    matrix = simulated_cells.logs(300 if arguments.smoke else 100_000)
    cases = [
        ([*METHODS, "project"], workload.values(), workload.genes(), workload.sets()),
        (METHODS, matrix, simulated_cells.GENES, simulated_cells.signatures()),
    ]
    rows, n_ticks = [], 10 if arguments.smoke else 1000
    for methods, *inputs in cases:
        for method in methods:
            report.progress(method)
            outside, locked = measure(release_calls.serial_shares, method, n_ticks, *inputs).result
            row = {"Method": method, "Samples or cells": f"{inputs[0].shape[0]:,}"}
            row |= {"Outside the jobs": f"{outside:.1%}", "In jobs, under the GIL": f"{locked:.1%}"}
            rows.append(row | {"Under 5% together": report.verdict(outside + locked < 0.05)})
    note = f"Shares of the CPU time with two threads, from at least {n_ticks:,} ticks of a timer."
    report.table("Work that more cores cannot share, in this checkout", rows, note)


def _write_table(path: Path, genes: list[str], n_samples: int) -> Path:
    values = np.random.default_rng(0).normal(5, 2, (len(genes), n_samples)).round(3)
    with path.open("w") as file:
        print("gene", *(f"s{number}" for number in range(n_samples)), sep="\t", file=file)
        for gene, row in zip(genes, values, strict=True):
            file.write(f"{gene}\t" + "\t".join(map(str, row.tolist())) + "\n")
    return path


def reading(arguments: argparse.Namespace) -> None:
    rows = []
    for n_genes, n_samples in [(200, 10)] if arguments.smoke else [(20_000, 1000), (60_000, 8)]:
        with tempfile.TemporaryDirectory() as folder:
            genes = [f"G{number}" for number in range(n_genes)]
            table = _write_table(Path(folder, "table.tsv"), genes, n_samples)
            small = _write_table(Path(folder, "small.tsv"), genes[:20], 3)
            old, new = _both(arguments, release_calls.reading, "setwise", table, small)
            pandas = measure(release_calls.reading, "pandas", table, small)
        row = _row(f"{n_genes:,} x {n_samples:,}", old, new, None)
        rows.append(
            row | {"pandas (s)": report.figure(pandas.cpu), **_at_most(new.cpu / pandas.cpu, 1.2)}
        )
    report.table("Reading values of 3 decimals", rows, "The ratio is to pandas' `read_csv`.")


def _fastest(command: list[str], n_runs: int, source: Path | None = None) -> Measurement:
    return min((measure_process(command, source) for _ in range(n_runs)), key=lambda run: run.cpu)


def commands(arguments: argparse.Namespace) -> None:
    workload = _workload(arguments, 1000)
    with tempfile.TemporaryDirectory() as folder:

        def score(n_genes: int, n_samples: int, sets: list[Path], n_runs: int) -> list[Any]:
            table = _write_table(Path(folder, "table.tsv"), workload.genes()[:n_genes], n_samples)
            words = [
                sys.executable,
                "-m",
                "setwise",
                "score",
                str(table),
                "-o",
                f"{folder}/out.tsv",
            ]
            words += [word for path in sets for word in ("--sets", str(path.resolve()))]
            return [_fastest(words, n_runs, source) for source in _sources(arguments)]

        genes, few = workload.genes(), Path(folder, "few.gmt")
        lines = ("\t".join([f"set{n}", "", *genes[20 * n : 20 * n + 50]]) for n in range(20))
        few.write_text("\n".join(lines) + "\n")
        # The fastest of several runs is not the one that compiles.
        small = score(1000, 10, [few], 4)
        large = score(workload.n_genes, workload.n_samples, arguments.sets, 2)
    imports = _fastest([sys.executable, "-c", "import numpy, pandas, numba"], 3)
    rows = [
        _row(f"{workload.n_genes:,} x {workload.n_samples:,}, all sets", large[0], large[1], 2),
        _row("1,000 x 10, 20 sets", small[0], small[1], None)
        | _at_most(small[1].cpu / imports.cpu, 1.35),
    ]
    note = f"The ratio is to importing numpy, pandas and numba: {report.figure(imports.cpu)} s."
    report.table("`setwise score` as a whole process, warm", rows, note)


def first(arguments: argparse.Namespace) -> None:
    rows = []
    for work, call in list(_FIRST_CALLS.items())[: 1 if arguments.smoke else None]:
        command = [sys.executable, "-c", _FIRST_RUN.format(call=call)]
        old, new = (_fastest(command, 2, source) for source in _sources(arguments))
        rows.append(_row(work, old, new, 1))
    report.table("A small call as a whole process, with nothing compiled yet", rows)


PARTS = {part.__name__: part for part in (scores, cells, growth, reading, commands, serial, first)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--old", type=Path, required=True, help="a checkout of an earlier release")
    parser.add_argument(
        "--sets", type=Path, nargs="+", required=True, help="all of GO, biological processes first"
    )


def run(arguments: argparse.Namespace) -> None:
    report.paragraph("In the tables below, times and ratios are of CPU seconds.")
    for part in arguments.parts:
        PARTS[part](arguments)
