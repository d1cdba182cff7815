"""From scores or subtypes, and follow-up, to what goes with the time to an event."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.dataset import Dataset
from setwise.data.layout import Layout, as_layout
from setwise.data.outcomes import Outcomes, read_events, read_times, without_unknowns
from setwise.data.samples import chosen_rows, has_ids, levels_of, sample_column, with_id_column
from setwise.engine.blocks import thread_count
from setwise.io.expression import read_expression
from setwise.io.sample_table import read_samples
from setwise.io.stores import is_store
from setwise.io.tables.table import read_table
from setwise.kernels.cox import CONFOUNDED, UNBOUNDED
from setwise.messages import collecting_notes, counted, format_list, note
from setwise.preprocess.loading import with_sample_table, without_named
from setwise.scores.result import PathwayScores
from setwise.stats.covariates import refuse_unclear_numbers
from setwise.stats.cox import CovariateModel, cox_table, has_enough_events
from setwise.stats.design import as_design
from setwise.stats.formula import Column, columns_in, parse_formula
from setwise.stats.kaplan_meier import kaplan_meier, log_rank, median_time
from setwise.validation import look_alikes
from setwise.workflows.markers import Scored
from setwise.workflows.survival_result import Survival

# The usual rules of thumb (Peduzzi et al. 1995; Cochran 1954).
_EVENTS_PER_COEFFICIENT, _FEWEST_EXPECTED = 10, 5
_MOST_SUBTYPES = 14
_UNEVEN_P = 0.01
_PATIENT = re.compile(
    r"(.*[\W_])?(patient|subject|donor|participant|case)[\W_]?(id|barcode)?", re.I
)


def survival(
    scores: Any,
    samples: Any = None,
    *,
    time: str,
    event: str,
    covariates: str | Iterable[str] | None = None,
    strata: str | Iterable[str] | None = None,
    subtype: str | None = None,
    event_value: Any = None,
    where: Mapping[str, Any] | None = None,
    layout: Layout | None = None,
    n_threads: int | None = None,
) -> Survival:
    """Find the sets and subtypes that go with the time to an event, as `setwise survival` does.

    Each set gets a Cox model of its score as it is, with no cut-point. Subtypes get Kaplan-Meier
    curves and a log-rank test. Each sample must be another patient.

    Args:
        scores: `PathwayScores`, a samples x sets DataFrame or AnnData, or the path of a file that
            `setwise score` wrote. None compares only the subtypes.
        samples: A table with a row per sample, or its path, or a list of these, such as the
            follow-up and a classifier's calls. They are joined by sample id.
        time: The column of times to the event or the last visit, in any one unit. Samples with a
            missing or negative time are left out.
        event: The column that says whether there was an event, as 1/0, TRUE/FALSE, Dead/Alive or
            "1:DECEASED"/"0:LIVING" do. The notes say how it was read.
        covariates: Columns to adjust the Cox models for, or a formula such as "age + C(stage)".
        strata: Columns, such as the cohort, whose levels each have a baseline hazard of their own.
            They apply to the log-rank test too.
        subtype: The column of the groups to compare.
        event_value: The value or values that mean an event, for a coding such as 1/2 that does not
            tell. All others are censored.
        where: Use only some samples, as in `{"lineage": "B"}`.
        layout: The tables' id columns, value columns or orientation, in place of guesses.
        n_threads: By default all cores. It never changes a result.

    Returns:
        The sets' hazard ratios, the subtypes' test and curves, and the notes.

    Example:
        >>> setwise.survival(scores, time="months", event="died").table.index[0]
        'RAISED'
    """
    n_threads, strata = thread_count(n_threads), _listed(strata)
    if scores is None and (subtype is None or _listed(covariates)):
        raise ValueError(
            "without scores, name a --subtype (subtype=) and no covariates; the log-rank test "
            "adjusts only for --strata (strata=)"
        )
    with collecting_notes() as notes:
        dataset, descriptions = _joined(scores, _listed(samples), as_layout(layout))
        formula = _formula(_listed(covariates), dataset.samples)
        adjusted = [*columns_in(parse_formula(formula or "1").variables), *strata]
        named = [*adjusted, *_listed(subtype)]
        if time == event or {time, event}.intersection(named):
            raise ValueError(f"{time!r} and {event!r} are the outcome, and can have no other role")
        table = dataset.samples.copy()
        for name in named:
            table[name] = without_unknowns(sample_column(table, name))
        table[time] = read_times(sample_column(table, time))
        # The coding is judged on all samples: a few of them might hold only the 1 of 1/2.
        table[event], event_values = read_events(sample_column(table, event), event_value)
        dataset = replace(dataset, samples=table)
        if where:
            dataset = dataset.without_samples(~chosen_rows(dataset.samples, where, "sample"))
        cautions = _uneven_gaps(dataset.samples[time], dataset.samples[event])
        dataset = _complete(dataset, time, event, adjusted)

        table = dataset.samples
        _refuse_repeated_patients(table, time, event)
        cautions += [
            f"strata that look alike are kept apart: {format_list(alike)}"
            for name in strata
            if (alike := look_alikes(levels_of(table[name])))
        ]
        outcomes = _outcomes(table, time, event, strata)
        settings = {"time": time, "event": event, "event_values": event_values}
        found = Survival(
            pd.DataFrame(
                {"time": outcomes.times, "is_event": outcomes.is_event},
                pd.Index(table["sample_id"]),
            ),
            {**settings, "covariates": formula, "strata": strata, "subtype": subtype},
            dataset.left_out_samples,
            scores=scores if isinstance(scores, PathwayScores) else None,
        )
        if scores is not None:
            found = _with_sets(found, dataset, descriptions, outcomes, n_threads, cautions)
        if subtype is not None:
            found = _with_subtypes(found, table[subtype], outcomes, cautions)
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    earlier = found.scores.notes if found.scores else ()
    return replace(found, notes=(*earlier, *notes), cautions=tuple(cautions))


def _listed(given: Any) -> list[Any]:
    if isinstance(given, str | os.PathLike | pd.DataFrame):
        return [given]
    return [] if given is None else list(given)


def _joined(scores: Any, tables: list[Any], layout: Layout) -> tuple[Dataset, pd.Series]:
    """Give the scores with all tables' columns, and the sets' descriptions."""
    laid_out = [(table, _layout_of(table, layout, len(tables))) for table in tables]
    if scores is None:
        if not tables:
            raise ValueError("give the table of times, events and subtypes as --samples (samples=)")
        # Often only some of a study's patients have a call.
        ids = min((_ids_of(table, own) for table, own in laid_out), key=len)
        scores = pd.DataFrame({"none": 0.0}, ids)
    elif isinstance(scores, str | os.PathLike) and not is_store(scores):
        scores = read_expression(scores, layout=layout)
    elif isinstance(scores, pd.DataFrame) and layout.genes_in == "rows":
        scores = scores.T
    if isinstance(scores, PathwayScores) and scores.is_cells:
        raise ValueError(
            "these are cells, and survival takes a row per patient: sum their counts first with "
            "setwise pseudobulk (Cube.from_cells)"
        )
    scored = Scored.of(scores)
    if (is_infinite := np.isinf(scored.matrix).any(axis=0)).any():
        names = format_list(scored.descriptions.index[is_infinite])
        raise ValueError(f"some scores of {names} are infinite; make those NaN")
    dataset = Dataset.of(scored.matrix, scored.descriptions.index.tolist(), scored.cells)
    for table, own in laid_out:
        dataset = with_sample_table(dataset, table, own)
    return dataset, scored.descriptions


def _layout_of(table: Any, layout: Layout, n_tables: int) -> Layout:
    """Of several tables, the id column is named for those that have it."""
    if n_tables == 1 or not isinstance(layout.sample_id_column, str):
        return layout
    header = table.columns if isinstance(table, pd.DataFrame) else read_table(table).header
    return layout if layout.sample_id_column in header else replace(layout, sample_id_column=None)


def _ids_of(table: Any, layout: Layout) -> list[str]:
    if not isinstance(table, pd.DataFrame):
        table = read_samples(table, layout=layout)
    elif layout.sample_id_column is not None:
        table = with_id_column(table, set(), layout.sample_id_column)
    if not has_ids(table):
        raise ValueError("samples needs a column 'sample_id', or the ids as its index")
    return [id_ for id_ in map(str, table.get("sample_id", table.index)) if id_]


def _formula(covariates: list[str], samples: pd.DataFrame) -> str | None:
    parts = (str(Column(one)) if one in samples else one.lstrip("~ ") for one in covariates)
    formula = " + ".join(parts)
    if formula and parse_formula(formula).block:
        raise ValueError("a Cox model takes no (1|column); name it with --strata (strata=)")
    return formula or None


def _uneven_gaps(times: pd.Series, events: pd.Series) -> list[str]:
    """Leaving out the samples without a time misleads if they are mostly of one outcome."""
    censored, ended = (times[events == status].isna() for status in (0, 1))
    for kind, is_gap in ("censored sample", censored), ("sample with an event", ended):
        # As with TCGA's days_to_death.
        if len(is_gap) > 1 and is_gap.all():
            raise ValueError(
                f"no {kind} has a time in {times.name!r}; give one column that holds the time to "
                "the event, or else to the last visit"
            )
    counts = [[is_gap.sum(), (~is_gap).sum()] for is_gap in (censored, ended)]
    if not (censored.any() or ended.any()) or _fisher_p(counts) > _UNEVEN_P:
        return []
    return [
        f"{times.name!r} is missing for {censored.sum():,} of {len(censored):,} censored samples "
        f"but {ended.sum():,} of {len(ended):,} with an event, so leaving them out may bias the "
        "curves and ratios"
    ]


def _fisher_p(counts: list[list[int]]) -> float:
    from scipy.stats import fisher_exact

    return float(fisher_exact(counts).pvalue)


def _complete(dataset: Dataset, time: str, event: str, adjusted: list[str]) -> Dataset:
    for name in dict.fromkeys([time, event, *adjusted]):
        if (is_gap := dataset.samples[name].isna()).all():
            raise ValueError(f"no sample has a value for {name!r}")
        dataset = without_named(dataset, is_gap, f"no value for {name}")
    if (is_negative := dataset.samples[time] < 0).mean() >= 0.5:
        raise ValueError(f"most times in {time!r} are negative; count from the start of follow-up")
    return without_named(dataset, is_negative, f"a negative time in {time}")


def _refuse_repeated_patients(table: pd.DataFrame, time: str, event: str) -> None:
    """A patient's rows all have one follow-up, which tells them from a column such as "case"."""
    for name in filter(_PATIENT.fullmatch, map(str, table.columns)):
        rows = table[list(dict.fromkeys([name, time, event]))].dropna()
        is_repeat = rows[name].duplicated()
        if is_repeat.any() and rows.duplicated().equals(is_repeat):
            raise ValueError(
                f"{name!r} has several samples of {format_list(rows[name][is_repeat].unique(), 3)}"
                ", whose outcome would count twice; keep one of each, as with --where (where=)"
            )


