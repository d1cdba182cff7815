"""Design matrices, from formulas or as given, checked in the analyst's terms."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import as_matrix
from setwise.data.samples import has_ids, joined_samples
from setwise.messages import counted, format_list
from setwise.stats.blocks import Blocks
from setwise.stats.covariates import infer_factors, require_levels
from setwise.stats.formula import (
    BACKTICKS,
    Column,
    Constant,
    Formula,
    Node,
    block_term,
    coded,
    columns_in,
    label,
    options_of,
    parse_formula,
)
from setwise.stats.transforms import FUNCTIONS
from setwise.validation import repeated_ids

# A column that others predict to within this share of its length adds nothing.
_REDUNDANT = 1e-7
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power}


@dataclass(frozen=True, eq=False)
class Design:
    """A samples x coefficients matrix of full rank.

    Attributes:
        matrix: The fixed effects, indexed by sample id.
        samples: The table that a formula was applied to.
        terms: The columns of each of a formula's terms.
        variables: The columns of `samples` that each term uses.
        formula: Empty for a given matrix.
        spec: The levels and coding of each variable, to build other rows with the same columns.
        learned: Each function's centre, scale or knots, for the same purpose.
        blocks: Those of the formula's (1|subject), unless each has a single sample.
    """

    matrix: pd.DataFrame
    samples: pd.DataFrame
    terms: dict[str, list[int]] = field(default_factory=dict)
    variables: dict[str, set[str]] = field(default_factory=dict)
    formula: Formula = field(default=Formula("", ()))
    spec: Any = None
    learned: dict[Node, dict[str, Any]] = field(default_factory=dict)
    blocks: Blocks | None = None

    @property
    def used(self) -> list[str]:
        """The columns of `samples` that any term uses."""
        return sorted(set().union(*self.variables.values()))

    def is_quantity(self, name: str) -> bool:
        """Whether any term takes this column's numbers as amounts, not as labels."""
        is_uncoded = name in self.formula.bare_columns or bool(self.formula.computed_from(name))
        return is_uncoded and self.samples[name].dtype.kind in "iuf"

    def with_factor(self, name: str) -> Design:
        """Give the same formula with a numeric column as a factor."""
        require_levels(self.formula, name)
        try:
            return _checked(_from_formula(self.formula, self.samples.astype({name: "category"})))
        except ValueError as error:
            raise ValueError(
                f"a contrast of levels takes {name!r} as a factor (for its slope, test {name!r} "
                f"alone), but then {error}"
            ) from None

    def admits(self, formula: Formula) -> bool:
        """Whether these samples can fit another formula, so that an error may propose it."""
        try:
            _checked(_from_formula(formula, self.samples))
        except ValueError:
            return False
        return True

    def mean_rows(self, settings: list[dict[str, Any]]) -> NDArray[np.float64]:
        """Give, for each setting of some columns, the mean row if every sample had those values."""
        used = self.samples[self.used]
        changed = pd.concat([used] * len(settings), ignore_index=True)
        for name in settings[0]:
            changed[name] = pd.Series([one[name] for one in settings]).repeat(len(used)).array
        changed = changed.astype(used.select_dtypes("category").dtypes)
        values = _variable_values(self.formula, changed, self.learned)
        rows = self.spec.get_model_matrix(changed[[]], context=values)
        means = np.asarray(rows, float).reshape(len(settings), len(used), -1).mean(axis=1)
        is_estimated = rows.columns.isin(self.matrix.columns)
        if (is_needed := ~is_estimated & (np.ptp(means, axis=0) > 0)).any():
            raise ValueError(
                f"the contrast needs {format_list(rows.columns[is_needed])}, but no sample has "
                "that combination; fix the other factor with at=, or drop the interaction"
            )
        return means[:, is_estimated]


def as_design(design: Any, samples: pd.DataFrame) -> Design:
    """Check a formula or a matrix for the samples of a table that starts with `sample_id`."""
    if not isinstance(design, str):
        return _checked(_from_matrix(design, samples))
    formula = parse_formula(design)
    return _checked(_from_formula(formula, infer_factors(samples, formula)))


