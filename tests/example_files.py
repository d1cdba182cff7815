"""Small simulated files, under the names that the manual's examples use."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import setwise

_HALLMARKS = setwise.load_gene_sets("hallmark")
_LISTED = (gene for genes in _HALLMARKS.values() for gene in genes[:20])
GENES = list(dict.fromkeys([*_HALLMARKS["HALLMARK_HYPOXIA"][:20], *_LISTED]))[:300]
# The drug raises the first set.
SETS = {
    "HALLMARK_HYPOXIA": GENES[:20],
    **{f"SET_{start}": GENES[start : start + 20] for start in range(20, 280, 20)},
}


def write_example_files(folder):
    rng = np.random.default_rng(0)
    setwise.write_gmt(SETS, folder / "hallmark.gmt")
    _write_experiment(folder, rng)
    write_annotation(folder)
    _write_cells(folder, rng)
    _write_patients(folder, rng)


def _write_values(values, path):
    values.T.to_csv(path, sep="\t", index_label="gene")


def _write_experiment(folder, rng):
    arms = {"ctl": "control", "trt": "drug"}
    rows = [(f"{short}-{n}", f"d{n}", arm) for n in range(1, 5) for short, arm in arms.items()]
    samples = pd.DataFrame(rows, columns=["sample", "donor", "treatment"])
    samples.to_csv(folder / "samples.csv", index=False)

    rates = rng.uniform(100, 2000, len(GENES)) * rng.lognormal(0, 0.1, (len(samples), len(GENES)))
    rates[1::2, :20] *= 5
    counts = pd.DataFrame(rng.poisson(rates), samples["sample"].tolist(), GENES)
    _write_values(counts, folder / "counts.tsv")
    _write_values(np.log2(counts + 1), folder / "log-values.tsv")

    lengths = rng.integers(500, 5000, len(GENES))
    places = {"Geneid": GENES, "Chr": 1, "Start": 1, "End": lengths, "Strand": "+"}
    table = pd.DataFrame({**places, "Length": lengths}, GENES)
    table = table.join(counts.T.add_prefix("aligned/").add_suffix(".bam"))
    text = table.to_csv(sep="\t", index=False)
    (folder / "featurecounts.txt").write_text(f"# Program:featureCounts v2.0.6\n{text}")

    ids = [f"ENSG{number:011}" for number in range(len(GENES))]
    pd.DataFrame({"id": ids, "symbol": GENES}).to_csv(folder / "genes.tsv", sep="\t", index=False)
    (folder / "star").mkdir()
    for name, own in counts.iterrows():
        lines = [f"N_{kind}\t9\t9\t9\n" for kind in ("unmapped", "multimapping", "noFeature")]
        lines += [f"{id_}\t{count}\t0\t{count}\n" for id_, count in zip(ids, own, strict=True)]
        (folder / "star" / f"{name}.ReadsPerGene.out.tab").write_text("".join(lines))


def write_annotation(folder):
    obo, gaf = ["format-version: 1.2\n"], ["!gaf-version: 2.2\n"]
    for number, (name, genes) in enumerate(SETS.items(), 1):
        term = f"GO:{number:07}"
        obo.append(f"\n[Term]\nid: {term}\nname: {name}\nnamespace: biological_process\n")
        gaf += [
            f"DB\t{gene}\t{gene}\tinvolved_in\t{term}\tREF:1\tIDA\t\tP\t\t\tprotein\ttaxon:9606"
            "\t20200101\tDB\t\t\n"
            for gene in genes
        ]
    gtf = [
        f'1\tsimulated\texon\t1\t{500 + number * 37 % 900}\t.\t+\t.\tgene_id "{gene}";\n'
        for number, gene in enumerate(GENES)
    ]
    for name, lines in {"go-basic.obo": obo, "goa_human.gaf": gaf, "annotation.gtf": gtf}.items():
        (folder / name).write_text("".join(lines))


def _write_cells(folder, rng):
    levels = {
        "donor": ["d1", "d2", "d3"],
        "treatment": ["control", "drug"],
        "cell_type": ["T cell", "B cell"],
    }
    obs = pd.DataFrame({name: rng.choice(own, 720) for name, own in levels.items()}, dtype=object)
    rates = np.tile(rng.uniform(0.3, 1.5, len(GENES)), (len(obs), 1))
    rates[obs["treatment"] == "drug", :20] *= 3
    counts = sparse.csr_matrix(rng.poisson(rates), dtype=np.float32)
    obs.index = pd.Index([f"cell{number}" for number in obs.index], dtype=object)
    var = pd.DataFrame(index=pd.Index(GENES, dtype=object))
    with anndata.settings.override(allow_write_nullable_strings=True):
        cells = anndata.AnnData(counts, obs, var, layers={"counts": counts})
        cells.obsm["X_umap"] = counts[:, :40].toarray().reshape(-1, 2, 20).mean(axis=2)
        cells.write_h5ad(folder / "cells.h5ad")


def _write_patients(folder, rng):
    setwise.write_gmt({"PIAM": GENES[:5], "PIDG": GENES[20:25]}, folder / "pad.gmt")
    ids = [f"p{number}" for number in range(64)]
    is_high = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (16, 1))
    values = pd.DataFrame(rng.normal(8, 0.5, (len(ids), len(GENES))), ids, GENES)
    values.iloc[:, :40] += 3 * is_high.repeat(20, axis=1)
    studies = np.repeat(["A", "B"], 32)
    outcomes = np.where(is_high[:, 0], "relapse", "remission")
    patients = pd.DataFrame({"sample": ids, "study": studies, "outcome": outcomes})
    patients.to_csv(folder / "patients.tsv", sep="\t", index=False)

    # The first set goes with a shorter life.
    later = np.random.default_rng(1)
    months = later.exponential(np.where(is_high[:, 0], 15, 45)).round(1)
    follow_up = {"sample": ids, "months": months.clip(max=48), "age": later.integers(40, 80, 64)}
    follow_up["status"] = np.where(months < 48, "1:DECEASED", "0:LIVING")
    pd.DataFrame(follow_up).to_csv(folder / "follow-up.tsv", sep="\t", index=False)

    _write_values(values, folder / "cohort.tsv")
    (folder / "cohorts").mkdir()
    for study, own in values.groupby(studies):
        _write_values(own, folder / "cohorts" / f"{study}.tsv")
    patient = values.iloc[[2]].set_axis(["patient7"]) + rng.normal(0, 0.1, len(GENES))
    _write_values(patient, folder / "patient.tsv")
