"""A trained model: its calls, their reasons, and its fitting to a laboratory.

scikit-learn takes longer to import than calling samples does, so it is not imported here.
"""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from setwise.data.gene_sets import Edition
from setwise.data.value_kind import holds_counts
from setwise.engine.blocks import thread_count
from setwise.kernels.pairs import KINDS, Array
from setwise.messages import counted, format_list
from setwise.subtypes.calibration import Calibration, Caution
from setwise.subtypes.ensemble import Ensemble
from setwise.subtypes.inputs import check_ids, named_table, panel_values, with_panel_ids
from setwise.subtypes.laboratory import FEWEST_LOCAL, Laboratory, Localizer
from setwise.validation import real_number

MAX_MISSING = 0.5
# With fewer, no submodel has a sample of the class left out to stop and calibrate on.
FEWEST_TO_LEARN = 4
_UNLEARNED = "it is most like {}, which had too few training samples to be learned"


class Prediction(NamedTuple):
    """By sample. `logits` and `votes` have a column for each class.

    `of_trees` and `of_genes` weigh the trees and the linear model in the logits.
    """

    logits: Array
    votes: Array
    shares_missing: Array
    reasons: NDArray[np.object_]
    is_unusual: NDArray[np.bool_]
    of_trees: Array
    of_genes: Array

    @property
    def probabilities(self) -> Array:
        return np.where(self.reasons[:, None] == "", special.softmax(self.logits, axis=1), np.nan)


def centred(logits: Array) -> Array:
    return logits - logits.mean(axis=1, keepdims=True)


def no_call_reasons(values: Array, max_missing: float) -> NDArray[np.object_]:
    """Why each sample cannot be called, or "" if it can."""
    n_genes, n_observed = values.shape[1], np.count_nonzero(~np.isnan(values), axis=1)
    needed = max(n_genes - int(max_missing * n_genes + 1e-9), 2)
    is_flat = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    reasons = np.where(is_flat, "all its genes have one value", "").astype(object)
    for row in np.flatnonzero(n_observed < needed):
        reasons[row] = f"it has {n_observed[row]} of the {n_genes} genes, and {needed} are needed"
    return reasons