def _checked(built: Design) -> Design:
    ids, matrix = built.matrix.index, built.matrix.to_numpy()
    if (is_odd := ~np.isfinite(matrix)).any():
        raise ValueError(
            f"the design's {format_list(built.matrix.columns[is_odd.any(axis=0)])} is missing or "
            f"infinite for the samples {format_list(ids[is_odd.any(axis=1)])}"
        )
    _refuse_confounding(built)
    if len(ids) == matrix.shape[1]:
        raise ValueError(_no_replicates(*matrix.shape))
    if built.blocks is not None and built.blocks.are_fitted_by(matrix):
        raise ValueError(
            f"the design's terms already give each block of {block_term(built.formula.block)} its "
            "own mean; drop the block or the term that names its subjects. Comparing groups takes "
            "several subjects in a group"
        )
    return built


def _from_formula(formula: Formula, samples: pd.DataFrame) -> Design:
    from formulaic import ModelSpec, SimpleFormula
    from formulaic.parser.types import Factor, Term

    for name in dict.fromkeys([*columns_in(formula.variables), *formula.block]):
        _check_covariate(name, samples)
    if not formula.terms:
        raise ValueError(f"the design {formula.text!r} has no terms")
    _refuse_repeated([label(variable) for variable in formula.variables])
    # formulaic would run text as Python, so it only looks up finished values and codes them.
    encoded = [
        Term(
            [Factor(label(variable), eval_method="lookup") for variable in term]
            or [Factor("1", eval_method="literal")]
        )
        for term in formula.terms
    ]
    learned: dict[Node, dict[str, Any]] = {}
    rows = samples.reset_index(drop=True)
    with np.errstate(all="ignore"):
        built = ModelSpec(formula=SimpleFormula(encoded), na_action="ignore").get_model_matrix(
            rows[[]], context=_variable_values(formula, rows, learned)
        )
    spec = built.model_spec
    _refuse_repeated(list(spec.column_names))
    variables = {
        str(name): set(columns_in(term)) for name, term in zip(encoded, formula.terms, strict=True)
    }
    matrix = pd.DataFrame(
        np.asarray(built, np.float64), pd.Index(samples["sample_id"]), list(built.columns)
    )
    # A combination of levels that no sample has needs no coefficient, as in nested designs.
    matrix = matrix.loc[:, (matrix != 0).any()]
    place_of = {name: place for place, name in enumerate(matrix.columns)}
    terms = {
        str(term): [place_of[name] for name in built.columns[list(columns)] if name in place_of]
        for term, columns in spec.term_indices.items()
    }
    blocks = Blocks.of(samples[list(formula.block)]) if formula.block else None
    repeated = blocks if blocks is not None and blocks.has_repeats else None
    return Design(matrix, samples, terms, variables, formula, spec, learned, repeated)


def _variable_values(
    formula: Formula, rows: pd.DataFrame, learned: dict[Node, dict[str, Any]]
) -> dict[str, Any]:
    values = {}
    for variable in formula.variables:
        try:
            with np.errstate(all="ignore"):
                values[label(variable)] = _evaluate(variable, rows, learned)
        except ValueError as error:
            raise ValueError(f"the design's {variable} cannot be computed: {error}") from None
    return values


def _evaluate(node: Node, rows: pd.DataFrame, learned: dict[Node, dict[str, Any]]) -> Any:
    if isinstance(node, Column):
        return rows[node.name]
    if isinstance(node, Constant):
        return np.full(len(rows), float(node.value))

    def numbers(argument: Node) -> Any:
        values = _evaluate(argument, rows, learned)
        if values.dtype == "category":
            raise ValueError(f"{argument} holds labels, not quantities")
        return np.asarray(values, np.float64)

    if node.function in _ARITHMETIC:
        *left, right = map(numbers, node.arguments)
        # A sign before x is 0 + x or 0 - x.
        return _ARITHMETIC[node.function](left[0] if left else 0.0, right)
    takes_labels = node.function == "I" or coded(node)
    first = node.arguments[0]
    values = _evaluate(first, rows, learned) if takes_labels else numbers(first)
    return FUNCTIONS[node.function].apply(values, learned.setdefault(node, {}), **options_of(node))


def _refuse_repeated(names: list[str]) -> None:
    if repeated := repeated_ids(names):
        raise ValueError(
            f"the design has two columns of one name: {format_list(repeated)}; rename one"
        )


