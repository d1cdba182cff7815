"""The heatmap of pathway scores."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from setwise.data.samples import sample_column
from setwise.docstrings import FIGURES, shared_args
from setwise.messages import counted
from setwise.report.colors import is_non_negative, score_colors, with_defaults
from setwise.report.compared import (
    THEME_RULE,
    best_of_themes,
    both_counts,
    one_group,
    samples_by_contrast,
    theme_size_text,
)
from setwise.report.figures.heatmap import heatmap
from setwise.report.findings import (
    adjusted_p,
    by_significance,
    checked_test,
    contrast_of,
    is_specific,
    p_name,
    p_text,
    score_name,
    scored_samples,
    tested_factor,
)
from setwise.report.wording import listed, readable_names
from setwise.scores.result import PathwayScores
from setwise.validation import choice, flag, real_number, whole_number
from setwise.workflows.comparison import Comparison

_SCALES = {"none": "{}", "center": "{} minus the set's mean", "standardize": "{}, z-scored by set"}


@shared_args(FIGURES)
def plot_pathway_scores(
    scores: Comparison | PathwayScores,
    test: pd.DataFrame | None = None,
    *,
    top: int = 30,
    sets: str | Iterable[str] | None = None,
    samples: pd.DataFrame | None = None,
    annotate: str | Iterable[str] | None = None,
    order_by: str | Iterable[str] | None = None,
    cluster_sets: bool = True,
    cluster_samples: bool = True,
    scale: str = "auto",
    limit: float | None = None,
    colors: Mapping[str, Mapping[Any, Any]] | None = None,
    descriptions: Any = None,
    significance: float = 0.05,
    title: str | None = None,
) -> Figure:
    """Draw a heatmap of sets x samples, with a caption that says how the sets were chosen.

    Args:
        scores: The result of a scoring method, or of `compare`, which brings its own test, shows
            one set for each theme and orders the samples by its design, the factor tested first.
        test: The table of `fit_linear_model(...).test(...)`. Each row gets its adjusted p-value.
        top: How many sets to show: those with the smallest p-values, or else the most variable.
        sets: The names of the sets to show, in place of `top`.
        samples: A table with `sample_id`, joined by id, that adds to `scores.samples`.
        annotate: Sample columns to show as coloured strips. By default, the factor tested.
        order_by: Sample columns to sort by, which are shown too. Clustering then only breaks ties.
        cluster_sets: If false, sets stay in the order of their rank, or of `sets`.
        cluster_samples: If false, samples stay in the order of the scores.
        scale: "none", "center" (subtract each set's mean) or "standardize" (also divide by its
            standard deviation). "auto" centres ssGSEA, whose zero means nothing, and no other.
        limit: The colours run from minus this to this, or from 0 if the method gives no negative
            scores. By default they cover 99% of the values.
        colors: Sample column to level to colour.
        significance: The adjusted p-value up to which the caption counts a set.

    Returns:
        A matplotlib figure.

    Example:
        >>> setwise.plot_pathway_scores(scores, order_by="treatment").savefig("heatmap.svg")
    """
    contrast_colors: Mapping[str, Any] = {}
    if isinstance(scores, Comparison):
        if test is not None:
            raise ValueError("a comparison has its own test, so leave test out")
        table, columns, contrast_colors = samples_by_contrast(one_group(scores), samples)
        if order_by is None:
            order_by = columns if annotate is None else columns[:1]
        annotate = columns if annotate is None else annotate
        scores, test = scores.scores, scores.table
    else:
        table = scored_samples(scores, samples)
    assert isinstance(scores, PathwayScores)
    top, significance = whole_number("top", top, 1), real_number("significance", significance, 0, 1)
    if choice("scale", scale, ["auto", *_SCALES]) == "auto":
        scale = "center" if scores.method == "ssgsea" else "none"
    test = None if test is None else checked_test(test)
    theme_sizes, caption = None, list[str]()
    if sets is not None:
        names = listed(sets)
    elif test is not None and is_specific(test):
        theme_sizes, caption = _top_themes(scores, test, top, significance)
        names = list(theme_sizes.index)
    else:
        names, caption = _top_sets(scores, test, top)
    places = scores.places(names, "test" if sets is None else "sets")
    values = _scaled(pd.DataFrame(scores.scores[:, places], table.index), scale).T
    values.index = readable_names(names, scores.gene_sets if descriptions is None else descriptions)

    order_by, notes = listed(order_by), None
    if test is not None:
        if not test.index.isin(names).any() and names:
            raise ValueError("the test has a row for none of these sets; is it of other scores?")
        adjusted = adjusted_p(test).reindex(names)
        notes = adjusted.map(p_text).to_frame(f"adj. {p_name(test)}")
        verdict = _verdict(test, adjusted, significance)
        if theme_sizes is None:
            caption += verdict
        else:
            caption = verdict + caption
            notes["theme"] = theme_sizes.map(theme_size_text)
        if sets is None and len(names) < len(test) and cluster_samples and not order_by:
            caption.append("Clustering on selected sets favours the tested groups.")
        factor = tested_factor(test)
        if annotate is None and factor in table.columns and factor not in order_by:
            annotate = factor
    annotated = listed(annotate)
    annotated = [name for name in order_by if name not in annotated] + annotated
    from_zero = scale == "none" and is_non_negative(scores)
    cmap, norm = score_colors(values, from_zero, limit)
    return heatmap(
        values,
        color_label=_SCALES[scale].format(score_name(scores.method)),
        cmap=cmap,
        norm=norm,
        annotations=pd.DataFrame({n: sample_column(table, n) for n in annotated}, table.index),
        annotation_colors=with_defaults(colors, contrast_colors, annotated),
        cluster_rows=flag("cluster_sets", cluster_sets),
        cluster_columns=flag("cluster_samples", cluster_samples),
        order_by=order_by,
        row_notes=notes,
        lesser_rows=None if theme_sizes is None else list(theme_sizes == 0),
        row_noun="set",
        column_noun=scores.noun,
        title=title,
        caption=caption,
    )


def _top_sets(
    scores: PathwayScores, test: pd.DataFrame | None, top: int
) -> tuple[list[str], list[str]]:
    """Give the best sets' names, and a sentence about the choice if there was one."""
    if test is not None:
        ranked, rule = by_significance(test).index, "the smallest p-values"
    else:
        variances = pd.DataFrame(scores.scores, columns=list(scores.gene_sets), copy=False).var()
        ranked = variances.sort_values(ascending=False, kind="stable").index
        rule = "the most variable scores"
    sentence = f"Selected: the {top:,} of {len(ranked):,} sets with {rule}."
    return list(ranked[:top]), [sentence] if top < len(ranked) else []


