"""From the command line's method and options to a call of the library."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import typer

import setwise
from setwise.cli.options import MethodName

_FUNCTIONS = {"gsva": "gsva", "ssgsea": "ssgsea", "zscore": "combined_z_scores", "plage": "plage"}
_OPTIONS = (
    "kernel",
    "min_samples_without_kernel",
    "exponent",
    "score_type",
    "normalize",
    "min_size",
    "max_size",
)
Compute = partial[Any]


def scorer(method: MethodName, arguments: Mapping[str, Any]) -> Compute:
    """Give the method as a function of values and sets, with the options among a command's
    arguments. An option of None was not given.
    """
    function = getattr(setwise, _FUNCTIONS[method])
    given = {name: arguments[name] for name in _OPTIONS if arguments[name] is not None}
    for name in given.keys() - inspect.signature(function).parameters.keys():
        flag = f"--{'no-' if given[name] is False else ''}{name.replace('_', '-')}"
        raise typer.BadParameter(f"--method {method} has no such option", param_hint=flag)
    if given.get("max_size", float("inf")) < given.get("min_size", 1):
        raise typer.BadParameter("it is below --min-size", param_hint="--max-size")
    return partial(function, **given, n_threads=arguments["threads"])
