"""Reading tables beside NumPy and pandas, and writing scores beside computing them."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import setwise
from benchmarks import report
from benchmarks.harness import Job, measure
from setwise.io.atomic import write_atomically
from setwise.io.results import matrix_content

TOOLS = ["pandas", "pysimdjson", "orjson"]
SHAPES = [(20_000, 1000), (100, 60_000), (60_000, 8)]
KINDS = ["counts", "3 decimals", "17 digits"]
FORMATS = ["tsv", "csv", "gct", "tsv.gz", "xlsx"]
# Those of Gene Ontology's biological processes with 10 to 500 genes.
N_SETS, MEAN_SET_SIZE = 6482, 70


def write_table(path: Path, n_genes: int, n_samples: int, kind: str) -> None:
    rng = np.random.default_rng(0)
    values = rng.normal(5, 2, (n_genes, n_samples))
    with path.open("w") as file:
        print("gene", *(f"s{i}" for i in range(n_samples)), sep="\t", file=file)
        for number, row in enumerate(values):
            cells = np.exp(row).astype(int) if kind == "counts" else row
            cells = cells.round(3) if kind == "3 decimals" else cells
            file.write(f"G{number}\t" + "\t".join(map(str, cells.tolist())) + "\n")


def reading(tool: str, path: Path, n_samples: int, small: Path) -> Job:
    def read(path: Path, n_samples: int) -> Any:
        if tool == "setwise":
            return setwise.read_expression(path).T
        if tool == "pandas":
            return pd.read_csv(path, sep="\t", index_col=0)
        return np.loadtxt(path, delimiter="\t", skiprows=1, usecols=range(1, n_samples + 1))

    return Job(
        lambda: read(path, n_samples),
        lambda table: np.array(np.asarray(table)[-100:, -100:], float),
        lambda: read(small, 2),
    )


def measured_readers(tools: list[str], shape: tuple[int, int], kind: str) -> list[Any]:
    report.progress(f"reading {shape[0]:,} x {shape[1]:,}, {kind}")
    with tempfile.TemporaryDirectory() as folder:
        path, small = Path(folder, "table.tsv"), Path(folder, "small.tsv")
        write_table(path, *shape, kind)
        write_table(small, 2, 2, kind)
        return [measure(reading, tool, path, shape[1], small) for tool in tools]


def read(is_smoke: bool) -> None:
    rows = []
    for shape in [(200, 10)] if is_smoke else SHAPES:
        for kind in KINDS:
            ours, loadtxt, pandas = measured_readers(["setwise", "loadtxt", "pandas"], shape, kind)
            is_met = ours.cpu <= max(1.5 * loadtxt.cpu, 1.1 * pandas.cpu)
            rows.append(
                {
                    "Genes x samples": f"{shape[0]:,} x {shape[1]:,}",
                    "Values": kind,
                    **report.costs(ours),
                    "Of loadtxt's time": f"{ours.cpu / loadtxt.cpu:.2f}x",
                    "Of pandas' time": f"{ours.cpu / pandas.cpu:.2f}x",
                    "1.5x or 1.1x": report.verdict(is_met),
                    "Largest difference": np.abs(ours.result - loadtxt.result).max(),
                }
            )
    report.table(
        "Reading a table",
        rows,
        "Ratios are of CPU time. loadtxt skips the ids, and pandas does not round exactly.",
    )


def growth(is_smoke: bool) -> None:
    rows = []
    steps = [((20_000, 1000), (200_000, 1000)), ((100, 60_000), (100, 600_000))]
    for shapes in [((200, 10), (2000, 10))] if is_smoke else steps:
        small, large = (measured_readers(["setwise"], shape, "3 decimals")[0] for shape in shapes)
        rows.append(
            {
                "Genes x samples": " to ".join(
                    f"{rows:,} x {columns:,}" for rows, columns in shapes
                ),
                **report.costs(large),
                "CPU time grows": f"{large.cpu / small.cpu:.1f}x",
                "Memory grows": f"{large.extra_bytes / max(small.extra_bytes, 1):.1f}x",
            }
        )
    report.table("Reading ten times as much", rows)


def computing(n_sets: int, n_samples: int) -> Job:
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(n_samples, 20_000))).add_prefix("G")
    genes = values.columns.to_numpy()
    sizes = np.minimum(10 + rng.exponential(MEAN_SET_SIZE - 10, n_sets).astype(int), 500)
    sets = setwise.GeneSets(
        {f"set{i}": rng.choice(genes, size, replace=False) for i, size in enumerate(sizes)}
    )
    return Job(lambda: setwise.gsva(values, sets, kernel="none"), lambda result: result.scores[:1])


def writing(path: Path, n_sets: int, n_samples: int) -> Job:
    values = np.random.default_rng(0).uniform(-1, 1, (n_samples, n_sets))
    scores = pd.DataFrame(values).add_prefix("set").add_prefix("s", axis=0).T
    return Job(
        lambda: write_atomically({path: matrix_content(path, scores)}),
        lambda _: np.array([path.stat().st_size]),
        lambda: write_atomically({path: matrix_content(path, scores[:2])}),
    )


def write(is_smoke: bool) -> None:
    shape = (20, 10) if is_smoke else (N_SETS, 1000)
    report.progress("writing")
    gsva = measure(computing, *shape)
    rows = [{"Step": "GSVA", **report.costs(gsva)}]
    for suffix in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            run = measure(writing, Path(folder, f"scores.{suffix}"), *shape)
        rows.append(
            {
                "Step": f"writing .{suffix}",
                **report.costs(run),
                "File (MB)": report.megabytes(run.result[0]),
                "Of GSVA's CPU time": f"{run.cpu / gsva.cpu:.2f}x",
                "At most 1x": report.verdict(run.cpu <= gsva.cpu),
            }
        )
    report.table(f"Writing {shape[0]:,} x {shape[1]:,} scores", rows)


PARTS = {"read": read, "growth": growth, "write": write}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The data is simulated, so there is nothing to name."""


def run(arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        PARTS[part](arguments.smoke)


if __name__ == "__main__":
    # The measuring process finds a job by its module's name, which must not be "__main__".
    for job in import_module("benchmarks.files").PARTS.values():
        job(is_smoke=False)
