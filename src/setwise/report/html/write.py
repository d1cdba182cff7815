"""The report of any result."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

import setwise
from setwise.io.atomic import Content, write_atomically
from setwise.io.text import PathLike
from setwise.messages import format_list
from setwise.report.html.render import rendered
from setwise.report.html.room import Room
from setwise.report.html.view import View
from setwise.report.names import listed

if TYPE_CHECKING:
    from setwise import Evaluation, GsepdResult, PathwayScores, Projection, SubtypeClassifier

Result: TypeAlias = "PathwayScores | GsepdResult | Projection | SubtypeClassifier | Evaluation"


def write_report(
    path: PathLike,
    result: "Result | Mapping[Any, Result]",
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
        result: `PathwayScores`, a `GsepdResult`, a `Projection`, a fitted `SubtypeClassifier` or
            an `Evaluation`; or a mapping of name to such results, as for cell types or contrasts.
        test: For scores, the table of `fit.test(...)`; for a mapping, a mapping with its keys.
        samples: For scores, a table with `sample_id` that adds columns to group the samples by.
        values: For a classifier, the samples x genes to call.
        title: The page's heading.
        settings: What the result does not know of the run, such as the design, for the methods.
        messages: The run's notes. Those that start with "warning: " go beside the findings.
        inputs: The files that were read. The page shows their names without their folders.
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
    result: "Result | Mapping[Any, Result]",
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
    return [rendered(views, title, settings or {}, listed(messages), listed(inputs))]


def _name(key: Any) -> str:
    """`gsepd_pairs` has a pair of levels for a key."""
    if isinstance(key, tuple):
        return " vs ".join(map(str, key))
    return "" if key is None else str(key)


def _view(result: Any, test: Any, samples: Any, values: Any, room: Room) -> View:
    # Each kind is imported when it is needed, so that scores do not wait for scikit-learn.
    if isinstance(result, setwise.PathwayScores):
        from setwise.report.html.scores import scores_view

        _refuse("scores", values=values)
        return scores_view(result, test, samples, room)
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
    if isinstance(result, setwise.Evaluation):
        from setwise.report.html.evaluation import evaluation_view

        _refuse("an evaluation", test=test, samples=samples, values=values)
        return evaluation_view(result, room)
    raise TypeError(
        "result must be PathwayScores, a GsepdResult, a Projection, a SubtypeClassifier (with "
        f"values=) or an Evaluation, or a mapping of them, not {type(result).__name__}"
    )


def _refuse(kind: str, **arguments: Any) -> None:
    if given := [name for name, argument in arguments.items() if argument is not None]:
        raise ValueError(f"the report of {kind} has no use for {format_list(given)}")
