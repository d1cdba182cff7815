import json
from io import StringIO

import pandas as pd
import pytest
from command_line import INPUTS, setwise

from setwise import load_gene_sets, read_gmt
from setwise.cli.demo import DATA
from setwise.knowledge.collections import COLLECTIONS

AIRWAY = (
    f"{DATA}/airway-counts.tsv.gz --samples {DATA}/airway-samples.tsv "
    "--contrast treatment dexamethasone untreated"
)


def found(flags):
    return pd.read_csv(StringIO(setwise(f"sets {flags}").out), sep="\t", index_col=0)


def test_the_list_has_size_licence_and_release():
    _, *lines = setwise("sets --species mouse").out.splitlines()
    for line, (name, about) in zip(lines, COLLECTIONS.items(), strict=True):
        assert line.split()[:2] == [name, f"{len(load_gene_sets(name, 'mouse')):,}"]
        assert about.licence in line
        assert line.endswith(about.editions.get("mouse", "through orthologs"))


def test_titles_are_searched_by_words():
    table = found("--search 'Glucocorticoid cellular'")
    assert table.loc["GO:0071385", "collection"] == "go-bp"
    assert table["title"].str.contains("glucocorticoid").all()


@pytest.mark.parametrize("gene", ["TP53", "tp53", "7157", "ENSG00000141510"])
def test_a_gene_is_found_by_any_id(gene):
    holding = [name for name, genes in load_gene_sets("hallmark").items() if "TP53" in genes]
    assert found(f"hallmark --search {gene}").index.tolist() == holding


@pytest.mark.parametrize("name", ["hallmark", "progeny"])
def test_an_export_reads_back(name, tmp_path):
    assert setwise(f"sets {name} --species mouse -o {tmp_path}/sets.gmt").code == 0
    read, sets = read_gmt(tmp_path / "sets.gmt"), load_gene_sets(name, "mouse")
    assert read.descriptions == sets.descriptions
    assert all(read.weights_of(own) == sets.weights_of(own) for own in sets)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("kegg", "must be one of 'hallmark'"),
        ("--search nothing-of-the-kind", "no human set has"),
        ("hallmark --min-size 300", "that many genes"),
        ("-o sets.gmt", "name the collection"),
        ("hallmark -o sets.xlsx", "end in .gmt"),
    ],
)
def test_bad_requests(flags, cause):
    assert cause in setwise(f"sets {flags}").error


def test_a_run_keeps_its_format_and_names_the_release(tmp_path):
    report = tmp_path / "report.html"
    assert setwise(f"compare {AIRWAY} --sets hallmark -o {tmp_path} --report {report}").code == 0
    written = json.loads((tmp_path / "run.json").read_text())
    kept = json.loads((INPUTS / "run-format-2.json").read_text())
    assert written.keys() >= kept.keys()
    assert written["format_version"] == kept["format_version"]
    (result,), (kept_result,) = written["results"], kept["results"]
    assert result.keys() >= kept_result.keys()
    (edition,) = result["collections"]
    assert edition.keys() == kept_result["collections"][0].keys()
    assert edition["release"] == COLLECTIONS["hallmark"].release
    page = report.read_text(encoding="utf-8")
    assert f"release {edition['release']} ({edition['citation']})" in page
    assert "TNFA signaling via NFKB" in page


def test_a_folder_of_format_2_is_cleared_of_its_own_files(tmp_path):
    (tmp_path / "run.json").write_bytes((INPUTS / "run-format-2.json").read_bytes())
    (tmp_path / "volcano.png").touch()
    assert setwise(f"project {AIRWAY} --sets go-bp --details 0 -o {tmp_path}").code == 0
    assert not (tmp_path / "volcano.png").exists()
    (result,) = json.loads((tmp_path / "run.json").read_text())["results"]
    assert [edition["name"] for edition in result["collections"]] == ["go-bp"]
