import gzip

import numpy as np
import pytest

from setwise import read_go

OBO = r"""format-version: 1.2
data-version: releases/2024-01-17

[Term]
id: GO:1
name: root
namespace: biological_process

[Term]
id: GO:2
name: child \{of\} root ! a remark
namespace: biological_process
alt_id: GO:20
is_a: GO:1 ! root

[Term]
id: GO:3
name: part
namespace: biological_process
relationship: part_of GO:2 {source="x"} ! child

[Term]
id: GO:4
name: regulator
namespace: biological_process
is_a: GO:1
relationship: regulates GO:2
relationship: has_part GO:3

[Term]
id: GO:5
name: obsolete once
is_obsolete: true
replaced_by: GO:6

[Term]
id: GO:6
name: obsolete twice
is_obsolete: true
replaced_by: GO:3

[Term]
id: GO:7
name: obsolete for good
is_obsolete: true
consider: GO:2

[Term]
id: GO:8
name: binding
namespace: molecular_function

[Typedef]
id: part_of
name: part of
is_a: overlaps
"""


def row(gene, term, qualifier="involved_in", evidence="IDA"):
    cells = ["DB", f"P_{gene}", gene, qualifier, term, "PMID:1", evidence, "", "P", f"{gene} name"]
    return "\t".join([*cells, f"Y{gene}|other", "protein", "taxon:1", "20240101", "DB", "", "\n"])


GAF = "!gaf-version: 2.2\n" + "".join(
    [
        row("A", "GO:3"),
        row("A", "GO:2", ""),
        row("B", "GO:20", evidence="IEA"),
        row("C", "GO:4"),
        row("D", "GO:5"),
        row("E", "GO:7"),
        row("F", "GO:3", "NOT|involved_in"),
        row("G", "GO:3", "NOT"),
        row("NA", "GO:8", "enables"),
    ]
)
SETS = {
    "GO:1": ("A", "B", "C", "D"),
    "GO:2": ("A", "B", "D"),
    "GO:3": ("A", "D"),
    "GO:4": ("C",),
    "GO:8": ("NA",),
}


@pytest.fixture
def read(tmp_path):
    def read(obo=OBO, gaf=GAF, **options):
        (tmp_path / "go.obo").write_bytes(obo.encode())
        (tmp_path / "genes.gaf.gz").write_bytes(gzip.compress(gaf.encode()))
        return read_go(tmp_path / "go.obo", tmp_path / "genes.gaf.gz", **options)

    return read


def test_genes_pass_up_over_is_a_and_part_of_only(read):
    sets = read()
    assert list(sets.items()) == list(SETS.items())
    assert sets.descriptions["GO:2"] == "child {of} root"
    assert sets.source.startswith("Gene Ontology 2024-01-17, ")


def test_windows_line_ends_and_stripped_tabs(read):
    assert dict(read(OBO.replace("\n", "\r\n"), GAF.replace("\t\t\n", "\r\n"))) == SETS


def test_options(read):
    assert list(read(aspect="MF")) == ["GO:8"]
    assert read(exclude_evidence=["IEA"])["GO:2"] == ("A", "D")
    assert read(exclude_evidence="IDA")["GO:1"] == ("B",)
    for genes, name in {"id": "P_C", "name": "C name", "synonym": "YC"}.items():
        assert read(genes=genes)["GO:4"] == (name,)


def test_terms_newer_than_the_ontology_get_a_warning(read):
    with pytest.warns(UserWarning, match="lacks 1 of the 8 terms .* 'GO:99'"):
        assert dict(read(gaf=GAF + row("Z", "GO:99"))) == SETS


@pytest.mark.parametrize("seed", range(5))
def test_a_random_ontology_meets_a_walk_from_each_annotation(read, seed):
    rng = np.random.default_rng(seed)
    parents = {0: [], **{i: rng.integers(0, i, 2).tolist() for i in range(1, 40)}}
    obo = "".join(
        f"[Term]\nid: T:{i}\nname: t\n" + "".join(f"is_a: T:{up}\n" for up in parents[i])
        for i in rng.permutation(40)
    )
    pairs = rng.integers(0, 40, (60, 2)).tolist()
    expected = {}
    for gene, term in pairs:
        waiting = [term]
        while waiting:
            expected.setdefault(f"T:{waiting[-1]}", set()).add(f"g{gene}")
            waiting += parents[waiting.pop()]
    sets = read(obo, "".join(row(f"g{gene}", f"T:{term}") for gene, term in pairs))
    assert dict(sets) == {term: tuple(sorted(genes)) for term, genes in expected.items()}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"obo": OBO.replace("name: root", "name: root\nis_a: GO:3")}, "cycle .* 'GO:2'"),
        ({"obo": OBO[: OBO.index("name: part")]}, "line 16 lacks its id or name"),
        ({"obo": OBO[: OBO.index("2 {source")]}, "does not define 'GO:'.* cut short"),
        ({"obo": OBO + OBO}, "GO:1 a second time"),
        ({"obo": GAF}, "should be an OBO file"),
        ({"gaf": GAF[:-30]}, "line 10 has 12 columns.* cut short"),
        ({"gaf": OBO}, "line 1 has 1 column"),
        ({"gaf": "!gaf-version: 2.1\n"}, "no annotation"),
        ({"gaf": row("A", "HP:1")}, "lacks 1 of the 1 term"),
        ({"aspect": "CC"}, "no gene to any cellular_component term"),
        ({"aspect": "process"}, "aspect must be one of"),
        ({"genes": "entrez"}, "genes must be one of"),
        ({"exclude_evidence": ["IAE"]}, "not 'IAE'"),
    ],
)
def test_bad_files_and_options_are_refused(read, arguments, words):
    with pytest.raises(ValueError, match=words):
        read(**arguments)
