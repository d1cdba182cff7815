"""Design matrices, from formulas or as given, checked in the analyst's terms."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import as_matrix
from setwise.data.samples import has_ids, joined_samples
from setwise.messages import counted, format_list
from setwise.stats.covariates import typed
from setwise.validation import repeated_ids

# A column that others predict to within this share of its length adds nothing.
_REDUNDANT = 1e-7


@dataclass(frozen=True, eq=False)
class Design:
    """A samples x coefficients matrix of full rank.

    Attributes:
        matrix: Indexed by sample id.
        samples: The table that a formula was applied to.
        terms: The columns of each of a formula's terms.
        variables: The columns of `samples` that each term uses.
        spec: What formulaic needs to apply the formula again; None for a given matrix.
    """

    matrix: pd.DataFrame
    samples: pd.DataFrame
    terms: dict[str, list[int]] = field(default_factory=dict)
    variables: dict[str, set[str]] = field(default_factory=dict)
    spec: Any = None

    @property
    def used(self) -> list[str]:
        """The columns of `samples` that any term uses."""
        return sorted(set().union(*self.variables.values()))

    def mean_rows(self, settings: list[dict[str, Any]]) -> NDArray[np.float64]:
        """Give the average row for each setting of some variables, had every sample those."""
        # The spec remembers levels and centres, so the columns stay the same.
        used = self.samples[self.used]
        changed = pd.concat([used.assign(**setting) for setting in settings], ignore_index=True)
        rows = self.spec.get_model_matrix(changed.astype(used.dtypes), context=_r_names())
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
    ids = pd.Index(samples["sample_id"])
    built = _from_formula(design, samples) if isinstance(design, str) else _given(design, samples)
    matrix = built.matrix.to_numpy()
    if (is_odd := ~np.isfinite(matrix)).any():
        raise ValueError(
            f"the design's {format_list(built.matrix.columns[is_odd.any(axis=0)])} is missing or "
            f"infinite for the samples {format_list(ids[is_odd.any(axis=1)])}"
        )
    _refuse_confounding(built)
    if len(ids) == matrix.shape[1]:
        raise ValueError(_no_replicates(*matrix.shape))
    return built


def _r_names() -> dict[str, Any]:
    from formulaic.transforms import C

    return {"factor": C}


def _from_formula(formula: str, table: pd.DataFrame) -> Design:
    from formulaic import Formula, SimpleFormula, model_matrix
    from formulaic.errors import FormulaicError

    formula = re.sub(r"\bas\.factor\(", "factor(", formula)
    samples = typed(table, formula)
    try:
        if "|" in re.sub("`.*?`", "", formula) or not isinstance(Formula(formula), SimpleFormula):
            raise ValueError(
                f"the design {formula!r} must be one right-hand side, such as '~ batch + "
                "treatment'; for paired samples add the subject as a term"
            )
        # An explicit context keeps the caller's variables from standing in for absent columns.
        with np.errstate(all="ignore"):
            built = model_matrix(formula, samples, context=_r_names(), na_action="ignore")
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(_formula_problem(formula, error, samples)) from None
    spec = built.model_spec
    variables = {
        str(term): {str(name) for name in names if name in samples}
        for term, names in spec.term_variables.items()
    }
    for name in sorted(set().union(*variables.values())):
        _check_covariate(name, samples)
    if not built.shape[1]:
        raise ValueError(f"the design {formula!r} has no terms")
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
    return Design(matrix, samples, terms, variables, spec)


def _formula_problem(formula: str, error: Exception, samples: pd.DataFrame) -> str:
    hint = "a name with spaces or signs goes in `backticks`"
    absent = re.search(r"NameError: (?:name )?[`'](.+?)[`']", str(error))
    if not absent:
        return f"the design {formula!r} cannot be read: {str(error).splitlines()[0]} ({hint})"
    if f"{absent[1]}(" in formula:
        return f"a design has no function {absent[1]}(); it has C, I, log, center, poly and bs"
    return (
        f"the design uses {absent[1]!r}, but the sample table has no such column; it has "
        f"{format_list(samples.columns, 12)} ({hint})"
    )


def _check_covariate(name: str, samples: pd.DataFrame) -> None:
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


def _given(design: Any, samples: pd.DataFrame) -> Design:
    ids = samples["sample_id"].tolist()
    if isinstance(design, pd.DataFrame):
        if has_ids(design):
            design = joined_samples(design, ids).drop(columns="sample_id")
        names = list(map(str, design.columns))
        design = design.astype({name: float for name in design.select_dtypes(bool)})
    matrix = as_matrix(design)
    if not isinstance(design, pd.DataFrame):
        names = [f"x{number}" for number in range(matrix.shape[1])]
    if repeated := repeated_ids(names):
        raise ValueError(f"the design has two columns of one name: {format_list(repeated)}")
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
    """Name the first term that earlier ones predict, and those."""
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
        "samples cannot tell their effects apart; drop one of them from the design. For subjects "
        "within groups, number them within each group and use '~ group + group:C(number) + "
        "group:treatment'"
    )
