"""Sphinx's settings for `make docs`. Its source is the whole checkout, as the pages' links are."""

import re

import setwise

project = "setwise"
release = setwise.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "docs/*.rst",
    "src/**/CREDITS.md",
    "tests/data/README.md",
]
exclude_patterns = [".*", "docs/_build"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 4
smartquotes = False

default_role = "code"
autodoc_typehints = "none"
# scikit-learn adds these to its estimators.
autodoc_default_options = {"exclude-members": "set_fit_request, set_score_request"}
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
napoleon_attr_annotations = False
# As plain prose, in which a colon does not start a type.
napoleon_custom_sections = ["Returns"]


def add_contents(app, page, source):
    """The menu has the pages that the README links to, in its order."""
    if page == root_doc:
        _, table = source[0].split("\n| [", 1)
        pages = dict.fromkeys(re.findall(r"\]\(([\w/-]+)\.md\)", table))
        entries = "\n".join(["docs/reference", *pages, "tests/data/README"])
        source[0] += f"\n```{{toctree}}\n:hidden:\n\n{entries}\n```\n"


def setup(app):
    app.connect("source-read", add_contents)
