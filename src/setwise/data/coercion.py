"""Validating expression values and their ids: any supported input becomes a `Dataset`."""

import sys
import warnings
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import replace
from operator import countOf
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.repeated_genes import merge_repeated_genes
from setwise.engine.lazy import Lazy, is_out_of_memory
from setwise.engine.sparse_structure import checked, is_sparse
from setwise.engine.stored_chunks import check_stored
from setwise.messages import counted, format_list, note
from setwise.validation import refuse_masked, repeated_ids

_LAYOUT = "values are samples x genes, so a table with genes in rows needs .T"
# Wider entries of `obsm` are data of their own, and the narrowest are what gets drawn.
_WIDEST_EMBEDDING, _WIDEST_DRAWN = 100, 3


def as_dataset(
    data: Any,
    *,
    gene_ids: Any = None,
    sample_ids: Any = None,
    layer: str | None = None,
    warns_of_scaling: bool = True,
    n_threads: int | None = 1,
) -> Dataset:
    """Validate a samples x genes array, DataFrame, sparse or lazy matrix or AnnData, and its ids.

    Gene ids may still repeat.
    """
    annotations = features = None
    embeddings = {}
    if is_anndata(data):
        data, layer = raw_as_layer(data, layer)
        if warns_of_scaling and layer is None and data.raw is not None and _has_negatives(data.X):
            warnings.warn(
                "X has negative values, as after scaling, and .raw is not used; pass layer='raw' "
                "for the values from before",
                stacklevel=4,
            )
        var = loaded_table(data.var)
        gene_ids, features = feature_column(var, gene_ids, data.var_names), features_table(var)
        sample_ids = relabelled("sample_ids", sample_ids, data.obs_names)
        embeddings = embeddings_of(data.obsm, data.n_obs)
        annotations, data = loaded_table(data.obs), anndata_matrix(data, layer)
    elif layer is not None:
        raise TypeError(f"layer names a layer of an AnnData, but the data is {type(data).__name__}")
    if isinstance(data, pd.DataFrame):
        gene_ids = relabelled("gene_ids", gene_ids, data.columns)
        sample_ids = relabelled("sample_ids", sample_ids, data.index)
        features = pd.DataFrame({"feature_id": data.columns.array})
    values = as_matrix(data, may_be_lazy=True, n_threads=n_threads)
    # pandas' integers become floats here if one is missing.
    dtypes = set(data.dtypes) if isinstance(data, pd.DataFrame) else [values.dtype]
    is_integer = all(dtype.kind in "iu" for dtype in dtypes)
    if gene_ids is None:
        raise ValueError("gene_ids is needed for an array: one id per column")
    samples = sample_table(sample_ids, values.shape, annotations)
    ids = as_gene_ids(gene_ids, values.shape)
    features = pd.DataFrame({"feature_id": ids}, dtype=object) if features is None else features
    tables: dict[str, Any] = {"features": features, "embeddings": embeddings}
    return Dataset(values, ids, samples, np.arange(len(ids)), is_integer, **tables)


def with_gene_ids(dataset: Dataset, gene_ids: Any) -> Dataset:
    """Take other ids: a column of the features, a mapping from `feature_id`, or an id per gene."""
    if gene_ids is None:
        return dataset
    chosen = feature_column(dataset.features, gene_ids, pd.Index(dataset.features["feature_id"]))
    return replace(dataset, gene_ids=as_gene_ids(chosen, (dataset.n_samples, dataset.n_genes)))


def with_distinct_genes(dataset: Dataset, merge_genes: str | None = None) -> Dataset:
    """Merge the genes that share an id by a rule or, without one, refuse them."""
    ids = dataset.gene_ids
    if merge_genes is not None:
        merged = dataset.with_genes(*merge_repeated_genes(dataset.matrix, ids, merge_genes))
        is_integer = dataset.is_integer and merge_genes != "mean"
        return replace(merged, is_integer=is_integer).with_settings(merge_genes=merge_genes)
    if repeated := [id_ for id_ in repeated_ids(ids.tolist()) if pd.notna(id_)]:
        raise ValueError(
            f"an id names two or more genes: {format_list(repeated)}; pass merge_genes='sum' for "
            "counts, or 'max' or 'mean' for log values"
        )
    return dataset


def is_anndata(data: Any) -> bool:
    """An AnnData or its `.raw`, which `raw_as_layer` makes one."""
    # Whoever holds one has imported the package, and nobody else should wait for it.
    package = sys.modules.get("anndata")
    return package is not None and isinstance(data, package.AnnData | package.Raw)


def owner_of(adata: Any) -> Any:
    """The AnnData itself, or the one whose `.raw` this is."""
    # The public way there, `to_adata`, copies the matrix.
    return adata._adata if isinstance(adata, sys.modules["anndata"].Raw) else adata


