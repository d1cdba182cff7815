"""`setwise train`, `localize`, `predict` and `evaluate`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from setwise.cli import options
from setwise.cli.display import print_result
from setwise.cli.options import option
from setwise.messages import counted, format_list, note

if TYPE_CHECKING:
    from setwise.cli.outputs import ResultFolder
    from setwise.workflows.subtypes import Assessment

Labels = Annotated[
    str, option("--label", "The sample column that holds the subtypes.", metavar="COLUMN")
]
PanelSets = Annotated[
    list[str] | None,
    option(
        "--sets",
        "Gene sets whose genes are the panel; may repeat.  [default: the data chooses a panel]",
        metavar="SETS",
    ),
]
MODEL = option("--model", "A model from setwise train.", metavar="FILE")
ModelFile = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="The model, such as model.json.gz.")
]
MaxGenes = Annotated[
    int | None, option("--max-genes", "Without sets: the panel's size.  [default: 50]", min=2)
]
Submodels = Annotated[
    int | None, option("--submodels", "How many models vote.  [default: 20]", min=1)
]
Impute = Annotated[
    Literal["regression", "tree", "uniform", "none"] | None,
    option("--impute", "How missing genes are estimated.  [default: regression]"),
]
MaxMissing = Annotated[
    float | None,
    option(
        "--max-missing",
        "No call for a sample that lacks a greater share of the panel.  "
        "[default: the model's, or 0.5]",
        min=0,
        max=1,
    ),
]
Seed = Annotated[
    int | None, option("--seed", "Fixes every random draw.  [default: 0]", min=0, max=2**32 - 1)
]

_PARAMETERS = {
    "max_genes": "max_genes",
    "submodels": "n_submodels",
    "impute": "impute",
    "max_missing": "max_missing",
    "seed": "random_state",
    "threads": "n_threads",
}


def _classifier_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """From a command's arguments to the parameters of `SubtypeClassifier` that were set."""
    if given.get("sets") and given.get("max_genes"):
        raise ValueError("--max-genes applies without --sets, whose genes are the panel")
    return {ours: given[name] for name, ours in _PARAMETERS.items() if given.get(name) is not None}


def train(
    expression: options.ExpressionFiles,
    label: Labels,
    output: ModelFile,
    samples: options.Samples = None,
    cohort: options.Cohort = None,
    sets: PanelSets = None,
    where: options.Where = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    layout: options.Layout = None,
    max_genes: MaxGenes = None,
    submodels: Submodels = None,
    impute: Impute = None,
    max_missing: MaxMissing = None,
    seed: Seed = None,
    threads: options.Threads = None,
) -> None:
    """Train a model that calls one sample's subtype.

    With --cohort, its probabilities hold in a new cohort, and it can be localized.
    """
    given = dict(locals())
    settings = _classifier_settings(given)
    from setwise.workflows import subtypes

    with _writing_model(given, output):
        dataset, gene_sets = subtypes.load_samples(expression, sets, **options.reading(given))
        subtypes.train(dataset, gene_sets, label, cohort, settings).save(output)


def localize(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="From setwise train --cohort.")],
    expression: options.ExpressionFiles,
    output: ModelFile,
    samples: options.Samples = None,
    where: options.Where = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
) -> None:
    """Fit a model to your laboratory with unlabelled samples: 5 at least, best 20."""
    given = dict(locals())
    from setwise.subtypes.model_file import load_model
    from setwise.workflows import subtypes

    with _writing_model(given, output):
        saved = load_model(model)
        dataset, _ = subtypes.load_samples(expression, panel=saved.panel_, **options.reading(given))
        subtypes.localize(saved, dataset.to_frame()).save(output)


@contextmanager
def _writing_model(given: Mapping[str, Any], output: str) -> Iterator[None]:
    from setwise.cli.outputs import STANDARD_OUTPUT, Run
    from setwise.io.archive import check_archive_name

    if output in STANDARD_OUTPUT:
        raise ValueError("a model needs a file; name it, say, model.json.gz")
    check_archive_name(output)
    with Run(given, [output]).working():
        yield
    note(f"wrote {output}")


def predict(
    expression: options.ExpressionFiles,
    model: Annotated[str, MODEL],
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
            "In place of the calls, say which ten features weighed most in this sample's.",
            metavar="SAMPLE",
        ),
    ] = None,
    report: options.ReportFile = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    layout: options.Layout = None,
    samples: options.Samples = None,
    where: options.Where = None,
    max_missing: MaxMissing = None,
    threads: options.Threads = None,
) -> None:
    """Call each sample's subtype from its own values alone."""
    given = dict(locals())
    settings = _classifier_settings(given)
    from setwise.cli.outputs import STANDARD_OUTPUT, Run
    from setwise.io.atomic import write_atomically
    from setwise.io.results import check_table_name, table_content, table_lines
    from setwise.subtypes.model_file import load_model, load_trained
    from setwise.workflows import subtypes

    if not (is_printed := output in STANDARD_OUTPUT):
        check_table_name(output)
    run = Run(given, [] if is_printed else [output])
    with run.working():
        # Only a report, which lists the settings of training, waits for scikit-learn.
        classifier = load_model(model).set_params(**settings) if report else None
        trained = classifier or load_trained(model, **settings)
        panel = classifier.panel_ if classifier else trained.panel
        dataset, _ = subtypes.load_samples(expression, panel=panel, **options.reading(given))
        values = dataset.to_frame()
        if explain is None:
            table = subtypes.call(trained, values).reset_index()
        else:
            table, values = subtypes.explain(trained, values, explain), values.loc[[explain]]
            table = table.reset_index()
    files = {} if is_printed else {output: table_content(output, table)}
    write_atomically(files | run.page(classifier, values=values))
    if run.outputs:
        note(f"wrote {format_list(run.outputs)}")
    if is_printed:
        print_result(table_lines(table))


