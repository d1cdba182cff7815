"""What an included collection, with the mapping of Ensembl ids, adds to a command."""

import tempfile
from contextlib import chdir

import numpy as np
import pandas as pd

import setwise
from benchmarks import report
from benchmarks.harness import SETWISE, measure_process
from setwise.knowledge.collections import load_gene_sets
from setwise.knowledge.gene_ids import current_symbols

_TARGETS = {"hallmark": 0.15, "go-bp": 0.3}
# The size of the airway study, and about as many known ids.
_N_GENES, _N_KNOWN, _N_SAMPLES = 63_677, 40_000, 8


def _write_tables() -> None:
    """The same counts by Ensembl id, and by the ids that mapping gives."""
    rng, ids = np.random.default_rng(0), np.array([f"ENSG{n:011}" for n in range(300_000)])
    symbols = np.array(current_symbols(ids.tolist(), "human"))
    known, unknown = np.flatnonzero(pd.notna(symbols)), np.flatnonzero(pd.isna(symbols))
    rows = np.sort(np.r_[known[:_N_KNOWN], unknown[: _N_GENES - _N_KNOWN]])
    means = rng.lognormal(3, 2, _N_GENES) * np.where(pd.notna(symbols[rows]), 1, 0.01)
    counts = pd.DataFrame(rng.poisson(means[:, None], (_N_GENES, _N_SAMPLES))).add_prefix("s")
    counts.set_axis(ids[rows]).to_csv("ensembl.tsv", sep="\t", index_label="gene")
    mapped = [symbols[row] or ids[row] for row in rows]
    counts.set_axis(mapped).to_csv("symbols.tsv", sep="\t", index_label="gene")


def run(is_smoke: bool) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _write_tables()
        for name, target in _TARGETS.items():
            report.progress(name)
            setwise.write_gmt(load_gene_sets(name), "own.gmt")
            pair = [("symbols.tsv", "own.gmt"), ("ensembl.tsv", name)]
            commands = [[SETWISE, "score", data, "--sets", sets] for data, sets in pair]
            times = [
                [measure_process([*command, "-o", "out.tsv"]).cpu for command in commands]
                for _ in range(1 if is_smoke else 9)
            ]
            own, included = np.min(times, axis=0)
            rows.append(
                {
                    "Collection": f"`{name}`",
                    "Own file (s)": report.figure(own),
                    "Included (s)": report.figure(included),
                    "Added (s)": f"{included - own:.2f}",
                    "Target": f"at most {target}: {report.verdict(included - own <= target)}",
                }
            )
    note = (
        f"`setwise score` on {_N_GENES:,} genes x {_N_SAMPLES} samples: by symbol with the sets in "
        "a GMT file, and by Ensembl id with the sets by name. The least CPU time of nine runs."
    )
    report.table("Included sets and ids", rows, note)
