"""Cell Ranger's counts: a folder with a Matrix Market file, or an HDF5 file."""

import io
import re
import warnings
from collections.abc import Set
from pathlib import Path
from typing import Any

import numpy as np

from setwise.engine.memory import require_memory
from setwise.io import guards
from setwise.io.annotated import AnnotatedExpression, annotate, split_gene_ids, with_samples
from setwise.io.guards import blaming_file
from setwise.io.stores import declared_bytes, is_group, opened_hdf5
from setwise.io.tables.cells import tidied
from setwise.io.tables.lines import filled_lines
from setwise.io.text import PathLike, format_suffix, read_bytes, unpacked_path
from setwise.messages import counted, format_list, note

_GENES = "Gene Expression"
_HDF5 = "a 10x HDF5 file"
_USUAL_NAME = re.compile(r"[._-]?((filtered|raw)_\w+_bc_matri(x|ces)(_h5)?|matrix|^outs)$")

Columns = dict[str, list[str]]


def is_10x(path: PathLike) -> bool:
    return format_suffix(path) in (".mtx", ".h5", ".hdf5") or Path(path).is_dir()


def read_10x(path: PathLike, known: Set[str]) -> AnnotatedExpression:
    """`path` may also be one matrix in a folder that holds several, as GEO's do."""
    if Path(path).is_dir():
        values, barcodes, features = _from_matrix_market(_only_matrix(Path(path)))
    elif format_suffix(path) == ".mtx":
        values, barcodes, features = _from_matrix_market(Path(path))
    else:
        with opened_hdf5(path, _HDF5) as file, blaming_file(str(path), _HDF5):
            values, barcodes, features = _from_hdf5(str(path), file)
    kinds = features.pop("feature_type", [])
    if others := sorted(set(kinds) - {_GENES}):
        kept = [i for i, kind in enumerate(kinds) if kind == _GENES]
        if not kept:
            raise ValueError(
                f"{path} has no features of type {_GENES!r}, only {format_list(others)}"
            )
        note(
            f"{path}: left out {counted(len(kinds) - len(kept), 'feature')} of "
            f"{format_list(others)}"
        )
        values = values[:, kept]
        features = {name: [cells[i] for i in kept] for name, cells in features.items()}
    return annotate(values, barcodes, *split_gene_ids(features, known))


def run_name(path: PathLike) -> str:
    """Give "ctl" for "ctl_matrix.mtx.gz" and for "ctl/outs/filtered_feature_bc_matrix"."""
    place = Path(path).absolute()
    own = place.name if place.is_dir() else unpacked_path(place).stem
    names = (_USUAL_NAME.sub("", name) for name in (own, *(up.name for up in place.parents)))
    return next(filter(None, names), own)


def as_part_of_run(file: AnnotatedExpression, run: str) -> AnnotatedExpression:
    ids = [f"{run}_{barcode}" for barcode in file.sample_ids]
    return with_samples(file, ids, {"run": np.full(len(ids), run, object)})


def _only_matrix(folder: Path) -> Path:
    """Cell Ranger 2 puts the files one level down, under the genome's name."""
    for pattern in ("*.mtx*", "*/*.mtx*"):
        found = [
            path
            for path in sorted(folder.glob(pattern))
            if format_suffix(path) == ".mtx" and not path.name.startswith(".")
        ]
        # A file may lie beside its unpacked copy.
        if len(set(map(unpacked_path, found))) > 1:
            names = format_list(path.relative_to(folder) for path in found)
            raise ValueError(f"{folder} holds several matrices; name one or more of {names}")
        if found:
            return found[0]
    raise ValueError(f"{folder} is a folder without 10x's matrix.mtx; name the files themselves")


def _from_matrix_market(path: Path) -> tuple[Any, list[str], Columns]:
    from scipy import sparse
    from scipy.io import mminfo, mmread

    name, content = str(path), read_bytes(path)
    with blaming_file(name, "a Matrix Market file"):
        n_genes, n_cells, n_stored, *_ = mminfo(io.BytesIO(content))
    # Each value takes at least two characters.
    if 2 * n_stored > len(content):
        raise ValueError(f"{name} is cut short: it declares {n_stored:,} values")
    guards.check_matrix(name, (n_genes, n_cells), n_stored, 32)
    genes = _listed_beside(path, "features|genes", n_genes, "rows")
    barcodes = _listed_beside(path, "barcodes", n_cells, "columns")
    # Without the last line's end, a number may have lost digits.
    if not content.endswith(b"\n") or b"\0" in content:
        raise ValueError(f"{name} is damaged or cut short: its last line has no end")
    with blaming_file(name, "a Matrix Market file"), warnings.catch_warnings():
        # Newer SciPy asks which sparse class is wanted, by an argument that older SciPy lacks.
        warnings.simplefilter("ignore", DeprecationWarning)
        values = sparse.csr_matrix(mmread(io.BytesIO(content)).T)
    found = dict(
        zip(("gene_id", "symbol", "feature_type"), zip(*genes, strict=False), strict=False)
    )
    order = [key for key in ("symbol", "gene_id", "feature_type") if key in found]
    return values, [row[0] for row in barcodes], {key: list(found[key]) for key in order}


def _listed_beside(matrix: Path, kind: str, n_expected: int, side: str) -> list[list[str]]:
    prefix = unpacked_path(matrix).stem.removesuffix("matrix").rstrip("._-")
    wanted = re.compile(rf"{re.escape(prefix)}[._-]?({kind})\.(tsv|txt)")
    beside = sorted(matrix.parent.iterdir())
    path = next((path for path in beside if wanted.fullmatch(unpacked_path(path).name)), None)
    if path is None:
        raise ValueError(f"{matrix} needs its {kind.replace('|', '.tsv or ')}.tsv beside it")
    lines = filled_lines(path)
    if len(lines) != n_expected:
        raise ValueError(
            f"{matrix} has {n_expected:,} {side}, but {path.name} has {counted(len(lines), 'line')}"
            "; it needs one for each, and no header"
        )
    texts = lines.with_tabs(str(path), "\t").texts
    return [list(map(tidied, text.rstrip().split("\t"))) for text in texts]


def _from_hdf5(name: str, file: Any) -> tuple[Any, list[str], Columns]:
    from scipy import sparse

    groups = [key for key in file if is_group(file[key]) and "barcodes" in file[key]]
    if len(groups) != 1:
        problem = f"holds several genomes: {format_list(groups)}" if groups else f"is not {_HDF5}"
        raise ValueError(f"{name} {problem}")
    group = file[groups[0]]
    require_memory(2 * declared_bytes(group), f"reading {name}")
    places = {"symbol": "gene_names", "gene_id": "genes"}
    if "features" in group:
        places = {
            "symbol": "features/name",
            "gene_id": "features/id",
            "feature_type": "features/feature_type",
        }

    def texts(place: str) -> list[str]:
        return group[place].asstr("utf-8")[:].tolist()

    features, barcodes = {key: texts(place) for key, place in places.items()}, texts("barcodes")
    n_genes, n_cells = group["shape"][:].tolist()
    if set(map(len, features.values())) != {n_genes} or len(barcodes) != n_cells:
        raise ValueError(f"{name} is damaged: its names do not fit its matrix")
    # Columns of genes x cells are rows of cells x genes.
    arrays = tuple(group[key][:] for key in ("data", "indices", "indptr"))
    values = sparse.csr_matrix(arrays, (n_cells, n_genes))
    values.check_format()
    return values, barcodes, features
