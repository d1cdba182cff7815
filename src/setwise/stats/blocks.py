"""Samples in blocks, such as the visits of each subject, with one correlation inside a block.

The inverse of such a correlation matrix is the identity less a multiple of each block's sum, so
nothing here needs a samples x samples matrix.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Blocks:
    """`codes` numbers each sample's block, from 0, in the order in which blocks first occur."""

    codes: NDArray[np.intp]

    @classmethod
    def of(cls, labels: pd.DataFrame) -> Blocks:
        """One block for each combination of labels. A sample that lacks a label stands alone."""
        codes = np.column_stack([pd.factorize(column)[0] for _, column in labels.items()])
        combined = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
        alone = -1 - np.arange(len(codes))
        return cls(pd.factorize(np.where((codes < 0).any(axis=1), alone, combined))[0])

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.codes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def has_repeats(self) -> bool:
        return len(self) < len(self.codes)

    def lie_within(self, others: Blocks) -> bool:
        """Whether all the samples of each block share one of the other blocks."""
        return len(np.unique(self.codes * len(others) + others.codes)) == len(self)

    def are_fitted_by(self, design: Array) -> bool:
        """Whether a design of full rank can give every block a mean of its own."""
        shares = np.square(self.sums(np.linalg.qr(design)[0])).sum(axis=1) / self.sizes
        return bool(shares.min() > 1 - 1e-9)

    @cached_property
    def _members(self) -> Any:
        from scipy import sparse

        n_samples = len(self.codes)
        return sparse.csr_array((np.ones(n_samples), (self.codes, np.arange(n_samples))))

    def sums(self, values: NDArray[Any]) -> Array:
        """Sum samples x anything into blocks x anything."""
        return self._members @ values

    def design_sums(self, design: Array, scales: Array) -> Array:
        """Give features x coefficients x blocks: the sums of rows scaled by samples x features."""
        sums = np.empty((scales.shape[1], design.shape[1], len(self)))
        for place, column in enumerate(design.T):
            sums[:, place] = (self._members.multiply(column).tocsr() @ scales).T
        return sums


@dataclass(frozen=True, eq=False)
class BlockCovariance:
    """Samples of one block share a correlation, and each has the variance 1 / weight.

    The methods take samples x features weights, or a column of them, where 0 leaves a value out.
    """

    blocks: Blocks
    correlation: float

    def _shrinkage(self, weights: Array) -> Array:
        n_observed = self.blocks.sums(weights > 0)
        return self.correlation / (1 + (n_observed - 1) * self.correlation)

    def solve(self, values: Array, weights: Array) -> Array:
        """Multiply each column by the inverse of its covariance."""
        roots = np.sqrt(weights)
        scaled = roots * values
        scaled -= (self._shrinkage(weights) * self.blocks.sums(scaled))[self.blocks.codes]
        return scaled * (roots / (1 - self.correlation))

    def information(self, independent: Array, design: Array, weights: Array) -> Array:
        """Turn each feature's X'WX into X'V⁻¹X."""
        sums = self.blocks.design_sums(design, np.sqrt(weights))
        shared = (sums * self._shrinkage(weights).T[:, None]) @ sums.mT
        return (independent - shared) / (1 - self.correlation)
