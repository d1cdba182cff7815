"""A Cox model for every set, beside a loop of R's coxph."""

import argparse

import numpy as np
import pandas as pd

import setwise
from benchmarks import report
from benchmarks.harness import FOLDER, Job, installed_version, measure, measure_r

TOOLS = ["R survival"]
PARTS = ["cox"]
_SETS_IN_R = 600


def cohort(n_patients: int, n_sets: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Correlated scores, and times in whole days that depend on them, on age and on sex."""
    rng, ids = np.random.default_rng(0), [f"p{number}" for number in range(n_patients)]
    risk, age = rng.normal(size=n_patients), rng.normal(60, 10, n_patients)
    sex = rng.integers(2, size=n_patients)
    scores = rng.normal(size=(n_patients, n_sets)) + np.outer(risk, rng.normal(0, 0.5, n_sets))
    event = rng.exponential(1000 * np.exp(-0.6 * risk - 0.03 * (age - 60) - 0.3 * sex))
    visit = rng.uniform(0, 3000, n_patients)
    columns = {"time": np.ceil(np.minimum(event, visit)), "event": event < visit}
    patients = pd.DataFrame({**columns, "age": age, "sex": sex}, ids)
    return pd.DataFrame(scores, ids).add_prefix("set"), patients


def our_models(n_patients: int, n_sets: int) -> Job:
    scores, patients = cohort(n_patients, n_sets)
    compared = ["coefficient", "standard_error", "concordance"]
    return Job(
        lambda: setwise.survival(
            scores, patients, time="time", event="event", covariates=["age", "sex"]
        ),
        lambda found: found.table.loc[scores.columns, compared].to_numpy(),
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The data is simulated, so there is nothing to name."""


def run(arguments: argparse.Namespace) -> None:
    n_patients, n_sets = (100, 20) if arguments.smoke else (500, 6000)
    ours, n_timed = measure(our_models, n_patients, n_sets), min(n_sets, _SETS_IN_R)
    rows = [{"Tool": "setwise", "Sets": n_sets, **report.costs(ours)}]
    if installed_version("R survival"):
        scores, patients = cohort(n_patients, n_sets)
        inputs = {"scores": scores.to_numpy()[:, :n_timed], "patients": patients.to_numpy(float)}
        theirs = measure_r(FOLDER / "survival.R", inputs)
        target = None if arguments.smoke else 30
        rows.append(
            {
                "Tool": "coxph",
                "Sets": n_timed,
                **report.costs(theirs),
                **report.speed_up(theirs.cpu * n_sets / n_timed, ours.cpu, target),
                "Largest difference": f"{np.abs(theirs.result - ours.result[:n_timed]).max():.1e}",
            }
        )
    report.table(
        f"Cox models of {n_sets:,} sets in {n_patients} patients, with two covariates",
        rows,
        f"The speed-up is in CPU seconds, with coxph's scaled from {n_timed} sets to all. "
        "Coefficients, standard errors and concordances are compared.",
    )
