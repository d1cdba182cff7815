"""Which genes differ: by PyDESeq2, or as the user's own table says."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.dataset import Dataset
from setwise.data.spelling import best_id_column, loose_ids, plain_name
from setwise.io.tables.table import read_table
from setwise.io.text import PathLike
from setwise.messages import format_list
from setwise.stats.contrasts import as_contrast
from setwise.stats.design import Design

# Ours, DESeq2's, then edgeR's and limma's. R's data.frame() and others respell the last one.
_NAMES = {
    "effect": ("effect", "log2FoldChange", "logFC"),
    "p_value": ("p_value", "pvalue", "PValue", "P.Value"),
    "adjusted_p_value": ("adjusted_p_value", "padj", "FDR", "adj.P.Val", "adj_P_Val"),
}
TEST_COLUMNS = frozenset(name for names in _NAMES.values() for name in names)


def pydeseq2_test(
    counts: Dataset, design: Design, contrast: tuple[str, Any, Any], n_threads: int
) -> pd.DataFrame:
    if design.blocks is not None:
        raise ValueError(
            "PyDESeq2 cannot fit a block such as (1|subject); use voom for this design"
        )
    try:
        from pydeseq2.dds import DeseqDataSet
        from pydeseq2.default_inference import DefaultInference
        from pydeseq2.ds import DeseqStats
    except ImportError:
        raise ImportError("this test needs PyDESeq2: pip install pydeseq2") from None
    ids, inference = design.matrix.index, DefaultInference(n_cpus=n_threads)
    # A matrix, so that this test and voom read a formula in one way.
    data = DeseqDataSet(
        counts=pd.DataFrame(np.rint(counts.matrix).astype(np.int64), ids, counts.gene_ids),
        metadata=pd.DataFrame(index=ids),
        design=design.matrix,
        inference=inference,
        quiet=True,
    )
    with warnings.catch_warnings():
        # Its optimisers overflow on the way, and recover.
        warnings.simplefilter("ignore", RuntimeWarning)
        data.deseq2()
    weights = as_contrast(contrast, design, None).weights[0]
    statistics = DeseqStats(data, weights, inference=inference, quiet=True)
    statistics.summary()
    return in_our_names(statistics.results_df)


def in_our_names(table: pd.DataFrame) -> pd.DataFrame:
    """Take the log2 fold change and the p-values from a table of DESeq2, edgeR or limma."""
    columns = {}
    for ours, names in _NAMES.items():
        if found := [name for name in names if name in table]:
            columns[ours] = table[found[0]].astype(float)
        elif ours != "p_value":
            raise ValueError(
                f"the table of differential genes needs one of the columns {format_list(names)}; "
                f"it has {format_list(table.columns, 12)}"
            )
    if not columns["adjusted_p_value"].dropna().between(0, 1).all():
        raise ValueError("the table of differential genes has adjusted p-values outside 0 to 1")
    return pd.DataFrame(columns).reindex(columns=list(_NAMES)).rename_axis("gene_id")


def check_given(table: pd.DataFrame, observed: pd.Series, max_p: float, description: str) -> None:
    """Refuse a user's table that is not about these genes, not whole, or the other way round.

    `observed` is each expressed gene's difference between the classes' means.
    """
    tested = table.dropna(subset=["effect", "adjusted_p_value"])
    shared = tested.index.intersection(observed.index)
    if len(shared) < max(min(len(tested), len(observed)) / 2, 1):
        raise ValueError(
            f"only {len(shared):,} genes of the table of differential genes are expressed "
            f"genes: it has {format_list(table.index, 3)}, and the counts "
            f"{format_list(observed.index, 3)}"
        )
    if 2 * len(tested) < len(observed) and tested["adjusted_p_value"].max() <= max(max_p, 0.1):
        raise ValueError(
            "the table of differential genes holds only significant ones; give every gene that "
            "was tested, as they are the background"
        )
    called = shared[tested.loc[shared, "adjusted_p_value"] <= max_p]
    agrees = np.sign(tested.loc[called, "effect"] * observed[called])
    if len(called) >= 10 and agrees.mean() < -0.5:
        raise ValueError(
            f"the table of differential genes runs against {description}; swap the level and the "
            "reference, or negate its fold changes"
        )


def read_differential(path: PathLike, known_ids: Collection[str]) -> pd.DataFrame:
    """Give the fold changes and p-values, indexed by the column that best matches `known_ids`."""
    table = read_table(path)
    usual = {plain_name(name): name for name in sorted(TEST_COLUMNS)}
    header = [
        name if name in TEST_COLUMNS else usual.get(plain_name(name), name) for name in table.header
    ]
    tests = [number for number, name in enumerate(header) if name in TEST_COLUMNS]
    others = [table.column(number) for number in range(len(table.header)) if number not in tests]
    if not (tests and others and table.rows):
        raise ValueError(
            f"{table.name} needs rows of genes with an id, a log2 fold change and an adjusted "
            f"p-value, as DESeq2, edgeR and limma name them; it has {format_list(table.header, 12)}"
        )
    ids = others[best_id_column(dict(enumerate(others)), loose_ids(known_ids))[0]]
    numbers = table.numbers(
        tests,
        lambda row, column: f"{table.name}, gene {ids[row]!r}, {table.header[tests[column]]!r}",
    )
    return pd.DataFrame(numbers, ids, [header[number] for number in tests])
