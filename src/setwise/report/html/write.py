"""The report of any result: one page, with its style, scripts and data inside."""

import base64
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
import pandas as pd
from jinja2 import Environment, StrictUndefined, Template

import setwise
from setwise.io.atomic import Content, write_atomically
from setwise.io.results import record_lines
from setwise.io.text import PathLike
from setwise.messages import counted, format_list
from setwise.report.html.view import Room, View
from setwise.report.wording import listed, setting_texts

if TYPE_CHECKING:
    from setwise import (
        Comparison,
        Evaluation,
        GsepdResult,
        PathwayScores,
        Projection,
        SubtypeClassifier,
        Survival,
    )

type Result = (
    Comparison
    | PathwayScores
    | GsepdResult
    | Projection
    | SubtypeClassifier
    | Evaluation
    | Survival
)
_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("text", "filters", "table", "canvas", "export", "heatmap", "plot", "details", "page")
_WARNING = "warning: "


def write_report(
    path: PathLike,
    result: Result | Mapping[Any, Result],
    *,
    test: pd.DataFrame | Mapping[Any, pd.DataFrame] | None = None,
    samples: pd.DataFrame | None = None,
    values: pd.DataFrame | pd.Series | None = None,
    title: str | None = None,
    settings: Mapping[str, Any] | None = None,
    messages: Iterable[str] = (),
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write one HTML page that opens offline, with the findings, figures, a table and methods.

    The page stays under 10 MB: of a large result it keeps the top sets and evenly drawn samples,
    and says so.

    Args:
        path: The file, which is written whole or not at all.
        result: A `Comparison`, `PathwayScores`, a `GsepdResult`, a `Projection`, a fitted
            `SubtypeClassifier`, an `Evaluation` or a `Survival`; or a mapping of name to these.
        test: For scores, the table of `fit.test(...)`; for a mapping, a mapping with its keys.
        samples: For scores, a table with `sample_id` that adds columns to group the samples by.
        values: For a classifier, the samples x genes to call.
        title: The page's heading.
        settings: What the result does not know of the run, such as the design, for the methods.
        messages: The run's notes. Those that start with "warning: " go beside the findings.
        inputs: The files that were read. The page shows their names without their folders.

    Example:
        >>> setwise.write_report("report.html", comparison, title="Drug against control")
    """
    content = report_content(
        result,
        test=test,
        samples=samples,
        values=values,
        title=title,
        settings=settings,
        messages=messages,
        inputs=inputs,
    )
    write_atomically({path: content})


def report_content(
    result: Result | Mapping[Any, Result],
    *,
    test: pd.DataFrame | Mapping[Any, pd.DataFrame] | None = None,
    samples: pd.DataFrame | None = None,
    values: pd.DataFrame | pd.Series | None = None,
    title: str | None = None,
    settings: Mapping[str, Any] | None = None,
    messages: Iterable[str] = (),
    inputs: Iterable[PathLike] = (),
) -> Content:
    """Give the page of `write_report`, to be written together with other files."""
    if isinstance(result, setwise.Comparison):
        _refuse("a comparison", test=test)
        settings, messages = {**result.settings, **(settings or {})}, messages or result.notes
        result = {name: _with_design_columns(own) for name, own in result.by_group().items()}
    if isinstance(result, setwise.Survival):
        # The view has the cautions, which a command has also heard as warnings.
        shown = [_WARNING + caution for caution in result.cautions]
        messages = [one for one in listed(messages) or result.notes if one not in shown]
    results = result if isinstance(result, Mapping) else {None: result}
    if not results:
        raise ValueError("there is no result to report")
    tests = test if isinstance(test, Mapping) else {None: test}
    if test is not None and set(tests) != set(results):
        raise ValueError(
            f"test must be a mapping with the results' keys, {format_list(results)}"
            if isinstance(result, Mapping)
            else "one result takes one test, not a mapping of them"
        )
    room = Room(len(results))
    views = [
        (_name(key), _view(one, tests.get(key), samples, values, room))
        for key, one in results.items()
    ]
    return [_rendered(views, title, settings or {}, listed(messages), listed(inputs))]


def _with_design_columns(comparison: "Comparison") -> "Comparison":
    """A page gets sent on, so of the sample table it holds only what the design names."""
    fit = comparison.fit
    names = list(dict.fromkeys(["sample_id", *fit.variables]))
    return replace(comparison, scores=replace(comparison.scores, samples=fit.samples[names]))


def _name(key: Any) -> str:
    """`gsepd_pairs` has a pair of levels for a key."""
    if isinstance(key, tuple):
        return " vs ".join(map(str, key))
    return "" if key is None else str(key)


def _view(result: Any, test: Any, samples: Any, values: Any, room: Room) -> View:
    # Each kind is imported when it is needed, so that scores do not wait for scikit-learn.
    if isinstance(result, setwise.Comparison) and not result.groups:
        from setwise.report.html.scores import comparison_view

        _refuse("a comparison", test=test, values=values)
        return comparison_view(result, samples, room)
    if isinstance(result, setwise.PathwayScores):
        from setwise.report.html.scores import scores_view

        _refuse("scores", values=values)
        return scores_view(result, test, samples, room)
    if isinstance(result, setwise.Survival):
        from setwise.report.html.survival import survival_view

        _refuse("a survival analysis", test=test, samples=samples, values=values)
        return survival_view(result, room)
    if isinstance(result, setwise.GsepdResult | setwise.Projection):
        from setwise.report.html.projection import projection_view

        _refuse("a projection", test=test, samples=samples, values=values)
        return projection_view(result, room)
    if isinstance(result, setwise.SubtypeClassifier):
        from setwise.report.html.calls import calls_view

        _refuse("a classifier", test=test, samples=samples)
        if values is None:
            raise ValueError("the report of a classifier needs values=, the samples to call")
        return calls_view(result, values, room)
    from setwise.workflows.subtypes import Assessment

    if isinstance(result, setwise.Evaluation | Assessment):
        from setwise.report.html.evaluation import evaluation_view

        _refuse("an evaluation", test=test, samples=samples, values=values)
        return evaluation_view(result, room)
    raise TypeError(
        "result must be PathwayScores, a GsepdResult, a Projection, a SubtypeClassifier (with "
        f"values=), an Evaluation or a Survival, or a mapping of them, not {type(result).__name__}"
    )


def _refuse(kind: str, **arguments: Any) -> None:
    if given := [name for name, argument in arguments.items() if argument is not None]:
        raise ValueError(f"the report of {kind} has no use for {format_list(given)}")


def _rendered(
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
        setting_texts=setting_texts,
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

    style = read("page.css")
    script = "\n".join(['"use strict";', *(read(f"{name}.js") for name in _SCRIPTS)])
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
