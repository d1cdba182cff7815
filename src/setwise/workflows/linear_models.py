"""Linear models of scores, of any values, or of a cube's genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.coercion import (
    as_matrix,
    is_anndata,
    sample_table,
    with_distinct_genes,
    with_gene_ids,
)
from setwise.data.cube import Cube
from setwise.data.dataset import Dataset
from setwise.data.samples import has_ids, joined_samples, places_by_id, with_annotations
from setwise.data.value_kind import FEWEST_CELL_GENES, ValueKind
from setwise.docstrings import SCORING, shared_args
from setwise.engine.memory import require_memory
from setwise.engine.sparse_structure import is_sparse
from setwise.messages import counted, format_list
from setwise.preprocess.gene_ids import with_every_gene_named
from setwise.preprocess.normalizing import MIN_CELLS, in_group, normalized
from setwise.scores.result import PathwayScores
from setwise.stats.counts import as_counts
from setwise.stats.design import Design, as_design
from setwise.stats.least_squares import Array
from setwise.stats.linear_model import LinearFit
from setwise.stats.tmm import tmm_factors
from setwise.stats.voom import SPAN, voom
from setwise.validation import choice, flag, real_number, refuse_masked


@shared_args(SCORING)
def limma_voom(
    cube: Cube,
    design: Any,
    *,
    group: str | None = None,
    gene_ids: Any = None,
    merge_genes: str | None = None,
    min_cells: int = MIN_CELLS,
    expression_filter: bool | str = True,
    span: float = SPAN,
) -> LinearFit:
    """Fit each gene of a cube's group: expression filter, TMM, voom, then a moderated model.

    Effects are log2 fold changes.

    Args:
        design: A formula over the cube's sample table, or a matrix, as for `fit_linear_model`.
        expression_filter: Keep the genes expressed in as many samples as the design's smallest
            group has, so that a gene which one condition switches off is tested.
        span: The share of genes that each point of the trend is fitted on.
        cube: The counts.
        group: The group to fit, if the cube has several.

    Returns:
        The fit, whose `test` tests a contrast.

    Example:
        >>> effects = setwise.limma_voom(cube, "~ treatment").test(contrast)["effect"]
        >>> round(float(effects["G0"]))
        2
    """
    if not isinstance(cube, Cube):
        raise TypeError(f"limma_voom takes a Cube, not {type(cube).__name__}; see Cube.from_bulk")
    span = real_number("span", span, most=1)
    counts = with_every_gene_named(with_gene_ids(cube.to_dataset(), gene_ids))
    counts = in_group(counts, group, min_cells)
    counts = counts if merge_genes is None else with_distinct_genes(counts, merge_genes)
    model = as_design(design, counts.samples)
    return fit_counts(normalized(counts, "counts", expression_filter, model.matrix), model, span)


def fit_counts(counts: Dataset, design: Design, span: float = SPAN) -> LinearFit:
    require_memory(3 * 8 * counts.matrix.size, "voom")
    libraries = as_counts(counts.to_frame())
    sizes = libraries.sample_totals * np.asarray(tmm_factors(libraries))
    values, weights = voom(counts.matrix, sizes, design.matrix.to_numpy(), span, design.blocks)
    return LinearFit(values, pd.Index(counts.gene_ids, name="gene_id"), design, weights)


def fit_logs(logs: Dataset, design: Design) -> LinearFit:
    """Fit each gene that varies, with a trend of the variances over the genes' means."""
    values = logs.as_array().matrix
    # Constant genes have nothing to test, and would drag the prior variance down.
    varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    values = np.asarray(values if varies.all() else values[:, varies], np.float64)
    return LinearFit(values, pd.Index(logs.gene_ids[varies], name="gene_id"), design, trend=True)


def fit_linear_model(
    values: Any,
    design: Any,
    samples: pd.DataFrame | None = None,
    *,
    weights: Any = None,
    trend: Any = False,
    independent_cells: bool = False,
) -> LinearFit:
    """Fit a linear model to each feature, and moderate the variances by empirical Bayes.

    Args:
        values: `PathwayScores`, or a samples x features DataFrame or array. NaN is left out.
        design: An R-style formula over the sample table, such as "~ donor + treatment", or a
            samples x coefficients matrix. "~ group + (1|subject)" gives the samples of a subject a
            correlation, as limma's `duplicateCorrelation` does.
        samples: A table with `sample_id`, joined by id; for an array, in the order of its rows.
            Scores bring their own, to which these columns are added.
        weights: Precision weights, one per sample or one per value. Labelled ones are joined by id.
        trend: Let the prior variance follow a covariate: "mean" (or True), "size" for the square
            root of each set's size, or a number per feature.
        independent_cells: Fit rows that look like single cells. Cells of one donor are not
            independent, so their p-values would be far too small.

    Returns:
        The fit, whose `test` tests a contrast.

    Raises:
        ValueError: The design is confounded, leaves no residual degrees of freedom, or uses a
            covariate that is absent or has gaps; or samples cannot be joined, or are cells.

    Example:
        >>> fit = setwise.fit_linear_model(scores, "~ donor + treatment")
        >>> fit.test(contrast)["p_value"].idxmin()
        'RAISED'
    """
    given = as_model_input(values, samples)
    if not flag("independent_cells", independent_cells) and _are_cells(values, given):
        raise ValueError(
            "these look like cells, which are no independent samples: sum their counts by sample "
            "with Cube.from_cells, and pass the cube to setwise.compare. If each row is an "
            "independent sample, say independent_cells=True"
        )
    checked = given.design(design)
    return LinearFit(
        given.values, given.features, checked, given.weights(weights), given.covariate(trend)
    )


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


def _are_cells(values: Any, given: ModelInput) -> bool:
    if isinstance(values, PathwayScores):
        return values.is_cells
    kind = ValueKind(given.values, given.samples["sample_id"].array)
    # A table of a few small whole numbers, such as grades, has the totals of a cell too.
    return kind.is_cells and (kind.has_barcodes or given.values.shape[1] >= FEWEST_CELL_GENES)


def as_model_input(data: Any, samples: pd.DataFrame | None) -> ModelInput:
    if isinstance(data, Cube) or is_anndata(data):
        raise TypeError(
            "a linear model takes PathwayScores, a DataFrame or an array; for the genes of a Cube "
            "use limma_voom, and for an AnnData its to_df() and obs"
        )
    own = sizes = None
    if isinstance(data, PathwayScores):
        data, own, sizes = data.to_frame(), data.samples, data.n_genes
    matrix = as_matrix(data)
    values = np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64)
    is_frame = isinstance(data, pd.DataFrame)
    features = data.columns if is_frame else pd.RangeIndex(values.shape[1])
    if (is_infinite := np.isinf(values).any(axis=0)).any():
        raise ValueError(f"the values are infinite for {format_list(features[is_infinite])}")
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
    except TypeError, ValueError:
        raise TypeError(f"{name} must hold numbers") from None
