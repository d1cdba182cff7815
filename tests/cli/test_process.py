"""What only a real process shows, and the demo."""

import os
import pty
import shlex
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import numba
import pytest
from command_line import INPUTS, read_tsv, setwise

from setwise.cli.demo import DATA
from setwise.cli.display import showing_messages
from setwise.kernels.cache import QUICK_LOADING

PROGRAM = [sys.executable, "-m", "setwise"]
CLEAN = ["score", "clean.tsv", "--sets", "clean.gmt"]


def run(*words, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.run(words, cwd=INPUTS, text=True, timeout=300, **streams)


def heavy_imports(arguments, heavy=("anndata", "matplotlib", "sklearn", "xgboost")):
    done = run(sys.executable, "-X", "importtime", *PROGRAM[1:], *shlex.split(arguments))
    assert done.returncode == 0, done.stderr
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    return imported & set(heavy)


def test_a_reference_and_a_report_need_no_slow_import(tmp_path):
    assert setwise(f"{' '.join(CLEAN)} --save-reference {tmp_path}/r.json.gz").code == 0
    scoring = f"score clean.tsv --reference {tmp_path}/r.json.gz --report {tmp_path}/r.html"
    assert not heavy_imports(scoring)


@pytest.mark.skipif(numba.version_info.short not in QUICK_LOADING, reason="another numba")
def test_cached_kernels_need_no_compiler():
    assert setwise(" ".join(CLEAN)).code == 0
    assert not heavy_imports(" ".join(CLEAN), ["scipy.linalg", "numba.np.arraymath"])


def test_calling_needs_no_slow_import(tmp_path):
    expression, model = f"'{DATA}/leukemia-expression.tsv.gz'", tmp_path / "model.json.gz"
    labels = f"--samples '{DATA}/leukemia-samples.tsv' --label molecular"
    assert setwise(f"train {expression} {labels} --submodels 1 --max-genes 8 -o {model}").code == 0
    assert not heavy_imports(f"predict {expression} --model {model}")


def test_help_imports_nothing_heavy():
    done = run(sys.executable, "-X", "importtime", *PROGRAM[1:], "score", "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--sets" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "rich"}


def test_standard_input_is_read_and_no_bar_is_drawn_in_a_pipe():
    done = run(*PROGRAM, "score", "-", *CLEAN[2:], input=(INPUTS / "clean.tsv").read_text())
    assert (done.returncode, done.stdout, done.stderr) == setwise(" ".join(CLEAN))


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = run(*PROGRAM, *CLEAN, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, setwise(" ".join(CLEAN)).err)


def test_a_terminal_gets_a_bar_and_the_result_does_not():
    screen, terminal = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": terminal}
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([*PROGRAM, *CLEAN], cwd=INPUTS, env=environment, **streams) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert process.stdout.read().decode() == setwise(" ".join(CLEAN)).out
    assert b"Scoring" in shown


def test_the_demo_finds_the_drug_and_prints_a_command_that_repeats_it(tmp_path):
    outcome = setwise(f"demo -o '{tmp_path}/my demo'")
    scores = read_tsv(path := tmp_path / "my demo" / "scores.tsv")
    assert len(scores) == 50
    treatment = read_tsv(DATA / "airway-samples.tsv")["treatment"]
    # Glucocorticoids start the making of fat cells.
    means = scores.loc["HALLMARK_ADIPOGENESIS"].groupby(treatment).mean()
    assert means["dexamethasone"] > means["untreated"]

    commands, findings = outcome.out.split("\n\n", 1)
    assert findings.startswith("treatment: dexamethasone minus untreated: ")
    assert (path.parent / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    alpha = read_tsv(alpha_path := path.parent / "projection" / "alpha.tsv")
    assert len(alpha) > 10
    alpha_path.unlink()
    path.unlink()
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run("sh", "-c", commands, env={**os.environ, "PATH": search_path})
    assert read_tsv(path).equals(scores)
    assert read_tsv(alpha_path).equals(alpha)


def test_the_demo_data_is_small():
    assert sum(file.stat().st_size for file in DATA.iterdir()) < 1_000_000


def test_a_librarys_deprecations_are_not_shown(capsys):
    with showing_messages():
        warnings.simplefilter("always")
        warnings.warn("for programmers", DeprecationWarning, stacklevel=1)
        warnings.warn("for users", stacklevel=1)
    assert capsys.readouterr().err == "warning: for users\n"
