"""The result of every scoring method."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.gene_sets import GeneSets
from setwise.messages import counted, format_list
from setwise.scores.in_anndata import add_scores, storable_names
from setwise.scores.method_table import METHODS
from setwise.validation import choice

if TYPE_CHECKING:
    from anndata import AnnData

P_VALUE_LAYER = "p_values"
USUAL_EMBEDDINGS = ("X_umap", "X_tsne", "spatial", "X_pca")


def _no_rows(*columns: str) -> Any:
    return field(default_factory=lambda: pd.DataFrame(columns=list(columns)))


@dataclass(frozen=True, eq=False, repr=False)
class PathwayScores:
    """A score for each sample and gene set.

    Attributes:
        scores: Samples x sets, read-only. NaN where a set has no score in a sample.
        samples: A row per sample: `sample_id`, then any annotations that came with the data.
        gene_sets: The sets scored, in the order given, each with the genes that were used.
        method: The name of the function, such as "gsva".
        settings: The options in force, such as the kernel that "auto" chose.
        left_out_genes: `gene_id` and `reason` for each gene that was not used.
        left_out_sets: `gene_set`, the `n_genes` that matched and `reason` for each set not scored.
        left_out_samples: `sample_id` and `reason` for each sample of a cube that was not scored.
        notes: What `setwise.score` decided about the data, a sentence each.
        is_cells: Whether the samples are single cells.
        p_values: A p-value for each score, read-only, if the method gives them; else None.
        embeddings: The data's UMAP, PCA and the like, by their keys in `obsm`; a row per sample.

    Example:
        >>> scores.method, scores.scores.shape
        ('gsva', (40, 4))
    """

    scores: NDArray[np.float64]
    samples: pd.DataFrame
    gene_sets: GeneSets
    method: str
    settings: Mapping[str, Any]
    left_out_genes: pd.DataFrame = _no_rows("gene_id", "reason")  # noqa: RUF009
    left_out_sets: pd.DataFrame = _no_rows("gene_set", "n_genes", "reason")  # noqa: RUF009
    left_out_samples: pd.DataFrame = _no_rows("sample_id", "reason")  # noqa: RUF009
    notes: tuple[str, ...] = ()
    is_cells: bool = False
    p_values: NDArray[np.float64] | None = None
    embeddings: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "scores", self._read_only("scores"))
        if self.p_values is not None:
            object.__setattr__(self, "p_values", self._read_only("p_values"))
        object.__setattr__(self, "settings", MappingProxyType(dict(self.settings)))

    def _read_only(self, name: str) -> NDArray[np.float64]:
        matrix = np.asarray(getattr(self, name), dtype=np.float64).view()
        if matrix.shape != (len(self.samples), len(self.gene_sets)):
            raise ValueError(
                f"{name} of shape {matrix.shape} do not fit "
                f"{counted(len(self.samples), self.noun)} x {counted(len(self.gene_sets), 'set')}"
            )
        matrix.flags.writeable = False
        return matrix

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = {field.name: getattr(self, field.name) for field in fields(self)}
        return type(self), tuple({**arguments, "settings": dict(self.settings)}.values())

    @property
    def n_genes(self) -> NDArray[np.int64]:
        """How many genes of each set were used."""
        return self.gene_sets.sizes

    @property
    def noun(self) -> str:
        """What a row is called: "cell" or "sample"."""
        return "cell" if self.is_cells else "sample"

    def places(self, names: str | Iterable[Any], whose: str) -> list[int]:
        """Give the columns of the sets that the argument `whose` names.

        :meta private:
        """
        names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
        place_of = {name: place for place, name in enumerate(self.gene_sets)}
        if absent := [name for name in names if name not in place_of]:
            reasons = dict(self.left_out_sets[["gene_set", "reason"]].to_numpy().tolist())
            hint = (
                f"{absent[0]!r} was left out: {reasons[absent[0]]}"
                if absent[0] in reasons
                else f"the scored sets are {format_list(place_of, 3)}"
            )
            raise KeyError(f"{whose} names sets that have no scores: {format_list(absent)}; {hint}")
        return [place_of[name] for name in names]

    def to_frame(self, matrix: str = "scores") -> pd.DataFrame:
        """Give a copy of the scores as a table.

        Args:
            matrix: "scores", or "p_values" if the method gives them.

        Returns:
            Samples x sets.

        Example:
            >>> scores.to_frame().columns.tolist()
            ['RAISED', 'B', 'C', 'D']
        """
        if (values := getattr(self, choice("matrix", matrix, ("scores", "p_values")))) is None:
            others = " and ".join(method.word for method in METHODS.values() if method.has_p_values)
            raise ValueError(f"{self.method} gives no p-values; the methods {others} do")
        return pd.DataFrame(
            values,
            index=pd.Index(self.samples["sample_id"], name="sample_id"),
            columns=pd.Index(list(self.gene_sets), name="gene_set"),
            copy=True,
        )

    def table(self) -> pd.DataFrame:
        """Give the scores as a long table.

        Returns:
            A row per set and sample: `gene_set`, `n_genes`, `sample_id`, `score` and any `p_value`.

        Example:
            >>> len(scores.table())
            160
        """
        n_samples, n_sets = self.scores.shape
        p_values = {} if self.p_values is None else {"p_value": self.p_values.T.flatten()}
        return pd.DataFrame(
            {
                "gene_set": pd.Index(list(self.gene_sets)).repeat(n_samples),
                "n_genes": self.n_genes.repeat(n_samples),
                "sample_id": self.samples["sample_id"].array.take(
                    np.tile(np.arange(n_samples), n_sets)
                ),
                "score": self.scores.T.flatten(),
                **p_values,
            }
        )

    def add_to(
        self, adata: "AnnData", key_added: str, sets: str | Iterable[str] | None = None
    ) -> None:
        """Put the scores into an AnnData, in place, where scanpy's plots find them.

        Cells are joined by id, and those without a score get NaN. `obsm[key_added]` gets a table
        of all sets, `obsm[key_added + "_p_values"]` any p-values, and `uns[key_added]` the
        settings. A "/" in a set's name becomes "_". An earlier call's entries are replaced.

        Args:
            adata: The cells.
            key_added: The name of these scores, such as "pathways".
            sets: Those that also become columns of `obs`, named as in "pathways_SET". By default
                all if there are at most 100, and else none.

        Example:
            >>> setwise.score(cells, sets).add_to(cells, "pathways")
            >>> "pathways_RAISED" in cells.obs
            True
        """
        add_scores(self, adata, key_added, sets)

    def to_anndata(self) -> "AnnData":
        """Give the scores as an AnnData.

        Returns:
            The scores as `X`, the samples as `obs`, the sets as `var`, and the settings in `uns`.
            Any p-values are the layer "p_values", and the embeddings are `obsm`.

        Example:
            >>> scores.to_anndata().shape
            (40, 4)
        """
        from anndata import AnnData

        layers = {} if self.p_values is None else {P_VALUE_LAYER: self.p_values.copy()}
        obsm = {key: spots.copy() for key, spots in self.embeddings.items()}
        return AnnData(self.scores.copy(), layers=layers, obsm=obsm, **self.anndata_tables())

    def anndata_tables(self) -> dict[str, Any]:
        """:meta private:"""
        sets = pd.DataFrame(
            {"n_genes": self.n_genes, "description": list(self.gene_sets.descriptions.values())},
            index=pd.Index(list(self.gene_sets), name="gene_set"),
        )
        obs = self.samples.set_index("sample_id")
        obs.columns = pd.Index(storable_names(list(map(str, obs.columns))), dtype=object)
        return {"obs": obs, "var": sets, "uns": {"setwise": self.header()}}

    def header(self) -> dict[str, Any]:
        """:meta private:"""
        # Older h5ad readers have no None.
        settings = {name: value for name, value in self.settings.items() if value is not None}
        return {"method": self.method, "settings": settings}

    def __repr__(self) -> str:
        n_samples, n_sets = self.scores.shape
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        lines = [
            f"PathwayScores by {self.method}: "
            f"{counted(n_samples, self.noun)} x {counted(n_sets, 'set')}"
            f"{'' if self.p_values is None else ', with p_values'}",
            f"  settings: {settings}",
        ]
        for noun in ("genes", "sets", "samples"):
            if len(record := getattr(self, f"left_out_{noun}")):
                reasons = record["reason"].value_counts(sort=False).items()
                counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
                lines.append(f"  left_out_{noun}: {counts}")
        return "\n".join([*lines, *(f"  - {note}" for note in self.notes)])
