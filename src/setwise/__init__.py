"""Exact, fast answers per sample from expression data and gene sets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `setwise --help` does not wait for numba and pandas.
_HOMES = {
    "Cube": "data.cube",
    "GeneSets": "data.gene_sets",
    "Layout": "data.layout",
    "AnnotatedExpression": "io.annotated",
    "read_annotated_expression": "io.expression",
    "read_expression": "io.expression",
    "read_gene_lengths": "io.gene_lengths",
    "load_gene_sets": "knowledge.collections",
    "read_gene_sets": "io.gene_sets",
    "read_gmt": "io.gmt",
    "write_gmt": "io.gmt",
    "read_go": "io.go",
    "read_samples": "io.sample_table",
    "read_cube": "io.stores",
    "write_cube": "io.stores",
    "goseq": "projection.enrichment",
    "AxisProjector": "projection.estimator",
    "Placement": "projection.estimator",
    "load_projector": "projection.estimator",
    "save_projector": "projection.estimator",
    "project": "projection.project",
    "GsepdResult": "projection.result",
    "Projection": "projection.result",
    "plot_embedding": "report.figures.embedding",
    "plot_calibration": "report.figures.evaluation_figures",
    "plot_confusion": "report.figures.evaluation_figures",
    "plot_missing_genes": "report.figures.evaluation_figures",
    "plot_roc": "report.figures.evaluation_figures",
    "plot_markers": "report.figures.marker_dots",
    "plot_pathway_scores": "report.figures.pathway_heatmap",
    "plot_projection": "report.figures.projection_heatmap",
    "plot_set_genes": "report.figures.set_genes",
    "plot_set_projection": "report.figures.set_projection",
    "plot_set_scores": "report.figures.set_scores",
    "plot_subtypes": "report.figures.subtype_heatmap",
    "plot_hazard_ratios": "report.figures.survival_figures",
    "plot_survival": "report.figures.survival_figures",
    "plot_themes": "report.figures.theme_dots",
    "plot_volcano": "report.figures.volcano",
    "plot_walk": "report.figures.walk_plot",
    "write_report": "report.html.write",
    "PathwayScorer": "scores.estimator",
    "gsva": "scores.methods.gsva",
    "plage": "scores.methods.plage",
    "module_scores": "scores.methods.module_scores",
    "singscore": "scores.methods.singscore",
    "ulm": "scores.methods.ulm",
    "aucell": "scores.methods.aucell",
    "ssgsea": "scores.methods.ssgsea",
    "ucell": "scores.methods.ucell",
    "combined_z_scores": "scores.methods.z_scores",
    "load_reference": "scores.reference_file",
    "save_reference": "scores.reference_file",
    "PathwayScores": "scores.result",
    "stream_scores": "scores.streaming",
    "Walk": "scores.walk",
    "LinearFit": "stats.linear_model",
    "filter_by_expression": "stats.normalization",
    "log_cpm": "stats.normalization",
    "tmm_factors": "stats.tmm",
    "SubtypeClassifier": "subtypes.classifier",
    "TSPFeatures": "subtypes.classifier",
    "Subtypes": "subtypes.discovery",
    "discover_subtypes": "subtypes.discovery",
    "accuracy_by_missing": "subtypes.evaluation",
    "cross_validate_cohorts": "subtypes.evaluation",
    "evaluate": "subtypes.evaluation",
    "split_samples": "subtypes.evaluation",
    "Evaluation": "subtypes.evaluation_result",
    "load_model": "subtypes.model_file",
    "save_model": "subtypes.model_file",
    "Check": "workflows.check",
    "check": "workflows.check",
    "Comparison": "workflows.comparison",
    "compare": "workflows.compare",
    "gsepd": "workflows.gsepd",
    "gsepd_pairs": "workflows.gsepd",
    "fit_linear_model": "workflows.linear_models",
    "limma_voom": "workflows.linear_models",
    "find_markers": "workflows.markers",
    "score": "workflows.score",
    "survival": "workflows.survival",
    "Survival": "workflows.survival_result",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from setwise.data.cube import Cube as Cube
    from setwise.data.gene_sets import GeneSets as GeneSets
    from setwise.data.layout import Layout as Layout
    from setwise.io.annotated import AnnotatedExpression as AnnotatedExpression
    from setwise.io.expression import read_annotated_expression as read_annotated_expression
    from setwise.io.expression import read_expression as read_expression
    from setwise.io.gene_lengths import read_gene_lengths as read_gene_lengths
    from setwise.io.gene_sets import read_gene_sets as read_gene_sets
    from setwise.io.gmt import read_gmt as read_gmt
    from setwise.io.gmt import write_gmt as write_gmt
    from setwise.io.go import read_go as read_go
    from setwise.io.sample_table import read_samples as read_samples
    from setwise.io.stores import read_cube as read_cube
    from setwise.io.stores import write_cube as write_cube
    from setwise.knowledge.collections import load_gene_sets as load_gene_sets
    from setwise.projection.enrichment import goseq as goseq
    from setwise.projection.estimator import AxisProjector as AxisProjector
    from setwise.projection.estimator import Placement as Placement
    from setwise.projection.estimator import load_projector as load_projector
    from setwise.projection.estimator import save_projector as save_projector
    from setwise.projection.project import project as project
    from setwise.projection.result import GsepdResult as GsepdResult
    from setwise.projection.result import Projection as Projection
    from setwise.report.figures.embedding import plot_embedding as plot_embedding
    from setwise.report.figures.evaluation_figures import plot_calibration as plot_calibration
    from setwise.report.figures.evaluation_figures import plot_confusion as plot_confusion
    from setwise.report.figures.evaluation_figures import plot_missing_genes as plot_missing_genes
    from setwise.report.figures.evaluation_figures import plot_roc as plot_roc
    from setwise.report.figures.marker_dots import plot_markers as plot_markers
    from setwise.report.figures.pathway_heatmap import plot_pathway_scores as plot_pathway_scores
    from setwise.report.figures.projection_heatmap import plot_projection as plot_projection
    from setwise.report.figures.set_genes import plot_set_genes as plot_set_genes
    from setwise.report.figures.set_projection import plot_set_projection as plot_set_projection
    from setwise.report.figures.set_scores import plot_set_scores as plot_set_scores
    from setwise.report.figures.subtype_heatmap import plot_subtypes as plot_subtypes
    from setwise.report.figures.survival_figures import plot_hazard_ratios as plot_hazard_ratios
    from setwise.report.figures.survival_figures import plot_survival as plot_survival
    from setwise.report.figures.theme_dots import plot_themes as plot_themes
    from setwise.report.figures.volcano import plot_volcano as plot_volcano
    from setwise.report.figures.walk_plot import plot_walk as plot_walk
    from setwise.report.html.write import write_report as write_report
    from setwise.scores.estimator import PathwayScorer as PathwayScorer
    from setwise.scores.methods.aucell import aucell as aucell
    from setwise.scores.methods.gsva import gsva as gsva
    from setwise.scores.methods.module_scores import module_scores as module_scores
    from setwise.scores.methods.plage import plage as plage
    from setwise.scores.methods.singscore import singscore as singscore
    from setwise.scores.methods.ssgsea import ssgsea as ssgsea
    from setwise.scores.methods.ucell import ucell as ucell
    from setwise.scores.methods.ulm import ulm as ulm
    from setwise.scores.methods.z_scores import combined_z_scores as combined_z_scores
    from setwise.scores.reference_file import load_reference as load_reference
    from setwise.scores.reference_file import save_reference as save_reference
    from setwise.scores.result import PathwayScores as PathwayScores
    from setwise.scores.streaming import stream_scores as stream_scores
    from setwise.scores.walk import Walk as Walk
    from setwise.stats.linear_model import LinearFit as LinearFit
    from setwise.stats.normalization import filter_by_expression as filter_by_expression
    from setwise.stats.normalization import log_cpm as log_cpm
    from setwise.stats.tmm import tmm_factors as tmm_factors
    from setwise.subtypes.classifier import SubtypeClassifier as SubtypeClassifier
    from setwise.subtypes.classifier import TSPFeatures as TSPFeatures
    from setwise.subtypes.discovery import Subtypes as Subtypes
    from setwise.subtypes.discovery import discover_subtypes as discover_subtypes
    from setwise.subtypes.evaluation import accuracy_by_missing as accuracy_by_missing
    from setwise.subtypes.evaluation import cross_validate_cohorts as cross_validate_cohorts
    from setwise.subtypes.evaluation import evaluate as evaluate
    from setwise.subtypes.evaluation import split_samples as split_samples
    from setwise.subtypes.evaluation_result import Evaluation as Evaluation
    from setwise.subtypes.model_file import load_model as load_model
    from setwise.subtypes.model_file import save_model as save_model
    from setwise.workflows.check import Check as Check
    from setwise.workflows.check import check as check
    from setwise.workflows.compare import compare as compare
    from setwise.workflows.comparison import Comparison as Comparison
    from setwise.workflows.gsepd import gsepd as gsepd
    from setwise.workflows.gsepd import gsepd_pairs as gsepd_pairs
    from setwise.workflows.linear_models import fit_linear_model as fit_linear_model
    from setwise.workflows.linear_models import limma_voom as limma_voom
    from setwise.workflows.markers import find_markers as find_markers
    from setwise.workflows.score import score as score
    from setwise.workflows.survival import survival as survival
    from setwise.workflows.survival_result import Survival as Survival


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'setwise' has no attribute {name!r}")
    return getattr(import_module(f"setwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
