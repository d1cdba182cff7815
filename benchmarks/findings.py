"""The specific test: its false calls on real data, its power beside camera, and its time."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import zscore

import setwise
from benchmarks import report
from benchmarks.harness import FOLDER, Job, installed_version, measure, measure_r
from benchmarks.scores.workload import Sets, Workload
from setwise.knowledge.collections import load_gene_sets
from setwise.scores.method_table import METHODS
from setwise.stats.adjust import benjamini_hochberg

TOOLS = ["R limma"]
LEVEL = 0.05
SIGNED = [name for name, method in METHODS.items() if method.uses_weights]
TREATMENT = ("treatment", "dexamethasone", "untreated")


@dataclass(frozen=True)
class Study:
    name: str
    values: pd.DataFrame
    samples: pd.DataFrame
    design: str
    contrast: Any

    def table(self, sets: Any, method: str, seed: int) -> pd.DataFrame:
        asked = {"samples": self.samples, "design": self.design, "method": method, "seed": seed}
        return setwise.compare(self.values, sets, self.contrast, values="as-is", **asked).table

    def relabelled(self, rng: np.random.Generator) -> Study:
        """Shuffle the labels, within any pairs, until no group is whole: it would differ."""
        factor = self.contrast if isinstance(self.contrast, str) else self.contrast[0]
        others = [name for name in ("cell_line", "treatment") if name in self.samples]
        blocks = [self.samples[name] for name in others if name != factor] or np.zeros(len(self))
        labels = self.samples[factor]
        while True:
            shuffled = labels.groupby(blocks).transform(rng.permutation)
            if shuffled.groupby(labels).nunique().min() > 1:
                return replace(self, samples=self.samples.assign(**{factor: shuffled}))

    def __len__(self) -> int:
        return len(self.samples)


def studies(arguments: argparse.Namespace) -> Iterator[Study]:
    def read(path: Path) -> pd.DataFrame:
        return pd.read_csv(path, sep="\t", index_col=0)

    if folder := arguments.airway:
        samples, counts = read(folder / "samples.tsv"), read(folder / "counts.tsv.gz").T
        counts = counts.loc[:, (counts >= 10).sum() >= 4]
        logs = np.log2((counts + 0.5).div(counts.sum(axis=1), axis=0) * 1e6)
        for test, contrast in (("t", TREATMENT), ("F", "cell_line")):
            yield Study(f"airway, {test}", logs, samples, "~ cell_line + treatment", contrast)
    if folder := arguments.leukemia:
        samples, logs = read(folder / "samples.tsv"), read(folder / "expression.tsv.gz").T
        kinds = ["BCR/ABL", "NEG", "ALL1/AF4"]
        samples = samples[samples["lineage"].eq("B") & samples["molecular"].isin(kinds)]
        for test, contrast in (("t", ("molecular", *kinds[:2])), ("F", "molecular")):
            yield Study(
                f"leukemia, {test}", logs.loc[samples.index], samples, "~ molecular", contrast
            )


def random_sets(genes: pd.Index, n_sets: int, is_signed: bool, rng: np.random.Generator) -> Sets:
    """Sets of 5 to 500 genes, even on a log scale. Any share of a signed one's may be down."""
    sets, ids = {}, genes.to_numpy(object)
    for number, size in enumerate(np.exp(rng.uniform(np.log(5), np.log(500), n_sets)).astype(int)):
        members = rng.choice(ids, size, replace=False)
        members[: rng.integers(size) * is_signed] += "-"
        sets[f"random{number}"] = members.tolist()
    return sets


def is_called(table: pd.DataFrame) -> pd.Series:
    return table["adjusted_specific_p_value"] <= LEVEL


def scorings(arguments: argparse.Namespace) -> list[tuple[str, bool]]:
    """Each method, and with signed sets each that takes them."""
    signed = [(method, True) for method in arguments.methods if method in SIGNED]
    return [*((method, False) for method in arguments.methods), *signed]


def label(method: str, is_signed: bool = False) -> str:
    return METHODS[method].title + ", signed" * is_signed


def calibration(arguments: argparse.Namespace) -> None:
    rng, every = np.random.default_rng(arguments.seed), list(studies(arguments))
    for n_sets, n_runs in [(50, 1)] if arguments.smoke else [(4000, 1), (50, 40)]:
        rows = []
        for method, is_signed in scorings(arguments):
            report.progress(f"{n_sets} random sets, {label(method, is_signed)}")
            rows.append({"Method": label(method, is_signed)})
            for study in every:
                draw = partial(random_sets, study.values.columns, n_sets, is_signed, rng)
                seeds = rng.integers(2**31, size=n_runs).tolist()
                table = pd.concat([study.table(draw(), method, seed) for seed in seeds])
                small, called = (table["specific_p_value"] < LEVEL).mean(), is_called(table).mean()
                missed = "" if small <= 0.06 and called <= 0.002 else f", {report.verdict(False)}"
                rows[-1][study.name] = f"{small:.1%}, {called:.2%}{missed}"
        report.table(
            f"Random sets, in {n_runs} x {n_sets:,}",
            rows,
            "The shares with a specific p under 0.05 (target: 6%), and called (target: 0.2%).",
        )