def _outcomes(table: pd.DataFrame, time: str, event: str, strata: list[str]) -> Outcomes:
    codes = np.zeros(len(table), np.intp)
    if strata:
        codes = table.groupby(strata, observed=True, sort=False).ngroup().to_numpy()
        if codes.max() >= len(table) / 2:
            raise ValueError(
                f"{format_list(strata)} gives {codes.max() + 1:,} strata for "
                f"{counted(len(table), 'sample')}; give a quantity as a covariate"
            )
    outcomes = Outcomes(table[time].to_numpy(float), table[event].to_numpy() == 1, codes)
    if not outcomes.n_events:
        raise ValueError(f"none of the {counted(len(table), 'sample')} used has an event")
    return outcomes


def _with_sets(
    found: Survival,
    dataset: Dataset,
    descriptions: pd.Series,
    outcomes: Outcomes,
    n_threads: int,
    cautions: list[str],
) -> Survival:
    covariates, concordance = pd.DataFrame(index=dataset.samples.index), None
    if formula := found.settings["covariates"]:
        refuse_unclear_numbers(dataset.samples, parse_formula(formula).bare_columns)
        # The baseline hazard stands in for the intercept.
        covariates = as_design(f"~ {formula} + 1", dataset.samples).matrix.iloc[:, 1:]
        if has_enough_events(outcomes.n_events, covariates.shape[1]):
            concordance = _checked_covariates(covariates, outcomes, cautions)
    table = cox_table(dataset.matrix, outcomes, covariates.to_numpy(float), n_threads)
    table.index = pd.Index(descriptions.index, name="gene_set")
    table["description"] = descriptions.fillna("").to_numpy()

    is_fitted, n_coefficients = table["problem"] == "", covariates.shape[1] + 1
    for problem, own in table[~is_fitted].groupby("problem", sort=False):
        cautions.append(f"no hazard ratio for {format_list(own.index, 3)} ({problem})")
    thin = table[is_fitted & (table["n_events"] < _EVENTS_PER_COEFFICIENT * n_coefficients)]
    if len(thin):
        cautions.append(
            f"the models of {counted(len(thin), 'set')} have at most {thin['n_events'].max()} "
            f"events for {counted(n_coefficients, 'coefficient')}; with under "
            f"{_EVENTS_PER_COEFFICIENT} for each, hazard ratios tend to be too extreme"
        )
    if n_partial := (table["n_samples"] < len(dataset.samples)).sum():
        note(f"scores are missing in {counted(n_partial, 'set')}; each uses the samples it has")
    table = table.sort_values("p_value", kind="stable")
    return replace(found, table=table, covariate_concordance=concordance)


