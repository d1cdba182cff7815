"""The first steps of every workflow: read the data, join its samples, judge it, match its ids."""

import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.coercion import as_dataset, is_anndata, raw_as_layer, sample_table, with_gene_ids
from setwise.data.cube import Cube
from setwise.data.cube_format import is_cube
from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.id_kinds import ENSEMBL, NAMESAKES, are_surely_genes, usual_kind
from setwise.data.layout import Layout, as_layout
from setwise.data.matching import SizeRange
from setwise.data.samples import (
    chosen_rows,
    joined_samples,
    with_annotations,
    with_id_column,
)
from setwise.data.spelling import plain_name, r_name
from setwise.data.value_kind import MOST_GENES_WITH_GAPS, ValueKind
from setwise.engine.lazy import Lazy
from setwise.io.annotated import AnnotatedExpression
from setwise.io.expression import read_annotated_expression
from setwise.io.guards import import_extra
from setwise.io.sample_table import read_samples
from setwise.io.stores import (
    annotated_from_anndata,
    declared_bytes,
    is_store,
    opened_anndata,
    read_cube,
    stored_embeddings,
)
from setwise.io.text import STANDARD_INPUT, name_of
from setwise.knowledge.gene_ids import species_of
from setwise.messages import counted, format_list, note
from setwise.preprocess.gene_ids import merged_genes, with_best_ids
from setwise.preprocess.id_matching import IdMatching
from setwise.preprocess.normalizing import AS_IS, SCALES, as_bulk_counts
from setwise.preprocess.resolving import with_known_ids
from setwise.preprocess.set_sources import SetSources
from setwise.validation import choice

_SECONDS_TO_CONNECT = 20
# Of the working memory, for a file's PCA and the like.
_EMBEDDING_BYTES_PER_GB = 1e9 / 16
SCALED_CELLS = (
    "these look like cells whose genes are scaled, so that ranks within a cell mean little; name "
    "the counts or log values with --layer, which is often raw"
)
_TREATMENTS = {
    "counts": "so they are filtered and normalised as bulk counts",
    "cells": "so each cell's become log(1 + counts per 10,000)",
    "unlogged": "so they become log2(x + 1)",
    "intensities": "so they become log2(x), with 0 as missing",
}


@dataclass(frozen=True)
class Disk:
    """Lets a large file's values stay on disk, or on a Dask cluster, until `opened` closes."""

    opened: ExitStack
    memory_gb: float
    scheduler: str | None = None

    def open(self, path: Any, layer: str | None) -> Any:
        """Give an AnnData whose matrix is stored, or with a scheduler a Dask array."""
        # A cluster's workers have another working folder.
        path = Path(path).absolute() if self.scheduler else path
        adata = self.opened.enter_context(opened_anndata(path, layer))
        if not self.scheduler or is_cube(adata):
            return adata
        from anndata.experimental import read_elem_lazy

        distributed = import_extra("distributed", '"dask[array,distributed]"', "--scheduler")
        try:
            client = distributed.Client(self.scheduler, timeout=_SECONDS_TO_CONNECT)
        except OSError as error:
            raise ValueError(f"no Dask scheduler answers at {self.scheduler}: {error}") from None
        self.opened.enter_context(client)
        # After Ctrl-C, the waits that Dask abandons would each be logged with a traceback.
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)
        matrix = read_elem_lazy(getattr(adata.X, "group", adata.X))
        return type(adata)(matrix, obs=adata.obs, var=adata.var, uns=adata.uns)

    def keeps(self, stored: Any) -> bool:
        if self.scheduler:
            return True
        return declared_bytes(getattr(stored, "group", stored)) > self.memory_gb * 1e9 / 4


def paths_in(given: Any) -> list[Any]:
    """The paths, if this is one or a list that holds some."""
    listed = given if isinstance(given, list | tuple) else [given]
    return [one for one in listed if isinstance(one, str | os.PathLike)]


