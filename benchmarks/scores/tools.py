"""How each tool is called. Every job gives samples x sets, in the workload's order."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

import setwise
from benchmarks.harness import Job, Measurement, measure, measure_r
from benchmarks.scores.workload import Workload


def setwise_job(workload: Workload, method: str, storage: str, options: Mapping[str, Any]) -> Job:
    data, genes, sets = workload.values(), workload.genes(), setwise.GeneSets(workload.sets())
    input_bytes = data.nbytes
    if storage == "DataFrame":
        # As read from a file with genes in columns, which pandas keeps column by column.
        data = pd.DataFrame(np.asfortranarray(data), columns=genes, copy=False)
    elif storage == "CSR":
        data = sparse.csr_array(data)
        input_bytes = data.data.nbytes + data.indices.nbytes + data.indptr.nbytes
    gene_ids = None if storage == "DataFrame" else genes
    call = partial(getattr(setwise, method), data, sets, gene_ids=gene_ids, **options)
    return Job(call, lambda result: result.scores, input_bytes=input_bytes)


def _frame(workload: Workload) -> pd.DataFrame:
    samples = [f"s{number}" for number in range(workload.n_samples)]
    return pd.DataFrame(workload.values(), samples, workload.genes())


def _decoupler_job(workload: Workload, method: str, kernel: str) -> Job:
    import decoupler

    frame, sets = _frame(workload), workload.sets()
    net = pd.Series(sets).explode().rename_axis("source").reset_index(name="target")
    kcdf = None if kernel == "none" else kernel
    call = partial(getattr(decoupler.mt, method), frame, net, tmin=1, kcdf=kcdf)
    return Job(call, lambda result: result[0].loc[frame.index, list(sets)].to_numpy())


def _gseapy_job(workload: Workload, method: str, kernel: str) -> Job:
    import gseapy

    frame, sets = _frame(workload).T, workload.sets()
    options = {"kcdf": None if kernel == "none" else "Gaussian"} if method == "gsva" else {}

    def to_array(result: Any) -> NDArray[np.float64]:
        scores = result.res2d.pivot(index="Name", columns="Term", values="ES")
        return scores.loc[frame.columns, list(sets)].to_numpy(float)

    call = partial(getattr(gseapy, method), frame, sets, min_size=1, threads=1, **options)
    return Job(call, to_array)


def _with_small_warm_up(prepare: Callable[..., Job], workload: Workload, *options: str) -> Job:
    small = replace(workload, n_samples=4, n_sets=3)
    return replace(prepare(workload, *options), warm_up=prepare(small, *options).call)


def _measure_r_gsva(workload: Workload, method: str, kernel: str) -> Measurement:
    inputs: dict[str, Any] = {
        "values": workload.values(),
        "genes": "".join(f"{gene}\n" for gene in workload.genes()),
        "sets": "".join("\t".join(genes) + "\n" for genes in workload.sets().values()),
    }
    return measure_r(Path(__file__).with_name("gsva.R"), inputs, method, kernel)


# Each takes a workload, a method under our name for it, and a kernel.
PEERS: dict[str, Callable[[Workload, str, str], Measurement]] = {
    "decoupler": partial(measure, _with_small_warm_up, _decoupler_job),
    "GSEApy": partial(measure, _with_small_warm_up, _gseapy_job),
    "R GSVA": _measure_r_gsva,
}
