import io
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from python_calamine import CalamineWorkbook

from setwise import read_annotated_expression
from setwise.io.atomic import write_atomically
from setwise.io.results import (
    check_matrix_name,
    check_table_name,
    matrix_content,
    table_content,
)

names = st.text("aZ1é基 =+-@\"',;<&%", min_size=1, max_size=5).map(str.strip).filter(bool)
numbers = st.floats(allow_infinity=False)
MIXED = pd.DataFrame(
    {
        "name": ["=1+1", "a,b", None],
        "n": [1, 2, 2**40],
        "p": [0.1 + 0.2, np.nan, -np.inf],
        "k": pd.array([1, None, 3], "Int64"),
        "ok": [True, False, True],
    },
    index=[7, 8, 9],
)


def cells_of(path):
    book = CalamineWorkbook.from_path(str(path))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@st.composite
def matrices(draw):
    rows, columns = (draw(st.lists(names, min_size=1, max_size=4, unique=True)) for _ in "rc")
    values = draw(arrays(np.float64, (len(rows), len(columns)), elements=numbers))
    return pd.DataFrame(values, pd.Index(rows, name="gene_set"), columns)


@pytest.mark.parametrize("suffix", ["tsv", "csv", "csv.gz", "xlsx", "gct", "gct.xz", "tsv.zst"])
@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(table=matrices())
def test_a_matrix_reads_back_to_the_last_bit(tmp_path_factory, suffix, table):
    path = tmp_path_factory.getbasetemp() / f"scores.{suffix}"
    write_atomically({path: matrix_content(path, table)})
    read = read_annotated_expression(path)
    assert (read.gene_ids, read.sample_ids) == (list(table.index), list(table.columns))
    np.testing.assert_array_equal(read.matrix.T, table.to_numpy())


def test_gct_holds_descriptions():
    table = pd.DataFrame([[1.5], [np.nan]], ["a", "b"], ["s"])
    assert b"".join(matrix_content("x.gct", table, {"a": "heat\tshock"})).decode() == (
        "#1.2\n2\t1\nName\tDescription\ts\na\theat shock\t1.5\nb\tna\tNA\n"
    )
    with pytest.raises(ValueError, match="no tab"):
        matrix_content("x.gct", table.rename(index={"a": "a\tb"}))


def test_names_in_a_workbook_are_text(tmp_path):
    ids = ["=1+1", "2-Sep", "007", " a\x01_x0041_<"]
    table = pd.DataFrame([[1.5]] * 4, pd.Index(ids, name="set"), ["1e5"])
    write_atomically({(path := tmp_path / "x.xlsx"): matrix_content(path, table)})
    assert cells_of(path) == [["set", "1e5"], *([id_, 1.5] for id_ in ids)]
    with zipfile.ZipFile(path) as archive:
        parts = [ElementTree.fromstring(archive.read(name)) for name in archive.namelist()]
    assert not any(part.findall(".//{*}f") for part in parts)


def test_a_mixed_table(tmp_path):
    assert b"".join(table_content("x.csv", MIXED)).decode().splitlines() == [
        "name,n,p,k,ok",
        "'=1+1,1,0.30000000000000004,1,True",
        '"a,b",2,NA,NA,False',
        "NA,1099511627776,-inf,3,True",
    ]
    assert pd.read_csv(io.BytesIO(b"".join(table_content("x", MIXED))), sep="\t").shape == (3, 5)
    assert list(table_content("x.tsv", MIXED[:0])) == [b"name\tn\tp\tk\tok\n"]
    write_atomically({(path := tmp_path / "x.xlsx"): table_content(path, MIXED)})
    assert cells_of(path)[1:] == [
        ["=1+1", 1, 0.1 + 0.2, 1, "True"],
        ["a,b", 2, "", "", "False"],
        ["", 2**40, "-inf", 3, "True"],
    ]


@pytest.mark.parametrize("shape", [(1, 16_384), (1_048_576, 1)])
def test_more_than_excel_holds_is_refused(shape):
    with pytest.raises(ValueError, match="Excel holds 1,048,576 rows and 16,384 columns"):
        matrix_content("x.xlsx", pd.DataFrame(np.zeros(shape)))


def test_a_text_too_long_for_excel_leaves_no_file(tmp_path):
    path = tmp_path / "x.xlsx"
    with pytest.raises(ValueError, match="32,767 characters"):
        write_atomically({path: table_content(path, pd.DataFrame({"genes": ["a" * 32_768]}))})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["x.parquet", "x.XLS", "x.rds", "x.xlsx.gz", "x.json.gz"])
def test_a_name_that_promises_another_format_is_refused(name):
    for check in (check_matrix_name, check_table_name):
        with pytest.raises(ValueError, match="cannot write"):
            check(name)
