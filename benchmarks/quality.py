"""Whether each method's scores of real cells follow their biology, and not their depth."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData, read_h5ad
from scipy import sparse
from sklearn.metrics import roc_auc_score

import setwise
from benchmarks import report
from setwise.scores.method_table import METHODS

TOOLS = ["anndata"]
PARTS = ["cells", "donors"]
_JUDGED = "module_scores"
_INTERFERON = "HALLMARK_INTERFERON_ALPHA_RESPONSE"
_RANDOM_SIZES, _LEVELS = (10, 100), (0.05, 0.01, 0.001)
_OWN = "Cells whose own type's markers score highest"
_AUC = "AUC of the interferon alpha hallmark for treated cells"
_PEAK = "Random sets that peak in the same type"
_MOVED = "Hallmarks that move by 0.5 SD when counts are halved"


def _under(size: int, level: float) -> str:
    return f"Random sets of {size} genes with p under {level}"


# For each measure, how it is written, and the range that module scores should be in.
_MEASURES: dict[str, tuple[str, tuple[float, float] | None]] = {
    _OWN: (".3f", (0.82, 1)),
    _AUC: (".3f", (0.98, 1)),
    _PEAK: (".1%", (0, 0.35)),
    _MOVED: ("d", (0, 2)),
    **{
        _under(size, level): (".2%", target)
        for size in _RANDOM_SIZES
        for level, target in zip(_LEVELS, [(0.04, 0.06), (0.005, 0.015), None], strict=True)
    },
}


def _with_halved_copy(cells: AnnData) -> AnnData:
    """Each cell, then each again with every count kept with a chance of one half."""
    halved = sparse.csr_matrix(cells.X, copy=True)
    halved.data[:] = np.random.default_rng(0).binomial(halved.data.astype(int), 0.5)
    halved.eliminate_zeros()
    return AnnData(sparse.vstack([cells.X, halved], format="csr"), var=cells.var)


def measures(method: str, cells: AnnData, markers: Any, n_random: int) -> dict[str, float]:
    def score(data: AnnData, sets: Any, **options: Any) -> setwise.PathwayScores:
        return setwise.score(data, sets, method, values="cells", **options)

    def random_sets(size: int) -> setwise.PathwayScores:
        rng = np.random.default_rng(size)
        draws = [rng.choice(cells.var_names, size, replace=False) for _ in range(n_random)]
        return score(cells, {f"random{number}": list(genes) for number, genes in enumerate(draws)})

    types = cells.obs["cell_type"].to_numpy(str)
    best = score(cells, markers, min_size=1).to_frame().idxmax(axis=1)
    interferon = score(cells, "hallmark").to_frame()[_INTERFERON]
    peaks = pd.DataFrame(random_sets(50).scores).groupby(types).mean().idxmax()
    whole, halved = np.split(score(_with_halved_copy(cells), "hallmark").scores, 2)
    found = {
        _OWN: np.mean(best.to_numpy() == types),
        _AUC: roc_auc_score(cells.obs["condition"] == "stim", interferon),
        _PEAK: peaks.value_counts(normalize=True).max(),
        _MOVED: int((np.abs((halved - whole).mean(axis=0)) > 0.5 * whole.std(axis=0)).sum()),
    }
    for size in _RANDOM_SIZES if METHODS[method].has_p_values else ():
        p_values = np.asarray(random_sets(size).p_values)
        found |= {_under(size, level): np.mean(p_values < level) for level in _LEVELS}
    return found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--blood",
        type=Path,
        required=True,
        help="a folder with markers.gmt, which has a set for each cell type, and with cells.h5ad "
        "and donors.h5ad: counts of Kang et al. 2018, with cell_type and condition (ctrl, stim)",
    )


def run(arguments: argparse.Namespace) -> None:
    markers, n_random = arguments.blood / "markers.gmt", 20 if arguments.smoke else 500
    for part in arguments.parts:
        cells = read_h5ad(arguments.blood / f"{part}.h5ad")
        cells = cells[::10].copy() if arguments.smoke else cells
        found = {}
        for method in METHODS:
            report.progress(f"{method} on {part}.h5ad")
            found[method] = measures(method, cells, markers, n_random)
        rows = []
        for measure, (form, target) in _MEASURES.items():
            row = {"Measure": measure}
            for method, own in found.items():
                row[METHODS[method].title] = format(own[measure], form) if measure in own else ""
            if target:
                verdict = report.verdict(target[0] <= found[_JUDGED][measure] <= target[1])
                row["Target"] = f"{target[0]:{form}} to {target[1]:{form}}, {verdict}"
            rows.append(row)
        report.table(
            f"{part}.h5ad: {cells.n_obs:,} cells, {cells.n_vars:,} genes",
            rows,
            f"The targets are for {METHODS[_JUDGED].title}. There are {n_random} random sets of "
            "each size; those that peak have 50 genes. Halved cells are scored together with the "
            "whole ones.",
        )
