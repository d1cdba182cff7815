"""Values as text, for figures and pages alike."""

import numpy as np


def one_line(value: object) -> str:
    text = str(value)
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())


def number(value: float, digits: int = 6) -> str:
    # Adding zero turns -0.0 into 0.0.
    return f"{value + 0.0:.{digits}g}".replace("-", "\N{MINUS SIGN}")


def percent(share: float) -> str:
    if np.isnan(share):
        return "n/a"
    # Rounding must not make one sample's miss among hundreds a perfect score.
    return "> 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def interval_text(estimate: float, low: float, high: float) -> str:
    return "undefined" if np.isnan(estimate) else f"{estimate:.3f} ({low:.3f} to {high:.3f})"
