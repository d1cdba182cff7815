import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reported import Page, classified, given_scores

import setwise

LIMIT = 10_000_000


@pytest.mark.parametrize(("n_samples", "n_views"), [(1_000, 1), (40, 12)])
def test_large_results_keep_their_top_sets_and_say_so(n_samples, n_views):
    values = np.random.default_rng(0).normal(scale=0.03, size=(n_samples, 6_482))
    scores = given_scores(values, genes_per_set=70, kind=["a", "b"] * (n_samples // 2))
    test = setwise.fit_linear_model(scores, "~ kind").test(("kind", "b", "a"))
    page = Page(dict.fromkeys(range(n_views), scores), test=dict.fromkeys(range(n_views), test))
    assert len(page.source.encode()) < LIMIT
    table, caption = page.table(), page.view["table"]["caption"]
    assert list(table["p"]) == sorted(test["p_value"])[: len(table)]
    assert len(page.view["samples"]["ids"]) == n_samples
    n_detailed = len(page.view["details"]["layers"]["GSVA score"])
    assert f"samples and genes of the top {n_detailed:,} of 6,482 sets" in caption
    assert (len(table) == 6_482) == (n_views == 1) == ("lists the top" not in caption)


def test_cells_are_drawn_in_proportion_and_the_table_uses_them_all():
    values = np.random.default_rng(0).random((60_000, 3))
    page = Page(given_scores(values, "ucell", kind=["T", "T", "B"] * 20_000))
    assert "show 2,000 of the 60,000 samples" in page.text
    assert_allclose(np.bincount(page.view["samples"]["groupings"][0]["codes"]), [667, 1333], atol=1)
    assert_allclose(sorted(page.table()["Mean"]), sorted(values.mean(axis=0)), rtol=1e-6)


def test_of_many_calls_the_least_sure_are_listed_and_explained():
    model, values, _ = classified()
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(40_000, 12)), columns=values.columns)
    page = Page(model, values=many)
    assert len(page.source.encode()) < LIMIT
    assert f"the first {len(page.table()):,} of 40,000" in page.view["table"]["caption"]
    is_explained = [bars is not None for bars in page.view["details"]["reasons"]]
    assert np.flatnonzero(is_explained).tolist() == list(range(200))
