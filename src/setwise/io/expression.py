"""Expression values from one or more files of any format."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain
from pathlib import Path
from string import digits
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.layout import Layout, as_layout
from setwise.data.spelling import loose_ids, without_version
from setwise.data.value_kind import holds_counts, scales_differ
from setwise.docstrings import READING, shared_args
from setwise.engine.memory import require_memory
from setwise.engine.sparse_structure import is_sparse
from setwise.io import tenx
from setwise.io.annotated import (
    AnnotatedExpression,
    annotate,
    dense,
    widest_type,
    with_checked_values,
    with_samples,
)
from setwise.io.dialects import sample_named_by
from setwise.io.expression_table import read_expression_table
from setwise.io.rds import read_rds
from setwise.io.stores import is_store, read_store
from setwise.io.tables.cells import composed
from setwise.io.tables.packed import PackedLines
from setwise.io.text import PathLike, format_suffix, name_of
from setwise.messages import counted, format_list, note
from setwise.validation import repeated_ids

_MONTHS = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
_MONTH = f"(?:{'|'.join(_MONTHS)})"
DATE = re.compile(
    rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d\d?[/.]\d\d?[/.]\d{{2,4}}|\d{{4}}-\d\d-\d\d( [\d:]+)?"
)


@shared_args(READING)
def read_expression(
    *paths: PathLike,
    known_ids: Iterable[str] = (),
    layer: str | None = None,
    layout: Layout | None = None,
) -> pd.DataFrame:
    """Read expression values.

    Several files are joined by gene id. The values are integers where all are whole and at
    least 0. Ids are text as written, and may repeat. What was decided on the way is logged to
    the logger "setwise" at level INFO.

    Returns:
        A dense samples x genes table.

    Raises:
        ValueError: A file cannot be read without guessing. The message says where and why.

    Example:
        >>> len(setwise.read_expression(demo / "airway-counts.tsv.gz"))
        8
    """
    read = read_annotated_expression(*paths, known_ids=known_ids, layer=layer, layout=layout)
    return read.to_frame()


@shared_args(READING)
def read_annotated_expression(
    *paths: PathLike,
    known_ids: Iterable[str] = (),
    layer: str | None = None,
    layout: Layout | None = None,
) -> AnnotatedExpression:
    """As `read_expression`, keeping a sparse matrix sparse, and the file's other columns.

    Returns:
        The matrix, with its ids and the tables about genes and samples.

    Example:
        >>> setwise.read_annotated_expression(demo / "airway-counts.tsv.gz").gene_ids[0]
        'ENSG00000000003'
    """
    if not paths:
        raise TypeError("name at least one file of expression values")
    ids = set(known_ids)
    known, layout = loose_ids(ids), as_layout(layout)
    files = _with_distinct_sample_ids(
        [_read_file(path, known, ids, layer, layout) for path in paths], paths
    )
    joined = files[0] if len(files) == 1 else _joined(files, paths)
    if dates := _dates_among(joined.gene_ids):
        warnings.warn(
            "a spreadsheet has turned gene names into dates, which match no set: "
            f"{format_list(dates)}",
            stacklevel=3,
        )
    if isinstance(matrix := joined.matrix, np.ndarray):
        return replace(joined, matrix=matrix.astype(widest_type(matrix), copy=False))
    return joined


def _dates_among(ids: Sequence[str]) -> list[str]:
    lines = PackedLines.of(ids)
    likely = lines.starting_like([*digits, *_MONTHS]) if lines.holds(b"-/.") else []
    return list(filter(DATE.fullmatch, map(ids.__getitem__, likely)))


def _read_file(
    path: PathLike, known: Set[str], known_ids: Set[str], layer: str | None, layout: Layout
) -> AnnotatedExpression:
    if is_store(path) or tenx.is_10x(path) or format_suffix(path) == ".rds":
        layout.refuse_for(name_of(path))
    if is_store(path):
        file = read_store(path, known, layer)
    elif tenx.is_10x(path):
        file = tenx.read_10x(path, known_ids, layer)
    elif format_suffix(path) == ".rds":
        file = read_rds(path, known, layer)
    elif layer is not None:
        raise ValueError(f"{name_of(path)} has no layers; only h5ad, zarr and R's containers do")
    else:
        return read_expression_table(path, known, layout)
    return with_checked_values(name_of(path), file)


def _with_distinct_sample_ids(
    files: list[AnnotatedExpression], paths: Sequence[PathLike]
) -> list[AnnotatedExpression]:
    """Files of one sample each may all call it "count"; their own names then tell them apart."""
    if len(files) > 1 and all(file.sample_ids == files[0].sample_ids[:1] for file in files):
        for names in (
            list(map(sample_named_by, paths)),
            [composed(Path(path).absolute().parent.name) for path in paths],
        ):
            if not repeated_ids(names):
                return [
                    with_samples(file, [name], dict(file.samples))
                    for file, name in zip(files, names, strict=True)
                ]
    if len(files) > 1 and all(map(tenx.is_10x, paths)):
        runs = list(map(tenx.run_name, paths))
        if not repeated_ids(runs):
            note(
                "barcodes recur between runs, so each starts with its run's name: "
                f"{format_list(runs)}"
            )
            files = list(map(tenx.as_part_of_run, files, runs, strict=True))
    for file, path in zip(files, paths, strict=True):
        if "" in file.sample_ids:
            raise ValueError(f"{name_of(path)}: sample {file.sample_ids.index('') + 1} has no name")
    if repeated := repeated_ids([id_ for file in files for id_ in file.sample_ids]):
        where = [
            name_of(p) for f, p in zip(files, paths, strict=True) if repeated[0] in f.sample_ids
        ]
        raise ValueError(
            f"two samples have the same name in {format_list(where)}: {format_list(repeated)}"
        )
    return files


def _joined(files: Sequence[AnnotatedExpression], paths: Sequence[PathLike]) -> AnnotatedExpression:
    """Keep every gene. One that a file lacks is missing in that file's samples."""
    _refuse_mixed_scales(files, paths)
    first = files[0]
    sample_ids = [id_ for file in files for id_ in file.sample_ids]
    samples = pd.concat([file.samples for file in files], ignore_index=True)
    if all(file.gene_ids == first.gene_ids for file in files):
        values = _stacked([file.matrix for file in files])
        return AnnotatedExpression(values, sample_ids, first.gene_ids, first.genes, samples)
    keys = [_join_keys(file.gene_ids) for file in files]
    spelled = dict(zip(chain(*keys), chain(*(file.gene_ids for file in files)), strict=True))
    places = {key: place for place, key in enumerate(spelled)}
    require_memory(8 * len(sample_ids) * len(places), "joining files that list different genes")
    values = np.full((len(sample_ids), len(places)), np.nan)
    start = 0
    for file, own, path in zip(files, keys, paths, strict=True):
        if set(own).isdisjoint(keys[0]):
            raise ValueError(
                f"{name_of(paths[0])} and {name_of(path)} have no gene in common: the first has "
                f"{format_list(first.gene_ids, 3)}, the second {format_list(file.gene_ids, 3)}"
            )
        stop = start + len(file.sample_ids)
        values[start:stop, [places[key] for key in own]] = dense(file.matrix)
        start = stop
    if n_lacking := len(places) - len(set(keys[0]).intersection(*keys)):
        warnings.warn(
            f"the files list different genes: {counted(n_lacking, 'gene')} of {len(places):,} "
            "will be missing values where a file lacks them",
            stacklevel=4,
        )
    padding = [""] * (len(places) - len(first.gene_ids))
    annotations = {name: cells.tolist() + padding for name, cells in first.genes.items()}
    return annotate(values, sample_ids, list(spelled.values()), annotations, dict(samples))