def _check_covariate(name: str, samples: pd.DataFrame) -> None:
    if name not in samples:
        raise ValueError(
            f"the design uses {name!r}, but the sample table has no such column; it has "
            f"{format_list(samples.columns, 12)} ({BACKTICKS})"
        )
    column = samples[name]
    if column.isna().any():
        raise ValueError(
            f"{name!r} is missing for the samples "
            f"{format_list(samples['sample_id'][column.isna()])}; "
            "fill it in, or leave out those samples or that term"
        )
    if column.nunique() == 1:
        raise ValueError(
            f"{name!r} is {str(column.iloc[0])!r} in every sample, so its effect cannot be "
            "estimated"
        )


def _from_matrix(design: Any, samples: pd.DataFrame) -> Design:
    ids = samples["sample_id"].tolist()
    if isinstance(design, pd.DataFrame):
        if has_ids(design):
            design = joined_samples(design, ids).drop(columns="sample_id")
        names = list(map(str, design.columns))
        design = design.astype({name: float for name in design.select_dtypes(bool)})
    matrix = as_matrix(design)
    if not isinstance(design, pd.DataFrame):
        names = [f"x{number}" for number in range(matrix.shape[1])]
    _refuse_repeated(names)
    if len(matrix) != len(ids):
        raise ValueError(
            f"the design has {counted(len(matrix), 'row')} for {counted(len(ids), 'sample')}; "
            "values are samples x features"
        )
    return Design(
        pd.DataFrame(matrix.astype(float), pd.Index(ids, name="sample_id"), names), samples
    )


def _no_replicates(n_samples: int, n_coefficients: int) -> str:
    return (
        f"the design has {counted(n_coefficients, 'coefficient')} for "
        f"{counted(n_samples, 'sample')}, which leaves no residual degrees of freedom to estimate "
        "the noise; add replicates or drop a term"
    )


def _refuse_confounding(design: Design) -> None:
    """Name the first term that is a linear combination of earlier ones, and name those too."""
    matrix = design.matrix.to_numpy()
    lengths = np.linalg.norm(matrix, axis=0)
    scaled = matrix / np.where(lengths > 0, lengths, 1)
    triangle: Any = np.linalg.qr(scaled, mode="r")
    redundant = np.flatnonzero(np.abs(triangle.diagonal()) < _REDUNDANT)
    if not len(redundant):
        if matrix.shape[1] > len(matrix):
            raise ValueError(_no_replicates(*matrix.shape))
        return
    first, names = redundant[0], list(design.matrix.columns)
    if lengths[first] == 0:
        raise ValueError(f"the design's {names[first]!r} is 0 in every sample; drop it")
    for term, columns in design.terms.items():
        for column in columns:
            names[column] = "the intercept" if term == "1" else term
    parts = np.linalg.solve(triangle[:first, :first], triangle[:first, first])
    others = dict.fromkeys(names[column] for column in np.flatnonzero(np.abs(parts) > _REDUNDANT))
    named = [name for name in others if name not in ("the intercept", names[first])]
    raise ValueError(
        f"{names[first]!r} is confounded with {format_list(named) or 'the intercept'}: these "
        "samples cannot tell their effects apart; drop one of them from the design"
        + _block_advice(design, [names[first], *named])
    )


def _block_advice(design: Design, confounded: list[str]) -> str:
    """Propose as a block a factor that is nested in another, as subjects are in groups."""
    used = sorted(set().union(*(design.variables.get(term, ()) for term in confounded)))
    factors = [name for name in used if not design.is_quantity(name)]
    if not factors or design.formula.block not in [(), *((name,) for name in factors)]:
        return ""
    finest = max(factors, key=lambda name: design.samples[name].nunique())
    blocks, others = Blocks.of(design.samples[[finest]]), [name for name in used if name != finest]
    is_nested = any(blocks.lie_within(Blocks.of(design.samples[[name]])) for name in others)
    blocked = design.formula.blocked((finest,), without=finest)
    if not (is_nested and blocks.has_repeats and design.admits(blocked)):
        return ""
    return f". If the samples of each {finest!r} are repeated measures, use {blocked.text!r}"