def embeddings_of(obsm: Any, n_rows: int, most_bytes: float = np.inf) -> dict[str, NDArray[Any]]:
    """Give the narrow arrays of numbers in an `obsm`, which may be on disk.

    Those too wide to draw are loaded, narrowest first, as far as they fit in `most_bytes`.
    """
    arrays = {
        key: entry
        for key, entry in ((key, obsm[key]) for key in obsm)
        if isinstance(getattr(entry, "dtype", None), np.dtype) and entry.dtype.kind in "iuf"
        if not is_sparse(getattr(entry, "_meta", entry)) and len(entry.shape or ()) == 2
        if entry.shape[0] == n_rows and entry.shape[1] <= _WIDEST_EMBEDDING
    }
    for key in sorted(arrays, key=lambda key: arrays[key].shape[1]):
        most_bytes -= n_rows * arrays[key].shape[1] * arrays[key].dtype.itemsize
        if most_bytes < 0 and arrays[key].shape[1] > _WIDEST_DRAWN:
            note(f"obsm[{key!r}] is too large to keep with the scores; --memory makes room")
            del arrays[key]
    return {key: np.asarray(entry) for key, entry in arrays.items()}


def _has_negatives(matrix: Any) -> bool:
    """Scaling makes a matrix dense, and shows in any few rows."""
    return isinstance(matrix, np.ndarray) and bool((matrix[:10] < 0).any())


def raw_as_layer(adata: Any, layer: str | None) -> tuple[Any, str | None]:
    """The layer "raw" is `.raw`, which has genes of its own, unless a true layer has that name."""
    raw, adata = adata, owner_of(adata)
    if raw is adata:
        if layer != "raw" or "raw" in adata.layers or adata.raw is None:
            return adata, layer
        raw = adata.raw
    obsm = embeddings_of(adata.obsm, adata.n_obs)
    whole = type(adata)(raw.X, obs=adata.obs, var=raw.var, obsm=obsm)
    return whole, None if layer == "raw" else layer


def loaded_table(table: Any) -> pd.DataFrame:
    """A lazily read AnnData leaves `obs` and `var` on disk too."""
    return table if isinstance(table, pd.DataFrame) else table.to_memory()


def anndata_matrix(adata: Any, layer: str | None) -> Any:
    if layer is not None and not isinstance(layer, str):
        raise TypeError(f"layer must be the name of a layer, not {layer!r}")
    matrix = adata.X if layer is None else adata.layers.get(layer)
    if matrix is None:
        wanted = "X" if layer is None else f"layer {layer!r}"
        raise KeyError(
            f"the AnnData has no {wanted}; its layers: {format_list(adata.layers) or 'none'}"
        )
    return matrix


def anndata_frame(adata: Any) -> pd.DataFrame:
    """As `to_df`, which trusts a sparse matrix's indices."""
    adata = raw_as_layer(adata, None)[0]
    values = as_matrix(anndata_matrix(adata, None), may_be_lazy=True)
    values = values.load() if isinstance(values, Lazy) else values
    values = values.toarray() if is_sparse(values) else values
    return pd.DataFrame(values, adata.obs_names, adata.var_names, copy=False)


def relabelled(name: str, given: Any, own: pd.Index) -> Any:
    """Give the ids to use for labelled data. A dict, or a Series by those labels, is a mapping."""
    if given is None:
        return own
    if isinstance(given, Mapping):
        return [given.get(label) for label in own]
    if (
        not isinstance(given, pd.Series)
        or given.index.equals(own)
        or not own.isin(given.index).any()
    ):
        return given
    given = given[given.index.isin(own)]
    if repeated := repeated_ids(given.index):
        raise ValueError(f"{name} is joined by its index, which repeats {format_list(repeated)}")
    return given.reindex(own)


def feature_column(features: pd.DataFrame, gene_ids: Any, own: pd.Index) -> Any:
    """Resolve `gene_ids`, which may also name a column of the genes' table."""
    if not isinstance(gene_ids, str):
        return relabelled("gene_ids", gene_ids, own)
    if gene_ids in features.columns:
        return features[gene_ids]
    if gene_ids == features.index.name:
        return features.index
    raise KeyError(
        f"the genes' table has no column {gene_ids!r}; it has: "
        f"{format_list(features.columns) or 'none'}"
    )


def as_matrix(data: Any, may_be_lazy: bool = False, n_threads: int | None = 1) -> Any:
    """Give a 2-D array or CSR matrix of real numbers, without a copy where possible."""
    refuse_masked("the data", data)
    values: Any
    if isinstance(data, pd.DataFrame):
        values = _frame_values(data)
    elif may_be_lazy and is_out_of_memory(data):
        check_stored(data)
        values = Lazy.of(data)
    elif is_sparse(data):
        values = checked(data, n_threads).tocsr()
    elif isinstance(data, str | Mapping) or not isinstance(data, Iterable):
        raise TypeError(
            "the data must be samples x genes, such as an array, a DataFrame or a sparse matrix, "
            f"not {type(data).__name__}"
        )
    else:
        values = np.asarray(data)
    if values.dtype.kind not in "iuf":
        raise TypeError(f"the values must be real numbers, not of type {values.dtype}")
    if values.ndim != 2:
        raise ValueError(f"the values must be 2-D, samples x genes, not {values.ndim}-D")
    if 0 in values.shape:
        raise ValueError(f"the values are empty: {_shape(values.shape)}")
    return values


