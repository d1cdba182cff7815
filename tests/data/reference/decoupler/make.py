"""Run in this folder, with decoupler installed."""

import decoupler as dc
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
genes, samples = [f"g{n}" for n in range(262)], [f"s{n}" for n in range(12)]
distinct = pd.DataFrame([rng.permutation(262) / 8 - 10 for _ in samples], samples, genes)
rates = rng.lognormal(-1.5, 1.5, 262)
cells = pd.DataFrame(np.log1p(rng.poisson(rates, (12, 262))).round(3), samples, genes)
net = pd.concat(
    pd.DataFrame(
        {
            "source": f"tf{size:03}",
            "target": [*rng.choice(genes, size, replace=False), "absent"],
            "weight": rng.normal(size=size + 1).round(3),
        }
    )
    for size in (4, 5, 6, 12, 40, 150)
)
net.to_csv("net.tsv", sep="\t", index=False)
tables = {"cells": cells, "distinct": distinct}
for name, empty in (("ulm", True), ("ulm-all-genes", False)):
    tables[name], tables[f"{name}-padj"] = dc.mt.ulm(cells, net, empty=empty)
tables["aucell"] = dc.mt.aucell(distinct, net)[0]
tables["aucell-top-131"] = dc.mt.aucell(distinct, net, n_up=131)[0]
for name, table in tables.items():
    table.T.to_csv(f"{name}.tsv", sep="\t", index_label="id")
