"""Gene lengths, from a GTF file or a table."""

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.spelling import best_id_column, loose_ids, plain_name, without_version
from setwise.io.id_table import as_id
from setwise.io.tables.cells import is_number
from setwise.io.tables.columns import (
    counting_columns,
    is_length_label,
    label_columns,
    property_columns,
    text_columns,
)
from setwise.io.tables.numbers import parse_numbers, without_thousands
from setwise.io.tables.table import Table, read_table
from setwise.io.text import PathLike, format_suffix, name_of, opened_text
from setwise.messages import format_list, note

_ANNOTATION_SUFFIXES = (".gtf", ".gff", ".gff2", ".gff3")
_PLAIN_LENGTH = re.compile(r"(gene)?length")

_VALUE = r' +(?:"([^"]*)"|([^\s";]+))'
_GENE_ID = re.compile(rf"(?:^|;)\s*gene_id{_VALUE}")
# RefSeq calls the name "gene".
_GENE_NAME = re.compile(rf"(?:^|;)\s*(?:gene_name|gene|gene_symbol){_VALUE}")
_ENTREZ = re.compile(r'"GeneID:(\d+)"')
_GTF_LAYOUT = "a GTF file has 9 columns between tabs; is it cut short, or another format?"
# Laid this far apart on one line, stretches of different genes never overlap.
_SPACING = 2**36


def read_gene_lengths(
    path: PathLike,
    *,
    ids: str | None = None,
    known_ids: Iterable[str | None] | None = None,
    column: str | None = None,
) -> pd.Series:
    """Read a length for each gene. Of genes that share an id, the longest counts.

    Args:
        path: A GTF file, where a gene's length is that of the union of its exons; or a table with
            columns of ids and lengths, such as featureCounts writes. Either may be compressed.
        ids: The ids to index by: a table's column or, for a GTF file, "gene_id", "gene_name" or
            "entrez". By default the kind that holds most of `known_ids`, or else the first.
        known_ids: The ids of your genes. Ids that differ only in their version are spelled as here.
        column: The table's column of lengths, if its heading does not say so.

    Returns:
        The lengths, by gene id.

    Example:
        >>> pd.DataFrame({"gene": ["TP53"], "length": [2512]}).to_csv("lengths.csv", index=False)
        >>> int(setwise.read_gene_lengths("lengths.csv")["TP53"])
        2512
    """
    name = name_of(path)
    if isinstance(known_ids, str):
        raise TypeError(f"known_ids must be a list of gene ids, not {known_ids!r}")
    known = [] if known_ids is None else [str(id_) for id_ in known_ids if not pd.isna(id_)]
    if format_suffix(path) not in _ANNOTATION_SUFFIXES:
        kinds, lengths = _table_lengths(read_table(path), column, ids)
    elif column is None:
        kinds, lengths = _gtf_lengths(path)
    else:
        raise TypeError(f"column names a column of a table, but {name} is a GTF file")
    if ids is not None:
        if ids not in kinds:
            raise ValueError(f"{name} has no ids called {ids!r}; it has {format_list(kinds, 12)}")
        kinds = {ids: kinds[ids]}
    labels = next(iter(kinds.values()))
    if known:
        labels = _spelled_as(known, _best_kind(name, kinds, known))
    series = pd.Series(lengths, pd.Index(labels, name="gene_id"), name="length")
    series = series[series.index != ""].dropna()
    if series.empty:
        raise ValueError(f"{name} has no gene with both a length and an id of that kind")
    return series.groupby(level=0, sort=False).max()


def _best_kind(name: str, kinds: dict[str, list[str]], known: list[str]) -> list[str]:
    wanted = loose_ids(known) - {""}
    best, n_matched = best_id_column(kinds, wanted)
    if not n_matched:
        examples = filter(None, (next(filter(None, labels), "") for labels in kinds.values()))
        raise ValueError(
            f"{name} has none of the genes, such as {format_list(known[:3])}; its ids are like "
            f"{format_list(examples) or 'none'}"
        )
    note(f"{name} lists {n_matched:,} of {len(wanted):,} genes, by {best!r}")
    return kinds[best]


def _spelled_as(known: list[str], labels: list[str]) -> list[str]:
    exact, by_stem = set(known), {without_version(id_): id_ for id_ in known}
    return [id_ if id_ in exact else by_stem.get(without_version(id_), id_) for id_ in labels]


def _table_lengths(
    table: Table, column: str | None, ids: str | None
) -> tuple[dict[str, list[str]], NDArray[np.float64]]:
    if len(table.header) == 2 and column is None and is_number(table.header[1]):
        table, place = table.with_header_as_row(), 1
    else:
        place = _length_column(table, column)
    if not table.rows:
        raise ValueError(f"{table.name} has a header but no genes")

    def locate(row: int, _: int) -> str:
        return f"{table.name}, line {table.row_lines[row]}"

    lengths = parse_numbers(without_thousands(table.column(place)), locate)[:, 0]
    if len(odd := np.flatnonzero((lengths < 0) | np.isinf(lengths))):
        raise ValueError(f"{locate(odd[0], 0)}: {lengths[odd[0]]:g} is not a length")
    others = set(range(len(table.header))) - {place} - property_columns(table.header)
    others = (others - counting_columns(table)) or others
    if not others:
        raise ValueError(
            f"{table.name} has no column of gene ids; it has {format_list(table.header)}"
        )
    # Counts would match Entrez ids by chance.
    named = label_columns(table.header) | {i for i in others if table.header[i] == ids}
    places = sorted(others & (named | text_columns(table) | {min(others)}))
    kinds = {table.header[i] or f"column {i + 1}": table.column(i) for i in places}
    return {kind: list(map(as_id, cells)) for kind, cells in kinds.items()}, lengths


