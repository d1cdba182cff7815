"""The result of `survival`, and its findings in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from setwise.messages import counted
from setwise.stats.kaplan_meier import LogRank
from setwise.workflows.comparison import FALSE_DISCOVERY_RATE, differs


@dataclass(frozen=True, eq=False, repr=False)
class Survival:
    """What `survival` found. The parts that were not asked for are None.

    Attributes:
        outcomes: A row per sample used: its `time`, `is_event` and any `subtype`.
        settings: The columns of `time`, `event`, `strata` and `subtype`, the `event_values`, and
            the formula of the `covariates`.
        table: A row per set, by p-value. `hazard_ratio` is for a score that is higher by one
            standard deviation (`score_sd`), and `low` to `high` its 95% interval. Then Wald's
            `p_value`, `adjusted_p_value`, the whole model's `concordance`, the log ratio as
            `coefficient` with its `standard_error`, `n_samples`, `n_events`, the `problem` of a set
            that has no estimate, and its `description`.
        covariate_concordance: That of the covariates alone, to hold the sets' against.
        scores: The `PathwayScores` that were given, if they were such.
        subtypes: A row per subtype: `n_samples`, `n_events`, the `expected_events` if subtypes did
            not differ, and the `median_time`, which is NaN if it is not reached.
        log_rank: The subtypes' `chi_squared`, `df` and `p_value`.
        curves: Kaplan-Meier estimates, a row per `subtype` and `time`: `n_at_risk`, `n_events`,
            `n_censored`, and `survival` with its 95% interval from `low` to `high`.
        left_out_samples: `sample_id` and `reason`.
        notes: What was decided about the data, a sentence each.
        cautions: What limits the findings. Each was also a warning.

    Example:
        >>> found = setwise.survival(scores, time="months", event="died", subtype="treatment")
        >>> found.subtypes["n_samples"].tolist()
        [20, 20]
    """

    outcomes: pd.DataFrame
    settings: Mapping[str, Any]
    left_out_samples: pd.DataFrame
    table: Any = None
    covariate_concordance: float | None = None
    scores: Any = None
    subtypes: Any = None
    log_rank: LogRank | None = None
    curves: Any = None
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    def cohort(self) -> str:
        """Count the samples and events.

        :meta private:
        """
        n_events = self.outcomes["is_event"].sum()
        return f"{counted(len(self.outcomes), 'sample')} with {counted(n_events, 'event')}"

    def findings(self) -> list[str]:
        """Say what was found.

        Returns:
            A headline for the sets, and one for the subtypes.

        Example:
            >>> headline = setwise.survival(scores, time="months", event="died").findings()[0]
        """
        lines = [] if self.table is None else [self._of_sets()]
        return lines + ([self._of_subtypes(self.log_rank)] if self.log_rank else [])

    def _of_sets(self) -> str:
        n_fitted = self.table["p_value"].count()
        if not n_fitted:
            return f"No set could be fitted in {self.cohort()}"
        ratios = self.table["hazard_ratio"][differs(self.table)]
        found = (
            f"{len(ratios):,} of {counted(n_fitted, 'set')} {'goes' if len(ratios) == 1 else 'go'} "
            f"with the risk of an event ({self.settings['event']}) at an adjusted p up to "
            f"{FALSE_DISCOVERY_RATE}, in {self.cohort()}"
        )
        if ratios.empty:
            return found
        n_higher = (ratios > 1).sum()
        return f"{found}: {n_higher:,} with a higher risk, {len(ratios) - n_higher:,} with a lower"

    def _of_subtypes(self, test: LogRank) -> str:
        groups = f"The {len(self.subtypes)} groups of {self.settings['subtype']}"
        if not test.df:
            return f"{groups} cannot be compared, as they are never at risk in the same stratum"
        verb = "differ" if test.p_value <= FALSE_DISCOVERY_RATE else "do not clearly differ"
        return (
            f"{groups} {verb} in their time to an event ({self.settings['event']}): log-rank "
            f"p = {test.p_value:.2g}"
        )

    def __repr__(self) -> str:
        remarks = (f"- {remark}" for remark in (*self.cautions, *self.notes))
        return "\n  ".join([f"Survival of {self.cohort()}", *self.findings(), *remarks])
