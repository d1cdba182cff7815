"""The methods as their formulas read: slow, and sharing no code with the package.

Each takes samples x genes and a list of column numbers per set, and gives samples x sets.
Sets that keep no gene must be left out by the caller.
"""

import functools
import math

import numpy as np
from scipy import special, stats


def _for_each_gene(function, values):
    """Give a column of results per gene, working on identical genes only once."""
    once = functools.cache(lambda key: function(np.frombuffer(key)))
    return np.array([once(column.tobytes()) for column in values.T]).T


def varying_genes(values):
    n_distinct = _for_each_gene(lambda column: len(set(column[~np.isnan(column)])), values)
    return np.flatnonzero(n_distinct > 1).tolist()


def _downwards(row):
    """The observed genes from the highest to the lowest, equal ones in the order of the genes."""
    return np.argsort(-row, kind="stable")[: np.count_nonzero(~np.isnan(row))]


def _without_constant_genes(values, sets):
    values = np.asarray(values, float)
    places = {gene: place for place, gene in enumerate(varying_genes(values))}
    return values[:, list(places)], [[places[g] for g in genes if g in places] for genes in sets]


def _mean_and_sd(column):
    observed = column[~np.isnan(column)]
    mean = math.fsum(observed) / len(observed)
    return mean, math.sqrt(math.fsum((observed - mean) ** 2) / (len(observed) - 1))


def _tabulated_phi(t):
    upper = special.ndtr(np.floor(np.abs(t) * 1000) / 1000)
    return np.where(t < 0, 1 - upper, upper)


def distribution(column, kernel):
    """F of one gene in every sample, NaN where the gene is missing."""
    is_observed = ~np.isnan(column)
    observed = column[is_observed]
    bandwidth = _mean_and_sd(column)[1] / 4
    total = np.zeros(len(observed))
    for other in observed:
        if kernel == "gaussian":
            total += _tabulated_phi((observed - other) / bandwidth)
        elif kernel == "poisson":
            total += special.pdtr(observed, other + 0.5)
        else:
            total += other <= observed
    estimate = np.full(len(column), np.nan)
    estimate[is_observed] = total / len(observed)
    return estimate


def _walk(weights, is_member):
    """The height after each gene, or None where a rise or a fall has no size."""
    total = weights[is_member].sum()
    if total == 0 or is_member.all():
        return None
    # Dividing last keeps rounding from piling up over many genes.
    return np.cumsum(weights * is_member) / total - np.cumsum(~is_member) / np.sum(~is_member)


def gsva_deviations(values, sets, kernel, exponent=1.0):
    """E+ and E-, each samples x sets."""
    values, sets = _without_constant_genes(values, sets)
    estimates = _for_each_gene(lambda column: distribution(column, kernel), values)
    with np.errstate(divide="ignore"):
        statistics = -np.log((1 - estimates) / estimates)
    above, below = np.full((2, len(values), len(sets)), np.nan)
    for sample, row in enumerate(statistics):
        # Equal statistics rank in reverse order of the genes, so the first is met first.
        order = _downwards(row)
        weights = np.abs(len(order) / 2 - np.arange(len(order), 0, -1)) ** exponent
        for number, genes in enumerate(sets):
            if (walk := _walk(weights, np.isin(order, genes))) is not None:
                above[sample, number] = max(walk.max(), 0)
                below[sample, number] = max(-walk.min(), 0)
    return above, below


def gsva(values, sets, kernel="auto", exponent=1.0, score_type="difference"):
    if kernel == "auto":
        with_kernel = "poisson" if values.dtype.kind in "iu" else "gaussian"
        kernel = "none" if len(values) >= 200 else with_kernel
    above, below = gsva_deviations(values, sets, kernel, exponent)
    return {
        "difference": above - below,
        "kuiper": above + below,
        "max_deviation": np.where(above > below, above, -below),
    }[score_type]


def ssgsea(values, sets, exponent=0.25, normalize=True, ties="order"):
    scores = np.full((len(values), len(sets)), np.nan)
    for sample, row in enumerate(np.asarray(values, float)):
        order = _downwards(row)
        weights = np.trunc(stats.rankdata(row[order], "average")) ** exponent
        for number, genes in enumerate(sets):
            if (walk := _walk(weights, np.isin(order, genes))) is not None:
                scores[sample, number] = walk.sum()
                if ties == "average":
                    # Each place among equals is as likely as its mirror image.
                    mirrored = order[np.lexsort((-order, -row[order]))]
                    other = _walk(weights, np.isin(mirrored, genes))
                    scores[sample, number] = (walk.sum() + other.sum()) / 2
    return scores / (np.nanmax(scores) - np.nanmin(scores)) if normalize else scores


def standardized(values):
    means, sds = _for_each_gene(_mean_and_sd, values)
    return (values - means) / sds


