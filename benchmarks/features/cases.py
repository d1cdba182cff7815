"""The Python calls that are timed. A case makes its input, and gives the call."""

import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import setwise
from benchmarks.features.growth import Axis
from benchmarks.features.simulated import CONTRAST, Simulated

METHODS: dict[str, Callable[..., Any]] = {
    "gsva": setwise.gsva,
    "ssgsea": setwise.ssgsea,
    "combined_z_scores": setwise.combined_z_scores,
    "plage": setwise.plage,
    "ucell": setwise.ucell,
    "singscore": setwise.singscore,
    "module_scores": setwise.module_scores,
    "ulm": setwise.ulm,
    "aucell": setwise.aucell,
}
Call = Callable[[], Any]
_ARMS = {"test": CONTRAST[1], "reference": CONTRAST[2]}


class Case(NamedTuple):
    name: str
    axis: Axis
    prepare: Callable[[int], Call]
    method: str = ""


def _samples(usual: int, power: int = 1) -> Axis:
    return Axis("samples", usual, power)


def scores(data: Simulated, folder: Path) -> Iterator[Case]:
    few = data.go_sets(50)
    shapes: dict[str, tuple[Axis, Callable[[int], tuple[Any, Any]]]] = {
        "All of GO, few samples": (_samples(3), lambda n: (data.logs(n), data.go)),
        "50 sets": (_samples(200), lambda n: (data.logs(n), few)),
        "50 sets on 2,000 genes": (
            _samples(2000),
            lambda n: (data.panel(n), data.random_sets(50, 50, 2000)),
        ),
        "GO, 50 samples": (Axis("sets", 600), lambda n: (data.logs(50), data.go_sets(n))),
        "Sets of 3 genes, 50 samples": (
            Axis("sets", 2000),
            lambda n: (data.logs(50), data.random_sets(n, 3)),
        ),
        "50 huge sets, 50 samples": (
            Axis("genes each", 1000),
            lambda n: (data.logs(50), data.random_sets(50, n)),
        ),
        "Counts, 50 sets": (_samples(15), lambda n: (data.cube(n), few)),
        "1% NaN, 50 sets": (_samples(15), lambda n: (data.logs(n, missing=0.01), few)),
        "Sparse, 50 sets": (Axis("cells", 2000), lambda n: (data.cells(n), few)),
    }
    for name, (axis, make) in shapes.items():
        made = cache(make)
        for method, score in METHODS.items():
            if method == "plage" and "NaN" in name:
                continue
            if method == "ucell" and "huge" in name:
                score = partial(score, max_rank=len(data.genes))
            # Below 200 samples GSVA's kernel compares all pairs of them.
            is_paired = method == "gsva" and axis.noun == "samples" and axis.usual < 20
            own_axis = _samples(axis.usual, 2) if is_paired else axis
            yield Case(name, own_axis, lambda n, f=score, made=made: partial(f, *made(n)), method)


def references(data: Simulated, folder: Path) -> Iterator[Case]:
    sets, logs, new = data.go_sets(1000), cache(data.logs), data.logs(1)
    for method in METHODS:

        def fit(n: int, method: str = method) -> Call:
            return partial(setwise.PathwayScorer(sets, method).fit, logs(n))

        fitted = cache(lambda n, fit=fit: fit(n)())

        def save(n: int, fitted: Any = fitted) -> Call:
            return partial(fitted(n).save, folder / "reference.json.gz")

        def load(n: int, save: Any = save) -> Call:
            save(n)()
            return partial(setwise.load_reference, folder / "reference.json.gz")

        def score(n: int, fitted: Any = fitted) -> Call:
            return partial(fitted(n).scores, new)

        steps = {"Fit, 1,000 sets": fit, "Save": save, "Load": load, "One new sample": score}
        for name, prepare in steps.items():
            yield Case(name, _samples(15), prepare, method)


def _tested(data: Simulated, n_samples: int, n_sets: int | None = None) -> tuple[Any, Any, Any]:
    result = setwise.combined_z_scores(data.logs(n_samples), data.go_sets(n_sets or len(data.go)))
    samples = data.samples(n_samples)
    return result, setwise.fit_linear_model(result, "~ arm", samples).test(CONTRAST), samples