def _top_themes(
    scores: PathwayScores, test: pd.DataFrame, top: int, significance: float
) -> tuple[pd.Series, list[str]]:
    """Give the themes' sizes by their best sets, and sentences about the choice."""
    ranked, n_called = list(by_significance(test).index), (adjusted_p(test) <= significance).sum()
    scores.places(ranked, "test")
    sizes = best_of_themes(scores.gene_sets, ranked, n_called, top)
    caption = [THEME_RULE] if n_called else ["The strongest distinct sets are shown."]
    if n_called and not sizes.all():
        caption.append("Below the line are the next strongest sets.")
    if sizes.sum() < n_called:
        caption.append(
            f"The best {top:,} themes are shown, which hold {counted(sizes.sum(), 'set')}."
        )
    return sizes, caption


def _verdict(test: pd.DataFrame, adjusted: pd.Series, significance: float) -> list[str]:
    n_shown, n_in_all = (int((p <= significance).sum()) for p in (adjusted, test[adjusted.name]))
    count = f"No set has adjusted p ≤ {significance:g}."
    if is_specific(test):
        count = both_counts(test, significance)
    elif n_in_all:
        count = f"Adjusted p ≤ {significance:g}: {counted(n_in_all, 'set')}, {n_shown:,} shown."
    contrast = contrast_of(test)
    return [f"Test of {contrast}.", count] if contrast else [count]


def _scaled(by_sample: pd.DataFrame, scale: str) -> pd.DataFrame:
    if scale == "none":
        return by_sample
    if len(by_sample) < 2:
        raise ValueError(f'scale="{scale}" needs two samples or more; pass scale="none"')
    # A constant set is exactly 0, or its rounding errors would be blown up into a pattern.
    varies = by_sample.max() > by_sample.min()
    centred = (by_sample - by_sample.mean()) * varies
    return centred / by_sample.std().where(varies, 1) if scale == "standardize" else centred
