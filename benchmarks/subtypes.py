"""Subtypes of gastric cancer beside GSClassifier, and of leukemia beside a random forest."""

import argparse
import tempfile
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import setwise
from benchmarks import report
from benchmarks.harness import Job, measure
from setwise.report.figures.evaluation_figures import interval_text

TOOLS = ["scikit-learn", "xgboost-cpu"]
PAD = {"high,high": "PAD-I", "high,low": "PAD-II", "low,high": "PAD-III", "low,low": "PAD-IV"}
METRICS = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
TARGETS = {"accuracy": 0.76, "balanced_accuracy": 0.66, "auc": 0.93, "cohorts": 0.62}
# Genes hidden, to GSClassifier 0.4.0's recorded accuracy and our target.
MISSING = {2: (0.69, 0.74), 6: (0.62, 0.73), 12: (0.38, 0.68)}
# Its recorded seconds on one thread.
TRAINING_SECONDS, BATCH_SECONDS, SINGLE_SECONDS = 584, 9.4, 1.1
_TINY = {"n_submodels": 1, "n_copies": 1, "max_rounds": 3}
_FOLDS, _SELECTED = 5, 20


@dataclass(frozen=True)
class Study:
    """A folder with expression.tsv.gz, samples.tsv and perhaps sets.gmt."""

    folder: Path
    is_smoke: bool

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / name, sep="\t", index_col=0)

    def read(self, split: str | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
        samples = self.table("samples.tsv")
        samples = samples if split is None else samples[samples["split"] == split]
        return self.table("expression.tsv.gz").T.loc[samples.index], samples

    def sets(self) -> setwise.GeneSets | None:
        path = self.folder / "sets.gmt"
        return setwise.read_gmt(path) if path.exists() else None

    def classifier(self) -> setwise.SubtypeClassifier:
        return setwise.SubtypeClassifier(self.sets(), **(_TINY if self.is_smoke else {}))


@cache
def trained(study: Study) -> setwise.SubtypeClassifier:
    values, samples = study.read("train")
    return study.classifier().fit(values, samples["subtype"])


def evaluation_of(probabilities: Any, truth: pd.Series, calls: Any = None) -> setwise.Evaluation:
    """Judge any tool as ours is judged. The columns follow the sorted labels."""
    classes = sorted(truth.unique())
    table = pd.DataFrame(np.asarray(probabilities), truth.index, classes)
    calls = table.idxmax(axis=1) if calls is None else calls
    return setwise.Evaluation(table.add_prefix("p_").assign(call=calls), truth, classes)


def judged(estimate: float, low: float, high: float, target: float) -> report.Row:
    place = ", inside the interval" if low <= target <= high else ""
    return {
        "setwise": interval_text(estimate, low, high),
        "Target": f"{target}, {report.verdict(estimate >= target)}{place}",
    }


def side_by_side(ours: setwise.Evaluation, theirs: setwise.Evaluation) -> str:
    wins, losses = (
        int((a.is_right & ~b.is_right).sum()) for a, b in [(ours, theirs), (theirs, ours)]
    )
    p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1
    return (
        f"Only setwise is right in {wins} samples, and only the other in {losses} "
        f"(McNemar's exact p = {p_value:.2g})."
    )


def discovery(study: Study) -> None:
    values, samples = study.read()
    found = setwise.discover_subtypes(values, study.sets(), samples["dataset"], names=PAD)
    is_same = (found.labels == samples["subtype"]).groupby(samples["dataset"])
    row = {
        "Samples with the published label": f"{is_same.sum().sum():,} of {len(samples):,}",
        "Cohorts in full": f"{is_same.all().sum()} of {is_same.ngroups}",
        "Target": f"all, {report.verdict(is_same.all().all())}",
    }
    report.table("Discovering the PAD subtypes", [row])


def accuracy(study: Study) -> None:
    (values, samples), model = study.read("valid"), trained(study)
    truth = samples["subtype"]
    ours = setwise.evaluate(model, values, truth)
    calls = study.table("gsclassifier-calls.tsv").loc[truth.index]
    theirs = evaluation_of(calls.filter(like="score_"), truth, calls["call"])
    rows = [
        {
            "Figure": name,
            "GSClassifier 0.4.0": interval_text(*theirs.metrics.loc[metric]),
            **judged(*ours.metrics.loc[metric], TARGETS[metric]),
        }
        for metric, name in METRICS.items()
    ]
    by_missing = setwise.accuracy_by_missing(model, values, truth, MISSING)
    rows += [
        {
            "Figure": f"Accuracy, {count} more genes missing",
            "GSClassifier 0.4.0": f"{recorded}, recorded",
            **judged(*by_missing.loc[count, ["accuracy", "low", "high"]], target),
        }
        for count, (recorded, target) in MISSING.items()
    ]
    report.table(
        f"The {len(truth)} validation samples, with 95% intervals",
        rows,
        f"GSClassifier's class-order fault is repaired. {side_by_side(ours, theirs)}",
    )


def cohorts(study: Study) -> None:
    values, samples = study.read()
    truth, groups = samples["subtype"], samples["dataset"]
    ours = setwise.cross_validate_cohorts(study.classifier(), values, truth, groups)
    linear = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=2000))
    ranks = values.rank(axis=1, pct=True)
    theirs = evaluation_of(
        cross_val_predict(
            linear, ranks, truth, groups=groups, cv=LeaveOneGroupOut(), method="predict_proba"
        ),
        truth,
    )
    other, by_cohort = "Logistic regression on ranks", theirs.is_right.groupby(groups).mean()
    rows = [
        {
            "Cohort": "All samples",
            "Samples": f"{len(truth):,}",
            other: interval_text(*theirs.metrics.loc["accuracy"]),
            **judged(*ours.metrics.loc["accuracy"], TARGETS["cohorts"]),
        },
        {
            "Cohort": "Mean of the cohorts",
            other: f"{by_cohort.mean():.3f}",
            "setwise": f"{ours.by_cohort['accuracy'].mean():.3f}",
        },
    ]
    rows += [
        {
            "Cohort": row.Index,
            "Samples": row.n_samples,
            other: f"{by_cohort[row.Index]:.3f}",
            "setwise": interval_text(row.accuracy, row.low, row.high),
        }
        for row in ours.by_cohort.itertuples()
    ]
    report.table("Accuracy with one cohort left out", rows, side_by_side(ours, theirs))


