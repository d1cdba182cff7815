"""ULM and AUCell."""

from itertools import permutations

import anndata
import literal_networks as literal
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA, read_table
from scipy import sparse, stats
from scoring import assert_close, ids, labelled, named_sets, normal_table

import setwise
from setwise.cli.main import main
from setwise.scores.methods.ulm import fill_p_values

FOLDER = DATA / "reference/decoupler"
NET = pd.read_csv(FOLDER / "net.tsv", sep="\t")
SETS_FOR = {"ulm": NET, "aucell": NET.drop(columns="weight")}
both_methods = pytest.mark.parametrize("method", ["ulm", "aucell"])


def decoupler(name):
    return read_table(FOLDER / f"{name}.tsv").T


def awkward(seed):
    """Values with zeros, ties, gaps and an empty gene, and weighted sets."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(11, n_genes := rng.integers(30, 400))).round(1)
    values[rng.random(values.shape) < rng.random()] = 0
    values[::3][rng.random(values[::3].shape) < 0.2] = np.nan
    values[0], values[:, 0] = rng.normal(size=n_genes), 0
    sets = [rng.permutation(n_genes)[:size].tolist() for size in (2, 3, 10, 25)]
    return values, [{gene: rng.normal() for gene in genes} for genes in sets]


def weighted(sets):
    return {f"set{n}": dict(zip(ids(own), own.values(), strict=True)) for n, own in enumerate(sets)}


def counts_of_cells(n_cells=600, n_genes=1500):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(-2.5, 1.5, n_genes), (n_cells, n_genes))
    cells = anndata.AnnData(labelled(counts.astype(np.float32)))
    cells.X = sparse.csr_matrix(cells.X)
    return cells


@pytest.mark.parametrize(("name", "drops"), [("ulm", True), ("ulm-all-genes", False)])
def test_ulm_equals_decoupler(name, drops):
    cells = decoupler("cells")
    result = setwise.ulm(cells, NET, min_size=5, drop_empty_genes=drops)
    assert list(result.gene_sets) == list(decoupler(name))
    assert_close(result.scores, decoupler(name))
    adjusted = stats.false_discovery_control(result.p_values, axis=1)
    assert_allclose(adjusted, decoupler(f"{name}-padj"), rtol=1e-6)
    is_empty = result.left_out_genes["reason"] == "zero or missing in every sample"
    assert is_empty.sum() == drops * (cells == 0).all().sum()


@pytest.mark.parametrize(("name", "share"), [("aucell", 0.05), ("aucell-top-131", 0.5)])
def test_aucell_equals_decoupler_without_ties(name, share):
    sets = SETS_FOR["aucell"]
    result = setwise.aucell(decoupler("distinct"), sets, min_size=5, top_share=share)
    assert_close(result.scores, decoupler(name))


@pytest.mark.parametrize("seed", range(12))
def test_as_their_formulas(seed):
    values, sets = awkward(seed)
    for drops in (True, False):
        result = setwise.ulm(labelled(values), weighted(sets), drop_empty_genes=drops)
        t, p = literal.ulm_fits(values, sets, drops)
        assert_close(result.scores, t)
        assert_allclose(result.p_values, p, rtol=1e-9)
    for share in (0.001, 0.07, 0.6, 1):
        result = setwise.aucell(labelled(values), named_sets(sets), top_share=share)
        assert_close(result.scores, literal.aucell(values, sets, share))


@pytest.mark.parametrize("share", [0.3, 0.5, 0.8, 1])
def test_aucell_is_the_mean_over_all_orders_of_ties(share):
    values, genes = np.array([0, 2, 0, -1, 2, 0, 2.0]), [0, 1, 3]
    orders = [o for o in permutations(range(7)) if (np.diff(values[list(o)]) <= 0).all()]
    expected = np.mean([literal.recovery_area(order, genes, share) for order in orders])
    result = setwise.aucell(labelled([values]), named_sets([genes]), top_share=share)
    assert_close(result.scores, [[expected]])


def test_aucell_with_a_cutoff_too_large_to_pack():
    values = np.random.default_rng(0).integers(-3, 6, (2, 50_000)).astype(float)
    sets = [range(10), range(45_000)]
    result = setwise.aucell(labelled(values), named_sets(sets), top_share=0.9)
    assert_close(result.scores, literal.aucell(values, sets, 0.9))


@pytest.mark.parametrize("degrees", [1, 7, 199, 200, 1500, 60_000])
def test_p_values_keep_nine_digits_far_into_the_tail(degrees):
    t = np.linspace(-36, 36, 2001)[None]
    fill_p_values(t, np.array([float(degrees)]), p := np.empty_like(t))
    assert_allclose(p, 2 * stats.t.sf(np.abs(t), degrees), rtol=1e-9)


def test_null_data():
    rng = np.random.default_rng(0)
    values = normal_table(2000, 1000)
    sets = [rng.permutation(1000)[:size].tolist() for size in (10, 100) * 10]
    p = setwise.ulm(values, weighted({g: rng.normal() for g in own} for own in sets)).p_values
    assert 0.046 < (p < 0.05).mean() < 0.054
    assert 0.008 < (p < 0.01).mean() < 0.012
    # A gene's expected lead is the same whether the cut-off falls among zeros or not.
    for kept in (values, values * (values > 2.3)):
        scores = setwise.aucell(kept, named_sets(sets)).scores
        assert scores[:, 1::2].mean() == pytest.approx(100 / 1000, rel=0.03)


@pytest.mark.parametrize(
    ("method", "options"), [("ulm", {"drop_empty_genes": False}), ("aucell", {})]
)
def test_neither_other_samples_nor_the_order_of_genes_matter(method, options):
    values, sets = awkward(1)
    table, score = labelled(values), getattr(setwise, method)
    sets = weighted(sets) if method == "ulm" else named_sets(sets)
    expected = score(table, sets, **options).scores
    assert_array_equal(score(table[4:5], sets, **options).scores, expected[4:5])
    assert_close(score(table.iloc[:, ::-1], sets, **options).scores, expected)


def test_ulm_ignores_shift_and_scale_and_an_exact_fit_is_finite():
    table, sets = normal_table(), {"a": {"g1": 2.0, "g2": -1.0}}
    assert_allclose(
        setwise.ulm(3 * table + 1e5, sets).scores, setwise.ulm(table, sets).scores, 1e-7
    )
    exact = setwise.ulm(labelled([[1, 3, 0, 1, 1.0]]), sets, drop_empty_genes=False)
    assert 1e6 < exact.scores[0, 0] < np.inf
    assert 0 <= exact.p_values[0, 0] < 1e-18


def test_signs_are_weights_and_sets_keep_their_order():
    table, own = normal_table(), {"g5": 0.5, "g6": -2.0}
    signed = {"a": ["g1", "g2-"], "b_UP": ["g3"], "c": own, "b_DN": ["g4"], "d": ["g7"]}
    spelt = {"a": {"g1": 1, "g2": -1}, "b": {"g3": 1, "g4": -1}, "c": own, "d": {"g7": 1}}
    expected = setwise.ulm(table, spelt).to_frame()
    pd.testing.assert_frame_equal(setwise.ulm(table, signed).to_frame(), expected)
    del signed["c"]
    pd.testing.assert_frame_equal(setwise.ulm(table, signed).to_frame(), expected.drop(columns="c"))
    assert len(setwise.ulm(table, signed, pair_sets=False).gene_sets) == 4


def test_sets_without_a_slope_are_left_out_with_the_reason():
    table = normal_table().assign(g0=0.0)
    sets = {"all": ids(range(20)), "nil": {"g1": 0.0}, "empty": ["g0"], "fine": ["g1", "g2"]}
    result = setwise.ulm(table, sets)
    assert_array_equal(result.scores, setwise.ulm(table, {"fine": sets["fine"]}).scores)
    reasons = result.left_out_sets.set_index("gene_set")["reason"]
    assert "zero or missing" in reasons["empty"]
    assert reasons[["all", "nil"]].str.contains("same weight").all()
    with pytest.raises(ValueError, match="no slope"):
        setwise.ulm(table, {"all": sets["all"]})


@pytest.mark.parametrize(("method", "rows"), [("ulm", [0, 1, 2, 3]), ("aucell", [2, 3])])
def test_missing_scores_have_a_reason(method, rows):
    table = normal_table()
    table.iloc[0], table.iloc[1], table.iloc[2], table.iloc[3, :2] = 0, 0.1, np.nan, np.nan
    result = setwise.score(table, {"a": ["g0", "g1"]}, method, values="as-is")
    assert np.flatnonzero(np.isnan(result.scores)).tolist() == rows
    assert any(note.startswith("some scores are NA: ") for note in result.notes)
    if method == "ulm":
        assert_array_equal(np.isnan(result.p_values), np.isnan(result.scores))


@both_methods
def test_infinite_values_are_refused(method):
    table = normal_table()
    table.iloc[2, 7] = -np.inf
    with pytest.raises(ValueError, match=r"infinite .*'g7'"):
        getattr(setwise, method)(table, {"a": ["g0"]})


def test_bad_input():
    with pytest.raises(ValueError, match="at least 3 genes"):
        setwise.ulm(normal_table(n_genes=2), {"a": ["g0"]})
    for share in (0, 5):
        with pytest.raises(ValueError, match="top_share"):
            setwise.aucell(normal_table(), {"a": ["g0"]}, top_share=share)


def test_ulm_refuses_raw_counts_of_cells_and_score_takes_their_logs():
    cells = counts_of_cells()
    with pytest.raises(ValueError, match="raw counts of cells"):
        setwise.ulm(cells, NET)
    expected = setwise.ulm(cells, NET, values="log_cp10k")
    assert_array_equal(setwise.score(cells, NET, "ulm", min_size=1).p_values, expected.p_values)


def test_a_reference_of_logs_refuses_counts(tmp_path):
    logs = np.log1p(counts := counts_of_cells().to_df() * 40)
    setwise.score(logs, NET, "ulm", values="as-is", save_reference=tmp_path / "r.json.gz")
    with pytest.raises(ValueError, match="made from log values"):
        setwise.score(counts, reference=tmp_path / "r.json.gz")


@both_methods
def test_a_saved_reference_gives_one_sample_its_score_in_the_cohort(method, tmp_path):
    cells, path = decoupler("cells"), tmp_path / "reference.json.gz"
    expected = getattr(setwise, method)(cells, SETS_FOR[method])
    setwise.PathwayScorer(SETS_FOR[method], method).fit(cells).save(path)
    result = setwise.load_reference(path).scores(cells.iloc[3:4, ::-1])
    assert_array_equal(result.scores, expected.scores[3:4])
    if method == "ulm":
        assert_array_equal(result.p_values, expected.p_values[3:4])


@both_methods
def test_the_command_on_a_file_that_stays_on_disk(method, tmp_path):
    (cells := counts_of_cells()).write_h5ad(tmp_path / "cells.h5ad")
    (sets := SETS_FOR[method]).to_csv(tmp_path / "net.csv", index=False)
    files = [tmp_path / "cells.h5ad", "--sets", tmp_path / "net.csv", "-o", tmp_path / "out.h5ad"]
    assert not main(["score", *map(str, files), "--method", method, "--memory", "0.001"])
    written, expected = anndata.read_h5ad(files[-1]), setwise.score(cells, sets, method)
    assert_array_equal(written.X, expected.scores)
    assert_array_equal(written.layers.get("p_values"), expected.p_values)


@both_methods
def test_compare_finds_the_set_that_changed(method):
    table = normal_table(16, 600) + 6
    table.iloc[8:, :20] += 2
    samples = pd.DataFrame({"sample_id": table.index, "arm": np.repeat(["a", "b"], 8)})
    sets = named_sets(np.arange(200).reshape(10, 20))
    found = setwise.compare(
        table, sets, samples=samples, design="~ arm", contrast=("arm", "b", "a"), method=method
    )
    assert found.table.index[0] == "set0"
    assert found.table.iloc[0]["effect"] > 0
