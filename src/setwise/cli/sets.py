"""`setwise sets`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from setwise.cli.display import print_lines, print_result
from setwise.cli.options import option
from setwise.messages import counted, note

if TYPE_CHECKING:
    from setwise import GeneSets


def sets(
    collections: Annotated[
        list[str] | None,
        typer.Argument(metavar="[COLLECTION]...", help="List the sets of these, such as hallmark."),
    ] = None,
    search: Annotated[
        str | None,
        option(
            "--search", "Only sets with these words in their title, or this gene.", metavar="TEXT"
        ),
    ] = None,
    species: Annotated[
        str, option("--species", "Whose genes: human or mouse.", metavar="NAME")
    ] = "human",
    min_size: Annotated[
        int | None, option("--min-size", "Leave out smaller sets.  [default: 10 for GO]", min=1)
    ] = None,
    max_size: Annotated[
        int | None, option("--max-size", "Leave out larger sets.  [default: 500 for GO]", min=1)
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the sets as GMT.")
    ] = None,
) -> None:
    """List the included collections of gene sets, search them, or export one."""
    if output and not collections and search is None:
        raise typer.BadParameter("name the collection to export", param_hint="--output")
    import numpy as np

    from setwise.data.gene_sets import merged
    from setwise.io.atomic import check_outputs
    from setwise.io.gmt import write_gmt
    from setwise.io.results import table_lines
    from setwise.io.text import format_suffix
    from setwise.knowledge.collections import COLLECTIONS, sets_of_size
    from setwise.knowledge.search import table_of_sets

    if output:
        if format_suffix(output) != ".gmt":
            raise typer.BadParameter("the name must end in .gmt or .gmt.gz", param_hint="--output")
        check_outputs([output])
    species = species.lower()
    loaded = {
        name: sets_of_size(name, species, min_size, max_size) for name in collections or COLLECTIONS
    }
    if not collections and search is None:
        print_lines(_overview(loaded, species))
        return
    chosen = merged(list(loaded.values()))
    table = table_of_sets(chosen, species, search) if chosen else None
    if table is None or table.empty:
        wanted = "that many genes" if table is None else f"{search!r} in its title or its genes"
        raise ValueError(f"no {species} set has {wanted}")
    if output:
        write_gmt(chosen.selected(np.isin(list(chosen), table["gene_set"].tolist())), output)
        note(f"wrote {counted(len(table), 'set')} to {output}")
        for name in table["collection"].unique():
            (edition,), licence = loaded[name].collections, COLLECTIONS[name].licence
            note(f"{name} is {edition.release}, under {licence}; cite {edition.citation}")
    else:
        print_result(table_lines(table))


def _overview(loaded: "Mapping[str, GeneSets]", species: str) -> list[str]:
    from setwise.knowledge.collections import COLLECTIONS

    rows = [("collection", "sets", "licence", "content", f"release ({species})")]
    for name, own in loaded.items():
        about = COLLECTIONS[name]
        release = about.editions.get(species, f"{about.release}, through orthologs")
        rows.append((name, f"{len(own):5,}", about.licence, about.title, release))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)) for row in rows]