def evaluate(
    expression: options.ExpressionFiles,
    label: Labels,
    output: options.Folder,
    samples: options.Samples = None,
    model: Annotated[str | None, MODEL] = None,
    cohort: options.Cohort = None,
    leave_cohorts_out: Annotated[
        bool,
        option("--leave-cohorts-out", "Call each cohort with a model trained on the others."),
    ] = False,
    local: Annotated[
        int | None,
        option(
            "--local", "Localize on N other samples of each sample's cohort.", metavar="N", min=5
        ),
    ] = None,
    report: options.ReportFile = None,
    sets: PanelSets = None,
    where: options.Where = None,
    genes: options.Genes = None,
    species: options.Species = None,
    orthologs: options.Orthologs = False,
    ignore_case: options.IgnoreCase = False,
    layer: options.Layer = None,
    layout: options.Layout = None,
    max_genes: MaxGenes = None,
    submodels: Submodels = None,
    impute: Impute = None,
    max_missing: MaxMissing = None,
    seed: Seed = None,
    threads: options.Threads = None,
) -> None:
    """Measure a model on labelled samples that it did not train on.

    Without --model, one is trained on 70% of the samples and measured on the rest.
    """
    given = dict(locals())
    if model and (leave_cohorts_out or sets or max_genes or submodels or impute):
        raise typer.BadParameter(
            "the model is trained already, so --leave-cohorts-out, --sets, --max-genes, "
            "--submodels and --impute do not apply",
            param_hint="--model",
        )
    if leave_cohorts_out and cohort is None:
        raise typer.BadParameter("it needs --cohort", param_hint="--leave-cohorts-out")
    if local and not (model or leave_cohorts_out):
        raise typer.BadParameter("it needs --model or --leave-cohorts-out", param_hint="--local")

    settings = _classifier_settings(given)
    from setwise.cli.outputs import ResultFolder, collections_record
    from setwise.subtypes.model_file import load_model
    from setwise.workflows import subtypes

    folder = ResultFolder(output, given)
    with folder.working():
        saved = load_model(model).set_params(**settings) if model else None
        panel = saved.panel_ if saved else None
        loaded = subtypes.load_samples(expression, sets, panel, **options.reading(given))
        assessment = subtypes.assess(
            *loaded, label, cohort, saved, leave_cohorts_out, settings, local
        )
    used = collections_record(saved.model_ if saved else loaded[1])
    _add_assessment(
        folder,
        assessment,
        {"label": label, "cohort": cohort, "local": local, "where": where, **used},
    )
    folder.write()


def _add_assessment(
    folder: "ResultFolder", assessment: "Assessment", asked: Mapping[str, Any]
) -> None:
    from setwise.io.results import png, table_lines
    from setwise.report.figures import evaluation_figures as figures

    evaluation, by_missing = assessment.evaluation, assessment.by_missing
    tables = {
        "metrics.tsv": evaluation.metrics,
        "calls.tsv": evaluation.to_frame(),
        "confusion.tsv": evaluation.confusion,
        "by-class.tsv": evaluation.by_class,
        "by-cohort.tsv": evaluation.by_cohort,
        "missing-genes.tsv": by_missing,
    }
    files: dict[str, Any] = {
        name: table_lines(table.reset_index())
        for name, table in tables.items()
        if table is not None
    }
    files["confusion.png"] = png(figures.plot_confusion(evaluation))
    files["roc.png"] = png(figures.plot_roc(evaluation))
    files["calibration.png"] = png(figures.plot_calibration(evaluation))
    if by_missing is not None:
        files["missing-genes.png"] = png(figures.plot_missing_genes(by_missing))
    settings = assessment.model.get_params()
    del settings["gene_sets"]
    record = {**asked, "called_by": assessment.called_by, "settings": settings}
    findings = [
        f"{counted(len(evaluation.calls), 'sample')} called by {assessment.called_by}, "
        "with 95% intervals; a sample without a call counts as wrong",
        *(
            f"  {metric:18} {figures.interval_text(*row)}"
            for metric, row in evaluation.metrics.iterrows()
        ),
    ]
    folder.add("", files, record, findings)
    folder.add_page(assessment, settings=settings)
