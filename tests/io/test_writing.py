import numpy as np
import pandas as pd
import pytest

from setwise.io.atomic import write_atomically
from setwise.io.results import tsv_lines


def test_formulas_become_text_and_other_names_stay():
    names = ["ctl-1", "-1", "-", "=1+1", "@x", "+dex", "-dex", "a\tb"]
    table = pd.DataFrame([[0.1, np.nan, -np.inf, 0, 1, 2, 3, 4]], ["=SUM(A1)"], names)
    assert b"".join(tsv_lines(table.rename_axis("gene_set"))).decode().splitlines() == [
        "gene_set\tctl-1\t-1\t-\t'=1+1\t'@x\t'+dex\t'-dex\t\"a\tb\"",
        "'=SUM(A1)\t0.1\tNA\t-inf\t0.0\t1.0\t2.0\t3.0\t4.0",
    ]


def test_an_interrupted_write_leaves_every_earlier_file_as_it_was(tmp_path):
    def interrupted():
        yield b"half"
        raise KeyboardInterrupt

    (first := tmp_path / "first").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_atomically({first: [b"new"], tmp_path / "second": interrupted()})
    assert list(tmp_path.iterdir()) == [first]
    assert first.read_text() == "earlier"


def test_a_link_and_a_file_mode_survive(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_atomically({link: [b"new"]})
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
