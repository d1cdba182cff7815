import gzip
import zipfile

import h5py
import pytest

from setwise import read_expression, read_gene_lengths, read_gene_sets, read_samples
from setwise.engine import memory
from setwise.io import guards
from setwise.io.go import read_gaf, read_obo
from setwise.io.id_table import read_id_table

READERS = {
    "a.tsv": read_expression,
    "a.xlsx": read_expression,
    "a.mtx": read_expression,
    "a.h5": read_expression,
    "a.h5ad": read_expression,
    "a.rds": read_expression,
    "a.gmt": read_gene_sets,
    "a.json": read_gene_sets,
    "a.cls": read_samples,
    "ids.tsv": read_id_table,
    "a.gtf": read_gene_lengths,
    "a.obo": read_obo,
    "a.gaf": lambda path: read_gaf(path, "symbol", ()),
}
BOMB = gzip.compress((b" " * 999 + b"\n") * 3000)


@pytest.fixture
def small(monkeypatch):
    return lambda name, most: monkeypatch.setattr(guards, name, most)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("limit", "cause"), [("ANY_EXPANSION_UP_TO", "100 times its size"), ("MOST_BYTES", "bytes")]
)
def test_every_reader_stops_unpacking(saved, small, name, limit, cause):
    small("MOST_EXPANSION", 100)
    small(limit, 100_000)
    with pytest.raises(ValueError, match=f"{cause}, which is the limit"):
        READERS[name](saved(BOMB, f"{name}.gz"))


def test_packing_inside_a_file_counts_too(saved, small, tmp_path):
    small("MOST_EXPANSION", 100)
    small("ANY_EXPANSION_UP_TO", 100_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", gzip.decompress(BOMB))
    for path in (tmp_path / "a.xlsx", saved(BOMB, "a.rds")):
        with pytest.raises(ValueError, match="100 times its size"):
            read_expression(path)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MOST_LINES", "lines"), ("LONGEST_LINE", "characters in a line"), ("MOST_BYTES", "bytes")],
)
def test_limits_on_text(saved, small, limit, cause):
    small(limit, 2)
    with pytest.raises(ValueError, match=f"more than 2 {cause}"):
        read_expression(saved("gene\ta\nTP53\t1\nMYC\t2"))


def test_a_sheet_is_judged_by_its_corners(workbook, small):
    small("MOST_SHEET_CELLS", 99)
    with pytest.raises(ValueError, match="more than 99 cells"):
        read_expression(workbook(data=[["gene"], *[[]] * 8, [None] * 9 + [1]]))


def test_hdf5_is_judged_by_what_it_declares(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("matrix/barcodes", (10**10,), "S16", chunks=True)
    with pytest.raises(MemoryError, match="needs about"):
        read_expression(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file.create_dataset("X", (10**10, 5), "f4", chunks=True)
        file.create_group("obs"), file.create_group("var")
    with pytest.raises(ValueError, match="rows or columns, which is the limit"):
        read_expression(tmp_path / "a.h5ad")
