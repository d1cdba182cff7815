"""What the readers of binary matrices share."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from setwise.data.coercion import is_sparse
from setwise.io.annotated import AnnotatedExpression
from setwise.io.libraries import blaming_file
from setwise.io.text import PathLike, compression_of, read_bytes

# Numbers are widened to 8 bytes, and text becomes Python objects.
_BYTES_PER_NUMBER, _BYTES_PER_TEXT = 8, 80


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


def with_checked_values(name: str, data: AnnotatedExpression) -> AnnotatedExpression:
    """Hold a stored matrix to the rules for text, and give a sparse one as CSR."""
    values, shape = data.matrix, (len(data.sample_ids), len(data.gene_ids))
    if values.shape != shape or 0 in shape:
        raise ValueError(
            f"{name} names {shape[0]:,} samples and {shape[1]:,} genes, and has "
            f"{values.shape[0]:,} x {values.shape[1]:,} values"
        )
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{name} holds values of type {values.dtype}, not real numbers")
    if is_sparse(values):
        # Compiled code trusts the indices.
        with blaming_file(name, "a sparse matrix"):
            values.check_format()
        values = values.tocsr()
        values.sum_duplicates()
    if np.isinf(values.data if is_sparse(values) else values).any():
        row, column = (places[0] for places in (abs(values) == np.inf).nonzero())
        raise ValueError(
            f"{name}, gene {data.gene_ids[column]!r}, sample {data.sample_ids[row]!r}: the value "
            "is infinite; before taking logarithms, add a small count to zeros"
        )
    return replace(data, matrix=values)
