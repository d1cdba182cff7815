"""The work of `setwise project`: its further inputs, and its files."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

import setwise
from setwise.cli.inputs import Inputs
from setwise.cli.outputs import ResultFolder, left_out
from setwise.data.cube import Cube
from setwise.io.atomic import Content
from setwise.io.figures import png
from setwise.io.result_folder import folder_names
from setwise.io.results import table_lines, tsv_lines
from setwise.projection.differential import read_differential
from setwise.projection.result import MATRICES, GsepdResult
from setwise.stats.covariates import with_factors
from setwise.workflows.gsepd import TESTS, gsepd_pairs

_SETS_LISTED = 10


def project_inputs(
    inputs: Inputs,
    factor: str,
    pairs: Sequence[tuple[str, str]] | None,
    design: str | None,
    differential: str,
    lengths: str | None,
    **options: Any,
) -> dict[tuple[Any, Any], GsepdResult]:
    inputs.refuse_cells()
    if not isinstance(inputs.data, Cube):
        raise ValueError(
            "the pipeline starts from counts, and these values are not whole numbers; use --values "
            "counts for estimated counts, or setwise.project in Python for log values"
        )
    design = design or f"~ `{factor}`"
    test: str | pd.DataFrame = differential
    if differential not in TESTS:
        test = inputs.renamed(read_differential(differential, inputs.all_gene_ids))
    covariate = inputs.lengths
    if lengths is not None:
        covariate = inputs.renamed(
            setwise.read_gene_lengths(lengths, known_ids=inputs.all_gene_ids)
        )
    return gsepd_pairs(
        inputs.data,
        inputs.gene_sets,
        factor,
        pairs,
        samples=with_factors(inputs.samples, design, factor),
        design=design,
        differential=test,
        lengths=covariate,
        expression_filter=not inputs.is_as_is,
        **options,
    )


def add_projections(
    folder: ResultFolder,
    results: Mapping[tuple[Any, Any], GsepdResult],
    top: int,
    details: int,
    is_nested: bool,
) -> None:
    names = folder_names(f"{level}-vs-{reference}" for level, reference in results)
    for name, result in zip(names, results.values(), strict=True):
        record = {
            "method": "gsepd",
            "tested": result.contrast,
            "settings": result.settings,
            "outlier_thresholds": result.projection.outlier_thresholds,
            "smallest_p_value": result.projection.smallest_p_value,
            "left_out": left_out(result.projection),
            "advice": result.advice,
        }
        files = _tables(result) | _figures(result, top, details)
        folder.add(f"{name}/" if is_nested else "", files, record, _findings(result))


def _tables(result: GsepdResult) -> dict[str, Content]:
    projection = result.projection
    by_p = result.enrichment.filter(regex="^p_").min(axis=1).sort_values(kind="stable").index
    tables = {
        "ranking": result.ranking,
        "genes": result.genes.sort_values(["adjusted_p_value", "p_value"]),
        "enrichment": result.enrichment.loc[by_p],
        "axis_shares": projection.axis_shares.set_index("gene_set"),
        "outliers": projection.outliers.T,
    }
    return {
        **{f"{name}.tsv": table_lines(table.reset_index()) for name, table in tables.items()},
        **{f"{name}.tsv": tsv_lines(getattr(projection, name).T) for name in MATRICES},
    }


def _figures(result: GsepdResult, top: int, details: int) -> dict[str, Content]:
    projection, ranking = result.projection, result.ranking
    drawable = ranking.index[ranking["same_genes_as"] == ""].drop(
        projection.undefined.index, "ignore"
    )
    if drawable.empty:
        return {}
    figures = {"alpha.png": png(setwise.plot_projection(projection, top=top))}
    for name, stem in zip(drawable[:details], folder_names(drawable[:details]), strict=True):
        figures[f"sets/{stem}.png"] = png(setwise.plot_set_projection(projection, name))
        figures[f"sets/{stem}.genes.png"] = png(setwise.plot_set_genes(projection, name))
    return figures


def _findings(result: GsepdResult) -> list[str]:
    best = result.ranking[result.ranking["same_genes_as"] == ""].head(_SETS_LISTED)
    rows = [
        f"  {row.v_measure:9.2f}  {row.adjusted_p_value:10.1e}  {row.held_out_accuracy:8.2f}  "
        f"{row.Index} {row.description}"
        for row in best.itertuples()
    ]
    heading = ["  V-measure  adjusted p  held out  set"] if rows else []
    return [result.summary(), *heading, *rows, *result.advice]
