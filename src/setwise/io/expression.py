"""Expression values from one or more text files."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from setwise.data.door import repeated_ids
from setwise.data.messages import counted, some
from setwise.data.mismatch import without_version
from setwise.io.annotated import AnnotatedExpression, holds_counts, widest_type
from setwise.io.column_types import typed_column
from setwise.io.columns import loose
from setwise.io.counters import sample_named_by
from setwise.io.expression_file import ExpressionFile, read_expression_file
from setwise.io.text import PathLike, name_of

# No logarithm of an expression value comes near this.
UNLOGGED_FROM = 300

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
DATE = re.compile(
    rf"\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d\d?[/.]\d\d?[/.]\d{{2,4}}|\d{{4}}-\d\d-\d\d( [\d:]+)?"
)


def read_expression(
    *paths: PathLike, known_ids: Iterable[str] = (), layer: str | None = None
) -> pd.DataFrame:
    """Read delimited text with genes in rows, and give a samples x genes table.

    Several files are joined by gene id. The values are integers where all are whole and at
    least 0. Ids are text as written, and may repeat. What was decided on the way is logged to
    the logger "setwise" at level INFO.

    Args:
        paths: UTF-8 files, plain or ending in .gz, .bz2 or .xz. "-" is standard input.
        known_ids: Ids to expect, such as a `GeneSets.vocabulary`. They choose among several
            columns of ids, and show when the genes are in the header.

    Raises:
        ValueError: A file cannot be read without guessing. The message says where and why.
    """
    return read_annotated_expression(*paths, known_ids=known_ids, layer=layer).to_frame()


def read_annotated_expression(
    *paths: PathLike, known_ids: Iterable[str] = (), layer: str | None = None
) -> AnnotatedExpression:
    """As `read_expression`, keeping columns such as featureCounts' `Length`."""
    if not paths:
        raise TypeError("name at least one file of expression values")
    known = set(map(loose, known_ids))
    files = _named_apart([read_expression_file(path, known) for path in paths], paths)
    joined = files[0] if len(files) == 1 else _joined(files, paths)
    if dates := list(filter(DATE.fullmatch, joined.gene_ids)):
        warnings.warn(
            f"a spreadsheet has turned gene names into dates, which match no set: {some(dates)}",
            stacklevel=3,
        )
    matrix = joined.values
    if isinstance(matrix, np.ndarray):
        matrix = matrix.astype(widest_type(matrix), copy=False)
    genes = pd.DataFrame(
        joined.annotations, pd.Index(joined.gene_ids, dtype=object, name="gene_id")
    )
    return AnnotatedExpression(
        matrix, joined.sample_ids, joined.gene_ids, genes, _sample_table(joined)
    )


def _sample_table(file: ExpressionFile) -> pd.DataFrame:
    fields = {
        name: typed_column(cells) if isinstance(cells, list) else cells
        for name, cells in file.sample_fields.items()
        if name and name != "sample_id"
    }
    return pd.DataFrame({"sample_id": file.sample_ids, **fields})


def _named_apart(files: list[ExpressionFile], paths: Sequence[PathLike]) -> list[ExpressionFile]:
    """Files of one sample each may all call it "count"; their own names then tell them apart."""
    if len(files) > 1 and all(file.sample_ids == files[0].sample_ids[:1] for file in files):
        for names in (
            list(map(sample_named_by, paths)),
            [Path(path).absolute().parent.name for path in paths],
        ):
            if not repeated_ids(names):
                return [replace(f, sample_ids=[n]) for f, n in zip(files, names, strict=True)]
    for file, path in zip(files, paths, strict=True):
        if "" in file.sample_ids:
            raise ValueError(f"{name_of(path)}: sample {file.sample_ids.index('') + 1} has no name")
    if repeated := repeated_ids([id_ for file in files for id_ in file.sample_ids]):
        where = [
            name_of(p) for f, p in zip(files, paths, strict=True) if repeated[0] in f.sample_ids
        ]
        raise ValueError(f"two samples have the same name in {some(where)}: {some(repeated)}")
    return files


def _joined(files: Sequence[ExpressionFile], paths: Sequence[PathLike]) -> ExpressionFile:
    """Keep every gene. One that a file lacks is missing in that file's samples."""
    _refuse_mixed_scales(files, paths)
    first = files[0]
    sample_ids = [id_ for file in files for id_ in file.sample_ids]
    if all(file.gene_ids == first.gene_ids for file in files):
        return ExpressionFile(
            np.vstack([f.values for f in files]), sample_ids, first.gene_ids, first.annotations
        )
    keys = [_keys(file.gene_ids) for file in files]
    spelled = dict(zip(chain(*keys), chain(*(file.gene_ids for file in files)), strict=True))
    places = {key: place for place, key in enumerate(spelled)}
    values = np.full((len(sample_ids), len(places)), np.nan)
    start = 0
    for file, own, path in zip(files, keys, paths, strict=True):
        if set(own).isdisjoint(keys[0]):
            raise ValueError(
                f"{name_of(paths[0])} and {name_of(path)} have no gene in common: the first has "
                f"{some(first.gene_ids, 3)}, the second {some(file.gene_ids, 3)}"
            )
        values[start : start + len(file.values), [places[key] for key in own]] = file.values
        start += len(file.values)
    if n_lacking := len(places) - len(set(keys[0]).intersection(*keys)):
        warnings.warn(
            f"the files list different genes: {counted(n_lacking, 'gene')} of {len(places):,} "
            "will be missing values where a file lacks them",
            stacklevel=4,
        )
    padding = [""] * (len(places) - len(first.gene_ids))
    annotations = {name: cells + padding for name, cells in first.annotations.items()}
    return ExpressionFile(values, sample_ids, list(spelled.values()), annotations)


def _refuse_mixed_scales(files: Sequence[ExpressionFile], paths: Sequence[PathLike]) -> None:
    highest = [np.fmax.reduce(file.values, axis=None) for file in files]
    for file, path, high in zip(files, paths, highest, strict=True):
        is_whole = holds_counts(np.nan_to_num(file.values))
        if not is_whole and 10 * high < UNLOGGED_FROM < max(highest):
            raise ValueError(
                f"{name_of(path)} holds log values (up to {high:.3g}), but those of "
                f"{name_of(paths[highest.index(max(highest))])} reach {max(highest):,.0f}; "
                "files that are scored together need one scale"
            )


def _keys(gene_ids: Iterable[str]) -> list[tuple[str, int]]:
    """Number the rows of a repeated id, so that none is lost or doubled by the join."""
    seen: Counter[str] = Counter()
    keys = []
    for gene in map(without_version, gene_ids):
        seen[gene] += 1
        keys.append((gene, seen[gene]))
    return keys