def load(
    data: Any,
    gene_sets: Any,
    *,
    values: str = "auto",
    samples: Any = None,
    where: Mapping[str, Any] | None = None,
    genes: Any = None,
    species: str | None = None,
    orthologs: bool = False,
    gene_ids: Any = None,
    sample_ids: Any = None,
    ignore_case: bool = False,
    merge_genes: str | None = None,
    layer: str | None = None,
    layout: Layout | None = None,
    disk: Disk | None = None,
    keeps_gaps: bool = False,
    sizes: SizeRange | None = None,
    resolves: bool = False,
    n_threads: int | None = 1,
) -> tuple[Dataset, GeneSets]:
    """Give the values, not yet normalised, and the sets, with distinct ids that are spelled alike.

    `setwise.score` describes the arguments. `keeps_gaps` allows missing counts, `sizes` replace
    a collection's own limits, and `resolves` uses the included ids whatever the two sides hold.
    """
    values = choice("values", "as-is" if values == AS_IS else values, ("auto", *SCALES))
    given = (path for source in (data, gene_sets, genes, samples) for path in paths_in(source))
    if list(given).count(STANDARD_INPUT) > 1:
        raise ValueError("standard input (-) can stand for one file only")
    sources = SetSources.read(gene_sets, sizes or SizeRange.checked(None, None))
    matching = IdMatching.of(sources, genes, species, orthologs, ignore_case, resolves)

    layout = as_layout(layout)
    dataset = _read(data, matching, gene_ids, layer, layout, disk, n_threads)
    if sample_ids is not None:
        named = sample_table(sample_ids, (dataset.n_samples, dataset.n_genes))
        dataset = replace(dataset, samples=with_annotations(dataset.samples, named))
    if matching.takes_any_kind and gene_ids is None and layout.id_column is None:
        dataset = with_known_ids(dataset)
    is_cells = values == "cells" or (values in ("auto", "as-is") and dataset.holds_cells)
    noun = "cell" if is_cells else "sample"
    note(f"read {counted(dataset.n_genes, 'gene')} x {counted(dataset.n_samples, noun)}")
    if samples is not None:
        dataset = with_sample_table(dataset, samples, layout)
    elif layout.sample_id_column is not None:
        raise ValueError("--sample-id-column needs a sample table: give one with --samples")
    dataset = _with_values_judged(dataset, values)
    if where:
        if dataset.samples.shape[1] == 1 and set(where) != {"sample_id"}:
            raise ValueError("--where needs a sample table: give one with --samples")
        dataset = dataset.without_samples(~chosen_rows(dataset.samples, where, noun))

    dataset, sets = matching.apply(dataset)
    if dataset.values == "counts" and not dataset.groups and not keeps_gaps:
        dataset = as_bulk_counts(_complete_genes(dataset.as_array()))
    return merged_genes(dataset, merge_genes), sets


def load_for_genes(data: Any, wanted: Sequence[str], **options: Any) -> Dataset:
    """As `load`, spelling the genes as a saved model or reference does."""
    # Matching may respell the sets too. A set for each gene keeps the way back.
    dataset, sets = load(data, {gene: [gene] for gene in wanted}, **options)
    pairs = zip(sets.vocabulary[sets.members], sets, strict=True)
    # Of two genes that now share a symbol, the one that had it all along gets the values.
    own = dict(sorted(pairs, key=lambda pair: pair[0] == pair[1]))
    return replace(dataset, gene_ids=np.array([own.get(id_, id_) for id_ in dataset.gene_ids], "O"))


def independent_samples(dataset: Dataset, values: str) -> Dataset:
    """Refuse cells. Whoever says what else the values are has said that they are samples."""
    if dataset.holds_cells and values in ("auto", "cells"):
        raise ValueError(
            "these look like cells, which are no independent samples: sum their counts first with "
            "setwise pseudobulk (Cube.from_cells). If they are bulk samples, say --values counts "
            "or as-is"
        )
    return replace(dataset, is_cells=False)


