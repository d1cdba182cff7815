"""Figures as files."""

from functools import partial
from typing import Any

from setwise.io.atomic import Content


def png(figure: Any) -> Content:
    # By default, compressing takes as long as drawing.
    return partial(figure.savefig, format="png", pil_kwargs={"compress_level": 1})
