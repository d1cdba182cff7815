"""Follow-up as users bring it, from Python and the shell, and what is shown of it."""

import json

import numpy as np
import pandas as pd
import pytest
from command_line import read_tsv
from command_line import setwise as run
from numpy.testing import assert_allclose

import setwise

N = 90
_RNG = np.random.default_rng(0)
IDS = [f"p{number}" for number in range(N)]
ODD = "</script><img src=x> $\\no{$"
SCORES = pd.DataFrame(_RNG.normal(size=(N, 3)), IDS, ["harmful", ODD, "noise"])
DEAD = _RNG.random(N) < 0.7
PATIENTS = pd.DataFrame(
    {
        "sample_id": IDS,
        "months": _RNG.exponential(30 * np.exp(-SCORES["harmful"])).round(1),
        "status": DEAD.astype(int),
        "age at entry": _RNG.integers(40, 80, N),
        "call": np.where(SCORES["harmful"] > 0, "hot", ODD),
        "site": _RNG.choice(["A", "B"], N),
    }
)


def fitted(scores=SCORES, changed=None, **options):
    options = {"time": "months", "event": "status", **options}
    return setwise.survival(scores, PATIENTS.assign(**(changed or {})), **options)


def first_as(name, *values):
    return {name: [*values, *PATIENTS[name][len(values) :]]}


def test_a_planted_set_is_found_whatever_the_order_of_rows():
    found = setwise.survival(SCORES, PATIENTS[::-1], time="months", event="status")
    assert found.table.equals(fitted().table)
    assert found.table.index[0] == "harmful"
    assert found.table["low"].iloc[0] < np.e < found.table["high"].iloc[0]
    assert found.findings()[0].endswith("1 with a higher risk, 0 with a lower")


