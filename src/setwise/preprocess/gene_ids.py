"""Giving a file's genes and the gene sets one spelling of each id, and a line for each change."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.coercion import with_distinct_genes
from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.signatures import without_sign
from setwise.data.spelling import (
    is_missing,
    loose_ids,
    plain_name,
    unversioned,
    without_version,
)
from setwise.io.annotated import split_gene_ids
from setwise.io.expression import DATE
from setwise.io.id_table import IdTable
from setwise.io.stores import text_columns
from setwise.messages import counted, format_list, note
from setwise.validation import repeated_ids

_KEPT = {"max": "maximum", "mean": "mean"}


def sought_ids(gene_sets: GeneSets) -> list[str]:
    """The sets' ids, and those of a signature without their signs too."""
    ids = gene_sets.vocabulary.tolist()
    signs = tuple("+-udUD")
    return ids + [without_sign(id_) for id_ in ids if id_.endswith(signs)]


def with_best_ids(dataset: Dataset, known_ids: Collection[str]) -> Dataset:
    """Of the columns about the genes, take the one that best matches `known_ids`."""
    if dataset.features.shape[1] == 1:
        return dataset
    ids, _ = split_gene_ids(text_columns(dataset.features), loose_ids(known_ids))
    return replace(dataset, gene_ids=np.array([id_ or None for id_ in ids], dtype=object))


def own_ids(dataset: Dataset) -> list[str]:
    """Give "" for a gene without an id."""
    given = [id_ or "" for id_ in dataset.gene_ids]
    # One "NA" may be a gene's name. Several are genes that lack one, and must not be merged.
    nameless = {id_ for id_ in repeated_ids(given) if is_missing(id_) or DATE.fullmatch(id_)}
    return ["" if id_ in nameless else id_ for id_ in given] if nameless else given


def with_table_lengths(dataset: Dataset, id_table: IdTable) -> Dataset:
    given, features = [id_ or "" for id_ in dataset.gene_ids], dataset.features
    if length_column(features) is not None or (lengths := id_table.lengths(given)) is None:
        return dataset
    longest = lengths.rename(unversioned).groupby(level=0).max()
    features = features.assign(length=longest.reindex(map(unversioned, given)).to_numpy())
    return replace(dataset, features=features)


def spelled_alike(
    dataset: Dataset, ids: list[str], gene_sets: GeneSets, ignore_case: bool
) -> tuple[Dataset, GeneSets]:
    """Give the genes these ids, and the sets, with the same letter case and versions."""
    features = dataset.features
    if ignore_case:
        ids, gene_sets = list(map(str.upper, ids)), gene_sets.renamed(str.upper)
    if _versions_keep_apart(set(ids), set(sought_ids(gene_sets))):
        note("versions such as '.12' are dropped from Ensembl and RefSeq ids, to match the sets")
        ids, gene_sets = list(map(unversioned, ids)), gene_sets.renamed(unversioned)
    new = np.array([id_ or None for id_ in ids], dtype=object)
    features = features.assign(matched_id=pd.Series(new, features.index, dtype=object))
    return replace(dataset, gene_ids=new, features=features), gene_sets


def length_column(features: pd.DataFrame) -> Any:
    return next((name for name in features if plain_name(str(name)) == "length"), None)


def _versions_keep_apart(ours: set[str], theirs: set[str]) -> bool:
    unmatched = ours - theirs, theirs - ours
    bare_ours, bare_theirs = (
        {without_version(id_) for id_ in ids if "." in id_} for ids in unmatched
    )
    return not (
        bare_ours.isdisjoint(unmatched[1] | bare_theirs) and bare_theirs.isdisjoint(unmatched[0])
    )


def merged_genes(dataset: Dataset, how: str | None) -> Dataset:
    """Merge the genes that share an id. By default counts are summed, and others' maximum kept."""
    ids = dataset.gene_ids
    if not (repeated := repeated_ids(ids[pd.notna(ids)])):
        return dataset
    are_counts = dataset.values in ("counts", "cells") or (
        dataset.values == "as-is" and dataset.kind.is_whole
    )
    how = how or ("sum" if are_counts else "max")
    merged = with_distinct_genes(dataset, how)
    rule = "their counts are summed" if how == "sum" else f"each sample's {_KEPT[how]} is kept"
    note(
        f"{len(ids) - merged.n_genes + len(repeated):,} rows that share an id are merged into "
        f"{counted(len(repeated), 'gene')}, and {rule}: {format_list(repeated, 3)}"
    )
    return merged


def with_every_gene_named(dataset: Dataset, taken: Iterable[str] = ()) -> Dataset:
    """A gene without the kind of id asked for keeps its own, unless that is taken."""
    ids, features = dataset.gene_ids.copy(), dataset.features
    # pandas looks for text among many others ten times faster in objects.
    own = pd.Index(features["feature_id"], dtype=object)
    is_spare = own.notna() & ~own.duplicated(keep=False) & ~own.isin(["", *taken, *ids])
    unnamed = np.flatnonzero(pd.isna(features.get("matched_id", ids)))
    ids[pd.isna(ids)] = [own[row] if is_spare[row] else f"(gene {row + 1})" for row in unnamed]
    return replace(dataset, gene_ids=ids)


def by_matched_id(dataset: Dataset, table: Any) -> Any:
    """Index a table of genes as the dataset does, if it has the ids that the genes came with."""
    features = dataset.features
    matched = features["matched_id"].fillna(features["feature_id"])
    new_ids = dict(zip(map(unversioned, map(str, features["feature_id"])), matched, strict=True))
    labels = list(map(str, table.index))
    mapped = [new_ids.get(unversioned(label)) for label in labels]
    if len(list(filter(None, mapped))) >= len(set(dataset.gene_ids).intersection(labels)):
        labels = [new or old for new, old in zip(mapped, labels, strict=True)]
    index = pd.Index(labels, dtype=object, name="gene_id")
    return table.set_axis(index)[~index.duplicated()]
