"""The browsers that open reports."""

import os
import shutil

import pytest
from firefox import running

import setwise

# Playwright adds those that stop Chromium's own traffic.
FLAGS = ["--disable-gpu", "--disable-quic"]


def installed(program):
    if not (path := shutil.which(program)):
        give_up = pytest.fail if os.environ.get("SETWISE_NEEDS_BROWSER") else pytest.skip
        give_up(f"the reports were not tested with {program}: it is not on PATH")
    return path


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    path = installed("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with running(installed("firefox-esr"), tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def pdf_tools():
    installed("pdftotext")


@pytest.fixture
def visit(chromium, tmp_path):
    """Open a report. Any error, alert or request but for the file itself fails the test."""
    path, page, troubles, requests = tmp_path / "report.html", chromium.new_page(), [], set()
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("dialog", lambda alert: (troubles.append(alert.message), alert.dismiss()))
    page.on("request", lambda request: requests.add(request.url.partition("?")[0]))

    def visit(result, **options):
        setwise.write_report(path, result, **options)
        page.goto(path.as_uri())
        return page

    yield visit
    n_images = page.locator("img").count()
    page.close()
    assert (troubles, requests, n_images) == ([], {path.as_uri()}, 0)
