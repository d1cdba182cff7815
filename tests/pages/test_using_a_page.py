"""Filtering, export, Back, a phone and paper."""

import base64
import io
import re
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from compared import comparison
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from numpy.testing import assert_allclose
from playwright.sync_api import expect
from reported import ODD, cells, check_printed, classified, given_scores, pipelines

import setwise

RISKY = ["=1+1", "+A1", "-x", "@SUM(1)", '"=2"', "SEPT2", "0012", "1E5", "TRUE", ODD]
KINDS = {
    "comparison": lambda: (comparison(), {}),
    "cells": lambda: (cells(), {}),
    "projection": lambda: (pipelines(), {}),
    "calls": lambda: (classified()[0], {"values": classified()[1]}),
    "survival": lambda: (survived(), {}),
    "evaluation": lambda: (setwise.evaluate(*classified()), {}),
}
# Keeps what is written on canvases.
RECORD_TEXTS = """() => {
    const write = CanvasRenderingContext2D.prototype.fillText;
    window.written = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        written.push(text);
        write.call(this, text, ...rest);
    };
}"""


def named_sets(names):
    values = -np.arange(1, len(names) + 1)[np.newaxis, ::-1] / 8
    sets = setwise.GeneSets({name: [f"IL{n}", "ACTB"] for n, name in enumerate(names)})
    return replace(given_scores(values), gene_sets=sets)


def survived():
    values = np.random.default_rng(0).normal(size=(60, 12))
    scores = given_scores(
        values, months=np.exp(-values[:, 0]) + np.arange(60) / 30, dead=np.arange(60) % 5 > 0
    )
    return setwise.survival(scores, time="months", event="dead")


def names_listed(page):
    return page.locator("#table tbody button")


def saved(page, button):
    """Give the bytes that a click offers to save."""
    page.evaluate("""() => { window.offered = new Promise((resolve) => {
        URL.createObjectURL = (blob) => {
            const reader = new FileReader();
            reader.onload = () => resolve(reader.result);
            reader.readAsDataURL(blob);
        };
        HTMLAnchorElement.prototype.click = () => {};
    }); }""")
    button.click()
    return io.BytesIO(base64.b64decode(page.evaluate("offered").split(",")[1]))


def test_menus_filter_the_table_its_figures_and_its_file(visit):
    page, table = visit(comparison()), comparison().table
    page.get_by_label("Direction").select_option("Effect below 0")
    sheet = pd.read_excel(
        saved(page, page.get_by_role("button", name="Save rows")), engine="calamine"
    )
    down = table[table["effect"] < 0]
    assert len(down) > 20 and list(sheet["Set"]) == list(down.index)
    assert_allclose(sheet["Effect"], down["effect"], rtol=1e-6)
    assert_allclose(sheet["Adjusted p"], down["adjusted_p_value"], rtol=1e-14)

    page.get_by_label("Significance").select_option("Adjusted specific p ≤ 0.05")
    called = down[down["adjusted_specific_p_value"] <= 0.05]
    expect(names_listed(page)).to_have_text(list(called.index))
    expect(page.locator(".named div")).to_have_text(
        [f"{n} {name}" for n, name in enumerate(called.index[:8], 1)]
    )
    heatmap = page.locator("#figures figure").first
    heatmap.locator("canvas").press("ArrowRight")
    name, sample, value = heatmap.locator(".tip div").all_inner_texts()
    score = comparison().scores.to_frame().loc[sample.split()[0], called.index[0]]
    assert (name, value.replace("\N{MINUS SIGN}", "-")) == (
        called.index[0],
        f"GSVA score: {score:.4g}",
    )

    page.get_by_label("Direction").select_option("all")
    page.get_by_label("Theme").select_option(theme := table["theme"].iloc[0])
    expect(names_listed(page)).to_have_text(list(table.index[table["theme"] == theme]))
    page.locator("#table input").fill("nothing like it")
    expect(page.locator("#table [role=status]")).to_have_text("No set to show")


def test_calls_are_filtered_by_class(visit):
    model, values, _ = classified()
    page, calls = visit(model, values=values), model.calls(values)["call"]
    page.get_by_label("Call", exact=True).select_option("hot")
    assert set(names_listed(page).all_inner_texts()) == set(calls.index[calls == "hot"])
    page.locator("canvas").press("ArrowRight")
    expect(page.locator(".tip")).to_contain_text("(hot)")


def test_hazard_ratios_have_their_direction_from_one(visit):
    page = visit(survived())
    page.get_by_label("Direction").select_option("Hazard ratio below 1")
    expect(names_listed(page)).to_have_count(int((survived().table["hazard_ratio"] < 1).sum()))


