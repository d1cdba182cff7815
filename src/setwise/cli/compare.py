"""`setwise compare`."""

from typing import Annotated, Literal

from setwise.cli import options
from setwise.cli.display import listening, showing_progress
from setwise.cli.methods import scorer
from setwise.cli.options import option


def compare(
    expression: options.ExpressionFiles,
    sets: options.Sets,
    contrast: options.Contrast,
    output: options.Folder,
    samples: options.Samples = None,
    design: options.Design = None,
    group: Annotated[
        list[str] | None,
        option("--group", "Only this group of a cube; may repeat.  [default: all]", metavar="NAME"),
    ] = None,
    trend: Annotated[
        Literal["none", "size", "mean"],
        option("--trend", "Let the prior variance follow the sets' size or mean score."),
    ] = "none",
    top: Annotated[int, option("--top", "How many sets the heatmap shows.", min=1)] = 30,
    method: options.Method = "gsva",
    genes: options.Genes = None,
    ignore_case: options.IgnoreCase = False,
    values: options.Values = "auto",
    min_cells: options.MinCells = None,
    min_size: options.MinSize = 1,
    max_size: options.MaxSize = None,
    kernel: options.Kernel = None,
    min_samples_without_kernel: options.MinSamplesWithoutKernel = None,
    exponent: options.Exponent = None,
    score_type: options.ScoreType = None,
    normalize: options.Normalize = None,
    threads: options.Threads = None,
) -> None:
    """Score gene sets, test which differ between two conditions, and draw them."""
    from setwise.cli.comparison import Question, compare_groups, write_comparisons
    from setwise.cli.inputs import load_inputs
    from setwise.io.result_folder import check_folder

    compute = scorer(method, locals())
    files = {"expression": expression, "sets": sets, "genes": genes, "samples": samples}
    sources = [*expression, *sets, *filter(None, (genes, samples))]
    check_folder(output, sources)
    question = Question(design or f"~ `{contrast[0]}`", contrast, trend)
    messages: list[str] = []
    with listening(messages.append), showing_progress("Preparing"):
        inputs = load_inputs(expression, sets, genes, values, ignore_case, samples)
        comparisons = compare_groups(inputs, compute, question, group, min_cells)
    record = {"ignore_case": ignore_case, "inputs": files, "messages": messages}
    write_comparisons(comparisons, question, output, top, record, sources)
