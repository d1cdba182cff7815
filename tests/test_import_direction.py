import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src" / "setwise"
# A folder may import itself and folders of a lower level.
LEVELS = {
    "kernels": 0,
    "data": 1,
    "stats": 2,
    "scores": 3,
    "subtypes": 3,
    "projection": 3,
    "io": 4,
    "report": 4,
    "pages": 5,
    "cli": 6,
}
FOLDERS = sorted({path.relative_to(SOURCE).parts[0] for path in SOURCE.glob("*/**/*.py")})


def imported_folders(source, package):
    """The folders that a module of the package, given as its parts, names in any import."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(package))
            names += [f"{module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("setwise.")} & set(FOLDERS)


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_one_way(folder):
    for path in (SOURCE / folder).rglob("*.py"):
        package = path.parent.relative_to(SOURCE.parent).parts
        for other in imported_folders(path.read_text(encoding="utf-8"), package) - {folder}:
            assert LEVELS[other] < LEVELS[folder], (path.name, other)


@pytest.mark.parametrize(
    "statement",
    [
        "import numpy, setwise.cli.main as main",
        "from setwise.cli.main import run",
        "from setwise import cli, __version__",
        "from ...cli import main",
        "def late():\n    import setwise.cli",
    ],
)
def test_every_form_of_import_is_seen(statement):
    assert imported_folders(statement, ("setwise", "data", "inner")) == {"cli"}
