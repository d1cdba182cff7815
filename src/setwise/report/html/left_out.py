"""What a result lacks, and why: the reasons in the reader's words, and the sets by title."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.data.matching import SizeRange
from setwise.knowledge.collections import COLLECTIONS, load_for_matching
from setwise.messages import counted
from setwise.report.html.methods import FILTER_SAMPLES
from setwise.report.html.view import LeftOut, by_reason
from setwise.report.wording import in_a_row, readable_names, titles_of_ids
from setwise.scores.method_table import METHODS

if TYPE_CHECKING:
    from setwise.projection.result import Projection
    from setwise.scores.result import PathwayScores

_NAMED = 3
_ANY_SIZE = SizeRange(1, sys.maxsize)


def _reasons_in_words(settings: Mapping[str, Any]) -> dict[str, str]:
    """By the reason as results record it. Those that are not here read well as they are."""
    least, most, cells = (settings.get(name) or 0 for name in ("min_size", "max_size", "min_cells"))
    enough = FILTER_SAMPLES.get(settings.get("expression_filter", ""), "enough samples")
    return {
        "low expression": f"too few counts (a gene needs about 10 in {enough})",
        "constant": "the same value in every sample",
        "no values": "missing in every sample",
        "its genes were left out (low expression)": "its genes have too few counts",
        "its genes were left out (constant)": "its genes have the same value in every sample",
        "its genes were left out (no values)": "its genes are missing in every sample",
        "not in the data": "in a set, but not in the data",
        "no gene matched": "none of its genes is in the data",
        "fewer than min_size": f"fewer than {counted(least, 'usable gene')}",
        "more than max_size": f"more than {counted(most, 'usable gene')}",
        "fewer cells than min_cells": f"fewer than {counted(cells, 'cell')}",
    }


def set_titles(names: Any, sets: GeneSets, descriptions: Mapping[str, str]) -> list[str]:
    """Title sets that `sets` no longer holds, by their collections or else the `descriptions`."""
    titles = titles_of_ids(descriptions)
    for edition in sets.collections if len(names) else ():
        # A saved reference can name a collection that this version does not include.
        if edition.name in COLLECTIONS:
            species = "human" if edition.through_orthologs else edition.species
            titles |= load_for_matching(edition.name, species, _ANY_SIZE).descriptions
    return readable_names(names, titles)


def left_out_of(
    result: "PathwayScores | Projection", descriptions: Mapping[str, str] | None = None
) -> list[LeftOut]:
    words = _reasons_in_words(result.settings)
    samples, sets, genes = result.left_out_samples, result.left_out_sets, result.left_out_genes
    titles = set_titles(sets["gene_set"], result.gene_sets, descriptions or {})
    sized = [
        f"{title} ({counted(size, 'gene')})" if size else title
        for title, size in zip(titles, sets["n_genes"], strict=True)
    ]
    records: list[tuple[str, Any, Any]] = [
        ("sample", samples["sample_id"], samples),
        ("set", sized, sets),
        ("gene", genes["gene_id"], genes),
    ]
    return [
        LeftOut(noun, words.get(group.reason, group.reason), group.names)
        for noun, names, table in records
        for group in by_reason(noun, names, table["reason"])
    ]


def missing_scores(scores: "PathwayScores", n_observed: NDArray[Any]) -> list[str]:
    """Say which scores are missing, and why. `n_observed` counts each set's scores."""
    n_samples, noun = len(scores.samples), scores.noun
    n_missing = n_samples - n_observed
    if not n_missing.any():
        return []
    worst = np.argsort(-n_missing, kind="stable")[: np.count_nonzero(n_missing)]
    labels = readable_names(np.array(list(scores.gene_sets), object)[worst], scores.gene_sets)
    sets = (
        f"{label} ({counted(n, noun)})" for label, n in zip(labels, n_missing[worst], strict=True)
    )
    has_gap = np.zeros(n_samples, bool)
    for place in worst:
        has_gap |= np.isnan(scores.scores[:, place])
    ids = in_a_row(map(str, scores.samples["sample_id"][has_gap]), _NAMED)

    reason = f"A score needs measured genes in the {noun}, both inside and outside the set"
    if scores.method in METHODS and not METHODS[scores.method].skips_missing:
        reason = f"A score needs every gene of the set to be measured in the {noun}"
    if scores.method == "ulm":
        reason += ", and values that are not all equal"
    if "reference_samples" in scores.settings:
        least = counted(scores.settings["min_size"], "gene")
        reason += f"; the new data must also hold half of the set's genes, and at least {least}"
    return [
        f"Missing: {n_missing.sum():,} of the {counted(scores.scores.size, 'score')}, for "
        f"{in_a_row(sets, _NAMED)}; in {ids}. {reason}."
    ]
