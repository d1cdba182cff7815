"""`setwise demo`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from setwise.cli import options
from setwise.cli.display import listening, say, showing_progress
from setwise.cli.subtype_demo import run_subtype_demo

DATA = Path(__file__).parent.parent / "demo_data"
_FILES = {
    "expression": "airway-counts.tsv.gz",
    "sets": "go-bp.gmt.gz",
    "genes": "airway-genes.tsv.gz",
    "samples": "airway-samples.tsv",
}
_DESIGN, _CONTRAST = "~ cell_line + treatment", ("treatment", "dexamethasone", "untreated")
_MIN_SIZE, _TOP = 10, 20
_REPORT = "report.html"


def demo(
    topic: Annotated[
        Literal["pathways", "subtypes"],
        typer.Argument(
            help="pathways finds the Gene Ontology processes that dexamethasone changes; "
            "subtypes trains and measures a classifier of leukemias."
        ),
    ] = "pathways",
    output: options.Folder = Path("setwise-demo"),
) -> None:
    """Run an analysis of real data that comes with setwise."""
    if topic == "subtypes":
        run_subtype_demo(DATA, output)
    else:
        _run_pathway_demo(output)


def _run_pathway_demo(output: Path) -> None:
    say("Airway smooth muscle cells with and without dexamethasone (Himes et al. 2014).")
    say("The same by hand:")
    print(_commands(output), flush=True)

    from setwise.cli.comparison import Question, add_comparisons, compare_groups
    from setwise.cli.inputs import load_inputs
    from setwise.cli.methods import Method
    from setwise.cli.outputs import ResultFolder
    from setwise.cli.projecting import add_projections, project_inputs
    from setwise.data.matching import SizeRange

    files = {kind: str(DATA / name) for kind, name in _FILES.items()}
    compared = ResultFolder(output, files, False, str(output / _REPORT))
    projected = ResultFolder(output / "projection", files, False)
    counts, sets, genes, samples = files.values()
    question = Question(_DESIGN, _CONTRAST, "none", {})
    with listening(compared.messages.append), showing_progress("Preparing"):
        inputs = load_inputs([counts], [sets], genes, "auto", False, samples)
        comparisons = compare_groups(
            inputs, Method("gsva", {}, SizeRange(_MIN_SIZE, None)), question, None, None
        )
        projections = project_inputs(inputs, _CONTRAST[0], [_CONTRAST[1:]], _DESIGN, "voom", None)
    add_comparisons(compared, comparisons, question, _TOP)
    add_projections(projected, projections, _TOP, details=0, is_nested=False)
    comparison, (projection,) = comparisons[None], projections.values()
    compared.add_page(
        {"Pathway scores": comparison.scores, "Projection": projection},
        test={"Pathway scores": comparison.test, "Projection": None},
        title="Dexamethasone in airway smooth muscle cells",
        settings=vars(question),
    )
    projected.write()
    compared.write()


def _commands(output: Path) -> str:
    inputs = '"$data/{expression}" --sets "$data/{sets}" \\\n'
    inputs += '  --genes "$data/{genes}" --samples "$data/{samples}" \\\n'
    shared = (
        inputs.format(**_FILES) + f"  {shlex.join(['--design', _DESIGN, '--contrast', *_CONTRAST])}"
    )
    paths = output, output / "projection", output / _REPORT
    compared, projected, report = (shlex.quote(str(path)) for path in paths)
    return (
        f"data={shlex.quote(str(DATA))}\n"
        f"setwise compare {shared} \\\n  --top {_TOP} --min-size {_MIN_SIZE} -o {compared} \\\n"
        f"  --report {report}\n"
        f"setwise project {shared} \\\n  --top {_TOP} --details 0 -o {projected}\n"
    )
