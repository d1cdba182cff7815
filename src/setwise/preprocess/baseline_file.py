"""What the files of references and of projections share: the cohort's genes, and the sets."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import Edition, GeneSets
from setwise.data.matching import MatchedSets
from setwise.io.archive import (
    packed_array,
    unpacked_array,
)
from setwise.io.text import PathLike
from setwise.preprocess.baseline import Baseline, CountScale
from setwise.validation import flag, whole_number

# Unpacked. GSVA keeps every value, so this holds 20,000 genes of 15,000 samples.
MOST_BYTES = 3200 << 20
# With fewer, a range or a mean all but gives a sample's values.
_FEWEST_SAMPLES = 3


def needs_blurring(baseline: Baseline, is_blurred: bool, exact: bool, path: PathLike) -> bool:
    """Check that a cohort can be saved as asked. One from a blurred file is saved as it is."""
    if baseline.n_samples < _FEWEST_SAMPLES:
        raise ValueError(
            f"a cohort of fewer than {_FEWEST_SAMPLES} samples cannot be saved, as the file would "
            "give their values away"
        )
    if flag("exact", exact):
        if is_blurred:
            raise ValueError(
                "exact values cannot be saved, as these come from a blurred file; fit the cohort "
                "again"
            )
        warnings.warn(
            f"{path} keeps exact values, which can be traced to single samples: treat the file as "
            "patient data",
            stacklevel=4,
        )
    return not (exact or is_blurred)


def holds_blurred(content: Mapping[str, Any]) -> bool:
    return content["format_version"] > 1 and not flag("exact", content["exact"])


def baseline_content(
    estimator: Any, baseline: Baseline, sets: GeneSets, members: NDArray[np.int32], exact: bool
) -> dict[str, Any]:
    names = "min_size", "max_size", "layer", "merge_genes", "group", "min_cells"
    column = estimator.gene_ids if isinstance(estimator.gene_ids, str) else None
    scale = baseline.scale and {
        **vars(baseline.scale),
        "mean_library": packed_array(baseline.scale.mean_library),
    }
    editions = sets.editions
    return {
        "exact": bool(exact),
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
        "collections": [
            {**edition._asdict(), "sets": [name for name in sets if editions.get(name) == edition]}
            for edition in sets.collections
        ],
        "members": packed_array(members),
        "offsets": packed_array(sets.offsets),
    }


def read_baseline(content: Mapping[str, Any]) -> tuple[Baseline, GeneSets, MatchedSets]:
    read, used = unpacked_array(content["read"]), unpacked_array(content["used"])
    scale = content["count_scale"] and CountScale(
        unpacked_floats(content["count_scale"]["mean_library"], len(read)),
        float(content["count_scale"]["centre"]),
        float(content["count_scale"]["usual_size"]),
    )
    low, high = unpacked_floats(content["range"], 2, len(used))
    n_samples = whole_number("its number of samples", content["n_samples"], 1)
    genes = np.fromiter(content["genes"], object)
    baseline = Baseline(genes, read, scale, used, low, high, n_samples)
    listed = unpacked_array(content["members"]), unpacked_array(content["offsets"])
    matched = MatchedSets.checked(*listed, baseline.gene_ids, len(content["sets"]))
    editions: dict[str, Edition] = {}
    for saved in content.get("collections", ()):
        editions |= dict.fromkeys(saved["sets"], Edition._make(saved[f] for f in Edition._fields))
    return baseline, _gene_sets(matched, content["sets"], editions), matched


def _gene_sets(
    matched: MatchedSets, descriptions: Mapping[str, str], editions: Mapping[str, Edition]
) -> GeneSets:
    """From the numbers: going through each member's id would take most of the time to load."""
    members, places = pd.factorize(matched.members)
    vocabulary, sizes = (
        GeneSets({"": matched.gene_ids[places]}).vocabulary,
        np.diff(matched.offsets),
    )
    pairs = np.sort(np.repeat(np.arange(len(sizes)) * len(places), sizes) + members)
    if not sizes.all() or len(vocabulary) < len(places) or not np.diff(pairs).all():
        raise ValueError("a set is empty, or lists a gene twice")
    arrays = vocabulary, members.astype(np.int32), matched.offsets
    return GeneSets.from_arrays(descriptions, *arrays, editions=editions)


def unpacked_floats(packed: Mapping[str, str], *shape: int) -> NDArray[np.float64]:
    return unpacked_array(packed).astype(np.float64, copy=False).reshape(shape)
