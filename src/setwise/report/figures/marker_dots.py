"""The dot plot of the sets that mark groups of cells."""

from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted, format_list
from setwise.report.colors import symmetric_norm
from setwise.report.figures.dots import DotColors, DotSizes, dot_grid
from setwise.report.findings import score_name
from setwise.report.wording import level_name, readable_names, titles_of_ids
from setwise.validation import whole_number
from setwise.workflows.comparison import FALSE_DISCOVERY_RATE

_COLUMNS = ("group", "gene_set", "auc", "difference")
_MOST_ROWS = 200
# The best of sets that do not differ is no marker.
_LEAST_AUC = 0.55
# A dot's area follows the square of the AUC's lead over chance, so that 0.9 stands out from 0.7.
_SIZE_KEYS = {0.0: "≤ 0.5", 0.2**2: "0.7", 0.4**2: "0.9", 0.5**2: "1"}


@shared_args(FIGURES)
def plot_markers(
    markers: pd.DataFrame, *, top: int = 5, descriptions: Any = None, title: str | None = None
) -> Figure:
    """Draw each group's best sets across all groups: the AUC as size, the difference as colour.

    Args:
        markers: The table of `find_markers`, or some of its rows.
        top: How many sets of each group to show at most, from the highest AUC down to 0.55.

    Returns:
        A matplotlib figure.

    Example:
        >>> markers = setwise.find_markers(setwise.score(cells, sets), "treatment")
        >>> figure = setwise.plot_markers(markers)
    """
    if not isinstance(markers, pd.DataFrame):
        raise TypeError(
            f"markers must be the DataFrame that find_markers gives, not {type(markers).__name__}"
        )
    if absent := [name for name in _COLUMNS if name not in markers]:
        raise ValueError(f"markers has no column {format_list(absent)}, which find_markers gives")
    if markers.empty or markers.duplicated(["group", "gene_set"]).any():
        raise ValueError("markers needs rows, and no more than one for a group and set")
    levels = markers["group"].unique().tolist()
    top = min(whole_number("top", top, 1), max(_MOST_ROWS // len(levels), 1))
    best = best_markers(markers, top)
    caption = [f"Each group's best {counted(top, 'set')} by AUC, against all other cells."]
    if unmarked := [level_name(level) for level in levels if level not in set(best["group"])]:
        caption.append(f"No set reaches an AUC of {_LEAST_AUC} in {format_list(unmarked)}.")
    if best.empty:
        best = markers.groupby("group", sort=False, observed=True).head(top)
    # A set that several groups chose stands with the one that it marks best.
    best = best.sort_values("auc", ascending=False, kind="stable").drop_duplicates("gene_set")
    best = best.iloc[pd.Index(levels).get_indexer(best["group"]).argsort(kind="stable")]
    names = best["gene_set"].tolist()
    shown = markers[markers["gene_set"].isin(names)].set_index(["gene_set", "group"])

    def grid(column: str) -> pd.DataFrame:
        return shown[column].unstack().reindex(index=names, columns=levels)

    auc, differences = grid("auc"), grid("difference")
    is_marked, mark_label = auc > 1, None
    if "adjusted_p_value" in markers:
        is_higher = grid("donor_difference") > 0
        is_marked = is_higher & (grid("adjusted_p_value") <= FALSE_DISCOVERY_RATE)
        mark_label = f"higher across donors, adj. p ≤ {FALSE_DISCOVERY_RATE}"
        n_donors = counted(markers["n_donors"].max(), "donor")
        caption.append(f"P-values are of paired t tests in up to {n_donors}.")
    else:
        caption.append("There are no p-values, since cells are not replicates.")
    labels = marker_labels(best, descriptions)
    is_marked.index, is_marked.columns = pd.Index(labels.values()), list(map(level_name, levels))
    label = f"{score_name(markers.attrs.get('method') or '')}, group minus rest"
    norm = symmetric_norm(differences) or Normalize(-1, 1)
    return dot_grid(
        is_marked,
        DotSizes("AUC", (auc - 0.5).clip(lower=0) ** 2, _SIZE_KEYS),
        DotColors(label, differences, colormaps["RdBu_r"], norm),
        mark_label=mark_label,
        title=title,
        caption=caption,
    )


def best_markers(markers: pd.DataFrame, top: int) -> pd.DataFrame:
    higher = markers[markers["auc"] >= _LEAST_AUC].sort_values(
        "auc", ascending=False, kind="stable"
    )
    return higher.groupby("group", sort=False, observed=True).head(top)


def marker_labels(markers: pd.DataFrame, descriptions: Any) -> dict[str, str]:
    sets = markers.drop_duplicates("gene_set").set_index("gene_set")
    if descriptions is None and "description" in sets:
        descriptions = titles_of_ids(sets["description"].dropna().to_dict())
    return dict(zip(sets.index, readable_names(sets.index, descriptions), strict=True))
