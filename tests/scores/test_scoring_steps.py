"""A fitted scorer needs nothing but a block's values."""

import numpy as np
import pytest

from setwise.data.door import as_expression
from setwise.data.matching import SizeRange
from setwise.scores.gsva import GsvaScorer
from setwise.scores.plage import PlageScorer
from setwise.scores.runner import run
from setwise.scores.ssgsea import SsgseaScorer
from setwise.scores.z_scores import ZScorer

SCORERS = {
    **{k: lambda k=k: GsvaScorer(k, 200, 1, "difference") for k in ("gaussian", "poisson", "none")},
    "ssgsea": lambda: SsgseaScorer(0.25, normalize=False),
    "z": ZScorer,
    "plage": PlageScorer,
}


@pytest.mark.parametrize("name", SCORERS)
def test_samples_score_the_same_without_their_place_in_the_cohort(name):
    values = np.random.default_rng(0).poisson(20, (21, 60)).astype(float)
    if name != "plage":
        values[::4, ::7] = np.nan
    genes = [f"g{number}" for number in range(60)]
    expression, scorer = as_expression(values, gene_ids=genes), SCORERS[name]()
    result = run(scorer, expression, {"a": genes[:9], "b": genes[5:40]}, SizeRange(1, None), 1)

    read = expression if scorer.genes is None else expression.select(scorer.genes)
    for samples in (slice(4, 5), slice(2, 21)):
        scores = np.empty((samples.stop - samples.start, 2))
        scorer.score(read.sample_block(samples), scores)
        np.testing.assert_array_equal(scores, result.scores[samples])
