import os
import subprocess
import sys

import numba
import pytest
from command_line import INPUTS
from numba.core.caching import FunctionCache, IndexDataCacheFile

from setwise.kernels.jit import kernel


def halved(number):
    return number / 2


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel(halved)(3) == 1.5
    return tmp_path


def was_cached(number):
    compiled = kernel(halved)
    assert compiled(number) == number / 2
    return bool(compiled.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:300] + bytes(200) + whole[500:],
    ],
)
def test_a_damaged_cache_is_compiled_again_and_mended(cache, suffix, damage):
    assert was_cached(3)
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert not was_cached(3)
    assert was_cached(3)


def test_a_cache_that_cannot_be_written_is_left_alone(cache, monkeypatch):
    (index,) = cache.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert not was_cached(3)

    def full(*_):
        raise OSError("No space left on device")

    # The new index then points at the code for integers.
    index.rmdir()
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert not was_cached(2.5)
    assert not was_cached(2.5)


def test_an_unknown_numba_loads_in_its_own_way(cache, monkeypatch):
    monkeypatch.setattr(numba, "version_info", numba.version_info._replace(short=(99, 0)))
    assert was_cached(3)
    monkeypatch.setattr(FunctionCache, "load_overload", lambda *_: None)
    assert not was_cached(3)


def test_a_new_process_has_the_symbols_that_cached_code_needs(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import numpy as np\n"
        "from setwise.kernels.jit import kernel\n"
        "@kernel\n"
        "def work(text):\n"
        "    return hash(text), np.exp(np.zeros(3)).sum()\n"
        "print(work('TP53') == (hash('TP53'), 3), len(work.stats.cache_hits))\n"
    )
    printed = [subprocess.check_output([sys.executable, script], text=True) for _ in range(2)]
    assert printed == ["True 0\n", "True 1\n"]


def test_a_switched_off_compiler_gets_one_line():
    done = subprocess.run(
        [sys.executable, "-m", "setwise", "score", "clean.tsv", "--sets", "clean.gmt"],
        cwd=INPUTS,
        env={**os.environ, "NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr == "error: setwise runs only compiled: unset NUMBA_DISABLE_JIT\n"
