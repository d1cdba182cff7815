"""What the data seems to hold, what would be done with it, and how well it covers the sets."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.layout import Layout
from setwise.data.matching import SizeRange, match_ids
from setwise.data.signatures import as_signatures
from setwise.docstrings import LOADING, shared_args
from setwise.engine.lazy import Lazy
from setwise.engine.workers import MEMORY_GB
from setwise.messages import counted, format_list
from setwise.preprocess.loading import SCALED_CELLS, Disk, load
from setwise.preprocess.resolving import gain_by_resolving, named
from setwise.scores.method_table import METHODS
from setwise.workflows.method_choice import usual_method

_SETS_LISTED, _GENES_NAMED = 20, 5
# GSVA's authors ask for more samples than this.
_SMALL_COHORT = 10
_SCORED = {
    "counts": ", on filtered TMM log-CPM",
    "unlogged": ", on log2(x + 1)",
    "intensities": ", on log2 with 0 as missing",
    "as-is": "",
}


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `check` found. Printing it gives the text of `setwise check`.

    Attributes:
        values: What the values seem to be, such as "counts" or "log values".
        description: Lines about the samples, the genes and the values.
        advice: Which method suits them, and what to mind.
        mismatch: Why the sets' ids and the data's do not match, if they do not.
        coverage: A row per set: `n_listed`, `n_found`, `share_found` and its `absent_genes`.

    Example:
        >>> setwise.check(counts, sets).coverage["n_found"].tolist()
        [10, 10, 10, 10]
    """

    values: str
    description: tuple[str, ...]
    advice: tuple[str, ...]
    mismatch: str | None
    coverage: pd.DataFrame

    def lines(self) -> list[str]:
        """:meta private:"""
        lines = [*self.description, *(f"Advice:  {advice}" for advice in self.advice)]
        return lines if self.mismatch else [*lines, *_about_sets(self.coverage)]

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *filter(None, [self.mismatch])])


@shared_args(LOADING)
def check(
    data: Any,
    gene_sets: Any,
    *,
    samples: Any = None,
    where: Mapping[str, Any] | None = None,
    genes: Any = None,
    species: str | None = None,
    orthologs: bool = False,
    gene_ids: Any = None,
    ignore_case: bool = False,
    layer: str | None = None,
    layout: Layout | None = None,
) -> Check:
    """Tell what the data holds, which method suits it, and how much of each set it has.

    Returns:
        The findings, which print as the text of `setwise check`.

    Example:
        >>> setwise.check(demo / "airway-counts.tsv.gz", "hallmark").values
        'counts'
    """
    with ExitStack() as opened:
        dataset, sets = load(
            data,
            gene_sets,
            values="as-is",
            samples=samples,
            where=where,
            genes=genes,
            species=species,
            orthologs=orthologs,
            gene_ids=gene_ids,
            ignore_case=ignore_case,
            layer=layer,
            layout=layout,
            disk=Disk(opened, MEMORY_GB),
        )
        signatures = as_signatures(sets, set(dataset.gene_ids), pair_sets=False)
        values = "counts" if dataset.groups else dataset.kind.name
        description = tuple(_about_values(dataset, values))
        advice = (*_advice(dataset, sets), *_advice_on_ids(dataset, signatures))
    mismatch, ids = None, set(dataset.samples["sample_id"])
    try:
        match_ids(signatures, dataset.gene_ids, SizeRange(1, None), sample_ids=ids)
    except ValueError as error:
        mismatch = str(error)
    return Check(values, description, advice, mismatch, _coverage(signatures, dataset))


def _about_values(dataset: Dataset, values: str) -> Iterator[str]:
    kind, samples = dataset.kind, dataset.samples
    yield f"Samples: {len(samples):,} ({format_list(samples['sample_id'], 4)})"
    if samples.shape[1] > 1:
        yield f"Columns: {format_list(samples.columns[1:], 12)}"
    if dataset.groups:
        yield f"Groups:  {format_list(dataset.groups, 12)}"
    yield f"Genes:   {dataset.n_genes:,} ({format_list(filter(None, dataset.gene_ids), 4)})"
    part = ", judging by a part of the file" if isinstance(dataset.matrix, Lazy) else ""
    yield (
        f"Values:  {values}, it seems: from {kind.low:,.4g} to "
        f"{kind.high:,.{0 if kind.is_unlogged else 2}f}, about {kind.share_zeros:.0%} zeros, "
        f"{kind.n_missing:,} missing{part}"
    )


def _advice(dataset: Dataset, sets: GeneSets) -> Iterator[str]:
    kind, n_samples, (method, reason) = dataset.kind, dataset.n_samples, usual_method(dataset, sets)
    values = "counts" if dataset.groups else kind.usual_values
    is_large = n_samples >= METHODS["gsva"].defaults()["min_samples_without_kernel"]
    kernel = "no kernel" if is_large else "the Gaussian kernel"
    usual = f"{method.title}, as {reason}" if reason else f"GSVA with {kernel}"
    if values is None and kind.is_cells:
        yield SCALED_CELLS
    elif values is None:
        yield "say --values intensities to take logs of the positive values, or --values as-is"
    elif dataset.holds_cells:
        yield f"the default suits: {usual}; to compare conditions, use setwise pseudobulk first"
    elif n_samples == 1 and method.is_relative:
        yield "one sample needs --method ssgsea or singscore, or a cohort's --reference"
    else:
        yield f"the default suits: {usual}{_SCORED[values]}"
    if 1 < n_samples <= _SMALL_COHORT and not reason:
        yield f"{n_samples} samples estimate a gene's distribution coarsely; ssGSEA needs none"
    if values != "counts" and (kind.n_missing or (values == "intensities" and kind.low == 0)):
        yield "PLAGE refuses missing values, and z-scores leave out a set that has one"


def _advice_on_ids(dataset: Dataset, sets: GeneSets) -> Iterator[str]:
    if "species" not in dataset.settings:
        species, n_more = gain_by_resolving(named(dataset.gene_ids), sets)
        if n_more:
            yield (
                f"--genes {species} would match {counted(n_more, 'more gene')} of the sets, by "
                "updating outdated symbols"
            )


def _coverage(sets: GeneSets, dataset: Dataset) -> pd.DataFrame:
    is_absent = ~pd.Index(sets.vocabulary).isin(dataset.gene_ids)
    absent = [
        sets.vocabulary[genes[is_absent[genes]]]
        for genes in np.split(sets.members, sets.offsets[1:-1])
    ]
    n_found = sets.sizes - list(map(len, absent))
    columns = {
        "n_listed": sets.sizes,
        "n_found": n_found,
        "share_found": n_found / np.maximum(sets.sizes, 1),
        "absent_genes": list(map(" ".join, absent)),
    }
    return pd.DataFrame(columns, pd.Index(list(sets), name="gene_set"))


def _about_sets(coverage: pd.DataFrame) -> Iterator[str]:
    shares = coverage["share_found"]
    yield (
        f"Sets:    {len(coverage):,}, with a median of {shares.median():.0%} of their genes in the "
        f"data; {(shares < 0.5).sum():,} have under half, {(shares == 0).sum():,} none"
    )
    if len(coverage) > _SETS_LISTED:
        yield f"The {_SETS_LISTED} least covered (-o FILE lists all):"
    yield "   found  listed  set"
    for row in coverage.sort_values("share_found", kind="stable").head(_SETS_LISTED).itertuples():
        lacking = format_list(row.absent_genes.split(" "), _GENES_NAMED) if row.absent_genes else ""
        yield f"{row.n_found:8,}{row.n_listed:8,}  {row.Index}{lacking and f'  lacks {lacking}'}"
