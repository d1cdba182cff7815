import json

import anndata
import numpy as np
import pandas as pd
import pytest
from cells import GENES, SETS, simulated_cells
from command_line import setwise as run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import setwise


def frame(values):
    ids = [f"c{n}" for n in range(len(values))]
    return pd.DataFrame(values, ids).add_prefix("set")


def markers_of(values, groups, donors=None, **options):
    scores = frame(values)
    donor = None if donors is None else pd.Series(donors, scores.index)
    return setwise.find_markers(scores, pd.Series(groups, scores.index), donor=donor, **options)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 8]), st.sampled_from([0, 0.3, 0.95]))
def test_auc_and_means_equal_a_count_of_all_pairs(seed, digits, missing):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 3)).round(digits).clip([-9, 0, 9])
    values[rng.random(values.shape) < missing] = np.nan
    groups = np.r_[0, 1, rng.choice([0, 1, 2, np.nan], 28)]
    for row in markers_of(values, groups).itertuples():
        own = values[:, int(row.gene_set[3:])]
        is_used = ~np.isnan(own) & ~np.isnan(groups)
        inside, rest = own[is_used & (groups == row.group)], own[is_used & (groups != row.group)]
        assert row.n_cells == len(inside)
        if len(inside) and len(rest):
            wins = (inside[:, None] > rest) + (inside[:, None] == rest) / 2
            assert row.auc == pytest.approx(wins.mean(), abs=1e-14)
            assert row.difference == pytest.approx(inside.mean() - rest.mean(), abs=1e-13)
        else:
            assert np.isnan(row.auc) and np.isnan(row.difference)


def test_the_best_come_first_and_cells_give_no_p_values():
    groups = pd.Categorical(["b", "a", "c"] * 50, ["c", "unused", "b", "a"])
    values = np.random.default_rng(0).normal(size=(150, 40))
    values[:, 0] = np.nan
    values[groups == "a", 37] += 3
    markers = markers_of(values, groups, n_threads=1)
    assert markers["group"].unique().tolist() == ["c", "b", "a"]
    own = markers[markers["group"] == "a"]
    assert own["gene_set"].iloc[[0, -1]].tolist() == ["set37", "set0"]
    assert own["auc"].dropna().is_monotonic_decreasing
    assert not markers.columns.str.contains("p_value").any()
    pd.testing.assert_frame_equal(
        markers, markers_of(values, groups, n_threads=3), check_exact=True
    )


def null_cells(rng, n_donors, n_sets):
    """Donors differ in level, in size, in their share of the group, and in its effect."""
    donors = np.repeat(np.arange(n_donors), rng.integers(100, 400, n_donors))
    groups = (rng.random(len(donors)) < rng.uniform(0.2, 0.7, n_donors)[donors]).astype(int)
    effects = rng.normal(0, 0.5, (n_donors, 2, n_sets)) + rng.normal(0, 2, (n_donors, 1, n_sets))
    return effects[donors, groups] + rng.normal(size=(len(donors), n_sets)), groups, donors


def test_the_test_equals_a_literal_one():
    values, groups, donors = null_cells(np.random.default_rng(0), 5, 30)
    values[:, 20:] = np.random.default_rng(1).normal(1e6, 1, (len(values), 10))
    values[(donors == 0) & (groups == 1), 3] = np.nan
    markers = markers_of(values, groups, donors).query("group == 1").set_index("gene_set")
    n_plain = 0
    for name, own in frame(values).items():
        pairs = [[own[(donors == d) & (groups == g)].dropna() for g in (1, 0)] for d in range(5)]
        pairs = [(a, b) for a, b in pairs if len(a) >= 10]
        differences = [a.mean() - b.mean() for a, b in pairs]
        errors = [
            d / stats.ttest_ind(*p).statistic for d, p in zip(differences, pairs, strict=True)
        ]
        spread, least = np.var(differences, ddof=1), np.mean(np.square(errors))
        t = np.mean(differences) / np.sqrt(max(spread, least) / len(pairs))
        p_value = 2 * stats.t.sf(abs(t), len(pairs) - 1)
        if spread > least:
            p_value, n_plain = stats.ttest_1samp(differences, 0).pvalue, n_plain + 1
        expected = [len(pairs), t, p_value]
        assert markers.loc[name, ["n_donors", "t", "p_value"]].tolist() == pytest.approx(expected)
    assert 20 <= n_plain < 30 and markers.loc["set3", "n_donors"] == 4
    adjusted = stats.false_discovery_control(markers["p_value"])
    np.testing.assert_allclose(markers["adjusted_p_value"], adjusted)


@pytest.mark.parametrize("n_donors", [2, 3, 8])
def test_null_data_with_donor_effects_is_not_called(n_donors):
    values, groups, donors = null_cells(np.random.default_rng(n_donors), n_donors, 2000)
    p_values = markers_of(values, groups, donors).query("group == 1")["p_value"]
    assert (p_values < 0.05).mean() < 0.065 and (p_values < 0.01).mean() < 0.017
    assert (p_values < 0.5).mean() > 0.45
    by_cell = stats.ttest_ind(values[groups == 1], values[groups == 0]).pvalue
    assert (by_cell < 0.05).mean() > 0.5


