"""Cell Ranger's counts: a folder with a Matrix Market file, or an HDF5 file."""

import io
import re
from collections.abc import Set
from pathlib import Path
from typing import Any

import numpy as np

from setwise.data.spelling import loose_ids
from setwise.engine.memory import require_memory
from setwise.engine.sparse_structure import from_compressed
from setwise.io import guards
from setwise.io.annotated import AnnotatedExpression, annotate, split_gene_ids, with_samples
from setwise.io.genomes import Run, one_genome
from setwise.io.guards import blaming_file
from setwise.io.stores import declared_bytes, is_group, opened_hdf5
from setwise.io.tables.cells import tidied
from setwise.io.tables.lines import filled_lines
from setwise.io.text import PathLike, format_suffix, read_bytes, unpacked_path
from setwise.messages import counted, format_list, note

_GENES = "Gene Expression"
_GENE_LISTS = "features|genes"
_HDF5 = "a 10x HDF5 file"
_USUAL_NAME = re.compile(r"[._-]?((filtered|raw)_\w+_bc_matri(x|ces)(_h5)?|matrix|^outs)$")


def is_10x(path: PathLike) -> bool:
    return format_suffix(path) in (".mtx", ".h5", ".hdf5") or Path(path).is_dir()


def read_10x(path: PathLike, known_ids: Set[str], genome: str | None) -> AnnotatedExpression:
    """`path` may also be one matrix in a folder that holds several, as GEO's do.

    `known_ids` are spelled as given.
    """
    if Path(path).is_dir():
        runs = {found.parent.name: _from_matrix_market(found) for found in _matrices(Path(path))}
    elif format_suffix(path) == ".mtx":
        runs = {Path(path).parent.name: _from_matrix_market(Path(path))}
    else:
        with opened_hdf5(path, _HDF5) as file, blaming_file(str(path), _HDF5):
            groups = [key for key in file if is_group(file[key]) and "barcodes" in file[key]]
            if not groups:
                raise ValueError(f"{path} is not {_HDF5}")
            runs = {key: _from_hdf5(str(path), file[key]) for key in groups}
    runs = {key: _only_genes(path, run) for key, run in runs.items()}
    run = one_genome(str(path), runs, known_ids, genome)
    return annotate(run.values, run.barcodes, *split_gene_ids(run.features, loose_ids(known_ids)))


def _only_genes(path: PathLike, run: Run) -> Run:
    kinds = run.features.pop("feature_type", [])
    if not (others := sorted(set(kinds) - {_GENES})):
        return run
    if not (is_gene := np.array(kinds) == _GENES).any():
        raise ValueError(f"{path} has no features of type {_GENES!r}, only {format_list(others)}")
    note(f"{path}: left out {counted((~is_gene).sum(), 'feature')} of {format_list(others)}")
    return run.with_features(is_gene)


def run_name(path: PathLike) -> str:
    """Give "ctl" for "ctl_matrix.mtx.gz" and for "ctl/outs/filtered_feature_bc_matrix"."""
    place = Path(path).absolute()
    own = place.name if place.is_dir() else unpacked_path(place).stem
    names = (_USUAL_NAME.sub("", name) for name in (own, *(up.name for up in place.parents)))
    return next(filter(None, names), own)


def as_part_of_run(file: AnnotatedExpression, run: str) -> AnnotatedExpression:
    ids = [f"{run}_{barcode}" for barcode in file.sample_ids]
    return with_samples(file, ids, {"run": np.full(len(ids), run, object)})


def _matrices(folder: Path) -> list[Path]:
    """Cell Ranger 2 puts the files one level down, under each genome's name."""
    for pattern in ("*.mtx*", "*/*.mtx*"):
        found = [
            path
            for path in sorted(folder.glob(pattern))
            if format_suffix(path) == ".mtx" and not path.name.startswith(".")
        ]
        # A file may lie beside its unpacked copy.
        found = list({unpacked_path(path): path for path in reversed(found)}.values())[::-1]
        if len(found) > 1 and not _are_genomes(found):
            names = format_list(path.relative_to(folder) for path in found)
            raise ValueError(f"{folder} holds several matrices; name one or more of {names}")
        if found:
            return found
    raise ValueError(f"{folder} is a folder without 10x's matrix.mtx; name the files themselves")


