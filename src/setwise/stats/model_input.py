"""The values of a linear model, with everything else brought into their order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.cube import Cube
from setwise.data.door import as_matrix, is_anndata, is_sparse, sample_table
from setwise.data.messages import counted, some
from setwise.data.options import choice, refuse_masked
from setwise.data.samples import has_ids, joined_samples, places_by_id
from setwise.stats.least_squares import Array


@dataclass(frozen=True, eq=False)
class ModelInput:
    """Samples x features, and the size of each feature if it is a gene set."""

    values: Array
    samples: pd.DataFrame
    features: pd.Index
    set_sizes: Array | None

    def weights(self, given: Any) -> Array | None:
        if given is None:
            return None
        if isinstance(given, pd.Series | pd.DataFrame) and has_ids(given):
            ids = self.samples["sample_id"].tolist()
            given = given.iloc[places_by_id("weights", given.index, ids, "sample")]
            if isinstance(given, pd.DataFrame):
                given = given.iloc[:, self._places("weights", given.columns)]
        weights = _numbers("weights", given)
        if weights.shape not in (self.values.shape, self.values.shape[:1]):
            raise ValueError(
                f"weights has shape {weights.shape}; give one per sample, or samples x features, "
                f"which is {self.values.shape}"
            )
        weights = np.broadcast_to(weights.reshape(len(weights), -1), self.values.shape)
        if not (np.isnan(self.values) | ((weights >= 0) & (weights < np.inf))).all():
            raise ValueError("weights must be finite and at least 0")
        return weights

    def covariate(self, trend: Any) -> Array | bool:
        """Give a number per feature, True for their means, or False for no trend."""
        if trend is None or isinstance(trend, bool | np.bool_):
            return bool(trend)
        if isinstance(trend, str):
            if choice("trend", trend, ("mean", "size")) == "mean":
                return True
            if self.set_sizes is None:
                raise ValueError("trend='size' needs PathwayScores; or give a number per feature")
            return np.sqrt(self.set_sizes)
        if isinstance(trend, pd.Series) and has_ids(trend):
            trend = trend.iloc[self._places("trend", trend.index)]
        covariate = _numbers("trend", trend)
        if covariate.shape != (len(self.features),) or not np.isfinite(covariate).all():
            raise ValueError(f"trend needs {counted(len(self.features), 'finite number')}")
        return covariate

    def _places(self, name: str, labels: pd.Index) -> Any:
        return places_by_id(name, labels, self.features.tolist(), "feature")


def as_model_input(data: Any, samples: pd.DataFrame | None) -> ModelInput:
    if isinstance(data, Cube) or is_anndata(data):
        raise TypeError(
            "a linear model takes PathwayScores, a DataFrame or an array; for the genes of a Cube "
            "use limma_voom, and for an AnnData its to_df() and obs"
        )
    own = sizes = None
    # PathwayScores, known by what it offers, as statistics do not import pathways.
    if hasattr(data, "gene_sets"):
        data, own, sizes = data.to_frame(), data.samples, data.n_genes
    matrix = as_matrix(data)
    values = np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64)
    is_frame = isinstance(data, pd.DataFrame)
    features = data.columns if is_frame else pd.RangeIndex(values.shape[1])
    if (is_infinite := np.isinf(values).any(axis=0)).any():
        raise ValueError(f"the values are infinite for {some(features[is_infinite])}")
    if own is None:
        own = sample_table(data.index if is_frame and has_ids(data) else None, matrix.shape)
    if samples is not None:
        if is_frame and not has_ids(data) and data.index.isin(_ids_in(samples)).all():
            own = sample_table(data.index, matrix.shape)
        own = _with_annotations(own, samples, features)
    return ModelInput(values, own, features, sizes)


def _ids_in(samples: Any) -> Any:
    if not isinstance(samples, pd.DataFrame):
        raise TypeError(f"samples must be a DataFrame, not {type(samples).__name__}")
    return samples.get("sample_id", samples.index)


def _with_annotations(own: pd.DataFrame, samples: Any, features: pd.Index) -> pd.DataFrame:
    ids, theirs = own["sample_id"].tolist(), pd.Index(_ids_in(samples)).astype(str)
    is_numbered = ids == [str(number + 1) for number in range(len(ids))]
    if is_numbered and not (has_ids(samples) and set(ids) <= set(theirs)):
        # Values without ids can only be taken in the table's order.
        if len(samples) != len(ids):
            raise ValueError(
                f"samples has {counted(len(samples), 'row')} for {counted(len(ids), 'row')} of "
                "values, which are samples x features"
            )
        joined = sample_table(theirs if has_ids(samples) else ids, (len(ids), 0), samples)
    elif features.astype(str).isin(theirs).all() and not theirs.isin(ids).any():
        raise ValueError("the values have samples in columns; pass values.T")
    else:
        joined = joined_samples(samples if has_ids(samples) else samples.rename_axis("id"), ids)
    return pd.concat([joined, own.drop(columns=joined.columns, errors="ignore")], axis=1)


def _numbers(name: str, given: Any) -> Array:
    refuse_masked(name, given)
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must hold numbers") from None
