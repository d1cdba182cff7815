"""One table of expression values: its header, its ids, and which way round it is."""

from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from setwise.data.layout import Layout, as_layout
from setwise.data.spelling import best_id_column, n_known, plain_name, without_zero_decimal
from setwise.io import dialects
from setwise.io.annotated import AnnotatedExpression, annotate, with_samples
from setwise.io.tables import columns, non_expression
from setwise.io.tables.cells import is_id_label, is_number, is_word
from setwise.io.tables.lines import filled_lines
from setwise.io.tables.orientation import has_genes_in_header
from setwise.io.tables.table import Table, find_table
from setwise.io.text import PathLike, name_of
from setwise.messages import format_list, note

_NAME_THE_IDS = "add the ids, or if these are they, say so with --id-column"


def read_expression_table(path: PathLike, known: Set[str], layout: Layout) -> AnnotatedExpression:
    """`known` holds gene ids in loose spelling, which show where the file has its own."""
    name, lines = name_of(path), filled_lines(path)
    if dialects.is_gct(lines):
        table, n_leading = dialects.gct_table(name, lines)
        fields = dialects.gct_sample_fields(name, lines, n_leading, _require_rows(table))
        if layout.genes_in == "columns":
            return _samples_in_rows(table, set(range(n_leading)), known, layout)
        file = _genes_in_rows(table, set(range(n_leading)), known, layout)
        headings = table.header[n_leading:]
        if len(file.sample_ids) < len(headings):
            places = {id_: i for i, id_ in enumerate(dialects.sample_names(headings))}
            places |= {id_: i for i, id_ in enumerate(headings)}
            kept = [places.get(id_) for id_ in file.sample_ids]
            fields = {
                key: ["" if i is None else cells[i] for i in kept] for key, cells in fields.items()
            }
        return with_samples(file, file.sample_ids, fields | dict(file.samples))
    above, inside = dialects.inside_series_matrix(name, lines)
    table = find_table(name, inside)
    del lines, inside
    sample = dialects.sample_named_by(path)
    if layout.id_column not in table.header and _lacks_header(table):
        return _without_header(table.with_header_as_row(), known, layout, sample)
    file = from_table(table, known, layout, sample)
    if not above:
        return file
    fields = dialects.series_sample_fields(name, above, file.sample_ids)
    return with_samples(file, file.sample_ids, fields | dict(file.samples))


def from_table(
    table: Table, known: Set[str], layout: Layout | None = None, sample: str = "sample"
) -> AnnotatedExpression:
    """For a table that has a header. If it is of one sample and does not name it, `sample` does."""
    table, layout = _require_rows(dialects.without_summary_rows(table)), as_layout(layout)
    text: Set[int] = columns.text_columns(table)
    if (id_column := layout.id_place(table.name, table.header)) is None:
        text = _with_leading_id_column(table, text)
    else:
        text = text | {id_column}
    if layout.genes_in == "columns" or (
        layout.genes_in is None and has_genes_in_header(table, text, known)
    ):
        return _samples_in_rows(table, text, known, layout)
    named = columns.property_columns(table.header) | columns.label_columns(table.header)
    return _genes_in_rows(
        table, text | named | columns.counting_columns(table), known, layout, sample
    )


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
    cells = list(map(without_zero_decimal, table.sampled_column(0)))
    has_fractions = all(map(is_number, cells)) and not any(map(str.isdecimal, cells[:3]))
    if later_ids and (has_fractions or 1 not in text):
        return text
    if has_fractions:
        raise ValueError(
            f"{table.name} has no column of ids: {heading!r} holds {format_list(cells, 3)}; "
            f"{_NAME_THE_IDS}"
        )
    return text | {0}


