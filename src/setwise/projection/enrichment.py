"""Over- and under-representation of called genes in sets, corrected for length (GOseq)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import as_gene_ids
from setwise.data.gene_sets import SetsOrNames
from setwise.data.matching import Match, SizeRange, match_ids, without_signs
from setwise.data.samples import has_ids
from setwise.kernels.members import tally_members
from setwise.kernels.wallenius import wallenius_tails
from setwise.knowledge.named_sets import sets_for
from setwise.messages import counted, format_list
from setwise.stats.adjust import benjamini_hochberg
from setwise.stats.monotone import monotone_chances
from setwise.validation import refuse_masked, repeated_ids

Floats = NDArray[np.float64]

# The sum outside a set is a difference, which would lose smaller weights.
_LEAST_PROBABILITY = 1e-10


def goseq(
    called: pd.Series,
    gene_sets: SetsOrNames,
    *,
    lengths: Any = None,
    probabilities: Any = None,
    min_size: int = 1,
    max_size: int | None = None,
) -> pd.DataFrame:
    """Test each set for more, and for fewer, called genes than their lengths would explain.

    Without `lengths` or `probabilities` the test is hypergeometric.

    Args:
        called: True or False for every gene tested, indexed by gene id. Genes in no set, and
            those whose id is None, stay in the background.
        gene_sets: Set name to gene ids, or the name of an included collection.
        lengths: Gene lengths, or any covariate with which the chance of a call rises or falls:
            a Series or mapping by gene id, or an array in the order of `called`. It may have gaps.
        probabilities: In place of `lengths`, each gene's chance of a call (R's `pwf`).
        min_size: Sets with fewer tested genes are left out.
        max_size: So are those with more.

    Returns:
        A row per `gene_set`, in the sets' order: `n_genes`, `n_called`, `expected`, `odds`,
        `p_over`, `p_under`, and Benjamini and Hochberg's `adjusted_p_over` and `adjusted_p_under`.

    Example:
        >>> called = pd.Series([True] * 8 + [False] * 292, index=genes)
        >>> setwise.goseq(called, sets)["p_over"].idxmin()
        'RAISED'
    """
    if lengths is not None and probabilities is not None:
        raise TypeError("pass lengths or probabilities, not both: one is fitted from the other")
    ids, is_called = _checked_calls(called)
    sizes = SizeRange.checked(min_size, max_size)
    match = match_ids(
        without_signs(sets_for(gene_sets, ids, sizes), ids, "the test of enrichment"), ids, sizes
    )
    if probabilities is not None:
        chances = _probabilities(probabilities, called.index, ids)
        return _tested(match, is_called, chances, as_hazards=False)
    return _by_length(match, is_called, _lengths(lengths, called.index, ids))


def goseq_each(
    calls: Sequence[pd.Series], gene_sets: Mapping[str, Iterable[str]], lengths: Any
) -> list[pd.DataFrame]:
    """Test several callings of the same genes. Matching them takes longer than a test."""
    ids, _ = _checked_calls(calls[0])
    match = match_ids(gene_sets, ids, SizeRange.checked(1, None))
    by_gene = _lengths(lengths, calls[0].index, ids)
    return [_by_length(match, called.to_numpy(bool, copy=True), by_gene) for called in calls]


def _by_length(match: Match, is_called: NDArray[np.bool_], lengths: Floats | None) -> pd.DataFrame:
    if lengths is None:
        return _tested(match, is_called, np.ones(len(is_called)), as_hazards=False)
    return _tested(match, is_called, monotone_chances(is_called, lengths), as_hazards=True)


def _tested(
    match: Match, is_called: NDArray[np.bool_], chances: Floats, as_hazards: bool
) -> pd.DataFrame:
    n_tested, n_draws, sizes = len(is_called), int(is_called.sum()), np.diff(match.offsets)
    n_called, sums = np.empty(len(sizes), np.int64), np.empty(len(sizes))
    tally_members(match.members, match.offsets, is_called, chances, n_called, sums)
    odds = _odds(sums, sizes, chances, as_hazards)
    over, under, expected = np.empty((3, len(sizes)))
    wallenius_tails(n_called, sizes, odds, n_tested, n_draws, over, under, expected)
    columns = {
        "n_genes": sizes,
        "n_called": n_called,
        "expected": expected,
        "odds": odds,
        "p_over": over,
        "p_under": under,
        "adjusted_p_over": benjamini_hochberg(over),
        "adjusted_p_under": benjamini_hochberg(under),
    }
    return pd.DataFrame(columns, pd.Index(list(match.gene_sets), name="gene_set"))


def _odds(sums: Floats, sizes: NDArray[np.int64], chances: Floats, as_hazards: bool) -> Floats:
    """How much faster the urn draws a gene of the set than another. A set of all genes has 1."""
    odds = np.ones(len(sizes))
    if chances.min() == chances.max():
        return odds
    is_part = sizes < len(chances)
    inside = sums[is_part] / sizes[is_part]
    outside = (chances.sum() - sums[is_part]) / (len(chances) - sizes[is_part])
    # An urn draws a share 1 - exp(-odds * t). The plain ratio, which is R's, therefore corrects
    # too little when many genes are called.
    odds[is_part] = np.log1p(-inside) / np.log1p(-outside) if as_hazards else inside / outside
    return odds


def _checked_calls(called: Any) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
    if not isinstance(called, pd.Series):
        raise TypeError(
            "called must be a Series of True or False for every gene tested, indexed by gene id, "
            f"not {type(called).__name__}"
        )
    if called.empty:
        raise ValueError("called is empty; it needs every gene tested")
    if not has_ids(called):
        raise ValueError("called must be indexed by gene id, but has only row numbers")
    ids = as_gene_ids(called.index, (1, len(called)))
    if repeated := repeated_ids(ids[pd.notna(ids)]):
        raise ValueError(f"called lists a gene more than once: {format_list(repeated)}")
    if (is_missing := called.isna().to_numpy()).any():
        raise ValueError(
            f"called is missing for {format_list(ids[is_missing])}; drop the genes that were not "
            "tested"
        )
    if called.dtype.kind != "b" and len(odd := called[~called.isin([False, True, 0, 1])]):
        raise TypeError(f"called must hold True or False, not {format_list(odd.unique(), 3)}")
    return ids, called.to_numpy(bool, copy=True)


def _lengths(given: Any, index: pd.Index, ids: NDArray[np.object_]) -> Floats | None:
    if given is None:
        return None
    lengths = _per_gene("lengths", given, index, ids)
    if np.isnan(lengths).all():
        raise ValueError("lengths has no value for any gene tested")
    return lengths


def _probabilities(given: Any, index: pd.Index, ids: NDArray[np.object_]) -> Floats:
    chances = _per_gene("probabilities", given, index, ids)
    is_known = ~np.isnan(chances)
    if not is_known.any():
        raise ValueError("probabilities has no value for any gene tested")
    if len(odd := chances[(chances < _LEAST_PROBABILITY) | (chances > 1)]):
        raise ValueError(f"probabilities must be from {_LEAST_PROBABILITY:g} to 1, not {odd[0]:g}")
    return np.where(is_known, chances, np.median(chances[is_known]))


def _per_gene(name: str, given: Any, index: pd.Index, ids: NDArray[np.object_]) -> Floats:
    """Give a number or NaN for each gene."""
    refuse_masked(name, given)
    if isinstance(given, Mapping):
        given = pd.Series(dict(given))
    if isinstance(given, pd.Series) and not given.index.equals(index):
        given = _joined(name, given, ids)
    if np.ndim(given) != 1:
        raise TypeError(
            f"{name} must be a Series or mapping by gene id, or an array with a number per gene, "
            f"not {type(given).__name__}"
        )
    if len(given) != len(ids):
        raise ValueError(
            f"{name} has {counted(len(given), 'value')} for {counted(len(ids), 'gene')}"
        )
    try:
        return pd.Series(given).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold numbers: {error}") from None


def _joined(name: str, given: pd.Series, ids: NDArray[np.object_]) -> pd.Series:
    # Row numbers would match Entrez ids by chance.
    if not has_ids(given):
        raise ValueError(f"{name} is joined by gene id, but has none; to go by order pass an array")
    theirs = pd.Index(as_gene_ids(given.index, (1, len(given))), dtype=object)
    ours = pd.Index(ids, dtype=object)
    is_needed = theirs.notna() & theirs.isin(ours)
    if repeated := repeated_ids(theirs[is_needed].tolist()):
        raise ValueError(f"{name} lists a gene more than once: {format_list(repeated)}")
    if not is_needed.any():
        raise ValueError(
            f"{name} is joined by gene id, but has {format_list(theirs, 3) or 'none'}, and the "
            f"genes tested are {format_list(ours.dropna(), 3)}"
        )
    return given[is_needed].set_axis(theirs[is_needed]).reindex(ours)
