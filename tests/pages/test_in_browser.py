import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from reported import ODD, classified, contrast_table, given_scores, pipelines, scores

import setwise

# For each kind: the result with its options, a row's name, a column of numbers, and what opens.
KINDS = {
    "scores": lambda: (scores(), {}, ODD, "Mean", "G41"),
    "test": lambda: (scores(), {"test": contrast_table()}, ODD, "Effect", f"ctl1 {ODD}"),
    "cell types": lambda: (
        {ODD: scores(), "B": scores(1)},
        {"test": {ODD: contrast_table(), "B": contrast_table("kind", 1)}},
        ODD,
        "Genes",
        "G41",
    ),
    "pipeline": lambda: (pipelines()["trt", "ctl"], {}, ODD, "Separation", "Share of the axis"),
    "projection": lambda: (pipelines()["trt", "ctl"].projection, {}, ODD, "Separation", "Beta z"),
    "calls": lambda: (classified()[0], {"values": classified()[1]}, "p61", "Margin", "than g"),
    "evaluation": lambda: (setwise.evaluate(*classified()), {}, "p61", "Margin", "Probabilities"),
}


def drawn(canvas):
    expect(canvas).to_have_attribute("height", re.compile(r"\d\d"))
    return canvas


def numbers_under(page, label):
    place = page.locator("#table th").all_inner_texts().index(label)
    texts = page.locator(f"#table td:nth-child({place + 1})").all_inner_texts()
    return [
        float(text.replace("\N{MINUS SIGN}", "-").strip("%> ")) for text in texts if text != "NA"
    ]


def point_at_first_value(page, canvas):
    """Find a value with the keyboard, then go there with the pointer. Gives the tip's text."""
    holder = drawn(canvas).locator("..")
    canvas.scroll_into_view_if_needed()
    canvas.press("ArrowRight")
    box = holder.locator(".cursor").bounding_box()
    canvas.blur()
    expect(holder.locator(".tip")).to_be_hidden()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(holder.locator(".tip")).to_be_visible()
    return holder.locator(".tip").inner_text()


@pytest.mark.parametrize("kind", KINDS)
def test_hover_sort_search_and_open(visit, kind):
    result, options, name, column, detail = KINDS[kind]()
    page = visit(result, title=ODD, **options)
    expect(page.locator("h1")).to_have_text(ODD)
    canvases = page.locator("#figures canvas").all()
    assert canvases
    for canvas in canvases:
        assert re.search(r": \N{MINUS SIGN}?\d", point_at_first_value(page, canvas))

    for is_descending in (False, True):
        page.locator("#table th").get_by_role("button", name=re.compile(f"^{column}")).click()
        numbers = numbers_under(page, column)
        assert len(numbers) > 1
        assert numbers == sorted(numbers, reverse=is_descending)

    page.locator("#table input").fill(name.upper().replace("É", "E"))
    expect(page.locator("#table tbody button")).to_have_text([name])
    page.locator("#table tbody button").click()
    expect(page.locator("dialog h2")).to_have_text(name)
    expect(page.locator("dialog")).to_contain_text(detail)
    for canvas in page.locator("dialog canvas").all():
        assert "ctl" in point_at_first_value(page, canvas)


def test_a_heatmap_cell_tells_its_own_score_and_opens_its_set(visit):
    page = visit(scores(), test=contrast_table())
    name, sample, value = point_at_first_value(page, page.locator("canvas").first).split("\n")
    score = scores().to_frame().loc[sample.removesuffix(" (ctl)"), name]
    assert value.replace("\N{MINUS SIGN}", "-") == f"GSVA score: {score:.4g}"
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("dialog h2")).to_have_text(name)


def test_the_keyboard_alone_opens_and_closes_a_set(visit):
    page, best = visit(scores(), test=contrast_table()), contrast_table()["p_value"].idxmin()
    volcano = drawn(page.locator("#figures canvas").last)
    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text(best)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    expect(volcano).to_be_focused()
    page.get_by_role("button", name="Next").first.press("Enter")
    expect(page.locator("#table [role=status]")).to_have_text("21\N{EN DASH}40 of 104")


def test_choosing_another_contrast_changes_the_whole_page(visit):
    page = visit(pipelines())
    for choice, result in zip(
        page.locator("#choices button").all(), pipelines().values(), strict=True
    ):
        choice.click()
        expect(page.locator(".headline:visible")).to_have_text(choice.locator("b").inner_text())
        expect(page.locator("#table tbody button")).to_have_text(list(result.ranking.index))


def test_regrouping_and_missing_values(visit):
    values = np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan], [4, np.nan]])
    page = visit(given_scores(values, kind=list("aabb"), batch=[ODD, "x", "x", None]))
    page.get_by_label("Group samples by").select_option("batch")
    expect(page.locator(".legend").first).to_contain_text(ODD)
    page.locator("#table tbody button").first.click()
    expect(page.locator("dialog tbody tr", has_text="s3")).to_contain_text("missing")
    expect(page.locator("dialog tbody tr", has_text="s1")).to_contain_text("NA")
    page.get_by_role("button", name="Close").click()
    page.locator("#table tbody button").last.click()
    expect(page.locator("dialog")).to_contain_text("No sample has a value")


def test_one_sample_without_groups(visit):
    page = visit(given_scores(np.array([[0.25]])))
    page.locator("#table tbody button").click()
    assert "0.25" in point_at_first_value(page, page.locator("dialog canvas"))


def test_a_set_beyond_the_top_says_why_it_has_no_samples(visit):
    values = np.random.default_rng(0).normal(size=(1_000, 600))
    values[:, 599] /= 2
    page = visit(given_scores(values))
    page.locator("#table input").fill("GO:0000599")
    page.locator("#table tbody button").click()
    expect(page.locator("dialog")).to_contain_text("To stay small")


def test_cells_are_called_cells_and_their_scores_rise_from_zero(visit):
    values = np.random.default_rng(0).random((2500, 3))
    cells = given_scores(values, "ucell", kind=["a", "b"] * 1250, arm=["x"] * 500 + ["y"] * 2000)
    page = visit(replace(cells, is_cells=True))
    assert page.locator(".ramp span").first.inner_text() == "0"
    page.locator("#table tbody tr").first.click()
    expect(page.locator("dialog")).to_contain_text("A point for each cell")
    text = page.locator("body").inner_text()
    assert "Group cells by" in text and "2,500 cells" in text and "sample" not in text.lower()
