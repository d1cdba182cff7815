"""One table of expression values: its header, its ids, and which way round it is."""

from collections.abc import Sequence, Set

import numpy as np
from numpy.typing import NDArray

from setwise.data.id_kinds import ENSEMBL, are_surely_genes, usual_kind
from setwise.data.spelling import best_id_column, n_known, plain_name
from setwise.io import dialects
from setwise.io.annotated import AnnotatedExpression, annotate, with_samples
from setwise.io.tables import columns
from setwise.io.tables.cells import is_id_label, is_number, is_word
from setwise.io.tables.lines import filled_lines
from setwise.io.tables.table import Table, find_table
from setwise.io.text import PathLike, name_of
from setwise.messages import format_list, note


def read_expression_table(path: PathLike, known: Set[str]) -> AnnotatedExpression:
    """`known` holds gene ids in loose spelling, which show where the file has its own."""
    name, lines = name_of(path), filled_lines(path)
    if dialects.is_gct(lines):
        table, n_leading = dialects.gct_table(name, lines)
        fields = dialects.gct_sample_fields(name, lines, n_leading, _require_rows(table))
        file = _genes_in_rows(table, set(range(n_leading)), known)
        places = range(len(table.header) - n_leading)
        if len(file.sample_ids) < len(places):
            # A column of totals was left out.
            kept = [i for i in places if table.header[n_leading + i] in file.sample_ids]
            fields = {key: [cells[i] for i in kept] for key, cells in fields.items()}
        return with_samples(file, file.sample_ids, fields)
    above, inside = dialects.inside_series_matrix(name, lines)
    table = find_table(name, inside)
    del lines, inside
    if _lacks_header(table):
        return _one_sample(table.with_header_as_row(), dialects.sample_named_by(path))
    file = from_table(table, known)
    if not above:
        return file
    fields = dialects.series_sample_fields(name, above, file.sample_ids)
    return with_samples(file, file.sample_ids, fields)


def from_table(table: Table, known: Set[str]) -> AnnotatedExpression:
    """For a table that has a header."""
    table = _require_rows(dialects.without_summary_rows(table))
    text = _with_leading_id_column(table, columns.text_columns(table))
    if _has_genes_in_header(table, text, known):
        return _samples_in_rows(table, text)
    named = columns.property_columns(table.header) | columns.label_columns(table.header)
    return _genes_in_rows(table, text | named | columns.counting_columns(table), known)


def _require_rows(table: Table) -> Table:
    if not table.rows:
        raise ValueError(f"{table.name} has no rows of values")
    return table


def _with_leading_id_column(table: Table, text: Set[int]) -> Set[int]:
    """A first column of numbers holds ids or row numbers, unless the ids come after the values."""
    heading = table.header[0]
    if 0 in text or not heading or is_id_label(heading) or columns.is_row_numbers(table.column(0)):
        return text | {0}
    later_ids = text - columns.property_columns(table.header)
    cells = table.sampled_columns[0]
    has_fractions = all(map(is_number, cells)) and not any(map(str.isdecimal, cells[:3]))
    if later_ids and (has_fractions or 1 not in text):
        return text
    if has_fractions:
        raise ValueError(
            f"{table.name} has no column of ids: {heading!r} holds {format_list(cells, 3)}"
        )
    return text | {0}


def _lacks_header(table: Table) -> bool:
    """Samples may be named by numbers, but then the first heading is a label or empty."""
    first, *others = table.header
    if not first or is_id_label(first) or not others or is_word(others[-1]):
        return False
    n_words = sum(map(is_word, others))
    if 2 * n_words > len(others) or (n_words and not any(map(is_number, others))):
        return False
    # Whole numbers over columns of fractions are names too.
    return not (
        len(others) > 1
        and all(map(str.isdecimal, others))
        and table.rows
        and all(any("." in cell for cell in cells) for cells in table.sampled_columns[1:])
    )


def _one_sample(table: Table, sample_id: str) -> AnnotatedExpression:
    is_star = dialects.is_star(table)
    width = len(table.header)
    # HTSeq can put gene names between the ids and the counts.
    leading = sorted({0} | columns.text_columns(table))
    if not is_star and leading != list(range(width - 1)):
        raise ValueError(
            f"{table.name}, line {table.header_line} holds numbers where the samples' names "
            "should be; add a header, or if these are the names, head the first column 'gene'"
        )
    table = _require_rows(dialects.without_summary_rows(table))
    ids = table.column(0)
    chosen = range(1 if is_star else width - 1, width)
    values = _values(table, chosen, ("gene", ids), ("sample", [sample_id] * len(chosen)))
    return annotate((dialects.star_counts(values) if is_star else values).T, [sample_id], ids)