@dataclass(frozen=True, eq=False)
class Model:
    """Calls samples x genes DataFrames, whose genes are matched by name.

    Attributes:
        usual_distance: How far out, by `RankModel`, 99% of unseen training samples lie.
        classes: The labels, in the order of the probabilities.
        max_missing: A sample that lacks a greater share of the panel gets no call.
        species: That of the included tables, if the panel's symbols came through them.
        collections: The included collections that gave the panel.
        unlearned: The places of the classes that had too few training samples to be called.
        localizer: What `localize` needs, if training had cohorts.
        laboratory: What `localize` found.
        class_sizes: The training samples of each class. A file of format 1 has none.
    """

    ensemble: Ensemble
    calibration: Calibration
    usual_distance: float
    classes: NDArray[Any]
    max_missing: float = MAX_MISSING
    n_threads: int | None = None
    species: str | None = None
    collections: tuple[Edition, ...] = ()
    caution: Caution = field(default_factory=Caution)
    unlearned: tuple[int, ...] = ()
    localizer: Localizer | None = None
    laboratory: Laboratory | None = None
    class_sizes: tuple[int, ...] = ()

    @property
    def panel(self) -> list[str]:
        return list(self.ensemble.features.panel)

    def with_panel_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        return with_panel_ids(table, self.panel, self.species)

    def probabilities(self, data: Any) -> Array:
        return self.predict_panel(self._panel_values(data)[1]).probabilities

    def predict(self, data: Any) -> NDArray[Any]:
        return self._labels(self.probabilities(data))

    def calls(self, data: Any) -> pd.DataFrame:
        """Give a row per sample; see `SubtypeClassifier.calls`."""
        ids, values = self._panel_values(data)
        prediction = self.predict_panel(values)
        if self.laboratory and (shift := self.laboratory.shift_of(values)):
            warnings.warn(
                f"these samples' genes lie {shift:.1f} standard deviations from the local means; "
                "unless they are of one subtype, they are in other units or normalised in another "
                "way, and calls may be wrong: localize on samples like these",
                stacklevel=3,
            )
        probabilities, votes, reasons = (
            prediction.probabilities,
            prediction.votes,
            prediction.reasons,
        )
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        agreement = votes[np.arange(len(votes)), probabilities.argmax(axis=1)]
        labels = self._labels(probabilities)
        columns = {
            "call": pd.Series(labels, dtype=object if labels.dtype == object else None),
            "probability": first,
            "margin": first - second,
            "agreement": np.where(reasons == "", agreement, np.nan),
            "share_missing": prediction.shares_missing,
            "is_unusual": prediction.is_unusual & (reasons == ""),
            "reason": reasons,
            **{f"p_{label}": probabilities[:, place] for place, label in enumerate(self.classes)},
        }
        return pd.DataFrame(columns).set_axis(ids.rename("sample_id"))

    def explain(self, sample: Any) -> pd.DataFrame:
        """Give what decided one sample's call; see `SubtypeClassifier.explain`."""
        _, values = self._panel_values(sample)
        if len(values) != 1:
            raise ValueError(f"explain takes one sample, not {counted(len(values), 'sample')}")
        prediction = self.predict_panel(values)
        if reason := prediction.reasons[0]:
            raise ValueError(f"the sample has no call to explain: {reason}")
        ensemble = self.ensemble
        first, second = np.argsort(-prediction.probabilities[0], kind="stable")[:2]
        features, shape = ensemble.inputs(values)[0], (ensemble.n_submodels, ensemble.n_classes, -1)
        credit = ensemble.forest.contributions(features, shape[0] * shape[1])
        by_class = credit.reshape(shape).mean(axis=0) * prediction.of_trees
        kinds = np.array(KINDS)[ensemble.features.definitions[ensemble.used, 0]]
        table = pd.DataFrame(
            {
                "kind": kinds,
                "value": features.astype(float),
                "weight": by_class[first] - by_class[second],
            },
            ensemble.used_names.copy(),
        )
        if self.localizer and self.laboratory:
            deviations = self.laboratory.scale.standardised(values)
            linear = self.localizer.linear
            slopes = prediction.of_genes * (linear.weights[:, first] - linear.weights[:, second])
            genes = pd.DataFrame(
                {
                    "kind": "level",
                    "value": deviations[0],
                    "weight": slopes * linear.filled(deviations)[0],
                },
                pd.Index([f"level({gene})" for gene in self.panel], name="feature"),
            )
            table = pd.concat([table, genes])
        table = table[table["weight"] != 0].sort_values("weight", key=abs, ascending=False)
        table.attrs = {"call": self.classes[first], "against": self.classes[second]}
        table.attrs["n_bins"] = len(ensemble.features.breaks) - 1
        return table

    def localize(self, data: Any) -> Model:
        """Give the model for one laboratory; see `SubtypeClassifier.localize`."""
        if self.localizer is None:
            raise ValueError(
                "the model has not learned how laboratories differ: train it on two or more "
                "cohorts, and name them with --cohort (cohorts= in Python)"
            )
        values = self._panel_values(data)[1]
        # A repeated sample tells nothing new, and would not hide among the others.
        is_new = ~pd.DataFrame(values).duplicated().to_numpy()
        values = values[is_new & (no_call_reasons(values, self.max_missing) == "")]
        if len(values) < FEWEST_LOCAL:
            raise ValueError(
                f"localizing needs {FEWEST_LOCAL} different samples with enough of the model's "
                f"genes, not {len(values)}; add more, or use the model as it is"
            )
        if holds_counts(values, may_be_missing=True):
            raise ValueError(
                "the local samples hold counts, whose levels follow the depth of sequencing; "
                "give TPM, CPM or their logarithms"
            )
        logits = replace(self, laboratory=None).predict_panel(values).logits
        laboratory = self.localizer.laboratory(values, centred(logits))
        if (is_unknown := np.isnan(laboratory.scale.centres)).mean() > max(self.max_missing, 0.5):
            raise ValueError(
                f"{format_list(np.array(self.panel)[is_unknown])} have too few different values "
                "in the local samples; add more samples, or use the model as it is"
            )
        return replace(self, laboratory=laboratory)

    def predict_panel(self, values: Array) -> Prediction:
        """Take samples x panel."""
        max_missing = real_number("max_missing", self.max_missing, most=1)
        logits = self.ensemble.logits(values, thread_count(self.n_threads))
        shares = np.isnan(values).mean(axis=1)
        # A running sum adds in one order, however many samples there are.
        mean = logits.cumsum(axis=1)[:, -1] / logits.shape[1]
        distances = self.ensemble.imputer.ranks.complete(values)[1]
        caution, is_unusual = self.caution.scale(distances), distances > self.usual_distance
        final = self.calibration.logits(mean, shares) * caution[:, None]
        of_trees, of_genes = self.calibration.scale(shares) * caution, np.zeros(len(values))
        if self.localizer and self.laboratory:
            blend = self.localizer.blend(self.laboratory, values, centred(final))
            final, of_genes, is_unusual = blend.logits, blend.of_genes, blend.is_unusual
            of_trees = of_trees * blend.of_trees
        reasons = no_call_reasons(values, max_missing)
        for place in self.unlearned:
            is_like = (final.argmax(axis=1) == place) & (reasons == "")
            reasons[is_like] = _UNLEARNED.format(format_list([self.classes.tolist()[place]]))
        votes = (logits.argmax(axis=2)[..., None] == np.arange(logits.shape[2])).mean(axis=1)
        return Prediction(final, votes, shares, reasons, is_unusual, of_trees, of_genes)

    def _panel_values(self, data: Any) -> tuple[pd.Index, Array]:
        table = named_table(data)
        if not len(table):
            raise ValueError("there is no sample to call")
        table = self.with_panel_ids(table)
        check_ids(table, self.panel)
        return table.index, panel_values(table, self.panel)

    def _labels(self, probabilities: NDArray[np.float64]) -> NDArray[Any]:
        labels, has_call = self.classes[probabilities.argmax(axis=1)], probabilities[:, 0] >= 0
        if not has_call.all():
            labels = labels.astype(float if labels.dtype.kind in "iuf" else object)
            labels[~has_call] = None
        return labels
