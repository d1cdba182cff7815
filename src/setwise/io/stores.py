"""HDF5 files and zarr stores, and the AnnData in them: cells, samples and cubes."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from setwise.data.coercion import embeddings_of, sample_table
from setwise.data.cube import Cube
from setwise.data.cube_format import with_plain_strings
from setwise.data.spelling import loose_ids, without_zero_decimal
from setwise.engine.memory import require_memory
from setwise.engine.stored_chunks import check_stored, check_stored_table
from setwise.io import guards
from setwise.io.annotated import AnnotatedExpression, annotate, split_gene_ids
from setwise.io.atomic import ZARR_MARKS, write_atomically
from setwise.io.guards import blaming_file, import_extra
from setwise.io.hdf5_writing import created_hdf5
from setwise.io.tables.cells import stored_name
from setwise.io.text import PathLike, compression_of, format_suffix, read_bytes
from setwise.messages import format_list
from setwise.validation import repeated_ids

_KIND = "an h5ad file or a zarr store of AnnData"

# Numbers are widened to 8 bytes, and text becomes Python objects.
_BYTES_PER_NUMBER, _BYTES_PER_TEXT = 8, 80


def is_h5ad(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".h5ad"


def is_store(path: PathLike) -> bool:
    """Whether `opened_anndata` is the one to open it."""
    is_zarr = any(Path(path, mark).is_file() for mark in ZARR_MARKS)
    return is_zarr or format_suffix(path) in (".h5ad", ".zarr")


@contextmanager
def opened_anndata(path: PathLike, layer: str | None = None) -> Iterator[Any]:
    """Give an AnnData whose one matrix stays on disk. anndata's backed mode loads every layer.

    `layer` may be "raw" for `.raw`. `uns["other_matrices"]` names those that were not chosen,
    and `stored_embeddings` reads `obsm`.
    """
    with _opened_root(path) as root:
        with blaming_file(str(path), _KIND):
            adata = _anndata(str(path), root, layer or "X")
        yield adata


@contextmanager
def _opened_root(path: PathLike) -> Iterator[Any]:
    if Path(path).is_dir():
        zarr = import_extra("zarr", "zarr", f"reading {path}")
        with blaming_file(str(path), _KIND):
            root = zarr.open_group(Path(path).absolute(), mode="r")
        yield root
    else:
        with opened_hdf5(path, "an h5ad file") as file:
            yield file


def _anndata(name: str, root: Any, layer: str) -> Any:
    from anndata import AnnData
    from anndata.io import read_elem, sparse_dataset

    if not all(table in root and is_group(root[table]) for table in ("obs", "var")):
        raise ValueError(f"{name} is not {_KIND}, or is older than anndata 0.7")
    places = {"X": "X", "raw": "raw/X"}
    places |= {key: f"layers/{key}" for key in sorted(root.get("layers", ()))}
    held = {
        key: place for key, place in places.items() if place in root and _is_matrix(root[place])
    }
    if layer not in held:
        raise ValueError(
            f"{name} has no matrix {layer!r}; it has {format_list(held, 12) or 'none'}"
        )
    stored = root[place := held[layer]]
    matrix = sparse_dataset(stored) if is_group(stored) else stored
    guards.check_matrix(name, matrix.shape, 0)
    if matrix.dtype.kind not in "iuf":
        raise ValueError(f"{name} holds values of type {matrix.dtype}, not real numbers")
    obs, var = root["obs"], root["raw/var" if place == "raw/X" else "var"]
    require_memory(declared_bytes(obs) + declared_bytes(var), f"reading {name}")
    check_stored(matrix)
    check_stored_table(obs)
    check_stored_table(var)
    uns = {"setwise": read_elem(root["uns/setwise"])} if "uns/setwise" in root else {}
    uns["other_matrices"] = [key for key in held if held[key] != place]
    uns["stored_obsm"] = root.get("obsm", {})
    with warnings.catch_warnings():
        # Repeated genes are merged later, which anndata's advice to rename them would prevent.
        warnings.filterwarnings("ignore", "Variable names are not unique")
        return AnnData(matrix, obs=read_elem(obs), var=read_elem(var), uns=uns)


def stored_embeddings(adata: Any, path: PathLike, most_bytes: float) -> dict[str, Any]:
    """Of an AnnData that `opened_anndata` holds open."""
    with blaming_file(str(path), _KIND):
        return embeddings_of(adata.uns["stored_obsm"], adata.n_obs, most_bytes)


def _is_matrix(stored: Any) -> bool:
    """Newer files hold an empty stand-in where there is none."""
    return is_group(stored) or len(stored.shape or ()) == 2


def annotated_from_anndata(adata: Any, known_ids: Iterable[str] = ()) -> AnnotatedExpression:
    """Give the ids and tables of an AnnData, and its matrix as it is, in memory or on disk."""
    return _annotated(adata, loose_ids(known_ids), "the AnnData")


def read_store(path: PathLike, known: Set[str], layer: str | None) -> AnnotatedExpression:
    """Load the matrix too."""
    name = str(path)
    with opened_anndata(path, layer) as adata:
        file, matrix = _annotated(adata, known, name), adata.X
        is_sparse = hasattr(matrix, "to_memory")
        require_memory(2 * declared_bytes(matrix.group if is_sparse else matrix), f"reading {name}")
        with blaming_file(name, _KIND):
            return replace(file, matrix=matrix.to_memory() if is_sparse else matrix[:])


def read_saved_scores(path: PathLike) -> Any:
    """Give the AnnData that `setwise score` wrote, with the scores in memory."""
    refusal = (
        f"{path} is no h5ad or zarr of scores, as setwise score writes; to score its cells, name "
        "gene sets with --sets (setwise.score)"
    )
    if not is_store(path):
        raise ValueError(refusal)
    with opened_anndata(path) as adata:
        header = adata.uns.get("setwise", {})
        if "method" not in header or hasattr(adata.X, "to_memory"):
            raise ValueError(refusal)
        require_memory(declared_bytes(adata.X), f"reading {path}")
        with blaming_file(str(path), _KIND):
            return type(adata)(adata.X[:], obs=adata.obs, var=adata.var, uns={"setwise": header})


def _annotated(adata: Any, known: Set[str], name: str) -> AnnotatedExpression:
    obs, var = adata.obs, adata.var
    if 0 in adata.shape:
        raise ValueError(f"{name} is empty: it has {adata.n_obs:,} x {adata.n_vars:,} values")
    ids = _texts(obs.index)
    is_numbered = ids == list(map(str, range(len(ids))))
    if is_numbered and "sample_id" in obs and obs["sample_id"].is_unique:
        ids = _texts(obs["sample_id"])
    if repeated := repeated_ids(ids):
        raise ValueError(
            f"{name} gives two rows the same name: {format_list(repeated)}; "
            "call obs_names_make_unique() before saving it"
        )
    columns = {"var_names": _texts(var.index), **text_columns(var)}
    samples = sample_table(ids, adata.shape, obs)
    return annotate(adata.X, ids, *split_gene_ids(columns, known), dict(samples.items()))


def text_columns(table: pd.DataFrame) -> dict[str, list[str]]:
    """Spell each column as it would be read from text."""
    return {
        str(name): list(map(without_zero_decimal, texts)) if column.dtype.kind == "f" else texts
        for name, column in table.items()
        for texts in [_texts(column)]
    }


def _texts(column: Any) -> list[str]:
    cells = zip(column.tolist(), pd.isna(column).tolist(), strict=True)
    return ["" if is_gap else stored_name(cell) for cell, is_gap in cells]


def read_cube(path: PathLike) -> Cube:
    """Read a cube that `write_cube` or `setwise pseudobulk` saved.

    Args:
        path: The h5ad file.

    Returns:
        The cube.

    Example:
        >>> setwise.write_cube(cube, "cube.h5ad")
        >>> setwise.read_cube("cube.h5ad").groups
        ('bulk',)
    """
    with opened_anndata(path) as adata:
        try:
            return Cube.from_anndata(adata)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def write_cube(cube: Cube, path: PathLike) -> None:
    """Save a cube as h5ad, whole or not at all.

    Args:
        cube: The counts.
        path: The file to write.

    Example:
        >>> setwise.write_cube(cube, "cube.h5ad")
    """
    adata = cube.to_anndata()

    def write(draft: Path) -> None:
        with created_hdf5(draft) as root:
            parts = {name: getattr(adata, name) for name in ("X", "obs", "var")}
            packing = {"compression": "gzip", "compression_opts": 1}
            write_anndata(root, {**parts, "uns": dict(adata.uns)}, **packing)

    write_atomically({path: write}, is_cube=True)


def write_anndata(root: Any, parts: Mapping[str, Any], **packing: Any) -> None:
    """Write parts such as "obs" into a new HDF5 file or zarr store, as anndata 0.10 reads them."""
    from anndata.io import write_elem

    root.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
    for name, part in parts.items():
        plain = with_plain_strings(part) if isinstance(part, pd.DataFrame) else part
        write_elem(root, name, plain, dataset_kwargs=packing)


@contextmanager
def opened_hdf5(path: PathLike, kind: str) -> Iterator[Any]:
    import h5py

    # Python's own error for a missing file is shorter than HDF5's.
    Path(path).open("rb").close()
    source = io.BytesIO(read_bytes(path)) if compression_of(path) else path
    with blaming_file(str(path), kind):
        file = h5py.File(source, "r")
    with file:
        yield file


def is_group(node: Any) -> bool:
    """For HDF5 and zarr alike."""
    return hasattr(node, "keys")


def declared_bytes(node: Any) -> int:
    """What an array or a group of them takes in memory, however well it is packed on disk."""
    if is_group(node):
        return sum(declared_bytes(node[key]) for key in node)
    each = _BYTES_PER_NUMBER if node.dtype.kind in "biuf" else node.dtype.itemsize + _BYTES_PER_TEXT
    return math.prod(node.shape or ()) * each
