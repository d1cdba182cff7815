import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setwise import GeneSets, read_gmt, write_gmt


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (path := tmp_path / "sets.gmt").write_text(text, encoding="utf-8")
        return read_gmt(path, **options)

    return from_text


@pytest.mark.parametrize("second", ["", "na", "heat shock", "https://a.org/b", "stress", "KEGG"])
def test_a_description_is_not_a_gene(read, second):
    sets = read(f"a\t{second}\tTP53\tMYC\n")
    assert dict(sets) == {"a": ("TP53", "MYC")}
    assert sets.descriptions["a"] == ("" if second == "na" else second)


def test_a_regulon_may_be_described_by_its_regulator(read):
    assert read("MYC\tMYC\tTP53\nTP53\tTP53\tMYC\n")["MYC"] == ("TP53",)


def test_a_doubtful_second_field_is_kept_as_a_gene_unless_told(read):
    text = "a\tActb\tTrp53\nb\tMyc\tFos\n"
    with pytest.warns(UserWarning, match="taken as genes: 'Actb', 'Myc'"):
        assert read(text)["a"] == ("Actb", "Trp53")
    assert read(text, descriptions=True)["a"] == ("Trp53",)
    assert read("a\tlin-4\tTP53\n", descriptions=False)["a"] == ("lin-4", "TP53")


def test_one_line_may_lack_its_description(read):
    with pytest.warns(UserWarning, match="'MYC'"):
        assert read("a\tna\tMYC\nb\tna\tFOS\nc\tMYC\tJUN\n")["c"] == ("MYC", "JUN")


def test_untidy_lines(read):
    sets = read('\ufeff# mine\n"a"\t"x, y"\t TP53 \t\t"MYC"\tTP53\na\tna\tMYC\tTP53\nempty\tna\n')
    assert dict(sets) == {"a": ("TP53", "MYC"), "empty": ()}
    assert sets.descriptions["a"] == "x, y"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no gene sets"),
        ("TP53\nMYC\n", "no gene sets"),
        ("a na TP53\n", "line 1 has no tab"),
        ("a\tna\tMYC\n\tna\tTP53\n", "line 2 has no set name"),
        ("a\tb\nna\tna\nTP53\tMYC\n", "GMX"),
        ("a\tTP53\na\tMYC\na\tFOS\na\tJUN\n", "a line per gene"),
    ],
)
def test_other_layouts_are_refused(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


names = st.text("aZ1é =+-@\"'", min_size=1, max_size=5).map(str.strip).filter(bool)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(names, st.lists(names, max_size=4), min_size=1, max_size=4),
    st.sampled_from(["", "=two words", 'a "b" c']),
    st.sampled_from(["sets.gmt", "sets.gmt.gz"]),
)
def test_what_is_written_reads_back(tmp_path_factory, mapping, description, name):
    sets = GeneSets(mapping, dict.fromkeys(mapping, description))
    write_gmt(sets, path := tmp_path_factory.getbasetemp() / name)
    read = read_gmt(path)
    assert list(read.items()) == list(sets.items())
    assert read.descriptions == sets.descriptions


weights = st.dictionaries(names | st.just("A,1"), st.floats(allow_nan=False, allow_infinity=False))


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(names, weights, min_size=1, max_size=3))
def test_weights_read_back_exactly(tmp_path_factory, mapping):
    write_gmt(mapping, path := tmp_path_factory.getbasetemp() / "weights.gmt")
    read = read_gmt(path)
    assert {name: read.weights_of(name) for name in read} == mapping


def test_names_that_would_break_the_file_are_refused(tmp_path):
    with pytest.raises(ValueError, match="a tab"):
        write_gmt({"a": ["TP53\tMYC"]}, tmp_path / "sets.gmt")
    assert not list(tmp_path.iterdir())
