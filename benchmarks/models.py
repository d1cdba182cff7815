"""Linear models beside edgeR and limma, and pseudobulk sums beside scanpy."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import setwise
from benchmarks import report
from benchmarks.harness import FOLDER, Job, installed_version, measure, measure_r

TOOLS = ["R edgeR", "R limma", "scanpy"]
N_GENES = 20_000


def experiment(n_samples: int, n_batches: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Negative binomial counts, and a design of batches and a treatment."""
    rng = np.random.default_rng(0)
    means = np.outer(rng.uniform(0.5, 2, n_samples), np.exp(rng.normal(5, 2, N_GENES)))
    counts = pd.DataFrame(rng.negative_binomial(6, 6 / (6 + means))).add_prefix("g")
    order = np.arange(n_samples)
    return counts, np.column_stack([np.eye(n_batches)[order // 2 % n_batches], order % 2])


def our_voom(n_samples: int, n_batches: int) -> Job:
    counts, design = experiment(n_samples, n_batches)
    contrast = np.eye(design.shape[1])[-1]
    return Job(
        lambda: setwise.limma_voom(setwise.Cube.from_bulk(counts), design).test(contrast),
        lambda table: table[["t"]].to_numpy().T,
    )


def voom(is_smoke: bool) -> None:
    rows = []
    for n_samples, n_batches in [(8, 2)] if is_smoke else [(500, 4), (8, 4), (100, 50)]:
        report.progress(f"voom, {n_samples} samples")
        ours = measure(our_voom, n_samples, n_batches)
        case = {"Samples": n_samples, "Coefficients": n_batches + 1}
        rows.append({**case, "Tool": "setwise", **report.costs(ours)})
        if installed_version("R edgeR"):
            counts, design = experiment(n_samples, n_batches)
            inputs = {"counts": counts.to_numpy(), "design": design}
            theirs = measure_r(FOLDER / "models.R", inputs, "voom")
            rows.append(
                {
                    **case,
                    "Tool": "edgeR and limma",
                    **report.costs(theirs),
                    **report.speed_up(theirs.wall, ours.wall, 5 if n_samples == 500 else None),
                    "Largest difference in t": f"{np.abs(theirs.result - ours.result).max():.1e}",
                }
            )
    report.table(f"Filter, TMM, voom and a moderated t for {N_GENES:,} genes", rows)


def repeated_measures(n_samples: int, n_features: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Two visits of each subject, with a correlation of 0.5, and subjects in two groups."""
    rng = np.random.default_rng(0)
    subject, visit = np.divmod(np.arange(n_samples), 2)
    values = rng.normal(size=(n_samples, n_features))
    values += rng.normal(size=(n_samples // 2, n_features))[subject]
    return values, pd.DataFrame({"subject": subject, "visit": visit, "group": subject % 2})


def our_blocks(n_samples: int, n_features: int) -> Job:
    values, samples = repeated_measures(n_samples, n_features)
    return Job(
        lambda: setwise.fit_linear_model(values, "~ visit + group + (1|subject)", samples),
        lambda fit: np.array([[fit.correlation]]),
    )


def blocks(is_smoke: bool) -> None:
    rows = []
    for n_samples, n_features in [(12, 200)] if is_smoke else [(100, 6000), (1000, N_GENES)]:
        report.progress(f"block correlation, {n_samples} samples")
        ours = measure(our_blocks, n_samples, n_features)
        case = {"Samples": n_samples, "Features": n_features}
        rows.append({**case, "Tool": "setwise", **report.costs(ours)})
        # limma's time grows with the cube of the samples.
        if n_samples <= 100 and installed_version("R limma"):
            values, samples = repeated_measures(n_samples, n_features)
            inputs = {"values": values, "samples": samples.to_numpy()}
            theirs = measure_r(FOLDER / "models.R", inputs, "blocks")
            rows.append(
                {
                    **case,
                    "Tool": "limma",
                    **report.costs(theirs),
                    **report.speed_up(theirs.wall, ours.wall, None if is_smoke else 20),
                    "Difference in correlation": f"{abs(theirs.result - ours.result).max():.1e}",
                }
            )
    report.table(
        "The correlation within subjects",
        rows,
        "setwise's time includes the fit that follows; limma's is `duplicateCorrelation` alone.",
    )


def cells(n_cells: int) -> Any:
    """Cells of 20 samples and 10 types in random order, with 2,000 genes detected in each."""
    from anndata import AnnData
    from scipy import sparse

    rng, n_detected = np.random.default_rng(0), 2000
    step = N_GENES // n_detected
    genes = rng.integers(step, size=(n_cells, n_detected), dtype=np.int32)
    genes += np.arange(0, N_GENES, step, dtype=np.int32)
    values = rng.integers(1, 6, genes.size, dtype=np.int8).astype(np.float32)
    starts = np.arange(0, genes.size + 1, n_detected)
    obs = pd.DataFrame(rng.integers((10, 20), size=(n_cells, 2)), columns=["type", "sample"])
    matrix = sparse.csr_matrix((values, genes.ravel(), starts), (n_cells, N_GENES))
    return AnnData(matrix, obs.astype("category").rename(index=str))


def our_sums(n_cells: int, path: Path | None = None) -> Job:
    from anndata import read_h5ad

    adata = cells(n_cells)
    if path:
        adata.write_h5ad(path)
        adata = read_h5ad(path, backed="r")
    return Job(
        lambda: setwise.Cube.from_cells(adata, sample="sample", group="type"),
        lambda cube: cube.counts.reshape(-1, N_GENES),
    )


def scanpy_sums(n_cells: int) -> Job:
    from scanpy.get import aggregate

    adata = cells(n_cells)
    return Job(lambda: aggregate(adata, ["type", "sample"], "sum"), lambda sums: sums.layers["sum"])


def pseudobulk(is_smoke: bool) -> None:
    n_cells = 3000 if is_smoke else 100_000
    report.progress("pseudobulk")
    ours = measure(our_sums, n_cells)
    with tempfile.TemporaryDirectory() as folder:
        runs = {
            "setwise": ours,
            "setwise, backed": measure(our_sums, n_cells, Path(folder, "x.h5ad")),
        }
    if installed_version("scanpy"):
        runs["scanpy"] = measure(scanpy_sums, n_cells)
    rows = [
        {
            "Tool": tool,
            **report.costs(run),
            "Cells a second": report.figure(n_cells / run.wall),
            "Largest difference": np.abs(run.result - ours.result).max(),
            **(report.speed_up(run.wall, ours.wall, 2) if tool == "scanpy" else {}),
        }
        for tool, run in runs.items()
    ]
    report.table(
        f"Summing {n_cells:,} cells of 2,000 detected genes",
        rows,
        f"The cube itself takes {report.megabytes(ours.result.nbytes)} MB.",
    )


PARTS = {"voom": voom, "blocks": blocks, "pseudobulk": pseudobulk}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The data is simulated, so there is nothing to name."""


def run(arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        PARTS[part](arguments.smoke)
