"""Scoring new samples against a cohort, saving that, and the walk behind a score."""

import base64
import gzip
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from battery import GENES, SETS, Scorer, every_scorer
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA, read_table
from scipy import sparse
from scoring import assert_close, ids, labelled, named_sets, normal_table
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import setwise
from setwise import PathwayScorer
from setwise.preprocess.baseline import CountScale

THREE = named_sets([range(10), range(5, 30), range(40, 60)])


def counts_table(n_samples=12, seed=0):
    rng = np.random.default_rng(seed)
    means = np.random.default_rng(0).lognormal(4, 2, 300) * rng.uniform(0.5, 2, (n_samples, 1))
    return labelled(rng.negative_binomial(10, 10 / (10 + means)))


@every_scorer
def test_the_cohort_scores_as_by_the_function(scorer):
    table = labelled(scorer.values())
    assert_close(scorer.estimator().fit_transform(table), scorer(table))
    matrix = sparse.csr_array(table.to_numpy())
    assert_close(scorer.estimator(gene_ids=GENES).fit_transform(matrix), scorer(table))


@every_scorer
def test_a_sample_scores_alike_alone_in_any_batch_and_after_saving(scorer, tmp_path):
    table = labelled(scorer.values())
    fitted, new = scorer.estimator().fit(table[:40]), table[40:]
    expected = fitted.transform(new)
    assert np.isfinite(expected).mean() > 0.5
    with pytest.warns(UserWarning, match="patient data"):
        fitted.save(tmp_path / "reference.json.gz", exact=True)
    for estimator in (fitted, PathwayScorer.load(tmp_path / "reference.json.gz")):
        assert_array_equal(estimator.transform(new.iloc[3]), expected[3:4])
        assert_array_equal(estimator.transform(table[::-1])[:35], expected[::-1])
        assert_array_equal(estimator.transform(new.iloc[:, ::-1].assign(extra=1e3)), expected)
        assert estimator.scores(new).settings == fitted.scores(new).settings


def test_a_new_sample_is_placed_in_the_cohorts_distributions():
    cohort, new = normal_table(30, 60), normal_table(1, 60, seed=1)
    shares = (cohort <= new.iloc[0]).mean().to_numpy()
    order = np.argsort(-shares, kind="stable")
    is_member, weights = order < 10, np.abs(30 - np.arange(60, 0, -1))
    walk = np.cumsum(weights * is_member) / weights[is_member].sum() - np.cumsum(~is_member) / 50
    found = PathwayScorer(THREE, kernel="none").fit(cohort).transform(new)[0, 0]
    assert found == pytest.approx(max(walk.max(), 0) + min(walk.min(), 0))
    z = PathwayScorer(THREE, "combined_z_scores").fit(cohort).transform(new)[0, 0]
    assert z == pytest.approx(((new - cohort.mean()) / cohort.std()).iloc[0, :10].sum() / 10**0.5)


def test_in_a_pipeline_under_cross_validation():
    table, is_case = normal_table(60, 60), np.arange(60) % 2
    table.iloc[is_case == 1, :10] += 1.5
    pipeline = make_pipeline(PathwayScorer(THREE), LogisticRegression())
    assert cross_val_score(pipeline, table, is_case).mean() > 0.9
    on_arrays = clone(pipeline).set_params(pathwayscorer__gene_ids=list(table))
    assert cross_val_score(on_arrays, table.to_numpy(), is_case).mean() > 0.9
    frame = PathwayScorer(THREE).set_output(transform="pandas").fit_transform(table)
    assert (list(frame), list(frame.index)) == (list(THREE), list(table.index))


@pytest.mark.parametrize("method", ["gsva", "combined_z_scores", "ucell"])
def test_absent_genes_are_reported_and_the_rest_scored(method):
    table = normal_table(20, 60)
    with (
        pytest.warns(UserWarning, match="no score: 'set0'"),
        pytest.warns(UserWarning, match="lacks 11 of the reference's 60 genes: 'g0'"),
    ):
        result = (
            PathwayScorer(THREE, method)
            .fit(table)
            .scores(table.drop(columns=ids([*range(10), 45])))
        )
    assert result.left_out_genes["gene_id"].tolist() == ids([*range(10), 45])
    assert np.isnan(result.scores).all(axis=0).tolist() == [True, False, False]
    assert_allclose(result.samples["share_missing"], 11 / 60)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_set_needs_half_of_its_genes_and_min_size():
    table = normal_table(20, 60)
    lacking = table.drop(columns=ids([*range(2), *range(40, 51)]))
    for min_size, has_score in ((1, [True, True, False]), (9, [False, True, False])):
        result = PathwayScorer(THREE, min_size=min_size).fit(table).scores(lacking)
        assert np.isfinite(result.scores[0]).tolist() == has_score
        assert result.n_genes.tolist() == [8, 25, 9]


