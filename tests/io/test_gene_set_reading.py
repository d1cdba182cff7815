import gzip
import json
from pathlib import Path

import pytest

from setwise import read_gene_sets, read_gmt

INPUTS = Path(__file__).parents[1] / "data" / "inputs"
SETS = {"up": ("TP53", "MYC", "FOS"), "down": ("JUN", "MYC")}
PAIRS = [(name, gene) for name, genes in SETS.items() for gene in genes]


def long(header, row):
    return header + "".join(row.format(*pair, i=i) + "\n" for i, pair in enumerate(PAIRS, 1))


@pytest.mark.parametrize(
    "name", ["untidy.gmt", "no-descriptions.gmt", "weights.gmt", "sets.gmx", "sets-long.csv"]
)
@pytest.mark.parametrize("is_renamed", [False, True])
def test_the_forms_that_users_bring(saved, name, is_renamed):
    path = saved((INPUTS / name).read_bytes()) if is_renamed else INPUTS / name
    assert list(read_gene_sets(path).items()) == list(read_gmt(INPUTS / "clean.gmt").items())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmx", "up\tdown\nheat shock\tna\nTP53\tJUN\nMYC\tMYC\nFOS\n"),
        ("a.gmx", "up\tdown\n\t\nTP53\tJUN\nMYC\tMYC\nFOS\t\n"),
        ("a.csv", "My sets\n\nup,down\nTP53,JUN\nMYC,MYC\nFOS,NA\n"),
        ("a.csv", "up;na;TP53;MYC;FOS\ndown;na;JUN;MYC;\n"),
        ("a.txt", "up\t\tTP53\tMYC\tFOS\t\ndown\t\tJUN\tMYC\t\n"),
        ("a.tsv", long("", "{0}\t{1}")),
        ("a.tsv", long("", "{1}\t{0}")),
        ("a.csv", long("Gen,Gruppe\n", "{1},{0}")),
        ("a.csv", long(",source,target,weight\n", "{i},{0},{1},1.0")),
        ("a.txt", long('"term" "gene"\n', '"{i}" "{0}" "{1}"')),
        ("a.csv", long("ncbi_gene,gene_symbol,gs_id,gs_name\n", "{i},{1},M{i},{0}") + "9,NA,M,up"),
        ("a.csv", 'pathway,genes\nup,"TP53, MYC, FOS"\ndown,JUN;MYC\n'),
        ("a.json", json.dumps(SETS)),
        ("a.json", json.dumps({k: {"pmid": "1", "geneSymbols": v} for k, v in SETS.items()})),
    ],
)
@pytest.mark.filterwarnings("ignore:.*where descriptions belong")
def test_layouts(saved, name, text):
    assert dict(read_gene_sets(saved(text, name))) == SETS
    assert dict(read_gene_sets(saved(gzip.compress(text.encode()), f"{name}.gz"))) == SETS


@pytest.mark.parametrize(
    "text", ["TP53\nMYC\n", "# mine\nGene symbol\n TP53\n\nMYC\nTP53", "TP53, MYC", '"TP53"\n"MYC"']
)
def test_a_list_is_one_set_named_after_its_file(saved, text):
    assert dict(read_gene_sets(saved(text, "mine.txt"))) == {"mine": ("TP53", "MYC")}


def test_a_list_from_msigdb_names_itself(saved):
    path = saved("HALLMARK_X\n# https://gsea-msigdb.org/x\nTP53\n", "a.grp")
    assert dict(read_gene_sets(path)) == {"HALLMARK_X": ("TP53",)}


def test_a_workbook(workbook):
    path = workbook(pairs=[("set", "gene"), *PAIRS], mine=[["entrez"], [7157], [4609]])
    assert dict(read_gene_sets(f"{path}#pairs", f"{path}#mine")) == SETS | {
        "mine": ("7157", "4609")
    }


