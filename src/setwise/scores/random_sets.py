"""Random gene sets that are like a collection's own, scored in the same pass."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count, product

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.matching import Match, SizeRange, compacted
from setwise.data.summary import summarise
from setwise.engine.workers import MEMORY_GB
from setwise.messages import counted, note
from setwise.scores.result import PathwayScores
from setwise.scores.runner import fit, gather, result_of, scored_blocks
from setwise.scores.scorer import Cohort, Output, Scorer, Values
from setwise.stats.specificity import Strata, beyond_draws

Counts = NDArray[np.int64]

# Against its own few genes, a small collection's sets would only be compared with one another.
_POOL_SIZE, _EXPRESSION_BINS, _FEWEST_COMPLETE = 10_000, 10, 100
# A stratum is a number of up and of down genes. These bound the time and the memory of the draws.
_MOST_STRATA, _SETS_IN_ALL, _MEMBERS_IN_ALL = 40, 6_000, 1_200_000
_FEWEST_DRAWS, _USUAL_DRAWS, _MOST_DRAWS = 40, 200, 1_000
# Scoring few samples is cheap, so they get more draws: twice as many for half of this number.
_MANY_SAMPLES, _MOST_EFFORT = 128, 4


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
    match, strata = _with_random_sets(scorer, cohort, rng)
    both = replace(cohort, match=match)

    fitted = fit(scorer, both, 8 * n_samples * scorer.output_width(len(match.gene_sets)))
    out = Output.empty(scorer.method, (n_samples, n_sets))
    random_scores = np.empty((n_samples, len(strata.of_draws)))
    for samples, part in scored_blocks(fitted, both):
        out.put(samples, Output(*(matrix[:, :n_sets] for matrix in part.matrices)))
        random_scores[samples] = part.scores[:, n_sets:]
    # Before a last step, such as ssGSEA's, scales the collection's scores by their own range.
    effects = effects_of(out.scores) / scorer.dilution(cohort.match)[:, None]
    z, p_values = beyond_draws(effects, effects_of(random_scores), strata)
    if n_alone := int((np.isnan(z) & np.isfinite(effects).all(axis=1)).sum()):
        note(
            f"{counted(n_alone, 'set')} cannot stand out: random sets of that size have no "
            "scores, or all the same"
        )
    fitted.finish(out, cohort.workers.n_threads)
    return result_of(fitted, cohort, sizes, out), z, p_values


def _pools(
    scorer: Scorer, cohort: Cohort, rng: np.random.Generator
) -> list[tuple[NDArray[np.bool_], NDArray[np.intp]]]:
    """Give groups of sets, each with the genes that its random sets are drawn from."""
    dataset, match = cohort.dataset, cohort.match
    summary = cohort.summary if cohort.has_summary else summarise(dataset, cohort.workers.n_threads)
    # By their means, less the last bits, so that the order of the data changes no draw.
    genes = np.lexsort([summary.sd.astype(np.float32), summary.mean.astype(np.float32)])
    groups = [(np.ones(len(match.gene_sets), bool), genes)]
    is_complete = summary.n_observed == dataset.n_samples
    if not scorer.method.skips_missing and _FEWEST_COMPLETE <= is_complete.sum() < len(genes):
        # Random sets would lack scores in most samples, while these sets lack none.
        are_complete = np.logical_and.reduceat(is_complete[match.members], match.offsets[:-1])
        groups = [(are_complete, genes[is_complete[genes]]), (~are_complete, genes)]
    return [(sets, _pool(own, match, rng)) for sets, own in groups if sets.any()]


def _pool(genes: NDArray[np.intp], match: Match, rng: np.random.Generator) -> NDArray[np.intp]:
    """The collection's genes and, if they are few, other genes that are as highly expressed."""
    is_own = np.isin(genes, compacted(match.members)[0])
    bins = np.arange(len(genes)) * _EXPRESSION_BINS // len(genes)
    # Each bin gets its share of the pool first, and what it lacks is made up from the others.
    n_own = np.bincount(bins, is_own)
    n_wanted = np.maximum(_POOL_SIZE * n_own / n_own.sum() - n_own, 1)
    turns = np.where(is_own, -1, rng.random(len(genes)) / n_wanted[bins])
    return genes[np.sort(np.argsort(turns, kind="stable")[: max(_POOL_SIZE, is_own.sum())])]


