import gzip
import runpy
from pathlib import Path

import numpy as np
import pytest

from setwise.knowledge.gene_ids import current_symbols, gene_lengths, orthologs, species_of, symbols


@pytest.mark.parametrize(
    ("species", "symbol", "ids"),
    [
        ("human", "TP53", ["TP53", "ENSG00000141510", "ENSG00000141510.18", "7157", "P04637-2"]),
        ("human", "NUCLEOLIN", ["NCL", "4691", "P19338"]),
        ("human", "MYH16", ["ENSG00000293560", "ENSG00000002079"]),
        ("mouse", "Ccn2", ["Ctgf", "ENSMUSG00000019997.5", "14219"]),
        # Once two genes' symbol; an alias; a placeholder; a copy on Y; another species.
        ("human", None, ["QARS", "p53", "NA", "ENSG00000182378.14_PAR_Y", "Trp53", "22059", ""]),
    ],
)
def test_ids_give_the_current_symbol(species, symbol, ids):
    assert current_symbols(ids, species) == [symbol] * len(ids)


@pytest.mark.parametrize("species", ["human", "mouse"])
def test_a_current_symbol_is_never_renamed(species):
    every = sorted(symbols(species))
    assert current_symbols(every, species) == every
    assert set(gene_lengths(species).index) <= symbols(species)


def test_orthologs_are_one_to_one_and_current():
    there, back = orthologs("human", "mouse"), orthologs("mouse", "human")
    assert there["TP53"] == "Trp53"
    assert {mouse: human for human, mouse in there.items()} == back
    assert set(there) <= symbols("human") and set(back) <= symbols("mouse")


@pytest.mark.parametrize(
    ("ids", "species"),
    [
        ("TP53 ACTB C3", "human"),
        ("Trp53 Actb C3", "mouse"),
        ("7157 60 1956 4609", "human"),
        ("22059 11461 13649 17869", "mouse"),
        ("P04637 P60709", "human"),
        ("ENSMUSG00000059552.3", "mouse"),
        ("ENSRNOG00000010756", "rat"),
        ("Actb Gapdh Myc Egfr Tp53 RT1-A1", "rat"),
        ("ENSDARG00000035559", "zebrafish"),
        ("tp53 actb1 myca egfra gapdh sox2", None),
        ("TP53 ACTB ENSSSCG00000017950", "another species"),
        ("1000_at 1001_at", None),
        ("", None),
    ],
)
def test_species(ids, species):
    assert species_of(ids.split()) == species


@pytest.mark.parametrize("first", [0, 1, 11_000, 7_892_501])
@pytest.mark.parametrize("n", [100, 1000, 20_000])
def test_numbered_rows_are_no_entrez_ids(first, n):
    numbers = np.arange(first, first + n)
    assert species_of(map(str, numbers)) is None
    assert species_of(map(str, np.random.default_rng(0).choice(numbers, n // 2, False))) is None


def test_the_tables_are_built_from_the_publishers_layouts(tmp_path):
    files = {
        "hgnc_complete_set.txt": [
            "hgnc_id;symbol;status;prev_symbol;ensembl_gene_id;entrez_id;uniprot_ids",
            'HGNC:1;AA;Approved;"OLD|BOTH|BB";ENSG01;1;P00001',
            "HGNC:2;BB;Approved;BOTH;ENSG02;2;",
        ],
        "MRK_List2.rpt": [
            "MGI Accession ID;Marker Symbol;Marker Type;Marker Synonyms (pipe-separated)",
            "MGI:1;Aa;Gene;Old",
            "MGI:2;Bb1;Gene;",
            "MGI:3;Bb2;Gene;",
        ],
        "MGI_Gene_Model_Coord.rpt": [
            "1. MGI accession id;6. Entrez gene id;11. Ensembl gene id",
            "MGI:1;11;ENSMUSG01;",
            "MGI:2;12;null;",
        ],
        "HOM_MouseHumanSequence.rpt": [
            "DB Class Key;NCBI Taxon ID;Symbol;EntrezGene ID;Mouse MGI ID",
            "1;10090;Aa;11;MGI:1",
            "1;9606;OLD;1;",
            "2;10090;Bb1;12;MGI:2",
            "2;9606;BB;2;",
            "3;10090;Bb2;13;MGI:3",
            "3;9606;BB;2;",
        ],
        "lengths.human.x.tsv": ["entrez_id;symbol;length", "1;OLD;500"],
        "lengths.mouse.x.tsv": ["entrez_id;symbol;length", "13;Bb2;700"],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines).replace(";", "\t"))
    script = Path(__file__).parents[2] / "scripts" / "build_knowledge" / "ids.py"
    runpy.run_path(str(script))["build"](tmp_path, tmp_path / "out")
    expected = {
        "human.previous": "BOTH\t\nOLD\tAA\n",
        "human.lengths": "AA\t500\n",
        "mouse.ensembl": "ENSMUSG01\tAa\n",
        "mouse.lengths": "Bb2\t700\n",
        "orthologs": "AA\tAa\n",
    }
    for name, text in expected.items():
        assert gzip.decompress((tmp_path / "out" / f"{name}.tsv.gz").read_bytes()).decode() == text
