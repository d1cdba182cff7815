"""From a file of cells to a cube."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from setwise.data.cube import Cube
from setwise.engine.workers import MEMORY_GB
from setwise.preprocess.loading import Disk


def pseudobulk(
    path: str | os.PathLike[str],
    *,
    sample: str | Sequence[str],
    group: str | None = None,
    where: Mapping[str, Any] | None = None,
    layer: str | None = None,
    n_threads: int | None = None,
    scheduler: str | None = None,
) -> Cube:
    """As `Cube.from_cells`, reading one matrix of an h5ad file or zarr store in blocks."""
    with ExitStack() as opened:
        cells = Disk(opened, MEMORY_GB, scheduler).open(path, layer)
        return Cube.from_cells(cells, sample=sample, group=group, where=where, n_threads=n_threads)
