"""A simulated experiment: "trt" raises 40 genes and lowers 20, and "mid" goes half as far."""

import numpy as np
import pandas as pd

GENES = [f"G{number}" for number in range(1000)]
SETS = {
    "up": GENES[:20],
    "twin": GENES[19::-1],
    "too large": GENES[:40],
    "down": GENES[40:60],
    **{f"null{start}": GENES[start : start + 9] for start in range(100, 1000, 9)},
}
SAMPLES = pd.DataFrame(
    {"kind": np.repeat(["ctl", "trt", "mid"], 4)},
    pd.Index(
        [f"{kind}{n}" for kind in ("ctl", "trt", "mid") for n in (1, 2, 3, 4)], name="sample_id"
    ),
)
CONTRAST = ("kind", "trt", "ctl")


def simulated_counts(seed=0, change=2.5):
    rng = np.random.default_rng(seed)
    effects = np.repeat([change, -change, 0], [40, 20, 940])
    means = np.exp(rng.uniform(4, 7, 1000)) * 2 ** np.outer(np.repeat([0, 1, 0.5], 4), effects)
    return pd.DataFrame(rng.negative_binomial(20, 20 / (20 + means)), SAMPLES.index, GENES)
