"""Work in blocks, on threads, with progress."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from setwise.validation import whole_number

Listener = Callable[[str, int, int], None]

# Values in a block that should stay in the processor's cache while it is worked on.
CACHED_VALUES = 1 << 18
_REUSED_BYTES = 30 << 20

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_progress(listener: Listener) -> Iterator[None]:
    """Call `listener(task, blocks done, blocks in all)` as work inside this context goes on."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def thread_count(n_threads: int | None) -> int:
    """Check `n_threads`; None stands for numba's current setting."""
    if n_threads is not None:
        return whole_number("n_threads", n_threads, 1)
    from numba import config
    from numba.np.ufunc import parallel

    # Asking numba starts its thread layer. Until that has started, nobody has changed the setting.
    return parallel.get_num_threads() if parallel._is_initialized else config.NUMBA_NUM_THREADS


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def cached_slices(length: int, width: int, multiple: int = 1) -> list[slice]:
    """Cut `length` lines of `width` values each into blocks that fit the cache."""
    return slices(length, max(CACHED_VALUES // max(width * multiple, 1), 1) * multiple)


def reported[Block](items: Iterable[Block], task: str, total: int) -> Iterator[Block]:
    """Pass the items on, reporting each as done when the next is asked for."""
    listener = _listener.get() if task else None
    for done, item in enumerate(items, 1):
        yield item
        if listener:
            listener(task, done, total)


def iterate_blocks[Block, Result](
    work: Callable[[Block], Result], blocks: Sequence[Block], n_threads: int, task: str = ""
) -> Iterator[Result]:
    """Give `work(block)` for each block, in order. A named task reports its progress."""
    is_serial = n_threads == 1 or len(blocks) < 2
    results = map(work, blocks) if is_serial else _on_threads(work, blocks, n_threads)
    return reported(results, task, len(blocks))


def _on_threads[Block, Result](
    work: Callable[[Block], Result], blocks: Sequence[Block], n_threads: int
) -> Iterator[Result]:
    # Once glibc has freed a block this large, it keeps smaller ones for the next job. Else each
    # job gives its memory back to the system, and holds the GIL meanwhile. No page is touched.
    np.empty(_REUSED_BYTES, np.uint8)
    # A pool per call leaves no thread behind for a fork to lose.
    pool, started = ThreadPoolExecutor(n_threads), deque[Future[Result]]()
    try:
        for block in blocks:
            started.append(pool.submit(work, block))
            # Results must not pile up ahead of a slow reader.
            if len(started) > 3 * n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_blocks[Block, Result](
    work: Callable[[Block], Result], blocks: Sequence[Block], n_threads: int, task: str = ""
) -> list[Result]:
    return list(iterate_blocks(work, blocks, n_threads, task))


def map_sets(work: Callable[[slice, Any], object], offsets: Any, n_threads: int, task: str) -> None:
    """Call `work(sets, their offsets)` on enough blocks of sets to even out their sizes."""
    n_sets = len(offsets) - 1
    blocks = slices(n_sets, n_sets // (16 * n_threads) + 1)
    map_blocks(
        lambda sets: work(sets, offsets[sets.start : sets.stop + 1]), blocks, n_threads, task
    )
