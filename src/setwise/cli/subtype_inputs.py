"""What the subtype commands read: values, and the samples' labels and cohorts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

from setwise.cli.matched import read_for_genes, read_matched
from setwise.data.gene_sets import GeneSets
from setwise.data.samples import find_level, sample_column
from setwise.io.gene_sets import read_gene_sets
from setwise.messages import counted, format_list, note
from setwise.report.wording import level_name


@dataclass(frozen=True, eq=False)
class Table:
    """Samples x genes values and the table of those samples, both indexed by sample id."""

    values: pd.DataFrame
    samples: pd.DataFrame
    gene_sets: GeneSets | None

    def column(self, name: str | None) -> Any:
        """Give a sample column as text, or None for no name."""
        if name is None:
            return None
        if self.samples.columns.tolist() == ["sample_id"] and name != "sample_id":
            raise ValueError(f"the column {name!r} needs a sample table: give one with --samples")
        return sample_column(self.samples, name).astype(object).map(level_name, na_action="ignore")

    def only(self, is_kept: pd.Series) -> "Table":
        return replace(self, values=self.values[is_kept], samples=self.samples[is_kept])

    def labelled(self, label: str) -> "Table":
        has_label = self.column(label).notna()
        if not has_label.any():
            raise ValueError(f"no sample has a label in the column {label!r}")
        if len(others := has_label.index[~has_label]):
            note(
                f"left out for lack of a label: {counted(len(others), 'sample')}, "
                f"{format_list(others)}"
            )
        return self.only(has_label)


@dataclass(frozen=True)
class Sources:
    """The arguments that say which data to read."""

    expression: Sequence[str]
    sets: Sequence[str] | None = None
    genes: str | None = None
    samples: str | None = None
    model: str | None = None
    ignore_case: bool = False
    layer: str | None = None
    where: tuple[str, str] | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Sources":
        return cls(**{one.name: given[one.name] for one in fields(cls) if one.name in given})

    @property
    def files(self) -> dict[str, Any]:
        kinds = "expression", "sets", "genes", "samples", "model"
        return {kind: getattr(self, kind) for kind in kinds}

    @property
    def paths(self) -> list[str]:
        single = filter(None, [self.genes, self.samples, self.model])
        return [*self.expression, *(self.sets or ()), *single]

    def read(self, panel: Sequence[str] | None = None) -> Table:
        """Spell the genes as a model's `panel` does, or else as the sets do."""
        sets = read_gene_sets(*self.sets) if self.sets else None
        names = "genes", "ignore_case", "samples", "layer"
        options = {name: getattr(self, name) for name in names}
        if panel is None:
            matched = read_matched(self.expression, sets, **options)
        else:
            matched = read_for_genes(self.expression, panel, **options)
        values = matched.to_frame().rename_axis("sample_id")
        data = Table(values, matched.samples.set_axis(values.index), sets and matched.gene_sets)
        if self.where is None:
            return data
        column = data.column(self.where[0])
        data = data.only(column == find_level(column, self.where[1]))
        note(f"using {counted(len(data.values), 'sample')} with {' = '.join(self.where)}")
        return data


def tally(labels: pd.Series) -> str:
    """Give "PAD-I: 12; PAD-II: 30"."""
    return "; ".join(f"{label}: {n:,}" for label, n in labels.value_counts().sort_index().items())
