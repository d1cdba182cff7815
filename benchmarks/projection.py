"""The projection beside GSVA, and the whole pipeline beside rgsepd."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import setwise
from benchmarks import report
from benchmarks.harness import FOLDER, SETWISE, Job, installed_version, measure, measure_process
from benchmarks.scores.workload import Workload

TOOLS = ["R rgsepd", "pydeseq2"]


def analysis(workload: Workload, name: str) -> Job:
    sets, values, ids = setwise.GeneSets(workload.sets()), workload.values(), workload.genes()
    if name == "gsva":
        return Job(lambda: setwise.gsva(values, sets, gene_ids=ids).scores)
    classes = np.arange(len(values)) % 2
    return Job(
        lambda: setwise.project(values, sets, classes, reference=0, test=1, gene_ids=ids).alpha
    )


def beside_gsva(arguments: argparse.Namespace) -> None:
    rows = []
    for n_samples in (8,) if arguments.smoke else (150, 8, 1000):
        workload = Workload(arguments.sets[0].resolve(), n_samples)
        report.progress(f"project, {n_samples} samples")
        gsva, project = (measure(analysis, workload, name) for name in ("gsva", "project"))
        ratio = project.wall / gsva.wall
        rows.append(
            {
                "Samples": n_samples,
                **report.costs(project),
                "gsva (s)": report.figure(gsva.wall),
                "Time over gsva": f"{ratio:.1f}x",
                "Target": f"5x at most, {report.verdict(ratio <= 5)}" if n_samples == 150 else "",
            }
        )
    report.table(f"project with segregation, for {len(workload.sets()):,} sets on noise", rows)


def beside_rgsepd(arguments: argparse.Namespace) -> None:
    if not installed_version("R rgsepd"):
        report.paragraph("rgsepd, which also holds the data of this comparison, is not installed.")
        return
    with tempfile.TemporaryDirectory() as folder:
        script = ["Rscript", str(FOLDER / "rgsepd.R")]
        measure_process([*script, "export", folder])
        command = [SETWISE, "project", f"{folder}/counts.csv", "-o", f"{folder}/setwise"]
        command += ["--samples", f"{folder}/samples.csv", "--genes", f"{folder}/genes.csv"]
        command += ["--contrast", "Condition", "B", "A"]
        command += [word for path in arguments.sets for word in ("--sets", str(path.resolve()))]
        measure_process(command)  # It compiles the kernels.
        commands = {"setwise, voom": command}
        if installed_version("pydeseq2") and not arguments.smoke:
            commands["setwise, PyDESeq2"] = [*command, "--differential", "pydeseq2"]
        if not arguments.smoke:
            commands["rgsepd"] = [*script, "run", folder]
        runs = {}
        for tool, words in commands.items():
            report.progress(tool)
            runs[tool] = measure_process(words)
    rows = []
    for tool, run in runs.items():
        rows.append({"Tool": tool, **report.costs(run)})
        if tool != "rgsepd" and "rgsepd" in runs:
            rows[-1] |= report.speed_up(
                runs["rgsepd"].wall, run.wall, 20 if "voom" in tool else None
            )
    report.table(
        "The whole command on rgsepd's IlluminaBodymap data",
        rows,
        "Whole processes, with reading and figures, and their whole memory. The tests of genes "
        "differ: rgsepd uses DESeq2 on transcripts, and setwise sums those to genes first.",
    )


PARTS = {"project": beside_gsva, "pipeline": beside_rgsepd}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sets", type=Path, nargs="+", required=True, help="all of GO, biological processes first"
    )


def run(arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        PARTS[part](arguments)
