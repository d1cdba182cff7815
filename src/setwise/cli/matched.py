"""The first steps of every command: read the values, and spell their genes as the sets do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.data.samples import joined_samples, with_annotations
from setwise.io.expression import read_annotated_expression
from setwise.io.gene_ids import match_ids, merge_rows
from setwise.io.id_table import read_id_table
from setwise.io.sample_table import read_samples
from setwise.stats.value_kind import kind_of


@dataclass(frozen=True, eq=False)
class Matched:
    matrix: Any
    gene_ids: NDArray[np.object_]
    samples: pd.DataFrame
    gene_sets: GeneSets

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            self.matrix, pd.Index(self.samples["sample_id"]), pd.Index(self.gene_ids, dtype=object)
        )


def read_matched(
    expression: Sequence[str],
    gene_sets: GeneSets | None,
    genes: str | None = None,
    ignore_case: bool = False,
    samples: str | None = None,
    layer: str | None = None,
) -> Matched:
    gene_sets = gene_sets or GeneSets({})
    id_table = None if genes is None else read_id_table(genes)
    known_ids = list(chain(gene_sets.vocabulary, id_table.ids() if id_table else ()))
    read = read_annotated_expression(*expression, known_ids=known_ids, layer=layer)
    sample_table, ids = read.samples, read.sample_ids
    if samples is not None:
        sample_table = with_annotations(
            sample_table, joined_samples(read_samples(samples, ids), ids)
        )
    gene_ids, gene_sets = match_ids(read.gene_ids, gene_sets, id_table, ignore_case)
    table = read.to_frame().set_axis(pd.Index(gene_ids, dtype=object), axis=1)
    table = merge_rows(table, "sum" if kind_of(table.to_numpy()).is_whole else "max")
    return Matched(table.to_numpy(), table.columns.to_numpy(object), sample_table, gene_sets)
