import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import setwise

SOURCE = Path(__file__).parent.parent / "src" / "setwise"
# A part may import itself and the parts of earlier rows.
ROWS = [
    "docstrings messages",
    "validation",
    "kernels",
    "engine",
    "data",
    "io stats",
    "knowledge",
    "preprocess",
    "scores projection subtypes",
    "workflows",
    "report",
    "cli",
]
LEVELS = {part: level for level, row in enumerate(ROWS) for part in row.split()}
MODULES = [path for path in SOURCE.rglob("*.py") if path.parent != SOURCE or path.stem[0] != "_"]


def part_of(path):
    return path.relative_to(SOURCE).parts[0].removesuffix(".py")


def imported_parts(source, package):
    """The parts that a module reaches: by any import, however late, or as `setwise.NAME`."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(package))
            names += [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names.append(ast.unparse(node))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.append(node.value)
    firsts = {name.split(".")[1] for name in names if name.startswith("setwise.")}
    return {setwise._HOMES.get(name, name).split(".")[0] for name in firsts} & set(LEVELS)


@pytest.mark.parametrize("part", sorted(set(map(part_of, MODULES))))
def test_imports_point_one_way(part):
    for path in (path for path in MODULES if part_of(path) == part):
        package = path.parent.relative_to(SOURCE.parent).parts
        for other in imported_parts(path.read_text(encoding="utf-8"), package) - {part}:
            assert LEVELS[other] < LEVELS[part], (path.name, other)


@pytest.mark.parametrize(
    "statement",
    [
        "import numpy, setwise.report.html as html",
        "from setwise.report.html.write import write_report",
        "from setwise import report, __version__",
        "from setwise import write_report",
        "from ...report import html",
        "def late():\n    import setwise.report",
        "def late():\n    return setwise.plot_volcano(test)",
        "import_module('setwise.report.html')",
    ],
)
def test_every_form_of_import_is_seen(statement):
    assert imported_parts(statement, ("setwise", "data", "inner")) == {"report"}
