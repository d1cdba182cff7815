"""What a saved reference or projection tells of its samples, and what the blurring costs."""

import gzip
import json
import warnings
from functools import cache

import numpy as np
import pytest
from battery import every_scorer
from numpy.testing import assert_allclose, assert_array_equal
from reference_data import DATA, read_table
from scoring import labelled, named_sets, normal_table

from setwise import AxisProjector, PathwayScorer
from setwise.io.archive import unpacked_array

pytestmark = pytest.mark.filterwarnings("ignore:.*patient data")

SETS = named_sets([range(start, start + 10 + start // 10) for start in range(0, 500, 10)])


def counts(n_samples, seed=0, level=4):
    rng = np.random.default_rng(seed)
    means = np.random.default_rng(0).lognormal(level, 2, 2000)
    means = means * rng.uniform(0.5, 2, (n_samples, 1))
    return labelled(rng.negative_binomial(5, 5 / (5 + means)))


def cells(n_cells, seed=0):
    return counts(n_cells, seed, level=-3)


@cache
def airway():
    return read_table("airway/counts.tsv").T


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.json.gz"


def saved(fitted, path, exact=False):
    fitted.save(path, exact=exact)
    return type(fitted).load(path)


def content_of(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def stored_values(content):
    packed = content["learned"].get("ordered", content["range"])
    return unpacked_array(packed)


def share_sorted_into_libraries(content):
    """From the file alone: above the value of no reads, a library's CPM are multiples of a step."""
    logs, scale = stored_values(content), content["count_scale"]
    cpm = 2**logs - 2e6 / (scale["usual_size"] + 4)
    cpm = cpm[cpm > 1e-9]
    # Values that recur are small multiples of a step.
    _, firsts, n_repeats = np.unique(cpm.round(9), return_index=True, return_counts=True)
    common = cpm[firsts[np.argsort(-n_repeats, kind="stable")[:40]]]
    steps, probe = (common[:, None] / np.arange(1, 41)).ravel(), cpm[:: len(cpm) // 1000]

    def fits(values, steps):
        multiples = values / steps[:, None]
        return np.abs(multiples - np.rint(multiples)) < 1e-6

    hits, chosen = fits(probe, steps), []
    for _ in range(content["n_samples"]):
        chosen.append(best := hits.sum(axis=1).argmax())
        hits = hits & ~hits[best]
    return (fits(cpm, steps[chosen]).sum(axis=0) == 1).mean()


@pytest.mark.parametrize("method", ["gsva", "ssgsea", "combined_z_scores"])
def test_airways_values_sort_into_libraries_only_from_an_exact_file(method, path):
    sets = {"all": list(airway().columns[:500])}
    fitted = PathwayScorer(sets, method, values="log_cpm").fit(airway())
    fitted.save(path, exact=True)
    assert share_sorted_into_libraries(content_of(path)) > 0.6
    fitted.save(path)
    assert share_sorted_into_libraries(content_of(path)) < 0.001


def best_fitting(linear, steps):
    multiples = linear / steps[:, None]
    return np.abs(multiples - np.rint(multiples)).argmin(axis=0)


@pytest.mark.parametrize("n_samples", [4, 8, 45])
def test_known_library_sizes_do_not_tell_whose_a_low_count_is(n_samples, path):
    table = counts(n_samples, level=2).to_numpy()
    steps = 1e6 / table.sum(axis=1)
    logs = np.log2(table * steps[:, None] + 2 * steps.mean())
    fitted = PathwayScorer(SETS).fit(labelled(logs))
    used = fitted.reference_.baseline.used
    owners = logs[:, used].argsort(axis=0)
    is_low = np.isin(np.take_along_axis(table[:, used], owners, 0), range(1, 6)).T.ravel()
    right = []
    for exact in (True, False):
        linear = 2 ** saved(fitted, path, exact).reference_.learned["ordered"] - 2 * steps.mean()
        right.append((best_fitting(linear, steps) == owners.T.ravel())[is_low].mean())
    assert right[0] > 0.99
    assert right[1] < 1 / n_samples + 0.1


@pytest.mark.parametrize("method", ["gsva", "ucell"])
def test_a_gene_seen_in_one_cell_does_not_name_it(method, path):
    table = cells(300)
    fitted = PathwayScorer(SETS, method, values="log_cp10k").fit(table)
    of_one_count = np.log1p(1e4 / table.sum(axis=1).to_numpy())
    used = table[fitted.reference_.baseline.gene_ids].to_numpy()
    is_single = used.sum(axis=0) == 1
    right = []
    for exact in (True, False):
        high = saved(fitted, path, exact).reference_.baseline.high[is_single]
        named = np.abs(high - of_one_count[:, None]).argmin(axis=0)
        right.append(np.mean(of_one_count[named] == of_one_count[used.argmax(axis=0)[is_single]]))
    assert right[0] == 1
    assert right[1] < 0.05


def test_mean_and_deviation_do_not_give_the_values_of_one_or_two_samples(path):
    table = normal_table(100, 600) + 5
    table.iloc[1:, :300], table.iloc[2:, 300:] = 0, np.nan
    learned = saved(PathwayScorer(SETS, "combined_z_scores").fit(table), path).reference_.learned
    mean, sd = learned["mean"], learned["sd"]
    for solved in (100 * mean[:300], 10 * sd[:300]):
        assert np.std(solved / table.iloc[0, :300]) > 0.2
    assert np.std((mean + sd / 2**0.5 - table.max())[300:] / table.std()[300:]) > 0.1


def floats_in(node):
    if isinstance(node, dict) and node.get("type") in ("<f4", "<f8"):
        yield unpacked_array(node)
    elif isinstance(node, dict):
        for child in node.values():
            yield from floats_in(child)


def estimators():
    yield PathwayScorer(SETS, values="log_cpm")
    yield PathwayScorer(SETS, "plage", values="log_cpm")
    yield PathwayScorer(SETS, "singscore", values="log_cpm")
    yield AxisProjector(SETS, reference=0, test=1, values="log_cpm")


@pytest.mark.parametrize(
    "estimator", list(estimators()), ids=["gsva", "plage", "singscore", "axes"]
)
def test_no_number_stays_exact_and_the_noise_is_the_cohorts_own(estimator, path):
    def stored(table, exact=False):
        estimator.fit(table, table.index.str[1:].astype(int) % 2).save(path, exact=exact)
        assert content_of(path)["exact"] is exact
        return np.concatenate(list(floats_in(content_of(path))))

    table = counts(12)
    exact, blurred, first = stored(table, True), stored(table), path.read_bytes()
    assert np.isin(blurred, exact).mean() < 0.001
    stored(table)
    assert path.read_bytes() == first
    # Two files of one cohort must not be two looks at it.
    assert_allclose(stored(table[::-1]), blurred, atol=1e-9)
    table.iloc[0, table.iloc[0].argmax()] += 100
    noises = np.sign([blurred - exact, stored(table) - stored(table, True)])
    assert np.mean(noises[0] == noises[1]) < 0.6


@pytest.mark.parametrize(
    "estimator", list(estimators()), ids=["gsva", "plage", "singscore", "axes"]
)
def test_a_file_is_blurred_once_and_an_exact_one_is_announced(estimator, path):
    fitted = estimator.fit(counts(12), np.arange(12) % 2)
    loaded, first = saved(fitted, path), content_of(path)
    loaded.save(path)
    assert content_of(path) == first
    with pytest.raises(ValueError, match="come from a blurred file"):
        loaded.save(path, exact=True)
    with pytest.warns(UserWarning, match="patient data"):
        exact = saved(fitted, path, exact=True)
    exact.save(path)
    assert content_of(path) == first


def test_a_loaded_scorer_that_is_fitted_again_is_blurred_again(path):
    loaded = saved(PathwayScorer(SETS).fit(normal_table(9, 600)), path)
    assert loaded.scores(table := normal_table(9, 600, 1)).settings["reference_blurred"]
    assert not np.isin(saved(loaded.fit(table), path).reference_.learned["ordered"], table).any()


@pytest.mark.parametrize(
    ("kind", "name"), [(PathwayScorer, "reference"), (AxisProjector, "projection")]
)
def test_a_file_of_format_1_is_blurred_when_saved_again(kind, name, path):
    kind.load(old := DATA / f"{name}-format-1.json.gz").save(path)
    before, after = (np.concatenate(list(floats_in(content_of(file)))) for file in (old, path))
    assert np.isin(after, before).mean() < 0.02


def test_plage_of_a_few_samples_is_saved_only_as_patient_data(path):
    fitted = PathwayScorer(SETS, "plage").fit(table := normal_table(9, 600))
    with pytest.raises(ValueError, match="fewer than 10 samples"):
        fitted.save(path)
    assert_array_equal(saved(fitted, path, exact=True).transform(table), fitted.transform(table))


def test_counts_stay_counts_and_zeros_stay_zeros(path):
    fitted = PathwayScorer(SETS, kernel="poisson").fit(counts(20))
    exact, blurred = fitted.reference_.learned, saved(fitted, path).reference_.learned
    assert (blurred["ordered"] % 1 == 0).all()
    assert blurred["ordered"].min() == 1
    assert (blurred["ordered"] == exact["ordered"])[exact["ordered"] > 100].mean() < 0.1
    assert_array_equal(blurred["n_zeros"], exact["n_zeros"])


@pytest.mark.parametrize(
    ("make", "n_samples", "options"),
    [
        (counts, 45, {"values": "log_cpm"}),
        (counts, 45, {"kernel": "poisson"}),
        (counts, 200, {"values": "log_cpm"}),
        (cells, 300, {"values": "log_cp10k"}),
    ],
)
def test_new_samples_gsva_scores_hardly_move(make, n_samples, options, path):
    fitted, new = PathwayScorer(SETS, **options).fit(make(n_samples)), make(30, seed=1)
    with warnings.catch_warnings(action="ignore"):
        moves = saved(fitted, path).transform(new) - fitted.transform(new)
    assert 0 < np.median(np.abs(moves)) < 0.015


@every_scorer
def test_every_method_scores_much_as_before(scorer, path):
    table = labelled(scorer.values())
    fitted, new = scorer.estimator().fit(table[:45]), table[45:]
    exact, blurred = fitted.transform(new), saved(fitted, path).transform(new)
    # A set of one gene has no GSVA score where that gene ranks in the very middle.
    assert_array_equal(np.isnan(blurred[:, 1:]), np.isnan(exact[:, 1:]))
    assert np.nanmedian(np.abs(blurred - exact)) < 0.1 * np.nanstd(exact)


def test_a_projection_places_much_as_before(path):
    table, classes = normal_table(100, 600), np.arange(100) % 2
    table.iloc[classes == 1] += 1
    fitted = AxisProjector(SETS, reference=0, test=1).fit(table[:40], classes[:40])
    exact, blurred = fitted.place(table[40:]), saved(fitted, path).place(table[40:])
    assert np.median(np.abs(blurred.alpha - exact.alpha)) < 0.03
    assert np.median(np.abs(blurred.beta_z - exact.beta_z)) < 0.15


KINDS = {
    "normal": lambda n, seed: normal_table(n, 2000, seed) + 8,
    "counts": counts,
    "floored": lambda n, seed: np.log2(counts(n, seed, level=2) + 0.5),
}


@pytest.mark.parametrize("n_samples", [5, 45, 300])
@pytest.mark.parametrize("method", ["gsva", "singscore"])
@pytest.mark.parametrize("kind", KINDS)
def test_blurred_ranges_leave_as_many_genes_outside(kind, method, n_samples, path):
    fitted, new = PathwayScorer(SETS, method).fit(KINDS[kind](n_samples, 0)), KINDS[kind](60, 1)
    with warnings.catch_warnings(action="ignore"):
        exact, blurred = (each.scores(new).samples for each in (fitted, saved(fitted, path)))
    assert blurred["share_outside"].mean() == pytest.approx(
        exact["share_outside"].mean(), rel=0.15, abs=0.01
    )
    with pytest.warns(UserWarning, match="other units"):
        assert PathwayScorer.load(path).scores(new * 100 + 50).samples["is_outside"].all()
