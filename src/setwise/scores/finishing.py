"""Passes over finished scores, which may be on disk."""

from collections.abc import Callable
from typing import Any

import numpy as np

from setwise.engine.blocks import map_blocks, slices
from setwise.messages import note

_SCORES_AT_ONCE = 1 << 20


def map_rows[Result](work: Callable[[slice], Result], scores: Any, n_threads: int) -> list[Result]:
    """Give `work(samples)` for blocks of the scores. Two threads could write one stored chunk."""
    blocks = slices(scores.shape[0], _SCORES_AT_ONCE // scores.shape[1] + 1)
    return map_blocks(work, blocks, n_threads if isinstance(scores, np.ndarray) else 1)


def has_missing(scores: Any, n_threads: int) -> bool:
    return bool(np.isnan(map_rows(lambda samples: scores[samples].max(), scores, n_threads)).any())


def explain_missing(scores: Any, n_threads: int, reason: str) -> None:
    if has_missing(scores, n_threads):
        note(f"some scores are NA: {reason}")