def test_unmapped_ids_that_match_do_not_hide_another_kind_of_id():
    table, ensembl = normal_table(20, 200), [f"ENSG{number:011}" for number in range(200)]
    fitted = PathwayScorer(THREE).fit(table.set_axis([*ids(range(60)), *ensembl[60:]], axis=1))
    with pytest.raises(ValueError, match=r"no set can be scored.* another kind of id"):
        fitted.transform(table.set_axis(ensembl, axis=1))


def test_counts_that_are_asked_to_be_normalised_are_not_scored_raw():
    with pytest.raises(TypeError, match=r"Cube\.from_bulk"):
        setwise.gsva(counts_table(), THREE, values="log_cpm")


def test_ids_of_another_spelling_are_refused():
    fitted = PathwayScorer(THREE).fit(table := normal_table(20, 60))
    with pytest.raises(ValueError, match="letter case"):
        fitted.transform(table.rename(columns=str.upper))
    with pytest.raises(ValueError, match="transposed"):
        fitted.transform(table.T)
    with pytest.raises(TypeError, match="plage has no option 'kernel'"):
        PathwayScorer(THREE, "plage", kernel="none").fit(table)


def test_genes_without_ids_count_in_the_cohorts_own_layout():
    values, genes = normal_table(20, 60).to_numpy(), [None] * 5 + ids(range(5, 60))
    found = PathwayScorer(THREE, gene_ids=genes).fit_transform(values)
    assert_close(found, setwise.gsva(values, THREE, gene_ids=genes).scores)


@pytest.mark.parametrize("n_samples", [5, 20, 300])
def test_only_a_sample_in_other_units_is_flagged(n_samples):
    fitted, new = (
        PathwayScorer(THREE).fit(normal_table(n_samples, 400) + 8),
        normal_table(30, 400, 1) + 8,
    )
    new.iloc[7] = 2 ** new.iloc[7]
    with pytest.warns(UserWarning, match="'s7': .* other units"):
        assert np.flatnonzero(fitted.scores(new).samples["is_outside"]).tolist() == [7]


def test_a_poisson_reference_takes_only_counts():
    fitted = PathwayScorer(THREE).fit(counts := counts_table())
    with pytest.raises(ValueError, match="must be counts"):
        fitted.transform(-counts)


def test_counts_keep_their_filter_and_their_scale(tmp_path):
    counts, new = counts_table(), counts_table(4, seed=1)
    fitted = PathwayScorer(THREE, "combined_z_scores").fit(setwise.Cube.from_bulk(counts))
    plain = setwise.combined_z_scores(setwise.Cube.from_bulk(counts), THREE)
    assert dict(fitted.gene_sets_) == dict(plain.gene_sets)
    with pytest.warns(UserWarning, match="patient data"):
        fitted.save(tmp_path / "counts.json.gz", exact=True)
    loaded, expected = PathwayScorer.load(tmp_path / "counts.json.gz"), fitted.transform(new)
    assert_array_equal(loaded.transform(new.iloc[2]), expected[2:3])


def test_a_new_library_is_scaled_against_the_mean_one():
    counts, new = counts_table().to_numpy(float), counts_table(1, seed=1).to_numpy(float) * 4
    mean = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0) * counts.sum(axis=1).mean()
    libraries = np.vstack([mean, counts, new])
    factors = setwise.tmm_factors(libraries, reference=0)[1:]
    sizes = libraries[1:].sum(axis=1) * factors / np.exp(np.log(factors[:-1]).mean())
    prior = 2 * sizes[-1] / sizes[:-1].mean()
    expected = np.log2((new + prior) / (sizes[-1] + 2 * prior) * 1e6)
    assert_allclose(CountScale.of(counts).log_cpm(new), expected, rtol=1e-12)


def test_the_mean_library_is_nearer_to_edger_than_another_reference_sample_is():
    counts = read_table("airway/counts.tsv").T
    counts = counts.loc[:, setwise.filter_by_expression(counts)]
    values, usual = counts.to_numpy(float), setwise.log_cpm(counts).to_numpy()
    ours = np.abs(CountScale.of(values).log_cpm(values) - usual).mean()
    others = [
        np.abs(setwise.log_cpm(counts, setwise.tmm_factors(counts, reference=id_)) - usual)
        for id_ in counts.index
    ]
    assert ours < np.mean(others)


def stored_numbers(node):
    if isinstance(node, dict) and "base64" in node:
        yield np.frombuffer(base64.b64decode(node["base64"]), node["type"])
    elif isinstance(node, dict):
        for child in node.values():
            yield from stored_numbers(child)


