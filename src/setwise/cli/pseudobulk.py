"""`setwise pseudobulk`."""

from typing import Annotated

import typer

from setwise.cli import options
from setwise.cli.display import showing_progress
from setwise.cli.options import option
from setwise.messages import counted, format_list, note


def pseudobulk(
    cells: Annotated[str, typer.Argument(metavar="CELLS.h5ad", help="Raw counts of cells.")],
    sample: Annotated[
        list[str],
        option(
            "--sample",
            "The column that names samples; repeat it for donor and condition.",
            metavar="COL",
        ),
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="CUBE.h5ad", help="Write the cube here.")
    ],
    group: Annotated[
        str | None, option("--group", "The column that names cell types.", metavar="COL")
    ] = None,
    where: options.Where = None,
    layer: options.Layer = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Sum the counts of each sample's cells, by cell type, into a cube."""
    from setwise.io.atomic import check_outputs
    from setwise.io.stores import is_h5ad, write_cube
    from setwise.workflows.pseudobulk import pseudobulk

    if not is_h5ad(output):
        raise typer.BadParameter("a cube's name must end in .h5ad", param_hint="--output")
    check_outputs([output], [cells], is_cube=True)
    with showing_progress("Reading"):
        cube = pseudobulk(
            cells,
            sample=sample,
            group=group,
            where=options.levels(where),
            layer=layer,
            n_threads=threads,
            scheduler=scheduler,
        )
    write_cube(cube, output)
    sizes = " x ".join(map(counted, cube.counts.shape, ("group", "sample", "gene"), strict=True))
    note(f"wrote {output}: {sizes}, with the sample columns {format_list(cube.samples, 12)}")
