"""Saving and loading a subtype classifier."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from setwise.io.archive import blaming_archive, read_archive, write_archive
from setwise.io.text import PathLike
from setwise.subtypes.calibration import Calibration
from setwise.subtypes.caller import Caller
from setwise.subtypes.ensemble import Ensemble
from setwise.subtypes.forest import Forest
from setwise.subtypes.gaps import IMPUTATIONS, Imputer, RankModel, masked
from setwise.subtypes.model import Model
from setwise.subtypes.pairs import PairFeatures, checked_breaks
from setwise.subtypes.selection import Selection
from setwise.validation import choice, whole_number

if TYPE_CHECKING:
    from setwise.subtypes.classifier import SubtypeClassifier

Loaded = TypeVar("Loaded", bound=Caller)
MODEL_FORMAT = 1
_KIND = "subtype classifier"


def save_model(classifier: "SubtypeClassifier", path: PathLike) -> None:
    """Save a trained classifier, with its answers for a few made-up samples as a self-check."""
    if not hasattr(classifier, "model_"):
        raise ValueError("the classifier must be fitted before it is saved")
    selection, seed = Selection.of(classifier), classifier.random_state
    options = {
        **classifier.get_params(),
        "gene_sets": selection.gene_sets or None,
        "genes": None if classifier.genes is None else selection.genes,
        "random_state": seed if isinstance(seed, int | np.integer) else None,
        "n_threads": None,
    }
    rng, mean = np.random.default_rng(0), classifier.model_.ensemble.imputer.ranks.mean
    probes = masked((mean + rng.normal(size=(8, len(mean)))).round(3), rng)
    content = {
        "options": options,
        "classes": classifier.classes_.tolist(),
        "model": classifier.model_,
        "self_check": {"samples": probes, "probabilities": _answers(classifier.model_, probes)},
    }
    write_archive(path, _KIND, MODEL_FORMAT, content)


def load_model(path: PathLike) -> "SubtypeClassifier":
    """Load a classifier, and check that it answers as it did when it was saved."""
    from setwise.subtypes.classifier import SubtypeClassifier

    return _loaded(path, lambda options: SubtypeClassifier(**options))


def load_caller(path: PathLike, **settings: Any) -> Caller:
    """The same without scikit-learn, for calls alone. `settings` replace the saved ones."""

    def new(options: Any) -> Caller:
        chosen = options | settings
        return Caller(chosen["max_missing"], chosen["n_threads"])

    return _loaded(path, new)


def _loaded(path: PathLike, new: Callable[[Any], Loaded]) -> Loaded:
    content = read_archive(path, _KIND, MODEL_FORMAT)
    with blaming_archive(path):
        classifier = new(content["options"])
        classifier.classes_ = np.array(content["classes"])
        classifier.model_ = _model(content["model"], len(classifier.classes_))
        probes = _array(content["self_check"]["samples"], -1, len(classifier.panel_))
        expected = np.array(content["self_check"]["probabilities"], float)
        if not np.allclose(_answers(classifier.model_, probes), expected, 0, 1e-9, equal_nan=True):
            raise ValueError("it fails its self-check")
    return classifier


def _answers(model: Model, probes: NDArray[np.float64]) -> NDArray[np.float64]:
    return model.judge(probes, 1, 1).probabilities


def _array(stored: Any, *shape: int) -> NDArray[np.float64]:
    return np.array(stored, np.float64).reshape(shape)


def _forest(stored: Any, n_features: int, n_outputs: int) -> Forest:
    types = {"columns": np.int32, "thresholds": np.float32, "missing_right": np.bool_}
    types |= {"values": np.float32, "outputs": np.int32}
    arrays: dict[str, Any] = {name: np.array(stored[name], kind) for name, kind in types.items()}
    forest = Forest(**arrays)
    forest.check(n_features, n_outputs)
    return forest


def _model(stored: Any, n_classes: int) -> Model:
    """Rebuild the parts, checking every size that compiled code relies on."""
    ensemble, calibration = stored["ensemble"], stored["calibration"]
    features = PairFeatures(**ensemble["features"])
    checked_breaks(features.breaks)
    n_genes, gaps = len(features.panel), ensemble["imputer"]
    imputer = Imputer(
        choice("its imputation", gaps["method"], IMPUTATIONS),
        RankModel(
            _array(gaps["ranks"]["mean"], n_genes),
            _array(gaps["ranks"]["precision"], n_genes, n_genes),
        ),
        None if gaps["trees"] is None else _forest(gaps["trees"], n_genes, n_genes),
    )
    used = np.array(ensemble["used"], np.int64).ravel()
    n_submodels = whole_number("its number of submodels", ensemble["n_submodels"], 1)
    forest = _forest(ensemble["forest"], len(used), n_submodels * n_classes)
    if n_submodels * n_classes > len(forest.outputs):
        raise ValueError("it has fewer trees than its submodels need")
    return Model(
        Ensemble(features, imputer, used, forest, n_submodels, n_classes),
        Calibration(_array(calibration["sharpness"], 2), _array(calibration["shifts"], n_classes)),
        float(stored["usual_distance"]),
    )
