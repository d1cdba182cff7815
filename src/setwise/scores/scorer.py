"""What a method must do: fit on a cohort, score blocks of samples, finish."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.matching import Match, MatchedSets, SizeRange, match_sets
from setwise.data.summary import GeneSummary, summarise_by_gene
from setwise.engine.blocks import slices
from setwise.engine.by_gene import ByGene
from setwise.engine.lazy import SampleBlocks
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import Workers
from setwise.kernels.lanes import LANES, RANK_LANES

Values = NDArray[np.float64]
# All that a method knows of a cohort. It can be saved, so it must give no sample away.
Learned = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Cohort:
    """What a method is fitted on. `blocks` are for values that are no array."""

    dataset: Dataset
    match: Match
    workers: Workers
    blocks: SampleBlocks | None
    _summary: GeneSummary | None

    @property
    def summary(self) -> GeneSummary:
        assert self._summary is not None, "only relative methods and references have a summary"
        return self._summary

    @property
    def sets(self) -> MatchedSets:
        return MatchedSets(self.match.members, self.match.offsets, self.dataset.gene_ids)


class Scorer(ABC):
    """A method with its options. Once fitted, it scores each sample regardless of the others."""

    name: ClassVar[str]
    # Whether samples are measured against the cohort, in which a constant gene says nothing.
    is_relative: ClassVar[bool] = True

    favoured_samples: int = RANK_LANES
    # By gene or for all: the value that stands in where new data lacks a gene.
    stand_ins: Any = np.nan

    def summarise(self, dataset: Dataset, by_gene: ByGene) -> GeneSummary:
        """Go through the genes of a cohort that is no array, and that `fit` will be given."""
        return summarise_by_gene(dataset, by_gene)

    def check(self, dataset: Dataset, summary: GeneSummary) -> None:  # noqa: B027
        """Refuse values that the method cannot score."""

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        return match_sets(gene_sets, dataset, sizes)

    def fitted_bytes(self, cohort: Cohort) -> float:
        """The memory that `fit` needs, as far as it grows with the cohort."""
        return 0

    def learn(self, cohort: Cohort) -> Learned:
        """Give what scoring any sample needs to know of the cohort."""
        return {}

    @abstractmethod
    def adopt(self, sets: MatchedSets, learned: Learned) -> None:
        """Get ready to score. `learned` may come from a file, so its sizes must be checked."""

    def fit(self, cohort: Cohort) -> None:
        """Get ready to score the cohort itself, for which there may be a shorter way."""
        self.adopt(cohort.sets, self.learn(cohort))

    def fitted_for(self, blocks: Sequence[slice]) -> Sequence[Any]:
        """Hand over what `fit` found for each block of the cohort: its `Block.fitted`."""
        return [None] * len(blocks)

    @abstractmethod
    def score(self, block: Block, scores: Values) -> None:
        """Fill the block's samples x sets `scores`. Threads may share this."""

    def finish(self, scores: Any) -> None:  # noqa: B027
        """Adjust the scores of all samples in place. They may be on disk."""

    def ranking(self, sample: Block) -> tuple[NDArray[np.intp], Values, NDArray[Any]]:
        """Give one sample's observed genes from the top, and the weight of each in a walk.

        The third array is equal for neighbours that are walked together, as a tie.
        """
        raise ValueError(f"{self.name} has no walk; gsva and ssgsea do")

    def settings(self) -> dict[str, Any]:
        return {}


def tiles(block: Values, width: int = LANES) -> list[slice]:
    """The groups of samples that a kernel takes side by side."""
    return slices(len(block), width)
