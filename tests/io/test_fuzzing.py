"""Any bytes give a result or an error of ours, within a cap on time and memory."""

import gzip
import lzma
import os
import random
import re
import time
import tracemalloc
from functools import partial
from pathlib import Path

import pytest

from setwise import read_annotated_expression, read_gene_lengths, read_gene_sets, read_samples
from setwise.io.go import read_gaf, read_obo
from setwise.io.id_table import read_id_table
from setwise.projection.differential import read_differential

N_TRIES = int(os.environ.get("SETWISE_FUZZ_TRIES", "40"))
MOST_SECONDS, MOST_BYTES = 2, 50_000_000
INPUTS = Path(__file__).parents[1] / "data" / "inputs"
PIECES = [
    *(bytes([byte]) for byte in b"\t\n\r ,;|\"'#!.-:[]{}=0\0\xff"),
    *(b"NA", b"na", b"1e999", b"-1", b"1,000", b"gene", b"Total", b"\t\t", b"\n\n", b'""'),
    *("²".encode(), "٣".encode(), "\N{NO-BREAK SPACE}".encode(), "\N{LINE SEPARATOR}".encode()),
]
expression = partial(read_annotated_expression, known_ids=["TSPAN6", "TNMD", "DPM1", "7105"])
samples = partial(read_samples, known_ids=["a", "b", "c"])

# A file's name, its reader, and a good file unless tests/data/inputs has one of that name.
CASES = [
    *(
        (name, expression, None)
        for name in (
            *("annotated.tsv", "semicolons.csv", "r-write-table.txt", "samples-in-rows.csv"),
            *("v1.2.gct", "v1.3.gct", "series_matrix.txt", "featurecounts.txt"),
        )
    ),
    ("star.tab", expression, "N_unmapped\t1\t1\t1\nA\t5\t0\t5\nB\t7\t1\t6\n"),
    ("short.csv", expression, ",a,b\n1,2,3\n5,4,6\n"),
    ("matrix.mtx", expression, "%%MatrixMarket matrix coordinate real general\n2 1 1\n2 1 3.5\n"),
    *((name, read_gene_sets, None) for name in ("weights.gmt", "sets.gmx", "sets-long.csv")),
    ("columns.csv", read_gene_sets, "up,down\nTP53,JUN\nMYC,\n"),
    ("pairs.txt", read_gene_sets, "a\tTP53\na\tMYC\na\tFOS\n"),
    ("list.grp", read_gene_sets, "name\n> about\nTP53\n"),
    ("sets.json", read_gene_sets, '{"a": {"geneSymbols": ["TP53"]}, "b": [1]}'),
    ("samples.csv", samples, "sample,group,age\na,x,1\nb,y,2.5\nc,x,NA\n"),
    ("classes.cls", samples, "3 2 1\n# A B\n0 1 1\n"),
    ("numeric.cls", samples, "#numeric\n#time\n0 1.5 3\n"),
    ("ids.tsv", read_id_table, "\tprobe\tsymbol\n1\tp1\tA\n2\tp2\tB\n3\tp3\tC\n"),
    ("lengths.tsv", read_gene_lengths, "gene\tlength\nA\t100\nB\t2000\n"),
    ("genes.gtf", read_gene_lengths, '1\ts\texon\t1\t90\t.\t+\t.\tgene_id "A"; gene "B";\n' * 2),
    ("tests.csv", partial(read_differential, known_ids=["A"]), "gene,logFC,FDR\nA,1.5,0.01\n"),
    ("go.obo", read_obo, "[Term]\nid: G:1\nname: a\n\n[Term]\nid: G:2\nname: b ! c\nis_a: G:1\n"),
    ("go.gaf", partial(read_gaf, genes="symbol", excluded=()), "!v\n" + "D\t1\tA\t\tG:1\t" * 4),
]


def mutated(good, rng):
    if rng.random() < 0.05:
        return rng.randbytes(rng.randrange(200))
    if rng.random() < 0.15:
        return b"".join(rng.choices(PIECES, k=rng.randrange(30)))
    content = good
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(min(len(content), rng.choice([60, 10_000])) + 1)
        stop = start + rng.choice([0, 0, 1, 3, 20, 10_000])
        new = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), content[start:stop] * 2])
        # A long run shows a pattern that backtracks, or a step that is quadratic.
        new = rng.choice(PIECES) * 20_000 if rng.random() < 0.04 else new
        content = content[:start] + new + content[stop:]
    return content


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "read", "text"), CASES, ids=[case[0] for case in CASES])
def test_any_bytes_give_a_result_or_our_error(tmp_path, name, read, text):
    good = text.encode() if text else (INPUTS / name).read_bytes()
    (tmp_path / "genes.tsv").write_text("E1\tA\nE2\tB\n")
    (tmp_path / "barcodes.tsv").write_text("AA-1\n")
    (path := tmp_path / name).write_bytes(good)
    assert read(path) is not None
    rng = random.Random(name)
    for _ in range(N_TRIES):
        path.write_bytes(content := mutated(good, rng))
        tracemalloc.start()
        start = time.process_time()
        try:
            read(path)
        except ValueError as error:
            # Ours name the file; one that escapes from Python or a library does not.
            assert name in str(error), content[:300]
        finally:
            seconds, (_, peak) = time.process_time() - start, tracemalloc.get_traced_memory()
            tracemalloc.stop()
        assert seconds < MOST_SECONDS and peak < MOST_BYTES, content[:300]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["sparse", "single-cell", "seurat4", "seurat5-split"])
def test_any_number_in_an_r_object_gives_a_result_or_our_error(tmp_path, name):
    packed = (INPUTS.parent / "rds" / f"{name}.rds").read_bytes()
    good = (gzip if name == "sparse" else lzma).decompress(packed)
    # R writes indices, sizes and lengths as four bytes each.
    numbers = [found.start() for found in re.finditer(rb"\0\0\0[\x01-\x08]", good)]
    rng, path = random.Random(name), tmp_path / "fuzzed.rds"
    for _ in range(N_TRIES):
        start, new = rng.choice(numbers), rng.choice([0, 1, 3, 4, 9, 1000, -1, -(2**31)])
        path.write_bytes(good[:start] + new.to_bytes(4, signed=True) + good[start + 4 :])
        try:
            read = expression(path)
        except ValueError as error:
            assert path.name in str(error)
        else:
            assert read.to_frame().shape == (len(read.samples), len(read.genes))
