"""Every feature, through Python and the command line, at a usual size and at ten times that."""

import argparse
from pathlib import Path

from benchmarks import report
from benchmarks.features import calls, commands, growth, included

TOOLS = ["pandas", "scikit-learn", "xgboost-cpu", "matplotlib"]
PARTS = [*calls.PARTS, "commands", "included"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sets", type=Path, required=True, help="GO's biological processes")


def run(arguments: argparse.Namespace) -> None:
    sets = arguments.sets.resolve()
    report.paragraph(growth.NOTE)
    for part in arguments.parts:
        if part == "commands":
            commands.run(sets, arguments.smoke)
        elif part == "included":
            included.run(arguments.smoke)
        else:
            calls.run(part, sets, arguments.smoke)
