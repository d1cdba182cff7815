"""The calls that `release` times. They use only names that every release has."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import setwise
from benchmarks import release_sampling, simulated_cells
from benchmarks.harness import Job

Sets = dict[str, list[str]]
_FEW_SETS = 20


def bulk(method: str, values: Any, genes: list[str], sets: Sets, **options: Any) -> Job:
    """`values` are samples x genes, or a number of samples to draw."""
    if isinstance(values, int):
        values = np.random.default_rng(2).normal(size=(values, len(genes)))

    def call(values: Any, sets: Any) -> Any:
        if method != "project":
            return getattr(setwise, method)(values, sets, gene_ids=genes, **options).scores
        classes = np.arange(values.shape[0]) % 2
        found = setwise.project(
            values, sets, classes, reference=0, test=1, gene_ids=genes, **options
        )
        return found.segregation[["v_measure", "held_out_accuracy", "separation"]].T.to_numpy()

    few = dict(list(sets.items())[:_FEW_SETS])
    return Job(
        partial(call, values, setwise.GeneSets(sets)),
        lambda result: np.array(result[:100]),
        partial(call, values[:20], few),
    )


def without_kernel(n_samples: int, genes: list[str], sets: Sets) -> Job:
    return bulk("gsva", n_samples, genes, sets, kernel="none")


def cells(method: str, matrix: Any) -> Job:
    sets = setwise.GeneSets(simulated_cells.signatures())
    score = partial(getattr(setwise, method), gene_sets=sets, gene_ids=simulated_cells.GENES)
    return Job(
        partial(score, matrix), lambda result: result.scores[:100], partial(score, matrix[:300])
    )


def serial_shares(method: str, n_ticks: int, values: Any, genes: list[str], sets: Sets) -> Job:
    """Its result is the shares of the CPU time that a pool of threads cannot divide."""
    job = bulk(method, values, genes, sets, n_threads=2)
    return Job(partial(release_sampling.serial_shares, job.call, n_ticks), warm_up=job.call)


def reading(tool: str, path: Path, small: Path) -> Job:
    def read(path: Path) -> Any:
        if tool == "pandas":
            return pd.read_csv(path, sep="\t", index_col=0)
        return setwise.read_expression(path).T

    return Job(partial(read, path), lambda table: np.array(table)[:100], partial(read, small))
