"""Which columns of a table hold ids, which describe the genes, and which hold values."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from setwise.data.spelling import is_missing, plain_name
from setwise.io.tables.cells import is_id_label, is_word
from setwise.io.tables.table import Table

_LENGTH = re.compile(
    r"(gene|transcript|tx|exon|exonic|median|effective|eff)*(length|width)(bp|kb)?"
    r"(includingutrsandcds)?"
)
# Numbers that describe a gene look like a sample's values, so only the heading tells.
_PROPERTY = re.compile(
    rf"{_LENGTH.pattern}"
    r"|chr|chrom|chromosome(name)?|seqnames?|strand|(gene)?(start|end)(position|pos|bp)"
    r"|gc(content|percent)|percentagegenegccontent|tax(on)?id|(gene)?(bio)?type|description"
)
_ROW_NUMBERS = re.compile(r"|Unnamed: [\d.]+|X(\.\d)?|V1|\.\.\.\d|index|level_0")
_SHORT_INTEGER = re.compile(r"\d{1,18}")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_CHROMOSOME = re.compile(r"chr|chrom|chromosome(name)?|seqnames?")
_TOTAL = re.compile(r"(row|grand)?(total|sum|mean|average)")
_ABOUT_IDS = re.compile(r"gen|probe|entrez|locus|feature|transcript|name|(^|[^a-z])id|id$", re.I)
_NUMBERING = re.compile(r"[\W\d_]+$")


def property_columns(header: Sequence[str]) -> set[int]:
    """The columns whose heading says that they are neither ids nor samples."""
    names = list(map(plain_name, header))
    # Without a chromosome, "start" and "end" may be time points.
    places = ("start", "end", "stop") if any(map(_CHROMOSOME.fullmatch, names)) else ()
    found = {i for i, name in enumerate(names) if name in places or _PROPERTY.fullmatch(name)}
    # By itself, "GC" may be a germinal centre or a gastric cancer.
    return found | {i for i, name in enumerate(names) if name == "gc" and found}


def is_length_label(name: str) -> bool:
    return _LENGTH.fullmatch(plain_name(name)) is not None


def total_columns(names: Sequence[str], values: NDArray[np.float64]) -> list[int]:
    """The columns that sum or average the others. "Total" can also be a sample of total RNA."""
    named = [i for i, name in enumerate(names) if _TOTAL.fullmatch(name.lower().replace(" ", ""))]
    n_others = len(names) - len(named)
    if not named or n_others < 2:
        return []
    sums = np.delete(values, named, axis=1).sum(axis=1)

    def equals(i: int, expected: NDArray[np.float64]) -> bool:
        is_known = ~np.isnan(expected)
        return bool(is_known.any()) and np.allclose(
            values[is_known, i], expected[is_known], 0.01, 0.01
        )

    return [i for i in named if equals(i, sums) or equals(i, sums / n_others)]


def text_columns(table: Table) -> set[int]:
    """The columns of words. A column of numbers with some words is a sample with mistakes."""
    found = set()
    for i in range(len(table.header)):
        if all(map(_PLAIN_NUMBER.fullmatch, table.sampled_column(i, 3))):
            continue
        cells = [cell for cell in table.sampled_column(i) if not is_missing(cell)]
        # A column of remarks can be empty in all the rows sampled.
        if not cells and len(table.header) < 1000:
            cells = [cell for cell in table.column(i) if not is_missing(cell)]
        if any(map(is_word, cells[:3])) and sum(map(is_word, cells)) > 0.9 * len(cells):
            found.add(i)
    return found


def is_label(name: str) -> bool:
    """Whether a heading says that its column holds gene ids, which may be numbers."""
    return "entrez" in name.lower() or (is_id_label(name) and plain_name(name) != "sample")


def label_columns(header: Sequence[str]) -> set[int]:
    return {i for i, name in enumerate(header) if is_label(name)}


def is_row_numbers(cells: Sequence[str]) -> bool:
    """Row numbers would match Entrez ids by chance."""
    if (
        len(cells) < 3
        or cells[0] not in ("0", "1")
        or not all(map(_SHORT_INTEGER.fullmatch, cells))
    ):
        return False
    # Filtering leaves gaps, though fewer than there are between Entrez ids.
    steps = [int(after) - int(before) for before, after in pairwise(cells)]
    return min(steps) > 0 and sum(steps) < 10 * len(steps)


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether they are row numbers without a gap."""
    return is_row_numbers(cells) and int(cells[-1]) - int(cells[0]) == len(cells) - 1


def counting_columns(table: Table) -> set[int]:
    """Each pass through pandas or R can put one more column of row numbers in front."""
    return {
        i
        for i, name in enumerate(table.header[:5])
        if _ROW_NUMBERS.fullmatch(name) and is_row_numbers(table.column(i))
    }


def is_like_a_sample(
    heading: str, cells: Sequence[str], sample_ids: Sequence[str], values: NDArray[np.float64]
) -> bool:
    """Whether the column taken for ids is one more of values, in a table that has no ids."""
    if _ABOUT_IDS.search(heading) or _ROW_NUMBERS.fullmatch(heading):
        return False
    if not all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return False
    stems = {_NUMBERING.sub("", sample) for sample in sample_ids}
    if _NUMBERING.sub("", heading) in stems or not all(map(str.isdecimal, cells)):
        return True
    # Counts repeat, or in a small table are of the other samples' size.
    beside = np.nan_to_num(values[:, 0])
    return bool((beside == np.floor(beside)).all()) and bool(
        len(set(cells)) < 0.9 * len(cells)
        or np.median(list(map(float, cells))) <= 5 * np.median(beside)
    )
