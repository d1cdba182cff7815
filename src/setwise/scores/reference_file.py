"""Saving and loading what was fitted on a cohort: a scorer's reference."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from setwise.docstrings import FITTING, shared_args
from setwise.io.archive import (
    archive_content,
    blaming_archive,
    packed_array,
    read_archive,
    unpacked_array,
)
from setwise.io.atomic import Content, write_atomically
from setwise.io.text import PathLike
from setwise.messages import format_list
from setwise.preprocess.baseline import VALUES, Baseline, Reading
from setwise.preprocess.baseline_file import (
    MOST_BYTES,
    baseline_content,
    holds_blurred,
    needs_blurring,
    read_baseline,
)
from setwise.preprocess.blurring import Noise, blur_baseline, blur_by_set, blur_moments, blur_sorted
from setwise.scores.method_table import find_method
from setwise.scores.reference import Reference
from setwise.scores.scorer import Learned, Values
from setwise.validation import choice

# Scoring against a reference takes less time than importing scikit-learn, which these need.
if TYPE_CHECKING:
    from setwise.scores.estimator import PathwayScorer

REFERENCE_FORMAT = 2
_REFERENCE = "reference"
# What a method learns that is no sample's own: an option, the sets, counts of samples, and the
# range of all scores.
_KEPT_AS_IS = ("kernel", "members", "n_listed", "offsets", "n_zeros", "range")
# PLAGE's weights link genes: those of a few samples are mixtures of a few profiles.
_FEWEST_FOR_PLAGE = 10


@shared_args(FITTING)
def save_reference(scorer: "PathwayScorer", path: PathLike, exact: bool = False) -> None:
    """Save a fitted scorer, as `PathwayScorer.save` does.

    Args:
        scorer: The scorer.

    Example:
        >>> setwise.save_reference(scorer, "cohort.json.gz")
    """
    write_atomically({path: reference_content(scorer, path, exact)})


def reference_content(scorer: "PathwayScorer", path: PathLike, exact: bool = False) -> Content:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(scorer)
    reference = scorer.reference_
    method = reference.scorer.name
    baseline, learned, settings = reference.baseline, reference.learned, dict(reference.settings)
    if needs_blurring(baseline, settings.pop("reference_blurred", False), exact, path):
        baseline, learned = _blurred(reference, method)
    content = {
        **baseline_content(scorer, baseline, reference.gene_sets, reference.members, exact),
        "method": method,
        # The defaults too, which a later release may change.
        "method_options": {
            name: getattr(reference.scorer, name) for name in find_method(method).defaults()
        },
        "learned": {name: packed_array(array) for name, array in learned.items()},
        "settings": settings,
        "left_out_genes": reference.left_out_genes.astype(object).to_dict("list"),
        "left_out_sets": reference.left_out_sets.to_dict("list"),
    }
    return archive_content(path, _REFERENCE, REFERENCE_FORMAT, content, MOST_BYTES)


def _blurred(reference: Reference, method: str) -> tuple[Baseline, Learned]:
    baseline, exact = reference.baseline, reference.learned
    noise = Noise(baseline, (exact[name] for name in sorted(exact)))
    kept = (*_KEPT_AS_IS, *reference.scorer.unblurred)
    learned, ends = {name: exact[name] for name in kept if name in exact}, None
    if "ordered" in exact:
        runs = exact["ordered"], exact["offsets"], exact["n_zeros"]
        learned["ordered"], ends, sd = blur_sorted(*runs, noise)
        learned["bandwidths"] = sd / 4
    if "mean" in exact:
        moments = exact["mean"][None], exact["sd"], baseline.n_samples
        (learned["mean"],), learned["sd"] = blur_moments(*moments, baseline, noise)
    if method == "combined_z_scores":
        learned["weights"] = exact["weights"]
    if method == "plage":
        learned["weights"] = _blurred_loadings(reference, noise)
    if unknown := exact.keys() - learned.keys():
        raise NotImplementedError(f"{method} has no rule to blur {format_list(sorted(unknown))}")
    return blur_baseline(baseline, noise, ends), {name: learned[name] for name in exact}


def _blurred_loadings(reference: Reference, noise: Noise) -> Values:
    weights, sets = reference.learned["weights"], reference.gene_sets
    if (n_samples := reference.baseline.n_samples) < _FEWEST_FOR_PLAGE:
        raise ValueError(
            f"PLAGE's weights would give away a cohort of fewer than {_FEWEST_FOR_PLAGE} samples; "
            "use another method, or save it as patient data with exact=True (--exact-reference)"
        )
    usual = np.sqrt(np.add.reduceat(np.square(weights), sets.offsets[:-1]) / sets.sizes)
    return blur_by_set(weights, usual.repeat(sets.sizes), n_samples, noise)


def load_reference(path: PathLike) -> "PathwayScorer":
    """Load a scorer, as `PathwayScorer.load` does.

    Args:
        path: The file.

    Returns:
        The scorer, ready for new samples.

    Example:
        >>> setwise.save_reference(scorer, "cohort.json.gz")
        >>> new = setwise.load_reference("cohort.json.gz").scores(values[:2])
    """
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
        settings = {**content["settings"], "min_size": int(content["settings"]["min_size"])}
        if holds_blurred(content):
            settings["reference_blurred"] = True
        reference = Reference(
            find_method(method).new_scorer(options),
            baseline,
            sets,
            matched.members,
            learned,
            settings,
            pd.DataFrame(content["left_out_genes"])[["gene_id", "reason"]],
            pd.DataFrame(content["left_out_sets"])[["gene_set", "n_genes", "reason"]],
        )
    return reference, reading, vars(saved)
