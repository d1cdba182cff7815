"""Missing genes: making them for training, and filling them in from the sample alone."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from setwise.kernels.pairs import Array, complete_rows
from setwise.subtypes.forest import Forest, xgboost
from setwise.subtypes.pairs import ranks_within

IMPUTATIONS = ("regression", "tree", "uniform", "none")
# A copy loses up to this share of the panel, and each gene shifts by this share of the sample's
# spread, as on another platform.
_MASKED, _SHIFT = 0.42, 0.15
# Above this, values without negatives are not logarithms.
UNLOGGED = 50
_TREE_DEPTH, _TREE_ROUNDS = 3, 30


def masked(values: Array, rng: np.random.Generator) -> Array:
    """Give a copy in which each sample lacks some more genes."""
    n_lost = rng.integers(round(_MASKED * values.shape[1]) + 1, size=(len(values), 1))
    return np.where(rng.random(values.shape).argsort(axis=1) < n_lost, np.nan, values)


def with_copies(values: Array, n_copies: int, rng: np.random.Generator) -> Array:
    """Put shifted and masked copies of all samples below them."""
    lowest = np.nanmin(np.where(np.isinf(values), np.nan, values), axis=1, keepdims=True)
    finite = np.maximum(values, lowest)
    is_unlogged = (lowest >= 0) & (np.nanmax(finite, axis=1, keepdims=True) > UNLOGGED)
    logs = np.where(is_unlogged, np.log1p(np.abs(finite)), finite)
    shift_sd = _SHIFT * np.nanstd(logs, axis=1, keepdims=True)
    copies = [masked(logs + shift_sd * rng.normal(size=logs.shape), rng) for _ in range(n_copies)]
    return np.vstack([values, *copies])


def normal_scores(values: Array) -> Array:
    """Put each sample's ranks on one scale, however many genes it has."""
    n_observed = np.count_nonzero(~np.isnan(values), axis=1)[:, None]
    return special.ndtri((ranks_within(values)[1] - 0.5) / n_observed)


@dataclass(frozen=True, eq=False)
class RankModel:
    """A normal model of the training samples' normal scores."""

    mean: Array
    precision: Array

    @classmethod
    def fit(cls, values: Array) -> RankModel:
        scores, (n_samples, n_genes) = normal_scores(values), values.shape
        is_known = ~np.isnan(scores)
        mean = np.nan_to_num(scores).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
        deviations = np.nan_to_num(scores - mean)
        covariance = np.einsum("ij,ik->jk", deviations, deviations) / n_samples
        shrinkage = n_genes / (n_samples + n_genes)
        covariance += shrinkage * (np.diag(covariance.diagonal()) - covariance)
        # Losing genes moves all the others' ranks together, so a common shift is free.
        return cls(mean, np.linalg.inv(covariance + 0.01 * np.eye(n_genes) + 1))

    def complete(self, values: Array) -> tuple[Array, Array]:
        """Give normal scores without gaps, and how far each sample lies out, per observed gene."""
        scores = normal_scores(values)
        deviations, distances = scores - self.mean, np.empty(len(values))
        complete_rows(deviations, self.precision, distances)
        n_observed = np.count_nonzero(~np.isnan(values), axis=1)
        filled = np.where(np.isnan(scores), self.mean + deviations, scores)
        return filled, distances / np.maximum(n_observed, 1)


@dataclass(frozen=True, eq=False)
class Imputer:
    """One of IMPUTATIONS, with what it learnt."""

    method: str
    ranks: RankModel
    trees: Forest | None

    @classmethod
    def fit(cls, method: str, values: Array, rng: np.random.Generator) -> Imputer:
        return cls(method, RankModel.fit(values), _trees(values, rng) if method == "tree" else None)

    def fill(self, values: Array) -> tuple[Array, NDArray[np.bool_] | None]:
        """Give values in the same order within each sample, and which of them to pair."""
        if self.method == "regression":
            # Estimates steady the bins and set differences. Pairs still show what is missing.
            return self.ranks.complete(values)[0], ~np.isnan(values)
        if self.trees is not None:
            scores = normal_scores(values)
            estimates = self.trees.sums(scores.astype(np.float32), scores.shape[1])
            return np.where(np.isnan(scores), estimates, scores), None
        return _uniform(values) if self.method == "uniform" else values, None


def _uniform(values: Array) -> Array:
    """Draw between each sample's least and greatest value, seeded by its own ranking."""
    filled, ranks = values.copy(), np.nan_to_num(ranks_within(values)[0], nan=-1).astype("<i4")
    for row, ranking in zip(filled, ranks, strict=True):
        known, is_missing = row[np.isfinite(row)], np.isnan(row)
        if len(known) and is_missing.any():
            rng = np.random.default_rng(int.from_bytes(hashlib.sha256(ranking).digest()))
            row[is_missing] = rng.uniform(known.min(), known.max(), is_missing.sum())
    return filled


def _trees(values: Array, rng: np.random.Generator) -> Forest:
    """Grow small trees that give each gene's normal score from those of the others."""
    targets = np.tile(normal_scores(values), (3, 1))
    inputs = normal_scores(np.vstack([values, masked(values, rng), masked(values, rng)]))
    settings = {"max_depth": _TREE_DEPTH, "eta": 0.2, "base_score": 0, "nthread": 1, "max_bin": 32}
    forests, genes = [], np.arange(values.shape[1])
    for gene in genes[~np.isnan(values).all(axis=0)]:
        rows, others = ~np.isnan(targets[:, gene]), np.delete(genes, gene)
        data = xgboost().DMatrix(inputs[rows][:, others], targets[rows, gene], nthread=1)
        booster = xgboost().train(settings, data, _TREE_ROUNDS)
        forests.append(Forest.of_booster(booster, _TREE_DEPTH, others, [gene]))
    return Forest.joined(forests)