def _read(
    data: Any,
    matching: IdMatching,
    gene_ids: Any,
    layer: str | None,
    layout: Layout,
    disk: Disk | None,
    n_threads: int | None = 1,
) -> Dataset:
    paths, known_ids, embeddings = paths_in(data), matching.known_ids, {}
    if len(paths) == 1 and is_store(paths[0]):
        layout.refuse_for(name_of(paths[0]))
        with ExitStack() as opened:
            adata = (disk or Disk(opened, np.inf)).open(paths[0], layer)
            if is_cube(adata):
                return _read(read_cube(paths[0]), matching, gene_ids, None, layout, None)
            if disk:
                room = disk.memory_gb * _EMBEDDING_BYTES_PER_GB
                embeddings = stored_embeddings(adata, paths[0], room)
            if disk and disk.keeps(adata.X):
                read = annotated_from_anndata(adata, known_ids)
                return _of_file(replace(read, matrix=Lazy.of(adata.X)), gene_ids, embeddings)
    elif disk and disk.scheduler:
        raise ValueError("--scheduler needs one h5ad file or zarr store that the workers can read")
    if paths:
        data = read_annotated_expression(*paths, known_ids=known_ids, layer=layer, layout=layout)
    else:
        layout.refuse_for(f"a {type(data).__name__}", turns=isinstance(data, pd.DataFrame))
    if isinstance(data, AnnotatedExpression):
        return _of_file(data, gene_ids, embeddings)
    if is_anndata(data):
        data, layer = raw_as_layer(data, layer)
        data = Cube.from_anndata(data) if is_cube(data) else data
    if isinstance(data, pd.Series):
        data = data.to_frame().T
    is_guessed = isinstance(data, pd.DataFrame) and gene_ids is None and layout.genes_in is None
    if layout.genes_in == "rows" or (is_guessed and _has_genes_in_rows(data, matching)):
        note("the table has genes in rows, so it is turned round")
        data = data.T
    if isinstance(data, Cube):
        if layer is not None:
            raise TypeError("a cube has no layers")
        dataset = with_gene_ids(data.to_dataset(), gene_ids)
    else:
        dataset = as_dataset(
            data, gene_ids=gene_ids, layer=layer, warns_of_scaling=False, n_threads=n_threads
        )
    return with_best_ids(dataset, known_ids) if gene_ids is None else dataset


def _of_file(read: AnnotatedExpression, gene_ids: Any, embeddings: dict[str, Any]) -> Dataset:
    features = read.genes.rename_axis(None).assign(feature_id=read.gene_ids).reset_index(drop=True)
    ids = [id_ or None for id_ in read.gene_ids]
    dataset = Dataset.of(read.matrix, ids, read.samples, features=features, embeddings=embeddings)
    return with_gene_ids(dataset, gene_ids)


def _has_genes_in_rows(table: pd.DataFrame, matching: IdMatching) -> bool:
    rows, columns = (list(map(str, labels.tolist())) for labels in table.axes)
    known = set(matching.known_ids)
    # Samples' numbers match Entrez ids by chance.
    in_rows = sum(label in known and not label.isdigit() for label in rows)
    in_columns = len(known.intersection(columns))
    if are_surely_genes(columns, in_rows):
        return False
    if in_rows > 2 * in_columns or usual_kind(rows) == ENSEMBL:
        return True
    # Only the included tables tell another kind of id than the sets' from the names of samples.
    is_unclear = matching.takes_any_kind or (bool(known) and not in_columns)
    is_long = len(rows) > len(columns) and in_columns <= NAMESAKES
    return is_unclear and is_long and bool(species_of(rows))


