"""Where the samples of a projection lie over its top sets, in words and as a plot."""

import numpy as np
import pandas as pd

from setwise.messages import counted
from setwise.projection.result import Projection
from setwise.report.html.parts import Places
from setwise.report.html.view import Plot, Points, rounded
from setwise.report.projected import NEITHER, classes_and_colors, like_neither
from setwise.report.wording import in_a_row, level_name

# Alphas that divide the axis: beyond the reference, near it, between, near the test, beyond it.
_STRETCHES = (-0.25, 0.25, 0.75, 1.25)
_CLASSES_NAMED = 8


def placements(top: Projection) -> pd.DataFrame:
    """By sample: its median `alpha`, `n_neither` sets, and whether that is most (`is_stray`).

    Members of the two classes are held out, so that they compare with the other samples.
    """
    n_neither = like_neither(top).sum(axis=1)
    alpha = top.held_out_alpha.fillna(top.alpha).median(axis=1)
    is_stray = 2 * n_neither > len(top.gene_sets)
    return pd.DataFrame({"alpha": alpha, "n_neither": n_neither, "is_stray": is_stray})


def placement_findings(top: Projection, ends: tuple[str, str]) -> list[str]:
    """`ends` name the reference and the test class."""
    table, sets = placements(top), f"the top {counted(len(top.gene_sets), 'set')}"
    neither = f"neither {ends[0]} nor {ends[1]}"
    counts = table["n_neither"].sort_values(ascending=False, kind="stable")
    if n_strays := table["is_stray"].sum():
        strays = in_a_row(f"{name} (in {n})" for name, n in counts.head(n_strays).items())
        lines = [f"Like {neither} in most of {sets}: {strays}."]
    elif counts.any():
        closest = f"{counts.index[0]} comes closest, in {counts.iloc[0]}"
        lines = [f"Like {neither} in most of {sets}: no sample ({closest})."]
    else:
        lines = [f"Like {neither} in any of {sets}: no sample."]

    others = table[~(top.is_in(top.reference) | top.is_in(top.test))]
    classes = top.classes[others.index].astype(object)
    kinds = classes.map(lambda level: f"Labelled {level_name(level)}")
    kinds = kinds.where(classes.notna(), "Without a class")
    by_kind = list(others.groupby(kinds, sort=False))
    for kind, own in by_kind[:_CLASSES_NAMED]:
        lines.append(f"{kind}, by median alpha over {sets}: {_places(own, ends)}.")
    if (n_more := len(by_kind) - _CLASSES_NAMED) > 0:
        lines.append(f"The figures place the samples of {counted(n_more, 'more kind')}.")
    return lines


def _places(table: pd.DataFrame, ends: tuple[str, str]) -> str:
    reference, test = ends
    words = [f"beyond {reference}", f"near {reference}", "between the two"]
    words += [f"near {test}", f"beyond {test}", NEITHER]
    table = table.sort_values("alpha", kind="stable")
    stretch = np.where(table["is_stray"], len(words) - 1, np.digitize(table["alpha"], _STRETCHES))
    parts = []
    for place, own in table.groupby(stretch):
        # A stray falls somewhere on the axis too, which tells nothing of it.
        names = (
            str(name) if is_stray else f"{name} ({alpha:.2f})".replace("(-", "(\N{MINUS SIGN}")
            for name, alpha, is_stray in own[["alpha", "is_stray"]].itertuples()
        )
        parts.append(f"{in_a_row(names)} {'is' if len(own) == 1 else 'are'} {words[place]}")
    return "; ".join(parts)


def placement_plot(top: Projection, ends: tuple[str, str], drawn: Places) -> Plot:
    table, n_sets = placements(top).iloc[drawn], len(top.gene_sets)
    classes, palette = classes_and_colors(top, None)
    series = [
        Points(
            level_name(level),
            palette[level],
            rounded(own["alpha"]),
            rounded(100 * own["n_neither"] / n_sets),
            notes=list(map(str, own.index)),
        )
        for level, own in table.groupby(classes.iloc[drawn], observed=True)
    ]
    low, high = float(np.fmin(table["alpha"].min(), 0)), float(np.fmax(table["alpha"].max(), 1))
    return Plot(
        "Each sample over the top sets",
        f"A point for each sample, over the heatmap's {counted(n_sets, 'set')}. Above the dashed "
        f"line it is {NEITHER} in most. Samples of the two classes are placed by held-out alpha.",
        f"Median alpha (0: {ends[0]}, 1: {ends[1]})",
        f"Sets in which it is {NEITHER} (%)",
        (low, high),
        (0, 100),
        series,
        [(low, 50), (high, 50)],
    )
