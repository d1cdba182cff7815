"""Make the demo's data from a folder that holds airway/ and leukemia/.

Usage: python scripts/trim_demo_data.py DATA_FOLDER
"""

import argparse
from pathlib import Path

import pandas as pd

from setwise import split_samples
from setwise.cli.demo import DATA
from setwise.io.atomic import write_atomically

FEWEST_READS = 30
N_PROBES = 2000


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0, dtype=str, keep_default_na=False)


def leukemia(folder: Path) -> dict[str, pd.DataFrame]:
    values, samples = read(folder / "expression.tsv.gz").astype(float), read(folder / "samples.tsv")
    # Probes chosen by the labels would flatter the demo's accuracy.
    is_kept = values.var(axis=1).rank(ascending=False) <= N_PROBES
    samples = samples[["lineage", "molecular"]].assign(split=split_samples(samples["molecular"]))
    return {
        "leukemia-expression.tsv.gz": values[is_kept].round(2),
        "leukemia-samples.tsv": samples,
    }


def main(folder: Path) -> None:
    counts = read(folder / "airway/counts.tsv.gz")
    # The expression filter would drop these genes anyway.
    counts = counts[counts.astype(int).sum(axis=1) >= FEWEST_READS]
    tables = {
        "airway-counts.tsv.gz": counts,
        "airway-samples.tsv": read(folder / "airway/samples.tsv"),
        **leukemia(folder / "leukemia"),
    }
    write_atomically(
        {
            DATA / name: [table.to_csv(sep="\t", lineterminator="\n").encode()]
            for name, table in tables.items()
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make the demo's data.")
    parser.add_argument("folder", type=Path, help="holds airway/ and leukemia/")
    main(parser.parse_args().folder)
