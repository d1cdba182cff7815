"""Every public name describes its parameters and what it returns, and has an example that runs."""

import copy
import doctest
import inspect
import re
from functools import cached_property

import pytest
from example_files import write_annotation
from test_docs import ROOT, examples_of

import setwise
from setwise.docstrings import shared_args


def public_objects():
    for name in setwise.__all__:
        target = getattr(setwise, name)
        yield name, target
        for member, method in inspect.getmembers(target, inspect.isroutine):
            is_own = (getattr(method, "__module__", None) or "").startswith("setwise")
            is_private = member.startswith("_") or ":meta private:" in (method.__doc__ or "")
            if is_own and not is_private and not isinstance(method, cached_property):
                yield f"{name}.{member}", method


PUBLIC = dict(public_objects())


def section(target, heading):
    found = re.search(rf"^{heading}:\n((?:    .*\n?)+)", inspect.getdoc(target) or "", re.MULTILINE)
    return found[1] if found else ""


def described(target, heading):
    return set(re.findall(r"^    (\w+): \S", section(target, heading), re.MULTILINE))


@pytest.mark.parametrize("name", PUBLIC)
def test_parameters_and_results_are_described(name):
    target = PUBLIC[name]
    signature = inspect.signature(target)
    parameters = {own for own in signature.parameters if own != "self" and own[0] != "_"}
    if inspect.isclass(target):
        assert described(target, "Args") <= parameters
        assert parameters <= described(target, "Args") | described(target, "Attributes")
    else:
        assert described(target, "Args") == parameters
        assert section(target, "Returns") or signature.return_annotation in (None, "None")


@pytest.fixture(scope="module")
def example_data():
    names = {}
    for block in examples_of(ROOT / "docs" / "api.md"):
        exec(block.code, names)
    return names


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, example_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_annotation(tmp_path)
    # Examples refit these or add to them.
    changed = {own: copy.deepcopy(example_data[own]) for own in ("cells", "model", "projector")}
    text = section(PUBLIC[name], "Example")
    example = doctest.DocTestParser().get_doctest(text, example_data | changed, name, None, 0)
    result = doctest.DocTestRunner(verbose=False).run(example)
    assert result.attempted and not result.failed


def test_shared_text_fills_only_the_gaps_in_the_order_of_the_signature():
    @shared_args({"a": "First table.", "b": "Shared."}, {"a": "Second.", "c": "C.", "d": "D."})
    def function(a, b, c):
        """Summary.

        Args:
            b: Its own,
                in two lines.

        Returns:
            Nothing.
        """

    assert function.__doc__ == (
        "Summary.\n\nArgs:\n    a: First table.\n    b: Its own,\n        in two lines.\n"
        "    c: C.\n\nReturns:\n    Nothing."
    )