def models(data: Simulated, folder: Path) -> Iterator[Case]:
    def linear(n: int, missing: float = 0, is_paired: bool = False) -> Call:
        values, samples = data.logs(n, 6000, missing), data.samples(n)
        if is_paired:
            samples["cohort"] = (np.arange(n) // 2).astype(str)
        return lambda: setwise.fit_linear_model(values, "~ cohort + arm", samples).test(CONTRAST)

    def voom(n: int) -> Call:
        cube = data.cube(n)
        return lambda: setwise.limma_voom(cube, "~ cohort + arm").test(CONTRAST)

    def pseudobulk(n: int) -> Call:
        cells = data.cells(n, are_counts=True)
        return partial(setwise.Cube.from_cells, cells, sample="donor", group="type")

    def markers(n: int, **options: Any) -> Call:
        return partial(setwise.find_markers, data.cell_scores(n, 1000), "cluster", **options)

    def repeated(n: int) -> Call:
        values, samples = data.logs(n, 6000), data.visits(n)
        design = "~ arm + (1|subject)"
        return lambda: setwise.fit_linear_model(values, design, samples).test(CONTRAST)

    def survival(n: int) -> Call:
        given = data.logs(n, 6000), data.samples(n)
        return partial(setwise.survival, *given, time="days", event="died", covariates="arm")

    yield Case("Cox models, 6,000 sets", _samples(100), survival)
    yield Case("Repeated measures, 6,000 sets", _samples(40), repeated)
    yield Case("Linear model, 6,000 sets", _samples(100), linear)
    yield Case("The same, 1% NaN", _samples(100), partial(linear, missing=0.01))
    yield Case("The same, in pairs", _samples(20, 2), partial(linear, is_paired=True))
    yield Case("TMM log-CPM", _samples(50), lambda n: partial(setwise.log_cpm, data.counts(n)))
    yield Case("voom", _samples(50), voom)
    yield Case("Pseudobulk", Axis("cells", 5000), pseudobulk)
    yield Case("Markers, 1,000 sets, 20 clusters", Axis("cells", 10_000), markers)
    by_donor = partial(markers, donor="donor", min_cells=1)
    yield Case("The same, across 8 donors", Axis("cells", 10_000), by_donor)


def _projecting(data: Simulated, n_samples: int, sets: Any) -> Call:
    arms = data.column("arm", n_samples)
    return partial(setwise.project, data.logs(n_samples), sets, arms, **_ARMS)


def projection(data: Simulated, folder: Path) -> Iterator[Case]:
    sets = data.go_sets(500)

    def goseq(n: int) -> Call:
        rng, genes = np.random.default_rng(0), data.logs(1).iloc[0]
        lengths = np.exp(genes / 2 + 4)
        called = genes + rng.normal(0, 4, len(genes)) > 13
        return partial(setwise.goseq, called, data.go_sets(n), lengths=lengths)

    def fit(n: int) -> Call:
        return partial(
            setwise.AxisProjector(sets, **_ARMS).fit, data.logs(n), data.column("arm", n)
        )

    def pipeline(n: int) -> Call:
        return partial(setwise.gsepd, data.cube(n), data.go, CONTRAST)

    yield Case("Project, 500 sets", _samples(50), lambda n: _projecting(data, n, sets))
    yield Case(
        "Project, 20 samples", Axis("sets", 600), lambda n: _projecting(data, 20, data.go_sets(n))
    )
    yield Case("Fit axes, 500 sets", _samples(50), fit)
    yield Case("Place on axes", _samples(50), lambda n: partial(fit(20)().place, data.logs(n)))
    yield Case("goseq", Axis("sets", 600), goseq)
    yield Case("Pipeline, all of GO", _samples(20), pipeline)


def _training(data: Simulated, n_samples: int, by_cohort: bool = False) -> Call:
    labels = data.column("subtype", n_samples)
    cohorts = data.column("cohort", n_samples) if by_cohort else None
    return partial(setwise.SubtypeClassifier().fit, data.panel(n_samples), labels, cohorts)


def _evaluating(data: Simulated, model: Any, n_samples: int, n_local: int | None = None) -> Call:
    labels, cohorts = (data.column(name, n_samples) for name in ("subtype", "cohort"))
    values = data.panel(n_samples)

    def evaluate() -> setwise.Evaluation:
        evaluation = setwise.evaluate(model, values, labels, cohorts, n_local=n_local)
        # The metrics, with their bootstrap, are computed on first use.
        _ = evaluation.metrics
        return evaluation

    return evaluate


def subtypes(data: Simulated, folder: Path) -> Iterator[Case]:
    model, path = _training(data, 60)(), folder / "model.json.gz"
    general = _training(data, 60, by_cohort=True)()
    local = general.localize(data.panel(20))

    def discover(n: int) -> Call:
        cohorts = data.column("cohort", n)
        return partial(setwise.discover_subtypes, data.panel(n), data.signatures, cohorts)

    def by_missing(n: int) -> Call:
        return partial(setwise.accuracy_by_missing, model, data.panel(n), data.column("subtype", n))

    def load_and_call(n: int) -> Call:
        model.save(path)
        values = data.panel(n)
        return lambda: setwise.load_model(path).calls(values)

    def leaving_out(n: int) -> Call:
        given = data.panel(n), data.column("subtype", n), data.column("cohort", n)
        return partial(setwise.cross_validate_cohorts, setwise.SubtypeClassifier(), *given)

    yield Case("Discover", _samples(1000, 2), discover)
    yield Case("Train, 2,000 genes", _samples(24), partial(_training, data))
    yield Case("Train on 3 cohorts", _samples(36), partial(_training, data, by_cohort=True))
    yield Case("Leave each cohort out", _samples(36), leaving_out)
    yield Case("Localize", _samples(20), lambda n: partial(general.localize, data.panel(n)))
    yield Case("Call, localized", _samples(2000), lambda n: partial(local.calls, data.panel(n)))
    yield Case("Load a model and call", _samples(1), load_and_call)
    yield Case("Call", _samples(2000), lambda n: partial(model.calls, data.panel(n)))
    yield Case("Call, 20% NaN", _samples(2000), lambda n: partial(model.calls, data.panel(n, 0.2)))
    yield Case("Evaluate", _samples(500), partial(_evaluating, data, model))
    yield Case("Evaluate, 5 local", _samples(60), partial(_evaluating, data, general, n_local=5))
    yield Case("Accuracy by missing genes", _samples(50), by_missing)


def outputs(data: Simulated, folder: Path) -> Iterator[Case]:
    """Figures are drawn and saved as PNG."""
    model, sets = _training(data, 60)(), data.go_sets(500)
    first, tested = next(iter(sets)), cache(partial(_tested, data))
    projected = cache(lambda n: _projecting(data, n, sets)())
    evaluated = cache(lambda n: _evaluating(data, model, n)())

    def figure(name: str, axis: Axis, arguments: Callable[[int], Any], **options: Any) -> Case:
        def prepare(n: int) -> Call:
            draw = partial(getattr(setwise, name), *arguments(n), **options)
            return lambda: draw().savefig(io.BytesIO(), format="png")

        return Case(f"`{name}`", axis, prepare)

    def page(name: str, axis: Axis, arguments: Callable[[int], dict[str, Any]]) -> Case:
        write = partial(setwise.write_report, folder / "report.html")
        return Case(f"Report of {name}", axis, lambda n: partial(write, **arguments(n)))

    def discovered(n: int) -> Any:
        return [setwise.discover_subtypes(data.panel(n), data.signatures)]

    def compared(n: int) -> dict[str, Any]:
        return dict(zip(("result", "test", "samples"), tested(n), strict=True))

    def one_set(n: int) -> Any:
        return setwise.combined_z_scores(data.cube(n), sets), first, "arm"

    def on_umap(n: int) -> Any:
        scores = data.cell_scores(n, 6)
        return scores, list(scores.gene_sets)

    def marked(n: int) -> Any:
        return [setwise.find_markers(data.cell_scores(1000, n), "cluster")]

    @cache
    def comparison(n: int) -> Any:
        return setwise.compare(data.counts(n), data.go, CONTRAST, samples=data.samples(n))

    @cache
    def followed(n: int) -> Any:
        follow_up = {"time": "days", "event": "died", "subtype": "subtype"}
        return setwise.survival(data.logs(n, 600), data.samples(n), **follow_up)

    yield figure("plot_themes", _samples(12), lambda n: [comparison(n)])
    for name in ("plot_survival", "plot_hazard_ratios"):
        yield figure(name, _samples(100), lambda n: [followed(n)])
    yield figure("plot_pathway_scores", _samples(100), lambda n: tested(n)[:2])
    yield figure("plot_volcano", Axis("sets", 600), lambda n: [tested(20, n)[1]])
    yield figure("plot_set_scores", _samples(50), one_set)
    yield figure("plot_embedding", Axis("cells", 100_000), on_umap)
    yield figure("plot_markers", Axis("sets", 600), marked)
    yield figure("plot_projection", _samples(50), lambda n: [projected(n)])
    yield figure("plot_set_projection", _samples(50), lambda n: [projected(n), first])
    yield figure("plot_set_genes", _samples(50), lambda n: [projected(n), first])
    yield figure("plot_subtypes", _samples(200), discovered)
    for name in ("plot_confusion", "plot_roc", "plot_calibration"):
        yield figure(name, _samples(500), lambda n: [evaluated(n)])
    yield page("scores, all of GO", _samples(100), lambda n: {"result": tested(n)[0]})
    yield page("a test", _samples(100), compared)
    yield page("a comparison", _samples(12), lambda n: {"result": comparison(n)})
    yield page("cells", Axis("cells", 10_000), lambda n: {"result": data.cell_scores(n, 50)})
    yield page("survival", _samples(100), lambda n: {"result": followed(n)})
    yield page("a projection", _samples(50), lambda n: {"result": projected(n)})
    yield page("calls", _samples(200), lambda n: {"result": model, "values": data.panel(n)})
    yield page("an evaluation", _samples(500), lambda n: {"result": evaluated(n)})
