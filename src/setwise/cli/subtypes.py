"""`setwise subtypes`, `train`, `predict` and `evaluate`."""

from typing import Annotated

import typer

from setwise.cli import options
from setwise.cli import subtype_options as shared
from setwise.cli.display import listening, showing_progress
from setwise.cli.options import option


def subtypes(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    output: options.Folder,
    samples: options.Samples = None,
    cohort: shared.Cohort = None,
    name: Annotated[
        list[str] | None,
        option(
            "--name",
            "Name a subtype by the sets' levels in their order, as in high,low=PAD-II; may repeat.",
            metavar="LEVELS=NAME",
        ),
    ] = None,
    where: shared.Where = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
) -> None:
    """Label samples by which gene sets are high in them, within each cohort."""
    from setwise.cli.discovering import add_subtypes, discover, given_names
    from setwise.cli.outputs import ResultFolder
    from setwise.cli.subtype_inputs import Sources

    sources, names = Sources.of(locals()), given_names(name or [])
    folder = ResultFolder(output, sources.files, ignore_case)
    with listening(folder.messages.append), showing_progress("Preparing"):
        data = sources.read()
        found = discover(data, cohort, names)
    add_subtypes(folder, found, data, {"cohort": cohort, "where": where})
    folder.write()


def train(
    expression: options.ExpressionFiles,
    label: shared.Labels,
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="FILE", help="The model, such as model.json.gz."),
    ],
    samples: options.Samples = None,
    sets: shared.PanelSets = None,
    where: shared.Where = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    max_genes: shared.MaxGenes = None,
    submodels: shared.Submodels = None,
    impute: shared.Impute = None,
    max_missing: shared.MaxMissing = None,
    seed: shared.Seed = None,
    threads: options.Threads = None,
) -> None:
    """Train a model that calls one sample's subtype, on any platform."""
    from setwise.cli.classifying import train_and_save
    from setwise.cli.subtype_inputs import Sources

    settings = shared.classifier_settings(locals())
    with showing_progress("Preparing"):
        train_and_save(Sources.of(locals()), label, settings, output)


def predict(
    expression: options.ExpressionFiles,
    model: Annotated[str, shared.MODEL],
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="FILE", help="TSV, CSV or xlsx; - is standard output."
        ),
    ] = "-",
    explain: Annotated[
        str | None,
        option(
            "--explain",
            "In place of the calls, list the gene pairs that decided this sample's.",
            metavar="SAMPLE",
        ),
    ] = None,
    report: options.ReportFile = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    max_missing: shared.MaxMissing = None,
    threads: options.Threads = None,
) -> None:
    """Call each sample's subtype from its own values alone."""
    from setwise.cli.classifying import predict_and_write
    from setwise.cli.subtype_inputs import Sources

    settings = shared.classifier_settings(locals())
    predict_and_write(Sources.of(locals()), model, settings, explain, output, report)


def evaluate(
    expression: options.ExpressionFiles,
    label: shared.Labels,
    output: options.Folder,
    samples: options.Samples = None,
    model: Annotated[str | None, shared.MODEL] = None,
    cohort: shared.Cohort = None,
    leave_cohorts_out: Annotated[
        bool,
        option("--leave-cohorts-out", "Call each cohort with a model trained on the others."),
    ] = False,
    report: options.ReportFile = None,
    sets: shared.PanelSets = None,
    where: shared.Where = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    max_genes: shared.MaxGenes = None,
    submodels: shared.Submodels = None,
    impute: shared.Impute = None,
    max_missing: shared.MaxMissing = None,
    seed: shared.Seed = None,
    threads: options.Threads = None,
) -> None:
    """Measure a model on labelled samples that it did not train on.

    Without --model, one is trained on 70% of the samples and measured on the rest.
    """
    if model and (leave_cohorts_out or sets or max_genes or submodels or impute):
        raise typer.BadParameter(
            "the model is trained already, so --leave-cohorts-out, --sets, --max-genes, "
            "--submodels and --impute do not apply",
            param_hint="--model",
        )
    if leave_cohorts_out and cohort is None:
        raise typer.BadParameter("it needs --cohort", param_hint="--leave-cohorts-out")

    from setwise.cli.evaluating import add_assessment, assess
    from setwise.cli.outputs import ResultFolder
    from setwise.cli.subtype_inputs import Sources

    sources, settings = Sources.of(locals()), shared.classifier_settings(locals())
    folder = ResultFolder(output, sources.files, ignore_case, report)
    with listening(folder.messages.append), showing_progress("Preparing"):
        assessment = assess(sources, label, cohort, leave_cohorts_out, settings)
    add_assessment(folder, assessment, {"label": label, "cohort": cohort, "where": where})
    folder.write()
