"""What GCT, GEO series matrices and read counters (HTSeq, STAR) add to a table of values."""

import re
from bisect import bisect_left
from collections.abc import Sequence, Set
from pathlib import PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from setwise.data.spelling import plain_name
from setwise.io.tables.cells import composed, tidied
from setwise.io.tables.lines import (
    Line,
    Lines,
    filled_cells,
    find_delimiter,
    places_matching,
    split_line,
)
from setwise.io.tables.table import Table, find_table
from setwise.io.text import STANDARD_INPUT, PathLike, unpacked_path
from setwise.messages import format_list, note

_GCT_VERSION = re.compile(r'"?#1\.([23])"?[\s,;]*')
_GEO_BEGIN, _GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"
_GEO_FIELD = re.compile(r"!Sample_(title|source_name|characteristics)(?:_ch1|(_ch\d))?")

Fields = dict[str, list[str]]

_UNCOUNTED = (
    r"N_(?:unmapped|multimapping|noFeature|ambiguous)"
    r"|(?:__)?(?:no_feature|too_low_aQual|not_aligned|alignment_not_unique)|__ambiguous"
)
_SUMMARY_ROW = re.compile(
    rf" *+(?=[N_GgTtSsna])({_UNCOUNTED}|ambiguous|(?i:(?:grand )?total|sum)) *\t"
)
_SUMMARY_STARTS = " ", "N_", "__", "no_", "not_", "too_", "align", "ambig", "grand", "total", "sum"
_COUNTER_CELL = re.compile(rf"\t({_UNCOUNTED})(?:\t|$)")
_ALIGNMENTS = re.compile(
    r"([._]?Aligned(\.\w+)?\.out)?([._](sorted|markdup|dedup))*\.(bam|sam|cram)$"
)
_COUNT_FILE = re.compile(
    r"([._]?ReadsPerGene\.out|\.rna_seq\.augmented_star_gene_counts|[._](htseq|counts?))*"
    r"(\.(tab|tsv|txt|csv))?$",
    re.I,
)
_SIGNAL = re.compile(r"[\W_]AVG_Signal$|^AVG_Signal[\W_]", re.I)
# As GDC heads them.
STRANDS = ["unstranded", "stranded_first", "stranded_second"]
# An unstranded library has half its reads on each strand, a stranded one nearly all on one.
_STRANDED_SHARE = 0.8


def is_gct(lines: Lines) -> bool:
    return len(lines) > 1 and _GCT_VERSION.fullmatch(lines[0].text) is not None


def gct_table(name: str, lines: Lines) -> tuple[Table, int]:
    """Give the genes' rows, and how many columns come before the samples."""
    sizes = [int(size) for size in re.findall(r"\d{1,12}", lines[1].text)]
    if len(sizes) not in (2, 4):
        raise ValueError(f"{name}, line {lines[1].number} should give a GCT's rows and columns")
    n_genes, n_samples, n_gene_fields, n_sample_fields = [*sizes, 1, 0][:4]
    table = find_table(name, lines.part(2, 3) + lines.part(3 + n_sample_fields))
    n_leading = 1 + n_gene_fields
    for what, declared, found in (
        ("rows", n_genes, len(table.rows)),
        ("samples", n_samples, len(table.header) - n_leading),
    ):
        if declared != found:
            raise ValueError(f"{name}: {declared:,} {what} declared, {found:,} found")
    return table, n_leading


def gct_sample_fields(name: str, lines: Lines, n_leading: int, table: Table) -> Fields:
    """Give the rows about the samples, which GCT 1.3 has between the header and the genes."""
    between = lines.part(3, bisect_left(lines.numbers, table.row_lines[0]))
    delimiter = find_delimiter([lines[2].text])
    rows = [_cells(name, line, delimiter) for line in between]
    width = len(table.header)
    return {row[0]: (row + [""] * width)[n_leading:width] for row in rows if row[0]}


def series_sample_fields(name: str, lines: Lines, sample_ids: Sequence[str]) -> Fields:
    """Give a series matrix's titles, sources and characteristics; nothing for any other file."""
    described = [line for line in lines if line.text.startswith(("!Sample_", '"!Sample_'))]
    delimiter = find_delimiter([line.text for line in described])
    rows = [_cells(name, line, delimiter) for line in described]
    accessions = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), sample_ids)
    fields: dict[str, dict[str, str]] = {}
    for label, *cells in rows:
        if not (match := _GEO_FIELD.fullmatch(label)):
            continue
        for sample, cell in zip(accessions, cells, strict=False):
            # A row can hold different characteristics for different samples.
            key, colon, value = cell.partition(": ")
            if not (colon and match[1] == "characteristics"):
                key, value = match[1], cell
            if value:
                field = fields.setdefault(key.strip() + (match[2] or ""), {})
                field[sample] = f"{field[sample]}; {value}" if sample in field else value.strip()
    return {key: [field.get(id_, "") for id_ in sample_ids] for key, field in fields.items()}


