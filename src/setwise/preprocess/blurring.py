"""Noise for what is saved of a cohort, so that no stored number is a sample's own.

Sorting does not unlink a gene's values from their samples: normalised counts lie on a lattice that
is each library's own. So every statistic moves by at least what could tell its samples apart.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.data.value_kind import UNLOGGED_FROM
from setwise.engine.blocks import slices
from setwise.preprocess.baseline import Baseline, Values

# The least noise, as a share of a gene's spread.
_SPREAD_SHARE = 1 / 8
# Means and standard deviations move as if the farthest sample moved by this share of its distance.
_REACH_SHARE = 1 / 3
# A value that so many samples share is nobody's own, and ranks depend on such ties.
_FEWEST_TIED = 5
_VALUES_AT_ONCE = 1 << 16


class Noise:
    """Standard normal numbers that only the cohort's exact values can reproduce.

    They come from a cryptographic hash, so those that can be guessed say nothing of the others.
    """

    def __init__(self, baseline: Baseline, exact: Iterable[NDArray[Any]]) -> None:
        self._hash = hashlib.sha256()
        library = [baseline.scale.mean_library] if baseline.scale else []
        for array in (baseline.low, baseline.high, *library, *exact):
            # Without the last bits, which depend on the samples' order and on the machine.
            with np.errstate(over="ignore"):
                self._hash.update(np.nan_to_num(array.astype("<f4", order="C"), copy=False).data)

    def normal(self, size: int) -> Values:
        from scipy.special import ndtri

        self._hash.update(b"next")
        bits = np.frombuffer(hashlib.shake_128(self._hash.digest()).digest(8 * size), "<u8")
        return ndtri(((bits >> 12) + 0.5) / 2**52)


def blur_sorted(
    ordered: NDArray[Any], offsets: NDArray[np.int64], n_zeros: NDArray[np.int64], noise: Noise
) -> tuple[NDArray[Any], Values, Values]:
    """Blur each gene's run of sorted nonzero values. Signs and whole numbers stay what they are.

    Also gives each gene's new range, as two rows, and standard deviation: taken from the exact
    values, those would be a second look at them.
    """
    blurred, is_whole = np.empty_like(ordered), bool((ordered == np.rint(ordered)).all())
    sd, n_genes = np.empty(len(n_zeros)), len(n_zeros)
    for genes in slices(n_genes, _VALUES_AT_ONCE * n_genes // len(ordered) + 1):
        ends = offsets[genes.start : genes.stop + 1]
        run, ends, zeros = slice(ends[0], ends[-1]), ends - ends[0], n_zeros[genes]
        values = ordered[run].astype(np.float64)
        moved = np.abs(values + _widths(values, ends, zeros) * noise.normal(len(values)))
        moved = np.copysign(np.maximum(np.rint(moved), 1) if is_whole else moved, values)
        for start, stop in pairwise(ends.tolist()):
            moved[start:stop].sort()
        blurred[run], sd[genes] = moved, _moments(moved, ends, zeros)[1]
    low, high = blurred[offsets[:-1]], blurred[offsets[1:] - 1]
    ends = np.where(n_zeros > 0, [low.clip(max=0), high.clip(min=0)], [low, high])
    return blurred, ends.astype(np.float64), sd


def _moments(
    values: Values, offsets: NDArray[np.int64], n_zeros: NDArray[np.int64]
) -> tuple[Values, Values]:
    sizes = np.diff(offsets)
    mean = np.add.reduceat(values, offsets[:-1]) / (sizes + n_zeros)
    squares = np.add.reduceat(np.square(values - mean.repeat(sizes)), offsets[:-1])
    return mean, np.sqrt((squares + n_zeros * np.square(mean)) / (sizes + n_zeros - 1))


def _widths(values: Values, offsets: NDArray[np.int64], n_zeros: NDArray[np.int64]) -> Values:
    """Give the standard deviation of each value's noise."""
    sizes, (mean, sd) = np.diff(offsets), _moments(values, offsets, n_zeros)
    # A gene that few samples express has a small deviation, which would not hide their values.
    spread = np.maximum(sd.repeat(sizes), np.abs(values - mean.repeat(sizes)))
    # Low counts lie on a lattice wider than that, so a value must also reach its neighbour.
    gaps = np.diff(values, prepend=0, append=0)
    gaps[offsets] = np.inf
    nearest = np.minimum(gaps[:-1], gaps[1:])
    np.minimum(nearest, np.abs(values), out=nearest, where=(n_zeros > 0).repeat(sizes))
    widths = np.maximum(_SPREAD_SHARE * spread, nearest)
    n_tied = np.diff(np.flatnonzero(gaps))
    return widths * (n_tied < _FEWEST_TIED).repeat(n_tied)


