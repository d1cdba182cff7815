"""`setwise pseudobulk`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from setwise.cli import options
from setwise.cli.display import showing_progress
from setwise.cli.options import option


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
    layer: options.Layer = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Sum the counts of each sample's cells, by cell type, into a cube."""
    from setwise.cli.sources import Disk, for_workers
    from setwise.data.cube import Cube
    from setwise.engine.workers import MEMORY_GB
    from setwise.io.atomic import check_outputs
    from setwise.io.stores import is_h5ad, opened_anndata, write_cube
    from setwise.messages import counted, format_list, note

    if not is_h5ad(output):
        raise typer.BadParameter("a cube's name must end in .h5ad", param_hint="--output")
    check_outputs([output], [cells])
    with ExitStack() as opened, showing_progress("Reading"):
        adata = opened.enter_context(opened_anndata(for_workers(cells, scheduler), layer))
        if scheduler:
            matrix = Disk(opened, MEMORY_GB, scheduler).on_cluster(adata.X)
            adata = type(adata)(matrix, obs=adata.obs, var=adata.var, uns=adata.uns)
        try:
            cube = Cube.from_cells(adata, sample=sample, group=group, n_threads=threads)
        except ValueError as error:
            if "not counts" not in str(error):
                raise
            others = format_list(adata.uns["other_matrices"], 12)
            advice = (
                f"if raw counts are in {others}, name them with --layer"
                if others
                else "the file has no other matrix"
            )
            raise ValueError(
                f"{cells}: the values in {layer or 'X'!r} are not counts (whole numbers of at "
                f"least 0); {advice}"
            ) from None
    write_cube(cube, output)
    sizes = " x ".join(map(counted, cube.counts.shape, ("group", "sample", "gene")))
    note(f"wrote {output}: {sizes}, with the sample columns {format_list(cube.samples, 12)}")
