"""TMM log-CPM on a cohort's scale, for one sample at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.stats.counts import as_counts
from setwise.stats.normalization import scaled_logs
from setwise.stats.tmm import TmmReference


@dataclass(frozen=True, eq=False)
class CountScale:
    """edgeR compares each library with one of the cohort's. That would keep a patient's profile in
    a saved reference, so here it is the cohort's mean library.

    Attributes:
        centre: The geometric mean of the cohort's factors.
        usual_size: The cohort's mean effective library size, which scales the prior count.
    """

    mean_library: NDArray[np.float64]
    centre: float
    usual_size: float

    @classmethod
    def of(cls, counts: NDArray[Any]) -> "CountScale":
        sizes = as_counts(counts).sample_totals
        mean_library = (counts / sizes[:, None]).mean(axis=0) * sizes.mean()
        effective = cls(mean_library, 1.0, 1.0)._effective_sizes(counts)
        centre = float(np.exp(np.log(effective / sizes).mean()))
        return cls(mean_library, centre, float(effective.mean() / centre))

    def log_cpm(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """Missing counts stay missing, and so does a whole sample without counts."""
        if (counts < 0).any():
            raise ValueError("the reference was made from counts, but these values are negative")
        return scaled_logs(counts, self._effective_sizes(counts), self.usual_size)

    def _effective_sizes(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        reference = TmmReference(self.mean_library, self.mean_library.sum())
        sizes = [np.nansum(sample) or np.nan for sample in counts]
        return np.array(list(map(reference.factor, counts, sizes))) * sizes / self.centre
