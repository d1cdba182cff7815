"""Any kind of id finds the same genes, in every workflow."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import setwise as run
from pandas.testing import assert_frame_equal
from reference_data import DATA, read_table

import setwise
from setwise.knowledge import gene_ids as tables
from setwise.knowledge.collections import load_gene_sets
from setwise.preprocess.loading import load
from setwise.preprocess.resolving import with_outdated_found

SAMPLES, CONTRAST = DATA / "airway/samples.tsv", ("treatment", "dexamethasone", "untreated")
HALLMARK = load_gene_sets("hallmark")
OWN = {name: HALLMARK[name] for name in list(HALLMARK)[:5]}


def ids_of(kind, species="human"):
    return {symbol: id_ for id_, symbol in tables._table(species, kind).items() if symbol}


@pytest.fixture(scope="module")
def counts():
    """Airway, genes x samples, by current symbol: the genes that have each kind of id."""
    table = read_table("airway/counts.tsv")
    table.index = tables.current_symbols(table.index, "human")
    return table[table.index.isin(ids_of("entrez")) & (table.sum(axis=1) > 100)]


@pytest.fixture(scope="module")
def mouse(counts):
    pairs = tables.orthologs("human", "mouse")
    return counts[counts.index.isin(pairs)].rename(pairs)


def scores(data, sets="hallmark", **options):
    return setwise.score(data, sets, **options).to_frame()


def written(table, path):
    table.to_csv(path, sep="\t", index_label="gene")
    return path


@pytest.mark.parametrize("kind", ["ensembl", "entrez", "previous", "uniprot"])
def test_every_kind_of_id_gives_the_same_scores(counts, kind, tmp_path):
    renamed = counts.rename(ids_of(kind))
    assert (renamed.index != counts.index).mean() > 0.3
    for data in renamed, renamed.T, written(renamed, tmp_path / "counts.tsv"):
        assert_frame_equal(scores(data), scores(counts), check_exact=True)
    if kind != "previous":
        assert_frame_equal(scores(renamed, OWN), scores(counts, OWN), check_exact=True)


def test_the_whole_study_from_the_shell(tmp_path):
    done = run(
        f"compare {DATA}/airway/counts.tsv.gz --sets hallmark --samples {SAMPLES} "
        "--design '~ cell_line + treatment' "
        f"--contrast {' '.join(CONTRAST)} -o {tmp_path}/out"
    )
    assert "the genes are human" in done.err and "Ensembl ids to current symbols" in done.err
    best = read_table(tmp_path / "out/tests.tsv").iloc[0]
    assert best.name == "HALLMARK_ADIPOGENESIS" and best["effect"] > 0


def test_what_is_not_guessed_stays_in_the_ranking(counts):
    data = counts.rename({"QARS1": "QARS", "TSPAN6": "CTGF", "NUCLEOLIN": "NCL"})
    sets = {"three": ["QARS1", "CCN2", "NUCLEOLIN"]}
    result = setwise.score(data, sets, genes="human", min_size=1)
    assert result.gene_sets["three"] == ("CCN2", "NUCLEOLIN")
    assert "name several genes are not mapped: 'QARS'" in "\n".join(result.notes)
    same = scores(counts, {"three": ["CCN2", "NUCLEOLIN"]})
    assert_frame_equal(result.to_frame(), same, check_exact=True)


def test_one_kind_matches_exactly_and_loads_no_table(counts, monkeypatch):
    data, sets = counts.rename({"CCN2": "CTGF"}), {"set": ["CCN2", "TP53", "MYC"]}
    assert "--genes human would match 1 more gene" in repr(setwise.check(data, sets))
    monkeypatch.setattr(tables, "_resolved", None)
    monkeypatch.setattr(tables, "_table", None)
    assert setwise.score(data, sets).gene_sets["set"] == ("TP53", "MYC")


def test_a_mouse_table_finds_the_mouse_sets(mouse):
    mouse = mouse[mouse.index.isin(ids_of("ensembl", "mouse"))]
    mouse = mouse[mouse.index.isin(ids_of("entrez", "mouse"))]
    expected = scores(mouse, dict(load_gene_sets("hallmark", "mouse")))
    for names in {}, ids_of("ensembl", "mouse"), ids_of("entrez", "mouse"):
        result = setwise.score(mouse.rename(names), "hallmark")
        assert result.settings["species"] == "mouse"
        assert_frame_equal(result.to_frame(), expected, check_exact=True)


def test_human_sets_go_through_orthologs_when_asked(counts, mouse):
    for sets in OWN, HALLMARK, ["cell-cycle", OWN]:
        with pytest.raises(ValueError, match=r"letter case.*--orthologs"):
            scores(mouse, sets)
    human = mouse.rename(tables.orthologs("mouse", "human"))
    assert_frame_equal(scores(mouse, OWN, orthologs=True), scores(human, OWN), check_exact=True)


def test_other_species_and_numbered_rows_are_refused(counts):
    rat = counts.set_axis([f"ENSRNOG{n:011}" for n in range(len(counts))])
    for sets in "hallmark", OWN:
        with pytest.raises(ValueError, match=r"seem to be of rat; bring gene sets"):
            scores(rat.T, sets)
    with pytest.raises(ValueError, match="not 'rat'; bring"):
        scores(counts, species="rat")
    with pytest.raises(ValueError, match="not those of mouse genes"):
        scores(counts.rename(ids_of("ensembl")), species="mouse")
    numbered = counts.set_axis(np.arange(1, len(counts) + 1).astype(str)).T
    for options in {}, {"species": "human"}:
        with pytest.raises(ValueError, match="--genes ID_TABLE"):
            scores(numbered, **options)
    with pytest.raises(FileNotFoundError, match="included collections, which are 'hallmark'"):
        scores(counts, "halmark")


@pytest.mark.parametrize("kind", ["ensembl", "entrez"])
def test_samples_named_like_genes_do_not_turn_a_table(counts, kind, tmp_path):
    names = ["C2", "C3", "C5", "C6", "F2", "F3", "F5", "F7"]
    table = counts.rename(ids_of(kind)).set_axis(names, axis=1)
    for data in table, table.T, written(table, tmp_path / "counts.tsv"):
        assert scores(data).index.tolist() == names


def test_ids_in_the_header_or_a_later_column_are_found(counts, tmp_path):
    wide = written(counts.rename(ids_of("ensembl")).T, tmp_path / "wide.tsv")
    probes = counts.rename(ids_of("entrez")).rename_axis("entrez").reset_index()
    probes.index = [f"{n}_at" for n in range(len(probes))]
    for data in wide, written(probes, tmp_path / "probes.tsv"):
        assert_frame_equal(scores(data), scores(counts), check_exact=True)
    by_table = scores(probes.drop(columns="entrez"), genes=probes[["entrez"]])
    assert_frame_equal(by_table, scores(counts), check_exact=True)


def test_collections_files_and_sets_go_in_one_list(counts, tmp_path):
    ensembl, path = ids_of("ensembl"), tmp_path / "own.gmt"
    genes = counts.index[:20].tolist()
    setwise.write_gmt({"file": [ensembl[gene] for gene in genes]}, path)
    found = scores(counts, ["cell-cycle", path, {"mine": genes}, HALLMARK])
    assert found.shape[1] == 54 and found["file"].equals(found["mine"])


def test_given_sizes_replace_those_of_go(counts):
    assert setwise.score(counts, "go-cc").n_genes.max() <= 500
    sizes = setwise.score(counts, "go-cc", min_size=3, max_size=1000).n_genes
    assert sizes.min() == 3 and sizes.max() > 500


def test_signs_and_weights_survive(counts):
    ensembl, signs = ids_of("ensembl"), dict(zip(counts.index[:20], "+-" * 10, strict=True))
    by_id = {"set": [ensembl[gene] + sign for gene, sign in signs.items()]}
    by_symbol = {"set": [gene + sign for gene, sign in signs.items()]}
    assert_frame_equal(*(scores(counts, sets, method="singscore") for sets in (by_id, by_symbol)))
    _, sets = load(counts, {"set": {ensembl["TP53"]: 2.0, ensembl["MYC"]: -1.0}})
    assert sets.weights_of("set") == {"TP53": 2.0, "MYC": -1.0}


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_whose_columns_differ_in_case_maps_towards_the_sets(counts, order):
    table = pd.DataFrame({"mouse": counts.index.str.capitalize(), "human": counts.index})
    found = scores(counts.rename(str.capitalize), OWN, genes=table.iloc[:, ::order])
    assert_frame_equal(found, scores(counts, OWN), check_exact=True)


@pytest.mark.filterwarnings("ignore:.*keeps exact values")
@pytest.mark.parametrize(
    ("cohort", "new"), [("ensembl", "entrez"), ("previous", "previous"), ("entrez", "ensembl")]
)
def test_a_reference_finds_its_genes(counts, cohort, new, tmp_path):
    path, data = tmp_path / "cohort.json.gz", counts.rename(ids_of(new))
    saving = {"save_reference": path, "exact_reference": True}
    setwise.score(counts.rename(ids_of(cohort)), "hallmark", **saving)
    expected = scores(counts, None, reference=path)
    assert_frame_equal(scores(data, None, reference=path), expected, check_exact=True)
    assert_frame_equal(setwise.PathwayScorer.load(path).scores(data.T).to_frame(), expected)


def test_a_projector_and_a_model_find_their_genes(counts):
    logs = np.log2(counts.iloc[:3000].T + 1)
    labels, by_id = ["a", "b"] * 4, logs.rename(columns=ids_of("ensembl"))
    sets = {"set": logs.columns[:12].tolist()}
    for fitted_on, new, own in (logs, by_id, sets), (by_id, logs, {"set": by_id.columns[:12]}):
        projector = setwise.AxisProjector(own, reference="a", test="b").fit(fitted_on, labels)
        assert_frame_equal(projector.place(new).alpha, projector.place(fitted_on).alpha)
        model = setwise.SubtypeClassifier(own, n_submodels=2).fit(fitted_on, labels)
        assert_frame_equal(model.calls(new), model.calls(fitted_on))


@pytest.fixture(scope="module")
def cycling():
    """Samples x the cell cycle's genes, the same with outdated symbols, and labels."""
    genes, labels = load_gene_sets("cell-cycle").vocabulary, np.resize(["a", "b"], 24)
    values = np.random.default_rng(0).normal(6, 1, (24, len(genes)))
    values[::2, :20] += 2
    logs = pd.DataFrame(values, [f"s{number}" for number in range(24)], genes)
    return logs, logs.rename(columns=ids_of("previous")), labels


