"""Options that the subtype commands share. Nothing slow may be imported here."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from setwise.cli.options import option

Labels = Annotated[
    str, option("--label", "The sample column that holds the subtypes.", metavar="COLUMN")
]
Cohort = Annotated[
    str | None, option("--cohort", "The sample column that holds the cohorts.", metavar="COLUMN")
]
Where = Annotated[
    tuple[str, str] | None,
    option("--where", "Use only the samples with this level.", metavar="COLUMN LEVEL"),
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


def classifier_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """From a command's arguments to the parameters of `SubtypeClassifier` that were set."""
    if given.get("sets") and given.get("max_genes"):
        raise ValueError("--max-genes applies without --sets, whose genes are the panel")
    return {ours: given[name] for name, ours in _PARAMETERS.items() if given.get(name) is not None}
