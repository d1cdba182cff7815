"""A browser to open reports in: Chromium, unless a test names another `program`."""

import os
import shutil
from functools import cache

import pytest

import setwise

# Playwright adds the flags that stop a browser's own traffic. It drives Firefox by WebDriver BiDi.
LAUNCHES = {
    "chromium": ("chromium", {"args": ["--disable-gpu", "--disable-quic"]}),
    "firefox-esr": ("firefox", {"channel": "moz-firefox"}),
}


@pytest.fixture(scope="module")
def launch():
    from playwright.sync_api import sync_playwright

    @cache
    def launch(program):
        if not (path := shutil.which(program)):
            give_up = pytest.fail if os.environ.get("SETWISE_NEEDS_BROWSER") else pytest.skip
            give_up(f"the reports were not tested in {program}: it is not on PATH")
        kind, options = LAUNCHES[program]
        return getattr(playwright, kind).launch(executable_path=path, **options)

    with sync_playwright() as playwright:
        yield launch


@pytest.fixture
def program():
    return "chromium"


@pytest.fixture
def visit(launch, program, tmp_path):
    """Open a report. Any error, alert or request but for a local page fails the test."""
    path, page, troubles = tmp_path / "report.html", launch(program).new_page(), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda alert: (troubles.append(alert.message), alert.dismiss()))
    own = (path.as_uri(), "data:", "blob:")
    page.on("request", lambda asked: asked.url.startswith(own) or troubles.append(asked.url))

    def visit(result, **options):
        setwise.write_report(path, result, **options)
        page.goto(path.as_uri())
        return page

    yield visit
    n_images = page.locator("img").count()
    page.close()
    assert (troubles, n_images) == ([], 0)
