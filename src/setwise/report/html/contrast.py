"""What a comparison adds to an opened set: its genes' changes, and its paired samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from setwise.report.compared import samples_by_contrast
from setwise.report.findings import tested_factor
from setwise.report.html.parts import shown_samples
from setwise.report.html.view import Column, Pairs, Samples
from setwise.report.wording import level_name
from setwise.workflows.comparison import Comparison


def gene_columns(comparison: Comparison) -> list[tuple[Column, pd.Series]]:
    genes = comparison.genes
    adjusted = Column("Adjusted p", "p", [], "Over all genes tested"), genes["adjusted_p_value"]
    if "effect" not in genes:
        return [(Column("F", "number", [], "The moderated F statistic"), genes["F"]), adjusted]
    change = Column("Log2 change", "number", [], "The gene's effect in this contrast", neutral=0)
    return [(change, genes["effect"]), adjusted]


def by_contrast(shown: Samples, comparison: Comparison) -> Samples:
    """Put the reference level first, and give the tested factor its pairs."""
    table, design, colors = samples_by_contrast(comparison, None)
    factor = tested_factor(comparison.table)
    if factor is None or not shown.groupings or shown.groupings[0].name != factor:
        return shown
    table = table.loc[list(shown.ids)]
    (tested,) = shown_samples(table.index, [table[factor]], np.arange(len(table))).groupings
    own = {level_name(level): color for level, color in colors.get(factor, {}).items()}
    if len(own) == len(tested.levels):
        tested = replace(tested, colors=[own[level] for level in tested.levels])
    for name in design[1:]:
        subjects = table[name]
        is_shared = subjects.duplicated(keep=False).mean() > 0.5
        if is_shared and not table.duplicated([name, factor]).any():
            tested = replace(tested, pairs=Pairs(name, pd.factorize(subjects)[0].tolist()))
            break
    return replace(shown, groupings=[tested, *shown.groupings[1:]])