def test_subtypes_take_a_collection_by_name(cycling, tmp_path):
    logs, outdated, labels = cycling
    sets, by_id = load_gene_sets("cell-cycle"), logs.rename(columns=ids_of("ensembl"))
    found = setwise.discover_subtypes(by_id, "cell-cycle")
    assert_frame_equal(found.standardized, setwise.discover_subtypes(logs, sets).standardized)
    expected = setwise.SubtypeClassifier(sets, n_submodels=2).fit(logs, labels).calls(logs)
    model = setwise.SubtypeClassifier("cell-cycle", n_submodels=2).fit(by_id, labels)
    model.save(tmp_path / "model")
    for new in logs, by_id, outdated, logs.rename(columns={"CENPU": "MLF1IP"}):
        assert_frame_equal(model.calls(new), expected)
        assert_frame_equal(setwise.load_model(tmp_path / "model").calls(new), expected)
    features = setwise.TSPFeatures("cell-cycle").fit(by_id)
    assert_frame_equal(features.bins(outdated), features.bins(logs))


def test_a_model_of_own_sets_matches_symbols_exactly(cycling):
    logs, _, labels = cycling
    model = setwise.SubtypeClassifier({"all": logs.columns}, n_submodels=2).fit(logs, labels)
    calls = model.calls(logs.rename(columns={"CENPU": "MLF1IP"}))
    assert (calls["share_missing"] == 1 / logs.shape[1]).all()


