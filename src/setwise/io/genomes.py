"""Choosing one genome of a 10x run that was aligned to several."""

import os
import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.spelling import unversioned
from setwise.messages import counted, format_list, note

_FIRST_WORD = re.compile(r"[^_]+_+")
# Below this share of its counts, what a cell has of a genome is stray RNA.
_LEAST_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Run:
    """Cells x features. `features` has `symbol` and `gene_id`, or just the latter."""

    values: Any
    barcodes: list[str]
    features: dict[str, list[str]]

    def with_features(self, is_kept: NDArray[np.bool_]) -> Run:
        features = {name: list(compress(cells, is_kept)) for name, cells in self.features.items()}
        return Run(self.values[:, is_kept], self.barcodes, features)


def one_genome(name: str, runs: Mapping[str, Run], known: Set[str], wanted: str | None) -> Run:
    """`runs` has Cell Ranger 2's matrix for each genome, or the one matrix of later versions.

    `known` is spelled exactly, because case is what tells a mouse's symbols from a human's.
    """
    if len(runs) > 1:
        runs = {genome: _without_prefixes(run)[0] for genome, run in runs.items()}
        return runs[_chosen(name, runs, known, wanted)]
    ((only, run),) = runs.items()
    run, genomes = _without_prefixes(run)
    parts = {genome: run.with_features(genomes == genome) for genome in dict.fromkeys(genomes)}
    if len(parts) < 2:
        if wanted not in (None, only, *parts):
            raise ValueError(f"{name} has no layers, and no genome {wanted!r}")
        return run
    part = parts[genome := _chosen(name, parts, known, wanted)]
    own, total = (np.ravel(counts.values.sum(axis=1)) for counts in (part, run))
    if (is_other := own < _LEAST_SHARE * total).any():
        note(
            f"{name}: left out {counted(is_other.sum(), 'cell')} with under {_LEAST_SHARE:.0%} of "
            f"the counts in {genome}"
        )
        part = Run(part.values[~is_other], list(compress(part.barcodes, ~is_other)), part.features)
    return part


def _chosen(name: str, runs: Mapping[str, Run], known: Set[str], wanted: str | None) -> str:
    if wanted is not None:
        if wanted not in runs:
            raise ValueError(f"{name} has no genome {wanted!r}; it has {format_list(runs)}")
        return wanted
    matches = {
        genome: max(len(known & set(map(unversioned, ids))) for ids in run.features.values())
        for genome, run in runs.items()
    }
    fitting = [genome for genome, n in matches.items() if 2 * n >= max(matches.values())]
    genome = max(fitting, key=lambda genome: runs[genome].values.sum())
    reason = "has the most counts" if len(fitting) > 1 else "matches the sets"
    note(
        f"{name} holds the genomes {format_list(runs)}; using {genome}, which {reason} (--layer "
        "names another)"
    )
    return genome


def _without_prefixes(run: Run) -> tuple[Run, NDArray[np.object_]]:
    """Give "TP53" for "GRCh38_TP53" and "Trp53" for "mm10___Trp53", and each gene's genome."""
    ids = run.features["gene_id"]
    prefixes = _prefixes(ids, run.features.get("symbol", ids))
    if prefixes:
        features = {
            name: list(map(str.removeprefix, cells, prefixes, strict=True))
            for name, cells in run.features.items()
        }
        run = replace(run, features=features)
    return run, np.array([prefix.rstrip("_") for prefix in prefixes], object)


def _prefixes(ids: list[str], symbols: list[str]) -> list[str]:
    """Each gene's, or none unless every id and its symbol start with one."""
    if not all("_" in id_ for id_ in ids):
        return []
    shared = [os.path.commonprefix(pair) for pair in zip(ids, symbols, strict=True)]  # noqa: RUF071
    # Where the symbol repeats the id, only other genes show how far the prefix goes.
    sure = {
        start[: start.rfind("_") + 1]
        for start, id_ in zip(shared, ids, strict=True)
        if start != id_
    }
    if not sure or "" in sure or not all("_" in start.lstrip("_") for start in shared):
        return []
    ordered = sorted(sure, key=len)
    prefixes = [
        next(filter(start.startswith, ordered), "") or "".join(_FIRST_WORD.findall(start)[:1])
        for start in shared
    ]
    # One word before all names may as well be a part of them, unless an Ensembl id follows.
    return prefixes if len(set(prefixes)) > 1 or ids[0].startswith(f"{prefixes[0]}ENS") else []
