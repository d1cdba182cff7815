"""A cube as an AnnData, which is its stored form."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.coercion import anndata_frame, features_table, is_anndata, unused_name
from setwise.data.cube import Cube, checked_counts
from setwise.messages import format_list

CUBE_FORMAT = 1


def is_cube(adata: Any) -> bool:
    header = getattr(adata, "uns", {}).get("setwise")
    return isinstance(header, Mapping) and header.get("format") == "cube"


def cube_to_anndata(cube: Cube) -> Any:
    from anndata import AnnData

    n_groups, n_samples, n_genes = cube.counts.shape
    obs = cube.samples.iloc[np.tile(np.arange(n_samples), n_groups)].reset_index(drop=True)
    # The sample table may well have a column "group" of its own.
    columns = {"group_column": unused_name("group", obs)}
    obs[columns["group_column"]] = pd.Categorical(np.repeat(cube.groups, n_samples), cube.groups)
    if cube.n_cells is not None:
        columns["n_cells_column"] = unused_name("n_cells", obs)
        obs[columns["n_cells_column"]] = cube.n_cells.flatten()
    obs.index = obs.index.astype(str)
    var = cube.features.drop(columns="feature_id")
    var.index = pd.Index(cube.features["feature_id"].fillna(""), dtype=object)
    header = {"format": "cube", "format_version": CUBE_FORMAT, **columns}
    counts = cube.counts.reshape(-1, n_genes).copy()
    return AnnData(counts, obs=storable(obs), var=storable(var), uns={"setwise": header})


def storable(table: pd.DataFrame) -> pd.DataFrame:
    """h5ad holds numbers, truth values and text, so dates and mixtures become text."""
    if odd := [name for name in table if not isinstance(name, str) or "/" in name]:
        raise ValueError(
            f"h5ad needs column names that are text without '/'; rename {format_list(odd)}"
        )
    table = table.infer_objects()
    for name, column in table.items():
        if column.dtype.kind not in "biuf" and column.dtype != "category":
            table[name] = column.astype(object).map(str, na_action="ignore").astype("category")
    return table


def with_plain_strings(table: pd.DataFrame) -> pd.DataFrame:
    """pandas has a type for text, whose stored form anndata 0.10 cannot read."""
    table = table.set_axis(table.index.astype(object))
    for name, column in table.items():
        if isinstance(column.dtype, pd.StringDtype):
            table[name] = column = column.astype("category")
        if column.dtype == "category" and isinstance(column.cat.categories.dtype, pd.StringDtype):
            levels = column.cat.categories.astype(object)
            table[name] = pd.Categorical.from_codes(column.cat.codes, levels, column.cat.ordered)
    return table


def cube_from_anndata(adata: Any) -> Cube:
    if not is_anndata(adata):
        raise TypeError(f"an AnnData is needed, not {type(adata).__name__}")
    if not is_cube(adata):
        raise ValueError(
            "this is not a cube; sum cells into one with Cube.from_cells (setwise pseudobulk)"
        )
    header = adata.uns["setwise"]
    if header["format_version"] > CUBE_FORMAT:
        raise ValueError(
            f"the cube has format {header['format_version']}, and this setwise reads up to "
            f"{CUBE_FORMAT}; upgrade setwise"
        )
    own = [header[key] for key in ("group_column", "n_cells_column") if key in header]
    if absent := [column for column in ("sample_id", *own) if column not in adata.obs]:
        raise ValueError(f"the cube is damaged: obs has lost the columns {format_list(absent)}")
    if adata.obs.duplicated(["sample_id", own[0]]).any():
        raise ValueError("the cube is damaged: it has two rows for one group and sample")
    in_group, groups = pd.factorize(adata.obs[own[0]], sort=True)
    in_sample, sample_ids = pd.factorize(adata.obs["sample_id"])

    # Rows that a user has removed count as empty.
    values = checked_counts(anndata_frame(adata).to_numpy(), pd.Index(adata.obs["sample_id"]))
    counts = np.zeros((len(groups), len(sample_ids), adata.n_vars), values.dtype)
    counts[in_group, in_sample] = values
    n_cells = None
    if "n_cells_column" in header:
        n_cells = np.zeros(counts.shape[:2], np.int64)
        n_cells[in_group, in_sample] = adata.obs[header["n_cells_column"]]
    samples = adata.obs.drop(columns=own).drop_duplicates("sample_id").reset_index(drop=True)
    samples["sample_id"] = list(map(str, sample_ids))
    return Cube(counts, tuple(map(str, groups)), samples, features_table(adata.var), n_cells)
