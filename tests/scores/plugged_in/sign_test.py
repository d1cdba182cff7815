"""A whole method in one file: how many of a set's genes lie above their cohort means."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from setwise.data.matching import MatchedSets, SizeRange
from setwise.preprocess.normalizing import prepare
from setwise.scores.runner import run
from setwise.scores.scorer import Fitted, Scorer


@dataclass(frozen=True, kw_only=True)
class SignScorer(Scorer):
    name = "sign_test"

    margin: float

    def learn(self, cohort):
        return {"mean": cohort.summary.mean}

    def adopt(self, sets, learned):
        return FittedSigns(self, sets, learned["mean"].reshape(len(sets.gene_ids)) + self.margin)


@dataclass(frozen=True, eq=False)
class FittedSigns(Fitted):
    sets: MatchedSets
    thresholds: np.ndarray

    def score(self, block, out):
        members, offsets, _ = self.sets
        for samples, values in block.dense():
            n_above = np.add.reduceat((values > self.thresholds)[:, members], offsets[:-1], axis=1)
            out.scores[samples] = n_above
            out.p_values[samples] = binom.sf(n_above - 1, np.diff(offsets), 0.5)


def sign_test(data, gene_sets, *, gene_ids=None, margin=0.0, n_threads=None, memory_gb=2.0):
    dataset, sizes = prepare(data, gene_ids), SizeRange.checked(1, None)
    return run(SignScorer(margin=margin), dataset, gene_sets, sizes, n_threads, memory_gb)
