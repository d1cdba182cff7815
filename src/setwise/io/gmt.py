"""GMT files: on each line a set's name, its description and its genes, between tabs."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from setwise.data.gene_sets import GeneSets, as_gene_sets
from setwise.data.long_sets import two_weights_error
from setwise.data.spelling import is_missing
from setwise.io.atomic import write_atomically
from setwise.io.tables.cells import as_cell, tidied
from setwise.io.text import PathLike, format_suffix, name_of, read_lines
from setwise.messages import format_list, note

_LAYOUT = "a GMT file has a line per set: its name, a description and its genes, between tabs"
_WEIGHT = re.compile(r" ?[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity|nan))")
_ALL_WEIGHTED = re.compile(r"(?:[^\t,]++,-?\d++(?:\.\d++)?+\t)++")
_PROSE = re.compile(r".*[\s:/].*|[A-Z]?[a-z]{6,}|(?i:kegg|reactome|hallmark|custom|go|bp|mf|cc)")


class _Row(NamedTuple):
    line: int
    name: str
    second: str
    rest: list[str]
    has_commas: bool


def read_gmt(path: PathLike, *, descriptions: bool | None = None) -> GeneSets:
    """Read gene sets from a GMT file, plain or ending in .gz, .bz2, .xz or .zst.

    A repeated gene is kept once, as is a set repeated with the same genes. Weights, as in
    "TP53,1.0", are kept; a gene without one weighs 1.

    Args:
        path: A UTF-8 file, or "-" for standard input.
        descriptions: Whether the second field of a line is a description or the first gene.
            By default the file's own genes decide.

    Returns:
        The sets, in the file's order.

    Raises:
        ValueError: The file is not GMT, gives one name to different sets, or has a weight
            that is no finite number.

    Example:
        >>> setwise.write_gmt(sets, "sets.gmt")
        >>> list(setwise.read_gmt("sets.gmt"))
        ['RAISED', 'B', 'C', 'D']
    """
    name = name_of(path)
    if format_suffix(path) == ".gmx":
        raise ValueError(f"{name} has a column per set (GMX), which read_gene_sets() reads")
    return gmt_sets(name, enumerate(read_lines(path), 1), descriptions)


def gmt_sets(
    name: str,
    numbered: Iterable[tuple[int, str]],
    descriptions: bool | None = None,
    unit: str = "line",
) -> GeneSets:
    """`unit` is what messages call a line. A GMX file's columns come here as lines."""
    rows = _rows(name, numbered, unit)
    _refuse_other_layouts(name, rows, unit)
    if descriptions is None:
        is_gene = _which_seconds_are_genes(name, rows)
    else:
        is_gene = [not descriptions] * len(rows)
    sets: dict[str, list[str] | dict[str, float]] = {}
    described, lines = {}, {}
    for row, starts_early in zip(rows, is_gene, strict=True):
        cells = [row.second, *row.rest] if starts_early and row.second else row.rest
        where = f"{name}, {unit} {row.line}"
        genes = _with_weights(where, row.name, cells) if row.has_commas else cells
        if row.name not in sets:
            sets[row.name], lines[row.name] = genes, row.line
            described[row.name] = "" if starts_early or is_missing(row.second) else row.second
        elif _as_weighted(genes) != _as_weighted(sets[row.name]):
            raise ValueError(
                f"{name}: {unit}s {lines[row.name]} and {row.line} give the name {row.name!r} to "
                "different sets; rename or remove one"
            )
    return GeneSets(sets, described, name)


def _with_weights(where: str, set_name: str, cells: list[str]) -> list[str] | dict[str, float]:
    """In a set without any weight, a comma is part of the id."""
    # The usual line is split in one go, which is several times as fast.
    if _ALL_WEIGHTED.fullmatch(line := "\t".join(cells) + "\t"):
        parts = line[:-1].replace(",", "\t").split("\t")
        usual = dict(zip(parts[::2], map(float, parts[1::2]), strict=True))
        if len(usual) == len(cells) and math.isfinite(sum(usual.values())):
            return usual
    split = list(map(_gene_and_weight, cells))
    if all(weight is None for _, weight in split):
        return cells
    weights: dict[str, float] = {}
    for cell, (gene, weight) in zip(cells, split, strict=True):
        if weight is None:
            weight = math.nan if "," in cell else 1.0
        if not math.isfinite(weight):
            raise ValueError(f"{where}: {cell!r} needs a finite weight, as in 'TP53,1.5'")
        if weights.setdefault(gene, weight) != weight:
            raise two_weights_error(where, set_name, gene, weights[gene], weight)
    return weights


def _gene_and_weight(cell: str) -> tuple[str, float | None]:
    gene, _, weight = cell.rpartition(",")
    return (gene, float(weight)) if gene and _WEIGHT.fullmatch(weight) else (cell, None)


def _as_weighted(genes: list[str] | dict[str, float]) -> dict[str, float]:
    return genes if isinstance(genes, dict) else dict.fromkeys(genes, 1.0)


