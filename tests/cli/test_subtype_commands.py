import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from cohorts import NAMES, SETS, study
from command_line import read_tsv, setwise
from numpy.testing import assert_allclose

from setwise import GeneSets, load_model, write_gmt
from setwise.cli.demo import DATA

VALUES, SAMPLES = study()
NEW = study(1)[0].iloc[:8]
LABELLED = "{0}/x.tsv --samples {0}/samples.tsv --label truth"
TRAINING = LABELLED + " --sets {0}/sets.gmt --submodels 2"


def write(values, path):
    values.T.rename_axis("gene").to_csv(path, sep="\t", na_rep="NA")
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write(VALUES, folder / "x.tsv")
    write(NEW, folder / "new.tsv")
    write(NEW.iloc[:, :4], folder / "few.tsv")
    SAMPLES[::-1].to_csv(folder / "samples.tsv", sep="\t")
    write_gmt(GeneSets(SETS), folder / "sets.gmt")
    assert setwise(f"train {TRAINING} -o {{0}}/model.json.gz".format(folder)).code == 0
    return folder


def predict(folder, arguments):
    return setwise(f"predict --model {folder}/model.json.gz {arguments}")


def printed(outcome):
    assert outcome.code == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out), sep="\t", index_col=0)


def test_discovered_labels_train_a_model_across_platforms(folder, tmp_path):
    is_first = SAMPLES["cohort"] == "A"
    first = write(VALUES[is_first].drop(columns="g2"), tmp_path / "a.tsv")
    inputs = f"{first} {write(VALUES[~is_first], tmp_path / 'b.tsv')} --sets {folder}/sets.gmt"
    names = " ".join(f"--name {levels}={name}" for levels, name in NAMES.items())
    found = setwise(
        f"subtypes {inputs} --samples {folder}/samples.tsv --cohort cohort {names} -o {tmp_path}/s"
    )
    assert "       30  II (high,low)\n" in found.out, found.err
    table = read_tsv(tmp_path / "s" / "subtypes.tsv")
    assert table["subtype"].tolist() == table["truth"].tolist() == SAMPLES["truth"].tolist()
    assert (tmp_path / "s" / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    labels = f"--samples {tmp_path}/s/subtypes.tsv --label subtype"
    trained = setwise(f"train {inputs} {labels} --submodels 1 -o {tmp_path}/m.json.gz")
    assert "trained on 12 genes in 120 samples (I: 30; II: 30; III: 30; IV: 30)" in trained.err


def test_predict_gives_the_librarys_calls(folder, tmp_path):
    expected = load_model(folder / "model.json.gz").calls(NEW)
    calls = printed(predict(folder, f"{folder}/new.tsv"))
    assert calls["call"].tolist() == SAMPLES["truth"][:8].tolist()
    assert_allclose(calls["probability"], expected["probability"])
    alone = write(2 ** NEW.iloc[[5], ::-1].rename(columns=str.upper), tmp_path / "one.tsv")
    assert predict(folder, f"{alone} --ignore-case -o {tmp_path}/calls.csv").code == 0
    assert_allclose(pd.read_csv(tmp_path / "calls.csv")["p_II"], expected["p_II"]["s5"])


def test_a_panel_with_versions_reads_ids_without(folder, tmp_path):
    ids = {gene: f"ENSG{number:011}" for number, gene in enumerate(VALUES)}
    versioned = write(VALUES.rename(columns=ids).add_suffix(".3"), tmp_path / "x.tsv")
    labels = f"--samples {folder}/samples.tsv --label truth"
    setwise(f"train {versioned} {labels} --submodels 1 -o {tmp_path}/model.json.gz")
    calls = printed(predict(tmp_path, write(NEW.rename(columns=ids), tmp_path / "new.tsv")))
    assert calls["share_missing"].tolist() == [0] * 8


def test_a_sample_without_a_call_keeps_its_row(folder, tmp_path):
    values = NEW.copy()
    values.iloc[2, :9] = np.nan
    outcome = predict(folder, path := write(values, tmp_path / "x.tsv"))
    assert printed(outcome)["call"].isna().tolist() == [row == 2 for row in range(8)]
    assert "warning: no call for 1 sample: 's2' has none because it has 3 of" in outcome.err
    assert printed(predict(folder, f"{path} --max-missing 0.8"))["call"].notna().all()


def test_explain(folder):
    outcome = predict(folder, f"{folder}/new.tsv --explain s1")
    expected = load_model(folder / "model.json.gz").explain(NEW.loc["s1"]).head(10)
    assert printed(outcome).index.tolist() == expected.index.tolist()
    assert_allclose(printed(outcome)["weight"], expected["weight"].round(2))
    assert printed(outcome)["favours"].iloc[0] == "II"
    assert printed(outcome)["finding"].str.contains("higher|ranks above").all()
    assert "s1 is called II" in outcome.err


def test_another_platform_is_pointed_out_and_localized(folder, tmp_path):
    model, local = tmp_path / "model.json.gz", tmp_path / "local.json.gz"
    setwise(f"train {TRAINING} --cohort cohort -o {model}".format(folder))
    other = study(1)[0][:40] + np.random.default_rng(0).normal(0, 4, VALUES.shape[1])
    path = write(other, tmp_path / "other.tsv")
    assert "another platform; `setwise localize`" in setwise(f"predict {path} --model {model}").err
    outcome = setwise(f"localize {model} {write(other[20:], tmp_path / 'own.tsv')} -o {local}")
    assert "localized on 20 of 20 samples" in outcome.err
    outcome = setwise(f"predict {path} --model {local} --report {tmp_path}/calls.html")
    expected = load_model(model).localize(other[20:]).calls(other)
    assert_allclose(printed(outcome)["probability"], expected["probability"])
    assert "another platform" not in outcome.err


def test_labels_are_text_and_unlabelled_samples_are_left_out(folder, tmp_path):
    labels = pd.Series(np.arange(120) % 2, SAMPLES.index, name="kind").iloc[2:]
    labels.reindex(SAMPLES.index).to_csv(tmp_path / "labels.csv")
    outcome = setwise(
        f"train {folder}/x.tsv --samples {tmp_path}/labels.csv --label kind --max-genes 6 "
        f"--submodels 1 --seed 4 --impute none -o {tmp_path}/m.json.gz"
    )
    assert "for lack of a label: 2 samples" in outcome.err
    model = load_model(tmp_path / "m.json.gz")
    assert model.classes_.tolist() == ["0", "1"]
    assert (len(model.panel_), model.random_state, model.impute) == (6, 4, "none")


def test_a_mistyped_label_is_pointed_out(folder, tmp_path):
    SAMPLES["truth"].mask(SAMPLES.index == "s1", "ii.").to_csv(tmp_path / "labels.csv")
    labels = f"--samples {tmp_path}/labels.csv --label truth"
    outcome = setwise(f"train {folder}/x.tsv {labels} --submodels 1 -o {tmp_path}/m.json.gz")
    assert "look alike, but count as distinct: 'II', 'ii.'" in outcome.err
    assert "too few to learn 'ii.'" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "n_samples", "has_one_model"),
    [
        (TRAINING, 36, True),
        (TRAINING + " --leave-cohorts-out", 120, False),
        (TRAINING + " --leave-cohorts-out --local 10", 120, False),
        (LABELLED + " --model {0}/model.json.gz --where cohort B", 40, True),
    ],
)
def test_evaluate(folder, tmp_path, arguments, n_samples, has_one_model):
    outcome = setwise(f"evaluate {arguments} --cohort cohort -o {tmp_path}".format(folder))
    assert outcome.out.startswith(f"{n_samples} samples called by"), outcome.err
    calls = read_tsv(tmp_path / "calls.tsv")
    accuracy = (calls["call"] == SAMPLES["truth"][calls.index]).mean()
    assert accuracy > 0.8
    assert_allclose(read_tsv(tmp_path / "metrics.tsv").loc["accuracy", "estimate"], accuracy)
    assert read_tsv(tmp_path / "by-cohort.tsv")["n_samples"].sum() == n_samples
    files = json.loads((tmp_path / "run.json").read_text())["files"]
    assert {"confusion.png", "roc.png", "calibration.png"} < set(files)
    assert ("missing-genes.png" in files) == has_one_model


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train {0}/x.tsv --label truth -o {1}", "give one with --samples"),
        (f"train {LABELLED}x -o {{1}}", "no column 'truthx'"),
        (f"train {LABELLED} --label sample_id -o {{1}}", "120 values in 120 samples"),
        (f"train {TRAINING} --max-genes 5 -o {{1}}", "--max-genes applies without --sets"),
        (f"train {TRAINING} --where cohort Z -o {{1}}", "'cohort' has no level 'Z'"),
        (f"train {TRAINING} --where truth I -o {{1}}", "needs two classes"),
        (f"train {TRAINING} -o {{0}}/x.tsv", "it is an input"),
        (f"train {TRAINING} -o -", "a model needs a file"),
        ("predict {0}/new.tsv --model {0}/x.tsv", "no setwise subtype classifier"),
        ("predict {0}/new.tsv --model {0}/model.json.gz --explain z", "no sample 'z'"),
        ("predict {0}/few.tsv --model {0}/model.json.gz -o {1}", "no sample can be called"),
        ("predict {0}/new.tsv --model {0}/model.json.gz -o {0}/new.tsv", "it is an input"),
        (f"evaluate {TRAINING} --leave-cohorts-out -o {{1}}", "needs --cohort"),
        ("localize {0}/model.json.gz {0}/new.tsv -o {1}", "name them with --cohort"),
        ("localize {0}/model.json.gz {0}/new.tsv -o {0}/model.json.gz", "it is an input"),
        (f"evaluate {TRAINING} --local 10 -o {{1}}", "needs --model or"),
        (f"evaluate {TRAINING} --model m -o {{1}}", "trained already"),
        ("subtypes {0}/x.tsv --sets {0}/sets.gmt --name PAD -o {1}", "LEVELS=NAME"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(folder, tmp_path, command, message):
    assert message in setwise(command.format(folder, tmp_path / "out")).error
    assert not list(tmp_path.iterdir())


def test_the_demo_calls_held_back_patients_and_prints_commands_that_repeat_it(tmp_path):
    outcome = setwise(f"demo subtypes -o '{tmp_path}/my demo'")
    commands, findings = outcome.out.split("\n\n", 1)
    assert findings.startswith("37 samples called")
    calls = read_tsv(tmp_path / "my demo" / "evaluation" / "calls.tsv")
    assert (read_tsv(DATA / "leukemia-samples.tsv")["split"][calls.index] == "valid").all()
    assert (calls["call"] == calls["truth"]).mean() > 0.8

    pairs = (path := tmp_path / "my demo" / "pairs.tsv").read_bytes()
    path.unlink()
    lines = commands.replace("\\\n", "").replace("$data", str(DATA))
    lines = lines.replace("$out", f"{tmp_path}/my demo").splitlines()[2:]
    # Training takes most of the time, so it is repeated with one submodel, after the others.
    outcomes = [setwise(shlex.join(shlex.split(line)[1:])) for line in lines[1:]]
    assert (outcomes[1].out, path.read_bytes()) == (findings, pairs)
    assert "in 91 samples" in setwise(f"{lines[0].removeprefix('setwise')} --submodels 1").err