def test_weights_and_descriptions(saved):
    sets = read_gene_sets(saved("source,target,weight,description\nA,B,1,Text\nA,C,-1,Text\n"))
    assert (dict(sets), sets.descriptions["A"]) == ({"A": ("B", "C")}, "Text")
    assert sets.weights.tolist() == [1, -1]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.gmt", "s\tna\tTP53,1.5\tMYC, -2e-1\tTP53,1.50\n", [1.5, -0.2]),
        ("a.gmt", "s\tna\tTP53\tMYC,-2\n", [1, -2]),
        ("a.gmt", "s\tTP53,3\tMYC,2\nt\tMYC,1\tTP53,1\n", [3, 2]),
        ("a.gmx", "s\tt\nna\tna\nTP53,3\tFOS\nMYC,2\n", [3, 2]),
        ("a.csv", "tf;target;mor\ns;TP53;0,5\ns;NA;NA\ns;MYC;-1\n", [0.5, -1]),
        ("a.csv", "set,gene,Direction\ns,TP53,Up\ns,MYC,down-regulated\n", [1, -1]),
        ("a.csv", "set,gene,sign,weight\ns,TP53,+,2\ns,MYC,-,3\n", [2, -3]),
        ("a.csv", "set,gene,sign,weight\ns,TP53,+,2\ns,MYC,-,-3\n", [2, -3]),
        ("a.csv", "set,genes,weight\ns,TP53;MYC,2\n", [2, 2]),
    ],
)
def test_weights_are_kept(saved, name, text, expected):
    weights = read_gene_sets(saved(text, name)).weights_of("s")
    assert weights == dict(zip(["TP53", "MYC"], expected, strict=True))


def test_a_comma_in_an_id_is_no_weight(saved):
    sets = read_gene_sets(saved("s\tone, 2\tA,B\tMYC\n", "a.gmt"))
    assert (sets["s"], sets.weights) == (("A,B", "MYC"), None)


def test_merged_files_keep_their_weights(saved):
    weighted, plain = saved("a\tna\tMYC,2\n", "1.gmt"), saved("b\tna\tFOS\tJUN\n", "2.gmt")
    assert read_gene_sets(plain, weighted, weighted).weights.tolist() == [1, 1, 2]
    assert read_gene_sets(plain, plain).weights is None
    with pytest.raises(ValueError, match="'a' has other weights"):
        read_gene_sets(weighted, saved("a\tna\tMYC\n", "3.gmt"))


def test_files_are_merged_unless_they_disagree(saved):
    first, second = (
        saved("a\tfirst one\tMYC\n", "1.gmt"),
        saved('{"b":[7157],"a":["MYC"]}', "2.json"),
    )
    sets = read_gene_sets(first, second)
    assert dict(sets) == {"a": ("MYC",), "b": ("7157",)}
    assert sets.descriptions["a"] == "first one"
    with pytest.raises(ValueError, match=r"'a' has other genes in .*a.txt than in .*1.gmt"):
        read_gene_sets(first, saved("FOS\n", "a.txt"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "\n", "empty"),
        ("a.txt", "A\tB\nC\tD\nE\tF\n", "in each line or in each column"),
        ("a.csv", "gene,a,b\nTP53,1.5,2\nMYC,2.5,3\n", "without a column that names sets"),
        ("a.csv", "set,gene\nup,TP53\n,MYC\n", "line 3 has no set name"),
        ("a.csv", long("a,b,c\n", "{0},{1},x"), "head those columns"),
        ("a.gmx", "a\ta\nna\tna\nMYC\tFOS\n", "columns 1 and 2"),
        ("a.gmx", "a\tb\nna\tna\nMYC\tFOS\tJUN\n", "column 3 has no set name"),
        ("a.json", '{"a":["MYC"],"a":["FOS"]}', "to different sets"),
        ("a.json", '{"a":{"genes":1}}', "no list of genes"),
        ("a.gmt", "a\tna\tMYC,nan\n", "line 1: 'MYC,nan' needs a finite weight"),
        ("a.gmt", "a\tna\tMYC,1e999\n", "finite weight"),
        ("a.gmt", "a\tna\tFOS,1\tMYC,high\n", "'MYC,high' needs a finite weight"),
        ("a.gmt", "a\tna\tMYC,1\tMYC,2\n", "'MYC' has two weights in the set 'a'"),
        ("a.gmt", "a\tna\tMYC,1\na\tna\tMYC,2\n", "to different sets"),
        ("a.csv", "set,gene,weight\na,MYC,1\na,FOS,inf\n", "line 3: 'inf' in column 'weight'"),
        ("a.csv", "set,gene,direction\na,MYC,both\n", "'both' in column 'direction' is no weight"),
        ("a.csv", "set,gene,mor\na,MYC,1\na,MYC,-1\n", "line 3: 'MYC' has two weights"),
        ("a.json", "[" * 5000, "not JSON"),
    ],
)
def test_what_is_unclear_is_refused(saved, name, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_gene_sets(saved(text, name))
