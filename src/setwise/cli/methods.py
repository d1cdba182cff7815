"""From the command line's method and options to a call of the library."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import typer

import setwise
from setwise.cli.options import MethodName

_FUNCTIONS = {"gsva": "gsva", "ssgsea": "ssgsea", "zscore": "combined_z_scores", "plage": "plage"}


def scorer(method: MethodName, **options: Any) -> Callable[..., "setwise.PathwayScores"]:
    """Give the method as a function of values and sets. An option of None was not given."""
    function = getattr(setwise, _FUNCTIONS[method])
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - inspect.signature(function).parameters.keys():
        flag = f"--{'no-' if given[name] is False else ''}{name.replace('_', '-')}"
        raise typer.BadParameter(f"--method {method} has no such option", param_hint=flag)
    if given.get("max_size", float("inf")) < given.get("min_size", 1):
        raise typer.BadParameter("it is below --min-size", param_hint="--max-size")
    return partial(function, **given)
