"""The work of `setwise check`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import pandas as pd

from setwise.cli.display import print_lines
from setwise.cli.inputs import SCALED_CELLS
from setwise.cli.matched import Matched, check_one_standard_input, read_matched
from setwise.cli.sources import Disk
from setwise.data.gene_sets import GeneSets
from setwise.data.matching import SizeRange, match_ids
from setwise.data.signatures import Signatures
from setwise.engine.lazy import Lazy
from setwise.engine.workers import MEMORY_GB
from setwise.io.atomic import check_outputs, write_atomically
from setwise.io.gene_sets import read_gene_sets
from setwise.io.result_formats import check_table_name, table_content
from setwise.messages import format_list, note
from setwise.scores.method_table import find_method

_SETS_LISTED, _GENES_NAMED = 20, 5
# GSVA's authors ask for more samples than this.
_SMALL_COHORT = 10


def run_check(
    expression: Sequence[str],
    sets: Sequence[str],
    output: str | None,
    genes: str | None,
    ignore_case: bool,
    layer: str | None,
    samples: str | None,
) -> None:
    check_one_standard_input(*expression, *sets, genes, samples)
    if output:
        check_table_name(output)
        check_outputs([output], filter(None, [*expression, *sets, genes, samples]))
    with ExitStack() as opened:
        disk, gene_sets = Disk(opened, MEMORY_GB, None), read_gene_sets(*sets)
        matched = read_matched(expression, gene_sets, genes, ignore_case, samples, layer, disk=disk)
    signatures = Signatures.of(matched.gene_sets, set(matched.gene_ids), pair_sets=False)
    print_lines(_about_values(matched))
    print_lines(f"Advice:  {advice}" for advice in _advice(matched, len(signatures.down.members)))
    # A poor match ends here, with its cause.
    ids = set(matched.samples["sample_id"])
    match_ids(signatures.whole, matched.gene_ids, SizeRange(1, None), sample_ids=ids)
    coverage = _coverage(signatures.whole, matched)
    print_lines(_about_sets(coverage))
    if output:
        write_atomically({output: table_content(output, coverage)})
        note(f"wrote {output}")


def _about_values(matched: Matched) -> Iterator[str]:
    kind, samples, named = matched.kind, matched.samples, list(filter(None, matched.gene_ids))
    yield f"Samples: {len(samples):,} ({format_list(samples['sample_id'], 4)})"
    if samples.shape[1] > 1:
        yield f"Columns: {format_list(samples.columns[1:], 12)}"
    if matched.cube:
        yield f"Groups:  {format_list(matched.cube.groups, 12)}"
    yield f"Genes:   {len(matched.gene_ids):,} ({format_list(named, 4)})"
    part = ", judging by a part of the file" if isinstance(matched.matrix, Lazy) else ""
    yield (
        f"Values:  {'counts' if matched.cube else kind.name}, it seems: from {kind.low:,.4g} to "
        f"{kind.high:,.{0 if kind.is_unlogged else 2}f}, about {kind.share_zeros:.0%} zeros, "
        f"{kind.n_missing:,} missing{part}"
    )


def _advice(matched: Matched, n_down_genes: int) -> Iterator[str]:
    kind, n_samples = matched.kind, len(matched.samples)
    is_large = n_samples >= find_method("gsva").defaults()["min_samples_without_kernel"]
    kernel = "no kernel" if is_large else "the Gaussian kernel"
    if n_down_genes:
        yield "the sets have down genes, which only --method ucell and singscore take"
    if kind.is_scaled_cells:
        yield SCALED_CELLS
    elif kind.is_cells and not matched.cube:
        yield "--method ucell suits cells; to compare conditions, use setwise pseudobulk first"
    elif n_samples == 1:
        yield "one sample needs --method ssgsea or singscore, or a cohort's --reference"
    elif kind.is_whole or matched.cube:
        yield f"the default suits: GSVA with {kernel}, on filtered TMM log-CPM"
    elif kind.name == "estimated counts":
        yield f"use --values counts: GSVA with {kernel}, on filtered TMM log-CPM"
    elif kind.is_unlogged:
        yield "take logs first, or use ranks alone: --method ssgsea, or GSVA with --kernel none"
    else:
        yield f"the default suits: GSVA with {kernel}"
    if 1 < n_samples <= _SMALL_COHORT:
        yield f"{n_samples} samples estimate a gene's distribution coarsely; ssGSEA needs none"
    if kind.n_missing and not kind.is_whole:
        yield "PLAGE refuses missing values, and z-scores leave out a set that has one"


def _coverage(sets: GeneSets, matched: Matched) -> pd.DataFrame:
    is_absent = ~pd.Index(sets.vocabulary).isin(matched.gene_ids)
    absent = [
        sets.vocabulary[genes[is_absent[genes]]]
        for genes in np.split(sets.members, sets.offsets[1:-1])
    ]
    n_found = sets.sizes - list(map(len, absent))
    return pd.DataFrame(
        {
            "gene_set": list(sets),
            "n_listed": sets.sizes,
            "n_found": n_found,
            "share_found": n_found / np.maximum(sets.sizes, 1),
            "absent_genes": list(map(" ".join, absent)),
        }
    )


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
        yield f"{row.n_found:8,}{row.n_listed:8,}  {row.gene_set}{lacking and f'  lacks {lacking}'}"
