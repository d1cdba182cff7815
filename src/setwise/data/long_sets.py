"""Gene sets as a table with a row per set and gene, as msigdbr and decoupler give them."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import pandas as pd

from setwise.data.spelling import is_missing, plain_name, without_zero_decimal
from setwise.messages import counted, format_list, note
from setwise.validation import look_alikes

# Patterns of headings, in order of preference.
SET_HEADINGS = (
    r"gsname|(gene)?set(name)?|standardname",
    r"(pathway|term|signature|module|regulon)(name)?s?|(gene)?sets|go(terms?|ids)",
    r"(gs|geneset|set|pathway|term|go)id|go|tf|celltype|cluster",
    r"source",
)
GENE_HEADINGS = (
    r"(gene|hgnc|mgi|target)?symbols?|target(gene)?s?|(external)?genenames?",
    r"(gene|marker|member|feature)s?",
    r"(entrez|ncbi|ensembl)(gene)?(id)?|(gene|feature|probe)id",
)
_SIGN_HEADINGS = (r"mor|sign|direction",)
WEIGHT_HEADINGS = (r"weights?|coef(ficient)?", *_SIGN_HEADINGS)
_DESCRIPTION_HEADINGS = (r"(gs|set|term|pathway)?description",)
_BETWEEN_GENES = re.compile(r"[,;|]|///")
_BETWEEN_SETS = re.compile(r";|,(?!\d+-)")
# After a comma and a space comes prose, unless it is like "GO:0006915" or "HALLMARK_HYPOXIA".
_CODE = re.compile(r"\S*(?:\d{3}|_)\S*")
_DIRECTION = re.compile(
    r"(?P<up>\+|up(.?regulated)?|pos(itive)?|activat(ion|ed))"
    r"|-|dn|down(.?regulated)?|neg(ative)?|repress(ion|ed)|inhibit(ion|ed)",
    re.IGNORECASE,
)

# Set name to its genes, or to each gene's weight.
Members = dict[str, list[str]] | dict[str, dict[str, float]]


def columns_headed(header: Sequence[str], patterns: Sequence[str]) -> list[int]:
    names = list(map(plain_name, header))
    return [i for kind in patterns for i, name in enumerate(names) if re.fullmatch(kind, name)]


def sets_of_frame(frame: pd.DataFrame) -> tuple[Members, dict[str, str]]:
    """Give the sets of a long DataFrame, and their descriptions."""
    name, header = "the table of gene sets", list(map(str, frame.columns))
    sets, genes = columns_headed(header, SET_HEADINGS), columns_headed(header, GENE_HEADINGS)
    if not (sets and genes):
        raise TypeError(
            "a DataFrame of gene sets needs a row per set and gene, in columns headed 'set' and "
            f"'gene' or 'source' and 'target'; it has {format_list(header)}"
        )

    def column(number: int) -> list[str]:
        cells = frame.iloc[:, number]
        pairs = zip(cells.tolist(), cells.isna().tolist(), strict=True)
        return ["NA" if is_gap else str(cell).strip() for cell, is_gap in pairs]

    return sets_of_columns(
        name, header, column, (sets[0], genes[0]), lambda row: f"{name}, row {frame.index[row]}"
    )


def sets_of_columns(
    name: str,
    header: Sequence[str],
    column: Callable[[int], list[str]],
    set_and_gene_columns: tuple[int, int],
    locate: Callable[[int], str],
) -> tuple[Members, dict[str, str]]:
    """Give the sets and their descriptions. `locate(row)` names a row for an error."""
    names, cells = map(column, set_and_gene_columns)
    sets_in = _listed_sets(names, cells, set_and_gene_columns[1] < set_and_gene_columns[0])
    if sets_in:
        note(f"{name} lists several sets for a gene, as in {next(iter(sets_in))!r}")
        # Such a table also has the genes that are in no set.
        names = [set_name or "NA" for set_name in names]
    pairs = enumerate(zip(names, cells, strict=True))
    rows = [row for row, (set_name, cell) in pairs if cell not in ("", "NA") and set_name != "NA"]
    if not rows:
        raise ValueError(f"{name} holds no gene sets: no row has both a set and a gene")
    if nameless := [row for row in rows if not names[row]]:
        raise ValueError(f"{locate(nameless[0])} has no set name; each row needs one")
    genes_in = {cell: _listed_genes(cell) for cell in set(cells)}
    weights = _weights(header, column, rows, locate)
    plain: dict[str, list[str]] = defaultdict(list)
    weighted: dict[str, dict[str, float]] = defaultdict(dict)
    if weights is None:
        for row in rows:
            for set_name in sets_in.get(names[row]) or (names[row],):
                plain[set_name] += genes_in[cells[row]]
    else:
        for row, weight in zip(rows, weights, strict=True):
            for set_name in sets_in.get(names[row]) or (names[row],):
                own = weighted[set_name]
                for gene in genes_in[cells[row]]:
                    if own.setdefault(gene, weight) != weight:
                        raise two_weights_error(locate(row), set_name, gene, own[gene], weight)
    members: Members = plain or weighted
    _warn_of_lookalikes(name, members)
    if n_gaps := len(names) - len(rows):
        note(f"{name}: left out {counted(n_gaps, 'row')} with an empty or NA gene or set")
    descriptions: dict[str, str] = {}
    for number in columns_headed(header, _DESCRIPTION_HEADINGS)[:1]:
        described = zip(names, column(number), strict=True)
        descriptions = {set_name: text for set_name, text in described if not is_missing(text)}
    return members, descriptions


def listed_names(cell: str) -> list[str]:
    return list(filter(None, map(str.strip, _BETWEEN_SETS.split(cell))))


def _listed_sets(
    names: Sequence[str], genes: Sequence[str], genes_lead: bool
) -> dict[str, list[str]]:
    """Split the cells that list a gene's sets. A set's own name can have a comma too."""
    distinct = dict.fromkeys(names)
    marked = [cell for cell in distinct if ";" in cell or "," in cell]
    if not marked or any(map(_BETWEEN_GENES.search, genes)):
        return {}
    has_row_per_gene = genes_lead and len(set(genes)) > 0.9 * len(genes)
    if listing := [cell for cell in marked if ";" in cell]:
        parts = {cell: list(filter(None, map(str.strip, cell.split(";")))) for cell in listing}
    else:
        parts = {cell: listed_names(cell) for cell in marked}
        parts = {
            cell: own
            for cell, own in parts.items()
            if ", " not in cell or all(part in distinct or _CODE.fullmatch(part) for part in own)
        }
    stand_alone = all(part in distinct for own in parts.values() for part in own)
    return (
        {cell: own for cell, own in parts.items() if own} if has_row_per_gene or stand_alone else {}
    )


def _listed_genes(cell: str) -> list[str]:
    genes = filter(None, map(str.strip, _BETWEEN_GENES.split(cell)))
    return list(map(without_zero_decimal, genes))


def _weights(
    header: Sequence[str],
    column: Callable[[int], list[str]],
    rows: Sequence[int],
    locate: Callable[[int], str],
) -> list[float] | None:
    """Weights without a negative one take their signs from a column of directions, if any."""

    def parsed(number: int) -> list[float]:
        cells, parse = column(number), cache(_parse_weight)
        weights = [parse(cells[row]) for row in rows]
        if not all(map(math.isfinite, weights)):
            row = next(row for row in rows if not math.isfinite(parse(cells[row])))
            raise ValueError(
                f"{locate(row)}: {cells[row]!r} in column {header[number]!r} is no weight; write a "
                "finite number, 'up' or 'down', or remove the column"
            )
        return weights

    if not (found := columns_headed(header, WEIGHT_HEADINGS)):
        return None
    weights, directions = parsed(found[0]), columns_headed(header, _SIGN_HEADINGS)
    if directions and found[0] not in directions and min(weights) >= 0:
        return list(map(math.copysign, weights, parsed(directions[0]), strict=True))
    return weights


def _parse_weight(cell: str) -> float:
    """NaN if it is neither a number nor a direction."""
    text = cell.replace("\N{MINUS SIGN}", "-")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        direction = _DIRECTION.fullmatch(text)
        return math.nan if direction is None else 1.0 if direction["up"] else -1.0


def two_weights_error(where: str, name: str, gene: str, first: float, second: float) -> ValueError:
    return ValueError(
        f"{where}: {gene!r} has two weights in the set {name!r}, {first} and {second}; keep one"
    )


def _warn_of_lookalikes(where: str, names: Iterable[str]) -> None:
    """A set "Hypoxia" beside "hypoxia" is mostly a slip, but a regulon of "Myc" may be meant."""
    if alike := look_alikes(names):
        warnings.warn(f"{where} has {format_list(alike)}, which are kept apart", stacklevel=3)
