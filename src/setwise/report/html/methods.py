"""The sentences of the methods paragraph, with their citations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from setwise.data.gene_sets import GeneSets
from setwise.report.findings import is_specific
from setwise.scores.method_table import METHODS

if TYPE_CHECKING:
    from setwise.scores.result import PathwayScores
    from setwise.workflows.comparison import Comparison

_TRANSFORMS = {
    "log_cpm": "Counts were turned into log-CPM with TMM factors (Robinson and Oshlack 2010, "
    "doi:10.1186/gb-2010-11-3-r25).",
    "log_cp10k": "Each cell's counts were scaled to a total of 10,000 and transformed as "
    "ln(x + 1).",
    "log2": "Values were transformed as log2(x + 1).",
    "log2_intensities": "Intensities were transformed as log2(x), with 0 taken as missing.",
}
_TRENDS = {"size": "sizes", "mean": "mean scores"}
_GENE_TESTS = {
    "voom": "voom (Law et al. 2014) and moderated t tests (Smyth 2004)",
    "limma": "moderated t tests with a trend over their means (Smyth 2004; Law et al. 2014)",
    "pydeseq2": "PyDESeq2",
}


def _preparation(settings: Mapping[str, Any]) -> list[str]:
    sentences = []
    if settings.get("expression_filter"):
        sentences.append(
            "Genes with too few counts were removed (Chen, Lun and Smyth 2016, "
            "doi:10.12688/f1000research.8987.2)."
        )
    if transform := _TRANSFORMS.get(settings.get("values", "")):
        sentences.append(transform)
    return sentences


def collection_methods(sets: GeneSets) -> list[str]:
    sentences = []
    for edition in sets.collections:
        species = f"for {edition.species}"
        if edition.through_orthologs:
            species = f"carried from human to {edition.species} through one-to-one orthologs"
        sentences.append(
            f"Gene sets came from {edition.title}, {species}, release {edition.release} "
            f"({edition.citation})."
        )
    return sentences


def scoring_methods(scores: "PathwayScores") -> list[str]:
    method = METHODS[scores.method].citation if scores.method in METHODS else scores.method
    return [
        *_preparation(scores.settings),
        *collection_methods(scores.gene_sets),
        f"Each set was scored in each {scores.noun} by {method}.",
    ]


def testing_methods(test: pd.DataFrame, comparison: "Comparison | None") -> list[str]:
    sentences = [
        "A linear model was fitted to each set's scores, and tested by a moderated "
        f"{'F' if 'F' in test else 't'} statistic (Smyth 2004)."
    ]
    if comparison is not None:
        if trend := _TRENDS.get(comparison.settings["trend"]):
            sentences.append(f"The prior variance followed a trend over the sets' {trend}.")
        if (correlation := getattr(comparison.fit, "correlation", None)) is not None:
            sentences.append(
                "Repeated samples of one subject were taken as correlated, as in limma's "
                f"duplicateCorrelation; the sets' consensus correlation was {correlation:.2f}."
            )
    if is_specific(test):
        sentences.append(
            "Each set's effect was also compared with those of random sets of its size, scored and "
            "fitted alike (the specific z). Its specific p-value is the larger of the two tests' "
            "p-values, so a set is called only if it differs, and by more than random sets do."
        )
    sentences.append(
        "P-values were adjusted over the sets by the method of Benjamini and Hochberg."
    )
    if "theme" in test:
        sentences.append(
            "From the most significant down, a called set joined the theme of a better set if they "
            "shared more than half of the smaller one's genes."
        )
    if "leading_genes" in test:
        sentences.append(
            "Genes were tested in the same design; a set's leading genes are its most significant"
            f"{' that move with it' * ('effect' in test)}."
        )
    return sentences


def pipeline_methods(settings: Mapping[str, Any]) -> list[str]:
    tester = _GENE_TESTS.get(settings["differential"], "a table that was supplied")
    correction = "with" if settings["length_corrected"] else "without"
    return [
        *_preparation(settings),
        f"Genes were called differential by {tester}, at an adjusted p up to "
        f"{settings['max_p']:g} and a log2 fold change of at least {settings['min_effect']:g}.",
        f"Sets were tested for enrichment in those genes as in GOseq, {correction} a correction "
        f"for gene length, and kept at an adjusted p up to {settings['max_enrichment_p']:g}.",
    ]


def projection_methods() -> list[str]:
    return [
        "As in GSEPD (the R package rgsepd), each sample was projected on the axis between the two "
        "classes' centroids, over a set's standardised genes. Alpha is its place along the axis, "
        "from 0 at the reference to 1 at the test class, and beta its distance from the axis.",
        "Held-out alpha uses centroids that leave the sample out.",
        "The V-measure compares an unsupervised two-means clustering with the classes; its exact "
        "permutation p-value was adjusted by the method of Benjamini and Hochberg.",
    ]


def classifier_methods() -> list[str]:
    return [
        "Each sample was called from its own ranking of a panel of genes, by the method of "
        "GSClassifier (Huang et al. 2023): an ensemble of XGBoost models on gene pairs, binned "
        "expression and set differences, with calibrated probabilities."
    ]


def evaluation_methods() -> list[str]:
    return [
        "The calls were compared with the labels; a sample without a call counts as wrong.",
        "The 95% intervals take the samples as independent. They are Wilson's for shares, combined "
        "from the recalls' Wilson intervals for balanced accuracy, and from a stratified bootstrap "
        "for the AUC.",
    ]
