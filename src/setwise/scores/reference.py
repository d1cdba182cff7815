"""A method fitted on a cohort, which scores each new sample against that cohort alone."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.block import Block
from setwise.data.expression import Expression
from setwise.data.gene_sets import GeneSets
from setwise.data.matching import MatchedSets, SizeRange
from setwise.data.memory import require_memory
from setwise.data.messages import counted, some
from setwise.data.reading import in_memory, map_samples, sample_blocks, workers_for
from setwise.scores.result import PathwayScores
from setwise.scores.runner import gather
from setwise.scores.scorer import Learned, Scorer, Values
from setwise.scores.walk import Walk
from setwise.stats.baseline import Baseline, Reading


@dataclass(frozen=True, eq=False)
class Reference:
    """`members` are the places of the genes of `gene_sets` among the baseline's genes in use."""

    scorer: Scorer
    baseline: Baseline
    gene_sets: GeneSets
    members: NDArray[np.int32]
    learned: Learned
    settings: Mapping[str, Any]
    left_out_genes: pd.DataFrame
    left_out_sets: pd.DataFrame
    sets: MatchedSets = field(init=False)

    def __post_init__(self) -> None:
        listed = self.members, self.gene_sets.offsets, self.baseline.gene_ids, len(self.gene_sets)
        object.__setattr__(self, "sets", MatchedSets.checked(*listed))
        self.scorer.adopt(self.sets, self.learned)

    @classmethod
    def fit(
        cls,
        scorer: Scorer,
        reading: Reading,
        data: Any,
        gene_sets: Any,
        sizes: SizeRange,
        n_threads: int | None,
        memory_gb: float,
    ) -> "Reference":
        used, genes = reading.cohort(data)
        cohort = gather(scorer, used, gene_sets, sizes, n_threads, memory_gb, is_reference=True)
        require_memory(scorer.fitted_bytes(cohort), "the reference")
        match, used = cohort.match, cohort.expression
        return cls(
            scorer,
            Baseline.of(genes, used, cohort.summary),
            match.gene_sets,
            match.members,
            scorer.learn(cohort),
            {**asdict(sizes), **used.settings, "reference_samples": used.n_samples},
            match.left_out_genes,
            match.left_out_sets,
        )

    def score(
        self, expression: Expression, n_threads: int | None, memory_gb: float
    ) -> PathwayScores:
        places, n_sets = self.baseline.places(expression), len(self.gene_sets)
        absent = self.baseline.absent(places)
        n_samples = expression.n_samples
        require_memory(8 * n_samples * n_sets, f"scoring {counted(n_samples, 'sample')}")
        scores, shares = np.empty((n_samples, n_sets)), np.empty((n_samples, 2))
        workers = workers_for(expression, n_threads, memory_gb)
        for samples, found in map_samples(
            partial(_scored, self.scorer, self.baseline, places, n_sets),
            expression,
            workers,
            sample_blocks(expression, workers, n_sets),
            "Scoring",
            n_sets,
            self.scorer.favoured_samples,
        ):
            scores[samples], shares[samples] = found
        is_present = places[self.baseline.used] >= 0
        scores[:, ~np.logical_or.reduceat(is_present[self.members], self.sets.offsets[:-1])] = (
            np.nan
        )
        self.scorer.finish(scores)
        return PathwayScores(
            scores,
            self.baseline.judge(expression.samples, shares),
            self.gene_sets,
            self.scorer.name,
            {**self.scorer.settings(), **self.settings},
            pd.concat([self.left_out_genes, absent], ignore_index=True),
            self.left_out_sets,
            expression.left_out_samples,
        )

    def walk(self, sample: Expression, gene_set: str, memory_gb: float) -> Walk:
        if gene_set not in self.gene_sets:
            raise KeyError(f"{gene_set!r} is not among the sets scored: {some(self.gene_sets)}")
        if sample.n_samples != 1:
            raise ValueError(f"a walk is of one sample, not {counted(sample.n_samples, 'sample')}")
        sample, number = in_memory(sample), list(self.gene_sets).index(gene_set)
        block = Block(sample.stored, sample.columns)
        _, values = next(self.baseline.aligned(block, self.baseline.places(sample), 1))
        genes, weights, ties = self.scorer.ranking(Block(values, np.arange(values.size)))
        members = self.members[self.sets.offsets[number] : self.sets.offsets[number + 1]]
        return Walk.of(
            pd.DataFrame({"gene_id": self.sets.gene_ids[genes], "value": values[0, genes]}),
            np.isin(genes, members),
            weights,
            ties,
            gene_set=gene_set,
            description=self.gene_sets.descriptions[gene_set],
            sample_id=sample.samples["sample_id"][0],
            method=self.scorer.name,
            score=float(self.score(sample, 1, memory_gb).scores[0, number]),
        )


def _scored(
    scorer: Scorer, baseline: Baseline, places: NDArray[np.intp], n_sets: int, block: Block
) -> tuple[Values, Values]:
    scores, shares = (np.empty((block.stored.shape[0], width)) for width in (n_sets, 2))
    is_absent = places[baseline.used] < 0
    for samples, values in baseline.aligned(block, places, scorer.favoured_samples):
        shares[samples] = baseline.shares(values)
        np.copyto(values, scorer.stand_ins, where=is_absent)
        scorer.score(Block(values, np.arange(len(is_absent))), scores[samples])
    return scores, shares
