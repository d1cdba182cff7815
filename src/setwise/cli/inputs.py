"""The steps before any analysis: read the files, match their ids, and tell counts from others."""

import warnings
from collections import ChainMap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pandas as pd

from setwise.cli.methods import Compute
from setwise.cli.options import ValuesKind
from setwise.data.cube import Cube
from setwise.data.gene_sets import GeneSets
from setwise.data.messages import counted, some
from setwise.data.mismatch import without_version
from setwise.data.notes import note
from setwise.data.samples import joined_samples, with_annotations
from setwise.io.cells import plain_name
from setwise.io.columns import loose, n_known
from setwise.io.expression import UNLOGGED_FROM, holds_counts, read_annotated_expression
from setwise.io.gene_ids import match_ids, merge_rows
from setwise.io.gmt import read_gmt
from setwise.io.h5ad import is_h5ad, read_cube
from setwise.io.id_table import IdTable, read_id_table
from setwise.io.sample_table import read_samples
from setwise.io.text import STANDARD_INPUT
from setwise.scores.result import PathwayScores

# More gaps than this suggest a file cut short, or empty cells that stand for zeros.
_MOST_GENES_WITH_GAPS = 0.1


@dataclass(frozen=True, eq=False)
class Inputs:
    """Counts as a cube, or other samples x genes values, with distinct ids of the sets' kind.

    Attributes:
        new_ids: Each gene's id in the file, to its id in `data`.
        lengths: By the ids in `data`, if the expression file or the id table has them.
    """

    data: Cube | pd.DataFrame
    samples: pd.DataFrame
    gene_sets: GeneSets
    is_as_is: bool
    new_ids: dict[str, str]
    lengths: pd.Series | None

    @property
    def all_gene_ids(self) -> list[str]:
        return [*self.new_ids, *self.new_ids.values()]

    def renamed(self, table: Any) -> Any:
        """Index a table of genes as `data` is, if it has the expression file's ids."""
        return _renamed(table, self.new_ids)

    def cube_options(self, group: str | None, min_cells: int | None) -> dict[str, Any]:
        options = {"group": group, "min_cells": min_cells}
        given = {name: value for name, value in options.items() if value is not None}
        if given and not (isinstance(self.data, Cube) and self.data.n_cells is not None):
            raise ValueError("--group and --min-cells apply to a cube of cells")
        if isinstance(self.data, Cube) and len(self.data.groups) > 1 and group is None:
            raise ValueError(
                f"name one of the cube's groups with --group: {some(self.data.groups, 12)}"
            )
        return given

    def score(self, compute: Compute, group: str | None, min_cells: int | None) -> PathwayScores:
        options = self.cube_options(group, min_cells)
        if not isinstance(self.data, Cube):
            return compute(self.data, self.gene_sets)
        keeps_counts = self.is_as_is or compute.keywords.get("kernel") == "poisson"
        try:
            return compute(
                self.data,
                self.gene_sets,
                values="counts" if keeps_counts else "log_cpm",
                expression_filter=not self.is_as_is,
                **options,
            )
        except ValueError as error:
            if "expression filter" in str(error):
                raise ValueError(
                    f"{error} (--values as-is scores the values as they are)"
                ) from None
            raise


