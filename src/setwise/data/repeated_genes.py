"""Merging the genes that share an id."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.engine.lazy import Lazy
from setwise.validation import choice

MERGE_RULES = ("sum", "max", "mean")


def merge_repeated_genes(
    values: Any, gene_ids: Sequence[str | None] | NDArray[np.object_], how: str
) -> tuple[Any, NDArray[np.object_]]:
    """Merge the columns that share an id into the place of the first, skipping missing values.

    Genes without an id stay apart. `values` is a samples x genes array, CSR or `Lazy` matrix.
    """
    choice("merge_genes", how, MERGE_RULES)
    ids = np.array(gene_ids, dtype=object)
    index = pd.Index(ids, dtype=object)
    is_later = index.duplicated() & index.notna()
    if not is_later.any():
        return values, ids
    if isinstance(values, Lazy):
        return values.then(partial(_merged, ids, how)), ids[~is_later]
    is_repeated = index.duplicated(keep=False) & index.notna()
    repeats = values[:, is_repeated]
    is_dense = isinstance(values, np.ndarray)
    # Narrow types would overflow or round a sum.
    wide = np.int64 if values.dtype.kind in "iu" and how != "mean" else np.float64
    by_id = pd.DataFrame((repeats if is_dense else repeats.toarray()).T, dtype=wide).groupby(
        ids[is_repeated], sort=False
    )
    merged = (by_id.sum(min_count=1) if how == "sum" else by_id.agg(how)).to_numpy().T
    is_merged = is_repeated[~is_later]
    if is_dense:
        result = values[:, ~is_later].astype(wide, copy=False)
        result[:, is_merged] = merged
        return result, ids[~is_later]
    from scipy import sparse

    side_by_side = sparse.hstack([values[:, ~is_repeated], sparse.csr_array(merged)], format="csr")
    places = np.argsort(np.argsort(is_merged, kind="stable"))
    return side_by_side[:, places], ids[~is_later]


def _merged(gene_ids: NDArray[np.object_], how: str, values: Any) -> Any:
    return merge_repeated_genes(values, gene_ids, how)[0]
