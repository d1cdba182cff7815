"""Inputs of any size, on the genes of real sets."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import setwise
from benchmarks import simulated_cells

CONTRAST = ("arm", "treated", "control")
N_PANEL = 2000


class Simulated:
    """Samples alternate between two arms, and have one of four subtypes and three cohorts."""

    def __init__(self, path: Path, is_smoke: bool) -> None:
        self.go = setwise.read_gene_sets(path)
        if is_smoke:
            self.go = self.go_sets(200)
        named = sorted({gene for members in self.go.values() for gene in members})
        genes = [*named, *simulated_cells.GENES][: simulated_cells.N_GENES]
        self.genes = np.random.default_rng(0).permutation(genes).tolist()

    def go_sets(self, n_sets: int) -> setwise.GeneSets:
        names = np.random.default_rng(0).permutation(list(self.go))[:n_sets].tolist()
        return setwise.GeneSets({name: self.go[name] for name in names})

    def random_sets(self, n_sets: int, size: int, n_genes: int | None = None) -> setwise.GeneSets:
        rng, genes = np.random.default_rng(0), np.array(self.genes[:n_genes], dtype=object)
        return setwise.GeneSets(
            {f"set{n}": rng.choice(genes, size, replace=False).tolist() for n in range(n_sets)}
        )

    def network(self, n_sets: int) -> pd.DataFrame:
        """GO's sets as a long table, with weights of either sign."""
        pairs = [(name, gene) for name, genes in self.go_sets(n_sets).items() for gene in genes]
        weights = np.random.default_rng(0).normal(size=len(pairs)).round(3)
        return pd.DataFrame(pairs, columns=["source", "target"]).assign(weight=weights)

    @cached_property
    def signatures(self) -> setwise.GeneSets:
        """The two sets whose levels make the subtypes."""
        return setwise.GeneSets({"first": self.genes[:25], "second": self.genes[25:50]})

    def samples(self, n_samples: int) -> pd.DataFrame:
        order = np.arange(n_samples)
        columns = {
            "sample_id": [f"s{number}" for number in order],
            "arm": np.array(CONTRAST[1:])[order % 2],
            "subtype": np.array(list("ABCD"))[order % 4],
            "cohort": np.array(list("xyz"))[order % 3],
            "days": np.random.default_rng(0).exponential(500, n_samples).round() + 1,
            "died": order % 5 < 3,
        }
        return pd.DataFrame(columns)

    def visits(self, n_samples: int) -> pd.DataFrame:
        """The samples, four from each subject."""
        return self.samples(n_samples).assign(subject=np.arange(n_samples) // 4)

    def column(self, name: str, n_samples: int) -> pd.Series:
        return self.samples(n_samples).set_index("sample_id")[name]

    def logs(self, n_samples: int, n_genes: int | None = None, missing: float = 0) -> pd.DataFrame:
        genes, rng = self.genes[:n_genes], np.random.default_rng(0)
        means = rng.normal(7, 2, len(genes))
        values = rng.standard_normal((n_samples, len(genes)))
        values += means
        order = np.arange(n_samples)[:, None]
        values[:, :25] += order % 2
        values[:, 25:50] += order // 2 % 2
        if missing:
            values[rng.random(values.shape) < missing] = np.nan
        return pd.DataFrame(values, self.column("arm", n_samples).index, genes, copy=False)

    def panel(self, n_samples: int, missing: float = 0) -> pd.DataFrame:
        return self.logs(n_samples, N_PANEL, missing)

    def counts(self, n_samples: int) -> pd.DataFrame:
        """The treatment raises the genes of 30 sets, so that some are enriched."""
        rng = np.random.default_rng(0)
        means = np.outer(rng.uniform(0.5, 2, n_samples), rng.lognormal(4.5, 1.5, len(self.genes)))
        small = [genes for genes in self.go_sets(600).values() if len(genes) <= 30][:30]
        means[::2, pd.Index(self.genes).isin([gene for genes in small for gene in genes])] *= 4
        counts = rng.negative_binomial(10, 10 / (10 + means))
        return pd.DataFrame(counts, self.column("arm", n_samples).index, self.genes)

    def cube(self, n_samples: int) -> setwise.Cube:
        return setwise.Cube.from_bulk(self.counts(n_samples), self.samples(n_samples))

    def cell_scores(self, n_cells: int, n_sets: int) -> setwise.PathwayScores:
        """Of 20 clusters and 8 donors, with a UMAP. No scores tie, which is the slowest case."""
        rng, order = np.random.default_rng(0), np.arange(n_cells)
        cells = self.samples(n_cells).assign(
            cluster=order // 2 % 20, donor=order % 2 + order // 40 % 4 * 2
        )
        scores, sets = rng.standard_normal((n_cells, n_sets)), self.random_sets(n_sets, 10)
        embeddings = {"X_umap": rng.standard_normal((n_cells, 2))}
        return setwise.PathwayScores(
            scores, cells, sets, "gsva", {}, is_cells=True, embeddings=embeddings
        )

    def cells(self, n_cells: int, *, are_counts: bool = False) -> Any:
        cells = simulated_cells.annotated(
            simulated_cells.counts(n_cells) if are_counts else simulated_cells.logs(n_cells)
        )
        cells.var_names = self.genes
        order = np.arange(n_cells)
        cells.obs["donor"] = pd.Categorical(order % 8).rename_categories("d{}".format)
        cells.obs["type"] = pd.Categorical(order // 8 % 5).rename_categories("t{}".format)
        return cells