@pytest.mark.parametrize(
    "event, censored",
    [
        (True, False),
        (1.0, 0.0),
        ("TRUE", "FALSE"),
        ("Dead", "Alive"),
        ("yes", "no"),
        ("1:DECEASED", "0:LIVING"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("Recurred/Progressed", "DiseaseFree"),
        ("relapse", "no relapse"),
    ],
)
def test_usual_codings_are_read_and_stated(event, censored):
    found = fitted(changed={"status": np.where(DEAD, event, censored)})
    assert found.table.equals(fitted().table)
    assert f"{str(event).removesuffix('.0')!r} means an event" in found.notes[0]


@pytest.mark.parametrize(
    "name, column, value",
    [
        ("status", 1 + DEAD, 2),
        ("status", 2.0 - DEAD, "1"),
        ("status", DEAD * (1 + np.arange(N) % 2), [1, 2]),
        ("status", np.where(DEAD, "DOD", "NED"), "dod"),
        ("censored", ~DEAD, False),
        ("CNSR", 1 - DEAD, 0),
        ("is_alive", np.where(DEAD, "no", "yes"), "no"),
    ],
)
def test_an_ambiguous_coding_is_refused_until_it_is_settled(name, column, value):
    with pytest.raises(ValueError, match=r"does not tell.*--event-value \(event_value=\)"):
        fitted(changed={name: column}, event=name)
    assert fitted(changed={name: column}, event=name, event_value=value).table.equals(
        fitted().table
    )


def test_gaps_and_negative_times_are_left_out_and_named():
    changed = first_as("months", "[Not Available]", -3, None) | first_as("status", 1, 1, 1, "'--")
    changed |= first_as("age at entry", 50, 50, 50, 50, "[Not Available]")
    found = fitted(changed=changed, covariates="age at entry")
    assert found.table.equals(fitted(SCORES[5:], covariates=["age at entry"]).table)
    assert dict(found.left_out_samples.to_numpy().tolist()) == {
        "p0": "no value for months",
        "p1": "a negative time in months",
        "p2": "no value for months",
        "p3": "no value for status",
        "p4": "no value for age at entry",
    }
    assert "samples left out: 'p1' (a negative time in months)" in found.notes


@pytest.mark.parametrize(
    "options, message",
    [
        ({"changed": first_as("months", ">60")}, "plain numbers.*'>60'"),
        ({"changed": {"months": pd.Timestamp("2020-01-01")}}, "plain numbers"),
        ({"changed": {"months": np.where(DEAD, 5, np.nan)}}, "no censored sample has a time"),
        ({"changed": {"months": -PATIENTS["months"]}}, "most times"),
        ({"changed": {"status": "Alive"}}, "no sample has an event"),
        ({"changed": {"status": 1 + DEAD}, "where": {"status": 1}}, "does not tell"),
        ({"event_value": "dead"}, "names 'dead', but 'status' holds '0', '1'"),
        ({"covariates": "log(months)"}, "no other role"),
        ({"covariates": "(1|site)"}, "--strata"),
        ({"covariates": "site", "strata": "site"}, "does not vary"),
        ({"strata": "sample_id"}, "90 strata"),
        ({"subtype": "age at entry"}, "2 to 14 groups"),
        ({"scores": None}, "name a --subtype"),
        ({"scores": SCORES.assign(noise=np.inf)}, "infinite"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(**options)


@pytest.mark.parametrize("n_events, caution", [(4, r"\(too few events\)"), (8, "at most 8 events")])
def test_few_events_are_said(n_events, caution):
    with pytest.warns(UserWarning, match=caution):
        found = fitted(changed={"status": np.arange(N) < n_events})
    assert found.table["p_value"].count() == (3 if n_events == 8 else 0)


@pytest.mark.parametrize("level", ["a", "z"])
def test_a_level_without_events_is_said_and_costs_no_set(level):
    is_rare = ~DEAD & (np.arange(N) < 20)
    changed = {"site": np.where(is_rare, level, PATIENTS["site"].replace({"A": "m", "B": "n"}))}
    with pytest.warns(UserWarning, match="site.* does not converge"):
        found = fitted(changed=changed, covariates="site")
    # In the limit those samples carry no weight.
    tables = found.table, fitted(SCORES[~is_rare], covariates="site").table
    assert_allclose(*(table["p_value"] for table in tables), rtol=1e-6)


def test_times_that_mostly_the_censored_lack_bring_a_warning():
    months = PATIENTS["months"].to_numpy().copy()
    months[np.flatnonzero(~DEAD)[:10]] = np.nan
    with pytest.warns(UserWarning, match=f"10 of {(~DEAD).sum()} censored samples but 0 of"):
        fitted(changed={"months": months})


def test_a_layout_names_the_ids():
    table, outcome = (
        PATIENTS.rename(columns={"sample_id": "who"}),
        {"time": "months", "event": "status"},
    )
    layout = setwise.Layout(sample_id_column="who", genes_in="rows")
    assert setwise.survival(SCORES.T, table, layout=layout, **outcome).table.equals(fitted().table)
    found = setwise.survival(None, table, subtype="call", layout=layout, **outcome)
    assert found.log_rank == fitted(subtype="call").log_rank


def test_groups_that_are_the_strata_get_no_p_value():
    found = fitted(None, subtype="site", strata="site")
    assert np.isnan(found.log_rank.p_value) and "cannot be compared" in found.findings()[0]


def test_the_command_gives_pythons_answers(tmp_path):
    SCORES.T.to_csv(tmp_path / "scores.tsv", sep="\t", index_label="gene_set")
    follow_up = PATIENTS.drop(columns="call").assign(status=np.where(DEAD, "Dead", "Alive"))
    follow_up.to_csv(tmp_path / "follow-up.csv", index=False)
    PATIENTS[["sample_id", "call"]][::-1].to_csv(tmp_path / "calls.tsv", sep="\t", index=False)
    common = (
        f"--samples {tmp_path}/follow-up.csv --samples {tmp_path}/calls.tsv --time months "
        f"--event status --strata site --subtype call -o {tmp_path}/out --report {tmp_path}/r.html"
    )
    outcome = run(f"survival {tmp_path}/scores.tsv --covariates 'age at entry' {common}")
    found = fitted(covariates="age at entry", strata="site", subtype="call")
    assert outcome.code == 0 and "'Dead' means an event" in outcome.err
    assert set(found.findings()) < set(outcome.out.splitlines())
    numbers = found.table.select_dtypes("number")
    assert_allclose(read_tsv(tmp_path / "out/hazard-ratios.tsv")[numbers.columns], numbers, 1e-12)
    page = (tmp_path / "r.html").read_text()
    assert "harmful: a higher risk with a higher score" in page and "<img src=x>" not in page
    assert "an event was status = Dead" in page and "stratified by site" in page

    assert run(f"survival {common}").code == 0
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["results"][0]["log_rank"] == found.log_rank._asdict()
    assert record["files"] == ["by-subtype.tsv", "curves.tsv", "curves.png"]


def test_a_page_shows_the_scores_of_the_samples_used(tmp_path):
    scores = setwise.combined_z_scores(SCORES, {"B": ["noise"], "A": ["harmful"]})
    setwise.write_report(tmp_path / "r.html", fitted(scores, first_as("months", None)))
    page = (tmp_path / "r.html").read_text()
    (view,) = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    assert view["samples"]["ids"] == IDS[1:] and "age at entry" not in page
    assert_allclose(view["details"]["layers"]["Score"][0], scores.to_frame()["A"][1:], rtol=1e-3)


@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({"months": ["1.668", *["62"] * (N - 1)]}, {}, "decimals or thousands"),
        ({"months": 20040101 + np.arange(N) % 28}, {}, "holds dates"),
        ({"in_remission": np.where(DEAD, "no", "yes")}, {"event": "in_remission"}, "does not tell"),
        (
            {
                "PATIENT_ID": ["p1", *IDS[1:]],
                **first_as("months", 5, 5),
                **first_as("status", 1, 1),
            },
            {},
            "several samples of 'p1'",
        ),
    ],
)
def test_follow_up_that_would_mislead_is_refused(changed, options, message):
    with pytest.raises(ValueError, match=message):
        fitted(changed=changed, **options)


def test_columns_are_taken_as_clinical_tables_name_them():
    changed = {"Diagnosis Age": PATIENTS["age at entry"], "case": np.arange(N) % 2}
    found = fitted(changed=changed, covariates="Diagnosis Age")
    assert found.table.equals(fitted(covariates="age at entry").table)
    with pytest.warns(UserWarning, match="strata that look alike"):
        fitted(changed=first_as("site", "a", "a"), strata="site")


def test_an_id_column_is_named_for_the_tables_that_have_it():
    follow_up = PATIENTS.drop(columns="call").rename(columns={"sample_id": "SAMPLE"})
    options = {"time": "months", "event": "status", "subtype": "call"}
    tables, layout = [follow_up, PATIENTS[["sample_id", "call"]]], {"sample_id_column": "SAMPLE"}
    found = setwise.survival(None, tables, layout=setwise.Layout(**layout), **options)
    assert found.log_rank.p_value == fitted(None, subtype="call").log_rank.p_value
