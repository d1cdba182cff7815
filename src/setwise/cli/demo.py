"""`setwise demo`: it prints commands, and runs them on the data that comes with setwise."""

import shlex
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import typer

from setwise.cli import options
from setwise.cli.display import say

DATA = Path(__file__).parent.parent / "demo_data"
_AIRWAY = """$data/airway-counts.tsv.gz --samples $data/airway-samples.tsv
--design '~ cell_line + treatment' --contrast treatment dexamethasone untreated"""
_LEUKEMIA = "$data/leukemia-expression.tsv.gz"
_LABELLED = f"{_LEUKEMIA} --samples $data/leukemia-samples.tsv\n--label molecular --where split"
_DEMOS = {
    "pathways": (
        "Airway smooth muscle cells with and without dexamethasone (Himes et al. 2014).",
        f"project {_AIRWAY}\n--sets go-bp --min-size 10 --top 20 --details 0 -o $out/projection",
        f"compare {_AIRWAY}\n--sets hallmark --top 20 -o $out --report $out/report.html",
    ),
    "subtypes": (
        "Molecular subtypes of acute lymphoblastic leukemia (Chiaretti et al. 2004).",
        f"train {_LABELLED} train -o $out/model.json.gz",
        # The first patient that the model does not train on.
        f"predict {_LEUKEMIA} --model $out/model.json.gz\n--explain P04008 -o $out/pairs.tsv",
        f"evaluate {_LABELLED} valid --model $out/model.json.gz\n"
        "-o $out/evaluation --report $out/evaluation/report.html",
    ),
}


def demo(
    context: typer.Context,
    topic: Annotated[
        Literal["pathways", "subtypes"],
        typer.Argument(
            help="pathways finds the processes that dexamethasone changes; subtypes trains and "
            "measures a classifier of leukemias."
        ),
    ] = "pathways",
    output: options.Folder = Path("setwise-demo"),
) -> None:
    """Run an analysis of real data that comes with setwise."""
    title, *commands = _DEMOS[topic]
    folders = {"data": str(DATA), "out": str(output)}
    say(title)
    say("The same by hand:")
    lines = [f"{name}={shlex.quote(folder)}" for name, folder in folders.items()]
    for command in commands:
        quoted = command.replace("$data", '"$data"').replace("$out", '"$out"')
        lines.append("setwise " + quoted.replace("\n", " \\\n  "))
    print(*lines, "", sep="\n", flush=True)
    for command in commands:
        words = [Template(word).substitute(folders) for word in shlex.split(command)]
        context.find_root().command.main(words, "setwise", standalone_mode=False)
