"""What read counters (HTSeq, STAR, featureCounts) put in their files besides counts."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from setwise.io.lines import places_matching
from setwise.io.table import Table
from setwise.io.table_cells import composed
from setwise.io.text import STANDARD_INPUT, PathLike, unpacked_path
from setwise.messages import format_list, note

_SUMMARY_ROW = re.compile(
    r" *+(?=[N_GgTtSsna])(N_(?:unmapped|multimapping|noFeature|ambiguous)|(?i:(?:grand )?total|sum)"
    r"|(?:__)?(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)) *\t"
)
_ALIGNMENTS = re.compile(
    r"([._]?Aligned(\.\w+)?\.out)?([._](sorted|markdup|dedup))*\.(bam|sam|cram)$"
)
_COUNT_FILE = re.compile(
    r"([._]?ReadsPerGene\.out|[._](htseq|counts?))*(\.(tab|tsv|txt|csv))?$", re.I
)
# An unstranded library has half its reads on each strand, a stranded one nearly all on one.
_STRANDED_SHARE = 0.8


def is_star(table: Table) -> bool:
    """For a table without a header."""
    return len(table.header) == 4 and table.rows[0].startswith("N_unmapped")


def star_counts(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Choose among STAR's unstranded, forward and reverse columns."""
    forward, reverse = np.nansum(counts[:, 1:], axis=0)
    is_stranded = max(forward, reverse) > _STRANDED_SHARE * (forward + reverse)
    column = (1 if forward > reverse else 2) if is_stranded else 0
    strand = ("unstranded", "forward-strand", "reverse-strand")[column]
    note(f"using STAR's {strand} counts (column {column + 2}), judging by the reads on each strand")
    return counts[:, [column]]


def without_summary_rows(table: Table) -> Table:
    places = places_matching(_SUMMARY_ROW, table.rows)
    found = {i: table.rows[i].partition("\t")[0].strip() for i in places}
    if not found:
        return table
    note(f"summary rows are not genes, and are left out: {format_list(found.values())}")
    return table.keeping_rows([i for i in range(len(table.rows)) if i not in found])


def without_alignment_paths(names: Sequence[str]) -> list[str]:
    """Give "ctl-1" for "aligned/ctl-1.bam" or "ctl-1/Aligned.out.bam", if names stay distinct."""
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