def _length_column(table: Table, column: str | None) -> int:
    header = table.header
    if column is not None:
        if column not in header:
            raise ValueError(
                f"{table.name} has no column {column!r}; it has {format_list(header, 12)}"
            )
        return header.index(column)
    found = [i for i, name in enumerate(header) if _PLAIN_LENGTH.fullmatch(plain_name(name))]
    found = found or [i for i, name in enumerate(header) if is_length_label(name)]
    if len(found) > 1:
        raise ValueError(
            f"{table.name} has several columns of lengths: "
            f"{format_list(header[i] for i in found)}; keep one, or name it with column="
        )
    if not found:
        raise ValueError(
            f"{table.name} has no column 'length'; it has {format_list(header)}. Rename one, or "
            "name it with column=; a GTF file's name must end in .gtf"
        )
    return found[0]


@dataclass
class _Genes:
    """What the lines so far have said. A locus is one gene's rows of one kind on one strand."""

    ids: dict[str, tuple[str, str]] = field(default_factory=dict)
    with_exons: set[str] = field(default_factory=set)
    loci: dict[tuple[str, str, str, str], int] = field(default_factory=dict)

    def enter(self, attributes: str, kind: str, sequence: str, strand: str) -> tuple[str, int]:
        """Give the text by which to know the gene's next lines, and the locus (-1 for none)."""
        if not (found := _GENE_ID.search(attributes)):
            raise ValueError("has no gene_id; if the file is GFF3, convert it with gffread -T")
        gene = found[1] or found[2]
        # RefSeq leaves the id empty on a few segments of no gene.
        if not gene or (kind == "CDS" and gene in self.with_exons):
            return found[0], -1
        if gene not in self.ids:
            name, entrez = _GENE_NAME.search(attributes), _ENTREZ.search(attributes)
            self.ids[gene] = (name and (name[1] or name[2])) or gene, entrez[1] if entrez else ""
        if kind == "exon":
            self.with_exons.add(gene)
        return found[0], self.loci.setdefault((gene, kind, sequence, strand), len(self.loci))


def _gtf_lengths(path: PathLike) -> tuple[dict[str, list[str]], NDArray[np.float64]]:
    """Give each gene's ids, by kind, and the bases in its exons or, if it has none, in its CDS."""
    genes, starts, ends = _Genes(), array("q"), array("q")
    # Finding the id is slow, and a gene's lines mostly follow one another.
    latest: dict[str, tuple[str, int, str, str]] = dict.fromkeys(["exon", "CDS"], ("", -1, "", ""))
    with opened_text(path) as lines:
        for number, line in enumerate(lines, 1):
            cells = line.split("\t", 8)
            try:
                if len(cells) < 9 or line[-1] != "\n":
                    if line.isspace() or line.startswith(("#", "track ", "browser ")):
                        continue
                    if len(cells) < 9 or cells[8].count('"') % 2:
                        raise ValueError(f"is not whole: {_GTF_LAYOUT}")
                sequence, _, kind, start, end, _, strand, _, attributes = cells
                if kind not in latest or sequence.startswith("#"):
                    continue
                marker, locus, last_sequence, last_strand = latest[kind]
                is_same = marker[-1:] == '"' and attributes.startswith(marker)
                if not is_same or sequence != last_sequence or strand != last_strand:
                    marker, locus = genes.enter(attributes, kind, sequence, strand)
                    latest[kind] = marker, locus, sequence, strand
                if locus >= 0:
                    first, last = _positions(start, end)
                    starts.append(locus * _SPACING + first)
                    ends.append(locus * _SPACING + last)
            except ValueError as error:
                raise ValueError(f"{name_of(path)}, line {number} {error}") from None
    if not genes.ids:
        raise ValueError(f"{name_of(path)} has no exon or CDS lines, so it gives no gene lengths")
    lengths = dict.fromkeys(genes.ids, 0.0)
    covered = _covered(np.frombuffer(starts, np.int64), np.frombuffer(ends, np.int64))
    for (gene, kind, _, _), bases in zip(genes.loci, covered.tolist(), strict=True):
        if kind == "exon" or gene not in genes.with_exons:
            lengths[gene] += bases
    names, entrez_ids = map(list, zip(*genes.ids.values(), strict=True))
    ids = {"gene_id": list(lengths), "gene_name": names, "entrez": entrez_ids}
    return ids, np.array(list(lengths.values()))


def _positions(start: str, end: str) -> tuple[int, int]:
    try:
        first, last = int(start), int(end)
    except ValueError:
        first = last = -1
    if not 0 <= first <= last < _SPACING:
        raise ValueError(f"runs from {start!r} to {end!r}, which are not rising whole numbers")
    return first, last


def _covered(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.float64]:
    """Count the distinct positions of each locus. Both arrays are overwritten."""
    # Pairing the sorted starts with the sorted ends keeps the union as it was.
    starts.sort()
    ends.sort()
    np.maximum(starts[1:], ends[:-1] + 1, out=starts[1:])
    return np.asarray(np.bincount(ends // _SPACING, ends - starts + 1), np.float64)
