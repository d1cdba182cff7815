"""What a page says first of a test: its best sets, which way they go, and how surely."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from setwise.data.gene_sets import GeneSets
from setwise.data.samples import find_level
from setwise.messages import counted
from setwise.report.compared import leading_themes
from setwise.report.findings import adjusted_p, is_specific, p_name, p_text, tested_factor
from setwise.report.html.parts import leading_sets
from setwise.report.wording import condition_name, one_line, readable_names, signed
from setwise.workflows.comparison import Comparison, differences_found, stands_out

_SETS_NAMED, _GENES_NAMED = 8, 4


class _Sides(NamedTuple):
    """What follows "higher" or "lower", and what the headline adds to that."""

    where: str = ""
    against: str = ""


def _sides(test: pd.DataFrame, comparison: Comparison | None) -> _Sides:
    factor = tested_factor(test)
    if comparison is None or factor is None:
        return _Sides()
    contrast, column = comparison.settings["contrast"], comparison.fit.samples[factor]
    held = "".join(f", at {name} = {value}" for name, value in comparison.settings["at"].items())
    if "effect" not in test:
        return _Sides(f" with {factor}", held)
    if isinstance(contrast, tuple | list):
        level, reference = (condition_name(factor, find_level(column, one)) for one in contrast[1:])
        return _Sides(f" with {level}", f" than with {reference}{held}")
    return _Sides(f" with increasing {factor}")


def _direction(row: pd.Series) -> str:
    return "differs" if "effect" not in row else "is higher" if row["effect"] > 0 else "is lower"


def _evidence(test: pd.DataFrame, name: str) -> str:
    effect = f"effect {signed(test.at[name, 'effect'])}, " if "effect" in test else ""
    return f"({effect}adjusted {p_name(test)} {p_text(adjusted_p(test)[name])})"


def headline_and_findings(
    sets: GeneSets, test: pd.DataFrame, labels: pd.Series, size: str, comparison: Comparison | None
) -> tuple[str, list[str]]:
    """`test` is ranked, `labels` are its sets' titles, and `size` counts the samples."""
    counts, sides = f"{differences_found(test)}, in {size}", _sides(test, comparison)
    if is_specific(test):
        counts, sizes = f"{differences_found(test)} ({size})", leading_themes(sets, test)
    else:
        sizes = pd.Series(1, test.index[stands_out(test)])
    lines = leading_sets("Strongest, but not called", labels[sizes.index[sizes == 0]].tolist())
    sizes = sizes[sizes > 0]
    for name, n_sets in sizes.head(_SETS_NAMED).items():
        row = test.loc[name]
        others = f" (and {counted(n_sets - 1, 'related set')})" if n_sets > 1 else ""
        genes = ", ".join(one_line(row.get("leading_genes", "")).split()[:_GENES_NAMED])
        lines.append(
            f"{labels[name]}{others} {_direction(row)}{sides.where} {_evidence(test, name)}"
            f"{genes and f'; led by {genes}'}."
        )
    if (n_more := len(sizes) - _SETS_NAMED) > 0:
        noun = "more theme" if is_specific(test) else "more significant set"
        lines.append(f"The table has {counted(n_more, noun)}.")
    # Without the name of a side, "higher" needs the contrast before it.
    if sizes.empty or not sides.where:
        return counts, lines
    best = sizes.index[0]
    headline = f"{labels[best]} {_direction(test.loc[best])}{sides.where}{sides.against}"
    return f"{headline} {_evidence(test, best)}", [f"{counts}.", *lines]


def gap_findings(comparison: Comparison) -> list[str]:
    """The sets whose missing values follow the groups, by title."""
    if comparison.observed is None:
        return []
    names = comparison.table.index
    titles = dict(zip(names, readable_names(names, comparison.scores.gene_sets), strict=True))
    table, observed = comparison.table.rename(titles), comparison.observed.rename(titles)
    lines = replace(comparison, table=table, observed=observed).findings()[1:]
    return [f"{line[0].upper()}{line[1:]}." for line in lines]
