"""A command's values as an analysis takes them: bulk counts as a cube, cells normalised."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from setwise.cli.matched import Matched, check_one_standard_input, read_matched
from setwise.cli.methods import Method
from setwise.cli.options import ValuesKind
from setwise.cli.sources import Disk
from setwise.data.cube import Cube
from setwise.data.dataset import Dataset
from setwise.data.gene_sets import GeneSets
from setwise.data.id_mismatch import without_version
from setwise.io.gene_sets import read_gene_sets
from setwise.messages import format_list, note
from setwise.preprocess.normalizing import CELL_LOGS, prepare
from setwise.scores.result import PathwayScores
from setwise.scores.runner import run

SCALED_CELLS = (
    "these look like cells whose genes are scaled, so that ranks within a cell mean little; name "
    "the counts or log values with --layer, which is often raw"
)


@dataclass(frozen=True, eq=False)
class Inputs:
    matched: Matched
    # Whether the user said what the values are.
    is_declared: bool = False

    @cached_property
    def data(self) -> Cube | Dataset:
        matched, ids = self.matched, self.matched.gene_ids
        if cube := matched.cube:
            counts = matched.matrix.reshape(*cube.counts.shape[:2], -1)
            features = pd.DataFrame({"feature_id": ids})
            return replace(cube, counts=counts, samples=self.samples, features=features)
        if matched.values == "counts":
            return replace(Cube.from_bulk(matched.to_frame()), samples=self.samples)
        return self.unprocessed

    @property
    def unprocessed(self) -> Dataset:
        matrix, ids = self.matched.matrix, self.matched.gene_ids
        return Dataset(matrix, ids, self.samples, np.arange(len(ids)), matrix.dtype.kind in "iu")

    @property
    def samples(self) -> pd.DataFrame:
        return self.matched.samples

    @property
    def gene_sets(self) -> GeneSets:
        return self.matched.gene_sets

    @property
    def is_as_is(self) -> bool:
        return self.matched.values == "as-is"

    @property
    def lengths(self) -> pd.Series | None:
        return None if self.matched.lengths is None else self.renamed(self.matched.lengths)

    @property
    def all_gene_ids(self) -> list[str]:
        return [*self.matched.new_ids, *self.matched.new_ids.values()]

    def renamed(self, table: Any) -> Any:
        """Index a table of genes as `data` is, if it has the expression file's ids."""
        new_ids = self.matched.new_ids
        spelled = {without_version(old): new for old, new in new_ids.items() if "." in old}
        spelled |= new_ids
        labels = [spelled.get(id_) or spelled.get(without_version(id_), id_) for id_ in table.index]
        return table.set_axis(labels)

    def refuse_cells(self) -> None:
        matched = self.matched
        seem_cells = matched.kind.is_cells and not (self.is_declared or matched.cube)
        if seem_cells or matched.values == "cells":
            raise ValueError(
                "these look like cells, which are no independent samples: sum their counts first "
                "with setwise pseudobulk. If they are bulk samples, say --values counts or as-is"
            )

    def cube_options(self, group: str | None, min_cells: int | None) -> dict[str, Any]:
        options = {"group": group, "min_cells": min_cells}
        given = {name: value for name, value in options.items() if value is not None}
        cube = self.matched.cube
        if given and not (cube and cube.n_cells is not None):
            raise ValueError("--group and --min-cells apply to a cube of cells")
        if cube and len(cube.groups) > 1 and group is None:
            raise ValueError(
                f"name one of the cube's groups with --group: {format_list(cube.groups, 12)}"
            )
        return given

    def suited(self, method: Method) -> Method:
        """R's rule for ssGSEA's ties would rank a cell's zeros by the order of the genes."""
        are_cells = self.matched.values == "cells" or self.matched.kind.is_cells
        if (
            method.name != "ssgsea"
            or "ties" in method.options
            or self.matched.cube
            or not are_cells
        ):
            return method
        note("these look like cells, so ssGSEA averages over ties (--ties order is R's rule)")
        return replace(method, options={**method.options, "ties": "average"})

    def scale(self, method: Method) -> str:
        """The values to score, by the names of `PathwayScorer`."""
        if self.is_as_is:
            return "as_is"
        if method.options.get("kernel") == "poisson":
            return "counts" if isinstance(self.data, Cube) else "as_is"
        return "log_cpm" if isinstance(self.data, Cube) else CELL_LOGS

    def expression(self, method: Method, group: str | None, min_cells: int | None) -> Dataset:
        options, scale = self.cube_options(group, min_cells), self.scale(method)
        if not isinstance(self.data, Cube):
            return prepare(self.data, values=CELL_LOGS) if scale == CELL_LOGS else self.data
        values = "log_cpm" if scale == "log_cpm" else "counts"
        try:
            return prepare(self.data, values=values, expression_filter=not self.is_as_is, **options)
        except ValueError as error:
            if "expression filter" in str(error):
                raise ValueError(
                    f"{error} (--values as-is scores the values as they are)"
                ) from None
            raise

    def score(self, method: Method, group: str | None, min_cells: int | None) -> PathwayScores:
        expression = self.expression(method, group, min_cells)
        return run(method.scorer(), expression, self.gene_sets, *method.limits)


def load_inputs(
    expression: Sequence[str],
    sets: Sequence[str],
    genes: str | None,
    values: ValuesKind,
    ignore_case: bool,
    samples: str | None = None,
    layer: str | None = None,
    disk: Disk | None = None,
) -> Inputs:
    check_one_standard_input(*expression, *sets, genes, samples)
    gene_sets = read_gene_sets(*sets)
    matched = read_matched(expression, gene_sets, genes, ignore_case, samples, layer, values, disk)
    if values == "auto" and not matched.cube:
        _say_what_they_are_taken_as(matched)
    return Inputs(matched, values != "auto")


def _say_what_they_are_taken_as(matched: Matched) -> None:
    if matched.kind.is_scaled_cells:
        raise ValueError(f"{SCALED_CELLS}; --values as-is scores them nonetheless")
    if matched.values == "counts":
        note(
            "the values are whole numbers, so they are taken as counts (--values as-is keeps them)"
        )
    elif matched.values == "cells":
        note(
            f"the values are whole numbers, {matched.kind.share_zeros:.0%} zeros and shallow, so "
            "they are taken as counts of cells (--values counts for bulk, or as-is)"
        )
    elif matched.kind.is_unlogged:
        warnings.warn(
            f"the values reach {matched.kind.high:,.0f}, so they are not on the log scale that "
            "GSVA, z-scores and PLAGE expect; take logs of TPM, or use --values counts for "
            "estimates",
            stacklevel=2,
        )