def _rows(name: str, numbered: Iterable[tuple[int, str]], unit: str) -> list[_Row]:
    rows = []
    for number, line in numbered:
        if not line.strip() or (line.startswith("#") and "\t" not in line.rstrip()):
            continue
        first, second, rest = [*line.split("\t", 2), "", ""][:3]
        if unit == "line" and "\t" not in line and re.search(r"[\s,;]", line.strip()):
            raise ValueError(f"{name}, line {number} has no tab; {_LAYOUT}")
        genes = rest.split("\t")
        if _needs_tidying(rest):
            genes = list(map(_unquoted, genes))
        has_commas = "," in second or "," in rest
        genes = list(filter(None, genes))
        rows.append(_Row(number, _unquoted(first), _unquoted(second), genes, has_commas))
    return rows


def _needs_tidying(genes: str) -> bool:
    """Spaces other than " " are not printable. A regular expression takes five times as long."""
    return any(mark in genes for mark in "\"' ") or not genes.replace("\t", "").isprintable()


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return tidied(cell[1:-1].replace('""', '"') if is_quoted else cell)


def _refuse_other_layouts(name: str, rows: Sequence[_Row], unit: str) -> None:
    if not any(row.second or row.rest for row in rows):
        raise ValueError(f"{name} holds no gene sets; {_LAYOUT}")
    if len(rows) > 1 and rows[1].name == rows[1].second == "na":
        raise ValueError(f"{name} has a column per set (GMX); end its name in .gmx")
    if len(rows) > 3 and 2 * len({row.name for row in rows}) < len(rows):
        raise ValueError(f"{name} seems to have a line per gene; end its name in .tsv")
    if nameless := [row.line for row in rows if not row.name]:
        raise ValueError(f"{name}, {unit} {nameless[0]} has no set name")


def is_description(cell: str) -> bool:
    """Whether it is plainly no gene."""
    return is_missing(cell) or _PROSE.fullmatch(cell) is not None


def _which_seconds_are_genes(name: str, rows: Sequence[_Row]) -> list[bool]:
    """In doubt take a gene: a stray word matches nothing, but a lost gene changes a score."""
    seconds = [_gene_and_weight(row.second)[0] for row in rows]
    unclear = [
        not (second == row.name or is_description(second))
        for second, row in zip(seconds, rows, strict=True)
    ]
    if not any(unclear):
        return unclear
    cells = set[str]().union(*(row.rest for row in rows))
    genes = {_gene_and_weight(cell)[0] for cell in cells}
    shapes = set(map(_shape, genes))
    recurs = [is_open and second in genes for is_open, second in zip(unclear, seconds, strict=True)]
    n_alike = sum(
        is_open and (not genes or _shape(second) in shapes)
        for is_open, second in zip(unclear, seconds, strict=True)
    )
    is_one_label = len(rows) > 2 and len(set(seconds)) == 1 and not any(recurs)
    if 2 * n_alike < len(rows) or is_one_label:
        is_gene = recurs
    elif any(recurs):
        note(f"{name} has no descriptions, so the second field of each set is taken as a gene")
        return [not is_missing(second) for second in seconds]
    else:
        is_gene = unclear
    if any(is_gene):
        taken = format_list(second for second, is_ in zip(seconds, is_gene, strict=True) if is_)
        warnings.warn(
            f"{name} has ids where descriptions belong, which are taken as genes: {taken}; "
            "if they are descriptions, replace them by 'na'",
            stacklevel=3,
        )
    return is_gene


def _shape(gene: str) -> tuple[bool, bool, bool]:
    """Enough to tell "TP53" and "Trp53" from "stress" and "set_1"."""
    return gene[0].isdigit(), gene.islower(), "_" in gene


def write_gmt(gene_sets: Mapping[str, Iterable[str]] | pd.DataFrame, path: PathLike) -> None:
    """Write a GMT file atomically, compressed if its name ends in .gz, .bz2, .xz or .zst.

    A set without a description gets "na", and weights are written as in "TP53,1.5". A name that a
    spreadsheet would run as a formula gets a quote before it, which `read_gmt` removes.

    Args:
        gene_sets: A `GeneSets`, or anything that it takes.
        path: The file to write.

    Raises:
        ValueError: A name or an id is empty, or holds a tab or a line break.

    Example:
        >>> setwise.write_gmt({"P53": ["TP53", "MDM2"]}, "p53.gmt")
    """
    sets = as_gene_sets(gene_sets)
    names = [*sets, *sets.vocabulary]
    if unfit := [name for name in names if not name.strip() or re.search(r"[\t\r\n\0]", name)]:
        raise ValueError(
            f"GMT cannot hold an empty name, a tab or a line break: {format_list(unfit)}"
        )
    fields = {name: as_cell(name) for name in names}

    def line(name: str) -> bytes:
        description = as_cell(" ".join(sets.descriptions[name].split())) or "na"
        if sets.weights is None:
            genes = list(map(fields.__getitem__, sets[name]))
        else:
            genes = [as_cell(f"{gene},{weight}") for gene, weight in sets.weights_of(name).items()]
        return "\t".join([fields[name], description, *genes]).encode() + b"\n"

    write_atomically({path: map(line, sets)})