def test_a_rarely_detected_set_is_not_called_lower_in_a_small_group():
    values = (np.random.default_rng(0).random((6000, 300)) < 0.01).astype(float)
    values[:, 0] = 0.1
    order = np.arange(6000)
    markers = markers_of(values, order < 60, order % 6).query("group")
    assert (markers["p_value"] < 0.05).mean() < 0.05
    assert markers.query("gene_set == 'set0'")["p_value"].isna().all()


def test_a_true_marker_is_called():
    values, groups, donors = null_cells(np.random.default_rng(0), 8, 50)
    values[:, 7] += 3 * groups
    called = markers_of(values, groups, donors).query("group == 1 and adjusted_p_value < 0.05")
    assert called["gene_set"].tolist() == ["set7"]


def test_few_donors():
    values, order = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200)
    with pytest.raises(ValueError, match=r"needs two donors .* among the 1 donor of"):
        markers_of(values, order % 2, order * 0)
    with pytest.raises(ValueError, match="no group has them among the 2 donors"):
        markers_of(values, order % 2, order % 2)
    donors = np.where(order == 199, None, order // 100)
    markers = markers_of(values, np.where(order < 30, 2, order % 2), donors)
    assert markers["p_value"].isna().tolist() == [False] * 6 + [True] * 3
    unknown, untested, weak = markers.attrs["notes"]
    assert (
        "1 cell without" in unknown and "no p-values for '2'" in untested and "one degree" in weak
    )


def test_a_group_that_leads_in_most_sets_gets_a_note():
    values, groups = np.random.default_rng(0).normal(size=(400, 30)), np.arange(400) % 4
    assert not markers_of(values, groups).attrs["notes"]
    (note,) = markers_of(values + (groups == 2)[:, None], groups).attrs["notes"]
    assert "higher in '2'" in note and "more counts" in note


@pytest.fixture(scope="module")
def cells():
    cells = simulated_cells()
    cells.var_names = GENES
    return cells


def test_every_form_of_scores_and_labels_gives_the_same(cells):
    scores = setwise.ucell(cells, SETS)
    expected = setwise.find_markers(scores, "cell_type", donor="donor")
    shuffled = cells.obs.sample(frac=1, random_state=0)
    for found in (
        setwise.find_markers(scores.to_anndata(), "cell_type", donor="donor"),
        setwise.find_markers(scores.to_frame(), shuffled["cell_type"], donor=shuffled["donor"]),
        setwise.find_markers(scores.to_frame(), "cell_type", donor="donor", samples=shuffled),
    ):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_bad_input_is_explained(cells):
    scores = setwise.ucell(cells, SETS)
    infinite = scores.to_frame().assign(up=np.inf)
    for arguments, message in [
        ((cells, "cell_type"), "genes, not scores"),
        ((scores.scores, "cell_type"), "must be PathwayScores"),
        ((scores, "leiden"), "no column 'leiden'"),
        ((scores, "depth"), "900 distinct values"),
        ((scores, ["a"] * 900), "Series by cell id"),
        ((scores, pd.Series(["a", "b"] * 450)), "index must hold the ids"),
        ((scores, cells.obs["donor"][1:]), "lacks 'cell0'"),
        ((scores, pd.Series("a", cells.obs_names)), "two groups or more"),
        ((infinite, cells.obs["donor"]), "'up' are infinite"),
    ]:
        with pytest.raises((ValueError, TypeError, KeyError), match=message):
            setwise.find_markers(*arguments)


def test_the_command_gives_pythons_bits_from_cells_and_from_saved_scores(cells, tmp_path):
    path, sets = tmp_path / "cells.h5ad", tmp_path / "sets.gmt"
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells.write_h5ad(path)
    setwise.write_gmt(SETS, sets)
    scoring = f"--sets {sets} --method ucell --max-rank 60"
    assert run(f"score {path} {scoring} -o {tmp_path}/saved.h5ad").code == 0
    scores = setwise.score(cells, SETS, "ucell", max_rank=60, where={"group": "treated"})
    expected = setwise.find_markers(scores, "cell_type", donor="donor").drop(columns="description")
    question = f"--group cell_type --donor donor --where group treated -o {tmp_path}/out"
    for source in (f"{path} {scoring}", f"{tmp_path}/saved.h5ad"):
        outcome = run(f"markers {source} {question}")
        assert outcome.code == 0, outcome.err
        table = pd.read_csv(tmp_path / "out/markers.tsv", sep="\t")
        pd.testing.assert_frame_equal(table[list(expected)], expected, check_exact=True)
        assert table.query("group == 'T cell'")["gene_set"].iloc[0] == "up"
        assert "T cell (" in outcome.out and "no p-values for 'rare'" in outcome.err
        record = json.loads((tmp_path / "out/run.json").read_text())
        assert record["files"] == ["markers.tsv", "dotplot.png"]
        assert [record["results"][0][key] for key in ("method", "donor")] == ["ucell", "donor"]
    assert "--sets" in run(f"markers {path} {question}").error
    assert "needs --sets" in run(f"markers {tmp_path}/saved.h5ad --method gsva {question}").error