def _lacks_header(table: Table) -> bool:
    """Samples may be named by numbers, but then the first heading is a label or empty."""
    first, *others = table.header
    if not first or is_id_label(first) or not others or is_word(others[-1]):
        return False
    if any(map(is_word, others)):
        # A word over other words may be a gene's name as well as a heading.
        text = columns.text_columns(table) if table.rows else set()
        if columns.property_columns(others) or columns.label_columns(others):
            return False
        rest = [cell for i, cell in enumerate(others, 1) if i not in text]
        if 2 * sum(map(is_word, rest)) > len(others) or not any(map(is_number, rest)):
            return False
    # Whole numbers over columns of fractions are names too.
    return not (
        len(others) > 1
        and all(map(str.isdecimal, others))
        and table.rows
        and all("." in "".join(table.sampled_column(i)) for i in range(1, len(table.header)))
    )


def _without_header(
    table: Table, known: Set[str], layout: Layout, sample: str
) -> AnnotatedExpression:
    genes = _require_rows(dialects.without_summary_rows(table))
    header = dialects.counter_header(table, columns.text_columns(genes), sample)
    if header is None or layout.genes_in == "columns":
        raise ValueError(
            f"{table.name}, line {table.header_line} holds numbers where the samples' names "
            "should be; add a header, or if these are the names, head the first column 'gene'"
        )
    leading = {0} | {i for i, heading in enumerate(header) if heading == f"column {i + 1}"}
    return _genes_in_rows(replace(genes, header=header), leading, known, layout, sample)


def _samples_in_rows(
    table: Table, text: Set[int], known: Set[str], layout: Layout
) -> AnnotatedExpression:
    note(f"{table.name} has its genes in the header, so its rows are taken as samples")
    if (id_column := layout.id_place(table.name, table.header)) is None:
        id_column = next(iter(_id_columns(table, text)), 0)
    if chosen := _given_values(table, layout, id_column):
        others = set(range(len(table.header))) - {id_column, *chosen}
    else:
        chosen, others = _value_columns(table, text | {id_column}), set(text) - {id_column}
        if traits := non_expression.trait_headings([table.header[i] for i in chosen], known):
            others |= {chosen[i] for i in traits}
            chosen = _value_columns(table, others | {id_column})
    _note_unused(table, others, "genes")
    sample_ids, gene_ids = table.column(id_column), [table.header[i] for i in chosen]
    values = _values(table, chosen, ("sample", sample_ids), ("gene", gene_ids))
    fields = {table.header[i]: table.column(i) for i in sorted(others)}
    return annotate(values, sample_ids, _without_zero_decimals(gene_ids), {}, fields)


def _genes_in_rows(
    table: Table, non_values: Set[int], known: Set[str], layout: Layout, sample: str = "sample"
) -> AnnotatedExpression:
    id_column = layout.id_place(table.name, table.header)
    given = _given_values(table, layout, id_column)
    non_values = (non_values | ({id_column} if id_column is not None else set())) - set(given)
    strands = [] if given else dialects.strand_columns(table.header)
    chosen = given or sorted(strands)
    if not chosen:
        numeric = _value_columns(table, non_values)
        chosen = non_expression.sample_columns(table.name, table.header, numeric)
    is_guessed = id_column is None
    if id_column is None:
        id_column, gene_ids, parts = _best_ids(table, non_values, known)
    else:
        gene_ids, parts = _without_zero_decimals(table.column(id_column)), {}
    others = sorted(set(range(len(table.header))) - {id_column, *chosen})
    if not strands:
        _note_unused(table, set(others), "samples")
    sample_ids = dialects.sample_names([table.header[i] for i in chosen])
    if is_guessed:
        _check_gene_ids(table, table.header[id_column], gene_ids, len(chosen), others)
    fields = {}
    if traits := non_expression.named_traits(gene_ids, known):
        note(
            f"these rows are not taken as genes: {format_list(gene_ids[i] for i in sorted(traits))}"
        )
        kept = [i for i in range(len(gene_ids)) if i not in traits]
        about = table.without_rows(set(kept))
        cells = zip(*(about.column(i) for i in chosen), strict=True)
        fields = {gene_ids[i]: list(row) for i, row in zip(sorted(traits), cells, strict=True)}
        table, gene_ids = _require_rows(table.without_rows(traits)), [gene_ids[i] for i in kept]
        parts = {name: [ids[i] for i in kept] for name, ids in parts.items()}
    values = _values(table, chosen, ("gene", gene_ids), ("sample", sample_ids))
    if is_guessed and columns.is_like_a_sample(
        table.header[id_column], gene_ids, sample_ids, values
    ):
        raise ValueError(
            f"{table.name} has no column of gene ids: {table.header[id_column]!r} holds "
            f"{format_list(gene_ids, 3)}, which look like a sample's values; {_NAME_THE_IDS}"
        )
    if strands:
        values, sample_ids, fields = dialects.star_counts(values, strands), [sample], {}
    elif not given and (totals := columns.total_columns(sample_ids, values)):
        _note_unused(table, {chosen[i] for i in totals}, "samples")
        values = np.delete(values, totals, axis=1)
        sample_ids = [id_ for i, id_ in enumerate(sample_ids) if i not in totals]
        fields = {key: np.delete(cells, totals).tolist() for key, cells in fields.items()}
    # Other numbers would match Entrez ids by chance.
    described = [i for i in others if i in non_values and table.header[i]]
    annotations = {table.header[i]: table.column(i) for i in described}
    return annotate(values.T, sample_ids, gene_ids, annotations | parts, fields)


