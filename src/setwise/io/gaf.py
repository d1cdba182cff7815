"""GAF files: on each line a gene, a GO term, and the evidence that joins them."""

from collections import defaultdict
from collections.abc import Collection

from setwise.io.text import PathLike, name_of, opened_text
from setwise.messages import counted

GENE_COLUMNS = {"symbol": 2, "id": 1, "name": 9, "synonym": 10}
EVIDENCE_CODES = (
    *("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP"),
    *("IBA", "IBD", "IKR", "IRD", "ISS", "ISO", "ISA", "ISM", "IGC", "RCA"),
    *("TAS", "NAS", "IC", "ND", "IEA"),
)
_QUALIFIER, _TERM, _EVIDENCE = 3, 4, 6
# Two more are optional, and editors strip the tabs before them.
_N_REQUIRED = 15


def read_gaf(path: PathLike, genes: str, excluded: Collection[str]) -> dict[str, set[str]]:
    """Give each term's own genes, without `NOT` rows and those of `excluded` evidence."""
    name, column = name_of(path), GENE_COLUMNS[genes]
    annotated = defaultdict(set)
    with opened_text(path) as lines:
        for number, line in enumerate(lines, 1):
            if line.startswith(("!", "#")) or line.isspace():
                continue
            cells = line.split("\t", _N_REQUIRED)
            if len(cells) < _N_REQUIRED:
                raise ValueError(
                    f"{name}, line {number} has {counted(len(cells), 'column')}, but a GAF file "
                    f"has {_N_REQUIRED} to 17 between tabs; is it cut short, or another format?"
                )
            is_denied = "NOT" in cells[_QUALIFIER].upper().replace("|", " ").split()
            gene = cells[column].partition("|")[0].strip()
            if gene and not is_denied and cells[_EVIDENCE].strip() not in excluded:
                annotated[cells[_TERM].strip()].add(gene)
    if not annotated:
        raise ValueError(
            f"{name} holds no annotation with a gene {genes} (column {column + 1})"
            + (" and evidence that is not excluded" if excluded else "")
        )
    return annotated
