import gzip

import numpy as np
import pytest

from setwise import read_gene_lengths


def line(start, end, attributes, kind="exon", sequence="chr1", strand="+"):
    return f"{sequence}\tsource\t{kind}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n"


A = 'gene_id "ENSG00000000001.5"; transcript_id "T1"; gene_type "x"; gene_name "A"; level 2;'
GENCODE = "##format: gtf\n" + "".join(
    [
        line(1, 900, A, "gene"),
        line(1, 100, A),
        line(5, 950, A, "CDS"),
        line(51, 150, A),
        line(801, 900, A),
        line(1, 10, 'gene_id "ENSG00000000002.1";'),
        line(1, 70, A.replace(".5", ".5_PAR_Y"), sequence="chrY"),
    ]
)
REFSEQ = "".join(
    [
        line(1, 30, 'gene_id "HLA-A"; db_xref "GeneID:3105"; gene "HLA-A"; note "a; b";'),
        line(1, 40, 'gene_id "HLA-A_1"; db_xref "GeneID:3105"; gene "HLA-A";', sequence="alt"),
        line(1, 63, 'gene_id "b0001"; db_xref "GeneID:944742"; gene "thrL";', "CDS"),
        line(1, 9, 'gene_id ""; transcript_id "unknown_transcript_1";'),
        "###\n",
    ]
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="genes.gtf", **options):
        content = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
        return read_gene_lengths(tmp_path / name, **options).to_dict()

    return read


def test_a_genes_length_is_the_union_of_its_exons(read):
    expected = {"ENSG00000000001.5": 250, "ENSG00000000002.1": 10, "ENSG00000000001.5_PAR_Y": 70}
    assert read(GENCODE) == read(GENCODE.replace('"', "").rstrip(), "genes.gtf.gz") == expected


def test_genes_are_found_by_the_kind_of_id_that_is_known(read):
    by_name = {"A": 250, "ENSG00000000002.1": 10}
    assert read(GENCODE, ids="gene_name") == read(GENCODE, known_ids=["A", None]) == by_name
    for spelling in "ENSG00000000001", "ENSG00000000001.4":
        assert read(GENCODE, known_ids=[spelling])[spelling] == 250


def test_refseq_names_and_genes_without_exons(read):
    assert read(REFSEQ) == {"HLA-A": 30, "HLA-A_1": 40, "b0001": 63}
    assert read(REFSEQ, ids="gene_name") == {"HLA-A": 40, "thrL": 63}
    assert read(REFSEQ, known_ids=["3105"]) == {"3105": 40, "944742": 63}


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_exons_meet_a_count_of_bases(read, seed):
    rng = np.random.default_rng(seed)
    bases, lines = {}, []
    for gene, start, width, place in rng.integers(0, [12, 300, 60, 4], (300, 4)).tolist():
        sequence, strand = f"chr{place // 2}", "+-"[place % 2]
        attributes = f'ref_gene_id "x"; gene_id "g{gene}";' if seed % 2 else f'gene_id "g{gene}";'
        lines.append(line(start + 1, start + 1 + width, attributes, "exon", sequence, strand))
        bases.setdefault(f"g{gene}", set()).update((place, start + i) for i in range(width + 1))
    assert read("".join(lines)) == {gene: len(covered) for gene, covered in bases.items()}


@pytest.mark.parametrize(
    "text",
    [
        "gene_id\tsymbol\tlength\nNA1\tX\t1500.5\nB\tY\t20\nC\tZ\tNA\n",
        "NA1\t1500.5\nB\t20\n",
        "length\nNA1\t1500.5\nB\t20\n",
        ",gene,Gene length (bp)\n0,NA1,1500.5\n1,B,20\n2,B,10\n",
        "Gene;Length\nNA1;1500,5\nB;20\n",
        "Name\tLength\tEffectiveLength\tTPM\nNA1\t1500.5\t1300\t1\nB\t20\t2\t1\n",
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\n"
        "NA1\t1;1\t1;9\t5;20\t+;+\t1500.5\t7\nB\t2\t1\t20\t-\t20\t0\n",
    ],
)
def test_tables(read, text):
    assert read(text, "genes.txt") == {"NA1": 1500.5, "B": 20}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2,478", "1,060"], [2478, 1060]),
        (["2,478", "850"], [2478, 850]),
        (["2,478", "2,304,997"], [2478, 2_304_997]),
        (["2,478.5", "2'478"], [2478.5, 2478]),
        (["2,478", "0,850"], [2.478, 0.85]),
        (["850,125", "2478,125"], [850.125, 2478.125]),
        (["2.478", "1.060"], [2.478, 1.06]),
    ],
)
def test_commas_in_lengths(read, cells, expected):
    for row in ("A\t{}\nB\t{}", "gene;length\nA;{}\nB;{}", 'gene,length\nA,"{}"\nB,"{}"'):
        assert list(read(row.format(*cells), "genes.txt").values()) == expected


def test_a_tables_columns_can_be_chosen(read):
    text = "gene_id\tentrez\tcount\tbases\nA\t7.0\t8\t100\nB\t\t9\t200\n"
    assert read(text, "genes.tsv", column="bases", known_ids=["7", "8", "9"]) == {"7": 100}
    assert read(text, "genes.tsv", column="bases", ids="entrez") == {"7": 100}


@pytest.mark.parametrize(
    ("text", "name", "options", "words"),
    [
        (GENCODE[: GENCODE.rindex("_PAR_Y")], "a.gtf", {}, "line 8 is not whole"),
        (GENCODE + "chr1\tsource\tex", "a.gtf", {}, "line 9 is not whole"),
        (line(1, 9, "ID=e1;Parent=t1"), "a.gff3", {}, "line 1 has no gene_id.* GFF3"),
        (line(9, 1, A), "a.gtf", {}, "line 1 runs from '9' to '1'"),
        (line("x", 1, A), "a.gtf", {}, "line 1 runs from 'x'"),
        (line(1, 9, A, "gene"), "a.gtf", {}, "no exon or CDS"),
        (GENCODE, "a.gtf", {"ids": "symbol"}, "no ids called 'symbol'"),
        (GENCODE, "a.gtf", {"ids": "entrez"}, "no gene with both"),
        (GENCODE, "a.gtf", {"known_ids": ["Q"]}, "none of the genes, such as 'Q'"),
        ("gene\tcount\nA\t1\n", "a.tsv", {}, "no column 'length'"),
        ("gene\tlength\nA\t1\n", "a.tsv", {"column": "bp"}, "no column 'bp'"),
        ("gene\ttx_length\twidth\nA\t1\t2\n", "a.tsv", {}, "several columns"),
        ("gene\tlength\n", "a.tsv", {}, "no genes"),
        ("gene\tlength\nA\t-1\n", "a.tsv", {}, "line 2: -1 is not a length"),
        ("gene\tlength\nA\t1\nB\tlong\n", "a.tsv", {}, "line 3: 'long'"),
    ],
)
def test_bad_files_and_options_are_refused(read, text, name, options, words):
    with pytest.raises(ValueError, match=words):
        read(text, name, **options)