def _given_values(table: Table, layout: Layout, id_column: int | None) -> list[int]:
    if not (places := layout.value_places(table.name, table.header)):
        return []
    # A pattern such as "*" also fits the columns of words.
    left_out = set(range(len(table.header))) - set(places) | columns.text_columns(table)
    return _value_columns(table, left_out if id_column is None else left_out | {id_column})


def _best_ids(
    table: Table, non_values: Set[int], known: Set[str]
) -> tuple[int, list[str], dict[str, list[str]]]:
    """Give a column and its ids, and the halves of ids such as "TP53|7157" by name."""
    if not non_values:
        raise ValueError(f"{table.name} has no column of gene ids; name it with --id-column")
    found = _id_columns(table, non_values) or {min(non_values): table.column(min(non_values))}
    candidates = {i: _without_zero_decimals(cells) for i, cells in found.items()}
    best = best_id_column(candidates, known)[0] if len(candidates) > 1 else next(iter(candidates))
    label, ids = table.header[best] or best + 1, candidates[best]
    halves = _halves(str(label), ids)
    # GTEx has its symbols under "Description".
    described = [i for i in sorted(non_values) if plain_name(table.header[i]) == "description"]
    spare = [(best, name, cells) for name, cells in halves.items()]
    spare += [(i, table.header[i], table.column(i)) for i in described]
    n_best, is_chosen = n_known(ids, known) if spare else 0, len(candidates) > 1
    for place, name, cells in spare:
        if (n_matched := n_known(cells, known)) > n_best:
            best, label, ids, n_best, is_chosen = place, name, cells, n_matched, True
    if is_chosen:
        note(f"the gene ids are those of column {label!r}")
    return best, ids, {name: cells for name, cells in halves.items() if cells is not ids}


def _halves(heading: str, ids: Sequence[str]) -> dict[str, list[str]]:
    if not all(id_.count("|") == 1 for id_ in ids):
        return {}
    pairs = [id_.split("|") for id_ in ids]
    # TCGA writes "?" for a gene without a symbol.
    return {
        f"{heading}, {side} the bar": [pair[i].strip("? ") for pair in pairs]
        for i, side in enumerate(("before", "after"))
    }


def _without_zero_decimals(ids: list[str]) -> list[str]:
    first = next(filter(is_number, ids[:100]), "")
    return list(map(without_zero_decimal, ids)) if first.endswith(".0") else ids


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
            f"{table.name} has no column of gene ids: {format_list(ids, 3)} look like {kind}; "
            f"{_NAME_THE_IDS}"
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
            f"{format_list((table.sampled_column(i)[0] for i in range(len(table.header))), 3)}"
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
