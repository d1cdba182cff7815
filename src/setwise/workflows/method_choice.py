"""What `method="auto"` means."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.matching import has_down_genes
from setwise.data.signatures import as_signatures
from setwise.messages import note
from setwise.scores.method_table import METHODS, Method, find_method


def choose_method(
    method: str, dataset: Dataset, gene_sets: GeneSets, options: Mapping[str, Any]
) -> Method:
    if method != "auto":
        return find_method(method)
    usual, reason = usual_method(dataset, gene_sets)
    given = {name for name, value in options.items() if value is not None}
    # Whoever sets an option that only GSVA has wants GSVA.
    if not given <= set(usual.options) and given <= set(METHODS["gsva"].options):
        return METHODS["gsva"]
    if reason:
        note(f"{reason}, so they are scored by {usual.title} (--method overrides this)")
    return usual


def usual_method(dataset: Dataset, gene_sets: GeneSets) -> tuple[Method, str | None]:
    """Give the method that suits the data and the sets, and why if it is not GSVA."""
    weights = gene_sets.weights
    if weights is not None and (np.ptp(weights) > 0 or weights[0] < 0):
        return METHODS["ulm"], "the sets have weights"
    if dataset.holds_cells:
        return METHODS["module_scores"], "the samples are cells"
    if has_down_genes(as_signatures(gene_sets, set(dataset.gene_ids), False), dataset.gene_ids):
        return METHODS["singscore"], "the sets have down genes"
    return METHODS["gsva"], None
