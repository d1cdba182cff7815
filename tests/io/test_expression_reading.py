import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from setwise import read_expression, read_gmt
from setwise.io.expression import read_annotated_expression
from setwise.io.id_table import read_id_table
from setwise.io.results import tsv_lines

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize(
    "text",
    [
        " gene , a , b \n G1 , 1.5 , 2 \n G2 , -3 , 4e0 \n G3,.5,+6.\n",
        '"a" "b"\n"G1" 1,5 2\n"G2" -3 4\n"G3" 0,5 6\n',
        "gene\ta\tb\nG1\t1,5\t2\nG2\t\N{MINUS SIGN}3\t4\nG3\t0,5\t6\nTotal\t-1\t12\n",
        '"","gene","a","b"\n"1","G1",1.5,2\n"2","G2",-3,4\n"3","G3",0.5,6\n',
        "symbol\ta\tb\n1\tG1\t1.5\t2\n2\tG2\t-3\t4\n3\tG3\t0.5\t6\n",
        "a,b,gene\n1.5,2,G1\n-3,4,G2\n0.5,6,G3\n",
        "gene,a,Gene length,b,remark\nG1,1.5,900,2,\nG2,-3,70,4,low\nG3,0.5,80,6,\n",
        "gene,a,b,Total,Mean\nG1,1.5,2,3.5,1.75\nG2,-3,4,1,0.5\nG3,0.5,6,6.5,3.25\n",
        "sample,G1,G2,G3\na,1.5,-3,0.5\nb,2,4,6\n",
    ],
)
def test_layouts_give_the_same_table(saved, text):
    table = read_expression(saved(text))
    assert table.to_dict("split") == {
        "index": ["a", "b"],
        "columns": ["G1", "G2", "G3"],
        "data": [[1.5, -3, 0.5], [2, 4, 6]],
    }


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "", "NA", "NaN"], [1.5, np.nan, np.nan, np.nan]),
        (["#N/A", "null", "-", "2"], [np.nan, np.nan, np.nan, 2]),
        (["1,234.5", "2,000,000", "3", "1 200"], [1234.5, 2e6, 3, 1200]),
        (["1.234,5", "1,234", "3", "0,5"], [1234.5, 1.234, 3, 0.5]),
        (["5,396", "4,350", "0", "7,000"], [5.396, 4.35, 0, 7]),
    ],
)
def test_spellings_of_numbers(saved, cells, expected):
    table = read_expression(saved("gene\ta\tb\tc\td\nG\t" + "\t".join(cells)))
    np.testing.assert_array_equal(table["G"], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gene\ta\tb\nG\t576\t1,060\n", "sample 'b': '1,060' could have decimals or thousands"),
        ("gene;a;b\nG;576;1.060\n", "'1.060' could have decimals or thousands"),
        ("gene;a;b\nG;0,5;1.060\n", "'1.060' could have decimals or thousands"),
        ("gene;a;b\nG;0,5;1.5\n", "'1.5' is not a number with a decimal comma"),
        ("gene,a,b\nG,1,-Inf\n", "gene 'G', sample 'b': '-Inf' is infinite"),
        ("gene,a,b\nG,1,2\nH,1,1e999\n", "is infinite"),
        ("gene,a,b\nG,1,2\nH,1,true\n", "'true' is not a number"),
        ("gene,a,b\nG,1,2\nH,1,1_0\n", "'1_0' is not a number"),
        ("gene,a,b\nG,1,<LOD\nH,1,<LOD\nI,1,2\n", "'<LOD' is not a number"),
        ("G,1.5,2\nH,3,4\n", "line 1 holds numbers where the samples' names should be"),
        ("a,b\n1.5,2\n3.5,4\n", "no column of ids"),
        ("gene,a,a\nG,1,2\n", "two samples have the same name in .*: 'a'"),
        ("gene,a,,b\nG,1,2,3\n", "sample 2 has no name"),
        ("gene,a,b\n", "no rows of values"),
        ("gene,symbol\nG,H\n", "no column of values"),
        ("Name,Length,TPM,NumReads\nG,9,1.5,20\n", "'TPM', 'NumReads' are kinds of measurement"),
        ("!series_matrix_table_begin\nID_REF\ta\nG\t1\n", "cut short"),
        ("#1.2\n1\t3\nName\tDescription\ta\nG\tna\t1\n", "3 samples declared, 1 found"),
    ],
)
def test_doubtful_tables_are_refused(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_expression(saved(text))


def test_only_counts_are_integers(saved):
    assert read_expression(saved("gene,a\nG,1.0\nH,0\n")).to_numpy().dtype == np.int64
    assert read_expression(saved("gene,a\nG,-1\nH,0\n")).to_numpy().dtype == np.float64


def test_ids_are_text(saved):
    table = read_expression(saved("gene,01,2\n0012,1,2\nNA,3,4\n1e5,5,6\n#N/A,7,8\n"))
    assert (list(table.index), list(table)) == (["01", "2"], ["0012", "NA", "1e5", "#N/A"])


def test_numbers_that_match_entrez_ids_by_chance_are_not_genes(saved):
    text = ",symbol,Length,1,2,3\n" + "".join(f"{i},G{i},{i},5,6,7\n" for i in range(1, 6))
    table = read_expression(saved(text), known_ids=["1", "2", "3"])
    assert (list(table.index), list(table)[:2]) == (["1", "2", "3"], ["G1", "G2"])


def test_samples_named_after_genes_stay_samples(saved):
    text = "gene,G1,G2\nG1,0,5\nG2,5,0\nG3,5,5\n"
    assert read_expression(saved(text), known_ids=["G1", "G2", "G3"]).shape == (2, 3)


def test_samples_named_like_annotations_stay_samples(saved):
    table = read_expression(saved("gene,start,end,Total,GC\nG,1,2,3,4\nH,5,6,7,8\n"))
    assert list(table.index) == ["start", "end", "Total", "GC"]


def test_annotations_are_kept(saved):
    text = "Geneid\tChr\tStart\tLength\tx/a.bam\tx/b.bam\nG\t1\t5\t900\t1\t2\n"
    read = read_annotated_expression(saved(text))
    assert list(read.to_frame().index) == ["a", "b"]
    assert read.genes.loc["G"].to_dict() == {"Chr": "1", "Start": "5", "Length": "900"}


@pytest.mark.parametrize(("row", "count"), [("10\t5\t5", 10), ("10\t9\t1", 9), ("10\t1\t8", 8)])
def test_the_strand_of_star_counts_is_chosen(saved, row, count):
    path = saved(f"N_unmapped\t99\t99\t99\nG\t{row}\n", "s1/ReadsPerGene.out.tab")
    assert read_expression(path).to_dict() == {"G": {"s1": count}}


def test_files_are_joined_by_id(saved):
    first = saved("gene,count\nG,1\nH,2\nH,3\n", "a.csv")
    second = saved("gene,count\nH,20\nI,40\nG,10\n", "b.csv")
    with pytest.warns(UserWarning, match="2 genes of 4 will be missing"):
        table = read_expression(first, second)
    assert (list(table.index), list(table)) == (["a", "b"], ["G", "H", "H", "I"])
    np.testing.assert_array_equal(table, [[1, 2, 3, np.nan], [10, 20, np.nan, 40]])
    with pytest.raises(ValueError, match="no gene in common"):
        read_expression(first, saved("gene,c\nX,1\n"))


names = st.text("ab é=+@\"',;", min_size=1, max_size=5).map(lambda text: f"{text.lstrip()}x")


@quick
@given(
    arrays(float, (3, 2), elements=st.floats(allow_infinity=False)),
    st.lists(names, min_size=5, max_size=5, unique=True),
)
def test_what_is_written_reads_back_exactly(saved, values, ids):
    values[0] = 0.25
    table = pd.DataFrame(values, pd.Index(ids[:3], name="gene"), ids[3:])
    read = read_expression(saved(b"".join(tsv_lines(table)))).T
    assert [*read.index, *read] == ids
    np.testing.assert_array_equal(read, values)


@quick
@given(st.lists(st.integers(10**16, 10**30), min_size=1, max_size=4), st.integers(-330, 270))
def test_long_numbers_are_correctly_rounded(saved, digits, exponent):
    cells = [cell for number in digits for cell in (f"{number}e{exponent}", f"-{number}")]
    text = "gene,a\n" + "".join(f"G{i},{cell}\n" for i, cell in enumerate(cells))
    assert read_expression(saved(text)).loc["a"].tolist() == list(map(float, cells))


PIECES = [
    *"\t\t\t\n\n\n,; \"#'\r.-",
    "1",
    "2.5",
    "1,234",
    "G",
    "gene",
    "NA",
    "#1.2\n",
    "²",
    "Length",
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("read", [read_expression, read_gmt, read_id_table])
def test_any_text_gives_a_result_or_an_error_that_names_the_file(saved, read):
    rng = np.random.default_rng(0)
    for _ in range(1500):
        path = saved("".join(rng.choice(PIECES, rng.integers(25))))
        try:
            read(path)
        except ValueError as error:
            assert path.name in str(error), path.read_text()


def test_a_very_wide_row_with_gaps(saved):
    values = np.random.default_rng(0).normal(size=(2, 9000))
    values[0, ::7] = values[1, -1] = np.nan
    table = pd.DataFrame(values, ["A", "B"]).add_prefix("s").rename_axis("gene")
    np.testing.assert_array_equal(read_expression(saved(table.to_csv())).T, values)
