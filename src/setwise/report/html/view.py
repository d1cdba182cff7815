"""What a page shows of one result, and how much of it fits in a page that can be mailed.

The scripts in `assets` read these fields by name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Style = Literal["text", "count", "number", "p", "percent"]
Floats = NDArray[np.float32]
_DIGITS = 4
_MOST_MENU_LEVELS = 40
# The rest of 10 MB is for the scripts, the prose and what estimates miss.
_PAGE_BYTES = 8_500_000
_TABLE_SHARE, _DETAILS_SHARE = 0.35, 0.45
_MOST_SAMPLES, _HEATMAP_BYTES_PER_SAMPLE = 2_000, 400
# In JSON, with the comma.
ROUNDED_BYTES, INDEX_BYTES = 9, 6
_NUMBER_BYTES = {"count": 6, "number": 12, "percent": 11, "p": 21}


def rounded(values: ArrayLike) -> Floats:
    """Keep four significant digits, which halves the text of a matrix."""
    exact = np.asarray(values, dtype=float)
    has_digits = np.isfinite(exact) & (np.abs(exact) > np.finfo(np.float32).tiny)
    scale = 10 ** (_DIGITS - 1 - np.floor(np.log10(np.abs(np.where(has_digits, exact, 1)))))
    return np.ascontiguousarray(np.round(exact * scale) / scale, dtype=np.float32)


@dataclass
class Column:
    """`hint` says what the column means. Missing numbers are NaN, and missing text is empty.

    `least_width`, in pixels, keeps a wide table from squeezing long texts into many lines.
    `menu` filters the rows. Unless it is given, adjusted p-values have one, and so have texts with
    a few repeated levels. `neutral` is the value of no change, for a menu of directions.
    """

    label: str
    style: Style
    values: Any
    hint: str = ""
    least_width: int = 0
    menu: Literal["significance", "levels", ""] | None = None
    neutral: float | None = None

    def __post_init__(self) -> None:
        if self.style == "text":
            texts = np.asarray(self.values, dtype=object)
            self.values = list(map(str, np.where(pd.isna(texts), "", texts)))
        else:
            # Only p-values need the range of doubles.
            self.values = np.array(self.values, np.float64 if self.style == "p" else np.float32)
        if self.menu is None:
            self.menu = self._usual_menu()

    def _usual_menu(self) -> Literal["significance", "levels", ""]:
        if self.style == "text":
            most = min(_MOST_MENU_LEVELS, len(self.values) - 1)
            return "levels" if 1 < len(set(self.values)) <= most else ""
        return "significance" if self.style == "p" and self.label.startswith("Adjusted") else ""

    def first(self, n_rows: int) -> Column:
        return replace(self, values=self.values[:n_rows])


@dataclass(frozen=True)
class Table:
    """The first column names each row, which is a `noun`."""

    noun: str
    columns: Sequence[Column]
    caption: str = ""


@dataclass(frozen=True)
class Pairs:
    """`codes` gives each sample's subject in the column `name`, or -1."""

    name: str
    codes: Sequence[int]


@dataclass(frozen=True)
class Embedding:
    """Each sample's place on a UMAP or the like. `colors` run from low scores to high."""

    label: str
    x: Floats
    y: Floats
    colors: Sequence[str]


@dataclass(frozen=True)
class Grouping:
    """`codes` gives each sample's place in `levels` and `colors`."""

    name: str
    levels: Sequence[str]
    colors: Sequence[str]
    codes: Sequence[int]
    pairs: Pairs | None = None


@dataclass(frozen=True)
class Samples:
    """The samples that are drawn. The reader chooses among the groupings."""

    ids: Sequence[str]
    groupings: Sequence[Grouping]
    noun: str = "sample"
    embedding: Embedding | None = None


@dataclass(frozen=True)
class Scale:
    """`colors` lie evenly from the first of the `ticks`, each a value and a label, to the last."""

    label: str
    colors: Sequence[str]
    ticks: Sequence[tuple[float, str]]


def scale_of_shares(label: str) -> Scale:
    return Scale(label, ("#F7FBFF", "#6BAED6", "#08306B"), [(0, "0"), (0.5, "0.5"), (1, "1")])


@dataclass(frozen=True)
class Heatmap:
    """Rows x columns of `values`. Without `column_labels`, the columns are the view's samples.

    Attributes:
        row_links: The row of the table that a click on each row opens; so too `column_links`.
        notes: Text beside each row.
        marks: Rows x columns, 1 for a cell with a dot, which means `mark_label`.
        cell_texts: Rows x columns, to write in the cells.
        centers: A filtered table has its own sets drawn, from the first layer of the details. For
            each of its rows, this is subtracted, and the rest divided by `spreads`.
    """

    title: str
    caption: str
    values: Floats
    scale: Scale
    row_labels: Sequence[str]
    column_labels: Sequence[str] | None = None
    row_links: Sequence[int] | None = None
    column_links: Sequence[int | None] | None = None
    notes: Column | None = None
    marks: NDArray[np.uint8] | None = None
    mark_label: str = ""
    cell_texts: Sequence[Sequence[str]] | None = None
    centers: Floats | None = None
    spreads: Floats | None = None
    kind: str = "heatmap"


