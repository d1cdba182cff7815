"""Passes over many lines at once, beside doing the same to one line after another."""

import math
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setwise.io.tables import packed
from setwise.io.tables.lines import COMMENT, Line, Lines, with_tabs
from setwise.io.tables.numbers import parse_numbers
from setwise.io.tables.packed import PackedLines

SIZES = st.fixed_dictionaries(
    {"_PART": st.sampled_from([1, 20, 1000]), "_LONG_LINE": st.sampled_from([0, 1000])}
)


def texts(*pieces):
    return st.lists(st.lists(st.sampled_from(pieces), max_size=8).map("".join), max_size=8)


def numbered(lines):
    return Lines.of(Line(number, text) for number, text in enumerate(lines))


@settings(deadline=None, max_examples=300)
@given(texts("a", "é", "\t", "\t", " ", "#", '"', "sep=", "N/A"), SIZES, st.slices(9))
def test_packed_lines_are_a_list_of_lines(lines, sizes, span):
    with patch.multiple(packed, **sizes):
        some = PackedLines.of(lines)[span]
        assert list(some) == some.tolist() == [some[i] for i in range(len(some))] == lines[span]
        assert some.count_tabs().tolist() == [line.count("\t") for line in lines[span]]
        assert some.holds(b"#a") == any("#" in line or "a" in line for line in lines[span])
        kept = [line for line in numbered(lines) if not COMMENT.match(line.text)]
        assert list(numbered(lines).without_comments()) == kept


@settings(deadline=None, max_examples=300)
@given(st.data(), st.integers(1, 6), SIZES)
def test_cutting_columns(data, width, sizes):
    row = st.lists(st.text("aé ", max_size=3), min_size=width, max_size=width)
    rows = data.draw(st.lists(row, max_size=6))
    columns = sorted(data.draw(st.sets(st.integers(0, width - 1), min_size=1)))
    with patch.multiple(packed, **sizes):
        cut = PackedLines.of(["above", *map("\t".join, rows)])[1:].cut(columns, width)
        assert list(cut) == ["\t".join(row[i] for i in columns) for row in rows]


@settings(deadline=None, max_examples=500)
@given(texts("a", '"a"', '""', '"', ",", ",", "\t", " "), st.sampled_from(",\t "), SIZES)
def test_unquoting_many_lines_at_once(lines, delimiter, sizes):
    try:
        expected = [with_tabs(line, delimiter) for line in lines]
    except ValueError:
        return
    with patch.multiple(packed, **sizes):
        assert list(numbered(lines).with_tabs("", delimiter).texts) == expected


@settings(deadline=None, max_examples=300)
@given(st.data(), SIZES)
def test_numbers_are_those_of_python(data, sizes):
    usual = st.sampled_from(["", "NA", "NaN", "nan", " NA", "-9e99", "1e+05", " 7", "9" * 25])
    cell = usual | st.floats(-1e300, 1e300).map("{:.17e}".format) | st.integers().map(str)
    rows = data.draw(st.lists(st.lists(cell, min_size=3, max_size=3), min_size=1, max_size=4))
    expected = [[math.nan if c.strip() in ("", "NA") else float(c) for c in row] for row in rows]
    with patch.multiple(packed, **sizes):
        found = parse_numbers(list(map("\t".join, rows)), lambda i, j: "")
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("beside", ["1", " 1", "NA", ""])
@pytest.mark.parametrize(
    "cell",
    ["true", '"2"', "[2]", "2]", "{}", "2!", "2 3", "(2)", "-NA", "NANA", "2NA", "#", "2\x01"],
)
def test_json_that_is_no_number_is_refused(cell, beside):
    with pytest.raises(ValueError, match=r"^1, 0: .* is not a number"):
        parse_numbers([f"5\t{beside}", f"{cell}\t{beside}"], lambda i, j: f"{i}, {j}")
