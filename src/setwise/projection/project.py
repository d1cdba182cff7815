"""Projection of samples on the axis between two classes (the method of GSEPD)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import SizeRange
from setwise.docstrings import SCORING, shared_args
from setwise.engine.blocks import (
    CACHED_VALUES,
    cached_slices,
    map_blocks,
    map_sets,
    slices,
    thread_count,
)
from setwise.engine.lazy import even_slices
from setwise.kernels.axis import Array
from setwise.kernels.two_means import split_in_two, starting_points, visiting_order
from setwise.preprocess.normalizing import LOG_CPM, MIN_CELLS, prepare
from setwise.projection.axes import Axes, TwoClasses, centre_and_spread, held_out
from setwise.projection.result import Projection
from setwise.stats.adjust import benjamini_hochberg
from setwise.stats.agreement import agreement
from setwise.validation import real_number

Mask = NDArray[np.bool_]
OUTLIER_THRESHOLDS = (2, 3)
MIN_VARIANCE = 0.05
_MATRICES = "alpha", "held_out_alpha", "beta", "beta_z", "distance_to_reference", "distance_to_test"
_SETS_AT_ONCE = 64


@shared_args(SCORING)
def project(
    values: Any,
    gene_sets: SetsOrNames,
    classes: Any,
    *,
    reference: Any,
    test: Any,
    outlier_thresholds: Iterable[float] = OUTLIER_THRESHOLDS,
    min_variance: float = MIN_VARIANCE,
    gene_ids: Iterable[str | None] | str | None = None,
    sample_ids: Iterable[str] | None = None,
    layer: str | None = None,
    merge_genes: str | None = None,
    group: str | None = None,
    min_cells: int = MIN_CELLS,
    expression_filter: bool | str = True,
    min_size: int = 1,
    max_size: int | None = None,
    n_threads: int | None = None,
) -> Projection:
    """Place every sample on each set's axis from the reference's centroid to the test class's.

    Genes are standardised over all samples, and constant ones are left out.

    Args:
        values: Samples x genes on a log scale, in any form that `gsva` takes. The sets' genes
            cannot have missing values.
        classes: Each sample's class: a Series or dict by sample id, a list in the samples' order,
            or a column of an AnnData's `obs` or a cube's `samples`. Samples of any other class,
            or of none (NaN), are projected too.
        reference: The class at alpha 0.
        test: The class at alpha 1.
        outlier_thresholds: The values of beta_z above which a sample is flagged.
        min_variance: The clustering uses only genes whose variance over the two classes' samples
            is above this. The default suits log2 values.

    Returns:
        Each sample's alpha and beta in each set, and how well each set separates the classes.

    Example:
        >>> found = setwise.project(values, sets, treatment, reference="control", test="drug")
        >>> found.segregation["separation"].idxmax()
        'RAISED'
    """
    sizes = SizeRange.checked(min_size, max_size)
    dataset = prepare(
        values,
        gene_ids,
        sample_ids,
        layer,
        merge_genes,
        group,
        LOG_CPM,
        min_cells,
        expression_filter,
    )
    return project_expression(
        dataset.in_memory(),
        gene_sets,
        classes,
        reference,
        test,
        sizes,
        n_threads,
        outlier_thresholds,
        min_variance,
    )


def project_expression(
    dataset: Dataset,
    gene_sets: Any,
    classes: Any,
    reference: Any,
    test: Any,
    sizes: SizeRange,
    n_threads: int | None,
    outlier_thresholds: Iterable[float] = OUTLIER_THRESHOLDS,
    min_variance: float = MIN_VARIANCE,
) -> Projection:
    threads, min_variance = thread_count(n_threads), real_number("min_variance", min_variance)
    thresholds = sorted(real_number("outlier_thresholds", value) for value in outlier_thresholds)
    cohort = TwoClasses.fit(dataset, gene_sets, classes, reference, test, sizes, threads)
    dataset, summary, match, labels, levels, genes, by_gene, axes = cohort
    in_reference, in_test = cohort.masks
    used, mean, sd = dataset.select(genes), summary.mean[genes], summary.sd[genes]
    matrices, statistics = _measured(axes, used, in_reference, in_test, threads)

    in_either = in_reference | in_test
    of_classes = np.empty((len(genes), in_either.sum()))

    def prepare_genes(band: slice) -> None:
        own = by_gene[band]
        own.take(np.flatnonzero(in_either), 1, of_classes[band], "clip")
        own -= mean[band, None]
        own /= sd[band, None]

    map_blocks(prepare_genes, cached_slices(*by_gene.shape), threads)
    clusters = two_clusters(of_classes, axes.members, axes.offsets, min_variance, threads)
    v_measures, p_values = agreement(clusters, in_test[in_either])
    names = pd.Index(list(match.gene_sets), name="gene_set")
    segregation = {
        "n_genes": match.gene_sets.sizes,
        "v_measure": v_measures,
        "p_value": p_values,
        "adjusted_p_value": benjamini_hochberg(p_values),
        **statistics,
    }
    return Projection(
        **{name: pd.DataFrame(m, labels.index, names, copy=False) for name, m in matrices.items()},
        segregation=pd.DataFrame(segregation, names),
        classes=labels,
        reference=levels[0],
        test=levels[1],
        samples=dataset.samples,
        gene_sets=match.gene_sets,
        outlier_thresholds=tuple(thresholds),
        settings={"min_variance": min_variance, **sizes.settings(), **dataset.settings},
        left_out_genes=match.left_out_genes,
        left_out_sets=match.left_out_sets,
        left_out_samples=dataset.left_out_samples,
        _standardised=pd.DataFrame(by_gene.T, labels.index, used.gene_ids, copy=False),
    )


def _measured(
    axes: Axes, dataset: Dataset, in_reference: Mask, in_test: Mask, threads: int
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Give the samples x sets matrices, and each set's statistics of the two classes."""
    alpha, off_axis = axes.place_all(dataset, threads)
    # The squared distances are used up as `beta` takes their place.
    matrices = {name: np.empty_like(alpha) for name in _MATRICES}
    matrices |= {"alpha": alpha, "beta": off_axis}

    def fill(sets: slice) -> dict[str, Array]:
        placed = alpha[:, sets].copy(), off_axis[:, sets].copy()
        own = _matrices(axes.of_sets(sets), *placed, in_reference, in_test)
        for name, values in own.items():
            matrices[name][:, sets] = values
        return _class_statistics(own, in_reference, in_test)

    parts = map_blocks(fill, slices(alpha.shape[1], _SETS_AT_ONCE), threads)
    return matrices, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _matrices(
    axes: Axes, alpha: Array, off_axis: Array, in_reference: Mask, in_test: Mask
) -> dict[str, Array]:
    beta = axes.beta(off_axis)
    centre, spread = centre_and_spread(beta)
    to_reference, to_test = axes.squared_distances(alpha, off_axis)
    left_out = np.full(alpha.shape, np.nan)
    left_out[in_reference] = held_out(alpha[in_reference], to_reference[in_reference])
    left_out[in_test] = 1 - held_out(1 - alpha[in_test], to_test[in_test])
    return {
        "alpha": alpha,
        "held_out_alpha": left_out,
        "beta": beta,
        "beta_z": (beta - centre) / spread,
        "distance_to_reference": np.sqrt(to_reference),
        "distance_to_test": np.sqrt(to_test),
    }


