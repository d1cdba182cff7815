import numpy as np
import pytest
from scipy import sparse

from setwise.data.repeated_genes import merge_repeated_genes

IDS = ["b", None, "a", "b", None, "c", "a"]
VALUES = np.array([[1, 2, 3, 4, 5, 6, 7], [np.nan, 0, np.nan, 2, 1, 0, np.nan]])


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("how", "b", "a"), [("sum", 5, 10), ("max", 4, 7), ("mean", 2.5, 5)])
def test_genes_merge_into_the_first_place_and_unnamed_ones_stay_apart(store, how, b, a):
    merged, ids = merge_repeated_genes(store(VALUES), IDS, how)
    assert ids.tolist() == ["b", None, "a", None, "c"]
    expected = [[b, 2, a, 5, 6], [2, 0, np.nan, 1, 0]]
    np.testing.assert_array_equal(sparse.csr_array(merged).toarray(), expected)


def test_narrow_counts_are_summed_without_overflow():
    merged, _ = merge_repeated_genes(np.array([[200, 200]], np.uint8), ["a", "a"], "sum")
    assert merged.tolist() == [[400]]
    assert merged.dtype.kind == "i"
