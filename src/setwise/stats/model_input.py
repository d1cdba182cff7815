"""The values of a linear model, with everything else brought into their order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.cube import Cube
from setwise.data.door import as_matrix, is_anndata, is_sparse, sample_table
from setwise.data.messages import counted, some
from setwise.data.options import choice, refuse_masked
from setwise.data.samples import has_ids, joined_samples, places_by_id, with_annotations
from setwise.stats.design import Design, as_design
from setwise.stats.least_squares import Array


@dataclass(frozen=True, eq=False)
class ModelInput:
    """Samples x features, and the size of each feature if it is a gene set.

    Values that are not `is_labelled` have no ids, so other things can only follow their order.
    """

    values: Array
    samples: pd.DataFrame
    features: pd.Index
    set_sizes: Array | None
    is_labelled: bool

    def design(self, given: Any) -> Design:
        if isinstance(given, pd.DataFrame) and not self.is_labelled:
            given = given.drop(columns="sample_id", errors="ignore").reset_index(drop=True)
        return as_design(given, self.samples)

    def weights(self, given: Any) -> Array | None:
        if given is None:
            return None
        if isinstance(given, pd.Series | pd.DataFrame) and has_ids(given) and self.is_labelled:
            ids = self.samples["sample_id"].tolist()
            given = given.iloc[places_by_id("weights", given.index, ids, "sample")]
        if isinstance(given, pd.DataFrame) and self._joins(given.columns):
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
        if isinstance(trend, pd.Series) and self._joins(trend.index):
            trend = trend.iloc[self._places("trend", trend.index)]
        covariate = _numbers("trend", trend)
        if covariate.shape != (len(self.features),) or not np.isfinite(covariate).all():
            raise ValueError(f"trend needs {counted(len(self.features), 'finite number')}")
        return covariate

    def _joins(self, labels: pd.Index) -> bool:
        return not any(isinstance(index, pd.RangeIndex) for index in (labels, self.features))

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
    if samples is not None and not isinstance(samples, pd.DataFrame):
        raise TypeError(f"samples must be a DataFrame, not {type(samples).__name__}")
    theirs = set() if samples is None else set(map(str, _ids_in(samples)))
    if own is None:
        is_labelled = is_frame and (has_ids(data) or set(map(str, data.index)) == theirs)
        own = sample_table(data.index if is_labelled else None, matrix.shape)
    else:
        # Scores of an array are numbered from 1, which counts as ids if the table uses them.
        numbers = [str(number + 1) for number in range(len(own))]
        is_used = samples is not None and has_ids(samples) and not theirs.isdisjoint(numbers)
        is_labelled = is_used or own["sample_id"].tolist() != numbers
    if samples is None:
        return ModelInput(values, own, features, sizes, is_labelled)
    if not is_labelled:
        if len(samples) != len(own):
            raise ValueError(
                f"samples has {counted(len(samples), 'row')} for {counted(len(own), 'row')} of "
                "values, which are samples x features"
            )
        joined = sample_table(_ids_in(samples), matrix.shape, samples)
    elif theirs.issuperset(map(str, features)) and theirs.isdisjoint(own["sample_id"]):
        raise ValueError("the values have samples in columns; pass values.T")
    elif has_ids(samples) or theirs == set(own["sample_id"]):
        joined = joined_samples(samples.rename_axis("id"), own["sample_id"].tolist())
    else:
        raise ValueError("samples needs a column 'sample_id', or the ids as its index")
    return ModelInput(values, with_annotations(own, joined), features, sizes, is_labelled)


def _ids_in(samples: pd.DataFrame) -> Any:
    return samples.get("sample_id", samples.index)


def _numbers(name: str, given: Any) -> Array:
    refuse_masked(name, given)
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must hold numbers") from None