def _cells(name: str, line: Line, delimiter: str) -> list[str]:
    return list(map(tidied, split_line(name, line, delimiter).text.split("\t")))


def inside_series_matrix(name: str, lines: Lines) -> tuple[Lines, Lines]:
    """Give the lines above a series matrix's table and those in it. Any other file is all table."""
    marks = {
        mark: place
        for place in lines.texts.starting_like(["!ser", '"!ser'])
        for mark in (_GEO_BEGIN, _GEO_END)
        if lines.texts[place].startswith((mark, f'"{mark}'))
    }
    if _GEO_BEGIN not in marks:
        return lines.part(0, 0), lines
    if _GEO_END not in marks:
        raise ValueError(f"{name} is cut short: it has no line {_GEO_END}")
    inside = lines.part(marks[_GEO_BEGIN] + 1, marks[_GEO_END])
    if len(inside) < 2:
        raise ValueError(
            f"{name} holds no values; GEO keeps those of sequencing studies in supplementary files"
        )
    return lines.part(0, marks[_GEO_BEGIN]), inside


def counter_header(table: Table, text: Set[int], sample: str) -> list[str] | None:
    """Head a table that has none, if it is one sample's, STAR's, or HTSeq's of several samples."""
    width = len(table.header)
    if width == 4 and table.rows[0].startswith("N_unmapped"):
        return ["gene_id", *STRANDS]
    # HTSeq can put attributes between the ids and the counts. Its summary rows have none.
    if htseq := [row for row in table.rows[-5:] if row.startswith(("__", "alignment_not"))]:
        n_leading = width - len(filled_cells(htseq[0])) + 1
    elif {0} | text == set(range(width - 1)):
        n_leading = width - 1
    else:
        return None
    samples = [f"{sample}-{i + 1}" for i in range(width - n_leading)]
    if len(samples) > 1:
        note(f"{table.name} has no header, so its samples are numbered: {format_list(samples)}")
    attributes = [f"column {i + 1}" for i in range(1, n_leading)]
    return ["gene_id", *attributes, *(samples if len(samples) > 1 else [sample])]


def strand_columns(header: Sequence[str]) -> list[int]:
    """The three columns of STAR's counts in that order, or none."""
    names, wanted = list(map(plain_name, header[:20])), list(map(plain_name, STRANDS))
    return list(map(names.index, wanted)) if set(wanted) <= set(names) else []


def star_counts(counts: NDArray[np.float64], places: Sequence[int]) -> NDArray[np.float64]:
    """Choose among STAR's unstranded, forward and reverse columns, which are at `places`."""
    counts = counts[:, [sorted(places).index(place) for place in places]]
    forward, reverse = np.nansum(counts[:, 1:], axis=0)
    is_stranded = max(forward, reverse) > _STRANDED_SHARE * (forward + reverse)
    column = (1 if forward > reverse else 2) if is_stranded else 0
    strand = ("unstranded", "forward-strand", "reverse-strand")[column]
    note(
        f"using STAR's {strand} counts (column {places[column] + 1}), judging by the reads on "
        "each strand"
    )
    return counts[:, [column]]


def without_summary_rows(table: Table) -> Table:
    places = places_matching(_SUMMARY_ROW, table.rows, table.rows.starting_like(_SUMMARY_STARTS))
    found = {i: table.rows[i].partition("\t")[0].strip() for i in places}
    # A counter's rows come first or last, and row numbers may have been put before the ids.
    for i in (*range(len(table.rows))[:5], *range(len(table.rows))[-5:]):
        if match := _COUNTER_CELL.search(table.rows[i], 0, 500):
            found[i] = match[1]
    if not found:
        return table
    note(f"summary rows are not genes, and are left out: {format_list(found.values())}")
    return table.without_rows(found.keys())


def sample_names(names: Sequence[str]) -> list[str]:
    """Give "ctl-1" for "aligned/ctl-1.bam", "ctl-1/Aligned.out.bam" or "ctl-1.AVG_Signal"."""
    if all(map(_SIGNAL.search, names)):
        return [_SIGNAL.sub("", name) for name in names]
    if not all(map(_ALIGNMENTS.search, names)):
        return list(names)
    paths = list(map(PureWindowsPath, names))
    for short in (
        [_ALIGNMENTS.sub("", path.name) for path in paths],
        [path.parent.name for path in paths],
    ):
        if all(short) and len(set(short)) == len(short):
            return short
    return list(names)


def sample_named_by(path: PathLike) -> str:
    """The name of the sample in a file that holds one."""
    if path == STANDARD_INPUT:
        return "sample"
    unpacked = unpacked_path(path)
    return composed(_COUNT_FILE.sub("", unpacked.name) or unpacked.absolute().parent.name)
