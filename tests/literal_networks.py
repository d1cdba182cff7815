"""ULM and AUCell, slow and as their formulas read. Values are samples x genes."""

import math

import numpy as np
from scipy.stats import linregress


def ulm_fits(values, sets, drop_empty_genes=True):
    """Give t and p. A set is a list of columns, or maps them to weights."""
    is_used = (np.nan_to_num(values) != 0).any(axis=0) | (not drop_empty_genes)
    found = np.full((2, len(values), len(sets)), np.nan)
    for number, genes in enumerate(sets):
        weights = np.zeros(values.shape[1])
        weights[list(genes)] = list(genes.values()) if isinstance(genes, dict) else 1
        for sample, own in enumerate(values):
            x, y = (side[is_used & ~np.isnan(own)] for side in (weights, own))
            if len(x) > 2 and np.ptp(x) and np.ptp(y):
                fit = linregress(x, y)
                found[:, sample, number] = fit.slope / fit.stderr, fit.pvalue
    return found


def ulm(values, sets):
    return ulm_fits(values, sets)[0]


def recovery_area(order, genes, top_share):
    """The area under the recovery curve of one order of genes, as a share of the greatest."""
    cutoff = max(math.ceil(round(top_share * len(order), 9)), 2)
    is_member = np.isin(order, genes)
    best = np.sort(is_member)[::-1]
    return is_member[: cutoff - 1].cumsum().sum() / best[: cutoff - 1].cumsum().sum()


def aucell(values, sets, top_share=0.05):
    """Each place of a tie recovers the share of the tie that is in the set."""
    scores = np.full((len(values), len(sets)), np.nan)
    for sample, own in enumerate(values):
        observed = np.flatnonzero(~np.isnan(own))
        _, ties, sizes = np.unique(-own[observed], return_inverse=True, return_counts=True)
        cutoff = max(math.ceil(round(top_share * len(observed), 9)), 2)
        for number, genes in enumerate(sets):
            if (is_member := np.isin(observed, list(genes))).any():
                steps = (np.bincount(ties, is_member) / sizes).repeat(sizes)
                best = np.sort(is_member)[::-1]
                area, most = (curve[: cutoff - 1].cumsum().sum() for curve in (steps, best))
                scores[sample, number] = area / most
    return scores
