import json
import runpy
from pathlib import Path

import pytest

from setwise.data.gene_sets import Edition
from setwise.knowledge.collections import read_packed

SCRIPTS = Path(__file__).parents[2] / "scripts" / "build_knowledge"
GENES = ["TP53", "ATM", "ATR", "BRCA1", "BRCA2"]
OBO = """format-version: 1.2
data-version: releases/2027-01-01

[Term]
id: GO:0000001
name: response to DNA damage via repair
namespace: biological_process

[Term]
id: GO:0000002
name: nucleus
namespace: cellular_component

[Term]
id: GO:0000003
name: binding
namespace: molecular_function
"""
GAF_ROWS = [
    f"DB\tid\t{gene}\t\tGO:000000{term}\tref\tIDA\t\t{aspect}\t\t\tgene\ttaxon:9606\t2027\tDB\n"
    for gene in GENES
    for term, aspect in enumerate("PCF", 1)
]
FILES = {
    "go-basic.obo": OBO,
    "goa_human.gaf": "!gaf-version: 2.2\n!date-generated: 2027-02-03T01:00\n" + "".join(GAF_ROWS),
    "h.all.v2027.1.Hs.symbols.gmt": "HALLMARK_DNA_REPAIR_VIA_BRCA1_DN\thttps://a.b\tTP53\tAARS\n",
    "m5.go.bp.v2027.1.Mm.symbols.gmt": "GOBP_RESPONSE_TO_DNA_DAMAGE_VIA_REPAIR\thttps://a.b\tAtm\n",
    "wikipathways-20270110-gmt-Homo_sapiens.gmt": (
        "A pathway%WikiPathways_20270110%WP1%Homo sapiens\thttps://a.b\t7157\t999999999\n"
    ),
    "progeny.human.1.36.tsv": "gene\tpathway\tweight\tp.value\n"
    + "".join(f"G{n}X\tp53\t{-n}\t{1 / n}\n" for n in range(1, 601)),
}


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    (tmp_path / "source").mkdir()
    for name, text in FILES.items():
        (tmp_path / "source" / name).write_text(text)

    def run(name):
        (target := tmp_path / name).mkdir()
        runpy.run_path(str(SCRIPTS / "sets.py"))["build"](tmp_path / "source", target)
        return target

    return run


def test_the_publishers_layouts_are_packed(build):
    target = build("packed")

    def read(name):
        return read_packed(target / f"{name}.npz", Edition(name, "", "", "", ""))

    hallmark = read("hallmark.human")
    assert list(hallmark.values()) == [("AARS1", "TP53")]
    assert list(hallmark.descriptions.values()) == ["DNA repair via BRCA1 down"]
    assert read("go-bp.human") == {"GO:0000001": tuple(sorted(GENES))}
    assert read("go-bp.mouse") == {"GO:0000001": ("Atm",)}
    assert read("wikipathways.human") == {"WP1": ("TP53",)}
    assert read("progeny.human").weights_of("p53") == {f"G{n}X": -n for n in range(101, 601)}
    assert json.loads((target / "releases.json").read_text())["go-bp"] == {
        "human": "GO 2027-01-01, annotations 2027-02",
        "mouse": "MSigDB 2027.1",
    }


def test_the_same_files_give_the_same_bytes(build):
    first, second = ({p.name: p.read_bytes() for p in build(name).iterdir()} for name in "ab")
    assert first == second