def _frame_values(frame: pd.DataFrame) -> NDArray[Any]:
    dtypes = set(frame.dtypes)
    if np.dtype(object) in dtypes:
        frame = frame.infer_objects()
        dtypes = set(frame.dtypes)
    if any(dtype.kind not in "iuf" for dtype in dtypes):
        odd = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "iuf"]
        raise TypeError(
            f"the values must be real numbers, but these columns hold others: {format_list(odd)}; "
            "ids belong in the index"
        )
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy()
    return frame.to_numpy(np.float64, na_value=np.nan)


def as_gene_ids(gene_ids: Any, shape: tuple[int, int]) -> NDArray[np.object_]:
    """Give a string for each gene, or None where it has no id."""
    ids = _listed("gene_ids", gene_ids, shape, axis=1)
    if not _are_text(ids):
        ids[pd.isna(ids)] = None
        if odd := [id_ for id_ in ids if not isinstance(id_, str | None)]:
            raise TypeError(
                f"gene ids must be strings, not {type(odd[0]).__name__}: {format_list(odd)}; "
                "convert numeric ids with .astype('Int64').astype('string')"
            )
        ids[:] = [id_ and str(id_) for id_ in ids]
    if not ids.all():
        ids[ids == ""] = None
    return ids


def _are_text(ids: NDArray[np.object_]) -> bool:
    """Whether all are plain strings, so that none is missing."""
    return countOf(map(type, ids), str) == len(ids)


def sample_table(
    sample_ids: Any, shape: tuple[int, int], annotations: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Give a row per sample: `sample_id` as text, then any annotations."""
    ids = _sample_ids(sample_ids, shape)
    if annotations is None:
        return pd.DataFrame({"sample_id": ids})
    table = annotations.reset_index(drop=True)
    if "sample_id" in table:
        # Where rows are cells, such a column tells which sample each cell came from.
        theirs = table.pop("sample_id")
        if not np.array_equal(theirs.astype(str), ids):
            table.insert(0, unused_name("obs_sample_id", table), theirs)
    table.insert(0, "sample_id", ids)
    return table


def _is_text_index(ids: Any) -> bool:
    if not isinstance(ids, pd.Index) or ids.inferred_type != "string":
        return False
    # An index of a string type may have gaps, and one of objects may hold NumPy's strings.
    return len(ids) > 0 and type(ids[0]) is str and (ids.dtype == object or not ids.hasnans)


def _sample_ids(given: Any, shape: tuple[int, int]) -> NDArray[np.object_]:
    if given is None:
        return np.fromiter(map(str, range(1, shape[0] + 1)), object, shape[0])
    # An index remembers both answers, and an AnnData has asked for them.
    if _is_text_index(given) and given.is_unique and len(given) == shape[0]:
        return given.to_numpy(object, copy=True)
    ids = _listed("sample_ids", given, shape, axis=0)
    if not _are_text(ids):
        if pd.isna(ids).any():
            raise ValueError("every sample needs an id, but some sample ids are missing")
        ids = np.fromiter(map(str, ids), object, len(ids))
    if repeated := repeated_ids(ids.tolist()):
        raise ValueError(
            f"an id names two or more samples: {format_list(repeated)}; pass distinct sample_ids"
        )
    return ids


def _listed(name: str, ids: Any, shape: tuple[int, int], axis: int) -> NDArray[np.object_]:
    line = ("row", "column")[axis]
    if isinstance(ids, str | bytes | Set | Mapping) or not isinstance(ids, Iterable):
        raise TypeError(f"{name} must be a list with one id per {line}, not {type(ids).__name__}")
    refuse_masked(name, ids)
    if isinstance(ids, pd.Index | pd.Series) and ids.dtype.kind == "O":
        listed = ids.to_numpy(object, copy=True)
    else:
        listed = np.fromiter(ids.tolist() if hasattr(ids, "tolist") else ids, dtype=object)
    if len(listed) != shape[axis]:
        hint = f"; {_LAYOUT}" if len(listed) == shape[1 - axis] else ""
        raise ValueError(
            f"{name} has {counted(len(listed), 'id')} for {counted(shape[axis], line)} "
            f"of values{hint}"
        )
    return listed


def _shape(shape: tuple[int, int]) -> str:
    return f"{counted(shape[0], 'sample')} x {counted(shape[1], 'gene')}"


def features_table(var: pd.DataFrame) -> pd.DataFrame:
    features = var.reset_index(drop=True)
    if "feature_id" in features:
        theirs = features.pop("feature_id")
        if theirs.tolist() != var.index.tolist():
            features.insert(0, unused_name("var_feature_id", features), theirs)
    ids = var.index.to_numpy(object, copy=True) if _is_text_index(var.index) else var.index.tolist()
    features.insert(0, "feature_id", ids)
    return features


def unused_name(name: str, taken: Collection[str]) -> str:
    return unused_name(f"cube_{name}", taken) if name in taken else name
