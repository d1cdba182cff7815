"""A fitted projection, which places new samples on a cohort's axes."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from setwise.data.gene_sets import GeneSets, SetsOrNames
from setwise.data.matching import SizeRange
from setwise.docstrings import FITTING, SCORING, shared_args
from setwise.engine.blocks import thread_count
from setwise.engine.sample_blocks import Block
from setwise.io.archive import (
    archive_content,
    blaming_archive,
    packed_array,
    read_archive,
)
from setwise.io.atomic import write_atomically
from setwise.io.text import PathLike
from setwise.kernels.axis import Array
from setwise.kernels.jit import read_only
from setwise.kernels.lanes import LANES
from setwise.preprocess.baseline import VALUES, Baseline, Reading
from setwise.preprocess.baseline_file import (
    MOST_BYTES,
    baseline_content,
    holds_blurred,
    needs_blurring,
    read_baseline,
    unpacked_floats,
)
from setwise.preprocess.blurring import Noise, blur_baseline, blur_by_set, blur_moments
from setwise.preprocess.features_in import FeaturesIn
from setwise.preprocess.normalizing import MIN_CELLS
from setwise.projection.axes import Axes, TwoClasses, centre_and_spread
from setwise.validation import choice

AXES_FORMAT = 2
_AXES = "projection"
_FEWEST_IN_CLASS = 2


@dataclass(frozen=True, eq=False)
class Placement:
    """New samples x sets, as in `Projection`.

    Attributes:
        alpha: The place along the axis: 0 at the reference's centroid, 1 at the test class's.
        beta: The distance from the axis, divided by the number of genes.
        beta_z: beta, standardised as the cohort's was. NaN for a set with absent genes.
        distance_to_reference: The distance to that centroid, in lengths of the axis.
        distance_to_test: The same for the other centroid.
        samples: With `share_missing`, `share_outside` and `is_outside`, as for `PathwayScorer`.
        left_out_genes: The absent genes. A set's axis then runs through its other genes.

    Example:
        >>> projector.place(values[:2]).samples["share_missing"].tolist()
        [0.0, 0.0]
    """

    alpha: pd.DataFrame
    beta: pd.DataFrame
    beta_z: pd.DataFrame
    distance_to_reference: pd.DataFrame
    distance_to_test: pd.DataFrame
    samples: pd.DataFrame
    left_out_genes: pd.DataFrame


@dataclass(frozen=True, eq=False)
class FittedAxes:
    """The axes run through the baseline's genes in use."""

    baseline: Baseline
    gene_sets: GeneSets
    axes: Axes
    beta_centre: Array
    beta_spread: Array
    smaller_class: int
    is_blurred: bool = False


