"""Saving and loading what was fitted on a cohort: a scorer's reference, or a projection's axes."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from setwise.io.archive import (
    archive_content,
    blaming_archive,
    packed_array,
    read_archive,
    unpacked_array,
)
from setwise.io.atomic import Content, write_atomically
from setwise.io.text import PathLike
from setwise.preprocess.baseline import VALUES, Reading
from setwise.preprocess.baseline_file import (
    MOST_BYTES,
    baseline_content,
    read_baseline,
)
from setwise.scores.method_table import find_method
from setwise.scores.reference import Reference
from setwise.validation import choice

# Scoring against a reference takes less time than importing scikit-learn, which these need.
if TYPE_CHECKING:
    from setwise.scores.estimator import PathwayScorer

REFERENCE_FORMAT = 1
_REFERENCE = "reference"


def save_reference(scorer: "PathwayScorer", path: PathLike) -> None:
    """Save a fitted scorer, as `PathwayScorer.save` does."""
    write_atomically({path: reference_content(scorer, path)})


def reference_content(scorer: "PathwayScorer", path: PathLike) -> Content:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(scorer)
    reference = scorer.reference_
    method = reference.scorer.name
    content = {
        **baseline_content(scorer, reference.baseline, reference.gene_sets, reference.members),
        "method": method,
        # The defaults too, which a later release may change.
        "method_options": {
            name: getattr(reference.scorer, name) for name in find_method(method).defaults()
        },
        "learned": {name: packed_array(array) for name, array in reference.learned.items()},
        "settings": reference.settings,
        "left_out_genes": reference.left_out_genes.astype(object).to_dict("list"),
        "left_out_sets": reference.left_out_sets.to_dict("list"),
    }
    return archive_content(path, _REFERENCE, REFERENCE_FORMAT, content, MOST_BYTES)


def load_reference(path: PathLike) -> "PathwayScorer":
    """Load a scorer, ready for new samples."""
    from setwise.scores.estimator import PathwayScorer

    reference, reading, options = read_reference(path)
    with blaming_archive(path):
        scorer = PathwayScorer(reference.gene_sets, **options)
    scorer.reference_, scorer.values_ = reference, reading.values
    return scorer


def read_reference(path: PathLike) -> tuple[Reference, Reading, dict[str, Any]]:
    """Give the reference, how it reads samples, and the options of its `PathwayScorer`."""
    content = read_archive(path, _REFERENCE, REFERENCE_FORMAT, MOST_BYTES)
    with blaming_archive(path):
        baseline, sets, matched = read_baseline(content)
        method, options = content["method"], content["method_options"]
        saved = SimpleNamespace(method=method, **options, **content["options"])
        reading = Reading.of(saved, choice("values", saved.values, VALUES), None)
        learned = {name: unpacked_array(packed) for name, packed in content["learned"].items()}
        if learned.get("n_zeros", np.zeros(1)).max() > baseline.n_samples:
            raise ValueError("it has more zeros than samples")
        reference = Reference(
            find_method(method).new_scorer(options),
            baseline,
            sets,
            matched.members,
            learned,
            {**content["settings"], "min_size": int(content["settings"]["min_size"])},
            pd.DataFrame(content["left_out_genes"])[["gene_id", "reason"]],
            pd.DataFrame(content["left_out_sets"])[["gene_set", "n_genes", "reason"]],
        )
    return reference, reading, vars(saved)
