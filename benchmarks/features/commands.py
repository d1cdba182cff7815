"""Timing the commands as whole processes, with an empty numba cache and with a full one."""

import shlex
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import setwise
from benchmarks import report
from benchmarks.features.growth import Axis, n_compiled
from benchmarks.features.simulated import CONTRAST, Simulated
from benchmarks.harness import SETWISE, measure_process

_QUESTION = f"{{counts}} --sets go.gmt --samples {{samples}} --contrast {' '.join(CONTRAST)}"
_LABELLED = "{panel} --samples {samples} --label subtype"
_PAGE = "--report report.html"
# A group starts with an empty cache. A later command may read what an earlier one wrote.
_GROUPS: list[dict[str, tuple[Axis | None, str]]] = [
    {"--help": (None, "--help")},
    {"demo": (None, "demo -o demo")},
    {"demo subtypes": (None, "demo subtypes -o demo-subtypes")},
    {"check": (Axis("samples", 50), "check {logs} --sets go.gmt")},
    {
        "score": (Axis("samples", 50), "score {logs} --sets go.gmt -o out.tsv"),
        "score --report": (Axis("samples", 50), f"score {{logs}} --sets go.gmt -o out.tsv {_PAGE}"),
        "score --save-reference": (
            Axis("samples", 15, 2),
            "score {logs} --sets go.gmt -o out.tsv --save-reference cohort.json.gz",
        ),
        "score --reference": (Axis("samples", 1), "score {logs} --reference cohort.json.gz"),
        "score --where, included GO": (
            Axis("samples", 50),
            "score {logs} --sets go-bp --method zscore --samples {samples} --where cohort x",
        ),
        "score --p-values, weighted sets": (
            Axis("samples", 50),
            "score {logs} --sets network.tsv -o out.tsv --p-values p.tsv",
        ),
        "score --method aucell, a layout": (
            Axis("samples", 50),
            "score {logs} --sets go.gmt --method aucell --id-column gene --value-columns 's*'",
        ),
    },
    {
        "score --method ucell, h5ad": (
            Axis("cells", 2000),
            "score {cells} --sets few.gmt --method ucell -o out.h5ad",
        ),
        "markers --method ucell": (
            Axis("cells", 2000),
            "markers {cells} --sets few.gmt --method ucell --group type -o markers",
        ),
    },
    {
        "pseudobulk": (
            Axis("cells", 2000),
            "pseudobulk {cells} --sample donor --group type -o cube.h5ad",
        )
    },
    {
        "compare --report": (Axis("samples", 12, 2), f"compare {_QUESTION} -o compared {_PAGE}"),
        "compare --test --block": (
            Axis("samples", 12, 2),
            "compare {counts} --sets go.gmt --samples {visits} --test subtype --block subject -o t",
        ),
    },
    {
        "project --report": (Axis("samples", 12), f"project {_QUESTION} -o projected {_PAGE}"),
        "project, log values": (
            Axis("samples", 12),
            f"project {_QUESTION.replace('counts', 'logs')} -o projected",
        ),
    },
    {
        "score, h5ad": (Axis("cells", 2000), "score {cells} --sets few.gmt -o out.h5ad"),
        "score --report, cells": (
            Axis("cells", 2000),
            f"score {{cells}} --sets few.gmt -o out.h5ad {_PAGE}",
        ),
        "markers --donor": (
            Axis("cells", 2000),
            "markers {cells} --sets few.gmt --group type --donor donor --min-cells 1 -o markers",
        ),
    },
    {
        "survival --report": (
            Axis("samples", 50),
            "survival {logs} --sets go.gmt --samples {samples} --time days --event died "
            f"--subtype subtype -o followed {_PAGE}",
        )
    },
    {
        "sets": (None, "sets"),
        "sets --search": (None, "sets --search interferon"),
        "sets -o, mouse": (None, "sets go-bp --species mouse -o mouse.gmt"),
    },
    {"subtypes": (Axis("samples", 200, 2), "subtypes {panel} --sets signatures.gmt -o found")},
    {"train": (Axis("samples", 24), f"train {_LABELLED} -o model.json.gz")},
    {
        "predict": (Axis("samples", 1), "predict {panel} --model model.json.gz"),
        "predict --report": (
            Axis("samples", 200),
            f"predict {{panel}} --model model.json.gz {_PAGE}",
        ),
        "evaluate --report": (
            Axis("samples", 40),
            f"evaluate {_LABELLED} --model model.json.gz -o evaluated {_PAGE}",
        ),
    },
    {
        "train --cohort": (
            Axis("samples", 36),
            f"train {_LABELLED} --cohort cohort -o general.json.gz",
        ),
        "localize": (Axis("samples", 20), "localize general.json.gz {panel} -o local.json.gz"),
        "predict, localized": (Axis("samples", 200), "predict {panel} --model local.json.gz"),
        "evaluate --local": (
            Axis("samples", 60),
            f"evaluate {_LABELLED} --cohort cohort --model general.json.gz --local 5 -o evaluated",
        ),
    },
]


class _Files(dict[str, str]):
    """The inputs of one size by kind, each written when a command first names it."""

    def __init__(self, data: Simulated, size: int) -> None:
        self._data, self._size = data, size

    def __missing__(self, kind: str) -> str:
        path = Path(f"{kind}-{self._size}.{'h5ad' if kind == 'cells' else 'tsv'}")
        if not path.exists():
            make: Callable[..., Any] = getattr(self._data, kind)
            if kind == "cells":
                make(self._size, are_counts=True).write_h5ad(path)
            elif kind in ("samples", "visits"):
                make(self._size).to_csv(path, sep="\t", index=False)
            else:
                make(self._size).round(3).T.to_csv(path, sep="\t", index_label="gene")
        return str(path)


def _times(arguments: str, cache: Path) -> list[float]:
    """Run the command until it compiles nothing, and give each run's CPU seconds."""
    command, times = ["env", f"NUMBA_CACHE_DIR={cache}", SETWISE, *shlex.split(arguments)], []
    while True:
        before = n_compiled(cache)
        times.append(measure_process(command).cpu)
        if n_compiled(cache) == before:
            return times


def _row(
    name: str, axis: Axis | None, line: str, data: Simulated, cache: Path, is_smoke: bool
) -> report.Row:
    report.progress(name)
    is_cold = not n_compiled(cache)
    sizes = axis.sizes(is_smoke) if axis else [0]
    usual, *larger = (_times(line.format_map(_Files(data, size)), cache) for size in sizes)
    row = {"Command": f"`{name}`", "Usual size": "", "Cold (s)": report.figure(usual[0]) * is_cold}
    if axis is None:
        return {**row, "Usual (s)": report.figure(usual[-1])}
    return {**row, **axis.cells(usual[-1], larger[0][-1], is_smoke)}


def run(sets: Path, is_smoke: bool) -> None:
    data, rows = Simulated(sets, is_smoke), []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        collections = {"go": data.go, "few": data.go_sets(50), "signatures": data.signatures}
        for name, collection in collections.items():
            setwise.write_gmt(collection, f"{name}.gmt")
        data.network(600).to_csv("network.tsv", sep="\t", index=False)
        for number, group in enumerate(_GROUPS):
            cache = Path(folder, f"cache-{0 if is_smoke else number}")
            rows += [_row(name, *case, data, cache, is_smoke) for name, case in group.items()]
    note = (
        "Sets are all of GO, but 50 for cells and 600 with weights. Cold is the usual size with an "
        "empty numba cache."
    )
    report.table("Commands, as whole processes", rows, note)
