import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import setwise


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("is_on_disk", [False, True])
def test_missing_values_are_not_reported_as_zeros(form, is_on_disk, tmp_path):
    values = np.random.default_rng(0).normal(8, 1, (10, 100))
    values[0, :], values[1:4, 50:] = 0, np.nan
    genes = pd.Index([f"G{number}" for number in range(100)], dtype=object)
    data = anndata.AnnData(form(values), var=pd.DataFrame(index=genes))
    if is_on_disk:
        data.write_h5ad(data := tmp_path / "a.h5ad")
    assert "10% zeros, 150 missing" in setwise.check(data, {"a": list(genes[:9])}).description[-1]
