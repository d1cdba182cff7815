"""Simulated single cells: six donors, in whose treated T cells the first 20 genes are up."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

GENES = [f"G{number}" for number in range(120)]
SETS = {"up": GENES[:20], **{f"other{n}": GENES[n : n + 10] for n in range(20, 110, 5)}}


def simulated_cells(seed=0):
    rng = np.random.default_rng(seed)
    donor = rng.integers(6, size=900)
    kind = rng.choice(["T cell", "B/plasma", "rare"], 900, p=[0.5, 0.48, 0.02])
    rates = np.tile(rng.uniform(0.5, 3, 120), (900, 1))
    rates[(donor >= 3) & (kind == "T cell"), :20] *= 3
    obs = pd.DataFrame(
        {
            "donor": pd.Categorical([f"d{number}" for number in donor]),
            "cell_type": pd.Categorical(kind),
            "group": pd.Categorical(np.where(donor >= 3, "treated", "control")),
            "age": 30 + donor**2 % 7,
            "depth": rng.random(900),
        },
        index=[f"cell{number}" for number in range(900)],
    )
    var = pd.DataFrame({"symbol": GENES}, index=[f"ENSG{n:011}" for n in range(120, 0, -1)])
    return anndata.AnnData(sparse.csr_matrix(rng.poisson(rates), dtype=np.float32), obs, var)