def _local_trials(values: pd.DataFrame, samples: pd.DataFrame, model: Any, n_draws: int) -> Any:
    """Take one cohort. Give each way of calling it, with the calls and whether they are right."""
    truth, rng = samples["label"], np.random.default_rng(0)
    yield "None", setwise.evaluate(model, values, truth).to_frame()
    for size, seed in product((5, 10, 20), range(n_draws)):
        if size < len(values):
            result = setwise.evaluate(model, values, truth, n_local=size, random_state=seed)
            yield str(size), result.to_frame()
    for (_, own), _ in product(values.groupby(truth), range(n_draws)):
        if len(own) >= _SELECTED:
            chosen = own.sample(_SELECTED, random_state=rng)
            others, labels = values.drop(chosen.index), truth.drop(chosen.index)
            for way, caller in {"One class": model.localize(chosen), "Without it": model}.items():
                yield way, setwise.evaluate(caller, others, labels).to_frame()


def _local_table(title: str, study: Study, values: pd.DataFrame, samples: pd.DataFrame) -> None:
    parts = []
    for name, held in samples.groupby("cohort"):
        report.progress(str(name))
        rest = samples.drop(held.index)
        model = study.classifier().fit(values.loc[rest.index], rest["label"], rest["cohort"])
        trials = _local_trials(values.loc[held.index], held, model, 1 if study.is_smoke else 3)
        parts += [calls.assign(way=way, cohort=name) for way, calls in trials]
    calls = pd.concat(parts)
    rows = [
        {
            "Cohort": name,
            "Samples": own.index.nunique(),
            "Unusual": f"{own['is_unusual'][own['way'] == 'None'].mean():.0%}",
            **{
                way: f"{part['is_right'].mean():.3f} ({part['probability'].mean():.3f})"
                for way, part in own.groupby("way", sort=False)
            },
        }
        for name, own in [("All samples", calls), *calls.groupby("cohort")]
    ]
    note = (
        f"Accuracy (mean confidence) by the number of local samples. One class is {_SELECTED} "
        "local samples of each class that has so many; the last column calls the same patients "
        "without them. Targets: 0.75 with 10 and 0.78 with 20 in the gastric cohorts, confidence "
        "within 0.05, and at most 0.05 lost to one class."
    )
    report.table(f"{title}: one cohort left out, with local samples", rows, note)


def local(study: Study) -> None:
    values, samples = study.read()
    named = samples.assign(label=samples["subtype"], cohort=samples["dataset"])
    _local_table("Gastric subtypes", study, values, named)


