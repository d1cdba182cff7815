import numpy as np
import pandas as pd
import pytest
from cells import SETS as CELL_SETS
from cells import simulated_cells
from numpy.testing import assert_array_equal

import setwise

VALUES = pd.DataFrame(np.random.default_rng(0).poisson(30, (4, 6)), list("wxyz"), list("abcdef"))
SYMBOLS = pd.Series(list("ABCDEF"), list("abcdef"))
SETS = {"first": ["A", "B"], "last": ["E", "F"]}


@pytest.mark.parametrize(
    "ids", [SYMBOLS[::-1], SYMBOLS.to_dict(), SYMBOLS.drop("c"), SYMBOLS.reset_index(drop=True)]
)
def test_labelled_ids_are_joined_by_label(ids):
    result = setwise.gsva(
        VALUES, SETS, gene_ids=ids, sample_ids=pd.Series(list("ZYXW"), list("zyxw"))
    )
    assert_array_equal(result.scores, setwise.gsva(VALUES, SETS, gene_ids=list("ABCDEF")).scores)
    assert result.samples["sample_id"].tolist() == list("WXYZ")


def test_a_gap_does_not_change_the_kernel_of_integers():
    counts = VALUES.astype("Int64")
    counts.iloc[0, 0] = pd.NA
    assert setwise.gsva(counts, SETS, gene_ids=SYMBOLS).settings["kernel"] == "poisson"


def test_entrez_ids_read_as_floats_are_diagnosed():
    with pytest.raises(ValueError, match=r"end in '\.0'"):
        setwise.gsva(VALUES, {"set": ["1", "2"]}, gene_ids=np.arange(6.0).astype(str))


def test_weights_do_not_change_a_method_that_uses_none():
    weighted, plain = (setwise.gsva(VALUES, {"set": own}) for own in ({"a": 1, "b": 3}, ["a", "b"]))
    assert weighted.to_frame().equals(plain.to_frame())


def test_counts_with_genes_in_rows_are_pointed_out():
    with pytest.warns(UserWarning, match=r"pass counts\.T"):
        setwise.filter_by_expression(np.full((3000, 4), 20))


def test_raw_is_a_layer_with_genes_of_its_own():
    cells = simulated_cells()
    scaled = cells.copy()
    scaled.raw = cells
    scaled = scaled[:, :30].copy()
    scaled.X = scaled.X * 0.5
    found = setwise.ucell(scaled, CELL_SETS, layer="raw", gene_ids="symbol")
    assert found.to_frame().equals(setwise.ucell(cells, CELL_SETS, gene_ids="symbol").to_frame())
    cube = setwise.Cube.from_cells(scaled, sample="donor", layer="raw")
    assert cube.counts.sum() == cells.X.sum()
