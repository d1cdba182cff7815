"""The cases of reading files and gene sets."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import mmwrite

import setwise
from benchmarks.features.cases import Call, Case
from benchmarks.features.growth import Axis
from benchmarks.features.simulated import Simulated

_SAMPLES = Axis("samples", 20)
_GDC_COUNTS = ["unstranded", "stranded_first", "stranded_second"]


def tables(data: Simulated, folder: Path) -> Iterator[Case]:
    def table(name: str, make: Callable[[int], Any], layout: Any = None, **style: Any) -> Case:
        def prepare(n: int) -> Call:
            make(n).to_csv(path := folder / "table.txt", **{"sep": "\t", **style})
            return partial(setwise.read_expression, path, layout=layout)

        return Case(name, _SAMPLES, prepare)

    def logs(n: int, missing: float = 0) -> pd.DataFrame:
        return data.logs(n, missing=missing).round(3).T.rename_axis("gene")

    def accented(n: int) -> pd.DataFrame:
        return logs(n).add_prefix("é")

    def with_counts(n: int) -> pd.DataFrame:
        both = logs(n).add_suffix("_tpm").join(data.counts(n).T.add_suffix("_count"))
        return both.sort_index(axis=1)

    def per_sample(make: Callable[[pd.Series], pd.DataFrame], has_header: bool, n: int) -> Call:
        paths = [folder / f"s{number}.tsv" for number in range(n)]
        for path, (_, counts) in zip(paths, data.counts(n).iterrows(), strict=True):
            make(counts).to_csv(path, sep="\t", header=has_header)
        return partial(setwise.read_expression, *paths)

    def htseq(counts: pd.Series) -> pd.DataFrame:
        named = pd.DataFrame({"name": counts.index, "count": counts})
        named = named.set_axis([f"ENSG{number:011}" for number in range(len(counts))])
        named.loc["__no_feature"] = "", 1000
        return named

    def gdc(counts: pd.Series) -> pd.DataFrame:
        genes = htseq(counts)[:-1].rename_axis("gene_id")
        described = pd.DataFrame({"gene_name": genes["name"], "gene_type": "protein_coding"})
        strands = dict.fromkeys(_GDC_COUNTS, genes["count"])
        return described.assign(**strands, tpm_unstranded=genes["count"] / 8)

    def gtex(n: int) -> Call:
        values = logs(n).rename_axis("Description").reset_index()
        values = values.rename(index="ENSG{:011}.1".format).rename_axis("Name")
        text = f"#1.2\n{len(values)}\t{n}\n" + values.to_csv(sep="\t")
        (path := folder / "gtex.gct").write_text(text)
        return partial(setwise.read_expression, path, known_ids=data.genes)

    yield table("A table", logs)
    yield table("1% NA", partial(logs, missing=0.01), na_rep="NA")
    yield table("Semicolons and decimal commas", logs, sep=";", decimal=",")
    yield table("UTF-16", accented, encoding="utf-16")
    yield table("Windows-1252", accented, encoding="cp1252")
    yield table("Gzip", logs, compression={"method": "gzip", "compresslevel": 1})
    yield table("`Layout`: every other column", with_counts, setwise.Layout(value_columns="*_tpm"))
    yield table(
        "`Layout`: genes in columns", lambda n: logs(n).T, setwise.Layout(genes_in="columns")
    )
    yield Case("GTEx", _SAMPLES, gtex)
    yield Case("HTSeq with names, a file each", _SAMPLES, partial(per_sample, htseq, False))
    yield Case("GDC, a file each", _SAMPLES, partial(per_sample, gdc, True))


def containers(data: Simulated, folder: Path) -> Iterator[Case]:
    def two_genomes(n: int) -> Call:
        cells = data.cells(n, are_counts=True)
        (run := folder / f"run-{n}").mkdir()
        mmwrite(run / "matrix.mtx", cells.X.T.astype(np.int32))
        genomes = np.where(np.arange(cells.n_vars) % 4, "GRCh38_", "mm10___")
        lines = (f"{g}ID{i}\t{g}{data.genes[i]}\n" for i, g in enumerate(genomes))
        (run / "genes.tsv").write_text("".join(lines))
        (run / "barcodes.tsv").write_text("".join(f"cell{number}\n" for number in range(n)))
        return partial(setwise.read_annotated_expression, run)

    def r_matrix(n: int) -> Call:
        import rdata

        values = data.logs(n).T.set_axis(pd.Index(data.genes, dtype=object))
        rdata.write_rds(path := folder / "table.rds", values, compression=None)
        return partial(setwise.read_expression, path)

    yield Case("10x, two genomes", Axis("cells", 2000), two_genomes)
    yield Case("R's data frame", _SAMPLES, r_matrix)


def gene_sets(data: Simulated, folder: Path) -> Iterator[Case]:
    def gmt(make: Callable[[int], Any], n: int) -> Call:
        setwise.write_gmt(make(n), path := folder / "sets.gmt")
        return partial(setwise.read_gene_sets, path)

    def long_table(n: int) -> Call:
        data.network(n).to_csv(path := folder / "sets.tsv", sep="\t", index=False)
        return partial(setwise.read_gene_sets, path)

    sets = Axis("sets", 600)
    yield Case("GMT", sets, partial(gmt, data.go_sets))
    yield Case("GMT with weights", sets, partial(gmt, data.network))
    yield Case("A long table with weights", sets, long_table)
    yield Case(
        "The same as a DataFrame", sets, lambda n: partial(setwise.GeneSets, data.network(n))
    )


def cases(data: Simulated, folder: Path) -> Iterator[Case]:
    for kind in (tables, containers, gene_sets):
        yield from kind(data, folder)
