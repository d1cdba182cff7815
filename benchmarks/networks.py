"""ULM and AUCell on single cells, beside decoupler and rustscenic."""

import argparse
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import setwise
from benchmarks import report, simulated_cells
from benchmarks.harness import Job, installed_version, measure
from benchmarks.simulated_cells import annotated, signatures

TOOLS = ["decoupler", "rustscenic"]
# By method, its peers and the speed-up to reach.
_TARGETS = {"ulm": {"decoupler": 50}, "aucell": {"decoupler": None, "rustscenic": 5}}
PARTS = list(_TARGETS)


def _net(method: str) -> pd.DataFrame:
    net = pd.Series(signatures(), name="target").explode().rename_axis("source").reset_index()
    weights = np.random.default_rng(2).normal(size=len(net))
    return net.assign(weight=weights) if method == "ulm" else net


def ours(method: str, n_cells: int) -> Job:
    # The sets come as they do to the peer that sets the target.
    score, net = getattr(setwise, method), _net(method) if method == "ulm" else signatures()
    cells = annotated(simulated_cells.logs(n_cells))
    return Job(
        partial(score, cells, net), lambda result: result.scores, partial(score, cells[:500], net)
    )


def decoupler(method: str, n_cells: int) -> Job:
    from decoupler import mt

    def score(cells: Any) -> Any:
        getattr(mt, method)(cells, net)
        return cells.obsm[f"score_{method}"]

    cells, net = annotated(simulated_cells.logs(n_cells)), _net(method)
    return Job(
        partial(score, cells),
        lambda scores: scores[net["source"].unique()].to_numpy(),
        partial(score, cells[:50].copy()),
    )


def rustscenic(method: str, n_cells: int) -> Job:
    from rustscenic.aucell import score

    cells, sets = annotated(simulated_cells.logs(n_cells)), signatures()
    return Job(partial(score, cells, sets), warm_up=partial(score, cells[:50].copy(), sets))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The data is simulated."""


def run(arguments: argparse.Namespace) -> None:
    n_cells = 500 if arguments.smoke else 20_000
    for method in arguments.parts:
        report.progress(method)
        own = measure(ours, method, n_cells)
        rows = [{"Tool": "setwise", **_pace(own, n_cells)}]
        for tool in filter(installed_version, _TARGETS[method]):
            report.progress(f"{method} by {tool}")
            theirs = measure(globals()[tool], method, n_cells)
            row = {"Tool": tool, **_pace(theirs, n_cells)}
            row |= report.speed_up(theirs.wall, own.wall, _TARGETS[method][tool])
            # The cells are full of ties, which the peers' AUCell breaks.
            if method == "ulm":
                row["Largest difference"] = f"{np.abs(theirs.result - own.result).max():.1e}"
            rows.append(row)
        report.table(f"`{method}`: {n_cells:,} cells in memory, 200 sets of 50 to 200 genes", rows)


def _pace(run: Any, n_cells: int) -> report.Row:
    return {**report.costs(run), "Cells a second": report.figure(n_cells / run.wall)}