def _stacked(matrices: Sequence[Any]) -> Any:
    if not any(map(is_sparse, matrices)):
        return np.vstack(matrices)
    from scipy import sparse

    return sparse.vstack(list(map(sparse.csr_matrix, matrices)), format="csr")


def _refuse_mixed_scales(files: Sequence[AnnotatedExpression], paths: Sequence[PathLike]) -> None:
    stored = [file.matrix.data if is_sparse(file.matrix) else file.matrix for file in files]
    highest = [float(np.fmax.reduce(values, axis=None, initial=0)) for values in stored]
    for values, path, high in zip(stored, paths, highest, strict=True):
        if scales_differ(high, max(highest)) and not holds_counts(values, may_be_missing=True):
            raise ValueError(
                f"{name_of(path)} holds log values (up to {high:.3g}), but those of "
                f"{name_of(paths[highest.index(max(highest))])} reach {max(highest):,.0f}; "
                "files that are scored together need one scale"
            )


def _join_keys(gene_ids: Iterable[str]) -> list[tuple[str, int]]:
    """Number the rows of a repeated id, so that none is lost or doubled by the join."""
    seen: Counter[str] = Counter()
    keys = []
    for gene in map(without_version, gene_ids):
        seen[gene] += 1
        keys.append((gene, seen[gene]))
    return keys
