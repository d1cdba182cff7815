"""The sets that mark each group of cells against the rest."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from setwise.data.coercion import anndata_matrix, as_matrix, is_anndata, owner_of, sample_table
from setwise.data.samples import (
    chosen_rows,
    has_ids,
    joined_samples,
    places_by_id,
    sample_column,
    with_annotations,
)
from setwise.engine.blocks import map_blocks, slices, thread_count
from setwise.engine.sparse_structure import checked, is_sparse
from setwise.io.sample_table import read_samples
from setwise.io.stores import read_saved_scores
from setwise.messages import collecting_notes, counted, format_list, note
from setwise.preprocess.normalizing import MIN_CELLS
from setwise.scores.result import PathwayScores
from setwise.stats.adjust import benjamini_hochberg
from setwise.validation import repeated_ids, whole_number

Values = NDArray[np.float64]
Codes = NDArray[np.intp]
_MOST_GROUPS = 1_000
# A group that leads in this share of so many sets has more counts, if nothing else.
_NEARLY_ALL, _MANY_SETS, _CLEAR_AUC = 0.7, 20, 0.6
# Sets that fill a cache line or two of each row.
_SETS_TOGETHER = 16


def find_markers(
    scores: Any,
    group: str | pd.Series,
    *,
    donor: str | pd.Series | None = None,
    samples: Any = None,
    where: Mapping[str, Any] | None = None,
    min_cells: int = MIN_CELLS,
    n_threads: int | None = None,
) -> pd.DataFrame:
    """Find the sets that mark each group of cells against all other cells.

    Cells are no replicates, so there are p-values only across donors: by a paired t test of each
    donor's mean in the group against that donor's mean in the rest.

    Args:
        scores: The result of a scoring method, an AnnData or cells x sets DataFrame of scores, or
            the path of an h5ad file or zarr store that `setwise score` wrote.
        group: The clusters or cell types: a column of the cells' table, or a Series by cell id.
            Cells without one are left out.
        donor: The independent subjects, given in the same way.
        samples: A table with a row per cell, or its path, that adds columns. It is joined by id.
        where: Use only some cells, as in `{"treatment": "control"}`.
        min_cells: A donor counts for a group with this many cells both in it and in the rest.
        n_threads: By default all cores. It never changes a result.

    Returns:
        A row per `group` and `gene_set`, from the highest `auc` down within each group. That is
        the chance that a cell of the group scores above one of the rest, with ties counted half.
        `difference` is `mean` less `mean_rest`, and `n_cells` counts the group's cells that have a
        score. With `donor`: `n_donors`, the mean `donor_difference`, `t`, the two-sided `p_value`
        and `adjusted_p_value` (Benjamini-Hochberg within each group). Last comes the set's
        `description`. `.attrs["notes"]` says what was left out, and any doubts.

    Example:
        >>> markers = setwise.find_markers(setwise.score(cells, sets), "treatment", donor="donor")
        >>> markers.query("group == 'drug'")["gene_set"].iloc[0]
        'RAISED'
    """
    min_cells, n_threads = whole_number("min_cells", min_cells, 1), thread_count(n_threads)
    scored = Scored.of(scores)
    cells = scored.cells
    if samples is not None:
        ids = cells["sample_id"].tolist()
        table = read_samples(samples, ids) if isinstance(samples, str | os.PathLike) else samples
        cells = with_annotations(cells, joined_samples(table, ids))
    with collecting_notes() as notes:
        is_used = chosen_rows(cells, where, "cell") if where else np.ones(len(cells), bool)
        labels = _labels(cells, group, "group")
        if n_unlabelled := (is_used & labels.isna()).sum():
            note(f"left out: {counted(n_unlabelled, 'cell')} without a {labels.name!r}")
        rows = np.flatnonzero(is_used & labels.notna())
        codes, levels = _groups(labels.iloc[rows])
        donors = None if donor is None else _labels(cells, donor, "donor").iloc[rows]
        pairs = None if donors is None else _Pairs.of(donors, codes, levels, min_cells)

    def compare(sets: slice) -> list[dict[str, Any]]:
        block = scored.matrix[:, sets].take(rows, axis=0).T.astype(np.float64, order="C")
        if (is_infinite := np.isinf(block).any(axis=1)).any():
            names = format_list(scored.descriptions.index[sets][is_infinite])
            raise ValueError(f"some scores of {names} are infinite; make those NaN")
        return list(map(partial(_statistics, codes, len(levels), pairs), block))

    blocks = slices(len(scored.descriptions), _SETS_TOGETHER)
    by_set = [one for part in map_blocks(compare, blocks, n_threads, "Ranking") for one in part]
    markers = _table(by_set, levels, scored.descriptions)
    with collecting_notes() as cautions:
        _note_general_leads(markers)
    markers.attrs = {
        "method": scored.method,
        "group": str(labels.name),
        "donor": None if donors is None else str(donors.name),
        "notes": (*notes, *cautions),
    }
    return markers


@dataclass(frozen=True)
class Scored:
    """Cells x sets, with the cells' table and the sets' descriptions by name."""

    matrix: NDArray[Any]
    cells: pd.DataFrame
    descriptions: pd.Series
    method: str | None = None

    @classmethod
    def of(cls, scores: Any) -> Scored:
        if isinstance(scores, PathwayScores):
            descriptions = pd.Series(dict(scores.gene_sets.descriptions), dtype=object)
            return cls(scores.scores, scores.samples, descriptions, scores.method)
        if isinstance(scores, str | os.PathLike):
            scores = read_saved_scores(scores)
        if isinstance(scores, pd.DataFrame):
            return cls._labelled(as_matrix(scores), scores.index, scores.columns)
        if not is_anndata(scores):
            raise TypeError(
                "scores must be PathwayScores, an AnnData or DataFrame of scores, or the path of "
                f"saved ones, not {type(scores).__name__}"
            )
        if scores is not owner_of(scores) or is_sparse(
            matrix := checked(anndata_matrix(scores, None))[:]
        ):
            raise ValueError(
                "this AnnData seems to hold genes, not scores; pass setwise.score(adata, gene_sets)"
            )
        own = cls._labelled(as_matrix(matrix), scores.obs_names, scores.var_names, scores.obs)
        if "description" in scores.var:
            own.descriptions[:] = scores.var["description"].astype(object).to_numpy()
        return replace(own, method=scores.uns.get("setwise", {}).get("method"))

    @classmethod
    def _labelled(cls, matrix: Any, ids: pd.Index, names: pd.Index, obs: Any = None) -> Scored:
        if repeated := repeated_ids(names):
            raise ValueError(f"a name stands for two or more sets: {format_list(repeated)}")
        descriptions = pd.Series("", list(map(str, names)), dtype=object)
        return cls(matrix, sample_table(ids, matrix.shape, obs), descriptions)


def _labels(cells: pd.DataFrame, given: Any, role: str) -> pd.Series:
    """Give a label for each cell. An empty one is missing."""
    if isinstance(given, str):
        labels = sample_column(cells, given, "the cells' table")
    elif not isinstance(given, pd.Series):
        raise TypeError(
            f"{role} must be a column's name or a Series by cell id, not {type(given).__name__}"
        )
    elif has_ids(given) or cells["sample_id"].tolist() == list(map(str, given.index)):
        labels = given.iloc[places_by_id(role, given.index, cells["sample_id"].tolist(), "cell")]
    else:
        raise ValueError(f"{role} is joined by cell id, so its index must hold the ids")
    labels = labels.reset_index(drop=True).rename(role if labels.name is None else labels.name)
    return labels.mask(labels.isin([""]))


def _groups(labels: pd.Series) -> tuple[Codes, list[Any]]:
    codes, levels = pd.factorize(labels, sort=True)
    if len(levels) < 2:
        raise ValueError(
            f"markers need two groups or more, and {labels.name!r} has "
            f"{format_list(levels) or 'none'}"
        )
    if len(levels) > _MOST_GROUPS or len(levels) == len(labels) > 2:
        raise ValueError(
            f"{labels.name!r} has {len(levels):,} distinct values in "
            f"{counted(len(labels), 'cell')}; name a column of clusters or cell types"
        )
    return codes, levels.tolist()


@dataclass(frozen=True)
class _Pairs:
    """Each cell's place in a donors x groups table. Cells without a donor are in an extra row."""

    places: Codes
    shape: tuple[int, int]
    min_cells: int

    @classmethod
    def of(cls, donors: pd.Series, groups: Codes, levels: list[Any], min_cells: int) -> _Pairs:
        codes, names = pd.factorize(donors, sort=True)
        if n_unknown := int((codes < 0).sum()):
            note(f"the tests leave out {counted(n_unknown, 'cell')} without a {donors.name!r}")
        places = np.where(codes < 0, len(names), codes) * len(levels) + groups
        pairs = cls(places, (len(names), len(levels)), min_cells)
        n_donors = pairs._are_paired(pairs._sums(places)).sum(axis=0)
        rule = f"two donors with {counted(min_cells, 'cell')} both in the group and in the rest"
        if n_donors.max() < 2:
            raise ValueError(
                f"a p-value needs {rule}, and no group has them among the "
                f"{counted(len(names), 'donor')} of {donors.name!r}; without --donor (donor=) the "
                "sets are ranked, with no p-values"
            )
        if untested := [level for level, n in zip(levels, n_donors, strict=True) if n < 2]:
            note(f"no p-values for {format_list(untested)}, as a test needs {rule}")
        if n_donors.max() == 2:
            note("with two donors a test has one degree of freedom, so few markers can pass it")
        return pairs

    def _sums(self, places: Codes, values: Values | None = None) -> Values:
        size = self.shape[0] * self.shape[1]
        return np.bincount(places, values, size)[:size].reshape(self.shape).astype(np.float64)

    def _are_paired(self, n: Values) -> NDArray[np.bool_]:
        return np.minimum(n, n.sum(axis=1, keepdims=True) - n) >= self.min_cells

    def test(self, values: Values, is_known: Any) -> dict[str, Any]:
        """`values` are those of the cells that `is_known` picks."""
        # Shifted, so that a constant set has no variance at all, and a large mean costs no digits.
        places, values = self.places[is_known], values - values[:1].sum()
        n, sums, squares = (self._sums(places, part) for part in (None, values, values * values))
        n_rest, sums_rest, squares_rest = (
            own.sum(axis=1, keepdims=True) - own for own in (n, sums, squares)
        )
        is_paired = self._are_paired(n)
        n_donors = is_paired.sum(axis=0)
        differences = sums / n - sums_rest / n_rest
        mean = differences.sum(axis=0, where=is_paired) / n_donors
        variance = np.square(differences - mean).sum(axis=0, where=is_paired) / (n_donors - 1)
        # Donors cannot truly agree better than the sampling of their cells allows. They seem to
        # when a set is 0 in most cells and so in all of a small group, which would be called.
        within = squares + squares_rest - sums**2 / n - sums_rest**2 / n_rest
        sampling = within / np.maximum(n + n_rest - 2, 1) * (1 / n + 1 / n_rest)
        variance = np.maximum(variance, sampling.sum(axis=0, where=is_paired) / n_donors)
        t = np.where((n_donors > 1) & (variance > 0), mean / np.sqrt(variance / n_donors), np.nan)
        return {"n_donors": n_donors, "donor_difference": mean, "t": t}


