"""Every method and kernel, with values that have all that is awkward."""

from dataclasses import dataclass, field

import anndata
import numpy as np
import pandas as pd
import pytest
from scoring import ids, named_sets

import setwise

# Neither is a multiple of a vector's or a block's width.
N_SAMPLES, N_GENES = 75, 131
GENES = ids(range(N_GENES))
SETS = [np.random.default_rng(size).permutation(N_GENES)[:size] for size in (1, 2, 9, 40, 80, 125)]


@dataclass
class Scorer:
    method: str
    options: dict = field(default_factory=dict)
    missing: bool = False

    def __str__(self):
        return "-".join([self.method, *self.options.values(), *["missing"] * self.missing])

    def values(self):
        """Zeros, ties and a constant gene, in numbers that single precision holds exactly."""
        rng = np.random.default_rng(0)
        values = rng.negative_binomial(2, 0.05, (N_SAMPLES, N_GENES)).astype(float)
        if self.options.get("kernel") != "poisson":
            values = values / 8 - 3
        values[rng.random(values.shape) < 0.3] = 0
        values[:, SETS[3][0]] = 0
        if self.missing:
            values[rng.random(values.shape) < 0.01] = np.nan
        return values

    def __call__(self, data, sets=SETS, **options):
        if not isinstance(data, pd.DataFrame | anndata.AnnData):
            options["gene_ids"] = ids(range(np.shape(data)[1]))
        options = {"n_threads": 1, **self.options, **options}
        return getattr(setwise, self.method)(data, named_sets(sets), **options).scores

    def estimator(self, **options):
        return setwise.PathwayScorer(named_sets(SETS), self.method, **self.options, **options)


KINDS = [("gsva", {"kernel": kernel}) for kernel in ("gaussian", "poisson", "none")]
KINDS += [("ssgsea", {}), ("ssgsea", {"ties": "average"})]
KINDS += [(method, {}) for method in ("combined_z_scores", "ucell", "singscore", "ulm", "aucell")]
KINDS += [("module_scores", {})]
SCORERS = [
    *(Scorer(*kind, missing) for kind in KINDS for missing in (False, True)),
    Scorer("plage"),
]
every_scorer = pytest.mark.parametrize("scorer", SCORERS, ids=str)
