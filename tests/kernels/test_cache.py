import os
import subprocess
import sys

import numba
import pytest
from command_line import INPUTS
from numba.core.caching import IndexDataCacheFile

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
