"""Boosted trees as plain arrays. XGBoost grows them, but is not needed to use or load them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.kernels.trees import add_leaves


def xgboost() -> Any:
    try:
        import xgboost
    except ImportError:
        raise ImportError("training needs XGBoost: pip install xgboost") from None
    return xgboost


@dataclass(frozen=True, eq=False)
class Forest:
    """Full trees of one depth, a row each, laid out as `kernels.trees` says.

    Attributes:
        columns: The feature that each inner node asks about.
        thresholds: The value from which a sample goes right.
        missing_right: Whether one without a value does.
        values: For every node, the mean of the leaves below it over the training samples.
        outputs: Which sum each tree adds to.
    """

    columns: NDArray[np.int32]
    thresholds: NDArray[np.float32]
    missing_right: NDArray[np.bool_]
    values: NDArray[np.float32]
    outputs: NDArray[np.int32]

    @classmethod
    def of_booster(cls, booster: Any, depth: int, columns: Any, outputs: Any) -> Forest:
        """`columns` and `outputs` give our numbers for the booster's features and classes."""
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        trees = model["trees"]

        def joined(key: str) -> NDArray[Any]:
            return np.array([entry for tree in trees for entry in tree[key]])

        starts = np.cumsum([0, *(len(tree["left_children"]) for tree in trees[:-1])])[:, None]
        children = np.stack([joined("left_children"), joined("right_children")], axis=-1)
        is_leaf, conditions = children[:, 0] < 0, joined("split_conditions")
        levels = [starts]
        for _ in range(depth):
            # A leaf above the last level stands for all the nodes below it.
            nodes = levels[-1][..., None]
            below = np.where(is_leaf[nodes], nodes, children[levels[-1]] + starts[..., None])
            levels.append(below.reshape(len(trees), -1))
        covers, means = joined("sum_hessian") + 1e-30, [conditions[levels[-1]]]
        for level in levels[:0:-1]:
            pairs = means[0].reshape(len(trees), -1, 2), covers[level].reshape(len(trees), -1, 2)
            means.insert(0, np.average(pairs[0], axis=2, weights=pairs[1]))
        inner = np.hstack(levels[:-1])
        return cls(
            np.asarray(columns, np.int32)[joined("split_indices")[inner]],
            np.where(is_leaf[inner], 0, conditions[inner]).astype(np.float32),
            joined("default_left")[inner] == 0,
            np.hstack(means).astype(np.float32),
            np.asarray(outputs, np.int32)[model["tree_info"]],
        )

    @classmethod
    def joined(cls, forests: Sequence[Forest]) -> Forest:
        return cls(
            *(np.concatenate([getattr(f, one.name) for f in forests]) for one in fields(cls))
        )

    def check(self, n_features: int, n_outputs: int) -> None:
        """Compiled code follows these numbers without checking them."""
        n_trees, n_inner = self.columns.shape
        shapes = (
            self.thresholds.shape,
            self.missing_right.shape,
            self.values.shape,
            self.outputs.shape,
        )
        fit = shapes == (*[(n_trees, n_inner)] * 2, (n_trees, 2 * n_inner + 1), (n_trees,))
        ranges = (self.columns, n_features), (self.outputs, n_outputs)
        in_range = all(0 <= numbers.min() <= numbers.max() < end for numbers, end in ranges)
        if not (fit and in_range and (n_inner + 1).bit_count() == 1):
            raise ValueError("its trees do not fit together")

    def sums(self, features: NDArray[np.float32], n_outputs: int) -> NDArray[np.float64]:
        """From samples x features to samples x outputs."""
        totals = np.zeros((n_outputs, len(features)))
        trees = self.columns, self.thresholds, self.missing_right, self.values, self.outputs
        add_leaves(np.ascontiguousarray(features.T), *trees, totals)
        return np.ascontiguousarray(totals.T)

    def contributions(self, features: NDArray[np.float32], n_outputs: int) -> NDArray[np.float64]:
        """Give outputs x features for one sample: what each step down a tree changed, by the
        feature that decided it.
        """
        credit, trees = np.zeros((n_outputs, len(features))), np.arange(len(self.columns))
        nodes = np.zeros(len(trees), int)
        while nodes[0] < self.columns.shape[1]:
            asked = self.columns[trees, nodes]
            is_right = features[asked] >= self.thresholds[trees, nodes]
            is_right |= np.isnan(features[asked]) & self.missing_right[trees, nodes]
            below = 2 * nodes + 1 + is_right
            change = self.values[trees, below].astype(float) - self.values[trees, nodes]
            np.add.at(credit, (self.outputs, asked), change)
            nodes = below
        return credit