def _are_genomes(matrices: list[Path]) -> bool:
    """Unlike those of samples, the folders of genomes have no gene in common."""
    if len({path.parent for path in matrices}) < len(matrices):
        return False
    seen: set[str] = set()
    for path in matrices:
        ids = {row[0] for row in _rows_of(_beside(path, _GENE_LISTS), _GENE_LISTS)}
        if not seen.isdisjoint(ids):
            return False
        seen |= ids
    return True


def _from_matrix_market(path: Path) -> Run:
    from scipy import sparse
    from scipy.io import mminfo, mmread

    name, content = str(path), read_bytes(path)
    if b"\0" in content:
        raise ValueError(f"{name} is not a Matrix Market file, or is damaged: it is no text")
    # SciPy can crash at a last line without an end. It notices if lines or numbers are missing.
    if not content.endswith(b"\n"):
        content += b"\n"
    with blaming_file(name, "a Matrix Market file"):
        n_genes, n_cells, n_stored, *_ = mminfo(io.BytesIO(content))
    # Each value takes at least two characters.
    if 2 * n_stored > len(content):
        raise ValueError(f"{name} is cut short: it declares {n_stored:,} values")
    guards.check_matrix(name, (n_genes, n_cells), n_stored, 32)
    genes = _listed_beside(path, _GENE_LISTS, n_genes, "rows")
    barcodes = _listed_beside(path, "barcodes", n_cells, "columns")
    content = _with_true_type(name, content)
    with blaming_file(name, "a Matrix Market file"):
        values = sparse.csr_matrix(mmread(io.BytesIO(content), spmatrix=False).T)
    found = dict(
        zip(("gene_id", "symbol", "feature_type"), zip(*genes, strict=False), strict=False)
    )
    order = [key for key in ("symbol", "gene_id", "feature_type") if key in found]
    return Run(values, [row[0] for row in barcodes], {key: list(found[key]) for key in order})


def _with_true_type(name: str, content: bytes) -> bytes:
    """SciPy stops at a character that it does not expect: the integer "1e+05" would be 1."""
    comments = b"".join(re.findall(rb"\A(?:\s*%.*)*", content))
    digits = b"0123456789- \t\r\n"
    others = content.translate(None, digits)[len(comments.translate(None, digits)) :]
    if odd := others.lower().translate(None, b".e+infaty"):
        raise ValueError(f"{name} is damaged: it has {chr(odd[0])!r} among its numbers")
    return re.sub(rb"(?i)\A(.*)integer", rb"\1real", content, count=1) if others else content


def _beside(matrix: Path, kind: str) -> Path:
    prefix = unpacked_path(matrix).stem.removesuffix("matrix").rstrip("._-")
    wanted = re.compile(rf"{re.escape(prefix)}[._-]?({kind})\.(tsv|txt)")
    beside = sorted(matrix.parent.iterdir())
    path = next((path for path in beside if wanted.fullmatch(unpacked_path(path).name)), None)
    if path is None:
        raise ValueError(f"{matrix} needs its {kind.replace('|', '.tsv or ')}.tsv beside it")
    return path


def _rows_of(path: Path, kind: str) -> list[list[str]]:
    lines, delimiter = filled_lines(path), "\t"
    # A single column of names may have a comma here and there, and barcodes in every line.
    if kind == _GENE_LISTS and not lines.texts.holds(b"\t"):
        delimiter = next((mark for mark in ",;" if all(mark in t for t in lines.texts)), "\t")
    texts = lines.with_tabs(str(path), delimiter).texts
    return [list(map(tidied, text.rstrip().split("\t"))) for text in texts]


def _listed_beside(matrix: Path, kind: str, n_expected: int, side: str) -> list[list[str]]:
    rows = _rows_of(path := _beside(matrix, kind), kind)
    if len(rows) != n_expected:
        raise ValueError(
            f"{matrix} has {n_expected:,} {side}, but {path.name} has {counted(len(rows), 'line')}"
            "; it needs one for each, and no header"
        )
    return rows


def _from_hdf5(name: str, group: Any) -> Run:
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
    data, indices, starts = (group[key][:] for key in ("data", "indices", "indptr"))
    return Run(from_compressed(data, indices, starts, (n_cells, n_genes)), barcodes, features)
