"""From the command line's method and options to the library's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import typer

from setwise.data.matching import SizeRange
from setwise.engine.workers import MEMORY_GB
from setwise.scores.method_table import METHOD_OPTIONS, find_method
from setwise.scores.scorer import Scorer

_FUNCTIONS = {"zscore": "combined_z_scores"}


@dataclass(frozen=True)
class Method:
    """`name` is that of the function, and `options` are those of its own that were given."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    sizes: SizeRange = SizeRange(1, None)  # noqa: RUF009
    n_threads: int | None = None
    memory_gb: float = MEMORY_GB

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Method":
        """Pick from a command's arguments, of which None was not given."""
        typed = arguments["method"] or "gsva"
        name = _FUNCTIONS.get(typed, typed)
        given = {key: arguments[key] for key in METHOD_OPTIONS if arguments[key] is not None}
        for key in given.keys() - find_method(name).defaults().keys():
            flag = f"--{'no-' if given[key] is False else ''}{key.replace('_', '-')}"
            raise typer.BadParameter(f"--method {typed} has no such option", param_hint=flag)
        sizes = SizeRange(arguments["min_size"] or 1, arguments["max_size"])
        if (sizes.max_size or sizes.min_size) < sizes.min_size:
            raise typer.BadParameter("it is below --min-size", param_hint="--max-size")
        method = cls(name, given, sizes, arguments["threads"], arguments.get("memory", MEMORY_GB))
        try:
            method.scorer()
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None
        return method

    def scorer(self) -> Scorer:
        return find_method(self.name).new_scorer(self.options)

    @property
    def limits(self) -> tuple[SizeRange, int | None, float]:
        return self.sizes, self.n_threads, self.memory_gb