@pytest.mark.parametrize("kind", ["cells", "projection"])
def test_a_filtered_heatmap_keeps_its_values_and_marks(visit, kind):
    page = visit(KINDS[kind]()[0])

    def first_row():
        tips = []
        for _ in range(12):
            page.locator("#figures canvas").first.press("ArrowRight")
            tips.append(page.locator("#figures .tip").first.inner_text())
        return tips

    before = first_row()
    page.locator("#table input").fill(before[0].splitlines()[0])
    expect(page.locator("figcaption").first).to_contain_text("match the table")
    for old, new in zip(before, first_row(), strict=True):
        (*old_words, old_value), (*new_words, new_value) = (
            sorted(tip.replace("\N{MINUS SIGN}", "-").splitlines(), key=lambda line: ": " in line)
            for tip in (old, new)
        )
        assert new_words == old_words
        assert float(new_value.split()[-1]) == pytest.approx(
            float(old_value.split()[-1]), abs=0.005
        )
    assert ("like neither" in "".join(before)) == (kind == "projection")


def test_samples_like_neither_class_have_their_own_band(visit):
    page = visit(pipelines())
    page.evaluate(RECORD_TEXTS)
    names_listed(page).first.click()
    expect(page.locator("dialog td", has_text="like neither class")).to_have_count(4)
    page.evaluate("redrawAll(document)")
    assert "like neither class (4)" in " ".join(page.evaluate("written"))


def test_search_goes_by_whole_words_and_finds_genes(visit):
    names = ["PAD-I", "PAD-II", "PAD-III", *(f"other_{letter}" for letter in "abcdefgh")]
    page = visit(named_sets(names))
    found = {"pad-i": names[:1], "PAD-II": names[1:2], "pa": names[:3], "il1": names[1:2], "(": []}
    for query, expected in found.items():
        page.locator("#table input").fill(query)
        expect(names_listed(page)).to_have_text(expected)


def test_a_saved_file_keeps_names_as_text_and_numbers_as_numbers(visit):
    page = visit(named_sets(RISKY))
    with page.expect_download() as download:
        page.get_by_role("button", name="Save rows").click()
    assert download.value.suggested_filename == "sets.xlsx"
    sheet = pd.read_excel(download.value.path(), engine="calamine", dtype=object)
    assert list(sheet["Set"]) == RISKY
    assert list(sheet["Score"]) == list(named_sets(RISKY).scores[0])


def test_copied_names_stay_text_and_numbers_have_a_plain_minus(visit):
    page = visit(named_sets(RISKY))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy rows").click()
    expect(page.locator("#table")).to_contain_text("Copied 10 of 10")
    _, *lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    rows = [line.split("\t") for line in lines]
    assert [row[0] for row in rows] == [*(f"'{name}" for name in RISKY[:-1]), ODD]
    assert [float(row[-1]) for row in rows] == list(named_sets(RISKY).scores[0])


def test_a_saved_figure_is_opaque_and_has_its_keys(visit):
    page = visit(comparison())
    page.evaluate(RECORD_TEXTS)
    volcano = page.locator("#figures figure").last
    picture = imread(saved(page, volcano.get_by_role("button", name="Save figure")))
    assert picture.shape[1] > 2_500 and (picture[..., 3:] == 1).all()
    written = page.evaluate("written")
    assert {"evidence", "called", "up", "down", comparison().table.index[0]} <= set(written)
    assert "Save" not in written
    # No called set is drawn in full colour, so this is the key.
    is_up = np.isclose(picture[:250, :, :3], to_rgb("#B2182B"), atol=0.003).all(axis=2)
    assert is_up.sum() > 900


def test_an_opened_set_has_its_genes_by_change_and_its_pairs(visit):
    page, result = visit(comparison()), comparison()
    names_listed(page).first.click()
    changes = result.genes["effect"][list(result.scores.gene_sets[result.table.index[0]])]
    for title, own in {"up": changes[changes > 0], "down": -changes[changes < 0]}.items():
        panel = page.locator("dialog figure", has_text=f"Genes {title} ({len(own)})")
        expect(panel.locator("td:first-child")).to_have_text(list(own.nlargest(8).index))
    expect(page.locator("dialog")).to_contain_text("Lines join the samples of one donor")
    page.locator("dialog").get_by_label("Group samples by").select_option("donor")
    expect(page.locator("dialog")).not_to_contain_text("Lines join")
    expect(page.locator("#figures select")).to_have_value("donor")


