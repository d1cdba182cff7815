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
