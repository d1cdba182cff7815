"""Subjects with several samples, and the refusal to test between them by the noise within them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from setwise.stats.blocks import Array, Blocks
from setwise.stats.design import Design
from setwise.stats.formula import Column, Formula, block_term, coded, columns_in

_SUBJECT_NAME = re.compile(
    r"(.*[\W_])?(animal|donor|ind|indiv|individual|mouse|participant|patient|person|rat|subj"
    r"|subject|volunteer)s?[\W_]?(barcode|code|id|n|name|no|nr|num|number)?",
    re.I,
)
_NUMBERING_NAME = re.compile(r"(.*[\W_])?(id|index|n|nested|no|nr|num|number|pair)", re.I)
_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False)
class _Subjects:
    """The samples' subjects, and the columns that tell them apart.

    Attributes:
        numbering: The column by which a nested design tells them apart within their groups.
    """

    columns: tuple[str, ...]
    blocks: Blocks
    numbering: str | None = None


def check_factor(design: Design, factor: str) -> None:
    """Refuse a factor that is constant within subjects which are not the design's blocks."""
    for subjects in _unblocked_subjects(design):
        levels = Blocks.of(design.samples[[factor]])
        if subjects.columns != (factor,) and subjects.blocks.lie_within(levels):
            raise _refusal(design, subjects, f"{factor!r} is constant within each subject")


def check_weights(design: Design, weights: Array, factor: str | None) -> None:
    """Refuse rows of weights whose standard errors would miss how much subjects differ."""
    matrix = design.matrix.to_numpy()
    for subjects in _unblocked_subjects(design):
        if subjects.columns == (factor,):
            continue
        basis, triangle = np.linalg.qr(matrix)
        # Each estimate is a weighted sum of the samples.
        by_sample = basis @ np.linalg.solve(triangle.T, weights.T)
        # The most that the subjects' variance enters a combination, beside that of the noise.
        exposure = np.linalg.norm(subjects.blocks.sums(np.linalg.qr(by_sample)[0]), 2)
        if not subjects.blocks.are_fitted_by(matrix):
            # The residuals hold the subjects' variance too, which covers an exposure below 1.
            is_refused = exposure > 1 - _ROUNDING
        elif set(subjects.columns) <= set(design.used) and not subjects.numbering:
            # Asking how two named subjects differ is fair; pooling them into groups is not.
            by_subject = subjects.blocks.sums(by_sample / np.linalg.norm(by_sample, axis=0))
            is_refused = (np.abs(by_subject) > _ROUNDING).sum(axis=0).max() > 2
        else:
            is_refused = exposure > _ROUNDING
        if is_refused:
            raise _refusal(design, subjects, "the contrast compares different subjects")


def _unblocked_subjects(design: Design) -> Iterator[_Subjects]:
    if design.formula.block and design.blocks is None:
        # The formula says that each sample is a subject of its own.
        return
    nested = list(_nested_subjects(design))
    names = [
        name
        for name, column in design.samples.items()
        if isinstance(name, str) and _SUBJECT_NAME.fullmatch(name) and column.dtype.kind != "b"
    ]
    found = []
    for name in sorted(names, key=lambda name: name not in design.used):
        blocks = Blocks.of(design.samples[[name]].replace("", None))
        found.append(_Subjects((name,), blocks, _numbering(design, blocks)))
    seen: list[Blocks] = []
    for subjects in found + nested:
        blocks = subjects.blocks
        is_new = not any(np.array_equal(blocks.codes, other.codes) for other in seen)
        is_blocked = design.blocks is not None and blocks.lie_within(design.blocks)
        if is_new and len(blocks) > 1 and blocks.has_repeats and not is_blocked:
            seen.append(blocks)
            yield subjects


def _crossed_factors(design: Design) -> Iterator[tuple[str, ...]]:
    """Give the columns of each interaction of factors."""
    for term in design.formula.terms:
        names = tuple(dict.fromkeys(columns_in(term)))
        if len(names) > 1 and all(
            coded(one) or (isinstance(one, Column) and not design.is_quantity(one.name))
            for one in term
        ):
            yield names


def _stands_alone(design: Design, name: str) -> bool:
    return {name} in design.variables.values()


def _numbering(design: Design, blocks: Blocks) -> str | None:
    """Give the inner factor of the interaction that has these blocks as its cells, if any."""
    for names in _crossed_factors(design):
        if np.array_equal(Blocks.of(design.samples[list(names)]).codes, blocks.codes):
            return max(
                names,
                key=lambda name: (not _stands_alone(design, name), design.samples[name].nunique()),
            )
    return None


def _nested_subjects(design: Design) -> Iterator[_Subjects]:
    """Find terms such as group:C(number), where no column need name the subjects."""
    for names in _crossed_factors(design):
        for name in names:
            is_label = _SUBJECT_NAME.fullmatch(name) or _counts_subjects(design, name)
            if _NUMBERING_NAME.fullmatch(name) or (is_label and not _stands_alone(design, name)):
                yield _Subjects(names, Blocks.of(design.samples[list(names)]), name)


def _counts_subjects(design: Design, name: str) -> bool:
    """Whether a factor runs 1, 2, 3... in a design that has no other replicates."""
    levels = set(pd.to_numeric(design.samples[name].astype(str), errors="coerce"))
    is_count = len(levels) > 2 and levels == set(range(1, len(levels) + 1))
    factors = [other for other in design.used if other == name or not design.is_quantity(other)]
    return is_count and len(factors) > 2 and not design.samples.duplicated(factors).any()


def _refusal(design: Design, subjects: _Subjects, reason: str) -> ValueError:
    named, block = ":".join(subjects.columns), block_term(subjects.columns)
    problem = (
        f"{reason} ({named!r}), and testing it against the variation within subjects would give "
        "false hits"
    )
    if design.spec is None:
        return ValueError(
            f"{problem}; write the design as a formula with {block}, or, if the "
            f"samples are independent, leave {named!r} out of the sample table"
        )
    dropped = subjects.numbering or named
    blocked = design.formula.blocked(subjects.columns, without=dropped)
    if not blocked.variables or not design.admits(blocked):
        advice = f"it needs several subjects in a group, and {block} in place of their terms"
    elif subjects.numbering and any(len(term) > 1 for term in blocked.terms):
        main_effects = Formula("", ((), *((variable,) for variable in blocked.variables)))
        additive = main_effects.blocked(subjects.columns)
        advice = f"use the design {additive.text!r}, or {blocked.text!r} to keep the interaction"
    else:
        advice = f"use the design {blocked.text!r}"
    return ValueError(
        f"{problem}; {advice}. If the samples are independent, say so with (1|sample_id) as the "
        "design's block"
    )
