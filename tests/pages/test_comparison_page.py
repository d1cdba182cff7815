from copy import copy
from dataclasses import replace

from compared import SAMPLES, comparison, most_shared, with_absent_genes, with_none_called
from numpy.testing import assert_allclose
from reported import Page


def test_the_page_goes_by_the_specific_test():
    page, expected = Page(comparison()), comparison().table
    table, (heatmap, volcano) = page.table(), page.view["figures"]
    assert comparison().findings()[0] in page.text
    assert list(table.index) == list(expected.index)
    assert_allclose(table["Specific z"], expected["specific_z"], rtol=1e-6)
    for label in ("Specific p", "Adjusted specific p", "Adjusted p"):
        assert list(table[label]) == list(expected[f"{label.lower().replace(' ', '_')}_value"])
    assert list(table["Theme"]) == list(expected["theme"])
    assert list(table["Leading genes"]) == list(expected["leading_genes"])
    called = expected[expected["theme"] != ""]
    _, down, up = volcano["series"]
    assert sorted(down["links"] + up["links"]) == list(range(len(called)))

    rows, themes = heatmap["row_labels"], set(called["theme"])
    assert most_shared(rows) <= 0.5
    assert list(table.index[heatmap["row_links"]]) == rows
    assert ["not called" not in note for note in heatmap["notes"]["values"]] == [
        row in themes for row in rows
    ]
    scores = comparison().scores.to_frame().loc[page.view["samples"]["ids"], rows].T
    assert_allclose(heatmap["values"], scores, rtol=6e-4)
    assert page.text.count("; led by G") == len(themes)


def test_without_a_call_the_strongest_are_named():
    page = Page(with_none_called())
    assert "but none by more than random sets" in page.text
    assert f"Strongest, but not called: {comparison().table.index[0]};" in page.text
    assert "Strongest" not in Page(comparison(0)).text


def test_missing_values_are_a_finding():
    assert (
        "Missing values follow the groups in from1200: observed 27% in drug"
        in Page(with_absent_genes()).text
    )


def test_the_methods_follow_the_settings():
    text = Page(comparison()).text
    assert "random sets of its size" in text and "trend over the sets' sizes" in text
    assert "correlation" not in text
    fit = copy(comparison().fit)
    fit.correlation = 0.4321
    settings = {**comparison().settings, "trend": "none"}
    text = Page(replace(comparison(), fit=fit, settings=settings)).text
    assert "correlation was 0.43" in text and "trend over the sets" not in text


def test_the_page_holds_only_scores_and_the_designs_columns():
    page = Page(comparison(contrast="arm"))
    assert list(page.view["details"]["layers"]) == ["GSVA score"]
    assert [one["name"] for one in page.view["samples"]["groupings"]] == ["arm", "donor"]
    assert "north" not in page.source
    assert [one["label"] for one in page.view["details"]["gene_columns"]] == ["F", "Adjusted p"]


def test_the_reference_comes_first_and_donors_pair_the_samples():
    samples = Page(comparison()).view["samples"]
    arm, donor = samples["groupings"]
    assert arm["levels"] == ["placebo", "drug", "low"]
    known = SAMPLES.loc[samples["ids"]]
    assert [arm["levels"][code] for code in arm["codes"]] == list(known["arm"])
    assert len(set(zip(arm["pairs"]["codes"], known["donor"], strict=True))) == 5
    assert len(set(arm["pairs"]["codes"])) == 5 and donor["pairs"] is None