def permutations(arguments: argparse.Namespace) -> None:
    rng, rows = np.random.default_rng(arguments.seed + 1), []
    n_runs, every = 2 if arguments.smoke else arguments.runs, list(studies(arguments))
    for method, is_signed in scorings(arguments):
        report.progress(f"permuted labels, {label(method, is_signed)}")
        rows.append({"Method": label(method, is_signed)})
        for study in every:
            share = np.mean([calls_any(study, method, is_signed, rng) for _ in range(n_runs)])
            missed = "" if share <= 0.07 else f", {report.verdict(False)}"
            rows[-1][study.name] = f"{share:.1%}{missed}"
    report.table(
        f"Runs that call any set, of {n_runs} with permuted labels",
        rows,
        "Each run has 2,000 genes and 50 new sets; a third of a set's genes are correlated. The "
        "target is 7%.",
    )


def calls_any(study: Study, method: str, is_signed: bool, rng: np.random.Generator) -> bool:
    # Fewer genes make the runs affordable.
    study = replace(
        study.relabelled(rng), values=study.values.sample(2000, axis=1, random_state=rng)
    )
    sets = setwise.GeneSets(coexpressed_sets(study.values, is_signed, rng))
    scores = getattr(setwise, method)(study.values, sets)
    fit = setwise.fit_linear_model(scores, study.design, study.samples, trend="size")
    # Only a set that differs can be called, so most runs need no random sets.
    if not (fit.test(study.contrast)["adjusted_p_value"] <= LEVEL).any():
        return False
    return is_called(study.table(sets, method, int(rng.integers(2**31)))).any()


