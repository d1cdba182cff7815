"""The steps that every method shares: fit on the cohort, score blocks of samples, finish."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from setwise.data.blocks import cached_slices, map_blocks, slices, thread_count
from setwise.data.expression import Expression
from setwise.data.matching import Match, SizeRange, match_sets
from setwise.data.memory import require_memory
from setwise.data.messages import counted
from setwise.data.summary import GeneSummary, summarise, varying_genes
from setwise.kernels.lanes import LANES, RANK_LANES
from setwise.scores.result import PathwayScores

MOST_SAMPLES_IN_BLOCK = 1024

Values = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Cohort:
    """What a method is fitted on."""

    expression: Expression
    summary: GeneSummary
    match: Match
    n_threads: int


class Scorer(ABC):
    """A method with its options. Once fitted, it scores each sample regardless of the others."""

    name: ClassVar[str]
    # Whether samples are measured against the cohort, in which a constant gene says nothing.
    is_relative: ClassVar[bool] = True

    # Set by `fit`: the genes that `score` reads, if not all, and a block size that it favours.
    genes: NDArray[np.intp] | None = None
    favoured_samples: int = RANK_LANES

    def check(self, expression: Expression, summary: GeneSummary) -> None:  # noqa: B027
        """Refuse values that the method cannot score."""

    def fitted_bytes(self, cohort: Cohort) -> float:
        """The memory that `fit` needs, as far as it grows with the cohort."""
        return 0

    @abstractmethod
    def fit(self, cohort: Cohort) -> None:
        """Keep what `score` needs to know of the cohort and the sets."""

    @abstractmethod
    def score(self, block: Values, scores: Values, in_cohort: slice | None = None) -> None:
        """Fill the samples x sets `scores` of a samples x genes block. Threads may share this.

        `in_cohort` tells which of the cohort's samples these are, if any. It only saves work.
        """

    def finish(self, scores: Values) -> None:  # noqa: B027
        """Adjust the scores of all samples in place."""

    def settings(self) -> dict[str, Any]:
        return {}


def run(
    scorer: Scorer,
    expression: Expression,
    gene_sets: Any,
    sizes: SizeRange,
    n_threads: int | None,
) -> PathwayScores:
    threads = thread_count(n_threads)
    summary = summarise(expression, threads)
    scorer.check(expression, summary)
    if scorer.is_relative:
        if expression.n_samples == 1:
            raise ValueError(
                f"no gene varies across samples, as there is only one: {scorer.name} needs a "
                "cohort, while ssGSEA (ssgsea) scores a sample by itself"
            )
        expression, summary = varying_genes(expression, summary)
    match = match_sets(gene_sets, expression, sizes)
    cohort = Cohort(expression, summary, match, threads)
    n_sets = len(match.gene_sets)
    require_memory(
        scorer.fitted_bytes(cohort) + 8 * expression.n_samples * n_sets,
        f"scoring {counted(n_sets, 'set')} in {counted(expression.n_samples, 'sample')}",
    )
    scorer.fit(cohort)

    read = expression if scorer.genes is None else expression.select(scorer.genes)
    scores = np.empty((read.n_samples, n_sets))
    map_blocks(
        lambda samples: scorer.score(read.sample_block(samples), scores[samples], samples),
        _sample_blocks(read, scorer.favoured_samples, threads),
        threads,
        "Scoring",
    )
    scorer.finish(scores)
    return PathwayScores(
        scores,
        expression.samples,
        match.gene_sets,
        scorer.name,
        {**scorer.settings(), **asdict(sizes), **expression.settings},
        match.left_out_genes,
        match.left_out_sets,
        expression.left_out_samples,
    )


def _sample_blocks(expression: Expression, favoured: int, n_threads: int) -> list[slice]:
    """Cut whole tiles, and enough blocks to share evenly and to keep those in flight small."""
    n_samples = expression.n_samples
    size = max(favoured, cached_slices(n_samples, expression.n_genes)[0].stop)
    size = min(size, -(-n_samples // (4 * max(n_threads, 2))))
    return slices(n_samples, min(-(-size // RANK_LANES) * RANK_LANES, MOST_SAMPLES_IN_BLOCK))


def tiles(block: Values, width: int = LANES) -> list[slice]:
    """The groups of samples that a kernel takes side by side."""
    return slices(len(block), width)