def test_an_opened_set_of_cells_is_on_the_embedding(visit):
    page = visit(cells())
    expect(page.locator("#figures h3")).to_have_text(
        ["Markers of each group", "Cells by cell_type"]
    )
    names_listed(page).first.click()
    figure = page.locator("dialog .map")
    figure.locator("canvas").press("ArrowRight")
    lowest = cells().to_frame()["GO:0000000"].idxmin()
    expect(figure.locator(".tip div").first).to_have_text(lowest)


def test_escape_closes_a_tip_before_its_dialog(visit):
    page = visit(comparison())
    names_listed(page).first.click()
    page.locator("dialog canvas").press("ArrowRight")
    expect(page.locator("dialog .tip")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("dialog .tip")).to_be_hidden()
    expect(page.locator("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_after_back_the_controls_and_the_page_agree(visit):
    page, best = visit(comparison()), comparison().table.index[0]
    page.get_by_label("Group samples by").select_option("donor")
    page.get_by_label("Direction").select_option("Effect below 0")
    page.locator("#table input").fill(best)
    page.goto(f"{page.url}?elsewhere")
    # Deferred, or the page may be gone before the call returns.
    page.evaluate("setTimeout(() => history.back(), 100)")
    page.wait_for_url(re.compile(r"html$"), wait_until="commit")
    # A browser may keep the page as it was, or load it again.
    grouping = page.get_by_label("Group samples by").input_value()
    expect(page.locator(".legend b").first).to_have_text(grouping)
    query, direction = page.locator("#table input"), page.get_by_label("Direction")
    is_whole = names_listed(page).count() == 20
    assert (query.input_value() == "") == (direction.input_value() == "all") == is_whole


@pytest.mark.parametrize("kind", ["comparison", "cells"])
def test_a_phone_shows_whole_names_and_every_number(visit, kind):
    result, options = KINDS[kind]()
    page = visit(result, **options)
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate(RECORD_TEXTS)
    page.evaluate("redrawAll(document)")
    written = page.evaluate("written")
    assert written and not [text for text in written if text.endswith("…")]
    page.get_by_text("What the columns mean").click()
    expect(page.get_by_text("How many of the set's genes were used")).to_be_visible()
    names_listed(page).first.click()
    edges = page.locator("td, th, canvas, select, input, dd").evaluate_all(
        "(nodes) => nodes.map((node) => node.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390


@pytest.mark.parametrize(
    ("kind", "paper"), [*((kind, "A4") for kind in KINDS), ("comparison", "Letter")]
)
def test_paper_has_every_number_and_no_control(visit, pdf_tools, tmp_path, kind, paper):
    result, options = KINDS[kind]()
    page, path = visit(result, **options), tmp_path / "report.pdf"
    numbers = page.locator("#table td:not(.text)").all_inner_texts()
    page.pdf(path=path, format=paper)
    check_printed(path, numbers)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    stretches = page.locator("canvas").evaluate_all(
        "(all) => all.map((one) => one.clientWidth / one.width / (one.clientHeight / one.height))"
    )
    assert_allclose(stretches, 1, rtol=0.01)


def test_keys_keep_their_colours_on_paper(visit, pdf_tools, tmp_path):
    page = visit(comparison())
    page.locator("canvas").evaluate_all("(nodes) => nodes.forEach((node) => (node.hidden = true))")
    page.pdf(path=tmp_path / "report.pdf", page_ranges="1")
    picture = subprocess.check_output(["pdftoppm", "-png", "-r", "60", tmp_path / "report.pdf"])
    assert np.isclose(imread(io.BytesIO(picture)), to_rgb("#E69F00"), atol=0.01).all(axis=2).any()


def test_an_opened_set_is_printed_whole(visit, pdf_tools, tmp_path):
    page = visit(comparison())
    names_listed(page).first.click()
    texts = page.locator("dialog :is(h2, dd, td)").all_inner_texts()
    page.pdf(path=tmp_path / "set.pdf", format="A5")
    check_printed(tmp_path / "set.pdf", texts)


def test_a_table_has_its_header_on_every_sheet(visit, pdf_tools, tmp_path):
    result, options = KINDS["calls"]()
    visit(result, **options).pdf(path=tmp_path / "report.pdf", width="210mm", height="100mm")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True)
    sheets = [sheet for sheet in text.split("\f") if re.search(r"% 0\.0%", sheet)]
    assert len(sheets) > 1 and all("Probability Margin" in sheet for sheet in sheets)
