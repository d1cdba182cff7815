"""The command line: a suite is a module with `PARTS`, `TOOLS`, `add_arguments` and `run`."""

import argparse
import os
import tempfile

from benchmarks import (
    cells,
    features,
    files,
    findings,
    models,
    networks,
    projection,
    quality,
    release,
    report,
    scores,
    subtypes,
    survival,
)

SUITES = {
    "scores": scores,
    "models": models,
    "findings": findings,
    "projection": projection,
    "subtypes": subtypes,
    "survival": survival,
    "cells": cells,
    "quality": quality,
    "networks": networks,
    "files": files,
    "features": features,
    "release": release,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description="Time setwise beside other tools, and print Markdown."
    )
    commands = parser.add_subparsers(dest="suite", required=True)
    for name, suite in SUITES.items():
        command = commands.add_parser(name, help=suite.__doc__, description=suite.__doc__)
        command.add_argument(
            "--parts", nargs="+", choices=suite.PARTS, default=suite.PARTS, help="default: all"
        )
        command.add_argument(
            "--smoke", action="store_true", help="use tiny sizes, to check that everything runs"
        )
        suite.add_arguments(command)
    arguments = parser.parse_args()

    suite = SUITES[arguments.suite]
    report.machine(suite.TOOLS)
    if arguments.smoke:
        report.paragraph("**This is a smoke run at tiny sizes, to which no target applies.**")
    # numba's cache misses edits to a callee in another file, so an old one could time old code.
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        suite.run(arguments)


if __name__ == "__main__":
    main()
