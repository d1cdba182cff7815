from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from reported import Page, cells

import setwise


def test_the_table_has_each_types_markers_and_means():
    page = Page(cells())
    table = page.table().set_index("Id")
    assert list(table["Marker of"][:4]) == ["B", "NK", "B", ""]
    assert list(table.index[:3]) == ["GO:0000000", "GO:0000001", "GO:0000003"]
    means = cells().to_frame().groupby(cells().samples["cell_type"].to_numpy()).mean()
    for kind, own in means.iterrows():
        assert_allclose(table[f"Mean in {kind}"], own[table.index], rtol=1e-5)
    found = setwise.find_markers(cells(), "cell_type")
    best = found.sort_values("mean").groupby("gene_set")["auc"].last()
    assert_allclose(table["AUC"], best[table.index], rtol=1e-6)
    assert page.table().columns[-1] == "Id"
    assert "No set is highest in T" in page.text


def test_no_set_rules_the_scale_and_a_copy_is_not_drawn():
    heatmap = Page(cells()).view["figures"][0]
    assert heatmap["notes"]["values"] == ["B", "B", "NK"]
    assert_allclose(np.std(heatmap["values"], axis=1, ddof=1), 1, rtol=1e-3)
    sets = dict(cells().gene_sets)
    copied = setwise.GeneSets({**sets, "GO:0000003": sets["GO:0000000"]})
    heatmap = Page(replace(cells(), gene_sets=copied)).view["figures"][0]
    assert heatmap["row_labels"] == ["GO:0000000", "GO:0000001"]


def test_the_page_holds_the_umap_and_no_other_entry_of_obsm():
    samples = Page(cells()).view["samples"]
    places = [int(name[1:]) for name in samples["ids"]]
    assert_allclose(samples["embedding"]["y"], cells().embeddings["X_umap"][places, 1], rtol=6e-4)
    others = {"proteins": cells().embeddings["proteins"]}
    assert Page(replace(cells(), embeddings=others)).view["samples"]["embedding"] is None


def test_noise_and_missing_values_give_no_markers():
    values = np.random.default_rng(1).normal(size=(300, 8))
    values[:, 0], values[:, 1] = np.nan, 0
    table = cells().samples.assign(cell_type=["B", "T"] * 149 + [None] * 2)
    page = Page(replace(cells(), scores=values, samples=table))
    assert set(page.table()["Marker of"]) == {""}


def test_a_large_group_that_comes_second_is_not_called_highest():
    kinds = np.repeat(["B", "NK", "T"], [30, 120, 150])
    values = np.random.default_rng(0).normal(size=(300, 8))
    values[:, 0] += np.repeat([6.5, 0, 6], [30, 120, 150])
    scores = replace(cells(), scores=values, samples=cells().samples.assign(cell_type=kinds))
    found = setwise.find_markers(scores, "cell_type").query("gene_set == 'GO:0000000'")
    assert found.set_index("group")["auc"].idxmax() == "T"
    page = Page(scores)
    assert page.table().set_index("Id").loc["GO:0000000", "Marker of"] == "B"
    assert "a marker of the cell_type in which its mean score was highest" in page.text
