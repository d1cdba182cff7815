"""Simulated expression and real gene sets, which each process builds alike from a seed."""

from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import setwise

Sets = dict[str, list[str]]


@cache
def _read(path: Path) -> Sets:
    sets = setwise.read_gmt(path)
    return {name: list(genes) for name, genes in sets.items() if 10 <= len(genes) <= 500}


@dataclass(frozen=True)
class Workload:
    """What is scored.

    Attributes:
        sets_path: A GMT file, of which the sets with 10 to 500 genes are used.
        n_sets: Use only this many sets, evenly spread over their sizes.
        set_size: Use random sets of this size instead, with as many members in all.
        kind: "normal", "missing" (5% NaN), "counts" or "mostly zero".
        most_sets: Cut the file short, for a smoke run.
    """

    sets_path: Path
    n_samples: int
    n_genes: int = 20_000
    n_sets: int | None = None
    set_size: int | None = None
    kind: str = "normal"
    most_sets: int | None = None

    def _all_sets(self) -> Sets:
        return dict(list(_read(self.sets_path).items())[: self.most_sets])

    def genes(self) -> list[str]:
        """The sets' genes and made-up others, in no order that could favour a cache."""
        genes = list(dict.fromkeys(chain(*self._all_sets().values())))
        if len(genes) > self.n_genes:
            raise ValueError(f"the sets name {len(genes):,} genes, more than {self.n_genes:,}")
        genes += [f"OTHER{number}" for number in range(self.n_genes - len(genes))]
        return np.random.default_rng(0).permutation(genes).tolist()

    def _set_numbers(self) -> NDArray[np.intp]:
        """Which of all the sets are used."""
        by_size = np.argsort(list(map(len, self._all_sets().values())), kind="stable")
        count = min(self.n_sets or len(by_size), len(by_size))
        return np.sort(by_size[((np.arange(count) + 0.5) * len(by_size) / count).astype(int)])

    def sets(self) -> Sets:
        listed = list(self._all_sets().items())
        if self.set_size is None:
            return dict(listed[number] for number in self._set_numbers())
        rng, genes = np.random.default_rng(1), np.array(self.genes())
        return {
            f"random{number}": rng.choice(genes, self.set_size, replace=False).tolist()
            for number in range(sum(len(members) for _, members in listed) // self.set_size + 1)
        }

    def values(self) -> NDArray[Any]:
        """Samples x genes."""
        rng, shape = np.random.default_rng(2), (self.n_samples, self.n_genes)
        if self.kind == "counts":
            # As in bulk RNA-seq: some 25 million reads a library, over five orders of magnitude.
            levels = rng.lognormal(5.1, 2, self.n_genes)
            means = np.outer(rng.lognormal(0, 0.25, self.n_samples), levels)
            sizes = 1 / (0.1 + 1 / levels)
            return rng.negative_binomial(sizes, sizes / (sizes + means))
        values = rng.normal(size=shape)
        if self.kind == "missing":
            values[rng.random(shape) < 0.05] = np.nan
        if self.kind == "mostly zero":
            return np.where(rng.random(shape) < 0.1, np.abs(values), 0)
        return values
