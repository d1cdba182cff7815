"""Cells with about 2,000 of 20,000 genes detected, in memory or in a file of any size."""

from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import write_elem
from scipy import sparse

N_GENES = 20_000
GENES = [f"G{number}" for number in range(N_GENES)]
_POOL = 5000


@cache
def _pool() -> Any:
    """Genes differ over five orders of magnitude, and cells about fivefold in depth."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-3.55, 2, N_GENES)
    depths = rng.lognormal(0, 0.4, (_POOL // 500, 500, 1))
    parts = [sparse.csr_matrix(rng.poisson(depth * rates), dtype=np.float32) for depth in depths]
    return sparse.vstack(parts, format="csr")


def counts(n_cells: int) -> Any:
    return _pool()[np.random.default_rng(n_cells).integers(_POOL, size=n_cells)]


def logs(n_cells: int, seed: int = 0) -> Any:
    """Each cell has a size factor of its own, so that a gene's values are nearly all distinct."""
    rng = np.random.default_rng(seed)
    matrix = _pool()[rng.integers(_POOL, size=n_cells)]
    factors = 1e4 / np.asarray(matrix.sum(axis=1)).ravel() * rng.lognormal(0, 0.1, n_cells)
    matrix.data *= factors.astype(np.float32).repeat(np.diff(matrix.indptr))
    np.log1p(matrix.data, out=matrix.data)
    return matrix


def annotated(matrix: Any) -> AnnData:
    return AnnData(matrix, var=pd.DataFrame(index=GENES))


def signatures(n_sets: int = 200) -> dict[str, list[str]]:
    rng = np.random.default_rng(1)
    return {
        f"set{number}": rng.choice(GENES, rng.integers(50, 201), replace=False).tolist()
        for number in range(n_sets)
    }


def write_h5ad(path: Path, n_cells: int) -> None:
    with h5py.File(path, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        for name, ids in (("obs", [f"cell{n}" for n in range(n_cells)]), ("var", GENES)):
            write_elem(file, name, pd.DataFrame(index=pd.Index(ids, dtype=object)))
        matrix = file.create_group("X")
        matrix.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0"})
        matrix.attrs["shape"] = n_cells, N_GENES
        stored = {
            name: matrix.create_dataset(name, (0,), kind, maxshape=(None,), chunks=(1 << 18,))
            for name, kind in (("data", "f4"), ("indices", "i4"))
        }
        lengths = []
        for first in range(0, n_cells, _POOL):
            block = logs(min(_POOL, n_cells - first), seed=first)
            lengths.append(np.diff(block.indptr))
            for name, array in stored.items():
                array.resize((len(array) + block.nnz,))
                array[-block.nnz :] = getattr(block, name)
        matrix["indptr"] = np.r_[0, np.concatenate(lengths).cumsum(dtype=np.int64)]
