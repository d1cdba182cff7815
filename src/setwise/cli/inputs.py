"""The steps before any analysis: read the files, match their ids, and normalise counts."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from setwise.cli.options import ValuesKind
from setwise.data.gene_sets import GeneSets
from setwise.data.messages import counted, some
from setwise.io.expression import holds_counts, read_expression
from setwise.io.gene_ids import match_ids, merge_rows
from setwise.io.gmt import read_gmt
from setwise.io.id_table import read_id_table
from setwise.io.notes import note
from setwise.io.text import STANDARD_INPUT
from setwise.stats.normalization import filter_by_expression, filtered_log_cpm

# More gaps than this suggest a file cut short, or empty cells that stand for zeros.
_MOST_GENES_WITH_GAPS = 0.1


@dataclass(frozen=True, eq=False)
class Inputs:
    """Samples x genes `values`, not yet normalised, with distinct ids of the sets' kind."""

    values: pd.DataFrame
    gene_sets: GeneSets
    is_counts: bool


def load_inputs(
    expression: Sequence[str], sets: str, genes: str | None, values: ValuesKind, ignore_case: bool
) -> Inputs:
    if [*expression, sets, genes].count(STANDARD_INPUT) > 1:
        raise ValueError("standard input (-) can stand for one file only")
    gene_sets = read_gmt(sets)
    id_table = None if genes is None else read_id_table(genes)
    known_ids = chain(gene_sets.vocabulary, id_table.ids() if id_table else ())
    table = read_expression(*expression, known_ids=known_ids)
    note(f"read {counted(table.shape[1], 'gene')} x {counted(len(table), 'sample')}")

    is_whole = _is_whole(table)
    is_counts = values == "counts" or (values == "auto" and is_whole)
    if is_counts and values == "auto":
        note(
            "the values are whole numbers, so they are taken as counts (--values as-is keeps them)"
        )
    gene_ids, gene_sets = match_ids(list(table.columns), gene_sets, id_table, ignore_case)
    table = table.set_axis(pd.Index(gene_ids, dtype=object), axis=1)
    if is_counts:
        table = _complete_counts(table)
    return Inputs(
        merge_rows(table, "sum" if is_counts or is_whole else "max"), gene_sets, is_counts
    )


def values_to_score(inputs: Inputs, keep_counts: bool = False) -> tuple[pd.DataFrame, str]:
    """Give the values and their kind. Counts are filtered and, unless kept, made log-CPM."""
    if not inputs.is_counts:
        return inputs.values, "as-is"
    counts = inputs.values
    try:
        if keep_counts:
            values = counts.loc[:, filter_by_expression(counts).to_numpy()]
        else:
            values = filtered_log_cpm(counts)
        if values.empty:
            raise ValueError("the expression filter keeps no gene")
    except ValueError as error:
        raise ValueError(f"{error} (--values as-is scores the values as they are)") from error
    note(
        f"scoring the {'counts' if keep_counts else 'TMM log-CPM'} of the {values.shape[1]:,} of "
        f"{counted(counts.shape[1], 'gene')} that pass the expression filter"
    )
    return values, "counts" if keep_counts else "log_cpm"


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
