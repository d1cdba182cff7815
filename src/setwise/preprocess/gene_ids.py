"""Giving a file's genes and the gene sets one spelling of each id, and a line for each change."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.data.id_mismatch import without_version
from setwise.data.repeated_genes import merge_repeated_genes
from setwise.data.signatures import without_sign
from setwise.io.columns import loose, unversioned
from setwise.io.expression import DATE
from setwise.io.id_table import IdTable
from setwise.io.table_cells import is_missing
from setwise.messages import counted, format_list, note
from setwise.validation import repeated_ids


def sought_ids(gene_sets: GeneSets) -> list[str]:
    """The sets' ids, and those of a signature without their signs too."""
    ids = gene_sets.vocabulary.tolist()
    signs = tuple("+-udUD")
    return ids + [without_sign(id_) for id_ in ids if id_.endswith(signs)]


def spelled_alike(
    gene_ids: Sequence[str], gene_sets: GeneSets, id_table: IdTable | None, ignore_case: bool
) -> tuple[list[str | None], GeneSets]:
    """Give each gene's id as the sets would write it, or None; and the sets, spelled alike."""
    # One "NA" may be a gene's name. Several are genes that lack one, and must not be merged.
    nameless = {id_ for id_ in repeated_ids(gene_ids) if is_missing(id_) or DATE.fullmatch(id_)}
    ids = ["" if id_ in nameless else id_ for id_ in gene_ids]
    if id_table:
        spell = loose if ignore_case else unversioned
        ids = id_table.translate(ids, sought_ids(gene_sets), spell)
    if ignore_case:
        ids, gene_sets = _respelled(ids, gene_sets, str.upper)
    if _versions_keep_apart(set(ids), set(sought_ids(gene_sets))):
        note("versions such as '.12' are dropped from Ensembl and RefSeq ids, to match the sets")
        ids, gene_sets = _respelled(ids, gene_sets, without_version)
    return [id_ or None for id_ in ids], gene_sets


def _versions_keep_apart(ours: set[str], theirs: set[str]) -> bool:
    unmatched = ours - theirs, theirs - ours
    bare_ours, bare_theirs = (
        {without_version(id_) for id_ in ids if "." in id_} for ids in unmatched
    )
    return not (
        bare_ours.isdisjoint(unmatched[1] | bare_theirs) and bare_theirs.isdisjoint(unmatched[0])
    )


def _respelled(
    ids: Sequence[str], gene_sets: GeneSets, spell: Callable[[str], str]
) -> tuple[list[str], GeneSets]:
    if any(spell(gene) != gene for gene in gene_sets.vocabulary):
        sets = {name: map(spell, genes) for name, genes in gene_sets.items()}
        gene_sets = GeneSets(sets, gene_sets.descriptions, gene_sets.source)
    return list(map(spell, ids)), gene_sets


def merge_rows(values: Any, ids: NDArray[np.object_], how: str) -> tuple[Any, NDArray[np.object_]]:
    """Merge the genes of a samples x genes matrix that share an id, by "sum" or "max"."""
    repeated = repeated_ids(ids[pd.notna(ids)])
    if not repeated:
        return values, ids
    values, merged = merge_repeated_genes(values, ids, how)
    rule = "their counts are summed" if how == "sum" else "each sample's maximum is kept"
    note(
        f"{len(ids) - len(merged) + len(repeated):,} rows that share an id are merged into "
        f"{counted(len(repeated), 'gene')}, and {rule}: {format_list(repeated, 3)}"
    )
    return values, merged
