import pytest
from command_line import read_tsv, setwise
from compared import SAMPLES, SETS, log_values

from setwise import write_gmt


@pytest.mark.parametrize(("flags", "n_drawn"), [("", 3), ("--details 1", 1), ("--details 0", 0)])
def test_the_best_themes_genes_are_drawn(tmp_path, flags, n_drawn):
    log_values().T.rename_axis("gene").to_csv(tmp_path / "values.csv")
    SAMPLES.to_csv(tmp_path / "samples.csv")
    write_gmt(SETS, tmp_path / "sets.gmt")
    outcome = setwise(
        f"compare {tmp_path}/values.csv --sets {tmp_path}/sets.gmt --samples "
        f"{tmp_path}/samples.csv --contrast arm drug placebo -o {tmp_path}/out {flags}"
    )
    assert outcome.code == 0
    best = read_tsv(tmp_path / "out/tests.tsv")["theme"].unique()[:n_drawn]
    drawn = {path.name for path in tmp_path.glob("out/sets/*")}
    assert drawn == {f"{name}.genes.png" for name in best}
    assert (tmp_path / "out/dotplot.png").read_bytes().startswith(b"\x89PNG")
