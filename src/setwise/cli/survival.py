"""`setwise survival`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from setwise.cli import options
from setwise.cli.options import option

if TYPE_CHECKING:
    from setwise import Survival

_SETS_LISTED = 10


def survival(
    samples: Annotated[
        list[str],
        option(
            "--samples",
            "A table with a row per patient; may repeat, as for follow-up and calls.",
            metavar="TABLE",
        ),
    ],
    time: Annotated[
        str, option("--time", "The time to the event or the last visit.", metavar="COLUMN")
    ],
    event: Annotated[
        str, option("--event", "Whether there was one, such as 1/0, Dead/Alive.", metavar="COLUMN")
    ],
    output: options.Folder,
    expression: Annotated[
        str | None,
        typer.Argument(
            metavar="[SCORES]",
            help="What setwise score wrote, or expression values to score with --sets.",
        ),
    ] = None,
    event_value: Annotated[
        list[str] | None,
        option("--event-value", "The value that means an event; may repeat.", metavar="VALUE"),
    ] = None,
    covariates: Annotated[
        list[str] | None,
        option("--covariates", "Adjust for these, as in 'age + C(stage)'.", metavar="FORMULA"),
    ] = None,
    strata: Annotated[
        list[str] | None,
        option("--strata", "Compare only within its levels; may repeat.", metavar="COLUMN"),
    ] = None,
    subtype: Annotated[
        str | None,
        option("--subtype", "Draw these groups' curves, and test them.", metavar="COLUMN"),
    ] = None,
    where: options.Where = None,
    top: Annotated[int, option("--top", "How many sets the forest plot shows.", min=1)] = 20,
    report: options.ReportFile = None,
    sets: Annotated[list[str] | None, options.SETS] = None,
    method: options.Method = None,
    genes: options.Genes = None,
    layout: options.Layout = None,
    threads: options.Threads = None,
) -> None:
    """Find the sets and subtypes that go with the time to death, relapse or another event."""
    given = dict(locals())
    if sets and not expression:
        raise typer.BadParameter("it needs expression values to score", param_hint="--sets")
    if not sets and (method or genes):
        raise typer.BadParameter("it needs --sets", param_hint="--method" if method else "--genes")
    from setwise import score, survival
    from setwise.cli.outputs import ResultFolder

    folder = ResultFolder(output, given)
    with folder.working():
        scores: Any = expression
        if sets:
            reading = {"genes": genes, "layout": replace(layout, sample_id_column=None)}
            scores = score(expression, sets, method or "auto", n_threads=threads, **reading)
        found = survival(
            scores,
            samples,
            time=time,
            event=event,
            covariates=covariates,
            strata=strata,
            subtype=subtype,
            event_value=event_value,
            where=options.levels(where),
            layout=layout,
            n_threads=threads,
        )
    folder.add("", _files(found, top), {**_record(found), "where": where}, _findings(found))
    folder.add_page(found)
    folder.write()


def _files(found: "Survival", top: int) -> dict[str, Any]:
    from setwise import plot_hazard_ratios, plot_survival
    from setwise.io.results import png, table_lines, tsv_lines

    files: dict[str, Any] = {}
    if found.table is not None:
        files["hazard-ratios.tsv"] = table_lines(found.table.reset_index())
        if found.table["p_value"].count():
            files["forest.png"] = png(plot_hazard_ratios(found, top=top))
    if found.scores:
        files["scores.tsv"] = tsv_lines(found.scores.to_frame().T)
    if found.subtypes is not None:
        # Not subtypes.tsv, which `setwise subtypes` writes and this command may read.
        files["by-subtype.tsv"] = table_lines(found.subtypes.reset_index())
        files["curves.tsv"] = table_lines(found.curves)
        files["curves.png"] = png(plot_survival(found))
    return files


def _record(found: "Survival") -> dict[str, Any]:
    from setwise.cli.outputs import score_record

    left_out, test = found.left_out_samples.groupby("reason", sort=False), found.log_rank
    return {
        **(score_record(found.scores) if found.scores else {}),
        **found.settings,
        "n_samples_used": len(found.outcomes),
        "n_events": int(found.outcomes["is_event"].sum()),
        "samples_not_used": {reason: ids.tolist() for reason, ids in left_out["sample_id"]},
        "covariate_concordance": found.covariate_concordance,
        "log_rank": test._asdict() if test and test.df else None,
    }


def _findings(found: "Survival") -> list[str]:
    from setwise.report.survived import best_sets, ratio_text, set_labels, subtype_lines
    from setwise.report.wording import one_line

    headlines, lines = found.findings(), []
    if found.table is not None:
        best = best_sets(found, _SETS_LISTED)
        lines = [headlines[0], *["  hazard ratio per SD   adjusted p  set"][: len(best)]]
        for label, (_, row) in zip(set_labels(found, best), best.iterrows(), strict=True):
            lines.append(
                f"  {ratio_text(row):20}  {row['adjusted_p_value']:10.2g}  {one_line(label)}"
            )
    if found.subtypes is not None:
        lines += [headlines[-1], *(f"  {line}" for line in subtype_lines(found))]
    return lines
