"""The ways in which people, spreadsheets and macOS save the same table."""

import unicodedata

import pytest

from setwise import read_expression, read_gene_sets, read_samples
from setwise.projection.differential import read_differential


def test_an_accent_is_the_same_however_it_is_stored(saved, workbook):
    apart = unicodedata.normalize("NFD", "Zoë")
    assert list(read_expression(saved("A\t1\nB\t2\n", f"{apart}.txt")).index) == ["Zoë"]
    assert list(read_gene_sets(saved(f"set,gene\n{apart},A\nZoë,B\n"))) == ["Zoë"]
    table = read_samples(workbook(s=[["sample", "group"], [apart, "x"]]))
    assert table["sample_id"].tolist() == ["Zoë"]


def test_a_quoted_cell_may_hold_line_breaks(saved):
    table = read_samples(saved('sample,remark,age\na,"low\n""RIN""\nagain",3\nb,,4\nc,,5\n'))
    assert table["remark"].dropna().tolist() == ['low "RIN" again']
    assert table["age"].tolist() == [3, 4, 5]


def test_two_stray_quotes_do_not_swallow_a_row(saved):
    with pytest.raises(ValueError, match="line 2 opens a quote"):
        read_expression(saved('gene,a\n"A,1\n"B,2\nC,3\nD,4\n'))


def test_a_code_fence_is_passed_over(saved):
    assert read_expression(saved("```csv\ngene,a\nTP53,1\n```\n")).shape == (1, 1)


@pytest.mark.parametrize("slip", ["Control", "control."])
def test_names_that_nearly_agree_get_a_warning(saved, slip):
    with pytest.warns(UserWarning, match=f"'control', '{slip}', which are kept apart"):
        read_gene_sets(saved(f"set,gene\ncontrol,A\n{slip},B\n"))


@pytest.mark.parametrize("read", [read_expression, read_samples])
def test_an_empty_column_of_ids_is_refused(saved, read):
    with pytest.raises(ValueError, match="'id' is empty"):
        read(saved("id,a,b\n,1,2\n,3,4\n"))


def test_differential_columns_may_be_spelled_as_words(saved):
    table = read_differential(saved("GENE,Log2 Fold Change,PADJ\nA,1.5,0.01\n"), ["A"])
    assert table.to_dict("list") == {"log2FoldChange": [1.5], "padj": [0.01]}
