"""Putting scores into the AnnData of their cells, where scanpy looks for them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from setwise.data.coercion import is_anndata, owner_of
from setwise.messages import counted, format_list, note

if TYPE_CHECKING:
    from setwise.scores.result import PathwayScores

# Every slice, plot and file of an AnnData handles each column of `obs` by itself.
MOST_SETS_IN_OBS = 100


def checked_target(data: Any, key: Any) -> Any:
    """Give the AnnData to write to. Only what an earlier call put under `key` may be replaced."""
    if not is_anndata(data):
        raise TypeError(f"scores can be added to an AnnData only, not to {type(data).__name__}")
    if not isinstance(key, str) or not key or "/" in key:
        raise ValueError(f"the key must be text without '/', such as 'pathways', not {key!r}")
    adata = owner_of(data)
    is_taken = key in adata.uns or key in adata.obsm or _p_value_key(key) in adata.obsm
    if is_taken and _earlier_columns(adata, key) is None:
        raise ValueError(
            f"the AnnData has something else under {key!r} in obsm or uns; choose another key"
        )
    return adata


def add_scores(
    result: "PathwayScores", data: Any, key: str, sets: str | Iterable[str] | None
) -> None:
    adata, names = checked_target(data, key), list(result.gene_sets)
    rows = pd.Index(result.samples["sample_id"]).get_indexer(adata.obs_names)
    if (rows < 0).all():
        raise ValueError(
            f"the scores are of {format_list(result.samples['sample_id'], 3)}, and none of these "
            f"is among the AnnData's obs_names: {format_list(adata.obs_names, 3)}"
        )
    labels, earlier = storable_names(names), _earlier_columns(adata, key) or []
    shown = range(len(names) if len(names) <= MOST_SETS_IN_OBS else 0)
    places = shown if sets is None else result.places(sets, "sets")
    columns = [f"{key}_{labels[place]}" for place in places]
    if taken := [name for name in columns if name in adata.obs and name not in earlier]:
        raise ValueError(f"obs has other columns named {format_list(taken)}; choose another key")

    def table(matrix: Any) -> pd.DataFrame:
        aligned = matrix[rows]
        aligned[rows < 0] = np.nan
        return pd.DataFrame(aligned, adata.obs_names, labels, copy=False)

    scores = table(result.scores)
    kept = adata.obs.drop(columns=earlier, errors="ignore")
    adata.obs = pd.concat([kept, scores.iloc[:, list(places)].set_axis(columns, axis=1)], axis=1)
    adata.obsm[key] = scores
    adata.obsm.pop(_p_value_key(key), None)
    if result.p_values is not None:
        adata.obsm[_p_value_key(key)] = table(result.p_values)
    adata.uns[key] = {**result.header(), "obs_columns": np.array(columns, dtype=object)}
    if columns:
        note(f"the scores are in obsm[{key!r}], and in obs as {format_list(columns, 2)}")
    elif sets is None:
        note(
            f"the scores are in obsm[{key!r}]; {counted(len(names), 'set')} are too many for obs, "
            f"so put those to plot there with result.add_to(adata, {key!r}, sets=[...])"
        )


def storable_names(names: list[str]) -> list[str]:
    """In a file, "/" would start a folder, and "_index" is the name of a table's index."""
    taken, storable = {*names, "_index"}, []
    for name in names:
        if "/" in name or name == "_index":
            name = name.replace("/", "_")
            while name in taken:
                name += "_"
            taken.add(name)
        storable.append(name)
    return storable


def _p_value_key(key: str) -> str:
    return f"{key}_p_values"


def _earlier_columns(adata: Any, key: str) -> list[str] | None:
    record = adata.uns.get(key)
    is_ours = isinstance(record, Mapping) and {"method", "obs_columns"} <= set(record)
    return list(record["obs_columns"]) if is_ours else None
