"""What the figures of pathway scores ask of their input."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from setwise.data.samples import joined_samples, with_annotations
from setwise.messages import format_list
from setwise.scores.result import PathwayScores

_SCORE_NAMES = {
    "gsva": "GSVA score",
    "ssgsea": "ssGSEA score",
    "combined_z_scores": "Combined z-score",
    "plage": "PLAGE score",
    "ucell": "UCell score",
    "singscore": "singscore",
}


def scored_samples(scores: Any, samples: pd.DataFrame | None) -> pd.DataFrame:
    """Give the scores' own sample table, with the columns of `samples` added."""
    if not isinstance(scores, PathwayScores):
        raise TypeError(
            f"scores must be PathwayScores, as gsva() gives, not {type(scores).__name__}"
        )
    return annotated_samples(scores.samples, samples)


def annotated_samples(own: pd.DataFrame, samples: pd.DataFrame | None) -> pd.DataFrame:
    table = own.reset_index(drop=True)
    if samples is not None:
        table = with_annotations(table, joined_samples(samples, list(table["sample_id"])))
    return table.set_axis(pd.Index(list(table["sample_id"])))


def score_name(method: str) -> str:
    return _SCORE_NAMES.get(method, "Score")


def set_places(scores: PathwayScores, names: Iterable[Any], whose: str) -> list[int]:
    names, place_of = list(names), {name: place for place, name in enumerate(scores.gene_sets)}
    if absent := [name for name in names if name not in place_of]:
        reasons = dict(scores.left_out_sets[["gene_set", "reason"]].to_numpy().tolist())
        hint = (
            f"{absent[0]!r} was left out: {reasons[absent[0]]}"
            if absent[0] in reasons
            else f"the scored sets are {format_list(place_of, 3)}"
        )
        raise KeyError(f"{whose} names sets that have no scores: {format_list(absent)}; {hint}")
    return [place_of[name] for name in names]
