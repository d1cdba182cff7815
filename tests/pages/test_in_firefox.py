import base64

import pandas as pd
import pytest
from compared import comparison
from matplotlib.image import imread
from numpy.testing import assert_allclose
from reported import check_printed

import setwise

ARROW_RIGHT, ESCAPE = "\ue014", "\ue00c"
NAMES, SEARCH = "#table tbody button", "//section[@id='table']//input"


@pytest.fixture
def page(firefox, tmp_path):
    setwise.write_report(path := tmp_path / "report.html", comparison())
    firefox.send("SetWindowRect", width=1280, height=900)
    firefox.send("Navigate", url=path.as_uri())
    return firefox


def test_filtered_rows_and_a_figure_are_saved(page):
    page.click("//option[.='Effect below 0']")
    down = comparison().table.query("effect < 0")
    assert page.each(NAMES) == list(down.index[:20])
    page.click("//button[.='Save rows']")
    sheet = pd.read_excel(page.downloaded("sets.xlsx"), engine="calamine")
    assert list(sheet["Set"]) == list(down.index)
    assert_allclose(sheet["Effect"], down["effect"], rtol=1e-6)
    page.click("//button[.='Copy rows']")
    page.click("//button[.='Save figure']")
    picture = imread(page.downloaded("scores-of-the-top-sets.png"))
    assert (picture[..., 3:] == 1).all() and picture[..., :3].std() > 0.1
    assert page.each("#table [aria-live]") == [f"Copied {len(down)} of {len(comparison().table)}"]
    page.type(SEARCH, "g629")
    assert set(page.each(NAMES)) == {f"from{start}" for start in range(600, 630, 6)}


def test_after_back_the_controls_and_the_page_agree(page):
    page.click("//option[.='donor']")
    page.type(SEARCH, "from1200")
    page.send("Navigate", url="about:blank")
    page.send("Back")
    for _ in range(2):
        assert page.each("#figures select", "node.value") == page.each(".legend b")[:1]
        assert len(page.each(NAMES)) == (1 if page.each("#table input", "node.value")[0] else 20)
        page.send("Refresh")


def test_escape_closes_a_tip_before_its_dialog(page):
    page.click("//tbody//button")
    states = []
    for key in (ARROW_RIGHT, ESCAPE, ESCAPE):
        page.type("//dialog//canvas", key)
        states += page.each("dialog", "[node.open, !node.querySelector('.tip').hidden]")
    assert states == [[True, True], [True, False], [False, False]]


def test_a_narrow_window_cuts_off_no_number(page):
    page.send("SetWindowRect", width=390, height=800)
    assert page.each("html", "innerWidth")[0] <= 600
    assert all(page.each("td, canvas", "node.getBoundingClientRect().right <= innerWidth"))


def test_paper_has_every_number_and_no_control(page, pdf_tools, tmp_path):
    (path := tmp_path / "report.pdf").write_bytes(base64.b64decode(page.send("Print")))
    check_printed(path, page.each("#table td:not(.text)"))
