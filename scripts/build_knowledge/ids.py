"""Pack the tables of gene ids, orthologs and lengths: a small file for each question.

The source folder holds, plain or gzipped:

- human ids: HGNC's `hgnc_complete_set.txt`, or its columns as `hgnc.DATE.tsv`;
- mouse ids: MGI's `MRK_List2.rpt` and `MGI_Gene_Model_Coord.rpt`, or `mgi.DATE.tsv`;
- orthologs: MGI's `HOM_MouseHumanSequence.rpt`, or `orthologs.*.tsv`;
- lengths: `lengths.SPECIES.*.tsv`, with the columns `entrez_id`, `symbol` and `length`.

HGNC lists only a gene's present Ensembl id. `replaced-ensembl-ids.tsv` beside this script adds the
GRCh37 ids of genes that have since got another, by their Entrez ids in org.Hs.eg.db 3.16.
"""

import csv
import gzip
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from setwise.data.spelling import is_missing


def build(source_folder: Path, target_folder: Path) -> None:
    source, target = Path(source_folder), Path(target_folder)
    target.mkdir(parents=True, exist_ok=True)
    genes = {"human": _human_genes(source), "mouse": _mouse_genes(source)}
    by_entrez = {}
    for species, table in genes.items():
        _write(target / f"{species}.symbols.tsv.gz", sorted(set(table["symbol"])))
        lookups = {kind: _lookup(table, kind) for kind in table.columns.drop(["symbol", "id"])}
        for kind, lookup in lookups.items():
            _write_pairs(target / f"{species}.{kind}.tsv.gz", lookup)
        by_entrez[species] = lookups["entrez"]
        lengths = _read(source, f"lengths.{species}.*")
        lengths = lengths.assign(
            symbol=_current(lengths["entrez_id"], lengths["symbol"], by_entrez[species], table),
            length=lengths["length"].astype(int),
        )
        longest = lengths[lengths["symbol"] != ""].groupby("symbol")["length"].max()
        _write_pairs(target / f"{species}.lengths.tsv.gz", longest)

    pairs = _orthologs(source)
    human = _current(
        pairs["human_entrez"], pairs["human_symbol"], by_entrez["human"], genes["human"]
    )
    mouse = pairs["mgi_id"].map(genes["mouse"].set_index("id")["symbol"]).fillna("")
    named = pd.Series(mouse.to_numpy(), human)
    named = named[(named != "") & (named.index != "")].sort_index()
    is_shared = named.duplicated(keep=False) | named.index.duplicated(keep=False)
    _write_pairs(target / "orthologs.tsv.gz", named[~is_shared])


def _read(folder: Path, pattern: str) -> pd.DataFrame:
    """Read the file that comes last by name, which is the newest if names hold dates."""
    if not (paths := sorted(folder.glob(pattern))):
        raise FileNotFoundError(f"{folder} has no file named like {pattern}")
    # HGNC quotes its lists. In MGI's reports a quotation mark is part of a name.
    quoting = csv.QUOTE_MINIMAL if pattern.startswith("hgnc") else csv.QUOTE_NONE
    return pd.read_csv(
        paths[-1], sep="\t", dtype=str, na_filter=False, index_col=False, quoting=quoting
    )


def _columns(table: pd.DataFrame, **headings: str) -> pd.DataFrame:
    return pd.DataFrame({name: table[heading] for name, heading in headings.items()})


def _human_genes(source: Path) -> pd.DataFrame:
    """Aliases are not used: they were never approved, and papers use one for several genes."""
    table = _read(source, "hgnc*")
    replaced = _read(Path(__file__).parent, "replaced-ensembl-ids.tsv")
    replaced = replaced[~replaced["ensembl_gene_id"].isin(table["ensembl_gene_id"])]
    earlier = table["entrez_id"].map(replaced.set_index("entrez_id")["ensembl_gene_id"])
    table["ensembl_gene_id"] += "|" + earlier.fillna("")
    return _columns(
        table[table["status"] == "Approved"] if "status" in table else table,
        id="hgnc_id",
        symbol="symbol",
        previous="prev_symbol",
        ensembl="ensembl_gene_id",
        entrez="entrez_id",
        uniprot="uniprot_ids",
    )


def _mouse_genes(source: Path) -> pd.DataFrame:
    """MGI lists a gene's previous symbols among its synonyms, so those have to serve."""
    if not any(source.glob("MRK_List2.rpt*")):
        return _columns(
            _read(source, "mgi.*"),
            id="mgi_id",
            symbol="symbol",
            previous="alias_symbol",
            ensembl="ensembl_gene_id",
            entrez="entrez_id",
        )
    markers = _read(source, "MRK_List2.rpt*")
    genes = _columns(
        markers[markers["Marker Type"].isin(["Gene", "Pseudogene"])],
        id="MGI Accession ID",
        symbol="Marker Symbol",
        previous="Marker Synonyms (pipe-separated)",
    )
    models = _columns(
        _read(source, "MGI_Gene_Model_Coord.rpt*").replace("null", ""),
        id="1. MGI accession id",
        ensembl="11. Ensembl gene id",
        entrez="6. Entrez gene id",
    )
    return genes.merge(models.groupby("id").agg("|".join), "left", "id").fillna("")


def _orthologs(source: Path) -> pd.DataFrame:
    """Give `human_symbol`, `human_entrez` and `mgi_id` of the one-to-one pairs."""
    if not any(source.glob("HOM_MouseHumanSequence.rpt*")):
        return _read(source, "orthologs.*").query("one_to_one == '1'")
    table = _read(source, "HOM_MouseHumanSequence.rpt*").set_index("DB Class Key")
    human, mouse = (table[table["NCBI Taxon ID"] == taxon] for taxon in ("9606", "10090"))
    pairs = _columns(human, human_symbol="Symbol", human_entrez="EntrezGene ID")
    pairs = pairs.join(_columns(mouse, mgi_id="Mouse MGI ID"), how="inner").drop_duplicates()
    is_shared = pairs["mgi_id"].duplicated(keep=False) | pairs.duplicated("human_entrez", False)
    return pairs[~is_shared].reset_index(drop=True)


def _lookup(genes: pd.DataFrame, kind: str) -> pd.Series:
    """From an id to its gene's symbol, or to "" if it names several genes."""
    pairs = genes.assign(key=genes[kind].str.split("|")).explode("key")[["key", "symbol"]]
    pairs = pairs[pairs["key"].str.fullmatch(r"\S+") & ~pairs["key"].isin(genes["symbol"])]
    if kind == "previous":
        # XK was once called NA, which in a table means that a gene has no name.
        pairs = pairs[~pairs["key"].str.isdecimal() & ~pairs["key"].map(is_missing)]
    pairs = pairs.drop_duplicates()
    pairs.loc[pairs["key"].duplicated(keep=False).to_numpy(), "symbol"] = ""
    # In this order the file packs smallest.
    return pairs.drop_duplicates().sort_values(["symbol", "key"]).set_index("key")["symbol"]


def _current(
    entrez_ids: pd.Series, symbols: pd.Series, by_entrez: pd.Series, genes: pd.DataFrame
) -> pd.Series:
    return entrez_ids.map(by_entrez).fillna(symbols.where(symbols.isin(genes["symbol"]), ""))


def _write_pairs(path: Path, pairs: pd.Series) -> None:
    _write(path, (f"{key}\t{value}" for key, value in pairs.items()))


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode(), mtime=0))
