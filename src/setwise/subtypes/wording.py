"""A call's features in plain words."""

import numpy as np
import pandas as pd


def feature_in_words(feature: str, kind: str, value: float, n_bins: int) -> str:
    """Say what a row of `explain` found in the sample. `n_bins` is in that table's `attrs`."""
    names = feature if kind == "pair" else feature.removeprefix(f"{kind}(").removesuffix(")")
    if kind in ("bin", "level"):
        if np.isnan(value):
            return f"{names} is missing" + (", and is estimated" if kind == "level" else "")
        if kind == "bin":
            return f"{names} ranks above about {(value - 0.5) / n_bins:.0%} of the panel"
        side = "above" if value > 0 else "below"
        return f"{names} is {abs(value):.1f} standard deviations {side} the laboratory's mean"
    first, _, second = names.partition(" > ")
    if np.isnan(value):
        return f"{first} or {second} is missing"
    if kind == "pair":
        return f"{first} is {'higher' if value else 'no higher'} than {second}"
    return f"the genes of {first} are higher than those of {second} in {value:.0%} of their pairs"


def explanation_in_words(explanation: pd.DataFrame, n_features: int = 10) -> pd.DataFrame:
    """Give the strongest rows of `explain`, rounded, with their `finding` and whom it `favours`."""
    attrs, top = explanation.attrs, explanation.head(n_features)
    findings = [
        feature_in_words(feature, kind, value, attrs["n_bins"])
        for feature, kind, value in zip(top.index, top["kind"], top["value"], strict=True)
    ]
    favoured = np.where(top["weight"] > 0, attrs["call"], attrs["against"])
    return top.round(2).assign(favours=favoured, finding=findings)
