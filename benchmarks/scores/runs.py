"""The measurements of one run of the suite, each taken once however many tables use it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import report
from benchmarks.harness import Measurement, ToolFailed, installed_version, measure
from benchmarks.scores.tools import PEERS, setwise_job
from benchmarks.scores.workload import Workload


@dataclass(frozen=True)
class Plan:
    """The three cohorts, and how far the peers are run."""

    small: Workload
    medium: Workload
    large: Workload
    # The peers score everything up to this many samples, and one part in `share` beyond.
    whole_up_to: int
    share: int
    gseapy_ssgsea: bool

    def kernel(self, workload: Workload) -> str:
        return "none" if workload.n_samples == self.large.n_samples else "gaussian"


@dataclass(frozen=True)
class PeerRun:
    """A peer's times for the whole workload, and its memory and scores for the part `scored`."""

    measurement: Measurement
    scored: Workload
    how: str = "all"


@cache
def ours(workload: Workload, method: str, storage: str = "array", **options: Any) -> Measurement:
    report.progress(f"setwise {method}, {workload.n_samples} samples, {storage}, {options}")
    options = {"n_threads": 1, **options}
    return measure(setwise_job, workload, method, storage, options, threads=options["n_threads"])


@cache
def peer(plan: Plan, tool: str, workload: Workload, method: str) -> PeerRun | None:
    """None for a tool that is absent or fails, so that the rest of a long run is not lost."""
    if not installed_version(tool):
        return None

    def run(part: Workload) -> Measurement:
        report.progress(f"{tool} {method}, {part.n_samples} samples, {len(part.sets())} sets")
        return PEERS[tool](part, method, plan.kernel(workload))

    # No target rests on the installed R, so it is spared the long runs.
    whole_up_to = plan.small.n_samples if tool == "R GSVA" else plan.whole_up_to
    try:
        if workload.n_samples <= whole_up_to:
            return PeerRun(run(workload), workload)
        # Without a kernel, decoupler needs minutes however few the sets are.
        if tool == "decoupler" and plan.kernel(workload) == "none":
            return _from_shares(run, workload, "samples", workload.n_samples, plan.share)
        return _from_shares(run, workload, "sets", len(workload.sets()), plan.share)
    except ToolFailed as failure:
        report.progress(str(failure))
        return None


def _from_shares(
    run: Callable[[Workload], Measurement], workload: Workload, unit: str, n_all: int, share: int
) -> PeerRun:
    """Two sizes tell the cost per set or sample from the fixed cost, which is counted once."""

    def part(size: int) -> Workload:
        return (
            replace(workload, n_sets=size) if unit == "sets" else replace(workload, n_samples=size)
        )

    n_many = max(n_all // share, 12)
    n_few = max(n_many // 16, 6)
    few, many = run(part(n_few)), run(part(n_many))

    def line(for_few: float, for_many: float, size: int) -> float:
        return for_many + max(for_many - for_few, 0) / (n_many - n_few) * (size - n_many)

    fixed = max(line(few.wall, many.wall, 0), 0)
    return PeerRun(
        replace(many, wall=line(few.wall, many.wall, n_all), cpu=line(few.cpu, many.cpu, n_all)),
        part(n_many),
        f"{n_few} and {n_many} {unit} ({report.figure(fixed)} s fixed)",
    )


def largest_difference(
    own: NDArray[np.float64], other: NDArray[np.float64], method: str = "gsva"
) -> report.Row:
    if method == "plage":
        other = other * np.sign((own * other).sum(axis=0))
    if method == "ssgsea":
        # Not every tool divides by the range of the scores.
        own, other = own / np.ptp(own), other / np.ptp(other)
    return {"Largest difference": f"{np.abs(own - other).max():.1e}"}
