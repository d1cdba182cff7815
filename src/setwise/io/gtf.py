"""GTF files: the bases that each gene's exons cover, and the gene's ids."""

import re
from array import array
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from setwise.io.text import PathLike, name_of, opened_text

_VALUE = r' +(?:"([^"]*)"|([^\s";]+))'
_GENE_ID = re.compile(rf"(?:^|;)\s*gene_id{_VALUE}")
# RefSeq calls the name "gene".
_GENE_NAME = re.compile(rf"(?:^|;)\s*(?:gene_name|gene|gene_symbol){_VALUE}")
_ENTREZ = re.compile(r'"GeneID:(\d+)"')
_LAYOUT = "a GTF file has 9 columns between tabs; is it cut short, or another format?"
# Laid this far apart on one line, stretches of different genes never overlap.
_SPACING = 2**36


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


def read_gtf_lengths(path: PathLike) -> tuple[dict[str, list[str]], NDArray[np.float64]]:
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
                        raise ValueError(f"is not whole: {_LAYOUT}")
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
