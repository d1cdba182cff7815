"""The methods by the names of their functions."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from setwise.messages import format_list
from setwise.scores.methods.gsva import GsvaScorer, gsva
from setwise.scores.methods.plage import PlageScorer, plage
from setwise.scores.methods.singscore import SingScorer, singscore
from setwise.scores.methods.ssgsea import SsgseaScorer, ssgsea
from setwise.scores.methods.ucell import UCellScorer, ucell
from setwise.scores.methods.z_scores import ZScorer, combined_z_scores
from setwise.scores.scorer import Scorer
from setwise.validation import choice

_METHODS: dict[str, tuple[type[Scorer], Callable[..., Any]]] = {
    "gsva": (GsvaScorer, gsva),
    "ssgsea": (SsgseaScorer, ssgsea),
    "combined_z_scores": (ZScorer, combined_z_scores),
    "plage": (PlageScorer, plage),
    "ucell": (UCellScorer, ucell),
    "singscore": (SingScorer, singscore),
}


def defaults_of(method: str) -> dict[str, Any]:
    """A method's own options, with the defaults of its function."""
    scorer, function = _METHODS[choice("method", method, _METHODS)]
    parameters = inspect.signature(function).parameters
    return {name: parameters[name].default for name in inspect.signature(scorer).parameters}


METHOD_OPTIONS = list(dict.fromkeys(name for method in _METHODS for name in defaults_of(method)))


def new_scorer(method: str, options: Mapping[str, Any]) -> Scorer:
    """An option of None was not given."""
    defaults = defaults_of(method)
    given = {name: value for name, value in options.items() if value is not None}
    if foreign := [name for name in given if name not in defaults]:
        raise TypeError(f"{method} has no option {format_list(foreign)}")
    return _METHODS[method][0](**{**defaults, **given})
