import resource

import psutil
import pytest
from cells import SETS, simulated_cells

import setwise
from setwise.engine import memory

CELLS = simulated_cells()


@pytest.mark.parametrize(
    "job",
    [
        lambda: setwise.gsva(CELLS, SETS, gene_ids="symbol", kernel="poisson"),
        lambda: setwise.plage(CELLS, SETS, gene_ids="symbol", values="as_is"),
        lambda: setwise.project(CELLS, SETS, "donor", reference="d0", test="d1", gene_ids="symbol"),
        lambda: setwise.log_cpm(CELLS),
        lambda: setwise.Cube.from_cells(CELLS, sample="depth"),
    ],
)
def test_a_job_that_cannot_fit_is_refused_before_it_starts(job, monkeypatch):
    assert memory.available_memory() > 0
    monkeypatch.setattr(memory, "_WORTH_ASKING", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 300_000)
    with pytest.raises(MemoryError, match="GB are free"):
        job()
    result = setwise.combined_z_scores(CELLS, SETS, gene_ids="symbol", values="as_is")
    assert result.scores.shape == (900, 19)


@pytest.mark.parametrize(
    ("own", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("5:cpu:/\n4:memory:/slurm/job/step\n0::/", "memory/slurm/job/memory.limit_in_bytes"),
        # A container sees its own group as the root.
        ("4:memory:/docker/abc", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_control_groups_limit_counts(own, file, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"{own}\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"{psutil.Process().memory_info().rss + 10**8}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_ALL_GROUPS", tmp_path)
    assert memory.available_memory() == pytest.approx(10**8, rel=0.2)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux enforces these")
@pytest.mark.parametrize(
    ("kind", "used"), [(resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")]
)
def test_ulimit_counts(kind, used):
    limits = resource.getrlimit(kind)
    resource.setrlimit(kind, (getattr(psutil.Process().memory_info(), used) + 10**9, limits[1]))
    try:
        assert 0 < memory.available_memory() < 1.1e9
    finally:
        resource.setrlimit(kind, limits)
