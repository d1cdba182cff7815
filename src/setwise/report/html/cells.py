"""What the page of scored cells adds: each group's markers, and the embedding."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from setwise.messages import counted
from setwise.report.colors import SEQUENTIAL
from setwise.report.compared import best_of_themes
from setwise.report.html.parts import HEATMAP_ROWS, Places, naming_columns
from setwise.report.html.view import Column, Embedding, rounded
from setwise.report.ordering import groups
from setwise.report.wording import level_name
from setwise.scores.result import USUAL_EMBEDDINGS, PathwayScores
from setwise.workflows.markers import find_markers

_NAMES_OF_CLUSTERS = re.compile("cell.?type|cluster|leiden|louvain|annot", re.IGNORECASE)
_LEAST_AUC, _MARKERS_NAMED = 0.6, 3


@dataclass(frozen=True)
class Markers:
    """The sets' places, with the groups taking turns; and in that order, their columns.

    `rows` are those to draw: each group's best markers that have genes of their own.
    """

    order: Places
    columns: list[Column]
    rows: Places
    findings: list[str]


def clusters_first(columns: list[pd.Series]) -> list[pd.Series]:
    return sorted(columns, key=lambda column: not _NAMES_OF_CLUSTERS.search(str(column.name)))


def markers_of(scores: PathwayScores, grouping: pd.Series) -> Markers:
    codes, levels = groups(grouping)
    numbered = pd.Series(codes, grouping.index).where(codes < len(levels))
    table, names = find_markers(scores, numbered), list(scores.gene_sets)
    aucs, means = (
        table.pivot(index="gene_set", columns="group", values=name).loc[names].to_numpy()
        for name in ("auc", "mean")
    )
    # Not by AUC: a large group that comes second has fewer rivals, and so can have the best AUC.
    best = np.nan_to_num(means, nan=-np.inf).argmax(axis=1)
    auc = aucs[np.arange(len(names)), best]
    ranked = pd.Series(auc, pd.Index(names, dtype=object)).sort_values(
        ascending=False, kind="stable"
    )
    places = pd.Series(np.arange(len(names)), names)
    n_drawn, distinct = max(HEATMAP_ROWS // len(levels), 1), []
    for code in range(len(levels)):
        ranked_own = ranked.index[(ranked >= _LEAST_AUC) & (best[places[ranked.index]] == code)]
        themes = best_of_themes(scores.gene_sets, list(ranked_own), 0, max(n_drawn, _MARKERS_NAMED))
        distinct.append(places[themes.index].to_numpy())

    # The distinct markers lead, so that a large page still holds their cells.
    is_marker, is_distinct = auc >= _LEAST_AUC, np.isin(places, np.concatenate(distinct))
    turns = pd.Series(auc).groupby([best, is_distinct]).rank(method="first", ascending=False)
    order = np.lexsort([best, turns, ~is_marker, ~is_distinct])
    row_of, columns = np.argsort(order), naming_columns(scores.gene_sets, order)
    labels, findings = np.array(list(map(level_name, levels)), dtype=object), []
    for label, own in zip(labels, distinct, strict=True):
        listed = "; ".join(
            f"{columns[0].values[row_of[place]]} "
            f"({counted(scores.n_genes[place], 'gene')}, AUC {auc[place]:.2f})"
            for place in own[:_MARKERS_NAMED]
        )
        findings.append(
            f"Highest in {label}: {listed}."
            if listed
            else f"No set is highest in {label} with an AUC of {_LEAST_AUC} or more."
        )
    columns += [
        Column(
            "Marker of",
            "text",
            np.where(is_marker, labels[best], "")[order],
            f"The {grouping.name} with the highest mean, if its AUC is {_LEAST_AUC} or more",
            menu="levels",
        ),
        Column(
            "AUC", "number", auc[order], "The chance that a cell of that group scores above another"
        ),
        *(
            Column(f"Mean in {label}", "number", means[order, code])
            for code, label in enumerate(labels)
        ),
    ]
    return Markers(
        order, columns, row_of[np.concatenate([own[:n_drawn] for own in distinct])], findings
    )


def marker_methods(grouping: pd.Series) -> str:
    return (
        f"A set was taken as a marker of the {grouping.name} in which its mean score was highest, "
        f"if the area under the ROC curve (AUC) of those cells against all others was {_LEAST_AUC} "
        "or more."
    )


def embedding_of(scores: PathwayScores, drawn: Places) -> Embedding | None:
    """Only the usual ones: another entry of `obsm` may hold measured values."""
    for key in USUAL_EMBEDDINGS:
        if key in scores.embeddings and scores.embeddings[key].shape[1] > 1:
            x, y = scores.embeddings[key][drawn, :2].T
            label = key.removeprefix("X_").upper() if key.startswith("X_") else key
            return Embedding(label, rounded(x), rounded(y), SEQUENTIAL)
    return None
