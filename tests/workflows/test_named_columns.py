"""Columns and levels are found by the names that their owners gave them."""

import anndata
import numpy as np
import pandas as pd
import pytest

import setwise

GENES = [f"g{i}" for i in range(300)]
SETS = {f"set{i}": GENES[20 * i : 20 * i + 20] for i in range(10)}


def cells_with_sample_ids():
    obs = pd.DataFrame({"sample_id": list("abc") * 40, "kind": list("xy") * 60})
    values = np.random.default_rng(0).normal(5, 1, (120, 300))
    return anndata.AnnData(values, obs.set_axis(obs.index.map("c{}".format)), {"var_names": GENES})


def test_donors_may_be_in_a_column_called_sample_id():
    scores = setwise.score(cells_with_sample_ids(), SETS)
    assert (setwise.find_markers(scores, "kind", donor="sample_id")["n_donors"] == 3).all()


@pytest.mark.parametrize(("wanted", "n_cells"), [("a", 40), (["c1", "c2", "c3"], 3)])
def test_cells_are_chosen_by_their_sample_or_their_own_id(wanted, n_cells):
    scores = setwise.score(cells_with_sample_ids(), SETS, where={"sample_id": wanted})
    assert len(scores.samples) == n_cells


def compared(column, levels):
    values = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (3, 300)), list("abc"), GENES)
    samples = pd.DataFrame({"dex": column}, values.index)
    return setwise.compare(values, SETS, ("dex", *levels), samples=samples)


def test_truth_values_match_as_r_or_python_spells_them():
    as_r = compared(["TRUE", "FALSE", "TRUE"], (True, False))
    as_python = compared([True, False, True], ("TRUE", "FALSE"))
    assert as_r.table["effect"].equals(as_python.table["effect"])
    assert any("one residual degree" in said for said in as_r.notes)