@shared_args(FITTING, SCORING)
class AxisProjector(FeaturesIn, TransformerMixin, BaseEstimator):
    """Place each sample on the axes between two classes of a cohort, regardless of other samples.

    `fit` takes the values and the classes of `project`, and `transform` gives alpha.
    Genes are matched by name.

    Args:
        reference: The class at alpha 0.
        test: The class at alpha 1.

    Example:
        >>> projector = setwise.AxisProjector(sets, reference="control", test="drug")
        >>> projector.fit_transform(values, treatment).shape
        (40, 4)
    """

    def __init__(
        self,
        gene_sets: SetsOrNames,
        *,
        reference: Any,
        test: Any,
        min_size: int = 1,
        max_size: int | None = None,
        values: str | None = None,
        gene_ids: Any = None,
        layer: str | None = None,
        merge_genes: str | None = None,
        group: str | None = None,
        min_cells: int = MIN_CELLS,
        n_threads: int | None = None,
    ) -> None:
        self.gene_sets, self.reference, self.test = gene_sets, reference, test
        self.min_size, self.max_size = min_size, max_size
        self.values, self.gene_ids, self.layer = values, gene_ids, layer
        self.merge_genes, self.group, self.min_cells = merge_genes, group, min_cells
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any) -> AxisProjector:
        """Find each set's axis in a cohort.

        Args:
            X: Samples x genes, in any form that `project` takes.
            y: Each sample's class, as `classes` is given to `project`.

        Returns:
            This projector.

        Example:
            >>> projector = projector.fit(values, treatment)
        """
        reading, threads = Reading.of(self, self.values, X), thread_count(self.n_threads)
        (values, read), sizes = reading.cohort(X), SizeRange.checked(self.min_size, self.max_size)
        cohort = TwoClasses.fit(
            values.in_memory(), self.gene_sets, y, self.reference, self.test, sizes, threads
        )
        used, axes = cohort.dataset.select(cohort.genes), cohort.axes
        self.fitted_ = FittedAxes(
            Baseline.of(read, used, cohort.summary.select(cohort.genes)),
            cohort.match.gene_sets,
            axes,
            *centre_and_spread(axes.beta(axes.place_all(used, threads)[1])),
            min(int(mask.sum()) for mask in cohort.masks),
        )
        self.values_ = reading.values
        self._keep_columns(X)
        return self

    @property
    def _baseline(self) -> Baseline:
        return self.fitted_.baseline

    @shared_args(FITTING)
    def transform(self, X: Any) -> NDArray[np.float64]:
        """Place new samples along the axes.

        Returns:
            Alpha, samples x sets.

        Example:
            >>> projector.transform(values[:2]).shape
            (2, 4)
        """
        return self.place(X).alpha.to_numpy(copy=True)

    @shared_args(FITTING)
    def place(self, X: Any) -> Placement:
        """Place new samples along the axes and beside them.

        Returns:
            Alpha, beta and the distances, with what the samples lack.

        Example:
            >>> projector.place(values[:2]).alpha["RAISED"].round(1).tolist()
            [0.0, 1.0]
        """
        check_is_fitted(self)
        fitted, baseline = self.fitted_, self.fitted_.baseline
        new = baseline.resolved(Reading.of(self, self.values_, X).dataset(X)).in_memory()
        places = baseline.places(new)
        is_absent = places[baseline.used] < 0
        axes = replace(fitted.axes, difference=fitted.axes.difference * ~is_absent)
        shape = new.n_samples, len(fitted.gene_sets)
        alpha, off_axis, shares = np.empty(shape), np.empty(shape), np.empty((shape[0], 2))
        for rows, values in baseline.aligned(Block(new.matrix, new.columns), places, LANES):
            shares[rows] = baseline.shares(values)
            np.copyto(values, axes.origin, where=is_absent)
            axes.place(read_only(values), alpha[rows], off_axis[rows])
        beta = axes.beta(off_axis)
        beta_z = (beta - fitted.beta_centre) / fitted.beta_spread
        beta_z[:, np.logical_or.reduceat(is_absent[axes.members], axes.offsets[:-1])] = np.nan
        distances = map(np.sqrt, axes.squared_distances(alpha, off_axis))
        ids = pd.Index(new.samples["sample_id"])
        names = pd.Index(list(fitted.gene_sets), name="gene_set")
        tables = [
            pd.DataFrame(m, ids, names, copy=False) for m in (alpha, beta, beta_z, *distances)
        ]
        return Placement(*[*tables, baseline.judge(new.samples, shares), baseline.absent(places)])

    @shared_args(FITTING)
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`.

        Returns:
            The sets' names.

        Example:
            >>> projector.get_feature_names_out().tolist()
            ['RAISED', 'B', 'C', 'D']
        """
        check_is_fitted(self)
        return np.array(list(self.fitted_.gene_sets), dtype=object)

    @shared_args(FITTING)
    def save(self, path: str | os.PathLike[str], exact: bool = False) -> None:
        """Write one file of compressed JSON, with no sample's id and with the axes blurred.

        Args:
            exact: Do not blur. The file then places samples as this projector does, and is patient
                data.

        Example:
            >>> projector.save("axes.json.gz")
        """
        save_projector(self, path, exact)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> AxisProjector:
        """Load a projector that `save` wrote.

        Args:
            path: The file.

        Returns:
            The projector, ready for new samples.

        Example:
            >>> projector.save("axes.json.gz")
            >>> loaded = setwise.AxisProjector.load("axes.json.gz")
        """
        return load_projector(path)


@shared_args(FITTING)
def save_projector(projector: AxisProjector, path: PathLike, exact: bool = False) -> None:
    """Save a fitted projector, as `AxisProjector.save` does.

    Args:
        projector: The projector.

    Example:
        >>> setwise.save_projector(projector, "axes.json.gz")
    """
    check_is_fitted(projector)
    fitted = projector.fitted_
    if fitted.smaller_class < _FEWEST_IN_CLASS:
        raise ValueError("a class of one sample cannot be saved: its centroid is its profile")
    if needs_blurring(fitted.baseline, fitted.is_blurred, exact, path):
        fitted = _blurred(fitted)
    axes = fitted.axes
    content = {
        **baseline_content(projector, fitted.baseline, fitted.gene_sets, axes.members, exact),
        "classes": {"reference": str(projector.reference), "test": str(projector.test)},
        "smaller_class": fitted.smaller_class,
        "by_gene": packed_array(np.array([axes.origin, axes.sd, axes.difference])),
        "by_set": packed_array(np.array([fitted.beta_centre, fitted.beta_spread])),
    }
    write_atomically({path: archive_content(path, _AXES, AXES_FORMAT, content, MOST_BYTES)})


def _blurred(fitted: FittedAxes) -> FittedAxes:
    axes, baseline, spread = fitted.axes, fitted.baseline, fitted.beta_spread
    noise = Noise(baseline, [axes.origin, axes.sd, axes.difference])
    centroids = np.array([axes.origin, axes.origin + axes.difference * axes.sd])
    (origin, end), sd = blur_moments(centroids, axes.sd, fitted.smaller_class, baseline, noise)
    # Where the centroids coincide, noise must not make up an axis.
    difference = np.where(np.isclose(axes.difference, 0), 0, (end - origin) / sd)
    return replace(
        fitted,
        baseline=blur_baseline(baseline, noise),
        axes=replace(axes, origin=origin, sd=sd, difference=difference),
        beta_centre=blur_by_set(fitted.beta_centre, spread, baseline.n_samples, noise),
        beta_spread=np.abs(blur_by_set(spread, spread, baseline.n_samples, noise)),
        is_blurred=True,
    )


def load_projector(path: PathLike) -> AxisProjector:
    """Load a projector, as `AxisProjector.load` does.

    Args:
        path: The file.

    Returns:
        The projector, ready for new samples.

    Example:
        >>> setwise.save_projector(projector, "axes.json.gz")
        >>> placed = setwise.load_projector("axes.json.gz").place(values[:2])
    """

    content = read_archive(path, _AXES, AXES_FORMAT, MOST_BYTES)
    with blaming_archive(path):
        baseline, sets, matched = read_baseline(content)
        projector = AxisProjector(sets, **content["classes"], **content["options"])
        projector.values_ = choice("values", projector.values, VALUES)
        origin, sd, difference = unpacked_floats(content["by_gene"], 3, len(baseline.used))
        centre, spread = unpacked_floats(content["by_set"], 2, len(sets))
        axes = Axes(origin, sd, difference, matched.members, matched.offsets)
        projector.fitted_ = FittedAxes(
            baseline,
            sets,
            axes,
            centre,
            spread,
            int(content["smaller_class"]),
            holds_blurred(content),
        )
    return projector
