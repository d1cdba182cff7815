"""`setwise project`."""

from typing import Annotated

import typer

from setwise.cli import options
from setwise.cli.display import listening, showing_progress
from setwise.cli.options import option


def project(
    counts: Annotated[
        list[str],
        typer.Argument(metavar="COUNTS", help="Tables of counts with genes in rows, or one cube."),
    ],
    sets: options.Sets,
    output: options.Folder,
    samples: options.Samples = None,
    contrast: Annotated[tuple[str, str, str] | None, options.CONTRAST] = None,
    all_pairs: Annotated[
        str | None,
        option("--all-pairs", "Instead, every pair of this factor's levels.", metavar="FACTOR"),
    ] = None,
    design: options.Design = None,
    differential: Annotated[
        str,
        option(
            "--differential",
            "voom, pydeseq2, or a file of results from DESeq2, edgeR or limma.",
            metavar="TEST",
        ),
    ] = "voom",
    lengths: Annotated[
        str | None,
        option(
            "--lengths",
            "A GTF or a table.  [default: the length column of COUNTS or ID_TABLE]",
            metavar="FILE",
        ),
    ] = None,
    max_p: Annotated[
        float, option("--max-p", "A differential gene's largest adjusted p.", min=0, max=1)
    ] = 0.05,
    min_effect: Annotated[
        float, option("--min-effect", "Its least log2 fold change, up or down.", min=0)
    ] = 1.0,
    max_enrichment_p: Annotated[
        float, option("--max-enrichment-p", "An enriched set's largest adjusted p.", min=0, max=1)
    ] = 0.05,
    min_size: options.MinSize = 2,
    max_size: options.MaxSize = 30,
    outliers: Annotated[
        tuple[float, float], option("--outliers", "Flag beta_z above these.", metavar="Z Z")
    ] = (2, 3),
    top: options.Top = 30,
    details: Annotated[int, option("--details", "Draw the best N sets one by one.", min=0)] = 3,
    report: options.ReportFile = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    group: options.Group = None,
    min_cells: options.MinCells = None,
    threads: options.Threads = None,
) -> None:
    """Place each sample between two conditions, in the sets rich in differential genes."""
    from setwise.cli.inputs import load_inputs
    from setwise.cli.outputs import ResultFolder
    from setwise.cli.projecting import add_projections, project_inputs
    from setwise.workflows.gsepd import TESTS

    if (contrast is None) == (all_pairs is None):
        raise typer.BadParameter("give either this or --all-pairs", param_hint="--contrast")
    table = None if differential in TESTS else differential
    files = {"expression": counts, "sets": sets, "genes": genes, "samples": samples}
    files |= {"lengths": lengths, "differential": table}
    folder = ResultFolder(output, files, ignore_case, report)
    with listening(folder.messages.append), showing_progress("Preparing"):
        inputs = load_inputs(counts, sets, genes, values, ignore_case, samples, layer)
        results = project_inputs(
            inputs,
            contrast[0] if contrast else str(all_pairs),
            [contrast[1:]] if contrast else None,
            design,
            differential,
            lengths,
            max_p=max_p,
            min_effect=min_effect,
            max_enrichment_p=max_enrichment_p,
            min_size=min_size,
            max_size=max_size,
            outlier_thresholds=outliers,
            n_threads=threads,
            **inputs.cube_options(group, min_cells),
        )
    add_projections(folder, results, top, details, is_nested=contrast is None)
    folder.add_page(results if all_pairs else next(iter(results.values())))
    folder.write()
