import numpy as np
import pandas as pd
import pytest
from experiment import CONTRAST, GENES, SAMPLES, SETS, simulated_counts
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import setwise
from setwise.stats.adjust import benjamini_hochberg

COUNTS = simulated_counts()


def gsepd(counts=COUNTS, sets=SETS, **options):
    return setwise.gsepd(counts, sets, CONTRAST, samples=SAMPLES, **options)


@pytest.fixture(scope="module")
def result():
    return gsepd()


def test_the_changed_sets_are_found_and_the_third_class_lies_between(result):
    ranking = result.ranking
    assert ranking["enriched_in"].to_dict() == {"up": "up", "twin": "up", "down": "down"}
    assert sorted(ranking["same_genes_as"]) == ["", "", "up"]
    assert result.enrichment["adjusted_p_up"]["too large"] < 0.05
    assert_allclose(result.projection.alpha.loc["mid1":].mean(), 0.5, atol=0.1)
    assert "3 of 103 eligible" in repr(result)


def test_a_sample_that_is_only_placed_does_not_change_which_genes_differ(result):
    counts = COUNTS.copy()
    counts.loc["mid1"] = np.random.default_rng(0).permutation(counts.loc["mid1"]) * 3
    assert_frame_equal(gsepd(counts).genes, result.genes)


def test_classes_without_replicates_borrow_the_other_samples():
    counts = COUNTS.drop(["ctl2", "ctl3", "ctl4", "trt2", "trt3", "trt4"])
    expected = setwise.limma_voom(setwise.Cube.from_bulk(counts, SAMPLES), "~ kind").test(CONTRAST)
    assert_allclose(gsepd(counts).genes["p_value"], expected["p_value"])


def test_the_pipeline_is_its_stages(result):
    cube = setwise.Cube.from_bulk(COUNTS[:8], SAMPLES)
    genes = setwise.limma_voom(cube, "~ kind").test(CONTRAST)
    assert_allclose(result.genes["p_value"], genes["p_value"])
    called = (genes["adjusted_p_value"] <= 0.05) & (genes["effect"] <= -1)
    assert_allclose(result.enrichment["p_down"], setwise.goseq(called, SETS)["p_over"])
    values = setwise.log_cpm(COUNTS[genes.index])
    everything = setwise.project(
        values, SETS, SAMPLES["kind"], reference="ctl", test="trt", min_size=2, max_size=30
    )
    table = everything.segregation
    assert_allclose(table["adjusted_p_value"], benjamini_hochberg(table["p_value"]))
    assert_frame_equal(result.projection.segregation, table.loc[result.ranking.index])


def test_noise_seldom_gives_a_set():
    runs = [gsepd(simulated_counts(seed, change=0)) for seed in range(100)]
    assert sum(len(run.ranking) > 0 for run in runs) <= 10
    assert runs[0].advice[0].startswith("No gene is differential")
    assert runs[0].projection.alpha.shape == (12, 0)
    assert runs[0].projection.axis_shares.empty


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"min_effect": 9}, "lower min_effect"),
        ({"sets": {"a": GENES[100:120], "b": GENES[120:140]}}, "No set is enriched"),
        ({"max_size": 10}, "widen min_size and max_size"),
        ({"counts": COUNTS.drop(["ctl1", "trt1"])}, "a perfect split has p = 0.1"),
    ],
)
def test_advice(options, advice):
    assert advice in " ".join(gsepd(**options).advice)


def test_all_pairs(result):
    pairs = setwise.gsepd_pairs(COUNTS, SETS, "kind", samples=SAMPLES)
    assert list(pairs) == [("mid", "ctl"), ("trt", "ctl"), ("trt", "mid")]
    assert_frame_equal(pairs["trt", "ctl"].ranking, result.ranking)


@pytest.mark.parametrize(
    "names", [("log2FoldChange", "padj"), ("logFC", "FDR"), ("logFC", "adj.P.Val")]
)
def test_a_users_table_by_either_kind_of_id(result, names):
    table = result.genes[["effect", "adjusted_p_value"]].set_axis(names, axis=1)
    assert_frame_equal(gsepd(differential=table).ranking, result.ranking)
    own = gsepd(COUNTS.add_prefix("x"), gene_ids=GENES, differential=table.rename("x{}".format))
    assert_frame_equal(own.ranking, result.ranking)


def test_a_users_table_is_checked(result):
    genes = result.genes
    for table, message in [
        (genes.assign(effect=-genes["effect"]), "runs against kind: trt minus ctl"),
        (genes[genes["call"] != "no"], "only significant ones"),
        (genes.rename(str.lower), "only 0 genes"),
        (genes[["effect"]], "'padj'"),
    ]:
        with pytest.raises(ValueError, match=message):
            gsepd(differential=table)


def test_lengths_are_joined_by_id():
    lengths = pd.Series(np.r_[np.arange(9000, 9060), np.arange(940) + 500], GENES)
    cube = setwise.Cube.from_bulk(COUNTS, features=lengths.to_frame("length"))
    corrected = gsepd(lengths=lengths[::-1])
    assert_frame_equal(corrected.enrichment, gsepd(cube).enrichment)
    assert corrected.enrichment["p_up"]["up"] > 1e6 * gsepd().enrichment["p_up"]["up"]
    with pytest.raises(ValueError, match="most genes have no length"):
        gsepd(lengths=lengths.rename(str.lower))


def test_pydeseq2_agrees_on_clear_changes(result):
    pytest.importorskip("pydeseq2")
    other = gsepd(COUNTS[GENES[:200]], differential="pydeseq2", n_threads=1)
    assert set(other.ranking.index) == set(result.ranking.index)
    assert other.genes["effect"].corr(result.genes["effect"]) > 0.95