def breast(study: Study) -> None:
    samples = study.table("samples.tsv").rename(columns={"er": "label"}).dropna(subset="label")
    tables = [study.table(f"{name}.tsv.gz").T for name in samples["cohort"].unique()]
    _local_table("Oestrogen receptor status", study, pd.concat(tables, join="inner"), samples)


def _warm_up(study: Study, values: pd.DataFrame, labels: pd.Series) -> None:
    study.classifier().set_params(**_TINY).fit(values, labels).predict_proba(values)


def training(study: Study) -> Job:
    values, samples = study.read("train")
    model, labels = study.classifier(), samples["subtype"]
    return Job(
        lambda: model.fit(values, labels),
        lambda fitted: fitted.predict_proba(values),
        lambda: _warm_up(study, values, labels),
    )


def calling(study: Study, path: Path, n_samples: int) -> Job:
    model, values = setwise.load_model(path), study.read("valid")[0].iloc[:n_samples]
    return Job(lambda: model.calls(values), lambda calls: calls["probability"].to_numpy())


def speed(study: Study) -> None:
    n_samples = len(study.read("valid")[1])
    with tempfile.TemporaryDirectory() as folder:
        trained(study).save(path := Path(folder, "model.json.gz"))
        runs = [
            ("Training", measure(training, study), TRAINING_SECONDS, 20),
            (f"Calling {n_samples}", measure(calling, study, path, n_samples), BATCH_SECONDS, 100),
            ("Calling one", measure(calling, study, path, 1), SINGLE_SECONDS, 100),
        ]
    rows = [
        {
            "Task": task,
            "GSClassifier 0.4.0 (s)": recorded,
            **report.costs(run),
            **report.speed_up(recorded, run.cpu, target),
        }
        for task, run, recorded, target in runs
    ]
    note = "GSClassifier's times are recorded, not run here. These ratios are of CPU times."
    report.table("Time on the gastric data", rows, note)


def _common_subtypes(study: Study) -> tuple[pd.DataFrame, pd.Series]:
    values, samples = study.read()
    labels = samples["molecular"]
    is_common = labels.map(labels.value_counts()) >= _FOLDS
    return values[is_common], labels[is_common]


def cross_validation(study: Study, model: Any) -> Job:
    values, labels = _common_subtypes(study)
    folds = StratifiedKFold(_FOLDS, shuffle=True, random_state=0)
    return Job(
        lambda: cross_val_predict(model, values, labels, cv=folds, method="predict_proba"),
        warm_up=lambda: _warm_up(study, values, labels),
    )


def leukemia(study: Study) -> None:
    values, labels = _common_subtypes(study)
    rows, evaluations = [], []
    forest = RandomForestClassifier(5 if study.is_smoke else 500, random_state=0)
    models = {
        "setwise, no gene sets": study.classifier(),
        "Random forest, 50 probes by F test": make_pipeline(SelectKBest(k=50), forest),
        "Random forest, all probes": forest,
    }
    for tool, model in models.items():
        run = measure(cross_validation, study, model)
        evaluations.append(evaluation_of(run.result, labels))
        metrics = evaluations[-1].metrics
        figures = {name: interval_text(*metrics.loc[metric]) for metric, name in METRICS.items()}
        rows.append({"Tool": tool, **figures, "CPU (s), all folds": report.figure(run.cpu)})
    report.table(
        f"Leukemia: {_FOLDS}-fold cross-validation of {labels.nunique()} molecular subtypes",
        rows,
        f"{len(labels)} patients and {values.shape[1]:,} probes; subtypes with fewer than {_FOLDS} "
        f"patients are left out. Each fold chooses its own probes. Beside the forest on 50: "
        f"{side_by_side(*evaluations[:2])}",
    )


PARTS = {
    part.__name__: part for part in (discovery, accuracy, speed, cohorts, local, breast, leukemia)
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tables = "a folder with expression.tsv.gz and samples.tsv"
    parser.add_argument(
        "--gastric", type=Path, help=f"{tables}, sets.gmt and gsclassifier-calls.tsv"
    )
    parser.add_argument("--leukemia", type=Path, help=tables)
    parser.add_argument("--breast", type=Path, help="a folder with samples.tsv and COHORT.tsv.gz")


def run(arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        option = part if part in ("leukemia", "breast") else "gastric"
        if (folder := getattr(arguments, option)) is None:
            report.paragraph(f"The part `{part}` needs `--{option}`, and is skipped.")
            continue
        report.progress(part)
        PARTS[part](Study(folder.resolve(), arguments.smoke))
