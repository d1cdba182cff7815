"""The gene set collections that come with setwise, by name."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from setwise.data.gene_sets import Edition, GeneSets
from setwise.data.matching import SizeRange
from setwise.knowledge.gene_ids import SPECIES, orthologs
from setwise.messages import counted, note
from setwise.validation import choice

FOLDER = Path(__file__).parent / "data" / "sets"
RELEASES_NAME = "releases.json"


@dataclass(frozen=True)
class Collection:
    """What an included collection is, and whom to credit.

    Attributes:
        editions: Species to release, for each species that has sets of its own.
        sizes: The fewest and the most genes of the sets that are taken by default.
    """

    title: str
    licence: str
    citation: str
    editions: Mapping[str, str]
    sizes: tuple[int, int | None] = (1, None)

    @property
    def release(self) -> str:
        """That of the human edition."""
        return self.editions["human"]


_CC_BY = "CC BY 4.0"
_MSIGDB = "Subramanian et al. 2005, doi:10.1073/pnas.0506580102"
_HALLMARK = "Liberzon et al. 2015, doi:10.1016/j.cels.2015.12.004"
_MOUSE_MSIGDB = "Castanza et al. 2023, doi:10.1038/s41592-023-02014-7"
_GO = (
    "Ashburner et al. 2000, doi:10.1038/75556; "
    "Gene Ontology Consortium 2026, doi:10.1093/nar/gkaf1292"
)
_CREDITS = {
    "hallmark": ("Hallmark gene sets", _CC_BY, f"{_HALLMARK}; {_MSIGDB}"),
    "reactome": ("Reactome pathways", _CC_BY, _MSIGDB),
    "wikipathways": ("WikiPathways", "CC0", "Agrawal et al. 2024"),
    "go-bp": ("GO biological processes", _CC_BY, _GO),
    "go-cc": ("GO cellular components", _CC_BY, _GO),
    "go-mf": ("GO molecular functions", _CC_BY, _GO),
    "cell-types": ("Cell type signatures", _CC_BY, _MSIGDB),
    "cancer-programs": ("3CA cancer metaprograms", _CC_BY, _MSIGDB),
    "cell-cycle": ("Cell cycle phase markers", "MIT", "Tirosh et al. 2016"),
    "progeny": ("PROGENy pathway responses", "Apache-2.0", "Schubert et al. 2018"),
}
# Smaller terms are noisy, and larger ones too general to say anything.
_GO_SIZES = (10, 500)
_RELEASES = json.loads((FOLDER / RELEASES_NAME).read_bytes())

COLLECTIONS: Mapping[str, Collection] = MappingProxyType(
    {
        name: Collection(
            *credit, _RELEASES.get(name, {}), _GO_SIZES if name.startswith("go-") else (1, None)
        )
        for name, credit in _CREDITS.items()
    }
)


def is_collection(name: Any) -> bool:
    """Whether this names an included collection. An existing file of that name wins."""
    return isinstance(name, str) and name in COLLECTIONS and not Path(name).is_file()


def load_gene_sets(
    name: str, species: str = "human", *, min_size: int | None = None, max_size: int | None = None
) -> GeneSets:
    """Give an included collection, with current gene symbols and a title for each set.

    Args:
        name: "hallmark", "reactome", "wikipathways", "go-bp", "go-cc", "go-mf", "cell-types",
            "cancer-programs", "cell-cycle" or "progeny", whose genes have weights.
        species: "human" or "mouse". A collection without a mouse edition goes through one-to-one
            orthologs.
        min_size: Sets that list fewer genes are left out. The default is 10 for GO, else 1.
        max_size: So are sets that list more. The default is 500 for GO, else no limit.

    Returns:
        The sets. Their `descriptions` are titles, and `collections` has release and citation.

    Example:
        >>> sets = setwise.load_gene_sets("hallmark", species="mouse")
        >>> sets.descriptions["HALLMARK_DNA_REPAIR"]
        'DNA repair'
    """
    if not (sets := sets_of_size(name, species.lower(), min_size, max_size)):
        raise ValueError(f"no set of {name} has that many genes; widen min_size and max_size")
    return sets


def sets_of_size(name: str, species: str, min_size: int | None, max_size: int | None) -> GeneSets:
    """As `load_gene_sets`, but there may be none."""
    sets = load_for_matching(name, species, SizeRange.checked(min_size, max_size))
    return _within(sets, min_size or 1, max_size)


def _within(sets: GeneSets, least: int, most: int | None) -> GeneSets:
    return sets.selected((sets.sizes >= least) & (sets.sizes <= (most or np.inf)))


def load_for_matching(name: str, species: str, sizes: SizeRange) -> GeneSets:
    """Apply only the collection's default sizes, as those that are given count matched genes."""
    collection = COLLECTIONS[choice("the collection", name, tuple(COLLECTIONS))]
    if species not in SPECIES:
        raise ValueError(
            f"the included collections are for 'human' and 'mouse', not {species!r}; bring a GMT "
            "file of that species' sets, with the ids that the data has"
        )
    least, most = collection.sizes
    # A limit that is given replaces the default at its end, and at the other if they would cross.
    if not sizes.drops_shrunken or (sizes.max_size or least) < least:
        least = 1
    if sizes.max_size or sizes.min_size > (most or np.inf):
        most = None
    own = species if species in collection.editions else "human"
    release = collection.editions[own]
    citation = collection.citation + _mouse_citation(name, release) * (own == "mouse")
    edition = Edition(name, collection.title, species, release, citation, own != species, least)
    sets = _included(f"{name}.{own}.npz", edition)
    if edition.through_orthologs:
        sets = sets.renamed(orthologs(own, species).get)
        note(
            f"{name} has no {species} edition: its human sets go through one-to-one orthologs, "
            f"which {counted(len(sets.vocabulary), 'gene')} of theirs have"
        )
    return _within(sets, least, most)


