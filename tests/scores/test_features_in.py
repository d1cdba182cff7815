import pandas as pd
import pytest
from cells import GENES, SETS, simulated_cells
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import setwise

CELLS = simulated_cells()[:30].copy()
TABLE = pd.DataFrame(CELLS.X.toarray(), columns=GENES) / 3
CLASSES = ["A", "B"] * 15
MERGED = [*GENES[:-1], GENES[0]]
every_estimator = pytest.mark.parametrize(
    "estimator",
    [setwise.PathwayScorer(SETS, "ssgsea"), setwise.AxisProjector(SETS, reference="A", test="B")],
)


@every_estimator
@pytest.mark.parametrize(
    ("data", "gene_ids", "names"),
    [
        (TABLE, None, GENES),
        (TABLE, dict(zip(GENES, MERGED, strict=True)), GENES),
        (TABLE.to_numpy(), MERGED, MERGED),
        (CELLS, "symbol", list(CELLS.var_names)),
    ],
)
def test_the_columns_are_those_given(estimator, data, gene_ids, names):
    estimator = clone(estimator).set_params(gene_ids=gene_ids, merge_genes="max", values="as_is")
    assert not hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
    pipeline = make_pipeline(estimator).fit(data, CLASSES)
    assert (pipeline.n_features_in_, list(pipeline.feature_names_in_)) == (120, names)


@every_estimator
def test_a_loaded_estimator_names_the_cohorts_genes(estimator, tmp_path):
    clone(estimator).fit(TABLE, CLASSES).save(path := tmp_path / "a.json.gz")
    assert list(estimator.load(path).feature_names_in_) == GENES
