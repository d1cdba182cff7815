"""The sentences of the methods paragraph: what this run did, with its numbers and citations."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import setwise
from setwise.data.gene_sets import Edition, GeneSets
from setwise.messages import counted
from setwise.report.findings import contrast_of, is_specific, tested_factor
from setwise.report.wording import in_a_row, level_name, tally
from setwise.scores.method_table import METHODS
from setwise.workflows.comparison import FALSE_DISCOVERY_RATE

if TYPE_CHECKING:
    from setwise.projection.result import GsepdResult, Projection
    from setwise.scores.result import PathwayScores
    from setwise.subtypes.classifier import SubtypeClassifier
    from setwise.subtypes.evaluation_result import Evaluation
    from setwise.workflows.comparison import Comparison
    from setwise.workflows.subtypes import Assessment

_TRANSFORMS = {
    "log_cpm": "Counts were turned into log-CPM with TMM factors (Robinson and Oshlack 2010, "
    "doi:10.1186/gb-2010-11-3-r25).",
    "counts": "Counts were used without normalisation.",
    "log_cp10k": "Each cell's counts were scaled to a total of 10,000 and transformed as "
    "ln(x + 1).",
    "log2": "Values were transformed as log2(x + 1).",
    "log2_intensities": "Intensities were transformed as log2(x), with 0 taken as missing.",
}
# By the expression filter's rule: the samples in which a gene needs about 10 counts.
FILTER_SAMPLES = {
    "design": "as many samples as the design's smallest group has",
    "tenth": "a tenth of the samples, and at least two",
    "edger": "all samples, or most of a large cohort",
}
_MERGES = {"max": "maximum"}
_KERNELS = {"gaussian": "a Gaussian kernel", "poisson": "a Poisson kernel", "none": "no kernel"}
_TRENDS = {"size": "sizes", "mean": "mean scores"}
_GENE_TESTS = {
    "voom": "voom (Law et al. 2014) and moderated t tests (Smyth 2004)",
    "limma": "moderated t tests with a trend over their means (Smyth 2004; Law et al. 2014)",
    "pydeseq2": "PyDESeq2 (Muzellec et al. 2023)",
}
_IMPUTATIONS = {
    "regression": "estimated by regression on the other genes' ranks",
    "tree": "estimated by trees from the other genes",
    "uniform": "drawn uniformly between the sample's extremes",
    "none": "left missing",
}
_SETS_NAMED = 5
_ADJUSTED = "by the method of Benjamini and Hochberg (1995)"


def software() -> str:
    return f"The analysis was done with setwise {setwise.__version__}."


def _preparation(result: "PathwayScores | Projection", values: str | None) -> list[str]:
    settings, sentences = result.settings, []
    if (group := settings.get("group", "bulk")) != "bulk":
        cells = "cells" if group == "all" else f"cells labelled {group}"
        sentences.append(f"The counts of each sample's {cells} were summed.")
    if n_samples := len(result.left_out_samples):
        sentences.append(f"The analysis left out {counted(n_samples, 'sample')}.")
    if how := settings.get("merge_genes"):
        sentences.append(f"Rows of the same gene were merged by their {_MERGES.get(how, how)}.")
    if rule := settings.get("expression_filter"):
        n_genes = (result.left_out_genes["reason"] == "low expression").sum()
        sentences.append(
            f"Genes were kept if they had about 10 counts in "
            f"{FILTER_SAMPLES.get(rule, 'enough samples')} (Chen, Lun and Smyth 2016, "
            f"doi:10.12688/f1000research.8987.2), which removed {n_genes:,}."
        )
    return [*sentences, _TRANSFORMS.get(values or "", "Values were used as supplied.")]


def _editions(editions: Iterable[Edition]) -> list[str]:
    sentences = []
    for edition in editions:
        species = f"for {edition.species}"
        if edition.through_orthologs:
            species = f"carried from human to {edition.species} through one-to-one orthologs"
        sentences.append(
            f"Gene sets came from {edition.title}, {species}, release {edition.release} "
            f"({edition.citation})."
        )
    return sentences


def _collections(sets: GeneSets) -> list[str]:
    sentences = _editions(sets.collections)
    if not sentences and sets.source:
        sentences.append(f"Gene sets came from {Path(sets.source).name}.")
    elif sentences and (n_own := len(sets) - len(sets.editions)):
        sentences.append(f"To these were added {counted(n_own, 'custom set')}.")
    return sentences


def _sets_and_sizes(sets: GeneSets) -> str:
    least, most = sets.sizes.min(), sets.sizes.max()
    lower = f"{least:,} to " if least < most else ""
    return f"{counted(len(sets), 'set')} ({lower}{counted(most, 'gene')} in the data)"


def _method_with_options(scores: "PathwayScores") -> str:
    """Name the options that differ from the defaults, and so also what "auto" chose."""
    if scores.method not in METHODS:
        return scores.method
    method, settings = METHODS[scores.method], scores.settings
    options = [
        _KERNELS[settings[name]] if name == "kernel" else f"{name} set to {settings[name]}"
        for name, default in method.defaults().items()
        if settings.get(name, default) != default
    ]
    return method.citation + (f", with {in_a_row(options)}" if options else "")


def scoring_methods(scores: "PathwayScores") -> list[str]:
    settings = scores.settings
    sentences = [
        software(),
        *_preparation(scores, settings.get("values")),
        *_collections(scores.gene_sets),
        f"Scores of {_sets_and_sizes(scores.gene_sets)} were computed in "
        f"{counted(len(scores.samples), scores.noun)} by {_method_with_options(scores)}.",
    ]
    if settings.get("pair_sets") and scores.gene_sets.weights is not None:
        sentences.append("Where a set had an up and a down list, they were one signature.")
    if n_reference := settings.get("reference_samples"):
        blurred = ", stored with added noise" * bool(settings.get("reference_blurred"))
        sentences.append(
            f"Each {scores.noun} was scored by itself against a reference cohort of "
            f"{n_reference:,}{blurred}, which also fixed the genes and any normalisation."
        )
    return sentences


def _model(test: pd.DataFrame, comparison: "Comparison | None") -> list[str]:
    design = "" if comparison is None else f" with the design {comparison.settings['design']}"
    tested = f"The contrast ({contrast_of(test)})" if contrast_of(test) else "It"
    sentences = [
        f"A linear model{design} was fitted to each set's scores.",
        f"{tested} was tested by a moderated {'F' if 'F' in test else 'two-sided t'} statistic "
        "(Smyth 2004).",
    ]
    if comparison is None:
        return sentences
    fit, factor = comparison.fit, tested_factor(test)
    if factor and fit.samples[factor].dtype == "category":
        sentences.insert(1, f"By {factor}, the samples were {tally(fit.samples[factor])}.")
    if trend := _TRENDS.get(comparison.settings["trend"]):
        sentences.append(f"The prior variance followed a trend over the sets' {trend}.")
    if fit.correlation is not None:
        sentences.append(
            "Repeated samples of one subject were taken as correlated (Smyth, Michaud and Scott "
            f"2005); the sets' consensus correlation was {fit.correlation:.2f}."
        )
    return sentences


def testing_methods(test: pd.DataFrame, comparison: "Comparison | None") -> list[str]:
    sentences = _model(test, comparison)
    if is_specific(test):
        seed = "" if comparison is None else f" (seed {comparison.settings['seed']})"
        sentences.append(
            f"Each set's effect was also compared with those of random sets of its size{seed}, "
            "scored and fitted alike. Its specific p-value is the larger of the two tests' "
            "p-values, so a set is called only if it differs, and by more than random sets do."
        )
    sentences.append(
        f"P-values were adjusted over {counted(test['p_value'].count(), 'set')} {_ADJUSTED}, and "
        f"sets were called at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
    )
    if "theme" in test:
        sentences.append(
            "From the most significant down, a called set joined the theme of a better set if they "
            "shared more than half of the smaller one's genes."
        )
    if "leading_genes" in test:
        how = ""
        if comparison is not None:
            are_counts = comparison.scores.settings.get("values") in ("log_cpm", "counts")
            how = ", with voom's weights" if are_counts else ", with a trend over their means"
            how += " (Law et al. 2014)"
        sentences.append(
            f"Genes were tested in the same design{how}; a set's leading genes are its most "
            f"significant{' that move with it' * ('effect' in test)}."
        )
    return sentences


def _selection(pipeline: "GsepdResult") -> list[str]:
    settings = pipeline.settings
    test = "in a table that was supplied"
    if tester := _GENE_TESTS.get(settings["differential"]):
        test = f"by {tester}, in the design {settings['design']}"
    correction = "with" if settings["length_corrected"] else "without"
    most = settings["max_size"]
    sizes = f"{settings['min_size']:,} " + ("or more" if most is None else f"to {most:,}")
    return [
        f"The contrast ({pipeline.contrast}) was tested for "
        f"{counted(pipeline.genes['call'].count(), 'gene')} {test}.",
        f"Genes were called differential at an adjusted p up to {settings['max_p']:g} and an "
        f"absolute log2 fold change of at least {settings['min_effect']:g}.",
        f"Enrichment in the up, the down and all differential genes was tested for "
        f"{counted(len(pipeline.enrichment), 'set')} as in GOseq (Young et al. 2010), {correction} "
        "a correction for gene length.",
        f"Sets of {sizes} genes were kept at an adjusted p up to "
        f"{settings['max_enrichment_p']:g} in any of the three lists.",
    ]


def projection_methods(projection: "Projection", pipeline: "GsepdResult | None") -> list[str]:
    settings, sets = projection.settings, projection.gene_sets
    # Only counts come in groups, and they are always projected as log-CPM.
    values = "log_cpm" if "group" in settings else settings.get("values")
    sentences = [software(), *_preparation(projection, values), *_collections(sets)]
    sentences += _selection(pipeline) if pipeline else []
    if not len(sets):
        return [*sentences, "No set remained to be projected."]
    reference, test = (
        f"{level_name(end)} (n = {projection.is_in(end).sum():,})"
        for end in (projection.reference, projection.test)
    )
    family = f"over all {counted(pipeline.n_eligible, 'set')} of eligible size " if pipeline else ""
    return [
        *sentences,
        f"For {_sets_and_sizes(sets)}, {len(projection.samples):,} samples were projected "
        f"on the axis from the centroid of {reference} to that of {test}, over the set's "
        "standardised genes, as in GSEPD (Stamm et al. 2019).",
        "Alpha is a sample's place along the axis, from 0 to 1 between the centroids, and beta its "
        "distance from the axis; held-out alpha uses centroids that leave the sample out.",
        "In a set of k genes, a sample was called like neither class if its distance from the "
        "segment between the centroids exceeded both 2 + 2/k times the classes' median distance "
        "from their centroids and a quarter of the segment's length.",
        "An unsupervised two-means clustering of the samples, over the set's genes with a variance "
        f"above {settings['min_variance']:g}, was compared with the two classes by the "
        "V-measure (Rosenberg and Hirschberg 2007), whose exact permutation p-value was "
        f"adjusted {family}{_ADJUSTED}.",
    ]


def trained_on(classifier: "SubtypeClassifier") -> list[str]:
    model = classifier.model_
    names, samples = list(map(level_name, classifier.classes_.tolist())), "samples"
    if sizes := model.class_sizes:
        names = [f"{name} (n = {size:,})" for name, size in zip(names, sizes, strict=True)]
        samples = counted(sum(sizes), "sample")
    cohorts = " from several cohorts" if model.localizer else ""
    sets = model.ensemble.features.gene_sets
    source = f", from the sets {in_a_row(map(str, sets), _SETS_NAMED)}" if sets else ""
    sentences = [
        f"The model was trained on {samples}{cohorts}, labelled {in_a_row(names)}.",
        f"It reads a panel of {counted(len(model.panel), 'gene')}{source}.",
    ]
    if model.laboratory:
        sentences.append(
            f"It was fitted to the laboratory with {model.laboratory.n_samples:,} unlabelled "
            "samples, so it also reads each gene's distance from their mean."
        )
    return sentences


def _unlearned(classifier: "SubtypeClassifier") -> list[str]:
    from setwise.subtypes.model import FEWEST_TO_LEARN

    if all(size >= FEWEST_TO_LEARN for size in classifier.model_.class_sizes or ()):
        return []
    return [
        f"A sample most like a class with under {FEWEST_TO_LEARN} training samples got no call."
    ]


def classifier_methods(classifier: "SubtypeClassifier | None") -> list[str]:
    """The classifier may be unknown, or may only have lent its options."""
    size = "" if classifier is None else f"{classifier.n_submodels:,} "
    sentences = [
        "The classifier follows GSClassifier (Huang et al. 2023, doi:10.1093/bib/bbac554): an "
        f"ensemble of {size}XGBoost models (Chen and Guestrin 2016) on gene pairs, bins and any "
        "differences of sets, all from a sample's own ranking of a panel of genes, with "
        "calibrated probabilities."
    ]
    if classifier is None:
        return sentences
    if hasattr(classifier, "model_"):
        sentences += trained_on(classifier) + _editions(classifier.model_.collections)
        if classifier.model_.laboratory:
            sentences.append("A linear model of those distances was blended with the ensemble.")
        sentences += _unlearned(classifier)
    return [
        *sentences,
        f"Missing genes were {_IMPUTATIONS[classifier.impute or 'none']}, and a sample that lacked "
        f"more than {classifier.max_missing:.0%} of the panel got no call.",
    ]


def evaluation_methods(evaluation: "Evaluation", assessment: "Assessment | None") -> list[str]:
    cohorts = evaluation.cohorts
    origin = "" if cohorts is None else f" from {counted(cohorts.nunique(), 'cohort')}"
    caller = f", made by {assessment.called_by}," if assessment else ""
    sentences = [
        software(),
        *classifier_methods(assessment.model if assessment else None),
        f"The calls of {counted(len(evaluation.calls), 'sample')}{origin}{caller} were compared "
        f"with their labels: {tally(evaluation.truth.map(level_name).sort_values())}.",
        "A sample without a call counted as wrong.",
        "The 95% intervals take the samples as independent. They are Wilson's (1927) for shares, "
        "combined from the recalls' Wilson intervals for balanced accuracy, and from a stratified "
        "bootstrap for the AUC.",
    ]
    if assessment and assessment.by_missing is not None:
        sentences.append(
            f"Samples were called again with up to {assessment.by_missing.index[-1]} of the "
            "panel's genes hidden at random."
        )
    return sentences
