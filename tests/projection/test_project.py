import pickle
from itertools import combinations

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from reference_data import DATA, read_table
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import v_measure_score

import setwise
from setwise.engine import blocks
from setwise.projection.project import two_clusters
from setwise.projection.result import MATRICES
from setwise.stats.agreement import agreement, smallest_p_value

FOLDER = "reference/projection"
VALUES, SETS = read_table(f"{FOLDER}/values.tsv").T, setwise.read_gmt(DATA / FOLDER / "sets.gmt")
CLASSES = read_table(f"{FOLDER}/samples.tsv").iloc[:, 0]


def project(values=VALUES, sets=SETS, classes=CLASSES, **options):
    return setwise.project(values, sets, classes, **{"reference": "A", "test": "B", **options})


def noise(classes, sizes, seed=0):
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(rng.normal(size=(len(classes), 3000))).add_prefix("g")
    sets = {f"set{n}": rng.choice(values.columns, size, False) for n, size in enumerate(sizes)}
    return values, sets, list(classes)


def test_matrices_and_v_measures_equal_rgsepds():
    result = project(classes=CLASSES[::-1])
    files = {"alpha": "alpha", "beta": "beta"}
    files |= {"distance_to_reference": "gamma1", "distance_to_test": "gamma2"}
    for name, file in files.items():
        expected = read_table(f"{FOLDER}/{file}.tsv").T
        assert_allclose(getattr(result, name), expected, rtol=0, atol=1e-10)
    stable = read_table(f"{FOLDER}/segregation.tsv").drop(["set06_weak", "set10_null"])
    assert_allclose(result.segregation["v_measure"][stable.index], stable["v_measure"], atol=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_every_figure_follows_its_formula(seed):
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(list("ABC"), rng.integers([2, 2, 0], 12)))
    values, sets, _ = noise(classes, [2, 3, 9, 40], seed)
    result = project(values, sets, classes)
    for name, genes in sets.items():
        z = ((values[genes] - values[genes].mean()) / values[genes].std()).to_numpy()

        def place(sample, is_used, z=z):
            a, b = (z[(classes == label) & is_used].mean(axis=0) for label in "AB")
            alpha = (z[sample] - a) @ (b - a) / ((b - a) @ (b - a))
            return alpha, np.linalg.norm(z[sample] - a - alpha * (b - a)) / len(a), b - a

        rows = np.arange(len(z))
        alpha, beta, axes = map(np.array, zip(*(place(row, True) for row in rows), strict=True))
        held_out = np.where(classes == "C", np.nan, [place(row, rows != row)[0] for row in rows])
        rates = (held_out[classes == "A"] < 0.5).mean(), (held_out[classes == "B"] > 0.5).mean()
        assert_allclose(result.alpha[name], alpha, atol=1e-10)
        assert_allclose(result.beta_z[name], (beta - beta.mean()) / beta.std(ddof=1), atol=1e-9)
        assert_allclose(result.held_out_alpha[name], held_out, atol=1e-9)
        assert_allclose(result.segregation["held_out_accuracy"][name], np.mean(rates))
        assert_allclose(result.standardised(name), z, atol=1e-12)
        shares = result.axis_shares.query("gene_set == @name")
        assert list(shares["gene_id"]) == list(genes)
        assert_allclose(shares["share"], axes[0] ** 2 / (axes[0] @ axes[0]), atol=1e-12)


@pytest.mark.parametrize(("n_test", "n_other"), [(1, 1), (1, 4), (3, 3), (2, 5), (4, 4), (5, 3)])
def test_p_values_equal_full_enumeration(n_test, n_other):
    rows = np.arange(n_test + n_other)
    labellings = [np.isin(rows, chosen) for chosen in combinations(rows, n_test)]
    for size in range(len(rows) + 1):
        cluster = rows < size
        all_v = np.array([v_measure_score(labels, cluster) for labels in labellings])
        for labels, v in zip(labellings, all_v, strict=True):
            found = agreement(cluster[None], labels)
            assert_allclose(np.ravel(found), [v, (all_v >= v - 1e-9).mean()], atol=1e-12)
        if size == n_test:
            assert smallest_p_value(n_test, n_other) == pytest.approx((all_v > 1 - 1e-9).mean())


def test_a_p_value_is_never_zero():
    labels = np.arange(4000) < 2000
    assert agreement(labels[None], labels)[1][0] > 0


