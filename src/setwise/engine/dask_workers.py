"""The same jobs on Dask's active scheduler."""

from collections.abc import Callable, Iterator
from operator import call, itemgetter
from typing import Any

import dask

from setwise.engine.blocks import reported, slices
from setwise.engine.workers import Jobs, Workers


class DaskWorkers(Workers):
    """Dask remembers how each kept array was made, and makes it again if its worker is lost."""

    # Every pair of a block of samples and a block of genes is a task, so blocks must be few.
    favoured_values = 1 << 25
    shares_memory = False
    _persisted: tuple[Any, ...] = ()

    def results(
        self, work: Callable[..., Any], jobs: Jobs, task: str, result_bytes: float = 0
    ) -> Iterator[Any]:
        calls = _calls(work, jobs)
        batches = slices(len(calls), int(self.memory / 4 / (result_bytes + 1)) + 1)
        results = (result for batch in batches for result in dask.compute(*calls[batch]))
        return reported(results, task, len(calls))

    def keep(self, work: Callable[..., Any], jobs: Jobs, task: str) -> tuple[list[Any], list[Any]]:
        pairs = _calls(work, jobs)
        halves = [self.later(itemgetter(half), pair) for half in (0, 1) for pair in pairs]
        kept = dask.persist(*halves)
        # A handle that is derived from these does not keep the cluster from releasing them.
        self._persisted += kept
        return list(kept[: len(pairs)]), list(dask.compute(*kept[len(pairs) :]))

    def release(self, handles: list[Any]) -> None:
        keys = {handle.key for handle in handles}
        self._persisted = tuple(kept for kept in self._persisted if kept.key not in keys)
        super().release(handles)

    def later(self, fetch: Callable[..., Any], *arguments: Any) -> Any:
        return dask.delayed(fetch, pure=False)(*arguments)


def _calls(work: Callable[..., Any], jobs: Jobs) -> list[Any]:
    # As a node of its own, a fitted scorer is sent to each worker once.
    shared = dask.delayed(_Opaque(work), pure=False, traverse=False)
    return [dask.delayed(call, pure=False)(shared, *job) for job in jobs]


class _Opaque:
    """Keeps Dask from taking a function apart in search of its own collections."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self._work = work

    def __call__(self, *job: Any) -> Any:
        return self._work(*job)