def _has_genes_in_header(table: Table, text: Set[int], known: Set[str]) -> bool:
    headings = table.header[1:]
    if usual_kind(headings) == ENSEMBL:
        return True
    is_wide = len(headings) > len(table.rows)
    # Numbered samples match Entrez ids by chance.
    in_header = n_known((id_ for id_ in headings if is_wide or not id_.isdigit()), known)
    says_samples = is_wide and plain_name(table.header[0]) in ("sample", "samples", "sampleid")
    if not (in_header or says_samples):
        return False
    if not says_samples and are_surely_genes(table.column(0), in_header):
        return False
    in_rows = max(n_known(table.column(i), known) for i in text)
    # Samples can be named after the gene that was knocked out in them.
    is_convincing = 10 * in_header >= min(len(headings), len(known)) and (is_wide or in_header > 2)
    return (in_header > 2 * in_rows and is_convincing) or (says_samples and not in_rows)


def _samples_in_rows(table: Table, text: Set[int]) -> AnnotatedExpression:
    note(f"{table.name} has its genes in the header, so its rows are taken as samples")
    chosen = _value_columns(table, text)
    id_column = next(iter(_id_columns(table, text)), 0)
    _note_unused(table, text - {id_column}, "genes")
    sample_ids, gene_ids = table.column(id_column), [table.header[i] for i in chosen]
    values = _values(table, chosen, ("sample", sample_ids), ("gene", gene_ids))
    fields = {table.header[i]: table.column(i) for i in sorted(text - {id_column})}
    return annotate(values, sample_ids, gene_ids, {}, fields)


def _genes_in_rows(table: Table, non_values: Set[int], known: Set[str]) -> AnnotatedExpression:
    chosen = _value_columns(table, non_values)
    sample_ids = dialects.without_alignment_paths([table.header[i] for i in chosen])
    columns.refuse_measures(table.name, sample_ids)
    candidates = _id_columns(table, non_values) or {0: table.column(0)}
    id_column = next(iter(candidates))
    if len(candidates) > 1:
        id_column = best_id_column(candidates, known)[0]
        note(f"the gene ids are those of column {table.header[id_column] or id_column + 1!r}")
    others = sorted(non_values - {id_column})
    _note_unused(table, set(others), "samples")
    gene_ids = candidates[id_column]
    _check_gene_ids(table, table.header[id_column], gene_ids, len(chosen), others)
    values = _values(table, chosen, ("gene", gene_ids), ("sample", sample_ids))
    if totals := columns.total_columns(sample_ids, values):
        _note_unused(table, {chosen[i] for i in totals}, "samples")
        values = np.delete(values, totals, axis=1)
        sample_ids = [id_ for i, id_ in enumerate(sample_ids) if i not in totals]
    annotations = {table.header[i]: table.column(i) for i in others if table.header[i]}
    return annotate(values.T, sample_ids, gene_ids, annotations)


def _check_gene_ids(
    table: Table, heading: str, ids: Sequence[str], n_samples: int, others: Sequence[int]
) -> None:
    """Row numbers and counts match Entrez ids by chance, and a long table looks like repeats."""
    if not any(ids):
        raise ValueError(f"{table.name} has no gene ids: the column {heading!r} is empty")
    n_distinct = len(set(ids)) if n_samples == 1 or ids[0].isdecimal() else len(ids)
    is_counted = "0" in ids and n_distinct < len(ids) and all(map(str.isdecimal, ids))
    is_numbered = not is_id_label(heading) and columns.counts_rows(ids)
    if is_counted or is_numbered:
        kind = "row numbers" if is_numbered else "counts"
        raise ValueError(
            f"{table.name} has no column of gene ids: {format_list(ids, 3)} look like {kind}"
        )
    for other in others if n_samples == 1 and n_distinct < len(ids) else ():
        if n_distinct * len(set(table.column(other))) == len(ids):
            raise ValueError(
                f"{table.name} is a long table, with a row per gene and {table.header[other]!r}; "
                "pivot it to a column per sample"
            )


def _id_columns(table: Table, non_values: Set[int]) -> dict[int, list[str]]:
    numbers = sorted(non_values - columns.property_columns(table.header))
    cells = {i: table.column(i) for i in numbers}
    return {i: ids for i, ids in cells.items() if not columns.is_row_numbers(ids)}


def _value_columns(table: Table, non_values: Set[int]) -> list[int]:
    chosen = [i for i in range(len(table.header)) if i not in non_values]
    if not chosen:
        raise ValueError(
            f"{table.name} has no column of values: under {format_list(table.header, 3)}, line "
            f"{table.row_lines[0]} has "
            f"{format_list((cells[0] for cells in table.sampled_columns), 3)}"
        )
    return chosen


def _note_unused(table: Table, numbers: Set[int], kind: str) -> None:
    if numbers:
        names = (table.header[i] or f"column {i + 1}" for i in sorted(numbers))
        note(f"these columns are not taken as {kind}: {format_list(names, 10)}")


def _values(
    table: Table,
    chosen: Sequence[int],
    down: tuple[str, Sequence[str]],
    across: tuple[str, Sequence[str]],
) -> NDArray[np.float64]:
    """`down` and `across` are what the rows and the columns are, with their ids."""

    def locate(i: int, j: int) -> str:
        return (
            f"{table.name}, line {table.row_lines[i]}, "
            f"{down[0]} {down[1][i]!r}, {across[0]} {across[1][j]!r}"
        )

    return table.numbers(chosen, locate)