def blur_moments(
    means: Values, sd: Values, n_averaged: int, baseline: Baseline, noise: Noise
) -> tuple[Values, Values]:
    """Blur each gene's `sd`, and rows of `means` over at least `n_averaged` samples each."""
    centre = means.mean(axis=0)
    reach = np.maximum(baseline.high - centre, centre - baseline.low)
    # Missing values may leave a gene only two or three samples, which span two deviations at most.
    n_samples = np.where(baseline.high - baseline.low <= 2 * sd, 3, baseline.n_samples)
    moves = _REACH_SHARE * reach / np.minimum(n_averaged, n_samples)
    share_of_variance = np.minimum(np.square(reach / sd) / (n_samples - 1), 1)
    return (
        means + moves * noise.normal(means.size).reshape(means.shape),
        sd * np.exp(_REACH_SHARE * share_of_variance * noise.normal(len(sd))),
    )


def blur_by_set(values: Values, spread: Values, n_samples: int, noise: Noise) -> Values:
    """Move statistics of sets by a third of their standard error. Infinite `spread` means none."""
    error = np.where(np.isfinite(spread), spread, 0) / np.sqrt(n_samples)
    return values + _REACH_SHARE * error * noise.normal(len(values))


def blur_baseline(baseline: Baseline, noise: Noise, ends: Values | None = None) -> Baseline:
    """`ends` are the genes' ranges, if their values were blurred too."""
    low, high = _blur_range(baseline, noise, ends)
    if scale := baseline.scale:
        # To the last bit, a mean of a few whole counts over library sizes can be solved for them.
        totals = scale.mean_library * baseline.n_samples
        widths = _REACH_SHARE * (1 / baseline.n_samples + 1 / np.sqrt(totals + 1))
        factors = np.exp(widths * noise.normal(len(widths)))
        scale = replace(scale, mean_library=scale.mean_library * factors)
    return replace(baseline, low=low, high=high, scale=scale)


def _blur_range(baseline: Baseline, noise: Noise, of_values: Values | None) -> Values:
    """Blur the ends so that new values fall outside as often as before."""
    from scipy.special import ndtri

    if of_values is not None and not (of_values % 1).any():
        return of_values
    ranges = np.array([baseline.low, baseline.high])
    is_known = np.isfinite(ranges).all(axis=0)
    ends = ranges[:, is_known]
    # Unlogged values crowd at their low end, where noise to suit the high end would pass many.
    is_unlogged = ends.min() >= 0 and ends.max() > UNLOGGED_FROM
    ends = np.log1p(ends) if is_unlogged else ends
    spans = ends[1] - ends[0]
    # A gene that was measured in one sample only has no span of its own.
    usual = np.median(spans[spans > 0]) if spans.any() else 1.0
    widths = _SPREAD_SHARE * np.where(spans > 0, np.minimum(spans, 2 * usual), usual)
    # An end that moves in loses more samples than one that moves out gains. This shift, in widths,
    # makes up for it in a normal gene, whose ends lie `reach` deviations from its mean.
    reach = ndtri((baseline.n_samples - 0.375) / (baseline.n_samples + 0.25))
    shift = (np.hypot(1, 2 * reach * _SPREAD_SHARE) - 1) / (2 * _SPREAD_SHARE)
    # An end that many genes share is a floor or a ceiling, on which new samples will lie too.
    # It may move in only as rarely as a sample lies outside.
    _, places, n_sharing = np.unique(ends.round(9), return_inverse=True, return_counts=True)
    is_limit = n_sharing[places].reshape(ends.shape) >= max(_FEWEST_TIED, len(spans) / 100)
    outward = np.where(is_limit, reach, shift) + noise.normal(ends.size).reshape(ends.shape)
    moved = np.where(ends == 0, 0, ends + np.array([[-1], [1]]) * widths * outward)
    moved = np.expm1(moved) if is_unlogged else moved
    if of_values is not None:
        moved = np.where(is_limit, moved, of_values[:, is_known])
    ranges[:, is_known] = np.sort(moved, axis=0)
    return ranges
