"""`setwise demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from setwise.cli.display import say
from setwise.cli.score import score

DATA = Path(__file__).parent.parent / "demo_data"


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Write scores.tsv here.")
    ] = Path("setwise-demo"),
) -> None:
    """Score Gene Ontology sets in a real RNA-seq experiment."""
    counts, sets, genes = (
        str(DATA / name) for name in ("airway-counts.tsv.gz", "go-bp.gmt.gz", "airway-genes.tsv.gz")
    )
    scores, min_size = str(output / "scores.tsv"), 10
    say("GSVA of airway smooth muscle cells with and without dexamethasone (Himes et al. 2014).")
    say("The same by hand:")
    # The only thing on standard output, so that it can be saved as a script.
    print(
        f"data={shlex.quote(str(DATA))}\n"
        f'setwise score "$data/{Path(counts).name}" --sets "$data/{Path(sets).name}" \\\n'
        f'  --genes "$data/{Path(genes).name}" --min-size {min_size} -o {shlex.quote(scores)}',
        flush=True,
    )
    score([counts], sets, scores, genes=genes, min_size=min_size)
