"""Cells and cubes in h5ad files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from setwise.data.cube import Cube
from setwise.data.messages import some
from setwise.io.atomic import write_atomically
from setwise.io.text import PathLike


def is_h5ad(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".h5ad"


@contextmanager
def opened_h5ad(path: PathLike, layer: str | None = None) -> Iterator[Any]:
    """Give an AnnData whose one matrix stays on disk. anndata's backed mode loads every layer.

    `layer` may be "raw" for `.raw`.
    """
    import h5py
    from anndata import AnnData
    from anndata.io import read_elem, sparse_dataset

    # Python's own error for a missing file is shorter than HDF5's.
    Path(path).open("rb").close()
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        raise ValueError(f"{path} is not an h5ad file, or is damaged: {error}") from None
    with file:
        if not all(isinstance(file.get(table), h5py.Group) for table in ("obs", "var")):
            raise ValueError(f"{path} is not an h5ad file, or is older than anndata 0.7")
        places = {"X": "X", "raw": "raw/X"}
        places |= {name: f"layers/{name}" for name in file.get("layers", ())}
        held = {name: place for name, place in places.items() if place in file}
        if (layer or "X") not in held:
            raise ValueError(f"{path} has no matrix {layer or 'X'!r}; it has {some(held, 12)}")
        stored = file[place := held[layer or "X"]]
        uns = {"setwise": read_elem(file["uns/setwise"])} if "uns/setwise" in file else {}
        yield AnnData(
            sparse_dataset(stored) if isinstance(stored, h5py.Group) else stored,
            obs=read_elem(file["obs"]),
            var=read_elem(file["raw/var" if place == "raw/X" else "var"]),
            uns={**uns, "other_matrices": [name for name in held if held[name] != place]},
        )


def read_cube(path: PathLike) -> Cube:
    """Read a cube that `write_cube` or `setwise pseudobulk` saved."""
    with opened_h5ad(path) as adata:
        try:
            return Cube.from_anndata(adata)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def write_cube(cube: Cube, path: PathLike) -> None:
    """Save a cube as h5ad, whole or not at all."""
    adata = cube.to_anndata()
    write_atomically(
        {path: lambda draft: adata.write_h5ad(draft, compression="gzip", compression_opts=1)}
    )
