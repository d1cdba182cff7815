"""Random gene sets that are like a collection's own, scored in the same pass."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets, merged
from setwise.data.matching import Match, SizeRange, compacted
from setwise.data.summary import summarise
from setwise.engine.workers import MEMORY_GB
from setwise.scores.result import PathwayScores
from setwise.scores.runner import fit, gather, result_of, scored_blocks
from setwise.scores.scorer import Cohort, Output, Scorer, Values
from setwise.stats.specificity import Strata, beyond_draws

# Against its own few genes, a small collection's sets would only be compared with one another.
_POOL_SIZE, _EXPRESSION_BINS = 10_000, 10
# The random sets' sizes double from step to step. Large ones cost most, and get half the draws.
_SIZE_RATIO, _LARGE_SIZE = 2, 300
_DRAWS_IN_ALL, _FEWEST_DRAWS, _MOST_DRAWS = 4_000, 400, 1_000
# Weighted sets share their draws if their up genes, and their down genes, number within this ratio.
_SHAPE_RATIO = 1.2


def run_against_random_sets(
    scorer: Scorer,
    dataset: Dataset,
    gene_sets: GeneSets,
    sizes: SizeRange,
    n_threads: int | None,
    effects_of: Callable[[Values], Values],
    seed: int,
) -> tuple[PathwayScores, Values, Values]:
    """Give the scores of `run`, then each set's z and p-value against random sets.

    `effects_of` turns samples x sets into sets x the dimensions of a contrast.
    """
    cohort = gather(scorer, dataset, gene_sets, sizes, n_threads, MEMORY_GB)
    rng, (n_samples, n_sets) = np.random.default_rng(seed), cohort.result_shape
    weights = cohort.match.gene_sets.weights if scorer.method.uses_weights else None
    arrays, strata = _draw_sets(cohort.match, weights, _gene_pool(cohort, rng), rng)
    drawn = _named(cohort.dataset, *arrays)
    with warnings.catch_warnings(action="ignore"):
        match = scorer.match(merged([gene_sets, drawn]), cohort.dataset, sizes)
    both = replace(cohort, match=match)
    assert len(match.gene_sets) == n_sets + len(drawn), "a random set has a size that was kept"

    fitted = fit(scorer, both, 8 * n_samples * scorer.output_width(len(match.gene_sets)))
    out, random_scores = (
        Output.empty(scorer.method, (n_samples, n_sets)),
        np.empty((n_samples, len(drawn))),
    )
    for samples, part in scored_blocks(fitted, both):
        out.put(samples, Output(*(matrix[:, :n_sets] for matrix in part.matrices)))
        random_scores[samples] = part.scores[:, n_sets:]
    # Before a last step, such as ssGSEA's, scales the collection's scores by their own range.
    z, p_values = beyond_draws(effects_of(out.scores), effects_of(random_scores), strata)
    fitted.finish(out)
    return result_of(fitted, cohort, sizes, out), z, p_values


def _gene_pool(cohort: Cohort, rng: np.random.Generator) -> NDArray[np.intp]:
    """The collection's genes and, if they are few, other genes that are as highly expressed.

    They come in the order of their means, so that the order of the data changes no draw.
    """
    dataset = cohort.dataset
    summary = cohort.summary if cohort.has_summary else summarise(dataset, cohort.workers.n_threads)
    genes = np.lexsort([summary.sd, summary.mean])
    is_own = np.isin(genes, compacted(cohort.match.members)[0])
    bins = np.arange(len(genes)) * _EXPRESSION_BINS // len(genes)
    # Each bin gets its share of the pool first, and what it lacks is made up from the others.
    n_own = np.bincount(bins, is_own)
    n_wanted = np.maximum(_POOL_SIZE * n_own / n_own.sum() - n_own, 1)
    turns = np.where(is_own, -1, rng.random(len(genes)) / n_wanted[bins])
    return genes[np.sort(np.argsort(turns, kind="stable")[: max(_POOL_SIZE, is_own.sum())])]


Drawn = tuple[NDArray[np.int32], NDArray[np.int64], Values | None]


def _draw_sets(
    match: Match, weights: Values | None, pool: NDArray[np.intp], rng: np.random.Generator
) -> tuple[Drawn, Strata]:
    """Give the members, offsets and weights of random sets, and which sets they stand for."""
    sizes = match.gene_sets.sizes
    if weights is None:
        steps, lower, upper, share = _size_steps(sizes)
    else:
        # A random set takes the signs and weights of a real one.
        _, models, lower = np.unique(
            _shapes(weights, match.offsets), return_index=True, return_inverse=True, axis=0
        )
        steps, upper, share = sizes[models], lower, np.zeros(len(sizes))
    n_draws = np.clip(_DRAWS_IN_ALL // len(steps), _FEWEST_DRAWS, _MOST_DRAWS)
    counts = np.where(steps > _LARGE_SIZE, n_draws // 2, n_draws)
    members = [_subsets(pool, size, count, rng) for size, count in zip(steps, counts, strict=True)]
    if weights is not None:
        own = np.split(weights, match.offsets[1:-1])
        weights = np.concatenate(
            [np.tile(own[model], count) for model, count in zip(models, counts, strict=True)]
        )
    offsets = np.r_[0, steps.repeat(counts).cumsum()]
    strata = Strata(np.arange(len(steps)).repeat(counts), lower, upper, share)
    return (np.concatenate(members), offsets, weights), strata


def _size_steps(
    sizes: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.intp], NDArray[np.intp], Values]:
    """Give the sizes to draw; and for each set the two around its own, with the upper's share."""
    n_steps = int(np.ceil(np.log(sizes.max() / sizes.min()) / np.log(_SIZE_RATIO))) + 1
    steps = np.unique(sizes)
    if len(steps) > n_steps:
        steps = np.unique(np.geomspace(sizes.min(), sizes.max(), n_steps).round().astype(np.int64))
    places = np.interp(np.log(sizes), np.log(steps), np.arange(len(steps)))
    return steps, np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp), places % 1


def _shapes(weights: Values, offsets: NDArray[np.int64]) -> Values:
    """Each set's effective numbers of up and of down genes, rounded on a log scale."""
    columns = []
    for side in (weights.clip(min=0), weights.clip(max=0)):
        sums, squares = (np.add.reduceat(side**power, offsets[:-1]) for power in (1, 2))
        columns.append(np.log(0.5 + sums**2 / np.maximum(squares, np.finfo(float).tiny)))
    return np.round(np.column_stack(columns) / np.log(_SHAPE_RATIO))


def _subsets(
    pool: NDArray[np.intp], size: int, count: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Draw `count` sets, end to end. Each shuffle of the pool is dealt out into many."""
    per_shuffle = len(pool) // size
    shuffles = [
        rng.permutation(pool)[: per_shuffle * size] for _ in range(-(-count // per_shuffle))
    ]
    return np.concatenate(shuffles, dtype=np.int32)[: count * size]


def _named(
    dataset: Dataset, members: NDArray[np.int32], offsets: NDArray[np.int64], weights: Values | None
) -> GeneSets:
    genes, members = compacted(members)
    # No file can give a set such a name.
    names = {f"\0{number}": "" for number in range(len(offsets) - 1)}
    return GeneSets.from_arrays(names, dataset.gene_ids[genes], members, offsets, weights)
