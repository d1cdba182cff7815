"""What the scorers' tests share."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import setwise
from setwise.preprocess.normalizing import prepare

METHODS = ["gsva", "ssgsea", "combined_z_scores", "plage"]
every_method = pytest.mark.parametrize(
    "method", [getattr(setwise, name) for name in METHODS], ids=METHODS
)


def ids(columns):
    return [f"g{column}" for column in columns]


def labelled(values):
    values = np.asarray(values)
    return pd.DataFrame(
        values, [f"s{row}" for row in range(len(values))], ids(range(values.shape[1]))
    )


def as_is(data, **ids):
    """Declare the values, since a small table of small counts looks like cells."""
    return prepare(data, **ids, values="as_is")


def normal_table(n_samples=6, n_genes=20, seed=0):
    return labelled(np.random.default_rng(seed).normal(size=(n_samples, n_genes)))


def named_sets(sets):
    """From lists of column numbers, as the literal versions take them, to a mapping."""
    return {f"set{number}": ids(columns) for number, columns in enumerate(sets)}


def assert_close(scores, expected):
    assert np.shape(scores) == np.shape(expected)
    assert_allclose(scores, expected, rtol=0, atol=1e-9)
