"""Views to the text of a page, with its style, scripts and data inside."""

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from jinja2 import Environment, StrictUndefined, Template

from setwise.io.results import record_lines
from setwise.io.text import PathLike
from setwise.messages import counted
from setwise.report.html.view import View

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("text.js", "table.js", "canvas.js", "heatmap.js", "plot.js", "details.js", "page.js")
_WARNING = "warning: "


def rendered(
    views: Sequence[tuple[str, View]],
    title: str | None,
    settings: Mapping[str, Any],
    messages: Sequence[str],
    inputs: Sequence[PathLike],
) -> bytes:
    """Each view comes with its name."""
    spellings = {spelling for path in inputs for spelling in (os.fspath(path), str(Path(path)))}
    paths = sorted(spellings, key=len, reverse=True)

    def without_folders(value: Any) -> str:
        text = str(value)
        for path in paths:
            text = text.replace(path, Path(path).name or path)
        return text

    notes = list(map(without_folders, messages))
    page = _template().render(
        title=title or views[0][1].subject,
        views=views,
        data=_as_script([view for _, view in views]),
        warnings=[note.removeprefix(_WARNING) for note in notes if note.startswith(_WARNING)],
        notes=[note for note in notes if not note.startswith(_WARNING)],
        inputs=[Path(path).name for path in inputs],
        settings=settings,
        without_folders=without_folders,
        versions=orjson.loads(b"".join(record_lines({})))["versions"],
    )
    # A file's name may hold bytes that are not text.
    return page.encode(errors="replace")


def _as_script(views: Sequence[View]) -> str:
    parts = [
        {name: getattr(view, name) for name in ("table", "figures", "samples", "details")}
        for view in views
    ]
    # Only "<" can end a script element.
    return orjson.dumps(parts, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"<", rb"\u003c").decode()


@cache
def _template() -> Template:
    def read(name: str) -> str:
        return (_ASSETS / name).read_text(encoding="utf-8")

    style, script = read("page.css"), '"use strict";\n' + "\n".join(map(read, _SCRIPTS))
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    shared = {"style": style, "script": script, "policy": policy, "counted": counted}
    return environment.from_string(read("page.html"), shared)


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
