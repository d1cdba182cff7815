"""The one table of scoring methods. Python's functions, the commands and the reports read it.

`setwise --help` imports this, so nothing slow may be imported here.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from setwise.messages import format_list

if TYPE_CHECKING:
    from setwise.scores.scorer import Scorer

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """An option of one method or of several. Its default is that of the method's function."""

    kind: Any
    help: str
    least: int | None = None


METHOD_OPTIONS = {
    "kernel": Option(
        Literal["auto", "gaussian", "poisson", "none"],
        "GSVA: how a gene's distribution is estimated. poisson scores the counts themselves.  "
        "[default: auto]",
    ),
    "min_samples_without_kernel": Option(
        int, "GSVA: the number of samples from which auto means none.  [default: 200]", 1
    ),
    "exponent": Option(float, "The power of the rank weights.  [default: GSVA 1, ssGSEA 0.25]", 0),
    "score_type": Option(
        Literal["difference", "kuiper", "max_deviation"],
        "GSVA: how the walk's extremes make a score.  [default: difference]",
    ),
    "normalize": Option(bool, "ssGSEA: divide by the range of all scores.  [default: normalize]"),
    "ties": Option(
        Literal["order", "average", "min"],
        "Equal values. ssGSEA: order, as in R, or average, which cells get. singscore: average or "
        "min.  [default: the first]",
    ),
    "max_rank": Option(int, "UCell: how many ranks count.  [default: 1500]", 2),
    "down_weight": Option(float, "UCell: the weight of down genes.  [default: 1]", 0),
    "absent_genes": Option(
        Literal["undetected", "skip"],
        "UCell: a set's genes that the data lacks.  [default: undetected]",
    ),
    "center": Option(bool, "singscore: centre on 0.  [default: center]"),
    "pair_sets": Option(
        bool, "UCell, singscore: score X_UP and X_DN as one signature.  [default: pair-sets]"
    ),
}


@dataclass(frozen=True)
class Method:
    """A row of the table.

    Attributes:
        name: That of its function, which results and saved references carry.
        word: What `--method` calls it. Python takes either.
        scorer: Its file in `methods/`, and the class in it.
        label: What figures call a score.
        citation: How a methods paragraph names it.
        is_relative: It measures a sample against the cohort, so it needs log values of several
            samples, and its scores are centred on 0.
        uses_weights: It reads the weights of a set's genes.
    """

    name: str
    word: str
    scorer: str
    label: str
    citation: str
    options: tuple[str, ...] = ()
    is_relative: bool = False
    uses_weights: bool = False

    def defaults(self) -> dict[str, Any]:
        parameters = inspect.signature(self._member(self.name)).parameters
        return {name: parameters[name].default for name in self.options}

    def new_scorer(self, options: Mapping[str, Any]) -> "Scorer":
        """An option of None was not given."""
        given = {name: value for name, value in options.items() if value is not None}
        if foreign := [name for name in given if name not in self.options]:
            raise TypeError(f"{self.name} has no option {format_list(foreign)}")
        return self._member(self.scorer.partition(".")[2])(**{**self.defaults(), **given})

    def _member(self, name: str) -> Any:
        module = import_module(f"setwise.scores.methods.{self.scorer.partition('.')[0]}")
        return getattr(module, name)


_ROWS = (
    Method(
        "gsva",
        "gsva",
        "gsva.GsvaScorer",
        "GSVA score",
        "gene set variation analysis (GSVA; Haenzelmann, Castelo and Guinney 2013, "
        "doi:10.1186/1471-2105-14-7)",
        ("kernel", "min_samples_without_kernel", "exponent", "score_type"),
        is_relative=True,
    ),
    Method(
        "ssgsea",
        "ssgsea",
        "ssgsea.SsgseaScorer",
        "ssGSEA score",
        "single-sample gene set enrichment analysis (ssGSEA; Barbie et al. 2009, "
        "doi:10.1038/nature08460)",
        ("exponent", "normalize", "ties"),
    ),
    Method(
        "combined_z_scores",
        "zscore",
        "z_scores.ZScorer",
        "Combined z-score",
        "combined z-scores (Lee et al. 2008, doi:10.1371/journal.pcbi.1000217)",
        is_relative=True,
    ),
    Method(
        "plage",
        "plage",
        "plage.PlageScorer",
        "PLAGE score",
        "pathway level analysis of gene expression (PLAGE; Tomfohr, Lu and Kepler 2005, "
        "doi:10.1186/1471-2105-6-225)",
        is_relative=True,
    ),
    Method(
        "ucell",
        "ucell",
        "ucell.UCellScorer",
        "UCell score",
        "UCell (Andreatta and Carmona 2021)",
        ("max_rank", "down_weight", "absent_genes", "pair_sets"),
    ),
    Method(
        "singscore",
        "singscore",
        "singscore.SingScorer",
        "singscore",
        "singscore (Foroutan et al. 2018)",
        ("ties", "center", "pair_sets"),
    ),
)
METHODS = {method.name: method for method in _ROWS}


def find_method(name: Any) -> Method:
    for method in _ROWS:
        if isinstance(name, str) and name in (method.name, method.word):
            return method
    error = ValueError if isinstance(name, str) else TypeError
    raise error(f"method must be one of {format_list(METHODS, len(METHODS))}, not {name!r}")


def with_method_options(
    function: Function,
    annotate: Callable[[str, Option], Any] = lambda _, option: option.kind | None,
) -> Function:
    """Spell out a function's `**options` in its signature, for help, typer and scikit-learn."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    listed = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotate(name, option)
        )
        for name, option in METHOD_OPTIONS.items()
    ]
    function.__signature__ = signature.replace(parameters=[*own, *listed])  # type: ignore[attr-defined]
    function.__annotations__ |= {parameter.name: parameter.annotation for parameter in listed}
    return function
