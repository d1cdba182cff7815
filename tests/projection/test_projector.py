import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA

import setwise

GENES = [f"g{number}" for number in range(30)]
SETS = {"a": GENES[:8], "b": GENES[5:20], "one": GENES[25:26]}
CLASSES = ["A"] * 6 + ["B"] * 6 + ["C"] * 3
MATRICES = "alpha", "beta", "beta_z", "distance_to_reference", "distance_to_test"


def table(seed=0):
    values = np.random.default_rng(seed).normal(size=(15, 30))
    values[6:12, :10] += 2
    return pd.DataFrame(values, [f"s{number}" for number in range(15)], GENES)


def projector(values=None, classes=CLASSES):
    fitted = setwise.AxisProjector(SETS, reference="A", test="B")
    return fitted.fit(table() if values is None else values, classes)


def test_the_cohort_is_placed_as_by_project():
    expected = setwise.project(table(), SETS, CLASSES, reference="A", test="B")
    placed = projector().place(table())
    for name in MATRICES:
        assert getattr(placed, name).equals(getattr(expected, name))


def test_a_sample_is_placed_alike_alone_and_after_saving(tmp_path):
    new, fitted = table(1), projector()
    expected = fitted.place(new)
    with pytest.warns(UserWarning, match="patient data"):
        fitted.save(tmp_path / "axes.json.gz", exact=True)
    for path in (tmp_path / "axes.json.gz", DATA / "projection-format-1.json.gz"):
        alone = setwise.AxisProjector.load(path).place(new.iloc[4][::-1])
        compare = assert_array_equal if path.parent == tmp_path else assert_allclose
        for name in MATRICES:
            compare(getattr(alone, name), getattr(expected, name)[4:5])


def test_a_kept_file_of_format_2_gives_the_same_places():
    placed = setwise.AxisProjector.load(DATA / "projection-format-2.json.gz").place(table(1))
    assert_allclose(placed.alpha.iloc[0], [0.1092807619, 0.3904049425, 51.3721853135], atol=1e-9)
    assert_allclose(placed.beta_z.iloc[0], [-0.986868782, -1.3738153731, 0.0], atol=1e-9)


def test_without_some_genes_the_axis_runs_through_the_others():
    lacking = table(1).drop(columns=["g0", "g25"])
    with pytest.warns(UserWarning, match="lacks 2"):
        placed = projector().place(lacking)
    expected = projector(table().drop(columns=["g0", "g25"])).place(lacking)
    assert_allclose(placed.alpha[["a", "b"]], expected.alpha)
    assert placed.alpha["one"].isna().all()
    assert placed.beta_z.isna().all().tolist() == [True, False, True]


def test_a_class_of_one_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="its centroid is its profile"):
        projector(classes=["A"] + ["B"] * 14).save(tmp_path / "axes.json.gz")
