"""What the page of scored cells adds: each group's markers, and the embedding."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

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
    best = np.nan_to_num(aucs).argmax(axis=1)
    auc = aucs[np.arange(len(names)), best]
    turns = pd.Series(auc).groupby(best).rank(method="first", ascending=False)
    order = np.lexsort([best, turns, ~(auc >= _LEAST_AUC)])
    best, auc, ranked = best[order], auc[order], pd.Index(names, dtype=object)[order]
    is_marker, labels = auc >= _LEAST_AUC, np.array(list(map(level_name, levels)), dtype=object)

    columns = naming_columns(scores.gene_sets, order)
    rows, findings = list[int](), []
    for code, label in enumerate(labels):
        own = list(ranked[is_marker & (best == code)])
        n_drawn = max(HEATMAP_ROWS // len(levels), 1)
        distinct = best_of_themes(scores.gene_sets, own, 0, max(n_drawn, _MARKERS_NAMED))
        places = ranked.get_indexer(distinct.index)
        rows += places[:n_drawn].tolist()
        named = [f"{columns[0].values[row]} (AUC {auc[row]:.2f})" for row in places]
        listed = "; ".join(named[:_MARKERS_NAMED])
        findings.append(
            f"Highest in {label}: {listed}."
            if listed
            else f"No set is highest in {label} with an AUC of {_LEAST_AUC} or more."
        )
    columns += [
        Column(
            "Marker of",
            "text",
            np.where(is_marker, labels[best], ""),
            f"The {grouping.name} with the highest AUC, if that is {_LEAST_AUC} or more",
            menu="levels",
        ),
        Column("AUC", "number", auc, "The chance that a cell of that group scores above another"),
        *(
            Column(f"Mean in {label}", "number", means[order, code])
            for code, label in enumerate(labels)
        ),
    ]
    return Markers(order, columns, np.array(rows, dtype=np.intp), findings)


def embedding_of(scores: PathwayScores, drawn: Places) -> Embedding | None:
    """Only the usual ones: another entry of `obsm` may hold measured values."""
    for key in USUAL_EMBEDDINGS:
        if key in scores.embeddings and scores.embeddings[key].shape[1] > 1:
            x, y = scores.embeddings[key][drawn, :2].T
            label = key.removeprefix("X_").upper() if key.startswith("X_") else key
            return Embedding(label, rounded(x), rounded(y), SEQUENTIAL)
    return None
