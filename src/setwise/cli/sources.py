"""Opening a command's expression files: in memory, left on disk, or on a Dask cluster."""

import logging
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from setwise.data.cube import Cube
from setwise.data.cube_format import is_cube
from setwise.engine.lazy import Lazy
from setwise.io.annotated import AnnotatedExpression
from setwise.io.expression import read_annotated_expression
from setwise.io.libraries import import_extra
from setwise.io.matrices import declared_bytes
from setwise.io.stores import annotated_from_anndata, is_store, opened_anndata, read_cube

_SECONDS_TO_CONNECT = 20


@dataclass(frozen=True)
class Disk:
    """`opened` keeps a file, and a cluster's client, open for as long as the command needs them."""

    opened: ExitStack
    memory_gb: float
    scheduler: str | None

    def on_cluster(self, stored: Any) -> Any:
        """Connect, and give a matrix of `opened_anndata` as a Dask array. Workers open the file."""
        from anndata.experimental import read_elem_lazy

        distributed = import_extra("distributed", '"dask[array,distributed]"', "--scheduler")
        try:
            client = distributed.Client(self.scheduler, timeout=_SECONDS_TO_CONNECT)
        except OSError as error:
            raise ValueError(f"no Dask scheduler answers at {self.scheduler}: {error}") from None
        self.opened.enter_context(client)
        # After Ctrl-C, the waits that Dask abandons would each be logged with a traceback.
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)
        return read_elem_lazy(getattr(stored, "group", stored))


def for_workers(path: str, scheduler: str | None) -> str:
    """A cluster's workers have another working folder."""
    return str(Path(path).absolute()) if scheduler else path


def read_source(
    paths: Sequence[str], known_ids: Collection[str], layer: str | None, disk: Disk | None
) -> tuple[AnnotatedExpression, Cube | None]:
    """A cube's matrix has a row per group and sample."""
    if len(paths) == 1 and is_store(paths[0]):
        with ExitStack() as opened:
            path = for_workers(paths[0], disk.scheduler if disk else None)
            adata = opened.enter_context(opened_anndata(path, layer))
            if is_cube(adata):
                cube = read_cube(paths[0])
                rows = cube.counts.reshape(-1, len(cube.features))
                return replace(annotated_from_anndata(adata, known_ids), matrix=rows), cube
            n_bytes = declared_bytes(getattr(adata.X, "group", adata.X))
            if disk and (disk.scheduler or n_bytes > disk.memory_gb * 1e9 / 4):
                disk.opened.enter_context(opened.pop_all())
                matrix = Lazy.of(disk.on_cluster(adata.X) if disk.scheduler else adata.X)
                return replace(annotated_from_anndata(adata, known_ids), matrix=matrix), None
    elif disk and disk.scheduler:
        raise ValueError("--scheduler needs one h5ad file or zarr store that the workers can read")
    return read_annotated_expression(*paths, known_ids=known_ids, layer=layer), None