def coexpressed_sets(values: pd.DataFrame, is_signed: bool, rng: np.random.Generator) -> Sets:
    """Sets of 15, 30 or 60 genes. A third follow one gene closely, as genes of real sets do."""
    scaled, ids, sets = zscore(values.to_numpy()), values.columns.to_numpy(object), {}
    for number, size in enumerate(rng.choice([15, 30, 60], 50)):
        own = scaled[:, number] @ scaled
        order = np.argsort(-np.abs(own) if is_signed else -own)
        members = np.r_[order[: size // 3], rng.choice(order[size // 3 :], size * 2 // 3, False)]
        genes = ids[members[np.argsort(own[members])]]
        genes[: size // 3 * is_signed] += "-"
        sets[f"set{number}"] = genes.tolist()
    return sets


def simulated(
    sets: list[NDArray[np.intp]], n_samples: int, correlation: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """10,000 genes, of which a tenth change. So does half of each of the first tenth of sets."""
    values, scale = rng.normal(size=(n_samples, 10_000)), np.sqrt(8 / n_samples)
    changes = rng.normal(0, 1.5 * scale, 10_000) * (rng.random(10_000) < 0.1)
    for number, genes in enumerate(sets):
        shared = rng.uniform(0, 2 * correlation)
        values[:, genes] *= np.sqrt(1 - shared)
        values[:, genes] += np.sqrt(shared) * rng.normal(size=(n_samples, 1))
        if number < len(sets) // 10:
            changes[genes[::2]] += rng.choice([-1.2, 1.2]) * scale
    values[1::2] += changes
    return values * np.sqrt(0.8 / rng.chisquare(8, 10_000)) + rng.normal(7, 1.5, 10_000)


def found(p_values: NDArray[np.float64]) -> str:
    """The share of planted sets found at a true rate of 5%; as called; and the calls' true rate."""
    is_planted = np.broadcast_to(
        np.arange(p_values.shape[1]) < p_values.shape[1] // 10, p_values.shape
    )
    hits = is_planted.ravel()[np.argsort(p_values, axis=None)].cumsum()
    best = hits[hits >= (1 - LEVEL) * np.arange(1, len(hits) + 1)].max(initial=0)
    called = np.array([benjamini_hochberg(row) <= LEVEL for row in p_values])
    false = (called & ~is_planted).sum() / max(called.sum(), 1)
    return f"{best / hits[-1]:.0%} ({called[is_planted].mean():.0%}, {false:.0%})"


def power(arguments: argparse.Namespace) -> None:
    rng, rows = np.random.default_rng(arguments.seed + 2), dict[str, dict[str, str]]()
    ends = rng.choice([15, 30, 60], 250).cumsum()
    sets = np.split(rng.permutation(10_000), ends)[:-1]
    named = setwise.GeneSets({str(n): [f"g{gene}" for gene in own] for n, own in enumerate(sets)})
    for n_samples, correlation in product([8] if arguments.smoke else [8, 40], [0.01, 0.05]):
        report.progress(column := f"{n_samples} samples, correlation {correlation}")
        n_runs = 1 if arguments.smoke else 12
        runs = [simulated(sets, n_samples, correlation, rng) for _ in range(n_runs)]
        ids = pd.Index([f"s{number}" for number in range(n_samples)], name="sample_id")
        samples = pd.DataFrame({"group": ["a", "b"] * (n_samples // 2)}, ids)
        frames = [pd.DataFrame(values, ids).add_prefix("g") for values in runs]
        every = [Study("", frame, samples, "~ group", ("group", "b", "a")) for frame in frames]
        p_values = {
            label(method): [
                study.table(named, method, seed).loc[list(named), "specific_p_value"]
                for seed, study in enumerate(every, arguments.seed)
            ]
            for method in arguments.methods
        }
        inputs = {
            "values": np.vstack(runs),
            "design": np.column_stack([np.ones(n_samples), np.arange(n_samples) % 2]),
            "sets": "".join(" ".join(map(str, genes + 1)) + "\n" for genes in sets),
        }
        for setting in ("0.01", "estimated") if installed_version("R limma") else ():
            theirs = measure_r(FOLDER / "findings.R", inputs, setting)
            p_values[f"camera, correlation {setting}"] = theirs.result
        for name, own in p_values.items():
            rows.setdefault(name, {"Test": name})[column] = found(np.array(own))
    report.table(
        "Planted sets found at a true false discovery rate of 5%",
        list(rows.values()),
        "In brackets: the share found at an adjusted p of 0.05, and the share of false calls then.",
    )


def stability(arguments: argparse.Namespace) -> None:
    if not (arguments.airway and arguments.sets):
        return
    folder, rows = arguments.airway, []
    files = {"samples": folder / "samples.tsv", "genes": folder / "genes.tsv.gz"}
    compare = partial(setwise.compare, folder / "counts.tsv.gz", contrast=TREATMENT, **files)
    seeds = range(arguments.seed, arguments.seed + (2 if arguments.smoke else 5))
    named = {"GO": setwise.read_gmt(arguments.sets), "Hallmark": load_gene_sets("hallmark")}
    for (name, sets), method in product(named.items(), arguments.methods):
        asked = {"design": "~ cell_line + treatment", "method": method}
        tables = [compare(sets, seed=seed, **asked).table for seed in seeds]
        calls = [set(table.index[is_called(table)]) for table in tables]
        shared = [len(a & b) / max(min(len(a), len(b)), 1) for a, b in combinations(calls, 2)]
        rows.append(
            {
                "Sets": name,
                "Method": label(method),
                "Differ": (tables[0]["adjusted_p_value"] <= LEVEL).sum(),
                "Called, by seed": ", ".join(str(len(own)) for own in calls),
                "By every seed": len(set.intersection(*calls)),
                "Shared by two": f"{np.mean(shared):.0%}",
                "Median size of the top 30": tables[0]["n_genes"][:30].median(),
                "First": tables[0].index[0],
            }
        )
    report.table("Dexamethasone in airway cells", rows)


def timed(path: Path, n_samples: int, method: str, compares: bool) -> Job:
    sets = setwise.read_gmt(path)
    genes = [*sets.vocabulary, *(f"OTHER{n}" for n in range(20_000 - len(sets.vocabulary)))]
    ids = pd.Index([f"s{number}" for number in range(n_samples)], name="sample_id")
    values = Workload(path, n_samples, len(genes)).values() + 8
    logs = pd.DataFrame(values, ids, np.random.default_rng(0).permutation(genes))
    samples = pd.DataFrame({"group": ["a", "b"] * (n_samples // 2)}, ids)
    call = partial(setwise.compare, contrast=("group", "b", "a")) if compares else setwise.score
    call = partial(call, gene_sets=sets, samples=samples, method=method, n_threads=1)
    return Job(partial(call, logs), lambda _: np.empty(0), partial(call, logs[:200]))


def speed(arguments: argparse.Namespace) -> None:
    if not arguments.sets:
        return
    rows = []
    for method, n_samples in product(arguments.methods, [8] if arguments.smoke else [8, 1000]):
        report.progress(f"{label(method)}, {n_samples} samples")
        alone, both = (measure(timed, arguments.sets, n_samples, method, own) for own in (0, 1))
        limit = 3 * alone.cpu + 0.3
        rows.append(
            {
                "Method": label(method),
                "Samples": n_samples,
                "score (CPU s)": report.figure(alone.cpu),
                "compare (CPU s)": report.figure(both.cpu),
                "Target": f"{report.figure(limit)}, {report.verdict(both.cpu <= limit)}",
            }
        )
    report.table("Comparing beside scoring, with 20,000 genes and every set of the file", rows)


PARTS = {part.__name__: part for part in (calibration, permutations, power, stability, speed)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--airway", type=Path, help="a folder with counts.tsv.gz, genes.tsv.gz and samples.tsv")
    add("--leukemia", type=Path, help="a folder with expression.tsv.gz and samples.tsv")
    add("--sets", type=Path, help="a GMT file of GO's biological processes")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS), help="default: all")
    add("--runs", type=int, default=200, help="of permuted labels (default 200)")
    add("--seed", type=int, default=1000, help="default 1000")


def run(arguments: argparse.Namespace) -> None:
    with warnings.catch_warnings(action="ignore"):
        for part in arguments.parts:
            PARTS[part](arguments)
