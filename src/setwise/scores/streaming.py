"""Scores as AnnData on disk, written a block of samples at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from setwise.data.cube_format import storable
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import SizeRange
from setwise.docstrings import SCORING, shared_args
from setwise.engine.workers import MEMORY_GB
from setwise.io.atomic import Content, check_outputs, is_zarr, write_atomically
from setwise.io.guards import import_extra
from setwise.io.hdf5_writing import created_hdf5
from setwise.io.stores import write_anndata
from setwise.io.text import PathLike
from setwise.preprocess.normalizing import LOG_CPM, prepare
from setwise.scores.method_table import find_method
from setwise.scores.result import P_VALUE_LAYER, PathwayScores
from setwise.scores.runner import fill, fit, gather, result_of
from setwise.scores.scorer import Cohort, Output, Scorer

_SCORES_IN_CHUNK = 1 << 18


def is_store_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".h5ad" or is_zarr(path)


@shared_args(SCORING)
def stream_scores(
    data: Any,
    gene_sets: SetsOrNames,
    path: PathLike,
    method: str = "gsva",
    options: Mapping[str, Any] | None = None,
    *,
    gene_ids: Iterable[str | None] | str | None = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    values: str = LOG_CPM,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
    memory_gb: float = MEMORY_GB,
) -> None:
    """Score as a method's function does, into an h5ad file or a zarr store instead of memory.

    The result is that of `PathwayScores.to_anndata`, and appears whole or not at all.

    Args:
        path: A name that ends in .h5ad or .zarr.
        method: The name of a scoring function.
        options: The method's own options, such as `{"ties": "average"}`.

    Example:
        >>> setwise.stream_scores(cells, sets, "scores.h5ad", "ucell", {"max_rank": 100})
        >>> anndata.read_h5ad("scores.h5ad").shape
        (400, 4)
    """
    if not is_store_name(path):
        raise ValueError(f"cannot write {path}: the name must end in .h5ad or .zarr")
    scorer, sizes = (
        find_method(method).new_scorer(options or {}),
        SizeRange.checked(min_size, max_size),
    )
    dataset = prepare(data, gene_ids, None, layer, merge_genes, values=values, n_threads=n_threads)
    check_outputs([path], _files_behind(data, dataset.matrix))
    cohort = gather(scorer, dataset, gene_sets, sizes, n_threads, memory_gb)
    write_atomically({path: streamed(path, scorer, cohort, sizes)[1]})


def _files_behind(data: Any, stored: Any) -> list[str]:
    source = getattr(stored, "source", None)
    source = getattr(source, "group", source)
    names = [
        getattr(data, "filename", None),
        getattr(getattr(source, "file", None), "filename", None),
        getattr(getattr(source, "store", None), "root", None),
    ]
    return [str(name) for name in names if isinstance(name, str | Path)]


def streamed(
    path: PathLike, scorer: Scorer, cohort: Cohort, sizes: SizeRange
) -> tuple[PathwayScores, Callable[[Path], None]]:
    """Give the result's record, with zeros for scores, and content that scores as it is written."""
    fitted, zeros = fit(scorer, cohort, 0), np.broadcast_to(0.0, cohort.result_shape)
    blank = Output(zeros, zeros if scorer.method.has_p_values else None)
    record = result_of(fitted, cohort, sizes, blank)
    return record, partial(_write, path, record, partial(fill, fitted, cohort))


def store_content(path: PathLike, result: PathwayScores) -> Content:
    whole = Output(result.scores, result.p_values)
    return partial(_write, path, result, lambda stored: stored.put(slice(None), whole))


def _write(
    path: PathLike, record: PathwayScores, fill: Callable[[Output], None], draft: Path
) -> None:
    from anndata.io import write_elem

    tables = record.anndata_tables()
    tables["obs"] = storable(tables["obs"])
    with _created(path, draft) as root:
        write_anndata(root, tables)
        if record.embeddings:
            write_elem(root, "obsm", dict(record.embeddings))
        places = ["X"]
        if record.p_values is not None:
            write_elem(root, "layers", {})
            places.append(f"layers/{P_VALUE_LAYER}")
        fill(Output(*(_new_matrix(path, root, place, record.scores.shape) for place in places)))


@contextmanager
def _created(path: PathLike, draft: Path) -> Iterator[Any]:
    if is_zarr(path):
        zarr = import_extra("zarr", "zarr", f"writing {path}")
        yield zarr.open_group(draft, mode="w", zarr_format=2)
    else:
        with created_hdf5(draft) as root:
            yield root


def _new_matrix(path: PathLike, root: Any, place: str, shape: tuple[int, ...]) -> Any:
    if is_zarr(path):
        chunks = min(_SCORES_IN_CHUNK // shape[1] + 1, shape[0]), shape[1]
        # The last bits of scores are noise to a compressor.
        # A chunk of zeros is written too, or it would look lost.
        options = {"compressors": None, "config": {"write_empty_chunks": True}}
        matrix = root.create_array(place, shape=shape, chunks=chunks, dtype="f8", **options)
    else:
        matrix = root.create_dataset(place, shape, "f8")
    matrix.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
    return matrix
