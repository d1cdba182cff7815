"""Saving and loading what was fitted on a cohort: a scorer's reference, or a projection's axes."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.data.matching import MatchedSets
from setwise.data.options import choice, whole_number
from setwise.io.archive import (
    archive_content,
    blaming_archive,
    packed_array,
    read_archive,
    unpacked_array,
)
from setwise.io.atomic import Content, write_atomically
from setwise.io.text import PathLike
from setwise.projection.axes import Axes
from setwise.scores.methods import defaults_of, new_scorer
from setwise.scores.reference import Reference
from setwise.stats.baseline import VALUES, Baseline, Reading
from setwise.stats.count_scale import CountScale

# Scoring against a reference takes less time than importing scikit-learn, which these need.
if TYPE_CHECKING:
    from setwise.projection.estimator import AxisProjector
    from setwise.scores.estimator import PathwayScorer

REFERENCE_FORMAT = AXES_FORMAT = 1
# Unpacked. GSVA keeps every value, so this holds 20,000 genes of 15,000 samples.
MOST_BYTES = 3200 << 20
_REFERENCE, _AXES = "reference", "projection"
# With fewer, a range or a mean all but gives a sample's values.
_FEWEST_SAMPLES, _FEWEST_IN_CLASS = 3, 2


def save_reference(scorer: "PathwayScorer", path: PathLike) -> None:
    """Save a fitted scorer, as `PathwayScorer.save` does."""
    write_atomically({path: reference_content(scorer, path)})


def reference_content(scorer: "PathwayScorer", path: PathLike) -> Content:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(scorer)
    reference = scorer.reference_
    method = reference.scorer.name
    content = {
        **_shared_content(scorer, reference.baseline, reference.gene_sets, reference.members),
        "method": method,
        # The defaults too, which a later release may change.
        "method_options": {name: getattr(reference.scorer, name) for name in defaults_of(method)},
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
        baseline, sets, matched = _shared_parts(content)
        method, options = content["method"], content["method_options"]
        saved = SimpleNamespace(method=method, **options, **content["options"])
        reading = Reading.of(saved, choice("values", saved.values, VALUES), None)
        learned = {name: unpacked_array(packed) for name, packed in content["learned"].items()}
        if learned.get("n_zeros", np.zeros(1)).max() > baseline.n_samples:
            raise ValueError("it has more zeros than samples")
        reference = Reference(
            new_scorer(method, options),
            baseline,
            sets,
            matched.members,
            learned,
            {**content["settings"], "min_size": int(content["settings"]["min_size"])},
            pd.DataFrame(content["left_out_genes"])[["gene_id", "reason"]],
            pd.DataFrame(content["left_out_sets"])[["gene_set", "n_genes", "reason"]],
        )
    return reference, reading, vars(saved)


def save_projector(projector: "AxisProjector", path: PathLike) -> None:
    """Save a fitted projector, as `AxisProjector.save` does."""
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(projector)
    fitted, axes = projector.fitted_, projector.fitted_.axes
    if fitted.smaller_class < _FEWEST_IN_CLASS:
        raise ValueError("a class of one sample cannot be saved: its centroid is its profile")
    content = {
        **_shared_content(projector, fitted.baseline, fitted.gene_sets, axes.members),
        "classes": {"reference": str(projector.reference), "test": str(projector.test)},
        "smaller_class": fitted.smaller_class,
        "by_gene": packed_array(np.array([axes.origin, axes.sd, axes.difference])),
        "by_set": packed_array(np.array([fitted.beta_centre, fitted.beta_spread])),
    }
    write_atomically({path: archive_content(path, _AXES, AXES_FORMAT, content, MOST_BYTES)})


def load_projector(path: PathLike) -> "AxisProjector":
    """Load a projector, ready for new samples."""
    from setwise.projection.estimator import AxisProjector, FittedAxes

    content = read_archive(path, _AXES, AXES_FORMAT, MOST_BYTES)
    with blaming_archive(path):
        baseline, sets, matched = _shared_parts(content)
        projector = AxisProjector(sets, **content["classes"], **content["options"])
        projector.values_ = choice("values", projector.values, VALUES)
        origin, sd, difference = _floats(content["by_gene"], 3, len(baseline.used))
        centre, spread = _floats(content["by_set"], 2, len(sets))
        axes = Axes(origin, sd, difference, matched.members, matched.offsets)
        projector.fitted_ = FittedAxes(
            baseline, sets, axes, centre, spread, int(content["smaller_class"])
        )
    return projector


def _shared_content(
    estimator: Any, baseline: Baseline, sets: GeneSets, members: NDArray[np.int32]
) -> dict[str, Any]:
    if baseline.n_samples < _FEWEST_SAMPLES:
        raise ValueError(
            f"a cohort of fewer than {_FEWEST_SAMPLES} samples cannot be saved, as the file would "
            "give their values away"
        )
    names = "min_size", "max_size", "layer", "merge_genes", "group", "min_cells"
    column = estimator.gene_ids if isinstance(estimator.gene_ids, str) else None
    scale = baseline.scale and {
        **vars(baseline.scale),
        "mean_library": packed_array(baseline.scale.mean_library),
    }
    return {
        "options": {
            **{name: getattr(estimator, name) for name in names},
            "values": estimator.values_,
            "gene_ids": column,
        },
        "n_samples": baseline.n_samples,
        "genes": baseline.listed,
        "read": packed_array(baseline.read),
        "count_scale": scale,
        "used": packed_array(baseline.used),
        "range": packed_array(np.array([baseline.low, baseline.high])),
        "sets": dict(sets.descriptions),
        "members": packed_array(members),
        "offsets": packed_array(sets.offsets),
    }


def _shared_parts(content: Mapping[str, Any]) -> tuple[Baseline, GeneSets, MatchedSets]:
    read, used = unpacked_array(content["read"]), unpacked_array(content["used"])
    scale = content["count_scale"] and CountScale(
        _floats(content["count_scale"]["mean_library"], len(read)),
        float(content["count_scale"]["centre"]),
        float(content["count_scale"]["usual_size"]),
    )
    low, high = _floats(content["range"], 2, len(used))
    n_samples = whole_number("its number of samples", content["n_samples"], 1)
    genes = np.fromiter(content["genes"], object)
    baseline = Baseline(genes, read, scale, used, low, high, n_samples)
    listed = unpacked_array(content["members"]), unpacked_array(content["offsets"])
    matched = MatchedSets.checked(*listed, baseline.gene_ids, len(content["sets"]))
    return baseline, _gene_sets(matched, content["sets"]), matched


def _gene_sets(matched: MatchedSets, descriptions: Mapping[str, str]) -> GeneSets:
    """From the numbers: going through each member's id would take most of the time to load."""
    members, places = pd.factorize(matched.members)
    vocabulary, sizes = (
        GeneSets({"": matched.gene_ids[places]}).vocabulary,
        np.diff(matched.offsets),
    )
    pairs = np.sort(np.repeat(np.arange(len(sizes)) * len(places), sizes) + members)
    if not sizes.all() or len(vocabulary) < len(places) or not np.diff(pairs).all():
        raise ValueError("a set is empty, or lists a gene twice")
    named = GeneSets(dict.fromkeys(descriptions, ()), descriptions)
    return named.regrouped(list(named), vocabulary, members.astype(np.int32), matched.offsets)


def _floats(packed: Mapping[str, str], *shape: int) -> NDArray[np.float64]:
    return unpacked_array(packed).astype(np.float64, copy=False).reshape(shape)
