"""What a method is made of: a `Scorer` holds its options, and gives a `Fitted` that scores."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import as_gene_sets
from setwise.data.matching import Match, MatchedSets, SizeRange, match_sets, without_signs
from setwise.data.summary import GeneSummary, summarise
from setwise.engine.blocks import slices
from setwise.engine.lazy import SampleBlocks
from setwise.engine.sample_blocks import Block
from setwise.engine.workers import Workers
from setwise.kernels.lanes import LANES, RANK_LANES
from setwise.scores.method_table import METHODS, Method, Option
from setwise.validation import choice, flag, real_number, whole_number

Values = NDArray[np.float64]
# All that a method knows of a cohort. Saved references hold these arrays by their names.
Learned = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Cohort:
    """What a method is fitted on.

    Attributes:
        blocks: The blocks of samples, unless the values are a dense array in memory.
        from_gene_pass: What `Scorer.summarise` gave beside the summary.
    """

    dataset: Dataset
    match: Match
    workers: Workers
    blocks: SampleBlocks | None
    _summary: GeneSummary | None
    from_gene_pass: Any = None

    @property
    def has_summary(self) -> bool:
        return self._summary is not None

    @property
    def summary(self) -> GeneSummary:
        assert self._summary is not None, "only relative methods and references have a summary"
        return self._summary

    @property
    def sets(self) -> MatchedSets:
        return MatchedSets(self.match.members, self.match.offsets, self.dataset.gene_ids)

    @property
    def result_shape(self) -> tuple[int, int]:
        return self.dataset.n_samples, len(self.match.gene_sets)


class Output(NamedTuple):
    """The samples x sets matrices that a method fills, in memory or on disk."""

    scores: Any
    p_values: Any = None

    @classmethod
    def empty(cls, method: Method, shape: tuple[int, int]) -> Output:
        return cls(np.empty(shape), np.empty(shape) if method.has_p_values else None)

    @property
    def matrices(self) -> list[Any]:
        return [matrix for matrix in self if matrix is not None]

    def rows(self, samples: slice) -> Output:
        """Give views of matrices in memory."""
        return Output(*(matrix[samples] for matrix in self.matrices))

    def put(self, samples: slice, part: Output) -> None:
        for matrix, values in zip(self.matrices, part.matrices, strict=True):
            matrix[samples] = values


@dataclass(frozen=True, kw_only=True)
class Scorer(ABC):
    """A method with its options, which are the fields. Its row of the table checks them."""

    name: ClassVar[str]
    # An option of the methods that do not override `match`.
    ignore_signs: bool = False
    # What it learns from the sets alone, and a saved reference may so hold as it is.
    unblurred: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, option in self.method.options.items():
            object.__setattr__(self, name, _checked(name, getattr(self, name), option))

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    @property
    def is_relative(self) -> bool:
        return self.method.is_relative

    @property
    def needs_logs(self) -> bool:
        return self.is_relative

    def output_width(self, n_sets: int) -> int:
        """How many numbers it gives for a sample."""
        return n_sets * (1 + self.method.has_p_values)

    def suited_to(self, dataset: Dataset) -> Self:
        """Settle the options whose default depends on the kind of data."""
        return self

    def select_genes(
        self, dataset: Dataset, workers: Workers, blocks: SampleBlocks | None
    ) -> Dataset:
        """Leave out the genes that the method does not use, before the sets are matched."""
        return dataset

    def summarise(self, dataset: Dataset, blocks: SampleBlocks) -> tuple[GeneSummary, Any]:
        """Summarise the genes of a sparse or stored cohort. The pass may yield more for `fit`."""
        return summarise(dataset, blocks.workers.n_threads, blocks), None

    def check(self, dataset: Dataset, summary: GeneSummary) -> None:  # noqa: B027
        """Refuse values that the method cannot score."""

    def match(self, gene_sets: Any, dataset: Dataset, sizes: SizeRange) -> Match:
        ids = np.concatenate([dataset.gene_ids, *dataset.left_out.values()])
        others = ", ".join(method.name for method in METHODS.values() if method.uses_weights)
        refusal = f"use one of {others}, or say ignore_signs=True (--ignore-signs)"
        user, refusal = self.method.title, "" if self.ignore_signs else refusal
        return match_sets(
            without_signs(as_gene_sets(gene_sets), ids, user, refusal), dataset, sizes
        )

    def dilution(self, match: Match) -> Values:
        """By set: the factor by which genes that the data lacks shrink its scores."""
        return np.ones(len(match.gene_sets))

    def fitted_bytes(self, cohort: Cohort) -> float:
        """The memory that fitting needs, as far as it grows with the cohort."""
        return 0

    def learn(self, cohort: Cohort) -> Learned:
        """Give what scoring any sample needs to know of the cohort."""
        return {}

    @abstractmethod
    def adopt(self, sets: MatchedSets, learned: Learned) -> Fitted:
        """Give what scores any sample. `learned` may come from a file, so check its sizes."""

    def fit(self, cohort: Cohort) -> Fitted:
        """Give what scores the cohort itself, for which there may be a shorter way."""
        return self.adopt(cohort.sets, self.learn(cohort))

    def precompute(self, cohort: Cohort, blocks: Sequence[slice]) -> Sequence[Any]:
        """Give each block of the cohort its `Block.precomputed`, which only its worker is sent."""
        return [None] * len(blocks)


@dataclass(frozen=True, eq=False)
class Fitted(ABC):
    """Scores each sample regardless of the others. Threads share it, and Dask's workers copy it."""

    scorer: Scorer

    @property
    def favoured_samples(self) -> int:
        """The fewest samples that make a block worth its overhead."""
        return RANK_LANES

    @property
    def stand_ins(self) -> Any:
        """By gene or for all: the value that stands in where new data lacks a gene."""
        return np.nan

    @abstractmethod
    def score(self, block: Block, out: Output) -> None:
        """Fill the block's scores, and its p-values if the method has them."""

    def finish(self, out: Output, n_threads: int) -> None:  # noqa: B027
        """Adjust the results of all samples in place. They may be on disk."""

    def ranking(self, sample: Block) -> tuple[NDArray[np.intp], Values, NDArray[Any]]:
        """Give one sample's observed genes from the top, and the weight of each in a walk.

        The third array is equal for neighbours that are walked together, as a tie.
        """
        raise ValueError(f"{self.scorer.name} has no walk; gsva and ssgsea do")

    def settings(self) -> dict[str, Any]:
        """The options in force."""
        options = {name: getattr(self.scorer, name) for name in self.scorer.method.options}
        return {name: value for name, value in options.items() if value or name != "ignore_signs"}


def _checked(name: str, value: Any, option: Option) -> Any:
    if option.kind is bool:
        return flag(name, value)
    if words := get_args(option.kind):
        return choice(name, value, words)
    least = -np.inf if option.least is None else option.least
    if option.kind is int:
        value = whole_number(name, value, option.least or 0)
    real_number(name, value, least, option.most)
    return option.kind(value)


def tiles(block: Values, width: int = LANES) -> list[slice]:
    """The groups of samples that a kernel takes side by side."""
    return slices(len(block), width)