@cache
def _included(file_name: str, edition: Edition) -> GeneSets:
    return read_packed(FOLDER / file_name, edition)


def _mouse_citation(name: str, release: str) -> str:
    if name == "progeny":
        return "; Holland et al. 2020"
    return f"; {_MOUSE_MSIGDB}" if "MSigDB" in release else ""


def write_packed(sets: GeneSets, path: Path) -> None:
    """Store each set as the steps between its sorted genes, which are small and compress well."""
    vocabulary, codes = np.unique(sets.vocabulary[sets.members].astype(str), return_inverse=True)
    if len(vocabulary) > 1 << 16:
        raise ValueError(f"{sets.source} has more genes than a packed collection can hold")
    order = np.lexsort((codes, np.arange(len(sets)).repeat(sets.sizes)))
    # The step back at the start of a set wraps around, and so does the sum that undoes it.
    steps = np.diff(codes[order], prepend=0).astype("<u2")
    texts = {"titles": dict(sets.descriptions), "genes": vocabulary.tolist()}
    arrays: dict[str, Any] = {
        "texts": np.frombuffer(json.dumps(texts).encode(), np.uint8),
        "low": (steps & 255).astype(np.uint8),
        "high": (steps >> 8).astype(np.uint8),
        "sizes": sets.sizes.astype("<u2"),
    }
    if sets.weights is not None:
        arrays["weights"] = sets.weights[order]
    np.savez_compressed(path, **arrays)


def read_packed(path: Path, edition: Edition) -> GeneSets:
    with np.load(path, allow_pickle=False) as packed:
        texts = json.loads(packed["texts"].tobytes())
        steps = packed["high"].astype(np.uint16) << 8 | packed["low"]
        return GeneSets.from_arrays(
            texts["titles"],
            np.array(texts["genes"], dtype=object),
            steps.cumsum(dtype=np.uint16).astype(np.int32),
            np.r_[0, packed["sizes"].cumsum(dtype=np.int64)],
            packed.get("weights"),
            edition.name,
            dict.fromkeys(texts["titles"], edition),
        )