def load_inputs(
    expression: Sequence[str],
    sets: Sequence[str],
    genes: str | None,
    values: ValuesKind,
    ignore_case: bool,
    samples: str | None = None,
) -> Inputs:
    if [*expression, *sets, genes, samples].count(STANDARD_INPUT) > 1:
        raise ValueError("standard input (-) can stand for one file only")
    gene_sets = _all_sets(sets)
    id_table = None if genes is None else read_id_table(genes)
    known_ids = list(chain(gene_sets.vocabulary, id_table.ids() if id_table else ()))
    cube = read_cube(expression[0]) if len(expression) == 1 and is_h5ad(expression[0]) else None
    if cube:
        table, annotations = _cube_rows(cube, known_ids), cube.features
    else:
        read = read_annotated_expression(*expression, known_ids=known_ids)
        table, annotations = read.values, read.genes
    sample_table = cube.samples if cube else pd.DataFrame({"sample_id": table.index})
    note(f"read {counted(table.shape[1], 'gene')} x {counted(len(sample_table), 'sample')}")
    if samples is not None:
        ids = sample_table["sample_id"].tolist()
        sample_table = with_annotations(
            sample_table, joined_samples(read_samples(samples, ids), ids)
        )

    is_whole = cube is not None or _is_whole(table)
    is_counts = values == "counts" or (values == "auto" and is_whole)
    if is_counts and values == "auto" and not cube:
        note(
            "the values are whole numbers, so they are taken as counts (--values as-is keeps them)"
        )
    elif values == "auto" and not is_counts and (highest := table.max(axis=None)) > UNLOGGED_FROM:
        warnings.warn(
            f"the values reach {highest:,.0f}, so they are not on the log scale that all "
            "methods but ssGSEA expect; take logs of TPM, or use --values counts for estimates",
            stacklevel=2,
        )
    gene_ids, gene_sets = match_ids(list(table.columns), gene_sets, id_table, ignore_case)
    new_ids = {old: new for old, new in zip(table.columns, gene_ids, strict=True) if new}
    lengths = _lengths(annotations, table.columns, id_table)
    table = table.set_axis(pd.Index(gene_ids, dtype=object), axis=1)
    if is_counts:
        table = _complete_counts(table)
    table = merge_rows(table, "sum" if is_counts or is_whole else "max")

    data: Cube | pd.DataFrame = table
    if cube:
        counts = table.to_numpy().reshape(*cube.counts.shape[:2], -1)
        data = replace(cube, counts=counts, features=pd.DataFrame({"feature_id": table.columns}))
    elif is_counts:
        data = Cube.from_bulk(table)
    return Inputs(
        data,
        sample_table,
        gene_sets,
        not is_counts,
        new_ids,
        None if lengths is None else _renamed(lengths, new_ids),
    )


def _lengths(annotations: pd.DataFrame, ids: pd.Index, id_table: IdTable | None) -> Any:
    for name, column in annotations.items():
        if plain_name(str(name)) == "length":
            return pd.to_numeric(column, errors="coerce").set_axis(ids)
    return id_table.lengths(ids) if id_table else None


def _renamed(table: Any, new_ids: dict[str, str]) -> Any:
    spelled = {without_version(old): new for old, new in new_ids.items() if "." in old} | new_ids
    labels = [spelled.get(id_) or spelled.get(without_version(id_), id_) for id_ in table.index]
    return table.set_axis(labels)


def _all_sets(paths: Sequence[str]) -> GeneSets:
    collections = list(map(read_gmt, paths))
    if len(collections) == 1:
        return collections[0]
    sets: dict[str, tuple[str, ...]] = {}
    for path, collection in zip(paths, collections, strict=True):
        for name, genes in collection.items():
            if set(sets.setdefault(name, genes)) != set(genes):
                raise ValueError(
                    f"the set {name!r} has other genes in {path} than in an earlier file"
                )
    descriptions = ChainMap(*(dict(collection.descriptions) for collection in collections))
    return GeneSets(sets, descriptions, ", ".join(paths))


def _cube_rows(cube: Cube, known_ids: Collection[str]) -> pd.DataFrame:
    """Give a row per group and sample, under the column of gene ids that matches best."""
    known = set(map(loose, known_ids))
    candidates = {
        name: ["" if pd.isna(id_) else str(id_) for id_ in column]
        for name, column in cube.features.items()
        # Numbers are mostly statistics, which would match Entrez ids by chance.
        if column.dtype.kind not in "biuf"
    }
    best = max(candidates, key=lambda name: n_known(candidates[name], known))
    if best != "feature_id":
        note(f"the gene ids are those of column {best!r}")
    rows = cube.counts.reshape(-1, len(cube.features))
    return pd.DataFrame(rows, columns=candidates[best], copy=False)


def _is_whole(table: pd.DataFrame) -> bool:
    """Whether the values that are there could be counts."""
    return all(holds_counts(row[pd.notna(row)]) for row in table.to_numpy())


def _complete_counts(counts: pd.DataFrame) -> pd.DataFrame:
    """Libraries can be compared only over the genes that are counted in all of them."""
    is_missing = counts.isna().to_numpy()
    has_gap = is_missing.any(axis=0)
    if not has_gap.any():
        return counts
    finding = (
        f"counts are missing for {counted(has_gap.sum(), 'gene')} "
        f"({some(counts.columns[has_gap], 3)}) in {some(counts.index[is_missing.any(axis=1)], 3)}"
    )
    if has_gap.mean() > _MOST_GENES_WITH_GAPS:
        raise ValueError(
            f"{finding}; write 0 where none was counted, or score the values unnormalised with "
            "--values as-is"
        )
    warnings.warn(f"{finding}, so those genes are left out", stacklevel=2)
    return counts.loc[:, ~has_gap]