def _checked_covariates(covariates: pd.DataFrame, outcomes: Outcomes, cautions: list[str]) -> float:
    """Fit the covariates alone, and give their concordance."""
    model = CovariateModel.of(outcomes, covariates.to_numpy(float))
    if len(names := covariates.columns[model.states == CONFOUNDED]):
        raise ValueError(
            f"the covariate {format_list(names)} does not vary among the samples at risk in any "
            "stratum; drop it, or the strata"
        )
    if len(names := covariates.columns[model.states == UNBOUNDED]):
        cautions.append(
            f"the coefficient of {format_list(names)} does not converge (monotone likelihood), as "
            "when a level has no event; the sets' hazard ratios are those at its limit"
        )
    return model.concordance


def _with_subtypes(
    found: Survival, labels: pd.Series, outcomes: Outcomes, cautions: list[str]
) -> Survival:
    codes, levels = pd.factorize(labels, sort=True)
    if not 2 <= len(levels) <= _MOST_SUBTYPES:
        raise ValueError(
            f"--subtype (subtype=) takes a column of 2 to {_MOST_SUBTYPES} groups, and among the "
            f"samples used {labels.name!r} has {format_list(levels) or 'none'}"
        )
    if alike := look_alikes(levels):
        cautions.append(f"subtypes that look alike are kept apart: {format_list(alike)}")
    if (codes < 0).any():
        ids = format_list(found.outcomes.index[codes < 0])
        note(f"the curves and the log-rank test leave out {ids} (no value for {labels.name})")
    if found.settings["covariates"]:
        note("the log-rank test has the samples of the sets' models, but not their covariates")
    outcomes, codes = outcomes.select(codes >= 0), codes[codes >= 0]
    test, expected = log_rank(outcomes, codes)
    curves = [kaplan_meier(outcomes.select(codes == code)) for code in range(len(levels))]
    names = pd.Index(levels.tolist(), name="subtype")
    columns = {
        "n_samples": np.bincount(codes),
        "n_events": [curve["n_events"].sum() for curve in curves],
        "expected_events": expected,
        "median_time": list(map(median_time, curves)),
    }
    if len(small := names[expected < _FEWEST_EXPECTED]):
        cautions.append(
            f"too few events for a reliable log-rank p-value, which may be too small: under "
            f"{_FEWEST_EXPECTED} are expected in {format_list(small)}; --where (where=) can leave "
            "such groups out"
        )
    return replace(
        found,
        outcomes=found.outcomes.assign(subtype=labels.to_numpy()),
        subtypes=pd.DataFrame(columns, names),
        log_rank=test,
        curves=pd.concat(curves, keys=names).reset_index(0).reset_index(drop=True),
    )