def with_sample_table(dataset: Dataset, samples: Any, layout: Layout) -> Dataset:
    ids, name = dataset.samples["sample_id"].tolist(), "the sample table"
    if isinstance(samples, str | os.PathLike):
        samples, name = read_samples(samples, ids, layout=layout), name_of(samples)
    elif isinstance(samples, pd.DataFrame):
        samples = with_id_column(samples, set(ids), layout.sample_id_column)
    if not isinstance(samples, pd.DataFrame):
        raise TypeError(f"samples must be a path or a DataFrame, not {type(samples).__name__}")
    listed = pd.Index(samples.get("sample_id", samples.index)).astype(str)
    spare, is_unlisted = (
        listed[~listed.isin([*ids, ""])],
        ~dataset.samples["sample_id"].isin(listed),
    )
    # A row that is spelled nearly like a sample was meant for it, and the join says so.
    unlisted = list(compress(ids, is_unlisted))
    is_misspelled = any(
        {plain_name(spell(id_)) for id_ in spare} & {plain_name(spell(id_)) for id_ in unlisted}
        for spell in (str, r_name)
    )
    if is_unlisted.mean() < 0.5 and not is_misspelled:
        dataset = without_named(dataset, is_unlisted, "not in the sample table")
    joined = joined_samples(samples, dataset.samples["sample_id"].tolist())
    if len(spare):
        note(f"{name} lists samples that have no values, which are ignored: {format_list(spare)}")
    return replace(dataset, samples=with_annotations(dataset.samples, joined))


def without_named(dataset: Dataset, is_left_out: pd.Series, reason: str) -> Dataset:
    """Leave samples out, and say which."""
    if is_left_out.any():
        ids = format_list(dataset.samples["sample_id"][is_left_out])
        note(f"samples left out: {ids} ({reason})")
    return dataset.without_samples(is_left_out, reason)


def _with_values_judged(dataset: Dataset, values: str) -> Dataset:
    if dataset.groups:
        if values not in ("auto", "counts", "as-is"):
            raise ValueError(f"a cube holds counts, so --values {values} does not apply")
        return replace(dataset, values="counts" if values == "auto" else values)
    kind = dataset.kind
    if values == "auto":
        values, is_cells = _usual_values(kind), kind.is_cells
    else:
        # Values that stay as they are may still be of cells.
        is_cells = values == "cells" or (values == "as-is" and kind.is_cells)
    is_integer = kind.is_whole and not kind.n_missing
    return replace(dataset, values=values, is_cells=is_cells, is_integer=is_integer)


def _usual_values(kind: ValueKind) -> str:
    if kind.is_scaled_cells:
        raise ValueError(f"{SCALED_CELLS}; --values as-is scores them nonetheless")
    if kind.usual_values is None:
        raise ValueError(
            f"the values run from {kind.low:,.0f} to {kind.high:,.0f}, so they are no logs, and "
            "the negative ones have none; --values intensities takes those as missing, and "
            "--values as-is keeps all as they are"
        )
    if kind.usual_values != "as-is":
        note(
            f"these look like {kind.name}, {_TREATMENTS[kind.usual_values]} (--values overrides "
            "this)"
        )
    return kind.usual_values


def _complete_genes(counts: Dataset) -> Dataset:
    """Libraries can be compared only over the genes that are counted in all of them."""
    if not counts.kind.n_missing:
        return counts
    is_missing = np.isnan(counts.matrix)
    has_gap, samples = is_missing.any(axis=0), counts.samples["sample_id"][is_missing.any(axis=1)]
    finding = (
        f"counts are missing for {counted(has_gap.sum(), 'gene')} "
        f"({format_list(counts.gene_ids[has_gap], 3)}) in {format_list(samples, 3)}"
    )
    if has_gap.mean() > MOST_GENES_WITH_GAPS:
        raise ValueError(
            f"{finding}; write 0 where none was counted, or score the values unnormalised with "
            "--values as-is"
        )
    warnings.warn(f"{finding}, so those genes are left out", stacklevel=4)
    return replace(counts.without(has_gap, "missing counts"), features=counts.features[~has_gap])
