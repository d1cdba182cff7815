"""The one table of scoring methods. Python's functions, the commands and the reports read it.

`setwise --help` imports this, so nothing slow may be imported here.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, get_args

from setwise.messages import format_list

if TYPE_CHECKING:
    from setwise.scores.scorer import Scorer


@dataclass(frozen=True)
class Option:
    """An option of a method. Its default is that of the method's function.

    Attributes:
        kind: bool, int, float, or a `Literal` of words.
        help: What `--help` says, with the default.
    """

    kind: Any
    help: str
    least: int | None = None
    most: float = math.inf


@dataclass(frozen=True, eq=False)
class Method:
    """A row of the table.

    Attributes:
        name: That of its function, which results and saved references carry.
        word: What `--method` calls it. Python takes either.
        scorer: Its file in `methods/`, and the class in it.
        title: What help and errors call it.
        label: What figures call a score.
        citation: How a methods paragraph names it.
        options: The fields of its scorer, which are checked against these.
        is_relative: It measures a sample against the cohort, so it needs log values of several
            samples, and its scores are centred on 0.
        allows_missing: It takes missing values.
        skips_missing: A set has a score in a sample that misses some of its genes.
        uses_weights: It reads the weights of a set's genes, or their signs.
        has_p_values: It gives a p-value with each score.
    """

    name: str
    word: str
    scorer: str
    title: str
    label: str
    citation: str
    options: Mapping[str, Option] = field(default_factory=dict)
    is_relative: bool = False
    allows_missing: bool = True
    skips_missing: bool = True
    uses_weights: bool = False
    has_p_values: bool = False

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


_PAIR_SETS = Option(bool, "score X_UP and X_DN as one signature (the default).")
_IGNORE_SIGNS = Option(bool, "score down genes like the others, not refuse them (default False).")
_ROWS = (
    Method(
        name="gsva",
        word="gsva",
        scorer="gsva.GsvaScorer",
        title="GSVA",
        label="GSVA score",
        citation="gene set variation analysis (GSVA; Haenzelmann, Castelo and Guinney 2013, "
        "doi:10.1186/1471-2105-14-7)",
        options={
            "kernel": Option(
                Literal["auto", "gaussian", "poisson", "none"],
                "how a gene's distribution is estimated (default auto). poisson scores the counts "
                "themselves.",
            ),
            "min_samples_without_kernel": Option(
                int, "the number of samples from which auto means none (default 200).", 1
            ),
            "exponent": Option(float, "the power of the rank weights (default 1).", 0),
            "score_type": Option(
                Literal["difference", "kuiper", "max_deviation"],
                "how the walk's extremes make a score (default difference).",
            ),
            "ignore_signs": _IGNORE_SIGNS,
        },
        is_relative=True,
    ),
    Method(
        name="ssgsea",
        word="ssgsea",
        scorer="ssgsea.SsgseaScorer",
        title="ssGSEA",
        label="ssGSEA score",
        citation="single-sample gene set enrichment analysis (ssGSEA; Barbie et al. 2009, "
        "doi:10.1038/nature08460)",
        options={
            "exponent": Option(float, "the power of the rank weights (default 0.25).", 0),
            "normalize": Option(bool, "divide by the range of all scores (the default)."),
            "ties": Option(
                Literal["auto", "order", "average"],
                "equal values go in order, as in R, or are averaged (default auto, which averages "
                "for cells).",
            ),
            "ignore_signs": _IGNORE_SIGNS,
        },
    ),
    Method(
        name="combined_z_scores",
        word="zscore",
        scorer="z_scores.ZScorer",
        title="z-scores",
        label="Combined z-score",
        citation="combined z-scores (Lee et al. 2008, doi:10.1371/journal.pcbi.1000217)",
        options={"ignore_signs": _IGNORE_SIGNS},
        is_relative=True,
        skips_missing=False,
    ),
    Method(
        name="plage",
        word="plage",
        scorer="plage.PlageScorer",
        title="PLAGE",
        label="PLAGE score",
        citation="pathway level analysis of gene expression (PLAGE; Tomfohr, Lu and Kepler 2005, "
        "doi:10.1186/1471-2105-6-225)",
        options={"ignore_signs": _IGNORE_SIGNS},
        is_relative=True,
        allows_missing=False,
    ),
    Method(
        name="module_scores",
        word="module",
        scorer="module_scores.ModuleScorer",
        title="module scores",
        label="Module score (z)",
        citation="module scores (after Tirosh et al. 2016), as z-scores against all draws of "
        "control genes of the same mean expression",
        options={
            "n_bins": Option(
                int, "the bins of expression that controls come from (default 25).", 1
            ),
            "pair_sets": _PAIR_SETS,
        },
        is_relative=True,
        uses_weights=True,
        has_p_values=True,
    ),
    Method(
        name="ucell",
        word="ucell",
        scorer="ucell.UCellScorer",
        title="UCell",
        label="UCell score",
        citation="UCell (Andreatta and Carmona 2021)",
        options={
            "max_rank": Option(int, "how many ranks count (default 1500).", 2, 1e9),
            "down_weight": Option(float, "the weight of down genes (default 1).", 0),
            "absent_genes": Option(
                Literal["undetected", "skip"],
                "a set's genes that the data lacks (default undetected).",
            ),
            "pair_sets": _PAIR_SETS,
        },
        uses_weights=True,
    ),
    Method(
        name="singscore",
        word="singscore",
        scorer="singscore.SingScorer",
        title="singscore",
        label="singscore",
        citation="singscore (Foroutan et al. 2018)",
        options={
            "ties": Option(
                Literal["average", "min"], "the rank of equal values (default average)."
            ),
            "center": Option(bool, "centre on 0 (the default)."),
            "pair_sets": _PAIR_SETS,
        },
        uses_weights=True,
    ),
    Method(
        name="ulm",
        word="ulm",
        scorer="ulm.UlmScorer",
        title="ULM",
        label="ULM score (t)",
        citation="a univariate linear model (ULM; Badia-i-Mompel et al. 2022)",
        options={
            "drop_empty_genes": Option(
                bool, "leave out the genes that are zero in every sample (the default)."
            ),
            "pair_sets": _PAIR_SETS,
        },
        uses_weights=True,
        has_p_values=True,
    ),
    Method(
        name="aucell",
        word="aucell",
        scorer="aucell.AUCellScorer",
        title="AUCell",
        label="AUCell score",
        citation="AUCell (Aibar et al. 2017), averaged over the orders of tied genes",
        options={
            "top_share": Option(float, "the share of ranks that count (default 0.05).", 0, 1),
            "ignore_signs": _IGNORE_SIGNS,
        },
    ),
)
METHODS = {method.name: method for method in _ROWS}


def _shared_option(name: str) -> Option:
    """One keyword or flag serves all methods that have an option of this name."""
    titles: dict[Option, list[str]] = {}
    for method in _ROWS:
        if name in method.options:
            titles.setdefault(method.options[name], []).append(method.title)
    words = tuple(dict.fromkeys(word for option in titles for word in get_args(option.kind)))
    return Option(
        Literal[words] if words else next(iter(titles)).kind,
        " ".join(f"{', '.join(own)}: {option.help}" for option, own in titles.items()),
        min((option.least for option in titles if option.least is not None), default=None),
    )


# What `method="auto"` chooses among.
AUTOMATIC = tuple(METHODS[name] for name in ("gsva", "module_scores", "ulm", "singscore"))
METHOD_OPTIONS = {name: _shared_option(name) for method in _ROWS for name in method.options}
OPTION_HELP = {name: option.help for name, option in METHOD_OPTIONS.items()}


def find_method(name: Any) -> Method:
    for method in METHODS.values():
        if isinstance(name, str) and name in (method.name, method.word):
            return method
    error = ValueError if isinstance(name, str) else TypeError
    raise error(f"method must be one of {format_list(METHODS, len(METHODS))}, not {name!r}")


def with_method_options[Function: Callable[..., Any]](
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
