"""Exact, fast answers per sample from expression data and gene sets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `setwise --help` does not wait for numba and pandas.
_HOMES = {
    "SubtypeClassifier": "subtypes.classifier",
    "TSPFeatures": "subtypes.features",
    "save_model": "io.model_file",
    "load_model": "io.model_file",
    "goseq": "projection.enrichment",
    "gsepd": "projection.pipeline",
    "gsepd_pairs": "projection.pipeline",
    "GsepdResult": "projection.findings",
    "project": "projection.project",
    "Projection": "projection.result",
    "plot_pathway_scores": "report.pathway_heatmap",
    "plot_projection": "report.projection_heatmap",
    "plot_set_projection": "report.set_projection",
    "plot_set_genes": "report.set_genes",
    "plot_volcano": "report.volcano",
    "plot_set_scores": "report.set_scores",
    "read_cube": "io.h5ad",
    "write_cube": "io.h5ad",
    "read_samples": "io.sample_table",
    "Cube": "data.cube",
    "LinearFit": "stats.linear_model",
    "fit_linear_model": "stats.linear_model",
    "limma_voom": "stats.voom",
    "GeneSets": "data.gene_sets",
    "PathwayScores": "scores.result",
    "combined_z_scores": "scores.z_scores",
    "filter_by_expression": "stats.normalization",
    "gsva": "scores.gsva",
    "log_cpm": "stats.normalization",
    "plage": "scores.plage",
    "read_expression": "io.expression",
    "read_annotated_expression": "io.expression",
    "AnnotatedExpression": "io.annotated",
    "read_gene_lengths": "io.gene_lengths",
    "read_go": "io.go",
    "read_gmt": "io.gmt",
    "ssgsea": "scores.ssgsea",
    "tmm_factors": "stats.normalization",
    "write_gmt": "io.gmt",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from setwise.data.cube import Cube as Cube
    from setwise.data.gene_sets import GeneSets as GeneSets
    from setwise.io.annotated import AnnotatedExpression as AnnotatedExpression
    from setwise.io.expression import read_annotated_expression as read_annotated_expression
    from setwise.io.expression import read_expression as read_expression
    from setwise.io.gene_lengths import read_gene_lengths as read_gene_lengths
    from setwise.io.gmt import read_gmt as read_gmt
    from setwise.io.gmt import write_gmt as write_gmt
    from setwise.io.go import read_go as read_go
    from setwise.io.h5ad import read_cube as read_cube
    from setwise.io.h5ad import write_cube as write_cube
    from setwise.io.model_file import load_model as load_model
    from setwise.io.model_file import save_model as save_model
    from setwise.io.sample_table import read_samples as read_samples
    from setwise.projection.enrichment import goseq as goseq
    from setwise.projection.findings import GsepdResult as GsepdResult
    from setwise.projection.pipeline import gsepd as gsepd
    from setwise.projection.pipeline import gsepd_pairs as gsepd_pairs
    from setwise.projection.project import project as project
    from setwise.projection.result import Projection as Projection
    from setwise.report.pathway_heatmap import plot_pathway_scores as plot_pathway_scores
    from setwise.report.projection_heatmap import plot_projection as plot_projection
    from setwise.report.set_genes import plot_set_genes as plot_set_genes
    from setwise.report.set_projection import plot_set_projection as plot_set_projection
    from setwise.report.set_scores import plot_set_scores as plot_set_scores
    from setwise.report.volcano import plot_volcano as plot_volcano
    from setwise.scores.gsva import gsva as gsva
    from setwise.scores.plage import plage as plage
    from setwise.scores.result import PathwayScores as PathwayScores
    from setwise.scores.ssgsea import ssgsea as ssgsea
    from setwise.scores.z_scores import combined_z_scores as combined_z_scores
    from setwise.stats.linear_model import LinearFit as LinearFit
    from setwise.stats.linear_model import fit_linear_model as fit_linear_model
    from setwise.stats.normalization import filter_by_expression as filter_by_expression
    from setwise.stats.normalization import log_cpm as log_cpm
    from setwise.stats.normalization import tmm_factors as tmm_factors
    from setwise.stats.voom import limma_voom as limma_voom
    from setwise.subtypes.classifier import SubtypeClassifier as SubtypeClassifier
    from setwise.subtypes.features import TSPFeatures as TSPFeatures


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'setwise' has no attribute {name!r}")
    return getattr(import_module(f"setwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
