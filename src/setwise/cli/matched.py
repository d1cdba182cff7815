"""The first steps of every command: read the values, and spell their genes as the sets do."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.cli.options import ValuesKind
from setwise.cli.sources import Disk, read_source
from setwise.data.cube import Cube
from setwise.data.gene_sets import GeneSets
from setwise.data.samples import joined_samples, with_annotations
from setwise.data.value_kind import ValueKind
from setwise.engine.lazy import Lazy
from setwise.io.annotated import dense
from setwise.io.id_table import IdTable, read_id_table
from setwise.io.sample_table import read_samples
from setwise.io.table_cells import plain_name
from setwise.io.text import STANDARD_INPUT
from setwise.messages import counted, format_list, note
from setwise.preprocess.gene_ids import merge_rows, sought_ids, spelled_alike

# More gaps than this suggest a file cut short, or empty cells that stand for zeros.
_MOST_GENES_WITH_GAPS = 0.1


@dataclass(frozen=True, eq=False)
class Matched:
    """Samples x genes, with distinct ids of the sets' kind.

    Attributes:
        matrix: An array, a CSR matrix or a `Lazy` one. A cube has a row per group and sample.
        kind: What the values seem to be; `values` is what they are taken as.
        new_ids: Each gene's id in the file, to its id here.
        lengths: By the ids in the file, if it or the id table has them.
    """

    matrix: Any
    gene_ids: NDArray[np.object_]
    samples: pd.DataFrame
    gene_sets: GeneSets
    cube: Cube | None
    kind: ValueKind
    values: ValuesKind
    new_ids: dict[str, str]
    lengths: pd.Series | None

    def to_frame(self) -> pd.DataFrame:
        if self.cube and len(self.cube.groups) > 1:
            raise ValueError(
                "this command takes one table of samples, not a cube of several groups"
            )
        samples, genes = pd.Index(self.samples["sample_id"]), pd.Index(self.gene_ids, dtype=object)
        return pd.DataFrame(dense(self.matrix), samples, genes, copy=False)


def read_matched(
    expression: Sequence[str],
    gene_sets: GeneSets | None,
    genes: str | None = None,
    ignore_case: bool = False,
    samples: str | None = None,
    layer: str | None = None,
    values: ValuesKind = "as-is",
    disk: Disk | None = None,
    keeps_gaps: bool = False,
) -> Matched:
    """With `disk`, a large file's values stay there. `keeps_gaps` allows missing counts."""
    check_one_standard_input(*expression, genes, samples)
    gene_sets = GeneSets({}) if gene_sets is None else gene_sets
    id_table = None if genes is None else read_id_table(genes)
    known_ids = list(chain(sought_ids(gene_sets), id_table.ids() if id_table else ()))
    read, cube = read_source(expression, known_ids, layer, disk)
    sample_table, matrix = cube.samples if cube else read.samples, read.matrix
    note(f"read {counted(matrix.shape[1], 'gene')} x {counted(len(sample_table), 'sample')}")
    if samples is not None:
        sample_table = _with_table(sample_table, samples)

    kind = ValueKind(matrix, read.sample_ids)
    if values == "auto":
        values = "counts" if cube else _usual_treatment(kind)
    gene_ids, gene_sets = spelled_alike(read.gene_ids, gene_sets, id_table, ignore_case)
    new_ids = {old: new for old, new in zip(read.gene_ids, gene_ids, strict=True) if new}
    ids = np.array(gene_ids, dtype=object)
    if values == "counts":
        matrix = dense(matrix.load() if isinstance(matrix, Lazy) else matrix)
        if kind.n_missing and not keeps_gaps:
            is_complete = _complete_genes(matrix, ids, read.sample_ids)
            matrix, ids = matrix[:, is_complete], ids[is_complete]
    matrix, ids = merge_rows(matrix, ids, "sum" if values != "as-is" or kind.is_whole else "max")
    lengths = _lengths(read.genes, id_table)
    return Matched(matrix, ids, sample_table, gene_sets, cube, kind, values, new_ids, lengths)


def read_for_genes(expression: Sequence[str], wanted: Iterable[str], **options: Any) -> Matched:
    """As `read_matched`, spelling genes as a saved model or reference does."""
    # Matching may respell the sets too. A set for each gene keeps the way back.
    matched = read_matched(expression, GeneSets({gene: [gene] for gene in wanted}), **options)
    sets, ids = matched.gene_sets, matched.gene_ids
    own = dict(zip(sets.vocabulary[sets.members], sets, strict=True))
    return replace(matched, gene_ids=np.array([own.get(id_, id_) for id_ in ids], dtype=object))


def check_one_standard_input(*paths: str | None) -> None:
    if paths.count(STANDARD_INPUT) > 1:
        raise ValueError("standard input (-) can stand for one file only")


def _usual_treatment(kind: ValueKind) -> ValuesKind:
    if not kind.is_whole:
        return "as-is"
    return "cells" if kind.is_cells else "counts"


def _with_table(own: pd.DataFrame, path: str) -> pd.DataFrame:
    ids = own["sample_id"].tolist()
    table = read_samples(path, ids)
    joined = joined_samples(table, ids)
    if len(spare := table["sample_id"][~table["sample_id"].isin([*ids, ""])]):
        note(f"{path} lists samples that have no values, which are ignored: {format_list(spare)}")
    return with_annotations(own, joined)


def _lengths(annotations: pd.DataFrame, id_table: IdTable | None) -> pd.Series | None:
    for name, column in annotations.items():
        if plain_name(str(name)) == "length":
            return pd.to_numeric(column, errors="coerce")
    return id_table.lengths(annotations.index) if id_table else None


def _complete_genes(
    counts: NDArray[Any], gene_ids: NDArray[np.object_], sample_ids: Sequence[str]
) -> NDArray[np.bool_]:
    """Libraries can be compared only over the genes that are counted in all of them."""
    is_missing = np.isnan(counts)
    has_gap, samples = is_missing.any(axis=0), np.array(sample_ids)[is_missing.any(axis=1)]
    finding = (
        f"counts are missing for {counted(has_gap.sum(), 'gene')} "
        f"({format_list(gene_ids[has_gap], 3)}) in {format_list(samples, 3)}"
    )
    if has_gap.mean() > _MOST_GENES_WITH_GAPS:
        raise ValueError(
            f"{finding}; write 0 where none was counted, or score the values unnormalised with "
            "--values as-is"
        )
    warnings.warn(f"{finding}, so those genes are left out", stacklevel=2)
    return ~has_gap
