import bz2
import gzip
import lzma
from compression import zstd

import pytest

from setwise.io.tables.table import read_table

HEADER = ["sample_id", "cell line", "dose"]
ROWS = ["0012\tNA\t1", "b\tMüller, 细胞\t2"]


@pytest.mark.parametrize(
    "text",
    [
        "sample_id\tcell line\tdose\n0012\tNA\t1\nb\tMüller, 细胞\t2",
        '\ufeffsample_id,cell line,dose\r\n0012,NA,1\r\nb,"Müller, 细胞",2\r\n',
        "sep=;\rsample_id;cell line;dose\r0012;NA;1\rb;Müller, 细胞;2\r",
        '"sample_id"  "cell line" "dose"\n "0012" NA 1\nb "Müller, 细胞"   2 \n',
        "# made today\nsample_id|cell line|dose\n0012|NA|1\n# checked\nb|Müller, 细胞|2\n",
        ';Samples;;;\n;;;;\n;sample_id;cell line;dose;\n;0012;NA;1;\n\n;b;"Müller, 细胞";2;\n',
        "#sample_id\tcell line\tdose\n0012\tNA\t1\nb\tMüller, 细胞\t2\nDoses are in mg\n",
        "sample_id\tcell line\tdose\n-\t-\t-\n0012\tNA\t1\t\t\nb\tMüller, 细胞\t2\n",
    ],
)
def test_every_way_of_saving_gives_the_same_text_cells(tmp_path, text):
    (path := tmp_path / "samples").write_bytes(text.encode())
    table = read_table(path)
    assert (table.header, list(table.rows)) == (HEADER, ROWS)


@pytest.mark.parametrize(
    ("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma), (".zst", zstd)]
)
def test_compressed_files_are_read_and_cut_ones_refused(tmp_path, suffix, module):
    packed = module.compress("\n".join(["\t".join(HEADER), *ROWS]).encode())
    (path := tmp_path / f"samples.tsv{suffix}").write_bytes(packed)
    assert list(read_table(path).rows) == ROWS
    path.write_bytes(packed[:-12])
    with pytest.raises(ValueError, match="damaged or cut short"):
        read_table(path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tsv", b"\n\n", "it is empty"),
        ("a.tsv", b"gene\nA\nB\n", "only one column"),
        (
            "a.tsv",
            b"gene\ta\tb\nA\t1\t2\nB\t1",
            "line 3 has 2 cells, but the header on line 1 has 3",
        ),
        ("a.tsv", b"gene\ta\nA\t1\nB\t1\t2\n", "line 3 has 3 cells"),
        ("a.tsv", b"gene\ta\nA\t1\t2\nB\t1\t2\n", "line 2 has 3 cells"),
        ("a.csv", b'gene,a\n"A,1\nB,2\n', "line 2 opens a quote"),
        ("a.tsv", bytes(range(1, 256)), "not UTF-8"),
        ("a.tsv", "gene\ta\nA\t1\n".encode("utf-16-le"), "not UTF-8"),
        ("a.xlsx", b"PK", "not a workbook"),
        ("a.h5ad", b"", "an HDF5 file"),
        ("a.rds", b"", "an R data file"),
        ("matrix.mtx.gz", b"", "Matrix Market"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, cause):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read_table(path)