@dataclass(frozen=True)
class Points:
    """One colour of a plot. `links` gives each point's row of the table, `notes` its own text,
    and `intervals` the two ends of a bar through it.
    """

    label: str
    color: str
    x: Floats
    y: Floats
    links: Sequence[int] | None = None
    notes: Sequence[str] | None = None
    intervals: Floats | None = None
    has_line: bool = False
    has_dots: bool = True


@dataclass(frozen=True)
class Plot:
    """`guide` is a dashed line between two points, and `named` the table's rows to name."""

    title: str
    caption: str
    x_label: str
    y_label: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    series: Sequence[Points]
    guide: Sequence[tuple[float, float]] | None = None
    named: Sequence[int] | None = None
    kind: str = "plot"


@dataclass(frozen=True)
class SetDetails:
    """The samples and genes of the table's first sets.

    Attributes:
        layers: Sets x samples, by label.
        members: The sets' genes end to end, as places in `genes`, and cut at `offsets`.
        differences: For each of `genes`, in a projection.
        gene_columns: For each of `genes`, in a comparison. They are listed by the first.
        marks: Sets x samples, 1 for a sample to set apart as `mark_label`.
    """

    layers: Mapping[str, Floats]
    genes: Sequence[str]
    members: NDArray[np.intp]
    offsets: NDArray[np.int64]
    differences: Floats | None = None
    gene_columns: Sequence[Column] = ()
    marks: NDArray[np.uint8] | None = None
    mark_label: str = ""
    kind: str = "set"


@dataclass(frozen=True)
class Bars:
    title: str
    caption: str
    style: Style
    labels: Sequence[str]
    values: Floats


@dataclass(frozen=True)
class CallDetails:
    """For each row of the table: its `probabilities`, and what decided its call or else None."""

    classes: Sequence[str]
    probabilities: Floats
    reasons: Sequence[Bars | None] | None = None
    kind: str = "call"


@dataclass(frozen=True)
class LeftOut:
    noun: str
    reason: str
    names: Sequence[str]


def by_reason(noun: str, names: Any, reasons: Any) -> list[LeftOut]:
    grouped = (
        pd.Series(np.asarray(names, object)).fillna("").groupby(np.asarray(reasons), sort=False)
    )
    return [LeftOut(noun, str(reason), own.tolist()) for reason, own in grouped]


@dataclass(frozen=True)
class View:
    """One result. A page has several for cell types or contrasts.

    Attributes:
        subject: The page's title, unless the user gives one.
        headline: The main finding, in a sentence; `findings` go on from it.
        cautions: What limits the findings.
        methods: Sentences, with their citations.
    """

    subject: str
    headline: str
    findings: Sequence[str]
    table: Table
    figures: Sequence[Heatmap | Plot]
    methods: Sequence[str]
    settings: Mapping[str, Any]
    samples: Samples | None = None
    details: SetDetails | CallDetails | None = None
    cautions: Sequence[str] = field(default_factory=list)
    left_out: Sequence[LeftOut] = field(default_factory=list)


@dataclass(frozen=True)
class Room:
    """What one of a page's `n_views` may hold. Rows come in order of importance."""

    n_views: int

    @property
    def n_samples(self) -> int:
        rest = self._bytes(1 - _TABLE_SHARE - _DETAILS_SHARE)
        return min(_MOST_SAMPLES, max(int(rest / _HEATMAP_BYTES_PER_SAMPLE), 2))

    def n_rows(self, columns: Sequence[Column]) -> int:
        # A row also has a point in a plot.
        costs = np.full(len(columns[0].values), 2 * ROUNDED_BYTES + INDEX_BYTES)
        for column in columns:
            if column.style == "text":
                costs += np.array([len(text.encode()) + 3 for text in column.values], int)
            else:
                costs += _NUMBER_BYTES[column.style]
        return self._n_fitting(costs, _TABLE_SHARE)

    def n_details(self, costs: ArrayLike) -> int:
        """`costs` are each row's bytes."""
        return self._n_fitting(costs, _DETAILS_SHARE)

    def _bytes(self, share: float) -> float:
        return share * _PAGE_BYTES / self.n_views

    def _n_fitting(self, costs: ArrayLike, share: float) -> int:
        return int(np.count_nonzero(np.cumsum(costs) <= self._bytes(share)))
