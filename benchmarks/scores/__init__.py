"""Pathway scores beside decoupler, GSEApy and R's GSVA."""

import argparse
from pathlib import Path

from benchmarks import report
from benchmarks.scores import alone, beside_peers
from benchmarks.scores.runs import Plan
from benchmarks.scores.tools import PEERS
from benchmarks.scores.workload import Workload

TOOLS = list(PEERS)
PARTS = {
    "gsva": beside_peers.gsva,
    "methods": beside_peers.other_methods,
    "step": beside_peers.scoring_step,
    "threads": alone.threads,
    "paths": alone.paths,
    "memory": alone.memory,
    "start-up": alone.start_up,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sets",
        type=Path,
        required=True,
        help="a GMT file; the targets are for GO's biological processes of 10 to 500 genes",
    )
    parser.add_argument(
        "--whole-up-to",
        type=int,
        default=150,
        metavar="SAMPLES",
        help="beyond this, peers are timed on a share of the work (%(default)s)",
    )
    parser.add_argument(
        "--share", type=int, default=32, metavar="N", help="that share is 1 in N (%(default)s)"
    )
    parser.add_argument(
        "--gseapy-ssgsea",
        action="store_true",
        help="also run GSEApy's ssGSEA at 150 samples, which takes minutes and 8 GB",
    )


def run(arguments: argparse.Namespace) -> None:
    path, whole_up_to = arguments.sets.resolve(), arguments.whole_up_to
    if arguments.smoke:
        small, medium, large = (Workload(path, n, 4000, most_sets=60) for n in (4, 12, 40))
        whole_up_to = medium.n_samples
    else:
        small, medium, large = (Workload(path, n) for n in (8, 150, 1000))
    plan = Plan(small, medium, large, whole_up_to, arguments.share, arguments.gseapy_ssgsea)
    sets = small.sets()
    report.paragraph(
        f"The workload is {small.n_genes:,} genes of normal noise and the {len(sets):,} sets of "
        f"`{path.name}` with 10 to 500 genes ({sum(map(len, sets.values())):,} members in all). "
        "setwise is timed for a whole call, from an array and a loaded `GeneSets`."
    )
    for part in arguments.parts:
        PARTS[part](plan)
