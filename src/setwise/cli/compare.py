"""`setwise compare`."""

from typing import Annotated, Literal

from setwise.cli import options
from setwise.cli.display import listening, showing_progress
from setwise.cli.options import option


def compare(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    contrast: Annotated[tuple[str, str, str], options.CONTRAST],
    output: options.Folder,
    samples: options.Samples = None,
    design: options.Design = None,
    group: Annotated[
        list[str] | None,
        option("--group", "Only this group of a cube; may repeat.  [default: all]", metavar="NAME"),
    ] = None,
    at: Annotated[
        tuple[str, str] | None,
        option("--at", "With an interaction, test at this level.", metavar="FACTOR LEVEL"),
    ] = None,
    trend: Annotated[
        Literal["none", "size", "mean"],
        option("--trend", "Let the prior variance follow the sets' size or mean score."),
    ] = "none",
    top: options.Top = 30,
    report: options.ReportFile = None,
    method: options.Method = None,
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    layer: options.Layer = None,
    min_cells: options.MinCells = None,
    min_size: options.MinSize = 1,
    max_size: options.MaxSize = None,
    kernel: options.Kernel = None,
    min_samples_without_kernel: options.MinSamplesWithoutKernel = None,
    exponent: options.Exponent = None,
    score_type: options.ScoreType = None,
    normalize: options.Normalize = None,
    ties: options.Ties = None,
    max_rank: options.MaxRank = None,
    down_weight: options.DownWeight = None,
    absent_genes: options.AbsentGenes = None,
    center: options.Center = None,
    pair_sets: options.PairSets = None,
    threads: options.Threads = None,
) -> None:
    """Score gene sets, test which differ between two conditions, and draw them."""
    from setwise.cli.comparison import Question, add_comparisons, compare_groups
    from setwise.cli.inputs import load_inputs
    from setwise.cli.methods import Method
    from setwise.cli.outputs import ResultFolder

    chosen = Method.among(locals())
    files = {"expression": expression, "sets": sets, "genes": genes, "samples": samples}
    folder = ResultFolder(output, files, ignore_case, report)
    question = Question(design or f"~ `{contrast[0]}`", contrast, trend, dict([at] if at else []))
    with listening(folder.messages.append), showing_progress("Preparing"):
        inputs = load_inputs(expression, sets, genes, values, ignore_case, samples, layer)
        comparisons = compare_groups(inputs, chosen, question, group, min_cells)
    add_comparisons(folder, comparisons, question, top)
    folder.add_page(
        {name: comparison.shareable_scores() for name, comparison in comparisons.items()},
        test={name: comparison.test for name, comparison in comparisons.items()},
        settings=vars(question),
    )
    folder.write()
