"""The tables that set setwise beside other tools."""

from benchmarks import report
from benchmarks.harness import installed_version, measure
from benchmarks.scores import walk_step
from benchmarks.scores.runs import Plan, largest_difference, ours, peer
from benchmarks.scores.workload import Workload

PYTHON_PEERS = ["decoupler", "GSEApy"]
GSVA_TARGETS = (100, 200, 600)
WALK_TARGET = 15

_SHARE_NOTE = (
    "Where a tool ran on two shares of the work, those gave its fixed cost and its cost per set or "
    "sample, and its times are extrapolated along that line. Shares of the sets are evenly spread "
    "over the set sizes. Memory and difference are then for the larger share."
)


def _tool_rows(
    plan: Plan, workload: Workload, method: str, tools: list[str], **options: str
) -> list[report.Row]:
    own = ours(workload, method, **options)
    rows: list[report.Row] = [{"Tool": "setwise", "Ran on": "all", **report.costs(own)}]
    for tool in filter(installed_version, tools):
        name = f"{tool} {installed_version(tool)}"
        if (run := peer(plan, tool, workload, method)) is None:
            rows.append({"Tool": name, "Ran on": "failed"})
            continue
        theirs = run.measurement
        rows.append(
            {
                "Tool": name,
                "Ran on": run.how,
                **report.costs(theirs),
                "Over setwise": f"{report.figure(theirs.wall / own.wall)}x",
                **largest_difference(
                    ours(run.scored, method, **options).result, theirs.result, method
                ),
            }
        )
    return rows


def gsva(plan: Plan) -> None:
    rows, targets = [], []
    for workload, target in zip((plan.small, plan.medium, plan.large), GSVA_TARGETS, strict=True):
        case = {"Samples": f"{workload.n_samples:,}", "Kernel": plan.kernel(workload)}
        own = ours(workload, "gsva", kernel=plan.kernel(workload))
        tools = PYTHON_PEERS if workload == plan.large else [*PYTHON_PEERS, "R GSVA"]
        timed = _tool_rows(plan, workload, "gsva", tools, kernel=plan.kernel(workload))
        rows += [{**case, **row} for row in timed]
        runs = {tool: peer(plan, tool, workload, "gsva") for tool in PYTHON_PEERS}
        if walls := {tool: run.measurement.wall for tool, run in runs.items() if run}:
            faster = min(walls, key=walls.__getitem__)
            speed_up = report.speed_up(walls[faster], own.wall, target)
            targets.append({**case, "Over": faster, **speed_up})
    report.table(
        "GSVA",
        rows,
        f"{_SHARE_NOTE} Without a kernel, decoupler takes minutes however few the sets are, so it "
        "gets a share of the samples. That flatters it: its cost per sample grows with them.",
    )
    if targets:
        report.table("GSVA over the faster of decoupler and GSEApy", targets)


def other_methods(plan: Plan) -> None:
    rows = []
    for method in ("ssgsea", "combined_z_scores", "plage"):
        tools = ["R GSVA", "GSEApy"] if method == "ssgsea" and plan.gseapy_ssgsea else ["R GSVA"]
        rows += [{"Method": method, **row} for row in _tool_rows(plan, plan.medium, method, tools)]
    report.table(f"The other methods at {plan.medium.n_samples} samples", rows, _SHARE_NOTE)


def scoring_step(plan: Plan) -> None:
    report.progress("the scoring step and its baseline")
    own = measure(walk_step.setwise_job, plan.large)
    baseline = measure(walk_step.baseline_job, plan.large)
    n_steps = plan.large.n_samples * sum(map(len, plan.large.sets().values()))
    rows = [
        {
            "Step": name,
            **report.costs(run),
            "ns a member and sample": f"{run.wall / n_steps * 1e9:.2f}",
        }
        for name, run in [("Sort each set, then walk (numba)", baseline), ("setwise", own)]
    ]
    rows[1] |= report.speed_up(baseline.wall, own.wall, WALK_TARGET)
    rows[1] |= largest_difference(own.result, baseline.result)
    report.table(f"GSVA's scoring step at {plan.large.n_samples:,} samples", rows)
