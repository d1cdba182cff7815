"""The cases that do all that a command does, at the commands' sizes but without their files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import setwise
from benchmarks.features.cases import Call, Case
from benchmarks.features.growth import Axis
from benchmarks.features.simulated import CONTRAST, Simulated


def cases(data: Simulated, folder: Path) -> Iterator[Case]:
    def score(n: int, sets: Any = data.go, **options: Any) -> Call:
        return partial(setwise.score, data.logs(n), sets, samples=data.samples(n), **options)

    def mouse(n: int) -> Call:
        genes = setwise.load_gene_sets("go-bp", "mouse").vocabulary[: len(data.genes)]
        values = data.logs(n, len(genes)).set_axis(genes, axis=1)
        return partial(setwise.score, values, data.go, "zscore", orthologs=True)

    def from_raw(n: int) -> Call:
        cells = data.cells(n, are_counts=True)
        cells.raw = cells
        return partial(setwise.score, cells, data.go_sets(50), layer="raw", key_added="sets")

    def compare(n: int, contrast: Any = CONTRAST, **options: Any) -> Call:
        samples = data.visits(n) if "block" in options else data.samples(n)
        given = data.counts(n), data.go, contrast
        return partial(setwise.compare, *given, samples=samples, **options)

    def gsepd(n: int) -> Call:
        return partial(setwise.gsepd, data.logs(n), data.go, CONTRAST, samples=data.samples(n))

    def curves(n: int) -> Call:
        follow_up = {"time": "days", "event": "died", "subtype": "subtype", "strata": "cohort"}
        return partial(setwise.survival, None, data.samples(n), **follow_up)

    usual, few, paired = Axis("samples", 50), Axis("samples", 12), Axis("samples", 12, 2)
    yield Case("`check`", usual, lambda n: partial(setwise.check, data.logs(n), data.go))
    yield Case("`score`", usual, score)
    yield Case("`score`, `where`", usual, partial(score, method="zscore", where={"cohort": "x"}))
    yield Case("`score`, included GO", usual, partial(score, sets="go-bp", method="zscore"))
    yield Case("`score`, through orthologs", usual, mouse)
    yield Case("`score`, 600 weighted sets", usual, partial(score, sets=data.network(600)))
    yield Case("`score`, 50 sets, `raw` and `key_added`", Axis("cells", 2000), from_raw)
    yield Case("`compare`, counts", paired, compare)
    yield Case("`compare`, an F test", paired, partial(compare, contrast="subtype"))
    yield Case("`compare`, a quantity", paired, partial(compare, contrast="days"))
    interaction = {"contrast": "arm:cohort", "design": "~ arm * cohort"}
    yield Case("`compare`, an interaction", paired, partial(compare, **interaction))
    yield Case("`compare`, `block`", paired, partial(compare, block="subject"))
    yield Case("`gsepd`, log values", few, gsepd)
    yield Case("`survival`, curves and log-rank test", Axis("samples", 1000), curves)
