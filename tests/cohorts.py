"""Made-up cohorts with four planted subtypes."""

import numpy as np
import pandas as pd

GENES = [f"g{number}" for number in range(18)]
SETS = {"immune": GENES[:6], "stroma": GENES[6:12]}
NAMES = {"high,high": "I", "high,low": "II", "low,high": "III", "low,low": "IV"}
QUICK = {"n_submodels": 2, "n_copies": 2, "max_rounds": 20}


def study(seed=0):
    """Three cohorts of 40, each on a scale of its own. A high set's first four genes rise most."""
    rng, codes, cohorts = np.random.default_rng(seed), np.arange(120) % 4, np.arange(120) // 40
    values = rng.normal(5, 0.3, (120, len(GENES))) + np.arange(len(GENES)) % 6 / 2
    rise = np.array([4, 4, 4, 4, 2, 2])
    values[:, :6] += np.outer(codes < 2, rise)
    values[:, 6:12] += np.outer(codes % 2 == 0, rise)
    values += 6 * cohorts[:, None]
    ids = pd.Index([f"s{number}" for number in range(120)], name="sample_id")
    samples = {"cohort": np.take(list("ABC"), cohorts), "truth": np.take([*NAMES.values()], codes)}
    return pd.DataFrame(values, ids, GENES), pd.DataFrame(samples, ids)
