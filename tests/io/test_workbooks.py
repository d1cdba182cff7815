import datetime

import pytest

from setwise import read_expression

ROWS = [["gene", "a", "b"], ["TP53", 1.125, 20], [7157, 0.1, 300]]


def test_a_sheet_reads_as_text_does(workbook):
    table = read_expression(
        workbook(data=[["Table S1"], [], *([None, *row] for row in ROWS)], e=[])
    )
    assert table.to_dict("list") == {"TP53": [1.125, 20], "7157": [0.1, 300]}


def test_one_of_several_sheets_must_be_named(workbook):
    path = workbook(notes=[["About"]], data=ROWS)
    with pytest.raises(ValueError, match=r"several sheets \('notes', 'data'\).*book.xlsx#"):
        read_expression(path)
    with pytest.raises(ValueError, match="no such sheet"):
        read_expression(f"{path}#other")
    assert read_expression(f"{path}#data").shape == (2, 2)


def test_genes_turned_into_dates_are_named(workbook):
    with pytest.warns(UserWarning, match="2020-09-02"):
        read_expression(workbook(data=[*ROWS, [datetime.date(2020, 9, 2), 1, 2]]))


def test_an_error_names_the_row_of_the_sheet(workbook):
    with pytest.raises(ValueError, match="line 5, gene 'MYC', sample 'b': 'low'"):
        read_expression(workbook(data=[[], *ROWS, ["MYC", 1, "low"]]))


def test_text_named_like_a_workbook(saved):
    assert read_expression(saved("gene\ta\nTP53\t1\n", "counts.xls")).shape == (1, 1)