def _statistics(
    codes: Codes, n_groups: int, pairs: _Pairs | None, values: Values
) -> dict[str, Any]:
    """Compare every group with the rest in one set, from one ranking of the cells."""
    is_missing = np.isnan(values)
    is_known = ~is_missing if is_missing.any() else slice(None)
    values, codes = values[is_known], codes[is_known]
    n, sums = np.bincount(codes, minlength=n_groups), np.bincount(codes, values, n_groups)
    n_rest = len(values) - n
    with np.errstate(divide="ignore", invalid="ignore"):
        mean, rest = sums / n, np.where(n_rest > 0, (sums.sum() - sums) / n_rest, np.nan)
        return {
            "auc": (_rank_sums(values, codes, n) - n * (n + 1) / 2) / (n * n_rest),
            "difference": mean - rest,
            "mean": mean,
            "mean_rest": rest,
            "n_cells": n,
            **(pairs.test(values, is_known) if pairs else {}),
        }


def _rank_sums(values: Values, codes: Codes, sizes: NDArray[np.intp]) -> Values:
    """Equal values share their mean rank."""
    # Many cells often share the lowest score, 0. They need no sorting, and would slow it down.
    above = np.flatnonzero(values > values.min(initial=np.inf))
    order = above[np.argsort(values[above])]
    ordered, groups, n_lowest = values[order], codes[order], len(values) - len(above)
    edges = np.r_[0, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(order)]
    ranks = np.repeat(n_lowest + (edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
    lowest = sizes - np.bincount(groups, minlength=len(sizes))
    return np.bincount(groups, ranks, len(sizes)) + lowest * (n_lowest + 1) / 2


def _note_general_leads(markers: pd.DataFrame) -> None:
    is_higher = (markers["auc"] > _CLEAR_AUC).groupby(markers["group"], sort=False)
    shares = is_higher.mean()[is_higher.size() >= _MANY_SETS]
    if len(leading := shares[shares >= _NEARLY_ALL]):
        note(
            f"{leading.min():.0%} of the sets or more are higher in {format_list(leading.index)}, "
            "which may only mean that those cells have more counts"
        )


def _table(
    by_set: list[dict[str, Any]], levels: list[Any], descriptions: pd.Series
) -> pd.DataFrame:
    columns = {name: np.column_stack([one[name] for one in by_set]) for name in by_set[0]}
    if "t" in columns:
        columns["p_value"] = 2 * special.stdtr(columns["n_donors"] - 1, -np.abs(columns["t"]))
        columns["adjusted_p_value"] = np.array(list(map(benjamini_hochberg, columns["p_value"])))
    order = np.lexsort([-columns["difference"], -columns["auc"]])
    return pd.DataFrame(
        {
            "group": pd.Index(levels).repeat(len(by_set)),
            "gene_set": descriptions.index[order.ravel()],
            **{name: np.take_along_axis(own, order, 1).ravel() for name, own in columns.items()},
            "description": descriptions.fillna("").to_numpy()[order.ravel()],
        }
    )