def test_the_file_holds_no_id_and_no_profile(tmp_path):
    counts = counts_table().rename(index="patient-{}".format)
    texts = []
    for order in (counts, counts[::-1]):
        PathwayScorer(THREE, values="log_cpm", kernel="none").fit(order).save(tmp_path / "r.gz")
        texts.append(gzip.decompress((tmp_path / "r.gz").read_bytes()))
    assert b"patient" not in texts[0]
    # What does not depend on the samples' order holds nothing by sample.
    arrays = [list(stored_numbers(json.loads(text))) for text in texts]
    for first, second in zip(*arrays, strict=True):
        assert_allclose(first, second)
    kept = counts.loc[:, setwise.filter_by_expression(counts)].to_numpy()
    for array in (array for array in arrays[0] if len(array) == kept.shape[1] and array.any()):
        assert not any(np.allclose(array / array.sum(), row / row.sum()) for row in kept)
    with pytest.raises(ValueError, match="fewer than 3 samples"):
        PathwayScorer(THREE, "ssgsea").fit(counts[:2]).save(tmp_path / "r.gz")


def test_a_kept_file_of_format_1_gives_the_same_scores():
    expected = PathwayScorer(THREE, values="log_cpm", expression_filter="edger").fit(
        counts_table(5)
    )
    loaded, new = PathwayScorer.load(DATA / "reference-format-1.json.gz"), counts_table(2, seed=1)
    assert_allclose(loaded.transform(new), expected.transform(new), atol=1e-9)


def test_a_kept_file_of_format_2_gives_the_same_scores():
    loaded, new = PathwayScorer.load(DATA / "reference-format-2.json.gz"), counts_table(2, seed=1)
    assert_allclose(
        loaded.transform(new)[0], [0.0385983173, 0.3259506489, -0.2357772637], atol=1e-9
    )
    assert loaded.scores(new).settings["reference_blurred"]


@pytest.mark.parametrize("method", ["gsva", "ssgsea", "plage", "ucell"])
def test_a_damaged_file_gives_an_error_or_scores_but_no_crash(method, tmp_path):
    table, path, rng = normal_table(10, 60), tmp_path / "r.gz", np.random.default_rng(0)
    PathwayScorer(THREE, method).fit(table).save(path)
    text, n_refused = gzip.decompress(path.read_bytes()), 0
    for _ in range(150):
        damaged = bytearray(text)
        damaged[rng.integers(len(text))] = rng.choice(list(b"A/9z"))
        path.write_bytes(gzip.compress(damaged, 1))
        try:
            loaded = PathwayScorer.load(path)
        except ValueError as error:
            n_refused += str(path) in str(error)
        else:
            with warnings.catch_warnings(action="ignore"):
                assert loaded.transform(table).shape == (10, 3)
    assert n_refused > 10


WALKERS = [Scorer("gsva", {"kernel": kernel}, True) for kernel in ("gaussian", "none")]
WALKERS += [Scorer("ssgsea", {"ties": ties}, True) for ties in ("order", "average")]


@pytest.mark.parametrize("scorer", WALKERS, ids=str)
def test_a_walk_gives_its_score(scorer):
    table = labelled(scorer.values())
    fitted = scorer.estimator(**{"normalize": False} if scorer.method == "ssgsea" else {}).fit(
        table
    )
    for sample in range(5):
        walk = fitted.explain(table.iloc[sample], "set3")
        heights = walk.steps["height"]
        from_walk = heights.max() + heights.min() if scorer.method == "gsva" else heights.sum()
        assert walk.score == fitted.transform(table)[sample, 3] == pytest.approx(from_walk)
        assert set(walk.leading_edge) <= set(ids(SETS[3]))


@pytest.mark.parametrize("shift", [9, -9])
def test_the_leading_edge_holds_the_genes_that_moved(shift):
    table = normal_table(30, 60)
    sample = table.mean() + np.r_[[shift] * 6, [-shift] * 4, np.linspace(-1, 1, 50)]
    with warnings.catch_warnings(action="ignore"):
        walk = PathwayScorer(THREE).fit(table).explain(pd.Series(sample, name="new"), "set0")
    assert (sorted(walk.leading_edge), np.sign(walk.score)) == (ids(range(6)), np.sign(shift))
    texts = " ".join(text.get_text() for text in setwise.plot_walk(walk).texts)
    assert all(gene in texts for gene in walk.leading_edge)
    with pytest.raises(ValueError, match="plage has no walk"):
        PathwayScorer(THREE, "plage").fit(table).explain(table.iloc[0], "set0")
