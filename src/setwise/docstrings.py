"""Descriptions of the parameters that several public names share, and what fills them in."""

import inspect
import re
from annotationlib import Format
from collections import ChainMap
from collections.abc import Callable
from typing import Any

_ENTRY = re.compile(r"^    (\w+): (.*(?:\n        .*)*)", re.MULTILINE)
# The prose, any Args, and the later sections.
_PARTS = re.compile(r"(.*?)(?:\n\nArgs:\n(.*?))?(\n\n\w+:\n.*)?", re.DOTALL)


def _entries(text: str) -> dict[str, str]:
    return dict(_ENTRY.findall(text))


def shared_args[Documented: Callable[..., Any]](
    *shared: dict[str, str],
) -> Callable[[Documented], Documented]:
    """Describe the parameters that a docstring leaves out, by the first table that has each."""

    def complete(target: Documented) -> Documented:
        # `python -OO` drops docstrings.
        if target.__doc__ and (parts := _PARTS.fullmatch(inspect.cleandoc(target.__doc__))):
            prose, own, later = parts.groups("")
            texts = ChainMap(_entries(own), *shared)
            # A method's annotations may name its class, which does not exist yet.
            signature = inspect.signature(target, annotation_format=Format.FORWARDREF)
            names = (name for name in signature.parameters if name in texts)
            args = "".join(f"\n    {name}: {texts[name]}" for name in names)
            target.__doc__ = f"{prose}\n\nArgs:{args}{later}"
        return target

    return complete


# The named scorers, and others that take values as they are given.
SCORING = _entries("""
    data: Samples x genes: an array, a DataFrame, a scipy sparse matrix, a Dask array, or an AnnData
        in memory, backed or lazy. NaN is a missing value. Or a `Cube` of counts.
    gene_sets: A `GeneSets`, or set name to gene ids. Ids are matched exactly. Or the name of an
        included collection, such as "hallmark", or a list of such names.
    gene_ids: An id per gene (None, NaN or "" where there is none), or a column of an AnnData's
        `var` or a cube's `features`. By default the data's own ids.
    sample_ids: An id per sample. By default the data's own, or "1", "2", ...
    layer: The layer of an AnnData to score instead of `X`, or "raw" for `.raw`.
    merge_genes: Merge genes that share an id by their "sum", "max" or "mean". A cube's counts are
        merged before they are filtered and normalised.
    group: The group of a cube to score, if it has several.
    values: Score a cube's TMM "log_cpm", or its "counts". For other data, "log_cp10k" takes the
        values as counts of cells and scores log(1 + counts per 10,000), "log2" scores log2(x + 1),
        "log2_intensities" log2 with 0 as missing, and "as_is" even raw counts.
    min_cells: Leave out a cube's samples that have fewer cells in the group.
    expression_filter: Of a cube's genes, score those that a tenth of the samples express, and at
        least two. "edger" asks for all samples, as edgeR does without groups.
    ignore_signs: Score a set's down genes like the others. By default they are an error.
    min_size: Sets with fewer matched genes are left out.
    max_size: Sets with more matched genes are left out.
    n_threads: By default numba's setting, which is all cores. It never changes a score.
    memory_gb: The working memory for values that are sparse or on disk, beside the result. What
        does not fit goes to scratch files in TMPDIR. It never changes a score.
    pair_sets: Score the sets X_UP and X_DN (or X_DOWN) as one signature, X.
""")

