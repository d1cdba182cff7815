"""The tables about setwise alone: threads, less common paths, memory and start-up."""

import tempfile
from dataclasses import replace
from statistics import median
from typing import Any

from benchmarks import report
from benchmarks.harness import Measurement, time_command
from benchmarks.scores.runs import Plan, largest_difference, ours, peer
from benchmarks.scores.workload import Workload

TWO_THREADS_TARGET = 1.7
# The limits on whole processes are for a machine where decoupler takes this long for 8 samples.
DECOUPLER_SECONDS = 8


def threads(plan: Plan) -> None:
    one = ours(plan.large, "gsva", kernel="none")
    two = ours(plan.large, "gsva", kernel="none", n_threads=2)
    rows = [
        {"Threads": 1, **report.costs(one)},
        {
            "Threads": 2,
            **report.costs(two),
            **report.speed_up(one.wall, two.wall, TWO_THREADS_TARGET),
            **largest_difference(one.result, two.result),
        },
    ]
    report.table(f"GSVA on two threads at {plan.large.n_samples:,} samples", rows)


def _with_memory_limit(run: Measurement) -> report.Row:
    limit = 2 * run.input_bytes + run.result.nbytes
    verdict = f", {report.verdict(run.extra_bytes <= limit)}" if run.extra_bytes >= 0 else ""
    return {**report.costs(run), "2 x input + output (MB)": report.megabytes(limit) + verdict}


def _paths(workload: Workload) -> dict[str, tuple[Workload, dict[str, Any]]]:
    set_size = workload.n_genes // 10
    return {
        "Plain": (workload, {}),
        "Negative binomial counts": (replace(workload, kind="counts"), {}),
        "5% missing": (replace(workload, kind="missing"), {}),
        "Exponent 0.5": (workload, {"exponent": 0.5}),
        "50 sets": (replace(workload, n_sets=50), {}),
        f"Sets of {set_size:,} genes, as many members": (replace(workload, set_size=set_size), {}),
        "DataFrame": (workload, {"storage": "DataFrame"}),
        "CSR, 90% zeros": (replace(workload, kind="mostly zero"), {"storage": "CSR"}),
    }


def paths(plan: Plan) -> None:
    rows = []
    for cohort in plan.medium, plan.large:
        usual = plan.kernel(cohort)
        plain = ours(cohort, "gsva", kernel=usual)
        for name, (workload, options) in _paths(cohort).items():
            kernel = "poisson" if workload.kind == "counts" and usual != "none" else usual
            run = ours(workload, "gsva", kernel=kernel, **options)
            case = {"Samples": f"{cohort.n_samples:,}", "Path": name, "Kernel": kernel}
            ratio = {"Time over plain": f"{run.wall / plain.wall:.2f}x"}
            rows.append({**case, **_with_memory_limit(run), **ratio})
    report.table("Other paths through GSVA", rows)


def memory(plan: Plan) -> None:
    rows = []
    for workload in plan.small, plan.medium, plan.large:
        methods = {"gsva": {"kernel": plan.kernel(workload)}, "ssgsea": {}, "combined_z_scores": {}}
        for method, options in {**methods, "plage": {}}.items():
            costs = _with_memory_limit(ours(workload, method, **options))
            rows.append({"Samples": f"{workload.n_samples:,}", "Method": method, **costs})
    report.table("Time and memory of every method", rows)


def start_up(plan: Plan) -> None:
    report.progress("whole processes")
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as output:

        def seconds(arguments: list[str], n_runs: int) -> float:
            return median(
                time_command(arguments, {"NUMBA_CACHE_DIR": cache}) for _ in range(n_runs)
            )

        timings = [
            ("`setwise demo`, first run", seconds(["demo", "-o", output], 1), 20),
            ("`setwise demo`, warm", seconds(["demo", "-o", output], 3), 3),
            ("`setwise --help`", seconds(["--help"], 5), 0.3),
        ]
    yardstick = peer(plan, "decoupler", plan.small, "gsva")
    scale = yardstick.measurement.cpu / DECOUPLER_SECONDS if yardstick else 1
    rows = [
        {
            "Command": command,
            "Wall (s)": report.figure(wall),
            "Limit (s)": limit,
            "Scaled limit (s)": f"{report.figure(limit * scale)}, "
            + report.verdict(wall <= limit * scale),
        }
        for command, wall, limit in timings
    ]
    report.table(
        "Whole processes",
        rows,
        "These use all cores, and the first demo starts with an empty numba cache. The limits are "
        f"for a machine where decoupler takes {DECOUPLER_SECONDS} s at 8 samples; here it "
        + (f"took {report.figure(yardstick.measurement.cpu)} s." if yardstick else "did not run."),
    )
