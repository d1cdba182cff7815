"""Saying why scores are missing."""

from typing import Any

import numpy as np

from setwise.engine.blocks import cached_slices
from setwise.messages import note


def explain_missing(scores: Any, reason: str) -> None:
    """Note the reason if any score is missing. The scores may be on disk."""
    if any(np.isnan(scores[samples]).any() for samples in cached_slices(*scores.shape)):
        note(f"some scores are NA: {reason}")
