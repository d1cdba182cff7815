"""Going through an expression's samples in blocks, whatever holds them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.blocks import Result, cached_slices, slices
from setwise.data.expression import Expression
from setwise.data.lazy import Lazy, SampleBlocks
from setwise.data.sample_block import Block
from setwise.data.workers import MEMORY_GB, Workers
from setwise.kernels.lanes import RANK_LANES

MOST_SAMPLES_IN_BLOCK = 4096


def workers_for(
    expression: Expression, n_threads: int | None, memory_gb: float = MEMORY_GB
) -> Workers:
    return Lazy.of(expression.stored).workers(n_threads, memory_gb)


def sample_blocks(expression: Expression, workers: Workers, width: int) -> SampleBlocks | None:
    """Cut blocks that leave room for `width` results a sample. An array needs none ahead."""
    if isinstance(expression.stored, np.ndarray):
        return None
    return Lazy.of(expression.stored).blocks(workers, workers.most_values / (width + 1))


def in_memory(expression: Expression, blocks: SampleBlocks | None = None) -> Expression:
    """Load the genes in use, as a sparse matrix, unless the values are in memory already."""
    if not isinstance(expression.stored, Lazy):
        return expression
    blocks = blocks or expression.stored.blocks(workers_for(expression, None))
    stored = blocks.load(expression.columns)
    return replace(expression, stored=stored, columns=np.arange(expression.n_genes))


def map_samples(
    work: Callable[[Block], Result],
    expression: Expression,
    workers: Workers,
    blocks: SampleBlocks | None,
    task: str,
    width: int,
    favoured_samples: int = RANK_LANES,
    fitted_for: Callable[[Sequence[slice]], Sequence[Any]] | None = None,
) -> Iterator[tuple[slice, Result]]:
    """Give each block's samples with `work(block)`, which has `width` numbers for a sample."""
    if blocks:
        rows, handles = blocks.rows, blocks.handles
    else:
        rows = _array_rows(expression, favoured_samples, workers.n_threads)
        handles = [expression.stored[samples] for samples in rows]
    jobs = list(zip(handles, fitted_for(rows) if fitted_for else [None] * len(rows), strict=True))
    on_block = partial(_on_block, work, expression.columns)
    return zip(rows, workers.results(on_block, jobs, task, 8 * width * rows[0].stop), strict=True)


def _on_block(
    work: Callable[[Block], Result], columns: NDArray[np.intp], stored: Any, fitted: Any
) -> Result:
    return work(Block(stored, columns, fitted))


def _array_rows(expression: Expression, favoured: int, n_threads: int) -> list[slice]:
    """Cut whole tiles, and enough blocks to share evenly and to keep those in flight small."""
    n_samples = expression.n_samples
    size = max(favoured, cached_slices(n_samples, expression.n_genes)[0].stop)
    size = min(size, -(-n_samples // (4 * max(n_threads, 2))))
    return slices(n_samples, min(-(-size // RANK_LANES) * RANK_LANES, MOST_SAMPLES_IN_BLOCK))
