import ast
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
    "cli": 5,
}


@pytest.mark.parametrize("folder", sorted({path.parent.name for path in SOURCE.glob("*/*.py")}))
def test_imports_point_one_way(folder):
    for path in (SOURCE / folder).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("setwise."):
                other = node.module.split(".")[1]
                assert other == folder or LEVELS[other] < LEVELS[folder], (path.name, node.module)