def combined_z_scores(values, sets):
    values, sets = _without_constant_genes(values, sets)
    z = standardized(values)
    return np.column_stack([z[:, genes].sum(axis=1) / math.sqrt(len(genes)) for genes in sets])


def plage(values, sets):
    values, sets = _without_constant_genes(values, sets)
    z = standardized(values)
    scores = []
    for genes in sets:
        left, _, right = np.linalg.svd(z[:, genes].T, full_matrices=False)
        loadings = left[:, 0]
        # "Zero" and "equal" are meant in exact arithmetic, as for two genes that oppose each other.
        direction = loadings.sum()
        if abs(direction) < 1e-10:
            direction = loadings[np.abs(loadings) > np.abs(loadings).max() - 1e-10][0]
        scores.append(right[0] * np.sign(direction))
    return np.column_stack(scores)


def ucell(values, up, down, max_rank, down_weight=1.0, skips=False):
    """One signature. A gene of None is absent from the data."""

    def half(row, genes):
        detected = np.flatnonzero(np.abs(row) > 0)
        ranks = dict(zip(detected, stats.rankdata(-row[detected]), strict=True))
        genes = [g for g in genes if not skips or (g is not None and not np.isnan(row[g]))]
        n = len(genes)
        u = sum(min(ranks.get(gene, max_rank), max_rank) for gene in genes) - n * (n + 1) / 2
        return 1 - u / (n * max_rank - n * (n + 1) / 2) if n else 0

    def has_gene(row):
        return any(gene is not None and not np.isnan(row[gene]) for gene in [*up, *down])

    return [
        max(half(row, up) - down_weight * half(row, down), 0) if has_gene(row) else np.nan
        for row in np.asarray(values, float)
    ]


def singscore(values, up, down, ties="average", center=True):
    """One signature, by the mean ranks of Foroutan et al. 2018."""
    scores = []
    for row in np.asarray(values, float):
        observed = np.flatnonzero(~np.isnan(row))
        total, halves = len(observed), []
        rising = stats.rankdata(row[observed], ties)
        for genes, ranks in ((up, rising), (down, total + 1 - rising)):
            if n := len(own := ranks[np.isin(observed, genes)]):
                least, most = (n + 1) / 2, (2 * total - n + 1) / 2
                share = (own.mean() - least) / (most - least) if most > least else np.nan
                halves.append(share - 0.5 * center)
        scores.append(sum(halves) if halves else np.nan)
    return scores


def expression_bins(mean, n_bins=25):
    """Give each gene's bin. Equal means share one, and under half a bin joins the one before."""
    n_bins = max(min(n_bins, len(mean) // 50), 1)
    bins = (stats.rankdata(mean, "min") - 1) * n_bins // len(mean)
    for bin_ in sorted(set(bins)):
        if np.sum(bins == bin_) < len(mean) / n_bins / 2:
            bins[bins == bin_] = bins[bins < bin_].max()
    return bins


def gamma_tail(z, skewness):
    if skewness < 1e-6:
        return stats.norm.sf(z)
    tail = stats.pearson3.sf(z, skewness)
    return max(tail if z > 1 else 0, stats.expon.sf(z + 1)) if skewness > 2 else tail


def module_scores(values, sets, weights=None, n_bins=25, with_p_values=False):
    """`weights` has a row for each set, with a weight for every gene."""
    if weights is None:
        weights = [np.isin(range(values.shape[1]), list(genes)) for genes in sets]
    genes = varying_genes(values)
    values, weights = values[:, genes], np.array(weights, float)[:, genes]
    mean = _for_each_gene(lambda x: math.fsum(x[~np.isnan(x)]) / np.sum(~np.isnan(x)), values)
    bins, found = expression_bins(mean, n_bins), []
    for row in values - mean:
        for own in weights:
            total = variance = third = 0
            for bin_ in set(bins[~np.isnan(row)]):
                is_in = (bins == bin_) & ~np.isnan(row)
                n, r, w = is_in.sum(), row[is_in] - row[is_in].mean(), own[is_in]
                total += w @ r
                # The moments of that sum over all shuffles of the bin's genes.
                w = w - w.mean()
                variance += np.sum(w**2) * np.sum(r**2) / max(n - 1, 1)
                third += np.sum(w**3) * np.sum(r**3) * n / max((n - 1) * (n - 2), 1)
            if np.isnan(row[own != 0]).all():
                found.append((np.nan, np.nan))
            elif variance < 1e-20:
                found.append((0, 1))
            else:
                z = total / variance**0.5
                found.append((z, gamma_tail(z, third / variance**1.5) if with_p_values else 0))
    scores, p_values = np.reshape(found, (len(values), -1, 2)).transpose(2, 0, 1)
    return (scores, p_values) if with_p_values else scores
