"""Saving and loading a subtype classifier."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.gene_sets import Edition
from setwise.io.archive import blaming_archive, read_archive, write_archive
from setwise.io.text import PathLike
from setwise.knowledge.gene_ids import SPECIES
from setwise.subtypes.calibration import Calibration, Caution
from setwise.subtypes.ensemble import Ensemble
from setwise.subtypes.forest import Forest
from setwise.subtypes.imputation import IMPUTATIONS, Imputer, RankModel, masked
from setwise.subtypes.laboratory import N_TERMS, Laboratory, LinearModel, Localizer, Scale, n_signs
from setwise.subtypes.model import Model
from setwise.subtypes.pairs import PairFeatures, Selection, checked_breaks
from setwise.validation import choice, whole_number

if TYPE_CHECKING:
    from setwise.subtypes.classifier import SubtypeClassifier

MODEL_FORMAT = 2
_KIND = "subtype classifier"


def save_model(classifier: "SubtypeClassifier", path: PathLike) -> None:
    """Save a trained classifier, with its answers for a few made-up samples as a self-check.

    Args:
        classifier: The classifier.
        path: The file to write.

    Example:
        >>> setwise.save_model(model, "model.json.gz")
    """
    if not hasattr(classifier, "model_"):
        raise ValueError("the classifier must be fitted before it is saved")
    model, seed = classifier.model_, classifier.random_state
    selection = Selection.of(classifier, model.ensemble.features.gene_sets)
    options = {
        **classifier.get_params(),
        "gene_sets": selection.gene_sets or None,
        "genes": None if classifier.genes is None else selection.genes,
        "random_state": seed if isinstance(seed, int | np.integer) else None,
        "n_threads": None,
    }
    rng, mean = np.random.default_rng(0), model.ensemble.imputer.ranks.mean
    probes = masked((mean + rng.normal(size=(8, len(mean)))).round(3), rng)
    if model.laboratory:
        scale = model.laboratory.scale
        levels = scale.centres + scale.spreads * rng.normal(size=probes.shape)
        probes = np.vstack([probes, (2**levels - 1 if scale.takes_logs else levels).round(3)])
    content = {
        "options": options,
        "classes": classifier.classes_.tolist(),
        "species": model.species,
        "collections": [edition._asdict() for edition in model.collections],
        "model": {
            "ensemble": model.ensemble,
            "calibration": model.calibration,
            "usual_distance": model.usual_distance,
            "caution": model.caution,
            "unlearned": model.unlearned,
            "class_sizes": model.class_sizes,
            "localizer": model.localizer,
            "laboratory": model.laboratory,
        },
        "self_check": {"samples": probes, "probabilities": _answers(model, probes)},
    }
    write_archive(path, _KIND, MODEL_FORMAT, content)


def load_model(path: PathLike) -> "SubtypeClassifier":
    """Load a classifier, and check that it answers as it did when it was saved.

    Args:
        path: The file.

    Returns:
        The classifier, ready for new samples.

    Example:
        >>> setwise.save_model(model, "model.json.gz")
        >>> setwise.load_model("model.json.gz").predict(values[20:22]).tolist()
        ['control', 'drug']
    """
    from setwise.subtypes.classifier import SubtypeClassifier

    model, options = _read(path)
    with blaming_archive(path):
        classifier = SubtypeClassifier(**options)
    classifier.model_, classifier.classes_ = model, model.classes
    return classifier


def load_trained(path: PathLike, **settings: Any) -> Model:
    """Load the model alone, without scikit-learn. `settings` are `max_missing` and `n_threads`."""
    return replace(_read(path)[0], **settings)


def _read(path: PathLike) -> tuple[Model, dict[str, Any]]:
    """Give the model, and the options of its classifier."""
    content = read_archive(path, _KIND, MODEL_FORMAT)
    with blaming_archive(path):
        options = content["options"]
        model = _model(content["model"], np.array(content["classes"]), options["max_missing"])
        species = content.get("species") and choice("its species", content["species"], SPECIES)
        collections = tuple(Edition(**saved) for saved in content.get("collections", ()))
        model = replace(model, species=species, collections=collections)
        probes = _array(content["self_check"]["samples"], -1, len(model.panel))
        expected = np.array(content["self_check"]["probabilities"], float)
        if not np.allclose(_answers(model, probes), expected, 0, 1e-9, equal_nan=True):
            raise ValueError("it fails its self-check")
    return model, options


def _answers(model: Model, probes: NDArray[np.float64]) -> NDArray[np.float64]:
    return replace(model, max_missing=1, n_threads=1).predict_panel(probes).probabilities


def _array(stored: Any, *shape: int) -> NDArray[np.float64]:
    return np.array(stored, np.float64).reshape(shape)


def _forest(stored: Any, n_features: int, n_outputs: int) -> Forest:
    types = {"columns": np.int32, "thresholds": np.float32, "missing_right": np.bool_}
    types |= {"values": np.float32, "outputs": np.int32}
    arrays: dict[str, Any] = {name: np.array(stored[name], kind) for name, kind in types.items()}
    forest = Forest(**arrays)
    forest.check(n_features, n_outputs)
    return forest


def _model(stored: Any, classes: NDArray[Any], max_missing: float) -> Model:
    """Rebuild the parts, checking every size that compiled code relies on."""
    ensemble, calibration, n_classes = stored["ensemble"], stored["calibration"], len(classes)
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
        classes,
        max_missing,
        caution=Caution(**stored.get("caution", {})),
        unlearned=tuple(stored.get("unlearned", ())),
        class_sizes=tuple(map(int, stored.get("class_sizes", ()))),
        localizer=stored.get("localizer") and _localizer(stored["localizer"], n_genes, n_classes),
        laboratory=stored.get("laboratory")
        and _laboratory(stored["laboratory"], n_genes, n_classes),
    )


def _localizer(stored: Any, n_genes: int, n_classes: int) -> Localizer:
    linear = stored["linear"]
    return Localizer(
        LinearModel(
            _array(linear["weights"], n_genes, n_classes),
            _array(linear["precision"], n_genes, n_genes),
        ),
        _array(stored["selection"], 1 + n_signs(n_classes)),
        _array(stored["weights"], 2, N_TERMS),
        _array(stored["shifts"], 2, n_classes),
        float(stored["usual_distance"]),
    )


def _laboratory(stored: Any, n_genes: int, n_classes: int) -> Laboratory:
    scale = stored["scale"]
    return Laboratory(
        int(stored["n_samples"]),
        Scale(
            bool(scale["takes_logs"]),
            _array(scale["centres"], n_genes),
            _array(scale["spreads"], n_genes),
        ),
        float(stored["chance_selected"]),
        _array(stored["weights"], 4),
        _array(stored["shifts"], n_classes),
    )