# The workflows, which take paths too and decide what the values need.
LOADING = _entries("""
    data: A path or a list of paths, or anything that `gsva` takes.
    gene_sets: The name of an included collection such as "hallmark", a path, a `GeneSets`, a
        mapping of set name to gene ids, a DataFrame with a row per set and gene, or a list of
        these.
    method: The name of a scoring function, or "auto": ULM for sets with weights, else module scores
        for cells, else singscore for sets with down genes, else GSVA.
    values: What the values are: bulk "counts", whole or estimated; counts of "cells"; TPM and other
        "unlogged" values; "intensities", in which 0 is missing; or to be scored "as-is". "auto"
        tells from the values.
    samples: A table with a row per sample, or its path. It is joined by sample id.
    where: Use only some samples, as in `{"tissue": "liver"}` or `{"day": [0, 7]}`.
    genes: A table that maps the data's ids to the sets' ids, or its path. "human" or "mouse" takes
        the included table even if both sides hold symbols, which updates outdated ones.
    species: "human" or "mouse", for the included sets and ids. By default the ids tell.
    orthologs: Take your own human sets to mouse data, or the reverse, through one-to-one orthologs.
    gene_ids: As for `gsva`. By default the column of ids that best matches the sets.
    sample_ids: An id per sample, for data that has none.
    ignore_case: Match ids regardless of letter case.
    merge_genes: How genes that share an id are merged. By default counts by their "sum", and other
        values by their "max".
    layer: The layer of an AnnData, or "raw" for `.raw`.
    layout: The tables' id columns, value columns or orientation, in place of guesses.
    group: The group of a cube to score, if it has several.
    min_cells: Leave out a cube's samples that have fewer cells in the group; 10 by default.
    expression_filter: For bulk counts. "auto" keeps the genes that a tenth of the samples express,
        and at least two; "edger" those that all express, which is edgeR's rule without groups;
        "none" keeps every gene.
    min_size: Sets with fewer matched genes are left out. By default those are that keep fewer than
        5 of their genes and under half of them.
    max_size: Sets with more matched genes are left out.
    n_threads: By default all cores. It never changes a score.
""")

# The readers of expression files.
READING = _entries("""
    paths: Delimited text, workbooks, GCT, 10x folders or HDF5, h5ad, zarr or .rds, plain or ending
        in .gz, .bz2, .xz or .zst. "-" is standard input.
    known_ids: Ids to expect, such as a `GeneSets.vocabulary`. They choose among several columns of
        ids, and show when the genes are in the header.
    layer: The matrix of an h5ad file or a zarr store, if not X. "raw" is `.raw`. Also an assay of
        an R object, or the genome of a 10x run that has several.
    layout: A table's id column, value columns or orientation, in place of a guess.
""")

# The estimators that keep a cohort.
FITTING = _entries("""
    values: "as_is", which is the default but for a `Cube`; for bulk counts their filtered TMM
        "log_cpm", which is a cube's default, or the filtered "counts"; for cells "log_cp10k";
        "log2" for log2(x + 1), and "log2_intensities" for log2 with 0 as missing. A method that
        needs log values takes raw counts of cells only if "as_is" is given.
    gene_ids: Ids for the columns of arrays, a mapping from a table's ids, or a column of `var`.
    X: New samples x genes, matched by name. One sample may be a Series.
    path: The file to write.
    exact: Do not blur the cohort's values. The file is then patient data.
    input_features: As scikit-learn passes them. They do not change the names.
""")

# The genes that a subtype model reads.
PANEL = _entries("""
    gene_sets: Up to 50 sets, or names of included collections, whose genes are the panel.
    genes: Another panel. The limit is 300 genes.
    max_genes: With neither, so many genes are chosen from the training data.
    ptail: For each class, select this share of the genes from each end of the rank differences.
""")

# Training and judging subtype models.
LABELLED = _entries("""
    model: A trained `SubtypeClassifier`.
    X: Samples x genes, matched by name. NaN and absent columns are missing genes.
    y: Each sample's label, as text or a number. A Series is joined by sample id.
    n_local: Call each sample with the model localized on so many others of its cohort, drawn at
        random.
    random_state: It fixes the random draws.
""")

# The plots.
FIGURES = _entries("""
    descriptions: Set name to label. By default, a set named by an id shows its description.
    title: A heading above the figure.
    evaluation: The result of `evaluate` or `cross_validate_cohorts`.
""")
