import datetime

import pytest

from setwise import read_samples

IDS = ["a", "b", "c", "d"]


def test_a_workbook(workbook):
    day = datetime.date(2020, 3, 1)
    header = ["sample", "code", "dose", "day"]
    table = read_samples(workbook(s=[["Study"], [], header, [1, "007", 1.125, day], [2, "8", 10]]))
    assert table["sample_id"].tolist() == ["1", "2"]
    assert (table["code"].tolist(), table["dose"].tolist()) == (["007", "8"], [1.125, 10])
    assert table["day"].dropna().tolist() == ["2020-03-01"]


@pytest.mark.parametrize(
    "text",
    [
        "4 2 1\n# ALL AML\n0 1 1 0\n",
        "4\t2\t1\t\r\n#\tALL\tAML\t\r\nx\ty\ty\tx\r\n\r\n",
        "4,2,1,\n#ALL,AML,,\n0,1,1,0\n",
        "4 2 1\n#AML ALL\nALL AML\nAML ALL",
    ],
)
def test_cls(saved, text):
    table = read_samples(saved(text, "a.cls"), IDS)
    assert table.to_dict("list") == {"sample_id": IDS, "class": ["ALL", "AML", "AML", "ALL"]}


def test_the_first_label_met_is_the_first_class_named(saved):
    with pytest.warns(UserWarning, match="'1' is 'ALL'"):
        table = read_samples(saved("4 2 1\n# ALL AML\n1 1 0 0\n", "a.cls"), IDS)
    assert table["class"].tolist() == ["ALL", "ALL", "AML", "AML"]


def test_numeric_cls(saved):
    table = read_samples(saved("#numeric\n#time\n0 30 60 90\n#dose\n.5 1\n2 4\n", "a.cls"), IDS)
    assert (table["time"].tolist(), table["dose"].tolist()) == ([0, 30, 60, 90], [0.5, 1, 2, 4])


@pytest.mark.parametrize(
    ("text", "ids", "cause"),
    [
        ("3 2 1\n# A B\n0 1 1\n", IDS, "3 labels for 4 samples"),
        ("4 2 1\n# A B\n0 1 1\n", IDS, "4 samples declared, 3 found"),
        ("4 2 1\n# A B\n0 1 1 2\n", IDS, "2 kinds of label declared, 3 found"),
        ("4 2 1\n# A B\n0 1 1 0\n", [], "known_ids"),
        ("sample\tgroup\na\tx\nb\ty\n", IDS, "not CLS"),
    ],
)
def test_cls_that_does_not_fit(saved, text, ids, cause):
    with pytest.raises(ValueError, match=cause):
        read_samples(saved(text, "a.cls"), ids)