def _class_statistics(
    matrices: Mapping[str, Array], in_reference: Mask, in_test: Mask
) -> dict[str, Array]:
    sides = np.sign(matrices["held_out_alpha"] - 0.5)
    # A sample whose removal leaves no axis is a coin toss, unless its whole class goes with it.
    correct = [
        np.nan_to_num(side * sides[mask]).mean(axis=0) + (0 if mask.sum() > 1 else np.nan)
        for side, mask in ((-1, in_reference), (1, in_test))
    ]
    own = [matrices["distance_to_reference"][in_reference], matrices["distance_to_test"][in_test]]
    scatter = np.sqrt(np.square(np.vstack(own)).mean(axis=0))
    with np.errstate(divide="ignore"):
        separation = 1 / scatter
    accuracy = np.where(np.isnan(scatter), np.nan, 0.5 + (correct[0] + correct[1]) / 4)
    return {"held_out_accuracy": accuracy, "separation": separation}


def two_clusters(
    values: NDArray[np.float64],
    members: NDArray[np.int32],
    offsets: NDArray[np.int64],
    min_variance: float,
    threads: int,
) -> NDArray[np.bool_]:
    """Give sets x samples, true for one of each set's two clusters, found without the labels.

    Genes x samples `values` are standardised in place, over these samples alone. Those that vary
    too little become zeros, as standardising would blow their noise up to a signal's size.
    """

    def standardise(genes: slice) -> None:
        own = values[genes]
        variance = own.var(axis=1, ddof=1)
        varies = (variance > min_variance) & (np.ptp(own, axis=1) > 0)
        own -= own.mean(axis=1, keepdims=True)
        own *= (varies / np.sqrt(np.where(varies, variance, 1)))[:, None]

    map_blocks(standardise, cached_slices(*values.shape), threads)
    seeds = starting_points(values.shape[1])
    clusters = np.empty((len(offsets) - 1, values.shape[1]), bool)

    def split(sets: slice, own: NDArray[np.int64]) -> None:
        # The genes of a few sets are still in the cache when they are read again.
        for few in even_slices(own, 2 * CACHED_VALUES // values.shape[1] + 1):
            runs = values, members, own[few.start : few.stop + 1]
            split_in_two(*runs, visiting_order(*runs), seeds, clusters[sets][few])

    map_sets(split, offsets, threads, "Clustering")
    return clusters
