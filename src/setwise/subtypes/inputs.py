"""Samples and labels as scikit-learn passes them, and genes matched by name.

scikit-learn is slow to import, and a table of samples to call does not need it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import anndata_frame, as_matrix, is_anndata
from setwise.data.id_mismatch import refuse_mendable
from setwise.data.repeated_genes import merge_repeated_genes
from setwise.data.samples import has_ids, places_by_id
from setwise.data.value_kind import holds_counts
from setwise.engine.sparse_structure import checked, is_sparse
from setwise.messages import counted, format_list
from setwise.preprocess.resolving import as_wanted, with_outdated_found
from setwise.validation import repeated_ids


def named_table(data: Any) -> pd.DataFrame:
    """Give samples x genes, with text for the genes' names."""
    if is_anndata(data):
        data = anndata_frame(data)
    if not isinstance(data, pd.DataFrame):
        raise TypeError(
            f"genes are matched by name, so the data must be a DataFrame, not {type(data).__name__}"
        )
    if data.columns.inferred_type != "string":
        data = data.rename(columns=lambda gene: "" if pd.isna(gene) else str(gene))
    return data


def as_table(estimator: Any, data: Any, is_fitting: bool) -> pd.DataFrame:
    """Give samples x named genes. An array's columns go by position, as in scikit-learn."""
    if isinstance(data, pd.Series):
        data = data.to_frame().T
    is_frame = isinstance(data, pd.DataFrame) and not isinstance(data.columns, pd.RangeIndex)
    if is_frame or is_anndata(data):
        data = named_table(data)
        if is_fitting:
            estimator.feature_names_in_ = data.columns.to_numpy(object)
            estimator.n_features_in_ = data.shape[1]
        return data
    from sklearn.utils.validation import check_array

    values = check_array(
        checked(data), accept_sparse="csr", ensure_all_finite="allow-nan", estimator=estimator
    )
    width = values.shape[1]
    if is_fitting:
        estimator.n_features_in_ = width
        vars(estimator).pop("feature_names_in_", None)
    elif not hasattr(estimator, "n_features_in_"):
        raise TypeError("a loaded model matches genes by name, so it needs a DataFrame")
    elif width != estimator.n_features_in_:
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input; a DataFrame is matched by name"
        )
    names = getattr(estimator, "feature_names_in_", [f"x{place}" for place in range(width)])
    return pd.DataFrame(values.toarray() if is_sparse(values) else values, columns=names)


def panel_values(table: pd.DataFrame, panel: Sequence[str]) -> NDArray[np.float64]:
    """Give samples x panel, with NaN for the genes that the table lacks."""
    is_read = table.columns.isin(panel)
    present = table if is_read.all() else table.loc[:, is_read]
    if repeated := repeated_ids(present.columns):
        raise ValueError(
            f"an id names two or more genes: {format_list(repeated)}; merge those first"
        )
    values = np.full((len(table), len(panel)), np.nan)
    if present.size:
        values[:, pd.Index(panel).get_indexer(present.columns)] = as_matrix(present)
    # Minus infinity is the log of a zero, and ranks as well as any value.
    if (is_infinite := np.isposinf(values).any(axis=0)).any():
        raise ValueError(f"the values are infinite for {format_list(np.array(panel)[is_infinite])}")
    return values


def with_named_sets(table: pd.DataFrame, gene_sets: Any) -> tuple[pd.DataFrame, Any]:
    """Load the collections that are named, and give the table current symbols, as commands do."""
    listed = gene_sets if isinstance(gene_sets, list | tuple) else [gene_sets]
    if not any(isinstance(given, str) for given in listed):
        return table, gene_sets
    from setwise.preprocess.loading import load

    dataset, sets = load(table, gene_sets, values="as-is", gene_ids=table.columns.tolist())
    return dataset.to_frame().set_axis(table.index), sets


def with_panel_ids(
    table: pd.DataFrame, panel: Sequence[str], species: str | None = None
) -> pd.DataFrame:
    """Give a table that has another kind of id the panel's, through the included tables.

    With the `species` of a panel that came through those tables, outdated symbols are found too.
    """
    n_found = table.columns.isin(panel).sum()
    ids = None if 10 * n_found > 9 * len(panel) else as_wanted(table.columns.tolist(), panel)
    if ids is None and species:
        ids = with_outdated_found(table.columns.tolist(), panel, species)
    if ids is None:
        return table
    is_read = pd.Index(ids).isin(panel)
    if not is_read.any():
        return table.set_axis(ids, axis=1)
    values = as_matrix(table.loc[:, is_read])
    how = "sum" if holds_counts(values) else "max"
    values, genes = merge_repeated_genes(values, np.array(ids, dtype=object)[is_read], how)
    return pd.DataFrame(values, table.index, genes)


def check_ids(table: pd.DataFrame, panel: Sequence[str]) -> None:
    refuse_mendable("panel", panel, table.columns.tolist(), set(map(str, table.index)))


def by_sample(given: Any, table: pd.DataFrame | pd.Series, name: str, noun: str) -> NDArray[Any]:
    """Give each sample's `noun`, from the argument `name`. A Series is joined by sample id."""
    from sklearn.utils.validation import column_or_1d

    if isinstance(given, pd.Series) and has_ids(given) and has_ids(table):
        given = given.iloc[places_by_id(name, given.index, table.index.tolist(), "sample")]
    listed = column_or_1d(given.to_numpy() if isinstance(given, pd.Series) else given, warn=True)
    if len(listed) != len(table):
        raise ValueError(
            f"{name} has {counted(len(listed), noun)} for {counted(len(table), 'sample')} (rows)"
        )
    if (is_missing := pd.isna(listed)).any():
        raise ValueError(
            f"the {noun} is missing (NaN) for the samples {format_list(table.index[is_missing])}"
        )
    return listed


def as_cohorts(cohorts: Any, table: pd.DataFrame | pd.Series) -> pd.Series:
    """Give each sample's cohort. Without cohorts, all samples are in one."""
    if isinstance(cohorts, str):
        raise TypeError(f"cohorts must give each sample's cohort, not the name {cohorts!r}")
    listed = "all" if cohorts is None else by_sample(cohorts, table, "cohorts", "cohort")
    return pd.Series(listed, table.index, name="cohort")


def as_labels(labels: Any, table: pd.DataFrame) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Give the classes, and each sample's place among them."""
    from sklearn.utils.multiclass import check_classification_targets

    if labels is None:
        raise ValueError("training requires y to be passed, but the target y is None")
    listed = by_sample(labels, table, "y", "label")
    if listed.dtype == object and pd.api.types.infer_dtype(listed) != "string":
        listed = np.array(listed.tolist())
    if listed.dtype.kind == "f" and np.isinf(listed).any():
        raise ValueError("y contains infinity, which is no label")
    # Labels such as 0.5 and 1.5 repeat, which measurements do not.
    if listed.dtype.kind != "f" or 4 * len(np.unique(listed)) > len(listed):
        check_classification_targets(listed)
    return np.unique(listed, return_inverse=True)