@pytest.mark.parametrize("n_samples", [8, 40])
def test_clusters_are_as_tight_as_those_of_ten_k_means_starts(n_samples):
    rng = np.random.default_rng(n_samples)
    sizes = rng.integers(1, 60, 100)
    values = rng.standard_t(5, (sizes.sum(), n_samples))
    sets = setwise.GeneSets({str(n): map(str, range(size)) for n, size in enumerate(sizes)})
    clusters = two_clusters(values, np.arange(sizes.sum(), dtype=np.int32), sets.offsets, 0, 1)
    n_worse = 0
    for genes, inside in zip(np.split(values, sets.offsets[1:-1]), clusters, strict=True):
        ours = sum(genes[:, side].var(axis=1).sum() * side.sum() for side in (inside, ~inside))
        n_worse += ours > KMeans(2, n_init=10, random_state=0).fit(genes.T).inertia_ * (1 + 1e-9)
    assert n_worse <= 1


@pytest.mark.parametrize("classes", ["AAABBB", "A" * 10 + "B" * 10, "A" * 25 + "BBBBBCC"])
def test_noise_looks_like_noise(classes):
    result = project(*noise(classes, np.arange(2000) % 29 + 2))
    assert (result.segregation["p_value"] < 0.05).mean() <= 0.05
    assert result.segregation["held_out_accuracy"].mean() <= 0.51
    assert_allclose(result.alpha[result.is_in("B")].mean(), 1)


def test_clusters_ignore_the_order_of_the_samples():
    values, sets, classes = noise("AB" * 40, [5, 20, 60] * 10)
    classes = pd.Series(classes, values.index.astype(str))
    shuffled = values.sample(frac=1, random_state=0)
    assert_frame_equal(*(project(one, sets, classes).segregation for one in (values, shuffled)))


def test_storage_blocks_and_threads_change_nothing(monkeypatch):
    expected = project()
    monkeypatch.setattr(blocks, "CACHED_VALUES", 50)
    adata = anndata.AnnData(
        sparse.csc_matrix(VALUES), CLASSES.to_frame("kind"), pd.DataFrame(index=VALUES.columns)
    )
    result = pickle.loads(pickle.dumps(project(adata, classes="kind", n_threads=3)))
    for name in (*MATRICES, "segregation"):
        assert_frame_equal(getattr(result, name), getattr(expected, name), check_exact=True)


def test_one_gene_constant_genes_and_coinciding_centroids():
    values = pd.DataFrame({"up": [0, 2, 4, 6, 9], "flat": 1, "same": [0.1, 0.7, 0.3, 0.5, 3]})
    result = project(values, {"one": ["up", "flat"], "none": ["same"]}, [*"AABB", None])
    assert_allclose(result.alpha["one"], [-0.25, 0.25, 0.75, 1.25, 2])
    assert_array_equal(result.beta["one"], 0)
    assert_array_equal(result.beta_z["one"], 0)
    assert result.left_out_genes.to_numpy().tolist() == [["flat", "constant"]]
    assert result.undefined.to_dict() == {"none": "the two centroids coincide"}
    assert all(getattr(result, name)["none"].isna().all() for name in MATRICES)
    assert np.isnan(result.segregation["held_out_accuracy"]["none"])
    assert "coincide: 'none'" in repr(result)


def test_a_class_of_one_has_no_held_out_alpha():
    result = project(*noise("ABBB", [5]))
    assert result.held_out_alpha["set0"].isna().tolist() == [True, False, False, False]
    assert result.segregation["held_out_accuracy"].isna().all()


def test_a_sample_like_neither_is_flagged():
    values, sets, classes = noise("AB" * 10 + "C", [20])
    values.iloc[-1] *= 6
    assert project(values, sets, classes).outliers["set0"].tolist() == [0] * 20 + [2]
    assert project(values, sets, classes, outlier_thresholds=[9, 1]).outliers["set0"].max() == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"test": "b"}, ValueError, "no level 'b'; it has 'A', 'B', 'other'"),
        ({"test": "A"}, ValueError, "two classes"),
        ({"classes": CLASSES[1:]}, ValueError, "lacks"),
        ({"classes": CLASSES.reset_index(drop=True)}, ValueError, "joined by sample id"),
        ({"classes": ["A", "B"]}, ValueError, "2 values for 14 samples"),
        ({"classes": "kind"}, KeyError, "no column 'kind'"),
        ({"values": VALUES.mask(VALUES["g001"].max() == VALUES)}, ValueError, "missing.*'g001'"),
    ],
)
def test_mistakes(options, error, message):
    with pytest.raises(error, match=message):
        project(**options)