def _with_random_sets(
    scorer: Scorer, cohort: Cohort, rng: np.random.Generator
) -> tuple[Match, Strata]:
    """Give the match with random sets after its own, and which sets they stand for."""
    match, sets = cohort.match, cohort.match.gene_sets
    weights = sets.weights if scorer.method.uses_weights else None
    shapes = _shapes(weights, sets.offsets)
    steps, pools = np.empty((0, 2), np.int64), list[NDArray[np.intp]]()
    near, shares = np.empty((len(sets), 4), np.intp), np.empty((len(sets), 4))
    for group, pool in _pools(scorer, cohort, rng):
        own_steps, own_near, shares[group] = _strata(shapes[group], len(pool))
        near[group] = own_near + len(steps)
        steps, pools = np.vstack([steps, own_steps]), pools + [pool] * len(own_steps)

    sizes = steps.sum(axis=1)
    effort = np.clip(_MANY_SAMPLES / cohort.dataset.n_samples, 1, _MOST_EFFORT)
    most_draws = effort * np.clip(_SETS_IN_ALL / len(steps), _USUAL_DRAWS, _MOST_DRAWS)
    affordable = effort * _MEMBERS_IN_ALL / len(steps) / sizes
    counts = np.clip(affordable, _FEWEST_DRAWS, most_draws).astype(np.int64)
    drawn = [_subsets(*stratum, rng) for stratum in zip(pools, sizes, counts, strict=True)]
    members = np.concatenate([match.members, *drawn])
    offsets = np.r_[match.offsets, match.offsets[-1] + sizes.repeat(counts).cumsum()]
    if weights is not None:
        signs = np.tile([1.0, -1.0], counts.sum()).repeat(steps.repeat(counts, axis=0).ravel())
        weights = np.concatenate([weights, signs])
    # Scoring needs only the places of the genes, so both sets and genes go by number.
    names = dict.fromkeys(map(str, range(len(offsets) - 1)), "")
    numbers = np.arange(members.max() + 1).astype(object)
    both = GeneSets.from_arrays(names, numbers, members.view(), offsets, weights)
    n_genes = np.array([[len(pool)] for pool in pools])
    n_terms = 1 / ((steps > 0) * (1 / steps.clip(1) - 1 / (n_genes + 1))).sum(axis=1)
    strata = Strata(np.arange(len(steps)).repeat(counts), n_terms, near, shares)
    return replace(match, gene_sets=both, members=members), strata


def _shapes(weights: Values | None, offsets: Counts) -> Counts:
    """Give sets x 2: how many weights of 1 and of -1 act as each set's own weights do.

    A weighted sum over the root of the squared weights then has the same mean and variance.
    """
    if weights is None:
        return np.outer(np.diff(offsets), [1, 0])
    parts = weights.clip(min=0), -weights.clip(max=0), np.square(weights)
    up, down, squares = (np.add.reduceat(part, offsets[:-1]) for part in parts)
    scale = (up + down) / np.where(squares > 0, squares, 1)
    shapes = np.rint(np.column_stack([up, down]) * scale[:, None]).astype(np.int64)
    shapes[~shapes.any(axis=1)] = 1, 0
    return shapes


def _strata(shapes: Counts, n_genes: int) -> tuple[Counts, NDArray[np.intp], Values]:
    """Give the numbers of up and down genes to draw, and four strata around each set, with shares.

    They lie on a grid whose steps double, or grow faster if that takes too many strata.
    """
    # Draws of every gene would all be alike, and tell nothing of the sizes below.
    shapes, base = shapes.clip(max=max(n_genes - 1, 1)), n_genes + 1
    for ratio in count(2):
        axes = [_steps_around(sizes, ratio, n_genes) for sizes in shapes.T]
        corners = [(up * base + down, a * b) for (up, a), (down, b) in product(*axes)]
        codes, shares = (np.column_stack(part) for part in zip(*corners, strict=True))
        if len(distinct := np.unique(codes)) <= _MOST_STRATA:
            break
    if len(own := np.unique(shapes @ [base, 1])) <= len(distinct):
        distinct, codes[:] = own, shapes @ [[base], [1]]
    up, down = np.divmod(distinct, base)
    return (
        np.column_stack([up, np.minimum(down, n_genes - up)]),
        distinct.searchsorted(codes),
        shares,
    )


def _steps_around(sizes: Counts, ratio: int, n_genes: int) -> list[tuple[Counts, Values]]:
    """Give the step below each size and the one above, with their shares. 0 is a step by itself."""
    if not sizes.any():
        return [(sizes, np.full(len(sizes), 0.5))] * 2
    least, most = sizes[sizes > 0].min(), sizes.max()
    n_steps = int(np.ceil(np.log(most / least) / np.log(ratio))) + 1
    steps = np.unique(np.geomspace(least, most, n_steps).round().astype(np.int64))
    # The spread of draws without replacement goes by the odds of being drawn.
    own, known = (np.log(k / np.maximum(n_genes - k, 1)) for k in (sizes.clip(least), steps))
    places = np.interp(own, known, np.arange(len(steps)))
    lower, upper = (steps[side(places).astype(int)] * (sizes > 0) for side in (np.floor, np.ceil))
    return [(lower, 1 - places % 1), (upper, places % 1)]


def _subsets(
    pool: NDArray[np.intp], size: int, n_sets: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Draw sets, end to end. Each shuffle of the pool is dealt out into many."""
    per_shuffle = len(pool) // size
    shuffles = [
        rng.permutation(pool)[: per_shuffle * size] for _ in range(-(-n_sets // per_shuffle))
    ]
    return np.concatenate(shuffles, dtype=np.int32)[: n_sets * size]
