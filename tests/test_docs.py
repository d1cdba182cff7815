"""The manual's examples run, its links lead somewhere, and it leaves out no command."""

import re
import shlex
import shutil
from contextlib import ExitStack
from glob import glob
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest
import typer
from distributed import LocalCluster
from example_files import write_example_files

import setwise
from setwise.cli.main import app, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *(<!-- not run -->\n *)?```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    is_exempt: bool
    language: str
    code: str
    line: int


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks_of(page):
    text = text_of(page)
    return [
        Block(bool(found[1]), found[2], dedent(found[3]), text.count("\n", 0, found.start(3)))
        for found in FENCE.finditer(text)
    ]


def examples_of(page):
    return [block for block in blocks_of(page) if block.language != "text" and not block.is_exempt]


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def run_command(line):
    """In this process, which has compiled the kernels. It expands wildcards and two variables."""
    with ExitStack() as stack:
        if "$SCHEDULER" in line:
            cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
            line = line.replace("$SCHEDULER", stack.enter_context(cluster).scheduler_address)
        program, *words = shlex.split(line.replace("$PWD", str(Path.cwd())), comments=True)
        assert program == "setwise", line
        words = [name for word in words for name in sorted(glob(word)) or [word]]  # noqa: PTH207
        assert main(words) == 0, line


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_example_files(folder)
    return folder


@for_each(list(filter(examples_of, PAGES)))
def test_examples_run(page, example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))
    names = {"__name__": "__main__"}
    for block in examples_of(page):
        if block.language == "python":
            # The empty lines make a traceback point into the page.
            exec(compile("\n" * block.line + block.code, str(page), "exec"), names)
        else:
            assert block.language == "sh", f"line {block.line}: say python, sh or text"
            for line in filter(None, block.code.replace("\\\n", " ").splitlines()):
                run_command(line)


def test_few_examples_are_exempt():
    assert sum(block.is_exempt for page in PAGES for block in blocks_of(page)) <= 5


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    texts = (re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings)
    return {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in texts}


def links_of(page):
    links = re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", text_of(page)))
    parts = (link.partition("#") for link in links if "://" not in link)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


@for_each(PAGES)
def test_links_resolve(page):
    broken = [
        (target.name, anchor)
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links_of(PAGES[0])}
    assert {page.resolve() for page in PAGES[1:]} <= linked


def first_column(text):
    cells = re.findall(r"^\| (.*?) \|", text, re.MULTILINE)
    return sorted(re.findall(r"`(.*?)`", " ".join(cells)))


def test_the_guide_starts_from_public_names():
    table = re.findall(r"^\|.*", text_of(ROOT / "docs" / "api.md"), re.MULTILINE)
    assert set(re.findall(r"`(.*?)`", " ".join(table))) <= set(setwise.__all__)


def test_every_command_is_listed_once():
    overview, *_ = text_of(ROOT / "docs" / "command-line.md").split("\n## ")
    assert first_column(overview) == sorted(typer.main.get_command(app).commands)