@pytest.mark.parametrize("panel", ["--sets cell-cycle", "--genes human"])
def test_a_model_trained_through_the_tables_finds_outdated_symbols(cycling, panel, tmp_path):
    logs, outdated, labels = cycling
    now, old = written(logs.T, tmp_path / "now.tsv"), written(outdated.T, tmp_path / "old.tsv")
    pd.Series(labels, logs.index, name="truth").to_csv(tmp_path / "s.csv", index_label="sample")
    labelled, model = f"--samples {tmp_path}/s.csv --label truth", tmp_path / "model.json.gz"
    assert run(f"train {now} {labelled} {panel} --submodels 2 -o {model}").code == 0
    outcome = run(f"predict {old} --model {model}")
    assert outcome.code == 0
    assert outcome.out == run(f"predict {now} --model {model}").out
    if "--sets" in panel:
        for command in f"evaluate {old} {labelled} --model {model}", f"subtypes {old} {panel}":
            assert run(f"{command} -o {tmp_path}/out").code == 0
            (result,) = json.loads((tmp_path / "out/run.json").read_text())["results"]
            (edition,) = load_gene_sets("cell-cycle").collections
            assert result["collections"] == [edition._asdict()]


def test_mouse_symbols_in_capitals_are_not_taken_for_outdated_ones(mouse):
    capitals = mouse.rename(str.upper)
    assert any(tables.current_symbols(capitals.index, "mouse"))
    assert_frame_equal(scores(capitals, species="mouse", ignore_case=True), scores(mouse))


def test_a_current_symbol_in_other_letters_is_that_gene():
    assert with_outdated_found(["PKD1", "Mlf1ip"], ["Prkd1", "Cenpu"], "mouse") == ["PKD1", "Cenpu"]
    found = [run(f"sets go-bp --species Mouse --search {gene}") for gene in ("SLC7A2", "Slc7a2")]
    assert found[0].code == 0
    assert found[0].out == found[1].out


def test_listing_another_species_says_what_to_bring():
    assert "bring a GMT file" in run("sets hallmark --species rat").err


def test_the_pipeline_takes_the_included_lengths(counts):
    def enrichment(**options):
        options |= {"samples": SAMPLES, "max_size": None}
        return setwise.gsepd(counts, OWN, CONTRAST, **options).enrichment

    assert_frame_equal(enrichment(), enrichment(lengths=tables.gene_lengths("human")))
    assert not enrichment().equals(enrichment(lengths=False))


def test_a_collection_of_large_sets_is_projected_by_default():
    data = Path(setwise.__file__).parent / "demo_data"
    result = setwise.gsepd(
        data / "airway-counts.tsv.gz",
        "hallmark",
        ("treatment", "dexamethasone", "untreated"),
        samples=data / "airway-samples.tsv",
    )
    assert result.settings["max_size"] is None
    assert "HALLMARK_TNFA_SIGNALING_VIA_NFKB" in result.ranking.index
